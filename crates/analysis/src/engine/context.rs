use rocectl_model::host::HostPort;
use rocectl_model::{Dscp, Fabric};

use crate::network::Network;
use crate::topology::{SelectError, Topology};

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
    pub network: Network<'a>,
}

impl<'a> Context<'a> {
    pub fn new(fabric: &'a Fabric, options: &'a Options) -> Self {
        Self::on(fabric, options, Topology::new(fabric))
    }

    /// As if some links had failed. [`Topology::fail`] says how they are named.
    pub fn with_failures(
        fabric: &'a Fabric,
        options: &'a Options,
        links: &[String],
    ) -> Result<Self, SelectError> {
        let mut topology = Topology::new(fabric);
        links.iter().try_for_each(|link| topology.fail(link))?;
        Ok(Self::on(fabric, options, topology))
    }

    fn on(fabric: &'a Fabric, options: &'a Options, topology: Topology<'a>) -> Self {
        let ports: Vec<HostPort<'a>> = fabric.hosts.iter().flat_map(|host| host.ports()).collect();
        let network =
            Network::new(topology, ports.iter().filter(|port| may_carry_roce(port)).cloned(), options.dscp);
        Self { fabric, options, ports, network }
    }

    /// The host ports that may carry RoCE.
    pub fn roce_ports(&self) -> impl Iterator<Item = &HostPort<'a>> {
        self.ports.iter().filter(|port| may_carry_roce(port))
    }
}

fn may_carry_roce(port: &HostPort<'_>) -> bool {
    !port.is_infiniband() && !port.is_unused()
}
