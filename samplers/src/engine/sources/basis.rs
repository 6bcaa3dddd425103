//! All but the sources, as a sum of B-splines, each of which meets only a few of them.

use nalgebra::{DMatrix, DVector};

use super::patch::Patch;
use super::sight::data_width;
use crate::error::{Result, Unsupported};
use crate::linalg::{column, column_mut};
use crate::model::{Component, Features, Model, Role};
use crate::operator::{Operator, Surface};

/// Each sweep costs the cube of the number of values.
const MOST_VALUES: usize = 600;

pub(super) struct Basis {
    /// The components that it spans.
    pub components: Vec<usize>,
    /// As the data see them, in rows of this width.
    pub functions: Vec<Patch>,
    pub width: usize,
    /// Turns their values, end to end, into the coefficients of the functions.
    pub of_values: DMatrix<f64>,
    /// The functions whose coefficients cannot be negative.
    pub bounded: Vec<usize>,
}

fn spanned(model: &Model) -> impl Iterator<Item = (usize, &Component)> {
    model.components().iter().enumerate().filter(|(_, component)| component.prior().sparsity().is_none())
}

impl Basis {
    fn size(model: &Model) -> usize {
        spanned(model).map(|(_, component)| component.transform().unknowns()).sum()
    }

    pub fn admit(model: &Model) -> Result<()> {
        match Self::size(model) {
            ..=MOST_VALUES => Ok(()),
            values => Err(Unsupported::SourcesBackground { values, limit: MOST_VALUES }.into()),
        }
    }

    pub fn new(model: &Model) -> Self {
        let (size, width) = (Self::size(model), data_width(model));
        let (mut functions, mut of_values, mut bounded) =
            (Vec::new(), DMatrix::zeros(size, size), Vec::new());
        for (_, component) in spanned(model) {
            let (first, count) = (functions.len(), component.transform().unknowns());
            let mut add = |term: &[f64]| {
                crate::interrupt::poll();
                functions.push(Patch::trimmed(term, width));
            };
            let block = match component.surface() {
                Some(surface) => of_surface(model, component.role(), surface, &mut add),
                None => along_a_line(component, &mut add),
            };
            of_values.view_mut((first, first), (count, count)).copy_from(&block);
            bounded.extend((first..first + count).filter(|_| component.constraint().lower_bound() == 0.0));
        }
        Self {
            components: spanned(model).map(|(index, _)| index).collect(),
            functions,
            width,
            of_values,
            bounded,
        }
    }
}

/// Gives `add` each function, and returns the matrix of their coefficients.
fn of_surface(model: &Model, role: Role, surface: &Surface, add: &mut dyn FnMut(&[f64])) -> DMatrix<f64> {
    let (count, mut seen) = (surface.columns(), vec![0.0; model.data().len()]);
    let mut block = DMatrix::identity(count, count);
    for index in 0..count {
        let coefficients = surface.coefficients(column(&block, index));
        column_mut(&mut block, index).copy_from_slice(coefficients.as_slice());
        match role {
            Role::Signal => model.operator().apply(&surface.spline(index), &mut seen),
            _ => seen = surface.spline(index),
        }
        add(&seen);
    }
    block
}

/// The same for features or columns.
fn along_a_line(component: &Component, add: &mut dyn FnMut(&[f64])) -> DMatrix<f64> {
    let count = component.transform().unknowns();
    let mut to_values = DMatrix::identity(count, count);
    for index in 0..count {
        let (values, mut term) = (column_mut(&mut to_values, index), vec![0.0; component.length()]);
        let end = component.features().and_then(|features| cancel(features, index, values));
        component.add_to(values, &[], &mut term);
        term[end.unwrap_or(component.length())..].fill(0.0);
        let height = term.iter().fold(0.0, |most: f64, value| most.max(value.abs()));
        if height > 0.0 {
            term.iter_mut().chain(values).for_each(|value| *value /= height);
        }
        add(&term);
    }
    let mut block = DMatrix::identity(count, count);
    to_values.solve_lower_triangular_unchecked_mut(&mut block);
    block
}

/// Gives the next few features the `values` that cancel number `index` from the last of them on, and returns that point.
fn cancel(features: &Features, index: usize, values: &mut [f64]) -> Option<usize> {
    let (order, free) = (features.order(), features.free());
    let next = (index + 1).max(free.len());
    let last =
        (next + order).checked_sub(free.len() + 1).filter(|&site| order > 0 && site < features.sites())?;
    let end = features.position(features.point(last));
    let beyond = |index: usize| match index.checked_sub(free.len()) {
        Some(site) => Features::polynomial(order, end - features.position(features.point(site)))
            .map(|term| term * features.gain(site)),
        None => Features::polynomial(free.start + index + 1, end),
    };
    let others = DMatrix::from_fn(order, order, |k, j| beyond(next + j)[k]);
    let factors = others.lu().solve(&-DVector::from_column_slice(&beyond(index)[..order]))?;
    values[next..next + order].copy_from_slice(factors.as_slice());
    Some(features.point(last))
}
