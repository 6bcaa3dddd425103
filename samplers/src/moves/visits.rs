//! Learns in warm-up where proposals are worth making, so that little work goes on stretches where nothing happens.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::{Component, Model, Role, State};

/// The least rate of births in a sweep, over a stretch as long as the data resolve. Bumps get half as many.
const LEAST_BIRTHS: f64 = 0.03;
/// Without a blur, a stretch of this many points counts as resolved.
const FINEST: f64 = 2.0;
/// Until the rates are learned, they are this many times the least.
const SEARCHING: f32 = 8.0;
/// The chance that a cell is freed: if the data do not see it, and what is added if they do.
const FREED: (f32, f32) = (0.03, 0.25);
/// The rates are revised after each so many sweeps, from the third time on.
const PERIOD: u32 = 20;

#[derive(Serialize, Deserialize)]
pub(crate) struct Visits {
    components: Vec<Sites>,
    sweeps: u32,
}

/// For a sparse component its sites, and for another its cells.
#[derive(Serialize, Deserialize)]
struct Sites {
    sparse: bool,
    least: f32,
    sites: Vec<Site>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
struct Site {
    rate: f32,
    /// The sum of its probabilities of an event, or of its being seen, and their number.
    observed: (f32, f32),
    /// The number of sweeps in which it had an event.
    taken: f32,
}

impl Visits {
    pub fn new(model: &Model, blur: f64) -> Self {
        let of_component = |component: &Component| {
            let (count, sparse) = (component.transform().count(), component.prior().sparsity().is_some());
            let resolved = if component.role() == Role::Signal { blur.max(FINEST) } else { FINEST };
            let births = (LEAST_BIRTHS / resolved / if component.marks() > 0 { 2.0 } else { 1.0 }) as f32;
            let (least, rate) = if sparse { (births, SEARCHING * births) } else { (FREED.0, FREED.1) };
            Sites {
                sparse,
                least,
                sites: vec![
                    Site { rate, ..Site::default() };
                    count.div_ceil(component.prior().cell_size(count))
                ],
            }
        };
        Self { components: model.components().iter().map(of_component).collect(), sweeps: 0 }
    }

    /// The rate of births at a site, or the chance that a cell is freed.
    #[inline]
    pub fn rate(&self, component: usize, site: usize) -> f64 {
        self.components[component].sites[site].rate.into()
    }

    pub fn observe(&mut self, component: usize, site: usize, probability: f64) {
        let (sum, count) = &mut self.components[component].sites[site].observed;
        (*sum, *count) = (*sum + probability.clamp(0.0, 1.0).max(0.0) as f32, *count + 1.0);
    }

    /// The mean number of events at these sites in warm-up.
    pub fn usual_events(&self, component: usize, sites: Range<usize>) -> f64 {
        let taken: f32 = self.components[component].sites[sites].iter().map(|site| site.taken).sum();
        f64::from(taken) / f64::from(self.sweeps.max(1))
    }

    /// Takes in one more sweep.
    pub fn learn(&mut self, model: &Model, state: &State) {
        self.sweeps += 1;
        let revise = self.sweeps.is_multiple_of(PERIOD) && self.sweeps >= 3 * PERIOD;
        for (index, Sites { sparse, least, sites }) in self.components.iter_mut().enumerate() {
            for (site, &theta) in sites.iter_mut().zip(state.component(model, index).theta) {
                site.taken += f32::from(*sparse && theta > 0.0);
                if revise {
                    let probability =
                        (site.observed.0 / site.observed.1.max(1.0)).max(site.taken / self.sweeps as f32);
                    // The root spreads births over the places where an event is possible, though not likely.
                    site.rate = *least + if *sparse { probability.sqrt() } else { FREED.1 * probability };
                }
            }
        }
    }
}
