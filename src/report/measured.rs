//! The data beside what the estimate predicts of them.

use super::page::Section;
use super::plot::Palette;
use super::signal::{bulk, is_image, picture, places, position_axis};
use super::{Axis, Figure, Pen, Plot};
use crate::Result;
use crate::problem::spec::NoiseLaw;
use crate::problem::{Grid, Problem};

const RESIDUAL: &str = "residual / noise sd";

/// The data alone.
pub(super) fn data(problem: &Problem) -> Result<Section> {
    let (grid, data) = (&problem.layout.data, problem.data());
    let plot = match is_image(grid) {
        true => picture(grid, &data, bulk(&data), Palette::Grey)?,
        false => {
            Plot::new(along_data(problem), value_axis(problem)).dots("", &places(grid), &data, Pen::DATA)
        }
    };
    Ok(Section::new("data", "The data", "The measurements, as they were read.").figure(plot))
}

/// The data, the `fitted` values and the residuals, in units of the noise.
pub(super) fn fit(problem: &Problem, fitted: &[f64], noise_sd: f64) -> Result<Section> {
    let (grid, data) = (&problem.layout.data, problem.data());
    let residuals: Vec<f64> = (data.iter().zip(fitted).zip(&problem.model.noise.weights))
        .map(|((datum, fitted), weight)| (datum - fitted) * weight.sqrt() / noise_sd)
        .collect();
    let figure = if is_image(grid) {
        let fitted = picture(grid, fitted, bulk(&data), Palette::Grey)?.title("fit");
        Figure::grid(2, [fitted, picture(grid, &residuals, [-4.0, 4.0], Palette::Diverging)?.title(RESIDUAL)])
    } else {
        curves(problem, [&data, fitted, &residuals])
    };
    let caption = "The fit is what the instrument would record of the estimate, without noise. The residuals are \
        the data less the fit. They should show no pattern, and about 19 in 20 should lie within ±2.";
    Ok(Section::new("fit", "Does it fit the data?", caption).figure(figure))
}

fn curves(problem: &Problem, series: [&[f64]; 3]) -> Figure {
    // The rows of a matrix may come in any order.
    let places = places(&problem.layout.data);
    let mut order: Vec<usize> = (0..places.len()).collect();
    order.sort_by(|&i, &j| places[i].total_cmp(&places[j]));
    let sorted = |values: &[f64]| order.iter().map(|&i| values[i]).collect::<Vec<f64>>();
    let (x, [data, fitted, residuals]) = (sorted(&places), series.map(sorted));

    let upper = Plot::new(along_data(problem), value_axis(problem)).dots("data", &x, &data, Pen::DATA);
    let upper = match problem.layout.grid {
        // Neighbouring rows of a regression need have nothing in common.
        Grid::Named { .. } => upper.dots("fit", &x, &fitted, Pen::ESTIMATE.wide(1.1)),
        _ => upper.line("fit", &x, &fitted, Pen::ESTIMATE.wide(1.4)),
    };
    let lower = Plot::new(along_data(problem), Axis::linear(RESIDUAL))
        .height(120.0)
        .dots("", &x, &residuals, Pen::DATA)
        .level("±2 sd", 2.0, Pen::GUIDE)
        .level("", -2.0, Pen::GUIDE);
    Figure::grid(1, [upper, lower])
}

fn along_data(problem: &Problem) -> Axis {
    let layout = &problem.layout;
    position_axis(&layout.labels.position, problem.spec.data.calendar, layout.logarithmic && layout.direct)
}

/// A decay of counts is read on a log scale.
fn value_axis(problem: &Problem) -> Axis {
    let (layout, counts) = (&problem.layout, problem.spec.noise.law == Some(NoiseLaw::Counts));
    if counts && !layout.direct {
        Axis::log(&layout.labels.value)
    } else {
        Axis::linear(&layout.labels.value)
    }
}
