//! Proposals for the autoregression that depend on the residuals alone.
//!
//! One has all its coefficients normal about Burg's estimates, with their large-sample covariance. That seldom keeps
//! within the prior's narrow bounds after a strong first partial autocorrelation, so the other draws the later ones there.

use rand::RngExt;
use rand_distr::StandardNormal;

use crate::model::Autoregression;
use crate::moves::metropolis::log_normal;
use crate::simd::{add_scaled, dot};
use crate::stream::Stream;
use crate::variate::TruncatedNormal;

/// It is this many times as wide as the standard errors.
const SLACK: f64 = 1.1;
/// An estimate keeps clear of ±1, where the evidence for its order would be infinite.
const STRONGEST: f64 = 0.99;
/// About the prior odds of one more order, over the standard error of its partial autocorrelation.
const OCCAM: f64 = 0.7;
/// The orders are proposed with their rough probabilities to this power, and each with at least this weight.
const TEMPERING: f64 = 0.6;
const LEAST_WEIGHT: f64 = 0.01;
/// The greatest log odds with which one sign is proposed.
const SURE: f64 = 5.0;

pub(super) struct Guess {
    partials: Vec<f64>,
    /// For each order from 0, a weight that roughly follows its posterior probability.
    weights: Vec<f64>,
    std_dev: f64,
}

impl Guess {
    /// From `count` errors of one size, with 0 at any gap. They are spent.
    pub fn new(process: &Autoregression, highest_order: usize, errors: &mut [f64], count: f64) -> Self {
        let (partials, std_dev) = (burg(errors, highest_order), SLACK / count.sqrt());
        let (mut log_odds, mut logs) = (0.0, vec![0.0]);
        for (k, &partial) in partials.iter().enumerate() {
            log_odds += (OCCAM * std_dev).ln() - 0.5 * count * (-partial * partial).ln_1p();
            let shortfall = (process.faintest(&partials[..k]) - partial.abs()).max(0.0) / std_dev;
            logs.push(log_odds - 0.5 * shortfall * shortfall);
        }
        let most = logs.iter().copied().fold(0.0, f64::max);
        let weights = logs.iter().map(|log| LEAST_WEIGHT + (TEMPERING * (log - most)).exp()).collect();
        Self { partials, weights, std_dev }
    }

    fn draw_order(&self, rng: &mut Stream) -> usize {
        let mut left = rng.random::<f64>() * self.weights.iter().sum::<f64>();
        let passed = self.weights[..self.partials.len()].iter().take_while(|&weight| {
            left -= weight;
            left > 0.0
        });
        passed.count()
    }

    /// Gives `partials` another order, and draws them afresh from some lag on. Returns the log ratio of the proposals.
    pub fn redraw_tail(&self, process: &Autoregression, partials: &mut [f64], rng: &mut Stream) -> f64 {
        let (before, order) = (Autoregression::order(partials), self.draw_order(rng));
        let kept = rng.random_range(0..=before.min(order));
        let log_back = self.tail(process, &mut partials[..before], kept, None);
        partials[kept..].fill(0.0);
        log_back - self.tail(process, &mut partials[..order], kept, Some(rng))
    }

    /// The log density of this order, and of the partials after the `kept` ones. With `rng` it draws those.
    fn tail(
        &self,
        process: &Autoregression,
        partials: &mut [f64],
        kept: usize,
        mut rng: Option<&mut Stream>,
    ) -> f64 {
        let mut sum = self.weights[partials.len()].ln();
        for k in kept..partials.len() {
            let least = if k + 1 == partials.len() { process.faintest(&partials[..k]) } else { 0.0 };
            let (most, standard) = (Autoregression::bound(&partials[..k]), |partial| {
                (partial - self.partials[k]) / self.std_dev
            });
            let sides = [[least, most], [-most, -least]]
                .map(|[low, high]| TruncatedNormal::new(standard(low), standard(high)));
            let odds = if k == 0 {
                0.0
            } else {
                (sides[1].log_mass() - sides[0].log_mass()).clamp(-SURE, SURE).exp()
            };
            if let Some(rng) = &mut rng {
                let side = sides[usize::from(rng.random_bool(odds / (1.0 + odds)))];
                partials[k] = self.partials[k] + self.std_dev * side.quantile(rng.random());
            }
            let (side, chance) = if partials[k] < 0.0 { (sides[1], odds) } else { (sides[0], 1.0) };
            sum += (chance / (1.0 + odds) / self.std_dev).ln() + side.log_density(standard(partials[k]));
        }
        sum
    }

