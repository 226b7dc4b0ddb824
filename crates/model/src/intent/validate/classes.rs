//! Each class, and the shares of the link that the classes and profiles have.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Checked, is_word, require, within};
use crate::intent::{Class, Ecn, Intent, OTHER};
use crate::text::and_list;
use crate::units::{BitRate, Bytes};

const BUFFER_SIZES: RangeInclusive<Bytes> = Bytes(10_000)..=Bytes(1_000_000_000);

impl Intent {
    pub(super) fn validate_shares(&self) -> Checked {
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

    pub(super) fn validate_profiles(&self) -> Checked {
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
}

fn require_whole_link(shares: impl Iterator<Item = u8>, key: &str) -> Checked {
    let sum: u32 = shares.map(u32::from).sum();
    require(sum == 100, key, format_args!("the shares add up to {sum}, not 100"))
}

pub(super) fn validate_class(class: &Class, earlier: &[Class], key: &str) -> Checked {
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
