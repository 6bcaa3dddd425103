//! From a sampler's state, on the model's padded grid, to a draw's columns on the user's; and back.

use std::ops::Range;

use gibbous_samplers::model::{Hyperprior, Increments, NoiseVariance, Prior, Scale};
use gibbous_samplers::{Signal, State, Variances};

use super::Sink;
use super::draws::Draw;
use super::variable::{PerVariable, Schema, Variable};
use crate::problem::{Grid, Problem};
use crate::{Error, Result};

/// Which values of a state go in which column.
pub(crate) struct Selection {
    pub schema: Schema,
    /// Runs of indices, so that a draw is copied in a few pieces.
    runs: PerVariable<Vec<Range<usize>>>,
    /// The model's unknown is the user's x less this. It is empty if it is zero.
    prior_mean: Vec<f64>,
}

impl Selection {
    pub fn new(problem: &Problem, keep_theta: bool) -> Self {
        let model = &problem.model;
        let local = matches!(model.prior, Prior::Local(_));
        let (x, x_padding) = split(&problem.layout.visible, model.unknowns());
        let (theta, theta_padding) = match model.prior {
            Prior::Local(_) if keep_theta => split(&visible_increments(problem), model.increments.count()),
            Prior::Shared(_) => (leading(1), Vec::new()),
            _ => Default::default(),
        };
        let learns_scale =
            matches!(model.prior.hyperprior(), Some(Hyperprior { scale: Scale::LogUniform { .. }, .. }));
        let learns_noise = !matches!(model.noise.variance, NoiseVariance::Known(_));
        let outliers = keep_theta && model.noise.degrees_of_freedom.is_some();
        let runs = Variable::ALL.map(|variable| match variable {
            Variable::X => x.clone(),
            Variable::Theta => theta.clone(),
            Variable::ThetaScale => leading(learns_scale.into()),
            Variable::NoiseVariance => leading(learns_noise.into()),
            Variable::Background => leading(model.background.ncols()),
            Variable::LogLikelihood => leading(1),
            Variable::XPadding => x_padding.clone(),
            Variable::ThetaPadding => theta_padding.clone(),
            Variable::OutlierWeights => leading(if outliers { model.data.len() } else { 0 }),
        });
        let widths = runs.each_ref().map(|runs| runs.iter().map(Range::len).sum());
        let image = match problem.layout.grid {
            Grid::Image { rows, columns } => Some((rows, columns)),
            _ => None,
        };
        Self { schema: Schema { widths, local, image }, runs, prior_mean: problem.layout.prior_mean.clone() }
    }

    /// Gives the sink this state as its next draw.
    pub fn store(&self, state: &State, sink: &mut impl Sink) -> Result<()> {
        for variable in self.schema.variables() {
            let source = match variable {
                Variable::X | Variable::XPadding => &state.signal.x,
                Variable::Theta | Variable::ThetaPadding => &state.variances.theta,
                Variable::ThetaScale => std::slice::from_ref(&state.theta_scale),
                Variable::NoiseVariance => std::slice::from_ref(&state.variances.noise_variance),
                Variable::Background => &state.signal.background,
                Variable::LogLikelihood => std::slice::from_ref(&state.log_likelihood),
                Variable::OutlierWeights => &state.variances.outlier_weights,
            };
            let slot = sink.slot(variable);
            let mut filled = 0;
            for run in &self.runs[variable as usize] {
                slot[filled..filled + run.len()].copy_from_slice(&source[run.clone()]);
                filled += run.len();
            }
            if variable == Variable::X {
                slot.iter_mut().zip(&self.prior_mean).for_each(|(x, mean)| *x += mean);
            }
            // No early exit, so that the loop vectorises.
            if slot.iter().fold(false, |found, value| found | value.is_nan()) {
                return Err(Error::Failed(format!(
                    "numerical failure: a draw of {} is not a number. The prior or the noise level may be too \
                     extreme for double precision",
                    variable.name()
                )));
            }
        }
        sink.advance()
    }

    fn scatter(&self, draw: &Draw, variables: &[Variable], out: &mut [f64]) {
        for &variable in variables {
            let indices = self.runs[variable as usize].iter().cloned().flatten();
            indices.zip(draw.get(variable)).for_each(|(i, &value)| out[i] = value);
        }
    }
}

impl Draw<'_> {
    /// The sampler's state, padding included, from a draw with all its variables.
    ///
    /// The increments come from differencing x. If the run left out a local prior's θ, or Student-t noise's
    /// weights, those are empty.
    pub fn state(&self, problem: &Problem) -> State {
        let model = &problem.model;
        let selection = Selection::new(problem, true);
        let number = |variable| self.get(variable).first().copied();
        let theta = match (&model.prior, number(Variable::Theta)) {
            (Prior::Fixed(theta), _) => theta.clone(),
            (_, None) => Vec::new(),
            (_, Some(first)) => {
                let mut theta = vec![first; model.increments.count()];
                selection.scatter(self, &[Variable::Theta, Variable::ThetaPadding], &mut theta);
                theta
            }
        };
        let noise_variance = match model.noise.variance {
            NoiseVariance::Known(variance) => variance,
            NoiseVariance::InverseGamma { .. } => number(Variable::NoiseVariance).unwrap_or(f64::NAN),
        };
        let theta_scale = match model.prior.hyperprior() {
            Some(Hyperprior { scale: Scale::Known(scale), .. }) => *scale,
            _ => number(Variable::ThetaScale).unwrap_or(1.0),
        };
        let outlier_weights = self.get(Variable::OutlierWeights).to_vec();
        let variances = Variances { theta, noise_variance, outlier_weights };

        let mut signal = Signal::zeros(model);
        problem.layout.set_model_x(self.x, &mut signal.x);
        selection.scatter(self, &[Variable::XPadding], &mut signal.x);
        signal.background.copy_from_slice(self.get(Variable::Background));
        model.increments.apply(&signal.x, &mut signal.increments);
        let mut residuals = vec![0.0; model.data.len()];
        model.residuals(&signal, &mut residuals);
        signal.squared_residual =
            residuals.iter().enumerate().map(|(i, r)| variances.weight(model, i) * r * r).sum();
        State {
            signal,
            variances,
            theta_scale,
            log_likelihood: number(Variable::LogLikelihood).unwrap_or(f64::NAN),
        }
    }
}

/// On a line, the increments that end at the user's points. In an image, those between two of its pixels.
fn visible_increments(problem: &Problem) -> Vec<usize> {
    let Increments::Lattice(lattice) = &problem.model.increments else {
        return problem.layout.increments.iter().flatten().copied().collect();
    };
    let visible = marked(&problem.layout.visible, problem.model.unknowns());
    lattice
        .edges()
        .enumerate()
        .filter(|&(_, (from, to))| visible[from] && visible[to])
        .map(|(i, _)| i)
        .collect()
}

/// The runs of these indices, and of the others below `count`.
fn split(indices: &[usize], count: usize) -> (Vec<Range<usize>>, Vec<Range<usize>>) {
    let chosen = marked(indices, count);
    let others: Vec<usize> = (0..count).filter(|&i| !chosen[i]).collect();
    let runs = |indices: &[usize]| {
        indices.chunk_by(|a, b| a + 1 == *b).map(|run| run[0]..run[0] + run.len()).collect()
    };
    (runs(indices), runs(&others))
}

fn marked(indices: &[usize], count: usize) -> Vec<bool> {
    let mut marks = vec![false; count];
    indices.iter().for_each(|&i| marks[i] = true);
    marks
}

fn leading(count: usize) -> Vec<Range<usize>> {
    std::iter::once(0..count).collect()
}
