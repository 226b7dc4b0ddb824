//! Replaces names and addresses in a snapshot so that its findings stay the same.
//!
//! Two addresses share as many leading bits afterwards as before, which keeps subnets together. A GID gets the
//! replacement of the address that it was made from.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use rocectl_model::raw::{Failure, Snapshot};
use rocectl_model::text::join;
use siphasher::sip::SipHasher24;

/// Prefixes with a meaning, aligned to the left, which no address enters or leaves.
const IPV4_RESERVED: [(u128, u32); 4] = [(0, 8), (127 << 120, 8), (0xa9fe << 112, 16), (0xe0 << 120, 3)];
const IPV6_RESERVED: [(u128, u32); 3] = [(0, 8), (0xfe80 << 112, 64), (0xff << 120, 8)];

/// Some firmware versions look like IPv4 addresses.
const VERSION_KEYS: [&str; 3] = ["version", "/fw_ver", "/osrelease"];

pub struct Redactor(SipHasher24);

impl Redactor {
    /// The same secret gives the same replacements. Whoever has it can test guesses.
    pub fn new(secret: &[u8]) -> Self {
        let half = |index| SipHasher24::new_with_keys(index, 0).hash(secret);
        Self(SipHasher24::new_with_keys(half(0), half(1)))
    }

    pub fn redact(&self, snapshot: &mut Snapshot) {
        let alias = self.alias("host", &snapshot.host);
        let host = std::mem::replace(&mut snapshot.host, alias.clone());
        for entry in snapshot.readings.iter_mut().flat_map(|reading| &mut reading.entries) {
            let is_version = VERSION_KEYS.iter().any(|ending| entry.key.ends_with(ending));
            entry.key = self.addresses(&entry.key);
            match &mut entry.value {
                Ok(text) | Err(Failure::Other(text)) if !is_version => {
                    *text = self.addresses(&self.process(text))
                }
                _ => {}
            }
        }
        let is_host = |word: &str| word == host || Some(word) == host.split('.').next();
        for output in &mut snapshot.outputs {
            for text in output.command.iter_mut().chain([&mut output.text]).chain(&mut output.failure) {
                *text =
                    self.addresses(&replace_words(text, ".-_", |word| is_host(word).then(|| alias.clone())));
            }
        }
    }

    fn hash(&self, kind: &str, bytes: &[u8]) -> u64 {
        self.0.hash(&[kind.as_bytes(), &[0], bytes].concat())
    }

    fn alias(&self, kind: &str, name: &str) -> String {
        format!("{kind}-{:012x}", self.hash(kind, name.as_bytes()) >> 16)
    }

    /// The owner of a queue pair or connection, unless it is the kernel.
    fn process(&self, text: &str) -> String {
        match text.split_once(" comm ") {
            Some((fields, name)) if fields.contains("pid ") => {
                format!("{fields} comm {}", self.alias("process", name))
            }
            _ => text.to_owned(),
        }
    }

    fn addresses(&self, text: &str) -> String {
        replace_words(text, ":.", |word| {
            // What follows may be a port, a VLAN or the end of a sentence.
            let shortened = word.rfind([':', '.']).map(|end| word.split_at(end));
            let with_tail = |(address, tail)| Some(self.address(address)? + tail);
            self.address(word).or_else(|| shortened.and_then(with_tail))
        })
    }

    fn address(&self, word: &str) -> Option<String> {
        match word.parse() {
            Ok(IpAddr::V4(address)) => Some(self.ipv4(address).to_string()),
            // sysfs spells out all eight groups.
            Ok(IpAddr::V6(address)) if word.len() == 39 => {
                Some(join(self.ipv6(address).segments().map(|group| format!("{group:04x}")), ":"))
            }
            Ok(IpAddr::V6(address)) => Some(self.ipv6(address).to_string()),
            Err(_) => self.mac_text(word).or_else(|| self.device_name(word)),
        }
    }

