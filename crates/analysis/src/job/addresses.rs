//! A port's IP addresses, and whether a router lies between two of them.

use std::net::IpAddr;

use ipnet::IpNet;
use rocectl_model::Origin;
use rocectl_model::host::{Gid, Host, HostPort};

pub fn is_routable(address: IpAddr) -> bool {
    !address.is_loopback()
        && !matches!(address, IpAddr::V6(address) if Gid(address).is_link_local() || Gid(address).is_empty())
}

/// The netdevs that may hold the port's addresses.
pub fn netdev_names<'a>(port: &HostPort<'a>) -> impl Iterator<Item = &'a str> {
    port.name.into_iter().chain(port.uppers.iter().map(|&(name, _)| name))
}

/// From its GIDs and its netdevs.
pub fn of_port(port: &HostPort<'_>) -> Vec<IpAddr> {
    let gids = port.rdma.gids.values().filter_map(|entry| entry.gid.value()).map(|gid| gid.address());
    let assigned = port.netdevs().flat_map(|netdev| netdev.addresses.keys()).map(IpNet::addr);
    let mut addresses: Vec<IpAddr> = gids.chain(assigned).filter(|&address| is_routable(address)).collect();
    addresses.sort();
    addresses.dedup();
    addresses
}

pub fn of_host(host: &Host) -> impl Iterator<Item = IpAddr> {
    let tables = host.devices.rdma_ports.values().flat_map(|port| port.gids.values());
    let gids = tables.filter_map(|entry| entry.gid.value().copied()).chain(host.job.local_gids());
    let assigned = host.devices.netdevs.values().flat_map(|netdev| netdev.addresses.keys());
    gids.map(Gid::address).chain(assigned.map(IpNet::addr))
}

/// The subnets that the port is directly on, with the netdev of each: from its addresses or its routes.
pub fn subnets<'a>(port: &HostPort<'a>) -> Vec<(IpNet, &'a str, &'a Origin)> {
    let host = port.host;
    let mut subnets = Vec::new();
    for name in netdev_names(port) {
        let assigned = host.devices.netdevs.get(name).into_iter().flat_map(|netdev| &netdev.addresses);
        subnets.extend(assigned.filter_map(|(address, fact)| Some((address.trunc(), name, fact.origin()?))));
        let direct =
            host.routing.routes.iter().filter(|(route, _)| route.netdev == name && route.gateway.is_none());
        subnets.extend(direct.map(|(route, origin)| (route.destination, name, origin)));
    }
    subnets.retain(|(subnet, ..)| {
        is_routable(subnet.addr()) && (1..subnet.max_prefix_len()).contains(&subnet.prefix_len())
    });
    subnets.sort_by_key(|&(subnet, name, _)| (subnet, name));
    subnets.dedup_by_key(|&mut (subnet, name, _)| (subnet, name));
    subnets
}

/// The line that shows a router between the port and a peer.
pub fn router_towards<'a>(port: &HostPort<'a>, peer: IpAddr) -> Option<&'a Origin> {
    let subnets = subnets(port);
    if subnets.iter().any(|(subnet, ..)| subnet.contains(&peer)) {
        return None;
    }
    let mut routes = port.host.routing.routes_to(peer);
    let via = routes
        .find(|(route, _)| route.gateway.is_some() && netdev_names(port).any(|name| name == route.netdev));
    let same_family = subnets.iter().find(|(subnet, ..)| subnet.addr().is_ipv4() == peer.is_ipv4());
    via.map(|(_, origin)| origin).or(same_family.map(|&(.., origin)| origin))
}

/// A guess for when no prefix length was seen: they differ within the first 24 bits, or 64 for IPv6.
pub fn look_far_apart(a: IpAddr, b: IpAddr) -> bool {
    IpNet::new(a, if a.is_ipv4() { 24 } else { 64 }).is_ok_and(|subnet| !subnet.contains(&b))
}
