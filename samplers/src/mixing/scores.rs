use std::f64::consts::SQRT_2;
use std::hint::select_unpredictable;

use statrs::function::erf::erfc_inv;

use super::ranking::{Ranking, first_pair};

/// Rank normalisation: each draw is replaced by the normal quantile of its rank.
#[derive(Clone, Debug, Default)]
pub(super) struct Scores {
    /// The score of each rank, kept while the number of draws stays the same.
    table: Vec<f64>,
    /// The ranking without the middle draw of each chain, which splitting an odd chain drops.
    kept: Ranking,
    folded: Ranking,
    by_draw: Vec<f64>,
}

impl Scores {
    /// The scores in the order of the draws. That of a dropped middle draw is arbitrary.
    pub fn plain(&mut self, ranking: &Ranking, chains: usize) -> &[f64] {
        self.by_draw.resize(ranking.sorted.len(), 0.0);
        let kept = without_middles(ranking, chains, &mut self.kept);
        assign(kept, &mut self.table, &mut self.by_draw);
        &self.by_draw
    }

    /// The same for the distances from `median`.
    pub fn folded(&mut self, ranking: &Ranking, chains: usize, median: f64) -> &[f64] {
        self.by_draw.resize(ranking.sorted.len(), 0.0);
        fold(without_middles(ranking, chains, &mut self.kept), median, &mut self.folded);
        assign(&self.folded, &mut self.table, &mut self.by_draw);
        &self.by_draw
    }
}

fn without_middles<'a>(ranking: &'a Ranking, chains: usize, kept: &'a mut Ranking) -> &'a Ranking {
    let length = (ranking.sorted.len() / chains) as u32;
    if length.is_multiple_of(2) {
        return ranking;
    }
    kept.sorted.clear();
    kept.order.clear();
    for (&value, &draw) in ranking.sorted.iter().zip(&ranking.order) {
        if draw % length != length / 2 {
            kept.sorted.push(value);
            kept.order.push(draw);
        }
    }
    kept
}

/// Distances fall and then rise along sorted values, so merging from both ends sorts them. Each step of a merge
/// waits for the last, so several stretches of ranks are merged side by side.
fn fold(ranking: &Ranking, median: f64, folded: &mut Ranking) {
    const LANES: usize = 4;
    let count = ranking.sorted.len();
    folded.sorted.resize(count, 0.0);
    folded.order.resize(count, 0);
    let (sorted, order) = (&ranking.sorted[..], &ranking.order[..count]);
    let (distances, draws) = (&mut folded.sorted[..count], &mut folded.order[..count]);
    let further_below = |low: usize, high: usize| median - sorted[low] > sorted[high] - median;
    // The `rank + 1` nearest values start at `low`. This takes the furthest of them.
    let mut step = |low: &mut usize, rank: usize| {
        let high = low.wrapping_add(rank);
        let take_low = further_below(*low, high);
        let taken = select_unpredictable(take_low, *low, high);
        (distances[rank], draws[rank]) = ((sorted[taken] - median).abs(), order[taken]);
        *low = low.wrapping_add(usize::from(take_low));
    };
    let stretch = count / LANES;
    let mut lows: [usize; LANES] = std::array::from_fn(|lane| {
        let nearest = (lane + 1) * stretch;
        let (mut low, mut limit) = (0, count - nearest);
        while low < limit {
            let middle = low.midpoint(limit);
            if further_below(middle, middle + nearest) { low = middle + 1 } else { limit = middle }
        }
        low
    });
    let mut outermost = 0;
    (LANES * stretch..count).rev().for_each(|rank| step(&mut outermost, rank));
    for offset in (0..stretch).rev() {
        for (lane, low) in lows.iter_mut().enumerate() {
            step(low, lane * stretch + offset);
        }
    }
}

fn assign(ranking: &Ranking, table: &mut Vec<f64>, by_draw: &mut [f64]) {
    let (sorted, count) = (&ranking.sorted[..], ranking.sorted.len());
    // Blom's offsets, for ranks from 0.
    let score = |rank: f64| -SQRT_2 * erfc_inv(2.0 * (rank + 0.625) / (count as f64 + 0.25));
    if table.len() != count {
        table.resize(count, 0.0);
        for rank in 0..count.div_ceil(2) {
            table[rank] = score(rank as f64);
            table[count - 1 - rank] = -table[rank];
        }
    }
    ranking.order.iter().zip(&*table).for_each(|(&draw, &score)| by_draw[draw as usize] = score);

    let mut end = 0;
    while let Some(offset) = first_pair(&sorted[end..], |a, b| a == b) {
        let start = end + offset;
        end = start + sorted[start..].iter().take_while(|&&value| value == sorted[start]).count();
        let shared = score(0.5 * (start + end - 1) as f64);
        ranking.order[start..end].iter().for_each(|&draw| by_draw[draw as usize] = shared);
    }
}
