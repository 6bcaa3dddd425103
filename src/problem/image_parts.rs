//! An image made of points of light, on a smooth part or a background.

use std::sync::Arc;

use gibbous_samplers::mixing::median;
use gibbous_samplers::model::{Component, Hyperprior, Law, Line, LineParts, Prior, Role, Scale, Transform};
use gibbous_samplers::operator::{ImageBlur, Operator, Surface};

use super::Spec;
use super::forward::{Forward, Inputs};
use super::keys::{given, unused};
use super::parts::{Part, Setting, own_part};
use super::sizes::{Lines, spike_loss};
use super::spec::{BackgroundKind, SignalPart};
use crate::Result;
use crate::error::Fault;

/// A surface's knots lie at least this many of the blur's widths apart, and this many pixels.
const CLOSEST_KNOTS: (f64, f64) = (5.0, 4.0);
/// For the sake of time it has at most one span for so many pixels, but that lies within these bounds.
const MOST_SPANS: (usize, usize, usize) = (32, 7, 14);
/// A patch of the image stands out from the median of its cell by this many standard errors.
const STANDS_OUT: f64 = 3.0;
/// An image is no field of points if over this share of it stands out; or if this share is dark, with this share of the
/// power of the bright.
const CROWDED: f64 = 0.3;
const SHADED: (f64, f64) = (0.02, 0.2);

/// The standard deviation of a Gaussian that is as concentrated as the blur.
pub(crate) fn blur_width(blur: &ImageBlur) -> f64 {
    (blur.window().abs().sum() / blur.window().amax() / std::f64::consts::TAU).sqrt()
}

fn spacing(blur: &ImageBlur) -> f64 {
    (CLOSEST_KNOTS.0 * blur_width(blur)).max(CLOSEST_KNOTS.1)
}

/// Why points of light on a smooth part do not suit this image, if they do not.
pub(super) fn obstacle(forward: &Forward, inputs: &Inputs) -> Option<&'static str> {
    let (Some(blur), Some([rows, columns])) = (forward.operator.downcast(), inputs.data.shape) else {
        return Some("only a blurred image can be made of spikes");
    };
    let patch = |&(i, j): &(usize, usize)| {
        let pixels = (i..rows.min(i + 3)).flat_map(|i| (j..columns.min(j + 3)).map(move |j| i * columns + j));
        let pixels = || pixels.clone().filter(|&k| inputs.weights[k] > 0.0);
        let count = pixels().count() as f64;
        let (sum, variance) = pixels()
            .fold((0.0, 0.0), |sum, k| (sum.0 + inputs.data.values[k], sum.1 + inputs.weights[k].recip()));
        (count > 0.0).then(|| (sum / count, variance.sqrt() / count))
    };
    let corners = |rows: std::ops::Range<usize>, columns: std::ops::Range<usize>, step: usize| {
        Vec::from_iter(rows.step_by(step).flat_map(|i| columns.clone().step_by(step).map(move |j| (i, j))))
    };
    let (side, mut scores) = (2 * spacing(blur) as usize, Vec::new());
    for (i, j) in corners(0..rows, 0..columns, side) {
        let patches: Vec<_> =
            corners(i..rows.min(i + side), j..columns.min(j + side), 3).iter().filter_map(patch).collect();
        if !patches.is_empty() {
            let (level, error) =
                (median(patches.iter().map(|patch| patch.0)), median(patches.iter().map(|patch| patch.1)));
            scores.extend(patches.iter().map(|patch| (patch.0 - level) / error));
        }
    }
    let [[bright, glare], [dark, shade]] = [1.0, -1.0].map(|sign| {
        let beyond = || scores.iter().filter(|&score| sign * score > STANDS_OUT);
        [beyond().count() as f64 / scores.len() as f64, beyond().map(|score| score * score).sum()]
    });
    if bright > CROWDED || dark > SHADED.0 && shade > SHADED.1 * glare {
        return Some(
            "these counts do not look like points of light; if they are, use `prior.signal=spikes,smooth`",
        );
    }
    (!forward.family.parameters().is_empty()).then_some(
        "the blur is learned; for points of light, use `prior.signal=spikes` and `background.kind=smooth`",
    )
}

impl Setting<'_> {
    /// Spikes come first.
    pub(super) fn of_image(self, spec: &Spec) -> Result<Vec<Part>> {
        let refuse = |cause: &str| Err(Fault::Conflict.of("prior.signal", cause));
        let Some(blur) = self.forward.operator.downcast::<ImageBlur>() else {
            return refuse("an image behind a matrix has one prior, on its steps");
        };
        let has_smooth = match spec.prior.signal.as_deref() {
            Some([SignalPart::Spikes]) if spec.component.is_empty() => false,
            Some([SignalPart::Smooth, SignalPart::Spikes]) if spec.component.is_empty() => true,
            _ => {
                return refuse(
                    "an image can be made of `spikes`, or of `spikes,smooth`, and of no other parts",
                );
            }
        };
        if has_smooth && (self.columns.ncols() > 0 || !self.forward.family.parameters().is_empty()) {
            return refuse(
                "beside a background or a learned blur x cannot have a smooth part; use `spikes` and `background.kind=smooth`",
            );
        }
        let lines =
            Lines::new(self.forward, self.series, self.scales, true, !has_smooth && self.columns.is_empty());
        let mut components = vec![lines.signal.sources(spike_loss(blur))?];
        if has_smooth {
            let smooth = surface("smooth", Role::Signal, blur.grid().into(), spacing(blur), &lines.signal)?;
            components.push(smooth.with_constraint(spec.prior.constraint()));
        }
        match (&spec.background, &self.layout.data) {
            (Some(keys), &super::Grid::Image { rows, columns })
                if keys.kind == Some(BackgroundKind::Smooth) =>
            {
                unused("background", given!(keys, length), "an image")?;
                components.push(surface(
                    "background",
                    Role::Background,
                    [rows, columns],
                    spacing(blur),
                    &lines.data,
                )?);
            }
            _ => components.extend(Component::background(self.columns)),
        }
        Ok(components.into_iter().map(own_part).collect())
    }
}

/// Its stiffness is learned: from waves that the noise hides, to a change of the whole range between two knots.
fn surface(name: &str, role: Role, shape: [usize; 2], spacing: f64, sizes: &LineParts) -> Result<Component> {
    let most = |pixels: usize| (pixels / MOST_SPANS.0).clamp(MOST_SPANS.1, MOST_SPANS.2);
    let surface =
        Surface::new(shape, shape.map(|pixels| ((pixels as f64 / spacing) as usize).clamp(1, most(pixels))))?;
    let (low, high) =
        (0.01 * sizes.noise.powi(2) / sizes.points as f64, sizes.range[1].powi(2) * surface.columns() as f64);
    let prior = Prior::Shared(Hyperprior {
        law: Law::InverseGamma { shape: 1.0 },
        scale: Scale::LogUniform { low, high },
    });
    let waves = Transform::Line(Line::coefficients(surface.columns(), 1));
    Ok(Component::new(name, role, waves, prior)?.with_basis(Arc::new(surface))?)
}
