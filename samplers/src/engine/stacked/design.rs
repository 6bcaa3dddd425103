//! What stays fixed while chains run: how each component reaches the data, and how the rows are cut into blocks.

use std::borrow::Cow;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::responses::{HIGHEST_ORDER, Responses};
use crate::error::{Result, Unsupported};
use crate::model::{Component, Features, Model, Role};
use crate::operator::{Banded, Operator};

/// An operator without a band is tabulated whole, up to this many entries.
const MOST_DENSE_ENTRIES: usize = 16_000_000;
/// A row's tails are folded into its ends where they move its fit by less than this share of the noise.
const NEGLIGIBLE_TAIL: f64 = 1e-3;
/// A block is cheapest for each feature in it when it has about this many new ones.
const FEATURES_IN_A_BLOCK: usize = 12;
/// The bounds on a block's rows, unless the kernel is longer.
const ROWS_IN_A_BLOCK: (usize, usize) = (8, 48);

/// A way from some components to the data: through the operator, straight, or through a basis.
#[derive(Clone)]
pub(super) struct Channel {
    pub responses: Arc<Responses>,
    /// How many coefficients its polynomial has, and which have a flat prior at the start.
    pub carried: usize,
    pub free: [bool; HIGHEST_ORDER],
    /// The most that a change of 1 in its values can move a weighted datum.
    pub gain: f64,
}

/// Where one component's features lie.
#[derive(Clone)]
pub(super) struct Part {
    pub channel: usize,
    pub order: usize,
}

#[derive(Clone)]
pub(super) struct Design {
    pub operator: Arc<dyn Operator>,
    /// The share of a row's weight that each of its tails may hold and be folded in.
    tail: f64,
    /// The signal's comes first.
    pub channels: Vec<Channel>,
    /// One for each of the model's components.
    pub parts: Vec<Part>,
    /// The first row of each block, and then the number of rows.
    pub boundaries: Vec<usize>,
    /// How many rows straddle a point of the signal: usually, and at most.
    pub width: usize,
    pub widest: usize,
}

/// Fails unless every component is a sum of features, or a background on a basis with independent coefficients.
pub(crate) fn admit_components(model: &Model) -> Result<()> {
    let suits = |component: &Component| {
        let plain = component.role() != Role::Signal && component.prior().sparsity().is_none();
        component.is_free_sum() && (plain || component.features().is_some())
    };
    if model.components().iter().all(suits) { Ok(()) } else { Err(Unsupported::Components.into()) }
}

pub(crate) fn admit_operator(model: &Model) -> Result<()> {
    match takes_operator(&**model.operator()) {
        true => Ok(()),
        false => Err(Unsupported::DenseFeatures { limit: MOST_DENSE_ENTRIES }.into()),
    }
}

impl Design {
    /// With blocks of about `rows` rows, or of the size that is quickest.
    pub fn new(model: &Model, rows: Option<usize>) -> Result<Self> {
        let (components, m) = (model.components(), model.data().len());
        let (operator, tail) = (model.operator().clone(), negligible_tail(model));
        let mut channels = vec![along_a_line(model, &trimmed(&*operator, tail), &features(model, true))?];
        if let features @ [_, ..] = &features(model, false)[..] {
            channels.push(along_a_line(model, &Banded::identity(m), features)?);
        }
        let mut widths: Vec<usize> =
            (0..model.unknowns()).map(|point| channels[0].responses.straddling(point).len()).collect();
        widths.retain(|&width| width > 0);
        widths.sort_unstable();
        let [width, widest] =
            [widths.len() / 2, widths.len().saturating_sub(1)].map(|k| widths.get(k).copied().unwrap_or(0));
        let mut part = |component: &Component| match (component.features(), component.basis()) {
            (_, Some(basis)) => {
                let positions = (0..basis.columns()).map(|j| j as f64).collect();
                let responses =
                    Arc::new(Responses::new(&rows_of(&basis.to_dense()), positions, |order, _| order == 0));
                channels.push(Channel { responses, carried: 0, free: [false; HIGHEST_ORDER], gain: 1.0 });
                Part { channel: channels.len() - 1, order: 0 }
            }
            (features, _) => Part {
                channel: usize::from(component.role() != Role::Signal),
                order: features.map_or(0, Features::order),
            },
        };
        let parts = components.iter().map(&mut part).collect();

        let always_present = components.iter().filter(|component| component.prior().sparsity().is_none());
        let count: usize = always_present.filter_map(Component::features).map(Features::sites).sum();
        let quickest = (FEATURES_IN_A_BLOCK * m / count.max(1)).clamp(ROWS_IN_A_BLOCK.0, ROWS_IN_A_BLOCK.1);
        let reach = model.likelihood().autoregression().map_or(0, |process| process.reach(&[]));
        let blocks = (m / rows.unwrap_or(quickest.max(width).max(reach))).max(1);
        Ok(Self {
            operator,
            tail,
            channels,
            parts,
            boundaries: (0..=blocks).map(|block| block * m / blocks).collect(),
            width,
            widest,
        })
    }

    /// The same blocks, under another operator of the model's family.
    pub fn under(&self, model: &Model, operator: &Arc<dyn Operator>) -> Self {
        let mut design = Self { operator: operator.clone(), ..self.clone() };
        let positions = self.channels[0].responses.positions.clone();
        design.channels[0].responses =
            responses(&trimmed(&**operator, self.tail), positions, &features(model, true));
        design
    }