    /// Partial autocorrelations up to their order. `None` if the process that was drawn is not stationary.
    pub fn draw(&self, rng: &mut Stream) -> Option<Vec<f64>> {
        let order = self.draw_order(rng);
        let mut coefficients = Autoregression::coefficients(&self.partials[..order]);
        for k in 0..order {
            let (direction, std_dev) = self.direction(k, order);
            add_scaled(&mut coefficients[..=k], std_dev * rng.sample::<f64, _>(StandardNormal), &direction);
        }
        Autoregression::partials_of(&coefficients)
    }

    /// Of the order and the partial autocorrelations, up to a constant.
    pub fn log_density(&self, partials: &[f64]) -> f64 {
        let order = Autoregression::order(partials);
        let mut errors = Autoregression::coefficients(&partials[..order]);
        add_scaled(&mut errors, -1.0, &Autoregression::coefficients(&self.partials[..order]));
        let mut sum = self.weights[order].ln();
        for k in (0..order).rev() {
            let ((direction, std_dev), size) = (self.direction(k, order), errors[k]);
            add_scaled(&mut errors[..=k], -size, &direction);
            // The determinant of this step from partial autocorrelations to coefficients.
            let log_jacobian =
                k.div_ceil(2) as f64 * (-partials[k]).ln_1p() + (k / 2) as f64 * partials[k].ln_1p();
            sum += log_normal(size, std_dev) + log_jacobian;
        }
        sum
    }

    /// The coefficients' errors are independent along the backward prediction filters. This is the one of order k.
    fn direction(&self, k: usize, order: usize) -> (Vec<f64>, f64) {
        let filter =
            Autoregression::coefficients(&self.partials[..k]).into_iter().rev().map(|weight| -weight);
        let share = Autoregression::innovation_share(&self.partials[k..order]);
        (filter.chain([1.0]).collect(), self.std_dev * share.sqrt())
    }
}

/// The first `count` partial autocorrelations of errors that are spent. The first is not negative.
fn burg(forward: &mut [f64], count: usize) -> Vec<f64> {
    let mut backward = forward.to_vec();
    let partial = |lag: usize| {
        let forward = forward.get_mut(lag..).unwrap_or_default();
        let backward = &mut backward[..forward.len()];
        let squares = (dot(forward, forward) + dot(backward, backward)).max(f64::MIN_POSITIVE);
        let least = if lag == 1 { 0.0 } else { -STRONGEST };
        let partial = (2.0 * dot(forward, backward) / squares).clamp(least, STRONGEST);
        forward.iter_mut().zip(backward).for_each(|(f, b)| (*f, *b) = (*f - partial * *b, *b - partial * *f));
        partial
    };
    (1..=count).map(partial).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stream::stream;

    /// The mean of the inverse density over the draws in a box is that box's volume.
    #[test]
    fn the_density_is_that_of_the_draws() {
        const DRAWS: usize = 1_000_000;
        let guess = Guess {
            partials: vec![0.6, -0.5, 0.4, 0.5],
            weights: vec![0.0, 0.0, 0.0, 0.0, 1.0],
            std_dev: 0.1,
        };
        let rng = &mut stream(1, 0);
        let is_inside = |partials: &Vec<f64>| {
            partials.iter().zip(&guess.partials).all(|(drawn, centre)| (drawn - centre).abs() < 0.1)
        };
        let inverse = |_| {
            guess.draw(rng).filter(is_inside).map_or(0.0, |partials| (-guess.log_density(&partials)).exp())
        };
        let inverses: Vec<f64> = (0..DRAWS).map(inverse).collect();
        let (mean, error) =
            (inverses.iter().sum::<f64>() / DRAWS as f64, dot(&inverses, &inverses).sqrt() / DRAWS as f64);
        assert!((mean - 0.2f64.powi(4)).abs() < 4.0 * error && error < 0.02 * mean, "{mean} ± {error}");
    }
}
