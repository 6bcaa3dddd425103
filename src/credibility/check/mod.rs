//! Tests of one result: its draws against Γ, its prior against its data, and its residuals.

mod figures;

pub use figures::{Check, GammaComparison, Influence, PlugIn, Residuals, TruthInside};
