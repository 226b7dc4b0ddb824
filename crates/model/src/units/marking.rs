use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::UnitError;

macro_rules! small_number {
    ($(#[$doc:meta])* $name:ident, $count:literal, $expected:literal) => {
        $(#[$doc])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
        #[serde(try_from = "u64", into = "u64")]
        pub struct $name(u8);

        impl $name {
            pub const COUNT: usize = $count;

            pub const fn new(number: u8) -> Option<Self> {
                if number < $count { Some(Self(number)) } else { None }
            }

            /// For literals: out of range is a compile error.
            pub const fn of<const N: u8>() -> Self {
                const { assert!(N < $count) };
                Self(N)
            }

            pub const fn get(self) -> u8 {
                self.0
            }

            pub const fn index(self) -> usize {
                self.0 as usize
            }

            pub fn all() -> impl DoubleEndedIterator<Item = Self> + Clone {
                (0..$count).map(Self)
            }
        }

        impl TryFrom<u64> for $name {
            type Error = UnitError;

            fn try_from(number: u64) -> Result<Self, UnitError> {
                u8::try_from(number).ok().and_then(Self::new).ok_or_else(|| UnitError::new(number, $expected))
            }
        }

        impl From<$name> for u64 {
            fn from(number: $name) -> u64 {
                number.0.into()
            }
        }

        impl FromStr for $name {
            type Err = UnitError;

            fn from_str(text: &str) -> Result<Self, UnitError> {
                text.trim().parse().ok().and_then(Self::new).ok_or_else(|| UnitError::new(text, $expected))
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(f)
            }
        }
    };
}

small_number!(
    /// The upper six bits of the ToS byte.
    Dscp, 64, "a DSCP (0 to 63; the ToS byte is DSCP × 4 + ECN)"
);
small_number!(
    /// An 802.1p priority: what PFC pauses.
    Priority, 8, "a priority (0 to 7)"
);
small_number!(
    /// A transmit class of a NIC: what ETS schedules.
    TrafficClass, 8, "a traffic class (0 to 7)"
);

impl Dscp {
    /// A number, or a name such as `AF31`, `CS6` or `EF`.
    pub fn from_name(name: &str) -> Option<Self> {
        let number = match name.to_ascii_uppercase().as_bytes() {
            b"DEFAULT" | b"BE" => 0,
            b"LE" => 1,
            b"VOICE-ADMIT" => 44,
            b"EF" => 46,
            [b'C', b'S', class @ b'0'..=b'7'] => (class - b'0') * 8,
            [b'A', b'F', class @ b'1'..=b'4', drop @ b'1'..=b'3'] => (class - b'0') * 8 + (drop - b'0') * 2,
            _ => return name.parse().ok(),
        };
        Self::new(number)
    }

    /// The priority under the map that most devices start with.
    pub const fn default_priority(self) -> Priority {
        Priority(self.0 >> 3)
    }

    /// The ToS byte that carries this DSCP and is ECN-capable.
    pub const fn tos(self) -> Tos {
        Tos(self.0 << 2 | 0b10)
    }
}

/// The whole ToS byte, which verbs calls the traffic class.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Tos(pub u8);

impl Tos {
    pub const fn dscp(self) -> Dscp {
        Dscp(self.0 >> 2)
    }

    pub const fn ecn_bits(self) -> u8 {
        self.0 & 0b11
    }
}

impl FromStr for Tos {
    type Err = UnitError;

    fn from_str(text: &str) -> Result<Self, UnitError> {
        let byte = crate::text::parse_integer(text).and_then(|number| u8::try_from(number).ok());
        byte.map(Self).ok_or_else(|| UnitError::new(text, "a ToS byte (0 to 255)"))
    }
}

impl fmt::Display for Tos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

/// A set of priorities; bit n is priority n, as in a PFC mask.
#[derive(
    Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(from = "Vec<Priority>", into = "Vec<Priority>")]
pub struct PrioritySet(pub u8);

impl PrioritySet {
    pub const NONE: Self = Self(0);
    pub const ALL: Self = Self(0xff);

    pub const fn contains(self, priority: Priority) -> bool {
        self.0 & (1 << priority.0) != 0
    }

    #[must_use]
    pub const fn with(self, priority: Priority) -> Self {
        Self(self.0 | 1 << priority.0)
    }

    #[must_use]
    pub const fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    #[must_use]
    pub const fn intersection(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }

    pub const fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub const fn len(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn iter(self) -> impl Iterator<Item = Priority> + Clone {
        Priority::all().filter(move |&priority| self.contains(priority))
    }

    /// For sentences: `priority 3`, `priorities 0-2,4` or `no priority`.
    pub fn phrase(self) -> String {
        match self.len() {
            0 => "no priority".to_owned(),
            1 => format!("priority {self}"),
            _ => format!("priorities {self}"),
        }
    }
}

impl FromIterator<Priority> for PrioritySet {
    fn from_iter<I: IntoIterator<Item = Priority>>(priorities: I) -> Self {
        priorities.into_iter().fold(Self::NONE, Self::with)
    }
}

impl From<Vec<Priority>> for PrioritySet {
    fn from(priorities: Vec<Priority>) -> Self {
        priorities.into_iter().collect()
    }
}

impl From<PrioritySet> for Vec<Priority> {
    fn from(set: PrioritySet) -> Self {
        set.iter().collect()
    }
}

impl fmt::Display for PrioritySet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.is_empty() {
            return f.pad("none");
        }
        f.pad(&crate::text::ranges(self.iter().map(u64::from)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tos_106_is_dscp_26_on_priority_3() {
        assert_eq!(Tos(106).dscp(), Dscp::of::<26>());
        assert_eq!(Dscp::of::<26>().tos(), Tos(106));
        assert_eq!(Dscp::of::<26>().default_priority(), Priority::of::<3>());
    }

    #[test]
    fn dscp_names() {
        let numbers = ["AF31", "cs6", "EF", "default", "07", "64", "AF34"].map(Dscp::from_name);
        assert_eq!(
            numbers.map(|dscp| dscp.map(Dscp::get)),
            [Some(26), Some(48), Some(46), Some(0), Some(7), None, None]
        );
    }

    #[test]
    fn priority_sets_print_as_ranges() {
        assert_eq!(PrioritySet(0b1001_0111).phrase(), "priorities 0-2,4,7");
        assert_eq!(PrioritySet(0b1_1000).to_string(), "3,4");
    }
}
