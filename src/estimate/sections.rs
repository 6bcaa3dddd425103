//! Small problems cut from a large blurred signal or image, on which its scales can be learned at a fixed cost.

use std::ops::Range;
use std::sync::Arc;

use gibbous_samplers::model::{Increments, Lattice, Line, Model, Noise, Prior, Start};
use gibbous_samplers::operator::{Banded, ImageBlur, Operator, Outside};
use nalgebra::DMatrix;

use crate::problem::{Grid, Problem};

const SECTIONS: usize = 8;
/// The least number of data along a signal's section, and along an image's side.
const SECTION_LENGTH: usize = 500;
const SECTION_SIDE: usize = 32;

/// They are spread over the data. There are none if the problem is small, or cannot be cut up.
pub(super) fn sections(problem: &Problem) -> Vec<Model> {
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
