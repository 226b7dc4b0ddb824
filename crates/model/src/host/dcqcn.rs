use std::collections::BTreeMap;
use std::fmt;
use std::ops::RangeInclusive;

use crate::fact::Fact;
use crate::settings;

/// A port's congestion control.
#[derive(Debug, Clone, Default)]
pub struct Dcqcn {
    /// By priority: whether the sender slows on a CNP.
    pub reaction: [Fact<bool>; 8],
    /// By priority: whether the receiver answers a mark with a CNP.
    pub notification: [Fact<bool>; 8],
    pub parameters: BTreeMap<DcqcnParameter, Fact<u32>>,
}

settings!(Dcqcn {
    reaction: "reaction on priority",
    notification: "notification on priority",
    parameters: ""
});

impl Dcqcn {
    /// Whether nothing was read, or even tried.
    pub fn is_untouched(&self) -> bool {
        let untried = |flag: &Fact<bool>| matches!(flag.get(), Err(crate::Gap::NotCollected));
        self.parameters.is_empty() && self.reaction.iter().chain(&self.notification).all(untried)
    }

    pub fn parameter(&self, parameter: DcqcnParameter) -> &Fact<u32> {
        static NOT_COLLECTED: Fact<u32> = Fact::NOT_COLLECTED;
        self.parameters.get(&parameter).unwrap_or(&NOT_COLLECTED)
    }

    pub fn parameter_mut(&mut self, parameter: DcqcnParameter) -> &mut Fact<u32> {
        self.parameters.entry(parameter).or_default()
    }
}

macro_rules! parameters {
    ($($variant:ident: $debugfs:literal, $ofed:expr, $range:expr, $default:expr;)+) => {
        /// ConnectX's parameters, in its own units.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub enum DcqcnParameter { $($variant),+ }

        impl DcqcnParameter {
            pub const ALL: &[Self] = &[$(Self::$variant),+];

            /// The file under `/sys/kernel/debug/mlx5/<PCI address>/cc_params`.
            pub const fn debugfs_name(self) -> &'static str {
                match self { $(Self::$variant => $debugfs),+ }
            }

            /// The file under `/sys/class/net/<netdev>/ecn`, which only MLNX_OFED and DOCA have.
            pub const fn ofed_path(self) -> Option<&'static str> {
                match self { $(Self::$variant => $ofed),+ }
            }

            /// What every generation accepts. The drivers silently cut larger values.
            pub const fn range(self) -> RangeInclusive<u32> {
                match self { $(Self::$variant => $range),+ }
            }

            pub const fn factory_default(self) -> Option<u32> {
                match self { $(Self::$variant => $default),+ }
            }
        }
    };
}

parameters! {
    ClampTargetRate: "rp_clamp_tgt_rate", Some("roce_rp/clamp_tgt_rate"), 0..=1, Some(0);
    ClampAfterTimeIncrease: "rp_clamp_tgt_rate_ati", Some("roce_rp/clamp_tgt_rate_after_time_inc"), 0..=1, Some(1);
    TimeReset: "rp_time_reset", Some("roce_rp/rpg_time_reset"), 0..=131_071, Some(300);
    ByteReset: "rp_byte_reset", Some("roce_rp/rpg_byte_reset"), 0..=32_767, Some(32_767);
    Threshold: "rp_threshold", Some("roce_rp/rpg_threshold"), 0..=31, Some(1);
    AdditiveIncrease: "rp_ai_rate", Some("roce_rp/rpg_ai_rate"), 0..=131_071, Some(5);
    HyperIncrease: "rp_hai_rate", Some("roce_rp/rpg_hai_rate"), 0..=131_071, Some(50);
    MaxRate: "rp_max_rate", Some("roce_rp/rpg_max_rate"), 0..=u32::MAX, Some(0);
    MinRate: "rp_min_rate", Some("roce_rp/rpg_min_rate"), 1..=u32::MAX, Some(1);
    MinDecreaseFactor: "rp_min_dec_fac", Some("roce_rp/rpg_min_dec_fac"), 1..=100, Some(50);
    Gd: "rp_gd", Some("roce_rp/rpg_gd"), 10..=11, Some(11);
    RateOnFirstCnp: "rp_rate_to_set_on_first_cnp", Some("roce_rp/rate_to_set_on_first_cnp"), 0..=u32::MAX, Some(0);
    AlphaG: "rp_dce_tcp_g", Some("roce_rp/dce_tcp_g"), 0..=1023, Some(1019);
    AlphaPeriod: "rp_dce_tcp_rtt", Some("roce_rp/dce_tcp_rtt"), 1..=131_071, Some(1);
    ReducePeriod: "rp_rate_reduce_monitor_period", Some("roce_rp/rate_reduce_monitor_period"), 1..=u32::MAX, Some(4);
    InitialAlpha: "rp_initial_alpha_value", Some("roce_rp/initial_alpha_value"), 1..=1023, Some(1023);
    MinTimeBetweenCnps: "np_min_time_between_cnps", Some("roce_np/min_time_between_cnps"), 0..=131_071, Some(4);
    CnpDscp: "np_cnp_dscp", Some("roce_np/cnp_dscp"), 0..=63, Some(48);
    CnpPriority: "np_cnp_prio", Some("roce_np/cnp_802p_prio"), 0..=7, Some(6);
    CnpPriorityMode: "np_cnp_prio_mode", None, 0..=1, None;
}

impl DcqcnParameter {
    /// The name that NVIDIA's manuals use: OFED's file name where there is one.
    pub fn name(self) -> &'static str {
        self.ofed_path().and_then(|path| path.rsplit('/').next()).unwrap_or(self.debugfs_name())
    }

    /// From either driver's file name.
    pub fn from_name(name: &str) -> Option<Self> {
        let is_file_of = |path: &str| path.strip_suffix(name).is_some_and(|folder| folder.ends_with('/'));
        Self::ALL.iter().copied().find(|parameter| {
            name == parameter.debugfs_name() || parameter.ofed_path().is_some_and(is_file_of)
        })
    }
}

impl fmt::Display for DcqcnParameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}
