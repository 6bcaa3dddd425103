//! What the user sees of the model: its axes, its background, the truth and the derived figures.

use gibbous_samplers::model::Transform;
use gibbous_samplers::operator::Axis;
use nalgebra::DMatrix;

use super::data::Data;
use super::forward::Forward;
use super::keys::{self, BackgroundKind, Keys, Mean, OperatorKind};
use super::stated;
use crate::Result;
use crate::problem::quantity::Term;
use crate::problem::spec::QuantityKind;
use crate::problem::{Arrays, Grid, Labels, Layout, Quantity};

pub fn background(keys: &Keys, data: &Data) -> Result<DMatrix<f64>> {
    let (m, positions) = (data.rows.len(), &data.positions);
    Ok(match keys.background.as_ref().map(|background| background.kind) {
        None | Some(BackgroundKind::None) => DMatrix::zeros(m, 0),
        Some(BackgroundKind::Constant) => DMatrix::repeat(m, 1, 1.0),
        Some(BackgroundKind::Linear) => {
            let middle = 0.5 * (stated("background.kind", positions.first())? + positions[m - 1]);
            DMatrix::from_fn(m, 2, |i, term| [1.0, positions[i] - middle][term])
        }
    })
}

pub fn layout(keys: &Keys, data: &Data, forward: &Forward, background_terms: usize) -> Result<Layout> {
    let position = keys.data.position_label.as_deref().unwrap_or("position");
    let value = keys.data.value_label.as_deref().unwrap_or("value");
    let regression = matches!(forward.grid, Grid::Named { .. });
    let (grid, x, direct) = match keys.operator.kind {
        OperatorKind::Exponential if position == "position" => ("lifetime".into(), "amplitude", false),
        OperatorKind::Exponential => (format!("lifetime ({position})"), "amplitude", false),
        OperatorKind::Matrix if regression => ("coefficient".into(), "estimate", false),
        OperatorKind::Matrix => ("position".into(), "x", false),
        _ => (position.into(), value, true),
    };

    // In an image, a pixel's increment is the one from its left.
    let along_rows = match &forward.transform {
        Transform::Lattice(lattice) if lattice.periodic && lattice.columns > 1 => {
            lattice.rows * lattice.columns
        }
        Transform::Lattice(lattice) => lattice.rows * (lattice.columns - 1),
        line => line.count(),
    };
    let mut ending_at = vec![None; forward.transform.unknowns()];
    for (increment, end) in (0..along_rows).zip(forward.transform.increment_ends()) {
        ending_at[end] = Some(increment);
    }

    let (visible, n) = (forward.visible.clone(), forward.visible.len());
    let prior_mean = match &keys.prior.mean {
        None => Vec::new(),
        Some(Mean::All(mean)) => vec![*mean; n],
        Some(Mean::Each(mean)) => stated("prior.mean", (mean.len() == n).then(|| mean.clone()))?,
    };
    let mut explained = Vec::new();
    if !prior_mean.is_empty() {
        let next_visible = |k: usize| visible.partition_point(|&point| point < k).min(n - 1);
        let padded: Vec<_> = (0..forward.operator.columns()).map(|k| prior_mean[next_visible(k)]).collect();
        explained.resize(forward.operator.rows(), 0.0);
        forward.operator.apply(&padded, &mut explained);
    }

    let terms = [if regression { "intercept" } else { "background" }, "background_slope"];
    Ok(Layout {
        grid: forward.grid.clone(),
        data: match data.shape {
            Some([rows, columns]) => Grid::Image { rows, columns },
            None => Grid::Line { positions: data.positions.clone() },
        },
        labels: Labels { position: position.into(), value: value.into(), grid, x: x.into() },
        logarithmic: keys.logarithmic(),
        direct,
        calendar: keys.data.calendar.filter(|_| direct),
        increments: visible.iter().map(|&k| ending_at[k]).collect(),
        visible,
        background: terms[..background_terms].iter().map(|&name| name.into()).collect(),
        parts: ["signal", "background"][..1 + background_terms.min(1)]
            .iter()
            .map(|&name| name.into())
            .collect(),
        units: Vec::new(),
        prior_mean,
        explained,
        fits: None,
    })
}

/// A truth that was given beside the data is interpolated to the grid.
pub fn truth(arrays: &Arrays, data: &Data, layout: &Layout) -> Result<Option<Vec<f64>>> {
    let Some(given) = &arrays.truth else { return Ok(None) };
    if !(layout.direct && given.len() == arrays.values.len()) {
        return stated("data.truth", (given.len() == layout.grid.points()).then(|| Some(given.clone())));
    }
    let Some(grid) = layout.grid.positions() else { return data.pick(given).map(Some) };
    let mut known: Vec<_> = data.positions.iter().copied().zip(data.pick(given)?).collect();
    known.dedup_by_key(|(position, _)| *position);
    let axis = Axis::new(known.iter().map(|(position, _)| *position).collect())?;
    let interpolate = |&position: &f64| {
        let index = axis.locate(position).clamp(0.0, (known.len() - 1) as f64);
        let [before, after] = [index.floor(), index.ceil()].map(|k| known[k as usize].1);
        before + index.fract() * (after - before)
    };
    Ok(Some(grid.iter().map(interpolate).collect()))
}

pub fn quantities(keys: &Keys, layout: &Layout) -> Result<Vec<Quantity>> {
    let positions = layout.grid.positions();
    // An amplitude stands for no length of its axis.
    let width = |j: usize| match positions.filter(|_| keys.operator.kind != OperatorKind::Exponential) {
        Some(positions @ [_, _, ..]) => {
            let (before, after) = (j.saturating_sub(1), (j + 1).min(positions.len() - 1));
            (positions[after] - positions[before]) / (after - before) as f64
        }
        _ => 1.0,
    };
    let quantity = |keys: &keys::Quantity| {
        let kind = match keys.kind {
            keys::QuantityKind::Integral => QuantityKind::Integral,
            keys::QuantityKind::Mean => QuantityKind::Mean,
            keys::QuantityKind::Centroid => QuantityKind::Centroid,
            keys::QuantityKind::LogCentroid => QuantityKind::LogCentroid,
        };
        let term = |point: usize| {
            let at = positions.map_or(0.0, |positions| positions[point]);
            let place = if kind == QuantityKind::LogCentroid { at.ln() } else { at };
            Term { point, weight: width(point) * at.powf(keys.power.unwrap_or(0.0)), place }
        };
        let mut terms: Vec<_> = keys.part.points(layout)?.into_iter().map(term).collect();
        let total = if kind == QuantityKind::Mean { terms.iter().map(|term| term.weight).sum() } else { 1.0 };
        terms.iter_mut().for_each(|term| term.weight /= total);
        Ok(Quantity { name: keys.name.clone(), kind, locates: false, terms })
    };
    keys.quantity.iter().map(quantity).collect()
}
