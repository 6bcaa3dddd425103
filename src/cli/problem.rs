//! The arguments that state a problem. Each flag is short for `--set` of one key.

use std::path::{Path, PathBuf};

use clap::Args;
use clap::builder::{OsStringValueParser, TypedValueParser};

use crate::problem::{Overrides, Problem, Spec, path_text};
use crate::{Error, Result};

#[derive(Args)]
pub(super) struct ProblemOptions {
    /// A problem file (.toml), or a data file: a table or an image
    #[arg(value_name = "PROBLEM")]
    pub path: PathBuf,
    #[command(flatten)]
    keys: Shorthand,
}

/// The common keys, by the short names that [`Overrides`] knows.
#[derive(Args)]
#[command(about = None, long_about = None)]
struct Shorthand {
    /// The data's column of positions, by name or by number from 1 [data.position]
    #[arg(long, value_name = "COLUMN", help_heading = "Problem")]
    position: Option<String>,
    /// The data's column of values [data.value]
    #[arg(long, value_name = "COLUMN", help_heading = "Problem")]
    value: Option<String>,
    /// The data's column of standard errors [data.error]
    #[arg(long, value_name = "COLUMN", value_parser = with_paths(), help_heading = "Problem")]
    error: Option<String>,
    /// Use only these positions [data.range]
    #[arg(long, value_name = "LOW,HIGH", allow_hyphen_values = true, help_heading = "Problem")]
    range: Option<String>,
    /// A Gaussian blur's standard deviation, in units of position or pixels; 0 for none. LOW:HIGH or auto learns it,
    /// and an image may have ROWS,COLUMNS [operator.width]
    #[arg(
        long,
        value_name = "WIDTH",
        allow_negative_numbers = true,
        group = "operator",
        help_heading = "Problem"
    )]
    blur: Option<String>,
    /// The same as a full width at half maximum [operator.fwhm]
    #[arg(
        long,
        value_name = "WIDTH",
        allow_negative_numbers = true,
        group = "operator",
        help_heading = "Problem"
    )]
    fwhm: Option<String>,
    /// Each point of x starts a transient that decays in this time. LOW:HIGH or auto learns it [operator.decay]
    #[arg(
        long,
        value_name = "TIME",
        allow_negative_numbers = true,
        group = "operator",
        help_heading = "Problem"
    )]
    decay: Option<String>,
    /// The time in which that transient rises [operator.rise]
    #[arg(long, value_name = "TIME", allow_negative_numbers = true, help_heading = "Problem")]
    rise: Option<String>,
    /// A measured kernel or point spread function [operator.file]
    #[arg(long, value_name = "FILE", group = "operator", value_parser = with_paths(), help_heading = "Problem")]
    kernel: Option<String>,
    /// A measured frequency response: real and imaginary parts, or magnitude and phase [operator.file]
    #[arg(long, value_name = "FILE", group = "operator", value_parser = with_paths(), help_heading = "Problem")]
    transfer: Option<String>,
    /// The operator as a dense or sparse matrix [operator.file]
    #[arg(long, value_name = "FILE", group = "operator", value_parser = with_paths(), help_heading = "Problem")]
    matrix: Option<String>,
    /// The data are a sum of exponential decays [operator.kind]
    #[arg(long, group = "operator", help_heading = "Problem")]
    exponential: bool,
    /// x beyond the data: unknown, zero, periodic or reflect [operator.outside]
    #[arg(long, value_name = "CHOICE", help_heading = "Problem")]
    outside: Option<String>,
    /// The parts that x is a sum of: jumps, kinks, smooth, spikes, peaks [prior.signal]
    #[arg(long, value_name = "PART,...", help_heading = "Problem")]
    signal: Option<String>,
    /// An unknown background: constant, linear or smooth [background.kind]
    #[arg(long, value_name = "KIND", help_heading = "Problem")]
    background: Option<String>,
    /// The periods of repeating patterns, in units of position; or auto, or none [background.periods]
    #[arg(long, value_name = "PERIOD,...", allow_hyphen_values = true, help_heading = "Problem")]
    season: Option<String>,
    /// x cannot be negative [prior.nonnegative]
    #[arg(long, help_heading = "Problem")]
    nonnegative: bool,
    /// The data are counts, whose errors follow from their size [noise.law]
    #[arg(long, help_heading = "Problem")]
    counts: bool,
    /// Set any key of the problem, as in --set noise.sd=0.02; an empty value removes the key
    #[arg(long, value_name = "KEY=VALUE", value_parser = with_paths(), help_heading = "Problem")]
    set: Vec<String>,
}

/// For a flag that may name a file, whose path need not be UTF-8.
fn with_paths() -> impl TypedValueParser<Value = String> {
    OsStringValueParser::new().map(path_text::from_path)
}

impl ProblemOptions {
    pub fn load(&self) -> Result<Problem> {
        Problem::load_under(&self.path, &self.keys.overrides()?).map_err(|error| self.attribute(error))
    }

    /// The flags' keys, over those of `file`.
    pub fn spec(&self, file: Option<&Path>) -> Result<Spec> {
        Spec::stated(file, &self.keys.overrides()?).map_err(|error| self.attribute(error))
    }

    /// Makes a refusal name the flag that gave the key at fault.
    pub fn attribute(&self, error: Error) -> Error {
        self.keys.overrides().unwrap_or_default().attribute(error, "--")
    }
}

impl Shorthand {
    /// Those of `--set` come last, and so win.
    fn overrides(&self) -> Result<Overrides> {
        let mut overrides = Overrides::default();
        for (name, text) in [
            ("position", &self.position),
            ("value", &self.value),
            ("error", &self.error),
            ("range", &self.range),
            ("blur", &self.blur),
            ("fwhm", &self.fwhm),
            ("decay", &self.decay),
            ("rise", &self.rise),
            ("outside", &self.outside),
            ("signal", &self.signal),
            ("background", &self.background),
            ("season", &self.season),
        ] {
            text.iter().try_for_each(|text| overrides.set_short_text(name, text))?;
        }
        for (name, file) in [("kernel", &self.kernel), ("transfer", &self.transfer), ("matrix", &self.matrix)]
        {
            file.iter().try_for_each(|file| overrides.set_short(name, file))?;
        }
        for (name, switch) in
            [("exponential", self.exponential), ("nonnegative", self.nonnegative), ("counts", self.counts)]
        {
            overrides.set_short(name, switch)?;
        }
        self.set.iter().try_for_each(|text| overrides.set_text(text))?;
        Ok(overrides)
    }
}
