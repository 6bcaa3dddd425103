//! Errors that follow a stationary autoregression, stated by its partial autocorrelations.
//!
//! Any partial autocorrelations inside (−1, 1) give a stationary process (Barndorff-Nielsen and Schou 1973).

use nalgebra::DMatrix;
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::covariance::InverseFactor;
use crate::error::{Invalid, Result, Unsupported};
use crate::stream::Stream;

/// The bound on any learned partial autocorrelation. Nearer 1, noise cannot be told from a trend.
const STRONGEST: f64 = 0.96;
/// A process's last partial autocorrelation is at least this many standard errors from 0, or this far if that is less.
/// Such a non-local prior (Johnson and Rossell 2010) keeps chains on white noise at order 0, where sweeps are cheap.
const FAINTEST: (f64, f64) = (3.0, 0.2);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Autoregression {
    /// The step of the process at which each datum was read. Empty if they are consecutive.
    steps: Vec<usize>,
    partials: Partials,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
enum Partials {
    Given(Vec<f64>),
    /// Each order is half as likely as the one below, from 0. The first partial autocorrelation has a density
    /// that falls in a line from 0 to its bound, and each later one is uniform between its bounds. The last is
    /// no nearer to 0 than `faintest`, or than half its bound.
    Learned {
        highest_order: usize,
        #[serde(default)]
        faintest: f64,
    },
    /// They differ from row to row, as a covariance matrix has them.
    Varying(InverseFactor),
}

impl Autoregression {
    /// The order and the coefficients are learned, from this many `data`.
    pub fn learned(highest_order: usize, data: usize) -> Self {
        let faintest = (FAINTEST.0 / (data as f64).sqrt()).min(FAINTEST.1);
        Self { steps: Vec::new(), partials: Partials::Learned { highest_order, faintest } }
    }

    /// The correlations of a square `covariance` matrix, among the `observed` rows. Its diagonal belongs in the weights.
    pub fn of_covariance(covariance: &DMatrix<f64>, observed: &[usize]) -> Result<Self> {
        Ok(Self { steps: Vec::new(), partials: Partials::Varying(InverseFactor::new(covariance, observed)?) })
    }

    pub(super) fn holding(&self, partials: &[f64]) -> Self {
        Self {
            steps: self.steps.clone(),
            partials: Partials::Given(partials[..Self::order(partials)].to_vec()),
        }
    }

    pub(super) fn inverse_factor(&self) -> Option<&InverseFactor> {
        if let Partials::Varying(factor) = &self.partials { Some(factor) } else { None }
    }

    /// From how many errors before it each is predicted.
    pub(crate) fn reach(&self, partials: &[f64]) -> usize {
        self.inverse_factor().map_or(Self::order(partials), InverseFactor::order)
    }

    /// `eᵢ = Σₖ coefficients[k] · eᵢ₋₁₋ₖ + innovation`.
    pub fn given(coefficients: &[f64]) -> Result<Self> {
        let partials = Self::partials_of(coefficients).ok_or(Invalid::NotStationary)?;
        Ok(Self { steps: Vec::new(), partials: Partials::Given(partials) })
    }

    /// The coefficients of the process with these partial autocorrelations.
    pub(crate) fn coefficients(partials: &[f64]) -> Vec<f64> {
        let mut coefficients = Vec::with_capacity(partials.len());
        partials.iter().for_each(|&partial| extend_predictor(&mut coefficients, partial));
        coefficients
    }

    /// The inverse of that. `None` unless the process is stationary.
    pub(crate) fn partials_of(coefficients: &[f64]) -> Option<Vec<f64>> {
        let (mut coefficients, mut partials) = (coefficients.to_vec(), Vec::new());
        while let Some(partial) = coefficients.pop() {
            if partial.is_nan() || partial.abs() >= 1.0 {
                return None;
            }
            let mirrored = coefficients.iter().zip(coefficients.iter().rev());
            coefficients = mirrored.map(|(a, b)| (a + partial * b) / (1.0 - partial * partial)).collect();
            partials.insert(0, partial);
        }
        Some(partials)
    }

    /// For data at these positions, which must not fall.
    ///
    /// A step of the process is the lower quartile of their spacings. Each spacing counts as a whole number of
    /// steps, and as one at least, so that repeated readings follow one another.
    pub fn at(self, positions: &[f64]) -> Self {
        let spacings = || positions.windows(2).map(|pair| pair[1] - pair[0]);
        let mut distinct: Vec<f64> = spacings().filter(|&spacing| spacing > 0.0).collect();
        let quartile = distinct.len() / 4;
        let step = if distinct.is_empty() {
            1.0
        } else {
            *distinct.select_nth_unstable_by(quartile, f64::total_cmp).1
        };
        let mut steps = vec![0];
        spacings().for_each(|spacing| {
            steps.push(steps[steps.len() - 1] + (spacing / step).round().clamp(1.0, 1e6) as usize)
        });
        if steps.last() == Some(&(steps.len() - 1)) {
            steps.clear();
        }
        Self { steps, ..self }
    }

    /// The process for only these data.
    pub(super) fn select(&self, rows: &[usize]) -> Result<Self> {
        self.inverse_factor().map_or(Ok(()), |_| Err(Unsupported::PartOfCovariance))?;
        Ok(Self { steps: rows.iter().map(|&row| self.step(row)).collect(), ..self.clone() })
    }

    pub(super) fn fits(&self, data: usize) -> bool {
        (self.steps.is_empty() || self.steps.len() == data)
            && self.inverse_factor().is_none_or(|factor| factor.rows == data)
    }

    #[inline]
    pub(super) fn step(&self, row: usize) -> usize {
        self.steps.get(row).copied().unwrap_or(row)
    }

    pub fn is_from_covariance(&self) -> bool {
        self.inverse_factor().is_some()
    }

    pub fn is_learned(&self) -> bool {
        matches!(self.partials, Partials::Learned { .. })
    }

    /// The partial autocorrelations if they are given, and otherwise those of white noise.
    pub(super) fn start(&self) -> Vec<f64> {
        match &self.partials {
            Partials::Given(partials) => partials.clone(),
            Partials::Learned { highest_order, .. } => vec![0.0; *highest_order],
            Partials::Varying(_) => Vec::new(),
        }
    }

    /// The order of a process. Its later partial autocorrelations are exactly 0.
    pub fn order(partials: &[f64]) -> usize {
        partials.iter().rposition(|&partial| partial != 0.0).map_or(0, |last| last + 1)
    }

    /// The share of the variance that the past cannot predict.
    pub fn innovation_share(partials: &[f64]) -> f64 {
        partials.iter().map(|partial| 1.0 - partial * partial).product()
    }

    /// The greatest size of a learned partial autocorrelation after these: the share that they leave unpredictable.
    /// With more freedom, a long sine wave would be a better noise than it is a signal.
    pub(crate) fn bound(earlier: &[f64]) -> f64 {
        Self::innovation_share(earlier).min(STRONGEST)
    }

    /// The least size of a last partial autocorrelation, after these.
    pub(crate) fn faintest(&self, earlier: &[f64]) -> f64 {
        let Partials::Learned { faintest, .. } = self.partials else { return 0.0 };
        faintest.min(0.5 * Self::bound(earlier))
    }

    fn is_faint(&self, partials: &[f64]) -> bool {
        partials[..Self::order(partials)]
            .split_last()
            .is_some_and(|(last, earlier)| last.abs() < self.faintest(earlier))
    }

    /// The log prior density of learned partial autocorrelations, their order included, up to a constant.
    ///
    /// The first is not negative: a fit that follows the noise leaves residuals that alternate, and would pass them
    /// off as noise of that kind. Taking such noise for white only widens the intervals.
    pub(crate) fn log_prior(&self, partials: &[f64]) -> f64 {
        if self.is_faint(partials) {
            return f64::NEG_INFINITY;
        }
        let density = |k: usize| match Self::bound(&partials[..k]) {
            bound if k == 0 && partials[0] > 0.0 => 2.0 * (1.0 - partials[0] / bound).max(0.0) / bound,
            bound if k > 0 && partials[k].abs() < bound => 0.5 / bound,
            _ => 0.0,
        };
        (0..Self::order(partials)).map(|k| (0.5 * density(k)).ln()).sum()
    }

    /// Overwrites `partials` with a draw from their prior, if they are learned.
    pub(crate) fn draw(&self, partials: &mut [f64], rng: &mut Stream) {
        if !self.is_learned() {
            return;
        }
        loop {
            let order = rng.random::<u64>().trailing_ones() as usize;
            partials.fill(0.0);
            for k in 0..order.min(partials.len()) {
                let share =
                    if k == 0 { 1.0 - rng.random::<f64>().sqrt() } else { rng.random_range(-1.0..1.0) };
                partials[k] = share * Self::bound(&partials[..k]);
            }
            if order <= partials.len() && !self.is_faint(partials) {
                return;
            }
        }
    }

    /// The autocorrelations at the first `count` lags, from 0, by the recursion of Levinson and Durbin.
    pub fn autocorrelations(partials: &[f64], count: usize) -> Vec<f64> {
        let (mut correlations, mut coefficients) = (vec![1.0], Vec::new());
        for lag in 1..count {
            if let Some(&partial) = partials.get(lag - 1) {
                extend_predictor(&mut coefficients, partial);
            }
            correlations.push(coefficients.iter().zip(correlations.iter().rev()).map(|(a, b)| a * b).sum());
        }
        correlations
    }
}

/// Turns the best predictor from the last k errors into that from k + 1.
fn extend_predictor(coefficients: &mut Vec<f64>, partial: f64) {
    let count = coefficients.len();
    for k in 0..count.div_ceil(2) {
        let (near, far) = (coefficients[k], coefficients[count - 1 - k]);
        (coefficients[k], coefficients[count - 1 - k]) = (near - partial * far, far - partial * near);
    }
    coefficients.push(partial);
}
