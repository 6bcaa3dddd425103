//! Where a run without `--draws` looks at its convergence. The numbers depend on the problem and on the draws
//! alone, so a resumed run looks, and stops, where an unbroken one would.

use gibbous_samplers::model::Model;

/// Over all chains. Nearly independent draws pass at the first look, and still give a steady 95% band.
const FIRST_DRAWS: usize = 1600;
/// R-hat and ESS mean little on shorter chains.
const LEAST_FIRST_DRAWS: usize = 100;
/// A summary costs as much as many draws, so overshoot the estimated need, and look seldom.
const MARGIN: f64 = 1.3;
/// The estimate is poor while chains disagree, so it is followed only this far.
const GROWTH: (f64, f64) = (1.5, 4.0);
/// A sweep of sources costs about twenty times its share of a summary, so to look again is cheaper than to overshoot.
const SOURCES_GROWTH: (f64, f64) = (1.25, 1.75);
/// The cap is the number of draws that make this many values of x (4 GiB), within the range below.
const CAP_VALUES: usize = 1 << 29;
const CAP_DRAWS: (usize, usize) = (2_000, 50_000);
/// A draw of several parts costs far more, so their cap is also this many values of x, or this many draws if more.
const PARTS_CAP: (usize, usize) = (1 << 24, 5_000);
/// A run gives up if, after `PATIENCE` draws a chain, it still seems to need `HOPELESS` times the cap.
const PATIENCE: usize = 1600;
const HOPELESS: f64 = 10.0;
/// A run is far from convergence if it seems to need this many times its draws.
pub(super) const FAR: usize = 3;
const ROUND: usize = 50;

/// Draws in each chain at the first look.
pub(super) fn first(chains: usize) -> usize {
    (FIRST_DRAWS / chains).max(LEAST_FIRST_DRAWS).next_multiple_of(ROUND)
}

/// The most draws in each chain.
pub(super) fn cap(chains: usize, model: &Model) -> usize {
    let (unknowns, most) = (model.unknowns(), cap_by_size(chains, model.unknowns()));
    let by_work = (PARTS_CAP.0 / (chains * unknowns)).max(PARTS_CAP.1).next_multiple_of(ROUND);
    if model.leading().features().is_some() { most.min(by_work) } else { most }
}

fn cap_by_size(chains: usize, unknowns: usize) -> usize {
    (CAP_VALUES / (chains * unknowns)).clamp(CAP_DRAWS.0, CAP_DRAWS.1).next_multiple_of(ROUND)
}

/// The least and the most by which the draws grow from one look to the next.
pub(super) fn growth(model: &Model) -> (f64, f64) {
    if model.has_sources() { SOURCES_GROWTH } else { GROWTH }
}

/// Draws in each chain at the next look, if there is one. `needed` is unknown while a variable is stuck.
pub(super) fn next(draws: usize, needed: Option<usize>, cap: usize, growth: (f64, f64)) -> Option<usize> {
    let needed = needed.map_or(f64::INFINITY, |needed| needed as f64);
    let hopeless = draws >= PATIENCE && needed > HOPELESS * cap as f64;
    let growth = (MARGIN * needed / draws as f64).clamp(growth.0, growth.1);
    (draws < cap && !hopeless).then(|| ((draws as f64 * growth) as usize).next_multiple_of(ROUND).min(cap))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn looks(chains: usize, needed: Option<usize>, cap: usize) -> Vec<usize> {
        std::iter::successors(Some(first(chains)), |&draws| next(draws, needed, cap, GROWTH))
            .take(20)
            .collect()
    }

    #[test]
    fn looks_are_few_and_reach_the_cap_while_there_is_hope() {
        for (chains, unknowns) in [(1, 2), (4, 160), (4, 1 << 18), (256, 1000)] {
            let cap = cap_by_size(chains, unknowns);
            for needed in [0, 1000, 5 * cap] {
                let looks = looks(chains, Some(needed), cap);
                assert_eq!(looks.last(), Some(&cap), "{looks:?}");
                assert!(looks.is_sorted_by(|a, b| a < b) && looks.len() < 18, "{looks:?}");
            }
        }
    }

    #[test]
    fn a_hopeless_run_ends_early_but_never_at_a_short_first_look() {
        for needed in [None, Some(usize::MAX)] {
            assert_eq!(looks(4, needed, 50_000), [400, 1600]);
        }
    }
}
