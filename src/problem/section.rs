//! Declares the sections of a problem, so that a key's one line serves the file, overrides, Rust and Python.

use std::path::{Path, PathBuf};

use super::spec::{
    Auto, BackgroundKind, BackgroundSpec, Center, Correlation, Estimable, Gaps, Landmark, Limits, Mean,
    Periods, Position, ScaleSpec, Step, Width,
};
use crate::data::{Column, Member};

/// A struct of keys, with a setter for each `Option` and one that appends for each `Vec`.
macro_rules! section {
    ($(
        $(#[$about:meta])*
        pub struct $name:ident {
            $($(#[doc = $doc:literal])* $(#[serde($($serde:tt)*)])? pub $key:ident: $outer:ident $(<$inner:ty>)?,)*
        }
    )*) => {$(
        #[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
        #[serde(deny_unknown_fields)]
        $(#[$about])*
        pub struct $name {
            $($(#[doc = $doc])* $(#[serde($($serde)*)])? pub $key: $outer $(<$inner>)?,)*
        }

        impl $name {
            /// The names of its keys.
            pub const KEYS: &[&str] = &[$(stringify!($key)),*];

            $($crate::problem::section::setter! { $(#[doc = $doc])* $key: $outer $(<$inner>)? })*
        }
    )*};
}
pub(super) use section;

macro_rules! setter {
    ($(#[$doc:meta])* $key:ident: Option<$value:ty>) => {
        $(#[$doc])*
        #[must_use]
        pub fn $key(mut self, value: impl IntoKey<$value>) -> Self {
            self.$key = Some(value.into_key());
            self
        }
    };
    ($(#[$doc:meta])* $key:ident: Vec<$value:ty>) => {
        $(#[$doc])*
        /// Each call adds one.
        #[must_use]
        pub fn $key(mut self, value: $value) -> Self {
            self.$key.push(value);
            self
        }
    };
    ($(#[$doc:meta])* $key:ident: $value:ty) => {
        $(#[$doc])*
        #[must_use]
        pub fn $key(mut self, value: $value) -> Self {
            self.$key = value;
            self
        }
    };
}
pub(super) use setter;

/// What a setter takes: the key's own type, or a plain form of it, such as a column's name.
///
/// Unlike `Into`, it lets a bare `1` stand for a `usize`, and `[0.0, 1.0]` for two positions.
pub trait IntoKey<T> {
    fn into_key(self) -> T;
}

impl<T> IntoKey<T> for T {
    fn into_key(self) -> T {
        self
    }
}

macro_rules! plain_forms {
    ($($plain:ty => $key:ty: $convert:expr;)*) => {$(
        impl IntoKey<$key> for $plain {
            fn into_key(self) -> $key {
                let convert: fn(Self) -> $key = $convert;
                convert(self)
            }
        }
    )*};
}

plain_forms! {
    &str => String: String::from;
    &str => PathBuf: PathBuf::from;
    &Path => PathBuf: PathBuf::from;
    &str => Column: Column::from;
    String => Column: Column::Name;
    usize => Column: Column::Number;
    &str => Member: Member::from;
    usize => Member: Member::Number;
    &Path => Column: |path| Column::Name(super::path_text::from_path(path));
    [f64; 2] => [Position; 2]: |ends| ends.map(Position::Number);
    [&str; 2] => [Position; 2]: |ends| ends.map(|date| Position::Date(date.into()));
    f64 => Gaps: Gaps::One;
    Vec<f64> => Gaps: Gaps::Several;
    f64 => Center: Center::Position;
    [usize; 2] => Center: Center::Pixel;
    Landmark => Center: Center::Landmark;
    f64 => Estimable: Estimable::Given;
    Auto => Estimable: Estimable::Estimated;
    f64 => Width: |width| Width::One(width.into_key());
    Auto => Width: |auto| Width::One(auto.into_key());
    Estimable => Width: Width::One;
    [f64; 2] => Width: |widths| Width::Two(widths.map(Estimable::Given));
    [Estimable; 2] => Width: Width::Two;
    f64 => Mean: Mean::All;
    Vec<f64> => Mean: Mean::Each;
    f64 => ScaleSpec: ScaleSpec::Known;
    BackgroundKind => BackgroundSpec: |kind| BackgroundSpec::default().kind(kind);
    f64 => Periods: |period| Periods::Given(vec![period]);
    Vec<f64> => Periods: Periods::Given;
    Vec<f64> => Correlation: Correlation::Given;
    [f64; 2] => Limits: Limits::Given;
    f64 => Step: Step::Given;
}

impl<Item: IntoKey<T>, T, const N: usize> IntoKey<Vec<T>> for [Item; N] {
    fn into_key(self) -> Vec<T> {
        self.into_iter().map(Item::into_key).collect()
    }
}
