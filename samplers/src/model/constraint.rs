//! Limits on a component's values.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Constraint {
    #[default]
    None,
    /// Truncates the joint law of the values and their variances to values at or above 0.
    NonNegative,
    /// The values follow the prior, and their term is 0 wherever they are negative. So it can be exactly 0, and a dark
    /// field says nothing of the prior's scale. One at least is positive, or a free level could sink for ever.
    Rectified,
}

impl Constraint {
    /// The least value allowed.
    #[inline(always)]
    pub fn lower_bound(self) -> f64 {
        match self {
            Self::None | Self::Rectified => f64::NEG_INFINITY,
            Self::NonNegative => 0.0,
        }
    }

    /// The least that the term of such values can be.
    pub fn least_term(self) -> f64 {
        if self == Self::None { f64::NEG_INFINITY } else { 0.0 }
    }

    /// Whether the values are possible. Under a bound, NaN is not.
    pub fn allows(self, values: &[f64]) -> bool {
        match self {
            Self::None => true,
            // No early exit, so that the loop vectorises.
            Self::NonNegative => values.iter().fold(true, |all, &value| all & (value >= 0.0)),
            Self::Rectified => values.iter().any(|&value| value > 0.0),
        }
    }

    /// Moves each value to the nearest that is allowed.
    pub fn project(self, values: &mut [f64]) {
        let bound = self.lower_bound();
        values.iter_mut().filter(|value| **value < bound).for_each(|value| *value = bound);
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "x ≥ {}", self.least_term())
    }
}
