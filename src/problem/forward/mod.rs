//! The operator, with the grid and the increments that go with it.

mod blur;
mod decay;
mod formula;
mod freed;
mod image;
mod matrix;
mod rise;
mod search;
mod shift;
mod standard;
mod transfer;
mod whittle;

use std::sync::Arc;

use gibbous_samplers::model::{Lattice, Line, Start, Transform};
use gibbous_samplers::operator::{Axis, Operator, OperatorFamily};

pub(crate) use self::freed::StatedWidth;
use super::keys::{given, unused};
use super::measurements::Measurements;
use super::spec::{OperatorKind, OperatorSpec, PriorKind, PriorSpec, Spacing};
use super::{Arrays, Grid, Spec};
use crate::Result;
use crate::error::Fault;

/// The part of a problem that signals measured alike can share.
pub(super) struct Forward {
    pub family: OperatorFamily,
    /// The family's nominal member.
    pub operator: Arc<dyn Operator>,
    pub transform: Transform,
    pub grid: Grid,
    pub visible: Vec<usize>,
    /// The positions of a line's unknowns, padding included, unless its steps are even.
    pub uneven: Option<Vec<f64>>,
    /// What one of each unknown is in the user's units; empty if they are the same.
    pub units: Vec<f64>,
    /// The mean step that a slope is measured over; on a logarithmic grid, in the logarithm.
    pub step: f64,
    /// Whether any of it was estimated from the data's values.
    pub depends_on_values: bool,
    pub notes: Vec<String>,
}

/// What an operator is built from.
pub(super) struct Inputs<'a> {
    pub arrays: &'a Arrays,
    pub data: &'a Measurements,
    pub weights: &'a [f64],
}

impl Forward {
    pub fn new(spec: &mut Spec, inputs: &Inputs) -> Result<Self> {
        match (spec.operator.kind, inputs.data.shape) {
            (Some(OperatorKind::Matrix), _) => matrix::forward(spec, inputs),
            (Some(OperatorKind::Exponential), _) => decay::forward(spec, inputs),
            (Some(OperatorKind::Transfer), _) => transfer::forward(spec, inputs),
            (_, Some(shape)) => image::forward(spec, inputs, shape),
            (_, None) => blur::forward(spec, inputs),
        }
    }

    /// For a signal on `axis`, with this many more unknowns before and after it.
    fn line(
        spec: &Spec,
        family: impl Into<OperatorFamily>,
        axis: &Axis,
        [before, after]: [usize; 2],
    ) -> Result<Self> {
        let family = family.into();
        let (positions, n) = (axis.positions(), axis.positions().len());
        let logarithmic = spec.logarithmic();
        let uneven: Option<Vec<_>> = (!logarithmic && !axis.is_even())
            .then(|| (-(before as isize)..(n + after) as isize).map(|k| axis.position(k)).collect());
        let line = match (spec.prior.differences(), &uneven) {
            (None, _) => Line::flat(before + n + after),
            (Some((order, start)), None) => Line::new(before + n + after, order, start)?,
            (Some((order, start)), Some(padded)) => Line::uneven(padded, order, start)?,
        };
        Ok(Self {
            operator: family.nominal().clone(),
            family,
            transform: Transform::Line(line),
            grid: Grid::Line { positions: positions.to_vec() },
            visible: (before..before + n).collect(),
            uneven,
            units: Vec::new(),
            step: if logarithmic { (positions[1] / positions[0]).ln() } else { axis.step() },
            depends_on_values: false,
            notes: Vec::new(),
        })
    }

