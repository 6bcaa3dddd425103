//! The sweep for an image on the iterative engine.

use super::Moves;
use crate::gaussian::iterative::Iterative;
use crate::model::{Lattice, Law, Model, Prior};
use crate::moves::conjugate::DrawSignal;
use crate::moves::lattice::Refresh;
use crate::moves::pixels::{PixelScans, Tail};
use crate::moves::texture::Texture;
use crate::{Error, Result};

/// The work that goes into exact draws, relative to that of the scans.
const EXACT_SHARE: f64 = 0.1;

/// The moves that suit an image, set up once and copied to each chain.
pub(crate) struct ImageMoves {
    scans: Option<PixelScans>,
    texture: Option<Texture>,
}

impl ImageMoves {
    pub fn new(model: &Model, lattice: &Lattice) -> Result<Self> {
        // Given all the variances, exact draws are independent.
        let gaussian = matches!(model.prior, Prior::Fixed(_)) && !model.nonnegative;
        let scans = if gaussian { None } else { PixelScans::new(model, lattice) };
        if model.nonnegative && (scans.is_none() || model.background.ncols() > 0) {
            return Err(Error::Invalid(
                "a non-negative image needs no background, and a sparse matrix or a point spread function \
                 that is separable or has at most 4,096 pixels"
                    .into(),
            ));
        }
        Ok(Self { scans, texture: Texture::new(model, lattice) })
    }

    pub fn moves(&self, model: &Model) -> Moves<Iterative> {
        let mut moves: Moves<Iterative> = vec![match &self.scans {
            Some(scans) if model.background.ncols() == 0 => {
                Box::new(Refresh::new(EXACT_SHARE * scans.cost()))
            }
            _ => Box::new(DrawSignal),
        }];
        // With θ integrated out, there is no need to stop and draw it between rounds.
        let rounds = if Tail::of(model, 1.0).is_some() { 2 } else { 1 };
        for _ in 0..rounds {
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
