//! An axis, and the range of it that is shown.

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::ticks::Ticks;
use crate::data::Calendar;

/// What is merely wanted may stretch each end of an axis by this multiple of what is needed.
const STRETCH: f64 = 1.5;
/// A range this small beside its ends is rounding error.
const FLAT: f64 = 1e-13;

/// A title, and how values are spaced and named.
#[derive(Clone, Debug)]
pub struct Axis {
    title: String,
    kind: Kind,
    limits: Option<[f64; 2]>,
}

#[derive(Clone, Debug)]
enum Kind {
    Linear,
    Whole,
    Log,
    Dates(Calendar),
    Names(Vec<String>),
}

impl Axis {
    pub fn linear(title: impl Into<String>) -> Self {
        Self::new(title, Kind::Linear)
    }

    /// Linear, with ticks at whole numbers only.
    pub fn whole(title: impl Into<String>) -> Self {
        Self::new(title, Kind::Whole)
    }

    /// Values that are not positive are left out.
    pub fn log(title: impl Into<String>) -> Self {
        Self::new(title, Kind::Log)
    }

    pub fn dates(title: impl Into<String>, calendar: Calendar) -> Self {
        Self::new(title, Kind::Dates(calendar))
    }

    /// A name for each of 0, 1, 2, …, from the top down. It suits the vertical axis.
    pub fn names(names: &[String]) -> Self {
        Self::new("", Kind::Names(names.to_vec())).between(names.len() as f64 - 0.5, -0.5)
    }

    /// Sets the two ends, which may descend.
    pub fn between(self, start: f64, end: f64) -> Self {
        Self { limits: Some([start, end]), ..self }
    }

    fn new(title: impl Into<String>, kind: Kind) -> Self {
        Self { title: title.into(), kind, limits: None }
    }

    /// To the space in which the axis is even.
    pub(super) fn transform(&self, value: f64) -> f64 {
        if matches!(self.kind, Kind::Log) { value.log10() } else { value }
    }

    pub(super) fn extent(&self) -> Extent<'_> {
        let empty = [f64::INFINITY, f64::NEG_INFINITY];
        Extent { axis: self, needed: empty, wanted: empty }
    }
}

/// The values that claim room on an axis, after its transform.
pub(super) struct Extent<'a> {
    axis: &'a Axis,
    needed: [f64; 2],
    wanted: [f64; 2],
}

impl<'a> Extent<'a> {
    pub fn need(&mut self, value: f64) {
        widen(&mut self.needed, self.axis.transform(value));
        self.want(value);
    }

    pub fn want(&mut self, value: f64) {
        widen(&mut self.wanted, self.axis.transform(value));
    }

    /// With a `margin`, as a share of the range, at each end, and at most about `most` ticks.
    pub fn scale(&self, margin: f64, most: usize) -> Scale<'a> {
        let axis = self.axis;
        let given = axis.limits.map(|limits| limits.map(|limit| axis.transform(limit)));
        let ends = given.filter(|&[start, end]| !is_flat([start.min(end), start.max(end)]));
        let ends = ends.unwrap_or_else(|| self.fitted(margin));
        let range = [ends[0].min(ends[1]), ends[0].max(ends[1])];
        let ticks = match &axis.kind {
            Kind::Linear => Ticks::linear(range, most, 0.0),
            Kind::Whole => Ticks::linear(range, most, 1.0),
            Kind::Log => Ticks::log(range, most),
            Kind::Dates(calendar) => Ticks::dates(range, most, *calendar),
            Kind::Names(names) => Ticks::names(names),
        };
        let title = format!("{}{}", shortened(&axis.title, 48), ticks.suffix);
        let mut scale = Scale { axis, ends, title, ticks: ticks.marks };
        scale.ticks = (scale.ticks.iter())
            .map(|(value, label)| (scale.fraction(*value), shortened(label, 28)))
            .filter(|(fraction, _)| (-1e-9..=1.0 + 1e-9).contains(fraction))
            .collect();
        scale
    }

    pub fn fitted(&self, margin: f64) -> [f64; 2] {
        let ([low, high], [lowest, highest]) = (self.needed, self.wanted);
        let reach = STRETCH * (high - low);
        // On a log axis, no value is wild enough to squash the rest.
        let [low, high] = match is_flat(self.needed) || matches!(self.axis.kind, Kind::Log) {
            true => self.wanted,
            false => [lowest.max(low - reach), highest.min(high + reach)],
        };
        let pad = match is_flat([low, high]) {
            false => margin * (high - low),
            true if low > high => return [0.0, 1.0],
            true if matches!(self.axis.kind, Kind::Linear) && low.abs() > 1e-280 => 0.1 * low.abs(),
            true => 1.0,
        };
        [low - pad, high + pad]
    }
}

fn widen([low, high]: &mut [f64; 2], value: f64) {
    // Also drops NaN, and keeps the difference of the ends finite.
    if value.abs() < 1e300 {
        (*low, *high) = (low.min(value), high.max(value));
    }
}

fn is_flat([low, high]: [f64; 2]) -> bool {
    !(high - low).is_finite() || high - low <= FLAT * low.abs().max(high.abs()).max(1e-280)
}

/// A user's text as it fits a figure. XML has no way to write most control characters.
pub(super) fn shortened(text: &str, most: usize) -> String {
    let legal = |c: char| if c.is_control() || matches!(c, '\u{FFFE}' | '\u{FFFF}') { ' ' } else { c };
    let cut = text.chars().nth(most).map(|_| '…');
    text.chars().take(most).map(legal).chain(cut).collect()
}

