//! The search: trials on a few seeds, a final among the best, and a verdict on seeds that neither saw.

use std::collections::BTreeSet;
use std::slice;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::optimiser::Optimiser;
use super::{Candidate, Measurement, Method, Objective, Score, Space};

const SEARCH_SEEDS: usize = 3;
const UNSEEN_SEEDS: usize = 5;
const FINALISTS: usize = 4;
/// A smaller gain is not worth a change to a fabric.
const LEAST_GAIN: f64 = 0.01;
/// Student's t for five samples, one-sided at 95%.
const CONFIDENCE_FACTOR: f64 = 2.132;

#[derive(Debug, Clone, Copy)]
pub struct Plan {
    pub objective: Objective,
    pub method: Method,
    pub seed: u64,
    /// The most candidates to try; at least one.
    pub trials: usize,
    /// How many of them are tried together; at least two.
    pub population: usize,
    pub workloads: usize,
}

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Run {
    pub candidate: Candidate,
    pub workload: usize,
    pub seed: u64,
}

/// Where runs happen.
pub trait Bench {
    type Error;

    /// In the order given. The same run is asked for more than once, and must give the same answer.
    fn measure(&mut self, runs: &[Run]) -> Result<Vec<Measurement>, Self::Error>;

    /// Told of the trials so far before each generation but the first, it says whether there is time for
    /// that generation and the closing rounds, which together take `runs_ahead`.
    fn may_go_on(&mut self, trials: &[Trial], runs_ahead: usize) -> bool;
}

#[derive(Debug, Clone)]
pub struct Trial {
    pub candidate: Candidate,
    pub score: Score,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    Better,
    /// The gain is too small, or within the spread between seeds.
    NoBetter,
    BreaksLimits,
}

#[derive(Debug, Clone)]
pub struct Conclusion {
    pub verdict: Verdict,
    pub trials: Vec<Trial>,
    pub search_seeds: Vec<u64>,
    pub unseen_seeds: Vec<u64>,
    /// With its score on the unseen seeds together.
    pub winner: Trial,
    /// Its cost on each of them.
    pub costs: Vec<f64>,
    /// By workload, and then by unseen seed.
    pub before: Vec<Vec<Measurement>>,
    pub after: Vec<Vec<Measurement>>,
}

impl Plan {
    /// Those for the search and the unseen ones. No two plans with different seeds share any.
    fn seeds(&self) -> (Vec<u64>, Vec<u64>) {
        let mut seeds = (1..).map(|number| self.seed.wrapping_mul(10).wrapping_add(number));
        (seeds.by_ref().take(SEARCH_SEEDS).collect(), seeds.take(UNSEEN_SEEDS).collect())
    }
}

/// `space` must not be empty.
pub fn search<B: Bench>(space: &Space, plan: Plan, bench: &mut B) -> Result<Conclusion, B::Error> {
    let (search_seeds, unseen_seeds) = plan.seeds();
    let mut optimiser = Optimiser::new(plan.method, space.start(), plan.population, plan.seed);
    let mut generation = optimiser.ask();
    let mut trials: Vec<Trial> = Vec::new();
    let runs_ahead = (plan.population + FINALISTS * SEARCH_SEEDS + 2 * UNSEEN_SEEDS) * plan.workloads;
    // A generation shares a seed, so its ranking is fair; the next has another, so no seed's luck is learnt.
    for seed in search_seeds.iter().cycle() {
        // The last trial is kept for the centre.
        let left = plan.trials.saturating_sub(trials.len() + 1);
        if left == 0 || !trials.is_empty() && !bench.may_go_on(&trials, runs_ahead) {
            break;
        }
        let candidates = generation.points.iter().take(left).map(|point| space.candidate(point));
        let scored = Round::run(bench, plan, candidates.collect(), slice::from_ref(seed))?.trials();
        if scored.len() == plan.population {
            optimiser.tell(&generation, scored.iter().map(|trial| trial.score.loss));
            generation = optimiser.ask();
        }
        trials.extend(scored);
    }

    let mut ranked = trials.clone();
    rank(&mut ranked);
    let mut seen = BTreeSet::new();
    let centre = space.candidate(&generation.centre);
    let finalists = [centre].into_iter().chain(ranked.into_iter().map(|trial| trial.candidate));
    let finalists = finalists.filter(|candidate| seen.insert(candidate.clone())).take(FINALISTS);
    let mut finalists = Round::run(bench, plan, finalists.collect(), &search_seeds)?.trials();
    trials.push(finalists[0].clone());
    rank(&mut finalists);

    // Only one candidate ever meets the unseen seeds: choosing among several there would be searching on them.
    let mut test = Round::run(bench, plan, vec![finalists.swap_remove(0).candidate], &unseen_seeds)?;
    let winner = test.trials().swap_remove(0);
    let (before, after) = (test.baseline, test.tried.swap_remove(0).1);
    let on_seed =
        |runs: &[Vec<Measurement>], seed: usize| Vec::from_iter(runs.iter().map(|runs| runs[seed].clone()));
    let cost = |seed| plan.objective.score(&on_seed(&after, seed), &on_seed(&before, seed)).cost;
    let costs: Vec<f64> = (0..UNSEEN_SEEDS).map(cost).collect();
    let verdict = verdict(&winner.score, &costs);
    Ok(Conclusion { verdict, trials, search_seeds, unseen_seeds, winner, costs, before, after })
}

