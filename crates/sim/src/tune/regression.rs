//! Gaussian process regression: what noisy runs say of one figure at any point of the unit cube.
//!
//! A value is a smooth function of the point, plus the luck of its seed, plus noise of its own.

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

/// The work grows with the cube of the samples, so only the latest count, and fewer still shape the kernel.
const MOST_SAMPLES: usize = 400;
const MOST_FITTED: usize = 128;
const FITTING_STEPS: usize = 20;
/// What is expected before any run, in the order of [`Kernel`]'s fields.
const TYPICAL_VARIANCES: [f64; 3] = [1.0, 0.03, 0.05];
const TYPICAL_SHARPNESS: f64 = 2.0;
/// Of each parameter's logarithm, around that of its typical value.
const PRIOR_VARIANCE: f64 = 2.25;
/// Keeps the covariance invertible when a point is run twice and there is no noise.
const LEAST_NOISE: f64 = 1e-6;

#[derive(Clone)]
pub(super) struct Sample {
    pub point: Vec<f64>,
    pub seed: u64,
    pub value: f64,
}

/// A normal distribution.
#[derive(Debug, Clone, Copy)]
pub(super) struct Belief {
    pub mean: f64,
    pub variance: f64,
}

pub(super) struct Regression {
    /// Of the values as they came. The samples hold them standardised.
    overall: Belief,
    samples: Vec<Sample>,
    kernel: Kernel,
    /// The Cholesky factor of the samples' covariance.
    factor: DMatrix<f64>,
    weights: DVector<f64>,
}

impl Regression {
    /// There must be a sample.
    pub fn new(mut samples: Vec<Sample>) -> Self {
        samples.drain(..samples.len().saturating_sub(MOST_SAMPLES));
        let overall = Belief { mean: values(&samples).mean(), variance: values(&samples).variance() };
        if samples.iter().all(|sample| sample.value == samples[0].value) {
            samples.truncate(1);
        }
        for sample in &mut samples {
            sample.value = (sample.value - overall.mean) / overall.variance.sqrt().max(1e-9);
        }
        let fitted = samples.iter().step_by(samples.len().div_ceil(MOST_FITTED));
        let kernel = Kernel::fit(&Vec::from_iter(fitted.cloned()));
        let factor = kernel.factorise(&samples);
        Self { weights: factor.solve(&values(&samples)), factor: factor.unpack(), overall, samples, kernel }
    }

    /// About the mean over all seeds.
    pub fn at(&self, point: &[f64]) -> Belief {
        let covariances = self.samples.iter().map(|sample| self.kernel.between(&sample.point, point).0);
        let mut covariances = DVector::from_iterator(self.samples.len(), covariances);
        let mean = covariances.dot(&self.weights);
        self.factor.solve_lower_triangular_unchecked_mut(&mut covariances);
        Belief {
            mean: self.overall.mean + mean * self.overall.variance.sqrt(),
            variance: (self.kernel.signal - covariances.norm_squared()).max(0.0) * self.overall.variance,
        }
    }

    /// The variance of one run around that mean.
    pub fn scatter(&self) -> f64 {
        (self.kernel.luck + self.kernel.noise) * self.overall.variance
    }
}

fn values(samples: &[Sample]) -> DVector<f64> {
    DVector::from_iterator(samples.len(), samples.iter().map(|sample| sample.value))
}

/// The variances of a value's three parts, and how fast the first changes.
struct Kernel {
    signal: f64,
    luck: f64,
    noise: f64,
    /// For each axis, the inverse square of its length scale.
    sharpness: Vec<f64>,
}

impl Kernel {
    /// The most probable one, by resilient backpropagation, which needs no step size.
    fn fit(samples: &[Sample]) -> Self {
        let typical = TYPICAL_VARIANCES.into_iter().chain(samples[0].point.iter().map(|_| TYPICAL_SHARPNESS));
        let typical: Vec<f64> = typical.map(libm::log).collect();
        let (mut logarithms, mut steps) = (typical.clone(), vec![0.0f64; typical.len()]);
        for _ in 0..FITTING_STEPS {
            let gradient = Self::from_logarithms(&logarithms).gradient(samples);
            for (at, (logarithm, step)) in logarithms.iter_mut().zip(&mut steps).enumerate() {
                let uphill = gradient[at] - (*logarithm - typical[at]) / PRIOR_VARIANCE;
                let length = match *step * uphill {
                    0.0 => 0.3,
                    0.0.. => (1.2 * step.abs()).min(1.0),
                    _ => 0.5 * step.abs(),
                };
                *step = length.copysign(uphill);
                *logarithm += *step;
            }
        }
        Self::from_logarithms(&logarithms)
    }

