//! Matching what a user types to the names that exist.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A column of a table.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a column's name, or its number from 1")]
pub enum Column {
    Name(String),
    /// Counted from 1.
    Number(usize),
}

impl fmt::Display for Column {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => f.write_str(name),
            Self::Number(number) => write!(f, "{number}"),
        }
    }
}

impl From<&str> for Column {
    fn from(name: &str) -> Self {
        Self::Name(name.to_owned())
    }
}

impl From<usize> for Column {
    fn from(number: usize) -> Self {
        Self::Number(number)
    }
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = word.to_lowercase();
    let scored = candidates.into_iter().map(|name| (strsim::jaro_winkler(&word, &name.to_lowercase()), name));
    scored.filter(|(score, _)| *score > 0.7).min_by(|a, b| b.0.total_cmp(&a.0)).map(|(_, name)| name)
}

/// The indices of the names that match `wanted`, under the strictest comparison that matches any.
pub(super) fn matching(wanted: &str, names: &[&str]) -> Vec<usize> {
    let same = |name: &str| name.to_owned();
    let simplifications: [(Simplify, Simplify); 4] =
        [(same, same), (folded, folded), (folded, without_unit), (letters, letters)];
    for (simplify_wanted, simplify_name) in simplifications {
        let wanted = simplify_wanted(wanted);
        let found: Vec<_> = (0..names.len()).filter(|&i| simplify_name(names[i]) == wanted).collect();
        if !wanted.is_empty() && !found.is_empty() {
            return found;
        }
    }
    Vec::new()
}

type Simplify = fn(&str) -> String;

/// In lower case, with one space for each run of spaces, underscores and hyphens.
fn folded(name: &str) -> String {
    let words =
        name.split(|c: char| c.is_whitespace() || c == '_' || c == '-').filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join(" ").to_lowercase()
}

/// `time` for `Time (s)`, `Time [s]` or `time/s`.
fn without_unit(name: &str) -> String {
    folded(name.split(['(', '[', '/']).next().unwrap_or(name))
}

/// Drops punctuation and symbols, such as a degree sign that did not survive decoding.
fn letters(name: &str) -> String {
    let kept = name.chars().filter(|&c| c.is_alphanumeric() && !matches!(c, 'µ' | 'Å' | '²' | '³' | 'º'));
    kept.flat_map(char::to_lowercase).collect()
}

/// A user's text, short enough and plain enough to stand in a message.
pub(super) fn quoted(text: &str) -> String {
    const LONGEST: usize = 60;
    let mut shown: String =
        text.chars().take(LONGEST).map(|c| if c.is_control() { ' ' } else { c }).collect();
    if text.chars().nth(LONGEST).is_some() {
        shown.push('…');
    }
    format!("\"{shown}\"")
}
