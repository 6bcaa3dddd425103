//! Envelopes, summaries, verdicts, jumps, and chains in and out of files.

mod envelope;

use gibbous::samplers::Stream;
use rand_distr::{Distribution, StandardNormal};

fn normal(rng: &mut Stream) -> f64 {
    StandardNormal.sample(rng)
}

/// A stationary autoregressive series of standard normal values.
fn autoregression(rng: &mut Stream, correlation: f64) -> impl Iterator<Item = f64> {
    let first = normal(rng);
    std::iter::successors(Some(first), move |last| {
        Some(correlation * last + (1.0 - correlation * correlation).sqrt() * normal(rng))
    })
}
