//! Where a run without `--draws` looks at its convergence. The numbers depend on the problem and on the draws
//! alone, so a resumed run looks, and stops, where an unbroken one would.

/// Over all chains. Nearly independent draws pass at the first look, and still give a steady 95% band.
const FIRST_DRAWS: usize = 1600;
/// R-hat and ESS mean little on shorter chains.
const LEAST_FIRST_DRAWS: usize = 100;
/// A summary costs as much as many draws, so overshoot the estimated need, and look seldom.
const MARGIN: f64 = 1.3;
/// The estimate is poor while chains disagree, so it is followed only this far.
const GROWTH: (f64, f64) = (1.5, 4.0);
/// The cap is the number of draws that make this many values of x (4 GiB), within the range below.
const CAP_VALUES: usize = 1 << 29;
const CAP_DRAWS: (usize, usize) = (2_000, 50_000);
const ROUND: usize = 50;

/// Draws in each chain at the first look.
pub(super) fn first(chains: usize) -> usize {
    (FIRST_DRAWS / chains).max(LEAST_FIRST_DRAWS).next_multiple_of(ROUND)
}

/// The most draws in each chain.
pub(super) fn cap(chains: usize, unknowns: usize) -> usize {
    (CAP_VALUES / (chains * unknowns)).clamp(CAP_DRAWS.0, CAP_DRAWS.1).next_multiple_of(ROUND)
}

/// Draws in each chain at the next look, given how many seem to be needed, if that is known.
pub(super) fn next(draws: usize, needed: Option<usize>, cap: usize) -> Option<usize> {
    let growth =
        needed.map_or(GROWTH.1, |needed| (MARGIN * needed as f64 / draws as f64).clamp(GROWTH.0, GROWTH.1));
    (draws < cap).then(|| ((draws as f64 * growth) as usize).next_multiple_of(ROUND).min(cap))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn looks_are_few_and_end_at_the_cap_whatever_the_estimate() {
        for needed in [Some(0), Some(1000), Some(usize::MAX), None] {
            for (chains, unknowns) in [(1, 2), (4, 160), (4, 1 << 18), (256, 1000)] {
                let cap = cap(chains, unknowns);
                let looks: Vec<_> =
                    std::iter::successors(Some(first(chains)), |&draws| next(draws, needed, cap))
                        .take(20)
                        .collect();
                assert_eq!(looks.last(), Some(&cap), "{looks:?}");
                assert!(looks.is_sorted_by(|a, b| a < b) && looks.len() < 14, "{looks:?}");
            }
        }
    }
}