    /// For an image of `shape`, which lies at `origin` among the unknowns of `lattice`.
    fn image(
        spec: &Spec,
        family: OperatorFamily,
        lattice: Lattice,
        shape: [usize; 2],
        origin: [usize; 2],
    ) -> Result<Self> {
        let ([rows, columns], operator) = (shape, family.nominal().clone());
        let row = |i: usize| (0..columns).map(move |j| (origin[0] + i) * lattice.columns + origin[1] + j);
        let visible = (0..rows).flat_map(row).collect();
        let transform = match spec.prior.differences() {
            None => Transform::Line(Line::flat(operator.columns())),
            Some((0, start)) => Transform::Line(Line::new(operator.columns(), 0, start)?),
            Some(_) => Transform::Lattice(lattice),
        };
        let grid = Grid::Image { rows, columns };
        Ok(Self {
            family,
            operator,
            transform,
            grid,
            visible,
            uneven: None,
            units: Vec::new(),
            step: 1.0,
            depends_on_values: false,
            notes: Vec::new(),
        })
    }
}

impl Spec {
    pub(super) fn logarithmic(&self) -> bool {
        self.grid.as_ref().is_some_and(|grid| grid.spacing == Some(Spacing::Log))
    }
}

impl PriorSpec {
    /// The order and start of the increments; none for least squares. Several parts are padded as order 1 is.
    pub(super) fn differences(&self) -> Option<(usize, Start)> {
        self.order.or(Some(1)).zip(self.start).filter(|_| self.kind != Some(PriorKind::None))
    }
}

impl OperatorSpec {
    /// Settles the kind, from the other keys if need be, and refuses keys that belong to another.
    pub(crate) fn choose(&mut self, arrays: &Arrays) -> Result<OperatorKind> {
        let kind = match self.kind {
            Some(kind) => kind,
            None if self.lorentzian_width.or(self.lorentzian_fwhm).is_some() => OperatorKind::Voigt,
            None if self.decay.or(self.rise).is_some() => OperatorKind::Transient,
            None if self.width.or(self.fwhm).is_some() => OperatorKind::Gaussian,
            None if self.response.is_some() => OperatorKind::Exponential,
            None if arrays.has_transfer() || self.transfer.is_some() => OperatorKind::Transfer,
            None if arrays.has_matrix() || self.columns.is_some() => OperatorKind::Matrix,
            None if arrays.has_kernel() || self.value.is_some() => OperatorKind::Kernel,
            None if self.file.is_some() => {
                return Err(Fault::Unclear.of(
                    "operator.kind",
                    r#"say whether operator.file is a "kernel", a "matrix" or a "transfer""#,
                ));
            }
            None => OperatorKind::Identity,
        };
        self.kind = Some(kind);
        let what = format!("the {} operator", format!("{kind:?}").to_lowercase());
        let only = |kinds: &[OperatorKind], keys: &[(&str, bool)]| {
            if kinds.contains(&kind) { Ok(()) } else { unused("operator", keys, &what) }
        };
        use OperatorKind::{
            Box, Exponential, Gaussian, Identity, Kernel, Lorentzian, Matrix, Transfer, Transient, Voigt,
        };
        only(&[Gaussian, Lorentzian, Voigt, Box], given!(self, width, fwhm))?;
        only(&[Voigt], given!(self, lorentzian_width, lorentzian_fwhm))?;
        only(&[Transient], given!(self, decay, rise))?;
        only(
            &[Identity, Gaussian, Lorentzian, Voigt, Box, Transient, Kernel, Transfer],
            given!(self, outside),
        )?;
        only(&[Kernel, Matrix, Transfer], given!(self, file, member))?;
        only(&[Kernel, Matrix], given!(self, page, channel))?;
        only(&[Transfer], &[("transfer", self.transfer.is_some() || arrays.has_transfer())])?;
        only(&[Kernel], given!(self, error))?;
        only(&[Kernel], given!(self, position, value, center, causal, shift, stretch, baseline, normalize))?;
        only(&[Matrix], given!(self, columns, names, degree))?;
        only(&[Exponential], given!(self, response))?;
        only(&[Kernel, Exponential], &[("kernel", arrays.has_kernel())])?;
        only(&[Matrix], &[("matrix", arrays.has_matrix())])?;
        Ok(kind)
    }
}
