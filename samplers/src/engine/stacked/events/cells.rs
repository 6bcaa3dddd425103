//! Steps for the variance that a cell of features shares: alone, with the next cell's, or against an event.

use std::ops::Range;

use rand::RngExt;
use rand_distr::{Exp1, StandardNormal};

use super::Effort;
use super::configuration::{Candidate, Configuration, Placing, point_less_row};
use crate::engine::stacked::regression::{Feature, Regression};
use crate::engine::stacked::window::Window;
use crate::model::{Bell, Hyperprior, Model, State};
use crate::moves::visits::Visits;
use crate::stream::Stream;

/// Cells are freed in runs of at least this many features, so that neighbours can swap.
const LEAST_RUN: usize = 3;
/// The standard deviation of a step in a log variance.
const STEP: f64 = 1.5;
/// The least fall of a log variance when an event comes, and the mean of the rest.
const FALL: (f64, f64) = (0.5, 2.0);

/// A cell whose variance may change in this window.
pub(super) struct Cell {
    pub component: usize,
    /// Its number, and its increments.
    index: usize,
    pub sites: Range<usize>,
    /// The places at which an event could stand in for it.
    pub places: Range<isize>,
    /// Its features while they are lifted, and then where they lie among the configuration's knots.
    features: Vec<Feature>,
    knots: Range<usize>,
}

impl Cell {
    /// Takes some of the cells that lie within a window out of the regression.
    pub fn lift(
        model: &Model,
        regression: &mut Regression,
        blocks: &Range<usize>,
        visits: &Visits,
        effort: f64,
        rng: &mut Stream,
    ) -> Vec<Self> {
        let mut cells = Vec::new();
        for (component, part) in model.components().iter().enumerate() {
            let (prior, channel) = (part.prior(), regression.components[component].channel);
            let local = prior.hyperprior().is_some() && !prior.is_shared() && prior.sparsity().is_none();
            let Some(features) = part.features().filter(|_| local) else { continue };
            let (points, offset) =
                (Window::points(regression, blocks, channel), point_less_row(regression, blocks, channel));
            let (active, count, size) =
                (&mut regression.components[component], features.sites(), prior.cell_size(0));
            let end = active.before(points.end);
            let within = active.before(points.start).div_ceil(size)..if end == count {
                count.div_ceil(size)
            } else {
                end / size
            };
            let (first, mut run) = (cells.len(), 0);
            // From the last, so that the earlier cells' features keep their indices.
            for index in within.clone().rev() {
                let rate = effort
                    * visits.rate(component, index.saturating_sub(LEAST_RUN / 2 / size).max(within.start));
                if rng.random::<f64>() < rate {
                    run = LEAST_RUN.div_ceil(size);
                }
                if run > 0 {
                    let sites = index * size..count.min((index + 1) * size);
                    let [from, to] = [sites.start.saturating_sub(1), sites.end.min(count - 1)]
                        .map(|site| features.point(site) as isize - offset);
                    let features = active.list.drain(sites.clone()).collect();
                    cells.insert(
                        first,
                        Self { component, index, sites, places: from..to + 1, features, knots: 0..0 },
                    );
                    run -= 1;
                }
            }
        }
        cells
    }
}

