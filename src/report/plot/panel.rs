//! One plot, drawn by plotters.

use std::fmt::Write;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::axis::{Scale, shortened};
use super::marks::{Mark, Point, Shape, visible_runs};
use super::{Pen, Picture, Plot};

/// Plotters rounds to whole units, so each pixel is ten of them. Other lengths here are in pixels.
pub(super) const UNITS_PER_PIXEL: f64 = 10.0;
/// The mean width of a character of a label, to allow for any font.
pub(super) const CHARACTER: f64 = 6.8;
const TITLE: f64 = 22.0;
const BELOW_AXIS: f64 = 40.0;
const MARGIN: f64 = 8.0;
const INDENT: f64 = 4.0;
const RIGHT_MARGIN: f64 = 22.0;
/// A colour scale, its gap from the picture and its labels.
const BAR: [f64; 3] = [10.0, 8.0, 58.0];
const INK: RGBColor = RGBColor(34, 34, 34);

pub(super) type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(super) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

pub(super) fn units(pixels: f64) -> i32 {
    (pixels * UNITS_PER_PIXEL).round() as i32
}

pub(super) fn font(pixels: f64) -> TextStyle<'static> {
    // The SVG backend divides sizes by 1.24.
    ("Helvetica, Arial, sans-serif", 1.24 * f64::from(units(pixels))).into_font().color(&INK)
}

/// Centred on its point vertically, and starting at it.
pub(super) fn from_left(style: TextStyle<'static>) -> TextStyle<'static> {
    style.pos(Pos::new(HPos::Left, VPos::Center))
}

impl Pen {
    pub(super) fn style(self) -> ShapeStyle {
        let [red, green, blue] = self.colour;
        RGBAColor(red, green, blue, self.opacity).stroke_width(units(self.width) as u32)
    }
}

/// A plot with its scales chosen for the room that it has.
pub(super) struct Panel<'a> {
    plot: &'a Plot,
    x: Scale<'a>,
    y: Scale<'a>,
    /// Labels included.
    width: f64,
}

impl<'a> Panel<'a> {
    pub fn new(plot: &'a Plot, width: f64) -> Self {
        let (mut across, mut up) = (plot.x.extent(), plot.y.extent());
        plot.marks.iter().for_each(|mark| mark.shape.claim(&mut across, &mut up));
        let most = |length: f64, each: f64| ((length / each) as usize).max(5);
        let (x, y) = (across.scale(0.015, most(width, 80.0)), up.scale(0.05, most(plot.height, 36.0)));
        Self { plot, x, y, width }
    }

    /// The room that the vertical axis's labels and title need.
    pub fn left(&self) -> f64 {
        let title = if self.y.title.is_empty() { 0.0 } else { 20.0 + INDENT };
        title + 12.0 + CHARACTER * self.y.longest_label().max(3) as f64
    }

    pub fn height(&self, left: f64) -> f64 {
        self.top() + self.inside(left)[1] + BELOW_AXIS + MARGIN
    }

    fn top(&self) -> f64 {
        if self.plot.title.is_empty() { MARGIN } else { TITLE }
    }

    /// The width and height within the axes. A picture's pixels are square, unless it would be a sliver.
    fn inside(&self, left: f64) -> [f64; 2] {
        let Some(picture) = &self.plot.picture else {
            return [self.width - left - RIGHT_MARGIN, self.plot.height];
        };
        let width = (self.width - left - BAR.iter().sum::<f64>()).min(self.plot.height / picture.aspect);
        [width.max(110.0), (width * picture.aspect).max(80.0)]
    }

