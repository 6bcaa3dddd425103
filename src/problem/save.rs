//! A problem as a folder that needs no other file.

use std::fmt::Write;
use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use gibbous_samplers::operator::{MAX_ENTRIES, Operator, Sparse};

use super::spec::{DataSpec, KernelSpec, OperatorKind};
use super::{Arrays, KernelArray, MODEL, Problem, Spec, Supplied, path_text};
use crate::data::{Column, CsvWriter, Decimal, Image, Matrix, WholeFile, read_matrix, write_image};
use crate::outputs::{Group, Outputs, require_no_run};
use crate::{Error, Result};

pub(super) const PROBLEM: &str = "problem.toml";
pub(super) const INPUTS: &str = "inputs";
const COVARIANCE: &str = "covariance.npy";
/// It also tells a problem file from one of format 1, which had no model beside it.
pub(super) const HEADING: &str =
    "# For reading and for running again. gibbous opens the model from model.msgpack.zst.\n";

impl Problem {
    /// Writes the resolved model, `problem.toml`, and the numbers that it names, under `inputs/`, into a folder.
    /// They replace only the files of a problem that was saved there before.
    pub fn save(&self, folder: impl AsRef<Path>) -> Result<()> {
        let folder = folder.as_ref();
        require_no_run(folder)?;
        Outputs::new(folder).publish(Group::Problem, |staging| self.write_files(staging))
    }

    pub(crate) fn write_files(&self, folder: &Path) -> Result<()> {
        self.write_model(folder)?;
        write_inputs(&folder.join(INPUTS), &self.arrays)?;
        let keys = self.saved_keys(Path::new("")).to_toml()?;
        WholeFile::write(&folder.join(PROBLEM), format!("{HEADING}\n{keys}").as_bytes())
    }

    /// Reads back what [`Self::save`] wrote. The model is the same bit for bit, wherever the folder now is and
    /// whatever the defaults have become. To take up changes to its `problem.toml`, [`load`](Self::load) that.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self> {
        Self::open_with(folder, &Supplied::default())
    }

    /// As [`Self::open`], with the parts of the model that are your own code.
    pub fn open_with(folder: impl AsRef<Path>, supplied: &Supplied) -> Result<Self> {
        let folder = folder.as_ref();
        Self::open_format(folder, !folder.join(MODEL).exists(), supplied)
    }

    pub(crate) fn open_format(folder: &Path, is_format_1: bool, supplied: &Supplied) -> Result<Self> {
        let mut problem = if is_format_1 { Self::migrate(folder)? } else { Self::read_model(folder)? };
        problem.supply(supplied)?;
        let is_wanted =
            problem.spec.operator.kind == Some(OperatorKind::Matrix) && problem.arrays.matrix.is_none();
        let file = problem.spec.operator.file.as_ref().map(|file| folder.join(file));
        // A signal of a batch has no `inputs/`.
        if let Some(file) = file.filter(|file| is_wanted && file.exists()) {
            let matrix = stored_matrix(&file)?;
            if let Some(model) = problem.model.supplying_operator(&matrix.clone().into()) {
                problem.model = Arc::new(model);
            }
            problem.set_matrix(matrix);
        }
        let file = problem.spec.noise.covariance.as_ref().map(|file| folder.join(file));
        if let Some(file) = file.filter(|file| file.exists()) {
            Arc::make_mut(&mut problem.arrays).covariance = Some(stored_matrix(&file)?.to_dense().into());
        }
        problem.spec = problem.saved_keys(folder);
        Ok(problem)
    }

    /// The keys, naming the arrays as they are saved in `folder`.
    pub(super) fn saved_keys(&self, folder: &Path) -> Spec {
        let (mut spec, arrays) = (self.spec.clone(), &*self.arrays);
        // One separator on every system, since the text may be read on another.
        let file = |name: &str| folder.join(format!("{INPUTS}/{name}"));
        let array = |name: &str| Column::Name(path_text::from_path(file(name)));
        let column = |name: &str, values: &Option<Vec<f64>>| values.as_ref().map(|_| Column::from(name));
        let is_image = arrays.shape.is_some();
        spec.data = DataSpec {
            file: Some(file(data_file(arrays))),
            position: column("position", &arrays.positions),
            value: (!is_image).then(|| "value".into()),
            error: column("error", &arrays.errors)
                .map(|error| if is_image { array("error.npy") } else { error }),
            truth: arrays.truth.as_ref().map(|_| array("truth.npy")),
            image: is_image.then_some(true),
            mask: None,
            decimal: Some(Decimal::Point),
            dates: None,
            lines: None,
            ..spec.data
        };
        spec.forget_planes();
        if arrays.covariance.is_some() || spec.noise.covariance.is_some() {
            spec.noise.covariance = Some(file(COVARIANCE));
        }

        let operator = &mut spec.operator;
        if let Some(transfer) = &arrays.transfer {
            operator.file = Some(file("transfer.csv"));
            transfer.describe_columns(operator);
        }
        let error = operator.response.as_mut().map_or(&mut operator.error, |keys| &mut keys.error);
        *error = column("error", &arrays.kernel_errors);
        let kernel = arrays.kernel.as_ref().map(|kernel| match kernel {
            KernelArray::Curve { positions, .. } => {
                (Some(file("kernel.csv")), column("position", positions), Some("value".into()))
            }
            KernelArray::Image(_) => (Some(file("kernel.npy")), None, None),
        });
        match (operator.kind, kernel) {
            (Some(OperatorKind::Matrix), _) => {
                let name = arrays.matrix.as_deref().and_then(matrix_file);
                (operator.file, operator.columns) = (name.map(file), None);
            }
            (Some(OperatorKind::Exponential), Some((file, position, value))) => {
                let others = operator.response.take().unwrap_or_default();
                operator.response = Some(KernelSpec { file, position, value, ..others });
            }
            (_, Some(kernel)) => (operator.file, operator.position, operator.value) = kernel,
            (_, None) => {}
        }
        spec
    }
}

