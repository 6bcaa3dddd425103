//! What an envelope claims, and whether it can be believed.

mod calibration;
mod check;
mod envelope;
mod finding;
mod jumps;
mod predictive;
mod sensitivity;
mod tails;

pub use calibration::{
    Calibration, CalibrationSettings, Calibrator, LevelCoverage, RankBand, Ranks, Rate, Replicate,
    TruthCoverage, calibrate,
};
pub use check::{Check, GammaComparison, Influence, PlugIn, Residuals, TruthInside, check, quick_check};
pub(crate) use check::{check_mode, plug_in_envelope};
pub(crate) use envelope::EnvelopeBuilder;
pub use envelope::{Band, Envelope};
pub use finding::{Finding, Outcome, Topic};
pub use jumps::{Jump, JumpKind, Jumps};
pub use predictive::Predictive;
