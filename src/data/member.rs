//! Chooses one of the sheets, arrays or extensions of a file.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::Hints;
use super::names::{matching, quoted};

/// A sheet of a workbook, an array of a `.npz`, or an extension of a FITS file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected the name or number of a sheet, array or extension")]
pub enum Member {
    Name(String),
    /// Counted from 1. A FITS file's primary array is 0.
    Number(usize),
}

impl fmt::Display for Member {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Number(number) => write!(f, "{number}"),
        }
    }
}

impl From<&str> for Member {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

/// The members of one file.
pub(super) struct Members {
    /// What the format calls one.
    pub noun: &'static str,
    pub first_number: usize,
    pub names: Vec<String>,
}

impl Members {
    /// The index of the one that its key names, if the key is set. Names match as those of columns do.
    pub fn named(&self, hints: &Hints) -> Result<Option<usize>, String> {
        let Some(member) = &hints.member else { return Ok(None) };
        let by_number =
            |number: usize| number.checked_sub(self.first_number).filter(|&i| i < self.names.len());
        if let Member::Number(number) = member
            && let Some(index) = by_number(*number)
        {
            return Ok(Some(index));
        }
        let (wanted, key, noun) = (member.to_string(), hints.member_key(), self.noun);
        match matching(&wanted, &self.names.iter().map(String::as_str).collect::<Vec<_>>())[..] {
            [index] => Ok(Some(index)),
            [] => {
                let all = self.listing(&Vec::from_iter(0..self.names.len()));
                Err(format!("{key} is {}, but there is no such {noun}. There are {all}", quoted(&wanted)))
            }
            ref several => {
                Err(format!("{key} names several {noun}s: {}. Give the number", self.listing(several)))
            }
        }
    }

    /// The one index in `holding`, which lists the members that could be meant.
    pub fn only(&self, holding: &[usize], hints: &Hints) -> Result<usize, String> {
        match *holding {
            [index] => Ok(index),
            [] => Err(format!("no {} of it holds numbers", self.noun)),
            [first, ..] => Err(format!(
                "it has several {}s with numbers: {}. Choose one by name or number, as in `{}={}`",
                self.noun,
                self.listing(holding),
                hints.member_key(),
                first + self.first_number
            )),
        }
    }

    fn listing(&self, indices: &[usize]) -> String {
        const MOST: usize = 24;
        let entry = |&i: &usize| format!("{} {}", i + self.first_number, quoted(&self.names[i]));
        let listing = indices.iter().take(MOST).map(entry).collect::<Vec<_>>().join(", ");
        if indices.len() > MOST { format!("{listing} and {} more", indices.len() - MOST) } else { listing }
    }
}
