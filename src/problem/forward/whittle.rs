//! A rough estimate of a kernel's widths, from the data's spectrum (Whittle 1953).
//!
//! The default prior's knots and the padding are laid out for the nominal operator, so it must be near the truth. If
//! the increments of x are white, the data's differences have the spectrum `θ |H(f)|² + σ² 4 sin²(πf)`, where H is the
//! kernel's transfer function. If x itself is white, as spikes are, the data's own spectrum is `θ |H(f)|² + σ²`.

use std::f64::consts::PI;

use gibbous_samplers::operator::{KernelRecipe, Parameter};
use realfft::RealFftPlanner;

use super::Inputs;
use super::search::scan;
use crate::Result;
use crate::problem::Spec;
use crate::problem::spec::{BackgroundKind, SignalPart};

/// Fewer points than this have no spectrum to speak of.
const FEWEST_POINTS: usize = 16;
/// Frequencies within this share of each other are pooled, and within the second at most, in cycles a step.
const BIN: (f64, f64) = (0.06, 0.01);
/// The share of each end that is tapered, so that a feature cut off there does not pass for a sharp one.
const TAPER: f64 = 0.05;
/// A baseline may hold this many cycles along the line, which then say nothing of the kernel.
const BASELINE_CYCLES: usize = 4;
/// The bounds on `ln(θ |H|² / σ²)` at the kernel's greatest gain.
const LOG_RATIOS: [f64; 2] = [-4.0, 26.0];

/// The periodogram of evenly spaced data if x is spiky, and else of their differences.
pub(super) struct Periodogram {
    bins: Vec<Bin>,
    step: f64,
    is_spiky: bool,
}

struct Bin {
    /// In cycles a step.
    frequency: f64,
    /// The mean of this many ordinates.
    power: f64,
    count: f64,
}

impl Periodogram {
    /// Of a line. Uneven positions and gaps are bridged by straight lines.
    pub fn of_line(spec: &Spec, inputs: &Inputs) -> Self {
        let (data, weights) = (inputs.data, inputs.weights);
        let observed = (0..weights.len()).filter(|&i| weights[i] > 0.0);
        let observed: Vec<_> = observed.map(|i| (data.positions[i], data.values[i])).collect();
        let mean =
            |repeats: &[(f64, f64)]| repeats.iter().map(|(_, b)| b).sum::<f64>() / repeats.len() as f64;
        let known: Vec<_> =
            observed.chunk_by(|a, b| a.0 == b.0).map(|same| (same[0].0, mean(same))).collect();
        if known.len() < FEWEST_POINTS {
            return Self::new(spec, [], 1.0);
        }
        let mut steps: Vec<f64> = known.windows(2).map(|pair| pair[1].0 - pair[0].0).collect();
        let (middle, span) = (steps.len() / 2, known[known.len() - 1].0 - known[0].0);
        let usual = *steps.select_nth_unstable_by(middle, f64::total_cmp).1;
        let count = ((span / usual).round() as usize).min(4 * known.len());
        let (step, mut k) = (span / count as f64, 0);
        let bridged = (0..=count).map(|j| {
            let place = known[0].0 + j as f64 * step;
            while k + 2 < known.len() && known[k + 1].0 <= place {
                k += 1;
            }
            let ((start, from), (end, to)) = (known[k], known[k + 1]);
            from + (to - from) * (place - start) / (end - start)
        });
        Self::new(spec, [bridged.collect()], step)
    }

    /// Of an image: down its columns, and along its rows. A gap takes the value before it.
    pub fn of_image(spec: &Spec, inputs: &Inputs, [rows, columns]: [usize; 2]) -> [Self; 2] {
        let line = |first: usize, stride: usize, count: usize| {
            let pixel = |k: usize| first + k * stride;
            let value = |k: usize| (inputs.weights[pixel(k)] > 0.0).then(|| inputs.data.values[pixel(k)]);
            let mut last = (0..count).find_map(value).unwrap_or(0.0);
            let filled = (0..count).map(|k| {
                last = value(k).unwrap_or(last);
                last
            });
            filled.collect()
        };
        [
            Self::new(spec, (0..columns).map(|j| line(j, columns, rows)), 1.0),
            Self::new(spec, (0..rows).map(|i| line(i * columns, 1, columns)), 1.0),
        ]
    }

