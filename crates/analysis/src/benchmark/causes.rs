//! Ranks the causes of a poor result, and leaves out those that the evidence rules out.

use std::cmp::Reverse;

use rocectl_model::Origin;
use rocectl_model::benchmark::{Benchmark, Point, ResultClue, Trouble};
use rocectl_model::host::HostPort;
use rocectl_model::job::{Candidate, Clue, Library, Observation, Transport};
use rocectl_model::text::{first_few, shell_word};

use super::ceiling::{self, Ceiling, Limit};
use super::{Case, compare};
use crate::engine::Fault;
use crate::job::diagnosis::likeliest_first;
use crate::port::activity;

const MOST_CAUSES: usize = 4;
const LARGEST_MTU: u32 = 4096;
/// Headers leave a link this share at least, even at the smallest usual MTU.
const FILLS_A_LINK: f64 = 0.88;
/// One process over TCP seldom gets further.
const MOST_GBPS_OF_TCP: f64 = 60.0;

/// Rules whose finding accounts for any poor result.
const SLOWING: &[&str] = &[
    "rdma-not-used",
    "verbs-library-missing",
    "verbs-provider-unusable",
    "verbs-device-hidden",
    "gpudirect-off",
    "acs-redirect",
    "pcie-link-slow",
    "ets-rate-cap",
    "link-errors",
    "link-flapping",
    "link-slow",
    "link-down",
    "nic-missing",
    "rails-down",
    "rails-swapped",
    "bgp-down",
    "uplink-capacity",
    "hash-collision",
    "switch-drops",
    "loss-traced",
    "cnps-on-few-senders",
    "pause-storm",
    "host-pausing",
    "paused-by-fabric",
    "nic-discards",
    "loss-without-flow-control",
    "loss-despite-pfc",
    "loss-despite-ecn",
    "throughput-sawtooth",
];
/// Rules whose finding accounts for what loss would.
const LOSSY: &[&str] =
    &["pfc-off", "roce-not-lossless", "hop-lossy", "link-pfc-mismatch", "headroom-too-small"];

/// Where a result stands.
#[derive(Debug, Clone, Copy, Default)]
pub struct Standing<'p> {
    pub level: Option<&'p Point>,
    pub gbps_per_nic: f64,
    /// Of the lowest ceiling, or of another run.
    pub share: Option<f64>,
    /// Of the links that a ticket describes, where no ceiling was seen.
    pub stated_share: Option<f64>,
    /// Whether it is far below even what its PCIe link carries.
    pub is_below_pcie: bool,
    pub is_host_memory_faster: bool,
    /// What a comparison with other runs shows, by the names that causes use.
    pub shown: &'static [&'static str],
}

impl<'p> Standing<'p> {
    pub fn of(case: &Case<'_, '_>, level: &'p Point, ceilings: &[Ceiling<'_>]) -> Self {
        let (own, lowest) = (case.result, ceilings.first());
        let is_pcie = |ceiling: &&Ceiling<'_>| matches!(ceiling.limit, Limit::Pcie | Limit::RatedPcie);
        let from_host = case.best_other(level, |other| own.uses_gpu_memory && !other.uses_gpu_memory);
        let stated_nics = case.stated_nics().unwrap_or(own.devices.len().max(1));
        let nics = lowest.map_or(ceiling::multiple(own, stated_nics), |ceiling| ceiling.nics);
        let stated_link = case.stated_link().filter(|_| lowest.is_none());
        Self {
            level: Some(level),
            gbps_per_nic: level.gbps / nics,
            share: lowest.map(|ceiling| level.gbps / ceiling.gbps),
            stated_share: stated_link
                .map(|link| level.gbps / nics / link.value)
                .filter(|&share| share <= 1.02),
            is_below_pcie: ceilings
                .iter()
                .find(is_pcie)
                .is_some_and(|it| level.gbps < own.tool.shares[0] * it.gbps),
            is_host_memory_faster: from_host
                .is_some_and(|(_, best)| level.gbps < compare::SLOWER * best.gbps),
            shown: &[],
        }
    }

    fn shows(&self, clue: &Clue) -> bool {
        matches!(clue, Clue::Logged(name) if self.shown.contains(&name.as_str()))
    }
}

