//! The delay between a decay and its separately measured response.

use gibbous_samplers::model::{Component, Likelihood, Line, Model, NoiseVariance, Prior, Transform};

use gibbous_samplers::operator::exponential;
use gibbous_samplers::{ConstrainedMode, Signal, Variances};
use nalgebra::DMatrix;

use super::Inputs;
use super::search::golden_section;
use crate::Result;
use crate::problem::kernel::Curve;

/// So few lifetimes fit any decay as well as the whole grid does.
const LIFETIMES: usize = 24;
/// Each narrows the search by the golden ratio, to end at a thousandth of the response's width.
const TRIALS: usize = 17;

/// The delay at which non-negative decays and the background fit the data best.
///
/// Only the rising edge tells of it, so data that begin after that give none.
pub(super) fn estimate(
    response: &Curve,
    lifetimes: &[f64],
    background: DMatrix<f64>,
    inputs: &Inputs,
) -> Result<Option<f64>> {
    let (times, weights) = (&inputs.data.positions, inputs.weights);
    let observed =
        || (0..times.len()).filter(|&i| weights[i] > 0.0).map(|i| (times[i], inputs.data.values[i]));
    let (least, most) = observed()
        .fold((f64::INFINITY, f64::NEG_INFINITY), |(least, most), (_, b)| (least.min(b), most.max(b)));
    let rise = observed().enumerate().find(|(_, (_, b))| *b >= 0.5 * (least + most));
    let Some((1.., (rise, _))) = rise else { return Ok(None) };

    let stride = lifetimes.len().div_ceil(LIFETIMES);
    let lifetimes: Vec<_> = lifetimes.iter().copied().step_by(stride).collect();
    let data: Vec<_> = inputs.data.values.iter().map(|&b| if b.is_nan() { 0.0 } else { b }).collect();
    let likelihood = Likelihood::new(data, weights.to_vec(), NoiseVariance::Known(1.0))?;
    let amplitudes =
        Component::signal(Transform::Line(Line::flat(lifetimes.len())), Prior::Fixed(Vec::new()))?;
    let components: Vec<_> =
        [amplitudes.positive()].into_iter().chain(Component::background(background)).collect();
    let misfit = |shift: f64| -> Result<f64> {
        let operator = exponential(times, &lifetimes, Some(&response.delayed(shift)?))?;
        let model = Model::new(likelihood.clone(), operator, components.clone())?;
        let mut signal = Signal::zeros(&model);
        ConstrainedMode::of(&model)?
            .expect("the amplitudes are constrained")
            .find(&Variances::uniform(&model, 1.0, 1.0), &mut signal)?;
        Ok(signal.squared_residual)
    };
    // A slow decay is half risen as the response peaks, and a fast one as the response is half risen.
    let [first, last] = response.half_height();
    let bounds = [rise - last - 0.5 * (last - first), rise - first + 0.5 * (last - first)];
    golden_section(misfit, bounds, TRIALS).map(|(shift, _)| Some(shift))
}
