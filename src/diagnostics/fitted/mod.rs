//! What the draws say of each datum, and of each part of the model: `fit.csv` and `components.csv`.

mod errors;
mod means;
mod tails;
mod terms;

use std::path::Path;
use std::sync::Arc;

use gibbous_samplers::model::Role;

use self::errors::{NewErrors, REPEATS};
use self::means::mean_state;
pub(crate) use self::tails::Curve;
use self::tails::Tails;
use self::terms::Terms;
use super::{Cells, ResultTable, Summary};
use crate::Result;
use crate::data::Calendar;
use crate::problem::{Layout, Problem};
use crate::store::Draws;

const FIT: &str = "fit.csv";
const COMPONENTS: &str = "components.csv";

/// Intervals come from one draw in this many, or from the usual number, or from as many as make this many values.
const ONE_IN: usize = 32;
const USUAL_DRAWS: usize = 200;
const CHEAP_VALUES: usize = 64_000;
/// They come from no more draws than make this many values, and from this many at least.
const MOST_VALUES: usize = 20_000_000;
const FEWEST_DRAWS: usize = 100;

/// The fit to the data and the parts of the model, with intervals.
#[derive(Clone, Debug)]
pub struct Fitted {
    pub(crate) data: Option<FittedData>,
    /// Empty unless x lies on a line.
    pub(crate) parts: Vec<Part>,
    /// Of the data's positions, and of the grid's.
    calendar: Option<Calendar>,
    grid_calendar: Option<Calendar>,
}

#[derive(Clone, Debug)]
pub(crate) struct FittedData {
    positions: Vec<f64>,
    values: Vec<f64>,
    /// It includes the background, and leaves out any outliers.
    pub fit: Curve,
    pub background: Option<Curve>,
    /// A new measurement.
    pub new: Curve,
}

/// A part of the model as the user knows it.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    pub name: Arc<str>,
    pub role: Role,
    pub positions: Vec<f64>,
    pub curve: Curve,
}

impl Fitted {
    /// `summary` is that of the same draws, and sets the intervals' level.
    pub fn new(problem: &Problem, draws: &Draws, summary: &Summary) -> Result<Self> {
        let (model, layout, level) = (problem.model(), problem.layout(), summary.envelope.level);
        problem.require_whole()?;
        let (calendar, grid_calendar) = (problem.spec().data.calendar, layout.calendar);
        let Some(rows) = layout.data.positions() else {
            return Ok(Self { data: None, parts: Vec::new(), calendar, grid_calendar });
        };
        let terms = Terms::of(problem);
        let stride = stride(draws, rows.len().max(terms.sampled_points()));
        let count = draws.chains() * draws.draws().div_ceil(stride);
        let tails = |points: usize| Tails::new(points, count, level);

        let (mut fit, mut new) = (tails(rows.len()), Tails::new(rows.len(), REPEATS * count, level));
        let mut background = terms.has_background().then(|| tails(rows.len()));
        let mut parts: Vec<_> = terms.sampled().map(|part| (part, tails(terms.length(part)))).collect();
        let (mut errors, mut number) = (NewErrors::new(problem, count)?, 0);
        draws.for_each_state(problem, stride, |_, state| {
            let [total, base] = terms.predicted(state);
            fit.add(&total);
            background.iter_mut().for_each(|background| background.add(&base));
            errors.measure(number, state, &total, |data| new.add(data));
            parts.iter_mut().for_each(|(part, tails)| tails.add(&terms.term(part, state)));
            number += 1;
        })?;

        let (mut fit, mut background) = (fit.finish(), background.map(Tails::finish));
        let mean = mean_state(problem, draws, summary, &terms.averaged())?;
        let background_is_linear = terms.of_role(Role::Background).all(|part| terms.is_linear(part));
        if background_is_linear && model.operator_family().parameters().is_empty() {
            let [total, base] = terms.predicted(&mean);
            fit.mean = total;
            background = background.map(|background| Curve { mean: base, ..background });
        }
        let parts = parts.into_iter().map(|(part, tails)| (part, tails.finish()));
        let data = FittedData {
            positions: rows.to_vec(),
            values: problem.data(),
            fit,
            background,
            new: new.finish(),
        };
        Ok(Self { data: Some(data), parts: terms.finished(parts, &mean, summary), calendar, grid_calendar })
    }

    /// The table of `fit.csv`. `None` if the data are an image.
    pub fn fit(&self) -> Option<ResultTable> {
        let FittedData { positions, values, fit, background, new } = self.data.as_ref()?;
        let numbers = |values: &Vec<f64>| Cells::Numbers(values.clone());
        let zeros = vec![0.0; values.len()];
        let [mean, lower, upper] =
            background.as_ref().map_or([&zeros; 3], |of| [&of.mean, &of.lower, &of.upper]);
        Some(ResultTable::from_iter([
            ("position", Cells::Positions(positions.clone(), self.calendar)),
            ("value", numbers(values)),
            ("fit", numbers(&fit.mean)),
            ("fit_lower", numbers(&fit.lower)),
            ("fit_upper", numbers(&fit.upper)),
            ("background", numbers(mean)),
            ("background_lower", numbers(lower)),
            ("background_upper", numbers(upper)),
            ("prediction_lower", numbers(&new.lower)),
            ("prediction_upper", numbers(&new.upper)),
        ]))
    }

    /// The table of `components.csv`. `None` unless x lies on a line.
    pub fn components(&self) -> Option<ResultTable> {
        let numbers = |of: fn(&Part) -> &Vec<f64>| self.parts.iter().flat_map(of).copied().collect();
        let text = |of: fn(&Part) -> Arc<str>| {
            Cells::Text(self.parts.iter().flat_map(|part| vec![of(part); part.positions.len()]).collect())
        };
        (!self.parts.is_empty()).then(|| {
            ResultTable::from_iter([
                ("component", text(|part| part.name.clone())),
                ("role", text(|part| if part.role == Role::Signal { "signal" } else { "background" }.into())),
                ("position", Cells::Positions(numbers(|part| &part.positions), self.grid_calendar)),
                ("mean", Cells::Numbers(numbers(|part| &part.curve.mean))),
                ("lower", Cells::Numbers(numbers(|part| &part.curve.lower))),
                ("upper", Cells::Numbers(numbers(|part| &part.curve.upper))),
            ])
        })
    }

    pub(crate) fn expected_files(layout: &Layout) -> &'static [&'static str] {
        match (layout.data.positions(), layout.grid.positions()) {
            (None, _) => &[],
            (_, None) => &[FIT],
            _ => &[FIT, COMPONENTS],
        }
    }

    pub(crate) fn write_files(&self, folder: &Path) -> Result<()> {
        let write = |table: Option<ResultTable>, name: &str| {
            table.map_or(Ok(()), |table| table.write(&folder.join(name)))
        };
        let (fit, components) =
            rayon::join(|| write(self.fit(), FIT), || write(self.components(), COMPONENTS));
        fit.and(components)
    }
}

/// The step from one draw that is used to the next, for tables of this many rows.
fn stride(draws: &Draws, rows: usize) -> usize {
    let all = draws.chains() * draws.draws();
    let wanted = (all / ONE_IN).max(USUAL_DRAWS).max(CHEAP_VALUES / rows).min(MOST_VALUES / rows);
    (all / wanted.max(FEWEST_DRAWS)).max(1)
}
