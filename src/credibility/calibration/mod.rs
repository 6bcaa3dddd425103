//! Simulation-based calibration: draw truths from the prior, and count how often the envelopes hold them.

mod figures;

pub use figures::{Calibration, LevelCoverage, RankBand, Ranks, Rate, TruthCoverage};
