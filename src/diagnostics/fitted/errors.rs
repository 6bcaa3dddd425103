//! The errors that new measurements would have.

use gibbous_samplers::mixing::median;
use gibbous_samplers::model::{Autoregression, Likelihood, NoiseState, ScaleMixture, Whitening};
use gibbous_samplers::{State, Stream, stream};
use rand::seq::{IndexedRandom, SliceRandom};

use crate::Result;
use crate::problem::Problem;
use crate::problem::spec::OperatorKind;

/// New measurements of each datum for each draw.
pub(super) const REPEATS: usize = 4;
/// A law is integrated in steps of this size in `asinh` of the error, and no further than this.
const STEP: f64 = 0.004;
const FURTHEST: f64 = 600.0;

pub(super) struct NewErrors<'a> {
    problem: &'a Problem,
    /// The likelihood as it would be with no gaps.
    complete: Likelihood,
    scales: Vec<f64>,
    gaps: Vec<usize>,
    /// Evenly spaced quantiles of the law, in place of draws from it, so that a limit has little Monte Carlo error.
    /// Each repeat has a run of them, shuffled.
    standard: Vec<f64>,
    whitening: Whitening,
    rng: Stream,
}

impl<'a> NewErrors<'a> {
    /// For this many `draws`.
    pub fn new(problem: &'a Problem, draws: usize) -> Result<Self> {
        let (likelihood, weights) = (problem.model().likelihood(), filled_weights(problem));
        let (mut standard, mut rng) =
            (quantiles(likelihood.mixture().map(|law| &**law), REPEATS * draws), stream(0, 0));
        standard.chunks_mut(draws).for_each(|run| run.shuffle(&mut rng));
        Ok(Self {
            problem,
            scales: weights.iter().map(|weight| weight.sqrt().recip()).collect(),
            gaps: (0..weights.len()).filter(|&row| !likelihood.is_observed(row)).collect(),
            complete: Likelihood::new(likelihood.data().to_vec(), weights, likelihood.variance())?
                .with_autoregression(likelihood.autoregression().cloned())?,
            standard,
            whitening: Whitening::default(),
            rng,
        })
    }

    /// Visits [`REPEATS`] new data sets about the `fit` of the draw with this number.
    ///
    /// A correlated error in a gap goes on from the errors before it. Elsewhere a new one starts afresh.
    pub fn measure(&mut self, draw: usize, state: &State, fit: &[f64], mut visit: impl FnMut(&[f64])) {
        let noise = &state.variances.noise;
        let (sd, mut errors) = (noise.variance.sqrt(), Vec::new());
        if !self.gaps.is_empty() && Autoregression::order(&noise.partials) > 0 {
            errors.resize(fit.len(), 0.0);
            self.problem.model().residuals(&state.signal, &state.variances, &mut errors);
            let typical = NoiseState { outlier_weights: Vec::new(), ..noise.clone() };
            self.complete.given(&typical).whitening(&mut self.whitening);
        }
        let mut data = fit.to_vec();
        for run in self.standard.chunks_exact(self.standard.len() / REPEATS) {
            let error = sd * run[draw];
            data.iter_mut()
                .zip(fit.iter().zip(&self.scales))
                .for_each(|(datum, (fit, scale))| *datum = fit + error * scale);
            for &row in if errors.is_empty() { &[][..] } else { &self.gaps } {
                let (innovation, mut past) =
                    (sd * self.standard.choose(&mut self.rng).expect("there are draws"), [0.0]);
                errors[row] = 0.0;
                self.whitening.add(row..row + 1, &errors[..=row], &mut past);
                errors[row] = (innovation - past[0]) / self.whitening.diagonal()[row];
                data[row] = fit[row] + errors[row];
            }
            if let Some(law) = self.problem.model().likelihood().counting() {
                data.iter_mut()
                    .zip(fit)
                    .for_each(|(datum, &fit)| *datum = law.draw(fit, noise.variance, &mut self.rng));
            }
            if let Some(readout) = self.problem.model().likelihood().readout() {
                data.iter_mut().for_each(|datum| *datum = readout.record(*datum));
            }
            visit(&data);
        }
    }
}

/// A gap has its own stated error, or else that of the datum before it. Under a matrix, whose rows need have no
/// order, it has the median one.
fn filled_weights(problem: &Problem) -> Vec<f64> {
    let (errors, weights) = (problem.stated_errors(), problem.model().likelihood().stated_weights());
    let observed = || weights.iter().copied().filter(|&weight| weight > 0.0);
    let ordered = problem.spec().operator.kind != Some(OperatorKind::Matrix);
    let mut usual = if ordered { observed().next().unwrap_or(1.0) } else { median(observed()) };
    let fill = |(row, &weight): (usize, &f64)| {
        if weight > 0.0 {
            usual = if ordered { weight } else { usual };
            return weight;
        }
        let stated = errors.get(row).filter(|&&error| error > 0.0).map(|error| error.powi(-2));
        stated.filter(|weight| weight.is_normal()).unwrap_or(usual)
    };
    weights.iter().enumerate().map(fill).collect()
}

/// The middles of an even `count` of slices of equal probability, rising. Without a `law` it is the normal one.
fn quantiles(law: Option<&dyn ScaleMixture>, count: usize) -> Vec<f64> {
    let density = |error: f64| match law {
        Some(law) => (law.log_normaliser() - 0.5 * law.deviance(error * error)).exp(),
        None => (-0.5 * error * error).exp() / std::f64::consts::TAU.sqrt(),
    };
    let slice = |at: f64| STEP * density((at + 0.5 * STEP).sinh()) * (at + 0.5 * STEP).cosh();
    let (mut at, mut below, mut next) = (0.0, 0.0, slice(0.0));
    let positive = (0..count / 2).map(|k| {
        let wanted = (k as f64 + 0.5) / count as f64;
        while below + next < wanted && at < FURTHEST {
            (at, below, next) = (at + STEP, below + next, slice(at + STEP));
        }
        (at + STEP * ((wanted - below) / next).min(1.0)).sinh()
    });
    let positive: Vec<f64> = positive.collect();
    positive.iter().rev().map(|error| -error).chain(positive.iter().copied()).collect()
}
