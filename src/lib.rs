//! Bayesian deconvolution and other linear inverse problems, with error bars you can defend.
//!
//! State a problem with [`Problem::builder`](problem::Problem::builder), or read a problem file with
//! [`Problem::load`](problem::Problem::load). Then pass it to [`sample`], [`map`], [`prior`] or [`calibrate`].
//!
//! # A first run
//!
//! The builder needs only the values. All else has a default, and what can be learned from the data is.
//!
//! ```
//! use gibbous::problem::Problem;
//! use gibbous::run::{Settings, Silent};
//!
//! let step: Vec<_> = (0..60).map(|i| f64::from(i >= 30) + 0.05 * f64::from(i * i).sin()).collect();
//! let problem = Problem::builder().values(step).build()?;
//! let fit = gibbous::sample(&problem, &Settings { seed: Some(1), ..Settings::default() }, None, &Silent)?;
//!
//! // A run that does not converge, or whose model fails a check, is no error. So ask.
//! let summary = fit.summary()?;
//! assert!(summary.convergence().converged);
//! assert_eq!(fit.passed()?, Some(true));
//! assert!((summary.x[45].mean - 1.0).abs() < 0.05);
//! assert_eq!(summary.jumps.as_ref().unwrap().groups[0].point, 30);
//! # Ok::<(), gibbous::Error>(())
//! ```
//!
//! # Saying what was measured
//!
//! The builder has a method for each array, and one for each section of a problem file. A section is a type in
//! [`problem::spec`], with a setter for each key. This scan has a Gaussian blur whose width is known only roughly, and
//! we ask for its mean level past the edge. Given a folder, [`sample`] stores the run there for [`load`] and [`resume`].
//!
//! ```
//! use gibbous::problem::Problem;
//! use gibbous::problem::spec::{Estimable, OperatorSpec, QuantityKind, QuantitySpec};
//! use gibbous::run::{Settings, Silent};
//!
//! let depths: Vec<_> = (0..100).map(|i| 0.5 * f64::from(i)).collect();
//! let edge = |depth: &f64| 1.0 + (0.5 * (depth - 24.75)).tanh() + 0.05 * (4.0 * depth * depth).sin();
//! let problem = Problem::builder()
//!     .values(depths.iter().map(edge).collect::<Vec<_>>())
//!     .positions(depths)
//!     .operator(OperatorSpec::default().width(Estimable::LogUniform { log_uniform: [0.5, 4.0] }))
//!     .quantity(QuantitySpec::new(QuantityKind::Mean).name("level").between([30.0, 45.0]))
//!     .build()?;
//!
//! # let temporary = tempfile::tempdir().unwrap();
//! # let folder = temporary.path().join("run");
//! gibbous::sample(&problem, &Settings { seed: Some(1), ..Settings::default() }, Some(&folder), &Silent)?;
//! let fit = gibbous::load(&folder)?;
//! assert!((fit.summary()?.scalar("level").unwrap().mean - 2.0).abs() < 0.05);
//! # Ok::<(), gibbous::Error>(())
//! ```
//!
//! # Refusals
//!
//! `build` checks the whole problem. Its [`ProblemError`](error::ProblemError) has a kind and the key to change, and
//! [`explain`] puts it into words.
//!
//! # Your own operator or hyperprior
//!
//! The mathematics, and the traits for these, are in [`samplers`]. `examples/custom.rs` gives both to the builder.

mod advice;
pub mod batch;
mod checks;
pub mod cli;
pub mod credibility;
pub mod data;
pub mod diagnostics;
pub mod error;
pub mod estimate;
mod memory;
mod outputs;
pub mod problem;
pub mod report;
pub mod run;
pub mod simulate;
pub mod store;
mod text;
pub mod workflow;

pub use advice::{Interface, explain};
pub use batch::batch;
pub use credibility::{calibrate, check};
pub use error::{Error, Result};
pub use estimate::{map, map_within};
pub use gibbous_samplers as samplers;
pub use run::{Fit, load, load_with};
pub use workflow::{prior, resume, resume_with, sample};
