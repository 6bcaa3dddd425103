//! The usual parts of a line, with priors that follow from a few sizes in the data.
//!
//! The constants were set on the `shapes`, `series` and `noise` trials. Each scale is learned between wide bounds, so
//! a part that the data do not need dies away.

use std::f64::consts::PI;
use std::ops::Range;
use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Component, Features, Hyperprior, Law, Line, Prior, Role, Scale, Shape, Sparsity, Transform};
use crate::error::Result;
use crate::operator::{Banded, Operator};

/// The odds of a first event are low, so that a kind which the signal lacks stays out of it altogether.
const JUMPS: Sparsity = Sparsity { first: 0.2, further: 0.25 };
const KINKS: Sparsity = Sparsity { first: 0.3, further: 0.3 };
/// Spikes are asked for only where there are some, and often many.
const SPIKES: Sparsity = Sparsity { first: 1.0, further: 0.7 };
const OUTLIERS: Sparsity = Sparsity { first: 0.03, further: 0.2 };
/// A row of bumps can draw any wave, so each must earn its place clearly.
const BUMPS: Sparsity = Sparsity { first: 0.03, further: 0.07 };
/// An event's size is Student-t with this many degrees of freedom. A kink's and a bump's have more, to keep out huge ones.
const TAILS: (f64, f64, f64) = (2.0, 8.0, 50.0);
/// The most that the scale of bumps may be, in ranges. Taller ones would draw a wave, with the spline cancelling their feet.
const TALLEST_BUMP: f64 = 0.4;
/// Events have a scale of at least this share of the range. Smaller ones are still found where they are clear.
const LEAST_EVENT: f64 = 0.1;
/// The bounds on the scale of kinks, in ranges over the whole length.
const KINK_SCALES: (f64, f64) = (6.0, 30.0);
/// On a long line that scale may rise until a slope crosses the range in this many spacings of the knots. Steeper
/// kinks would draw a short burst as well as jumps do, and chains seldom pass between the two.
const STEEPEST_KINK: f64 = 60.0;
/// A bump is at least as wide as the resolution, since a box would pass for a narrower one. Beyond this many spacings
/// of the knots, the spline draws it well.
const WIDEST_BUMP: f64 = 4.0;
/// With no blur it is at least this many points wide, so that an outlier does not pass for one.
const NARROWEST_BUMP: f64 = 1.2;
/// Sources have a scale of at least this many times the noise, if that is less than other events have.
const LEAST_SOURCE: f64 = 10.0;
/// A peak's width in points is at least this. It is at most this share of the line, but that lies within these bounds.
const NARROWEST_PEAK: f64 = 0.7;
const WIDEST_PEAK: (f64, f64, f64) = (0.05, 4.0, 250.0);
/// Decays hardly tell a peak's shape, and chains pass slowly between a broad one and two others. A row of narrow ones
/// draws the same, and mixes many times as fast.
const WIDEST_AMONG_LIFETIMES: (f64, f64, f64) = (0.02, 1.0, 250.0);
/// The spline's variance is shared by this many knots, and scatters from cell to cell by this much in its logarithm.
const CELL: (usize, f64) = (12, 4.0);
/// Knots lie at least this many points apart, so that the spline cannot follow white noise.
const CLOSEST_KNOTS: f64 = 2.0;
/// The spline resolves what the operator passes at this share of the noise.
const FAINTEST: f64 = 0.3;
/// For the sake of time, at most this many knots lie under a kernel, or along a whole line if the operator has no band.
const MOST_KNOTS: (f64, f64) = (48.0, 150.0);
/// A smooth background has this many knots, or more if they would be further apart than this many points. Under
/// sources it has at most this many.
const BACKGROUND_KNOTS: (f64, f64, f64) = (40.0, 200.0, 250.0);
/// The scatter of a season's log variance from one harmonic to another.
const HARMONIC_SCATTER: f64 = 2.0;

/// A line, and the sizes of what lies along it: of x for the signal's parts, and of the data for the others.
#[derive(Clone, Copy, Debug)]
pub struct LineParts<'a> {
    pub points: usize,
    /// Rising, unless the points are evenly spaced.
    pub positions: Option<&'a [f64]>,
    /// The range of most of the values, and that of all of them.
    pub range: [f64; 2],
    /// Roughly the standard deviation of the noise.
    pub noise: f64,
    /// The finest detail that the data tell, in points, from [`LineParts::resolution`]. It is 1 with no blur.
    pub resolution: f64,
    /// Whether the data's errors differ widely in size, as those of counts do.
    pub uneven_errors: bool,
}

/// Which of the level (0) and the slope (1) have a flat prior, and are not yet held by a part.
pub type Free = Range<usize>;

