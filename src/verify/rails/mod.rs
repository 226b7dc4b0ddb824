//! `verify --all-rails`: runs the rounds of perftest on every host at once, and reads what each flow did.

mod cluster;
pub mod result;

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::Result;
use rocectl_analysis::acceptance::{self, Limits, MOST_FOLLOW_UPS, Outcome, Pair, Reach, Round};
use rocectl_analysis::port::activity::{LOSS, Rise};
use rocectl_model::counters::Counter;
use rocectl_model::raw::{Output, Snapshot};
use rocectl_model::text::count;
use rocectl_model::{Evidence, Origin};

pub use self::cluster::Cluster;
use self::result::RailsVerified;
use super::measured::{PORT_TAKEN, is_waiting, last_words, perftest_rate};
use super::perftest::Perftest;
use super::preview::{LeftOut, Planned, PlannedCommand, PlannedPort, PlannedRound};
use super::survey;
use crate::agent::Request;
use crate::agent::traffic::{Task, found_no_server};
use crate::ssh::Runner;
use crate::{output, pool};

/// The labels from 1 up to this one each give a UDP source port of their own.
const LAST_FLOW_LABEL: usize = 16_383;
const FEWEST_TCP_PORTS: usize = 32;
/// In an argument of perftest, it stands for the NIC's rail, counted from 0, so that each NIC can use its own GPU.
pub const RAIL: &str = "{rail}";

pub struct Rails<'a> {
    cluster: &'a Cluster,
    perftest: &'a Perftest,
    far_queue_pairs: usize,
    /// The NICs take turns with so many ports, so that containers on one machine need not share one.
    tcp_ports: usize,
}

/// One of a host's commands in a round.
struct Role {
    /// An index into the round.
    pair: usize,
    nic: usize,
    is_sender: bool,
}

/// What one end of a flow printed and counted.
struct Seen {
    output: Output,
    losses: Option<u64>,
    counters: Vec<Evidence>,
}

impl<'a> Rails<'a> {
    pub fn new(cluster: &'a Cluster, perftest: &'a Perftest) -> Self {
        let of_hosts = cluster.layout.nics.chunk_by(|a, b| a.host == b.host).map(<[_]>::len);
        let tcp_ports = of_hosts.fold(FEWEST_TCP_PORTS, usize::max);
        Self { cluster, perftest, far_queue_pairs: cluster.layout.queue_pairs(Reach::Far), tcp_ports }
    }

    pub fn planned(&self) -> Planned {
        let Cluster { layout, members, hosts, rails, leaves, left_out, .. } = self.cluster;
        let planned = |(number, round): (usize, &Round)| {
            let tasks = self.tasks(round);
            let commands = tasks.iter().flat_map(|(&host, (task, _))| PlannedCommand::of(&hosts[host], task));
            PlannedRound { title: self.title(number, round), obstacle: None, commands: commands.collect() }
        };
        let rounds = Vec::from_iter((1..).zip(&layout.rounds()).map(planned));
        let unplaced = layout.nics.iter().filter(|nic| nic.leaf.is_none()).count();
        let cabling = match (leaves.len(), unplaced) {
            (0, _) => {
                "The cabling is not known, so no leaf can be named; give the switches' snapshots.".to_owned()
            }
            (_, 0) => format!("Switches with these NICs on them: {}.", leaves.len()),
            _ => format!("The cabling of {} is not known.", count(unplaced, "NIC")),
        };
        let spares = self.cluster.about_spares().map(|remark| format!(" {remark}")).unwrap_or_default();
        let summary = format!(
            "That is {} of {}s at full speed on {} in {}, and up to {MOST_FOLLOW_UPS} more for pairs that fail. It \
             slows all other traffic in the fabric. {cabling}{spares}",
            count(rounds.len(), "round"),
            self.perftest.seconds,
            count(members.len(), "NIC"),
            count(rails.len(), "rail"),
        );
        let ports = members.iter().map(|member| PlannedPort::of(&member.endpoint)).collect();
        Planned { ports, left_out: left_out.clone(), rounds, summary }
    }

