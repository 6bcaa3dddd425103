//! Picks increments at random, favouring those large enough for the data to see.

use rand::RngExt;

use crate::Stream;

const BLOCK: usize = 16;

/// Increment j has weight `θ_j / (θ_j + κ)`: every clear jump counts about 1, whatever its size.
#[derive(Default)]
pub(crate) struct Anchors {
    knee: f64,
    weights: Vec<f64>,
    block_sums: Vec<f64>,
    total: f64,
}

impl Anchors {
    pub fn reset(&mut self, theta: &[f64], knee: f64) {
        self.knee = knee;
        self.weights.clear();
        self.weights.extend(theta.iter().map(|theta| theta / (theta + knee)));
        self.block_sums.clear();
        self.block_sums.extend(self.weights.chunks(BLOCK).map(|block| block.iter().sum::<f64>()));
        self.total = self.block_sums.iter().sum();
    }

    pub fn total(&self) -> f64 {
        self.total
    }

    pub fn set(&mut self, j: usize, theta: f64) {
        self.weights[j] = theta / (theta + self.knee);
        self.block_sums[j / BLOCK] = self.weights[j / BLOCK * BLOCK..].iter().take(BLOCK).sum();
        self.total = self.block_sums.iter().sum();
    }

    pub fn pick(&self, rng: &mut Stream) -> usize {
        let mut left = self.total * rng.random::<f64>();
        let mut find = |weights: &[f64]| {
            let passes = |weight: &f64| {
                left < *weight || {
                    left -= weight;
                    false
                }
            };
            weights.iter().position(passes).unwrap_or(weights.len() - 1)
        };
        let first = BLOCK * find(&self.block_sums);
        first + find(&self.weights[first..self.weights.len().min(first + BLOCK)])
    }

    /// The factor by which the chance of picking `anchor` changes if `site` gets the variance `theta`.
    pub fn odds_after(&self, anchor: usize, site: usize, theta: f64) -> f64 {
        let (old, new) = (self.weights[site], theta / (theta + self.knee));
        let own = if anchor == site { new / old } else { 1.0 };
        own * self.total / ((self.total - old).max(0.0) + new)
    }
}

/// A distance of at least 1, about `reach`, with a tail so long that no width of kernel is out of range.
pub(crate) fn distance(reach: f64, rng: &mut Stream) -> usize {
    let u: f64 = rng.random();
    1 + (1.4 * reach * u / (1.0 - u).sqrt()) as usize
}

/// A site at a symmetric random offset from `j`, unless it falls off the grid: clamping would break the symmetry.
pub(crate) fn neighbour(j: usize, count: usize, reach: f64, rng: &mut Stream) -> Option<usize> {
    let distance = distance(reach, rng);
    if rng.random() { j.checked_sub(distance) } else { j.checked_add(distance).filter(|&k| k < count) }
}
