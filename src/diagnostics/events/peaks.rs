//! The peaks of one draw as a user counts them: its maxima. The model may need several shapes to draw one.

use gibbous_samplers::model::Component;

use super::candidate::Hit;
use super::track::Track;
use crate::problem::Problem;
use crate::store::{Draw, Variable};

/// Each shape's area goes to the maximum of x that lies uphill from its own. The `components` come with the names of
/// their marks, and the draw has this `number`.
pub(super) fn hits<'a>(
    problem: &Problem,
    track: &Track,
    components: impl Iterator<Item = (&'a &'a Component, &'a String)>,
    draw: &Draw,
    number: u32,
) -> Vec<Hit> {
    let (padding, mut hits) = (problem.layout().visible[0], Vec::new());
    for (component, marks) in components {
        let (features, marks) = (component.features(), draw.get(Variable::named(marks)));
        for (site, height) in draw.nonzero(Variable::named(component.name())) {
            let Some(profile) = features.and_then(|features| features.profile(site, marks)) else { continue };
            let points = profile.range().map(|point| point.wrapping_sub(padding));
            let shown = points.zip(&profile.values).filter(|(point, _)| *point < track.points());
            let area: f64 = shown.clone().map(|(point, value)| value * track.cell(point)).sum();
            let top = shown.max_by(|a, b| a.1.total_cmp(b.1)).map(|(point, _)| summit(draw.x, point));
            hits.extend(top.map(|point| Hit { draw: number, point: point as u32, size: height * area }));
        }
    }
    hits.sort_by_key(|hit| hit.point);
    hits.dedup_by(|next, kept| {
        kept.size += if next.point == kept.point { next.size } else { 0.0 };
        next.point == kept.point
    });
    hits
}

fn summit(x: &[f64], mut point: usize) -> usize {
    let higher = |point: usize| {
        let beside =
            [point.wrapping_sub(1), point + 1].into_iter().filter(|&next| x.get(next) > Some(&x[point]));
        beside.max_by(|&a, &b| x[a].total_cmp(&x[b]))
    };
    while let Some(next) = higher(point) {
        point = next;
    }
    point
}
