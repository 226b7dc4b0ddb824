//! What people write around their results: that something is slow, how slow, and on what.
//!
//! None of it was measured by a tool that we know, so it only puts causes in order, and never shows a fault.

mod figures;

use std::sync::Arc;

use rocectl_intake::text::{Document, Line};
use rocectl_intake::{LazyRegex, lazy_regex};
use rocectl_model::benchmark::{Benchmark, Ticket, Tool, Traffic};
use rocectl_model::{Known, Origin};

use super::{deepep, fio, mooncake, nccl_tests, perftest, ucx};
use crate::logs::hints::{self, Topic};
use crate::standing::{self, OwnReport};

/// People write above and below what they paste, so a file is a ticket only if these ends show it.
const HEAD: usize = 6 << 10;
const TAIL: usize = 2 << 10;
/// A longer file is read for so much of each end.
const MOST_READ: usize = 32 << 10;
const MOST_TRIES: usize = 16;

/// These two clues come from figures, and not from words.
pub(crate) const FEWER_NICS: &str = "fewer-nics-than-gpus";
pub(crate) const DIP: &str = "dip";

/// For a program that we have no reader for.
pub(super) static ANY_PROGRAM: Tool = Tool {
    name: "the program",
    library: None,
    counts_bytes: false,
    shows_transport: Some("the library's debug log turned on"),
    is_storage: false,
    shares: [0.6, 0.85, 1.1],
    filling_seconds: 1e-5,
    larger_messages: "messages of 1 MiB or more",
    more_queue_pairs: "four to eight queue pairs",
    relaxed_ordering: "IBV_ACCESS_RELAXED_ORDERING",
    causes: crate::logs::causes_of,
};

/// The first that is mentioned gives advice its terms.
static TOOLS: [(&str, &Tool); 6] = [
    ("nvshmem", &deepep::TOOL),
    ("mooncake", &mooncake::TOOL),
    ("remote-storage", &fio::TOOL),
    ("ucx", &ucx::TOOL),
    ("nccl", &nccl_tests::TOOL),
    ("perftest", &perftest::TOOL),
];

static COMPLAINT: LazyRegex = lazy_regex!(
    r"(?i-u:\b(?:slow(?:er|ly|s|ed|ness|-?down)?|degrad[a-z]+|regress[a-z]+|collaps[a-z]+|bottleneck[a-z]*|underperform[a-z]*",
    r"|fluctuat[a-z]+|unstable|jitter|stall(?:s|ed|ing)?|worse|halved|(?:stuck|capped) (?:at|around) ~?[0-9]+|(?:too|very|so|quite|extremely|much) (?:low|poor)[a-z]*",
    r"|(?:low|lower|poor|bad|half|unexpected|abnormal|inconsistent|limited) (?:[a-z_-]+ ){0,3}(?:bandwidth|throughput|perf[a-z]*|busbw|bw|speed|iops)",
    r"|(?:bandwidth|throughput|performance|busbw|bw|speed|iops) (?:[a-z_-]+ ){0,4}(?:low|lower|poor|bad|only|half|drop[a-z]*|decreas[a-z]+|issues?|problems?|gap|capped|limited|below)",
    r"|(?:high|higher|large|long) (?:[a-z_-]+ )?latency|latency (?:[a-z_-]+ ){0,3}(?:high|higher|spikes?|outliers?|increas[a-z]+)",
    r"|long[- ]tail|p99[0-9.]* (?:[a-z]+ ){0,2}(?:over|above|high|higher|spikes?|jumps?|exceeds?)|but (?:poor|low|bad) (?:when|in|on|for)",
    r"|(?:not|n't|cannot|unable to) (?:reach|achieve|saturate) (?:[a-z_-]+ ){0,3}(?:[0-9]+ ?g[a-z]*|line|full|expected|bandwidth|speed|peak))\b)",
    r"|很慢|太慢|变慢|较慢|速度慢|性能(?:差|很差|下降|问题|低)|(?:带宽|吞吐|速度)(?:很低|较低|低|只有|下降|上不去|不稳定)|跑不满|打不满|延迟(?:很高|高|毛刺)|长尾",
);
/// These have GPUDirect RDMA, so a GeForce in the same text may be only a comparison.
static DATA_CENTRE_GPU: LazyRegex =
    lazy_regex!(r"(?i-u:(?:\b|[1-9]x)(?:[ah][128]00|h20|g?b[23]00|gh200|v100|l40s?|mi[23][0-9]{2}x?)\b)");
