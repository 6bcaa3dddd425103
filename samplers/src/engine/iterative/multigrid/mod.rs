//! Multigrid Monte Carlo on an image: single pixels, then blocks of every size (Goodman and Sokal 1989).
//!
//! A blur leaves most of an image's directions to the prior, which ties each pixel only to its neighbours.
//! So a few scans, each a hundredth of the work of an exact draw, do nearly as much as one.

mod integrated;
mod level;
mod pixels;
mod reach;
mod rectified;
mod sparse_columns;

use std::sync::Arc;

use self::integrated::ThetaIntegrated;
use self::level::{Level, Misfit};
use self::pixels::{GivenTheta, Pixels};
use self::rectified::Rectified;
use super::grid::PixelGrid;
use super::non_centred::dependence;
use crate::error::Result;
use crate::model::Model;
use crate::moves::dependence::Dependence;
use crate::moves::{Context, Move};
use crate::operator::OperatorState;

/// Scans of single pixels for each scan of the larger blocks.
const FINE_SCANS: usize = 2;

/// Where the law of an increment is closed-form this integrates θ out.
#[derive(Clone)]
pub(crate) struct Multigrid {
    grid: PixelGrid,
    levels: Arc<[Level]>,
    /// What the levels stand for.
    operator: OperatorState,
    misfit: Misfit,
    precisions: Vec<f64>,
}

impl Multigrid {
    /// `None` if the operator's columns are unknown or too long.
    pub fn new(model: &Model, grid: &PixelGrid) -> Option<Self> {
        let levels: Arc<[Level]> = Level::pyramid(&**model.operator(), grid).into();
        (!levels.is_empty()).then(|| Self {
            grid: grid.clone(),
            levels,
            operator: model.operator_family().state(),
            misfit: Misfit::default(),
            precisions: Vec::new(),
        })
    }

    fn schedule(&self) -> impl Iterator<Item = &Level> + use<'_> {
        let finest = std::iter::repeat_n(self.levels.first(), FINE_SCANS).flatten();
        self.levels.iter().skip(1).rev().chain(finest)
    }

    /// The work of a step, in multiply-adds.
    pub fn cost(&self) -> f64 {
        self.schedule().map(|level| level.cost).sum()
    }
}

impl<G> Move<G> for Multigrid {
    fn name(&self) -> &'static str {
        "multigrid"
    }

    fn dependence(&self, model: &Model) -> Dependence {
        dependence(model)
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let Context { model, state, rng, .. } = context;
        let (signal, variances) = (&mut state.signal, &state.variances);
        if self.operator != variances.operator {
            self.operator.clone_from(&variances.operator);
            self.levels = Level::pyramid(&**model.operator_at(variances), &self.grid).into();
        }
        let mut misfit = std::mem::take(&mut self.misfit);
        misfit.reset(model, signal, variances);
        let collapsed = model.leading().prior().increment_law(state.theta_scales[0]);
        if collapsed.is_none() {
            self.precisions.clear();
            self.precisions.extend(variances.theta.iter().map(|theta| theta.recip()));
        }
        for level in self.schedule() {
            crate::interrupt::poll();
            let image = Pixels {
                grid: &self.grid,
                x: signal.values_mut(),
                lower_bound: model.leading().constraint().lower_bound(),
                rng,
            };
            match collapsed {
                _ if model.leading().is_rectified() => {
                    level.scan(&mut misfit, Rectified::new(image, collapsed, &self.precisions))
                }
                Some(law) => level.scan(&mut misfit, ThetaIntegrated::new(image, law)),
                None => level.scan(&mut misfit, GivenTheta::new(image, &self.precisions)),
            }
        }
        signal.follow_values(model);
        signal.squared_residual = misfit.chi_squared() * variances.noise.variance;
        self.misfit = misfit;
        Ok(())
    }
}
