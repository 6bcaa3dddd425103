//! The Metropolis–Hastings step that takes some sources out and puts others in (Green 1995).
//!
//! Their sizes, and their neighbours', are drawn from nearly their joint conditional. So the step is judged almost as
//! if those sizes were integrated out.

use std::f64::consts::TAU;

use super::normal::Normal;
use super::scene::{Kind, Scene, Source};
use super::sight::Sight;
use crate::moves::metropolis::accepts;
use crate::stream::Stream;

/// Sizes are proposed under a normal prior whose variance is this many times the scale of the true one.
pub(super) const BREADTH: f64 = 10.0;
/// The neighbours whose sizes are drawn too: on each side along a line, and in an image.
const NEIGHBOURS: (usize, usize) = (2, 3);

#[derive(Default)]
pub(super) struct Scratch {
    /// The products of all the columns, row after row, and those with what is left of the data without them.
    gram: Vec<f64>,
    pulls: Vec<f64>,
    sizes: Vec<f64>,
    normal: Normal,
}

impl Scratch {
    /// For the sources at these indices among `all`. With `rng` their sizes are drawn, and without it they are the
    /// present ones. Returns the log of their posterior density over that of the proposal, up to a constant.
    fn weigh(
        &mut self,
        (all, kinds, noise_variance): (&[&Source], &[Kind], f64),
        count: usize,
        index: impl Fn(usize) -> usize,
        rng: Option<&mut Stream>,
    ) -> f64 {
        let Self { gram, pulls, sizes, normal } = self;
        let kind = |k: usize| &kinds[all[index(k)].kind];
        let precision = |i: usize, j: usize| {
            let prior = if i == j { (BREADTH * kind(i).scale).recip() } else { 0.0 };
            gram[index(i) * all.len() + index(j)] / noise_variance + prior
        };
        sizes.clear();
        sizes.extend((0..count).map(|k| all[index(k)].size));
        if normal.set(count, precision, |k| pulls[index(k)] / noise_variance).is_none() {
            return f64::NAN;
        }
        let log_mass = normal.pass(sizes, |k| kind(k).least, rng);
        let log_evidence =
            0.5 * normal.standard_mean.iter().map(|mean| mean * mean).sum::<f64>() - normal.log_determinant();
        let correction = |(k, &size): (usize, &f64)| {
            kind(k).log_density(size) + 0.5 * (size * size / (BREADTH * kind(k).scale) + TAU.ln())
        };
        log_evidence + log_mass + sizes.iter().enumerate().map(correction).sum::<f64>()
    }
}