    /// Draws at `corner`. The backend cannot embed a picture, so its element goes to `images`.
    pub fn draw(&self, root: &Area, corner: [f64; 2], left: f64, images: &mut String) -> Drawn {
        let ([width, height], top) = (self.inside(left), corner[1] + self.top());
        if !self.plot.title.is_empty() {
            let title = shortened(&self.plot.title, ((self.width - left) / CHARACTER) as usize);
            let bold = font(12.5).font.style(FontStyle::Bold).color(&INK);
            root.draw_text(&title, &from_left(bold), (units(corner[0] + left), units(top - 0.5 * TITLE)))?;
        }
        let area = part(root, [corner[0] + INDENT, top, left - INDENT + width, height + BELOW_AXIS]);
        let mut chart = ChartBuilder::on(&area)
            .y_label_area_size(units(left - INDENT))
            .x_label_area_size(units(BELOW_AXIS))
            .build_cartesian_2d(self.x.clone(), self.y.clone())?;
        let mut mesh = chart.configure_mesh();
        if let Some(picture) = &self.plot.picture {
            mesh.disable_mesh();
            draw_picture(root, picture, [corner[0] + left, top, width, height], images)?;
        }
        mesh.bold_line_style(RGBColor(233, 235, 238).stroke_width(units(0.8) as u32))
            .axis_style(Pen::GUIDE.style())
            .set_all_tick_mark_size(units(3.5))
            .label_style(font(11.5))
            .axis_desc_style(font(12.5))
            .x_desc(&self.x.title)
            .y_desc(&self.y.title)
            .draw()?;

        let place = |&(x, y): &Point| (self.x.fraction(x), self.y.fraction(y));
        for Mark { shape, pen, .. } in &self.plot.marks {
            let lines = |points: &[Point]| {
                visible_runs(points).into_iter().map(|run| PathElement::new(run, pen.style()))
            };
            match shape {
                Shape::Line(points) | Shape::MinorLine(points) => {
                    chart.draw_series(lines(&points.iter().map(place).collect::<Vec<_>>()))?
                }
                Shape::Level(y) => chart.draw_series(lines(&[0.0, 1.0].map(|x| (x, self.y.fraction(*y)))))?,
                Shape::Dots(points) => {
                    let shown = |(x, y): &Point| (0.0..=1.0).contains(x) && (0.0..=1.0).contains(y);
                    let dot = |at| Circle::new(at, units(pen.width), pen.style().filled());
                    chart.draw_series(points.iter().map(place).filter(shown).map(dot))?
                }
                Shape::Band(limits) => {
                    let outline = |run: &[[f64; 3]]| {
                        let back = run.iter().rev().map(|at| (at[0], at[2]));
                        let corners = run.iter().map(|at| (at[0], at[1])).chain(back);
                        Polygon::new(corners.map(|at| place(&at)).collect::<Vec<_>>(), pen.style())
                    };
                    let is_gap = |&[x, low, high]: &[f64; 3]| {
                        [self.x.fraction(x), self.y.fraction(low), self.y.fraction(high)]
                            .iter()
                            .any(|at| at.is_nan())
                    };
                    chart.draw_series(limits.split(is_gap).filter(|run| !run.is_empty()).map(outline))?
                }
            };
        }
        Ok(())
    }
}

/// A rectangle, as left, top, width and height.
fn part<'a>(root: &Area<'a>, rectangle: [f64; 4]) -> Area<'a> {
    let [left, top, width, height] = rectangle.map(units);
    root.clone().shrink((left, top), (width, height))
}

fn draw_picture(root: &Area, picture: &Picture, frame: [f64; 4], images: &mut String) -> Drawn {
    let ([left, top, width, height], [thickness, gap, _]) = (frame, BAR);
    let bar_left = left + width + gap;
    for (uri, rectangle) in [(&picture.pixels, frame), (&picture.bar, [bar_left, top, thickness, height])] {
        let [x, y, width, height] = rectangle.map(units);
        let place =
            format!(r#"x="{x}" y="{y}" width="{width}" height="{height}" preserveAspectRatio="none""#);
        writeln!(images, r#"<image {place} style="image-rendering:pixelated" href="{uri}"/>"#)
            .expect("a string takes any text");
    }
    let scale = picture.colour_axis.extent().scale(0.0, 6);
    let (style, labels) = (from_left(font(11.0)), units(bar_left + thickness + 4.0));
    for (fraction, label) in &scale.ticks {
        root.draw_text(label, &style, (labels, units(top + height * (1.0 - fraction))))?;
    }
    // Any offset or power of ten.
    let under = (units(bar_left + 2.0 * thickness), units(top + height + 0.7 * BELOW_AXIS));
    match scale.title.trim() {
        "" => Ok(()),
        suffix => root.draw_text(
            &format!("scale {suffix}"),
            &style.pos(Pos::new(HPos::Center, VPos::Center)),
            under,
        ),
    }
}
