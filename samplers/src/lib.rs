//! The mathematics of gibbous: `b = A x + e` under hierarchical Gaussian priors on the increments of x.
//!
//! A [`model::Model`] states the posterior, a [`solver`] gives the [Gaussian](gaussian) that remains for given
//! variances, and a [`Sampler`] starts Markov chains on it. Nothing here touches files or a terminal.

#[cfg(test)]
extern crate self as gibbous_samplers;

mod chain;
mod checkpoint;
mod constrained_mode;
mod engine;
pub mod error;
mod fourier;
pub mod gaussian;
#[cfg(test)]
mod geweke;
pub mod interrupt;
mod linalg;
mod meetings;
pub mod mixing;
pub mod model;
mod moves;
pub mod operator;
mod prior_draws;
mod sampler;
mod segment;
mod shared;
pub mod simd;
mod slice;
mod stream;
#[cfg(test)]
#[path = "../tests/support/mod.rs"]
mod support;
mod thinning;
pub mod variate;

pub use chain::Chain;
pub use constrained_mode::ConstrainedMode;
pub use engine::stacked::takes_operator;
pub use engine::{Engine, matrix_bytes, solver};
pub use error::{Error, Result};
pub use model::{Signal, State, Variances};
pub use sampler::{Options, Sampler};
pub use segment::Segment;
pub use stream::{Stream, stream};
