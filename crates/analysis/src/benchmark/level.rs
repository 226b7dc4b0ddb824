//! Judges the rate at which a result levels off.

use rocectl_model::Severity;
use rocectl_model::benchmark::{Benchmark, Point, Trouble};
use rocectl_model::job::Library;
use rocectl_model::text::shell_word;

use super::causes::{self, Standing, with_causes};
use super::ceiling::{self, Ceiling, Limit};
use super::{Case, Judged, Judgement, compare, words};
use crate::engine::{Cause, Fault, Undecided};

/// No RoCE link is slower than 10G, and this is far below that.
const LEAST_GBPS: f64 = 6.0;
/// Smaller messages never fill a link.
const LEAST_BYTES: u64 = 4000;
/// Even one at a time, perftest's messages take less than this round trip of a slow path.
const CRAWLING_SECONDS: f64 = 40e-6;
/// The rate of smaller messages is printed with too few digits to give their time.
const LEAST_BYTES_TO_TIME: u64 = 512;
/// From this size on, a rate that has stopped rising is bound by bandwidth.
const LARGE_BYTES: u64 = 16 << 20;

/// Whether messages of this size could fill the path, or at least go far faster.
pub fn is_filling(result: &Benchmark, point: &Point) -> bool {
    let Some(bytes) = point.bytes else { return true };
    let crawls = bytes >= LEAST_BYTES_TO_TIME && bytes as f64 * 8.0 >= CRAWLING_SECONDS * point.gbps * 1e9;
    if crawls && result.tool.library == Some(Library::Perftest) {
        return true;
    }
    let takes_long = bytes as f64 * 8.0 >= result.tool.filling_seconds * point.gbps * 1e9;
    let is_smaller = |other: &&Point| other.bytes.is_some_and(|other| other <= bytes / 4);
    let is_level = result.points.iter().filter(is_smaller).any(|other| other.gbps >= 0.85 * point.gbps);
    // In a collective, small messages can take long too: a few milliseconds on many hosts, or over TCP.
    let least = LEAST_BYTES.max((result.tool.filling_seconds * 1e8) as u64);
    bytes >= least && takes_long || bytes >= LARGE_BYTES && is_level
}

pub fn judge(case: &Case<'_, '_>, level: &Point) -> Judged {
    let result = case.result;
    let ceilings = case.ceilings(level.gbps);
    let standing = Standing::of(case, level, &ceilings);
    let lowest = ceilings.first();
    if let Some(ceiling) = lowest.filter(|ceiling| level.gbps >= result.tool.shares[1] * ceiling.gbps) {
        return near(case, level, ceiling);
    }
    if !is_filling(result, level) {
        let fault =
            Fault::info("A benchmark's messages are too small to fill a link, so its rate shows no fault.")
                .detail(format!("{}.", words::reached(result, level)))
                .quote([&level.origin])
                .advise(format!("To measure bandwidth, run it with {}.", result.tool.larger_messages));
        return Judgement::Inconclusive.of(fault);
    }
    let known = causes::known_at_this_rate(case, &standing);
    if let Some(design) = known.filter(|known| known.is_by_design) {
        let fault = Fault::info(Cause::of(&design.is, "A benchmark reaches what its platform allows."))
            .detail(format!("{}. {}", words::reached(result, level), design.is))
            .quote([&level.origin])
            .advise(format!("{}.", design.advice));
        return Judgement::AtCeiling.of(fault);
    }
    let compared = compare::with_fewer_hosts(case, level, &standing)
        .or_else(|| compare::with_perftest(case, level, &standing))
        .or_else(|| compare::with_same_nics(case, level, lowest, &standing));
    if let Some(judged) = compared {
        return judged;
    }
    match lowest {
        Some(ceiling) => below(case, level, ceiling, &standing),
        None => compare::with_other_nics(case, level, &standing)
            .unwrap_or_else(|| without_ceiling(case, level, &standing, known.is_some())),
    }
}

/// `…, 93% of the 100G link.`
pub(super) fn against(fault: Fault, result: &Benchmark, level: &Point, ceiling: &Ceiling<'_>) -> Fault {
    let (reached, share) = (words::reached(result, level), words::percent(level.gbps / ceiling.gbps));
    let is_plain = ceiling.limit == Limit::RatedPcie || ceiling.limit == Limit::Link && ceiling.nics == 1.0;
    let allows = if is_plain {
        String::new()
    } else {
        format!("the {} allowed by ", words::rate(result, ceiling.gbps))
    };
    fault
        .detail(format!("{reached}, {share} of {allows}{}.", ceiling.name))
        .quote([&level.origin, ceiling.origin])
}

