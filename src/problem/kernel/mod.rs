//! A measured kernel, made ready for use: sorted, freed of its dark level, centred and scaled.

pub(super) mod center;
pub(super) mod errors;
pub(super) mod floor;
pub(super) mod gain;
mod listing;

use std::ops::Range;

use gibbous_samplers::operator::{Axis, MeasuredKernel, Number, Tabulated};

use self::floor::Floor;
use self::listing::Listing;
use super::Arrays;
use super::keys::finite;
use super::learned::Learned;
use super::spec::{Center, Estimable, KernelSpec, Landmark, OperatorSpec};
use crate::Result;
use crate::error::Fault;
use crate::text::resolved;

/// What a measured curve is for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    /// A blur, whose positions are offsets from its centre.
    Blur,
    /// A decay's response, recorded on the same clock as the data.
    Response,
}

/// How the data are sampled, and with them a curve that has no positions.
#[derive(Clone, Copy)]
pub(super) struct Sampling<'a> {
    pub step: f64,
    /// The position of each row of the data, if the curve follows the rows.
    pub rows: Option<&'a [f64]>,
}

/// `"auto"` lets a kernel be from half as wide as it was measured to twice as wide.
const STRETCHES: [f64; 2] = [0.5, 2.0];

pub(super) struct Curve {
    section: &'static str,
    role: Role,
    pub axis: Axis,
    values: Vec<f64>,
    floor: Floor,
    center: f64,
    normalize: bool,
}

impl Curve {
    /// The curve at unit area.
    pub fn delayed(&self, shift: f64) -> Result<Tabulated> {
        Tabulated::new(&self.axis, &self.values, self.center - shift)
            .map_err(|cause| Fault::Data.of(self.section, cause))
    }

    /// The curve with the shift, stretch and dark level of the `keys` that gave it. A learned shift starts as near
    /// to `delay` as it may.
    pub fn recipe(&self, keys: &mut KernelSpec, delay: f64, learned: &mut Learned) -> Result<MeasuredKernel> {
        let (section, none) = (self.section, Estimable::Given(0.0));
        let key = |name: &str| format!("{section}.{name}");
        if let Some(Estimable::Estimated(_)) = keys.shift {
            return Err(Fault::Conflict.of(
                &key("shift"),
                format!("the data cannot tell a shift of the kernel from a shift of x; give a number or a range, or use `{section}.center=peak`"),
            ));
        }
        let shift = learned.any(&key("shift"), keys.shift.unwrap_or(none))?;
        let stretch = match &mut keys.stretch {
            Some(stated) => learned.positive(&key("stretch"), stated, STRETCHES)?,
            None => Number::Given(1.0),
        };
        let baseline = learned.any(&key("baseline"), keys.baseline.unwrap_or(none))?;
        learned.start(shift, delay);
        learned.start(stretch, 1.0);
        learned.start(baseline, self.floor.level);
        let peak = || Landmark::Peak.locate(self.axis.positions(), &self.values);
        let kernel = MeasuredKernel {
            axis: self.axis.clone(),
            values: self.values.clone(),
            recorded: self.floor.recorded.clone(),
            removed: self.floor.level,
            center: self.center,
            // A response's centre is only the origin of its clock.
            pivot: if self.role == Role::Response { peak() } else { self.center },
            normalize: self.normalize,
            shift,
            stretch,
            baseline,
        };
        kernel.terms(&learned.nominal()).map_err(|cause| Fault::Data.of(section, cause))?;
        let highest: Vec<_> = learned.parameters.iter().map(|parameter| parameter.high).collect();
        kernel.terms(&highest).map_err(|_| {
            Fault::Invalid.of(&key("baseline"), "its upper bound leaves the kernel no area; give a lower one")
        })?;
        Ok(kernel)
    }

    /// The offsets just before and after the samples that reach half the peak.
    pub fn half_height(&self) -> [f64; 2] {
        let half = 0.5 * self.values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let high = |value: &f64| *value >= half;
        let (first, last) = (self.values.iter().position(high), self.values.iter().rposition(high));
        let offset = |k: isize| self.axis.position(k) - self.center;
        [offset(first.unwrap_or(0) as isize - 1), offset(last.unwrap_or(0) as isize + 1)]
    }
}

/// Straight lines between samples widen a curve, by a sixth of a squared step in its variance. Short lifetimes would make
/// up for that, so this takes it away beforehand.
fn sharpen(values: &mut [f64]) {
    let rises: Vec<f64> = values.windows(2).map(|pair| (pair[1] - pair[0]) / 12.0).collect();
    for (k, rise) in rises.into_iter().enumerate() {
        (values[k], values[k + 1]) = (values[k] - rise, values[k + 1] + rise);
    }
}

