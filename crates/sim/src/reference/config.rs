//! The reference's `config.txt`.

use std::collections::BTreeMap;

use rocectl_model::text::nearest;
use rocectl_model::toml_file::Refusal;

use super::words::Words;
use crate::network::{MICROSECOND, SECOND};

const DCQCN_MODE: u32 = 1;
const OTHER_MODES: [(u32, &str); 4] = [(3, "HPCC"), (7, "TIMELY"), (8, "DCTCP"), (10, "HPCC-PINT")];
const KEYS: &str = "TOPOLOGY_FILE FLOW_FILE FCT_OUTPUT_FILE PFC_OUTPUT_FILE SIMULATOR_STOP_TIME PACKET_PAYLOAD_SIZE \
    BUFFER_SIZE ENABLE_QCN KMIN_MAP KMAX_MAP PMAX_MAP CC_MODE EWMA_GAIN ALPHA_RESUME_INTERVAL RATE_DECREASE_INTERVAL \
    RP_TIMER FAST_RECOVERY_TIMES RATE_AI RATE_HAI MIN_RATE CLAMP_TARGET_RATE RATE_BOUND HAS_WIN GLOBAL_T VAR_WIN \
    ACK_HIGH_PRIO L2_ACK_INTERVAL L2_BACK_TO_ZERO ERROR_RATE_PER_LINK LINK_DOWN";
/// Keys with one value that changes nothing in DCQCN mode, or only output that we do not write.
const INERT_KEYS: &str = "TRACE_FILE TRACE_OUTPUT_FILE ENABLE_TRACE QLEN_MON_FILE QLEN_MON_START QLEN_MON_END \
    USE_DYNAMIC_PFC_THRESHOLD PAUSE_TIME DATA_RATE LINK_DELAY L2_CHUNK_SIZE DCTCP_RATE_AI FAST_REACT U_TARGET MI_THRESH \
    INT_MULTI MULTI_RATE SAMPLE_FEEDBACK PINT_LOG_BASE PINT_PROB";
const NEEDED_KEYS: [&str; 6] =
    ["TOPOLOGY_FILE", "FLOW_FILE", "RP_TIMER", "RATE_AI", "RATE_HAI", "L2_ACK_INTERVAL"];

/// Rates are in bit/s. The maps are keyed by a port's rate.
#[derive(Debug, Clone, PartialEq)]
pub struct Config {
    pub topology_file: String,
    pub flow_file: String,
    pub fct_output_file: String,
    pub pfc_output_file: String,
    pub stop_picos: u64,
    pub payload_bytes: u32,
    pub buffer_mebibytes: u32,
    pub enable_qcn: bool,
    pub kmin_kilobytes: BTreeMap<u64, u32>,
    pub kmax_kilobytes: BTreeMap<u64, u32>,
    pub pmax: BTreeMap<u64, f64>,
    pub ewma_gain: f64,
    pub alpha_interval_us: u32,
    pub decrease_interval_us: u32,
    pub increase_interval_us: u32,
    pub fast_recovery_times: u32,
    pub rate_ai: u64,
    pub rate_hai: u64,
    pub min_rate: u64,
    pub clamp_target_rate: bool,
    pub rate_bound: bool,
    pub has_window: bool,
    pub global_window: bool,
    pub variable_window: bool,
    pub ack_high_priority: bool,
    pub error_rate_per_link: f64,
    pub link_down: Option<LinkDown>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct LinkDown {
    pub at_picos: u64,
    pub nodes: [u32; 2],
}

impl Config {
    /// Whether `text` is such a file rather than a scenario.
    pub fn recognises(text: &str) -> bool {
        let mut first_words = text.lines().filter_map(|line| line.split_whitespace().next());
        first_words.any(|word| KEYS.split(' ').any(|key| key == word))
    }

    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let mut config = Self::defaults();
        let mut words = Words::new(text);
        let mut missing = NEEDED_KEYS.to_vec();
        while let Some(key) = words.next_word() {
            missing.retain(|needed| *needed != key);
            config.read_value(key, &mut words)?;
        }
        match missing.first() {
            Some(key) => Err(Refusal::new(format!("{key} is missing, and has no usable default"))),
            None => Ok(config),
        }
    }