/// A rate in a sentence or in a table's heading.
static RATE: LazyRegex = lazy_regex!(r"(?i-u:[0-9( ][gm]i?b(?:it|yte)?s?(?:/s|ps))");
static RESULT: LazyRegex = lazy_regex!(
    r"busbw|BW average|GB/s \((?:RDMA|SO)\)|combine bandwidth|andwidth \(MB/s\)|: IOPS=|usec/xfer|t_typical"
);
/// Only these words make a complaint ours.
static NETWORK: LazyRegex = lazy_regex!(
    r"rdma|roce|infiniband|[nr]ccl|mlx[45]|mellanox|connectx|ibv_|verbs|nvshmem|deepep|mooncake|nixl|nvme-?o[fF]|all[-_ ]?reduce",
    r"|(?-u:\b)(?:ucx|ib_[a-z]+_(?:bw|lat)|cx-?[3-8]|ib|pfc|bnxt|irdma)(?-u:\b|_)",
);
static GPUS: LazyRegex = lazy_regex!(
    r"(?-u:\b)([1-8]|16) ?(?:x|×|\*)? ?(?:nvidia |amd )?(?:gpus|[ahb][1-8]00|h20|l40s?|v100|mi[23][0-9]{2}x?)(?-u:\b)"
);
static NICS: LazyRegex = lazy_regex!(
    r"(?:^|[ (,])([1-8]|16) ?(?:x|×|\*|x | | ×) ?(?:[0-9]{2,3} ?g[a-z/]* )?(?:mellanox |nvidia )?",
    r"(?:nics?|hcas?|ib|rdma|roce|cx-?[4-8]|connectx|network cards?|[0-9]{2,3} ?g(?:bps|be|b/s)?)(?-u:\b)",
);

/// `None` if the text has neither a result nor anything that a person wrote about speed.
pub(crate) fn read(source: &Arc<str>, bytes: &[u8]) -> Option<Ticket> {
    let ends = [
        &bytes[..bytes.len().min(HEAD)],
        &bytes[bytes.len().saturating_sub(TAIL).max(bytes.len().min(HEAD))..],
    ];
    let ends = ends.map(String::from_utf8_lossy);
    let is_about_speed = |text: &str| {
        // A title is seldom a whole sentence.
        let is_title = |line: &str| is_mostly_words(line) && !line.contains([':', '=']);
        RESULT.is_match(text)
            || is_on_a_line(&COMPLAINT, text, |line| is_written(line) || is_title(line))
            || is_on_a_line(&RATE, text, is_written)
    };
    if !ends.iter().any(|text| is_about_speed(text)) {
        return None;
    }
    let text = Text::new(source, bytes);
    let mut mentions = text.hints();
    let has = |name: &str| mentions.iter().any(|mention| mention.value == name);
    let tool = TOOLS.iter().find(|(name, _)| has(name)).map_or(&ANY_PROGRAM, |&(_, tool)| tool);
    let count = |pattern: &LazyRegex| {
        text.written().find_map(|line| {
            let found = pattern.captures(line.text)?;
            Some(Known {
                value: found[1].parse::<usize>().ok()?,
                origin: text.quote(line, found.get(0)?.range()),
            })
        })
    };
    let (nics, gpus) = (count(&NICS), count(&GPUS));
    let complaint =
        text.written().find_map(|line| Some(text.quote_around(line, COMPLAINT.find(line.text)?.range())));
    let figures = figures::read(&text);
    let about = complaint.clone().or_else(|| Some(figures.rate.as_ref()?.origin.clone()));
    let is_ours = text.lines().any(|line| NETWORK.is_match(line.text));
    let result = about.filter(|_| is_ours).map(|origin| Benchmark {
        points: Vec::from_iter(figures.rate),
        uses_gpu_memory: has("gpu"),
        traffic: if has("nccl") { Traffic::Ring } else { Traffic::OneWay },
        ..Benchmark::new(tool, tool.name, origin)
    });
    let is_short_of_nics = nics.as_ref().filter(|nics| gpus.is_some_and(|gpus| nics.value < gpus.value));
    let large_gpu =
        text.lines().find_map(|line| Some(text.quote(line, DATA_CENTRE_GPU.find(line.text)?.range())));
    let derived = [
        (FEWER_NICS, is_short_of_nics.map(|nics| nics.origin.clone())),
        (DIP, figures.dip),
        ("data-centre-gpu", large_gpu),
    ];
    let of_platform = mentions.iter().find(|mention| mention.value == "gb10");
    let link_gbps =
        figures.link_gbps.or_else(|| Some(Known { value: 200.0, origin: of_platform?.origin.clone() }));
    mentions.extend(derived.into_iter().filter_map(|(value, origin)| Some(Known { value, origin: origin? })));
    Some(Ticket {
        source: source.clone(),
        result,
        is_complaint: complaint.is_some(),
        link_gbps,
        nics: nics.map(|nics| nics.value),
        mentions,
    })
}

