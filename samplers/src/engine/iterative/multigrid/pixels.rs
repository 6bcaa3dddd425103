//! The image as a scan sees it, and the over-relaxed step of a block given θ.

use std::ops::Range;

use super::level::{BlockGroup, Update};
use crate::engine::iterative::grid::PixelGrid;
use crate::model::Rectangle;
use crate::simd::vectorised;
use crate::stream::Stream;
use crate::variate::math::ln;
use crate::variate::{fill_standard_normal, fill_uniform};

/// The correlation between a Gaussian block's old and new offset from its conditional mean. Overshooting
/// carries a disturbance across the image in steps that add up, where plain Gibbs would diffuse.
const OVERSHOOT: f64 = -0.75;

/// What every update works on.
pub(super) struct Pixels<'a> {
    pub grid: &'a PixelGrid,
    pub x: &'a mut [f64],
    pub lower_bound: f64,
    pub rng: &'a mut Stream,
}

impl Pixels<'_> {
    /// Calls `visit(gap, increment)` for each increment that a shift of the block changes.
    /// The gap is the shift that would make it zero.
    #[inline(always)]
    pub fn gaps(&self, block: &Rectangle, mut visit: impl FnMut(f64, usize)) {
        if self.grid.anchored {
            return self.rows(block).flatten().for_each(|pixel| visit(-self.x[pixel], pixel));
        }
        self.grid.lattice.boundary(
            block,
            #[inline(always)]
            |inside, outside, increment| visit(self.x[outside] - self.x[inside], increment),
        );
    }

    #[inline(always)]
    fn rows(&self, block: &Rectangle) -> impl Iterator<Item = Range<usize>> + use<> {
        let (width, Range { start, end }) = (self.grid.lattice.columns, block.columns.clone());
        block.rows.clone().map(move |i| i * width + start..i * width + end)
    }

    /// The least and the greatest value in the block.
    #[inline(always)]
    pub fn extremes(&self, block: &Rectangle) -> [f64; 2] {
        let widen =
            |[least, most]: [f64; 2], pixel: usize| [least.min(self.x[pixel]), most.max(self.x[pixel])];
        self.rows(block).flatten().fold([f64::INFINITY, f64::NEG_INFINITY], widen)
    }

    /// The most negative shift allowed.
    #[inline(always)]
    pub fn least_shift(&self, block: &Rectangle) -> f64 {
        if !self.lower_bound.is_finite() {
            return f64::NEG_INFINITY;
        }
        self.lower_bound - self.extremes(block)[0]
    }

    #[inline(always)]
    pub fn shift(&mut self, block: &Rectangle, shift: f64) {
        for row in self.rows(block) {
            self.x[row].iter_mut().for_each(|x| *x += shift);
        }
    }
}

/// Random numbers made in batches, by vector code.
pub(super) struct VariateBuffer {
    values: [f64; 256],
    used: usize,
    fill: fn(&mut Stream, &mut [f64]),
}

impl VariateBuffer {
    fn new(fill: fn(&mut Stream, &mut [f64])) -> Self {
        Self { values: [0.0; 256], used: 256, fill }
    }

    pub fn uniform() -> Self {
        Self::new(fill_uniform)
    }

    pub fn exponential() -> Self {
        Self::new(|rng, out| {
            fill_uniform(rng, out);
            vectorised(
                #[inline(always)]
                || out.iter_mut().for_each(|value| *value = -ln(*value)),
            );
        })
    }

    #[inline(always)]
    pub fn take(&mut self, count: usize, rng: &mut Stream) -> &[f64] {
        if self.used + count > self.values.len() {
            (self.fill)(rng, &mut self.values);
            self.used = 0;
        }
        self.used += count;
        &self.values[self.used - count..self.used]
    }
}

/// Over-relaxation given θ (Adler 1981). It is reversible, so a step below the bound may simply be rejected.
pub(super) struct GivenTheta<'a> {
    image: Pixels<'a>,
    /// `1/θ`.
    precisions: &'a [f64],
    normals: VariateBuffer,
}

impl<'a> GivenTheta<'a> {
    pub fn new(image: Pixels<'a>, precisions: &'a [f64]) -> Self {
        Self { image, precisions, normals: VariateBuffer::new(fill_standard_normal) }
    }
}

impl Update for GivenTheta<'_> {
    #[inline(always)]
    fn update(&mut self, blocks: &[usize], block: impl Fn(usize) -> Rectangle, group: &mut BlockGroup) {
        for (k, (&j, normal)) in
            blocks.iter().zip(self.normals.take(blocks.len(), self.image.rng)).enumerate()
        {
            let (block, mut information, mut precision) =
                (block(j), group.informations[k], group.precisions[k]);
            self.image.gaps(
                &block,
                #[inline(always)]
                |gap, increment| {
                    information += self.precisions[increment] * gap;
                    precision += self.precisions[increment];
                },
            );
            let noise = normal * ((1.0 - OVERSHOOT * OVERSHOOT) * precision).sqrt();
            let shift = ((1.0 - OVERSHOOT) * information + noise) / precision;
            group.shifts[k] = if shift > self.image.least_shift(&block) { shift } else { 0.0 };
            self.image.shift(&block, group.shifts[k]);
        }
    }
}
