//! Numbers that begin on a cache line. Vector stores that straddle two lines take twice as long.

use std::ops::{Deref, DerefMut};

use aligned_vec::AVec;

#[derive(Clone)]
pub(crate) struct Aligned(AVec<f64>);

impl Default for Aligned {
    fn default() -> Self {
        Self(AVec::new(0))
    }
}

impl Deref for Aligned {
    type Target = AVec<f64>;

    fn deref(&self) -> &AVec<f64> {
        &self.0
    }
}

impl DerefMut for Aligned {
    fn deref_mut(&mut self) -> &mut AVec<f64> {
        &mut self.0
    }
}
