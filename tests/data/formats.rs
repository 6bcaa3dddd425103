//! Workbooks, `.npz`, FITS and JPEG give what their plain forms give. `formats/make.py` writes the files.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};

use flate2::read::GzDecoder;
use gibbous::batch::Signals;
use gibbous::data::{self, Hints, Image, Table};
use gibbous::problem::spec::DataSpec;
use gibbous::problem::{Arrays, Problem, Spec};
use gibbous::run::{Settings, Silent};
use gibbous::{Error, Result};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::{assert_refusal, positions, with_file};

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/formats");

fn file(name: &str) -> PathBuf {
    Path::new(FOLDER).join(name)
}

fn unpacked(name: &str) -> Vec<u8> {
    let mut bytes = fs::read(file(name)).unwrap();
    if name.ends_with(".gz") {
        let packed = std::mem::take(&mut bytes);
        GzDecoder::new(&packed[..]).read_to_end(&mut bytes).unwrap();
    }
    bytes
}

/// A file's name and then its keys, between spaces. `@` stands for the folder.
fn load(stated: &str) -> Result<Problem> {
    let mut words = stated.split(' ');
    let path = file(words.next().unwrap());
    Problem::load(path, &words.map(|key| key.replace('@', &format!("{FOLDER}/"))).collect::<Vec<_>>())
}

#[track_caller]
fn assert_same(stated: &str, plain: &str) {
    let [found, expected] = [stated, plain].map(|stated| {
        let problem = load(stated).unwrap_or_else(|error| panic!("{stated}: {error}"));
        let (model, layout) = (problem.model(), problem.layout());
        let numbers = (problem.data(), model.likelihood().stated_weights(), model.operator().to_dense());
        format!("{numbers:?} {:?}", (&layout.grid, &layout.data, layout.calendar))
    });
    assert_eq!(found, expected, "{stated}");
}

#[track_caller]
fn assert_refused(stated: &str, parts: &[&str]) {
    let Err(error @ Error::Input(_)) = load(stated) else { panic!("{stated} is not refused") };
    let message = gibbous::explain(&error, gibbous::Interface::Command);
    parts.iter().for_each(|part| assert!(message.contains(part), "{part:?} is not in {message:?}"));
}

fn member(name: &str, member: &str) -> Table {
    Hints { member: Some(member.into()), ..Hints::default() }.read_table(file(name)).unwrap()
}

#[test]
fn a_workbook_as_people_keep_it_gives_what_its_csv_gives() {
    for stated in ["kept.xlsx data.value=level", "kept.xlsx data.value=3", "kept.xls"] {
        assert_same(stated, "kept.csv");
    }
    let notes = load("kept.xlsx data.value=level").unwrap().notes().join(" ");
    assert!(notes.contains("the sheet \"Run 7\"") && notes.contains("footer"), "{notes}");
    let twice = load("kept.xlsx data.position=2 data.value=4 data.lines=[11,28]").unwrap().data();
    assert_eq!(twice, Vec::from_iter(load("signal.csv").unwrap().data()[6..].iter().map(|b| 2.0 * b)));
    assert_refused("kept.xlsx data.value=twice", &["Twice", "line 10", "#DIV/0!"]);
}

#[test]
fn a_sheet_is_chosen_by_name_or_number_for_each_input() {
    for book in ["several.xlsx", "several.ods"] {
        assert_refused(book, &["several sheets", "1 \"Signal\", 2 \"Kernel\"", "data.member=1"]);
        assert_refused(&format!("{book} data.member=5"), &["no such sheet", "4 \"Level\""]);
        assert_same(&format!("{book} data.member=level"), "kept.csv");
        let both = format!("{book} data.member=1 operator.file=@{book} operator.kind");
        assert_refused(&format!("{both}=kernel"), &["operator.member=1"]);
        let kernel = "signal.csv operator.file=@kernel.csv operator.kind=kernel";
        assert_same(&format!("{both}=kernel operator.member=Kernel"), kernel);
        let matrix = "signal.csv operator.file=@matrix.mtx operator.kind=matrix";
        assert_same(&format!("{both}=matrix operator.member=2024"), matrix);
    }
    assert_eq!(member("kept.xlsx", "Lookup").numbers(0).unwrap(), [1.0, 4.0, 6.0, 3.0, 1.0]);
    assert_refused("kept.xlsx data.member=Notes", &["sheet \"Notes\"", "no rows of numbers"]);
    assert_refused("signal.csv data.member=1", &["data.member", "only to a workbook"]);
    assert_refused("signal.csv data.error_member=1", &["data.error_member", "no file is named"]);
}

