//! Limited-memory BFGS (Nocedal 1980), preconditioned by the alternation's own step.

use std::collections::VecDeque;

use gibbous_samplers::simd::{add_scaled, dot};

const MEMORY: usize = 8;

/// What the latest steps have shown of F's curvature.
#[derive(Default)]
pub(super) struct Curvature {
    pairs: VecDeque<Pair>,
}

#[derive(Default)]
struct Pair {
    step: Vec<f64>,
    gradient_change: Vec<f64>,
    product: f64,
}

impl Curvature {
    pub fn is_known(&self) -> bool {
        !self.pairs.is_empty()
    }

    pub fn forget(&mut self) {
        self.pairs.clear();
    }

    /// Takes in one step, as the position and the gradient `[before, after]` it.
    pub fn learn(&mut self, position: [&[f64]; 2], gradient: [&[f64]; 2]) {
        let oldest = if self.pairs.len() == MEMORY { self.pairs.pop_back() } else { None };
        let mut pair = oldest.unwrap_or_default();
        for (change, [before, after]) in [(&mut pair.step, position), (&mut pair.gradient_change, gradient)] {
            change.clear();
            change.extend(after.iter().zip(before).map(|(after, before)| after - before));
        }
        pair.product = dot(&pair.step, &pair.gradient_change);
        if pair.product > 0.0 {
            self.pairs.push_front(pair);
        } else {
            self.forget();
        }
    }

    /// Overwrites `direction` with the inverse Hessian times `gradient`. `diagonal` is a first guess at the former.
    pub fn solve(&self, gradient: &[f64], diagonal: &[f64], direction: &mut Vec<f64>) {
        gradient.clone_into(direction);
        let mut weights = [0.0; MEMORY];
        for (pair, weight) in self.pairs.iter().zip(&mut weights) {
            *weight = dot(&pair.step, direction) / pair.product;
            add_scaled(direction, -*weight, &pair.gradient_change);
        }
        // The alternation holds x still, so it overstates the curvature and its step is never too long.
        let stretch = self.pairs.front().map_or(1.0, |pair| {
            let expected: f64 = pair.gradient_change.iter().zip(diagonal).map(|(y, h)| h * y * y).sum();
            (pair.product / expected).max(1.0)
        });
        direction.iter_mut().zip(diagonal).for_each(|(direction, h)| *direction *= stretch * h);
        for (pair, weight) in self.pairs.iter().zip(weights).rev() {
            let correction = weight - dot(&pair.gradient_change, direction) / pair.product;
            add_scaled(direction, correction, &pair.step);
        }
    }
}
