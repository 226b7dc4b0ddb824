//! Reports a failure whose cause no other rule found: what it shows, the causes left open, and what settles each.

use rocectl_model::Severity;
use rocectl_model::job::{Candidate, Clue, FailureKind};
use rocectl_model::text::{count, join, shell_word};

use super::addresses;
use super::clues::Clues;
use super::ends::{Ends, Shared};
use super::timeline::{Place, Reports, Timeline};
use crate::engine::{Context, Fault, Recorder, cause};

const MOST_SYMPTOMS: usize = 2;
const MOST_CAUSES: usize = 5;
const MOST_QUOTED: usize = 2;

/// Records a finding for each of the first symptoms of these kinds.
pub fn report(context: &Context<'_>, recorder: &mut Recorder, kinds: &[FailureKind], severity: Severity) {
    let timeline = Timeline::of(context);
    let own = timeline.0.iter().filter(|reports| kinds.contains(&reports.symptom().kind));
    let mut faults = Vec::new();
    for reports in own {
        match timeline.place(reports) {
            Place::Own => faults.push((reports, explain(context, &timeline, reports, severity))),
            Place::Beside(first) => {
                let fault = explain_as(context, &timeline, reports, Severity::Warning, Some(first));
                faults.push((reports, fault));
            }
            Place::After(first) => faults.push((reports, follows(reports, first))),
            Place::Covered => {}
        }
    }
    faults.sort_by_key(|(_, fault)| std::cmp::Reverse(fault.severity));
    for (reports, fault) in faults.into_iter().take(MOST_SYMPTOMS) {
        recorder.record_with(|| reports.subjects(), fault.into());
    }
}

fn follows(reports: &Reports<'_>, first: &Reports<'_>) -> Fault {
    let (later, first) = (reports.fullest(), first.first());
    Fault::info(cause!(
        "The job also logged {later}, but only after {first}, so it is most likely an effect of that.",
        later = later.failure.describe(),
        first = first.failure.mention()
    ))
    .quote([later.origin])
    .advise("Fix the first failure. If this one remains, check the new log.")
}

pub fn explain<'a>(
    context: &Context<'a>,
    timeline: &Timeline<'a>,
    reports: &Reports<'a>,
    severity: Severity,
) -> Fault {
    explain_as(context, timeline, reports, severity, None)
}

fn explain_as<'a>(
    context: &Context<'a>,
    timeline: &Timeline<'a>,
    reports: &Reports<'a>,
    severity: Severity,
    possible_cause: Option<&Reports<'a>>,
) -> Fault {
    let (logged, symptom) = (reports.fullest(), reports.symptom());
    let clues =
        Clues { context, logged, ends: Ends::of(context, logged), shared: Shared::among(context, reports) };
    let headline = cause!(
        "{program} reports {failure}. {says}",
        program = logged.failure.program.name,
        failure = logged.failure.describe(),
        says = clues.fill(&symptom.says)
    );
    let mut elsewhere =
        Vec::from_iter(reports.0.iter().filter(|other| !std::ptr::eq(other.host, logged.host)));
    elsewhere.truncate(MOST_QUOTED - 1);
    let mut fault = Fault::new(symptom.severity.unwrap_or(severity), headline)
        .quote([logged.origin])
        .quote(elsewhere.iter().map(|other| other.origin));

    let place = clues.shared.as_ref().map(Shared::sentence).or_else(|| clues.ends.compare());
    let one_host = (symptom.kind == FailureKind::Local && clues.holds(&Clue::JobOnOneHost))
        .then(|| "The job runs within one host, so it needs no network.".to_owned());
    let effect = possible_cause.map(|first| {
        format!("It may be only an effect of {}: mend that first.", first.first().failure.mention())
    });
    let sentences = [place.or_else(|| clues.ends.name()), one_host, bystanders(timeline, reports), effect];
    for sentence in sentences.into_iter().flatten() {
        fault = fault.detail(sentence);
    }
    with_causes(fault, &clues, &symptom.causes)
}

/// Sets aside the hosts that only saw this failure end their peer.
fn bystanders(timeline: &Timeline<'_>, reports: &Reports<'_>) -> Option<String> {
    let first = &reports.first().host.name;
    let echoes = timeline.0.iter().filter(|other| other.symptom().kind == FailureKind::Echo);
    let mut others = Vec::from_iter(echoes.flat_map(Reports::subjects));
    let own = reports.subjects();
    others.retain(|subject| !own.contains(subject));
    others.sort();
    others.dedup();
    (reports.is_primary() && !others.is_empty() && !first.is_empty())
        .then(|| format!("It began on {first}; {} only saw a peer stop.", count(others.len(), "other host")))
}

