//! The normal errors that remain once the likelihood's own unknowns are given.

use super::{Likelihood, NoiseState, Whitening};
use crate::stream::Stream;

/// The likelihood given its own unknowns: normal errors, of variance `σ² / weight(i)` if they are independent.
#[derive(Clone, Copy)]
pub struct GaussianForm<'a> {
    likelihood: &'a Likelihood,
    noise: &'a NoiseState,
}

impl Likelihood {
    /// Its Gaussian form. Latent values that `noise` lacks count as typical ones.
    pub fn given<'a>(&'a self, noise: &'a NoiseState) -> GaussianForm<'a> {
        GaussianForm { likelihood: self, noise }
    }

    /// Turns correlated errors into independent ones of the same sizes, and returns the diagonal of that map.
    /// Independent errors stay as they are, and the diagonal is then empty.
    pub(super) fn decorrelate(&self, noise: &NoiseState, errors: &mut [f64]) -> Vec<f64> {
        let Some(whitening) = self.correlated(noise) else { return Vec::new() };
        let (mut innovations, mut gains) = (Vec::new(), vec![1.0; errors.len()]);
        whitening.apply(errors, &mut innovations);
        for i in (0..errors.len()).filter(|&i| self.is_observed(i)) {
            let root = self.weights[i].sqrt();
            (errors[i], gains[i]) = (innovations[i] / root, whitening.diagonal()[i] / root);
        }
        gains
    }

    /// The whitening without latent weights, unless the errors are independent.
    pub(in crate::model) fn correlated(&self, noise: &NoiseState) -> Option<Whitening> {
        (!self.is_white(noise)).then(|| {
            let mut whitening = Whitening::default();
            whitening.set(&self.weights, self.autoregression().map(|process| (process, &noise.partials[..])));
            whitening
        })
    }

    /// A Gibbs step for the latent values, given the `residuals`. Returns the new `Σ wᵢ rᵢ²`.
    pub(crate) fn draw_latents(
        &self,
        residuals: &[f64],
        noise: &mut NoiseState,
        scratch: &mut Vec<f64>,
        rng: &mut Stream,
    ) -> f64 {
        let Some(mixture) = &self.mixture else { return self.given(noise).squared_residual(residuals) };
        let mut residuals = residuals.to_vec();
        self.decorrelate(noise, &mut residuals);
        let squares = || residuals.iter().zip(&*self.weights).map(|(r, weight)| weight * r * r);
        let precision = 1.0 / noise.variance;
        scratch.clear();
        scratch.extend(squares().map(|square| square * precision));
        mixture.draw_weights(scratch, &mut noise.outlier_weights, rng);
        let mut sum = 0.0;
        for ((latent, square), weight) in noise.outlier_weights.iter_mut().zip(squares()).zip(&*self.weights)
        {
            *latent = if *weight > 0.0 { *latent } else { 1.0 };
            sum += *latent * square;
        }
        sum
    }
}

impl GaussianForm<'_> {
    /// Datum `i` has variance `σ² / weight(i)`. A gap has weight 0.
    #[inline]
    pub fn weight(&self, i: usize) -> f64 {
        self.likelihood.weights[i] * self.noise.outlier_weight(i)
    }

    /// The squared length of the whitened residuals: `Σ wᵢ rᵢ²` if the errors are independent.
    pub fn squared_residual(&self, residuals: &[f64]) -> f64 {
        let mut residuals = residuals.to_vec();
        self.likelihood.decorrelate(self.noise, &mut residuals);
        residuals.iter().enumerate().map(|(i, residual)| self.weight(i) * residual * residual).sum()
    }

    /// Whitens `residuals`: those of the truth become independent standard normals. A gap gets 0.
    pub fn standardise(&self, residuals: &mut [f64]) {
        self.likelihood.decorrelate(self.noise, residuals);
        (0..)
            .zip(residuals)
            .for_each(|(i, residual)| *residual *= (self.weight(i) / self.noise.variance).sqrt());
    }

    /// Overwrites `whitening` with the map that makes the errors independent, each of variance σ².
    pub fn whitening(&self, whitening: &mut Whitening) {
        let process = self.likelihood.autoregression().map(|process| (process, &self.noise.partials[..]));
        whitening.set(&self.likelihood.weights, process);
        whitening.weigh(&self.noise.outlier_weights);
    }
}
