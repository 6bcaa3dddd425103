//! The birth and death of single events.

use rand::RngExt;
use rand_distr::Exp1;

use super::configuration::{Candidate, Configuration, Placing};
use crate::moves::visits::Visits;

impl Configuration<'_> {
    /// Goes along the sites of one kind. Every event is proposed for death, and an empty site for a birth with the
    /// chance that `visits` gives it, as in the adaptive sampler of Griffin, Łatuszyński and Steel (2021).
    pub fn births_and_deaths(&mut self, kind: usize, visits: &mut Visits, effort: f64, learning: bool) {
        let (component, offset) = (self.kinds[kind].component, self.kinds[kind].offset);
        let mut taken: Vec<isize> =
            self.events.iter().rev().filter(|event| event.kind == kind).map(|event| event.place).collect();
        // One exponential clock stands for a trial at every site.
        let mut clock: f64 = self.rng.sample(Exp1);
        for site in self.kinds[kind].sites.clone().filter(|_| effort > 0.0) {
            let (place, rate) = (site as isize - offset, effort * visits.rate(component, site));
            let log_chance = || (-(-rate).exp_m1()).ln();
            if taken.pop_if(|taken| *taken == place).is_some() {
                let index = self.events.partition_point(|event| (event.place, event.kind) < (place, kind));
                self.replace(index..index + 1, &[], log_chance(), Placing::Anywhere);
                continue;
            }
            clock -= rate;
            if clock <= 0.0 {
                clock = self.rng.sample(Exp1);
                let outcome =
                    self.replace(0..0, &[Candidate::new(kind, place)], -log_chance(), Placing::Anywhere);
                if learning {
                    visits.observe(component, site, 1.0 / (1.0 + (-outcome.log_ratio - log_chance()).exp()));
                }
            }
        }
    }
}
