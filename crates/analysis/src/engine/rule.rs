use rocectl_model::fix::{Command, Effect, Step};
use rocectl_model::host::HostPort;
use rocectl_model::text::printable;
use rocectl_model::{Evidence, Fact, Gap, Known, Origin, Severity, Subject};

use super::{Cause, Context, Recorder};
use crate::rules::verify::{Judgement, Measured};
use crate::switch_change::PortGoal;

/// One thing that can be wrong. Its file holds its check and its manual page.
pub struct Rule {
    /// Public and permanent.
    pub id: &'static str,
    /// One line, without a full stop.
    pub summary: &'static str,
    /// Markdown paragraphs: why it matters, when it is an error, and how to fix it.
    pub manual: &'static str,
    pub stage: Stage,
    pub coverage: Coverage,
    /// Rules whose finding on the same subject, if it is as severe, already says what this one would.
    pub explained_by: &'static [&'static str],
    pub check: Check,
}

impl Rule {
    /// What an essential rule finds wrong with the evidence itself is something that was not read.
    pub fn finds_gaps(&self) -> bool {
        self.stage == Stage::Evidence && self.coverage == Coverage::Essential
    }
}

/// A rule's place between cause and symptom, which orders findings of equal severity.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Stage {
    /// Whether RDMA can run at all, and between whom.
    Access,
    /// Who decides the settings.
    Ownership,
    /// Which priority RoCE gets.
    Marking,
    /// Whether that priority is lossless.
    FlowControl,
    /// Buffers, scheduling and congestion control.
    Congestion,
    /// Ceilings on speed that are not congestion.
    Speed,
    /// What counters, logs and captures show.
    Symptom,
    /// The evidence itself.
    Evidence,
}

/// What it means for the report when a rule cannot be decided.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// The report is incomplete.
    Essential,
    /// The report lists it as a further check.
    Optional,
}

pub enum Check {
    /// Judges each host port that may carry RoCE, passing over unused and InfiniBand ones.
    Port(fn(&Context<'_>, &HostPort<'_>) -> Outcome),
    /// Picks its own subjects.
    Fabric(fn(&Context<'_>, &mut Recorder)),
    /// Judges test traffic, as a step of `verify`.
    Traffic(fn(&Measured) -> Judgement),
}

/// `?` on a missing fact leaves the rule undecided for that subject alone.
pub type Outcome = Result<Verdict, Undecided>;

#[derive(Debug, Clone)]
pub enum Verdict {
    Pass,
    NotApplicable,
    Fault(Fault),
}

/// A finding on one subject. Those with the same rule, severity and cause fold into one.
#[derive(Debug, Clone)]
pub struct Fault {
    pub severity: Severity,
    pub cause: Cause,
    /// Whole sentences about this subject alone.
    pub detail: String,
    pub fix: Vec<Step>,
    /// The changes that switch ports need. Their steps come before the others.
    pub(crate) goals: Vec<PortGoal>,
    pub evidence: Vec<Evidence>,
    pub victims: Vec<Subject>,
}

impl Fault {
    pub fn new(severity: Severity, cause: impl Into<Cause>) -> Self {
        Self {
            severity,
            cause: cause.into(),
            detail: String::new(),
            fix: Vec::new(),
            goals: Vec::new(),
            evidence: Vec::new(),
            victims: Vec::new(),
        }
    }

    pub fn error(cause: impl Into<Cause>) -> Self {
        Self::new(Severity::Error, cause)
    }

    pub fn warning(cause: impl Into<Cause>) -> Self {
        Self::new(Severity::Warning, cause)
    }

    pub fn info(cause: impl Into<Cause>) -> Self {
        Self::new(Severity::Info, cause)
    }

    #[must_use]
    pub fn detail(mut self, sentence: impl AsRef<str>) -> Self {
        self.detail = format!("{} {}", self.detail, sentence.as_ref()).trim().to_owned();
        self
    }

    /// Names ports that suffer from the fault. A rule that is `explained_by` this one then passes over them.
    #[must_use]
    pub fn harms(mut self, victims: impl IntoIterator<Item = Subject>) -> Self {
        self.victims.extend(victims);
        self
    }

    /// Adds one line. A name from the input cannot break out of it and pose as a command.
    #[must_use]
    pub fn advise(mut self, advice: impl AsRef<str>) -> Self {
        self.fix.push(Step { advice: printable(advice.as_ref()).into_owned(), commands: Vec::new() });
        self
    }

    /// Adds commands that remove the fault, one a line. Names from the input must have passed through `shell_word`.
    #[must_use]
    pub fn command(self, commands: impl AsRef<str>) -> Self {
        self.with_commands(commands.as_ref(), Effect::Changes, None)
    }

    /// The same for one of several devices, such as one end of a link.
    #[must_use]
    pub fn command_on(self, device: &str, commands: impl AsRef<str>) -> Self {
        self.with_commands(commands.as_ref(), Effect::Changes, Some(device))
    }

    /// Adds commands that only show more.
    #[must_use]
    pub fn inspect(self, commands: impl AsRef<str>) -> Self {
        self.with_commands(commands.as_ref(), Effect::Reads, None)
    }

    fn with_commands(mut self, text: &str, effect: Effect, device: Option<&str>) -> Self {
        let mut step = self.fix.pop().unwrap_or_default();
        let lines = Vec::from_iter(text.lines());
        for stanza in lines.chunk_by(|_, next| next.starts_with(' ')) {
            let devices = Vec::from_iter(device.map(str::to_owned));
            step.commands.push(Command { text: stanza.join("\n"), effect, devices, is_for_some: false });
        }
        self.fix.push(step);
        self
    }

    #[must_use]
    pub fn cite<T>(self, known: &Known<T>) -> Self {
        self.quote([&known.origin])
    }

    /// Cites a fact if it is known.
    #[must_use]
    pub fn cite_fact<T>(self, fact: &Fact<T>) -> Self {
        self.quote(fact.origin())
    }

    #[must_use]
    pub fn quote<'a>(mut self, origins: impl IntoIterator<Item = &'a Origin>) -> Self {
        let with_context =
            origins.into_iter().flat_map(|origin| origin.context().into_iter().chain([origin]));
        self.evidence.extend(with_context.map(Origin::evidence));
        self
    }
}

impl From<Fault> for Outcome {
    fn from(fault: Fault) -> Self {
        Ok(Verdict::Fault(fault))
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Undecided {
    /// What is missing, such as `PFC was not read`. It names no subject.
    pub reason: String,
    /// The commands that would settle it, one a line.
    pub next: String,
}

impl Undecided {
    pub fn new(reason: impl Into<String>, next: impl Into<String>) -> Self {
        Self { reason: reason.into(), next: next.into() }
    }

    /// For a setting called `what`, such as `the trust mode`.
    pub fn because(what: &str, gap: &Gap, next: impl Into<String>) -> Self {
        let why = match gap {
            Gap::NotCollected => "was not seen",
            Gap::Unsupported => "is not offered by this driver or platform",
            Gap::Denied => "can be read only by root",
            Gap::Unread(_) => "depends on a line that was not understood",
            Gap::NoKnownDefault => "is left at a default that is not documented",
            Gap::Conflict => "has conflicting readings",
        };
        Self::new(format!("{what} {why}"), next)
    }
}
