use rocectl_model::counters::Direction;
use rocectl_model::host::{Host, HostPort, PciAddress, PciDevice, PciKind, PcieLink};
use rocectl_model::job::Observation;
use rocectl_model::{BitRate, Known, Severity, Subject};

use crate::engine::{Check, Context, Coverage, Fault, Outcome, Recorder, Rule, Stage, Verdict, cause};
use crate::port::activity::Pauses;

pub(super) const RULE: Rule = Rule {
    id: "pcie-link-slow",
    summary: "The NIC's PCIe link is slower than its port",
    manual: "\
A card in a short or old slot, or badly seated, trains at fewer lanes or a lower speed. 8 GT/s x8 carries
63 Gb/s at most, and about 52 Gb/s of payload. Nothing is lost and no counter of congestion moves, though the
NIC may pause its switch. The narrowest link on the way to the CPU counts.

It is an error when the link is below both the port's speed and the card's own best. It is a warning when the
port's speed is unknown, or when the card can do no better, as with Socket Direct cards, which use two slots.
It is also only a warning when the limit is the uplink of a PCIe switch, and the slot above can do no better.
A downgraded link that is still fast enough is a note. Virtual machines report made-up links, and are skipped.
A card on two 32 GT/s x4 links, as in a DGX Spark, is built that way and passes.",
    stage: Stage::Speed,
    coverage: Coverage::Optional,
    explained_by: &[],
    check: Check::Fabric(check),
};

/// Deeper than any real tree, and an end to a loop in made-up input.
const MOST_BRIDGES: usize = 16;

fn check(context: &Context<'_>, recorder: &mut Recorder) {
    let mut ports = context.ports.as_slice();
    for host in &context.fabric.hosts {
        let own = ports
            .split_off(..ports.iter().take_while(|port| std::ptr::eq(port.host, host)).count())
            .unwrap_or_default();
        if host.job.shows(&Observation::VirtualMachine).is_some() {
            continue;
        }
        for port in own.iter().filter(|port| !port.is_unused() && !port.is_down()) {
            let outcome = judge(host, port.pci_address, port.pci, port.speed().known());
            recorder.record_with(|| vec![port.subject()], with_pauses(outcome, port));
        }
        let is_placed = |address: PciAddress| {
            own.iter().any(|port| port.pci_address.is_some_and(|other| other.same_card(address)))
        };
        for (&address, device) in &host.devices.pci {
            let is_nic =
                device.kind.value().map_or(host.devices.pci.len() == 1, |&kind| kind == PciKind::RdmaNic);
            if is_nic && !is_placed(address) {
                let (subject, speed) = only_port(host, own);
                recorder.record(subject, judge(host, Some(address), device, speed));
            }
        }
    }
}

/// A NIC that cannot hand data on pauses its switch. That is the same fault, and not a second one.
fn with_pauses(outcome: Outcome, port: &HostPort<'_>) -> Outcome {
    match (outcome, Pauses::of(port, Direction::Tx)) {
        (Ok(Verdict::Fault(fault)), Ok(pauses))
            if fault.severity > Severity::Info && pauses.is_noticeable() =>
        {
            fault
                .detail(format!("It paused the switch {}.", pauses.describe()))
                .quote(pauses.evidence())
                .into()
        }
        (outcome, _) => outcome,
    }
}

/// Someone who shows a NIC's PCIe link beside ports of one speed means those ports.
fn only_port<'a>(host: &'a Host, ports: &[HostPort<'a>]) -> (Subject, Option<&'a Known<BitRate>>) {
    let unplaced = host.devices.netdevs.values().filter(|netdev| netdev.pci_address.known().is_none());
    let rates = host
        .devices
        .rdma_ports
        .values()
        .filter(|port| port.active.value() != Some(&false))
        .map(|port| &port.rate);
    let mut speeds = unplaced.map(|netdev| &netdev.speed).chain(rates).filter_map(|speed| speed.known());
    let speed = speeds.next().filter(|first| speeds.all(|other| other.value == first.value));
    let subject = match ports {
        [only] if only.pci_address.is_none() => only.subject(),
        _ => Subject::device(&host.name),
    };
    (subject, speed)
}

