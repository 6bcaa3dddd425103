//! The mathematics of gibbous: `b = A x + e` under hierarchical Gaussian priors on the increments of x.
//!
//! A [`model::Model`] states the posterior, and an engine from [`gaussian`] solves it for given variances.
//! Nothing here touches files or a terminal.

mod error;
mod fourier;
pub mod gaussian;
pub mod mixing;
pub mod model;
mod moves;
pub mod operator;
pub mod simd;
mod state;
mod stream;
pub mod variate;

pub use error::{Error, Result};
pub use state::{Signal, State, Variances};
pub use stream::{Stream, stream};
