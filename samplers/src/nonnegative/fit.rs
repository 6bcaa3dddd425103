//! The fit of a given signal, from the dense engine's reduction, at a cost that does not depend on the number of data.

use nalgebra::DVector;

use crate::Signal;
use crate::gaussian::dense::{Dense, Design};
use crate::gaussian::low_rank::Loadings;
use crate::linalg::column;
use crate::simd::{add_scaled, dot, sum_pairs_by};

impl Design {
    /// `R f + J z`.
    pub(super) fn measure_free(&self, signal: &Signal) -> impl Iterator<Item = f64> {
        let free = self.free_rows.ncols();
        let first = free - signal.background.len();
        (0..free).map(move |i| {
            let row = column(&self.free_rows, i);
            dot(&row[..first], &signal.x[..first])
                + dot(&row[first..free], &signal.background)
                + dot(&row[free..], &signal.increments)
        })
    }
}

impl Dense {
    /// Sets the background to the one that fits best, given x.
    pub(super) fn fit_background(&self, signal: &mut Signal) {
        if signal.background.is_empty() {
            return;
        }
        let misfits = self
            .design
            .measure_free(signal)
            .zip(&self.projection.free)
            .map(|(fitted, measured)| measured - fitted);
        let misfits = DVector::from_iterator(self.model.free(), misfits);
        let effects = self.design.free_rows.rows(self.line.free(), signal.background.len()).transpose().qr();
        if let Some(change) = effects.r().solve_upper_triangular(&effects.q().tr_mul(&misfits)) {
            add_scaled(&mut signal.background, 1.0, change.as_slice());
        }
    }

    /// `Σ wᵢ rᵢ²`, where `loadings` may leave out the last rows of B, and their residuals with them.
    pub(super) fn squared_residual(
        &self,
        loadings: &Loadings,
        signal: &Signal,
        scratch: &mut Vec<f64>,
    ) -> f64 {
        scratch.resize(loadings.rank(), 0.0);
        loadings.apply(&signal.increments, scratch);
        let reduced = sum_pairs_by(scratch, &self.projection.y[..loadings.rank()], |a, b| (a - b) * (a - b));
        let free =
            self.design.measure_free(signal).zip(&self.projection.free).map(|(a, b)| (a - b) * (a - b));
        self.projection.outside + reduced + free.sum::<f64>()
    }
}
