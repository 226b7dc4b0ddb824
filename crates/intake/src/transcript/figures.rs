//! Lines of figures. They are most of a fleet's output, and can be no prompt, date or heading.

/// A file of sysfs as `grep` prints it, or a driver's counter such as `rx_discards_phy: 12`.
pub fn is_counter(line: &str) -> bool {
    if !line.ends_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    let label = line.trim_ascii_start().trim_end_matches(|c: char| c.is_ascii_digit());
    let is_name = |name: &str| {
        name.bytes().all(|byte| byte == b'_' || byte.is_ascii_alphanumeric()) && name.contains('_')
    };
    match label.strip_suffix(": ") {
        Some(name) => is_name(name),
        None => label.starts_with("/sys/") && label.ends_with(':') && !label.contains(' '),
    }
}

/// A port's row in a switch's table, or an indented field such as `RX1Power: -2.1dBm`.
pub(super) fn is_measurement(line: &str) -> bool {
    let text = line.trim_ascii_start();
    if !text.starts_with(|c: char| c.is_ascii_uppercase()) {
        return false;
    }
    let length = text.bytes().take_while(|&byte| byte == b'/' || byte.is_ascii_alphanumeric()).count();
    let (name, rest) = text.split_at(length);
    let values = match rest.trim_ascii_start().strip_prefix(": ") {
        Some(value)
            if line.starts_with("  ") && value.starts_with(|c: char| c == '-' || c.is_ascii_digit()) =>
        {
            value
        }
        None if rest.starts_with("  ") && name.ends_with(|c: char| c.is_ascii_digit()) => rest,
        _ => return false,
    };
    let is_plain = |byte: u8| byte.is_ascii_alphanumeric() | matches!(byte, b' ' | b'%' | b'+'..=b'/');
    // Not `all`: without an early exit the loop is vectorised.
    values.bytes().fold(true, |ok, byte| ok & is_plain(byte))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prompts_dates_and_headings_are_no_figures() {
        let is_figures = |line: &str| is_counter(line) || is_measurement(line);
        for line in
            ["  rx_pause: 12", "/sys/class/net/a/mtu:9000", "Et1/1   5,120  0.1%", "   Vcc : 3.3Volts"]
        {
            assert!(is_figures(line), "{line}");
        }
        for line in [
            "Host: 10.0.0.1",
            "gpu_1:",
            "/sys/class # cat a:1",
            "Mar  3 10:00:00",
            "Leaf1  # show x",
            "GPU1  | a >>",
        ] {
            assert!(!is_figures(line), "{line}");
        }
    }
}
