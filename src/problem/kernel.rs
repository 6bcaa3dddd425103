//! A measured kernel, made ready for use: sorted, freed of its dark level, and centred.

use gibbous_samplers::operator::{Axis, Tabulated};

use super::keys::{finite, refusal};
use super::spec::{Auto, Center, Estimable, KernelSpec, Landmark, OperatorSpec};
use super::{Arrays, KernelArray};
use crate::Result;

/// What a measured curve is for.
#[derive(Clone, Copy)]
pub(super) enum Role {
    /// A blur, whose positions are offsets from its centre.
    Blur,
    /// A decay's response, recorded on the same clock as the data, which begin at `first`.
    Response { first: f64 },
}

pub(super) struct Curve {
    section: &'static str,
    pub axis: Axis,
    values: Vec<f64>,
    center: f64,
    pub shift: Estimable,
}

impl Curve {
    pub fn delayed(&self, shift: f64) -> Result<Tabulated> {
        Tabulated::new(&self.axis, &self.values, self.center - shift)
            .map_err(|cause| refusal(self.section, cause))
    }

    /// The offsets just before and after the samples that reach half the peak.
    pub fn half_height(&self) -> [f64; 2] {
        let half = 0.5 * self.values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
        let high = |value: &f64| *value >= half;
        let (first, last) = (self.values.iter().position(high), self.values.iter().rposition(high));
        let offset = |k: isize| self.axis.position(k) - self.center;
        [offset(first.unwrap_or(0) as isize - 1), offset(last.unwrap_or(0) as isize + 1)]
    }

    pub fn given_shift(&self) -> Result<f64> {
        let key = format!("{}.shift", self.section);
        match self.shift {
            Estimable::Given(shift) => finite(&key, shift),
            Estimable::Estimated(_) => Err(refusal(
                &key,
                r#"the data cannot tell a shift of the kernel from a shift of x; give a number, or set center = "peak""#,
            )),
        }
    }
}

/// The curve in `arrays`, for data that are `step` apart.
pub(super) fn measured(
    keys: &mut KernelSpec,
    arrays: &Arrays,
    step: f64,
    role: Role,
    notes: &mut Vec<String>,
) -> Result<Curve> {
    let (section, usual) = match role {
        Role::Blur => ("operator", Estimable::Given(0.0)),
        Role::Response { .. } => ("operator.response", Estimable::Estimated(Auto::Auto)),
    };
    let Some(KernelArray::Curve { positions, values }) = &arrays.kernel else {
        return Err(refusal(&format!("{section}.file"), "a signal needs a kernel that is a curve"));
    };
    if positions.as_ref().is_some_and(|positions| positions.len() != values.len()) {
        return Err(refusal(section, "the kernel needs one position for each value"));
    }
    // Without positions the curve is sampled as the data are, and its centre is an index.
    let origin = if let Role::Response { first } = role { first } else { 0.0 };
    let place = |index: f64| if positions.is_some() { index } else { origin + index * step };
    let position = |k: usize| positions.as_ref().map_or(place(k as f64), |positions| positions[k]);
    let mut samples: Vec<_> = (0..values.len()).map(|k| (position(k), values[k])).collect();
    samples.retain(|(position, value)| !position.is_nan() && !value.is_nan());
    samples.sort_by(|a, b| a.0.total_cmp(&b.0));
    if samples.len() < 2 {
        return Err(refusal(section, "a measured kernel needs at least two values"));
    }
    let (places, mut values): (Vec<_>, Vec<_>) = samples.into_iter().unzip();
    let axis = Axis::new(places).map_err(|cause| refusal(section, format!("the kernel's {cause}")))?;
    remove_baseline(section, keys.baseline.get_or_insert(usual), &mut values, notes)?;

    let places = axis.positions();
    let (first, last) = (places[0], places[places.len() - 1]);
    let causal = *keys.causal.get_or_insert(false);
    let key = format!("{section}.center");
    let center = match (keys.center, role) {
        (Some(Center::Position(center)), _) => place(finite(&key, center)?),
        (Some(Center::Landmark(landmark)), _) => landmark.locate(places, &values),
        (Some(Center::Pixel(_)), _) => return Err(refusal(&key, "expected one position, not a pixel")),
        (None, Role::Response { .. }) => 0.0,
        (None, Role::Blur) => {
            let (center, reason) = match positions {
                Some(_) if first < 0.0 && last >= 0.0 || causal && first <= last - first => {
                    (0.0, "position 0")
                }
                _ if causal => (first, "its first value"),
                Some(_) => (Landmark::Peak.locate(places, &values), "its peak"),
                None => (Landmark::Middle.locate(places, &values), "its middle value"),
            };
            notes.push(format!("The kernel's centre is {reason}; operator.center changes that."));
            let index = if positions.is_some() { center } else { (center / step).round() };
            keys.center = Some(Center::Position(index));
            place(index)
        }
    };
    if causal {
        values[..places.partition_point(|&place| place < center - 1e-6 * axis.step())].fill(0.0);
    }
    Ok(Curve { section, axis, values, center, shift: *keys.shift.get_or_insert(usual) })
}

