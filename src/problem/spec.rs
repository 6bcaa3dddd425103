//! The problem file, key for key. A key left out is `None`, and gets its default when the problem is built.
//!
//! Each key has a setter of its name: `PriorSpec::default().kind(PriorKind::Shared).order(2)`.

use std::path::PathBuf;
use std::sync::Arc;

use gibbous_samplers::model::{CustomLaw, Start};
use gibbous_samplers::operator::Outside;
use serde::{Deserialize, Serialize, Serializer};

pub use super::section::IntoKey;
use super::section::section;
pub use super::transfer::{AngleUnit, MagnitudeUnit, TransferForm, TransferSpec};
use crate::data::{Calendar, Column, DateOrder, Decimal, Hints, Member};

section! {
    /// A problem as its user states it.
    #[derive(Default)]
    #[serde(default)]
    pub struct Spec {
        pub data: DataSpec,
        pub grid: Option<GridSpec>,
        pub operator: OperatorSpec,
        pub noise: NoiseSpec,
        pub background: Option<BackgroundSpec>,
        pub prior: PriorSpec,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub component: Vec<ComponentSpec>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub quantity: Vec<QuantitySpec>,
    }
}

section! {
    /// `[data]`: the measurements.
    #[derive(Default)]
    #[serde(default)]
    pub struct DataSpec {
        #[serde(with = "super::path_text")]
        pub file: Option<PathBuf>,
        pub position: Option<Column>,
        pub value: Option<Column>,
        /// Each point's standard error. For an image, a file.
        pub error: Option<Column>,
        /// The true x of a simulation: a column, or a file.
        pub truth: Option<Column>,
        /// Use only the positions between these, ends included.
        pub range: Option<[Position; 2]>,
        /// Read the file as a grid of pixels, whatever its format.
        pub image: Option<bool>,
        /// The sheet, array or extension to read of the file.
        pub member: Option<Member>,
        /// The image to read of a stack, and its channel, counted from 0.
        pub page: Option<usize>,
        pub channel: Option<usize>,
        /// Use only these rows of an image, counted from 0, ends included.
        pub rows: Option<[usize; 2]>,
        pub columns: Option<[usize; 2]>,
        /// An image that is 0 where a pixel is missing.
        #[serde(with = "super::path_text")]
        pub mask: Option<PathBuf>,
        /// As `member`, `page` and `channel`, for the file of the errors, the truth or the mask.
        pub error_member: Option<Member>,
        pub error_page: Option<usize>,
        pub error_channel: Option<usize>,
        pub truth_member: Option<Member>,
        pub truth_page: Option<usize>,
        pub truth_channel: Option<usize>,
        pub mask_member: Option<Member>,
        pub mask_page: Option<usize>,
        pub mask_channel: Option<usize>,
        /// Numbers that stand for a gap, such as -999. An empty list says that none does.
        pub gaps: Option<Gaps>,
        pub decimal: Option<Decimal>,
        pub dates: Option<DateOrder>,
        /// The first and last line of the file to read, counted from 1.
        pub lines: Option<[usize; 2]>,
        /// Says that the positions are dates or times.
        pub calendar: Option<Calendar>,
        pub position_label: Option<String>,
        pub value_label: Option<String>,
        pub list_order: Option<ListOrder>,
    }
}

impl DataSpec {
    /// What the keys say of every table of the problem.
    pub fn hints(&self) -> Hints {
        Hints { decimal: self.decimal, dates: self.dates, ..Hints::default() }
    }
}

/// The numbers that mark a gap.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
pub enum Gaps {
    One(f64),
    Several(Vec<f64>),
}

/// The order of lists that have no positions, such as a kernel or `prior.mean`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ListOrder {
    /// That of the data's rows.
    Rows,
    /// That of rising position.
    Rising,
}

/// A place on the axis.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a date")]
pub enum Position {
    Number(f64),
    /// In ISO 8601, where the data's positions are dates.
    Date(String),
}

impl From<f64> for Position {
    fn from(number: f64) -> Self {
        Self::Number(number)
    }
}

