//! The baseline that is added to the data.

use gibbous_samplers::model::{Component, LineParts};
use nalgebra::DMatrix;

use super::Spec;
use super::keys::{given, positive, unused};
use super::measurements::Measurements;
use super::sizes::Series;
use super::spec::{BackgroundKind, BackgroundSpec};
use crate::Result;
use crate::error::Fault;

/// A baseline that is stiff over this many times the data's length is a straight line.
const STRAIGHT: f64 = 1e3;

impl Spec {
    pub(super) fn background_kind(&self) -> BackgroundKind {
        self.background.as_ref().and_then(|background| background.kind).unwrap_or(BackgroundKind::None)
    }
}

impl BackgroundSpec {
    fn implied_kind(&self) -> BackgroundKind {
        self.kind.unwrap_or(match (self.length, &self.periods) {
            (Some(_), _) => BackgroundKind::Smooth,
            (_, Some(_)) => BackgroundKind::None,
            _ => BackgroundKind::Constant,
        })
    }

    /// Only its terms that have a flat prior.
    pub(crate) fn flat(self) -> Self {
        Self::default().kind(match self.implied_kind() {
            BackgroundKind::Smooth => BackgroundKind::Linear,
            kind => kind,
        })
    }

    /// Settles the kind, from the other keys if need be.
    pub(super) fn choose(&mut self) -> Result<()> {
        match self.kind.insert(self.implied_kind()) {
            BackgroundKind::Smooth => Ok(()),
            _ => unused("background", given!(self, length), r#"any background.kind but "smooth""#),
        }
    }

    /// A smooth baseline, which holds the level and the slope of the data.
    pub(super) fn smooth(&self, series: Series, line: &LineParts, under_sources: bool) -> Result<Component> {
        if !series.is_ordered() || line.points < 3 {
            return Err(
                Fault::Conflict.of("background.kind", "a smooth one needs three rising positions or more")
            );
        }
        let length = self.length.map(|length| positive("background.length", length)).transpose()?;
        let points = length.map(|length| (length / series.mean_step()).min(STRAIGHT * line.points as f64));
        if points.is_some_and(|points| points < 1.0) {
            return Err(Fault::Invalid
                .of("background.length", "it is less than a step of the data; it is in units of position"));
        }
        Ok(line.background(points, under_sources, &mut (0..2))?)
    }
}

/// What a baseline leaves free: a column of ones, then unless it is constant the position from the middle of the data.
pub(super) fn free_columns(spec: &Spec, data: &Measurements) -> Result<DMatrix<f64>> {
    let m = data.values.len();
    match spec.background_kind() {
        BackgroundKind::None => Ok(DMatrix::zeros(m, 0)),
        BackgroundKind::Constant => Ok(DMatrix::repeat(m, 1, 1.0)),
        BackgroundKind::Smooth if data.shape.is_some() => Ok(DMatrix::repeat(m, 1, 1.0)),
        _ if data.shape.is_some() => {
            Err(Fault::Conflict.of("background.kind", "an image's can only be constant or smooth"))
        }
        BackgroundKind::Linear | BackgroundKind::Smooth => {
            let middle = 0.5 * (data.positions[0] + data.positions[m - 1]);
            Ok(DMatrix::from_fn(m, 2, |i, term| if term == 0 { 1.0 } else { data.positions[i] - middle }))
        }
    }
}