    fn from_logarithms(logarithms: &[f64]) -> Self {
        let values: Vec<f64> = logarithms.iter().copied().map(libm::exp).collect();
        Self { signal: values[0], luck: values[1], noise: values[2], sharpness: values[3..].to_vec() }
    }

    /// The Matérn 5/2 covariance, and its derivative by the squared distance.
    fn between(&self, a: &[f64], b: &[f64]) -> (f64, f64) {
        let along = |((a, b), sharpness): ((&f64, &f64), &f64)| (a - b) * (a - b) * sharpness;
        let r = (5.0 * a.iter().zip(b).zip(&self.sharpness).map(along).sum::<f64>()).sqrt();
        let decay = self.signal * libm::exp(-r);
        ((1.0 + r + r * r / 3.0) * decay, -5.0 / 6.0 * (1.0 + r) * decay)
    }

    fn factorise(&self, samples: &[Sample]) -> Cholesky<f64, Dyn> {
        let own_noise = self.noise + LEAST_NOISE * (self.signal + self.luck);
        let mut lower = DMatrix::from_diagonal_element(samples.len(), samples.len(), own_noise);
        for (i, a) in samples.iter().enumerate() {
            for (j, b) in samples[..=i].iter().enumerate() {
                let luck = if a.seed == b.seed { self.luck } else { 0.0 };
                lower[(i, j)] += self.between(&a.point, &b.point).0 + luck;
            }
        }
        Cholesky::new_unchecked(lower)
    }

    /// Of the values' log likelihood, by the logarithm of each parameter.
    fn gradient(&self, samples: &[Sample]) -> Vec<f64> {
        let factor = self.factorise(samples);
        let (weights, inverse) = (factor.solve(&values(samples)), factor.inverse());
        let mut gradient = vec![0.0; 3 + self.sharpness.len()];
        for (i, a) in samples.iter().enumerate() {
            for (j, b) in samples[..=i].iter().enumerate() {
                let pull = (weights[i] * weights[j] - inverse[(j, i)]) * if i == j { 0.5 } else { 1.0 };
                let (covariance, slope) = self.between(&a.point, &b.point);
                gradient[0] += pull * covariance;
                gradient[1] += if a.seed == b.seed { pull * self.luck } else { 0.0 };
                gradient[2] += if i == j { pull * self.noise } else { 0.0 };
                for (axis, sharpness) in self.sharpness.iter().enumerate() {
                    let apart = a.point[axis] - b.point[axis];
                    gradient[3 + axis] += pull * slope * sharpness * apart * apart;
                }
            }
        }
        gradient
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A parabola along the first of two axes, on eight seeds that each shift it by 0.1, up or down.
    fn samples() -> Vec<Sample> {
        let sample = |number: u64| {
            let point = vec![(number as f64 * 0.618).fract(), (number as f64 * 0.414).fract()];
            let luck = if number.is_multiple_of(2) { 0.1 } else { -0.1 };
            Sample { value: point[0] * point[0] + luck, point, seed: number % 8 }
        };
        (0..48).map(sample).collect()
    }

    #[test]
    fn the_luck_of_seeds_is_told_from_the_function() {
        let regression = Regression::new(samples());
        let (inside, far_away) = (regression.at(&[0.5, 0.3]), regression.at(&[3.0, 0.3]));
        assert!((inside.mean - 0.25).abs() < 0.01, "{inside:?}");
        assert!((0.07..0.13).contains(&regression.scatter().sqrt()), "{}", regression.scatter());
        assert!(far_away.variance > 10.0 * inside.variance);
    }

    #[test]
    fn the_gradient_is_that_of_the_likelihood() {
        let samples = samples();
        let likelihood = |logarithms: &[f64]| {
            let factor = Kernel::from_logarithms(logarithms).factorise(&samples);
            -0.5 * (values(&samples).dot(&factor.solve(&values(&samples))) + factor.ln_determinant())
        };
        let here = [0.2, -2.0, -3.0, 1.0, -0.5];
        for (at, slope) in Kernel::from_logarithms(&here).gradient(&samples).into_iter().enumerate() {
            let mut beside = here;
            beside[at] += 1e-6;
            assert!(
                ((likelihood(&beside) - likelihood(&here)) / 1e-6 - slope).abs() < 0.01,
                "parameter {at}"
            );
        }
    }
}
