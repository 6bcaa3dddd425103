//! Each datum's weight, and what is known of the noise's level.

use std::sync::Arc;

use gibbous_samplers::model::{Autoregression, Likelihood, NoiseVariance, ScaleMixture, StudentT};

use super::keys::{given, positive, same_length, squared, unused};
use super::measurements::{EXTREME, Measurements};
use super::read::Source;
use super::scales::Scales;
use super::spec::{Correlation, HyperpriorSpec, LawKind, NoiseLaw, NoiseSpec, OperatorKind, ScaleSpec};
use super::{Arrays, Spec};
use crate::Result;
use crate::error::Fault;

/// The usual robust choice: tails heavy enough for outliers, with a finite variance.
const DEGREES_OF_FREEDOM: f64 = 4.0;
/// A learned autoregression may have one order for this many data, within these bounds. Noise that is averaged over
/// k samples needs the order k + 1: any lower one makes long sums seem more certain than they are.
const DATA_PER_ORDER: usize = 12;
const HIGHEST_ORDER: (usize, usize) = (4, 10);
/// Each stated coefficient widens the engine's band.
const MOST_COEFFICIENTS: usize = 32;
/// A count's variance is the mean of enough neighbours to hold this many, which fixes it to 10%.
const POOLED_COUNTS: f64 = 100.0;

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
    if *spec.noise.law.get_or_insert(NoiseLaw::Gaussian) == NoiseLaw::Counts {
        unused("data", &[("error", arrays.errors.is_some())], "counts, whose errors follow from their size")?;
        if let Some(i) = data.values.iter().position(|&count| count < 0.0) {
            let count = data.values[i];
            return Err(fault(
                i,
                "data.value",
                format!("a count cannot be {count}; give the raw counts, or another noise.law"),
            ));
        }
        if spec.operator.kind == Some(OperatorKind::Exponential) {
            drop_dead_channels(&data.values, &mut weights, notes);
        }
        weigh_counts(&data.values, data.shape.unwrap_or([1, weights.len()]), &mut weights);
    } else if let Some(errors) = &arrays.errors {
        same_length("data.error", "errors", errors.len(), arrays.values.len())?;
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

/// A photon counter records nothing outside its window. Zeros that begin too abruptly for chance are not data.
fn drop_dead_channels(counts: &[f64], weights: &mut [f64], notes: &mut Vec<String>) {
    const RUN: usize = 8;
    fn dead<'a>(counts: impl Iterator<Item = &'a f64> + Clone) -> usize {
        let zeros = counts.clone().take_while(|&&count| count == 0.0).count();
        let beside: f64 = counts.skip(zeros).take(RUN).sum();
        if zeros >= RUN && beside >= 2.0 * RUN as f64 { zeros } else { 0 }
    }
    let (leading, trailing) = (dead(counts.iter()), dead(counts.iter().rev()));
    weights[..leading].fill(0.0);
    weights[counts.len() - trailing..].fill(0.0);
    if leading + trailing > 0 {
        notes.push(format!(
            "The first {leading} and last {trailing} channels hold no counts, and are taken as unrecorded."
        ));
    }
}

/// Divides each weight by its expected count. Taking the count itself for that would favour those that fell low
/// by chance, and bias a faint signal down by a whole count.
fn weigh_counts(counts: &[f64], [rows, columns]: [usize; 2], weights: &mut [f64]) {
    // The counts and the number of data above and to the left of each corner.
    let mut sums = vec![[0.0; 2]; (rows + 1) * (columns + 1)];
    let corner = |i: usize, j: usize| i * (columns + 1) + j;
    for (k, (&count, &weight)) in counts.iter().zip(&*weights).enumerate() {
        let (i, j) = (k / columns, k % columns);
        let own = if weight > 0.0 { [count, 1.0] } else { [0.0; 2] };
        sums[corner(i + 1, j + 1)] = [0, 1].map(|c| {
            own[c] + sums[corner(i + 1, j)][c] + (sums[corner(i, j + 1)][c] - sums[corner(i, j)][c])
        });
    }
    for (k, weight) in weights.iter_mut().enumerate().filter(|(_, weight)| **weight > 0.0) {
        let (i, j) = (k / columns, k % columns);
        let pooled = |radius: usize| {
            let (top, bottom) = (i.saturating_sub(radius), rows.min(i + radius + 1));
            let (left, right) = (j.saturating_sub(radius), columns.min(j + radius + 1));
            let strip = |row: usize, c: usize| sums[corner(row, right)][c] - sums[corner(row, left)][c];
            [0, 1].map(|c| strip(bottom, c) - strip(top, c))
        };
        let mut radius = 0;
        while pooled(radius)[0] < POOLED_COUNTS && radius < rows.max(columns) {
            radius += 1 + radius / 2;
        }
        let [total, size] = pooled(radius);
        // An isolated peak is no chance excess over its neighbours.
        *weight = 1.0 / (total.max(1.0) / size).max(counts[k] - 3.0 * counts[k].sqrt());
    }
}

/// What `noise.correlation = "learned"` means for data at these positions.
pub(crate) fn learned_process(positions: &[f64]) -> Autoregression {
    let highest = (positions.len() / DATA_PER_ORDER).clamp(HIGHEST_ORDER.0, HIGHEST_ORDER.1);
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
            Some(Correlation::Learned) => return Ok(Some(learned_process(positions))),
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
            learned(self.hyperprior.get_or_insert_default(), scales)?
        };
        Ok(Likelihood::new(data, weights, variance)?.with_mixture(mixture))
    }
}

fn learned(hyperprior: &mut HyperpriorSpec, scales: &Scales) -> Result<NoiseVariance> {
    unused("noise.hyperprior", given!(hyperprior, bound), "the noise")?;
    if *hyperprior.law.get_or_insert(LawKind::InverseGamma) != LawKind::InverseGamma {
        return Err(
            Fault::Invalid.of("noise.hyperprior.law", r#"the noise's variance takes only "inverse-gamma""#)
        );
    }
    let shape = positive("noise.hyperprior.shape", *hyperprior.shape.get_or_insert(scales.noise_shape))?;
    match *hyperprior.scale.get_or_insert(ScaleSpec::Known(shape * scales.least_noise.powi(2))) {
        ScaleSpec::Known(scale) => {
            Ok(NoiseVariance::InverseGamma { shape, scale: positive("noise.hyperprior.scale", scale)? })
        }
        ScaleSpec::Learned { .. } => {
            Err(Fault::Invalid.of("noise.hyperprior.scale", "expected a number; it cannot be learned"))
        }
    }
}