    /// What the data see of each direction that has a flat prior, as columns.
    pub fn flat_columns(&self, model: &Model) -> DMatrix<f64> {
        let (m, mut columns) = (model.data().len(), Vec::new());
        for (component, part) in model.components().iter().zip(&self.parts) {
            let responses = &self.channels[part.channel].responses;
            for k in 0..component.transform().free() {
                let start = columns.len();
                columns.resize(start + m, 0.0);
                match component.features() {
                    Some(features) => responses.add_polynomial(
                        features.free().start + k + 1,
                        0.0,
                        1.0,
                        0..m,
                        &mut columns[start..],
                    ),
                    None => responses.add(0, k, false, 0..m, &mut columns[start..]),
                }
            }
        }
        DMatrix::from_vec(m, model.free(), columns)
    }
}

/// Whether a sum of features can be seen through this operator.
pub fn takes_operator(operator: &dyn Operator) -> bool {
    operator.downcast::<Banded>().is_some() || operator.rows() * operator.columns() <= MOST_DENSE_ENTRIES
}

/// Those of the signal's components, or of the others.
fn features(model: &Model, signal: bool) -> Vec<&Features> {
    let chosen = model.components().iter().filter(|component| (component.role() == Role::Signal) == signal);
    chosen.filter_map(Component::features).collect()
}

fn responses(operator: &Banded, positions: Vec<f64>, components: &[&Features]) -> Arc<Responses> {
    let mut wanted = [(); HIGHEST_ORDER + 1].map(|()| vec![false; positions.len()]);
    for features in components {
        (0..features.sites()).for_each(|site| wanted[features.order()][features.point(site)] = true);
    }
    Arc::new(Responses::new(operator, positions, |order, point| wanted[order][point]))
}

fn along_a_line(model: &Model, operator: &Banded, components: &[&Features]) -> Result<Channel> {
    let (n, leading) = (operator.columns(), components[0]);
    let positions: Vec<f64> = (0..n).map(|point| leading.position(point)).collect();
    let mut free = [false; HIGHEST_ORDER];
    for features in components {
        if (0..n).any(|point| features.position(point) != positions[point]) {
            return Err(Unsupported::Components.into());
        }
        free[features.free()].fill(true);
    }
    let carried = components.iter().map(|features| features.order()).max().unwrap_or(0);
    let weights = model.likelihood().stated_weights();
    let gain = |i: usize| weights[i].sqrt() * operator.row(i).1.iter().map(|entry| entry.abs()).sum::<f64>();
    Ok(Channel {
        responses: responses(operator, positions, components),
        carried,
        free,
        gain: (0..operator.rows()).map(gain).fold(f64::MIN_POSITIVE, f64::max),
    })
}

/// The share of a row's weight that moves its fit by next to nothing beside the noise.
fn negligible_tail(model: &Model) -> f64 {
    let likelihood = model.likelihood();
    let observed = || (0..model.data().len()).filter(|&i| likelihood.is_observed(i)).map(|i| model.data()[i]);
    let spread = observed().fold(f64::MIN, f64::max) - observed().fold(f64::MAX, f64::min);
    let scales = likelihood.error_scales(likelihood.variance().estimate_given(0.0, 0.0).sqrt());
    NEGLIGIBLE_TAIL * (scales.into_iter().fold(f64::MAX, f64::min) / spread).min(0.01)
}

pub(crate) fn as_band(operator: &dyn Operator) -> Cow<'_, Banded> {
    operator.downcast().map_or_else(|| Cow::Owned(rows_of(&operator.to_dense())), Cow::Borrowed)
}

/// The operator as rows, each without the tails that hold this `share` of its weight.
fn trimmed(operator: &dyn Operator, share: f64) -> Banded {
    let Some(operator) = operator.downcast::<Banded>() else { return rows_of(&operator.to_dense()) };
    // Only under a convolution is x sure to be of one size all along. Elsewhere a small entry may meet a huge x.
    let [one, next] = [0, 1].map(|k| operator.row((operator.rows() / 2 + k) % operator.rows()));
    let share = if one.1 == next.1 && one.0 != next.0 { share } else { 0.0 };
    let (mut rows, mut kept) = (Banded::new(operator.columns()), Vec::new());
    for i in 0..operator.rows() {
        let (columns, weights) = operator.row(i);
        push_trimmed(&mut rows, columns.start, weights, share, &mut kept);
    }
    rows
}

fn rows_of(matrix: &DMatrix<f64>) -> Banded {
    let (mut rows, mut kept) = (Banded::new(matrix.ncols()), Vec::new());
    for row in matrix.transpose().as_slice().chunks_exact(matrix.ncols()) {
        push_trimmed(&mut rows, 0, row, 0.0, &mut kept);
    }
    rows
}

/// Adds a row, with each tail that holds at most this `share` of its weight folded into the end that is kept.
fn push_trimmed(rows: &mut Banded, first: usize, weights: &[f64], share: f64, kept: &mut Vec<f64>) {
    let limit = share * weights.iter().map(|weight| weight.abs()).sum::<f64>();
    let tail = |weights: &mut dyn Iterator<Item = &f64>| {
        let mut sum = 0.0;
        let within = |weight: &&f64| {
            sum += weight.abs();
            sum <= limit
        };
        weights.take_while(within).count()
    };
    let start = tail(&mut weights.iter());
    let end = weights.len() - tail(&mut weights[start..].iter().rev());
    weights[start..end].clone_into(kept);
    if let Some(last) = kept.len().checked_sub(1) {
        kept[0] += weights[..start].iter().sum::<f64>();
        kept[last] += weights[end..].iter().sum::<f64>();
    }
    rows.push_row((first + start) as isize, kept);
}
