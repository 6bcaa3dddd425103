//! Finds the events of a problem, from its sparse components or else from the increments of x.

use gibbous_samplers::mixing::Statistics;
use gibbous_samplers::model::Role;

use super::candidate::{Candidate, Hit, once_each, with_outliers};
use super::tally::{Tally, kind_of};
use super::track::Track;
use super::{Event, EventKind, Events, intervals, rules, stars};
use crate::Result;
use crate::diagnostics::jumps::Increments;
use crate::diagnostics::{Jumps, SummarySettings};
use crate::problem::{Grid, Problem};
use crate::store::Draws;

/// The events, and the same jumps point by point. `x` are the statistics of each point.
pub(in crate::diagnostics) fn search(
    problem: &Problem,
    draws: &Draws,
    x: &[Statistics],
    settings: SummarySettings,
) -> Result<(Events, Option<Jumps>)> {
    if let Grid::Image { rows, columns } = problem.layout().grid
        && problem.model().has_sources()
    {
        let events =
            (!settings.prior).then(|| stars::search(problem, draws, [rows, columns], settings.level));
        return Ok((events.transpose()?.unwrap_or_default(), None));
    }
    let increments = Increments::of(problem, x, settings.jump_size)?;
    let mut events = Events::default();
    let (Some(signal), Some(increments)) = (Track::of_signal(problem, x), &increments) else {
        return Ok((
            events,
            increments.map(|increments| increments.jumps(draws)).transpose()?.map(|found| found.0),
        ));
    };
    let tallies = tallies_along(problem, draws, &signal, true)?;
    let (mut jumps, leanings) = match tallies.iter().find(|tally| tally.kind == EventKind::Jump) {
        Some(tally) => (Jumps::of_steps(increments.size, tally.shares_above(increments.size)), None),
        None => increments.jumps(draws).map(|(jumps, leanings)| (jumps, Some(leanings)))?,
    };
    // Draws from the prior have events everywhere and nowhere.
    if settings.prior {
        return Ok((events, Some(jumps)));
    }

    let mut candidates = among(&tallies, &signal, settings.jump_size);
    events.sought = tallies.iter().map(|tally| tally.kind).collect();
    events.least_size = settings.jump_size.filter(|_| leanings.is_none());
    if let Some(leanings) = leanings.filter(|_| problem.has_plain_increments()) {
        let kind = increments.event_kind();
        candidates.extend(tidied(increments.groups(draws, &leanings)?, &signal, increments.size));
        events.sought.insert(0, kind);
        events.least_size = Some(increments.size);
    }
    let candidates = listed(candidates, &signal);
    events.list = candidates.iter().map(|candidate| Event::new(candidate, &signal, settings.level)).collect();
    let kind = increments.event_kind();
    let own = candidates.iter().zip(&events.list).filter(|(candidate, _)| candidate.kind == kind);
    jumps.set_groups(
        own.map(|(candidate, event)| (candidate, event, unit(kind, &signal, event.point))),
        &events,
    );

    if problem.model().components().iter().any(|one| one.role() != Role::Signal && kind_of(one).is_some())
        && let Some(data) = Track::of_data(problem)
    {
        let candidates = among(&tallies_along(problem, draws, &data, false)?, &data, settings.jump_size);
        events.join(listed(candidates, &data).iter().map(|one| Event::new(one, &data, settings.level)));
    }
    Ok((events, Some(jumps)))
}

/// One for each kind among the sparse components of the signal, or among the others.
fn tallies_along(problem: &Problem, draws: &Draws, track: &Track, signal: bool) -> Result<Vec<Tally>> {
    let tally = |kind: EventKind| {
        let all = problem.model().components().iter();
        let own: Vec<_> =
            all.filter(|one| (one.role() == Role::Signal) == signal && kind_of(one) == Some(kind)).collect();
        (!own.is_empty()).then(|| Tally::new(problem, draws, &own, kind, track))
    };
    // Among lifetimes, a draw's ripples are no features of the distribution.
    let is_sought = |&kind: &EventKind| !(kind == EventKind::Peak && problem.spec().has_lifetimes());
    EventKind::ALL.into_iter().filter(is_sought).filter_map(tally).collect()
}

/// The candidates that matter.
fn among(tallies: &[Tally], track: &Track, jump_size: Option<f64>) -> Vec<Candidate> {
    let least = |point: usize| jump_size.unwrap_or_else(|| rules::least_jump(track, point));
    let (mut found, mut curve) = (Vec::new(), track.curve.clone());
    for tally in tallies {
        let candidates = intervals::candidates(tally, rules::reach(tally.kind, track));
        match tally.kind {
            EventKind::Jump => {
                let large = |jump: Candidate| {
                    let least = least(jump.point());
                    jump.revised(|hit| (hit.size.abs() > least).then_some(hit))
                };
                found.extend(with_outliers(candidates.into_iter().filter_map(large).collect(), track, least));
                curve = tally.levelled(&curve);
            }
            EventKind::Kink => found.extend(candidates.into_iter().filter(|kink| {
                let (point, [first, last]) = (kink.point(), kink.between);
                rules::kink_matters(track, &curve, point, kink.sign(), |reach| {
                    let around =
                        tally.within(first.min(point.saturating_sub(reach))..=last.max(point + reach));
                    (around.len() - tally.within(first..=last).len()) as f64 / tally.draws as f64
                })
            })),
            EventKind::Spike | EventKind::Peak | EventKind::Outlier => found.extend(candidates),
        }
    }
    found
}

/// Turns groups of increments into events. A jump must pass the `least` size.
fn tidied(groups: Vec<Candidate>, track: &Track, least: f64) -> Vec<Candidate> {
    let placed = groups.into_iter().filter_map(|group| {
        let kind = group.kind;
        group.revised(|hit| {
            let point = (hit.point as usize).checked_sub(usize::from(kind == EventKind::Kink))?;
            let size = hit.size * unit(kind, track, point);
            Some(Hit { point: track.shown_at(kind, point)? as u32, size, ..hit })
        })
    });
    let mut found = with_outliers(placed.collect(), track, |_| least);
    found.retain(|one| one.kind != EventKind::Jump || !rules::is_slope(track, one.between, one.mean_size()));
    found
}

/// The size of the event that an increment of 1 makes.
fn unit(kind: EventKind, track: &Track, point: usize) -> f64 {
    match kind {
        EventKind::Spike | EventKind::Peak => track.cell(point),
        EventKind::Kink => 1.0 / track.step(point),
        EventKind::Jump | EventKind::Outlier => 1.0,
    }
}

/// Those that go in the table, by rising point.
fn listed(mut candidates: Vec<Candidate>, track: &Track) -> Vec<Candidate> {
    candidates.retain(|candidate| candidate.probability() >= rules::LISTED);
    once_each(candidates, rules::reach(EventKind::Jump, track)[0])
}
