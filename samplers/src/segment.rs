//! A long vector that is 0 outside one short stretch.

use std::ops::Range;

use crate::simd::{add_scaled, dot};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Segment {
    /// The index of the first of the `values`.
    pub first: usize,
    pub values: Vec<f64>,
}

impl Segment {
    pub(crate) fn whole(values: Vec<f64>) -> Self {
        Self { first: 0, values }
    }

    /// It is 1 at this index.
    pub(crate) fn unit(first: usize) -> Self {
        Self { first, values: vec![1.0] }
    }

    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.first..self.first + self.values.len()
    }

    /// Its product with the segment that has these `values` from `first` on.
    #[inline]
    pub(crate) fn dot_with(&self, first: usize, values: &[f64]) -> f64 {
        let (start, end) = (self.first.max(first), self.range().end.min(first + values.len()));
        if start >= end {
            return 0.0;
        }
        dot(&self.values[start - self.first..end - self.first], &values[start - first..end - first])
    }

    /// Adds `factor` times it to a whole vector.
    pub(crate) fn add_to(&self, factor: f64, out: &mut [f64]) {
        add_scaled(&mut out[self.range()], factor, &self.values);
    }
}
