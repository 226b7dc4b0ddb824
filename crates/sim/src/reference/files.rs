//! The reference's topology and flow files. As there, anything after the promised entries is ignored.

use rocectl_model::toml_file::Refusal;
use rocectl_model::units::Picos;
use rocectl_model::{BitRate, Priority};

use super::words::Words;
use crate::build::{
    DELAYS, LINK_RATES, LONGEST_RUN, MOST_HOSTS, MOST_LINKS, MOST_QUEUE_PAIRS, MOST_SWITCHES,
};

#[derive(Debug, Clone, PartialEq)]
pub struct TopologyFile {
    pub(super) is_switch: Vec<bool>,
    pub(super) links: Vec<LinkLine>,
}

#[derive(Debug, Clone, PartialEq)]
pub(super) struct LinkLine {
    pub ends: [u32; 2],
    pub rate: u64,
    pub delay: u64,
    pub loss: f64,
}

#[derive(Debug, Clone, PartialEq)]
pub struct FlowFile(pub(super) Vec<FlowLine>);

#[derive(Debug, Clone, PartialEq)]
pub(super) struct FlowLine {
    pub line: usize,
    pub src: u32,
    pub dst: u32,
    pub priority: Priority,
    pub destination_port: u16,
    pub bytes: u32,
    pub start: u64,
}

fn read_count(words: &mut Words, what: &str, most: u32) -> Result<u32, Refusal> {
    words.read_if(&format!("a number of {what} up to {most}"), |&count| count <= most)
}

impl TopologyFile {
    pub fn parse(text: &str) -> Result<Self, Refusal> {
        let words = &mut Words::new(text);
        let nodes = read_count(words, "nodes", MOST_HOSTS)?;
        let switches = read_count(words, "switches", MOST_SWITCHES.min(nodes))?;
        let link_count = read_count(words, "links", MOST_LINKS)?;
        let what = format!("a node below {nodes}");
        let node = |words: &mut Words| words.read_if::<u32>(&what, |&node| node < nodes);
        let mut is_switch = vec![false; nodes as usize];
        for _ in 0..switches {
            is_switch[node(words)? as usize] = true;
        }
        let links = (0..link_count).map(|_| {
            let (ends, rate) = ([node(words)?, node(words)?], words.rate()?);
            let link = LinkLine {
                ends,
                rate,
                delay: words.time("a delay such as 1us")?,
                loss: words.probability()?,
            };
            if ends[0] == ends[1] {
                return Err(words.refuse("a link joins two different nodes"));
            }
            if !LINK_RATES.contains(&BitRate(rate)) || !DELAYS.contains(&Picos(link.delay)) {
                let (rates, delay) = (LINK_RATES, *DELAYS.end());
                return Err(words.refuse(format!(
                    "a link has a rate of {} to {} and a delay of up to {delay}",
                    rates.start(),
                    rates.end()
                )));
            }
            Ok(link)
        });
        Ok(Self { links: links.collect::<Result<_, _>>()?, is_switch })
    }
}

impl FlowFile {
    pub fn parse(text: &str, topology: &TopologyFile) -> Result<Self, Refusal> {
        let words = &mut Words::new(text);
        let count = read_count(words, "flows", MOST_QUEUE_PAIRS as u32)?;
        let host = |words: &mut Words| {
            words.read_if::<u32>("a host", |&node| topology.is_switch.get(node as usize) == Some(&false))
        };
        let flows = (0..count).map(|_| {
            let flow = FlowLine {
                src: host(words)?,
                dst: host(words)?,
                line: words.line,
                // The reference keeps queue 0 for pause frames, outside the buffer's accounts.
                priority: words
                    .read_if("a priority from 1 to 7", |priority: &Priority| priority.get() > 0)?,
                destination_port: words.read("a UDP port")?,
                bytes: words.read_if("a size from 1 to 4294967295", |&bytes| bytes > 0)?,
                start: words.time("a start time in seconds")?,
            };
            if flow.src == flow.dst {
                return Err(words.refuse(format!("host {} sends to itself", flow.src)));
            }
            if flow.start > LONGEST_RUN.0 {
                return Err(words.refuse(format!("a flow starts within {LONGEST_RUN}")));
            }
            Ok(flow)
        });
        flows.collect::<Result<_, _>>().map(Self)
    }
}
