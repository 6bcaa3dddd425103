//! The sweep for an image on the iterative engine.

use super::Moves;
use crate::gaussian::iterative::Iterative;
use crate::model::{Grid, Law, Model, Prior};
use crate::moves::conjugate::{DrawNoiseVariance, DrawSignal};
use crate::moves::lattice::Refresh;
use crate::moves::pixels::{PixelScans, Tail};
use crate::moves::texture::Texture;
use crate::{Error, Result};

/// The moves that suit an image, set up once and copied to each chain.
pub(crate) struct ImageMoves {
    scans: Option<PixelScans>,
    texture: Option<Texture>,
}

impl ImageMoves {
    pub fn new(model: &Model, grid: &Grid) -> Result<Self> {
        // Given all the variances, exact draws are independent.
        let gaussian = matches!(model.prior, Prior::Fixed(_)) && !model.nonnegative;
        let scans = if gaussian { None } else { PixelScans::new(model, grid) };
        if model.nonnegative && (scans.is_none() || model.background.ncols() > 0) {
            return Err(Error::Invalid(
                "a non-negative image needs no background, and a sparse matrix or a point spread function \
                 that is separable or has at most 4,096 pixels"
                    .into(),
            ));
        }
        Ok(Self { scans, texture: Texture::new(model, grid) })
    }

    pub fn moves(&self, model: &Model) -> Moves<Iterative> {
        // A local θ that is not integrated out must be drawn afresh before another round is of use.
        let rounds =
            if matches!(model.prior, Prior::Local(_)) && Tail::of(model, 1.0).is_none() { 1 } else { 2 };
        let mut moves: Moves<Iterative> = vec![match &self.scans {
            Some(scans) if model.background.ncols() == 0 => {
                Box::new(Refresh::new(rounds as f64 * scans.cost()))
            }
            _ => Box::new(DrawSignal),
        }];
        for round in 0..rounds {
            if round > 0 {
                moves.push(Box::new(DrawNoiseVariance));
            }
            moves.extend(self.scans.clone().map(|scans| Box::new(scans) as _));
            moves.extend(self.texture.clone().map(|texture| Box::new(texture) as _));
        }
        moves
    }
}

/// Near a constant image each of the E increments has density `|z|^(2α − 1)`, in only k dimensions.
pub(crate) fn require_proper_lattice_prior(model: &Model) -> Result<()> {
    let least = 0.5 * (1.0 - model.increments.rank() as f64 / model.increments.count() as f64);
    match &model.prior {
        Prior::Local(hyperprior) => match hyperprior.law {
            Law::Gamma { shape } if shape <= least => Err(Error::Improper(format!(
                "on this image a gamma hyperprior of shape {shape} puts infinite mass on a constant x; \
                 give prior.hyperprior a shape above {least:.3}"
            ))),
            _ => Ok(()),
        },
        _ => Ok(()),
    }
}
