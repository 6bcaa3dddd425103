//! Moves for the true readings behind clipped and rounded data.
//!
//! A Gibbs step for them is right, but where an interval is much wider than the noise, the readings and the fit
//! hold each other in place. So the other moves carry the readings along with what they change.

mod noise;
mod quantiles;
mod shift;
mod stretches;
mod tents;

pub(crate) use self::noise::CarriedNoise;
use self::quantiles::Innovations;
pub(crate) use self::quantiles::log_density_given_data;
pub(crate) use self::stretches::ShiftStretches;
pub(crate) use self::tents::RaiseTents;
use super::dependence::Dependence;
use super::{Context, Move, Moves, listed};
use crate::error::Result;
use crate::gaussian::Gaussian;
use crate::model::Model;
use crate::simd::dot;

/// None where every datum is exact.
pub(crate) fn moves<G: Gaussian>(model: &Model) -> Moves<G> {
    // The others take x to be linear in its values.
    if model.leading().is_rectified() {
        return moves_given_signal(model);
    }
    let mut moves: Moves<G> = Vec::new();
    if !interval_rows(model).is_empty() {
        moves.push(Box::new(DrawReadings::default()));
        moves.push(match RaiseTents::new(model) {
            Some(tents) => Box::new(tents),
            None => Box::new(ShiftStretches::new(model)),
        });
        moves.extend(listed(CarriedNoise::new(model)));
    }
    moves
}

/// Those that leave the signal as it is.
pub(crate) fn moves_given_signal<G>(model: &Model) -> Moves<G> {
    if interval_rows(model).is_empty() {
        return Vec::new();
    }
    listed(Some(DrawReadings::default())).into_iter().chain(listed(CarriedNoise::new(model))).collect()
}

/// The data that stand for intervals.
fn interval_rows(model: &Model) -> Vec<usize> {
    (0..model.data().len()).filter(|&i| model.likelihood().interval(i).is_some()).collect()
}

/// Each true reading, given all the rest.
#[derive(Default)]
pub(crate) struct DrawReadings {
    innovations: Innovations,
}

impl<G> Move<G> for DrawReadings {
    fn name(&self) -> &'static str {
        "readings"
    }

    fn dependence(&self, _: &Model) -> Dependence {
        Dependence::WHOLE_STATE
    }

    fn step(&mut self, _: &mut G, context: &mut Context) -> Result<()> {
        let Context { model, state, rng, .. } = context;
        self.innovations.set(model, state);
        let Innovations { whitening, values, .. } = &mut self.innovations;
        model.likelihood().draw_readings(whitening, values, &mut state.variances.noise, rng);
        state.signal.squared_residual = dot(values, values);
        Ok(())
    }
}