    /// `text`, which parses, with other values for some keys. Lines without those keys stay as they are.
    pub fn rewrite(text: &str, values: &[(&str, String)]) -> String {
        let mut missing = values.to_vec();
        let (mut written, mut is_old_value, mut follows_key) = (String::new(), false, false);
        for line in text.lines() {
            let (code, comment) = line.split_at(line.find('#').unwrap_or(line.len()));
            let mut words = Vec::new();
            for word in code.split_whitespace() {
                if std::mem::take(&mut follows_key) {
                    continue;
                }
                // A map's numbers run on, over lines too, until the next key.
                is_old_value &= !word.starts_with(|c: char| c.is_ascii_uppercase());
                if let Some((key, value)) = values.iter().find(|(key, _)| *key == word) {
                    words.extend([word, value.as_str()]);
                    missing.retain(|(other, _)| other != key);
                    (is_old_value, follows_key) = (true, true);
                } else if !is_old_value {
                    words.push(word);
                }
            }
            if code.split_whitespace().eq(words.iter().copied()) {
                written += line;
            } else {
                written += format!("{} {comment}", words.join(" ")).trim();
            }
            written.push('\n');
        }
        missing.iter().fold(written, |text, (key, value)| format!("{text}{key} {value}\n"))
    }

    fn defaults() -> Self {
        Self {
            topology_file: String::new(),
            flow_file: String::new(),
            fct_output_file: "fct.txt".to_owned(),
            pfc_output_file: "pfc.txt".to_owned(),
            stop_picos: 3_010_000 * MICROSECOND,
            payload_bytes: 1_000,
            buffer_mebibytes: 16,
            enable_qcn: true,
            kmin_kilobytes: BTreeMap::new(),
            kmax_kilobytes: BTreeMap::new(),
            pmax: BTreeMap::new(),
            // The reference means 1/16, but divides integers.
            ewma_gain: 0.0,
            alpha_interval_us: 55,
            decrease_interval_us: 4,
            increase_interval_us: 0,
            fast_recovery_times: 5,
            rate_ai: 0,
            rate_hai: 0,
            min_rate: 100_000_000,
            clamp_target_rate: false,
            rate_bound: true,
            has_window: true,
            global_window: true,
            variable_window: false,
            ack_high_priority: false,
            error_rate_per_link: 0.0,
            link_down: None,
        }
    }

