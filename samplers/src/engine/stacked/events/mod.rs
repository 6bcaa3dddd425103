//! Births, deaths and moves of events, and steps for local variances, with every component integrated out.
//!
//! A backward pass gives what the later data say at each block. The move then goes forward one window at a time,
//! so each proposal is judged by the exact evidence at the cost of a window (Gerlach, Carter and Kohn 2000).

mod births;
mod bumps;
mod cells;
mod clusters;
mod configuration;
mod crests;
mod recall;
mod shifts;
mod splits;

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;

use self::cells::Cell;
use self::configuration::{Configuration, Kind};
pub(super) use self::crests::crests;
use self::recall::{Recall, Setting};
use super::filter::Backward;
use super::regression::Feature;
use super::solver::Stacked;
use super::starts::Phase;
use super::window::Window;
use crate::error::Result;
use crate::model::{Bell, Features, Model, Shape, State};
use crate::moves::archive::Sighting;
use crate::moves::dependence::Dependence;
use crate::moves::visits::Visits;
use crate::moves::{Context, Move, Tuning};

/// A longer window lets events move further, and makes each proposal dearer.
const LEAST_BLOCKS: usize = 5;
/// A window is at least this many times as long as the longest thing that moves in it.
const ROOM: f64 = 1.5;
/// A kernel's length over its standard deviation, about.
const KERNEL_LENGTH: f64 = 9.0;

/// How many proposals of each sort a window gets, for each event that it usually holds.
#[derive(Clone, Copy)]
pub(crate) struct Effort {
    /// The factor on each site's chance of a birth, and of each cell's being freed.
    pub births: f64,
    pub cells: f64,
    pub shifts: f64,
    pub splits: f64,
    pub bump_splits: f64,
    pub trades: f64,
    pub clusters: f64,
    /// The factor on the usual number of recalls in a window.
    pub recalls: f64,
    /// For each cell that is freed.
    pub exchanges: usize,
    pub crests: usize,
}

impl Default for Effort {
    /// Set on the `shapes` and `series` trials, for the least time to converge.
    fn default() -> Self {
        Self {
            births: 1.0,
            cells: 1.0,
            shifts: 3.0,
            splits: 2.0,
            bump_splits: 1.5,
            trades: 2.0,
            clusters: 4.0,
            recalls: 1.0,
            exchanges: 6,
            crests: 40,
        }
    }
}

pub(crate) struct Events {
    pub effort: Effort,
    /// Where bumps and boxes are aimed, in order.
    pub crests: Arc<[Bell]>,
    /// The number of blocks in a window.
    blocks: usize,
    /// The kernel's standard deviation in points, about.
    blur: f64,
    visits: Visits,
    recall: Recall,
    backward: Backward,
    window: Window,
}

impl Events {
    /// With windows of this many `blocks`, or of the size that suits. `None` if there is nothing to move.
    pub fn new(stacked: &Stacked, blocks: Option<usize>) -> Option<Self> {
        let (model, design) = (&*stacked.model, &stacked.regression.design);
        let m = model.data().len() as f64;
        let longest = model.components().iter().filter_map(|component| {
            let (features, prior) = (component.features()?, component.prior());
            let points = match features.shape() {
                Shape::Bumps { widths: [_, widest] } => 2.0 * Features::BELL_REACH * widest,
                _ if prior.hyperprior().is_none() || prior.is_shared() => return None,
                _ => (prior.cell_size(0) * features.points()) as f64 / features.sites() as f64,
            };
            Some(points * m / features.points() as f64 + design.widest as f64)
        });
        let needed =
            (ROOM * longest.reduce(f64::max)? * stacked.regression.blocks() as f64 / m).ceil() as usize;
        let blur = design.width.saturating_sub(1) as f64 * model.unknowns() as f64
            / (m + design.width as f64)
            / KERNEL_LENGTH;
        Some(Self {
            effort: Effort::default(),
            crests: Arc::default(),
            blocks: blocks.unwrap_or(needed.max(LEAST_BLOCKS)),
            blur,
            visits: Visits::new(model, blur),
            recall: Recall::default(),
            backward: Backward::default(),
            window: Window::default(),
        })
    }

