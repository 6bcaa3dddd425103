//! Summaries of draws, and the verdict on their convergence. `docs/diagnostics.md` defines every figure.

mod convergence;

pub use convergence::Convergence;
pub use gibbous_samplers::mixing::Statistics;
