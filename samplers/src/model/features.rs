//! A term that is a sum of features along a line: spikes, jumps, kinks, the pieces of a spline, bumps or peaks.
//!
//! A feature of order k at the point j is the truncated power `(t − t_j)₊^(k−1) / (k−1)!`: a jump at order 1, a
//! kink at order 2, and a change of curvature at order 3. Order 0 is the point j alone.

use std::ops::Range;

use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::Peak;
use crate::error::{Invalid, Result, require_positive};
use crate::segment::Segment;
use crate::stream::Stream;
use crate::variate::math;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case", deny_unknown_fields)]
pub enum Shape {
    Spikes,
    Jumps,
    Kinks,
    /// A quadratic spline, whose curvature is a random walk that steps at these rising points, the first being 0.
    Spline {
        knots: Vec<usize>,
    },
    /// Gaussian bells of height 1. Each has a centre within half a step of its point, and a width whose logarithm
    /// is uniform between these bounds, in mean steps.
    Bumps {
        widths: [f64; 2],
    },
    /// The same for [peaks](Peak), whose widths are in points.
    Peaks {
        widths: [f64; 2],
    },
}

/// The basis of a component. Its coefficients are the free level and slope, if it has them, and then one for each site.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Features {
    shape: Shape,
    points: usize,
    /// The points' positions in mean steps, from 0. Empty on an even grid.
    uneven: Vec<f64>,
    /// Which of the level (0) and the slope (1) it holds, with a flat prior.
    free: Range<usize>,
    /// Whether each feature's variance is in proportion to the step before it, as in a random walk.
    walks: bool,
}

/// A Gaussian bell.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bell {
    /// As a fractional index of a point.
    pub centre: f64,
    /// Its standard deviation, in mean steps.
    pub width: f64,
}

impl Features {
    /// A bell is cut at this many widths, and lowered so that it meets 0 there.
    pub(crate) const BELL_REACH: f64 = 4.0;

    /// On `points` points, which are evenly spaced unless their rising `positions` are given.
    pub fn new(shape: Shape, points: usize, positions: Option<&[f64]>) -> Result<Self> {
        let mut uneven = Vec::new();
        if let Some(positions @ [first, .., last]) = positions {
            let step = (last - first) / (positions.len() - 1) as f64;
            if positions.len() != points || !positions.is_sorted() || !step.is_normal() {
                return Err(Invalid::Positions.into());
            }
            uneven = positions.iter().map(|position| (position - first) / step).collect();
        }
        match &shape {
            Shape::Spline { knots } => {
                let rising = knots.first() == Some(&0) && knots.is_sorted_by(|a, b| a < b);
                if !rising || knots.last() >= Some(&points) {
                    return Err(Invalid::Positions.into());
                }
            }
            Shape::Bumps { widths: [narrowest, widest] } | Shape::Peaks { widths: [narrowest, widest] } => {
                require_positive("the least width of a bump", *narrowest)?;
                require_positive("the gap between the bounds of a bump's width", widest - narrowest)?;
            }
            _ => {}
        }
        Ok(Self { walks: matches!(shape, Shape::Spline { .. }), shape, points, uneven, free: 0..0 })
    }

    /// Makes jumps or kinks the steps of a random walk, as a spline's are, for a prior that has one at every site.
    pub fn walking(self) -> Self {
        Self { walks: self.order() > 0, ..self }
    }

    /// Gives it what it can hold of the level (0) and the slope (1) that are still `wanted`, and takes those out.
    pub fn holding(self, wanted: &mut Range<usize>) -> Self {
        let free = wanted.start..wanted.end.min(self.order()).min(2).min(self.points).max(wanted.start);
        wanted.start = free.end;
        Self { free, ..self }
    }

    pub fn shape(&self) -> &Shape {
        &self.shape
    }

    pub fn order(&self) -> usize {
        match self.shape {
            Shape::Spikes | Shape::Bumps { .. } | Shape::Peaks { .. } => 0,
            Shape::Jumps => 1,
            Shape::Kinks => 2,
            Shape::Spline { .. } => 3,
        }
    }

    pub fn points(&self) -> usize {
        self.points
    }

    /// The level, slope and curvature of a unit feature of this order, at `distance` beyond it.
    #[inline(always)]
    pub(crate) fn polynomial(order: usize, distance: f64) -> [f64; 3] {
        match order {
            0 => [0.0; 3],
            1 => [1.0, 0.0, 0.0],
            2 => [distance, 1.0, 0.0],
            _ => [0.5 * distance * distance, distance, 1.0],
        }
    }

    /// Which of the level (0) and the slope (1) come before its sites' coefficients.
    pub fn free(&self) -> Range<usize> {
        self.free.clone()
    }

    /// In mean steps.
    #[inline]
    pub fn position(&self, point: usize) -> f64 {
        self.uneven.get(point).copied().unwrap_or(point as f64)
    }

    /// A feature at the first point would repeat a free level or slope of the same order.
    fn first_point(&self) -> usize {
        usize::from(self.free.end == self.order() && !self.free.is_empty())
    }

    /// The number of places at which it may have a feature.
    pub fn sites(&self) -> usize {
        match &self.shape {
            Shape::Spline { knots } => knots.len(),
            // A kink at the last point would change nothing.
            Shape::Kinks => self.points.saturating_sub(self.first_point() + 1),
            _ => self.points - self.first_point(),
        }
    }

    /// The first point after a jump, the corner of a kink, or the point nearest a bump's centre.
    #[inline]
    pub fn point(&self, site: usize) -> usize {
        if let Shape::Spline { knots } = &self.shape { knots[site] } else { self.first_point() + site }
    }

