//! Plots in rows and columns under one legend, as SVG.

use std::path::Path;

use plotters::prelude::*;

use super::axis::shortened;
use super::marks::{Mark, Shape};
use super::panel::{Area, CHARACTER, Drawn, Panel, UNITS_PER_PIXEL, font, from_left, units};
use super::{Pen, Plot};
use crate::data::WholeFile;

/// In pixels, as are the rest.
const WIDTH: f64 = 780.0;
const LEGEND_ROW: f64 = 20.0;
const SWATCH: f64 = 18.0;

/// One or more plots, and a legend for all of them.
#[derive(Clone, Debug)]
pub struct Figure {
    plots: Vec<Plot>,
    columns: usize,
}

impl From<Plot> for Figure {
    fn from(plot: Plot) -> Self {
        Self::grid(1, [plot])
    }
}

impl Figure {
    /// The plots row after row, in 1 to 4 columns.
    pub fn grid(columns: usize, plots: impl IntoIterator<Item = Plot>) -> Self {
        Self { plots: plots.into_iter().collect(), columns: columns.clamp(1, 4) }
    }

    /// A standalone SVG document, which can also go inline in HTML. Its text stays text.
    pub fn svg(&self) -> String {
        let cell = WIDTH / self.columns as f64;
        let panels: Vec<_> = self.plots.iter().map(|plot| Panel::new(plot, cell)).collect();
        // The axes of one column line up.
        let left = |column: usize| {
            panels.iter().skip(column).step_by(self.columns).map(Panel::left).fold(0.0, f64::max)
        };
        let legend = self.legend(left(0));
        let mut height = legend.last().map_or(0.0, |(_, [_, y])| y + 0.5 * LEGEND_ROW);
        let mut corners = Vec::new();
        for row in panels.chunks(self.columns) {
            corners.extend((0..row.len()).map(|column| ([cell * column as f64, height], left(column))));
            height +=
                row.iter().enumerate().map(|(column, panel)| panel.height(left(column))).fold(0.0, f64::max);
        }

        let (height, mut drawing, mut images) = (height.ceil(), String::new(), String::new());
        let mut draw = || -> Drawn {
            let size = (units(WIDTH) as u32, units(height) as u32);
            let root = SVGBackend::with_string(&mut drawing, size).into_drawing_area();
            legend.iter().try_for_each(|(mark, at)| draw_key(&root, mark, *at))?;
            for (panel, &(corner, left)) in panels.iter().zip(&corners) {
                panel.draw(&root, corner, left, &mut images)?;
            }
            root.present()
        };
        draw().expect("a string takes any drawing");

        // Our opening tag replaces the backend's, to scale its units down to pixels.
        let body = drawing.split_once('\n').map_or("", |(_, body)| body);
        let body = self.with_dashes(body);
        let (across, down) = (WIDTH * UNITS_PER_PIXEL, height * UNITS_PER_PIXEL);
        format!(
            "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
             viewBox=\"0 0 {across} {down}\" stroke-linejoin=\"round\">\n\
             <rect width=\"{across}\" height=\"{down}\" fill=\"#FFFFFF\"/>\n{images}{body}"
        )
    }

    /// Writes [`Self::svg`] to a file.
    pub fn save(&self, path: impl AsRef<Path>) -> crate::Result<()> {
        WholeFile::write(path.as_ref(), self.svg().as_bytes())
    }

    /// Plotters would draw each dash as an element of its own, so we add the attribute to whole lines.
    fn with_dashes(&self, body: &str) -> String {
        let pens =
            self.plots.iter().flat_map(|plot| &plot.marks).map(|mark| mark.pen).filter(|pen| pen.dashed);
        pens.fold(body.into(), |body: String, Pen { colour: [red, green, blue], width, .. }| {
            let (colour, width) = (format!("stroke=\"#{red:02X}{green:02X}{blue:02X}\""), units(width));
            let dashed = format!("{colour} stroke-dasharray=\"{}\" stroke-width=\"{width}\"", 3 * width);
            body.replace(&format!("{colour} stroke-width=\"{width}\""), &dashed)
        })
    }

    /// The first mark with each label, and where its key starts.
    fn legend(&self, left: f64) -> Vec<(&Mark, [f64; 2])> {
        let mut keys: Vec<(&Mark, [f64; 2])> = Vec::new();
        let mut at = [left, 0.6 * LEGEND_ROW];
        for mark in self.plots.iter().flat_map(|plot| &plot.marks) {
            if mark.label.is_empty() || keys.iter().any(|(other, _)| other.label == mark.label) {
                continue;
            }
            let width = SWATCH + 20.0 + 0.92 * CHARACTER * key_label(mark).chars().count() as f64;
            if at[0] + width > WIDTH {
                at = [left, at[1] + LEGEND_ROW];
            }
            keys.push((mark, at));
            at[0] += width;
        }
        keys
    }
}

fn key_label(mark: &Mark) -> String {
    shortened(&mark.label, 60)
}

fn draw_key(root: &Area, mark: &Mark, [x, y]: [f64; 2]) -> Drawn {
    let (at, pen) = (|right: f64, down: f64| (units(x + right), units(y + down)), mark.pen);
    match mark.shape {
        Shape::Band(_) => root.draw(&Rectangle::new([at(0.0, -5.0), at(SWATCH, 5.0)], pen.style().filled())),
        Shape::Dots(_) => root.draw(&Circle::new(at(0.7 * SWATCH, 0.0), units(2.5), pen.style().filled())),
        _ => root
            .draw(&PathElement::new([at(0.0, 0.0), at(SWATCH, 0.0)], pen.wide(pen.width.max(1.2)).style())),
    }?;
    root.draw_text(&key_label(mark), &from_left(font(12.0)), at(SWATCH + 5.0, 0.0))
}
