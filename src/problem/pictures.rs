//! Results with a value at each point of the grid, in the format that suits the data.

use std::path::Path;

use super::measurements::Measurements;
use super::{Arrays, Grid};
use crate::Result;
use crate::data::{FitsHeader, Image, write_image};

/// A grid may be evened out by this share of a step, and still be the data's pixels.
const SAME_PLACE: f64 = 0.05;

/// The header for results, if the data are a FITS array and x lies on the pixels of it that are used.
pub(super) fn fits_header(arrays: &Arrays, data: &Measurements, grid: &Grid) -> Option<FitsHeader> {
    let on_pixels = match (grid.positions(), &data.positions[..]) {
        (Some(grid), own @ [first, .., last]) => {
            let slack = SAME_PLACE * (last - first) / own.len() as f64;
            grid.len() == own.len() && grid.iter().zip(own).all(|(a, b)| (a - b).abs() <= slack)
        }
        _ => *grid == data.grid(),
    };
    arrays.fits.as_ref().filter(|_| on_pixels)?.of_pixels(&data.rows)
}

impl Grid {
    /// Writes `STEM.fits` if there is a header, and otherwise for an image `STEM.tiff`.
    pub(crate) fn write_picture(
        &self,
        stem: &Path,
        values: Vec<f64>,
        fits: Option<&FitsHeader>,
    ) -> Result<()> {
        match (fits, self) {
            (Some(header), _) => header.write(&stem.with_extension("fits"), values),
            (None, &Self::Image { rows, columns }) => {
                write_image(&stem.with_extension("tiff"), &Image { rows, columns, values })
            }
            _ => Ok(()),
        }
    }
}
