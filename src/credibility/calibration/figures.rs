use serde::{Deserialize, Serialize};

use crate::credibility::Finding;

/// Whether a problem's envelopes hold what they claim, over truths drawn from its prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Calibration {
    /// No finding failed.
    pub passed: bool,
    pub findings: Vec<Finding>,
    pub seed: u64,
    /// The replicates behind the figures.
    pub replicates: usize,
    /// Those among them whose chains mixed too slowly.
    pub unconverged: usize,
    /// Further replicates, which ended in an error.
    pub failed: usize,
    pub ranks: Vec<Ranks>,
    pub rank_band: RankBand,
    pub coverage: Vec<LevelCoverage>,
    /// Describes one signal, and so never decides `passed`.
    pub truth: Option<TruthCoverage>,
}

/// Where one quantity's true value fell among its draws. A right sampler makes that uniform.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ranks {
    pub name: String,
    /// The share of replicates with a rank up to each of [`RankBand::fraction`].
    pub ecdf: Vec<f64>,
    /// Whether the ECDF stays inside the band.
    pub passed: bool,
}

/// The band that a right sampler keeps the ECDFs of all quantities inside.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RankBand {
    /// Ranks as fractions, which are also the expected ECDF.
    pub fraction: Vec<f64>,
    pub lower: Vec<f64>,
    pub upper: Vec<f64>,
}

/// How often the envelopes of one level held the truth.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct LevelCoverage {
    pub level: f64,
    /// The share of points inside their intervals.
    pub pointwise: Rate,
    /// The share of replicates with the whole truth inside the band.
    pub simultaneous: Rate,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Rate {
    pub share: f64,
    pub standard_error: f64,
}

/// How often the pointwise envelope holds the given truth, over repeated noise.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TruthCoverage {
    /// What the envelope claims: 0.9545 in closed form, and 0.95 by simulation.
    pub level: f64,
    /// At each point of the user's grid.
    pub coverage: Vec<f64>,
    pub mean_coverage: f64,
    /// The number of simulated data sets: 0 in closed form.
    pub replicates: usize,
}