    fn title(&self, number: usize, round: &Round) -> String {
        let is_far = round.iter().any(|pair| pair.reach == Reach::Far);
        let reach = match (is_far, self.cluster.leaves.is_empty()) {
            (true, false) => "across spines",
            (false, false) => "within leaves",
            (true, true) => "of distant hosts",
            (false, true) => "of neighbouring hosts",
        };
        let ports =
            if is_far { format!(", on {} source ports each", self.far_queue_pairs) } else { String::new() };
        format!("round {number}: {} {reach}{ports}", count(round.len(), "pair"))
    }

    /// By host: its commands, and what each is for.
    fn tasks(&self, round: &Round) -> BTreeMap<usize, (Task, Vec<Role>)> {
        let Cluster { layout, members, .. } = self.cluster;
        let mut tasks = BTreeMap::new();
        for (index, &Pair { sender, receiver, reach }) in round.iter().enumerate() {
            let is_far = reach == Reach::Far;
            let queue_pairs = if is_far { self.far_queue_pairs } else { layout.queue_pairs(reach) };
            // A pair keeps its labels, so that it takes the same paths if it is run again.
            let first = (sender * 131 + receiver) * queue_pairs;
            let labels = (first..first + queue_pairs).map(|label| label % LAST_FLOW_LABEL + 1);
            let labels = Vec::from_iter(labels.filter(|_| is_far && self.cluster.takes_flow_labels));
            let port = self.perftest.first_tcp_port.saturating_add((receiver % self.tcp_ports) as u16);
            let ends = [sender, receiver].map(|nic| &members[nic].endpoint);
            let [server, client] = self.perftest.commands(ends, port, queue_pairs, &labels);
            for (nic, command, is_sender) in [(receiver, server, false), (sender, client, true)] {
                let idle = || (Task::new(Vec::new(), self.perftest.seconds), Vec::new());
                let (task, roles) = tasks.entry(layout.nics[nic].host).or_insert_with(idle);
                let rail = layout.nics[nic].rail.to_string();
                task.commands.push(command.iter().map(|word| word.replace(RAIL, &rail)).collect());
                roles.push(Role { pair: index, nic, is_sender });
            }
        }
        tasks
    }

    /// `lead` is how long the hosts are given to get ready for a common start.
    pub fn run(&self, runner: &Runner, limits: Limits, lead: Duration, stop: &AtomicBool) -> RailsVerified {
        let (mut quotes, mut lost, mut rounds) = (Vec::new(), BTreeMap::new(), 0);
        let hunted = acceptance::hunt(&self.cluster.layout, limits, |round| {
            rounds += 1;
            output::note(self.title(rounds, round));
            let flows = self.perform(runner, round, lead, &mut lost);
            let (outcomes, evidence): (Vec<_>, Vec<_>) =
                (!stop.load(Ordering::Relaxed)).then_some(flows)?.into_iter().unzip();
            quotes.extend(evidence);
            Some(outcomes)
        });
        let is_stopped = stop.load(Ordering::Relaxed);
        let lost = lost.into_iter().filter(|_| !is_stopped).map(|(host, reason): (usize, String)| LeftOut {
            device: self.cluster.hosts[host].to_string(),
            rail: None,
            reason: format!("it dropped out: {reason}"),
            is_fault: false,
        });
        let left_out = self.cluster.left_out.iter().cloned().chain(lost).collect();
        result::of(self.cluster, &hunted, &quotes, limits, left_out, is_stopped)
    }

