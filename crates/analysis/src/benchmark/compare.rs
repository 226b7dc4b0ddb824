//! Sets a result beside others: the same test at another time, on fewer hosts, from other memory, and perftest's.

use std::cmp::Ordering;

use rocectl_model::benchmark::{Benchmark, Point, Traffic, Trouble};
use rocectl_model::job::Library;
use rocectl_model::text::short_host_name;

use super::causes::Standing;
use super::ceiling::Ceiling;
use super::{Case, Judged, Judgement, ceiling, host_names, level, words};
use crate::engine::Fault;

/// Two runs of one test on one path agree to within this.
const SAME: f64 = 0.8;
/// A run on another path, or with other settings, is plainly slower under this.
pub const SLOWER: f64 = 0.6;
/// The same for a ring on more than two hosts against one on two, where trees can double the figure.
const SLOWER_THAN_A_TREE: f64 = 0.45;

impl<'a> Case<'_, 'a> {
    /// The fastest run of the same test that passes a filter, with its figure at the same size.
    pub(super) fn best_other(
        &self,
        level: &Point,
        is_wanted: impl Fn(&Benchmark) -> bool,
    ) -> Option<(&'a Benchmark, &'a Point)> {
        let own = self.result;
        let is_like = |other: &&Benchmark| other.test == own.test && other.traffic == own.traffic;
        // How fio was set up decides its figure, and is not read.
        let others = self.others().filter(is_like).filter(|other| !own.tool.is_storage && is_wanted(other));
        others
            .filter_map(|other| Some((other, at_size(other, level)?)))
            .max_by(|a, b| a.1.gbps.total_cmp(&b.1.gbps))
    }

    /// Whether another run was between the same NICs.
    pub(super) fn shares_path(&self, other: &Benchmark) -> bool {
        let own = self.result;
        if own.tool.library == Some(Library::Nccl) {
            // Tables in one page, with no list of ranks, may be of different clusters.
            let is_one_job =
                own.hosts.is_some() || own.origin.order(&other.origin).is_some() && is_apart(own, other);
            return is_one_job && own.ranks == other.ranks && own.hosts == other.hosts;
        }
        (&own.host, &own.devices, &own.peer, own.hosts)
            == (&other.host, &other.devices, &other.peer, other.hosts)
    }

    fn repeats(&self, other: &Benchmark) -> bool {
        self.shares_path(other) && are_set_alike(self.result, other)
    }

    /// If this is a run of perftest: the others that were set up alike, with their figures at the same size.
    fn like_perftests(&self, level: &Point) -> Vec<(&'a Benchmark, &'a Point)> {
        let own = self.result;
        let is_like = |other: &&Benchmark| {
            let is_of_another_time = is_apart(own, other) && own.origin.order(&other.origin).is_some();
            is_perftest(own)
                && is_perftest(other)
                && are_set_alike(own, other)
                && own.hosts == other.hosts
                && !is_of_another_time
        };
        self.others().filter(is_like).filter_map(|other| Some((other, at_size(other, level)?))).collect()
    }
}

fn at_size<'b>(run: &'b Benchmark, level: &Point) -> Option<&'b Point> {
    let is_same_size = |point: &&Point| match (point.bytes, level.bytes) {
        (Some(a), Some(b)) => a.abs_diff(b) <= b / 10,
        (a, b) => a == b,
    };
    run.level().filter(is_same_size).or_else(|| run.points.iter().find(is_same_size))
}

fn are_set_alike(a: &Benchmark, b: &Benchmark) -> bool {
    let settings =
        |it: &Benchmark| (it.queue_pairs, it.uses_gpu_memory, it.mtu.as_ref().map(|mtu| mtu.value));
    settings(a) == settings(b)
}

fn is_perftest(run: &Benchmark) -> bool {
    run.tool.library == Some(Library::Perftest)
}

fn one_way(run: &Benchmark, point: &Point) -> f64 {
    point.gbps / ceiling::multiple(run, 1)
}

fn is_apart(a: &Benchmark, b: &Benchmark) -> bool {
    a.origin.source() != b.origin.source()
}

