//! The one table of jumps, kinks, spikes, peaks and outliers.

mod candidate;
mod intervals;
mod peaks;
mod rules;
mod search;
mod stars;
mod tally;
mod track;

use std::fmt;

use gibbous_samplers::mixing::quantile;
use serde::Serialize;

pub(super) use self::candidate::{Candidate, Hit, stride};
pub(super) use self::rules::ABRUPT;
pub(super) use self::search::search;
use self::track::Track;
pub(super) use self::track::range;
use super::{Cells, ResultTable};
use crate::data::Calendar;
use crate::text::{counted, significant};

/// The most events of one kind that a sentence names.
const MOST_NAMED: usize = 5;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum EventKind {
    /// A change of level. It lies at the first point after the change.
    Jump,
    /// A change of slope, per unit of position. It lies at the corner.
    Kink,
    /// A feature of x that is one point wide. Its size is its area.
    Spike,
    /// A lone wild measurement.
    Outlier,
    /// A maximum of the peaks in x, with any shoulders. Its size is its area.
    Peak,
}

impl EventKind {
    pub(crate) const ALL: [Self; 5] = [Self::Jump, Self::Kink, Self::Spike, Self::Peak, Self::Outlier];

    pub fn name(self) -> &'static str {
        ["jump", "kink", "spike", "outlier", "peak"][self as usize]
    }
}

/// One row of `events.csv`. Its position and size are medians, with intervals, given that it is there.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Event {
    pub kind: EventKind,
    /// In an image, its column.
    pub position: f64,
    pub position_lower: f64,
    pub position_upper: f64,
    /// In an image, its row and the ends of that interval.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row: Option<[f64; 3]>,
    /// A fall is negative.
    pub size: f64,
    pub size_lower: f64,
    pub size_upper: f64,
    pub probability: f64,
    /// The index of its position: in the grid, or among the data if it is no part of x.
    #[serde(skip)]
    pub(crate) point: usize,
    /// Its position and the ends of that interval, as people read them.
    #[serde(skip)]
    pub(crate) places: [String; 3],
    #[serde(skip)]
    calendar: Option<Calendar>,
}

impl Event {
    fn new(candidate: &Candidate, track: &Track, level: f64) -> Self {
        let shares = [0.5, 0.5 - 0.5 * level, 0.5 + 0.5 * level];
        let mut points = shares.map(|share| candidate.point_at(share));
        if matches!(candidate.kind, EventKind::Jump | EventKind::Kink) {
            points[1] = track.earliest(points[1]);
        }
        let mut sizes: Vec<f64> = candidate.hits.iter().map(|hit| hit.size).collect();
        sizes.sort_unstable_by(f64::total_cmp);
        let [position, position_lower, position_upper] = points.map(|point| track.positions[point]);
        let [size, size_lower, size_upper] = shares.map(|share| quantile(&sizes, share));
        Self {
            kind: candidate.kind,
            position,
            position_lower,
            position_upper,
            row: None,
            size,
            size_lower,
            size_upper,
            probability: candidate.probability(),
            point: points[0],
            places: points.map(|point| track.place(point)),
            calendar: track.calendar(),
        }
    }

    /// Whether it is more likely than not.
    pub fn is_probable(&self) -> bool {
        self.probability >= rules::PROBABLE
    }

    /// What events of one kind are ranked by.
    pub(crate) fn weight(&self) -> f64 {
        self.probability * self.size.abs()
    }

    fn describe(&self) -> String {
        let [at, first, last] = &self.places;
        let range = if first == last { String::new() } else { format!("{first} to {last}; ") };
        let (sign, size) = (if self.size > 0.0 { "+" } else { "" }, significant(self.size, 2));
        format!("{sign}{size} at {at} ({range}{:.0}%)", 100.0 * self.probability)
    }
}

/// The events of a line by rising position, or of an image row after row. `Display` gives a sentence for each kind.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Events {
    list: Vec<Event>,
    /// The kinds that the signal could have.
    sought: Vec<EventKind>,
    /// The least increment that counts for the first of those, where that is one number.
    least_size: Option<f64>,
    in_image: bool,
}

