//! How well chains have mixed: R-hat, effective sample sizes (ESS) and Monte Carlo standard errors (MCSE).
//!
//! The estimators are those of Vehtari, Gelman, Simpson, Carpenter and Bürkner (2021), *Bayesian Analysis*
//! 16(2), 667–718, with the conventions of R's `posterior`. Every function takes the draws of one variable,
//! chain after chain, and panics unless they divide into `chains` equal parts. A result is `None` where it is
//! undefined: the draws are too few, constant up to rounding, or not all finite.

mod autocovariance;
mod halves;
mod ranking;
mod scores;
mod statistics;
#[cfg(test)]
mod tests;

pub use ranking::{Ranking, median, quantile};
pub use statistics::{Analyser, Statistics};

/// The ESS for the mean, from split chains and without ranks.
pub fn ess(values: &[f64], chains: usize) -> Option<f64> {
    Analyser::default().ess_mean(values, chains)
}

/// The ESS of the rank-normalised split chains. It suits heavy tails too.
pub fn ess_bulk(values: &[f64], chains: usize) -> Option<f64> {
    Analyser::default().ess_bulk(values, chains)
}

/// The larger of the rank-normalised split R-hats of the draws and of their distances from the median.
pub fn r_hat(values: &[f64], chains: usize) -> Option<f64> {
    Statistics::of(values, chains).r_hat
}
