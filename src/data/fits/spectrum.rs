//! The positions that a header gives to an array of one axis (Greisen and others 2006, A&A 446, 747).

use std::path::Path;

use fitsio_pure::header::Card;

use super::{number, text, with_unit};
use crate::data::Table;
use crate::data::series::{Fault, Kind, Series};

/// The values, indexed by their coordinates along `axis`, which counts from 1. `None` if the header gives none.
pub(super) fn table(path: &Path, cards: &[Card], axis: usize, values: &[f64]) -> Option<Table> {
    let keyed = |stem: &str| number(cards, &format!("{stem}{axis}"));
    let diagonal = |stem: &str| keyed(&format!("{stem}{axis}_"));
    keyed("CRVAL").or(keyed("CDELT")).or(diagonal("CD"))?;
    let (origin, pixel) = (keyed("CRVAL").unwrap_or(0.0), keyed("CRPIX").unwrap_or(0.0));
    let step = match (diagonal("PC"), diagonal("CD")) {
        (None, Some(step)) => step,
        (factor, _) => factor.unwrap_or(1.0) * keyed("CDELT").unwrap_or(1.0),
    };
    let offsets = (1..=values.len()).map(|place| (place as f64 - pixel) * step);
    let kind = text(cards, &format!("CTYPE{axis}")).unwrap_or("position");
    // The standard's types have four letters, a hyphen, and three for any algorithm. The flag is IRAF's.
    let algorithm = kind.get(4..).and_then(|rest| rest.strip_prefix('-')).filter(|code| code.len() == 3);
    let positions = match (algorithm, number(cards, "DC-FLAG")) {
        (Some("LOG"), _) => Ok(offsets.map(|offset| origin * (offset / origin).exp()).collect()),
        (None, Some(1.0)) => Ok(offsets.map(|offset| 10_f64.powf(origin + offset)).collect()),
        (None, _) if kind != "MULTISPE" => Ok(offsets.map(|offset| origin + offset).collect()),
        _ => Err(Fault {
            row: 0,
            cause:
                "has a coordinate that is neither linear nor logarithmic. Save the positions in a table, or \
                    count pixels with `data.position=\"\"`"
                    .into(),
        }),
    };
    let columns = vec![
        Series::of_numbers(values.to_vec()).named(&with_unit("value", cards, "BUNIT")),
        Series::new(Kind::Numbers, positions).named(&with_unit(kind, cards, &format!("CUNIT{axis}"))),
    ];
    Some(Table::new(path, values.len(), columns).with_index(vec![1]))
}
