//! Greyscale PNG and TIFF files. Pixels keep the values that the file stores.

use std::fmt::Display;
use std::io::Cursor;

use tiff::ColorType;
use tiff::decoder::{Decoder, DecodingResult};

use super::Image;
use super::limits::{check_pixels, room_for};

const GREY: &str = "Save it as 8-bit, 16-bit or float greyscale";

pub(super) fn read_png(bytes: &[u8]) -> Result<Image, String> {
    let mut decoder = png::Decoder::new(Cursor::new(bytes));
    decoder.set_transformations(png::Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let (width, height) = decoder.read_header_info().map_err(damaged)?.size();
    let (rows, columns) = (height as usize, width as usize);
    check_pixels(rows, columns)?;
    let mut reader = decoder.read_info().map_err(damaged)?;
    let mut samples = vec![0; reader.output_buffer_size().unwrap_or(0)];
    let frame = reader.next_frame(&mut samples).map_err(damaged)?;
    let channels = frame.color_type.samples();
    grey(rows, columns, channels, |row, column, channel| {
        let index = (row * columns + column) * channels + channel;
        match frame.bit_depth {
            png::BitDepth::Sixteen => u16::from_be_bytes([samples[2 * index], samples[2 * index + 1]]).into(),
            _ => samples[index].into(),
        }
    })
}

pub(super) fn read_tiff(bytes: &[u8]) -> Result<Image, String> {
    let mut decoder = Decoder::new(Cursor::new(bytes)).map_err(damaged)?;
    let size = decoder.dimensions().map_err(damaged)?;
    let (rows, columns) = (size.1 as usize, size.0 as usize);
    check_pixels(rows, columns)?;
    let channels = match decoder.colortype().map_err(|cause| format!("{cause}. {GREY}"))? {
        ColorType::Gray(8 | 16 | 32 | 64) => 1,
        ColorType::GrayA(8 | 16) | ColorType::Multiband { bit_depth: 8 | 16, num_samples: 2 } => 2,
        ColorType::RGB(8 | 16 | 32 | 64) => 3,
        ColorType::RGBA(8 | 16 | 32 | 64) => 4,
        other => {
            return Err(format!("its pixels are {other:?}. {GREY}"));
        }
    };
    let mut samples = DecodingResult::U8(Vec::new());
    let layout = decoder.read_image_to_buffer(&mut samples).map_err(damaged)?;
    if samples.as_buffer(0).byte_len() < layout.complete_len {
        return Err("its channels are too large to read. Save one of them".to_owned());
    }
    // A further page of another size is a thumbnail.
    if decoder.more_images()
        && decoder.next_image().and_then(|()| decoder.dimensions()).is_ok_and(|next| next == size)
    {
        return Err("this is a stack of images. Save one of its pages".to_owned());
    }
    grey(rows, columns, channels, |row, column, channel| {
        let pixel = row * columns + column;
        let i = if layout.planes > 1 { channel * rows * columns + pixel } else { pixel * channels + channel };
        match &samples {
            DecodingResult::U8(samples) => samples[i].into(),
            DecodingResult::U16(samples) => samples[i].into(),
            DecodingResult::U32(samples) => samples[i].into(),
            DecodingResult::U64(samples) => samples[i] as f64,
            DecodingResult::I8(samples) => samples[i].into(),
            DecodingResult::I16(samples) => samples[i].into(),
            DecodingResult::I32(samples) => samples[i].into(),
            DecodingResult::I64(samples) => samples[i] as f64,
            DecodingResult::F16(samples) => samples[i].into(),
            DecodingResult::F32(samples) => samples[i].into(),
            DecodingResult::F64(samples) => samples[i],
        }
    })
}

/// One value for each pixel, from `sample(row, column, channel)`. The channels are grey or RGB, then perhaps alpha.
/// Colour passes only where it is all grey. A wholly transparent pixel is missing.
pub(super) fn grey(
    rows: usize,
    columns: usize,
    channels: usize,
    sample: impl Fn(usize, usize, usize) -> f64,
) -> Result<Image, String> {
    let mut values = room_for(rows * columns)?;
    for row in 0..rows {
        for column in 0..columns {
            let value = sample(row, column, 0);
            let differs = |channel| sample(row, column, channel).total_cmp(&value).is_ne();
            if channels.is_multiple_of(2) && sample(row, column, channels - 1) == 0.0 {
                values.push(f64::NAN);
            } else if channels >= 3 && (differs(1) || differs(2)) {
                return Err(
                    "this image is in colour, and only greyscale is read. Save one channel, or convert it, \
                            as with `magick IN -colorspace Gray OUT.png`"
                        .to_owned(),
                );
            } else {
                values.push(value);
            }
        }
    }
    Ok(Image { rows, columns, values })
}

fn damaged(cause: impl Display) -> String {
    format!("the image is damaged, cut short or of a kind that is not read: {cause}")
}
