//! Halves a group of hosts on which a benchmark is slow or fails, until single hosts are left.
//!
//! The groups of a round share no host, so they run at once. They have one size, since a collective's rate depends
//! on its size: a short group is filled up with hosts that have passed, and a group of those runs beside them.

use std::collections::BTreeMap;

pub const FEWEST_HOSTS: usize = 4;
/// A group passes with this share of the best group of its size.
const LEAST_SHARE: f64 = 0.85;
/// If so many groups are all alike, no host is taken to stand out.
const MOST_ALIKE: usize = 32;
/// Halves of fewer hosts than this would be of two and three, whose rates cannot be compared.
const FEWEST_TO_HALVE: usize = 8;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Outcome {
    /// In any unit. `None` if it printed no rate.
    Ran(Option<f64>),
    Failed,
}

/// One run of the benchmark.
#[derive(Debug, Clone)]
pub struct Run {
    /// From 0.
    pub round: usize,
    pub hosts: Vec<usize>,
    pub outcome: Outcome,
    /// `None` if there was nothing to hold it to.
    pub passed: Option<bool>,
}

#[derive(Debug, Default)]
pub struct Bisected {
    pub runs: Vec<Run>,
    /// Each host that failed beside one that passes, with that run.
    pub culprits: Vec<(usize, usize)>,
    /// The runs that failed although all their parts pass.
    pub only_together: Vec<usize>,
    /// The hosts that are neither cleared nor found out.
    pub undecided: Vec<usize>,
    /// The run of hosts that had passed, if the search ended because it failed with all the others of its round.
    pub failed_control: Option<usize>,
}

/// Hosts among which one is thought to be bad.
struct Suspects {
    hosts: Vec<usize>,
    /// The failed run that they were in.
    run: Option<usize>,
}

struct Search<F> {
    min_rate: Option<f64>,
    run: F,
    result: Bisected,
    sound: Vec<usize>,
    /// By the size of a group.
    best: BTreeMap<usize, f64>,
}

/// `run` gives an outcome for each group of a round, or `None` to stop.
pub fn bisect(
    hosts: usize,
    min_rate: Option<f64>,
    run: impl FnMut(&[Vec<usize>]) -> Option<Vec<Outcome>>,
) -> Bisected {
    let mut search =
        Search { min_rate, run, result: Bisected::default(), sound: Vec::new(), best: BTreeMap::new() };
    let all = Vec::from_iter(0..hosts);
    let mut suspects =
        search.find_sound_hosts(&all).unwrap_or_else(|| vec![Suspects { hosts: all, run: None }]);
    while !suspects.is_empty() && !search.sound.is_empty() {
        let Some(next) = search.halve(&suspects) else { break };
        suspects = next;
    }
    search.result.undecided = suspects.into_iter().flat_map(|group| group.hosts).collect();
    search.result.undecided.sort_unstable();
    search.result.culprits.sort_unstable();
    search.result
}

impl<F: FnMut(&[Vec<usize>]) -> Option<Vec<Outcome>>> Search<F> {
    /// Splits the hosts ever finer until some group passes, and returns those that are then suspect.
    fn find_sound_hosts(&mut self, all: &[usize]) -> Option<Vec<Suspects>> {
        let mut last_failed = None;
        for groups in divisions(all) {
            let first = self.perform(&groups, false)?;
            let runs = &self.result.runs[first..];
            let passed = runs.iter().filter(|run| run.passed == Some(true));
            self.sound = passed.flat_map(|run| run.hosts.clone()).collect();
            if self.sound.is_empty() {
                last_failed = last_failed.or((runs[0].passed == Some(false)).then_some(first));
                continue;
            }
            let failed = (first..).zip(runs).filter(|(_, run)| run.passed != Some(true));
            let mut suspects = Vec::from_iter(
                failed.map(|(index, run)| Suspects { hosts: run.hosts.clone(), run: Some(index) }),
            );
            let left_out =
                Vec::from_iter(all.iter().copied().filter(|host| !groups.iter().any(|it| it.contains(host))));
            let is_alone = suspects.is_empty();
            if !left_out.is_empty() {
                suspects.push(Suspects { hosts: left_out, run: last_failed.filter(|_| is_alone) });
            } else if is_alone {
                self.result.only_together.extend(last_failed);
            }
            return Some(suspects);
        }
        // No group stood out. If the whole fell short of its halves, the fault is between them.
        let rates =
            self.result.runs.iter().map(|run| if let Outcome::Ran(rate) = run.outcome { rate } else { None });
        let is_slower = match Vec::from_iter(rates.take(2))[..] {
            [Some(whole), Some(half)] => all.len() >= FEWEST_TO_HALVE && whole < LEAST_SHARE * half,
            [None, Some(_)] => last_failed.is_some(),
            _ => false,
        };
        self.result.only_together.extend((is_slower && self.min_rate.is_none()).then_some(0));
        None
    }

