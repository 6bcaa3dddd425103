//! Steps for the shapes of peaks.
//!
//! Overlapping peaks can trade width, skew and size along narrow ridges. So beside a random walk, the fit is made
//! linear in all their numbers at once, and a step is drawn from that Gauss–Newton law (Gamerman 1997).

use std::ops::Range;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::exchange::BREADTH;
use super::normal::Normal;
use super::residual::Column;
use super::scene::{Scene, Source};
use crate::model::Peak;
use crate::moves::metropolis::accepts;
use crate::stream::Stream;

/// A size, and the marks.
const NUMBERS: usize = 1 + Peak::MARKS;
/// About how far each mark can move before the fit is no longer linear in it. The centre's is in widths.
const LINEAR: [f64; Peak::MARKS] = [0.5, 0.3, 0.4, 0.2];
/// Derivatives are differences over this share of that.
const DIFFERENCE: f64 = 1e-3;
/// A random walk's steps lie between these multiples of it.
const WALK: (f64, f64) = (0.01, 3.0);
/// A Gauss–Newton step keeps one of these shares of its distance from the optimum.
const PERSISTENCE: [f64; 4] = [0.0, 0.0, 0.7, 0.95];
/// The most peaks that step together.
pub(super) const CLUSTER: usize = 3;

fn units(peak: Peak) -> [f64; Peak::MARKS] {
    let [along, wider, skew, wings] = LINEAR;
    [along * peak.width, wider, skew, wings]
}

