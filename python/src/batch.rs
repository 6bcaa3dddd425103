//! Batches, in the steps that workers need. Verdicts travel as JSON.

use std::path::PathBuf;

use gibbous::batch;
use numpy::PyReadonlyArray1;
use pyo3::prelude::*;

use crate::problem::{Statement, vector};
use crate::settings::Sampling;
use crate::watch::watched;
use crate::{from_json, raise, to_json};

#[derive(FromPyObject)]
enum Sources<'py> {
    Values(Vec<(String, PyReadonlyArray1<'py, f64>)>),
    Files(Vec<PathBuf>),
}

#[pyclass]
pub struct Signals(batch::Signals);

#[pymethods]
impl Signals {
    #[new]
    fn new(statement: Statement, sources: Sources) -> PyResult<Self> {
        let (spec, arrays) = statement.parts()?;
        let signals = match sources {
            Sources::Files(paths) => batch::Signals::of_files(spec, arrays, &paths),
            Sources::Values(values) => batch::Signals::of_values(
                spec,
                arrays,
                values.iter().map(|(name, values)| (name.clone(), vector(values))).collect(),
            ),
        };
        signals.map(Self).map_err(raise)
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn keep(&mut self, first: usize, end: usize) {
        self.0.keep(first..end);
    }

    fn require_usable(&self, py: Python) -> PyResult<()> {
        py.detach(|| self.0.require_usable()).map_err(raise)
    }
}

#[pyclass(frozen)]
pub struct Batch(batch::Batch);

#[pymethods]
impl Batch {
    #[new]
    fn new(output: PathBuf, sampling: Sampling) -> PyResult<Self> {
        batch::Batch::open(&output, &sampling.settings()?).map(Self).map_err(raise)
    }

    fn sample(&self, py: Python, signals: &Signals, progress: Py<PyAny>) -> PyResult<String> {
        to_json(&watched(py, progress, |observer| self.0.sample(&signals.0, observer))?)
    }

    /// All the folder's verdicts as JSON and, unless all converged, the sentences that say so.
    fn conclude(&self, shares: Vec<String>) -> PyResult<(String, Option<String>)> {
        let shares = shares.iter().map(|share| from_json::<Vec<_>>(share)).collect::<PyResult<Vec<_>>>()?;
        let verdicts = self.0.conclude(shares.concat()).map_err(raise)?;
        Ok((to_json(&verdicts)?, (!verdicts.passed()).then(|| verdicts.to_string())))
    }
}
