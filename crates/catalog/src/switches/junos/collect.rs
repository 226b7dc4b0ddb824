//! What to collect from Junos.

use crate::switches::collect::{Collect, needed, optional};

pub const COLLECT: Collect = Collect {
    id: "junos",
    version_marks: &["JUNOS", "Junos:"],
    configuration: "show configuration | display inheritance",
    state: &[
        needed("show lldp neighbors"),
        optional("show interfaces diagnostics optics"),
        optional("show class-of-service shared-buffer"),
        optional("show bgp summary"),
        optional("show log messages | last 2000"),
    ],
    counters: &[needed("show interfaces extensive"), optional("show interfaces queue")],
    no_pager: &["set cli screen-length 0", "set cli screen-width 0"],
    clock: "show system uptime",
    ..Collect::USUAL
};
