//! The result of `verify --all-rails`: the culprits in words, and how each NIC and each pair did.

use std::collections::BTreeSet;

use rocectl_analysis::acceptance::{Culprit, Flow, Hunted, Limits, Outcome, Part, Reach, Shortfall, Way};
use rocectl_analysis::engine::ReportVerdict;
use rocectl_analysis::port::activity::percent;
use rocectl_analysis::rules::verify::StepResult;
use rocectl_model::text::{count, join, shell_word};
use rocectl_model::{BitRate, Evidence, Subject};
use schemars::JsonSchema;
use serde::Serialize;

use super::Cluster;
use crate::report::subjects::fold_names;
use crate::verify::preview::LeftOut;

#[derive(Debug, Serialize, JsonSchema)]
pub struct RailsVerified {
    /// Those that explain the most pairs come first.
    pub culprits: Vec<Blamed>,
    /// What keeps the verdict from being `ok`, beside `left_out`.
    pub undecided: Vec<String>,
    /// What does not count against the verdict.
    pub remarks: Vec<String>,
    pub left_out: Vec<LeftOut>,
    pub nics: Vec<NicResult>,
    pub pairs: Vec<PairResult>,
    pub rounds: usize,
    pub verdict: ReportVerdict,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct Blamed {
    /// `nic`, `path`, `host`, `uplinks`, `leaf`, `spines`, `rail`, or `all` if nearly every pair is slow or fails.
    pub part: &'static str,
    /// For `rocectl explain`.
    pub rule: &'static str,
    /// The part for people.
    pub title: String,
    /// A NIC is followed by its switch port, and an uplink by its other end, where those are known.
    pub subjects: Vec<Subject>,
    pub message: String,
    pub advice: String,
    pub evidence: Vec<Evidence>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct NicResult {
    #[serde(flatten)]
    pub subject: Subject,
    pub rail: String,
    /// The switch port that it is cabled to; null if that is not known.
    pub peer: Option<Subject>,
    /// It fails if it is part of a culprit, and passes if it has sent well and received well.
    pub result: StepResult,
    /// Its place in `culprits`, from 0.
    pub culprit: Option<usize>,
    /// The best that it sent.
    pub sent_bps: Option<u64>,
    /// The best that it received.
    pub received_bps: Option<u64>,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct PairResult {
    /// From 1.
    pub round: usize,
    /// A place in `nics`, from 0.
    pub sender: usize,
    /// A place in `nics`, from 0.
    pub receiver: usize,
    pub reach: Reach,
    pub result: StepResult,
    /// Null if perftest did not finish.
    pub throughput_bps: Option<u64>,
    /// Gaps, NAKs, timeouts and drops; null if nothing counts them.
    pub losses: Option<u64>,
}

/// `quotes` has the evidence of each flow.
pub(super) fn of(
    cluster: &Cluster,
    hunted: &Hunted,
    quotes: &[Vec<Evidence>],
    limits: Limits,
    left_out: Vec<LeftOut>,
    is_stopped: bool,
) -> RailsVerified {
    let flows = &hunted.flows;
    // If no pair at all ran, no part stands out, and the cause is more likely on every host.
    let has_rate = flows.iter().any(|flow| flow.rate().is_some());
    let first_failed = flows.iter().position(|flow| flow.result == StepResult::Fail).filter(|_| !has_rate);
    let mut found = Vec::from_iter(hunted.culprits.iter().filter(|_| has_rate));
    found.sort_by_key(|culprit| std::cmp::Reverse(culprit.flows.len()));
    let of_parts = found.iter().map(|culprit| blamed(cluster, culprit, flows, quotes));
    let of_all = hunted.shortfalls.iter().map(all_slow).chain(first_failed.map(|it| all_fail(&quotes[it])));
    let culprits = Vec::from_iter(of_parts.chain(of_all));
    let nics = nics(cluster, flows, &found);
    let (undecided, remarks) = open_questions(cluster, hunted, quotes, limits, is_stopped);
    let is_open =
        !undecided.is_empty() || !left_out.is_empty() || nics.iter().any(|it| it.result != StepResult::Pass);
    let verdict = match (!culprits.is_empty() || left_out.iter().any(|it| it.is_fault), is_open) {
        (true, _) => ReportVerdict::Faults,
        (false, true) => ReportVerdict::Incomplete,
        (false, false) => ReportVerdict::Ok,
    };
    let pair = |flow: &Flow| PairResult {
        round: flow.round + 1,
        sender: flow.pair.sender,
        receiver: flow.pair.receiver,
        reach: flow.pair.reach,
        result: flow.result,
        throughput_bps: flow.rate().map(|rate| rate.0),
        losses: if let Outcome::Ran { losses, .. } = flow.outcome { losses } else { None },
    };
    let (pairs, rounds) = (flows.iter().map(pair).collect(), flows.last().map_or(0, |last| last.round + 1));
    RailsVerified { culprits, undecided, remarks, left_out, nics, pairs, rounds, verdict }
}

fn nics(cluster: &Cluster, flows: &[Flow], culprits: &[&Culprit]) -> Vec<NicResult> {
    // By NIC, for sending and for receiving: the best rate, and whether any flow passed.
    let mut ways = vec![[(None, false); 2]; cluster.members.len()];
    for flow in flows {
        for (way, nic) in [flow.pair.sender, flow.pair.receiver].into_iter().enumerate() {
            let (best, has_passed) = &mut ways[nic][way];
            *best = flow.rate().map(|rate| rate.0).max(*best);
            *has_passed |= flow.result == StepResult::Pass;
        }
    }
    let result = |(index, [sent, received]): (usize, [(Option<u64>, bool); 2])| {
        let nic = cluster.layout.nics[index];
        let covers = |part: &Part| match *part {
            Part::Nic(other, _) => other == index,
            Part::Host(host, _) => host == nic.host,
            Part::Leaf(leaf) => nic.leaf.is_some_and(|own| own.number == leaf),
            Part::Rail(rail) => rail == nic.rail,
            Part::Path(..) | Part::Uplinks(..) | Part::Spines => false,
        };
        let culprit = culprits.iter().position(|culprit| culprit.parts.iter().any(covers));
        let by_flows = if sent.1 && received.1 { StepResult::Pass } else { StepResult::Undecided };
        NicResult {
            subject: cluster.subject(index),
            rail: cluster.rails[nic.rail].clone(),
            peer: cluster.members[index].peer.clone(),
            result: if culprit.is_some() { StepResult::Fail } else { by_flows },
            culprit,
            sent_bps: sent.0,
            received_bps: received.0,
        }
    };
    ways.into_iter().enumerate().map(result).collect()
}

/// A part in words.
struct Named {
    kind: &'static str,
    title: String,
    subjects: Vec<Subject>,
    /// The flows that cross it, after "the pairs".
    pairs: &'static str,
    advice: String,
}

fn named(cluster: &Cluster, part: Part) -> Named {
    let look = |flag: &str, device: &str| {
        format!(
            "While traffic runs, collect with `rocectl snapshot {flag} --interval 10s -o DIR`, and run `rocectl check DIR`{device}."
        )
    };
    let by_way = |way, out, into, both| {
        if way == Way::Out {
            out
        } else if way == Way::In {
            into
        } else {
            both
        }
    };
    let on_host = |host: usize| format!("--hosts {}", shell_word(&cluster.hosts[host].to_string()));
    let on_switch = |name: &str| format!("--switches {}", shell_word(name));
    let (kind, title, subjects, pairs, advice) = match part {
        Part::Nic(nic, way) => {
            let (own, peer) = (cluster.subject(nic), cluster.members[nic].peer.clone());
            let title =
                peer.as_ref().map_or_else(|| own.to_string(), |peer| format!("{own}, cabled to {peer}"));
            let flags = [on_host(cluster.layout.nics[nic].host)]
                .into_iter()
                .chain(peer.iter().map(|it| on_switch(&it.device)));
            let advice =
                look(&join(flags, " "), " to tell the cable and its modules from the NIC and its PCIe slot");
            (
                "nic",
                title,
                [own].into_iter().chain(peer).collect(),
                by_way(way, "from it", "to it", "from or to it"),
                advice,
            )
        }
        Part::Path(sender, receiver) => {
            let ends = [sender, receiver].map(|nic| cluster.subject(nic));
            let advice = "Both do well with others. Compare their routes and MTUs, and check the switches between them.";
            (
                "path",
                format!("the path from {} to {}", ends[0], ends[1]),
                ends.into(),
                "on it",
                advice.to_owned(),
            )
        }
        Part::Host(host, way) => {
            let own = Subject::device(&cluster.hosts[host].to_string());
            let advice =
                look(&on_host(host), ". Its NICs share its PCIe switches, its IOMMU and its settings");
            (
                "host",
                format!("the host {own}"),
                vec![own],
                by_way(way, "from it", "to it", "from or to it"),
                advice,
            )
        }
        Part::Uplinks(leaf, way) => {
            let leaf = &cluster.leaves[&leaf];
            let ports = fold_names(leaf.uplinks.iter().filter_map(|[own, _]| own.port.as_deref()));
            let title = match &leaf.uplinks[..] {
                [] => format!("the uplinks of {}", leaf.name),
                [[own, other]] => format!("the link from {own} to {other}"),
                _ => format!("the uplinks of {} ({ports})", leaf.name),
            };
            let spines = BTreeSet::from_iter(leaf.uplinks.iter().map(|[_, other]| other.device.as_str()));
            let switches = fold_names([leaf.name.as_str()].into_iter().chain(spines));
            let advice =
                look(&on_switch(&switches), ": the counters at the ends of the uplinks show which one it is");
            let subjects = if leaf.uplinks.is_empty() {
                vec![Subject::device(&leaf.name)]
            } else {
                leaf.uplinks.concat()
            };
            (
                "uplinks",
                title,
                subjects,
                by_way(way, "that leave the leaf", "that enter the leaf", "that leave or enter the leaf"),
                advice,
            )
        }
        Part::Leaf(leaf) => {
            let name = &cluster.leaves[&leaf].name;
            (
                "leaf",
                format!("the leaf {name}"),
                vec![Subject::device(name)],
                "on it",
                look(&on_switch(name), ""),
            )
        }
        Part::Spines => {
            let advice = look(
                &on_switch("SWITCHES"),
                ". Many leaves suffer alike, so suspect one spine, or the hashing",
            );
            ("spines", "the spines".to_owned(), Vec::new(), "across them", advice)
        }
        Part::Rail(rail) => {
            let advice =
                look("--hosts HOSTS --switches SWITCHES", ". Suspect what the rail's NICs or switches share");
            ("rail", format!("the rail {}", cluster.rails[rail]), Vec::new(), "on it", advice)
        }
    };
    Named { kind, title, subjects, pairs, advice }
}

fn blamed(cluster: &Cluster, culprit: &Culprit, flows: &[Flow], quotes: &[Vec<Evidence>]) -> Blamed {
    let parts = Vec::from_iter(culprit.parts.iter().map(|&part| named(cluster, part)));
    let failed = Vec::from_iter(culprit.flows.iter().map(|&flow| &flows[flow]));
    let (pairs, doubt) = match parts.len() {
        1 => (parts[0].pairs, ""),
        _ => ("between them", " No other pair tells them apart."),
    };
    let tally = format!("{} of the {} {pairs}", failed.len(), count(culprit.tested, "pair"));
    let worst = culprit.flows.iter().min_by_key(|&&flow| flows[flow].rate());
    Blamed {
        part: parts[0].kind,
        rule: if failed.iter().any(|flow| flow.has_loss()) { "verify-loss" } else { "verify-rate" },
        title: join(parts.iter().map(|part| &part.title), ", or "),
        subjects: parts.iter().flat_map(|part| part.subjects.clone()).collect(),
        message: format!("{tally} failed: {}.{doubt}", symptoms(&failed)),
        advice: parts[0].advice.clone(),
        evidence: worst.map(|&flow| quotes[flow].clone()).unwrap_or_default(),
    }
}

fn symptoms(failed: &[&Flow]) -> String {
    let slow = Vec::from_iter(
        failed.iter().filter_map(|flow| flow.rate().zip(flow.least)).filter(|(rate, least)| rate < least),
    );
    let slowest = slow.iter().min().map(|(rate, least): &(BitRate, BitRate)| {
        format!("{} reached as little as {} where {} passes", slow.len(), rate.rounded(), least.rounded())
    });
    let with = |test: &dyn Fn(&Flow) -> bool, what: &str| {
        Some(failed.iter().filter(|flow| test(flow)).count())
            .filter(|&many| many > 0)
            .map(|many| format!("{many} {what}"))
    };
    let all = [
        slowest,
        with(&Flow::has_loss, "lost packets"),
        with(&|flow| flow.outcome == Outcome::Failed, "ended with an error of perftest"),
        with(&|flow| flow.outcome == Outcome::Unreachable, "could not connect over TCP"),
    ];
    join(all.into_iter().flatten(), "; ")
}

fn all_slow(shortfall: &Shortfall) -> Blamed {
    let (title, advice) = match shortfall.reach {
        Reach::Near => (
            "nearly every pair",
            "Run `rocectl check` on a host. If NICs share a PCIe link to memory, send from GPU memory with \
             --perftest-arg=--use_cuda={rail}, or give --min-rate.",
        ),
        Reach::Far => (
            "nearly every pair across spines",
            "Collect the switches, and run `rocectl check`. If the fabric is oversubscribed by design, give --min-rate.",
        ),
    };
    let (typical, least) = (percent(shortfall.typical), percent(shortfall.least));
    Blamed {
        part: "all",
        rule: "verify-rate",
        title: title.to_owned(),
        subjects: Vec::new(),
        message: format!(
            "Three in four reach at most {typical} of the link's speed, and should reach {least}."
        ),
        advice: advice.to_owned(),
        evidence: Vec::new(),
    }
}

fn all_fail(said: &[Evidence]) -> Blamed {
    let advice = "Run the quoted command by hand. Check any --perftest-arg and the limit of locked memory, and that \
                  no firewall or switch drops UDP port 4791.";
    Blamed {
        part: "all",
        rule: "verify-rate",
        title: "every pair".to_owned(),
        subjects: Vec::new(),
        message: "perftest did not finish for any pair, so no NIC stands out.".to_owned(),
        advice: advice.to_owned(),
        evidence: said.to_vec(),
    }
}

/// What leaves the verdict open, and what is only worth knowing.
fn open_questions(
    cluster: &Cluster,
    hunted: &Hunted,
    quotes: &[Vec<Evidence>],
    limits: Limits,
    is_stopped: bool,
) -> (Vec<String>, Vec<String>) {
    let flows = &hunted.flows;
    let (mut undecided, mut remarks) = (Vec::new(), Vec::new());
    undecided.extend(is_stopped.then(|| "It was interrupted.".to_owned()));
    let spell = |flow: &Flow| {
        format!("{} to {}", cluster.subject(flow.pair.sender), cluster.subject(flow.pair.receiver))
    };
    let passed =
        BTreeSet::from_iter(flows.iter().filter(|it| it.result == StepResult::Pass).map(|it| it.pair));
    // Flows across spines may meet on an uplink by chance, which says nothing if they are fast when run again.
    let is_chance = |flow: &&Flow| flow.rate().is_some() && !flow.has_loss() && passed.contains(&flow.pair);
    let (by_chance, others): (Vec<&Flow>, Vec<&Flow>) =
        hunted.strays.iter().map(|&flow| &flows[flow]).partition(is_chance);
    if let Some(first) = by_chance.first() {
        remarks.push(format!("{} slow once and then fast, first {}.", were(by_chance.len()), spell(first)));
    }
    if let Some(first) = others.first() {
        let (many, how) = (count(others.len(), "pair"), symptoms(&others));
        undecided.push(format!(
            "No one part explains the failure of {many}: {how}. The first is {}.",
            spell(first)
        ));
    }
    let is_stuck = |flow: &Flow| flow.result == StepResult::Undecided && flow.outcome != Outcome::NotRun;
    if let Some(first) = flows.iter().position(is_stuck) {
        let said =
            quotes[first].first().map(|quote| format!(" perftest said: {}", quote.text)).unwrap_or_default();
        let why = match flows.iter().any(|flow| flow.rate().is_some()) {
            true => {
                "No pair of two different rails could run, so the spines were not tested. The rails may not be routed to each other."
            }
            false => {
                "perftest could not reach its servers over TCP. Open the ports in the firewall, or give --tcp-port."
            }
        };
        undecided.push(format!("{why}{said}"));
    }
    let mut not_run = flows.iter().zip(quotes).filter(|(flow, _)| flow.outcome == Outcome::NotRun);
    if let Some((flow, said)) = not_run.find_map(|(flow, quotes)| Some((flow, quotes.first()?))) {
        let receiver = cluster.subject(flow.pair.receiver);
        undecided
            .push(format!("perftest did not start for {receiver}: {}. Give another --tcp-port.", said.text));
    }
    if flows.iter().any(|flow| matches!(flow.outcome, Outcome::Ran { losses: None, .. })) {
        undecided.push("Some drivers have no counter of loss.".to_owned());
    }
    if limits.min_rate.is_none() && cluster.layout.nics.iter().any(|nic| nic.speed.is_none()) {
        undecided.push(
            "The speed of some links is unknown, so pairs were only held to each other. Give --min-rate."
                .to_owned(),
        );
    }
    if !cluster.takes_flow_labels && flows.iter().any(|flow| flow.pair.reach == Reach::Far) {
        remarks.push(
            "This perftest takes no list of flow labels, so the NICs chose each queue pair's source port."
                .to_owned(),
        );
    }
    remarks.extend(cluster.about_spares());
    (undecided, remarks)
}

fn were(pairs: usize) -> String {
    format!("{} {}", count(pairs, "pair"), if pairs == 1 { "was" } else { "were" })
}
