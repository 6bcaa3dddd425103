//! A part: one Parquet file with consecutive draws of one chain.
//!
//! Each column of each row group is one page of plain, uncompressed values. That is standard Parquet, and it
//! puts every value at a known place in the file, so that reading a block of columns costs only its own bytes.
//! A sparse column takes so little room that a row group's share of it is read whole.

mod identity;
mod read;
mod runs;
mod sparse;
mod write;

pub(super) use identity::WRITER;
pub(crate) use identity::is_ours;
pub(super) use read::{CHEAP_GAP, Part, PartReader};
pub(super) use write::{PartWriter, Rows};

const _: () = assert!(cfg!(target_endian = "little"), "values pass between memory and Parquet as they are");
