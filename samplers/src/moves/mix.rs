//! How many collapsed proposals of each kind a stretch of signal gets, and how far they reach.

use rand::RngExt;
use serde::{Deserialize, Serialize};

use crate::Stream;

use super::collapsed::knob;
static KNOBS: std::sync::LazyLock<[f64; 7]> = std::sync::LazyLock::new(|| {
    [
        knob("SWAP", 10.0),
        knob("PAIR", 1.5),
        knob("NEAR", 1.5),
        knob("OWN", 0.3),
        knob("ANY", 0.03),
        knob("RATE", 0.35),
        knob("MORE", 1.0),
    ]
});

#[derive(Clone, Copy)]
pub(crate) enum Kind {
    Swap,
    SwapTwo,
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
        let (jumps, k) = (self.activity + 0.25, &*KNOBS);
        // Pairs help where sharp jumps hold each other in place, and then single swaps reach no further than 1.
        let pairs = k[1] * jumps * (jumps - 1.0).clamp(0.0, 5.0) / self.reach.powi(2);
        let shares = [
            (Kind::Swap, k[0] * jumps * self.reach.min(2.0).powf(k[6])),
            (Kind::SwapTwo, pairs),
            (Kind::Near, k[2] * jumps / self.reach),
            (Kind::Own, k[3] * jumps),
            (Kind::Anywhere, k[4] * sites as f64),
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
        self.reach = (self.reach * (1.0 + 0.02 * (f64::from(swap_accepted) - KNOBS[5]))).clamp(1.0, 50.0);
    }

    pub fn tune_activity(&mut self, visible: f64) {
        self.activity += 0.1 * (visible - self.activity);
    }
}
