//! Data that are 0 outside a rectangle. A line is an image of one row.

use std::ops::Range;

use crate::model::Whitening;
use crate::operator::ImageBlur;
use crate::segment::Segment;
use crate::simd::{add_scaled, dot};

/// Values below this share of the greatest are rounding.
const NEGLIGIBLE: f64 = 1e-13;

#[derive(Clone, Default)]
pub(super) struct Patch {
    rows: Range<usize>,
    width: usize,
    /// The first column, and all the rows end to end.
    segment: Segment,
}

impl From<Segment> for Patch {
    fn from(segment: Segment) -> Self {
        Self { rows: 0..1, width: segment.values.len(), segment }
    }
}

/// The least range that holds these indices.
fn span(indices: impl Iterator<Item = usize>) -> Range<usize> {
    indices
        .map(|index| index..index + 1)
        .reduce(|a, b| a.start.min(b.start)..a.end.max(b.end))
        .unwrap_or(0..0)
}

impl Patch {
    /// All the data, in rows of `width`.
    pub fn whole(values: Vec<f64>, width: usize) -> Self {
        Self { rows: 0..values.len() / width, width, segment: Segment::whole(values) }
    }

    /// The same without its border of zeros.
    pub fn trimmed(values: &[f64], width: usize) -> Self {
        let least = NEGLIGIBLE * values.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        let used = || (0..values.len()).filter(|&k| values[k].abs() > least);
        let (rows, columns) = (span(used().map(|k| k / width)), span(used().map(|k| k % width)));
        let values = rows.clone().flat_map(|row| &values[row * width..][columns.clone()]).copied().collect();
        Self { rows, width: columns.len(), segment: Segment { first: columns.start, values } }
    }

    /// What a blur makes of a point of light at this pixel of its grid.
    pub fn of_point(blur: &ImageBlur, pixel: usize) -> Self {
        let [down, along] = [(0, pixel / blur.grid().1), (1, pixel % blur.grid().1)]
            .map(|(k, place)| Vec::from_iter(blur.axes()[k].viewers(place)));
        let [rows, columns] = [&down, &along].map(|viewers| span(viewers.iter().map(|viewer| viewer.0)));
        let mut values = vec![0.0; rows.len() * columns.len()];
        for &(row, a) in &down {
            let out = &mut values[(row - rows.start) * columns.len()..];
            along.iter().for_each(|&(column, b)| out[column - columns.start] += blur.window()[(a, b)]);
        }
        Self { rows, width: columns.len(), segment: Segment { first: columns.start, values } }
    }

    /// The same stretch of a line, from another datum on.
    pub fn starting_at(&self, first: usize) -> Self {
        Segment { first, values: self.segment.values.clone() }.into()
    }

    pub fn values(&self) -> &[f64] {
        &self.segment.values
    }

    pub fn values_mut(&mut self) -> &mut [f64] {
        &mut self.segment.values
    }

    /// Where each row of the rectangle that holds these `patches` lies among its values. It must cover them.
    #[inline]
    pub fn runs_under<'a>(
        &self,
        patches: impl Iterator<Item = &'a Self> + Clone,
    ) -> impl Iterator<Item = Range<usize>> {
        let patches = patches.filter(|patch| !patch.values().is_empty());
        let rows = span(patches.clone().flat_map(|patch| [patch.rows.start, patch.rows.end - 1]));
        let columns =
            span(patches.flat_map(|patch| [patch.segment.first, patch.segment.first + patch.width - 1]));
        rows.map(move |row| self.run(row, &columns))
    }

    /// For data in rows of `width`. An image's errors are independent.
    pub fn whitened(&self, whitening: &Whitening, width: usize) -> Self {
        if width == whitening.diagonal().len() {
            return whitening.apply_to(&self.segment).into();
        }
        let mut whitened = self.clone();
        for (row, values) in
            self.rows.clone().zip(whitened.segment.values.chunks_exact_mut(self.width.max(1)))
        {
            let gains = &whitening.diagonal()[row * width + self.segment.first..];
            values.iter_mut().zip(gains).for_each(|(value, gain)| *value *= gain);
        }
        whitened
    }

    /// The rows and the columns that both cover. There are no rows unless there are columns.
    #[inline]
    fn shared(&self, other: &Self) -> (Range<usize>, Range<usize>) {
        let (one, two) = (self.segment.first, other.segment.first);
        let columns = one.max(two)..(one + self.width).min(two + other.width);
        let rows = self.rows.start.max(other.rows.start)..self.rows.end.min(other.rows.end);
        (if columns.is_empty() { 0..0 } else { rows }, columns)
    }

    /// Where these `columns` of a row lie among its values.
    #[inline]
    fn run(&self, row: usize, columns: &Range<usize>) -> Range<usize> {
        let start = (row - self.rows.start) * self.width + columns.start - self.segment.first;
        start..start + columns.len()
    }

    #[inline]
    pub fn overlaps(&self, other: &Self) -> bool {
        !self.shared(other).0.is_empty()
    }

    #[inline]
    pub fn dot(&self, other: &Self) -> f64 {
        let (rows, columns) = self.shared(other);
        rows.map(|row| {
            dot(&self.values()[self.run(row, &columns)], &other.values()[other.run(row, &columns)])
        })
        .sum()
    }

    /// Adds `factor` times another patch, where it covers that one.
    pub fn add(&mut self, factor: f64, other: &Self) {
        let (rows, columns) = self.shared(other);
        for row in rows {
            let own = self.run(row, &columns);
            add_scaled(&mut self.segment.values[own], factor, &other.values()[other.run(row, &columns)]);
        }
    }
}
