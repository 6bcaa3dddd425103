//! Each datum's weight, and what is known of the noise's level.

use std::sync::Arc;

use gibbous_samplers::model::{Autoregression, Likelihood, NoiseVariance, ScaleMixture, StudentT};

use super::counts::{drop_dead_channels, gain_of};
use super::keys::{given, positive, same_length, squared, unused};
use super::measurements::{EXTREME, Measurements};
use super::read::Source;
use super::scales::Scales;
use super::spec::{Correlation, HyperpriorSpec, LawKind, NoiseLaw, NoiseSpec, PriorSpec, ScaleSpec};
use super::{Arrays, Spec};
use crate::Result;
use crate::error::Fault;

/// The usual robust choice: tails heavy enough for outliers, with a finite variance.
const DEGREES_OF_FREEDOM: f64 = 4.0;
/// A learned autoregression may have one order for this many data, within these bounds. Noise that is averaged over
/// k samples needs the order k + 1: any lower one makes long sums seem more certain than they are.
const DATA_PER_ORDER: usize = 12;
/// A stated prior keeps to the lower bound, since a higher order would take up all that the prior cannot draw.
const HIGHEST_ORDER: (usize, usize) = (4, 10);
/// Each stated coefficient widens the engine's band.
const MOST_COEFFICIENTS: usize = 32;

/// Relative precisions, with 0 at each gap.
pub(super) fn weights(
    spec: &mut Spec,
    arrays: &Arrays,
    data: &Measurements,
    source: &Source,
    notes: &mut Vec<String>,
) -> Result<Vec<f64>> {
    let fault = |i: usize, key: &str, cause: String| Fault::Data.at(source.place(data.rows[i]), key, cause);
    let mut weights: Vec<f64> = data.values.iter().map(|value| f64::from(!value.is_nan())).collect();
    if let Some(errors) = &arrays.errors {
        same_length("data.error", "errors", errors.len(), arrays.values.len())?;
        spec.noise.recognise_counts(&arrays.values, errors, notes);
    }
    spec.noise.law.get_or_insert(NoiseLaw::Gaussian);
    if let Some(camera) = spec.noise.camera()? {
        let has_others =
            arrays.errors.as_ref().is_some_and(|errors| gain_of(&arrays.values, errors).is_none());
        unused("data", &[("error", has_others)], "counts, whose errors follow from their size")?;
        if let Some(i) = data.values.iter().position(|&value| !camera.can_read(value)) {
            let count = data.values[i] - camera.offset;
            let advice = "give the raw counts, a camera's noise.read_sd, or another noise.law";
            return Err(fault(i, "data.value", format!("a count cannot be {count}; {advice}")));
        }
        if spec.has_lifetimes() {
            drop_dead_channels(&data.values, &mut weights, notes);
        }
        camera.weigh(&data.values, data.shape.unwrap_or([1, weights.len()]), &mut weights);
    } else if let Some(errors) = &arrays.errors {
        for (i, (weight, error)) in weights.iter_mut().zip(data.pick(errors)).enumerate() {
            // Instruments write 0 ± 0 for a point that they did not measure.
            if *weight == 0.0 || error.is_nan() || error == 0.0 && data.values[i] == 0.0 {
                *weight = 0.0;
            } else if (1.0 / EXTREME..EXTREME).contains(&error) {
                *weight = error.powi(-2);
            } else {
                let advice = "correct it, write NaN for a gap, or leave it out with data.range";
                return Err(fault(
                    i,
                    "data.error",
                    format!("a standard error must be positive and finite, not {error:e}; {advice}"),
                ));
            }
        }
    }
    match weights.iter().filter(|&&weight| weight == 0.0).count() {
        0 => {}
        gaps if gaps == weights.len() => {
            return Err(Fault::Data.because("there are no data: every value is a gap"));
        }
        1 => notes.push(format!("1 of the {} values is a gap, which the posterior fills.", weights.len())),
        gaps => {
            notes.push(format!("{gaps} of the {} values are gaps, which the posterior fills.", weights.len()))
        }
    }
    Ok(weights)
}

/// What `noise.correlation = "learned"` means for data at these positions, under this prior.
pub(crate) fn learned_process(positions: &[f64], prior: &PriorSpec) -> Autoregression {
    let most = if prior.is_single() { HIGHEST_ORDER.0 } else { HIGHEST_ORDER.1 };
    let highest = (positions.len() / DATA_PER_ORDER).clamp(HIGHEST_ORDER.0, most);
    placed(Autoregression::learned(highest, positions.len()), positions)
}

