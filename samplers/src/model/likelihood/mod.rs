//! The data, and their law given the noise-free fit.

mod autoregression;
mod counting;
mod covariance;
mod density;
mod gaussian_form;
mod intervals;
mod mixture;
mod readout;
mod state;
mod student;
mod variance;
mod whitened;
mod whitening;

use std::any::Any;
use std::sync::Arc;

pub use autoregression::Autoregression;
pub use counting::Counting;
pub use gaussian_form::GaussianForm;
pub use mixture::ScaleMixture;
use nalgebra::DMatrix;
pub use readout::Readout;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
pub(super) use state::NoiseBlock;
pub use state::NoiseState;
pub use student::StudentT;
pub use variance::NoiseVariance;
pub use whitening::Whitening;

use super::Extent;
use crate::error::{Invalid, Result, require_count};
use crate::mixing::median;

/// Datum i has an error of variance `σ² / weights[i]`, or under a scale mixture that squared scale.
///
/// The errors are independent, or once scaled to one size they follow an autoregression. A scale mixture is then
/// the law of its innovations. For [counts](Likelihood::with_counting) the normal law is only a stand-in.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Likelihood {
    #[serde(with = "crate::shared")]
    data: Arc<[f64]>,
    #[serde(with = "crate::shared")]
    weights: Arc<[f64]>,
    observed: usize,
    variance: NoiseVariance,
    #[serde(with = "crate::shared::optional")]
    mixture: Option<Arc<dyn ScaleMixture>>,
    #[serde(with = "crate::shared::optional")]
    autoregression: Option<Arc<Autoregression>>,
    #[serde(default, with = "crate::shared::optional")]
    readout: Option<Arc<Readout>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    counting: Option<Counting>,
}

impl Likelihood {
    /// Gaussian errors. `weights` are known relative precisions; a gap has weight 0, and any finite datum.
    pub fn new(data: Vec<f64>, weights: Vec<f64>, variance: NoiseVariance) -> Result<Self> {
        require_count("noise weights", weights.len(), data.len())?;
        require_finite(&data)?;
        if let Some(index) = weights.iter().position(|weight| !(weight.is_finite() && *weight >= 0.0)) {
            return Err(Invalid::Weight { index, value: weights[index] }.into());
        }
        let observed = weights.iter().filter(|&&weight| weight > 0.0).count();
        if observed == 0 {
            return Err(Invalid::Empty("data").into());
        }
        variance.validate()?;
        Ok(Self {
            data: data.into(),
            weights: weights.into(),
            observed,
            variance,
            mixture: None,
            autoregression: None,
            readout: None,
            counting: None,
        })
    }

    /// Gaussian errors of one size.
    pub fn white(data: Vec<f64>, variance: NoiseVariance) -> Result<Self> {
        let weights = vec![1.0; data.len()];
        Self::new(data, weights, variance)
    }

    /// Gives the errors another law, or with `None` the normal one.
    pub fn with_mixture(self, mixture: Option<Arc<dyn ScaleMixture>>) -> Self {
        Self { mixture, ..self }
    }

    /// Gives the data the Poisson law, with σ² as its dispersion. The weights should be about the inverses of their
    /// variances: they shape proposals and estimates, and σ² is learned from the errors in those units.
    pub fn with_counting(self, counting: Option<Counting>) -> Self {
        Self { counting, ..self }
    }

    pub fn counting(&self) -> Option<Counting> {
        self.counting
    }

    /// The same law, with σ² known.
    pub fn with_known_variance(self, variance: f64) -> Self {
        Self { variance: NoiseVariance::Known(variance), ..self }
    }

    /// Makes the errors autoregressive, or with `None` independent.
    pub fn with_autoregression(self, process: Option<Autoregression>) -> Result<Self> {
        if process.as_ref().is_some_and(|process| !process.fits(self.data.len())) {
            return Err(Invalid::Positions.into());
        }
        Ok(Self { autoregression: process.map(Arc::new), ..self })
    }

    pub(super) fn given_correlation(&self, partials: &[f64]) -> Self {
        let Some(process) = self.autoregression().filter(|process| process.is_learned()) else {
            return self.clone();
        };
        let noise = NoiseState { partials: partials.to_vec(), ..NoiseState::default() };
        let given = (!self.is_white(&noise)).then(|| Arc::new(process.holding(partials)));
        Self { variance: self.variance_given(&noise), autoregression: given, ..self.clone() }
    }

