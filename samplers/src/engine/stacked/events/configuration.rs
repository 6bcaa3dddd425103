//! The events in one window, and the Metropolis–Hastings step that replaces some of them (Green 1995).

use std::ops::Range;
use std::sync::Arc;

use rand::RngExt;

use crate::engine::stacked::regression::{Feature, Regression};
use crate::engine::stacked::responses::Bump;
use crate::engine::stacked::window::{Term, Window};
use crate::model::{Bell, Component, Features, Law, Model, Shape, Sparsity, State};
use crate::moves::metropolis::accepts;
use crate::stream::Stream;

/// A sparse component, as one window sees it.
pub(super) struct Kind<'a> {
    pub component: usize,
    pub features: &'a Features,
    pub channel: usize,
    sparsity: Sparsity,
    slab: &'a Law,
    theta_scale: f64,
    /// The number of its events along the whole line.
    count: usize,
    /// The points within which its events must lie, and the sites among them.
    pub points: Range<usize>,
    pub sites: Range<usize>,
    /// A site's index less its place. Places follow the rows of the data, so all kinds share them.
    pub offset: isize,
}

impl<'a> Kind<'a> {
    pub fn all(model: &'a Model, state: &State, regression: &Regression, blocks: &Range<usize>) -> Vec<Self> {
        let kind = |(index, component): (usize, &'a Component)| {
            let (sparsity, features) = (component.prior().sparsity()?, component.features()?);
            let active = &regression.components[index];
            let points = Window::points(regression, blocks, active.channel);
            let first = features.point(0);
            let [start, end] =
                [points.start, points.end].map(|point| point.saturating_sub(first).min(features.sites()));
            Some(Self {
                component: index,
                features,
                channel: active.channel,
                sparsity,
                slab: &component.prior().hyperprior()?.law,
                theta_scale: state.theta_scales[index],
                count: active.list.len(),
                points,
                sites: start..end,
                offset: point_less_row(regression, blocks, active.channel) - first as isize,
            })
        };
        model.components().iter().enumerate().filter_map(kind).collect()
    }

    /// The bounds on its widths, if its events are bumps.
    pub fn widths(&self) -> Option<[f64; 2]> {
        if let Shape::Bumps { widths } = self.features.shape() { Some(*widths) } else { None }
    }

    /// Whether a bump has a width within the bounds, and lies within the window.
    pub fn holds(&self, bell: Bell) -> bool {
        let (under, _) = self.features.under(bell);
        self.widths().is_some_and(|[narrowest, widest]| (narrowest..=widest).contains(&bell.width))
            && self.points.start <= under.start
            && under.end <= self.points.end
    }

    /// The log ratio of the prior, when so many of its events are `gone` and others have `come`.
    pub fn log_odds_of(&self, gone: usize, come: usize) -> f64 {
        self.sparsity.log_ratio(self.count, self.count + come - gone, self.features.sites())
    }

    /// `None` for a bump whose width is out of bounds, that does not lie within the window, or whose site is taken.
    pub fn feature(
        &self,
        regression: &Regression,
        candidate: &Candidate,
        rng: &mut Stream,
    ) -> Option<Feature> {
        let (features, site) = (self.features, (candidate.place + self.offset) as usize);
        let fresh = |rng: &mut Stream| self.theta_scale * self.slab.draw(rng) * features.gain(site).powi(2);
        let variance = candidate.variance.unwrap_or_else(|| fresh(rng));
        let mut feature = Feature {
            point: features.point(site),
            index: features.free().len() + site,
            variance,
            size: 0.0,
            bump: None,
        };
        if self.widths().is_some() {
            let bell = candidate.bell.or_else(|| features.draw_bell(site, rng))?;
            self.holds(bell).then_some(())?;
            // A bump that reaches beyond the window stays in the regression, and keeps its site.
            let staying = &regression.components[self.component];
            let near = staying.before(site.saturating_sub(staying.extent))..staying.before(site + 1);
            if staying.list[near].iter().any(|other| other.index == feature.index) {
                return None;
            }
            let (point, bump) = Bump::new(
                &regression.design.channels[self.channel].responses,
                bell,
                features.bell_values(bell),
            );
            (feature.point, feature.bump) = (point, Some(Arc::new(bump)));
        }
        Some(feature)
    }
}

/// How far a channel's points are ahead of the rows that see them best, in the middle of a window.
pub(super) fn point_less_row(regression: &Regression, blocks: &Range<usize>, channel: usize) -> isize {
    let Range { start, end } = *blocks;
    let row = (regression.design.boundaries[start] + regression.design.boundaries[end]) / 2;
    let responses = &regression.design.channels[channel].responses;
    ((responses.seen_before(row) + responses.passed_by(row)) / 2) as isize - row as isize
}

#[derive(Clone)]
pub(super) struct Event {
    pub kind: usize,
    pub place: isize,
    pub term: Term,
}

impl Event {
    pub fn bell(&self) -> Option<Bell> {
        self.term.feature.bump.as_ref().map(|bump| bump.bell)
    }

    /// The same event, `by` points further on.
    pub fn moved(&self, by: isize) -> Candidate {
        let bell = self.bell().map(|bell| Bell { centre: bell.centre + by as f64, ..bell });
        Candidate {
            kind: self.kind,
            place: self.place + by,
            variance: Some(self.term.feature.variance),
            bell,
        }
    }
}

/// An event to be proposed. What it lacks is drawn from the prior.
#[derive(Clone, Copy)]
pub(super) struct Candidate {
    pub kind: usize,
    pub place: isize,
    pub variance: Option<f64>,
    pub bell: Option<Bell>,
}

