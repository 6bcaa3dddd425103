//! The columns of an operator, stored so that changing one unknown costs only the data that it touches.

use std::collections::HashMap;
use std::ops::Range;

/// Data that a vector instruction takes at once. Runs of nonzero entries closer than this are joined.
const LANES: usize = 4;

/// Sparse columns as runs of consecutive data. Columns that are shifts of each other share their storage.
pub(super) struct Footprints {
    data: usize,
    /// The first datum of each column, and its runs.
    columns: Vec<(usize, Range<usize>)>,
    runs: Vec<Run>,
    values: Vec<f64>,
}

struct Run {
    /// From the column's first datum.
    offset: u32,
    length: u32,
    values: usize,
}

/// The data's log-likelihood for a shift δ along one direction, `pull · δ − precision · δ² / 2`.
#[derive(Clone, Copy, Debug)]
pub(super) struct Quadratic {
    pub pull: f64,
    pub precision: f64,
}

impl Footprints {
    /// `entries(j, add)` calls `add(datum, value)` for each entry of column j. Repeated entries add up.
    pub fn new(
        data: usize,
        count: usize,
        mut entries: impl FnMut(usize, &mut dyn FnMut(usize, f64)),
    ) -> Self {
        let mut footprints = Self { data, columns: Vec::new(), runs: Vec::new(), values: Vec::new() };
        let (mut column, mut touched) = (vec![0.0; data], Vec::new());
        let mut shapes: HashMap<Vec<(usize, u64)>, Range<usize>> = HashMap::new();
        for j in 0..count {
            touched.clear();
            entries(j, &mut |datum, value| {
                if column[datum] == 0.0 && value != 0.0 {
                    touched.push(datum);
                }
                column[datum] += value;
            });
            touched.sort_unstable();
            touched.dedup();
            let first = touched.first().copied().unwrap_or(0);
            let shape: Vec<_> =
                touched.iter().map(|&datum| (datum - first, column[datum].to_bits())).collect();
            let runs = shapes.get(&shape).cloned().unwrap_or_else(|| {
                let runs = footprints.store(&touched, &column);
                // An operator that is no convolution never repeats itself.
                if shapes.len() == 4096 {
                    shapes.clear();
                }
                shapes.insert(shape, runs.clone());
                runs
            });
            footprints.columns.push((first, runs));
            touched.iter().for_each(|&datum| column[datum] = 0.0);
        }
        footprints
    }

    fn store(&mut self, touched: &[usize], column: &[f64]) -> Range<usize> {
        let start = self.runs.len();
        for run in touched.chunk_by(|a, b| b - a <= LANES) {
            let values = &column[run[0]..=run[run.len() - 1]];
            let (offset, length) = ((run[0] - touched[0]) as u32, values.len() as u32);
            self.runs.push(Run { offset, length, values: self.values.len() });
            self.values.extend_from_slice(values);
        }
        start..self.runs.len()
    }

    /// The footprints of blocks of 2 × 2 unknowns, where these unknowns lie in rows of `width`.
    pub fn coarsen(&self, width: usize) -> Self {
        let (height, blocks) = (self.columns.len() / width, width.div_ceil(2));
        Self::new(self.data, height.div_ceil(2) * blocks, |block, add| {
            let (top, left) = (block / blocks * 2, block % blocks * 2);
            for row in top..height.min(top + 2) {
                for (data, values) in (left..width.min(left + 2)).flat_map(|j| self.runs(row * width + j)) {
                    data.zip(values).for_each(|(datum, &value)| add(datum, value));
                }
            }
        })
    }

    pub fn data(&self) -> usize {
        self.data
    }

    /// The work of a [`Footprints::likelihood`] and a [`Footprints::shift`] for every column, in multiply-adds.
    pub fn cost(&self) -> f64 {
        let runs = self.columns.iter().flat_map(|(_, runs)| &self.runs[runs.clone()]);
        runs.map(|run| 30.0 + 4.0 * f64::from(run.length)).sum()
    }

    /// Column j's runs of data, each with its values.
    #[inline(always)]
    pub fn runs(&self, j: usize) -> impl Iterator<Item = (Range<usize>, &[f64])> {
        let (first, runs) = &self.columns[j];
        self.runs[runs.clone()].iter().map(move |run| {
            let (start, length) = (first + run.offset as usize, run.length as usize);
            (start..start + length, &self.values[run.values..][..length])
        })
    }

    #[inline(always)]
    pub fn likelihood(&self, j: usize, residuals: &[f64], precisions: &[f64]) -> Quadratic {
        let (mut pulls, mut squares, mut rest) = ([0.0; LANES], [0.0; LANES], (0.0, 0.0));
        for (data, values) in self.runs(j) {
            let (a, r, w) =
                (values.as_chunks(), residuals[data.clone()].as_chunks(), precisions[data].as_chunks());
            for ((a, r), w) in a.0.iter().zip(r.0).zip(w.0) {
                let (a, r, w): (&[f64; LANES], &[f64; LANES], &[f64; LANES]) = (a, r, w);
                for lane in 0..LANES {
                    pulls[lane] += a[lane] * w[lane] * r[lane];
                    squares[lane] += a[lane] * w[lane] * a[lane];
                }
            }
            for ((a, r), w) in a.1.iter().zip(r.1).zip(w.1) {
                rest = (rest.0 + a * w * r, rest.1 + a * w * a);
            }
        }
        let sum = |lanes: [f64; LANES]| (lanes[0] + lanes[2]) + (lanes[1] + lanes[3]);
        Quadratic { pull: sum(pulls) + rest.0, precision: sum(squares) + rest.1 }
    }

    /// Updates the residuals for a shift of unknown j.
    #[inline(always)]
    pub fn shift(&self, j: usize, shift: f64, residuals: &mut [f64]) {
        for (data, values) in self.runs(j) {
            let (a, r) = (values.as_chunks::<LANES>(), residuals[data].as_chunks_mut::<LANES>());
            for (a, r) in a.0.iter().zip(r.0) {
                *r = std::array::from_fn(|lane| r[lane] - shift * a[lane]);
            }
            a.1.iter().zip(r.1).for_each(|(a, r)| *r -= shift * a);
        }
    }
}
