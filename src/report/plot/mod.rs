//! Charts that choose sensible axes for any numbers, and stay small for any length of series.

mod axis;
mod figure;
mod marks;
mod panel;
mod picture;
mod ticks;

pub use axis::Axis;
pub use figure::Figure;
pub(crate) use picture::{Palette, Picture};

use marks::{Mark, Shape};

/// More dots than this merge into a cloud, which a line through them shows in far fewer bytes.
const MOST_DOTS: usize = 600;

/// How a line, a band or a set of dots looks.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Pen {
    /// Red, green and blue.
    pub colour: [u8; 3],
    /// A line's width or a dot's radius, in pixels.
    pub width: f64,
    pub opacity: f64,
    pub dashed: bool,
}

impl Pen {
    pub const ESTIMATE: Self = Self::solid([0, 84, 147], 1.8);
    pub const DATA: Self = Self::solid([135, 140, 148], 1.6);
    pub const TRUTH: Self = Self { dashed: true, ..Self::solid([235, 110, 0], 1.5) };
    /// For limits and other lines to judge by.
    pub const GUIDE: Self = Self::solid([40, 40, 40], 0.7);
    /// For a band around [`Self::ESTIMATE`].
    pub const BAND: Self = Self::solid([0, 114, 178], 1.0).faded(0.32);
    pub const OUTER_BAND: Self = Self::BAND.faded(0.14);

    /// One of several lines of equal standing. The colours are Okabe and Ito's, which the colour-blind can tell apart.
    pub const fn nth(index: usize) -> Self {
        const COLOURS: [[u8; 3]; 6] =
            [[0, 114, 178], [230, 159, 0], [0, 158, 115], [204, 121, 167], [86, 180, 233], [60, 60, 60]];
        Self::solid(COLOURS[index % COLOURS.len()], 1.2)
    }

    pub const fn faded(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    pub const fn wide(self, width: f64) -> Self {
        Self { width, ..self }
    }

    const fn solid(colour: [u8; 3], width: f64) -> Self {
        Self { colour, width, opacity: 1.0, dashed: false }
    }
}

/// One pair of axes, and what is drawn on them, in the order given.
///
/// A label goes into the legend unless it is empty. NaN leaves a gap. A long series, whose `x` should ascend, is
/// cut down to its least and greatest value in each column of pixels.
///
/// ```
/// use gibbous::report::{Axis, Figure, Pen, Plot};
///
/// let plot = Plot::new(Axis::linear("time"), Axis::log("counts"))
///     .dots("data", &[0.0, 1.0, 2.0], &[95.0, 11.0, 1.0], Pen::DATA)
///     .line("fit", &[0.0, 2.0], &[100.0, 1.0], Pen::ESTIMATE);
/// assert!(Figure::from(plot).svg().contains("counts"));
/// ```
#[derive(Clone, Debug)]
pub struct Plot {
    title: String,
    x: Axis,
    y: Axis,
    height: f64,
    marks: Vec<Mark>,
    picture: Option<Picture>,
}

impl Plot {
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { title: String::new(), x, y, height: 200.0, marks: Vec::new(), picture: None }
    }

    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Of the area inside the axes, in pixels. The default is 200.
    pub fn height(self, height: f64) -> Self {
        Self { height, ..self }
    }

    pub fn line(self, label: &str, x: &[f64], y: &[f64], pen: Pen) -> Self {
        let points = marks::thinned_line(&self.x, x, y);
        self.mark(label, Shape::Line(points), pen)
    }

    /// A line that may leave the plot, where showing all of it would squash the rest.
    pub fn minor_line(self, label: &str, x: &[f64], y: &[f64], pen: Pen) -> Self {
        let points = marks::thinned_line(&self.x, x, y);
        self.mark(label, Shape::MinorLine(points), pen)
    }

    /// Hundreds of dots or more become a fine line.
    pub fn dots(self, label: &str, x: &[f64], y: &[f64], pen: Pen) -> Self {
        match x.len() {
            ..=40 => self.mark(label, Shape::Dots(marks::pairs(x, y)), pen.wide(1.7 * pen.width)),
            41..=MOST_DOTS => self.mark(label, Shape::Dots(marks::pairs(x, y)), pen),
            _ => self.line(label, x, y, pen.wide(0.6)),
        }
    }

    /// Like a minor line, it may leave the plot where it is far wider than it is elsewhere.
    pub fn band(self, label: &str, x: &[f64], lower: &[f64], upper: &[f64], pen: Pen) -> Self {
        let limits = marks::thinned_band(&self.x, x, lower, upper);
        self.mark(label, Shape::Band(limits), pen)
    }

    /// Separate strokes, each from one point `(x, y)` to another: error bars, say.
    pub fn strokes(self, label: &str, ends: impl IntoIterator<Item = [(f64, f64); 2]>, pen: Pen) -> Self {
        let points = ends.into_iter().flat_map(|[from, to]| [from, to, (f64::NAN, f64::NAN)]);
        self.mark(label, Shape::Line(points.collect()), pen)
    }

    /// A horizontal line across the whole plot.
    pub fn level(self, label: &str, y: f64, pen: Pen) -> Self {
        self.mark(label, Shape::Level(y), pen)
    }

    fn mark(mut self, label: &str, shape: Shape, pen: Pen) -> Self {
        self.marks.push(Mark { label: label.into(), shape, pen });
        self
    }
}
