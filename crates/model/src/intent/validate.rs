//! Refuses intents that contradict themselves or that no device could hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;
use std::ops::RangeInclusive;

use ipnet::IpNet;

use super::{Class, Ecn, FirmwareWord, Intent, OTHER, VERSION};
use crate::host::{DcbxOwner, DcqcnParameter, RoceVersion, Trust};
use crate::text::and_list;
use crate::units::{BitRate, Bytes, Interval, Tos};

/// What is wrong with an intent, and at which key.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{key}: {reason}")]
pub struct Invalid {
    /// As `class.0.share`.
    pub key: String,
    pub reason: String,
}

type Checked = Result<(), Invalid>;

/// MLNX_OFED's limit.
const MOST_ADDRESS_RULES: usize = 40;

fn require(holds: bool, key: impl Display, reason: impl Display) -> Checked {
    if holds { Ok(()) } else { Err(Invalid { key: key.to_string(), reason: reason.to_string() }) }
}

fn within<T: PartialOrd + Display>(value: Option<T>, range: RangeInclusive<T>, key: &str) -> Checked {
    let Some(value) = value else { return Ok(()) };
    let name = key.rsplit('.').next().unwrap_or(key);
    let (least, most) = (range.start(), range.end());
    require(range.contains(&value), key, format_args!("`{name}` is {value}, but must be {least} to {most}"))
}

fn is_word(text: &str, also: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_alphanumeric())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || also.contains(c))
}

impl Intent {
    /// [`Intent::parse`] has done this; call it on an intent built in code.
    pub fn validate(&self) -> Checked {
        require(self.version == VERSION, "version", format_args!("this release reads version {VERSION}"))?;
        within(self.mtu, 1280..=9978, "mtu")?;
        within(self.cable_metres, 1..=100_000, "cable_metres")?;
        let stall = self.stall_prevention.and_then(|time| time.0);
        within(stall, Interval::from_millis(80)..=Interval::from_millis(8000), "stall_prevention")?;
        let whole_millis = stall.is_none_or(|time| time.0.is_multiple_of(1_000_000));
        require(whole_millis, "stall_prevention", "it must be a whole number of milliseconds")?;
        for (index, class) in self.classes.iter().enumerate() {
            validate_class(class, &self.classes[..index], &format!("class.{index}"))?;
        }
        self.validate_marking()?;
        self.validate_pause()?;
        self.validate_shares()?;
        self.validate_profiles()?;
        self.validate_rdma()?;
        self.validate_dcqcn()?;
        self.validate_firmware()
    }

    fn validate_marking(&self) -> Checked {
        let on_priority = |dscp| self.classes.iter().find(|class| class.dscp.contains(&dscp));
        if let Some(cnp) = self.cnp
            && let Some(class) = on_priority(cnp.dscp)
        {
            let reason =
                format!("DSCP {} is on priority {} in class `{}`", cnp.dscp, class.priority, class.name);
            require(class.priority == cnp.priority, "cnp.dscp", reason)?;
        }
        let first_with_dscp = self.classes.iter().position(|class| !class.dscp.is_empty());
        if let (Some(Trust::Pcp), Some(index)) = (self.trust, first_with_dscp) {
            require(false, format!("class.{index}.dscp"), "a DSCP picks no priority under trust = \"pcp\"")?;
        }
        let sets_dcb = self.mentions_pfc() || self.schedules();
        require(
            !(sets_dcb && self.dcbx == Some(DcbxOwner::Firmware)),
            "dcbx",
            "firmware that owns DCBX takes PFC and ETS from the switch; leave out `lossless` and `share`, or use \"host\"",
        )
    }

    fn validate_pause(&self) -> Checked {
        require(
            self.global_pause != Some(true) || self.lossless_priorities().is_empty(),
            "global_pause",
            "a port has either global pause or PFC, and a class is lossless",
        )?;
        require(self.other.lossless != Some(true), "other.lossless", "lossless traffic needs a [[class]]")?;
        let Some(watchdog) = self.watchdog else { return Ok(()) };
        for (time, key) in
            [(watchdog.detection, "watchdog.detection"), (watchdog.recovery, "watchdog.recovery")]
        {
            require(watchdog.enabled || time.is_none(), key, "the watchdog is not enabled")?;
            within(time, Interval::from_millis(10)..=Interval::from_millis(60_000), key)?;
        }
        Ok(())
    }

