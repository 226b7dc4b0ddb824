//! What stands between a NIC and its peers or its GPU: ARP settings, ACS, the IOMMU and interrupts.

use std::collections::BTreeSet;

use rocectl_model::host::{PciAddress, Routing};
use rocectl_model::job::CpuSet;

use super::log::Log;
use super::pci::Function;
use crate::sysroot::Sysroot;

const FIRST_EXTENDED_CAPABILITY: usize = 0x100;
const ACS_CAPABILITY: u32 = 0x0d;
/// As many as fit in configuration space, which also ends a list that loops.
const MOST_CAPABILITIES: usize = 960;
/// The first interrupt is for events; fewer queues than this say nothing about their spread.
const FEWEST_INTERRUPTS: usize = 5;

pub fn read(log: &mut Log<'_>, functions: &BTreeSet<Function>) {
    read_arp(log);
    read_machine(log);
    read_acs(log, functions);
    for nic in functions.iter().filter_map(|function| function.path.first()) {
        let folder = format!("/sys/bus/pci/devices/{nic}");
        if let Ok(domain) = log.root.read(&format!("{folder}/iommu_group/type")) {
            log.put(format!("pci/{nic}/iommu-domain"), domain);
        }
        if let Some(cpus) = interrupt_cpus(log.root, &folder) {
            log.put(format!("pci/{nic}/interrupt-cpus"), cpus);
        }
    }
}

fn read_arp(log: &mut Log<'_>) {
    let root = log.root;
    let is_nic = |name: &&String| {
        root.exists(&format!("/sys/class/net/{name}/device"))
            || name.contains('.')
            || name.starts_with("bond")
    };
    let names: Vec<&str> = Routing::SYSCTLS.into_iter().filter(|name| name.starts_with("arp_")).collect();
    let scopes = root.list("/proc/sys/net/ipv4/conf").unwrap_or_default();
    for scope in scopes.iter().filter(|name| *name == "all" || is_nic(name)) {
        log.files(&format!("/proc/sys/net/ipv4/conf/{scope}"), &names);
    }
}

fn read_machine(log: &mut Log<'_>) {
    let flags = log.root.read("/proc/cpuinfo").unwrap_or_default();
    if flags.split_whitespace().any(|flag| flag == "hypervisor") {
        log.put("machine/hypervisor".to_owned(), "yes");
    }
    let is_loaded = |module: &&str| log.root.exists(&format!("/sys/module/{module}"));
    if let Some(driver) = ["nvidia", "amdgpu"].into_iter().find(is_loaded) {
        log.put("machine/gpu-driver".to_owned(), driver);
    }
}

fn read_acs(log: &mut Log<'_>, functions: &BTreeSet<Function>) {
    // A path runs from the NIC itself to the root port, where ACS does no harm.
    let between = functions.iter().filter_map(|function| function.path.get(1..)?.split_last());
    let switch_ports: BTreeSet<&PciAddress> = between.flat_map(|(_root_port, bridges)| bridges).collect();
    for port in switch_ports {
        let config = std::fs::read(log.root.locate(&format!("/sys/bus/pci/devices/{port}/config")));
        if let Some(control) = acs_control(&config.unwrap_or_default()) {
            log.put(format!("pci/{port}/acs-control"), format!("{control:#06x}"));
        }
    }
}

/// Only root is shown the extended capabilities.
fn acs_control(config: &[u8]) -> Option<u32> {
    let word = |at: usize| Some(u32::from_le_bytes(*config.get(at..)?.first_chunk()?));
    let next =
        |&at: &usize| Some((word(at)? >> 20) as usize & !3).filter(|&next| next >= FIRST_EXTENDED_CAPABILITY);
    let mut capabilities =
        std::iter::successors(Some(FIRST_EXTENDED_CAPABILITY), next).take(MOST_CAPABILITIES);
    let acs = capabilities.find(|&at| word(at).is_some_and(|header| header & 0xffff == ACS_CAPABILITY))?;
    Some(word(acs + 4)? >> 16)
}

fn interrupt_cpus(root: &Sysroot, folder: &str) -> Option<CpuSet> {
    let interrupts =
        root.list(&format!("{folder}/msi_irqs")).ok().filter(|all| all.len() >= FEWEST_INTERRUPTS)?;
    let allowed =
        |number: &String| CpuSet::parse(&root.read(&format!("/proc/irq/{number}/smp_affinity_list")).ok()?);
    let sets: Vec<CpuSet> = interrupts[1..].iter().filter_map(allowed).collect();
    (sets.len() + 1 >= FEWEST_INTERRUPTS).then(|| CpuSet(sets.into_iter().flat_map(|set| set.0).collect()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn acs_is_found_along_the_list_and_a_loop_ends() {
        let mut config = vec![0; 4096];
        config[0x100..0x104].copy_from_slice(&0x1481_0001u32.to_le_bytes());
        config[0x148..0x150].copy_from_slice(&[0x0d, 0, 1, 0, 0x7f, 0, 0x1d, 0]);
        assert_eq!(acs_control(&config), Some(0x1d));
        assert_eq!(acs_control(&config[..64]), None);
        config[0x100..0x104].copy_from_slice(&0x1001_0001u32.to_le_bytes());
        assert_eq!(acs_control(&config), None);
    }
}
