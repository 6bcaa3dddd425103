//! How many collapsed proposals of each kind a stretch of signal gets, and how far they reach.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Stream;

/// The share of swaps that tuning aims to have accepted.
const SWAP_ACCEPTANCE: f64 = 0.35;

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Swap,
    SwapTwo,
    SwapAdjacent,
    /// Redraw a variance beside a visible increment.
    Near,
    /// Redraw a visible increment's own variance.
    Own,
    /// Redraw any variance.
    Anywhere,
}

/// Tuned in warm-up, from counts alone.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Mix {
    /// The usual number of visible increments.
    activity: f64,
    /// Stretches a swap's distance where short swaps nearly always succeed, and so achieve little.
    reach: f64,
}

impl Default for Mix {
    fn default() -> Self {
        Self { activity: 2.0, reach: 1.0 }
    }
}

impl Mix {
    pub fn reach(&self) -> f64 {
        self.reach
    }

    /// The number of proposals among `sites`, and a way to draw each one's kind. Random order keeps the whole reversible.
    pub fn plan(&self, sites: usize, rng: &mut Stream) -> (usize, impl Fn(&mut Stream) -> Kind + use<>) {
        // The rates were measured on test problems, and make the moves cost about as much as the factorisation.
        let jumps = self.activity + 0.25;
        // Pairs help where sharp jumps hold each other in place, and then single swaps reach no further than 1.
        let pairs = 2.5 * jumps * (jumps - 1.0).clamp(0.0, 5.0) / self.reach.powi(2);
        let shares = [
            (Kind::Swap, 10.0 * jumps * self.reach.min(2.0)),
            (Kind::SwapTwo, 0.3 * pairs),
            (Kind::SwapAdjacent, pairs),
            (Kind::Near, 1.5 * jumps / self.reach),
            (Kind::Own, 0.3 * jumps),
            (Kind::Anywhere, 0.03 * sites as f64),
        ];
        let total: f64 = shares.iter().map(|share| share.1).sum();
        let kind = move |rng: &mut Stream| {
            let mut left = total * rng.random::<f64>();
            shares
                .iter()
                .find(|share| {
                    left -= share.1;
                    left < 0.0
                })
                .map_or(Kind::Anywhere, |share| share.0)
        };
        ((total + rng.random::<f64>()) as usize, kind)
    }

    pub fn tune_reach(&mut self, swap_accepted: bool) {
        self.reach =
            (self.reach * (1.0 + 0.02 * (f64::from(swap_accepted) - SWAP_ACCEPTANCE))).clamp(1.0, 50.0);
    }

    pub fn tune_activity(&mut self, visible: f64) {
        self.activity += 0.1 * (visible - self.activity);
    }
}
