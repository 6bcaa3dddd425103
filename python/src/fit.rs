//! Runs, and views of their draws.

use std::borrow::Cow;
use std::collections::HashMap;
use std::path::PathBuf;

use gibbous::credibility::Predictive;
use gibbous::diagnostics::{Fitted, Row, Summary, SummarySettings};
use gibbous::report::Report;
use gibbous::run::Conclusion;
use gibbous::store::{Draws, Values, Variable};
use numpy::ndarray::ArrayView1;
use numpy::{PyArray1, PyReadonlyArray1};
use pyo3::prelude::*;
use serde_json::json;

use crate::problem::{Matrix, Problem, supplied, vector};
use crate::settings::Sampling;
use crate::tables::{Columns, columns};
use crate::watch::{detached, watched};
use crate::{from_json, raise, to_json};

type Array<'py> = Bound<'py, PyArray1<f64>>;
/// The positions in a variable's flat draws that do not hold 0, and their values.
type Sparse<'py> = (Bound<'py, PyArray1<isize>>, Array<'py>);

#[derive(FromPyObject)]
enum Pickled<'py> {
    Dense(PyReadonlyArray1<'py, f64>),
    Sparse(PyReadonlyArray1<'py, isize>, PyReadonlyArray1<'py, f64>),
}

#[pyclass(frozen)]
pub struct Fit(gibbous::Fit);

impl Fit {
    fn summary_at(&self, level: f64, jump_size: Option<f64>) -> gibbous::Result<Cow<'_, Summary>> {
        match (SummarySettings { level, jump_size, prior: false }) {
            usual if usual == SummarySettings::default() => self.0.summary().map(Cow::Borrowed),
            other => {
                let settings = SummarySettings { prior: self.0.is_prior(), ..other };
                Summary::with(&self.0.problem, self.0.draws(), settings).map(Cow::Owned)
            }
        }
    }

    fn fitted_at(&self, level: f64) -> gibbous::Result<Cow<'_, Fitted>> {
        match self.summary_at(level, None)? {
            Cow::Borrowed(_) => self.0.fitted().map(Cow::Borrowed),
            Cow::Owned(summary) => Fitted::new(&self.0.problem, self.0.draws(), &summary).map(Cow::Owned),
        }
    }
}

#[pymethods]
impl Fit {
    /// Puts a pickled fit back together.
    #[new]
    fn new(
        problem: &Problem,
        record: &str,
        draws: usize,
        arrays: HashMap<String, Pickled>,
    ) -> PyResult<Self> {
        let record: gibbous::run::Record = from_json(record)?;
        let values = |variable: Variable| {
            Some(match arrays.get(variable.name())? {
                Pickled::Dense(values) => Values::Dense(vector(values)),
                Pickled::Sparse(positions, values) => Values::Sparse {
                    positions: positions.as_array().iter().map(|&position| position as usize).collect(),
                    values: vector(values),
                },
            })
        };
        let draws = Draws::from_values(&problem.0, record.chains(), draws, values).map_err(raise)?;
        Ok(Self(gibbous::Fit::new(problem.0.clone(), draws, record)))
    }

    #[staticmethod]
    fn draw(
        py: Python,
        problem: &Problem,
        from_prior: bool,
        sampling: Sampling,
        output: Option<PathBuf>,
        progress: Py<PyAny>,
    ) -> PyResult<Self> {
        let (settings, draw) =
            (sampling.settings()?, if from_prior { gibbous::prior } else { gibbous::sample });
        watched(py, progress, |observer| draw(&problem.0, &settings, output.as_deref(), observer)).map(Self)
    }

    #[staticmethod]
    fn resume(
        py: Python,
        run: PathBuf,
        matrix: Option<Matrix>,
        sampling: Sampling,
        progress: Py<PyAny>,
    ) -> PyResult<Self> {
        let (settings, supplied) = (sampling.settings()?, supplied(matrix)?);
        watched(py, progress, |observer| gibbous::resume_with(run, &supplied, &settings, observer)).map(Self)
    }

    #[staticmethod]
    fn load(py: Python, run: PathBuf, matrix: Option<Matrix>) -> PyResult<Self> {
        let supplied = supplied(matrix)?;
        detached(py, || gibbous::load_with(run, &supplied)).map(Self)
    }

    fn problem(&self) -> Problem {
        Problem(self.0.problem.clone())
    }

    fn record(&self) -> PyResult<String> {
        to_json(&self.0.record())
    }

    fn draws(&self) -> usize {
        self.0.draws().draws()
    }

    /// For each variable that the run has, its width, or `None` if it is a single number.
    fn widths(&self) -> Vec<(&str, Option<usize>)> {
        let draws = self.0.draws();
        draws
            .variables()
            .map(|variable| (variable.name(), draws.is_list(variable).then(|| draws.width(variable))))
            .collect()
    }

    /// The variables that go into tables for other tools.
    fn exported(&self) -> Vec<&str> {
        self.0.draws().exported().map(Variable::name).collect()
    }