    /// Adds the covariance of its errors in the state `noise` to `sum`, but for the gaps.
    pub fn add_covariance(&self, noise: &NoiseState, sum: &mut DMatrix<f64>) {
        let m = self.data.len();
        let Some(whitening) = self.correlated(noise) else {
            let observed = (0..m).filter(|&i| self.is_observed(i));
            return observed.for_each(|i| sum[(i, i)] += noise.variance / self.weights[i]);
        };
        let mut root = DMatrix::identity(m, m);
        root.as_mut_slice().chunks_exact_mut(m).for_each(|column| whitening.invert(column));
        sum.gemm(noise.variance, &root, &root.transpose(), 1.0);
    }

    /// The same data and gaps, whose errors have just this `covariance`. σ² is then known to be `variance`.
    pub fn with_known_covariance(&self, covariance: &DMatrix<f64>, variance: f64) -> Result<Self> {
        let (m, known) = (self.data.len(), NoiseVariance::Known(variance));
        require_count("rows of the covariance", covariance.nrows(), m)?;
        require_count("columns of the covariance", covariance.ncols(), m)?;
        known.validate()?;
        let observed: Vec<_> = (0..m).filter(|&i| self.is_observed(i)).collect();
        let process = Autoregression::of_covariance(covariance, &observed)?;
        let weights = (0..m).map(|i| if self.is_observed(i) { variance / covariance[(i, i)] } else { 0.0 });
        Self { weights: weights.collect(), variance: known, counting: None, ..self.clone() }
            .with_autoregression(Some(process))
    }

    /// The same law for other data.
    pub fn with_data(&self, data: Vec<f64>) -> Result<Self> {
        require_count("data", data.len(), self.data.len())?;
        require_finite(&data)?;
        Ok(Self { data: data.into(), ..self.clone() })
    }

    /// The likelihood of its data and of this `repeat` of them together. Their means stand for both, and their
    /// differences go into the prior of σ². `None` unless the errors are independent and have no latent values.
    pub fn with_repeat(&self, repeat: &[f64]) -> Option<Self> {
        let pairs = || self.data.iter().zip(repeat);
        let squares: f64 =
            pairs().zip(&*self.weights).map(|((a, b), weight)| 0.5 * weight * (a - b).powi(2)).sum();
        (!self.has_latents() && self.autoregression.is_none() && repeat.len() == self.data.len()).then(|| {
            Self {
                data: pairs().map(|(a, b)| 0.5 * (a + b)).collect(),
                weights: self.weights.iter().map(|weight| 2.0 * weight).collect(),
                variance: self.variance.updated(self.observed, squares),
                counting: self.counting.map(Counting::doubled),
                ..self.clone()
            }
        })
    }

    /// The likelihood of these data alone.
    pub fn select(&self, rows: &[usize]) -> Result<Self> {
        let pick = |values: &[f64]| rows.iter().map(|&i| values[i]).collect();
        Self::new(pick(&self.data), pick(&self.weights), self.variance)?
            .with_mixture(self.mixture.clone())
            .with_counting(self.counting)
            .with_readout(self.readout().map(|readout| readout.select(rows)))
            .with_autoregression(self.autoregression().map(|process| process.select(rows)).transpose()?)
    }

    pub fn data(&self) -> &[f64] {
        &self.data
    }

    /// The data, or the latent readings that stand for them in `noise`.
    pub fn readings<'a>(&'a self, noise: &'a NoiseState) -> &'a [f64] {
        if noise.readings.is_empty() { &self.data } else { &noise.readings }
    }

    /// The known relative precisions, as they were stated.
    pub fn stated_weights(&self) -> &[f64] {
        &self.weights
    }

    pub fn variance(&self) -> NoiseVariance {
        self.variance
    }

    /// What is known of σ² beside this correlation. Where that is learned, the hyperprior is on the variance of the
    /// innovations. Otherwise noise-free data would drive it to its bound, to get below the least noise allowed.
    pub fn variance_given(&self, noise: &NoiseState) -> NoiseVariance {
        match self.variance {
            NoiseVariance::InverseGamma { shape, scale } if self.learns_correlation() => {
                NoiseVariance::InverseGamma {
                    shape,
                    scale: scale / Autoregression::innovation_share(&noise.partials),
                }
            }
            variance => variance,
        }
    }

    pub fn mixture(&self) -> Option<&Arc<dyn ScaleMixture>> {
        self.mixture.as_ref()
    }

    pub fn autoregression(&self) -> Option<&Autoregression> {
        self.autoregression.as_deref()
    }

    pub fn learns_correlation(&self) -> bool {
        self.autoregression().is_some_and(Autoregression::is_learned)
    }

    /// Whether the errors are independent in this state.
    pub fn is_white(&self, noise: &NoiseState) -> bool {
        self.autoregression().is_none_or(|process| process.reach(&noise.partials) == 0)
    }

    /// The number of data that are not gaps.
    pub fn observed(&self) -> usize {
        self.observed
    }