impl LineParts<'_> {
    /// The spacing at which a spline holds all that data of this `range` and `noise` can tell of x.
    pub fn resolution(operator: &dyn Operator, range: f64, noise: f64) -> f64 {
        const FREQUENCIES: i32 = 130;
        let (m, n) = (operator.rows(), operator.columns());
        let (mut datum, mut row) = (vec![0.0; m], vec![0.0; n]);
        datum[m / 2] = 1.0;
        operator.adjoint(&datum, &mut row);
        let weights = || row.iter().enumerate().filter(|(_, weight)| **weight != 0.0);
        let least =
            FAINTEST * (noise / range).min(0.03) * weights().map(|(_, weight)| weight.abs()).sum::<f64>();
        let passes = |&spacing: &f64| {
            let turn = |j: usize| (PI * j as f64 / spacing).sin_cos();
            let sum = weights().fold((0.0, 0.0), |sum, (j, weight)| {
                (sum.0 + weight * turn(j).0, sum.1 + weight * turn(j).1)
            });
            sum.0.hypot(sum.1) >= least
        };
        let finest = (0..FREQUENCIES).map(|k| 1.07f64.powi(k)).find(passes).unwrap_or(1.0);
        let affordable = operator.downcast::<Banded>().map_or(n as f64 / MOST_KNOTS.1, |band| {
            // A grid may be finer than the data, or run on beyond them, and knots there would all share one block.
            let seen = band
                .row(m - 1)
                .0
                .end
                .saturating_sub(band.row(0).0.start)
                .saturating_sub(band.width().saturating_sub(1));
            let unseen = n.saturating_sub(seen + band.width());
            (band.width() as f64 / MOST_KNOTS.0).max(seen as f64 / m as f64).max(unseen as f64 / MOST_KNOTS.1)
        });
        finest.max(affordable).min((n as f64 / 8.0).max(1.0))
    }

    /// Features of this shape on the line, which take what they can hold of `free`.
    pub fn features(&self, shape: Shape, free: &mut Free) -> Result<Features> {
        Ok(Features::new(shape, self.points, self.positions)?.holding(free))
    }

    pub fn jumps(&self, free: &mut Free) -> Result<Component> {
        events("jumps", Role::Signal, self.features(Shape::Jumps, free)?, JUMPS, self.event_scales(1.0))
    }

    pub fn kinks(&self, free: &mut Free) -> Result<Component> {
        let per_length = self.range.map(|range| range / self.points as f64);
        let greatest = (KINK_SCALES.1 * per_length[1])
            .max(self.range[1] / (STEEPEST_KINK * self.spacing() * self.usual_step()));
        events(
            "kinks",
            Role::Signal,
            self.features(Shape::Kinks, free)?,
            KINKS,
            [KINK_SCALES.0 * per_length[0], greatest],
        )
    }

    /// A blur lowers a spike by about the resolution.
    pub fn spikes(&self) -> Result<Component> {
        events(
            "spikes",
            Role::Signal,
            self.features(Shape::Spikes, &mut (0..0))?,
            SPIKES,
            self.event_scales(2.5 * self.resolution),
        )
    }

    /// Spikes that are positive. The operator passes one of them this many times less well than a step.
    pub fn sources(&self, loss: f64) -> Result<Component> {
        self.positive("spikes", Shape::Spikes, self.source_scales(loss))
    }

    /// Likewise. Among `lifetimes` they are narrow.
    pub fn peaks(&self, loss: f64, lifetimes: bool) -> Result<Component> {
        let (share, least, most) = if lifetimes { WIDEST_AMONG_LIFETIMES } else { WIDEST_PEAK };
        let widths = [NARROWEST_PEAK, (self.points as f64 * share).clamp(least, most)];
        let scales = [self.source_scales(1.0)[0], self.source_scales(loss)[1]];
        self.positive("peaks", Shape::Peaks { widths }, scales)
    }

    fn positive(&self, name: &str, shape: Shape, scales: [f64; 2]) -> Result<Component> {
        let sources = events(name, Role::Signal, self.features(shape, &mut (0..0))?, SPIKES, scales)?;
        Ok(sources.positive())
    }

    /// The range may be nearly all baseline, so sources may be far smaller than other events.
    fn source_scales(&self, loss: f64) -> [f64; 2] {
        [(LEAST_EVENT * self.range[0]).min(LEAST_SOURCE * self.noise) * loss, self.range[1] * loss]
    }

    pub fn outliers(&self) -> Result<Component> {
        events(
            "outliers",
            Role::Outliers,
            self.features(Shape::Spikes, &mut (0..0))?,
            OUTLIERS,
            self.event_scales(1.0),
        )
    }

    /// A spline that may be rougher in some stretches, and under a blur also bumps. There a lone hump costs the
    /// spline so much that, without them, it would be drawn as a few jumps. So it does under uneven errors, where a
    /// peak's large ones would let it pass for kinks and outliers.
    pub fn smooth(&self, free: &mut Free) -> Result<Vec<Component>> {
        let hyperprior = Hyperprior {
            law: Law::LogNormal { std_dev: CELL.1 },
            scale: self.curvature_scale(self.spacing()),
        };
        let (spline, prior) = (self.spline(self.spacing(), free)?, Prior::Cells { hyperprior, size: CELL.0 });
        let mut components = vec![Component::of_features("smooth", Role::Signal, spline, prior)?];
        if self.resolution > 1.0 || self.uneven_errors {
            let narrowest = if self.resolution > 1.0 { self.resolution } else { NARROWEST_BUMP };
            let widths = [narrowest, WIDEST_BUMP * self.spacing()].map(|points| points * self.usual_step());
            let bumps = self.features(Shape::Bumps { widths }, &mut (0..0))?;
            components.push(events("bumps", Role::Signal, bumps, BUMPS, self.event_scales(TALLEST_BUMP))?);
        }
        Ok(components)
    }

    /// A spline that follows nothing much shorter than `length` points. Without a length its stiffness is learned.
    /// It then has fewer knots on a long line if it is to lie `under_sources`.
    pub fn background(&self, length: Option<f64>, under_sources: bool, free: &mut Free) -> Result<Component> {
        let closest = if under_sources { self.points as f64 / BACKGROUND_KNOTS.2 } else { 0.0 };
        let usual = (self.points as f64 / BACKGROUND_KNOTS.0)
            .min(BACKGROUND_KNOTS.1)
            .max(2.0 * self.spacing())
            .max(closest);
        let spline = self.spline(length.map_or(usual, |length| (0.5 * length).max(1.0)), free)?;
        let prior = match length {
            Some(length) => Prior::Fixed(vec![20.0 * self.range[0].powi(2) / length.powi(5); spline.sites()]),
            None => Prior::Shared(Hyperprior {
                law: Law::InverseGamma { shape: 1.0 },
                scale: self.curvature_scale(usual),
            }),
        };
        Component::of_features("background", Role::Background, spline, prior)
    }

    /// A repeating pattern, from the cosine and the sine of each of its harmonics as adjacent columns.
    pub fn season(&self, name: &str, harmonics: DMatrix<f64>) -> Result<Component> {
        let scale = Scale::LogUniform {
            low: 0.1 * self.noise.powi(2) / self.points as f64,
            high: self.range[1].powi(2),
        };
        let prior = Prior::Cells {
            hyperprior: Hyperprior { law: Law::LogNormal { std_dev: HARMONIC_SCATTER }, scale },
            size: 2,
        };
        let coefficients = Transform::Line(Line::coefficients(harmonics.ncols(), 0));
        Component::new(name, Role::Background, coefficients, prior)?.with_basis(Arc::new(harmonics))
    }

    /// Of the smooth part's knots, in points.
    fn spacing(&self) -> f64 {
        self.resolution.max(CLOSEST_KNOTS)
    }

    /// The median step, in the mean steps that features are measured in. A long gap makes it small.
    fn usual_step(&self) -> f64 {
        let Some(positions @ [first, .., last]) = self.positions.filter(|all| all.first() < all.last())
        else {
            return 1.0;
        };
        let mut steps: Vec<f64> =
            positions.windows(2).map(|pair| pair[1] - pair[0]).filter(|&step| step > 0.0).collect();
        let middle = steps.len() / 2;
        *steps.select_nth_unstable_by(middle, f64::total_cmp).1 * (positions.len() - 1) as f64
            / (last - first)
    }

    fn spline(&self, spacing: f64, free: &mut Free) -> Result<Features> {
        let knots = (0..)
            .map(|k| (f64::from(k) * spacing).round() as usize)
            .take_while(|&knot| knot == 0 || knot + 1 < self.points);
        self.features(Shape::Spline { knots: knots.collect() }, free)
    }

    /// From a curve that the noise hides along the whole line, to one that crosses the range between two knots.
    fn curvature_scale(&self, spacing: f64) -> Scale {
        let low = 0.1 * self.noise.powi(2) / (self.points as f64).powi(6);
        Scale::LogUniform {
            low,
            high: (self.range[1].powi(2) / (spacing * self.usual_step()).powi(5)).max(1e3 * low),
        }
    }

    fn event_scales(&self, headroom: f64) -> [f64; 2] {
        [LEAST_EVENT * self.range[0], headroom * self.range[1]]
    }
}

fn events(
    name: &str,
    role: Role,
    features: Features,
    sparsity: Sparsity,
    [least, greatest]: [f64; 2],
) -> Result<Component> {
    let freedom = match features.shape() {
        Shape::Kinks => TAILS.1,
        Shape::Bumps { .. } => TAILS.2,
        _ => TAILS.0,
    };
    let shape = 0.5 * freedom;
    let scale = Scale::LogUniform { low: shape * least.powi(2), high: shape * greatest.powi(2) };
    let slab = Hyperprior { law: Law::InverseGamma { shape }, scale };
    Component::of_features(name, role, features, Prior::Sparse { slab, sparsity })
}