impl std::ops::Deref for Events {
    type Target = [Event];

    fn deref(&self) -> &[Event] {
        &self.list
    }
}

impl Events {
    /// The table of `events.csv`.
    pub fn table(&self) -> ResultTable {
        let column = |figure: fn(&Event) -> f64| self.iter().map(figure).collect();
        let calendar = self.iter().map(|event| event.calendar).reduce(|one, other| one.and(other)).flatten();
        let mut table =
            vec![("kind", Cells::Text(self.iter().map(|event| event.kind.name().into()).collect()))];
        for (k, name) in ["row", "row_lower", "row_upper"].into_iter().enumerate().filter(|_| self.in_image) {
            table.push((name, Cells::Numbers(self.iter().filter_map(|event| Some(event.row?[k])).collect())));
        }
        let [at, lower, upper] = match self.in_image {
            true => ["column", "column_lower", "column_upper"],
            false => ["position", "position_lower", "position_upper"],
        };
        table.extend([
            (at, Cells::Positions(column(|event| event.position), calendar)),
            (lower, Cells::Positions(column(|event| event.position_lower), calendar)),
            (upper, Cells::Positions(column(|event| event.position_upper), calendar)),
            ("size", Cells::Numbers(column(|event| event.size))),
            ("size_lower", Cells::Numbers(column(|event| event.size_lower))),
            ("size_upper", Cells::Numbers(column(|event| event.size_upper))),
            ("probability", Cells::Numbers(column(|event| event.probability))),
        ]);
        ResultTable::from_iter(table)
    }

    /// Whether the model has any kind of event, found or not.
    pub(crate) fn are_sought(&self) -> bool {
        !self.sought.is_empty() || !self.is_empty()
    }

    /// Adds events of the data. An outlier that x has too is listed once.
    fn join(&mut self, others: impl Iterator<Item = Event>) {
        let mut all: Vec<_> = self.list.drain(..).map(|event| (event, true)).collect();
        all.extend(others.map(|event| (event, false)));
        all.sort_by(|(a, _), (b, _)| {
            a.position.total_cmp(&b.position).then((a.kind as u8).cmp(&(b.kind as u8)))
        });
        all.dedup_by(|(next, in_x), (kept, kept_in_x)| {
            let same = in_x != kept_in_x && (next.kind, next.position) == (kept.kind, kept.position);
            if same && next.probability > kept.probability {
                std::mem::swap(next, kept);
            }
            same
        });
        self.list = all.into_iter().map(|(event, _)| event).collect();
    }

    /// Names the events of one kind that are more likely than not, the largest first.
    pub(super) fn sentence(&self, kind: EventKind) -> Option<String> {
        let noun = kind.name();
        let mut probable: Vec<_> =
            self.iter().filter(|event| event.kind == kind && event.is_probable()).collect();
        probable.sort_by(|a, b| b.weight().total_cmp(&a.weight()));
        let named =
            probable.iter().take(MOST_NAMED).map(|event| event.describe()).collect::<Vec<_>>().join(", ");
        match probable.len() {
            0 => (self.sought.first() == Some(&kind)).then(|| {
                let larger = self.least_size.map(|size| format!(" larger than {}", significant(size, 2)));
                format!("No {noun}{} is probable at any one place.", larger.unwrap_or_default())
            }),
            1 => Some(format!("Probable {noun}: {named}.")),
            2..=MOST_NAMED => Some(format!("Probable {noun}s: {named}.")),
            count => Some(format!("Probable {noun}s: {named}, and {} more.", count - MOST_NAMED)),
        }
    }

    /// How many there are, and how many of those are probable.
    pub(crate) fn count(&self) -> String {
        let probable = self.iter().filter(|event| event.is_probable()).count();
        format!(
            "The table of events has {}, with {probable} more likely than not.",
            counted(self.len(), "row")
        )
    }
}

impl fmt::Display for Events {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let doubtful = self.iter().any(|event| !event.is_probable()).then(|| self.count());
        let sentences = EventKind::ALL.into_iter().filter_map(|kind| self.sentence(kind));
        sentences.chain(doubtful).try_for_each(|sentence| writeln!(out, "{sentence}"))
    }
}
