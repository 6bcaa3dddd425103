//! How the data see a source, and which places are near one another: along a line, or in an image.

use std::borrow::Cow;

use rand::RngExt;

use super::patch::Patch;
use crate::engine::stacked::as_band;
use crate::model::{Model, Peak};
use crate::operator::{Banded, ImageBlur, Operator};
use crate::segment::Segment;
use crate::stream::Stream;

pub(super) enum Sight<'a> {
    Line(Cow<'a, Banded>),
    Image(&'a ImageBlur),
}

/// The number of data in a row.
pub(super) fn data_width(model: &Model) -> usize {
    model.operator().downcast::<ImageBlur>().map_or(model.data().len(), |blur| blur.axes()[1].data)
}

impl<'a> Sight<'a> {
    pub fn of(operator: &'a dyn Operator) -> Self {
        operator.downcast().map_or_else(|| Self::Line(as_band(operator)), Self::Image)
    }

    /// What a spike at this point of x, or else this peak, adds to the data.
    pub fn term(&self, site: usize, peak: Option<Peak>) -> Patch {
        match self {
            Self::Image(blur) => Patch::of_point(blur, site),
            Self::Line(band) => band
                .apply_to(&peak.map_or_else(|| Segment::unit(site), |peak| peak.profile(band.columns())))
                .into(),
        }
    }

    /// For each datum of a line, the point of x that it sees best.
    pub fn seen_best(&self) -> Vec<usize> {
        let Self::Line(band) = self else { return Vec::new() };
        let best = |row: usize| {
            let (columns, weights) = band.row(row);
            columns
                .clone()
                .zip(weights)
                .max_by(|a, b| a.1.abs().total_cmp(&b.1.abs()))
                .map_or(columns.start, |best| best.0)
        };
        (0..band.rows()).map(best).collect()
    }

    /// Any of this many `sites` within `reach` of one, each way. `None` if it falls outside.
    pub fn nearby(&self, site: usize, sites: usize, reach: i32, rng: &mut Stream) -> Option<usize> {
        let mut moved = |place: usize, count: usize| {
            place.checked_add_signed(rng.random_range(-reach..=reach) as isize).filter(|&place| place < count)
        };
        let Self::Image(blur) = self else { return moved(site, sites) };
        let (rows, columns) = blur.grid();
        Some(moved(site / columns, rows)? * columns + moved(site % columns, columns)?)
    }
}
