//! The draws against the analytic Γ diagonal.
//!
//! Given its own variances, each draw of `x_j` is `N(x_MAP, Γ_jj)`. So the draws, standardised one by one, are
//! standard normal under any prior. Their mean, variance and tails have known Monte Carlo errors, even where
//! x has tails too heavy for its sample variance to have any.

use crate::checks::tails::{binomial_score, normal_above, normal_limit, variance_ratio_score};
use crate::checks::{GammaComparison, LEVEL, TWO_SDS};
use crate::credibility::{Finding, Topic};
use crate::problem::Layout;

/// The Gaussian posterior for one choice of the variances, on the user's grid.
pub(super) struct Conditional {
    pub mean: Vec<f64>,
    pub variance: Vec<f64>,
    pub relative_error: f64,
}

/// Sums over draws.
pub(super) struct Tally {
    points: Vec<PointSums>,
    /// Each draw's mean over points of the standardised square.
    mean_squares: Vec<f64>,
    relative_error: f64,
}

#[derive(Clone, Default)]
struct PointSums {
    drawn: Moments,
    conditional_mean: Moments,
    variance_sum: f64,
    standardised: Moments,
    previous: f64,
    lagged_products: f64,
    inside: u32,
    /// The spread was once too small beside the value for floating point to show it.
    unresolved: bool,
}

/// Sums of the values' distances from the first, which a large mean cannot swamp.
#[derive(Clone, Default)]
struct Moments {
    first: Option<f64>,
    sum: f64,
    squares: f64,
}

impl Moments {
    fn add(&mut self, value: f64) {
        let distance = value - *self.first.get_or_insert(value);
        self.sum += distance;
        self.squares += distance * distance;
    }

    fn mean(&self, count: f64) -> f64 {
        self.first.unwrap_or(0.0) + self.sum / count
    }

    fn variance(&self, count: f64) -> f64 {
        (self.squares / count - (self.sum / count).powi(2)).max(0.0)
    }
}

impl Tally {
    pub fn new(points: usize) -> Self {
        Self { points: vec![PointSums::default(); points], mean_squares: Vec::new(), relative_error: 0.0 }
    }

    pub fn add(&mut self, x: impl Iterator<Item = f64>, conditional: &Conditional) {
        let (mut squares, mut resolved) = (0.0, 0.0);
        let laws = conditional.mean.iter().zip(&conditional.variance);
        for ((point, x), (&mean, &variance)) in self.points.iter_mut().zip(x).zip(laws) {
            let sd = variance.sqrt();
            point.drawn.add(x);
            point.conditional_mean.add(mean);
            point.variance_sum += variance;
            point.unresolved |= sd <= 1e-12 * mean.abs();
            if !point.unresolved {
                let score = (x - mean) / sd;
                point.standardised.add(score);
                point.lagged_products += score * std::mem::replace(&mut point.previous, score);
                point.inside += u32::from(score.abs() <= 2.0);
                (squares, resolved) = (squares + score * score, resolved + 1.0);
            }
        }
        self.mean_squares.push(if resolved > 0.0 { squares / resolved } else { 1.0 });
        self.relative_error = self.relative_error.max(conditional.relative_error);
    }

    /// The errors of a point's mean, variance and share inside the envelope, in standard errors.
    fn errors(&self, point: &PointSums) -> [f64; 3] {
        let count = self.mean_squares.len() as f64;
        let (mean, variance) = (point.standardised.mean(count), point.standardised.variance(count));
        // A fresh x owes nothing to the last. A little memory is allowed for, but a stuck chain must fail.
        let memory =
            ((point.lagged_products / count - mean * mean) / variance.max(f64::MIN_POSITIVE)).clamp(0.0, 0.5);
        let draws = count * (1.0 - memory) / (1.0 + memory);
        let error = self.relative_error;
        [
            mean.abs() * draws.sqrt() / (1.0 + 2.0 * error),
            variance_ratio_score(variance + mean * mean, (2.0 / draws).sqrt(), error).abs(),
            if error > 0.0 { 0.0 } else { binomial_score(f64::from(point.inside) / count, TWO_SDS, draws) },
        ]
    }

    /// The error of the variance pooled over points, which shows a small fault that they all share.
    fn pooled_error(&self) -> f64 {
        let count = self.mean_squares.len() as f64;
        let mut moments = Moments::default();
        self.mean_squares.iter().for_each(|&square| moments.add(square));
        let mean = moments.mean(count);
        // The spread is itself estimated, and badly so from few draws.
        let error = (moments.variance(count) / count * (1.5 + 60.0 / count)).sqrt() / mean;
        variance_ratio_score(mean, error.max(1e-3), 0.3 * self.relative_error).abs()
    }