    /// The size of the feature that a coefficient of 1 gives.
    ///
    /// A walk has a variance in proportion to length, so θ does not depend on the knots. That of a spline's
    /// curvature begins one whole length before the first point.
    pub fn gain(&self, site: usize) -> f64 {
        let length =
            |from: usize| (self.position(self.point(site)) - self.position(from)).max(f64::EPSILON).sqrt();
        match (site, &self.shape) {
            _ if !self.walks => 1.0,
            (0, Shape::Spline { .. }) => (self.points as f64).sqrt(),
            (_, Shape::Spline { knots }) => length(knots[site - 1]),
            _ => self.point(site).checked_sub(1).map_or(1.0, length),
        }
    }

    /// The number of marks: the centres of bumps or peaks, then their widths and any other numbers, each for every site.
    pub fn marks(&self) -> usize {
        match self.shape {
            Shape::Bumps { .. } => 2 * self.points,
            Shape::Peaks { .. } => Peak::MARKS * self.points,
            _ => 0,
        }
    }

    /// The centre and the width at a site, from the marks. `None` unless these are bumps or peaks.
    pub fn bell(&self, site: usize, marks: &[f64]) -> Option<Bell> {
        (self.marks() > 0).then(|| Bell { centre: marks[site], width: marks[self.points + site] })
    }

    /// The peak at a site, from the marks. `None` unless these are peaks.
    pub fn peak(&self, site: usize, marks: &[f64]) -> Option<Peak> {
        matches!(self.shape, Shape::Peaks { .. })
            .then(|| Peak::of_marks(std::array::from_fn(|k| marks[k * self.points + site])))
    }

    /// The values of the bump or the peak at a site, for a coefficient of 1.
    pub fn profile(&self, site: usize, marks: &[f64]) -> Option<Segment> {
        let peak = self.peak(site, marks).map(|peak| peak.profile(self.points));
        peak.or_else(|| self.bell(site, marks).map(|bell| self.bell_values(bell)))
    }

    /// Gives a site its `own` marks.
    pub(crate) fn set_marks(&self, site: usize, own: &[f64], marks: &mut [f64]) {
        own.iter().enumerate().for_each(|(k, &mark)| marks[k * self.points + site] = mark);
    }

    /// Gives a site any marks from their prior.
    pub(crate) fn draw_marks(&self, site: usize, marks: &mut [f64], rng: &mut Stream) {
        if let Shape::Peaks { widths } = self.shape {
            self.set_marks(site, &Peak::draw(site, widths, rng).marks(), marks);
        } else if let Some(Bell { centre, width }) = self.draw_bell(site, rng) {
            self.set_marks(site, &[centre, width], marks);
        }
    }

    /// A bump at a site, from the prior. `None` unless these are bumps.
    pub(crate) fn draw_bell(&self, site: usize, rng: &mut Stream) -> Option<Bell> {
        let Shape::Bumps { widths: [narrowest, widest] } = self.shape else { return None };
        let centre = site as f64 + rng.random::<f64>() - 0.5;
        Some(Bell { centre, width: narrowest * (widest / narrowest).powf(rng.random()) })
    }

    /// The points at which a bell is not 0, and its position.
    pub(crate) fn under(&self, bell: Bell) -> (Range<usize>, f64) {
        let nearest = (bell.centre.round() as usize).min(self.points - 1);
        let below = (bell.centre as usize).min(self.points.saturating_sub(2));
        let step = self.position((below + 1).min(self.points - 1)) - self.position(below);
        let middle = self.position(below) + (bell.centre - below as f64) * step;
        let [first, end] =
            [-Self::BELL_REACH, Self::BELL_REACH].map(|reach| match middle + reach * bell.width {
                edge if self.uneven.is_empty() => (edge.ceil() as usize).min(self.points),
                edge => self.uneven.partition_point(|&position| position < edge),
            });
        (first.min(nearest)..end.max(nearest + 1), middle)
    }

    pub(crate) fn bell_values(&self, bell: Bell) -> Segment {
        let (points, middle) = self.under(bell);
        let mut values: Vec<f64> = points.clone().map(|j| (self.position(j) - middle) / bell.width).collect();
        let floor = (-0.5 * Self::BELL_REACH.powi(2)).exp();
        crate::simd::vectorised(
            #[inline(always)]
            || values.iter_mut().for_each(|z| *z = (math::exp((-0.5 * *z * *z).max(-20.0)) - floor).max(0.0)),
        );
        Segment { first: points.start, values }
    }

    /// Adds the term that these `coefficients` and `marks` give to `out`.
    pub fn add_to(&self, coefficients: &[f64], marks: &[f64], out: &mut [f64]) {
        let (free, sizes) = coefficients.split_at(self.free.len());
        let features = sizes.iter().enumerate().filter(|(_, size)| **size != 0.0);
        let order = self.order();
        if order == 0 {
            for (site, size) in features {
                match self.profile(site, marks) {
                    Some(profile) => profile.add_to(*size, out),
                    None => out[site] += size,
                }
            }
            return;
        }
        // The level, slope and curvature at the point `from`.
        let (mut polynomial, mut from) = ([0.0; 3], 0);
        polynomial[self.free.clone()].copy_from_slice(free);
        let changes = features.map(|(site, size)| (self.point(site), size * self.gain(site)));
        for (point, change) in changes.chain([(self.points, 0.0)]) {
            let ([level, slope, curvature], origin) = (polynomial, self.position(from));
            let at = |distance: f64| level + distance * (slope + 0.5 * distance * curvature);
            (from..point).for_each(|j| out[j] += at(self.position(j) - origin));
            let distance = self.position(point) - origin;
            (polynomial, from) = ([at(distance), slope + distance * curvature, curvature], point);
            polynomial[order - 1] += change;
        }
    }
}