    fn read_value(&mut self, key: &str, words: &mut Words) -> Result<(), Refusal> {
        let kilobytes =
            |words: &mut Words| words.read_if("a number of KB up to 1000000", |&size| size <= 1_000_000);
        // The reference drops the fraction too.
        let interval = |words: &mut Words| {
            words
                .read_if("a number of microseconds from 1 to 1e9", |time| (1.0..=1e9).contains(time))
                .map(|time: f64| time as u32)
        };
        match key {
            "TOPOLOGY_FILE" => self.topology_file = words.read("a file name")?,
            "FLOW_FILE" => self.flow_file = words.read("a file name")?,
            "FCT_OUTPUT_FILE" => self.fct_output_file = words.read("a file name")?,
            "PFC_OUTPUT_FILE" => self.pfc_output_file = words.read("a file name")?,
            "SIMULATOR_STOP_TIME" => self.stop_picos = words.time("a time in seconds")?,
            "PACKET_PAYLOAD_SIZE" => {
                self.payload_bytes =
                    words.read_if("a size from 16 to 16000", |size| (16..=16_000).contains(size))?
            }
            "BUFFER_SIZE" => {
                self.buffer_mebibytes =
                    words.read_if("a number of MiB from 1 to 1024", |size| (1..=1024).contains(size))?
            }
            "ENABLE_QCN" => self.enable_qcn = words.flag()?,
            "KMIN_MAP" => self.kmin_kilobytes.extend(read_map(words, kilobytes)?),
            "KMAX_MAP" => self.kmax_kilobytes.extend(read_map(words, kilobytes)?),
            "PMAX_MAP" => self.pmax.extend(read_map(words, |words| words.probability())?),
            "EWMA_GAIN" => self.ewma_gain = words.probability()?,
            "ALPHA_RESUME_INTERVAL" => self.alpha_interval_us = interval(words)?,
            "RATE_DECREASE_INTERVAL" => self.decrease_interval_us = interval(words)?,
            "RP_TIMER" => self.increase_interval_us = interval(words)?,
            "FAST_RECOVERY_TIMES" => self.fast_recovery_times = words.read("a count")?,
            "RATE_AI" => self.rate_ai = words.rate()?,
            "RATE_HAI" => self.rate_hai = words.rate()?,
            "MIN_RATE" => self.min_rate = words.rate()?,
            "CLAMP_TARGET_RATE" => self.clamp_target_rate = words.flag()?,
            "RATE_BOUND" => self.rate_bound = words.flag()?,
            "HAS_WIN" => self.has_window = words.flag()?,
            "GLOBAL_T" => self.global_window = words.read::<u32>("0 or 1")? == 1,
            "VAR_WIN" => self.variable_window = words.flag()?,
            "ACK_HIGH_PRIO" => self.ack_high_priority = words.flag()?,
            "ERROR_RATE_PER_LINK" => self.error_rate_per_link = words.probability()?,
            "LINK_DOWN" => {
                let after: u32 = words.read("a number of microseconds")?;
                let nodes = [words.read("a node")?, words.read("a node")?];
                self.link_down = (after > 0)
                    .then_some(LinkDown { at_picos: 2 * SECOND + u64::from(after) * MICROSECOND, nodes });
            }
            "CC_MODE" => {
                let mode: u32 = words.read("a mode's number")?;
                if mode != DCQCN_MODE {
                    let name =
                        OTHER_MODES.iter().find(|other| other.0 == mode).map_or("unknown", |other| other.1);
                    return Err(words.refuse(format!(
                        "CC_MODE {mode} ({name}) is not simulated; only CC_MODE 1 (DCQCN) is"
                    )));
                }
            }
            "L2_ACK_INTERVAL" => drop(
                words.read_if::<u32>("1, the only L2_ACK_INTERVAL that is simulated", |&every| every == 1)?,
            ),
            "L2_BACK_TO_ZERO" => drop(
                words.read_if::<u32>("0, the only L2_BACK_TO_ZERO that is simulated", |&flag| flag == 0)?,
            ),
            _ if INERT_KEYS.split(' ').any(|inert| inert == key) => drop(words.read::<String>("a value")?),
            _ => {
                let best = nearest(key, KEYS.split(' ').chain(INERT_KEYS.split(' '))).unwrap_or_default();
                return Err(words.refuse(format!("unknown key `{key}`; did you mean `{best}`?")));
            }
        }
        Ok(())
    }
}

fn read_map<T>(
    words: &mut Words,
    value: impl Fn(&mut Words) -> Result<T, Refusal>,
) -> Result<Vec<(u64, T)>, Refusal> {
    (0..words.read::<u32>("the number of entries")?)
        .map(|_| Ok((words.read("a rate in bit/s")?, value(words)?)))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rewriting_finds_keys_in_any_layout_and_keeps_the_rest() {
        let text = "# mine\nCC_MODE  1\nKMIN_MAP 2\n 10 1\n 40 4 RATE_AI 5Mb/s HAS_WIN 0 # why\n";
        let values = [("KMIN_MAP", "1 10 7"), ("RATE_AI", "9Mb/s"), ("RP_TIMER", "3")];
        assert_eq!(
            Config::rewrite(text, &values.map(|(key, value)| (key, value.to_owned()))),
            "# mine\nCC_MODE  1\nKMIN_MAP 1 10 7\n\nRATE_AI 9Mb/s HAS_WIN 0 # why\nRP_TIMER 3\n"
        );
    }
}
