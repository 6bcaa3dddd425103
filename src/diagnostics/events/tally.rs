//! The draws of a sparse component, filed by point.

use std::ops::RangeInclusive;

use gibbous_samplers::model::{Component, Role, Shape};
use rayon::prelude::*;

use super::candidate::{Hit, stride};
use super::track::Track;
use super::{EventKind, peaks};
use crate::Result;
use crate::problem::Problem;
use crate::store::{Draws, Variable};

/// Every event of one kind in every draw.
pub(super) struct Tally {
    pub kind: EventKind,
    pub draws: usize,
    /// By rising point.
    hits: Vec<Hit>,
    /// Where each point's hits begin, and then where the last end.
    starts: Vec<usize>,
}

/// The kind of the events that a component is made of, if it is.
pub(super) fn kind_of(component: &Component) -> Option<EventKind> {
    match component.prior().sparsity().and(component.features())?.shape() {
        _ if component.role() == Role::Outliers => Some(EventKind::Outlier),
        Shape::Jumps => Some(EventKind::Jump),
        Shape::Kinks => Some(EventKind::Kink),
        Shape::Spikes => Some(EventKind::Spike),
        Shape::Peaks { .. } => Some(EventKind::Peak),
        Shape::Spline { .. } | Shape::Bumps { .. } => None,
    }
}

impl Tally {
    /// Of these components, which all have this kind and lie along this track.
    pub fn new(
        problem: &Problem,
        draws: &Draws,
        components: &[&Component],
        kind: EventKind,
        track: &Track,
    ) -> Result<Self> {
        let variables: Vec<_> =
            components.iter().map(|component| Variable::named(component.name())).collect();
        let marks: Vec<String> =
            components.iter().map(|component| format!("{}_marks", component.name())).collect();
        let mut wanted = variables.clone();
        if kind == EventKind::Peak {
            wanted.extend(marks.iter().map(|name| Variable::named(name)).chain([Variable::X]));
        }
        let mut usual = 0;
        draws.for_each_in(0, &variables, draws.draws(), |draw| {
            usual = variables.iter().map(|&variable| draw.nonzero(variable).count()).sum();
        })?;
        let stride = stride(draws, usual);
        let each = draws.draws().div_ceil(stride);
        let of_chain = |chain: usize| {
            let mut hits = Vec::new();
            draws.for_each_in(chain, &wanted, stride, |draw| {
                let number = (chain * each + draw.draw / stride) as u32;
                if kind == EventKind::Peak {
                    return hits.extend(peaks::hits(
                        problem,
                        track,
                        components.iter().zip(&marks),
                        draw,
                        number,
                    ));
                }
                for (component, &variable) in components.iter().zip(&variables) {
                    let events = draw.nonzero(variable).filter_map(|(index, coefficient)| {
                        let (point, unit) = site(problem, component, index, kind, track)?;
                        Some(Hit { draw: number, point: point as u32, size: coefficient * unit })
                    });
                    hits.extend(events);
                }
            })?;
            Ok(hits)
        };
        let chains = (0..draws.chains()).into_par_iter().map(of_chain).collect::<Result<Vec<_>>>()?;

        let mut starts = vec![0; track.points() + 1];
        chains.iter().flatten().for_each(|hit| starts[hit.point as usize + 1] += 1);
        (0..track.points()).for_each(|point| starts[point + 1] += starts[point]);
        let (mut hits, mut next) = (vec![Hit::default(); starts[track.points()]], starts.clone());
        for hit in chains.into_iter().flatten() {
            hits[next[hit.point as usize]] = hit;
            next[hit.point as usize] += 1;
        }
        Ok(Self { kind, draws: draws.chains() * each, hits, starts })
    }

    pub fn points(&self) -> usize {
        self.starts.len() - 1
    }

    pub fn at(&self, point: usize) -> &[Hit] {
        self.within(point..=point)
    }

    /// The range may reach past the end.
    pub fn within(&self, points: RangeInclusive<usize>) -> &[Hit] {
        &self.hits[self.starts[*points.start()]..self.starts[self.points().min(points.end() + 1)]]
    }

    /// At each point, the share of the draws that have an event larger than `size` there.
    pub fn shares_above(&self, size: f64) -> Vec<f64> {
        let count = |point: usize| self.at(point).iter().filter(|hit| hit.size.abs() > size).count();
        (0..self.points()).map(|point| (count(point) as f64 / self.draws as f64).min(1.0)).collect()
    }

    /// `curve` less the mean of these jumps.
    pub fn levelled(&self, curve: &[f64]) -> Vec<f64> {
        let mut level = 0.0;
        let less = |(point, value): (usize, &f64)| {
            level += self.at(point).iter().map(|hit| hit.size).sum::<f64>() / self.draws as f64;
            value - level
        };
        curve.iter().enumerate().map(less).collect()
    }
}

/// The point at which a coefficient's event is listed, and the size that a coefficient of 1 gives it.
fn site(
    problem: &Problem,
    component: &Component,
    index: usize,
    kind: EventKind,
    track: &Track,
) -> Option<(usize, f64)> {
    let features = component.features()?;
    let site = index.checked_sub(features.free().len())?;
    let padding = if component.role() == Role::Signal { problem.layout().visible[0] } else { 0 };
    let padded = features.point(site);
    let point = padded.checked_sub(padding)?;
    let shown = track.shown_at(kind, point)?;
    let unit = match kind {
        EventKind::Jump | EventKind::Outlier => 1.0,
        EventKind::Spike | EventKind::Peak => track.cell(point),
        EventKind::Kink => {
            let steps = features.position(padded + 1) - features.position(padded);
            // Repeated rows have no step between them.
            if steps > 0.0 { steps / track.step(point) } else { (track.points() - 1) as f64 / track.length() }
        }
    };
    Some((shown, unit * features.gain(site)))
}
