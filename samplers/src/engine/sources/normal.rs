//! A normal law of a few numbers, from its precision and the gradient of its log density at 0.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::stream::Stream;
use crate::variate::TruncatedNormal;

/// Beyond this many standard deviations, a bound changes nothing.
const FAR: f64 = 9.0;

#[derive(Default)]
pub(super) struct Normal {
    /// The rows of the precision's lower triangular root L, end to end.
    root: Vec<f64>,
    /// `Lᵀ` times the mean.
    pub standard_mean: Vec<f64>,
}

impl Normal {
    /// `precision` is asked only on and below the diagonal. `None` unless it is positive definite.
    pub fn set(
        &mut self,
        size: usize,
        precision: impl Fn(usize, usize) -> f64,
        gradient: impl Fn(usize) -> f64,
    ) -> Option<()> {
        let product = |one: &[f64], other: &[f64]| one.iter().zip(other).map(|(a, b)| a * b).sum::<f64>();
        self.root.clear();
        self.standard_mean.clear();
        for i in 0..size {
            let start = self.root.len();
            for j in 0..i {
                let entry = (precision(i, j) - product(&self.root[start..], self.row(j))) / self.row(j)[j];
                self.root.push(entry);
            }
            let row = &self.root[start..];
            let pivot =
                Some((precision(i, i) - product(row, row)).sqrt()).filter(|pivot| pivot.is_normal())?;
            self.standard_mean.push((gradient(i) - product(row, &self.standard_mean)) / pivot);
            self.root.push(pivot);
        }
        Some(())
    }

    #[inline]
    fn row(&self, i: usize) -> &[f64] {
        &self.root[i * (i + 1) / 2..][..=i]
    }

    fn size(&self) -> usize {
        self.standard_mean.len()
    }

    /// Of the root.
    pub fn log_determinant(&self) -> f64 {
        (0..self.size()).map(|i| self.row(i)[i].ln()).sum()
    }

    /// The part of entry k of `Lᵀ values` that comes from the later values.
    #[inline]
    fn ahead(&self, k: usize, values: &[f64]) -> f64 {
        (k + 1..self.size()).map(|i| self.row(i)[k] * values[i]).sum()
    }

    /// The log density of such `steps` as [`Normal::steps`] gives, up to a constant that depends on `kept`.
    pub fn log_density(&self, steps: &[f64], kept: f64) -> f64 {
        let error = |k: usize| {
            self.row(k)[k] * steps[k] + self.ahead(k, steps) - (1.0 - kept) * self.standard_mean[k]
        };
        self.log_determinant()
            - 0.5 * (0..self.size()).map(|k| error(k).powi(2)).sum::<f64>() / (1.0 - kept * kept)
    }

    /// A step from 0 that keeps the law, and the share `kept` of its distance from the mean.
    pub fn steps(&self, kept: f64, rng: &mut Stream) -> Vec<f64> {
        let (mut values, spread) = (vec![0.0; self.size()], (1.0 - kept * kept).sqrt());
        for k in (0..self.size()).rev() {
            let error = spread * rng.sample::<f64, _>(StandardNormal);
            values[k] =
                ((1.0 - kept) * self.standard_mean[k] + error - self.ahead(k, &values)) / self.row(k)[k];
        }
        values
    }

    /// Goes from the last of the `values` to the first, each given those after it and cut off at its `least`
    /// (Hajivassiliou, McFadden and Ruud 1996). With `rng` it draws them. Returns the log of the product of the
    /// probabilities that the cuts leave.
    pub fn pass(
        &self,
        values: &mut [f64],
        least: impl Fn(usize) -> f64,
        mut rng: Option<&mut Stream>,
    ) -> f64 {
        let mut log_mass = 0.0;
        for k in (0..self.size()).rev() {
            let (pivot, mean) = (self.row(k)[k], self.standard_mean[k] - self.ahead(k, values));
            let bound = pivot * least(k) - mean;
            let law = (bound > -FAR).then(|| TruncatedNormal::new(bound, f64::INFINITY));
            log_mass += law.map_or(0.0, |law| law.log_mass());
            if let Some(rng) = &mut rng {
                let error = match law {
                    Some(law) => law.quantile(rng.random()),
                    None => rng.sample(StandardNormal),
                };
                values[k] = ((mean + error) / pivot).max(least(k));
            }
        }
        log_mass
    }
}