#[test]
fn cells_keep_their_times_and_their_digits() {
    let table = data::read_table(file("cells.xlsx")).unwrap();
    let steps = |first: f64, step: f64| [0.0, 1.0, 2.0, 3.0].map(|k| first + k * step);
    let expected = [steps(1_704_239_999.5, 0.5), steps(32_400.0, 60.0), steps(-3600.0, 46_800.0)];
    (0..3).for_each(|column| assert_eq!(table.numbers(column).unwrap(), expected[column]));
    assert_eq!(table.numbers(3).unwrap()[..3], [0.0, 1e-30, 2e-30]);
}

#[test]
fn a_formula_without_its_result_is_no_gap_and_no_zero() {
    for stated in ["cells.xlsx data.position=1 data.value=formula", "placeholders.xlsx"] {
        assert_refused(stated, &["line 2 holds a formula", "Recalculate"]);
    }
}

#[test]
fn an_archive_gives_its_one_array_or_its_vectors_as_columns() {
    assert_same("pixels.npz", "pixels.npy");
    assert_same("columns.npz", "signal.csv");
    assert_same("several.npz data.value=b", "signal.csv");
    assert_same("several.npz data.member=b", "signal.csv data.value=b data.position=\"\"");
    assert_refused("several.npz", &["several arrays", "1 \"A\", 2 \"b\"", "data.member"]);
}

#[test]
fn one_archive_holds_the_data_and_their_operator() {
    let both = "several.npz data.value=b operator.file=@several.npz operator.kind";
    let kernel = "signal.csv operator.file=@kernel.csv operator.kind=kernel";
    assert_same(&format!("{both}=kernel operator.member=kernel"), kernel);
    assert_same(&format!("{both}=kernel operator.value=kernel"), kernel);
    assert_same(
        &format!("{both}=matrix operator.member=A"),
        "signal.csv operator.file=@matrix.mtx operator.kind=matrix",
    );
    assert_refused(&format!("{both}=matrix"), &["operator.member"]);
    let correlated = "signal.csv noise.covariance=@several.npz";
    assert_refused(correlated, &["noise.covariance_member"]);
    assert!(load(&format!("{correlated} noise.covariance_member=covariance")).unwrap().has_stated_errors());
}

#[test]
fn each_sparse_layout_gives_what_matrix_market_gives() {
    let matrix = |name: &str| format!("{:?}", data::read_matrix(file(name)).unwrap());
    for layout in ["coo", "csr", "csc", "dia", "bsr", "bsr-fortran"] {
        assert_eq!(matrix(&format!("{layout}.npz")), matrix("matrix.mtx"), "{layout}");
    }
    assert_refused("astray.npz", &["indices do not fit"]);
}

#[test]
fn a_fits_image_gives_what_its_array_gives() {
    for name in ["unsigned.fits.gz", "degenerate.fits.gz", "tiled.fits.gz", "cube.fits.gz data.page=1"] {
        assert_same(name, "pixels.npy");
    }
    let mut expected = data::read_image(file("pixels.npy")).unwrap();
    expected.values[14] = f64::NAN;
    assert_eq!(format!("{:?}", data::read_image(file("scaled.fits")).unwrap()), format!("{expected:?}"));
    assert_same(
        "several.fits.gz data.member=sci data.error=@several.fits.gz data.error_member=2 \
         operator.kind=kernel operator.file=@several.fits.gz operator.member=PSF",
        "pixels.npy data.error=@errors.npy operator.kind=kernel operator.file=@psf.npy",
    );
    assert_refused("several.fits.gz", &["1 \"SCI\", 2 \"ERR\", 3 \"PSF\"", "data.member=1"]);
    assert_refused("several.fits.gz data.member=0", &["no data"]);
    assert_refused("cube.fits.gz", &["stack of 2", "data.page"]);
}

