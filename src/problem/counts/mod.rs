//! Data that are counts, or a camera's readings of them.

mod expected;

use std::collections::HashSet;

use rand::RngExt;
use rand_distr::{Poisson, StandardNormal};

use self::expected::expected_variances;
use super::keys::{finite, given, positive, unused};
use super::spec::{NoiseLaw, NoiseSpec};
use crate::error::Fault;
use crate::text::significant;
use crate::{Error, Result};
use gibbous_samplers::Stream;
use gibbous_samplers::model::{Counting, Model};

/// A stated error is the root of a count if their squares agree to this share, which allows for three digits.
const ROUNDING: f64 = 0.015;
/// Fewer different values than this may agree by chance.
const FEWEST_VALUES: usize = 3;

/// On a line whose counts are all above this, the normal law is as good, and lets the baseline be integrated out.
const PLENTY: f64 = 100.0;

/// A reading is `offset + gain × count`, with a normal error of `read_sd`.
pub(crate) struct Camera {
    gain: f64,
    pub offset: f64,
    read_sd: f64,
}

impl NoiseSpec {
    /// `None` unless the data are counts.
    pub(crate) fn camera(&self) -> Result<Option<Camera>> {
        if self.law != Some(NoiseLaw::Counts) {
            return unused("noise", given!(self, gain, offset, read_sd), r#"any noise.law but "counts""#)
                .map(|()| None);
        }
        let read_sd = finite("noise.read_sd", self.read_sd.unwrap_or(0.0))?;
        if read_sd < 0.0 {
            return Err(Fault::Invalid.of("noise.read_sd", format!("expected 0 or more, not {read_sd}")));
        }
        let gain = positive("noise.gain", self.gain.unwrap_or(1.0))?;
        Ok(Some(Camera { gain, offset: finite("noise.offset", self.offset.unwrap_or(0.0))?, read_sd }))
    }

    /// Takes the data for counts if no key says otherwise, and their `errors` are those of counts.
    pub(super) fn recognise_counts(&mut self, values: &[f64], errors: &[f64], notes: &mut Vec<String>) {
        let keys = given!(self, law, correlation, covariance, limits, step, gain, offset, read_sd);
        let Some(gain) = gain_of(values, errors).filter(|_| keys.iter().all(|(_, given)| !given)) else {
            return;
        };
        (self.law, self.gain) = (Some(NoiseLaw::Counts), Some(gain).filter(|&gain| gain != 1.0));
        let unit = self.gain.map(|gain| format!(" in units of {}", significant(gain, 3))).unwrap_or_default();
        notes.push(format!(
            "The errors are the square roots of the values{unit}, so the data are taken as counts, zeros included. To take \
             them as they stand, use `noise.law=gaussian`."
        ));
    }
}

/// The size of one count, if each error is the root of its count. That of a zero may be written as 0 or 1.
pub(super) fn gain_of(values: &[f64], errors: &[f64]) -> Option<f64> {
    let pairs = || values.iter().zip(errors).filter(|(value, error)| !value.is_nan() && !error.is_nan());
    let gain = pairs().max_by(|a, b| a.0.total_cmp(b.0)).map(|(value, error)| error * error / value)?;
    let gain = if (gain - 1.0).abs() < ROUNDING { 1.0 } else { gain };
    let is_root = |(value, error): (&f64, &f64)| {
        let (count, square) = (value / gain, (error / gain).powi(2));
        (square - count).abs() <= ROUNDING * count || count == 0.0 && (square - 1.0).abs() <= ROUNDING
    };
    let distinct = || {
        pairs().filter(|(value, _)| **value > 0.0).map(|(value, _)| value.to_bits()).collect::<HashSet<_>>()
    };
    (gain > 0.0 && pairs().all(is_root) && distinct().len() >= FEWEST_VALUES).then_some(gain)
}

impl Camera {
    /// Whether it can give this reading.
    pub fn can_read(&self, value: f64) -> bool {
        self.read_sd > 0.0 || value.is_nan() || value >= self.offset
    }

    /// A reading whose mean is this far above the offset.
    pub fn draw(&self, mean: f64, rng: &mut Stream) -> Result<f64> {
        // A blur by Fourier transform leaves zeros a little negative.
        let counts = (mean > 0.0).then(|| Poisson::new(mean / self.gain)).transpose();
        let counts =
            counts.map_err(|cause| Error::argument(format!("cannot draw {mean:e} counts: {cause}")))?;
        let reading = self.offset + self.gain * counts.map_or(0.0, |counts| rng.sample(counts));
        Ok(if self.read_sd > 0.0 {
            reading + self.read_sd * rng.sample::<f64, _>(StandardNormal)
        } else {
            reading
        })
    }

    /// The model with the Poisson law in place of its normal stand-in, if an engine takes that.
    pub fn count_exactly(&self, model: Model, image: bool) -> Result<Model> {
        let (likelihood, law) = (model.likelihood(), Counting::new(self.gain, self.read_sd)?);
        let is_low = |i: usize| likelihood.is_observed(i) && law.counts(model.data()[i]) <= PLENTY;
        let matters = image || (0..model.data().len()).any(is_low);
        if !(matters
            && model.has_sources()
            && likelihood.autoregression().is_none()
            && likelihood.readout().is_none())
        {
            return Ok(model);
        }
        Ok(model.with_likelihood(likelihood.clone().with_counting(Some(law)))?)
    }

    /// Divides each weight by the variance of its reading.
    pub fn weigh(&self, values: &[f64], shape: [usize; 2], weights: &mut [f64]) {
        // Read noise acts like so many more counts (Snyder, Helstrom, Lanterman, Faisal and White 1995).
        let count =
            |value: &f64| ((value - self.offset) / self.gain + (self.read_sd / self.gain).powi(2)).max(0.0);
        let variances = expected_variances(&Vec::from_iter(values.iter().map(count)), shape, weights);
        weights
            .iter_mut()
            .zip(variances)
            .for_each(|(weight, variance)| *weight /= variance * self.gain * self.gain);
    }
}

/// A photon counter records nothing outside its window. Zeros that begin too abruptly for chance are not data.
pub(super) fn drop_dead_channels(counts: &[f64], weights: &mut [f64], notes: &mut Vec<String>) {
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
