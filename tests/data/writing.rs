use std::io::{Cursor, Write};

use gibbous::data::{self, CsvWriter, Image, WholeFile};

#[test]
fn text_is_never_a_formula_or_two_cells() {
    let mut csv = CsvWriter::new(Vec::new(), "memory");
    csv.header(["=1+1", " @x", "-2+3", "a;=b", "say \"hi\", twice", "plain"]).unwrap();
    csv.number(f64::NAN).end_row().unwrap();
    csv.numbers([-2.0, 1e-300]).end_row().unwrap();
    let expected = "'=1+1,' @x,'-2+3,\"a;=b\",\"say \"\"hi\"\", twice\",plain\n\"\"\n-2,1e-300\n";
    assert_eq!(String::from_utf8(csv.into_inner().unwrap()).unwrap(), expected);
}

#[test]
fn an_unfinished_file_leaves_the_old_one_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("out.csv");
    WholeFile::write(&path, b"old").unwrap();
    WholeFile::create(&path).unwrap().write_all(b"half of the n").unwrap();
    assert_eq!(std::fs::read(&path).unwrap(), b"old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn images_keep_their_values_at_any_offset_and_scale() {
    let folder = tempfile::tempdir().unwrap();
    for (offset, scale) in [(0.0, 1.0), (1e9, 1.0), (0.0, 1e60), (0.0, 1e-60)] {
        let values = [0.5, -1.0, 2.0, 4.0, f64::NAN, 8.25].map(|value| offset + scale * value).to_vec();
        let image = Image { rows: 2, columns: 3, values };
        for name in ["mean.npy", "mean.TIF"] {
            let path = folder.path().join(name);
            data::write_image(&path, &image).unwrap();
            assert_eq!(format!("{:?}", data::read_image(&path).unwrap()), format!("{image:?}"));
        }
    }
}

#[test]
fn a_picture_spreads_the_range_over_the_palette() {
    let image = Image { rows: 1, columns: 4, values: vec![-5.0, 15.0, 99.0, f64::NAN] };
    let bytes = data::png_bytes(&image, 10.0..=20.0, &[[1, 2, 3], [4, 5, 6], [7, 8, 9]]).unwrap();
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    let mut pixels = [0; 16];
    decoder.read_info().unwrap().next_frame(&mut pixels).unwrap();
    assert_eq!(pixels, [1, 2, 3, 255, 4, 5, 6, 255, 7, 8, 9, 255, 0, 0, 0, 0]);
}
