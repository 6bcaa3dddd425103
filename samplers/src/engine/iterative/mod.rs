//! The engine for large problems, which needs only products with A and Aᵀ, and the sweeps that it plans.

pub(crate) mod depths;
mod exact_draws;
pub(crate) mod grid;
mod marginals;
pub(crate) mod multigrid;
pub(crate) mod non_centred;
pub(crate) mod parameters;
mod precision;
mod preconditioner;
pub(crate) mod solver;

use std::sync::Arc;

use self::depths::ScaleDepths;
use self::exact_draws::{OccasionalDraw, ReflectedStart};
use self::grid::PixelGrid;
use self::multigrid::Multigrid;
use self::non_centred::NonCentredScale;
use self::parameters::{MeanShift, NonCentredOperator};
use self::solver::Iterative;
use super::limits::{require_short_signal, too_large_to_constrain};
use super::method::{Method, Suitability};
use super::plan::{Plan, Warmup};
use crate::error::{Result, Unsupported};
use crate::gaussian::Gaussian;
use crate::model::{LinearProblem, Model};
use crate::moves::conjugate::{DrawNoiseVariance, DrawSignal};
use crate::moves::every::Every;
use crate::moves::sweep::Steps;
use crate::moves::{Moves, listed};
use crate::operator::ImageBlur;

const IMAGE_WARMUP: Warmup = Warmup::thinning(100);
/// The operator's parameters must first find their way across their ranges.
const LEARNING_WARMUP: Warmup = Warmup::thinning(200);
/// Rounds of local moves in a sweep, where they need no fresh θ between them.
const ROUNDS: usize = 2;
/// Sweeps of scans for each [`MeanShift`], whose solves cost some twenty of them.
const SCANS_PER_SHIFT: usize = 8;

pub(crate) struct IterativeMethod;

impl Method for IterativeMethod {
    fn name(&self) -> &'static str {
        "iterative"
    }

    fn suitability(&self, model: &Model) -> Result<Suitability> {
        LinearProblem::admit(model).map(|()| Suitability::LastResort)
    }

    fn solver(&self, model: &Model) -> Result<Option<Box<dyn Gaussian>>> {
        Ok(Some(Box::new(Iterative::new(&LinearProblem::of(model)?)?)))
    }

    fn plan(&self, model: &Arc<Model>, plain: bool) -> Result<Option<Plan>> {
        plan(model, Iterative::new(&LinearProblem::of(model)?)?, plain).map(Some)
    }

    /// There is no exact draw of a constrained image, and so no plainer sweep than this.
    fn constrained_plan(&self, model: &Arc<Model>, _plain: bool) -> Result<Option<Plan>> {
        require_short_signal(model)?;
        constrained_plan(model, Iterative::new(&LinearProblem::of(model)?)?).map(Some)
    }
}

fn plan(model: &Arc<Model>, iterative: Iterative, plain: bool) -> Result<Plan> {
    let iterative = Arc::new(iterative);
    let earlier = iterative.clone();
    let planned = match PixelGrid::of(model) {
        Some(grid) if !plain => {
            // Given all the variances, exact draws are independent.
            let scans = model.leading().prior().hyperprior().is_some() && is_cheap_to_follow(model);
            let local = LocalMoves::new(model, &grid, scans.then(|| Multigrid::new(model, &grid)).flatten());
            let needs_help = local.operator.is_none() || !NonCentredOperator::suffices(model);
            Plan::with_conditionals(model, iterative, warmup(model), move |model, _| {
                let (mut first, period) = match &local.multigrid {
                    Some(multigrid) if model.background_terms() == 0 => (
                        listed(Some(OccasionalDraw::new(rounds(model) as f64 * multigrid.cost()))),
                        SCANS_PER_SHIFT,
                    ),
                    _ => (listed(Some(DrawSignal)), 1),
                };
                first.extend(listed(
                    MeanShift::new(model).filter(|_| needs_help).map(|step| Every { period, step }),
                ));
                Steps::by_noise(model, || local.after(model, first), || exact_moves(model))
            })?
        }
        // Local moves need pixels, and collapsed ones need the evidence. With neither, the textbook's are all there is.
        _ => Plan::with_conditionals(model, iterative, Warmup::on_a_line(model, plain), |model, _| {
            exact_moves(model).into()
        })?,
    };
    Ok(planned.reusable(move |model| plan(model, earlier.with_data(&LinearProblem::of(model)?), plain)))
}

fn constrained_plan(model: &Arc<Model>, iterative: Iterative) -> Result<Plan> {
    let grid = PixelGrid::of(model).ok_or_else(|| too_large_to_constrain(model))?;
    let independent = model.likelihood().autoregression().is_none();
    let multigrid =
        (model.background_terms() == 0 && independent).then(|| Multigrid::new(model, &grid)).flatten();
    let local = LocalMoves::new(model, &grid, Some(multigrid.ok_or(Unsupported::ConstrainedImage)?));
    let iterative = Arc::new(iterative);
    let earlier = iterative.clone();
    let moves = move |model: &Model, _: &Iterative| {
        let mut first = listed(Some(ReflectedStart));
        first.extend(listed(MeanShift::new(model)));
        local.after(model, first).into()
    };
    let planned = Plan::with_conditionals(model, iterative, warmup(model), moves)?;
    Ok(planned.reusable(move |model| constrained_plan(model, earlier.with_data(&LinearProblem::of(model)?))))
}

fn warmup(model: &Model) -> Warmup {
    if model.operator_family().parameters().is_empty() { IMAGE_WARMUP } else { LEARNING_WARMUP }
}

/// Whether scans can afford to find the operator's columns anew each time that its parameters change.
fn is_cheap_to_follow(model: &Model) -> bool {
    model.operator_family().parameters().is_empty()
        || model.operator().downcast::<ImageBlur>().is_some_and(|blur| blur.factors().is_some())
}

/// An exact draw of x, and then steps for any parameters of the operator.
fn exact_moves(model: &Model) -> Moves<Iterative> {
    listed(Some(DrawSignal)).into_iter().chain(listed(MeanShift::new(model))).collect()
}

/// The moves that suit an image, set up once and copied to each chain.
struct LocalMoves {
    multigrid: Option<Multigrid>,
    scale: Option<NonCentredScale>,
    /// It moves the scale too.
    operator: Option<NonCentredOperator>,
}

impl LocalMoves {
    fn new(model: &Model, grid: &PixelGrid, multigrid: Option<Multigrid>) -> Self {
        let operator = NonCentredOperator::new(model, grid);
        let scale = operator.is_none().then(|| NonCentredScale::new(model, grid)).flatten();
        Self { multigrid, scale, operator }
    }

    fn after(&self, model: &Model, mut moves: Moves<Iterative>) -> Moves<Iterative> {
        for round in 0..rounds(model) {
            if round > 0 {
                moves.push(Box::new(DrawNoiseVariance));
            }
            moves.extend(listed(self.multigrid.clone()));
            moves.extend(listed(ScaleDepths::new(model)));
            moves.extend(listed(self.scale.clone()));
            moves.extend(listed(self.operator.clone()));
        }
        moves
    }
}

/// A local θ that is not integrated out must be drawn afresh before another round is of use.
fn rounds(model: &Model) -> usize {
    let prior = model.leading().prior();
    if prior.is_local() && prior.increment_law(1.0).is_none() { 1 } else { ROUNDS }
}