/// An axis with its range and ticks chosen. Plotters sees only fractions of it, which are safe in any units.
#[derive(Clone)]
pub(super) struct Scale<'a> {
    axis: &'a Axis,
    ends: [f64; 2],
    pub title: String,
    /// Fractions, and their labels.
    pub ticks: Vec<(f64, String)>,
}

impl Scale<'_> {
    /// 0 at the start of the axis, and 1 at its end.
    pub fn fraction(&self, value: f64) -> f64 {
        (self.axis.transform(value) - self.ends[0]) / (self.ends[1] - self.ends[0])
    }

    /// In characters.
    pub fn longest_label(&self) -> usize {
        self.ticks.iter().map(|(_, label)| label.chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for Scale<'_> {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, fraction: &f64, (start, end): (i32, i32)) -> i32 {
        start + (f64::from(end - start) * fraction.clamp(0.0, 1.0)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        self.ticks.iter().filter(|_| !hint.weight().allow_light_points()).map(|tick| tick.0).collect()
    }

    fn range(&self) -> std::ops::Range<f64> {
        0.0..1.0
    }
}

impl ValueFormatter<f64> for Scale<'_> {
    fn format_ext(&self, fraction: &f64) -> String {
        self.ticks.iter().find(|tick| tick.0 == *fraction).map(|tick| tick.1.clone()).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::{Config, RngSeed};

    use super::*;

    /// The title, then the labels.
    fn shown(axis: Axis, values: &[f64]) -> String {
        let mut extent = axis.extent();
        values.iter().for_each(|&value| extent.need(value));
        let scale = extent.scale(0.0, 6);
        let labels: Vec<_> = scale.ticks.iter().map(|tick| tick.1.as_str()).collect();
        format!("{}: {}", scale.title, labels.join(", "))
    }

    #[test]
    fn labels_stay_short_in_any_units() {
        let linear = |values: &[f64]| shown(Axis::linear("b"), values);
        assert_eq!(linear(&[-0.1, 0.35]), "b: −0.1, 0.0, 0.1, 0.2, 0.3");
        assert_eq!(linear(&[1871.0, 1970.0]), "b: 1880, 1900, 1920, 1940, 1960");
        assert_eq!(linear(&[0.0, 4.5e-9]), "b (×10⁻⁹): 0, 1, 2, 3, 4");
        assert_eq!(linear(&[1e6 - 0.1, 1e6 + 0.9]), "b − 1000000: 0.0, 0.2, 0.4, 0.6, 0.8");
        assert_eq!(linear(&[5.0, 5.0]), "b: 4.6, 4.8, 5.0, 5.2, 5.4");
        assert_eq!(shown(Axis::whole("row"), &[-0.5, 1.5]), "row: 0, 1");
        assert_eq!(shown(Axis::log("θ"), &[0.0, 1e-12, 1.0]), "θ: 10⁻¹², 10⁻⁹, 10⁻⁶, 10⁻³, 1");
        assert_eq!(shown(Axis::log("τ"), &[0.4, 11.0]), "τ: 0.5, 1, 2, 5, 10");
    }

    #[test]
    fn dates_fall_on_the_calendar() {
        let dates = |calendar: Calendar, ends: [&str; 2]| {
            shown(Axis::dates("when", calendar), &ends.map(|text| calendar.parse(text).unwrap()))
        };
        assert_eq!(dates(Calendar::Days, ["1958-03-29", "2001-12-29"]), "when: 1960, 1970, 1980, 1990, 2000");
        assert_eq!(dates(Calendar::Days, ["2020-01-15", "2020-12-01"]), "when: 2020-04, 2020-07, 2020-10");
        assert_eq!(
            dates(Calendar::Seconds, ["2021-05-03T09:10:00", "2021-05-03T12:20:00"]),
            "when (from 2021-05-03): 10:00, 11:00, 12:00"
        );
    }

    #[test]
    fn a_wild_minor_value_cannot_squash_the_rest() {
        let axis = Axis::linear("");
        let mut extent = axis.extent();
        [0.0, 1.0].into_iter().for_each(|value| extent.need(value));
        [-0.5, 1e30].into_iter().for_each(|value| extent.want(value));
        assert_eq!(extent.scale(0.0, 6).ends, [-0.5, 1.0 + STRETCH]);
    }

    proptest! {
        #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

        #[test]
        fn any_range_gets_a_few_distinct_labels(low in -9.0..9.0f64, size in -200..200, spread in -17.0..3.0f64, log: bool) {
            let unit = 10f64.powi(size);
            let low = unit * if log { low.abs() } else { low };
            let axis = if log { Axis::log("") } else { Axis::linear("") };
            let mut extent = axis.extent();
            [low, low + unit * 10f64.powf(spread)].into_iter().for_each(|value| extent.need(value));
            let scale = extent.scale(0.05, 6);
            prop_assert!((2..=8).contains(&scale.ticks.len()), "{:?}", scale.ticks);
            prop_assert!(scale.ticks.windows(2).all(|pair| pair[0].1 != pair[1].1), "{:?}", scale.ticks);
            prop_assert!(scale.longest_label() <= 9, "{:?}", scale.ticks);
        }
    }
}