    /// The mean over `lines` of one length.
    fn new(spec: &Spec, lines: impl IntoIterator<Item = Vec<f64>>, step: f64) -> Self {
        let spikes = spec.prior.signal.as_ref().is_some_and(|parts| parts.contains(&SignalPart::Spikes));
        let is_spiky = spikes || spec.prior.has_peaks() || spec.prior.order == Some(0);
        let (mut planner, mut powers, mut length, mut repeats) = (RealFftPlanner::new(), Vec::new(), 0, 0.0);
        for line in lines.into_iter().filter(|line| line.len() >= FEWEST_POINTS) {
            (length, repeats) = (line.len() - 1, repeats + 1.0);
            let trend = (line[length] - line[0]) / length as f64;
            let level = line.iter().sum::<f64>() / line.len() as f64;
            let taper = |j: usize| {
                let edge = (j.min(length - 1 - j) as f64 + 0.5) / (TAPER * length as f64).max(3.0);
                (0.5 * PI * edge.min(1.0)).sin().powi(2)
            };
            let term = |j: usize| if is_spiky { line[j + 1] - level } else { line[j + 1] - line[j] - trend };
            let mut tapered: Vec<_> = (0..length).map(|j| taper(j) * term(j)).collect();
            let transform = planner.plan_fft_forward(length);
            let mut spectrum = transform.make_output_vec();
            transform.process(&mut tapered, &mut spectrum).expect("the sizes match the plan");
            powers.resize(spectrum.len(), 0.0);
            powers.iter_mut().zip(spectrum).for_each(|(power, term)| *power += term.norm_sqr());
        }
        let has_baseline = spec.background_kind() == BackgroundKind::Smooth;
        let (mut bins, mut first) = (Vec::new(), if has_baseline { 1 + BASELINE_CYCLES } else { 1 });
        while first < powers.len() {
            let count = (BIN.0 * first as f64).min(BIN.1 * length as f64) as usize;
            let count = count.clamp(1, powers.len() - first);
            bins.push(Bin {
                frequency: (first as f64 + 0.5 * (count - 1) as f64) / length as f64,
                power: powers[first..first + count].iter().sum::<f64>() / (count as f64 * repeats),
                count: count as f64 * repeats,
            });
            first += count;
        }
        Self { bins, step, is_spiky }
    }

    /// Minus Whittle's log-likelihood, at the best θ and σ².
    pub fn misfit(&self, kernel: &KernelRecipe, values: &[f64]) -> Result<f64> {
        let mut weights = Vec::new();
        kernel.at(values)?.sample(0.0, self.step, &mut weights);
        let greatest = weights.iter().sum::<f64>().powi(2);
        let shapes = |bin: &Bin| {
            let noise = if self.is_spiky { 1.0 } else { 4.0 * (PI * bin.frequency).sin().powi(2) };
            (squared_gain(&weights, bin.frequency) / greatest, noise)
        };
        let shapes: Vec<_> = self.bins.iter().map(shapes).collect();
        let total: f64 = self.bins.iter().map(|bin| bin.count).sum();
        let at_ratio = |log_ratio: f64| {
            let (ratio, mut scaled, mut logs) = (log_ratio.exp(), 0.0, 0.0);
            for (bin, (signal, noise)) in self.bins.iter().zip(&shapes) {
                let expected = ratio * signal + noise;
                scaled += bin.count * bin.power / expected;
                logs += bin.count * expected.ln();
            }
            Ok(total * scaled.ln() + logs)
        };
        scan(at_ratio, LOG_RATIOS, 10, 9).map(|(_, least)| least)
    }
}

/// `|Σ weights[k] · exp(2πi · frequency · k)|²`, by Goertzel's recurrence.
fn squared_gain(weights: &[f64], frequency: f64) -> f64 {
    let (sin, cos) = (2.0 * PI * frequency).sin_cos();
    let (last, before) =
        weights.iter().fold((0.0, 0.0), |(last, before), weight| (weight + 2.0 * cos * last - before, last));
    (last - cos * before).powi(2) + (sin * before).powi(2)
}

/// Moves the nominal value of each parameter that is a size to where the kernels best explain their periodograms. Data
/// that have no spectrum leave it as it is.
pub(super) fn estimate(parameters: &mut [Parameter], seen: &[(&KernelRecipe, &Periodogram)]) -> Result<()> {
    let seen: Vec<_> = seen.iter().filter(|(_, data)| data.bins.iter().any(|bin| bin.power > 0.0)).collect();
    let mut values: Vec<f64> = parameters.iter().map(|parameter| parameter.nominal).collect();
    let is_size = |index: &usize| seen.iter().any(|(kernel, _)| kernel.is_size(*index));
    let sizes: Vec<usize> = (0..parameters.len()).filter(is_size).collect();
    // A second round lets the first of two sizes allow for the other.
    for index in sizes.repeat(sizes.len()) {
        // Even a uniform law is searched by ratios, since all of these numbers are scales.
        let scale = Parameter { logarithmic: true, ..parameters[index].clone() };
        let misfit = |share: f64| {
            values[index] = scale.at_share(share);
            seen.iter().map(|(kernel, data)| data.misfit(kernel, &values)).sum()
        };
        let steps = (4.0 * (scale.high / scale.low).ln()).clamp(4.0, 40.0) as u32;
        values[index] = scale.at_share(scan(misfit, [0.0, 1.0], steps, 6)?.0);
        parameters[index].nominal = values[index];
    }
    Ok(())
}