impl Configuration<'_> {
    /// Adds a lifted cell's features to the knots.
    pub fn free(&mut self, mut cell: Cell) -> Cell {
        let first = self.knots.len();
        let terms =
            cell.features.drain(..).map(|feature| self.window.term(self.regression, cell.component, feature));
        self.knots.extend(terms);
        Cell { knots: first..self.knots.len(), ..cell }
    }

    pub fn move_cells(
        &mut self,
        model: &Model,
        state: &mut State,
        cells: &[Cell],
        effort: &Effort,
        crests: &[Bell],
        mut visits: Option<&mut Visits>,
    ) {
        for (position, cell) in cells.iter().enumerate() {
            let Some(hyperprior) = model.components()[cell.component].prior().hyperprior() else { continue };
            let share = state.component_mut(model, cell.component);
            let (theta, scale) = (share.theta, *share.theta_scale);
            let fresh = scale * hyperprior.law.draw(self.rng);
            self.revise(&[(cell, fresh)], theta, 0..0, &[], 0.0);
            let stepped = theta[cell.sites.start] * (STEP * self.rng.sample::<f64, _>(StandardNormal)).exp();
            self.revise(
                &[(cell, stepped)],
                theta,
                0..0,
                &[],
                log_prior_ratio(hyperprior, theta[cell.sites.start], stepped, scale),
            );
            let next = cells
                .get(position + 1)
                .filter(|next| (next.component, next.index) == (cell.component, cell.index + 1));
            if let Some(next) = next {
                let swapped = [(cell, theta[next.sites.start]), (next, theta[cell.sites.start])];
                self.revise(&swapped, theta, 0..0, &[], 0.0);
            }
            for _ in 0..effort.exchanges.min(cell.sites.len() / 2) {
                self.exchange(cell, hyperprior, theta, scale);
            }
            for _ in 0..effort.crests {
                let last = position + usize::from(next.is_some() && self.rng.random());
                self.exchange_at_a_crest(crests, &cells[position..=last], hyperprior, theta, scale);
            }
            if let Some(visits) = &mut visits {
                let seen = self.knots[cell.knots.clone()]
                    .iter()
                    .map(|knot| self.window.visibility(knot, self.regression.noise_variance));
                visits.observe(cell.component, cell.index, 1.0 / (1.0 + seen.sum::<f64>().recip()));
            }
        }
    }

    /// An event comes while the cell's variance falls, or goes while it rises. With both there, the data pay for
    /// each, so neither step would be taken alone.
    fn exchange(&mut self, cell: &Cell, hyperprior: &Hyperprior, theta: &mut [f64], scale: f64) {
        let channel = self.regression.components[cell.component].channel;
        let kinds: Vec<usize> =
            (0..self.kinds.len()).filter(|&kind| self.kinds[kind].channel == channel).collect();
        let [first, end] = [cell.places.start, cell.places.end]
            .map(|place| self.events.partition_point(|event| event.place < place));
        let (choices, present) = ((cell.places.len() * kinds.len()) as f64, (end - first) as f64);
        let (birth, fall) = (self.rng.random(), FALL.0 + FALL.1 * self.rng.sample::<f64, _>(Exp1));
        let old = theta[cell.sites.start];
        let new = old * if birth { -fall } else { fall }.exp();
        let log_ratio = log_prior_ratio(hyperprior, old, new, scale);
        if birth && !kinds.is_empty() {
            let place = cell.places.start + self.rng.random_range(0..cell.places.len()) as isize;
            let event = Candidate::new(kinds[self.rng.random_range(0..kinds.len())], place);
            self.revise(&[(cell, new)], theta, 0..0, &[event], log_ratio + (choices / (present + 1.0)).ln());
        } else if !birth && first < end {
            let index = self.rng.random_range(first..end);
            if kinds.contains(&self.events[index].kind) {
                self.revise(
                    &[(cell, new)],
                    theta,
                    index..index + 1,
                    &[],
                    log_ratio - (choices / present).ln(),
                );
            }
        }
    }

    /// [`Configuration::replace`], with a new θ for each of some cells.
    pub fn revise(
        &mut self,
        changes: &[(&Cell, f64)],
        theta: &mut [f64],
        removed: Range<usize>,
        added: &[Candidate],
        log_ratio: f64,
    ) {
        let before: Vec<f64> = self.knots.iter().map(|knot| knot.feature.variance).collect();
        for (cell, new) in changes {
            let factor = new / theta[cell.sites.start];
            self.knots[cell.knots.clone()].iter_mut().for_each(|knot| knot.feature.variance *= factor);
        }
        if self.replace(removed, added, log_ratio, Placing::InARun).accepted {
            changes.iter().for_each(|(cell, new)| theta[cell.sites.clone()].fill(*new));
        } else {
            self.knots.iter_mut().zip(before).for_each(|(knot, variance)| knot.feature.variance = variance);
        }
    }
}

pub(super) fn log_prior_ratio(hyperprior: &Hyperprior, old: f64, new: f64, scale: f64) -> f64 {
    hyperprior.log_density_of_logs(new, scale) - hyperprior.log_density_of_logs(old, scale)
}
