//! What an envelope claims, and whether it can be believed.

mod calibration;
mod check;
mod envelope;
mod finding;
mod jumps;

pub use calibration::{Calibration, LevelCoverage, RankBand, Ranks, Rate, TruthCoverage};
pub use check::{Check, GammaComparison, Influence, PlugIn, Residuals, TruthInside};
pub(crate) use envelope::EnvelopeBuilder;
pub use envelope::{Band, Envelope};
pub use finding::{Finding, Outcome, Topic};
pub use jumps::{Jump, JumpKind, Jumps};
