//! A summary as a table to read.

use std::collections::BTreeSet;
use std::fmt::{self, Display};

use super::{Row, Summary};
use crate::problem::Grid;
use crate::text::{resolved, significant};

/// The most points that are all shown. A named variable is looked up, where a curve is only glanced at.
const MOST_NAMED: usize = 200;
const MOST_POINTS: usize = 40;
/// A longer list shows this many, evenly spaced, and its slowest few.
const SPACED: usize = 17;
const SLOWEST: usize = 3;

impl Display for Summary {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let (points, positions) = (self.x.len(), self.grid.positions());
        let shown: BTreeSet<_> = match self.grid {
            Grid::Named { .. } if points <= MOST_NAMED => (0..points).collect(),
            _ if points <= MOST_POINTS => (0..points).collect(),
            _ => {
                let spaced = (0..SPACED).map(|k| k * (points - 1) / (SPACED - 1));
                spaced.chain(self.convergence().slowest.into_iter().take(SLOWEST)).collect()
            }
        };
        let line = |name: &str, place: String, figures: [String; 11]| -> Vec<String> {
            // A control character in a name would break the table, or drive the terminal.
            let name = name.replace(char::is_control, " ");
            std::iter::once(name).chain(positions.map(|_| place)).chain(figures).collect()
        };
        let mut lines = vec![line("variable", "position".into(), self.column_names())];
        for &point in &shown {
            lines.push(line(&self.variable_name(point), self.grid.place(point), cells(self.row(point))));
        }
        lines.extend(self.figures().map(|scalar| line(&scalar.name, String::new(), cells(scalar.row()))));

        let width = |column: usize| lines.iter().map(|line| line[column].chars().count()).max().unwrap_or(0);
        let widths: Vec<_> = (0..lines[0].len()).map(width).collect();
        for line in &lines {
            write!(out, "{:<1$}", line[0], widths[0])?;
            line.iter().zip(&widths).skip(1).try_for_each(|(cell, width)| write!(out, "  {cell:>width$}"))?;
            writeln!(out)?;
        }
        let (chains, draws) = (self.chains, self.draws);
        write!(out, "\n{chains} chain{} of {draws} draws.", if chains == 1 { "" } else { "s" })?;
        if shown.len() < points {
            write!(out, " Shown: {} of {points} points, evenly spaced and the slowest to mix.", shown.len())?;
        }
        writeln!(out)
    }
}

fn cells(row: Row) -> [String; 11] {
    let [_, sd, lower, _, upper, ..] = row;
    // Under heavy tails the sd is far wider than the bulk of the draws.
    let spread = sd.min(0.25 * (upper - lower));
    std::array::from_fn(|column| match (column, row[column]) {
        (_, figure) if figure.is_nan() => "-".into(),
        (1 | 7, error) => significant(error, 2),
        (8 | 9, ess) => format!("{:.0}", ess.floor()),
        (10, r_hat) if r_hat < 1e3 => format!("{r_hat:.3}"),
        (_, value) => resolved(value, spread),
    })
}
