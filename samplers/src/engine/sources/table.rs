//! Small matrices that are dear to make, interpolated between those on a lattice of the operator's parameters.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use nalgebra::DMatrix;

use crate::error::Result;
use crate::operator::Parameter;
use crate::simd::add_scaled;

/// The interpolation is cubic, so it takes this many nodes along each parameter.
const NODES: usize = 4;
pub(super) const FEWEST_CELLS: usize = NODES - 1;

/// The nodes of a lattice of `cells` around this `share` of its range, with their weights in Lagrange's formula.
pub(super) fn stencil(share: f64, cells: usize) -> [(usize, f64); NODES] {
    let place = share * cells as f64;
    let first = (place as usize).saturating_sub(1).min(cells - FEWEST_CELLS);
    std::array::from_fn(|k| {
        let factor = |j: usize| (place - (first + j) as f64) / (k as f64 - j as f64);
        (first + k, (0..NODES).filter(|&j| j != k).map(factor).product())
    })
}

/// Each node is made when it is first needed, and then serves all chains.
pub(super) struct Table<F> {
    /// Each parameter, with the number of its cells.
    axes: Vec<(Parameter, usize)>,
    make: F,
    nodes: Mutex<HashMap<Vec<usize>, Arc<DMatrix<f64>>>>,
}

impl<F: Fn(&[f64]) -> Result<DMatrix<f64>>> Table<F> {
    pub fn new(axes: Vec<(Parameter, usize)>, make: F) -> Self {
        Self { axes, make, nodes: Mutex::default() }
    }

    pub fn at(&self, values: &[f64]) -> Result<DMatrix<f64>> {
        let mut corners = vec![(Vec::new(), 1.0)];
        for ((parameter, cells), &value) in self.axes.iter().zip(values) {
            let stencil = stencil(parameter.share(value), *cells);
            let extended = |(index, weight): (Vec<usize>, f64)| {
                stencil.map(|(node, own)| ([&index[..], &[node]].concat(), weight * own))
            };
            corners = corners.into_iter().flat_map(extended).collect();
        }
        let mut sum = None;
        for (index, weight) in corners {
            let node = self.node(index)?;
            let sum = sum.get_or_insert_with(|| DMatrix::zeros(node.nrows(), node.ncols()));
            add_scaled(sum.as_mut_slice(), weight, node.as_slice());
        }
        Ok(sum.expect("there is a corner"))
    }

    fn node(&self, index: Vec<usize>) -> Result<Arc<DMatrix<f64>>> {
        let nodes = || self.nodes.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(node) = nodes().get(&index) {
            return Ok(node.clone());
        }
        let value = |((parameter, cells), &node): (&(Parameter, usize), &usize)| {
            parameter.at_share(node as f64 / *cells as f64)
        };
        let node = Arc::new((self.make)(&Vec::from_iter(self.axes.iter().zip(&index).map(value)))?);
        nodes().insert(index, node.clone());
        Ok(node)
    }
}
