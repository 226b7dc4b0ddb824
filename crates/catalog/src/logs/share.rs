//! Gives every host the settings that were made for the whole job.

use rocectl_model::host::{Host, UNNAMED};
use rocectl_model::job::Job;
use rocectl_model::settings::Settings;
use rocectl_model::text::join;

pub(crate) fn share(hosts: &mut Vec<Host>) {
    // The names of its devices tell the kind of NIC, whichever file showed them.
    if let Some(host) = hosts.iter_mut().find(|host| host.job.failures().next().is_some()) {
        super::hints::note(&join(host.devices.rdma_ports.keys().map(|name| &name.device), " "), host);
    }
    let mut shared = Job::default();
    let has_others = hosts.len() > 1;
    hosts.retain_mut(|host| {
        if host.job.is_empty() {
            return true;
        }
        // Variables that no host claims, or that were set on a login node, are the job's.
        let is_bystander = has_others && is_bare(host);
        let is_login_node =
            is_bystander && host.job.observations().next().is_none() && is_named_for_login(&host.name);
        shared.absorb(&host.job.take_shared(host.name == UNNAMED || is_login_node));
        !(is_bystander && host.job.is_empty())
    });
    if shared.is_empty() {
        return;
    }
    if hosts.is_empty() {
        hosts.push(Host::named(UNNAMED));
    }
    hosts.iter_mut().for_each(|host| host.job.inherit(&shared));
}

pub(crate) fn is_bare(host: &Host) -> bool {
    let (devices, routing) = (&host.devices, &host.routing);
    let has_routing =
        !routing.routes.is_empty() || !routing.neighbours.is_empty() || !routing.sysctls.is_empty();
    devices.rdma_ports.is_empty() && !devices.has_readings() && !host.system.has_readings() && !has_routing
}

fn is_named_for_login(name: &str) -> bool {
    ["login", "head", "submit", "bastion"].iter().any(|word| name.contains(word))
}