    fn visit(&mut self, stacked: &mut Stacked, context: &mut Context, blocks: Range<usize>, phase: Phase) {
        let Stacked { model, regression, forward, .. } = stacked;
        let messages = (&forward.messages[blocks.start], self.backward.message(blocks.end));
        let (window, blur) = (&mut self.window, self.blur);
        let setting = &mut Setting { model, regression, window, blocks: blocks.clone(), messages, blur };
        self.recall.visit(setting, context.state, self.effort.recalls, context.rng);

        let kinds = Kind::all(model, context.state, regression, &blocks);
        let mut lifted: Vec<(usize, Feature)> = Vec::new();
        for (index, kind) in kinds.iter().enumerate() {
            let active = &mut regression.components[kind.component];
            let span = active.before(kind.points.start)..active.before(kind.points.end);
            lifted.extend(
                active
                    .list
                    .extract_if(span, |event| event.last() < kind.points.end)
                    .map(|event| (index, event)),
            );
        }
        let cells = Cell::lift(model, regression, &blocks, &self.visits, self.effort.cells, context.rng);
        self.window.open(regression, blocks.clone(), messages.0, messages.1);

        let learning = context.warmup.is_some() && !phase.is_trial();
        let usual = match context.warmup {
            Some(_) => 1.0 + lifted.len() as f64,
            None => {
                kinds.iter().map(|kind| self.visits.usual_events(kind.component, kind.sites.clone())).sum()
            }
        };
        let tries = |effort: f64| if effort > 0.0 { (effort * (0.5 + usual)).ceil() as usize } else { 0 };
        let [bumps, others] = phase.allows();
        let mut configuration = Configuration::new(regression, &mut self.window, kinds, lifted, context.rng);
        let cells: Vec<Cell> = cells.into_iter().map(|cell| configuration.free(cell)).collect();
        configuration.weigh();
        for kind in 0..configuration.kinds.len() {
            if others || bumps && configuration.kinds[kind].widths().is_some() {
                configuration.births_and_deaths(kind, &mut self.visits, self.effort.births, learning);
            }
        }
        let effort = if others { self.effort } else { Effort { exchanges: 0, crests: 0, ..self.effort } };
        configuration.move_cells(
            model,
            context.state,
            &cells,
            &effort,
            &self.crests,
            learning.then_some(&mut self.visits),
        );
        if others {
            configuration.split_and_merge(tries(self.effort.splits), self.blur);
            configuration.replace_clusters(tries(self.effort.clusters));
            configuration.trade_bumps(tries(self.effort.trades));
        }
        configuration.split_and_merge_bumps(tries(self.effort.bump_splits));
        configuration.shift(self.effort.shifts, self.blur, others);

        for term in configuration.into_terms() {
            regression.components[term.component].insert(term.feature);
        }
        forward.advance(regression, blocks);
    }
}

impl Move<Stacked> for Events {
    fn name(&self) -> &'static str {
        "events"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::INTEGRATES_SIGNAL
    }

    fn step(&mut self, stacked: &mut Stacked, context: &mut Context) -> Result<()> {
        let phase = Phase::of(context.model, context.warmup);
        stacked.load(&context.state.variances);
        stacked.forward.advance(&stacked.regression, 0..0);
        // Nothing moves at a window's ends, so they fall elsewhere in each sweep.
        let count = stacked.regression.blocks();
        if count > self.blocks {
            self.backward.run(&stacked.regression);
        }
        let mut blocks =
            0..if count <= self.blocks { count } else { context.rng.random_range(1..=self.blocks) };
        while !blocks.is_empty() {
            self.visit(stacked, context, blocks.clone(), phase);
            blocks = blocks.end..count.min(blocks.end + self.blocks);
        }
        record_events(stacked, context.state);
        stacked.stands_for(&context.state.variances);
        stacked.passed = true;
        if context.warmup.is_some() && !phase.is_trial() {
            self.visits.learn(context.model, context.state);
        }
        Ok(())
    }

    fn meet(&mut self, model: &Model, chains: &[&[Sighting]]) {
        self.recall = Recall::new(model, chains, self.blur);
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.visits)
    }
}

/// Gives `state` the events that the regression holds.
fn record_events(stacked: &Stacked, state: &mut State) {
    for (index, component) in stacked.model.components().iter().enumerate() {
        let (Some(features), Some(_)) = (component.features(), component.prior().sparsity()) else {
            continue;
        };
        let share = state.component_mut(&stacked.model, index);
        share.theta.fill(0.0);
        share.marks.fill(0.0);
        for event in &stacked.regression.components[index].list {
            let site = event.index - features.free().len();
            share.theta[site] = event.variance / features.gain(site).powi(2);
            event
                .bump
                .iter()
                .for_each(|bump| features.set_marks(site, &[bump.bell.centre, bump.bell.width], share.marks));
        }
    }
}
