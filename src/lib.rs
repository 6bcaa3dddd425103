//! Bayesian deconvolution and other linear inverse problems, with error bars you can defend.

pub mod batch;

pub mod cli;

pub mod credibility;

pub mod data;

pub mod diagnostics;

mod error;

pub mod estimate;

mod fit;

pub mod problem;

pub mod report;

pub mod run;

pub mod simulate;

pub mod store;

mod text;

pub use batch::batch;
pub use credibility::{calibrate, check};
pub use error::{Error, Result};
pub use estimate::map;
pub use fit::{Fit, load};
pub use gibbous_samplers as samplers;
pub use run::{prior, resume, sample};
