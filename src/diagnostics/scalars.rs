//! The single numbers that a run learns, and how the verdict takes each.

use std::borrow::Cow;

use gibbous_samplers::mixing::Statistics;
use gibbous_samplers::model::{Autoregression, Component, Model, Role};

use crate::Result;
use crate::problem::Problem;
use crate::store::{Draws, Variable};

const PARTIALS: Variable = Variable::named("noise_partial_correlations");
/// A chain rests on a value though this share of its draws stray from it: too few to move a 95% interval.
const STRAYS: f64 = 0.025;

/// A named number's draws, chain after chain.
pub(crate) struct Series {
    pub name: String,
    pub values: Vec<f64>,
    atoms: Atoms,
}

/// The values that a number may take exactly, draw after draw, in chains that mix well.
#[derive(Clone, Copy, PartialEq)]
enum Atoms {
    None,
    Zero,
    Any,
}

impl Series {
    pub fn new(name: impl Into<String>, values: Vec<f64>) -> Self {
        Self { name: name.into(), values, atoms: Atoms::None }
    }

    /// Its statistics as the verdict takes them. `None` if all chains rest on one atom, so that its interval is that atom.
    pub fn judged(&self, statistics: &Statistics, chains: usize) -> Option<Statistics> {
        let Statistics { median, ess_bulk, ess_tail, .. } = *statistics;
        if self.atoms == Atoms::None {
            return Some(*statistics);
        }
        // Diagnostics split each chain in halves, and so do not see the middle draw of an odd number.
        let (length, half) = (self.values.len() / chains, self.values.len() / chains / 2);
        let rests = |chain: &[f64]| {
            let seen = chain[..half].iter().chain(&chain[length - half..]);
            seen.filter(|&&value| value != median).count() as f64 <= STRAYS * length as f64
        };
        let rests = (self.atoms == Atoms::Any || median == 0.0) && self.values.chunks(length).all(rests);
        // A number that often takes its greatest value has no upper tail.
        (!rests).then_some(Statistics { ess_tail: ess_tail.or(ess_bulk), ..*statistics })
    }
}

/// The statistics of x as the verdict takes them, from this many draws in all.
///
/// Where x is rectified or projected, or only spikes or peaks, a point may be exactly 0 in so many draws that its interval is. That is no sign of a
/// stuck chain.
pub(super) fn judged_points<'a>(model: &Model, x: &'a [Statistics], draws: usize) -> Cow<'a, [Statistics]> {
    let mut signal = model.components().iter().filter(|component| component.role() == Role::Signal);
    let can_be_dark = |part: &Component| {
        part.is_rectified() || part.prior().sparsity().is_some() && part.transform().free() == 0
    };
    if !model.is_projected() && !signal.all(can_be_dark) {
        return x.into();
    }
    let judge = |point: &Statistics| match (point.lower, point.upper) {
        (0.0, 0.0) => Statistics {
            r_hat: Some(1.0),
            ess_bulk: Some(draws as f64),
            ess_tail: Some(draws as f64),
            ..*point
        },
        _ => Statistics { ess_tail: point.ess_tail.or(point.ess_bulk), ..*point },
    };
    x.iter().map(judge).collect()
}

/// The figures of the noise, every other column that is a number, and the terms of a background with a flat prior.
pub(crate) fn learned_scalars(problem: &Problem, draws: &Draws) -> Result<Vec<Series>> {
    let mut series = noise(draws)?;
    let others = draws.variables().filter(|&variable| {
        !draws.is_list(variable) && !matches!(variable, Variable::NoiseVariance | Variable::LogLikelihood)
    });
    for variable in others {
        series.push(Series::new(variable.name(), draws.to_array(variable)?));
    }
    if let Some(flat) =
        problem.model().components().iter().find(|component| component.flat_columns().is_some())
    {
        let variable = Variable::named(flat.name());
        let terms = draws.columns(variable, 0..draws.width(variable))?;
        let named = problem.layout().background.iter().zip(terms.column_iter());
        series.extend(named.map(|(name, term)| Series::new(name, term.as_slice().to_vec())));
    }
    Ok(series)
}

fn noise(draws: &Draws) -> Result<Vec<Series>> {
    let mut series = Vec::new();
    if draws.width(Variable::NoiseVariance) > 0 {
        let variances = draws.to_array(Variable::NoiseVariance)?;
        series.push(Series::new("noise_sd", variances.iter().map(|variance| variance.sqrt()).collect()));
        series.push(Series::new(Variable::NoiseVariance.name(), variances));
    }
    if draws.width(PARTIALS) > 0 {
        let partials = draws.to_array(PARTIALS)?;
        let of_each =
            |figure: fn(&[f64]) -> f64| partials.chunks(draws.width(PARTIALS)).map(figure).collect();
        // The first partial autocorrelation is the autocorrelation at lag 1.
        series
            .push(Series { atoms: Atoms::Zero, ..Series::new("noise_correlation", of_each(|draw| draw[0])) });
        let orders = of_each(|draw| Autoregression::order(draw) as f64);
        series.push(Series { atoms: Atoms::Any, ..Series::new("noise_order", orders) });
    }
    Ok(series)
}
