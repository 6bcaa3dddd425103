//! Collapsed moves along a long signal, one window at a time, in linear time.

use std::sync::Arc;

use super::collapsed::{Collapsed, Workspace};
use super::site::Site;
use super::{Context, Move, Tuning};
use crate::Result;
use crate::gaussian::banded::BandedEngine;
use crate::gaussian::low_rank::LowRank;
use crate::gaussian::window::Window;
use crate::simd::{add_scaled, combine, dot, project};

/// In each window: integrate its x out, move its θ_j, and draw its x again before the next window looks at it.
pub(crate) struct Windows {
    tilings: Arc<Vec<Vec<Window>>>,
    /// Each increment's mean weight as an anchor in warm-up, which sets the number of proposals in its window.
    activity: Vec<f64>,
    low_rank: LowRank,
    workspace: Workspace,
    /// `√w (b − A x)`, kept up to date from window to window.
    residuals: Vec<f64>,
    scratch: [Vec<f64>; 5],
}

impl Windows {
    pub fn new(tilings: Arc<Vec<Vec<Window>>>, increments: usize) -> Self {
        Self {
            tilings,
            activity: vec![0.0; increments],
            low_rank: LowRank::default(),
            workspace: Workspace::default(),
            residuals: Vec::new(),
            scratch: Default::default(),
        }
    }
}

impl Move<BandedEngine> for Windows {
    fn step(&mut self, banded: &mut BandedEngine, context: &mut Context) -> Result<()> {
        let (model, state) = (context.model, &mut *context.state);
        let Some(hyperprior) = model.prior.hyperprior() else { return Ok(()) };
        let (signal, variances) = (&mut state.signal, &mut state.variances);
        self.residuals.resize(model.data.len(), 0.0);
        model.residuals(signal, &mut self.residuals);
        (0..)
            .zip(&mut self.residuals)
            .for_each(|(i, residual)| *residual *= variances.weight(model, i).sqrt());
        let mut site = Site::new(&hyperprior.law, state.theta_scale);
        let [y, before, change, fit, scratch] = &mut self.scratch;

        for window in &self.tilings[context.sweep % self.tilings.len()] {
            let with_outliers =
                variances.outlier_weights.get(window.rows.clone()).filter(|weights| !weights.is_empty());
            let with_outliers = with_outliers
                .map(|weights| window.shape.rescaled(&weights.iter().map(|w| w.sqrt()).collect::<Vec<_>>()));
            let shape = with_outliers.as_ref().unwrap_or(&window.shape);
            let (loadings, basis) = (&shape.loadings, &shape.reduction.basis);
            let noisy = loadings.constraints..loadings.constraints + basis.ncols();
            let increments = &mut signal.increments[window.increments.clone()];
            let (theta, residuals) =
                (&mut variances.theta[window.increments.clone()], &mut self.residuals[window.rows.clone()]);

            // The window's data are its present fit plus what that leaves over.
            for vector in [&mut *y, &mut *before] {
                vector.clear();
                vector.resize(loadings.rank(), 0.0);
            }
            project(basis.as_slice(), residuals, &mut before[noisy.clone()]);
            loadings.apply(increments, y);
            add_scaled(y, 1.0, before);
            self.low_rank.factorise(loadings, y, theta, variances.noise_variance)?;

            let activity = &mut self.activity[window.increments.clone()];
            let (low_rank, workspace) = (&mut self.low_rank, &mut self.workspace);
            let mut moves =
                Collapsed { low_rank, loadings, theta, site: &mut site, workspace, rng: context.rng };
            moves.run(activity.iter().sum(), context.effort, context.resolution)?;
            if context.warmup.is_some() {
                activity
                    .iter_mut()
                    .zip(self.workspace.anchors.weights())
                    .for_each(|(mean, now)| *mean += 0.1 * (now - *mean));
            }

            change.clear();
            change.extend(increments.iter().map(|z| -z));
            self.low_rank.solve(loadings, theta, increments, Some(context.rng));
            add_scaled(change, 1.0, increments);
            window.shift(&banded.line, change, &mut signal.x, scratch);
            add_scaled(before, -1.0, self.low_rank.error());
            fit.resize(residuals.len(), 0.0);
            combine(basis.as_slice(), basis.nrows(), &before[noisy], fit);
            add_scaled(residuals, -1.0, fit);
        }
        signal.squared_residual = dot(&self.residuals, &self.residuals);
        Ok(())
    }

    fn tuning(&mut self) -> Option<&mut dyn Tuning> {
        Some(&mut self.activity)
    }
}