section! {
    /// `[grid]`: where x lives.
    #[derive(Default)]
    #[serde(default)]
    pub struct GridSpec {
        pub between: Option<[Position; 2]>,
        pub points: Option<usize>,
        pub spacing: Option<Spacing>,
        /// Rows and columns, where the unknowns of a matrix are an image.
        pub shape: Option<[usize; 2]>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spacing {
    Linear,
    Log,
}

section! {
    /// `[operator]`: how the data follow from x.
    #[derive(Default)]
    #[serde(default)]
    pub struct OperatorSpec {
        pub kind: Option<OperatorKind>,
        /// In units of position: a Gaussian's standard deviation, a Lorentzian's half width, or the whole of a box.
        pub width: Option<Width>,
        pub fwhm: Option<Width>,
        /// Of a Voigt profile's Lorentzian. `width` and `fwhm` are then those of its Gaussian.
        pub lorentzian_width: Option<Estimable>,
        pub lorentzian_fwhm: Option<Estimable>,
        /// A transient's time constants.
        pub decay: Option<Estimable>,
        pub rise: Option<Estimable>,
        pub outside: Option<Outside>,
        /// A kernel, a point spread function or a matrix. Left out, the data's file.
        #[serde(with = "super::path_text")]
        pub file: Option<PathBuf>,
        pub position: Option<Column>,
        pub value: Option<Column>,
        /// The standard error of each of a kernel's values.
        pub error: Option<Column>,
        /// The sheet, array or extension to read of the file.
        pub member: Option<Member>,
        /// The image to read of a stack, and its channel, counted from 0.
        pub page: Option<usize>,
        pub channel: Option<usize>,
        pub center: Option<Center>,
        pub causal: Option<bool>,
        pub shift: Option<Estimable>,
        pub stretch: Option<Estimable>,
        pub baseline: Option<Estimable>,
        pub normalize: Option<bool>,
        /// The columns of the file that make up a matrix.
        pub columns: Option<Vec<Column>>,
        /// A name for each column of a matrix.
        pub names: Option<Vec<String>>,
        /// Use each column's powers from 1 to this.
        pub degree: Option<usize>,
        /// The instrument response that follows an exponential kernel.
        pub response: Option<KernelSpec>,
        /// The columns and units of a frequency response.
        pub transfer: Option<TransferSpec>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OperatorKind {
    Identity,
    Gaussian,
    Lorentzian,
    Voigt,
    Box,
    Transient,
    Kernel,
    Matrix,
    Exponential,
    /// A measured frequency response.
    Transfer,
}

section! {
    /// The keys of a measured kernel.
    #[derive(Default)]
    #[serde(default)]
    pub struct KernelSpec {
        #[serde(with = "super::path_text")]
        pub file: Option<PathBuf>,
        pub position: Option<Column>,
        pub value: Option<Column>,
        /// The standard error of each value.
        pub error: Option<Column>,
        /// The sheet, array or extension to read of the file.
        pub member: Option<Member>,
        /// The image to read of a stack, and its channel, counted from 0.
        pub page: Option<usize>,
        pub channel: Option<usize>,
        pub center: Option<Center>,
        /// Drop what lies before the centre.
        pub causal: Option<bool>,
        /// A delay, in units of position.
        pub shift: Option<Estimable>,
        /// How many times as wide it is as it was measured.
        pub stretch: Option<Estimable>,
        /// A dark level to subtract.
        pub baseline: Option<Estimable>,
        /// Scale the kernel to sum to 1. Otherwise it keeps its gain.
        pub normalize: Option<bool>,
    }
}

/// The point of a kernel that stands for no displacement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = r#"expected a position, [row, column], "middle", "peak" or "centroid""#)]
pub enum Center {
    Position(f64),
    Pixel([usize; 2]),
    Landmark(Landmark),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Landmark {
    Middle,
    Peak,
    Centroid,
}

/// A number of an operator: as it is stated, or learned between bounds. `"auto"` chooses the bounds.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    deny_unknown_fields,
    expecting = r#"expected a number, "auto", { log_uniform = [low, high] } or { uniform = [low, high] }"#
)]
pub enum Estimable {
    Given(f64),
    Estimated(Auto),
    LogUniform { log_uniform: [f64; 2] },
    Uniform { uniform: [f64; 2] },
}

/// A kernel's width. An image may have one from row to row, and another from column to column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    untagged,
    expecting = r#"expected a number, "auto" or a range: LOW:HIGH, or { log_uniform = [low, high] }. An image may have two"#
)]
pub enum Width {
    One(Estimable),
    Two([Estimable; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Auto {
    Auto,
}

section! {
    /// `[noise]`.
    #[derive(Default)]
    #[serde(default)]
    pub struct NoiseSpec {
        pub law: Option<NoiseLaw>,
        /// The known standard deviation. With errors or counts, the known factor on them.
        pub sd: Option<f64>,
        pub degrees_of_freedom: Option<f64>,
        /// For counts: what one count adds to a reading.
        pub gain: Option<f64>,
        /// The reading with no counts.
        pub offset: Option<f64>,
        /// The standard deviation of the noise in reading out, in the readings' units.
        pub read_sd: Option<f64>,
        /// On the variance.
        pub hyperprior: Option<HyperpriorSpec>,
        /// How each error depends on those before it.
        pub correlation: Option<Correlation>,
        /// A matrix with a row and a column for each row of the data.
        #[serde(with = "super::path_text")]
        pub covariance: Option<PathBuf>,
        /// The sheet, array or extension to read of its file.
        pub covariance_member: Option<Member>,
        /// The values at which the readings are clipped.
        pub limits: Option<Limits>,
        /// The step to which the readings are rounded.
        pub step: Option<Step>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "kebab-case",
    expecting = r#"expected "learned", "none" or autoregressive coefficients"#
)]
pub enum Correlation {
    Learned,
    None,
    /// The coefficients of an autoregression, nearest first.
    #[serde(untagged, deserialize_with = "super::lists::numbers")]
    Given(Vec<f64>),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(
    rename_all = "kebab-case",
    expecting = r#"expected "auto", "none" or [low, high], as in [0, inf] or [-inf, 4095]"#
)]
pub enum Limits {
    /// Those that the data clearly show.
    Auto,
    None,
    /// The least and the greatest value that can be read. Either may be infinite.
    #[serde(untagged)]
    Given([f64; 2]),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = r#"expected "auto", "none" or a positive number"#)]
pub enum Step {
    /// One that the data clearly show, and that matters beside the noise.
    Auto,
    None,
    #[serde(untagged)]
    Given(f64),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum NoiseLaw {
    Gaussian,
    Student,
    Counts,
}

section! {
    /// `[background]`.
    #[derive(Default)]
    #[serde(default)]
    pub struct BackgroundSpec {
        pub kind: Option<BackgroundKind>,
        /// A smooth baseline follows nothing much shorter than this, in units of position.
        pub length: Option<f64>,
        /// Of repeating patterns.
        pub periods: Option<Periods>,
        /// How many each period has.
        #[serde(deserialize_with = "super::lists::counts")]
        pub harmonics: Option<Vec<usize>>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", expecting = r#"expected "auto", "none" or periods in units of position"#)]
pub enum Periods {
    /// Those that the data clearly show.
    Auto,
    None,
    #[serde(untagged, deserialize_with = "super::lists::numbers")]
    Given(Vec<f64>),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BackgroundKind {
    None,
    #[default]
    Constant,
    Linear,
    Smooth,
}

section! {
    /// `[prior]`.
    #[derive(Default)]
    #[serde(default)]
    pub struct PriorSpec {
        /// The parts that x is a sum of.
        #[serde(deserialize_with = "super::lists::names")]
        pub signal: Option<Vec<SignalPart>>,
        pub kind: Option<PriorKind>,
        pub order: Option<usize>,
        pub start: Option<Start>,
        pub nonnegative: Option<bool>,
        /// The slope is at most about this: two standard deviations.
        pub slope: Option<f64>,
        pub variance: Option<f64>,
        /// What x is drawn towards, in place of zero.
        pub mean: Option<Mean>,
        pub hyperprior: Option<HyperpriorSpec>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub region: Vec<RegionSpec>,
        /// In a regression, the prior speaks of each coefficient times its predictor's spread.
        pub standardize: Option<bool>,
    }
}

section! {
    /// `[[component]]`: one part of the model, with the keys of [`PriorSpec`].
    #[derive(Default)]
    #[serde(default)]
    pub struct ComponentSpec {
        pub name: Option<String>,
        pub role: Option<ComponentRole>,
        #[serde(deserialize_with = "super::lists::names")]
        pub signal: Option<Vec<SignalPart>>,
        pub kind: Option<PriorKind>,
        pub order: Option<usize>,
        pub start: Option<Start>,
        pub nonnegative: Option<bool>,
        pub slope: Option<f64>,
        pub variance: Option<f64>,
        pub mean: Option<Mean>,
        pub hyperprior: Option<HyperpriorSpec>,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        pub region: Vec<RegionSpec>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum ComponentRole {
    /// A term of x, which the data see through the operator.
    Signal,
    /// A term that is added to the data as it is.
    Background,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum SignalPart {
    Jumps,
    Kinks,
    Smooth,
    /// One point wide.
    Spikes,
    /// Positive, and of unknown widths and shapes.
    Peaks,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum PriorKind {
    Local,
    Shared,
    Fixed,
    /// Least squares.
    None,
}

/// One number for every unknown, or one for each.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected a number or a list of numbers")]
pub enum Mean {
    All(f64),
    Each(Vec<f64>),
}

section! {
    /// A law for a variance.
    #[derive(Default)]
    #[serde(default)]
    pub struct HyperpriorSpec {
        pub law: Option<LawKind>,
        pub shape: Option<f64>,
        pub scale: Option<ScaleSpec>,
        /// The greatest variance under a flat law.
        pub bound: Option<f64>,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LawKind {
    InverseGamma,
    Gamma,
    Flat,
    Horseshoe,
    /// Only [`Self::custom`] makes one.
    #[serde(skip_deserializing)]
    Custom(OwnLaw),
}

impl LawKind {
    /// A law of your own for the prior's variances. Its scale is learned unless it is given, like any other's.
    ///
    /// A file cannot hold the law, so a stored run is opened whole by [`load_with`](crate::load_with).
    pub fn custom(law: impl CustomLaw + 'static) -> Self {
        Self::Custom(OwnLaw(Arc::new(law)))
    }
}

/// A law that is code. As text it is only described, and that text is refused if it is read back.
#[derive(Clone, Debug)]
pub struct OwnLaw(pub(super) Arc<dyn CustomLaw>);

impl PartialEq for OwnLaw {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Serialize for OwnLaw {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.collect_str(&format_args!("{:?}", self.0))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged, deny_unknown_fields, expecting = "expected a number or { log_uniform = [low, high] }")]
pub enum ScaleSpec {
    Known(f64),
    Learned { log_uniform: [f64; 2] },
}

section! {
    /// `[[prior.region]]`: where a fixed prior differs.
    #[derive(Default)]
    #[serde(default)]
    pub struct RegionSpec {
        pub between: Option<[Position; 2]>,
        /// In an image, these take the place of `between`.
        pub rows: Option<[usize; 2]>,
        pub columns: Option<[usize; 2]>,
        pub slope: Option<f64>,
        pub variance: Option<f64>,
    }
}

section! {
    /// `[[quantity]]`: a figure derived from x.
    pub struct QuantitySpec {
        pub name: Option<String>,
        pub kind: QuantityKind,
        pub between: Option<[Position; 2]>,
        /// In an image, these take the place of `between`.
        pub rows: Option<[usize; 2]>,
        pub columns: Option<[usize; 2]>,
        /// A centroid's weights are x times the position to this power.
        pub power: Option<f64>,
    }
}

impl QuantitySpec {
    /// Over the whole grid, and named by its number.
    pub fn new(kind: QuantityKind) -> Self {
        Self { name: None, kind, between: None, rows: None, columns: None, power: None }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum QuantityKind {
    Integral,
    Mean,
    Centroid,
    LogCentroid,
    /// With a second quantity for where it falls; in an image, with two.
    Maximum,
    Minimum,
}