    fn validate_shares(&self) -> Checked {
        within(self.other.buffer, BUFFER_SIZES, "other.buffer")?;
        let own_buffers = self.classes.iter().filter(|class| class.buffer.is_some()).count();
        require(own_buffers < 8, "class.7.buffer", "at most seven classes can have a buffer of their own")?;
        if !self.schedules() {
            let capped = self.classes.iter().position(|class| class.rate_cap.is_some());
            let reason = "a cap is set on a queue, so give each class a `share` or `strict = true`";
            return capped.map_or(Ok(()), |index| require(false, format!("class.{index}.rate_cap"), reason));
        }
        for (index, class) in self.classes.iter().enumerate() {
            let reason =
                format!("class `{}` needs a `share` or `strict = true`, as others have one", class.name);
            require(class.strict || class.share.is_some(), format!("class.{index}"), reason)?;
        }
        let first_share = self.classes.iter().position(|class| class.share.is_some()).unwrap_or_default();
        let key = if self.other.share.is_some() {
            "other.share".to_owned()
        } else {
            format!("class.{first_share}.share")
        };
        within(self.other.share, 1..=100, &key)?;
        match (self.other_priorities().is_empty(), self.other.share.is_some()) {
            (true, true) => require(false, &key, "every priority has a class, so there is no other traffic")?,
            (false, false) => {
                require(false, &key, "traffic in no class would starve: add a `share` under [other]")?
            }
            _ => {}
        }
        require_whole_link(self.shares().into_values(), &key)
    }

    fn shares(&self) -> BTreeMap<&str, u8> {
        let of_classes = self.classes.iter().filter_map(|class| Some((class.name.as_str(), class.share?)));
        of_classes.chain(self.other.share.map(|share| (OTHER, share))).collect()
    }

    fn validate_profiles(&self) -> Checked {
        let own = self.shares();
        let mut starts = Vec::new();
        for (name, profile) in &self.profiles {
            let key = format!("profile.{name}");
            require(is_word(name, "-_"), &key, "a profile's name is letters, digits, `-` and `_`")?;
            require(!own.is_empty(), &key, "a profile changes shares, and the classes have none")?;
            let is_new = profile.from.is_finite() && !starts.contains(&profile.from);
            require(is_new, format!("{key}.from"), "each profile needs a number of its own to start from")?;
            starts.push(profile.from);
            let key = format!("{key}.shares");
            let reason = format!("a profile gives the shares of {}", and_list(own.keys()));
            require(profile.shares.keys().map(String::as_str).eq(own.keys().copied()), &key, reason)?;
            for (class, &share) in &profile.shares {
                within(Some(share), 1..=100, &format!("{key}.{class}"))?;
            }
            require_whole_link(profile.shares.values().copied(), &key)?;
        }
        Ok(())
    }

    fn validate_rdma(&self) -> Checked {
        let rdma = &self.rdma;
        self.validate_tos(rdma.default_tos, "rdma.default_tos")?;
        self.validate_tos(rdma.forced_tos.and_then(|tos| tos.0), "rdma.forced_tos")?;
        let by_dscp = self.trust == Some(Trust::Dscp);
        require(!(by_dscp && rdma.version == Some(RoceVersion::V1)), "rdma.version", "RoCE v1 has no DSCP")?;
        let rules = rdma.rules.as_deref().unwrap_or_default();
        let reason = format!("the driver holds at most {MOST_ADDRESS_RULES} rules");
        require(rules.len() <= MOST_ADDRESS_RULES, "rdma.rules", reason)?;
        let mut seen = BTreeSet::new();
        for (index, rule) in rules.iter().enumerate() {
            let key = format!("rdma.rules.{index}");
            let overridden = rdma.forced_tos.is_some_and(|tos| tos.0.is_some());
            require(!overridden, &key, "`forced_tos` overrides every rule")?;
            self.validate_tos(Some(rule.tos), &format!("{key}.tos"))?;
            let is_held = |network: IpNet| match network {
                IpNet::V4(network) => network.prefix_len() > 0,
                IpNet::V6(network) => network.prefix_len() == 128,
            };
            let reason = "the driver would read this as one address: it has no IPv6 networks, and no /0";
            require(rule.destination.is_none_or(is_held), format!("{key}.destination"), reason)?;
            match (rule.source, rule.destination) {
                (None, None) => require(false, &key, "a rule needs a `source`, a `destination` or both")?,
                (Some(source), Some(destination)) => {
                    require(
                        source.is_ipv4() == destination.addr().is_ipv4(),
                        &key,
                        "it mixes IPv4 and IPv6",
                    )?;
                }
                _ => {}
            }
            require(
                seen.insert((rule.source, rule.destination)),
                &key,
                "an earlier rule has these addresses",
            )?;
        }
        Ok(())
    }

    fn validate_tos(&self, tos: Option<Tos>, key: &str) -> Checked {
        let named: Vec<_> = self.classes.iter().flat_map(|class| class.dscp.iter().copied()).collect();
        let Some(tos) = tos.filter(|tos| tos.0 != 0 && !named.is_empty()) else { return Ok(()) };
        let meant = named.iter().find(|dscp| dscp.get() == tos.0).unwrap_or(&named[0]);
        let reason = format!(
            "ToS {tos} is DSCP {}, which is in no class; DSCP {meant} is ToS {}",
            tos.dscp(),
            meant.tos()
        );
        require(named.contains(&tos.dscp()), key, reason)
    }

