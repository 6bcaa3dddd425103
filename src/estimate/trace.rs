//! The iterates of an alternation, in bounded memory.

use super::Iterate;
use super::objective::Point;

/// About this many values of x are kept, over all iterates but the last.
const BUDGET: usize = 400_000;
/// Up to this many iterations are all kept, and after them the powers of two.
const EARLY: usize = 100;

/// Its iterates are on the model's grid.
#[derive(Default)]
pub(crate) struct Trace {
    pub objective: Vec<f64>,
    pub iterates: Vec<Iterate>,
}

impl Trace {
    pub(super) fn record(&mut self, point: &Point) {
        let (iteration, room) = (self.objective.len(), BUDGET / point.signal.x.len());
        self.objective.push(point.value);
        if self.iterates.len() < room && (iteration <= EARLY.min(room / 2) || iteration.is_power_of_two()) {
            self.keep(iteration, point);
        }
    }

    /// Makes the answer the last iterate.
    pub(super) fn finish(&mut self, point: &Point) {
        if let Some(last) = self.objective.len().checked_sub(1) {
            self.iterates.pop_if(|iterate| iterate.iteration == last);
            self.keep(last, point);
        }
    }

    fn keep(&mut self, iteration: usize, point: &Point) {
        self.iterates.push(Iterate {
            iteration,
            x: point.signal.x.clone(),
            theta: point.variances.theta.clone(),
        });
    }
}