    /// Runs one round, and returns the groups that are suspect after it.
    fn halve(&mut self, suspects: &[Suspects]) -> Option<Vec<Suspects>> {
        let half = suspects.iter().map(|group| group.hosts.len()).max()?.div_ceil(2);
        let size = half.max(2);
        let mut spare = self.sound.clone();
        let mut take = |wanted: usize| Some(spare.split_off(spare.len().checked_sub(wanted)?));
        let (mut groups, mut tried, mut next) = (Vec::new(), Vec::new(), Vec::new());
        for (parent, group) in suspects.iter().enumerate() {
            for hosts in group.hosts.chunks(half) {
                match take(size - hosts.len()) {
                    Some(filling) => {
                        groups.push([hosts, &filling].concat());
                        tried.push((parent, hosts));
                    }
                    None if hosts.len() >= FEWEST_TO_HALVE / 2 || groups.is_empty() && hosts.len() > 1 => {
                        groups.push(hosts.to_vec());
                        tried.push((parent, hosts));
                    }
                    // It waits until more hosts have passed.
                    None => next.push(Suspects { hosts: hosts.to_vec(), run: None }),
                }
            }
        }
        let control = take(size);
        let has_control = control.is_some();
        groups.extend(control);
        let first = self.perform(&groups, true)?;
        // Once the benchmark itself is broken, as when an allocation has ended, every suspect would be blamed.
        if has_control && self.result.runs[first..].iter().all(|run| run.passed != Some(true)) {
            self.result.failed_control = Some(self.result.runs.len() - 1);
            return None;
        }
        let mut cleared = vec![0; suspects.len()];
        for (index, (parent, hosts)) in (first..).zip(tried) {
            match (self.result.runs[index].passed, hosts) {
                (Some(true), _) => {
                    self.sound.extend(hosts);
                    cleared[parent] += hosts.len();
                }
                (_, &[host]) => self.result.culprits.push((host, index)),
                _ => next.push(Suspects { hosts: hosts.to_vec(), run: Some(index) }),
            }
        }
        let all_clear = suspects.iter().zip(cleared).filter(|(group, cleared)| group.hosts.len() == *cleared);
        self.result.only_together.extend(all_clear.filter_map(|(group, _)| group.run));
        Some(next)
    }

    /// Runs and judges one round, and returns the index of its first run.
    fn perform(&mut self, groups: &[Vec<usize>], has_sound_hosts: bool) -> Option<usize> {
        let size = groups.iter().map(Vec::len).max()?;
        let outcomes = (self.run)(groups)?;
        let rates =
            outcomes.iter().filter_map(|&outcome| if let Outcome::Ran(rate) = outcome { rate } else { None });
        // Where no sound group of this size has run, the next larger one stands in.
        let has_control = groups.last().is_some_and(|last| last.iter().all(|host| self.sound.contains(host)));
        let larger = self
            .best
            .range(size..)
            .next()
            .filter(|&(&other, _)| other == size || has_sound_hosts && !has_control);
        let best = rates.chain(larger.map(|(_, &rate)| rate)).max_by(f64::total_cmp);
        self.best.extend(best.map(|best| (size, best)));
        let least = self.min_rate.or(best.map(|best| best * LEAST_SHARE));
        let passes = |outcome: Outcome| match outcome {
            Outcome::Ran(Some(rate)) => least.is_none_or(|least| rate >= least),
            // A run that lacks the rate that others print did not finish.
            Outcome::Ran(None) => least.is_none(),
            Outcome::Failed => false,
        };
        // Groups that are alike may all be slow.
        let is_told = has_sound_hosts
            || self.min_rate.is_some()
            || best.is_none()
            || !outcomes.iter().all(|&it| passes(it));
        let (first, round) =
            (self.result.runs.len(), self.result.runs.last().map_or(0, |last| last.round + 1));
        let run = |(hosts, outcome): (&Vec<usize>, Outcome)| Run {
            round,
            hosts: hosts.clone(),
            outcome,
            passed: is_told.then(|| passes(outcome)),
        };
        self.result.runs.extend(groups.iter().zip(outcomes).map(run));
        Some(first)
    }
}

/// The whole, its halves, its quarters and so on. A few hosts are then paired in three ways, so that two bad
/// ones meet in one of them.
pub fn divisions(all: &[usize]) -> Vec<Vec<Vec<usize>>> {
    let mut divisions = vec![vec![all.to_vec()]];
    while let Some(last) =
        divisions.last().filter(|last| last.iter().all(|group| group.len() >= FEWEST_TO_HALVE))
    {
        if last.len() >= MOST_ALIKE {
            return divisions;
        }
        let halves = last.iter().flat_map(|group| group.chunks(group.len().div_ceil(2)));
        divisions.push(halves.map(<[usize]>::to_vec).collect());
    }
    let pairs = |order: Vec<usize>| Vec::from_iter(order.chunks_exact(2).map(<[usize]>::to_vec));
    divisions.push(pairs(all.to_vec()));
    if all.len() < FEWEST_TO_HALVE {
        divisions.push(pairs([&all[1..], &all[..1]].concat()));
        divisions.push(pairs(all.iter().step_by(2).chain(all.iter().skip(1).step_by(2)).copied().collect()));
    }
    divisions
}