    /// A host that gives no answer is added to `lost`, and nobody waits for it again.
    fn perform(
        &self,
        runner: &Runner,
        round: &Round,
        lead: Duration,
        lost: &mut BTreeMap<usize, String>,
    ) -> Vec<(Outcome, Vec<Evidence>)> {
        let is_there = |nic: usize| !lost.contains_key(&self.cluster.layout.nics[nic].host);
        let places = Vec::from_iter(
            (0..round.len()).filter(|&it| is_there(round[it].sender) && is_there(round[it].receiver)),
        );
        let tasks = self.tasks(&places.iter().map(|&place| round[place]).collect()).into_iter();
        let jobs = Vec::from_iter(tasks.map(|(host, (task, roles))| {
            (host, task.starting_in(lead).job(&self.cluster.hosts[host]), roles)
        }));
        let answers = pool::together(&jobs, |(_, job, roles)| -> Result<Vec<Seen>> {
            Ok(self.read(survey::snapshot(job, runner.run_one(job))?, roles))
        });
        let mut ends = Vec::from_iter(round.iter().map(|_| [None, None]));
        for ((host, _, roles), answer) in jobs.iter().zip(answers) {
            match answer {
                Ok(seen) => {
                    for (role, seen) in roles.iter().zip(seen) {
                        ends[places[role.pair]][usize::from(!role.is_sender)] = Some(seen);
                    }
                }
                Err(error) => drop(lost.insert(*host, format!("{error:#}"))),
            }
        }
        let flow = |(pair, ends): (&Pair, [Option<Seen>; 2])| match ends {
            [Some(sender), Some(receiver)] => self.flow(*pair, sender, receiver),
            _ => (Outcome::NotRun, Vec::new()),
        };
        round.iter().zip(ends).map(flow).collect()
    }

    /// A NIC sends and receives at once. Gaps and drops are of what it receives, and the rest of what it sends.
    fn read(&self, snapshot: Snapshot, roles: &[Role]) -> Vec<Seen> {
        let host = rocectl_catalog::live::host(&snapshot);
        let ports = host.ports();
        let seen = |(role, output): (&Role, Output)| {
            let end = &self.cluster.members[role.nic].endpoint;
            let drops = end.priorities.iter().map(|priority| (Counter::Discards(priority), "dropped packet"));
            let of_transport = LOSS
                .into_iter()
                .filter(|&(counter, _)| (counter != Counter::OutOfSequence) == role.is_sender);
            let port = ports.iter().find(|port| port.rdma_name == Some(&end.rdma));
            let rise =
                port.and_then(|port| Rise::of(port, of_transport.chain(drops.filter(|_| !role.is_sender))));
            let moved = rise.iter().filter(|rise| rise.amount() > 0).flat_map(Rise::evidence);
            let counters =
                moved.map(|origin| Evidence { source: end.host.to_string(), ..origin.evidence() }).collect();
            Seen { output, losses: rise.map(|rise| rise.amount()), counters }
        };
        roles.iter().zip(snapshot.outputs).map(seen).collect()
    }

    fn flow(&self, pair: Pair, sender: Seen, receiver: Seen) -> (Outcome, Vec<Evidence>) {
        let quote = |nic: usize, output: &Output, text: &str| {
            let host = &self.cluster.members[nic].endpoint.host;
            Origin::new(format!("{host}: {}", shell_words::join(&output.command)), None, text).evidence()
        };
        let Some((rate, lines)) = perftest_rate(&sender.output) else {
            let is_unreachable = is_waiting(&receiver.output) && found_no_server(&sender.output.text);
            if let Some(line) = receiver.output.text.lines().find(|line| line.contains(PORT_TAKEN)) {
                return (Outcome::NotRun, vec![quote(pair.receiver, &receiver.output, line)]);
            }
            let ends = [(pair.sender, &sender.output), (pair.receiver, &receiver.output)];
            let said = ends
                .into_iter()
                .flat_map(|(nic, output)| last_words(output).map(move |text| (nic, output, text)));
            let said = said.map(|(nic, output, text)| quote(nic, output, text)).collect();
            return (if is_unreachable { Outcome::Unreachable } else { Outcome::Failed }, said);
        };
        // Both ends count the same loss.
        let losses = sender.losses.max(receiver.losses);
        let table = Vec::from_iter(lines.iter().map(|line| quote(pair.sender, &sender.output, line)));
        (Outcome::Ran { rate, losses }, [table, sender.counters, receiver.counters].concat())
    }
}
