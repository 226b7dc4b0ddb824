//! Hides the passwords and tokens in a line about a failure, which is quoted whole.

use std::borrow::Cow;

use rocectl_intake::{LazyRegex, lazy_regex};

/// The groups hold what stays. Mooncake names a NIC as `host:port@device`, so a password is no mere number.
static SECRET: LazyRegex = lazy_regex!(
    r#"((?i-u:(?:password|passwd|passphrase|secret|token|credentials?|(?:api|access|secret|private)[-_]?key)["']?(?: is | ?[=:] ?)"#,
    r#"|--(?:password|token|api-key) +|\bbearer +))(?:"[^"]*"|'[^']*'|[^ ]+)|(://[^ :/@]*:)[^ /@]*[^ /@0-9][^ /@]*(@)"#,
);

pub fn hide(line: &str) -> Cow<'_, str> {
    SECRET.replace_all(line, "${1}${2}…${3}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_goes_and_the_message_stays() {
        assert_eq!(hide("HF_TOKEN=hf_abc ./train: rdma failed"), "HF_TOKEN=… ./train: rdma failed");
        assert_eq!(hide("it hangs, the password is 'a b' there"), "it hangs, the password is … there");
        assert_eq!(hide("redis://me:abc@db:1 refused"), "redis://me:…@db:1 refused");
        let sound = "rkey=0x1a2 num_tokens=128 peer_nic: rdma://192.0.2.2:15000@mlx5_1";
        assert_eq!(hide(sound), sound);
    }
}