fn near(case: &Case<'_, '_>, level: &Point, ceiling: &Ceiling<'_>) -> Judged {
    let (judgement, fault) = match ceiling.limit {
        Limit::RatedPcie => (
            Judgement::Slow,
            Fault::warning("A benchmark is held back by PCIe, and not by the network.")
                .advise("Compare what the NIC and the bridges above it have with what they can do. If they are wide and fast enough, NCCL misreads them, as from a topology file:")
                .inspect("sudo lspci -vv | grep -E '^[0-9a-f]|LnkCap:|LnkSta:'"),
        ),
        Limit::NicsInUse => (
            Judgement::Slow,
            Fault::warning("A benchmark fills the NICs that it uses, and leaves others idle.")
                .advise("If the others are on the fabric, add them to the job's list of devices (NCCL_IB_HCA)."),
        ),
        _ if ceiling.may_be_higher => (
            Judgement::Inconclusive,
            Fault::info("A benchmark is right for the NICs counted here, and too low if it had more or faster ones.")
                .advise("Give check the whole output, with the job's log of its devices (NCCL_DEBUG=INFO), and this from a host:")
                .inspect("ibstat"),
        ),
        Limit::Pcie => (
            Judgement::AtCeiling,
            Fault::info("A benchmark reaches what the NIC's PCIe link carries.")
                .advise("Nothing in the network can raise it."),
        ),
        Limit::Link => (
            Judgement::AtCeiling,
            Fault::info("A benchmark reaches what its links carry.").advise("This run shows nothing to change."),
        ),
    };
    judgement.of(against(fault, case.result, level, ceiling))
}

fn below(case: &Case<'_, '_>, level: &Point, ceiling: &Ceiling<'_>, standing: &Standing<'_>) -> Judged {
    let (result, tool) = (case.result, case.result.tool);
    let fills = |member: &f64| (0.85..1.02).contains(&(standing.gbps_per_nic / member));
    if let Some(member) = ceiling.member_gbps.filter(fills).filter(|_| !tool.is_storage) {
        let fault = Fault::warning(
            "A benchmark gets what one member of a bond carries, since a queue pair stays on one member.",
        );
        let fault = against(fault, result, level, ceiling)
            .detail(format!("One member has {member}G."))
            .advise(format!("Unless the bond is active-backup, spread the load over more queue pairs, with {}. This shows what the bond can do:", tool.more_queue_pairs))
            .inspect(format!("ib_write_bw -d {} -q 8 -D 10 --report_gbits PEER", shell_word(case.device())));
        return Judgement::Slow.of(fault);
    }
    let fault = match level.gbps < tool.shares[0] * ceiling.gbps {
        _ if tool.is_storage => Fault::info("A storage benchmark is below what the network carries."),
        true => Fault::warning("A benchmark is far below what its path should carry."),
        false => Fault::info("A benchmark is somewhat below what its path should carry."),
    };
    let mut fault = against(fault, result, level, ceiling);
    if ceiling.nics >= 2.0
        && result.ranks_per_host() > 1
        && ceiling::fitting_link(level.gbps).is_some_and(|link| link * ceiling.nics == ceiling.gbps)
    {
        fault = fault.detail("That is what one of those NICs carries alone.");
    } else if let Some(fits) = equals(standing.gbps_per_nic) {
        let each = if ceiling.nics == 1.0 { "That" } else { "For each NIC, that" };
        fault = fault.detail(format!("{each} is what {fits} carries."));
    }
    Judgement::Slow.with_causes(beside_others(fault, case, level), case, Trouble::Low, standing)
}

/// `a 100G link, or PCIe 3.0 x16, 4.0 x8 or 5.0 x4`.
fn equals(gbps: f64) -> Option<String> {
    let link = ceiling::fitting_link(gbps)
        .map(|link| if link > 800.0 { format!("{link}G of links") } else { format!("a {link}G link") });
    match (link, ceiling::fitting_pcie(gbps)) {
        (Some(link), Some(pcie)) => Some(format!("{link}, or {pcie},")),
        (link, pcie) => link.or(pcie.map(str::to_owned)),
    }
}

