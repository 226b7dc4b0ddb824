//! From blocks to one list of fragments for each switch.

mod sections;

use std::collections::BTreeMap;
use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use rayon::prelude::*;
use rocectl_intake::text::Line;
use rocectl_intake::transcript::{Block, HeadingKind};
use rocectl_model::fabric::Unread;
use rocectl_model::switch::Switch;
use rocectl_model::text::{natural_order, short_host_name};

use super::find::{Content, Fragment};
use super::tables::clearing::Clearings;
use super::{assemble, find};
use crate::join::{self, Clues};
pub use sections::Section;

/// What switches are called out of the box, so that many may share it.
pub const FACTORY_NAMES: [&str; 8] =
    ["sonic", "cumulus", "switch", "localhost", "os10", "root", "huawei", "h3c"];

/// Holds every fragment until the end, since a later file may add to any switch.
#[derive(Default)]
pub struct SwitchCollector {
    fragments: Vec<Fragment>,
    clues: Vec<Clues>,
    clearings: Clearings,
}

impl SwitchCollector {
    /// Returns the numbers of the lines that were about switches, in order.
    pub fn read(&mut self, blocks: &[Block]) -> Vec<u32> {
        let mut taken = Vec::new();
        let mut unnoted = blocks.iter();
        let mut noted: Option<&Block> = None;
        for (block, section) in sections::of(blocks, &mut taken) {
            while !noted.is_some_and(|noted| std::ptr::eq(noted, block))
                && let Some(next) = unnoted.next()
            {
                self.clearings.note(next);
                noted = Some(next);
            }
            let (found_before, taken_before) = (self.fragments.len(), taken.len());
            find::pieces(&section, &mut self.fragments, &mut taken);
            taken[taken_before..].sort_unstable();
            for fragment in &mut self.fragments[found_before..] {
                fragment.is_filtered |= block.side > 0;
                if let Content::Observations(observations) = &mut fragment.content {
                    self.clearings.apply(block, observations);
                }
                let is_read = |line: &&Line<'_>| taken[taken_before..].binary_search(&line.number).is_ok();
                self.clues.push(clues(
                    fragment,
                    block,
                    section.lines.iter().filter(is_read).map(|line| line.text),
                ));
            }
        }
        unnoted.for_each(|block| self.clearings.note(block));
        taken.sort_unstable();
        taken.dedup();
        taken
    }

    /// Reads a text that is one switch's database and nothing else, if it is.
    pub fn read_database(&mut self, block: &Block, text: &str) -> bool {
        let Some(fragment) = find::whole_database(&block.source, text) else { return false };
        self.clues.push(clues(&fragment, block, text.lines()));
        self.fragments.push(fragment);
        true
    }

    pub fn is_empty(&self) -> bool {
        self.fragments.is_empty()
    }

    pub fn merge(&mut self, other: Self) {
        self.fragments.extend(other.fragments);
        self.clues.extend(other.clues);
    }

    /// `elsewhere` has the names that cabling gives.
    pub fn finish(mut self, elsewhere: &[&str]) -> (Vec<Switch>, Vec<Unread>) {
        let has_factory_name = |clues: &Clues| {
            clues
                .name
                .as_ref()
                .is_some_and(|name| FACTORY_NAMES.contains(&&*short_host_name(name).to_lowercase()))
        };
        let is_shared =
            self.clues.iter().filter(|clues| clues.is_whole && has_factory_name(clues)).count() > 1;
        let has_configuration = self.fragments.iter().any(Fragment::is_configuration);
        for (clues, fragment) in self.clues.iter_mut().zip(&self.fragments) {
            if is_shared && has_factory_name(clues) {
                clues.name = None;
            }
            clues.is_named_by_file = fragment.is_configuration() || !has_configuration;
        }
        let mut groups: BTreeMap<String, Vec<Fragment>> = BTreeMap::new();
        for (name, fragment) in join::names(&mut self.clues, elsewhere).into_iter().zip(self.fragments) {
            let name = if name.is_empty() { fragment.hostname.clone().unwrap_or_default() } else { name };
            groups.entry(name).or_default().push(fragment);
        }
        let assemble = |(name, fragments): (String, Vec<Fragment>)| {
            let mut unread = Vec::new();
            (assemble::switches(&name, fragments, &mut unread), unread)
        };
        let (switches, unread): (Vec<_>, Vec<_>) = groups.into_par_iter().map(assemble).unzip();
        let mut switches: Vec<Switch> = switches.into_iter().flatten().collect();
        switches.sort_by(|a, b| natural_order(&a.name, &b.name));
        (switches, unread.into_iter().flatten().collect())
    }
}

fn clues<'a>(fragment: &Fragment, block: &Block, lines: impl Iterator<Item = &'a str>) -> Clues {
    /// A table's headings and a configuration's first statements are enough to show that another says the same.
    const MOST_COMPARED: usize = 64;
    let lines: Vec<&str> = lines.map(str::trim).filter(|text| text.len() >= 8).take(MOST_COMPARED).collect();
    let is_printed_file = block.headings.last().is_some_and(|heading| heading.kind == HeadingKind::File);
    let (stated, presumed) =
        if block.is_host_presumed { (None, block.host.clone()) } else { (block.host.clone(), None) };
    let sender = fragment.sender.clone().filter(|name| !FACTORY_NAMES.contains(&name.as_str()));
    let ports = lines.iter().filter_map(|text| text.split_once("interface ")?.1.split(' ').next());
    Clues {
        source: block.source.clone(),
        line: fragment.start.line().unwrap_or(0),
        headings: block.headings.clone(),
        name: fragment.hostname.clone().or(sender).or(stated).filter(|name| !name.is_empty()),
        presumed: presumed.filter(|_| !is_printed_file),
        readings: lines.iter().map(|text| FixedState::default().hash_one(text)).collect(),
        ports: if block.headings.is_empty() { Vec::new() } else { ports.map(str::to_owned).collect() },
        platform: Some(if fragment.platform.is_unknown() { "" } else { fragment.platform.dialect.name }),
        is_whole: fragment.is_whole(),
        ..Clues::default()
    }
}
