//! JPEG files, baseline or progressive.

use zune_jpeg::JpegDecoder;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::{Extent, damaged, one_channel, one_page};
use crate::data::limits::check_pixels;
use crate::data::source::guarded;
use crate::data::{Hints, Image};

pub(in crate::data) fn read(bytes: &[u8], hints: &Hints) -> Result<Image, String> {
    // Unless it is strict, the decoder makes up the pixels of a file that is cut short.
    let options = DecoderOptions::default().set_strict_mode(true);
    let options = options.set_max_width(u16::MAX.into()).set_max_height(u16::MAX.into());
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), options);
    guarded(|| decoder.decode_headers()).map_err(damaged)?;
    let info = decoder.info().ok_or_else(|| damaged("it has no frame"))?;
    let (rows, columns) = (usize::from(info.height), usize::from(info.width));
    check_pixels(rows, columns)?;
    one_page(hints.page(), 1)?;
    let colours = if info.components == 1 { ColorSpace::Luma } else { ColorSpace::RGB };
    decoder.set_options(options.jpeg_set_out_colorspace(colours));
    let (samples, channels) = (guarded(|| decoder.decode()).map_err(damaged)?, colours.num_components());
    if samples.len() != rows * columns * channels {
        return Err(damaged("its samples are not of 8 bits"));
    }
    one_channel(Extent { rows, columns, channels, alpha: false }, hints.channel(), |row, column, channel| {
        samples[(row * columns + column) * channels + channel].into()
    })
}