/// Adds the fastest run of the same test, if that is much faster.
fn beside_others(fault: Fault, case: &Case<'_, '_>, level: &Point) -> Fault {
    let own = case.result;
    let is_comparable =
        |other: &Benchmark| other.hosts == own.hosts && other.ranks_per_host() == own.ranks_per_host();
    let faster =
        case.best_other(level, is_comparable).filter(|(_, best)| level.gbps < compare::SLOWER * best.gbps);
    let Some((other, best)) = faster else { return fault };
    let how = match other.queue_pairs {
        _ if own.uses_gpu_memory && !other.uses_gpu_memory => "From host memory".to_owned(),
        Some(count) if other.queue_pairs != own.queue_pairs && case.shares_path(other) => {
            format!("With -q {count}")
        }
        _ if other.host != own.host && !other.host.is_empty() => format!("On {}", other.host),
        _ if other.devices != own.devices && !other.devices.is_empty() => {
            format!("On {}", other.devices.join(","))
        }
        _ if other.peer != own.peer => "With another peer".to_owned(),
        _ => "In another run".to_owned(),
    };
    fault.detail(format!("{how}, it reached {}.", words::rate(own, best.gbps))).quote([&best.origin])
}

/// What a rate would be right for, where no ceiling was seen.
pub(super) fn fits(case: &Case<'_, '_>, standing: &Standing<'_>) -> String {
    if let Some((share, link)) = standing.stated_share.zip(case.stated_link()) {
        let equal = equals(standing.gbps_per_nic)
            .filter(|_| share < 0.8)
            .map(|fits| format!(", and what {fits} carries"));
        return format!(
            "For each NIC, that is {} of the {}G that the text gives{}.",
            words::percent(share),
            link.value,
            equal.unwrap_or_default()
        );
    }
    let gbps = standing.gbps_per_nic;
    match (equals(gbps), ceiling::least_link(gbps)) {
        (Some(fits), _) => format!("That would be right for {fits} and too low for anything faster."),
        (None, Some(link)) => {
            format!("That takes at least {link}G of links, and is {} of that.", words::percent(gbps / link))
        }
        (None, None) => {
            "That is more than a host's NICs carry, so it did not cross Ethernet alone.".to_owned()
        }
    }
}

fn without_ceiling(
    case: &Case<'_, '_>,
    level: &Point,
    standing: &Standing<'_>,
    is_known_fault: bool,
) -> Judged {
    let own = case.result;
    let is_same_nic = |other: &Benchmark| {
        !own.devices.is_empty()
            && (&other.host, &other.devices) == (&own.host, &own.devices)
            && other.hosts == own.hosts
    };
    let is_outdone =
        case.best_other(level, is_same_nic).is_some_and(|(_, best)| level.gbps < compare::SLOWER * best.gbps);
    let is_too_low = level.gbps < LEAST_GBPS * ceiling::multiple(own, 1) && !own.tool.is_storage;
    let reached = words::reached(own, level);
    let fits = fits(case, standing);
    let fault = match (is_too_low, is_outdone || is_known_fault) {
        (true, _) => Fault::warning("A benchmark is far below what any RoCE link carries.")
            .detail(format!("{reached}.")),
        (_, true) => {
            Fault::warning("A benchmark is far below what its NIC can do.").detail(format!("{reached}."))
        }
        _ if standing.stated_share.is_some_and(|share| share < own.tool.shares[0]) => {
            Fault::info("A benchmark is far below the speed that the text gives its links.")
                .detail(format!("{reached}. {fits}"))
                .advise("Confirm the speed at both ends, and go on to the causes:")
                .inspect("ibstat")
        }
        _ => Fault::info("A benchmark may or may not be slow: the speed of its links was not seen.")
            .detail(format!("{reached}. {fits}"))
            .advise("Show the speed at both ends. If it is well above the result, go on to the causes:")
            .inspect("ibstat"),
    };
    let fault = beside_others(fault.quote([&level.origin]), case, level);
    if fault.severity == Severity::Warning {
        return Judgement::Slow.with_causes(fault, case, Trouble::Low, standing);
    }
    let fault = with_causes(fault, case, Trouble::Low, standing);
    let question = Some(Undecided::new("the speed of a benchmark's links was not seen", "ibstat"));
    Judged { judgement: Judgement::Inconclusive, fault, question }
}
