//! A given covariance matrix of the errors. Its diagonal gives their sizes, and the rest their correlation.

use std::sync::Arc;

use gibbous_samplers::Error;
use gibbous_samplers::error::Invalid;
use gibbous_samplers::model::Autoregression;
use gibbous_samplers::operator::Operator;

use super::keys::{given, unused};
use super::measurements::Measurements;
use super::planes::Input;
use super::spec::NoiseLaw;
use super::{Arrays, Spec};
use crate::Result;
use crate::data::Matrix;
use crate::error::Fault;
use crate::text::significant;

const KEY: &str = "noise.covariance";
/// Factorising takes the cube of this, and each sweep its square.
const MOST_DATA: usize = 2_000;
/// Stated errors agree with the matrix if they are this close, as a share, to the roots of its diagonal.
const AGREEMENT: f64 = 0.01;

/// Reads the matrix unless `arrays` has it, and gives the data their errors from it.
pub(super) fn complete(spec: &Spec, arrays: &mut Arrays, notes: &mut Vec<String>) -> Result<()> {
    let count = arrays.values.len();
    if spec.noise.covariance.is_none() && arrays.covariance.is_none() {
        return Ok(());
    }
    unused("noise", given!(spec.noise, correlation), "errors whose covariance is given")?;
    let obstacle = match () {
        () if arrays.shape.is_some() => {
            Some(Fault::Conflict.of(KEY, "it applies only to a table, and not to an image"))
        }
        () if spec.noise.law == Some(NoiseLaw::Counts) => {
            Some(Fault::Conflict.of(KEY, "the errors of counts follow from their size"))
        }
        () if count > MOST_DATA => Some(Fault::TooLarge.of(
            KEY,
            format!("there are {count} data, and the limit is {MOST_DATA}; for more, use noise.correlation"),
        )),
        () => None,
    };
    obstacle.map_or(Ok(()), Err)?;
    let fitting = |rows: usize, columns: usize| match (rows, columns) == (count, count) {
        true => Ok(()),
        false => Err(Fault::Mismatch.of(
            KEY,
            format!("it is {rows} × {columns}, where the data's {count} rows need {count} × {count}"),
        )),
    };
    if let Some(file) = spec.noise.covariance.as_ref().filter(|_| arrays.covariance.is_none()) {
        arrays.covariance = Some(Arc::new(match spec.hints_for(Input::Covariance).read_matrix(file)? {
            Matrix::Dense { values, .. } => values,
            Matrix::Sparse(sparse) => fitting(sparse.rows(), sparse.columns()).map(|()| sparse.to_dense())?,
        }));
    }
    let matrix = arrays.covariance.as_ref().expect("it was given or read");
    fitting(matrix.nrows(), matrix.ncols())?;
    let measured = || (0..count).filter(|&row| !arrays.values[row].is_nan());
    if let Some(row) = measured().find(|&row| !(matrix[(row, row)] > 0.0 && matrix[(row, row)].is_finite())) {
        let cause = format!(
            "a variance must be positive and finite, but that in row {} is {}",
            row + 1,
            matrix[(row, row)]
        );
        return Err(Fault::Data.of(KEY, cause));
    }
    let errors: Vec<f64> = matrix.diagonal().iter().map(|variance| variance.sqrt()).collect();
    let stated = |row: usize| arrays.errors.as_ref().and_then(|errors| errors.get(row).copied());
    if let Some(row) =
        measured().find(|&row| stated(row).is_some_and(|error| (error / errors[row] - 1.0).abs() > AGREEMENT))
    {
        let cause = format!(
            "its diagonal gives row {} an error of {}, but the data state {}. It must hold covariances, and not \
             correlations; to take it alone, use `data.error=\"\"`",
            row + 1,
            significant(errors[row], 3),
            stated(row).unwrap_or_default()
        );
        return Err(Fault::Conflict.of(KEY, cause));
    }
    arrays.errors = Some(errors);
    notes.push("The errors' sizes and correlations come from their covariance matrix.".into());
    Ok(())
}

/// The correlation of the data in use, of which those with no weight are gaps.
pub(super) fn process(
    arrays: &Arrays,
    data: &Measurements,
    weights: &[f64],
) -> Result<Option<Autoregression>> {
    let Some(matrix) = &arrays.covariance else { return Ok(None) };
    let observed: Vec<usize> = (0..weights.len()).filter(|&i| weights[i] > 0.0).collect();
    let matrix = matrix.select_rows(&data.rows).select_columns(&data.rows);
    Autoregression::of_covariance(&matrix, &observed).map(Some).map_err(|cause| match cause {
        Error::Invalid(Invalid::Asymmetric { row, column }) => {
            Fault::Data.of(KEY, Invalid::Asymmetric { row: data.rows[row], column: data.rows[column] })
        }
        cause => Fault::Data.of(KEY, cause),
    })
}