    fn mac_text(&self, word: &str) -> Option<String> {
        let bytes = word.split(':').map(|hex| u8::from_str_radix(hex, 16).ok().filter(|_| hex.len() == 2));
        let mac = bytes.collect::<Option<Vec<u8>>>()?.try_into().ok()?;
        Some(join(self.mac(mac).map(|byte| format!("{byte:02x}")), ":"))
    }

    /// udev can name a device after its MAC address or GUID.
    fn device_name(&self, word: &str) -> Option<String> {
        let (prefix, hex) =
            word.split_once('x').filter(|(prefix, _)| matches!(*prefix, "en" | "roce" | "ib"))?;
        let number = u64::from_str_radix(hex, 16).ok().filter(|_| matches!(hex.len(), 12 | 16))?;
        let replaced = self.hash("device", &number.to_be_bytes()) >> (64 - 4 * hex.len());
        Some(format!("{prefix}x{replaced:0width$x}", width = hex.len()))
    }

    fn mac(&self, mac: [u8; 6]) -> [u8; 6] {
        const MULTICAST_AND_LOCAL: u8 = 0b11;
        if mac == [0; 6] || mac == [0xff; 6] {
            return mac;
        }
        let [first, b, c, d, e, f, ..] = self.hash("mac", &mac).to_be_bytes();
        [first & !MULTICAST_AND_LOCAL | mac[0] & MULTICAST_AND_LOCAL, b, c, d, e, f]
    }

    fn ipv4(&self, address: Ipv4Addr) -> Ipv4Addr {
        if address.is_unspecified() || address.is_loopback() || address.is_broadcast() {
            return address;
        }
        Ipv4Addr::from_bits(
            (self.permute(u128::from(address.to_bits()) << 96, 32, &IPV4_RESERVED) >> 96) as u32,
        )
    }

    fn ipv6(&self, address: Ipv6Addr) -> Ipv6Addr {
        if let Some(ipv4) = address.to_ipv4_mapped() {
            return self.ipv4(ipv4).to_ipv6_mapped();
        }
        if address.is_loopback() || rocectl_model::host::Gid(address).is_empty() {
            return address;
        }
        let mut octets = self.permute(address.to_bits(), 128, &IPV6_RESERVED).to_be_bytes();
        if address.is_unicast_link_local()
            && let [.., a, b, c, 0xff, 0xfe, d, e, f] = address.octets()
        {
            let [a, b, c, d, e, f] = self.mac([a ^ 2, b, c, d, e, f]);
            octets[8..].copy_from_slice(&[a ^ 2, b, c, 0xff, 0xfe, d, e, f]);
        }
        octets.into()
    }

    /// Flips each of the leftmost `width` bits, or not, by a secret function of the bits before it.
    fn permute(&self, bits: u128, width: u32, reserved: &[(u128, u32)]) -> u128 {
        (0..width).fold(bits, |permuted, depth| {
            let before = !(u128::MAX >> depth);
            let is_pinned =
                reserved.iter().any(|&(prefix, length)| depth < length && (prefix ^ bits) & before == 0);
            let node = [&(bits & before).to_be_bytes()[..], &[depth as u8, width as u8]].concat();
            let flips = !is_pinned && self.hash("ip", &node) & 1 == 1;
            permuted ^ u128::from(flips) << (127 - depth)
        })
    }
}

/// Offers each run of letters, digits and `punctuation` to `replace`.
fn replace_words(text: &str, punctuation: &str, replace: impl Fn(&str) -> Option<String>) -> String {
    let is_gap = |c: char| !c.is_ascii_alphanumeric() && !punctuation.contains(c);
    let replace_piece = |piece: &str| {
        let (word, gap) = piece.split_at(piece.trim_end_matches(is_gap).len());
        replace(word).unwrap_or_else(|| word.to_owned()) + gap
    };
    text.split_inclusive(is_gap).map(replace_piece).collect()
}

#[cfg(test)]
mod tests {
    use rocectl_model::raw::{Entry, Reading};

