//! Simultaneous bands for the ECDF of uniform ranks (Säilynoja, Bürkner & Vehtari 2022).

use std::ops::RangeInclusive;

use statrs::distribution::{Binomial, Discrete, DiscreteCDF, Poisson};

/// For each rank but the last, the counts of replicates at or below it that are allowed.
///
/// With `ranks` equally likely ranks, the counts leave the band somewhere with at most the chance `false_alarm`.
pub(super) fn band(replicates: usize, ranks: usize, false_alarm: f64) -> Vec<RangeInclusive<usize>> {
    // The chance at each single rank lies between Bonferroni's and the whole.
    let (mut safe, mut unsafe_) = (false_alarm / ranks as f64, false_alarm);
    for _ in 0..8 {
        let middle = (safe * unsafe_).sqrt();
        if 1.0 - chance_inside(&pointwise(replicates, ranks, middle), replicates) <= false_alarm {
            safe = middle;
        } else {
            unsafe_ = middle;
        }
    }
    pointwise(replicates, ranks, safe)
}

fn pointwise(replicates: usize, ranks: usize, chance: f64) -> Vec<RangeInclusive<usize>> {
    let counts: Vec<u64> = (0..=replicates as u64).collect();
    (1..ranks)
        .map(|rank| {
            let law = Binomial::new(rank as f64 / ranks as f64, replicates as u64).expect("a probability");
            let low = counts.partition_point(|&count| law.cdf(count) < 0.5 * chance);
            low..=counts.partition_point(|&count| law.sf(count) > 0.5 * chance)
        })
        .collect()
}

/// Uniform counts are independent Poisson counts given their total, so each rank is one convolution.
fn chance_inside(band: &[RangeInclusive<usize>], replicates: usize) -> f64 {
    let poisson = |mean: f64| Poisson::new(mean).expect("there are replicates");
    let one_rank = poisson(replicates as f64 / (band.len() + 1) as f64);
    let added: Vec<f64> = (0..=replicates as u64).map(|count| one_rank.pmf(count)).collect();
    let (mut first, mut chances) = (0, vec![1.0]);
    for allowed in band.iter().cloned().chain([replicates..=replicates]) {
        let reach =
            |count: usize| (first..=count).zip(&chances).map(|(from, p)| p * added[count - from]).sum();
        (first, chances) = (*allowed.start(), allowed.map(reach).collect());
    }
    chances[0] / poisson(replicates as f64).pmf(replicates as u64)
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn uniform_ranks_leave_the_band_at_the_stated_rate() {
        let (replicates, ranks, trials, rate) = (300, 50, 4000, 0.1);
        let band = band(replicates, ranks, rate);
        let mut rng = gibbous_samplers::stream(1, 0);
        let mut alarms = 0;
        for _ in 0..trials {
            let mut counts = vec![0; ranks];
            (0..replicates).for_each(|_| counts[rng.random_range(0..ranks)] += 1);
            let mut total = 0;
            alarms += usize::from(band.iter().zip(counts).any(|(allowed, count)| {
                total += count;
                !allowed.contains(&total)
            }));
        }
        let exact = 1.0 - chance_inside(&band, replicates);
        assert!((0.9 * rate..=rate).contains(&exact), "the band's own rate is {exact}");
        let z = (alarms as f64 / trials as f64 - exact) / (exact * (1.0 - exact) / trials as f64).sqrt();
        assert!(z.abs() < 4.0, "{alarms} alarms in {trials} trials, at a rate of {exact}");
    }
}
