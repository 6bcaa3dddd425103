//! How many of a component's increments are not zero.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::error::{Invalid, Result, require_positive};
use crate::stream::Stream;

/// The law of the number of events, whose sites are then all equally likely.
///
/// Each event makes another more likely at any one site, so their rate is learned (Scott and Berger 2010).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Sparsity {
    /// The odds of one event against none.
    pub first: f64,
    /// The odds of each further event, below 1.
    pub further: f64,
}

impl Sparsity {
    fn odds(&self, count: usize) -> f64 {
        if count == 0 { self.first } else { self.further }
    }

    /// The log odds of an event at a given empty site, where `count` of all `sites` have one.
    pub fn log_odds(&self, count: usize, sites: usize) -> f64 {
        (self.odds(count) * (count + 1) as f64 / (sites - count) as f64).ln()
    }

    /// The log ratio of the prior of given sites, when their number goes from `before` to `after`.
    pub(crate) fn log_ratio(&self, before: usize, after: usize, sites: usize) -> f64 {
        let sum =
            |counts: std::ops::Range<usize>| counts.map(|count| self.log_odds(count, sites)).sum::<f64>();
        sum(before..after) - sum(after..before)
    }

    /// A draw of the sites that have an event.
    pub(crate) fn draw(&self, sites: usize, rng: &mut Stream) -> Vec<usize> {
        let some = self.first / (1.0 - self.further);
        let count = loop {
            let any = rng.random::<f64>() * (1.0 + some) < some;
            let count =
                if any { 1 + ((1.0 - rng.random::<f64>()).ln() / self.further.ln()) as usize } else { 0 };
            if count <= sites {
                break count;
            }
        };
        rand::seq::index::sample(rng, sites, count).into_vec()
    }

    pub(super) fn validate(&self) -> Result<()> {
        require_positive("the odds of a first event", self.first)?;
        require_positive("the odds of a further event", self.further)?;
        if self.further < 1.0 { Ok(()) } else { Err(Invalid::FurtherOdds(self.further).into()) }
    }
}
