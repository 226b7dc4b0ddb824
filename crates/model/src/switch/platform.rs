use crate::named_values;

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Platform {
    Sonic,
    /// NVIDIA Cumulus Linux 5.
    Nvue,
    Eos,
    Nxos,
    Junos,
    Os10,
    Onyx,
    Huawei,
    Comware,
    /// Cumulus Linux configured through NCLU or its flat files.
    CumulusClassic,
    /// Cisco IOS, IOS XE or IOS XR.
    Ios,
    /// Aruba AOS-CX.
    AosCx,
    /// Dell's Enterprise SONiC, as its own command line prints it.
    SonicCli,
    #[default]
    Unknown,
}

named_values!(Platform {
    Sonic: "SONiC",
    Nvue: "Cumulus Linux",
    Eos: "Arista EOS",
    Nxos: "Cisco NX-OS",
    Junos: "Junos",
    Os10: "Dell OS10",
    Onyx: "NVIDIA Onyx",
    Huawei: "Huawei VRP",
    Comware: "H3C Comware",
    CumulusClassic: "Cumulus Linux without NVUE",
    Ios: "Cisco IOS",
    AosCx: "Aruba AOS-CX",
    SonicCli: "Enterprise SONiC CLI",
    Unknown: "unknown platform",
});

impl Platform {
    /// Whether we can read its configuration. Every setting of any other is unknown.
    pub const fn is_readable(self) -> bool {
        matches!(self, Self::Sonic | Self::Nvue | Self::Eos | Self::Nxos | Self::Junos | Self::Os10)
    }

    /// The bytes of Ethernet framing that the platform's `mtu` statement counts.
    pub const fn frame_overhead(self) -> u32 {
        match self {
            Self::Junos => 14,
            Self::Os10 => 32,
            _ => 0,
        }
    }

    /// The command that prints the configuration in a form that we read.
    pub const fn show_configuration(self) -> Option<&'static str> {
        match self {
            Self::Sonic | Self::SonicCli => Some("show runningconfiguration all"),
            Self::Nvue => Some("nv config show"),
            Self::Eos | Self::Nxos => Some("show running-config"),
            Self::Junos => Some("show configuration | display inheritance"),
            Self::Os10 => Some("show running-configuration"),
            _ => None,
        }
    }

    pub const fn show_neighbours(self) -> &'static str {
        match self {
            Self::Sonic => "show lldp table",
            Self::Nvue | Self::CumulusClassic => "lldpcli show neighbors",
            Self::Huawei => "display lldp neighbor",
            Self::Comware => "display lldp neighbor-information list",
            _ => "show lldp neighbors",
        }
    }

    /// The command that prints PFC counters in a layout that we read.
    pub const fn show_pfc_counters(self) -> Option<&'static str> {
        match self {
            Self::Sonic => Some("show pfc counters"),
            Self::Nvue => Some("nv show interface PORT qos roce counters"),
            Self::Nxos => Some("show interface priority-flow-control"),
            Self::Eos => Some("show priority-flow-control counters"),
            _ => None,
        }
    }
}