    /// `known` says that θ and σ² are given, and so the same for every draw.
    pub fn finish(self, layout: &Layout, known: bool) -> (GammaComparison, Finding) {
        let count = self.mean_squares.len() as f64;
        let resolved = || self.points.iter().enumerate().filter(|(_, point)| !point.unresolved);
        let mut worst = [(0.0, None), (self.pooled_error(), None), (0.0, None)];
        for (j, point) in resolved() {
            for (worst, error) in
                worst.iter_mut().zip(self.errors(point)).filter(|(worst, error)| *error > worst.0)
            {
                *worst = (error, Some(j));
            }
        }
        let comparisons = 3 * resolved().count() + 1;
        // A large image compares so few draws that the plain variance, or a median of ratios, would be far too low.
        let unbiased = |moments: &Moments| moments.variance(count) * count / (count - 1.0).max(1.0);
        let analytic = |point: &PointSums| point.variance_sum / count + unbiased(&point.conditional_mean);
        let ratios = resolved().map(|(_, point)| unbiased(&point.drawn) / analytic(point));
        let figures = GammaComparison {
            draws: self.mean_squares.len(),
            mean: self.points.iter().map(|point| point.conditional_mean.mean(count)).collect(),
            sd: self.points.iter().map(|point| analytic(point).sqrt()).collect(),
            sample_sd: self.points.iter().map(|point| unbiased(&point.drawn).sqrt()).collect(),
            variance_ratio: ratios.sum::<f64>() / resolved().count() as f64,
            inside: resolved().map(|(_, point)| f64::from(point.inside)).sum::<f64>()
                / (count * resolved().count() as f64),
            mean_error: worst[0].0,
            variance_error: worst[1].0,
            envelope_error: worst[2].0,
            limit: normal_limit(LEVEL / comparisons as f64),
        };

        let named = worst.into_iter().zip(["mean", "variance", "share inside the envelope"]);
        let ((error, point), what) = named.max_by(|a, b| a.0.0.total_cmp(&b.0.0)).expect("there are three");
        let p = (2.0 * comparisons as f64 * normal_above(error)).min(1.0);
        let finding = Finding::test(Topic::Gamma, p, error > figures.limit, |failed| {
            let formula = if known { "Γ" } else { "E[Γ(θ)] + Var(E[x | θ])" };
            let GammaComparison { variance_ratio, limit, .. } = figures;
            let found = format!("their variance is {variance_ratio:.3} times {formula}");
            let place = point.map_or("over all points".into(), |j| format!("at {}", layout.place(j)));
            match failed {
                false => format!(
                    "The draws agree with the closed form: {found}, and the worst of {comparisons} comparisons is off \
                     by {error:.1} Monte Carlo standard errors ({limit:.1} would pass)."
                ),
                true => format!(
                    "The draws disagree with the closed form: {found}, and the {what} {place} is off by {error:.1} \
                     Monte Carlo standard errors ({limit:.1} would pass). Do not use them. Sample again with another \
                     seed, and report a second failure as a bug."
                ),
            }
        });
        (figures, finding)
    }
}

#[cfg(test)]
mod tests {
    use gibbous_samplers::stream;
    use rand::RngExt;
    use rand_distr::StandardNormal;

    use super::*;
    use crate::problem::Problem;

    #[test]
    fn a_few_right_draws_have_a_variance_ratio_of_one() {
        const POINTS: usize = 4000;
        const DRAWS: usize = 5;
        let law = Conditional { mean: vec![0.0; POINTS], variance: vec![1.0; POINTS], relative_error: 0.0 };
        let (mut tally, mut rng) = (Tally::new(POINTS), stream(1, 0));
        (0..DRAWS).for_each(|_| tally.add((0..POINTS).map(|_| rng.sample(StandardNormal)), &law));
        let problem = Problem::builder()
            .values(Vec::from_iter((0..POINTS).map(|j| (j as f64).sqrt())))
            .build()
            .unwrap();
        let ratio = tally.finish(problem.layout(), true).0.variance_ratio;
        assert!((ratio - 1.0).abs() < 4.0 * (2.0 / ((DRAWS - 1) * POINTS) as f64).sqrt(), "{ratio}");
    }
}
