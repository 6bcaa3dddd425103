//! The shape of a peak: a pseudo-Voigt core, smeared to one side by an exponential.
//!
//! That covers a spectrum's Gaussian and Lorentzian lines, and the tailing or fronting peaks of a chromatogram.

use rand::RngExt;

use crate::segment::Segment;
use crate::simd::vectorised;
use crate::stream::Stream;
use crate::variate::math;

/// The core is tapered to 0 at this many of its widths.
const REACH: f64 = 10.0;
/// The tail is cut where it has fallen by this many factors of e.
const TAIL_REACH: f64 = 11.0;
/// The greatest share of the width that the tail may have.
const LONGEST_TAIL: f64 = 0.97;
/// A narrower core would fall between the points.
const NARROWEST_CORE: f64 = 0.4;
/// The square of a Gaussian's half width at half height, in standard deviations: `2 ln 2`.
const SQUARED_HALF_WIDTH: f64 = 1.386_294_361_119_890_6;

/// All of these are uniform under the prior, but for the width, whose logarithm is.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Peak {
    /// Its centre of mass, as a fractional index of a point.
    pub centre: f64,
    /// Its standard deviation in points, but for the wings.
    pub width: f64,
    /// From −1 to 1, and about half its skewness.
    pub skew: f64,
    /// From 0 to 1. Its fourth power is the Lorentzian share of the core's height.
    pub wings: f64,
}

impl Peak {
    /// How many numbers describe one.
    pub(crate) const MARKS: usize = 4;

    pub(crate) fn marks(self) -> [f64; Self::MARKS] {
        [self.centre, self.width, self.skew, self.wings]
    }

    pub(crate) fn of_marks([centre, width, skew, wings]: [f64; Self::MARKS]) -> Self {
        Self { centre, width, skew, wings }
    }

    /// From the prior, with its centre within half a step of `site`.
    pub(crate) fn draw(site: usize, [narrowest, widest]: [f64; 2], rng: &mut Stream) -> Self {
        let [along, wide, skew, wings]: [f64; Self::MARKS] = rng.random();
        let (centre, width) = (site as f64 + along - 0.5, narrowest * (widest / narrowest).powf(wide));
        Self { centre, width, skew: 2.0 * skew - 1.0, wings }
    }

    /// Another, by these steps in the coordinates in which the prior is uniform.
    pub(crate) fn moved(self, [along, wider, skew, wings]: [f64; Self::MARKS]) -> Self {
        let (centre, width) = (self.centre + along, self.width * wider.exp());
        Self { centre, width, skew: self.skew + skew, wings: self.wings + wings }
    }

    /// The point that it belongs to, among this many. `None` if the prior rules it out.
    pub(crate) fn site(self, points: usize, [narrowest, widest]: [f64; 2]) -> Option<usize> {
        let allowed = (narrowest..=widest).contains(&self.width)
            && self.skew.abs() <= 1.0
            && (0.0..=1.0).contains(&self.wings)
            && (0.0..points as f64).contains(&(self.centre + 0.5));
        allowed.then_some((self.centre + 0.5) as usize)
    }

    /// Its values on a line of this many points. Without skew its height is 1, and skew keeps its area.
    pub fn profile(self, points: usize) -> Segment {
        let tail = LONGEST_TAIL * self.width * self.skew.abs().cbrt();
        let core = ((self.width - tail) * (self.width + tail)).sqrt().max(NARROWEST_CORE);
        // A geometric law with this mean has the tail's variance.
        let delay = (0.25 + tail * tail).sqrt() - 0.5;
        let (kept, middle) = (delay / (1.0 + delay), self.centre - delay.copysign(self.skew));
        let beyond = -TAIL_REACH / kept.ln();
        let [before, after] = if self.skew < 0.0 { [beyond, 0.0] } else { [0.0, beyond] };
        let first = (middle - REACH * core - before).ceil();
        let count = (middle + REACH * core + after - first) as usize + 1;

        let (lorentzian, height) = (self.wings.powi(4), self.width / core);
        let mut values: Vec<f64> =
            (0..count as u32).map(|k| (first - middle + f64::from(k)) / core).collect();
        vectorised(
            #[inline(always)]
            || {
                for value in &mut values {
                    let square = *value * *value;
                    let taper = (1.0 - square / (REACH * REACH)).max(0.0);
                    let bell = math::exp((-0.5 * square).max(-60.0)) * f64::from(taper > 0.0);
                    let wing = taper * taper * SQUARED_HALF_WIDTH / (SQUARED_HALF_WIDTH + square);
                    *value = height * (bell + lorentzian * (wing - bell));
                }
            },
        );
        if self.skew < 0.0 {
            values.reverse();
            smear(&mut values, kept);
            values.reverse();
        } else {
            smear(&mut values, kept);
        }
        values.drain(..(-first as usize).min(count));
        let first = (first as usize).min(points);
        values.truncate(points - first);
        Segment { first, values }
    }
}

/// Each value keeps this share of the one before. Four go at once, since each would otherwise wait for the last.
fn smear(values: &mut [f64], kept: f64) {
    let ((fours, rest), mut last) = (values.as_chunks_mut::<4>(), 0.0);
    let powers = [1, 2, 3, 4].map(|power| kept.powi(power));
    for four in fours {
        let mut own = four.map(|value| (1.0 - kept) * value);
        (1..4).for_each(|k| own[k] += kept * own[k - 1]);
        *four = std::array::from_fn(|k| own[k] + powers[k] * last);
        last = four[3];
    }
    for value in rest {
        last = kept * last + (1.0 - kept) * *value;
        *value = last;
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn skew_keeps_the_area_the_centre_and_the_width(
            centre in 900.0..901.0f64,
            width in 4.0..40.0f64,
            skew in -1.0..1.0f64,
        ) {
            let profile = Peak { centre, width, skew, wings: 0.0 }.profile(2000);
            let terms = || profile.range().zip(&profile.values);
            let moment = |power| terms().map(|(j, value)| value * ((j as f64 - centre) / width).powi(power)).sum::<f64>();
            let [area, mean, variance] = [0, 1, 2].map(|power| moment(power) / (width * std::f64::consts::TAU.sqrt()));
            prop_assert!((area - 1.0).abs() < 1e-4 && mean.abs() < 1e-3 && (variance - 1.0).abs() < 3e-3);
            prop_assert!(moment(3) * skew >= 0.0);
        }

        #[test]
        fn the_ends_of_the_line_only_cut_it(centre in -0.5..9.5f64, width in 0.5..9.0f64, skew in -1.0..1.0f64) {
            let peak = Peak { centre, width, skew, wings: 0.7 };
            let (cut, whole) = (peak.profile(10), Peak { centre: centre + 500.0, ..peak }.profile(1000));
            for (j, value) in cut.range().zip(&cut.values) {
                prop_assert!((value - whole.values[j + 500 - whole.first]).abs() < 1e-9);
            }
            prop_assert_eq!(cut.range(), whole.first.max(500) - 500..whole.range().end.min(510) - 500);
        }
    }
}
