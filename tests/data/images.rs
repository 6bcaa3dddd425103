use std::io::Cursor;

use gibbous::Result;
use gibbous::data::{self, Image};
use png::{BitDepth, ColorType};
use tiff::encoder::{TiffEncoder, colortype};

use crate::{assert_refusal, with_file};

fn image(bytes: impl AsRef<[u8]>) -> Result<Image> {
    with_file(bytes, |path| data::read_image(path))
}

/// With no `samples`, only the header is written.
fn png(size: [u32; 2], colour: ColorType, depth: BitDepth, samples: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, size[1], size[0]);
    encoder.set_color(colour);
    encoder.set_depth(depth);
    let mut writer = encoder.write_header().unwrap();
    if !samples.is_empty() {
        writer.write_image_data(samples).unwrap();
    }
    drop(writer);
    bytes
}

fn tiff(pages: usize) -> Vec<u8> {
    let mut bytes = Cursor::new(Vec::new());
    let mut encoder = TiffEncoder::new(&mut bytes).unwrap();
    for _ in 0..pages {
        encoder.write_image::<colortype::Gray16>(3, 2, &[1, 2, 3, 4, 5, 60_000]).unwrap();
    }
    bytes.into_inner()
}

#[test]
fn pixels_keep_their_stored_values_and_places() {
    let expected = Image { rows: 2, columns: 3, values: vec![1.0, 2.0, 3.0, 4.0, 5.0, 60_000.0] };
    let samples = [1_u16, 2, 3, 4, 5, 60_000].map(u16::to_be_bytes).concat();
    assert_eq!(image(png([2, 3], ColorType::Grayscale, BitDepth::Sixteen, &samples)).unwrap(), expected);
    assert_eq!(image(tiff(1)).unwrap(), expected);
    assert_eq!(image("1 2 3\n4 5 60000\n").unwrap(), expected);
}

#[test]
fn grey_saved_as_colour_is_read_and_transparent_pixels_are_missing() {
    let bytes = png([1, 2], ColorType::Rgba, BitDepth::Eight, &[9, 9, 9, 255, 1, 2, 3, 0]);
    assert_eq!(format!("{:?}", image(bytes).unwrap().values), "[9.0, NaN]");
}

#[test]
fn colour_stacks_and_infinities_are_refused() {
    assert_refusal(
        image(png([1, 1], ColorType::Rgb, BitDepth::Eight, &[9, 9, 8])),
        &["colour", "one channel"],
    );
    assert_refusal(image(tiff(2)), &["stack"]);
    let infinite =
        crate::arrays::npy("'<f4'", false, "1, 2", &[0.0, f32::INFINITY].map(f32::to_le_bytes).concat());
    assert_refusal(image(infinite), &["row 1, column 2", "inf"]);
}

#[test]
fn huge_or_cut_images_are_refused() {
    assert_refusal(
        image(png([50_000; 2], ColorType::Grayscale, BitDepth::Eight, &[])),
        &["50000 × 50000", "limit"],
    );
    assert_refusal(image(png([5000; 2], ColorType::Rgba, BitDepth::Sixteen, &[])), &["cut short"]);
    let whole = tiff(1);
    assert_refusal(image(&whole[..whole.len() / 2]), &["cut short"]);
}