#[test]
fn a_fits_spectrum_has_the_positions_of_its_header_or_table() {
    for name in ["rising", "falling", "cells", "rows data.value=b"] {
        assert_same(&format!("spectra.fits.gz data.member={name}"), "signal.csv");
    }
    let unplaced = "signal.csv data.value=b data.position=\"\"";
    assert_same("spectra.fits.gz data.member=bare", unplaced);
    assert_same("spectra.fits.gz data.member=grism data.position=\"\"", unplaced);
    assert_refused("spectra.fits.gz data.member=grism", &["WAVE-GRI", "data.position"]);
    assert_eq!(load("spectra.fits.gz data.member=rising").unwrap().layout().labels.position, "WAVE (nm)");

    let expected = data::read_image(file("logarithmic.npy")).unwrap().values;
    let found = member("spectra.fits.gz", "log").numbers(1).unwrap();
    assert!(found.iter().zip(expected).all(|(found, expected)| (found / expected - 1.0).abs() < 1e-14));
    assert_eq!(member("spectra.fits.gz", "iraf").numbers(1).unwrap()[2], 1000.0);
    assert_eq!(
        format!("{:?}", &member("spectra.fits.gz", "rows").numbers(2).unwrap()[1..4]),
        "[1.0, NaN, 3.0]"
    );
}

/// The values of these keywords in a FITS file's first block, between spaces. `-` marks one that is absent.
fn values_of(path: &Path, keywords: &str) -> String {
    let block = String::from_utf8(fs::read(path).unwrap()[..2880].to_vec()).unwrap();
    let value = |keyword: &str| {
        let (_, rest) = block.split_once(&format!("{keyword:8}="))?;
        let value = rest[..71].split('/').next()?.trim_matches([' ', '\'']);
        Some(value.parse::<f64>().map_or(value.to_owned(), |number| number.to_string()))
    };
    keywords.split(' ').map(|keyword| value(keyword).unwrap_or("-".into())).collect::<Vec<_>>().join(" ")
}

fn brief(draws: usize) -> Settings {
    Settings {
        chains: 2,
        draws: Some(draws),
        warmup: Some(5),
        seed: Some(1),
        report: false,
        ..Settings::default()
    }
}

#[test]
fn results_keep_the_coordinates_of_a_cropped_cube_through_a_resume_and_a_rerun() {
    let folder = tempfile::tempdir().unwrap();
    let (run, again) = (folder.path().join("run"), folder.path().join("again"));
    let problem =
        load("cube.fits.gz data.page=1 data.rows=[1,6] data.columns=[2,10] prior.kind=shared").unwrap();
    gibbous::sample(&problem, &brief(10), Some(&run), &Silent).unwrap();
    let fit = gibbous::resume(&run, &brief(20), &Silent).unwrap();
    let values = fit.summary().unwrap().x.iter().map(|pixel| pixel.mean).collect();
    assert_eq!(data::read_image(run.join("mean.fits")).unwrap(), Image { rows: 6, columns: 9, values });
    assert!(!run.join("mean.tiff").exists());

    let rerun = Problem::load(run.join("problem.toml"), &[]).unwrap();
    gibbous::workflow::map_into(&rerun, &brief(10), &again, &Silent).unwrap();
    for path in [run.join("mean.fits"), run.join("sd.fits"), again.join("map.fits")] {
        let found = values_of(&path, "NAXIS1 NAXIS2 NAXIS3 CRPIX1 CRPIX2 CRPIX3 CRVAL1 CTYPE2 OBJECT BUNIT");
        assert_eq!(found, "9 6 1 4.5 3 0 83.6 DEC--TAN M1 adu");
    }
}

#[test]
fn results_do_not_inherit_how_the_data_were_stored() {
    for name in ["unsigned.fits.gz", "tiled.fits.gz"] {
        let (folder, problem) = (tempfile::tempdir().unwrap(), load(name).unwrap());
        problem.save(folder.path()).unwrap();
        let copy = folder.path().join("inputs/data.fits");
        assert_eq!(data::read_image(&copy).unwrap().values, problem.data());
        assert_eq!(values_of(&copy, "BZERO CHECKSUM ZIMAGE TFORM1 CRPIX1"), "- - - - 6.5");
    }
}

#[test]
fn a_falling_spectrum_gives_results_on_its_own_pixels() {
    let keys = "spectra.fits.gz data.member=falling data.range=[402,409] prior.kind=shared";
    let (folder, problem) = (tempfile::tempdir().unwrap(), load(keys).unwrap());
    let fit = gibbous::sample(&problem, &brief(10), Some(folder.path()), &Silent).unwrap();
    let mean = Problem::load(folder.path().join("mean.fits"), &[]).unwrap();
    assert_eq!(positions(&mean), positions(&problem));
    assert_eq!(mean.data(), Vec::from_iter(fit.summary().unwrap().x.iter().map(|point| point.mean)));

    let (folder, finer) = (tempfile::tempdir().unwrap(), load(&format!("{keys} grid.points=30")).unwrap());
    gibbous::sample(&finer, &brief(10), Some(folder.path()), &Silent).unwrap();
    assert!(folder.path().join("summary.csv").exists() && !folder.path().join("mean.fits").exists());
}

