//! Files as instruments and spreadsheets saved them.

use std::path::{Path, PathBuf};

use gibbous::data::{self, Column, Contents, Matrix};
use gibbous::samplers::operator::Operator;

fn path(file: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(file)
}

fn column(file: &str, column: impl Into<Column>) -> gibbous::Result<Vec<f64>> {
    let table = data::read_table(path(file))?;
    table.numbers(table.find(&column.into())?)
}

#[test]
#[ignore = "needs ../shared/data"]
fn each_file_gives_all_its_rows_from_first_to_last() {
    for (file, name, rows, first, last) in [
        ("formats/autolab_impedance_bom.txt", "freq", 41, 10_000.0, 0.1),
        ("formats/autolab_impedance_bom.txt", "Z''(b)", 41, 0.007191946305823, -0.00390292888845954),
        ("formats/biologic_voltammogram.mpt", "time/s", 223, 3.289600104471901, 151.810196352526),
        ("formats/biologic_voltammogram.mpt", "<I>/mA", 223, -2.604324994466466e-3, 1.777131863198953e-2),
        ("formats/bwtek_raman_polystyrene.txt", "Dark Subtracted #1", 2048, 5.7143, -18286.8571),
        ("formats/dilatometer.asc", "2", 617, 73.03217316, 109.99208832),
        ("formats/dilatometer.asc", "4", 617, 0.31001109, 0.39682505),
        ("formats/perkinelmer_transmission.asc", "1", 1001, 1200.0, 200.0),
        ("formats/perkinelmer_transmission.asc", "2", 1001, 89.940565, 0.040434),
        ("formats/sas_units_latin1.txt", "1", 969, 0.000201634, 1.070181366),
        ("formats/sas_units_latin1.txt", "Sig cm-1", 969, 10424353.12, 0.001778269),
        ("formats/setaram_dsc_damaged.csv", "time", 50, 0.0, 9.8),
        ("formats/uvvis_title_row.csv", "WL/nm", 2001, 800.0, 400.0),
        ("formats/uvvis_title_row.csv", "abs", 2001, 0.08, 3.134),
        ("nmr_t2/CPMG_bunter.txt", "Real", 23_148, -48037.0, -11.0),
        ("tcspc_atto550/Atto550_DNA.txt", "Chan", 4096, 1.0, 4096.0),
        ("tcspc_atto550/irf.txt", "Chan", 4096, 1.0, 4096.0),
        ("qens_iris/data_2lorentzians.dat", "3", 1905, 0.011239, 0.00876531),
        ("qens_iris/irf_iris.dat", "1", 200, -0.199, 0.199),
        ("well_log/well_log.txt", "1", 4050, 133530.6, 110298.0),
        ("illc1033/illc1033_rhs1.mtx.gz", "1", 1033, -30.33558609, -29.17049148),
    ] {
        let values = column(file, name).unwrap();
        assert_eq!(
            (values.len(), values[0], values[values.len() - 1]),
            (rows, first, last),
            "{file}: {name}"
        );
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_raman_spectrum_has_its_gaps_and_its_peak() {
    let file = "formats/bwtek_raman_polystyrene.txt";
    let (shifts, counts) =
        (column(file, "Raman Shift").unwrap(), column(file, "Dark Subtracted #1").unwrap());
    let placed: Vec<_> = shifts.into_iter().zip(counts).filter(|(shift, _)| !shift.is_nan()).collect();
    assert_eq!(placed.len(), 2048 - 247);
    assert_eq!(placed.iter().max_by(|a, b| a.1.total_cmp(&b.1)).unwrap().0, 1000.36);
}

#[test]
#[ignore = "needs ../shared/data"]
fn columns_that_lost_their_decimal_points_are_refused() {
    for number in 2..=5 {
        let message = column("formats/setaram_dsc_damaged.csv", number).unwrap_err().to_string();
        assert!(message.contains("line 2") && message.contains("has lost its decimal point"), "{message}");
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn nist_files_equal_their_clean_copies() {
    for (raw, clean, width) in [("Longley.dat", "longley.csv", 7), ("Filip.dat", "filip.csv", 2)] {
        let clean = data::read_table(path(&format!("nist_strd/{clean}"))).unwrap();
        assert_eq!(clean.width(), width);
        for i in 0..width {
            assert_eq!(column(&format!("nist_strd/{raw}"), clean.name(i).as_str()), clean.numbers(i));
        }
    }
}

#[test]
#[ignore = "needs ../shared/data"]
fn the_sparse_matrix_has_its_size_and_entries() {
    for file in ["illc1033/illc1033.mtx", "illc1033/illc1033.mtx.gz"] {
        let Ok(Matrix::Sparse(matrix)) = data::read_matrix(path(file)) else {
            panic!("{file} is not sparse")
        };
        let entries: usize = (0..matrix.rows()).map(|i| matrix.row(i).count()).sum();
        assert_eq!((matrix.rows(), matrix.columns(), entries), (1033, 320, 4732));
        assert_eq!(matrix.row(1032).last(), Some((319, 6.163941529e-2)));
    }
}

/// The sums are Pillow's.
#[test]
#[ignore = "needs ../shared/data"]
fn images_have_their_shapes_and_values() {
    for (file, rows, columns, sum) in [
        ("test_images/camera.png", 512, 512, 33_832_495.0),
        ("test_images/text.png", 172, 448, 9_960_413.0),
        ("test_images/clock_motion.png", 300, 400, 17_559_784.0),
        ("diffusercam/psf_300x400.png", 300, 400, 275_308_012.0),
    ] {
        let Ok(Contents::Image(image)) = data::read(path(file)) else { panic!("{file} is not an image") };
        assert_eq!((image.rows, image.columns, image.values.iter().sum::<f64>()), (rows, columns, sum));
    }
}