/// What a platform is known to give at this very rate, by a fault or by design.
pub fn known_at_this_rate(case: &Case<'_, '_>, standing: &Standing<'_>) -> Option<&'static Candidate> {
    let mut all = (case.result.tool.causes)(Trouble::Low).iter();
    all.find(|candidate| candidate.at_gbps.is_some() && case.is_possible(candidate, standing))
}

/// Whether an earlier finding would make any job slow.
pub fn is_accounted_for(case: &Case<'_, '_>) -> bool {
    SLOWING.iter().chain(LOSSY).any(|&id| case.found.contains(id))
}

/// The rules whose findings may account for a result.
pub fn findings_behind(case: &Case<'_, '_>, trouble: Trouble, standing: &Standing<'_>) -> Vec<&'static str> {
    let means_loss = matches!(trouble, Trouble::Collapse | Trouble::Stall | Trouble::Scale);
    let rules = SLOWING.iter().chain(LOSSY.iter().filter(|_| means_loss)).copied();
    let is_ruled_out = |id: &str| id == "pcie-link-slow" && (standing.is_below_pcie || means_loss);
    rules.filter(|&id| case.found.contains(id) && !is_ruled_out(id)).collect()
}

/// Adds the findings that may account for the result or, with none, its likeliest causes and what settles each.
pub fn with_causes(
    mut fault: Fault,
    case: &Case<'_, '_>,
    trouble: Trouble,
    standing: &Standing<'_>,
) -> Fault {
    let found = findings_behind(case, trouble, standing);
    if !found.is_empty() {
        let detail =
            format!("It is most likely an effect of what is reported above as {}.", first_few(&found, 3));
        return fault.detail(detail).advise("Fix that first, and run the benchmark again.");
    }
    let all = [trouble, Trouble::Particular].into_iter().flat_map(case.result.tool.causes);
    let mut open = Vec::from_iter(all.filter(|it| !it.is_by_design && case.is_possible(it, standing)));
    open.sort_by_cached_key(|it| {
        let likelier = it.likelier.iter().filter(|clue| case.holds(clue, standing)).count();
        let is_shown = it.needs.iter().any(|clue| standing.shows(clue));
        (it.at_gbps.is_none(), !is_shown, Reverse(it.weight + likelier))
    });
    open.truncate(MOST_CAUSES);
    // Results with different causes must not fold into one finding, whose advice is numbered.
    fault.cause = fault
        .cause
        .apart_by(Vec::from_iter(open.iter().map(|candidate| (&candidate.is, case.result.tool.name))));
    fault = fault.detail(likeliest_first(open.iter().map(|candidate| &candidate.is)));
    for (number, candidate) in (1..).zip(open) {
        fault = fault.quote(candidate.needs.iter().filter_map(|clue| case.line_of(clue)));
        let end = if candidate.inspect.is_some() { ':' } else { '.' };
        fault = fault.advise(format!("({number}) {}{end}", case.fill(&candidate.advice)));
        if let Some(command) = &candidate.inspect {
            fault = fault.inspect(command.replace("{device}", &shell_word(case.device())));
        }
    }
    fault
}

impl<'a> Case<'_, 'a> {
    pub(super) fn device(&self) -> &'a str {
        let given = self.result.devices.first().map(String::as_str);
        given.or_else(|| self.ports().find_map(HostPort::rdma_device)).unwrap_or("DEVICE")
    }

    pub(super) fn stated_link(&self) -> Option<&'a rocectl_model::Known<f64>> {
        self.tickets.iter().find_map(|ticket| ticket.link_gbps.as_ref())
    }

    /// How many NICs a ticket gives each host, for a collective that could use them all.
    fn stated_nics(&self) -> Option<usize> {
        let most = if self.result.ranks.is_empty() { usize::MAX } else { self.result.ranks_per_host() };
        let nics = self
            .tickets
            .iter()
            .find_map(|ticket| ticket.nics)
            .filter(|_| ceiling::is_collective(self.result));
        nics.map(|nics| nics.min(most))
    }

    fn mention(&self, name: &str) -> Option<&'a Origin> {
        let mut mentions = self.tickets.iter().flat_map(|&ticket| &ticket.mentions);
        mentions.find(|mention| mention.value == name).map(|mention| &mention.origin)
    }

    pub(super) fn mentions(&self, name: &str) -> bool {
        self.mention(name).is_some()
    }

    fn fill(&self, text: &str) -> String {
        let tool = self.result.tool;
        let library = |setting: fn(Library) -> &'static str| tool.library.map_or("its setting", setting);
        text.replace("{more_queue_pairs}", tool.more_queue_pairs)
            .replace("{relaxed_ordering}", tool.relaxed_ordering)
            .replace("{larger_messages}", tool.larger_messages)
            .replace("{debug_setting}", tool.shows_transport.unwrap_or_default())
            .replace("{device_setting}", library(Library::device_variable))
            .replace("{class_setting}", library(Library::class_variable))
    }

    fn is_possible(&self, candidate: &Candidate, standing: &Standing<'_>) -> bool {
        let gives_rate =
            |[least, most]: [u32; 2]| (f64::from(least)..f64::from(most)).contains(&standing.gbps_per_nic);
        candidate.at_gbps.is_none_or(gives_rate)
            && candidate.needs.iter().all(|clue| self.holds(clue, standing))
            && !candidate.unless.iter().any(|clue| self.holds(clue, standing))
    }

    fn mtu(&self) -> Option<(u32, &'a Origin)> {
        let of_banner = self.result.mtu.as_ref().map(|mtu| (mtu.value, &mtu.origin));
        of_banner.or_else(|| self.ports().find_map(HostPort::roce_mtu))
    }

    fn line_of(&self, clue: &Clue) -> Option<&'a Origin> {
        match clue {
            Clue::Logged(name) => self.logged.get(name.as_str()).copied().or_else(|| self.mention(name)),
            Clue::OfResult(ResultClue::StrictOrdering) => {
                self.result.relaxed_ordering.as_ref().filter(|is_on| !is_on.value).map(|is_on| &is_on.origin)
            }
            Clue::OfResult(ResultClue::SmallMtu) => {
                self.mtu().filter(|&(mtu, _)| mtu < LARGEST_MTU).map(|(_, origin)| origin)
            }
            _ => None,
        }
    }

    fn holds(&self, clue: &Clue, standing: &Standing<'_>) -> bool {
        let (result, gbps) = (self.result, standing.gbps_per_nic);
        let shows = |observation: Observation| {
            self.hosts.iter().any(|(host, _)| host.job.shows(&observation).is_some())
        };
        let all_ports =
            |holds: fn(&HostPort<'_>) -> bool| self.ports().next().is_some() && self.ports().all(holds);
        let gain_from_more_queue_pairs = || {
            let has_more = |other: &Benchmark| {
                self.shares_path(other)
                    && other.uses_gpu_memory == result.uses_gpu_memory
                    && other.queue_pairs > result.queue_pairs
            };
            let level = standing.level?;
            Some(self.best_other(level, has_more)?.1.gbps / level.gbps)
        };
        let of_result = match clue {
            Clue::OfResult(of_result) => of_result,
            Clue::Infiniband => return all_ports(|port| port.is_infiniband()),
            _ => return standing.shows(clue) || self.line_of(clue).is_some(),
        };
        match of_result {
            ResultClue::Storage => result.tool.is_storage,
            ResultClue::GpuMemory => result.uses_gpu_memory,
            ResultClue::SeveralGpus => result.ranks_per_host() > 1,
            ResultClue::MayBeTcp => {
                let is_rdma =
                    [Transport::Rdma, Transport::GpuDirect].map(Observation::Channel).into_iter().any(shows)
                        || shows(Observation::Network(Transport::Rdma))
                        || !result.devices.is_empty()
                        || self.mentions("rdma-in-log");
                let total = standing.level.map_or(0.0, |level| level.gbps);
                result.tool.shows_transport.is_some() && !is_rdma && total < MOST_GBPS_OF_TCP
            }
            ResultClue::GpuDirectInUse => shows(Observation::Channel(Transport::GpuDirect)),
            ResultClue::AcsOff => {
                let bridges = self.hosts.iter().flat_map(|(host, _)| host.devices.pci.values());
                let redirects = bridges.filter_map(|bridge| bridge.acs_redirect.value().copied());
                redirects.reduce(|a, b| a || b) == Some(false)
            }
            ResultClue::IommuPassesThrough => shows(Observation::IommuTranslates(false)),
            ResultClue::PcieSeen => standing.is_below_pcie,
            ResultClue::FitsPcie => ceiling::fitting_pcie(gbps).is_some(),
            ResultClue::FitsLink => {
                let total = standing.level.map(|level| level.gbps).filter(|_| result.ranks_per_host() > 1);
                let mut links = [gbps].into_iter().chain(total).filter_map(ceiling::fitting_link);
                links.any(|link| standing.share.is_some() || is_usual(link))
                    && standing.stated_share < Some(0.85)
            }
            ResultClue::FillsStatedLink => {
                let may_have_more = result.ranks_per_host() > 1 && self.stated_nics().is_none();
                let has_more =
                    ["bond", "dual-port", "several-nics"].into_iter().any(|name| self.mentions(name));
                !may_have_more && !has_more && standing.stated_share >= Some(FILLS_A_LINK)
            }
            ResultClue::VeryLow => standing
                .share
                .or(standing.stated_share)
                .map_or(standing.level.is_some() && gbps < 6.0, |share| share < 0.2),
            // Only causes about the MTU ask for this, and they cannot hold where it is seen to be the largest.
            ResultClue::SlightlyLow if self.mtu().is_some_and(|(mtu, _)| mtu >= LARGEST_MTU) => false,
            ResultClue::SlightlyLow => match (standing.share, standing.stated_share) {
                (Some(share), _) => share >= 0.7,
                (None, stated) => {
                    let share = stated
                        .or_else(|| Some(gbps / ceiling::least_link(gbps).filter(|&link| is_usual(link))?));
                    share.is_some_and(|share| (0.7..0.94).contains(&share))
                }
            },
            ResultClue::SmallMtu | ResultClue::StrictOrdering => self.line_of(clue).is_some(),
            ResultClue::FewQueuePairs => {
                result.queue_pairs.is_none_or(|count| count < 4) && gain_from_more_queue_pairs().is_none()
            }
            ResultClue::FasterWithMoreQueuePairs => {
                gain_from_more_queue_pairs().is_some_and(|gain| gain > 1.2)
            }
            ResultClue::FasterFromHostMemory => standing.is_host_memory_faster,
            ResultClue::Loss => {
                self.ports().any(|port| activity::loss(port).is_ok_and(|loss| loss.amount() > 0))
            }
            ResultClue::NoLoss => all_ports(is_calm),
            ResultClue::PfcOn => all_ports(|port| port.has_pfc()),
        }
    }
}

/// With no ceiling in sight, a rate that is near one of the rarer speeds is more likely so by chance.
fn is_usual(link_gbps: f64) -> bool {
    link_gbps == 25.0 || link_gbps >= 100.0
}

/// Whether its counters were read twice, and show no loss, no mark and no pause.
fn is_calm(port: &HostPort<'_>) -> bool {
    activity::loss(port).is_ok_and(|loss| loss.amount() == 0)
        && !activity::congestion_signals(port).is_ok_and(|signals| signals.amount() > 0)
        && activity::saw_pauses(port) != Some(true)
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_rules_that_account_for_a_result_exist() {
        for id in super::SLOWING.iter().chain(super::LOSSY) {
            assert!(crate::rules::find(id).is_some(), "{id}");
        }
    }
}