#[test]
fn a_saved_problem_needs_no_choice_of_sheet() {
    let keys = "data.member=1 operator.kind=kernel operator.file=@several.xlsx operator.member=2";
    let (folder, problem) = (tempfile::tempdir().unwrap(), load(&format!("several.xlsx {keys}")).unwrap());
    problem.save(folder.path()).unwrap();
    let again = Problem::load(folder.path().join("problem.toml"), &[]).unwrap();
    assert_eq!(again.model().operator().to_dense(), problem.model().operator().to_dense());
}

#[test]
fn a_batch_takes_the_columns_of_a_chosen_sheet() {
    let spec = Spec::default().data(DataSpec::default().member("2024").position(""));
    assert_eq!(Signals::of_files(spec, Arrays::default(), &[file("several.xlsx")]).unwrap().len(), 6);
}

#[test]
fn a_jpeg_gives_the_pixels_that_libjpeg_gives() {
    // `grey` also asks to be shown on its side.
    for (name, channel) in [("grey", None), ("progressive", None), ("colour", Some(2))] {
        let hints = Hints { channel, ..Hints::default() };
        let [found, plain] =
            ["jpg", "png"].map(|kind| hints.read_image(file(&format!("{name}.{kind}"))).unwrap());
        assert_eq!(found, plain, "{name}");
    }
    assert_refused("colour.jpg", &["3 channels", "data.channel"]);
}

fn read(bytes: &[u8]) -> Result<Image> {
    with_file(bytes, |path| data::read_image(path))
}

fn replaced(name: &str, old: &[u8], new: &[u8]) -> Vec<u8> {
    let mut bytes = unpacked(name);
    let at = bytes.windows(old.len()).position(|found| found == old).unwrap();
    bytes[at..at + new.len()].copy_from_slice(new);
    bytes
}

#[test]
fn a_file_that_is_cut_short_is_refused() {
    for name in ["kept.xlsx", "kept.xls", "csr.npz", "scaled.fits", "grey.jpg", "progressive.jpg"] {
        let bytes = unpacked(name);
        let needed = if name == "scaled.fits" { 2880 + 2 * 96 } else { bytes.len() };
        for length in [20, needed / 2, needed - needed / 12] {
            assert_refusal(read(&bytes[..length]), &["damaged"]);
        }
    }
}

#[test]
fn a_size_past_the_limits_is_refused_before_it_is_read() {
    assert_refused("vast.npz", &["over the limit"]);
    assert_refused("vast.xlsx", &["cells", "100000000"]);
    assert_refusal(
        read(&replaced("grey.jpg", &[8, 0, 21, 0, 35], &[8, 250, 0, 250, 0])),
        &["over the limit"],
    );
    let tiles = replaced("tiled.fits.gz", b"ZNAXIS2 =  ", b"ZNAXIS2 = 999999999 /");
    assert_refusal(read(&tiles), &["over the limit"]);
    assert_refusal(read(&replaced("scaled.fits", b"NAXIS   =  ", b"NAXIS   = 999999999999999 /")), &["axes"]);
}

#[test]
fn an_accent_in_a_fits_comment_does_no_harm() {
    assert_eq!(read(&replaced("scaled.fits", b"conforms", b"20 \xb0C")).unwrap().columns, 12);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default()
    })]

    #[test]
    fn a_damaged_file_is_refused_or_whole(
        name in prop::sample::select(&["kept.xls", "bsr.npz", "scaled.fits", "tiled.fits.gz", "progressive.jpg"][..]),
        damage in prop::collection::vec((8..9000usize, prop_oneof![b'0'..=b'9', any::<u8>()]), 1..4),
    ) {
        let mut bytes = unpacked(name);
        let length = bytes.len();
        damage.into_iter().for_each(|(at, byte)| bytes[at % length] = byte);
        match read(&bytes) {
            Ok(image) => prop_assert_eq!(image.values.len(), image.rows * image.columns),
            Err(error) => prop_assert!(matches!(error, Error::Input(_))),
        }
    }
}