impl Landmark {
    /// Its position on a curve. Of two middle values, or of equal peaks, it is the later middle one.
    pub(super) fn locate(self, positions: &[f64], values: &[f64]) -> f64 {
        match self {
            Self::Middle => positions[positions.len() / 2],
            Self::Peak => {
                let highest = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                let peaks: Vec<_> =
                    positions.iter().zip(values).filter(|(_, value)| **value == highest).collect();
                *peaks[peaks.len() / 2].0
            }
            Self::Centroid => {
                positions.iter().zip(values).map(|(t, value)| t * value).sum::<f64>()
                    / values.iter().sum::<f64>()
            }
        }
    }
}

/// Subtracts the dark level. Runs of exact zeros at the ends were not recorded, and have none.
pub(super) fn remove_baseline(
    section: &str,
    baseline: &mut Estimable,
    values: &mut [f64],
    notes: &mut Vec<String>,
) -> Result<()> {
    if values.iter().any(|value| !value.is_finite()) {
        return Err(refusal(section, "a kernel's values must be finite"));
    }
    let end = values.iter().rposition(|&value| value != 0.0).map_or(0, |last| last + 1);
    let start = values.iter().position(|&value| value != 0.0).unwrap_or(0);
    let recorded = &mut values[start..end];
    let level = match *baseline {
        Estimable::Given(level) => finite(&format!("{section}.baseline"), level)?,
        Estimable::Estimated(_) => {
            let level = dark_level(recorded);
            if level != 0.0 {
                notes.push(format!("Removed a dark level of {level:.3e} from the kernel."));
            }
            level
        }
    };
    *baseline = Estimable::Given(level);
    // What falls below zero stays, so that noise in the tails averages out.
    recorded.iter_mut().for_each(|value| *value -= level);
    Ok(())
}

/// The level of the flat floor on which at least half of a curve lies, or 0 if it has none.
fn dark_level(values: &[f64]) -> f64 {
    const BLOCKS: usize = 32;
    let blocks = values.chunks_exact((values.len() / BLOCKS).max(1));
    let mut means: Vec<f64> = blocks.map(|block| block.iter().sum::<f64>() / block.len() as f64).collect();
    means.sort_by(f64::total_cmp);
    let Some(&highest) = means.last() else { return 0.0 };
    let (low, median) = (means[means.len() / 10], means[means.len() / 2]);
    if median - low <= 0.5 * median.abs() && median < 0.5 * highest { median } else { 0.0 }
}

impl OperatorSpec {
    pub(super) fn kernel_keys(&self) -> KernelSpec {
        let Self { file, position, value, center, causal, shift, baseline, .. } = self.clone();
        KernelSpec { file, position, value, center, causal, shift, baseline }
    }

    pub(super) fn set_kernel_keys(&mut self, keys: KernelSpec) {
        let KernelSpec { file, position, value, center, causal, shift, baseline } = keys;
        *self = Self { file, position, value, center, causal, shift, baseline, ..self.clone() };
    }
}
