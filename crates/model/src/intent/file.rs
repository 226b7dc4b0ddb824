//! An intent as TOML.

use super::{Intent, VERSION};
use crate::host::DcqcnParameter;
use crate::toml_file::{self, Refusal};

impl Intent {
    /// Reads and validates.
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let intent: Self = toml_file::parse_versioned(text, "intent", VERSION)?;
        let Err(invalid) = intent.validate() else { return Ok(intent) };
        let is_alias = |name: &str, part: &str| {
            DcqcnParameter::from_name(name).is_some_and(|known| known.name() == part)
        };
        let place = toml_file::locate(text, &invalid.key, is_alias).unwrap_or_default();
        Err(Refusal::at(text, place, invalid.reason))
    }

    /// Text that [`Intent::parse`] reads back as the same intent.
    pub fn to_toml(&self) -> String {
        toml::to_string(self).expect("an intent holds nothing that TOML cannot")
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::intent::Preset;
    use crate::units::{BitRate, Bytes, PrioritySet};

    const FROZEN: &str = include_str!("../../../../tests/frozen/intent-1.toml");

    #[test]
    fn version_1_is_still_read() {
        let intent = Intent::parse(FROZEN).unwrap();
        let min_at = |gbps| intent.classes[0].ecn_at(BitRate::from_gbps(gbps)).unwrap().min;
        assert_eq!((min_at(100), min_at(400)), (Bytes(150_000), Bytes(600_000)));
        assert_eq!(intent.pfc_over(PrioritySet::ALL), PrioritySet(0b1000));
        let names: Vec<String> = intent.firmware.for_port(2).into_keys().collect();
        assert_eq!(
            names,
            ["ADVANCED_PCI_SETTINGS", "LINK_TYPE_P2", "PCI_WR_ORDERING", "ROCE_CC_PRIO_MASK_P2"]
        );
    }

    #[test]
    fn what_is_written_reads_back() {
        let presets = Preset::ALL.map(Preset::intent);
        for intent in presets.into_iter().chain([Intent::default(), Intent::parse(FROZEN).unwrap()]) {
            assert_eq!(Intent::parse(&intent.to_toml()), Ok(intent));
        }
    }

    #[test]
    fn the_commented_lines_of_a_preset_are_valid_too() {
        for preset in Preset::ALL {
            let text = preset.text().replace("\n#", "\n").replace("\n ", "\n# ");
            assert!(Intent::parse(&text).unwrap().dcbx.is_some());
        }
    }

    #[test]
    fn a_refusal_gives_the_line_and_the_reason() {
        let cases = [
            ("version = 1", "version = 2", "reads version 1"),
            ("mtu = 9000", "mut = 9000", "did you mean `mtu`"),
            ("mtu = 9000", "mtu = 90000", "1280 to 9978"),
            ("trust = \"dscp\"", "trust = \"dcsp\"", "did you mean `dscp`"),
            ("global_pause = false", "global_pause = true", "either global pause or PFC"),
            ("dscp = 26", "dscp = 106", "not a DSCP"),
            ("dscp = [10, 12]", "dscp = [10, 26]", "class `roce` already has DSCP 26"),
            ("priority = 1", "priority = 3", "already has priority 3"),
            ("share = 20", "share = 25", "add up to 105"),
            ("default_tos = 106", "default_tos = 26", "DSCP 26 is ToS 106"),
            ("max = \"6MB\"", "max = \"6KB\"", "must be 600KB to"),
            ("rp_gd = 11", "rp_gd = 12", "must be 10 to 11"),
            ("rp_gd = 11", "rpg_ai_rat = 1", "did you mean `rpg_ai_rate`"),
            ("\"force_relax\"", "\"1 SRIOV_EN=0\"", "one word"),
            ("roce = 90, backup = 5", "roce = 95", "shares of backup, other and roce"),
            ("\"10.1.0.0/16\"", "\"10.1.0/16\"", "not an address"),
        ];
        for (good, bad, reason) in cases {
            let line = FROZEN.lines().position(|line| line.contains(good)).unwrap() + 1;
            let refusal = Intent::parse(&FROZEN.replacen(good, bad, 1)).unwrap_err();
            assert!(refusal.line == Some(line) && refusal.reason.contains(reason), "{bad}: {refusal}");
        }
    }
}