    /// The flat draws of each row of `quantities.csv`.
    fn figures<'py>(&self, py: Python<'py>) -> PyResult<Vec<(String, Array<'py>)>> {
        let figures = detached(py, || Summary::figure_draws(&self.0.problem, self.0.draws()))?;
        Ok(figures.into_iter().map(|(name, values)| (name, PyArray1::from_vec(py, values))).collect())
    }

    /// A variable's draws without their zeros, if it is sparse.
    fn sparse<'py>(&self, py: Python<'py>, name: &str) -> PyResult<Option<Sparse<'py>>> {
        let (draws, variable) = (self.0.draws(), Variable::named(name));
        let found =
            detached(py, || draws.is_sparse(variable).then(|| draws.to_values(variable)).transpose())?;
        let Some(Values::Sparse { positions, values }) = found else { return Ok(None) };
        let positions = positions.into_iter().map(|position| position as isize);
        Ok(Some((PyArray1::from_iter(py, positions), PyArray1::from_vec(py, values))))
    }

    /// A variable's draws, flat and read-only. Those in memory are not copied, unless they are sparse.
    fn array<'py>(this: Bound<'py, Self>, name: &str) -> PyResult<Array<'py>> {
        let variable = Variable::named(name);
        let (py, draws) = (this.py(), &this.get().0.draws());
        let array = match draws.array(variable) {
            // SAFETY: the class is frozen, so the draws never change or move, and the array keeps it alive.
            Some(values) => unsafe {
                PyArray1::borrow_from_array(&ArrayView1::from(values), this.clone().into_any())
            },
            None => PyArray1::from_vec(py, detached(py, || draws.to_array(variable))?),
        };
        array.getattr("flags")?.setattr("writeable", false)?;
        Ok(array)
    }

    /// The rows of `summary.csv`, then of `quantities.csv`, and as JSON their names and the jumps.
    fn summary<'py>(
        &self,
        py: Python<'py>,
        level: f64,
        jump_size: Option<f64>,
    ) -> PyResult<(Array<'py>, String)> {
        let tabulate = |summary: &Summary| {
            let rows: Vec<Row> = (0..summary.x.len())
                .map(|j| summary.row(j))
                .chain(summary.figures().map(|figure| figure.row()))
                .collect();
            let figures: Vec<_> = summary.figures().map(|figure| &figure.name).collect();
            (
                rows.concat(),
                json!({ "columns": summary.column_names(), "figures": figures, "jumps": summary.jumps })
                    .to_string(),
            )
        };
        let (rows, names) =
            detached(py, || self.summary_at(level, jump_size).map(|summary| tabulate(&summary)))?;
        Ok((PyArray1::from_vec(py, rows), names))
    }

    fn events<'py>(&self, py: Python<'py>, level: f64, jump_size: Option<f64>) -> PyResult<Columns<'py>> {
        columns(
            py,
            &detached(py, || self.summary_at(level, jump_size).map(|summary| summary.events().table()))?,
        )
    }

    fn fitted<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Option<Columns<'py>>> {
        let table = detached(py, || self.fitted_at(level).map(|fitted| fitted.fit()))?;
        table.map(|table| columns(py, &table)).transpose()
    }

    fn components<'py>(&self, py: Python<'py>, level: f64) -> PyResult<Option<Columns<'py>>> {
        let table = detached(py, || self.fitted_at(level).map(|fitted| fitted.components()))?;
        table.map(|table| columns(py, &table)).transpose()
    }

    fn predictive<'py>(&self, py: Python<'py>) -> PyResult<(Array<'py>, Array<'py>)> {
        let Predictive { data, log_likelihood } = detached(py, || Predictive::of(&self.0))?;
        Ok((PyArray1::from_vec(py, data), PyArray1::from_vec(py, log_likelihood)))
    }

    /// Why the draws should not be relied on, if they should not.
    fn caveat(&self, py: Python) -> PyResult<Option<String>> {
        if self.0.record().verdict().passed() || !self.0.record().finished() {
            return Ok(self.0.unfinished());
        }
        detached(py, || self.0.summary().map(|summary| Some(summary.convergence().to_string())))
    }

    fn passed(&self, py: Python) -> PyResult<Option<bool>> {
        detached(py, || self.0.passed())
    }

    fn conclusion(&self, py: Python) -> PyResult<String> {
        detached(py, || Conclusion::of(&self.0).map(|conclusion| conclusion.to_string()))
    }

    /// The figures as JSON, and the text.
    fn check(&self, py: Python) -> PyResult<(String, String)> {
        let check = detached(py, || gibbous::check(&self.0))?;
        Ok((to_json(&check)?, check.to_string()))
    }

    fn html(&self, py: Python) -> PyResult<String> {
        detached(py, || Report::of_fit(&self.0, None).map(|report| report.html()))
    }

    fn export(&self, py: Python, path: PathBuf, overwrite: bool) -> PyResult<()> {
        detached(py, || self.0.export(&path, overwrite))
    }
}