/// The rows of a matrix may be in no order of position, and then follow one another.
fn placed(process: Autoregression, positions: &[f64]) -> Autoregression {
    if !positions.is_empty() && positions.is_sorted() { process.at(positions) } else { process }
}

impl NoiseSpec {
    /// Settles the correlation of errors at these `positions`. It is `usually_learned` along with their level.
    pub(crate) fn autoregression(
        &mut self,
        usually_learned: bool,
        positions: &[f64],
        prior: &PriorSpec,
    ) -> Result<Option<Autoregression>> {
        const KEY: &str = "noise.correlation";
        if usually_learned {
            let stated = self.sd.is_some() || self.hyperprior.is_some() || self.law == Some(NoiseLaw::Counts);
            self.correlation.get_or_insert(if stated { Correlation::None } else { Correlation::Learned });
        }
        let process = match &self.correlation {
            None | Some(Correlation::None) => return Ok(None),
            _ if positions.is_empty() => {
                return Err(Fault::Conflict.of(KEY, "it applies only to a line, and not to an image"));
            }
            Some(Correlation::Learned) => return Ok(Some(learned_process(positions, prior))),
            Some(Correlation::Given(coefficients))
                if !(1..=MOST_COEFFICIENTS).contains(&coefficients.len()) =>
            {
                let cause =
                    format!("expected 1 to {MOST_COEFFICIENTS} coefficients, not {}", coefficients.len());
                return Err(Fault::Invalid.of(KEY, cause));
            }
            Some(Correlation::Given(coefficients)) => {
                Autoregression::given(coefficients).map_err(|cause| Fault::Invalid.of(KEY, cause))?
            }
        };
        Ok(Some(placed(process, positions)))
    }

    pub(super) fn likelihood(
        &mut self,
        data: Vec<f64>,
        weights: Vec<f64>,
        scales: &Scales,
    ) -> Result<Likelihood> {
        let mixture: Option<Arc<dyn ScaleMixture>> = if self.law == Some(NoiseLaw::Student) {
            let degrees_of_freedom = *self.degrees_of_freedom.get_or_insert(DEGREES_OF_FREEDOM);
            Some(Arc::new(StudentT::new(positive("noise.degrees_of_freedom", degrees_of_freedom)?)?))
        } else {
            unused("noise", given!(self, degrees_of_freedom), r#"any noise.law but "student""#)?;
            None
        };
        let variance = if let Some(sd) = self.sd {
            unused("noise", given!(self, hyperprior), "noise whose sd is given")?;
            NoiseVariance::Known(squared("noise.sd", sd)?)
        } else {
            // Counts may scatter more than Poisson's law says, but a fit must not make them scatter less.
            let bound = (self.law == Some(NoiseLaw::Counts)).then_some(1.0);
            learned(
                self.hyperprior.get_or_insert(HyperpriorSpec { bound, ..HyperpriorSpec::default() }),
                scales,
            )?
        };
        Ok(Likelihood::new(data, weights, variance)?.with_mixture(mixture))
    }
}

fn learned(hyperprior: &mut HyperpriorSpec, scales: &Scales) -> Result<NoiseVariance> {
    if *hyperprior.law.get_or_insert(LawKind::InverseGamma) != LawKind::InverseGamma {
        return Err(
            Fault::Invalid.of("noise.hyperprior.law", r#"the noise's variance takes only "inverse-gamma""#)
        );
    }
    let shape = positive("noise.hyperprior.shape", *hyperprior.shape.get_or_insert(scales.noise_shape))?;
    match *hyperprior.scale.get_or_insert(ScaleSpec::Known(shape * scales.least_noise.powi(2))) {
        ScaleSpec::Known(scale) => {
            let scale = positive("noise.hyperprior.scale", scale)?;
            Ok(match hyperprior.bound {
                None | Some(0.0) => NoiseVariance::InverseGamma { shape, scale },
                Some(least) => {
                    NoiseVariance::Bounded { shape, scale, least: positive("noise.hyperprior.bound", least)? }
                }
            })
        }
        ScaleSpec::Learned { .. } => {
            Err(Fault::Invalid.of("noise.hyperprior.scale", "expected a number; it cannot be learned"))
        }
    }
}
