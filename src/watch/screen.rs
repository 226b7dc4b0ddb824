//! Lays a frame out for a terminal of any size.

use rocectl_model::text::{count, natural_order, printable, short_host_name};
use rocectl_model::{Finding, Severity};

use super::frame::{Frame, Port};
use super::table::Table;
use crate::output::{BOLD, CYAN, DIM, GREEN, RED, YELLOW, styled};
use crate::report::questions::distinct;
use crate::report::{findings, subjects};

/// The kernel's limit on a netdev's name.
const LONGEST_NAME: usize = 15;

const HELP: &str = "\
Figures are for the last interval, and counts are a second. - is unknown.
  tx, rx          A port's RDMA traffic, or all traffic of a priority
  paused by peer  The share of the time that the switch stopped this port
  pausing peer    The same the other way: this host cannot keep up. Where
                  the driver counts only pause frames, 12kf is 12,000 a second
  ECN marks       Packets that arrived with a congestion mark
  CNPs in, out    Congestion notifications, which are normal under load
  retrans         Sequence gaps, NAKs and timeouts: signs of loss anywhere
  drops           Packets that this NIC dropped
  link            Damaged frames, FEC, bit error ratio before FEC, dimmest lane
  history         Throughput in the busier direction, against its own peak
  E, W            The port has an error or a warning

  d       The whole diagnosis, with evidence and fixes
  p       Show or hide the priorities and the sound links
  s       Order the ports by trouble, traffic or name
  j, k    Scroll; so do the arrows, Page Up, Page Down, Home and End
  space   Freeze the view; sampling and recording go on
  n       One sample forward
  +, -    Replay faster or slower
  q       Quit";

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Page {
    #[default]
    Ports,
    Diagnosis,
    Help,
}

#[derive(Debug, Clone, Copy, Default)]
enum Order {
    #[default]
    Trouble,
    Traffic,
    Name,
}

#[derive(Default)]
pub struct Screen {
    pub scroll: usize,
    page: Page,
    order: Order,
    /// Until the user chooses, priorities are shown if they fit.
    wants_priorities: Option<bool>,
    shows_priorities: bool,
}

impl Screen {
    pub fn toggle(&mut self, page: Page) {
        (self.page, self.scroll) = (if self.page == page { Page::Ports } else { page }, 0);
    }

    pub fn toggle_priorities(&mut self) {
        self.wants_priorities = Some(!self.shows_priorities);
    }

    pub fn next_order(&mut self) {
        self.scroll = 0;
        self.order = match self.order {
            Order::Trouble => Order::Traffic,
            Order::Traffic => Order::Name,
            Order::Name => Order::Trouble,
        };
    }

    /// Exactly `height` lines. The terminal cuts those that are too long.
    pub fn lines(
        &mut self,
        frame: Option<&Frame>,
        state: &str,
        is_replay: bool,
        (width, height): (usize, usize),
    ) -> Vec<String> {
        let room = height.saturating_sub(2);
        let (above, body, below) = match (self.page, frame) {
            (Page::Help, _) => (Vec::new(), HELP.lines().map(str::to_owned).collect(), Vec::new()),
            (_, None) => (Vec::new(), vec!["Reading…".to_owned()], Vec::new()),
            (Page::Diagnosis, Some(frame)) => (Vec::new(), whole_diagnosis(frame, width), Vec::new()),
            (Page::Ports, Some(frame)) => self.ports(frame, width, room),
        };
        let rows = room.saturating_sub(above.len() + below.len());
        self.scroll = self.scroll.min(body.len().saturating_sub(rows));
        let place = (body.len() > rows)
            .then(|| format!("  {}-{}/{}", self.scroll + 1, self.scroll + rows, body.len()));
        let mut lines = vec![title(frame, state)];
        lines.extend(above.into_iter().chain(body.into_iter().skip(self.scroll).take(rows)).chain(below));
        lines.resize(height.saturating_sub(1), String::new());
        lines.push(styled(DIM, self.keys(is_replay) + &place.unwrap_or_default()));
        lines
    }

    fn keys(&self, is_replay: bool) -> String {
        let order = match self.order {
            Order::Trouble => "trouble",
            Order::Traffic => "traffic",
            Order::Name => "name",
        };
        match self.page {
            Page::Ports if is_replay => {
                "q quit  ? help  d diagnosis  space freeze  n step  +/- speed".to_owned()
            }
            Page::Ports => format!("q quit  ? help  d diagnosis  p priorities  s order: {order}"),
            _ => "q quit  Esc back  j/k scroll".to_owned(),
        }
    }

