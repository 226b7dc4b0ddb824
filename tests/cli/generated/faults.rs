//! One fault of each kind, and where it must be reported.

use super::{Cabling, Design, Ecn, Peer, Place, Port};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    PfcOff,
    WrongClass,
    NoClassification,
    OtherPriority,
    ExtraPriority,
    AllPriorities,
    AwaitsDcbx,
    GlobalPause,
    SmallMtu,
    EcnOff,
    EcnDrops,
    EcnLate,
    UndefinedProfile,
    CnpWithData,
    MergedQueue,
    LongCable,
    SmallHeadroom,
    HugeHeadroom,
    NoWatchdog,
    OddEcn,
    OddFirmware,
    Miscabled,
    Deadlock,
    Storm,
}

#[derive(Debug, Clone, Copy)]
pub struct Planted {
    pub rule: &'static str,
    pub at: Peer,
}

impl Fault {
    pub const ALL: [Self; 24] = {
        use Fault::*;
        [
            PfcOff,
            WrongClass,
            NoClassification,
            OtherPriority,
            ExtraPriority,
            AllPriorities,
            AwaitsDcbx,
            GlobalPause,
            SmallMtu,
            EcnOff,
            EcnDrops,
            EcnLate,
            UndefinedProfile,
            CnpWithData,
            MergedQueue,
            LongCable,
            SmallHeadroom,
            HugeHeadroom,
            NoWatchdog,
            OddEcn,
            OddFirmware,
            Miscabled,
            Deadlock,
            Storm,
        ]
    };
}

impl Design {
    /// `choice` picks the port, and may be any number.
    pub fn plant(&mut self, fault: Fault, choice: usize) -> Planted {
        let place = self.pick(fault, choice);
        let (priority, at) = (self.priority(), Peer::Switch(place));
        self.switches[place.0].is_nxos = matches!(fault, Fault::AwaitsDcbx | Fault::GlobalPause);
        let mut change = |rule, change: &dyn Fn(&mut Port)| {
            change(self.port_mut(place));
            Planted { rule, at }
        };
        match fault {
            Fault::PfcOff => change("hop-lossy", &|port| port.pfc.clear()),
            Fault::WrongClass => {
                change("hop-lossy", &|port| (port.roce_class, port.cnp_class) = (Some(1), priority))
            }
            Fault::NoClassification => change("pfc-without-classification", &|port| port.roce_class = None),
            Fault::OtherPriority => {
                change("link-priority-mismatch", &|port| (port.roce_class, port.pfc) = (Some(5), vec![5]))
            }
            Fault::ExtraPriority => change("link-pfc-mismatch", &|port| port.pfc.push(5)),
            Fault::AllPriorities => change("switch-pfc-too-wide", &|port| port.pfc = (0..8).collect()),
            Fault::AwaitsDcbx => change("pfc-awaits-dcbx", &|port| port.awaits_dcbx = true),
            Fault::GlobalPause => change("link-pause-mismatch", &|port| port.global_pause = true),
            Fault::SmallMtu => change("link-mtu-mismatch", &|port| port.mtu = 1500),
            Fault::EcnOff => change("switch-ecn-off", &|port| port.ecn = Ecn::Off),
            Fault::EcnDrops => change("switch-ecn-drops", &|port| port.ecn = Ecn::Drops),
            Fault::EcnLate => change("ecn-after-pfc", &|port| port.ecn_min_bytes = 8_000_000),
            Fault::UndefinedProfile => change("dangling-reference", &|port| port.ecn = Ecn::UndefinedProfile),
            Fault::CnpWithData => change("cnp-unprotected", &|port| port.cnp_class = priority),
            Fault::SmallHeadroom => change("headroom-too-small", &|port| port.headroom_bytes = 10_000),
            Fault::HugeHeadroom => {
                change("headroom-exceeds-buffer", &|port| port.headroom_bytes = 100_000_000)
            }
            Fault::NoWatchdog => change("no-pfc-watchdog", &|port| port.has_watchdog = false),
            Fault::OddEcn => change("port-odd-one-out", &|port| port.ecn_min_bytes /= 2),
            Fault::Miscabled => {
                change("cabling-conflict", &|port| port.intended_peer = Some("spine-9".to_owned()))
            }
            Fault::MergedQueue => self.merge_queues(place),
            Fault::LongCable => {
                self.shape.cabling = Cabling::Spreadsheet;
                self.links.iter_mut().filter(|link| link.near == place).for_each(|link| link.metres = 2000);
                Planted { rule: "headroom-too-small", at }
            }
            Fault::OddFirmware => {
                let host = choice % self.hosts.len();
                self.hosts[host].firmware = "28.39.1002";
                Planted { rule: "nic-odd-one-out", at: Peer::Host(host) }
            }
            Fault::Deadlock => self.make_traffic_bounce(),
            Fault::Storm => self.start_storm(place),
        }
    }

    fn pick(&mut self, fault: Fault, choice: usize) -> Place {
        let ends = self.links.iter().flat_map(|link| match (fault, link.far) {
            (Fault::Storm, Peer::Switch(_)) | (Fault::ExtraPriority, Peer::Host(_)) => vec![],
            (Fault::LongCable, _) | (_, Peer::Host(_)) => vec![link.near],
            (_, Peer::Switch(far)) => vec![link.near, far],
        });
        let places: Vec<Place> = ends.collect();
        // These need facts that only SONiC's files give, on more than one switch.
        if matches!(fault, Fault::MergedQueue | Fault::Storm) {
            self.switches.iter_mut().for_each(|switch| switch.is_nxos = false);
        }
        places[choice % places.len()]
    }

    fn merge_queues(&mut self, place: Place) -> Planted {
        let switch_links: Vec<(Place, Peer)> = self.links.iter().map(|link| (link.near, link.far)).collect();
        for (near, far) in switch_links {
            self.port_mut(near).pfc.push(5);
            if let Peer::Switch(far) = far {
                self.port_mut(far).pfc.push(5);
            }
        }
        self.port_mut(place).merged_class = Some(5);
        Planted { rule: "lossless-classes-merged", at: Peer::Switch(place) }
    }

    /// Leaves the first two leaves no spine in common.
    fn make_traffic_bounce(&mut self) -> Planted {
        for place in (1..self.shape.spines).map(|spine| (0, spine)).chain([(1, 0)]) {
            self.port_mut(place).is_up = false;
        }
        Planted { rule: "pfc-deadlock", at: Peer::Switch((self.shape.leaves, 2)) }
    }

    /// A host pauses its leaf, which pauses the first spine, which pauses every other leaf.
    fn start_storm(&mut self, place: Place) -> Planted {
        const PAUSES: u64 = 900_000;
        let (leaf, spine) = (place.0, self.shape.leaves);
        self.port_mut(place).pauses_received = PAUSES;
        self.port_mut((leaf, 0)).pauses_sent = PAUSES;
        self.port_mut((spine, leaf)).pauses_received = PAUSES;
        for other in (0..self.shape.leaves).filter(|&other| other != leaf) {
            self.port_mut((spine, other)).pauses_sent = PAUSES;
            self.port_mut((other, 0)).pauses_received = PAUSES;
        }
        let at = self.links.iter().find(|link| link.near == place).map(|link| link.far).unwrap();
        Planted { rule: "pause-storm", at }
    }
}
