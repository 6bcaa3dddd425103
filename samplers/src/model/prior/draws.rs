//! Draws of a component's variances: from their prior, given its increments, and to start a chain.

use std::borrow::Cow;

use rand::RngExt;
use rand_distr::StandardNormal;

use super::{Hyperprior, Law, Prior};
use crate::error::Result;
use crate::model::ComponentStateMut;
use crate::simd::dot;
use crate::stream::Stream;

/// The standard deviations, in logarithms, with which a chain's θ and θ₀ are scattered at its start.
const THETA_SCATTER: f64 = 1.5;
const SCALE_SCATTER: f64 = 1.0;
/// Under a heavy tail most θ_j lie far below the one θ that fits best, so θ₀ starts this many times lower.
const LOCAL_SCALE_DROP: f64 = 30.0;

impl Prior {
    /// Overwrites θ₀ and θ with a draw from their prior, unless they are given.
    pub(crate) fn draw_variances(
        &self,
        theta: &mut [f64],
        theta_scale: &mut f64,
        rng: &mut Stream,
    ) -> Result<()> {
        let Some(hyperprior) = self.hyperprior() else { return Ok(()) };
        *theta_scale = hyperprior.scale.draw(rng);
        if let Some(sparsity) = self.sparsity() {
            theta.fill(0.0);
            sparsity
                .draw(theta.len(), rng)
                .into_iter()
                .for_each(|site| theta[site] = *theta_scale * hyperprior.law.draw(rng));
            return Ok(());
        }
        let size = self.cell_size(theta.len());
        let mut distinct = vec![0.0; theta.len().div_ceil(size)];
        hyperprior.law.fill(rng, &mut distinct)?;
        theta.chunks_mut(size).zip(distinct).for_each(|(cell, u)| cell.fill(u * *theta_scale));
        Ok(())
    }

    /// A Gibbs step for θ, given θ₀ and increments from a transform of this `rank`. A θ of 0 stays 0.
    pub(crate) fn draw_theta(
        &self,
        share: ComponentStateMut,
        rank: usize,
        scratch: &mut Vec<f64>,
        rng: &mut Stream,
    ) -> Result<()> {
        let ComponentStateMut { theta, increments, theta_scale: &mut scale, .. } = share;
        match self {
            Self::Fixed(_) => {}
            Self::Local(hyperprior) => hyperprior.law.redraw(theta, increments, scale, scratch, rng)?,
            Self::Shared(hyperprior)
            | Self::Cells { hyperprior, .. }
            | Self::Sparse { slab: hyperprior, .. } => {
                let size = self.cell_size(theta.len());
                let cells = theta.chunks_mut(size).zip(increments.chunks(size));
                for (theta, increments) in cells.filter(|(theta, _)| theta[0] > 0.0) {
                    let (count, squares) = (rank.min(theta.len()), dot(increments, increments));
                    let u = hyperprior.law.draw_given(theta[0] / scale, count, squares / scale, rng)?;
                    if (u * scale).is_normal() {
                        theta.fill(u * scale);
                    }
                }
            }
        }
        Ok(())
    }

    /// The log density of a shift in `log θ₀` given θ, up to a constant, for a transform of this `rank`.
    pub(crate) fn log_density_given_theta(
        &self,
        theta: &[f64],
        rank: usize,
        theta_scale: f64,
    ) -> impl Fn(f64) -> f64 {
        // A lattice has more increments than free values, and the normaliser of a local prior then depends on θ₀.
        let surplus = if self.is_shared() { 0 } else { theta.len() - rank };
        let distinct: Cow<[f64]> = match self {
            Self::Local(_) => theta.into(),
            _ => theta
                .iter()
                .step_by(self.cell_size(theta.len()))
                .copied()
                .filter(|&theta| theta > 0.0)
                .collect(),
        };
        move |shift| {
            let scale = theta_scale * shift.exp();
            let allowed = self.hyperprior().filter(|hyperprior| hyperprior.scale.allows(scale));
            allowed.map_or(f64::NEG_INFINITY, |hyperprior| {
                hyperprior.law.log_likelihood(&distinct, scale) + 0.5 * surplus as f64 * shift
            })
        }
    }

    /// The same given the events' sizes, with their θ integrated out. `None` unless those sizes are Student-t.
    pub(crate) fn log_density_given_events(
        &self,
        share: &ComponentStateMut,
    ) -> Option<impl Fn(f64) -> f64 + use<>> {
        let Self::Sparse { slab: Hyperprior { law: Law::InverseGamma { shape }, scale: bounds }, .. } = *self
        else {
            return None;
        };
        let (events, scale) = (share.theta.iter().zip(&*share.increments), *share.theta_scale);
        let squares: Vec<f64> =
            events.filter(|(theta, _)| **theta > 0.0).map(|(_, z)| 0.5 * z * z / scale).collect();
        Some(move |shift: f64| {
            let factor = shift.exp();
            let term = |square: &f64| shape * shift - (shape + 0.5) * (factor + square).ln();
            if bounds.allows(scale * factor) { squares.iter().map(term).sum() } else { f64::NEG_INFINITY }
        })
    }

    /// Scatters unknown θ and θ₀ widely about the first θ, so that R-hat can expose a chain that is stuck.
    pub(crate) fn disperse(&self, theta: &mut [f64], theta_scale: &mut f64, rng: &mut Stream) {
        let Some(Hyperprior { law, scale }) = self.hyperprior() else { return };
        let mut scatter = |log_sd: f64| (log_sd * rng.sample::<f64, _>(StandardNormal)).exp();
        let mut typical = theta[0] * scatter(THETA_SCATTER);
        if !self.is_shared() {
            theta.fill_with(|| typical * scatter(THETA_SCATTER));
            *theta_scale = scale.nearest(typical * scatter(SCALE_SCATTER) / LOCAL_SCALE_DROP);
            return;
        }
        *theta_scale = scale.nearest(typical);
        if let Law::Flat { bound: Some(bound) } = law {
            typical = typical.min(bound * *theta_scale / (1.0 + scatter(SCALE_SCATTER)));
        }
        theta.fill(typical);
    }
}
