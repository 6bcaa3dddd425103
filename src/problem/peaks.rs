//! The tallest peak in a line of data, and what follows from it.

use super::scales::rough_noise;
use super::sizes::Series;
use super::spec::{Correlation, HyperpriorSpec, NoiseLaw, SignalPart};
use super::{Problem, Spec};
use crate::text::significant;

/// A sum of peak shapes is trusted only to this share of the tallest. Any finer, and real peaks need so many shapes that
/// chains cannot agree on them.
const MISFIT: f64 = 0.003;
/// A peak stands on the lowest data within this many blocks to either side. A line has this many, of at most this length.
const BLOCKS: (usize, usize, usize) = (10, 100, 100);
/// Data look like peaks on a baseline if the tallest is this many times the noise.
const CLEAR: f64 = 10.0;

/// Indices are among the data that are not gaps.
struct Tallest {
    /// Each is the median of three, so that a wild point is no peak.
    values: Vec<f64>,
    index: usize,
    base: f64,
    reach: usize,
    /// The height, and the rough noise level, as for a datum of weight 1.
    weighted_height: f64,
    noise: f64,
}

impl Tallest {
    fn of(series: Series) -> Option<Self> {
        let (data, weights) = (series.observed(series.values), series.observed(series.weights));
        let median = |three: &[f64]| three[1].clamp(three[0].min(three[2]), three[0].max(three[2]));
        let values: Vec<f64> = data.windows(3).map(median).collect();
        let length = (values.len() / BLOCKS.1).clamp(1, BLOCKS.2);
        let lowest = |values: &[f64]| values.iter().copied().fold(f64::INFINITY, f64::min);
        let lows: Vec<f64> = values.chunks(length).map(lowest).collect();
        let base = |index: usize| {
            let (block, last) = (index / length, lows.len() - 1);
            lowest(&lows[block.saturating_sub(BLOCKS.0)..=block])
                .max(lowest(&lows[block..=last.min(block + BLOCKS.0)]))
        };
        let heights = (0..values.len()).map(|index| (index, values[index] - base(index)));
        let (index, height) =
            heights.max_by(|a, b| a.1.total_cmp(&b.1)).filter(|(_, height)| *height > 0.0)?;
        let (base, weighted_height) = (base(index), height * weights[index + 1].sqrt());
        let noise = rough_noise(&Vec::from_iter(data.into_iter().zip(weights)))?;
        Some(Self { values, index, base, reach: BLOCKS.0 * length, weighted_height, noise })
    }

    fn level(&self, share: f64) -> f64 {
        self.base + share * (self.values[self.index] - self.base)
    }

    /// The number of points over which it is above this share of its height.
    fn width(&self, share: f64) -> f64 {
        let (above, (before, after)) =
            (|value: &&f64| **value > self.level(share), self.values.split_at(self.index));
        (before.iter().rev().take_while(above).count() + after.iter().take_while(above).count()) as f64
    }

    /// Whether it is clear, has no flat top, and stands among data that mostly lie low, unlike the crest of a wave.
    fn stands_on_a_baseline(&self) -> bool {
        let around = &self.values
            [self.index.saturating_sub(self.reach)..self.values.len().min(self.index + self.reach)];
        let low = around.iter().filter(|&&value| value < self.level(0.25)).count();
        self.weighted_height > CLEAR * self.noise
            && self.width(0.8) < 0.65 * self.width(0.2)
            && 2 * low > around.len()
    }
}

/// Where the noise is below the misfit of the peaks' shapes, and no key speaks of it, makes that misfit the least noise.
pub(super) fn allow_for_misfit(spec: &mut Spec, series: Series, notes: &mut Vec<String>) {
    let (has_lifetimes, noise) = (spec.has_lifetimes(), &mut spec.noise);
    let is_stated = noise.sd.is_some() || noise.hyperprior.is_some() || noise.correlation.is_some();
    if !spec.prior.has_peaks() || has_lifetimes || is_stated || noise.law == Some(NoiseLaw::Counts) {
        return;
    }
    let Some(tallest) =
        Tallest::of(series).filter(|tallest| tallest.noise < MISFIT * tallest.weighted_height)
    else {
        return;
    };
    // The misfit varies together over about a standard deviation of the peak, and the noise is added to it.
    let (least, deviation) = ((MISFIT * tallest.weighted_height).powi(2), tallest.width(0.6) / 2.0);
    let correlation = (-deviation.recip()).exp() * least / (least + tallest.noise.powi(2));
    noise.correlation = Some(Correlation::Given(vec![correlation]));
    noise.hyperprior = Some(HyperpriorSpec { bound: Some(least), ..HyperpriorSpec::default() });
    let height = tallest.level(1.0) - tallest.base;
    notes.push(format!(
        "No peak's shape is as exact as these data, so errors are taken to be at least {}% of the tallest, and correlated. \
         Peaks lower than about {} may be missed; to find them, leave the tall ones out with `data.range`.",
        100.0 * MISFIT,
        significant(3.0 * MISFIT * height, 2)
    ));
}

impl Problem {
    /// Whether x has the default parts, though the data look like peaks on a baseline.
    pub(crate) fn overlooks_peaks(&self) -> bool {
        let (likelihood, positions) =
            (self.model.likelihood(), self.layout.data.positions().unwrap_or_default());
        let series = Series {
            positions,
            values: likelihood.data(),
            weights: likelihood.stated_weights(),
            readout: None,
        };
        let usual = [SignalPart::Jumps, SignalPart::Kinks, SignalPart::Smooth];
        self.layout.direct
            && self.spec.prior.signal.as_deref() == Some(&usual)
            && !self.has_background()
            && Tallest::of(series).is_some_and(|tallest| tallest.stands_on_a_baseline())
    }
}
