//! Which changes count as events. The constants were set on the `shapes`, `series` and change-point trials.

use super::EventKind;
use super::track::Track;

/// An event is listed from this probability.
pub(super) const LISTED: f64 = 0.1;
/// From this one it is named in words, and no neighbour's interval may take it in.
pub(super) const PROBABLE: f64 = 0.5;

/// A jump's or kink's interval reaches this many points either side, plus the blur's width.
const NEAR: usize = 2;
/// Events of one kind and sign within this many points are one change, which fell between samples.
pub(super) const ADJACENT: usize = 1;
/// If its place is uncertain, it may reach this share of the length.
const FAR: f64 = 0.02;
/// An interval stops growing once this share of the draws has an event in it,
pub(super) const FULL: f64 = 0.99;
/// or when its last doubling has multiplied that share by less than this.
pub(super) const LEAST_GROWTH: f64 = 1.05;
/// One side stops when this share of the draws has a second event in it, which may be a probable one.
pub(super) const SECOND_EVENT: f64 = 0.1;

/// A jump matters if it is this share of the curve's range, or this many times the scatter of the data's differences.
const JUMP_SHARE: f64 = 0.08;
const JUMP_SCATTERS: f64 = 8.0;
/// That scatter is taken over this many data either side.
const SCATTER_REACH: usize = 25;

/// A kink matters if its corner lies this share of the range from the chord over this share of the length either side.
const KINK_SHARE: f64 = 0.08;
const KINK_CHORD: f64 = 0.1;
/// So does one with fewer than this many others under a chord of at most this many points either side, if its corner
/// lies this many scatters from that chord.
const KINK_COMPANY: f64 = 0.5;
const LONE_CHORD: usize = 50;
const KINK_SCATTERS: f64 = 8.0;

/// Under a single prior, a step is part of a slope if the curve goes on by this share of it on both sides, or by
/// that share on one, within this many times its near reach.
const SLOPE_BOTH_SIDES: f64 = 0.15;
const SLOPE_ONE_SIDE: f64 = 0.5;
const SLOPE_REACH: usize = 2;
/// So is a group of steps that makes less than this share of its change within this many points of the largest.
pub(in crate::diagnostics) const ABRUPT: (f64, usize) = (0.85, 2);

/// How many points either side an event's interval takes in for certain, and at most.
pub(super) fn reach(kind: EventKind, track: &Track) -> [usize; 2] {
    match kind {
        EventKind::Outlier => [0; 2],
        EventKind::Spike => [track.blur; 2],
        EventKind::Jump | EventKind::Kink | EventKind::Peak => {
            let near = NEAR + track.blur;
            [near, near.max((FAR * track.points() as f64).round() as usize)]
        }
    }
}

pub(super) fn least_jump(track: &Track, point: usize) -> f64 {
    (JUMP_SHARE * track.range).min(JUMP_SCATTERS * track.scatter(point, SCATTER_REACH))
}

/// `curve` is the mean without its jumps, and `others` gives the mean number of other kinks within a reach.
pub(super) fn kink_matters(
    track: &Track,
    curve: &[f64],
    point: usize,
    sign: f64,
    others: impl Fn(usize) -> f64,
) -> bool {
    let depth = |reach: usize| sign * track.below_chord(curve, point, reach);
    let chord = (KINK_CHORD * track.points() as f64).ceil() as usize;
    let lone = chord.min(LONE_CHORD);
    depth(chord) >= KINK_SHARE * track.range
        || others(lone) < KINK_COMPANY && depth(lone) >= KINK_SCATTERS * track.scatter(point, SCATTER_REACH)
}

/// Whether a step of this `size`, made of the increments `between` two points, is only part of a steep stretch.
/// A prior that knows nothing but jumps draws such a stretch as a flight of stairs.
pub(super) fn is_slope(track: &Track, between: [usize; 2], size: f64) -> bool {
    let [near, _] = reach(EventKind::Jump, track);
    let (curve, before, after) = (&track.curve, between[0].saturating_sub(1), between[1]);
    let flank = (SLOPE_REACH * near).max(after - before);
    let sides =
        [&curve[before.saturating_sub(flank)..=before], &curve[after..=(after + flank).min(curve.len() - 1)]];
    let [left, right] = sides.map(|side| (side[side.len() - 1] - side[0]) / size);
    // One sharp step beside it is another jump.
    let gradual = |side: &[f64], rise: f64| {
        let steepest = side.windows(2).map(|two| (two[1] - two[0]) / size).fold(0.0, f64::max);
        rise - steepest >= SLOPE_ONE_SIDE.max(steepest)
    };
    left.min(right) >= SLOPE_BOTH_SIDES || gradual(sides[0], left) || gradual(sides[1], right)
}
