//! Steps for a rectified image, whose pixels are seen only where they are above 0.
//!
//! One pixel may cross 0. A block moves only if it is all lit or all dark, and then stays so.

use super::level::{BlockGroup, Update};
use super::pixels::{Pixels, VariateBuffer};
use crate::model::{IncrementLaw, Rectangle};

/// The reach of a random-walk proposal, in conditional standard deviations.
const STRIDE: f64 = 4.0;
/// The chance that a reflection is followed by such a step; and that this one takes no account of the data.
const WALKS: (f64, f64) = (0.6, 0.15);

pub(super) struct Rectified<'a> {
    image: Pixels<'a>,
    /// With θ integrated out; or else each `1/θ`.
    law: Option<IncrementLaw>,
    precisions: &'a [f64],
    /// The number of pixels above 0.
    lit: usize,
    uniforms: VariateBuffer,
    exponentials: VariateBuffer,
    /// Of one block: its gaps, their precisions if θ is given, and room to find a median.
    gaps: Vec<f64>,
    weights: Vec<f64>,
    points: Vec<f64>,
}

impl<'a> Rectified<'a> {
    pub fn new(image: Pixels<'a>, law: Option<IncrementLaw>, precisions: &'a [f64]) -> Self {
        let (lit, [gaps, weights, points]) =
            (image.x.iter().filter(|&&x| x > 0.0).count(), Default::default());
        let (uniforms, exponentials) = (VariateBuffer::uniform(), VariateBuffer::exponential());
        Self { image, law, precisions, lit, uniforms, exponentials, gaps, weights, points }
    }

    #[inline(always)]
    fn prior_energy(&self, shift: f64) -> f64 {
        let squares =
            || self.gaps.iter().zip(&self.weights).map(|(gap, weight)| weight * (gap - shift).powi(2));
        self.law.map_or_else(|| 0.5 * squares().sum::<f64>(), |law| law.energy(&self.gaps, shift))
    }

    /// About the likeliest shift, under data of this information and precision. Under Laplace increments it is a
    /// median (Li and Osher 2009).
    #[inline(always)]
    fn mode(&mut self, information: f64, precision: f64, prior: f64) -> f64 {
        let (Some(law), count) = (self.law, self.gaps.len()) else {
            let pull: f64 = self.gaps.iter().zip(&self.weights).map(|(gap, weight)| gap * weight).sum();
            return (information + pull) / (precision + prior);
        };
        self.points.clone_from(&self.gaps);
        let (rate, precision) = (law.stiffness().sqrt(), precision.max(1e-9 * prior));
        self.points
            .extend((0..=count).map(|k| (information + rate * (count as f64 - 2.0 * k as f64)) / precision));
        if precision < 1e-6 * prior && count.is_multiple_of(2) && count > 0 {
            // Between the middle two gaps the prior is level.
            let (below, upper, _) = self.points[..count].select_nth_unstable_by(count / 2, f64::total_cmp);
            return 0.5 * (*upper + below.iter().copied().fold(f64::NEG_INFINITY, f64::max));
        }
        *self.points.select_nth_unstable_by(count, f64::total_cmp).1
    }

    /// Shifts the block, and returns the shift that the data see.
    #[inline(always)]
    fn step(&mut self, block: &Rectangle, information: f64, precision: f64) -> f64 {
        let ([least, most], is_pixel) =
            (self.image.extremes(block), block.rows.len() * block.columns.len() == 1);
        if least <= 0.0 && most > 0.0 {
            return 0.0;
        }
        let Self { image, gaps, weights, precisions, law, .. } = self;
        gaps.clear();
        weights.clear();
        image.gaps(
            block,
            #[inline(always)]
            |gap, increment| {
                gaps.push(gap);
                weights.extend(precisions.get(increment).filter(|_| law.is_none()));
            },
        );
        let prior = law.map_or_else(|| weights.iter().sum(), |law| gaps.len() as f64 * law.stiffness());

        // The centre of the reflection, and the reach of the walk, are the same from every shift that is allowed.
        let if_lit = (is_pixel || most > 0.0)
            .then(|| self.mode(information - precision * most.min(0.0), precision, prior));
        let (centre, is_lit) = match if_lit.filter(|shift| !is_pixel || most + shift > 0.0) {
            Some(shift) => (shift, true),
            None if is_pixel => (self.mode(0.0, 0.0, prior).min(-most), false),
            None => (self.mode(0.0, 0.0, prior), false),
        };
        let &[turn, choice] = self.uniforms.take(2, self.image.rng) else { unreachable!() };
        let &[first, second] = self.exponentials.take(2, self.image.rng) else { unreachable!() };
        let reach = STRIDE / (prior + if is_lit && turn > WALKS.1 { precision } else { 0.0 }).sqrt();

        let may_cross = is_pixel && (most <= 0.0 || self.lit > 1);
        let seen = |shift: f64| (most + shift).max(0.0) - most.max(0.0);
        let energy = |shift: f64| match may_cross
            || if most > 0.0 { least + shift > 0.0 } else { most + shift <= 0.0 }
        {
            true => self.prior_energy(shift) + seen(shift) * (0.5 * precision * seen(shift) - information),
            false => f64::INFINITY,
        };
        let mut now = (0.0, energy(0.0));
        let mut propose = |shift: &dyn Fn(f64) -> f64, allowance: f64| {
            let next = (shift(now.0), energy(shift(now.0)));
            now = if next.1 - now.1 < allowance { next } else { now };
        };
        propose(&|_| 2.0 * centre, first);
        if turn < WALKS.0 {
            propose(&|shift| shift + reach * (2.0 * choice - 1.0), second);
        }
        self.lit = self.lit + usize::from(most + now.0 > 0.0) - usize::from(most > 0.0);
        self.image.shift(block, now.0);
        seen(now.0)
    }
}

impl Update for Rectified<'_> {
    #[inline(always)]
    fn update(&mut self, blocks: &[usize], block: impl Fn(usize) -> Rectangle, group: &mut BlockGroup) {
        for (k, &j) in blocks.iter().enumerate() {
            group.shifts[k] = self.step(&block(j), group.informations[k], group.precisions[k]);
        }
    }
}
