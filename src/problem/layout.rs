use serde::{Deserialize, Serialize};

use crate::data::{Calendar, FitsHeader};

/// How the model's unknowns and data map to what the user sees.
///
/// Runs store it, so a new field needs a `#[serde(default)]` that is right for those that lack it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Layout {
    /// Where the user's x lives.
    pub grid: Grid,
    /// Where the model's data lie: a line or an image. Positions may repeat, and a matrix's may be in any order.
    pub data: Grid,
    pub labels: Labels,
    /// Whether the grid is even in the logarithm of position.
    pub logarithmic: bool,
    /// Whether the data are a blur of x, so that the two share their axes.
    pub direct: bool,
    /// How to print the grid's positions, if they are dates.
    pub calendar: Option<Calendar>,
    /// The model's index of each of the user's x. Any other unknown is padding.
    pub visible: Vec<usize>,
    /// The leading component's increment that ends at each of the user's x; in an image, the one from its left.
    pub increments: Vec<Option<usize>>,
    /// The name of each background term that has a flat prior. These come first among the background's values.
    pub background: Vec<String>,
    /// For each of the model's components, the name of the part that it belongs to. A part's components are
    /// adjacent: `smooth` has a spline and bumps.
    pub parts: Vec<String>,
    /// What one of each of the model's unknowns is in the user's x; empty if they are the same.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) units: Vec<f64>,
    /// The prior's mean on the user's grid; empty if it is zero. The model's unknown is x less this.
    pub(crate) prior_mean: Vec<f64>,
    /// The data that the prior's mean explains, and that the model's therefore lack.
    pub(super) explained: Vec<f64>,
    /// The header for results, where x lies on the pixels of a FITS array.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) fits: Option<FitsHeader>,
}

/// The points of a signal.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Grid {
    Line {
        positions: Vec<f64>,
    },
    /// Row after row.
    Image {
        rows: usize,
        columns: usize,
    },
    /// The coefficients of a regression.
    Named {
        names: Vec<String>,
    },
}

/// Titles for axes. They are the user's text, and need escaping.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Labels {
    /// Of the data's positions.
    pub position: String,
    /// Of the data.
    pub value: String,
    /// Of the grid's positions.
    pub grid: String,
    pub x: String,
}

impl Grid {
    /// The number of points.
    pub fn points(&self) -> usize {
        match self {
            Self::Line { positions } => positions.len(),
            Self::Image { rows, columns } => rows * columns,
            Self::Named { names } => names.len(),
        }
    }

    pub fn positions(&self) -> Option<&[f64]> {
        match self {
            Self::Line { positions } => Some(positions),
            _ => None,
        }
    }
}

impl Layout {
    /// The user's x, from the model's: padding dropped, in the user's units, and any prior mean added.
    pub fn user_x<'a>(&'a self, model_x: &'a [f64]) -> impl ExactSizeIterator<Item = f64> + 'a {
        self.visible
            .iter()
            .enumerate()
            .map(|(j, &k)| (j, self.unit(j) * model_x[k]))
            .map(|(j, x)| self.prior_mean.get(j).map_or(x, |mean| mean + x))
    }

    /// The variances of the user's x, from those of the model's.
    pub fn user_variances<'a>(&'a self, variances: &'a [f64]) -> impl ExactSizeIterator<Item = f64> + 'a {
        self.visible.iter().enumerate().map(|(j, &k)| self.unit(j).powi(2) * variances[k])
    }

    pub(crate) fn unit(&self, j: usize) -> f64 {
        self.units.get(j).copied().unwrap_or(1.0)
    }

    /// The inverse of [`Self::user_x`]. It leaves the padding as it is.
    pub fn set_model_x(&self, user_x: &[f64], model_x: &mut [f64]) {
        for (j, (&k, x)) in self.visible.iter().zip(user_x).enumerate() {
            model_x[k] = (x - self.prior_mean.get(j).unwrap_or(&0.0)) / self.unit(j);
        }
    }

    /// Turns the model's data, or its prediction of them, into the user's. They differ only under a prior mean.
    pub fn restore_data(&self, data: &mut [f64]) {
        data.iter_mut().zip(&self.explained).for_each(|(datum, explained)| *datum += explained);
    }
}
