//! Posterior medians of the scales that have no useful joint mode, from a short chain.

use std::ops::Range;
use std::sync::Arc;

use gibbous_samplers::mixing::median;
use gibbous_samplers::model::{Increments, Lattice, Line, Model, Noise, Prior, Start};
use gibbous_samplers::operator::{Banded, ImageBlur, Operator, Outside};
use gibbous_samplers::{Options, Sampler, State};
use nalgebra::DMatrix;
use rayon::prelude::*;

use crate::Result;
use crate::problem::{Grid, Problem};
use crate::run::Control;

/// A large problem is sampled on this many sections of its data, so that the cost stops growing.
const SECTIONS: usize = 8;
const SECTION_LENGTH: usize = 500;
const SECTION_SIDE: usize = 32;
/// Draws over all chains.
const DRAWS: usize = 320;

/// Values at which to hold what cannot be estimated jointly with x.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Typical {
    /// θ itself under a shared prior, and θ₀ under a local one.
    pub theta: f64,
    pub noise_variance: f64,
}

impl Typical {
    pub fn of_draw(model: &Model, state: &State) -> Self {
        let shared = matches!(model.prior, Prior::Shared(_));
        let theta = if shared { state.variances.theta[0] } else { state.theta_scale };
        Self { theta, noise_variance: state.variances.noise_variance }
    }

    pub fn median(draws: &[Self]) -> Self {
        Self {
            theta: median(draws.iter().map(|draw| draw.theta)),
            noise_variance: median(draws.iter().map(|draw| draw.noise_variance)),
        }
    }

    /// The seed is fixed, so that the same problem always gives the same estimate.
    pub fn from_short_chain(problem: &Problem, control: &Control) -> Result<Self> {
        let sections = sections(problem);
        if sections.is_empty() {
            return sample(problem.model.clone(), 2, DRAWS / 2, control);
        }
        let medians =
            sections.into_par_iter().map(|model| sample(Arc::new(model), 1, DRAWS / SECTIONS, control));
        let medians = medians.collect::<Result<Vec<_>>>()?;
        // A shared θ is a mean square of the increments, and a local prior's √θ₀ more like a mean size.
        let power = if matches!(problem.model.prior, Prior::Shared(_)) { 1.0 } else { 0.5 };
        let mean =
            medians.iter().map(|section| section.theta.powf(power)).sum::<f64>() / medians.len() as f64;
        Ok(Self { theta: mean.powf(power.recip()), ..Self::median(&medians) })
    }
}

fn sample(model: Arc<Model>, chains: u64, draws: usize, control: &Control) -> Result<Typical> {
    let sampler = Sampler::posterior(model.clone(), Options::default())?;
    let run = |index| {
        let mut chain = sampler.chain(0, index, sampler.default_warmup())?;
        let mut kept = Vec::new();
        while kept.len() < draws {
            control.go_on()?;
            kept.extend(chain.step()?.map(|state| Typical::of_draw(&model, state)));
        }
        Ok(kept)
    };
    Ok(Typical::median(&(0..chains).into_par_iter().map(run).collect::<Result<Vec<_>>>()?.concat()))
}

/// Small problems spread over a large blurred signal or image; none if it is small, or cannot be cut up.
fn sections(problem: &Problem) -> Vec<Model> {
    let model = &*problem.model;
    let cut = |k| match (&problem.layout.data, model.operator.downcast::<Banded>()) {
        (&Grid::Image { rows, columns }, _) => tile(model, [rows, columns], k),
        (_, Some(operator)) => stretch(model, operator, k),
        _ => None,
    };
    let mostly_observed = |section: &Model| 2 * section.noise.observed() > section.data.len();
    if matches!(model.prior, Prior::Fixed(_)) {
        return Vec::new();
    }
    (0..SECTIONS).filter_map(cut).filter(mostly_observed).collect()
}

/// The `k`-th of evenly spread ranges of this length.
fn spread(k: usize, length: usize, total: usize) -> Range<usize> {
    let start = (total - length) * (2 * k + 1) / (2 * SECTIONS);
    start..start + length
}

fn stretch(model: &Model, whole: &Banded, k: usize) -> Option<Model> {
    let Increments::Line(line) = &model.increments else { return None };
    let length = SECTION_LENGTH.max(5 * whole.width()) * whole.rows().div_ceil(whole.columns());
    if whole.rows() < 2 * SECTIONS * length {
        return None;
    }
    let rows = spread(k, length, whole.rows());
    let first = rows.clone().map(|i| whole.row(i).0.start).min()?;
    let unknowns = rows.clone().map(|i| whole.row(i).0.end).max()? - first;
    let mut operator = Banded::new(unknowns);
    for (columns, weights) in rows.clone().map(|i| whole.row(i)) {
        operator.push_row((columns.start - first) as isize, weights);
    }
    let line = Line::new(unknowns, line.order(), Start::Free).ok()?;
    Some(section(model, rows.collect(), Arc::new(operator), Increments::Line(line)))
}

fn tile(model: &Model, [rows, columns]: [usize; 2], k: usize) -> Option<Model> {
    let window = model.operator.downcast::<ImageBlur>()?.window();
    let side = SECTION_SIDE.max(2 * window.nrows().max(window.ncols()));
    let (height, width) = (side.min(rows), side.min(columns));
    if rows * columns < SECTIONS * height * width {
        return None;
    }
    // Stepping by three sections across for each one down scatters the tiles over the image.
    let (down, across) = (spread(k, height, rows), spread((3 * k + 1) % SECTIONS, width, columns));
    let psf = DMatrix::from_iterator(window.nrows(), window.ncols(), window.iter().rev().copied());
    let operator = ImageBlur::new(height, width, &psf, (0, 0), Outside::Unknown).ok()?;
    let increments = match (&model.increments, operator.grid()) {
        (Increments::Lattice(_), (rows, columns)) => {
            Increments::Lattice(Lattice { rows, columns, periodic: false })
        }
        (Increments::Line(_), _) => Increments::Line(Line::new(operator.columns(), 0, Start::Free).ok()?),
    };
    let pixels = down.flat_map(|i| across.clone().map(move |j| i * columns + j));
    Some(section(model, pixels.collect(), Arc::new(operator), increments))
}

fn section(model: &Model, rows: Vec<usize>, operator: Arc<dyn Operator>, increments: Increments) -> Model {
    let pick = |values: &[f64]| rows.iter().map(|&i| values[i]).collect();
    // A section's free level takes the place of a background.
    let terms = if increments.free() > 0 { 0 } else { model.background.ncols() };
    Model {
        operator,
        data: pick(&model.data),
        noise: Noise { weights: pick(&model.noise.weights), ..model.noise },
        background: model.background.columns(0, terms).select_rows(&rows),
        increments,
        prior: model.prior.clone(),
        nonnegative: model.nonnegative,
    }
}