fn rank(trials: &mut [Trial]) {
    let breaks = |trial: &Trial| !trial.score.broken_limits.is_empty();
    trials.sort_by(|a, b| breaks(a).cmp(&breaks(b)).then(a.score.loss.total_cmp(&b.score.loss)));
}

fn verdict(score: &Score, costs: &[f64]) -> Verdict {
    let count = costs.len() as f64;
    let mean = costs.iter().sum::<f64>() / count;
    let variance = costs.iter().map(|cost| (cost - mean) * (cost - mean)).sum::<f64>() / (count - 1.0);
    let is_sure = mean + CONFIDENCE_FACTOR * (variance / count).sqrt() < 1.0;
    match (score.broken_limits.is_empty(), is_sure && score.cost <= 1.0 - LEAST_GAIN) {
        (false, _) => Verdict::BreaksLimits,
        (true, false) => Verdict::NoBetter,
        (true, true) => Verdict::Better,
    }
}

/// Candidates and the baseline, measured on the same seeds: by workload, and then by seed.
struct Round {
    objective: Objective,
    baseline: Vec<Vec<Measurement>>,
    tried: Vec<(Candidate, Vec<Vec<Measurement>>)>,
}

impl Round {
    fn run<B: Bench>(
        bench: &mut B,
        plan: Plan,
        candidates: Vec<Candidate>,
        seeds: &[u64],
    ) -> Result<Self, B::Error> {
        let today = Candidate::default();
        // Seed by seed, so that real hosts run the baseline and its rivals in turns.
        let mut runs = Vec::new();
        for &seed in seeds {
            for candidate in [&today].into_iter().chain(&candidates) {
                runs.extend((0..plan.workloads).map(|workload| Run {
                    candidate: candidate.clone(),
                    workload,
                    seed,
                }));
            }
        }
        let measured = bench.measure(&runs)?;
        let per_seed = (1 + candidates.len()) * plan.workloads;
        let of = |place: usize| {
            let over_seeds = |offset| measured.iter().skip(offset).step_by(per_seed).cloned().collect();
            (0..plan.workloads).map(|workload| over_seeds(place * plan.workloads + workload)).collect()
        };
        Ok(Self {
            objective: plan.objective,
            baseline: of(0),
            tried: candidates.into_iter().zip((1..).map(of)).collect(),
        })
    }

    fn trials(&self) -> Vec<Trial> {
        let means = |workloads: &[Vec<Measurement>]| {
            Vec::from_iter(workloads.iter().map(|runs| Measurement::mean(runs)))
        };
        let baseline = means(&self.baseline);
        let trial = |(candidate, runs): &(Candidate, Vec<Vec<Measurement>>)| Trial {
            candidate: candidate.clone(),
            score: self.objective.score(&means(runs), &baseline),
        };
        self.tried.iter().map(trial).collect()
    }
}

#[cfg(test)]
mod tests {
    use rocectl_model::host::DcqcnParameter::{MinRate, TimeReset};

    use super::*;
    use crate::tune::{Figure, Site};

    /// Gives each candidate the latency that a function gives its seed; the baseline's is 100.
    struct Stage(fn(u64) -> f64, Vec<Run>);

    impl Bench for Stage {
        type Error = ();

        fn measure(&mut self, runs: &[Run]) -> Result<Vec<Measurement>, ()> {
            self.1.extend_from_slice(runs);
            let latency = |run: &Run| if run.candidate.dcqcn.is_empty() { 100.0 } else { self.0(run.seed) };
            Ok(runs.iter().map(|run| Measurement::new(1, [(Figure::SmallFlowP99Ns, latency(run))])).collect())
        }

        fn may_go_on(&mut self, _: &[Trial], _: usize) -> bool {
            true
        }
    }

    fn conclude(latency: fn(u64) -> f64) -> (Conclusion, Vec<Run>) {
        let site =
            Site { dcqcn: [(TimeReset, [300].into()), (MinRate, [1].into())].into(), ..Site::default() };
        let objective = Objective::Latency;
        let plan =
            Plan { objective, method: Method::CmaEs, seed: 0, trials: 20, population: 8, workloads: 2 };
        let mut stage = Stage(latency, Vec::new());
        (search(&Space::new(&site, objective, false), plan, &mut stage).unwrap(), stage.1)
    }

    #[test]
    fn only_the_winner_and_the_baseline_meet_the_unseen_seeds() {
        let (conclusion, runs) = conclude(|_| 50.0);
        assert_eq!((conclusion.verdict, conclusion.trials.len()), (Verdict::Better, 20));
        let tested = runs.iter().filter(|run| conclusion.unseen_seeds.contains(&run.seed));
        let tested: BTreeSet<_> = tested.map(|run| run.candidate.clone()).collect();
        assert_eq!(tested, [Candidate::default(), conclusion.winner.candidate].into());
    }

    #[test]
    fn a_gain_that_is_luck_or_noise_is_not_recommended() {
        assert_eq!(conclude(|seed| if seed <= 3 { 50.0 } else { 100.0 }).0.verdict, Verdict::NoBetter);
        assert_eq!(conclude(|seed| if seed % 2 == 0 { 70.0 } else { 120.0 }).0.verdict, Verdict::NoBetter);
    }
}
