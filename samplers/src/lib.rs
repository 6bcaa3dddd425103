//! The mathematics of gibbous: `b = A x + e` under hierarchical Gaussian priors on the increments of x.
//!
//! A [`model::Model`] states the posterior, a [`solver`] gives the [Gaussian](gaussian) that remains for given
//! variances, and a [`Sampler`] starts Markov chains on it. Nothing here touches files or a terminal.
//!
//! # A posterior in closed form
//!
//! Two readings, 0 and 3, each have noise of variance 1. The step between the two values of x has a prior variance of 1,
//! and their level is free. The mean keeps a third of the step, and each value has the variance ⅔.
//!
//! ```
//! use gibbous_samplers::model::{Component, Likelihood, Line, Model, NoiseVariance, Prior, Start, Transform};
//! use gibbous_samplers::{Signal, Variances, solver};
//! use nalgebra::DMatrix;
//!
//! let likelihood = Likelihood::white(vec![0.0, 3.0], NoiseVariance::Known(1.0))?;
//! let steps = Transform::Line(Line::new(2, 1, Start::Free)?);
//! let signal = Component::signal(steps, Prior::Fixed(vec![1.0]))?;
//! let model = Model::new(likelihood, DMatrix::<f64>::identity(2, 2), [signal])?;
//!
//! let (mut gaussian, mut mean) = (solver(&model, None)?, Signal::zeros(&model));
//! gaussian.condition(&Variances::uniform(&model, 1.0, 1.0))?;
//! gaussian.mean(&mut mean)?;
//! assert!((mean.x[0] - 1.0).abs() < 1e-12 && (mean.x[1] - 2.0).abs() < 1e-12);
//! assert!((gaussian.marginals()?.x[0] - 2.0 / 3.0).abs() < 1e-12);
//! # Ok::<(), gibbous_samplers::Error>(())
//! ```
//!
//! # Markov chains
//!
//! With a variance of its own for each step, under a heavy-tailed law, x can jump. [`mixing`] judges the draws.
//!
//! ```
//! use std::sync::Arc;
//!
//! use gibbous_samplers::mixing::Statistics;
//! use gibbous_samplers::model::*;
//! use gibbous_samplers::{Options, Sampler};
//! use nalgebra::DMatrix;
//!
//! let likelihood = Likelihood::white(vec![0.1, -0.1, 0.0, 2.1, 1.9, 2.0], NoiseVariance::Known(0.01))?;
//! let steps = Transform::Line(Line::new(6, 1, Start::Free)?);
//! let heavy = Hyperprior { law: Law::InverseGamma { shape: 0.5 }, scale: Scale::Known(1e-4) };
//! let signal = Component::signal(steps, Prior::Local(heavy))?;
//! let model = Model::new(likelihood, DMatrix::<f64>::identity(6, 6), [signal])?;
//!
//! let sampler = Sampler::posterior(Arc::new(model), Options::default())?;
//! let (seed, chains, mut jumps) = (1, 4, Vec::new());
//! for index in 0..chains {
//!     let mut chain = sampler.chain(seed, index as u64, sampler.default_warmup())?;
//!     while jumps.len() < 500 * (index + 1) {
//!         jumps.extend(chain.step()?.map(|state| state.signal.x[3] - state.signal.x[2]));
//!     }
//! }
//! let jump = Statistics::of(&jumps, chains);
//! assert!((jump.mean - 2.0).abs() < jump.sd && jump.sd < 0.15);
//! # Ok::<(), gibbous_samplers::Error>(())
//! ```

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
pub use slice::Slice;
pub use stream::{Stream, stream};