/// Whether the same card shows again in another PCI domain, on a second link of four fast lanes.
fn has_other_half(host: &Host, own: PciAddress, ceiling: BitRate) -> bool {
    host.devices.pci.iter().any(|(other, device)| {
        let is_half = |link: &PcieLink| {
            link.bandwidth() == Some(ceiling)
                && link.width.value() == Some(&4)
                && link.speed.value() >= Some(&32_000)
        };
        let is_twin = other.domain != own.domain && (other.bus, other.device) == (own.bus, own.device);
        is_twin && (is_half(&device.link) || is_half(&device.narrowest_link))
    })
}

fn judge(
    host: &Host,
    address: Option<PciAddress>,
    device: &PciDevice,
    speed: Option<&Known<BitRate>>,
) -> Outcome {
    let above = |device: &&PciDevice| host.devices.pci.get(device.parent.value()?);
    // A switch's internal links carry its downstream ports' figures, so only those that trained down count.
    let bridges = std::iter::successors(above(&device), above)
        .take(MOST_BRIDGES)
        .filter(|bridge| bridge.link.bandwidth() < bridge.max_link.bandwidth());
    let links = [&device.link, &device.narrowest_link].into_iter().chain(bridges.map(|bridge| &bridge.link));
    let Some((ceiling, link)) =
        links.filter_map(|link| Some((link.bandwidth()?, link))).min_by_key(|&(ceiling, _)| ceiling)
    else {
        return Ok(Verdict::NotApplicable);
    };
    let is_downgraded = device.max_link.bandwidth().is_some_and(|best| ceiling < best);
    let severity = match (speed.map(|speed| ceiling < speed.value), is_downgraded) {
        (Some(true), false) if address.is_some_and(|address| has_other_half(host, address, ceiling)) => {
            return Ok(Verdict::Pass);
        }
        (Some(true), true) => Severity::Error,
        (Some(true), false) | (None, true) => Severity::Warning,
        (Some(false), true) => Severity::Info,
        (_, false) => return Ok(Verdict::Pass),
    };
    let describe = |link: &PcieLink| link.describe().unwrap_or_default();
    let gigabits = ceiling.mbps() / 1000;
    let is_all_the_slot_has = |bridge: &PciDevice| {
        std::ptr::eq(&bridge.link, link)
            && above(&bridge).and_then(|slot| slot.max_link.bandwidth()) == Some(ceiling)
    };
    let mut above_nic = std::iter::successors(above(&device), above).take(MOST_BRIDGES);
    if severity == Severity::Error && above_nic.any(is_all_the_slot_has) {
        let cause = cause!(
            "The NIC is behind a PCIe switch whose link to the CPU runs at {runs_at} ({gigabits} Gb/s at most), which is all that its slot can do. That limits traffic to host memory, but not to a GPU under the same switch.",
            gigabits,
            runs_at = describe(link)
        );
        let advice = "Nothing, if jobs use GPUDirect RDMA with the GPU beside this NIC.";
        return Fault::warning(cause).cite_fact(&link.width).advise(advice).into();
    }
    let best = if is_downgraded {
        format!(", though it can do {}", describe(&device.max_link))
    } else {
        String::new()
    };
    let effect = match speed {
        Some(speed) if ceiling < speed.value => {
            format!(" The slot, not the network, limits this {} port.", speed.value)
        }
        Some(speed) => format!(" That is still enough for one {} port.", speed.value),
        None => String::new(),
    };
    let place = address.map(|address| format!("The NIC is at {address}.")).unwrap_or_default();
    Fault::new(severity, cause!("The NIC's PCIe link runs at {runs_at} ({gigabits} Gb/s at most){best}.{effect}", gigabits, best, effect, runs_at = describe(link)))
        .detail(place)
        .cite_fact(&link.width)
        .cite_fact(&device.max_link.width)
        .cite_fact(&device.narrowest_link.width)
        .quote(speed.map(|speed| &speed.origin))
        .advise("Move the card to a slot with all its lanes, or fix the slot's bifurcation or the card's seating. Then check:")
        .inspect(format!("sudo lspci -vv -s {} | grep -E 'LnkCap:|LnkSta:'", address.map_or("ADDRESS".to_owned(), |address| address.to_string())))
        .into()
}
