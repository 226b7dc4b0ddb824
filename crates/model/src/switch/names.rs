/// Whether two spellings name one port: `Et3/1` and `Ethernet3/1`, or `Eth 1/1` and `ethernet1/1`.
pub fn same_port(a: &str, b: &str) -> bool {
    // A search among a switch's ports mostly ends here.
    if !last_digits(a).eq(last_digits(b)) {
        return false;
    }
    let ((kind_a, number_a), (kind_b, number_b)) = (split(a), split(b));
    let (short, long) = if kind_a.len() <= kind_b.len() { (kind_a, kind_b) } else { (kind_b, kind_a) };
    let abbreviates = || long.get(..short.len()).is_some_and(|start| start.eq_ignore_ascii_case(short));
    number_a.eq_ignore_ascii_case(number_b)
        && (short.len() == long.len() || (!short.is_empty() && !number_a.is_empty()))
        && abbreviates()
}

fn last_digits(name: &str) -> impl Iterator<Item = u8> {
    name.trim_ascii_end().bytes().rev().take_while(u8::is_ascii_digit)
}

fn split(name: &str) -> (&str, &str) {
    let (kind, number) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
    (kind.trim(), number.trim())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn abbreviations_match_and_other_ports_do_not() {
        assert!(same_port("Et3/1", "Ethernet3/1") && same_port("ethernet 1/1", "Eth1/1"));
        assert!(!same_port("Ethernet1", "Ethernet1/1") && !same_port("et-0/0/1", "xe-0/0/1"));
        assert!(!same_port("1", "swp1") && !same_port("Ma1", "Ethernet1"));
    }
}
