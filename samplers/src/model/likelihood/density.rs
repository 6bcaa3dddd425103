//! The density of the data about a fit, and draws from it.

use std::f64::consts::TAU;

use rand_distr::{Distribution, StandardNormal};

use super::{Likelihood, NoiseState, ScaleMixture};
use crate::stream::Stream;

impl Likelihood {
    /// The log density of the data about the noise-free `fitted` ones, with latent weights integrated out.
    /// A clipped or rounded datum counts with the probability of its interval.
    pub fn log_density(&self, noise: &NoiseState, fitted: &[f64]) -> f64 {
        self.pointwise_log_density(noise, fitted).sum()
    }

    /// The terms of [`Likelihood::log_density`], one for each datum. A gap has 0.
    ///
    /// Under correlated errors each is the density of that datum given those before it.
    pub fn pointwise_log_density(&self, noise: &NoiseState, fitted: &[f64]) -> impl Iterator<Item = f64> {
        if self.has_latent_readings() {
            return self.pointwise_log_mass(noise, fitted).into_iter();
        }
        if let Some(law) = self.counting {
            let mass = |i: usize| {
                if self.is_observed(i) { law.log_mass(self.data[i], fitted[i], noise.variance) } else { 0.0 }
            };
            return Vec::from_iter((0..fitted.len()).map(mass)).into_iter();
        }
        let mut errors: Vec<f64> = self.data.iter().zip(fitted).map(|(datum, fit)| datum - fit).collect();
        let (density, gains) = (self.error_log_density(noise.variance), self.decorrelate(noise, &mut errors));
        let log_gain = move |i: usize| gains.get(i).map_or(0.0, |gain: &f64| gain.ln());
        (0..).zip(&mut errors).for_each(|(i, error)| *error = density(i, *error) + log_gain(i));
        errors.into_iter()
    }

    /// Turns noise-free data into a draw of the data, with fresh latent weights. A gap gets no error.
    pub fn simulate(&self, noise: &NoiseState, data: &mut [f64], rng: &mut Stream) {
        if let Some(law) = self.counting {
            let observed = data.iter_mut().zip(&*self.weights).filter(|(_, weight)| **weight > 0.0);
            return observed.for_each(|(datum, _)| *datum = law.draw(*datum, noise.variance, rng));
        }
        let mut draw = |weight: f64| {
            // Drawn under every law: leaving it out would change the data that a seed gives.
            let normal = StandardNormal.sample(rng);
            self.mixture.as_ref().map_or(normal, |mixture| mixture.draw_error(rng))
                * (noise.variance / weight).sqrt()
        };
        let mut errors: Vec<f64> =
            self.weights.iter().map(|&weight| if weight > 0.0 { draw(weight) } else { 0.0 }).collect();
        if let Some(whitening) = self.correlated(noise) {
            errors.iter_mut().zip(&*self.weights).for_each(|(error, weight)| *error *= weight.sqrt());
            whitening.invert(&mut errors);
        }
        data.iter_mut().zip(errors).for_each(|(datum, error)| *datum += error);
        self.readout().iter().for_each(|readout| readout.record_all(data));
    }

    /// The log density of one datum's error, as a function of its index and residual. It is 0 at a gap.
    pub(crate) fn error_log_density(&self, noise_variance: f64) -> impl Fn(usize, f64) -> f64 {
        let mixture = self.mixture.as_deref();
        let constant = mixture.map_or(-0.5 * TAU.ln(), ScaleMixture::log_normaliser);
        move |i, residual| {
            let precision = self.weights[i] / noise_variance;
            if precision == 0.0 {
                return 0.0;
            }
            let square = precision * residual * residual;
            constant + 0.5 * (precision.ln() - mixture.map_or(square, |mixture| mixture.deviance(square)))
        }
    }

    /// [`Likelihood::log_density`] from σ² and `Σ wᵢ rᵢ²`, where those are all that it depends on under white noise.
    pub(crate) fn log_density_from_squares(&self) -> Option<impl Fn(f64, f64) -> f64 + use<>> {
        (!self.has_latents() && self.counting.is_none()).then(|| {
            let (density, count) = (self.error_log_density(1.0), self.observed as f64);
            let constant: f64 = (0..self.data.len()).map(|i| density(i, 0.0)).sum();
            move |variance: f64, squares: f64| constant - 0.5 * (count * variance.ln() + squares / variance)
        })
    }
}