    fn validate_dcqcn(&self) -> Checked {
        use DcqcnParameter::{CnpDscp, CnpPriority, CnpPriorityMode, MaxRate, MinRate};
        let parameters = &self.dcqcn.parameters;
        for (&parameter, &value) in parameters {
            let key = format!("dcqcn.parameters.{parameter}");
            let marks_cnps = matches!(parameter, CnpDscp | CnpPriority | CnpPriorityMode);
            require(!marks_cnps, &key, "CNPs are marked by `dscp` and `priority` under [cnp]")?;
            within(Some(value), parameter.range(), &key)?;
        }
        if let (Some(least), Some(most @ 1..)) = (parameters.get(&MinRate), parameters.get(&MaxRate)) {
            require(least <= most, format!("dcqcn.parameters.{MinRate}"), format!("it is above {MaxRate}"))?;
        }
        let has_priorities = self.dcqcn.enabled.is_none() || !self.classes.is_empty();
        require(
            has_priorities,
            "dcqcn.enabled",
            "it applies to the classes' priorities, and there is no class",
        )
    }

    fn validate_firmware(&self) -> Checked {
        for (name, word) in &self.firmware.settings {
            let key = format!("firmware.settings.{name}");
            let stem = name.strip_suffix("_Pn").unwrap_or(name);
            let is_name = is_word(stem, "_") && stem == stem.to_ascii_uppercase();
            require(is_name, &key, "a firmware setting's name is capitals, digits and `_`")?;
            let reason =
                "set the link type by name: link_type = \"ethernet\" or \"infiniband\" under [firmware]";
            require(!name.starts_with("LINK_TYPE"), &key, reason)?;
            if let FirmwareWord::Name(value) = word {
                require(
                    is_word(value, "_"),
                    &key,
                    "a firmware value is one word of letters, digits and `_`",
                )?;
            }
        }
        Ok(())
    }
}

const BUFFER_SIZES: RangeInclusive<Bytes> = Bytes(10_000)..=Bytes(1_000_000_000);

fn require_whole_link(shares: impl Iterator<Item = u8>, key: &str) -> Checked {
    let sum: u32 = shares.map(u32::from).sum();
    require(sum == 100, key, format_args!("the shares add up to {sum}, not 100"))
}

fn validate_class(class: &Class, earlier: &[Class], key: &str) -> Checked {
    let at = |field: &str| format!("{key}.{field}");
    let name = &class.name;
    let is_name = is_word(name, "-_") && name.len() <= 20;
    require(is_name, at("name"), "a class's name is at most 20 letters, digits, `-` and `_`")?;
    let is_reserved = [OTHER, "cnp"].contains(&name.as_str());
    require(!is_reserved, at("name"), format_args!("`{name}` has a section of its own, [{name}]"))?;
    for rival in earlier {
        let taken = |what: String| format!("class `{}` already has {what}", rival.name);
        require(!rival.name.eq_ignore_ascii_case(name), at("name"), taken("this name".to_owned()))?;
        require(
            rival.priority != class.priority,
            at("priority"),
            taken(format!("priority {}", class.priority)),
        )?;
        for dscp in &class.dscp {
            require(!rival.dscp.contains(dscp), at("dscp"), taken(format!("DSCP {dscp}")))?;
        }
    }
    require(
        !(class.strict && class.share.is_some()),
        at("strict"),
        "a class is strict or has a share, not both",
    )?;
    within(class.share, 1..=100, &at("share"))?;
    let cap = class.rate_cap.and_then(|cap| cap.0);
    within(cap, BitRate::from_mbps(100)..=BitRate::from_gbps(1600), &at("rate_cap"))?;
    within(class.buffer, BUFFER_SIZES, &at("buffer"))?;
    within(class.pfc_threshold, Bytes(1000)..=*BUFFER_SIZES.end(), &at("pfc_threshold"))?;
    let can_pause = class.pfc_threshold.is_none() || class.lossless == Some(true);
    require(can_pause, at("pfc_threshold"), "only a class with `lossless = true` is paused")?;
    class.ecn.map_or(Ok(()), |ecn| validate_ecn(ecn, &at("ecn")))?;
    class
        .ecn_by_speed
        .iter()
        .try_for_each(|(speed, &ecn)| validate_ecn(ecn, &at(&format!("ecn_by_speed.{speed}"))))
}

fn validate_ecn(ecn: Ecn, key: &str) -> Checked {
    within(Some(ecn.min), Bytes(1000)..=*BUFFER_SIZES.end(), &format!("{key}.min"))?;
    within(Some(ecn.max), ecn.min..=*BUFFER_SIZES.end(), &format!("{key}.max"))?;
    within(Some(ecn.probability_percent), 1..=100, &format!("{key}.probability_percent"))
}
