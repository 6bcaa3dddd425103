use serde::{Deserialize, Serialize};

use super::{Column, Member};

/// Answers to what a file can leave open. They are the keys of the same names in a problem's `[data]`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Hints {
    /// Used only where no number in the file settles it.
    pub decimal: Option<Decimal>,
    /// Used only where no date in the column settles it.
    pub dates: Option<DateOrder>,
    /// The first and last line to read, counted from 1.
    pub lines: Option<[usize; 2]>,
    /// The image to read of a stack, counted from 0.
    pub page: Option<usize>,
    /// The channel to read of an image, counted from 0.
    pub channel: Option<usize>,
    /// The sheet, array or extension to read.
    pub member: Option<Member>,
    /// The column that is wanted. Of a `.npz` with arrays of several shapes, it chooses those of its own length.
    pub value: Option<Column>,
    /// What precedes `page`, `channel` and `member` in the names of their keys, if the file is not the data's.
    pub key_prefix: Option<&'static str>,
}

/// A page or a channel, if one is chosen, and the key that chooses it.
#[derive(Clone, Copy, Default)]
pub(super) struct Choice {
    pub index: Option<usize>,
    pub what: &'static str,
    prefix: Option<&'static str>,
}

impl Choice {
    pub fn key(self) -> String {
        format!("{}{}", self.prefix.unwrap_or("data."), self.what)
    }
}

impl Hints {
    pub(super) fn page(&self) -> Choice {
        Choice { index: self.page, what: "page", prefix: self.key_prefix }
    }

    pub(super) fn member_key(&self) -> String {
        Choice { index: None, what: "member", prefix: self.key_prefix }.key()
    }

    pub(super) fn channel(&self) -> Choice {
        Choice { index: self.channel, what: "channel", prefix: self.key_prefix }
    }
}

/// The mark between a number's whole and fractional parts. The other mark may separate thousands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Decimal {
    #[serde(alias = ".")]
    Point,
    #[serde(alias = ",")]
    Comma,
}

impl Decimal {
    pub(super) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}

/// Whether 01/02/2024 is in February or in January.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum DateOrder {
    DayFirst,
    MonthFirst,
}