/// A result is history once a later file shows the same test doing better. Within a file, the later run is as
/// likely to be an experiment.
pub fn with_later_run(case: &Case<'_, '_>, level: &Point) -> Option<Judged> {
    let own = case.result;
    let is_later =
        |other: &Benchmark| is_apart(own, other) && own.origin.order(&other.origin) == Some(Ordering::Less);
    let (_, later) = case.best_other(level, |other| case.repeats(other) && is_later(other))?;
    let fault = Fault::info("A benchmark has become faster.")
        .detail(format!("{}, and a later run {}.", words::reached(own, level), words::rate(own, later.gbps)))
        .quote([&level.origin, &later.origin])
        .advise("Only the later run is judged.");
    (level.gbps < SAME * later.gbps).then(|| Judgement::Differs.of(fault))
}

pub fn with_same_run(case: &Case<'_, '_>, level: &Point) -> Option<Judged> {
    let own = case.result;
    let (other, best) = case.best_other(level, |other| case.repeats(other))?;
    let share = level.gbps / best.gbps;
    if share >= SAME || !level::is_filling(own, level) || best.gbps == 0.0 {
        return None;
    }
    let which =
        if other.origin.order(&own.origin) == Some(Ordering::Less) { "an earlier" } else { "another" };
    let (reached, rate) = (words::reached(own, level), words::rate(own, best.gbps));
    let fault = Fault::warning("A benchmark is much slower than another run of it on the same hosts.")
        .detail(format!("{reached}, only {} of the {rate} of {which} run.", words::percent(share)))
        .quote([&level.origin, &best.origin]);
    let ceilings = case.ceilings(level.gbps);
    let standing = Standing { share: Some(share), ..Standing::of(case, level, &ceilings) };
    Some(Judgement::Differs.with_causes(fault, case, Trouble::Low, &standing))
}

pub fn with_fewer_hosts(case: &Case<'_, '_>, level: &Point, standing: &Standing<'_>) -> Option<Judged> {
    let (own, hosts) = (case.result, case.result.hosts?);
    let is_smaller = |other: &Benchmark| {
        other.hosts.is_some_and(|fewer| (2..hosts).contains(&fewer))
            && other.ranks_per_host() == own.ranks_per_host()
    };
    let (other, best) = case.best_other(level, is_smaller)?;
    let fewer = other.hosts?;
    // On two hosts, half of an all-to-all stays at home.
    let expected = best.gbps * ceiling::multiple(own, 1) / ceiling::multiple(other, 1);
    let least = if own.traffic == Traffic::Ring && fewer == 2 { SLOWER_THAN_A_TREE } else { SLOWER };
    if level.gbps >= least * expected {
        return None;
    }
    let fault = Fault::warning("A benchmark slows down as hosts are added, so the NICs and PCIe links of the smaller run are not the limit.")
        .detail(format!("{} on {hosts} hosts, against {} on {fewer}.", words::reached(own, level), words::rate(own, best.gbps)))
        .quote([&level.origin, &best.origin]);
    Some(Judgement::Differs.with_causes(fault, case, Trouble::Scale, standing))
}

pub fn with_perftest(case: &Case<'_, '_>, level: &Point, standing: &Standing<'_>) -> Option<Judged> {
    let own = case.result;
    let is_on_path = |other: &&Benchmark| {
        let is_here = host_names(own)
            .any(|host| short_host_name(host) == short_host_name(&other.host) || host.is_empty());
        let is_same_nic = own.devices.is_empty() || other.devices.iter().all(|it| own.devices.contains(it));
        is_perftest(other) && other.hosts != Some(1) && (is_here || other.host.is_empty()) && is_same_nic
    };
    let measured = case.others().filter(is_on_path).filter_map(|other| Some((other, other.level()?)));
    let (other, best) = measured.max_by(|a, b| one_way(a.0, a.1).total_cmp(&one_way(b.0, b.1)))?;
    let share = standing.gbps_per_nic / one_way(other, best);
    if is_perftest(own) || own.tool.is_storage || share >= own.tool.shares[0] || share.is_nan() {
        return None;
    }
    let (reached, rate) = (words::reached(own, level), words::rate(other, one_way(other, best)));
    let fault = Fault::warning(
        "A benchmark is much slower than perftest on the same host, so the link itself is not the limit.",
    )
    .detail(format!(
        "{reached}. For each NIC, that is only {} of the {rate} of {}.",
        words::percent(share),
        other.test
    ))
    .quote([&level.origin, &best.origin]);
    let standing =
        Standing { is_host_memory_faster: own.uses_gpu_memory && !other.uses_gpu_memory, ..*standing };
    Some(Judgement::Differs.with_causes(fault, case, Trouble::Application, &standing))
}

