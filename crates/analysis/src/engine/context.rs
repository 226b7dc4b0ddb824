use rocectl_model::host::HostPort;
use rocectl_model::{Dscp, Fabric};

/// What the user said beside the evidence.
#[derive(Debug, Clone, Default)]
pub struct Options {
    /// The DSCP that RoCE uses, overriding what the hosts show.
    pub dscp: Option<Dscp>,
    /// Ids of rules to leave out.
    pub ignore: Vec<String>,
}

/// What every rule is given.
pub struct Context<'a> {
    pub fabric: &'a Fabric,
    pub options: &'a Options,
    /// The ports of every host.
    pub ports: Vec<HostPort<'a>>,
}

impl<'a> Context<'a> {
    pub fn new(fabric: &'a Fabric, options: &'a Options) -> Self {
        Self { fabric, options, ports: fabric.hosts.iter().flat_map(|host| host.ports()).collect() }
    }

    /// The host ports that may carry RoCE.
    pub fn roce_ports(&self) -> impl Iterator<Item = &HostPort<'a>> {
        self.ports.iter().filter(|port| !port.is_infiniband() && !port.is_unused())
    }
}