impl Scene<'_> {
    /// The indices of the few sources nearest to the middle of these `places`, but for those that are `left_out`.
    pub fn around(&self, places: impl Iterator<Item = usize> + Clone, left_out: &[usize]) -> Vec<usize> {
        let mean =
            |of: &dyn Fn(usize) -> usize| places.clone().map(of).sum::<usize>() / places.clone().count();
        let (stays, first_at) = (
            |index: &usize| !left_out.contains(index),
            |place: usize| self.sources.partition_point(|source| source.place < place),
        );
        let Sight::Image(blur) = self.sight else {
            let middle = first_at(mean(&|place| place));
            let before = (0..middle).rev().filter(stays).take(NEIGHBOURS.0);
            return before.chain((middle..self.sources.len()).filter(stays).take(NEIGHBOURS.0)).collect();
        };
        let (width, (height, breadth)) = (blur.grid().1, blur.window().shape());
        let (row, column) = (mean(&|place| place / width), mean(&|place| place % width));
        let offsets = |index: &usize| {
            [
                (self.sources[*index].place / width).abs_diff(row),
                (self.sources[*index].place % width).abs_diff(column),
            ]
        };
        let rows = first_at(row.saturating_sub(height / 2) * width)..first_at((row + height / 2 + 1) * width);
        let mut near: Vec<usize> =
            rows.filter(|index| stays(index) && offsets(index)[1] <= breadth / 2).collect();
        near.sort_by_key(|index| offsets(index).iter().map(|offset| offset * offset).sum::<usize>());
        near.truncate(NEIGHBOURS.1);
        near
    }

    /// Proposes to replace the sources at the rising indices `removed` by `added`. `log_ratio` is that of all but the
    /// posterior. Returns the whole log ratio.
    pub fn exchange(
        &mut self,
        removed: &[usize],
        added: Vec<Source>,
        mut log_ratio: f64,
        rng: &mut Stream,
    ) -> f64 {
        // The reverse step changes the same sources, and so finds the same neighbours.
        let changed = || removed.iter().map(|&index| &*self.sources[index]).chain(&added);
        let mut neighbours = self.around(changed().map(|source| source.place), removed);
        neighbours.retain(|&index| {
            changed().any(|one| one.column.whitened.overlaps(&self.sources[index].column.whitened))
        });
        for (index, kind) in self.kinds.iter().enumerate() {
            let gone = removed.iter().filter(|&&other| self.sources[other].kind == index).count();
            let after =
                self.counts[index] + added.iter().filter(|source| source.kind == index).count() - gone;
            log_ratio += kind.sparsity.log_ratio(self.counts[index], after, kind.features.sites());
        }
        self.redraw(&neighbours, removed, added, log_ratio, rng)
    }

    /// The same, where the sizes at `kept` are drawn too, and `log_ratio` includes the prior of the sources' number.
    pub fn redraw(
        &mut self,
        kept: &[usize],
        removed: &[usize],
        added: Vec<Source>,
        log_ratio: f64,
        rng: &mut Stream,
    ) -> f64 {
        let Self { sources, scratch, residual, kinds, .. } = self;
        let all: Vec<&Source> =
            kept.iter().chain(removed).map(|&index| &*sources[index]).chain(&added).collect();
        let (count, present) = (all.len(), kept.len() + removed.len());
        scratch.gram.resize(count * count, 0.0);
        for (i, one) in all.iter().enumerate() {
            for (j, other) in all[..=i].iter().enumerate() {
                let product = if i == j { one.column.square } else { one.column.dot(&other.column) };
                (scratch.gram[i * count + j], scratch.gram[j * count + i]) = (product, product);
            }
        }
        scratch.pulls.clear();
        scratch.pulls.extend(all.iter().zip(scratch.gram.chunks(count.max(1))).map(|(source, products)| {
            residual.dot(&source.column)
                + all.iter().zip(products).map(|(other, product)| other.size * product).sum::<f64>()
        }));

        let setting = (&all[..], &kinds[..], residual.noise_variance);
        let before = scratch.weigh(setting, present, |k| k, None);
        let past_removed = |k: usize| if k < kept.len() { k } else { k + removed.len() };
        let log_ratio =
            log_ratio + scratch.weigh(setting, kept.len() + added.len(), past_removed, Some(rng)) - before;
        let sizes = scratch.sizes[..kept.len()]
            .iter()
            .chain(removed.iter().map(|_| &0.0))
            .chain(&scratch.sizes[kept.len()..]);
        let log_ratio = log_ratio
            + residual.excess_gain(all.iter().zip(sizes).map(|(one, size)| (&one.column, size - one.size)));
        if !accepts(log_ratio, rng) {
            return log_ratio;
        }
        for (&index, &size) in kept.iter().zip(&scratch.sizes) {
            let source = &mut sources[index];
            residual.explain(&source.column, size - std::mem::replace(&mut source.size, size));
        }
        for &index in removed.iter().rev() {
            self.residual.explain(&self.sources[index].column, -self.sources[index].size);
            self.remove(index);
        }
        for (k, source) in (kept.len()..).zip(added) {
            let size = self.scratch.sizes[k];
            self.residual.explain(&source.column, size);
            self.insert(Source { size, ..source });
        }
        log_ratio
    }
}
