//! Small problems cut from a large blurred signal or image, on which its scales can be learned at a fixed cost.

use std::ops::Range;

use gibbous_samplers::model::{Component, Lattice, Line, Model, Prior, Start, Transform};
use gibbous_samplers::operator::{Banded, ImageBlur, Operator, Outside};
use nalgebra::DMatrix;

use super::mode::is_from_draws;
use crate::problem::{Grid, Problem};

const SECTIONS: usize = 8;
/// The least number of data along a signal's section, and along an image's side.
const SECTION_LENGTH: usize = 500;
const SECTION_SIDE: usize = 32;

pub(super) struct Section {
    pub model: Model,
    /// Each of its unknowns that is not padding: its index here, and in the whole model.
    pub points: Vec<(usize, usize)>,
}

/// They are spread over the data. There are none if the problem is small, or cannot be cut up.
pub(super) fn sections(problem: &Problem) -> Vec<Section> {
    let model = problem.model();
    let cut = |k| match (&problem.layout().data, model.operator().downcast::<Banded>()) {
        (&Grid::Image { rows, columns }, _) => tile(model, [rows, columns], k),
        (_, Some(operator)) => stretch(model, operator, k),
        _ => None,
    };
    let mostly_observed =
        |Section { model, .. }: &Section| 2 * model.likelihood().observed() > model.data().len();
    // Events and true readings must be found along the whole line, and so must the few sharp features that fix a kernel.
    let learns_operator = !model.operator_family().parameters().is_empty();
    let nothing_to_learn =
        model.leading().prior().fixed().is_some() && !model.likelihood().learns_correlation();
    let whole = is_from_draws(model) || learns_operator || model.likelihood().has_latent_readings();
    if nothing_to_learn || whole {
        return Vec::new();
    }
    (0..SECTIONS).filter_map(cut).filter(mostly_observed).collect()
}

/// The `k`-th of evenly spread ranges of this length.
fn spread(k: usize, length: usize, total: usize) -> Range<usize> {
    let start = (total - length) * (2 * k + 1) / (2 * SECTIONS);
    start..start + length
}

fn stretch(model: &Model, whole: &Banded, k: usize) -> Option<Section> {
    let line = model.leading().transform().line()?;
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
    let padding = (whole.width() / 2).min(unknowns / 4);
    let points = (padding..unknowns - padding).map(|j| (j, first + j)).collect();
    let own = |theta: &[f64]| theta.get(first..first + line.count()).map(|own| Prior::Fixed(own.to_vec()));
    let prior = model.leading().prior().fixed().map_or(Some(model.leading().prior().clone()), own)?;
    Some(Section { model: section(model, rows.collect(), operator, Transform::Line(line), prior)?, points })
}

fn tile(model: &Model, [rows, columns]: [usize; 2], k: usize) -> Option<Section> {
    let whole = model.operator().downcast::<ImageBlur>()?;
    let window = whole.window();
    let side = SECTION_SIDE.max(2 * window.nrows().max(window.ncols()));
    let (height, width) = (side.min(rows), side.min(columns));
    if rows * columns < SECTIONS * height * width {
        return None;
    }
    // Stepping by three sections across for each one down scatters the tiles over the image.
    let (down, across) = (spread(k, height, rows), spread((3 * k + 1) % SECTIONS, width, columns));
    let psf = DMatrix::from_iterator(window.nrows(), window.ncols(), window.iter().rev().copied());
    let operator = ImageBlur::new(height, width, &psf, whole.center(), Outside::Unknown).ok()?;
    let transform = match (model.leading().transform(), operator.grid()) {
        (Transform::Lattice(_), (rows, columns)) => {
            Transform::Lattice(Lattice { rows, columns, periodic: false })
        }
        (Transform::Line(_), _) => Transform::Line(Line::new(operator.columns(), 0, Start::Free).ok()?),
        _ => return None,
    };
    let index =
        |blur: &ImageBlur, i: usize, j: usize| (blur.origin().0 + i) * blur.grid().1 + blur.origin().1 + j;
    let point = |(i, j)| (index(&operator, i, j), index(whole, down.start + i, across.start + j));
    let points = (0..height * width).map(|pixel| point((pixel / width, pixel % width))).collect();
    let pixels = down.flat_map(|i| across.clone().map(move |j| i * columns + j));
    Some(Section {
        model: section(model, pixels.collect(), operator, transform, model.leading().prior().clone())?,
        points,
    })
}

fn section(
    model: &Model,
    rows: Vec<usize>,
    operator: impl Operator,
    transform: Transform,
    prior: Prior,
) -> Option<Model> {
    // A section's free level takes the place of a background.
    let others = if transform.free() > 0 { &[] } else { &model.components()[1..] };
    let mut components = vec![model.leading().restated(transform, prior).ok()?];
    for other in others {
        components.push(Component::background(other.flat_columns()?.select_rows(&rows))?.named(other.name()));
    }
    Model::new(model.likelihood().select(&rows).ok()?, operator, components).ok()
}
