use chrono::{DateTime, NaiveDate, NaiveDateTime, NaiveTime};
use serde::{Deserialize, Serialize};

pub(super) const SECONDS_PER_DAY: f64 = 86_400.0;

/// How a column of dates or times was turned into positions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Calendar {
    /// Days since 1970-01-01: dates with no time of day.
    Days,
    /// Seconds since 1970-01-01 00:00, in UTC where the file gives a zone.
    Seconds,
    /// Seconds since the first midnight: times with no date.
    TimeOfDay,
}

impl Calendar {
    /// The unit of positions, and so of widths.
    pub fn unit(self) -> &'static str {
        if self == Self::Days { "days" } else { "seconds" }
    }

    /// A position as an ISO 8601 date or time, to the microsecond.
    pub fn format(self, position: f64) -> String {
        let microseconds = (position * self.seconds_per_unit() * 1e6).round();
        let moment = DateTime::from_timestamp_micros(microseconds as i64).filter(|_| position.is_finite());
        let Some(moment) = moment else { return position.to_string() };
        match self {
            Self::Days if moment.time() == NaiveTime::MIN => moment.date_naive().to_string(),
            Self::TimeOfDay => moment.time().to_string(),
            _ => moment.naive_utc().to_string(),
        }
    }

    /// The position of an ISO 8601 date or time.
    pub fn parse(self, text: &str) -> Option<f64> {
        let moment = text.parse::<NaiveDateTime>().or_else(|_| text.parse::<NaiveDate>().map(Into::into));
        Some(moment.ok()?.and_utc().timestamp() as f64 / self.seconds_per_unit())
    }

    fn seconds_per_unit(self) -> f64 {
        if self == Self::Days { SECONDS_PER_DAY } else { 1.0 }
    }
}
