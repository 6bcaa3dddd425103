//! `.npy`, Parquet, Matrix Market, and matrices as text.

use std::io::Write;
use std::sync::Arc;

use arrow::array::{ArrayRef, Date32Array, Float32Array, Int16Array, RecordBatch, StringArray};
use flate2::{Compression, write::GzEncoder};
use gibbous::Result;
use gibbous::data::{self, Calendar, Contents, Kind, Matrix};
use gibbous::samplers::operator::Operator;
use nalgebra::{DMatrix, dmatrix};
use parquet::arrow::ArrowWriter;

use crate::{assert_refusal, assert_refused, table, with_file};

pub fn npy(descr: &str, fortran: bool, shape: &str, body: &[u8]) -> Vec<u8> {
    let order = if fortran { "True" } else { "False" };
    let header = format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': ({shape}), }}\n");
    [b"\x93NUMPY\x01\0", &(header.len() as u16).to_le_bytes()[..], header.as_bytes(), body].concat()
}

fn matrix(bytes: impl AsRef<[u8]>) -> Result<DMatrix<f64>> {
    Ok(match with_file(bytes, |path| data::read_matrix(path))? {
        Matrix::Dense { values, .. } => values,
        Matrix::Sparse(sparse) => DMatrix::from_fn(sparse.rows(), sparse.columns(), |i, j| {
            sparse.row(i).filter(|entry| entry.0 == j).map(|entry| entry.1).sum()
        }),
    })
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

#[test]
fn npy_of_any_real_dtype() {
    for (descr, bytes, value) in [
        ("'<f8'", &(-1.5_f64).to_le_bytes()[..], -1.5),
        ("'>f4'", &(-1.5_f32).to_be_bytes(), -1.5),
        ("'<f2'", &[0x00, 0xbe], -1.5),
        ("'|i1'", &[0xfe], -2.0),
        ("'>i2'", &(-300_i16).to_be_bytes(), -300.0),
        ("'<i8'", &(-5_i64).to_le_bytes(), -5.0),
        ("'<u4'", &u32::MAX.to_le_bytes(), 4_294_967_295.0),
        ("'|b1'", &[1], 1.0),
        ("'<M8[M]'", &2_i64.to_le_bytes(), 59.0),
        ("'<m8[ms]'", &1500_i64.to_le_bytes(), 1.5),
    ] {
        assert_eq!(
            table(npy(descr, false, "2,", &bytes.repeat(2))).numbers(0).unwrap(),
            [value; 2],
            "{descr}"
        );
    }
    assert_refused(npy("'<c8'", false, "1,", &[0; 8]), &["<c8", "real"]);
    assert_refused(npy("'|O'", false, "1,", &[0; 8]), &["dtype"]);
}

#[test]
fn npy_in_either_order() {
    let expected = dmatrix![1.0, 2.0, 3.0; 4.0, 5.0, 6.0];
    assert_eq!(matrix(npy("'|u1'", false, "2, 3", &[1, 2, 3, 4, 5, 6])).unwrap(), expected);
    assert_eq!(matrix(npy("'|u1'", true, "2, 3", &[1, 4, 2, 5, 3, 6])).unwrap(), expected);
}

#[test]
fn a_structured_npy_is_a_table() {
    let table =
        table(npy("[('t', '|u1'), ('tag', '|S2'), ('b', '<i2')]", false, "2,", b"\x01ab\x05\0\x02cd\x07\0"));
    assert_eq!((table.candidates(), table.name(2)), (vec![0, 2], "b".to_owned()));
    assert_eq!(table.numbers(2).unwrap(), [5.0, 7.0]);
}

#[test]
fn narrow_arrays_are_tables_and_others_are_images() {
    let shape_of = |bytes: &[u8]| match with_file(bytes, |path| data::read(path)).unwrap() {
        Contents::Table(table) => ("table", table.rows(), table.width()),
        Contents::Image(image) => ("image", image.rows, image.columns),
    };
    for (shape, expected) in [
        ("24,", ("table", 24, 1)),
        ("1, 24", ("table", 24, 1)),
        ("12, 2", ("table", 12, 2)),
        ("2, 12", ("table", 12, 2)),
        ("4, 6", ("image", 4, 6)),
        ("1, 4, 6", ("image", 4, 6)),
    ] {
        assert_eq!(shape_of(&npy("'|u1'", false, shape, &[7; 24])), expected);
    }
    assert_eq!(shape_of(b"4,8,1,5,9\n"), ("table", 5, 1));
}

#[test]
fn an_npy_header_is_not_believed() {
    assert_refused(npy("'<f8'", false, "1000000000000,", &[0; 8]), &["promises", "8 follow"]);
    assert_refused(npy("'<f8'", false, "4294967296, 4294967296", &[]), &["promises"]);
    assert_refused(b"\x93NUMPY\x02\0\xff\xff\xff\xff{", &["4294967295"]);
    assert_refused(npy(&("[".repeat(60) + &"]".repeat(60)), false, "1,", &[]), &["nested"]);
    assert_refused(npy("'<f8'", false, "0,", &[]), &["empty"]);
}

#[test]
fn matrix_market_in_every_storage() {
    let (general, symmetric) = (dmatrix![1.0, 0.0, 3.0; -2.0, 4.0, 0.0], dmatrix![1.0, 2.0; 2.0, 5.0]);
    for (kind, body, expected) in [
        ("coordinate real general", "% note\n2 3 4\n1 1 1\n2 1 -2D0\n\n2 2 4\n1 3 3\n", &general),
        ("array integer general", "2 3\n1\n-2\n0\n4\n3\n0\n", &general),
        ("Coordinate Real Symmetric", "2 2 3\r\n1 1 1\r\n2 1 2\r\n2 2 5", &symmetric),
        ("array real symmetric", "2 2\n1\n2\n5\n", &symmetric),
        ("coordinate pattern symmetric", "2 2 1\n2 1\n", &dmatrix![0.0, 1.0; 1.0, 0.0]),
        ("array real skew-symmetric", "2 2\n3\n", &dmatrix![0.0, -3.0; 3.0, 0.0]),
    ] {
        let text = format!("%%MatrixMarket matrix {kind}\n{body}");
        assert_eq!(&matrix(&text).unwrap(), expected, "{kind}");
        assert_eq!(&matrix(gzip(text.as_bytes())).unwrap(), expected, "{kind}");
    }
}

#[test]
fn a_damaged_matrix_market_file_is_refused() {
    for (kind, body, parts) in [
        ("coordinate real general", "2 2 99999999999\n1 1 1\n", ["line 2", "99999999999 entries, but 1"]),
        ("array real general", "99999999999 99999999999\n1\n", ["line 2", "but 1"]),
        ("coordinate real general", "2000000000 2 1\n1 1 1\n", ["2000000000", "limit"]),
        ("coordinate real general", "2 2 1\n0 1 1\n", ["line 3", "outside"]),
        ("coordinate real general", "2 2 1\n1 1 nan\n", ["line 3", "finite"]),
        ("coordinate real symmetric", "2 2 2\n2 1 1\n1 2 1\n", ["line 4", "one triangle"]),
        ("coordinate complex general", "1 1 1\n1 1 1 0\n", ["line 1", "complex"]),
    ] {
        assert_refusal(matrix(format!("%%MatrixMarket matrix {kind}\n{body}")), &parts);
    }
    assert_refusal(
        matrix("copied from mail\n%%MatrixMarket matrix array real general\n1 1\n1\n"),
        &["banner"],
    );
    let packed = gzip(b"t,b\n1,2.5\n2,3.5\n");
    assert_refused(&packed[..packed.len() - 9], &["cannot unpack"]);
}

#[test]
fn a_text_matrix_keeps_its_names_and_drops_row_labels() {
    for text in ["age,dose\n1,2.5\n3,4\n", ",age,dose\n0,1,2.5\n1,3,4\n", "age dose\nann 1 2.5\nbo 3 4\n"] {
        let Ok(Matrix::Dense { values, names }) = with_file(text, |path| data::read_matrix(path)) else {
            panic!("{text:?} is not read")
        };
        assert_eq!((values, names.unwrap().join(" ").as_str()), (dmatrix![1.0, 2.5; 3.0, 4.0], "age dose"));
    }
    assert_refusal(matrix("age,dose\n1,\n3,4.5\n"), &["line 2", "\"dose\"", "gaps"]);
    assert_refusal(matrix("age,sex\n1.5,f\n3,m\n"), &["\"sex\" is text", "operator.columns"]);
}

fn parquet_file() -> Vec<u8> {
    let columns: [(_, ArrayRef); 5] = [
        ("b", Arc::new(Float32Array::from(vec![Some(1.5), None]))),
        ("count", Arc::new(Int16Array::from(vec![-3, 4]))),
        ("day", Arc::new(Date32Array::from(vec![10, 11]))),
        ("site", Arc::new(StringArray::from(vec!["north", "south"]))),
        ("typed", Arc::new(StringArray::from(vec!["1970-01-11", "1970-01-12"]))),
    ];
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_columns_keep_their_kinds() {
    let bytes = parquet_file();
    let table = table(&bytes);
    assert_eq!(format!("{:?}", table.numbers(0).unwrap()), "[1.5, NaN]");
    assert_eq!(table.numbers(1).unwrap(), [-3.0, 4.0]);
    for column in [2, 4] {
        assert_eq!(table.kind(column), Kind::Dates(Calendar::Days));
        assert_eq!(table.numbers(column).unwrap(), [10.0, 11.0]);
    }
    assert_refusal(table.numbers(3), &["\"site\"", "row 1", "north"]);
    assert_refused(&bytes[..bytes.len() - 20], &["Parquet", "damaged"]);
}

/// Found by fuzzing: the `parquet` crate panics on this file.
#[test]
fn a_damaged_parquet_page_is_refused() {
    assert_refused(include_bytes!("damaged-page.parquet"), &["Parquet", "damaged"]);
}
