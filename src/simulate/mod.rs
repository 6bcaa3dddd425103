//! Test data from a known signal: the problem's operator, then noise.
//!
//! ```
//! use gibbous::problem::{Problem, Spec};
//! use gibbous::simulate::{TestSignal, simulate};
//!
//! let spec = Spec::parse("operator = { width = 0.05, outside = 'zero' }", &[])?;
//! let simulation = simulate(spec.clone(), TestSignal::Boxcar.arrays(160, 1)?, 0.02, 1)?;
//! let problem = Problem::new(spec, simulation.arrays)?;
//! assert_eq!(problem.truth().unwrap()[70], 1.0);
//! # Ok::<(), gibbous::Error>(())
//! ```

mod signals;

use std::io::Write;

use gibbous_samplers::operator::{Outside, Parameter};
use gibbous_samplers::stream;
use rand::RngExt;

pub use signals::TestSignal;

use crate::data::CsvWriter;
use crate::problem::spec::{
    BackgroundSpec, Correlation, NoiseLaw, NoiseSpec, OperatorKind, PriorKind, PriorSpec,
};
use crate::problem::{Arrays, Grid, ProblemBuilder, Spec, write_columns};
use crate::{Error, Result};

/// Simulated data.
#[non_exhaustive]
pub struct Simulation {
    /// The data, their positions or shape, any errors, and the truth.
    pub arrays: Arrays,
    /// The noise's standard deviation, or the factor on the errors. Counts have none.
    pub noise_sd: Option<f64>,
    /// The name and the value of each number that the operator would learn, as drawn from its prior.
    pub operator: Vec<(String, f64)>,
}

/// Data for the problem's truth, or if it has none, for its values taken as the truth.
///
/// Unless `noise.sd`, errors or counts settle it, the noise's sd is `noise` times the largest noise-free datum.
/// Where x is unknown beyond the data, it is reflected. A number of the operator that has a range is drawn from it.
pub fn simulate(mut spec: Spec, arrays: Arrays, noise: f64, seed: u64) -> Result<Simulation> {
    if !(noise.is_finite() && noise >= 0.0) {
        return Err(Error::argument(format!("the share of noise must be 0 or more, not {noise}")));
    }
    let blur = !matches!(spec.operator.choose(&arrays)?, OperatorKind::Matrix | OperatorKind::Exponential);
    if blur && spec.operator.outside.unwrap_or_default() == Outside::Unknown {
        spec.operator.outside = Some(Outside::Reflect);
    }
    spec.prior = PriorSpec { kind: Some(PriorKind::None), ..PriorSpec::default() };
    spec.component.clear();
    spec.background = spec.background.map(BackgroundSpec::flat);
    let stated = spec.noise.correlation.take().filter(|correlation| *correlation != Correlation::Learned);
    // The values are the truth, of which nothing is clipped or rounded.
    let readout =
        NoiseSpec { limits: spec.noise.limits.take(), step: spec.noise.step.take(), ..NoiseSpec::default() };
    let readout = readout.stated_readout()?;
    // The signal is in the camera's units, but has no offset yet.
    let (camera, has_errors) = (spec.noise.camera()?, arrays.errors.is_some());
    spec.noise.offset = None;
    spec.noise.law.get_or_insert(NoiseLaw::Gaussian);
    let problem = ProblemBuilder::new(spec, arrays).build_exact(None)?;
    let (spec, model, layout) = (problem.spec(), problem.model(), problem.layout());

    let own = || {
        Some(problem.data())
            .filter(|x| layout.direct && layout.grid == layout.data && x.iter().all(|x| !x.is_nan()))
    };
    let Some(truth) = problem.truth().map(<[f64]>::to_vec).or_else(own) else {
        return Err(Error::argument(
            "the values are not a whole signal on the grid, so give one as data.truth",
        ));
    };
    let mut values = vec![0.0; model.data().len()];
    let (family, mut rng) = (model.operator_family(), stream(seed, 0));
    let draw = |parameter: &Parameter| (parameter.name.clone(), parameter.at_share(rng.random()));
    let operator: Vec<_> = family.parameters().iter().map(draw).collect();
    family.at(&Vec::from_iter(operator.iter().map(|(_, value)| *value)))?.apply(&truth, &mut values);

    let has_errors = has_errors || spec.data.error.is_some();
    let largest = values.iter().fold(0.0, |largest: f64, value| largest.max(value.abs()));
    let noise_sd = spec.noise.sd.unwrap_or(if has_errors { 1.0 } else { noise * largest });
    let mut errors = NoiseSpec { correlation: stated, ..NoiseSpec::default() };
    let process = errors.autoregression(false, layout.data.positions().unwrap_or_default(), &spec.prior)?;
    let process = process.or(model.likelihood().autoregression().cloned());
    let likelihood = model.likelihood().clone().with_readout(readout).with_autoregression(process)?;
    match camera {
        Some(camera) => values
            .iter_mut()
            .try_for_each(|value| camera.draw(*value, &mut rng).map(|drawn| *value = drawn))?,
        None => likelihood.simulate(&likelihood.state(noise_sd * noise_sd), &mut values, &mut rng),
    }
    let noise_sd = Some(noise_sd).filter(|_| spec.noise.law != Some(NoiseLaw::Counts));
    likelihood.mark_gaps(&mut values);
    let mut arrays = Arrays {
        values,
        shape: if let Grid::Image { rows, columns } = layout.data { Some([rows, columns]) } else { None },
        positions: layout.data.positions().map(<[f64]>::to_vec),
        errors: has_errors.then(|| likelihood.error_scales(1.0)),
        truth: Some(truth),
        ..Arrays::default()
    };
    // A kernel that followed falling rows must meet them again.
    if problem.lists_fall() {
        let truth = arrays.truth.as_mut().filter(|_| layout.grid == layout.data);
        let columns = [Some(&mut arrays.values), arrays.positions.as_mut(), arrays.errors.as_mut(), truth];
        columns.into_iter().flatten().for_each(|column| column.reverse());
    }
    Ok(Simulation { arrays, noise_sd, operator })
}

impl Simulation {
    /// Writes a signal as the columns `position, value, error, truth`, less any that it lacks.
    pub fn write_table(&self, csv: &mut CsvWriter<impl Write>) -> Result<()> {
        let Arrays { values, positions, errors, truth, .. } = &self.arrays;
        let truth = truth.as_ref().filter(|truth| truth.len() == values.len());
        write_columns(
            csv,
            &[
                ("position", positions.as_ref()),
                ("value", Some(values)),
                ("error", errors.as_ref()),
                ("truth", truth),
            ],
        )
    }
}