/// The one thing in which two runs between the same NICs differ.
struct Contrast {
    cause: &'static str,
    /// The faster run, as the start of a sentence.
    other: String,
    shown: &'static [&'static str],
}

impl Contrast {
    fn of(case: &Case<'_, '_>, other: &Benchmark) -> Option<Self> {
        let own = case.result;
        let is_reversed = own.peer.is_some() && (&own.address, &own.peer) == (&other.peer, &other.address);
        match (own.test == other.test, own.traffic, other.traffic) {
            (true, Traffic::OneWay, Traffic::OneWay) if is_reversed => Some(Self {
                cause: "A benchmark is slow in one direction only.",
                other: "From the other end, it".to_owned(),
                shown: &["one-direction"],
            }),
            (true, Traffic::BothWays, Traffic::OneWay) if is_reversed || case.shares_path(other) => {
                Some(Self {
                    cause: "A benchmark is slow when it runs both ways at once.",
                    other: "One way alone, it".to_owned(),
                    shown: &["both-directions"],
                })
            }
            (false, Traffic::OneWay, Traffic::OneWay) if case.shares_path(other) => {
                // The data of a read comes from the server, and that of the others goes to it.
                let shown: &'static [&'static str] =
                    match (own.test.contains("read"), other.test.contains("read")) {
                        (true, _) => &["one-direction", "reads"],
                        (false, true) => &["one-direction"],
                        (false, false) if own.test.contains("send") => &["sends"],
                        (false, false) => return None,
                    };
                Some(Self {
                    cause: "A benchmark is much slower than another operation between the same NICs.",
                    other: format!("The run of {}", other.test),
                    shown,
                })
            }
            _ => None,
        }
    }
}

pub fn with_same_nics(
    case: &Case<'_, '_>,
    level: &Point,
    lowest: Option<&Ceiling<'_>>,
    standing: &Standing<'_>,
) -> Option<Judged> {
    let own = case.result;
    let mut faster = case.like_perftests(level);
    faster.retain(|&(other, point)| one_way(own, level) < SLOWER * one_way(other, point));
    let (contrast, other, best) =
        faster.into_iter().find_map(|(other, point)| Some((Contrast::of(case, other)?, other, point)))?;
    let fault = Fault::warning(contrast.cause);
    let fault = match lowest {
        Some(ceiling) => level::against(fault, own, level, ceiling),
        None => fault.detail(format!("{}.", words::reached(own, level))).quote([&level.origin]),
    };
    let fault = fault
        .detail(format!("{} reached {}.", contrast.other, words::rate(own, best.gbps)))
        .quote([&best.origin]);
    let share = standing.share.or(Some(one_way(own, level) / one_way(other, best)));
    let standing = Standing { shown: contrast.shown, share, ..*standing };
    Some(Judgement::Differs.with_causes(fault, case, Trouble::Low, &standing))
}

/// For where no ceiling was seen. A NIC whose rate is that of a slower link may well have one.
pub fn with_other_nics(case: &Case<'_, '_>, level: &Point, standing: &Standing<'_>) -> Option<Judged> {
    let own = case.result;
    let mut others = case.like_perftests(level);
    others.retain(|&(other, _)| {
        other.test == own.test && other.traffic == own.traffic && !case.shares_path(other)
    });
    let all = others.len();
    others.retain(|&(_, point)| level.gbps < SLOWER * point.gbps);
    if others.len() < 2
        || others.len() * 4 < all * 3
        || ceiling::fitting_link(standing.gbps_per_nic).is_some()
    {
        return None;
    }
    let least = others.iter().map(|&(_, point)| point).min_by(|a, b| a.gbps.total_cmp(&b.gbps))?;
    let fault = Fault::warning("A benchmark is much slower between these NICs than between the others.")
        .detail(format!(
            "{}, and {} other runs at least {}.",
            words::reached(own, level),
            others.len(),
            words::rate(own, least.gbps)
        ))
        .quote([&level.origin, &least.origin]);
    let standing = Standing { shown: &["one-pair"], share: Some(level.gbps / least.gbps), ..*standing };
    Some(Judgement::Differs.with_causes(fault, case, Trouble::Low, &standing))
}