    pub fn is_observed(&self, i: usize) -> bool {
        self.weights[i] > 0.0
    }

    /// Overwrites the value at each gap with NaN.
    pub fn mark_gaps(&self, values: &mut [f64]) {
        (0..).zip(values).filter(|(i, _)| !self.is_observed(*i)).for_each(|(_, value)| *value = f64::NAN);
    }

    /// The scale of each datum's error, at this σ. It is NaN at a gap.
    pub fn error_scales(&self, noise_sd: f64) -> Vec<f64> {
        self.weights
            .iter()
            .map(|&weight| if weight > 0.0 { noise_sd / weight.sqrt() } else { f64::NAN })
            .collect()
    }

    /// Its unknowns at this σ², with no outliers and no correlation but what is given.
    pub fn state(&self, variance: f64) -> NoiseState {
        let latent = if self.has_latent_weights() { self.data.len() } else { 0 };
        let partials = self.autoregression().map_or(Vec::new(), Autoregression::start);
        let readings = if self.has_latent_readings() { self.data.to_vec() } else { Vec::new() };
        NoiseState { variance, outlier_weights: vec![1.0; latent], partials, readings }
    }

    /// Whether `noise` has all the latent values, which a stored run may have left out.
    pub fn is_whole(&self, noise: &NoiseState) -> bool {
        noise.outlier_weights.is_empty() != self.has_latent_weights()
            && noise.readings.is_empty() != self.has_latent_readings()
    }

    /// Whether the weights of its Gaussian form change from one sweep to the next.
    pub(crate) fn has_latent_weights(&self) -> bool {
        self.mixture.is_some()
    }

    /// Whether its weights or its data do, so that nothing computed from those can be kept.
    pub(crate) fn has_latents(&self) -> bool {
        self.has_latent_weights() || self.has_latent_readings()
    }

    pub(super) fn has_design_of(&self, other: &Self) -> bool {
        self.weights == other.weights
            && self.has_latent_weights() == other.has_latent_weights()
            && self.has_latent_readings() == other.has_latent_readings()
            && self.autoregression == other.autoregression
    }

    /// The data and the known weights of its Gaussian form.
    pub(super) fn independent_data(&self) -> (Arc<[f64]>, Arc<[f64]>) {
        (self.data.clone(), self.weights.clone())
    }

    /// Its state, if it has no unknowns.
    pub(crate) fn known_state(&self) -> Option<NoiseState> {
        self.variance.known().filter(|_| self.blocks().next().is_none()).map(|variance| self.state(variance))
    }

    /// Its unknowns, with their names, lengths and extents.
    pub(super) fn blocks(&self) -> impl Iterator<Item = (NoiseBlock, &'static str, usize, Extent)> {
        let learned = self.autoregression().filter(|process| process.is_learned());
        let order = learned.map_or(0, |process| process.start().len());
        let latent = if self.has_latent_weights() { self.data.len() } else { 0 };
        let readings = if self.has_latent_readings() { self.data.len() } else { 0 };
        [
            (NoiseBlock::Variance, "noise_variance", self.variance.is_learned().into(), Extent::Number),
            (NoiseBlock::OutlierWeights, "outlier_weights", latent, Extent::Data),
            (NoiseBlock::Partials, "noise_partial_correlations", order, Extent::Coefficients),
            (NoiseBlock::Readings, "readings", readings, Extent::Data),
        ]
        .into_iter()
        .filter(|block| block.2 > 0)
    }
}

/// The laws of errors that can be stored.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
enum Mixture {
    StudentT { degrees_of_freedom: f64 },
}

impl Serialize for dyn ScaleMixture {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        match (self as &dyn Any).downcast_ref::<StudentT>() {
            Some(law) => Mixture::StudentT { degrees_of_freedom: law.degrees_of_freedom() }.serialize(to),
            None => Err(ser::Error::custom("a custom law of errors has no stored form")),
        }
    }
}

impl<'de> Deserialize<'de> for Box<dyn ScaleMixture> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        let Mixture::StudentT { degrees_of_freedom } = Mixture::deserialize(from)?;
        Ok(Box::new(StudentT::new(degrees_of_freedom).map_err(de::Error::custom)?))
    }
}

/// Whether some of the errors with these relative precisions are over twice the median one, as at a peak of counts.
pub fn are_uneven(weights: &[f64]) -> bool {
    let observed = || weights.iter().copied().filter(|&weight| weight > 0.0);
    let least = 0.25 * median(observed());
    observed().any(|weight| weight < least)
}

fn require_finite(data: &[f64]) -> Result<()> {
    let index = data.iter().position(|datum| !datum.is_finite());
    index.map_or(Ok(()), |index| Err(Invalid::Datum { index, value: data[index] }.into()))
}