/// A sentence, or a row of a Markdown table.
fn is_written(line: &str) -> bool {
    line.trim_start().starts_with('|') && line.matches('|').count() > 2 || standing::is_prose(line)
}

/// Within a ticket, a sentence may be wrapped anywhere and be full of names.
fn is_mostly_words(line: &str) -> bool {
    let is_word = |word: &&str| word.len() > 1 && word.bytes().all(|byte| byte.is_ascii_lowercase());
    line.split(' ').filter(is_word).count() >= 4 && !line.trim().contains("  ") && !standing::is_log(line)
}

fn is_on_a_line(pattern: &LazyRegex, text: &str, counts: impl Fn(&str) -> bool) -> bool {
    pattern.find_iter(text).take(MOST_TRIES).any(|found| {
        let start = text[..found.start()].rfind('\n').map_or(0, |end| end + 1);
        text[start..].lines().next().is_some_and(&counts)
    })
}

/// The ends of a file, without any report of ours that was pasted into it.
struct Text {
    source: Arc<str>,
    lines: Vec<TextLine>,
}

struct TextLine {
    number: u32,
    original: String,
    /// In ASCII lower case, so that its positions are the original's.
    lower: String,
    is_written: bool,
}

impl Text {
    fn new(source: &Arc<str>, bytes: &[u8]) -> Self {
        let document = Document::new(source, bytes);
        let (mut own_report, mut offset, mut lines) = (OwnReport::default(), 0, Vec::new());
        for Line { number, text } in document.lines() {
            let is_at_an_end = offset < MOST_READ || offset + MOST_READ > document.text.len();
            offset += text.len() + 1;
            if is_at_an_end && !own_report.includes(text) {
                let text = &text[..text.floor_char_boundary(HEAD)];
                let (original, lower) = (text.to_owned(), text.to_ascii_lowercase());
                lines.push(TextLine {
                    number,
                    original,
                    lower,
                    is_written: is_written(text) || is_mostly_words(text),
                });
            }
        }
        Self { source: source.clone(), lines }
    }

    /// In lower case.
    fn lines(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines.iter().map(|line| Line { number: line.number, text: &line.lower })
    }

    fn written(&self) -> impl Iterator<Item = Line<'_>> {
        self.lines().zip(&self.lines).filter(|(_, kept)| kept.is_written).map(|(line, _)| line)
    }

    /// Each clue that its words give, with the first words that give it.
    fn hints(&self) -> Vec<Known<&'static str>> {
        let mut found = Vec::new();
        for (pattern, clues) in hints::about(Topic::Slowness) {
            let mut lines = self.lines().zip(&self.lines);
            let first = lines.find_map(|(line, kept)| Some(self.quote(line, pattern.find(&kept.original)?)));
            let Some(origin) = first else { continue };
            found.extend(clues.iter().map(|clue| Known { value: clue.as_str(), origin: origin.clone() }));
        }
        found
    }

    fn original(&self, line: Line<'_>) -> &str {
        &self.lines[self.lines.partition_point(|kept| kept.number < line.number)].original
    }

    /// No reader has vetted the line, so only the words that matter are quoted, and none that might be a secret.
    fn quote(&self, line: Line<'_>, words: std::ops::Range<usize>) -> Origin {
        let words = &self.original(line)[words];
        Origin::new(
            self.source.clone(),
            Some(line.number),
            if standing::may_hold_secret(words) { "" } else { words },
        )
    }

    /// The same with the rest of their clause.
    fn quote_around(&self, line: Line<'_>, words: std::ops::Range<usize>) -> Origin {
        const REACH: usize = 8;
        let is_plain =
            |word: &&str| word.trim_end().chars().all(|c| c.is_ascii_alphanumeric() || "-_/*`'".contains(c));
        let before = line.text[..words.start].split_inclusive(' ').rev().take(REACH).take_while(is_plain);
        let after = line.text[words.end..].split_inclusive(' ').take(REACH).take_while(is_plain);
        let wide =
            words.start - before.map(str::len).sum::<usize>()..words.end + after.map(str::len).sum::<usize>();
        self.quote(line, if standing::may_hold_secret(line.text) { words } else { wide })
    }
}

#[cfg(test)]
mod tests;