    /// The headings, the rows that scroll, and the diagnosis under them.
    fn ports(&mut self, frame: &Frame, width: usize, room: usize) -> (Vec<String>, Vec<String>, Vec<String>) {
        let mut ports: Vec<(String, &Port)> =
            frame.ports.iter().map(|port| (name(frame, port), port)).collect();
        let trouble =
            |port: &Port| (port.severity.filter(|&worst| worst > Severity::Info), port.trouble.is_some());
        let busy = |port: &Port| port.traffic.history.iter().sum::<f64>();
        ports.sort_by(|(a_name, a), (b_name, b)| match self.order {
            Order::Trouble => trouble(b).cmp(&trouble(a)),
            Order::Traffic => busy(b).total_cmp(&busy(a)),
            Order::Name => natural_order(a_name, b_name),
        });
        let table = Table::new(ports.iter().map(|(name, _)| name.as_str()), width);

        // The diagnosis gets a third of the screen, and whatever the ports leave.
        let for_ports = (room - room / 3).saturating_sub(2);
        let with_priorities = ports.iter().map(|(_, port)| 1 + port.priorities.len()).sum::<usize>();
        self.shows_priorities = self.wants_priorities.unwrap_or(with_priorities <= for_ports);
        let rows: Vec<String> =
            ports.iter().flat_map(|(name, port)| table.rows(name, port, self.shows_priorities)).collect();
        let diagnosis = diagnosis(frame, width, room.saturating_sub(2 + rows.len().min(for_ports)));
        (table.headings(), rows, diagnosis)
    }
}

fn title(frame: Option<&Frame>, state: &str) -> String {
    let Some(frame) = frame else { return styled(BOLD, "rocectl watch") };
    let of = |severity| frame.findings.iter().filter(|finding| finding.severity == severity).count();
    let tally = match (of(Severity::Error), of(Severity::Warning)) {
        (0, 0) if frame.undecided.is_empty() && frame.ports.iter().all(|port| port.trouble.is_none()) => {
            styled(GREEN, "ok")
        }
        (0, 0) => styled(YELLOW, "no fault seen"),
        (0, warnings) => styled(YELLOW, count(warnings, "warning")),
        (errors, _) => styled(RED, count(errors, "error")),
    };
    let host = short_host_name(&frame.device);
    let time = frame.time.get(..19).unwrap_or_default().replace('T', " ");
    format!(
        "{}  {tally}  {}  {time} UTC  {}",
        styled(BOLD, host),
        count(frame.ports.len(), "port"),
        styled(CYAN, state)
    )
}

/// Virtual functions share their netdev, so they go by their RDMA device.
fn name(frame: &Frame, port: &Port) -> String {
    let is_shared = frame.ports.iter().filter(|other| other.port == port.port).count() > 1;
    let name = port.rdma_device.as_ref().filter(|_| is_shared).unwrap_or(&port.port);
    printable(name).chars().take(LONGEST_NAME).collect()
}

/// The findings in words, worst first, as far as there is room.
fn diagnosis(frame: &Frame, width: usize, room: usize) -> Vec<String> {
    let mut lines = vec![styled(DIM, "─".repeat(width))];
    let mut findings = frame.findings.iter();
    while let Some(finding) = findings.next() {
        let (mut words, left) = (in_words(finding, width), findings.len());
        let free = room.saturating_sub(lines.len() + usize::from(left > 0));
        if words.len() > free && lines.len() > 1 {
            lines.push(styled(DIM, format!("and {} more: press d", left + 1)));
            break;
        }
        words.truncate(free.max(1));
        lines.extend(words);
    }
    if frame.findings.is_empty() {
        lines.push("No finding.".to_owned());
    }
    lines.extend(undecided(frame, width));
    lines.truncate(room);
    lines
}

fn in_words(finding: &Finding, width: usize) -> Vec<String> {
    let mut about = finding.subjects.clone();
    about.iter_mut().filter(|subject| subject.port.is_some()).for_each(|subject| subject.rdma_device = None);
    let label = format!("{}[{}]", finding.severity, finding.rule);
    let text = format!("{label} {}: {}", subjects::fold(&about), finding.message);
    let mut lines = wrapped(&text, width);
    lines[0] = lines[0].replacen(&label, &styled(findings::style(finding.severity), &label), 1);
    lines
}

fn undecided(frame: &Frame, width: usize) -> Vec<String> {
    let rules = distinct(frame.undecided.iter().map(|open| open.rule.as_str()));
    let text = format!("Undecided: {}. `rocectl check` says what would settle that.", rules.join(", "));
    if frame.undecided.is_empty() { Vec::new() } else { wrapped(&text, width) }
}

fn whole_diagnosis(frame: &Frame, width: usize) -> Vec<String> {
    let text = if frame.findings.is_empty() {
        "No finding.".to_owned()
    } else {
        findings::findings(&frame.findings, true)
    };
    // Quotations and commands are not wrapped for a report, but here the terminal would cut them.
    let options = textwrap::Options::new(width.max(20)).subsequent_indent("           ");
    let lines = text.lines().flat_map(|line| textwrap::wrap(line, &options)).map(String::from);
    lines.chain(undecided(frame, width)).collect()
}

fn wrapped(text: &str, width: usize) -> Vec<String> {
    let options = textwrap::Options::new(width.max(20))
        .subsequent_indent("  ")
        .word_splitter(textwrap::WordSplitter::NoHyphenation);
    textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
}
