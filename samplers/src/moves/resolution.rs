use serde::{Deserialize, Serialize};

/// How large a variance the data can see, learned in warm-up from the precision that they give single increments.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Resolution {
    mean_precision: f64,
    sum: f64,
    count: f64,
}

/// The knee in units of an increment's variance given the data alone: an increment of some five standard errors.
const KNEE: f64 = 30.0;

impl Resolution {
    pub fn new(knee: f64) -> Self {
        Self { mean_precision: KNEE / knee, sum: 0.0, count: 0.0 }
    }

    /// The variance above which the data, and not the hyperprior, hold a θ_j.
    pub fn knee(&self) -> f64 {
        KNEE / self.mean_precision
    }

    #[inline(always)]
    pub fn observe(&mut self, precision: f64) {
        self.sum += precision;
        self.count += 1.0;
    }

    /// Takes in what was observed since the last call. It is called in warm-up only.
    pub fn learn(&mut self) {
        let latest = self.sum / self.count;
        if latest.is_normal() {
            self.mean_precision += 0.15 * (latest - self.mean_precision);
        }
        (self.sum, self.count) = (0.0, 0.0);
    }
}
