//! Images as PNG inside SVG, with their colour scales.

use base64::prelude::{BASE64_STANDARD, Engine};

use super::{Axis, Plot};
use crate::Result;
use crate::data::{Image, png_bytes};

/// A larger image is shown as the means of square blocks.
const LONGEST_SIDE: usize = 512;
const SHADES: usize = 128;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Palette {
    Grey,
    /// From dark to light through warm colours, for sizes and probabilities.
    Heat,
    /// White in the middle, for signed values.
    Diverging,
}

impl Palette {
    fn colours(self) -> Vec<[u8; 3]> {
        let stops: &[[f64; 3]] = match self {
            Self::Grey => &[[0.0; 3], [255.0; 3]],
            Self::Heat => {
                &[[8., 8., 30.], [85., 25., 115.], [185., 55., 95.], [245., 140., 50.], [252., 250., 180.]]
            }
            Self::Diverging => &[[20., 80., 160.], [250.0; 3], [180., 30., 40.]],
        };
        let shade = |k: usize| {
            let at = (k * (stops.len() - 1)) as f64 / (SHADES - 1) as f64;
            let (from, to) = (stops[at as usize], stops[at.ceil() as usize]);
            [0, 1, 2].map(|i| (from[i] + at.fract() * (to[i] - from[i])).round() as u8)
        };
        (0..SHADES).map(shade).collect()
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Picture {
    /// Rows over columns.
    pub(super) aspect: f64,
    /// As a `data:` URI.
    pub(super) pixels: String,
    /// The colour scale, likewise.
    pub(super) bar: String,
    pub(super) colour_axis: Axis,
}

impl Plot {
    /// An image, with its rows and columns as axes. Values beyond `range` take the colour at that end.
    pub(crate) fn picture(image: &Image, range: [f64; 2], palette: Palette) -> Result<Self> {
        let colour_axis = Axis::linear("");
        let mut extent = colour_axis.extent();
        range.into_iter().for_each(|end| extent.need(end));
        let [low, high] = extent.fitted(0.0);
        let uri = |image: &Image, range| -> Result<String> {
            let png = png_bytes(image, range, &palette.colours())?;
            Ok(format!("data:image/png;base64,{}", BASE64_STANDARD.encode(png)))
        };
        let ramp = Image { rows: SHADES, columns: 1, values: (0..SHADES).rev().map(|k| k as f64).collect() };
        let (rows, columns) = (image.rows as f64, image.columns as f64);
        let picture = Picture {
            aspect: rows / columns,
            pixels: uri(&reduced(image), low..=high)?,
            bar: uri(&ramp, 0.0..=(SHADES - 1) as f64)?,
            colour_axis: colour_axis.between(low, high),
        };
        let across = Axis::whole("column").between(-0.5, columns - 0.5);
        let plot = Self::new(across, Axis::whole("row").between(rows - 0.5, -0.5));
        Ok(Self { picture: Some(picture), ..plot.height(300.0) })
    }
}

/// A block whose pixels are all missing stays missing.
fn reduced(image: &Image) -> Image {
    let block = image.rows.max(image.columns).div_ceil(LONGEST_SIDE);
    let (rows, columns) = (image.rows.div_ceil(block), image.columns.div_ceil(block));
    let mut sums = vec![(0.0, 0.0); rows * columns];
    for (i, row) in image.values.chunks_exact(image.columns).enumerate() {
        for ((sum, count), pixels) in sums[i / block * columns..].iter_mut().zip(row.chunks(block)) {
            for pixel in pixels.iter().filter(|pixel| !pixel.is_nan()) {
                (*sum, *count) = (*sum + pixel, *count + 1.0);
            }
        }
    }
    Image { rows, columns, values: sums.into_iter().map(|(sum, count)| sum / count).collect() }
}
