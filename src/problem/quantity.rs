use gibbous_samplers::model::{Extent, Model};
use serde::{Deserialize, Serialize};

use super::grid::Selection;
use super::keys::{finite, given, unused};
use super::spec::{QuantityKind, QuantitySpec};
use super::{Grid, Layout, Spec};
use crate::Result;
use crate::error::Fault;

/// The names of learned scalars, which share a table with the quantities.
const RESERVED: [&str; 7] = [
    "noise_correlation",
    "noise_order",
    "theta",
    "theta_scale",
    "noise_variance",
    "noise_sd",
    "log_likelihood",
];

/// A figure derived from x.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Quantity {
    pub name: String,
    pub kind: QuantityKind,
    /// Whether it is where a maximum or minimum falls, and not its value.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) locates: bool,
    pub(super) terms: Vec<Term>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Term {
    pub point: usize,
    pub weight: f64,
    /// What a centroid averages, or where an extreme falls: the position, its logarithm, a row or a column.
    pub place: f64,
}

impl Quantity {
    /// Its value for one x on the user's grid.
    pub fn evaluate(&self, x: &[f64]) -> f64 {
        let sign = match self.kind {
            QuantityKind::Maximum => -1.0,
            QuantityKind::Minimum => 1.0,
            _ => return self.weighted(x),
        };
        let extreme = self.terms.iter().min_by(|a, b| (sign * x[a.point]).total_cmp(&(sign * x[b.point])));
        extreme.map_or(f64::NAN, |term| if self.locates { term.place } else { x[term.point] })
    }

    fn weighted(&self, x: &[f64]) -> f64 {
        let masses = self.terms.iter().map(|term| (term.weight * x[term.point], term.place));
        let (total, moment) =
            masses.fold((0.0, 0.0), |(total, moment), (mass, place)| (total + mass, moment + mass * place));
        match self.kind {
            QuantityKind::Centroid => moment / total,
            QuantityKind::LogCentroid => (moment / total).exp(),
            _ => total,
        }
    }

    fn new(name: String, spec: &QuantitySpec, layout: &Layout, amplitudes: bool) -> Result<Self> {
        let selection = Selection { between: spec.between.as_ref(), rows: spec.rows, columns: spec.columns };
        let points = selection.points("quantity", layout)?;
        let positions = layout.grid.positions();
        let centroid = matches!(spec.kind, QuantityKind::Centroid | QuantityKind::LogCentroid);
        if !centroid {
            unused("quantity", given!(spec, power), "any kind but a centroid")?;
        } else if positions.is_none() {
            return Err(Fault::Conflict
                .of("quantity.kind", "a centroid needs positions, which an image or a regression lacks"));
        }
        let power = finite("quantity.power", spec.power.unwrap_or(0.0))?;
        let term = |point: usize| {
            let position = positions.map_or(0.0, |positions| positions[point]);
            let width =
                positions.filter(|_| !amplitudes).map_or(1.0, |positions| cell_width(positions, point));
            let place = if spec.kind == QuantityKind::LogCentroid { position.ln() } else { position };
            Term { point, weight: width * position.powf(power), place }
        };
        let mut terms: Vec<_> = points.into_iter().map(term).collect();
        if terms.iter().any(|term| !(term.weight + term.place).is_finite()) {
            return Err(Fault::Conflict.of(
                "quantity.between",
                "a logarithm or power needs positive positions; narrow it to those",
            ));
        }
        if spec.kind == QuantityKind::Mean {
            let total: f64 = terms.iter().map(|term| term.weight).sum();
            terms.iter_mut().for_each(|term| term.weight /= total);
        }
        Ok(Self { name, kind: spec.kind, locates: false, terms })
    }

    /// Where an extreme falls, along each axis that the grid has.
    fn places(&self, grid: &Grid) -> Vec<Self> {
        let along = |axis: &str, place: &dyn Fn(&Term) -> f64| Self {
            name: format!("{}_{axis}", self.name),
            kind: self.kind,
            locates: true,
            terms: self.terms.iter().map(|term| Term { place: place(term), ..*term }).collect(),
        };
        match grid {
            _ if !matches!(self.kind, QuantityKind::Maximum | QuantityKind::Minimum) => Vec::new(),
            Grid::Line { .. } => vec![along("position", &|term| term.place)],
            Grid::Image { columns, .. } => vec![
                along("row", &|term| (term.point / columns) as f64),
                along("column", &|term| (term.point % columns) as f64),
            ],
            Grid::Named { .. } => Vec::new(),
        }
    }
}

/// The length of axis that a point stands for: half way to each neighbour, and as far again at an end.
fn cell_width(positions: &[f64], j: usize) -> f64 {
    let (before, after) = (j.saturating_sub(1), (j + 1).min(positions.len() - 1));
    if before == after { 1.0 } else { (positions[after] - positions[before]) / (after - before) as f64 }
}

/// The problem's quantities. A distribution of lifetimes that names none gets those that are always quoted.
pub(super) fn quantities(spec: &mut Spec, layout: &Layout, model: &Model) -> Result<Vec<Quantity>> {
    let amplitudes = spec.has_lifetimes();
    if amplitudes && spec.prior.constraint().lower_bound() >= 0.0 && spec.quantity.is_empty() {
        let usual = [
            ("total", QuantityKind::Integral, None),
            ("log_mean", QuantityKind::LogCentroid, None),
            ("amplitude_weighted_mean", QuantityKind::Centroid, None),
            ("intensity_weighted_mean", QuantityKind::Centroid, Some(1.0)),
        ];
        spec.quantity.extend(
            usual.map(|(name, kind, power)| QuantitySpec { power, ..QuantitySpec::new(kind).name(name) }),
        );
    }
    let amplitudes = amplitudes || matches!(layout.grid, Grid::Named { .. });
    let numbers = model.blocks().into_iter().filter(|block| block.extent == Extent::Number);
    let scalars: Vec<_> = numbers.map(|block| block.name).collect();
    let mut quantities: Vec<Quantity> = Vec::new();
    for (quantity, number) in spec.quantity.iter_mut().zip(1..) {
        let name = quantity.name.get_or_insert_with(|| format!("quantity_{number}")).clone();
        let title = format!("quantity {name:?}");
        let own = Quantity::new(name, quantity, layout, amplitudes).map_err(|error| error.within(&title))?;
        let places = own.places(&layout.grid);
        for own in [own].into_iter().chain(places) {
            let mut taken =
                quantities.iter().map(|other| &other.name).chain(&layout.background).chain(&scalars);
            if taken.any(|other| *other == own.name) || RESERVED.contains(&own.name.as_str()) {
                return Err(
                    Fault::Conflict.of("quantity.name", format!("{:?} is taken; choose another", own.name))
                );
            }
            quantities.push(own);
        }
    }
    Ok(quantities)
}