/// The curve in `arrays`.
pub(super) fn measured(
    keys: &mut KernelSpec,
    arrays: &Arrays,
    sampling: Sampling,
    role: Role,
    notes: &mut Vec<String>,
) -> Result<Curve> {
    let (section, usual) = match role {
        Role::Blur => ("operator", Estimable::Given(0.0)),
        Role::Response => ("operator.response", Estimable::AUTO),
    };
    let listing = Listing::new(section, arrays, sampling, role)?;
    let samples = listing.bridged(notes);
    if samples.len() < 2 {
        return Err(Fault::Data.of(section, "a measured kernel needs at least two values"));
    }
    let (places, mut values): (Vec<_>, Vec<_>) = samples.into_iter().unzip();
    let axis = Axis::new(places).map_err(|cause| Fault::Data.of(section, format!("the kernel's {cause}")))?;
    let mut floor = floor::remove(section, keys.baseline.get_or_insert(usual), true, &mut values, notes)?;
    if role == Role::Response && axis.is_even() {
        sharpen(&mut values[floor.recorded.clone()]);
    }

    let places = axis.positions();
    let causal = *keys.causal.get_or_insert(false);
    let key = format!("{section}.center");
    let center = match (keys.center, role) {
        (Some(Center::Position(center)), _) => listing.place(finite(&key, center)?),
        (Some(Center::Landmark(Landmark::Middle)), _) => listing.samples[listing.samples.len() / 2].0,
        (Some(Center::Landmark(Landmark::Peak)), _) => Landmark::Peak.locate(places, &values),
        (Some(Center::Landmark(Landmark::Centroid)), _) => {
            if keys.normalize == Some(false) && gain::cancels(&values) {
                return Err(Fault::Conflict.of(&key, "a kernel whose values cancel has no centroid"));
            }
            center::centroid(&axis, &values)
        }
        (Some(Center::Pixel(_)), _) => {
            return Err(Fault::Invalid.of(&key, "expected one position, not a pixel"));
        }
        (None, Role::Response) => 0.0,
        (None, Role::Blur) => {
            let (center, reason) = match listing.frame {
                None => center_of_curve(&axis, &values, causal),
                Some(_) => listing.center_of_list(causal)?,
            };
            notes.push(format!("The kernel's centre is {reason}; operator.center changes that."));
            keys.center = Some(Center::Position(center));
            listing.place(center)
        }
    };
    if causal {
        let backwards = role == Role::Blur && listing.frame.is_some_and(|(_, step)| step < 0.0);
        let slack = 1e-6 * axis.step();
        let early = |place: f64| if backwards { place > center + slack } else { place < center - slack };
        values.iter_mut().zip(places).filter(|(_, place)| early(**place)).for_each(|(value, _)| *value = 0.0);
        let (dropped, Range { start, end }) =
            (places.iter().filter(|&&place| early(place)).count(), floor.recorded);
        let [start, end] =
            if backwards { [start, end.min(places.len() - dropped)] } else { [start.max(dropped), end] };
        floor.recorded = start.min(end)..end;
    }
    let sum = axis.area(&values) / axis.step();
    let normalize = gain::settle(section, &mut keys.normalize, &values, sum, notes)?;
    keys.shift.get_or_insert(usual);
    Ok(Curve { section, role, axis, values, floor, center, normalize })
}

/// The default centre of a blur that has positions, and what it is.
fn center_of_curve(axis: &Axis, values: &[f64], causal: bool) -> (f64, String) {
    let places = axis.positions();
    let (first, last) = (places[0], places[places.len() - 1]);
    if first < 0.0 && last >= 0.0 || causal && first <= last - first {
        (0.0, "position 0".into())
    } else if causal {
        (first, "its first value".into())
    } else if let Some(middle) = center::middle_of_flat_top(axis, values) {
        (middle, format!("the middle of its top, at {}", resolved(middle, axis.step())))
    } else {
        let peak = Landmark::Peak.locate(places, values);
        (peak, format!("its peak, at {peak}"))
    }
}

/// The keys of a measured kernel lie directly in `[operator]`, and are a table of their own for a response.
macro_rules! shared_keys {
    ($($key:ident),+) => {
        impl OperatorSpec {
            pub(super) fn kernel_keys(&self) -> KernelSpec {
                let Self { $($key,)+ .. } = self.clone();
                KernelSpec { $($key),+ }
            }

            pub(super) fn set_kernel_keys(&mut self, KernelSpec { $($key),+ }: KernelSpec) {
                *self = Self { $($key,)+ ..self.clone() };
            }
        }
    };
}
shared_keys!(
    file, position, value, error, member, page, channel, center, causal, shift, stretch, baseline, normalize
);