impl Scene<'_> {
    /// `None` if the prior rules that peak out, or if its site belongs to a source beyond these `leaving` ones.
    fn reshaped(&self, kind: usize, peak: Peak, leaving: Range<usize>) -> Option<Source> {
        let site = peak.site(self.taken[kind].len(), self.kinds[kind].widths()?)?;
        let is_free = !self.taken[kind][site] || leaving.contains(&self.index_of(kind, site));
        is_free.then(|| self.source(kind, site, Some(peak)))
    }

    /// A step for some of the marks of the peak at `index`.
    pub fn walk(&mut self, index: usize, rng: &mut Stream) -> Option<()> {
        let (kind, peak) = (self.sources[index].kind, self.sources[index].peak?);
        let (size, chosen) =
            (WALK.0 * (WALK.1 / WALK.0).powf(rng.random()), rng.random_range(1..1 << Peak::MARKS));
        let mut steps: [f64; Peak::MARKS] = std::array::from_fn(|k| {
            f64::from(chosen >> k & 1) * size * units(peak)[k] * rng.sample::<f64, _>(StandardNormal)
        });
        // The centre's step is in the mean of the two widths, which is the same on the way back.
        steps[0] *= (0.5 * steps[1]).exp();
        let moved = self.reshaped(kind, peak.moved(steps), index..index + 1)?;
        self.exchange(&[index], vec![moved], 0.0, rng);
        Some(())
    }

    /// A Gauss–Newton step for the sources at these indices, if they are all peaks. While it `climbs`, it is judged by
    /// the posterior alone.
    pub fn refit(&mut self, indices: Range<usize>, climbs: bool, rng: &mut Stream) -> Option<()> {
        let old: Vec<&Source> = self.sources.get(indices.clone())?.iter().map(|source| &**source).collect();
        let touch = |pair: &[&Source]| pair[0].column.whitened.overlaps(&pair[1].column.whitened);
        let are_a_cluster =
            |all: &[&Source]| all.iter().all(|one| one.peak.is_some()) && all.windows(2).all(touch);
        are_a_cluster(&old).then_some(())?;
        let (forward, kept) = (self.linearised(&old)?, PERSISTENCE[rng.random_range(0..PERSISTENCE.len())]);
        let steps = forward.steps(kept, rng);
        let stepped = |(source, steps): (&&Source, &[f64; NUMBERS])| {
            let [growth, marks @ ..] = *steps;
            let size = Some(source.size + growth).filter(|&size| size > self.kinds[source.kind].least)?;
            Some(Source { size, ..self.reshaped(source.kind, source.peak?.moved(marks), indices.clone())? })
        };
        let new = old.iter().zip(steps.as_chunks().0).map(stepped).collect::<Option<Vec<Source>>>()?;
        // The reverse step must find them at the same indices.
        let [before, after] =
            [indices.start.wrapping_sub(1), indices.end].map(|index| self.sources.get(index));
        let keys = before
            .map(|one| one.key())
            .into_iter()
            .chain(new.iter().map(Source::key))
            .chain(after.map(|one| one.key()));
        (keys.is_sorted_by(|a, b| a < b) && are_a_cluster(&Vec::from_iter(&new))).then_some(())?;

        let Self { residual, kinds, sources, .. } = self;
        let mut log_ratio = 0.0;
        for (old, new) in sources[indices.clone()].iter().zip(&new) {
            log_ratio += residual.gain(&old.column, -old.size) + residual.gain(&new.column, new.size);
            log_ratio += kinds[old.kind].log_density(new.size) - kinds[old.kind].log_density(old.size);
        }
        if !climbs {
            let back: Vec<f64> = steps.iter().map(|step| -step).collect();
            let backward = self.linearised(&Vec::from_iter(&new));
            log_ratio += backward.map_or(f64::NAN, |law| law.log_density(&back, kept))
                - forward.log_density(&steps, kept);
        }
        if accepts(log_ratio, rng) {
            indices.rev().for_each(|index| self.remove(index));
            new.into_iter().for_each(|source| self.insert(source));
        } else {
            for (old, new) in self.sources[indices].iter().zip(&new) {
                self.residual.explain(&new.column, -new.size);
                self.residual.explain(&old.column, old.size);
            }
        }
        Some(())
    }

    /// The law of the steps in these peaks' numbers, if the fit were linear in them.
    fn linearised(&self, peaks: &[&Source]) -> Option<Normal> {
        // Each derivative is a factor times one column, less a factor times its peak's own.
        let (mut nudged, mut factors, mut priors) = (Vec::new(), Vec::new(), Vec::new());
        for source in peaks {
            let peak = source.peak?;
            factors.push([1.0, 0.0]);
            priors.push((BREADTH * self.kinds[source.kind].scale).recip());
            for (k, unit) in units(peak).into_iter().enumerate() {
                // Towards the middle, so that it stays within the bounds of the skew and the wings.
                let step = (DIFFERENCE * unit).copysign(0.5 - peak.marks()[k]);
                let moved = peak.moved(std::array::from_fn(|j| if j == k { step } else { 0.0 }));
                nudged.push(self.source(source.kind, source.site, Some(moved)).column);
                factors.push([source.size / step; 2]);
                priors.push(unit.powi(-2));
            }
        }
        let all = peaks.iter().zip(nudged.chunks(Peak::MARKS));
        let columns: Vec<&Column> =
            all.flat_map(|(source, nudged)| [&source.column].into_iter().chain(nudged)).collect();
        let count = columns.len();
        let gram: Vec<Vec<f64>> =
            (0..count).map(|i| columns[..=i].iter().map(|other| columns[i].dot(other)).collect()).collect();
        let pulls: Vec<f64> = columns.iter().map(|column| self.residual.dot(column)).collect();
        let derived =
            |k: usize, of: &dyn Fn(usize) -> f64| factors[k][0] * of(k) - factors[k][1] * of(k - k % NUMBERS);
        let precision = |i: usize, j: usize| {
            let product = derived(i, &|one| derived(j, &|other| gram[one.max(other)][one.min(other)]));
            product / self.residual.noise_variance + if i == j { priors[i] } else { 0.0 }
        };
        let mut law = Normal::default();
        law.set(count, precision, |k| derived(k, &|one| pulls[one]) / self.residual.noise_variance)?;
        Some(law)
    }
}
