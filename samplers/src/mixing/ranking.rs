use crate::simd::vectorised;

/// The draws of one variable in rising order. It keeps its memory from one variable to the next.
#[derive(Clone, Debug, Default)]
pub struct Ranking {
    pub(super) sorted: Vec<f64>,
    pub(super) order: Vec<u32>,
    /// A coarse key in the high half, and the draw's index in the low half.
    entries: Vec<u64>,
    spare: Vec<u64>,
    counts: Vec<u32>,
}

impl Ranking {
    /// Sorts up to 2³² values: two radix passes on a coarse key, then comparisons where keys collide.
    ///
    /// If any value is not finite, the ranking is left empty.
    pub fn sort(&mut self, values: &[f64]) {
        let values = if all_finite(values) { values } else { &[] };
        let count = u32::try_from(values.len()).expect("a variable has fewer than 2³² draws");
        // With 64 keys or more for each draw, few collide.
        let digit_bits = (count.max(1).ilog2() / 2 + 4).min(15);
        self.assign_keys(values, 2 * digit_bits);
        self.sort_by_key(digit_bits);
        self.order.clear();
        self.order.extend(self.entries.iter().map(|&entry| entry as u32));
        self.sorted.clear();
        self.sorted.extend(self.order.iter().map(|&draw| values[draw as usize]));
        self.settle_collisions(values);
    }

    /// The values, smallest first.
    pub fn sorted(&self) -> &[f64] {
        &self.sorted
    }

    /// The index of the draw that each sorted value came from.
    pub fn order(&self) -> &[u32] {
        &self.order
    }

    /// Keys follow a sigmoid around the bulk of the values, so that they are about evenly used whatever the
    /// tails. Each operation is monotone under rounding, so keys never contradict the order of the values.
    fn assign_keys(&mut self, values: &[f64], bits: u32) {
        /// Adding it leaves a number's integer part in the low bits, and unlike `as` it vectorises.
        const TO_INTEGER: f64 = (1u64 << 52) as f64;
        self.entries.resize(values.len(), 0);
        if values.is_empty() {
            return;
        }
        let mut sample: [f64; 9] = std::array::from_fn(|k| values[k * values.len() / 9]);
        sample.sort_unstable_by(f64::total_cmp);
        let (center, spread) = (sample[4], (sample[7] - sample[1]).clamp(f64::MIN_POSITIVE, 1e300));
        let half = f64::from((1u32 << (bits - 1)) - 1);
        let entries = &mut self.entries[..];
        vectorised(
            #[inline(always)]
            || {
                for (draw, (entry, value)) in (0..u64::MAX).zip(entries.iter_mut().zip(values)) {
                    let offset = value - center;
                    let sigmoid = (1.0 - spread / (spread + offset.abs())).copysign(offset);
                    *entry = (half + half * sigmoid + TO_INTEGER).to_bits() << 32 | draw;
                }
            },
        );
    }

    fn sort_by_key(&mut self, digit_bits: u32) {
        let digits = 1usize << digit_bits;
        let digit = |entry: u64, shift: u32| (entry >> shift) as usize & (digits - 1);
        let high_shift = 32 + digit_bits;
        self.counts.clear();
        self.counts.resize(2 * digits, 0);
        self.spare.resize(self.entries.len(), 0);
        let (low, high) = self.counts.split_at_mut(digits);
        let take = |count: &mut u32| std::mem::replace(count, count.wrapping_add(1)) as usize;
        for &entry in &self.entries {
            take(&mut low[digit(entry, 32)]);
            take(&mut high[digit(entry, high_shift)]);
        }
        let pass = |from: &[u64], to: &mut [u64], starts: &mut [u32], shift: u32| {
            starts.iter_mut().fold(0u32, |start, count| start.wrapping_add(std::mem::replace(count, start)));
            from.iter().for_each(|&entry| to[take(&mut starts[digit(entry, shift)])] = entry);
        };
        pass(&self.entries, &mut self.spare, low, 32);
        pass(&self.spare, &mut self.entries, high, high_shift);
    }

    fn settle_collisions(&mut self, values: &[f64]) {
        let mut settled = 0;
        while let Some(offset) = first_pair(&self.sorted[settled..], |a, b| a > b) {
            let at = settled + offset;
            let collides = |entry: &&u64| **entry >> 32 == self.entries[at] >> 32;
            let start = at - self.entries[..at].iter().rev().take_while(collides).count();
            settled = at + self.entries[at..].iter().take_while(collides).count();
            let order = &mut self.order[start..settled];
            order.sort_unstable_by(|&a, &b| values[a as usize].total_cmp(&values[b as usize]));
            for (value, &draw) in self.sorted[start..settled].iter_mut().zip(&*order) {
                *value = values[draw as usize];
            }
        }
    }
}

/// The quantile of values in rising order, by linear interpolation (type 7, the default of R and NumPy).
///
/// Panics if there are no values.
pub fn quantile(sorted: &[f64], probability: f64) -> f64 {
    // Ranks count from 1, so that they round as in R, and a draw falls on the same side of its quantile.
    let rank = 1.0 + (sorted.len() - 1) as f64 * probability;
    let (below, above) = (sorted[rank.floor() as usize - 1], sorted[rank.ceil() as usize - 1]);
    if below == above { below } else { (1.0 - rank.fract()) * below + rank.fract() * above }
}

/// The median of values in any order; NaN if there are none.
pub fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    let count = values.len();
    if count == 0 {
        return f64::NAN;
    }
    let (below, &mut middle, _) = values.select_nth_unstable_by(count / 2, f64::total_cmp);
    below
        .iter()
        .copied()
        .reduce(f64::max)
        .filter(|_| count.is_multiple_of(2))
        .map_or(middle, |low| low.midpoint(middle))
}

pub(super) fn all_finite(values: &[f64]) -> bool {
    vectorised(
        #[inline(always)]
        || values.iter().fold(true, |finite, value| finite & value.is_finite()),
    )
}

/// The index of the first two neighbours that pass the test. Few do, so whole blocks are tried at once.
#[inline(always)]
pub(super) fn first_pair(values: &[f64], test: impl Fn(f64, f64) -> bool) -> Option<usize> {
    const BLOCK: usize = 8;
    let blocks = values.get(1..)?.as_chunks::<BLOCK>().0.iter().zip(values.as_chunks::<BLOCK>().0);
    let clear =
        blocks.take_while(|(next, block)| !(0..BLOCK).fold(false, |any, k| any | test(block[k], next[k])));
    let start = BLOCK * clear.count();
    values[start..].windows(2).position(|pair| test(pair[0], pair[1])).map(|offset| start + offset)
}
