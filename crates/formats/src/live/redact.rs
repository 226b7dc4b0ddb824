//! Replaces names and addresses in a snapshot so that its findings stay the same.
//!
//! Two addresses share as many leading bits afterwards as before, which keeps subnets together. A GID gets the
//! replacement of the address that it was made from.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use rocectl_model::raw::{Failure, Snapshot};
use rocectl_model::text::join;
use siphasher::sip::SipHasher24;

use super::gaps::COLLECTION;
use crate::names;

/// Prefixes with a meaning, aligned to the left, which no address enters or leaves.
const IPV4_RESERVED: [(u128, u32); 4] = [(0, 8), (127 << 120, 8), (0xa9fe << 112, 16), (0xe0 << 120, 3)];
const IPV6_RESERVED: [(u128, u32); 3] = [(0, 8), (0xfe80 << 112, 64), (0xff << 120, 8)];

/// With room for what follows it in one word.
const LONGEST_ADDRESS: usize = 128;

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
        let name = host.split('.').next().unwrap_or_default();
        // Devices may be named after their host, but a host called `rdma` or `eth0` says nothing in a key.
        let is_telling = name.len() > 3
            && name.contains(|c: char| c.is_ascii_digit())
            && name.contains(|c: char| c.is_ascii_alphabetic() && !c.is_ascii_hexdigit())
            && !names::is_netdev(name)
            && !names::is_rdma_device(name);
        let in_prose = |text: &str| replace_host(&self.addresses(text), name, &alias);
        let in_data = |text: &str| if is_telling { in_prose(text) } else { self.addresses(text) };
        for entry in snapshot.readings.iter_mut().flat_map(|reading| &mut reading.entries) {
            let is_version = VERSION_KEYS.iter().any(|ending| entry.key.ends_with(ending));
            entry.key = in_data(&entry.key);
            match &mut entry.value {
                Ok(text) if !is_version => *text = in_data(&self.process(text)),
                // What `ssh` said may name users, jump hosts and key files.
                Err(Failure::Other(text)) if entry.key == COLLECTION => {
                    *text = "the reason is redacted".to_owned()
                }
                Err(Failure::Other(text)) => *text = in_prose(text),
                _ => {}
            }
        }
        for output in &mut snapshot.outputs {
            for text in output.command.iter_mut().chain([&mut output.text]).chain(&mut output.failure) {
                *text = in_prose(text);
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
        let is_gap = |c: char| !c.is_ascii_alphanumeric() && c != ':' && c != '.';
        let mut replaced = String::with_capacity(text.len());
        let mut rest = text;
        while !rest.is_empty() {
            // A label may stand before an address, and a port, a VLAN or the end of a sentence after it.
            let word =
                &rest[..rest.bytes().take(LONGEST_ADDRESS).take_while(|&byte| !is_gap(byte.into())).count()];
            let mut ends = [word.len()].into_iter().chain(word.rmatch_indices([':', '.']).map(|(at, _)| at));
            let end = match ends.find_map(|end| Some((end, self.address(&word[..end])?))) {
                Some((end, address)) => {
                    replaced += &address;
                    end
                }
                None => {
                    let next = rest.find(|c: char| !c.is_ascii_alphanumeric()).unwrap_or(rest.len());
                    let end = rest.ceil_char_boundary(next + 1);
                    replaced += &rest[..end];
                    end
                }
            };
            rest = &rest[end..];
        }
        replaced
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
        let bytes = bytes.collect::<Option<Vec<u8>>>().filter(|bytes| bytes.len() >= 6)?;
        let replaced: Vec<u8> = match bytes[..].try_into() {
            Ok(mac) => self.mac(mac).into(),
            // That of IP over InfiniBand has twenty bytes, and ends with the port's GUID.
            Err(_) => (0..bytes.len()).map(|index| self.hash(&index.to_string(), &bytes) as u8).collect(),
        };
        Some(join(replaced.iter().map(|byte| format!("{byte:02x}")), ":"))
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

/// Replaces `name`, in any case and with any domain, where no letter or digit touches it.
fn replace_host(text: &str, name: &str, alias: &str) -> String {
    let is_letter = |c: char| c.is_ascii_alphanumeric();
    let (mut replaced, mut from) = (String::new(), 0);
    for (start, _) in text.to_ascii_lowercase().match_indices(&name.to_ascii_lowercase()) {
        let mut rest = &text[start + name.len()..];
        if name.is_empty()
            || start < from
            || text[..start].ends_with(is_letter)
            || rest.starts_with(is_letter)
        {
            continue;
        }
        while let Some(label) =
            rest.strip_prefix('.').filter(|it| it.starts_with(|c: char| c.is_ascii_alphabetic()))
        {
            rest = label.trim_start_matches(|c| is_letter(c) || c == '-');
        }
        replaced.extend([&text[from..start], alias]);
        from = text.len() - rest.len();
    }
    replaced + &text[from..]
}

#[cfg(test)]
mod tests {
    use rocectl_model::raw::{Entry, Reading};

    use super::*;

    fn redacted<const N: usize>(entries: [(&str, &str); N]) -> [String; N] {
        let entries = entries.map(|(key, value)| Entry { key: key.into(), value: Ok(value.into()) }).into();
        let mut snapshot = Snapshot {
            host: "Gpu-07.example.org".into(),
            readings: vec![Reading { time: 0, entries }],
            outputs: Vec::new(),
        };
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
    fn nothing_survives_by_what_it_is_written_next_to() {
        let texts = redacted([
            ("a", "addr:10.1.2.3. via.10.1.2.3.4791 é10.1.2.3"),
            ("b", "GID:fe80::bace:f6ff:fe01:203%eth0 mac:B8:CE:F6:01:02:03"),
            ("ib0/address", "00:00:10:49:fe:80:00:00:00:00:00:00:b8:ce:f6:03:00:01:02:03"),
            ("lower", "gpu-07_rail0.100 GPU-07.other.example.net"),
        ]);
        let all = texts.concat().to_lowercase();
        for secret in ["10.1.2.3", "bace", "ce:f6", "01:02:03", "gpu-07", "example"] {
            assert!(!all.contains(secret), "{secret} in {texts:?}");
        }
        assert!(texts[2].len() == 59 && texts[3].contains("_rail0.100 host-"), "{texts:?}");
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
