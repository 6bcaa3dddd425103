//! Tests on public data sets that are not part of this repository.
//!
//! Run them with `cargo test --test real_data -- --ignored`.

mod chains;
mod change_points;
mod estimates;
mod formats;
mod hydrophone;
mod images;
mod measurements;
mod sources;
