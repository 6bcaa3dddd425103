//! Proposals that change which sites have a source, and one that changes only sizes.

use rand::RngExt;
use rand_distr::Exp1;

use super::scene::Scene;
use super::sight::Sight;
use crate::moves::visits::Visits;
use crate::stream::Stream;

/// A flip changes up to this many sites, within this many points of the first.
const FLIP: (usize, i32) = (4, 3);
/// The reach of a spike's shift has a logarithm that is uniform up to that of this many points.
const FURTHEST_SHIFT: f64 = 8.0;
/// The sizes of this many sources in a row are drawn together.
const RUN: usize = 4;

/// Says which sites get a proposal, at a rate of their own. One exponential clock stands for all the trials.
struct Clock(f64);

impl Clock {
    #[inline]
    fn rings(&mut self, rate: f64, rng: &mut Stream) -> bool {
        self.0 -= rate;
        let rings = self.0 <= 0.0;
        if rings {
            self.0 = rng.sample(Exp1);
        }
        rings
    }
}

impl Scene<'_> {
    /// Every source is proposed for death, and an empty site for a birth with the chance that `visits` gives it
    /// (Griffin, Łatuszyński and Steel 2021).
    pub fn births_and_deaths(
        &mut self,
        kind: usize,
        visits: &mut Visits,
        effort: f64,
        learning: bool,
        rng: &mut Stream,
    ) {
        let (component, mut clock) = (self.kinds[kind].component, Clock(rng.sample(Exp1)));
        for site in (0..self.taken[kind].len()).filter(|_| effort > 0.0) {
            let rate = effort * visits.rate(component, site);
            let log_chance = || (-(-rate).exp_m1()).ln();
            if self.taken[kind][site] {
                self.exchange(&[self.index_of(kind, site)], Vec::new(), log_chance(), rng);
            } else if clock.rings(rate, rng) {
                let log_ratio = self.exchange(&[], vec![self.newborn(kind, site, rng)], -log_chance(), rng);
                if learning {
                    visits.observe(component, site, 1.0 / (1.0 + (-log_ratio - log_chance()).exp()));
                }
            }
        }
    }

    /// A few sites side by side lose their spikes, or gain one. That shifts, splits and merges them, and is its own reverse.
    pub fn flip(&mut self, kind: usize, visits: &Visits, effort: f64, rng: &mut Stream) {
        let (component, sites, mut clock) =
            (self.kinds[kind].component, self.taken[kind].len(), Clock(rng.sample(Exp1)));
        let mut flipped = Vec::new();
        for first in 0..sites {
            if !clock.rings(effort * visits.rate(component, first), rng) {
                continue;
            }
            let reach = rng.random_range(1..=FLIP.1);
            flipped.clear();
            flipped.push(first);
            for _ in 1..rng.random_range(2..=FLIP.0) {
                flipped.extend(
                    self.sight.nearby(first, sites, reach, rng).filter(|site| !flipped.contains(site)),
                );
            }
            let (gone, come): (Vec<usize>, Vec<usize>) =
                flipped.iter().partition(|&&site| self.taken[kind][site]);
            if !gone.is_empty() && !come.is_empty() {
                let mut removed: Vec<usize> = gone.iter().map(|&site| self.index_of(kind, site)).collect();
                removed.sort_unstable();
                let mut come = come;
                come.sort_by_key(|&site| (self.place(kind, site), site));
                self.exchange(
                    &removed,
                    come.iter().map(|&site| self.source(kind, site, None)).collect(),
                    0.0,
                    rng,
                );
            }
        }
    }

    /// Moves the source at `index`, which has no shape, to another site.
    pub fn shift(&mut self, index: usize, rng: &mut Stream) {
        let (source, reach) = (&self.sources[index], FURTHEST_SHIFT.powf(rng.random()) as i32);
        let taken = &self.taken[source.kind];
        if let Some(site) =
            self.sight.nearby(source.site, taken.len(), reach, rng).filter(|&site| !taken[site])
        {
            self.exchange(&[index], vec![self.source(source.kind, site, None)], 0.0, rng);
        }
    }

    /// Proposes a new size for each source, along with those beside it.
    pub fn resize(&mut self, rng: &mut Stream) {
        if let Sight::Image(_) = self.sight {
            for index in 0..self.sources.len() {
                self.redraw(
                    &self.around([self.sources[index].place].into_iter(), &[]),
                    &[],
                    Vec::new(),
                    0.0,
                    rng,
                );
            }
            return;
        }
        let (mut start, mut end) = (0, rng.random_range(1..=RUN));
        while start < self.sources.len() {
            self.redraw(&Vec::from_iter(start..end.min(self.sources.len())), &[], Vec::new(), 0.0, rng);
            (start, end) = (end, end + RUN);
        }
    }
}