impl Candidate {
    pub fn new(kind: usize, place: isize) -> Self {
        Self { kind, place, variance: None, bell: None }
    }
}

/// Whether the new events must have no other between them, as they must if a run of events is to be chosen to undo the step.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Placing {
    Anywhere,
    InARun,
}

#[derive(Clone, Copy)]
pub(super) struct Outcome {
    pub log_ratio: f64,
    pub accepted: bool,
}

const IMPOSSIBLE: Outcome = Outcome { log_ratio: f64::NEG_INFINITY, accepted: false };

pub(super) struct Configuration<'a> {
    pub regression: &'a Regression,
    pub window: &'a mut Window,
    pub rng: &'a mut Stream,
    pub kinds: Vec<Kind<'a>>,
    /// By place, and then by kind.
    pub events: Vec<Event>,
    /// The features of the cells whose variances may change.
    pub knots: Vec<Term>,
    log_evidence: f64,
    proposal: Vec<Event>,
}

impl<'a> Configuration<'a> {
    /// With these events of each kind. [`Configuration::weigh`] must come before any step.
    pub fn new(
        regression: &'a Regression,
        window: &'a mut Window,
        kinds: Vec<Kind<'a>>,
        events: Vec<(usize, Feature)>,
        rng: &'a mut Stream,
    ) -> Self {
        let event = |(kind, feature): (usize, Feature)| {
            let Kind { component, features, offset, .. } = kinds[kind];
            let place = (feature.index - features.free().len()) as isize - offset;
            Event { kind, place, term: window.term(regression, component, feature) }
        };
        let mut events: Vec<Event> = events.into_iter().map(event).collect();
        events.sort_by_key(|event| (event.place, event.kind));
        Self {
            regression,
            window,
            rng,
            kinds,
            events,
            knots: Vec::new(),
            log_evidence: f64::NAN,
            proposal: Vec::new(),
        }
    }

    pub fn weigh(&mut self) {
        let terms = self.knots.iter().chain(self.events.iter().map(|event| &event.term));
        self.log_evidence = self.window.log_evidence(terms, self.regression.noise_variance);
    }

    /// Proposes to replace the events at `removed` by `added`, which must be in order, along with any change that
    /// has been made to the knots. `log_ratio` is that of all but the evidence and the events' prior.
    pub fn replace(
        &mut self,
        removed: Range<usize>,
        added: &[Candidate],
        mut log_ratio: f64,
        placing: Placing,
    ) -> Outcome {
        let (earlier, later) = (&self.events[..removed.start], &self.events[removed.end..]);
        let slot = |candidate: &Candidate| {
            let search = |events: &[Event]| {
                events
                    .binary_search_by_key(&(candidate.place, candidate.kind), |event| {
                        (event.place, event.kind)
                    })
                    .err()
            };
            let kind = &self.kinds[candidate.kind];
            usize::try_from(candidate.place + kind.offset).ok().filter(|site| kind.sites.contains(site))?;
            Some(search(earlier)? + search(later)?)
        };
        let possible = added.is_sorted_by(|a, b| (a.place, a.kind) < (b.place, b.kind))
            && added.iter().all(|one| {
                slot(one).is_some_and(|at| placing == Placing::Anywhere || Some(at) == slot(&added[0]))
            });
        if !possible || log_ratio.is_nan() {
            return IMPOSSIBLE;
        }
        self.proposal.clear();
        self.proposal.extend(earlier.iter().chain(later).cloned());
        let projected = self.window.projected();
        for candidate in added {
            let Some(feature) = self.kinds[candidate.kind].feature(self.regression, candidate, self.rng)
            else {
                self.window.truncate(projected);
                return IMPOSSIBLE;
            };
            let Candidate { kind, place, .. } = *candidate;
            let term = self.window.term(self.regression, self.kinds[kind].component, feature);
            let slot = self.proposal.partition_point(|event| (event.place, event.kind) < (place, kind));
            self.proposal.insert(slot, Event { kind, place, term });
        }
        let gone =
            |index: usize| self.events[removed.clone()].iter().filter(|event| event.kind == index).count();
        let come = |index: usize| added.iter().filter(|candidate| candidate.kind == index).count();
        for (index, kind) in self.kinds.iter().enumerate() {
            log_ratio += kind.log_odds_of(gone(index), come(index));
        }
        let terms = self.knots.iter().chain(self.proposal.iter().map(|event| &event.term));
        let log_evidence = self.window.log_evidence(terms, self.regression.noise_variance);
        log_ratio += log_evidence - self.log_evidence;
        let accepted = accepts(log_ratio, self.rng);
        if accepted {
            self.kinds
                .iter_mut()
                .enumerate()
                .for_each(|(index, kind)| kind.count = kind.count + come(index) - gone(index));
            std::mem::swap(&mut self.events, &mut self.proposal);
            self.log_evidence = log_evidence;
        } else {
            self.window.truncate(projected);
        }
        Outcome { log_ratio, accepted }
    }

    /// The index of one of the first `events.len() - spare` events, if there is one.
    pub fn pick(&mut self, spare: usize) -> Option<usize> {
        self.events
            .len()
            .checked_sub(spare)
            .filter(|&count| count > 0)
            .map(|count| self.rng.random_range(0..count))
    }

    pub fn into_terms(self) -> Vec<Term> {
        self.events.into_iter().map(|event| event.term).chain(self.knots).collect()
    }
}
