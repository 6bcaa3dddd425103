//! Where ticks go, and what they say. Plotters' own choice breaks down for tiny units and large offsets.

use chrono::{DateTime, Datelike, NaiveDate, NaiveTime};

use crate::data::Calendar;

const DAY: f64 = 86_400.0;
const MONTH: f64 = 30.44 * DAY;
/// Steps of the clock, in seconds.
const CLOCK_STEPS: [u32; 21] = [
    1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10_800, 21_600, 43_200, 86_400, 172_800,
    604_800, 1_209_600,
];

pub(super) struct Ticks {
    /// Values, and their labels. Some may lie beyond the range.
    pub marks: Vec<(f64, String)>,
    /// What the labels leave out, to follow the axis's title.
    pub suffix: String,
}

impl Ticks {
    /// Labels of over seven digits hand an offset or a power of ten to the suffix.
    pub fn linear([low, high]: [f64; 2], most: usize, least_step: f64) -> Self {
        let step = round_step((high - low) / most as f64).max(least_step);
        let is_short = |largest: f64| largest < 1e7 && step > 0.9e-4 && largest / step < 1e6;
        let mut suffix = String::new();
        let (mut offset, largest) = (0.0_f64, low.abs().max(high.abs()));
        if !is_short(largest) && largest / step > 1e4 {
            let power = exponent(high - low) + 2;
            // Parsing gives the nearest float to the round number, which then prints as one.
            offset = format!("{}e{power}", (low / 10f64.powi(power)).round()).parse().unwrap_or(0.0);
            let sign = if offset < 0.0 { '+' } else { '−' };
            suffix = format!(" {sign} {}", format!("{:?}", offset.abs()).trim_end_matches(".0"));
        }
        let (low, high) = (low - offset, high - offset);
        let largest = low.abs().max(high.abs());
        let power = if is_short(largest) { 0 } else { exponent(largest).div_euclid(3) * 3 };
        if power != 0 {
            suffix += &format!(" (×{})", power_of_ten(power));
        }
        let decimals = (power - exponent(step)).max(0) as usize;
        let label = |value: f64| format!("{:.decimals$}", value / 10f64.powi(power)).replace('-', "−");
        Self {
            marks: multiples(low, high, step).map(|value| (offset + value, label(value))).collect(),
            suffix,
        }
    }

    /// Between two base-10 logarithms.
    pub fn log([low, high]: [f64; 2], most: usize) -> Self {
        if high - low < 0.8 {
            return Self::linear([low, high].map(|end| 10f64.powf(end)), most, 0.0);
        }
        let digits: &[u8] = match (high - low) / most as f64 {
            ..0.33 => &[1, 2, 5],
            _ if high - low < 2.0 => &[1, 3],
            _ => &[1],
        };
        let plain = low > -4.0 && high < 6.0;
        let mark = |power: i32, digit: u8| {
            let value = f64::from(digit) * 10f64.powi(power);
            let label = match digit {
                _ if plain || power == 0 => format!("{value:.*}", (-power).max(0) as usize),
                1 => power_of_ten(power),
                _ => format!("{digit}×{}", power_of_ten(power)),
            };
            (value, label)
        };
        let decades = multiples(low.floor(), high, ((high - low) / (most - 1) as f64).ceil());
        let marks = decades.flat_map(|power| digits.iter().map(move |&digit| mark(power as i32, digit)));
        Self { marks: marks.collect(), suffix: String::new() }
    }

    pub fn names(names: &[String]) -> Self {
        Self { marks: (0..).map(f64::from).zip(names.iter().cloned()).collect(), suffix: String::new() }
    }

    pub fn dates(range: [f64; 2], most: usize, calendar: Calendar) -> Self {
        let unit = calendar.seconds_per_unit();
        let [low, high] = range.map(|end| end * unit);
        let moment = |seconds: f64| DateTime::from_timestamp(seconds as i64, 0);
        let Some((first, last)) = moment(low).zip(moment(high)).filter(|_| high - low >= 2.0) else {
            return Self::linear(range, most, 0.0);
        };
        // Dates are longer than numbers, so fewer fit.
        let least = ((high - low) / (most - 1) as f64).max(unit);
        let (moments, format): (Vec<_>, _) =
            match CLOCK_STEPS.map(f64::from).into_iter().find(|&s| s >= least) {
                Some(step) => {
                    let format = match step {
                        ..60.0 => "%H:%M:%S",
                        _ if high - low <= DAY || calendar == Calendar::TimeOfDay => "%H:%M",
                        ..DAY => "%m-%d %H:%M",
                        _ => "%Y-%m-%d",
                    };
                    (multiples(low, high, step).filter_map(moment).collect(), format)
                }
                None => {
                    let months = [1.0, 2.0, 3.0, 6.0].into_iter().find(|months| months * MONTH >= least);
                    let step = months.unwrap_or_else(|| 12.0 * round_step(least / MONTH / 12.0).max(1.0));
                    let [from, to] = [first, last].map(|at| f64::from(at.year() * 12 + at.month0() as i32));
                    let start = |month: f64| {
                        let (year, month) = (month.div_euclid(12.0) as i32, month.rem_euclid(12.0) as u32);
                        Some(NaiveDate::from_ymd_opt(year, month + 1, 1)?.and_time(NaiveTime::MIN).and_utc())
                    };
                    (multiples(from, to, step).filter_map(start).collect(), months.map_or("%Y", |_| "%Y-%m"))
                }
            };
        let marks = moments.iter().map(|at| (at.timestamp() as f64 / unit, at.format(format).to_string()));
        let dated = calendar == Calendar::TimeOfDay || format.starts_with("%Y");
        let suffix = if dated { String::new() } else { format!(" (from {})", first.date_naive()) };
        Self { marks: marks.collect(), suffix }
    }
}

/// The least of 1, 2 or 5 times a power of ten that is at least `step`.
fn round_step(step: f64) -> f64 {
    let unit = 10f64.powi(exponent(step));
    unit * [1.0, 2.0, 5.0].into_iter().find(|digit| digit * unit >= step).unwrap_or(10.0)
}

/// Of the leading digit. A power of ten that was rounded down still counts as one.
fn exponent(value: f64) -> i32 {
    (value.log10() + 1e-9).floor() as i32
}

fn multiples(low: f64, high: f64, step: f64) -> impl Iterator<Item = f64> {
    ((low / step - 1e-9).ceil() as i64..=(high / step + 1e-9).floor() as i64).map(move |k| k as f64 * step)
}

fn power_of_ten(power: i32) -> String {
    const RAISED: [char; 10] = ['⁰', '¹', '²', '³', '⁴', '⁵', '⁶', '⁷', '⁸', '⁹'];
    let raised = |c: char| c.to_digit(10).map_or('⁻', |digit| RAISED[digit as usize]);
    "10".chars().chain(power.to_string().chars().map(raised)).collect()
}
