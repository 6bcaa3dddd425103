//! What an envelope claims, and whether it can be believed.

mod calibration;
mod check;
mod finding;

pub use calibration::{Calibration, LevelCoverage, RankBand, Ranks, Rate, TruthCoverage};
pub use check::{Check, GammaComparison, Influence, PlugIn, Residuals, TruthInside};
pub use finding::{Finding, Outcome, Topic};