    use super::*;

    fn redacted<const N: usize>(entries: [(&str, &str); N]) -> [String; N] {
        let entries = entries.map(|(key, value)| Entry { key: key.into(), value: Ok(value.into()) }).into();
        let mut snapshot = Snapshot { readings: vec![Reading { time: 0, entries }], ..Snapshot::default() };
        Redactor::new(b"secret").redact(&mut snapshot);
        std::array::from_fn(|index| snapshot.readings[0].entries[index].value.clone().unwrap())
    }

    #[test]
    fn every_spelling_of_an_address_gets_one_replacement() {
        let [address, gid, connection, rule] = redacted([
            ("link/eth0/addresses", "10.1.2.3/24"),
            ("gids/3", "0000:0000:0000:0000:0000:ffff:0a01:0203"),
            ("cm-id/1", "src-addr 10.1.2.3:7174 dst-addr [::ffff:10.1.2.3]:1 pid 7 comm acme train"),
            ("traffic_class", "tclass=106,src_ip=10.1.2.3"),
        ]);
        let new: Ipv4Addr = address.strip_suffix("/24").unwrap().parse().unwrap();
        assert_ne!(new, Ipv4Addr::new(10, 1, 2, 3));
        assert_eq!((gid.len(), gid.parse()), (39, Ok(new.to_ipv6_mapped())));
        assert!(
            connection
                .starts_with(&format!("src-addr {new}:7174 dst-addr [::ffff:{new}]:1 pid 7 comm process-"))
        );
        assert_eq!(rule, format!("tclass=106,src_ip={new}"));
    }

    #[test]
    fn a_link_local_gid_follows_its_mac() {
        let [mac, gid] = redacted([("address", "b8:ce:f6:01:02:03"), ("gids/0", "fe80::bace:f6ff:fe01:203")]);
        let [0xfe, 0x80, .., a, b, c, 0xff, 0xfe, d, e, f] = gid.parse::<Ipv6Addr>().unwrap().octets() else {
            panic!("{gid}")
        };
        assert_eq!(mac, join([a ^ 2, b, c, d, e, f].map(|byte| format!("{byte:02x}")), ":"));
        assert!(!mac.contains("ce:f6"));
    }

    #[test]
    fn shared_prefixes_and_kinds_of_address_survive() {
        let redactor = Redactor::new(b"secret");
        let addresses: Vec<u32> =
            (0..200u32).map(|n| n.wrapping_mul(0x9e37_79b9) >> (n % 3 * 8) | 1).collect();
        let replaced: Vec<Ipv4Addr> = addresses.iter().map(|&bits| redactor.ipv4(bits.into())).collect();
        let kind =
            |address: Ipv4Addr| (address.is_loopback(), address.is_link_local(), address.octets()[0] >= 224);
        for (old, new) in addresses.windows(2).zip(replaced.windows(2)) {
            assert_eq!(
                (old[0] ^ old[1]).leading_zeros(),
                (new[0].to_bits() ^ new[1].to_bits()).leading_zeros()
            );
            assert_eq!(kind(old[0].into()), kind(new[0]));
        }
    }

    #[test]
    fn what_only_looks_like_an_address_stays() {
        let entries = [
            ("bnxt_re0/fw_ver", "229.0.141.0"),
            ("pci", "0000:4b:00.0"),
            ("dscp-prio", "26:3 48:6"),
            ("src", "0.0.0.0:1"),
        ];
        assert_eq!(redacted(entries), entries.map(|(_, value)| value));
    }

    #[test]
    fn a_name_made_from_a_mac_is_replaced_with_its_vlans() {
        let [parent, vlan] = redacted([("lower", "enxb8cef6010203"), ("ndevs/1", "enxb8cef6010203.100")]);
        assert!(parent.len() == 15 && !parent.contains("b8cef6"));
        assert_eq!(vlan, format!("{parent}.100"));
    }
}