/// A FITS image stays one, so that running the saved problem gives results with its coordinates.
fn data_file(arrays: &Arrays) -> &'static str {
    match (arrays.shape, &arrays.fits) {
        (None, _) => "data.csv",
        (_, None) => "data.npy",
        _ => "data.fits",
    }
}

/// `None` for an operator that is too large to store entry by entry.
pub(super) fn matrix_file(matrix: &dyn Operator) -> Option<&'static str> {
    match matrix.downcast::<Sparse>() {
        Some(_) => Some("matrix.mtx"),
        None => (matrix.rows().saturating_mul(matrix.columns()) <= MAX_ENTRIES).then_some("matrix.npy"),
    }
}

pub(super) fn stored_matrix(path: &Path) -> Result<Arc<dyn Operator>> {
    Ok(match read_matrix(path)? {
        Matrix::Dense { values, .. } => Arc::new(values),
        Matrix::Sparse(sparse) => Arc::new(sparse),
    })
}

fn write_inputs(folder: &Path, arrays: &Arrays) -> Result<()> {
    fs::create_dir_all(folder).map_err(|cause| Error::failed_at(folder, cause))?;
    let array = |name: &str, [rows, columns]: [usize; 2], values: Vec<f64>| {
        write_image(&folder.join(name), &Image { rows, columns, values })
    };
    if let Some(truth) = &arrays.truth {
        array("truth.npy", [truth.len(), 1], truth.clone())?;
    }
    if let Some(matrix) = &arrays.covariance {
        array(COVARIANCE, [matrix.nrows(); 2], matrix.transpose().data.into())?;
    }
    if let Some(shape) = arrays.shape {
        match &arrays.fits {
            Some(header) => header.write(&folder.join(data_file(arrays)), arrays.values.clone())?,
            None => array(data_file(arrays), shape, arrays.values.clone())?,
        }
        arrays.errors.iter().try_for_each(|errors| array("error.npy", shape, errors.clone()))?;
    } else {
        let (positions, errors) = (arrays.positions.as_ref(), arrays.errors.as_ref());
        let columns = [("position", positions), ("value", Some(&arrays.values)), ("error", errors)];
        write_table(&folder.join(data_file(arrays)), &columns)?;
    }
    match &arrays.kernel {
        Some(KernelArray::Curve { positions, values }) => write_table(
            &folder.join("kernel.csv"),
            &[
                ("position", positions.as_ref()),
                ("value", Some(values)),
                ("error", arrays.kernel_errors.as_ref()),
            ],
        )?,
        Some(KernelArray::Image(psf)) => write_image(&folder.join("kernel.npy"), psf)?,
        None => {}
    }
    if let Some(transfer) = &arrays.transfer {
        write_table(&folder.join("transfer.csv"), &transfer.columns())?;
    }
    let matrix = arrays.matrix.as_deref();
    let Some((matrix, name)) = matrix.zip(matrix.and_then(matrix_file)) else { return Ok(()) };
    if let Some(sparse) = matrix.downcast::<Sparse>() {
        return WholeFile::write(&folder.join(name), matrix_market(sparse).as_bytes());
    }
    let (m, n) = (matrix.rows(), matrix.columns());
    super::room::for_entries(m * n, false)?;
    array(name, [m, n], matrix.to_dense().transpose().data.into())
}

fn write_table(path: &Path, columns: &[(&str, Option<&Vec<f64>>)]) -> Result<()> {
    let mut csv = CsvWriter::create(path)?;
    write_columns(&mut csv, columns)?;
    csv.finish()
}

/// Writes the columns that exist. A gap is spelled out, since a reader skips empty rows.
pub(crate) fn write_columns(
    csv: &mut CsvWriter<impl io::Write>,
    columns: &[(&str, Option<&Vec<f64>>)],
) -> Result<()> {
    let columns: Vec<_> = columns.iter().filter_map(|&(name, values)| Some((name, values?))).collect();
    csv.header(columns.iter().map(|(name, _)| name))?;
    for row in 0..columns[0].1.len() {
        for (_, values) in &columns {
            if values[row].is_finite() {
                csv.number(values[row])
            } else {
                csv.text("NaN")
            };
        }
        csv.end_row()?;
    }
    Ok(())
}

fn matrix_market(sparse: &Sparse) -> String {
    let (m, n) = (sparse.rows(), sparse.columns());
    let entries = || (0..m).flat_map(|i| sparse.row(i).map(move |(j, value)| (i + 1, j + 1, value)));
    let mut text = format!("%%MatrixMarket matrix coordinate real general\n{m} {n} {}\n", entries().count());
    entries().for_each(|(i, j, value)| writeln!(text, "{i} {j} {value:e}").expect("a string takes any text"));
    text
}