fn with_causes(mut fault: Fault, clues: &Clues<'_, '_>, causes: &[Candidate]) -> Fault {
    let leading = causes.iter().take_while(|it| !it.needs.is_empty() || it.library.is_some()).count();
    let possible = (causes.iter().enumerate())
        .filter_map(|(place, candidate)| Some((clues.rank(candidate, place < leading)?, candidate)));
    let (ruled_out, mut open): (Vec<_>, Vec<_>) =
        possible.partition(|(_, candidate)| candidate.unless.iter().any(|clue| clues.holds(clue)));
    for sentence in ruled_out.iter().filter_map(|(_, candidate)| candidate.if_ruled_out.as_ref()) {
        fault = fault.detail(sentence);
    }
    if let Some(&harmless) = open.iter().find(|(_, candidate)| candidate.is_by_design) {
        (fault.severity, open) = (Severity::Info, vec![harmless]);
    }
    open.sort_by_key(|&(rank, _)| rank);
    let open = Vec::from_iter(open.into_iter().map(|(_, candidate)| candidate).take(MOST_CAUSES));
    for candidate in &open {
        fault = fault
            .quote(candidate.needs.iter().chain(&candidate.likelier).filter_map(|clue| clues.line_of(clue)));
    }
    fault = match &open[..] {
        [] => return fault.advise("Run the job again under `rocectl snapshot -o HOST.tar.gz -- COMMAND` at both ends, and check the snapshots with the new log."),
        [only] => fault.detail(clues.fill(&only.is)),
        _ => fault.detail(likeliest_first(open.iter().map(|candidate| clues.fill(&candidate.is)))),
    };
    let mut asked = Vec::new();
    for (number, candidate) in (1..=MOST_CAUSES).zip(&open) {
        let label = if open.len() > 1 { format!("({number}) ") } else { String::new() };
        let command = candidate.inspect.as_ref().map(|command| clues.fill_command(command));
        let end = match &command {
            Some(command) if super::was_run(clues.context, command) => " (its output was given).".to_owned(),
            Some(command) if asked.contains(command) => format!(": `{command}`, as above."),
            Some(_) => ":".to_owned(),
            None => ".".to_owned(),
        };
        let command = command.filter(|_| end == ":");
        fault = fault.advise(format!("{label}{}{end}", clues.fill(&candidate.advice)));
        if let Some(command) = command {
            fault = fault.inspect(&command);
            asked.push(command);
        }
    }
    fault
}

/// Numbered, one to a line.
pub fn likeliest_first(causes: impl Iterator<Item = impl std::fmt::Display>) -> String {
    let lines = (1..=MOST_CAUSES).zip(causes).map(|(number, cause)| format!("\n({number}) {cause}"));
    format!("Likeliest first:{}", join(lines, ""))
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Likelier,
    AsListed,
    /// It is a fault of some versions, and the version was not seen.
    Unconfirmed,
}

impl Clues<'_, '_> {
    /// `None` if it does not apply to this library, version or platform.
    fn rank(&self, candidate: &Candidate, is_leading: bool) -> Option<Rank> {
        let is_for_program =
            candidate.library.is_none() || candidate.library == self.logged.failure.program.library;
        if !is_for_program || !candidate.needs.iter().all(|clue| self.holds(clue)) {
            return None;
        }
        if let Some(library) = candidate.library.filter(|_| candidate.from.or(candidate.before).is_some()) {
            let Some((version, _)) = self.logged.host.job.version(library) else {
                return Some(Rank::Unconfirmed);
            };
            let is_affected = candidate.from.is_none_or(|from| from <= version)
                && candidate.before.is_none_or(|before| version < before);
            return is_affected.then_some(Rank::Likelier);
        }
        Some(if is_leading || candidate.likelier.iter().any(|clue| self.holds(clue)) {
            Rank::Likelier
        } else {
            Rank::AsListed
        })
    }

    /// Puts the program's own terms into a text.
    fn fill(&self, text: &str) -> String {
        let program = self.logged.failure.program;
        let dropped = text.contains("{dropped_port}").then(|| self.undated_drop()).flatten();
        let trials = &program.trials;
        text.replace("{gid_setting}", &program.gid_setting)
            .replace("{host_memory}", &trials.host_memory)
            .replace("{small_queues}", &trials.small_queues)
            .replace("{few_queues}", &trials.few_queues)
            .replace("{with_dmabuf}", &trials.with_dmabuf)
            .replace("{without_dmabuf}", &trials.without_dmabuf)
            .replace("{strict_ordering}", &trials.strict_ordering)
            .replace("{over_tcp}", &trials.over_tcp)
            .replace("{more_retries}", &trials.more_retries)
            .replace("{device_setting}", &program.device_setting)
            .replace("{interface_setting}", &program.interface_setting)
            .replace("{debug_setting}", &program.debug_setting)
            .replace("{dropped_port}", &dropped.map(|(port, _)| port.to_string()).unwrap_or_default())
    }

    /// Puts the connection's names into a command, or capitals where they are not known.
    fn fill_command(&self, command: &str) -> String {
        let (connection, port) = (&self.ends.connection, self.ends.local);
        let routable =
            |address: Option<_>| address.filter(|&it| addresses::is_routable(it)).map(|it| it.to_string());
        let netdev = port.and_then(|port| port.name).map(str::to_owned);
        let source = netdev.clone().or(routable(connection.local.map(|gid| gid.address())));
        // With its own headers, as large as a full RoCE packet and no larger than the interface allows.
        let size = port.and_then(|port| port.roce_mtu()).map_or(4096, |(mtu, _)| mtu).saturating_add(54);
        let values = [
            ("{device}", connection.device.clone(), "DEVICE"),
            ("{netdev}", netdev, "NETDEV"),
            ("{source}", source, "NETDEV"),
            ("{peer}", routable(connection.peer_address()), "PEER_ROCE_ADDRESS"),
            ("{size}", Some(size.to_string()), ""),
        ];
        let value = |name: &str| {
            let (_, value, unknown) = values.iter().find(|(known, ..)| *known == name)?;
            Some(shell_word(value.as_deref().unwrap_or(unknown)).into_owned())
        };
        join(command.split(' ').map(|word| value(word).unwrap_or_else(|| word.to_owned())), " ")
    }
}
