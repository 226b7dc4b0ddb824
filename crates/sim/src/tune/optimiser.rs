//! Proposes points of the unit cube, a generation at a time.

use cmaes::{CMAESOptions, DVector};
use rand_chacha::ChaCha8Rng;
use rand_chacha::rand_core::SeedableRng;
use schemars::JsonSchema;
use serde::Serialize;

use crate::random;

/// The first generation's standard deviation: about a factor of two in most settings.
const FIRST_STEP: f64 = 0.15;
/// After this many generations CMA-ES starts afresh from where it is.
const LONGEST_RUN: usize = 60;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Method {
    CmaEs,
    /// The yardstick: uniform over the same space.
    Random,
}

pub(super) struct Optimiser {
    method: Method,
    start: Vec<f64>,
    population: usize,
    seed: u64,
    /// The losses of each generation since the start.
    told: Vec<Vec<f64>>,
}

pub(super) struct Generation {
    pub points: Vec<Vec<f64>>,
    /// What they were drawn around: the best guess so far.
    pub centre: Vec<f64>,
}

impl Optimiser {
    pub fn new(method: Method, start: Vec<f64>, population: usize, seed: u64) -> Self {
        Self { method, start, population, seed, told: Vec::new() }
    }

    pub fn ask(&mut self) -> Generation {
        if self.method == Method::Random {
            let mut random = ChaCha8Rng::seed_from_u64(self.seed);
            random.set_stream(self.told.len() as u64);
            let mut point = || self.start.iter().map(|_| random::unit(&mut random)).collect();
            return Generation { centre: point(), points: (0..self.population).map(|_| point()).collect() };
        }
        let (generation, has_ended) = self.replay();
        if !has_ended && self.told.len() < LONGEST_RUN {
            return generation;
        }
        self.start = generation.centre.iter().map(|place| place.clamp(0.0, 1.0)).collect();
        self.seed = self.seed.wrapping_add(1);
        self.told.clear();
        self.replay().0
    }

    pub fn tell(&mut self, generation: &Generation, losses: impl Iterator<Item = f64>) {
        // Outside the cube nothing changes, so a slope has to lead back.
        let outside = |point: &[f64]| point.iter().map(|x| (x - x.clamp(0.0, 1.0)).abs()).sum::<f64>();
        self.told.push(
            generation.points.iter().zip(losses).map(|(point, loss)| loss + 0.1 * outside(point)).collect(),
        );
    }

    /// The library calls for one value at a time, whereas a generation is measured at once. So it is given the
    /// past again, which takes no time, and the points that it then calls for are noted. Also tells whether it
    /// has converged.
    fn replay(&self) -> (Generation, bool) {
        let (mut past, mut points) = (self.told.iter().flatten(), Vec::new());
        let answer = |point: &DVector<f64>| {
            past.next().copied().unwrap_or_else(|| {
                points.push(point.as_slice().to_vec());
                0.0
            })
        };
        let options = CMAESOptions::new(self.start.clone(), FIRST_STEP)
            .population_size(self.population)
            .seed(self.seed);
        let mut state = options.build(answer).expect("there are settings to search, and a population");
        let has_ended = self.told.iter().filter_map(|_| state.next()).count() > 0;
        let centre = state.mean().as_slice().to_vec();
        let _ = state.next();
        drop(state);
        (Generation { points, centre }, has_ended)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cma_es_closes_in_where_random_search_does_not() {
        let best = |method| {
            let mut optimiser = Optimiser::new(method, vec![0.5; 6], 8, 1);
            let loss = |point: &Vec<f64>| point.iter().map(|x| (x - 0.8) * (x - 0.8)).sum::<f64>();
            let mut best = f64::MAX;
            for _ in 0..20 {
                let generation = optimiser.ask();
                best = generation.points.iter().map(loss).fold(best, f64::min);
                optimiser.tell(&generation, generation.points.iter().map(loss));
            }
            best
        };
        assert!(best(Method::CmaEs) < 0.01 && best(Method::Random) > 0.02);
    }
}
