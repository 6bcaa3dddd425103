//! How probably each increment of x is a jump, and which increments make up one.

use gibbous_samplers::mixing::{Statistics, median};
use gibbous_samplers::model::{Features, Line, Role, Shape, Transform};
use gibbous_samplers::simd::vectorised;
use rayon::prelude::*;
use serde::Serialize;

use super::events::{ABRUPT, Candidate, Hit, range, stride};
use super::{Event, EventKind, Events};
use crate::problem::{Grid, Layout, Problem};
use crate::store::{Draws, Variable};
use crate::{Error, Result};

/// By default a jump is more than this share of the signal's range, and more than two typical sds of x.
const SHARE_OF_RANGE: f64 = 0.05;
/// A step must also stand out from the usual one, or every flank of a smooth curve would count.
const TIMES_THE_SLOPE: f64 = 5.0;
const FEWEST_FOR_A_SLOPE: usize = 10;
/// A kink must move x by those two sds within this many points.
const KINK_REACH: f64 = 10.0;
/// A group starts at an increment with this much more probability of a jump one way than the other.
const LEAST_PEAK: f64 = 0.05;
/// It takes in neighbours that have this share of the peak's.
const SKIRT: f64 = 0.05;
/// Less probable groups are dropped.
const LEAST_PROBABILITY: f64 = 0.25;

/// What an increment is, which follows from the prior's order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum JumpKind {
    /// x itself.
    Spike,
    /// x less the point before.
    Step,
    /// x less the straight line through the two points before.
    Kink,
    /// The larger of a pixel's differences from its left and upper neighbours.
    Edge,
}

/// How probably each increment on the user's grid is a jump.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Jumps {
    pub kind: JumpKind,
    /// An increment counts as a jump if it is larger than this, in the units of x.
    pub size: f64,
    /// For each point, the probability that the increment which ends there is a jump; 0 if none does.
    pub probabilities: Vec<f64>,
    /// The [events](super::Summary::events) of this kind, the most telling (probability times size) first.
    pub groups: Vec<Jump>,
    #[serde(skip)]
    sentence: Option<String>,
}

/// One jump, whose exact place may be uncertain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Jump {
    /// The index of the point at which it ends, in the median.
    pub point: usize,
    /// The first and last points at which it may end.
    pub between: [usize; 2],
    /// The mean sum of the increments there, given that there is a jump. A fall is negative.
    pub size: f64,
    /// That there is such a jump.
    pub probability: f64,
}

impl Jumps {
    pub(super) fn of_steps(size: f64, probabilities: Vec<f64>) -> Self {
        Self { kind: JumpKind::Step, size, probabilities, groups: Vec::new(), sentence: None }
    }

    /// Takes the `events` of its own kind, each with its candidate and the size that an increment of 1 gives it.
    pub(super) fn set_groups<'a>(
        &mut self,
        own: impl Iterator<Item = (&'a Candidate, &'a Event, f64)>,
        events: &Events,
    ) {
        // The increment of a kink ends at the point after its corner.
        let ending = usize::from(self.kind == JumpKind::Kink);
        let group = |(candidate, event, unit): (&Candidate, &Event, f64)| Jump {
            point: event.point + ending,
            between: [0.025, 0.975].map(|share| candidate.point_at(share) + ending),
            size: candidate.mean_size() / unit,
            probability: event.probability,
        };
        self.groups = own.map(group).collect();
        self.groups.sort_by(|a, b| (b.probability * b.size.abs()).total_cmp(&(a.probability * a.size.abs())));
        self.sentence = events.sentence(self.kind.event_kind());
    }

    /// Names the jumps that are more likely than not, the largest first. `None` for an image.
    pub fn sentence(&self, layout: &Layout) -> Option<String> {
        layout.grid.positions().and(self.sentence.clone())
    }
}

impl JumpKind {
    fn event_kind(self) -> EventKind {
        match self {
            Self::Spike => EventKind::Spike,
            Self::Kink => EventKind::Kink,
            Self::Step | Self::Edge => EventKind::Jump,
        }
    }
}

/// The increments of x, and the size from which one is a jump.
pub(super) struct Increments<'a> {
    differences: Differences<'a>,
    pub size: f64,
}

/// For each point, the probabilities of a rise and of a fall.
type Leanings = Vec<[f64; 2]>;

impl<'a> Increments<'a> {
    /// `x` are the statistics of each point, which set the default size. A regression has none.
    pub fn of(problem: &'a Problem, x: &[Statistics], size: Option<f64>) -> Result<Option<Self>> {
        if let Some(size) = size.filter(|size| !(size.is_finite() && *size > 0.0)) {
            return Err(Error::argument(format!("the jump size must be a positive number, not {size}")));
        }
        let with_size = |differences: Differences<'a>| Self {
            size: size.unwrap_or_else(|| differences.default_size(x)),
            differences,
        };
        Ok(Differences::of(problem).map(with_size))
    }

    pub fn event_kind(&self) -> EventKind {
        self.differences.kind().event_kind()
    }

    /// The probabilities, as yet without groups.
    pub fn jumps(&self, draws: &Draws) -> Result<(Jumps, Leanings)> {
        let (size, points) = (self.size, draws.width(Variable::X));
        let chains = self.differences.gather(draws, 1, vec![[0.0; 2]; points], |_, increments, sums| {
            vectorised(
                #[inline(always)]
                || {
                    for ([rises, falls], &increment) in sums.iter_mut().zip(increments) {
                        *rises += f64::from(increment > size);
                        *falls += f64::from(increment < -size);
                    }
                },
            )
        })?;
        let length = (draws.chains() * draws.draws()) as f64;
        let share = |point: usize, k: usize| chains.iter().map(|sums| sums[point][k]).sum::<f64>() / length;
        let leanings: Leanings = (0..points).map(|point| [share(point, 0), share(point, 1)]).collect();
        let probabilities = leanings.iter().map(|[rises, falls]| rises + falls).collect();
        Ok((Jumps { kind: self.differences.kind(), ..Jumps::of_steps(size, probabilities) }, leanings))
    }

    /// A draw has a group's jump if one of its increments is a jump in that direction, and their sum is too.
    pub fn groups(&self, draws: &Draws, leanings: &[[f64; 2]]) -> Result<Vec<Candidate>> {
        let groups = runs(leanings);
        if groups.is_empty() {
            return Ok(Vec::new());
        }
        let stride = stride(draws, groups.len());
        let mut chains = self.differences.gather(
            draws,
            stride,
            vec![(Vec::new(), 0.0); groups.len()],
            |draw, increments, hits| {
                for (&([first, last], sign), (hits, abrupt)) in groups.iter().zip(hits) {
                    let (size, along) =
                        (increments[first..=last].iter().sum::<f64>(), |j: usize| sign * increments[j]);
                    let point =
                        (first..=last).max_by(|&i, &j| along(i).total_cmp(&along(j))).unwrap_or(first);
                    if along(point).min(sign * size) > self.size {
                        hits.push(Hit { draw, point: point as u32, size });
                        let core = point.saturating_sub(ABRUPT.1).max(first)..=last.min(point + ABRUPT.1);
                        *abrupt += core.map(along).sum::<f64>();
                    }
                }
            },
        )?;
        let searched = draws.chains() * draws.draws().div_ceil(stride);
        let candidates = groups.iter().enumerate().filter_map(|(k, &(between, _))| {
            let hits: Vec<_> =
                chains.iter_mut().flat_map(|groups| std::mem::take(&mut groups[k].0)).collect();
            let abrupt: f64 = chains.iter().map(|groups| groups[k].1).sum();
            let is_slope = self.event_kind() == EventKind::Jump
                && abrupt < ABRUPT.0 * hits.iter().map(|hit| hit.size.abs()).sum::<f64>();
            Candidate::new(self.event_kind(), between, hits, searched).filter(|_| !is_slope)
        });
        Ok(candidates.filter(|candidate| candidate.probability() >= LEAST_PROBABILITY).collect())
    }
}

/// Runs of neighbouring increments that lean the same way, grown outwards from the most probable, with their signs.
fn runs(shares: &[[f64; 2]]) -> Vec<([usize; 2], f64)> {
    let lean = |point: usize| shares[point][0] - shares[point][1];
    let mut peaks: Vec<_> = (0..shares.len()).filter(|&point| lean(point).abs() >= LEAST_PEAK).collect();
    peaks.sort_by(|&a, &b| lean(b).abs().total_cmp(&lean(a).abs()));
    let beyond = |side: usize, point: usize| [point.wrapping_sub(1), point + 1][side];
    let mut taken = vec![false; shares.len()];
    let mut found = Vec::new();
    for point in peaks {
        if std::mem::replace(&mut taken[point], true) {
            continue;
        }
        let height = |other: usize| lean(other) * lean(point).signum();
        let (mut between, mut mass) = ([point; 2], height(point));
        loop {
            let joins = |&(side, next): &(usize, usize)| {
                let free = |other: usize| taken.get(other) == Some(&false);
                let rises = |from: usize, to: usize| free(to) && height(to) > 1.5 * height(from);
                // Once a group holds a whole jump, a rise ahead is another one.
                let another = || rises(between[side], next) || rises(next, beyond(side, next));
                free(next) && height(next) >= SKIRT * height(point) && !(mass >= 0.9 && another())
            };
            let neighbours = [0, 1].map(|side| (side, beyond(side, between[side]))).into_iter().filter(joins);
            let Some((side, next)) = neighbours.max_by(|a, b| height(a.1).total_cmp(&height(b.1))) else {
                break;
            };
            (between[side], taken[next], mass) = (next, true, mass + height(next));
        }
        if mass >= LEAST_PROBABILITY {
            found.push((between, lean(point).signum()));
        }
    }
    found
}

/// Turns the user's x into the increment that ends at each point.
enum Differences<'a> {
    /// `visible` are the model's indices of the user's points.
    Line {
        line: &'a Line,
        visible: &'a [usize],
    },
    /// The same for a sum of features, whose leading ones these are.
    Features {
        features: &'a Features,
        visible: &'a [usize],
    },
    Image {
        columns: usize,
    },
}

impl<'a> Differences<'a> {
    fn of(problem: &'a Problem) -> Option<Self> {
        let (leading, visible) = (problem.model().leading(), &problem.layout().visible[..]);
        match (&problem.layout().grid, leading.transform()) {
            (Grid::Named { .. }, _) => None,
            _ if leading.features().is_some() => {
                let mut all = problem.model().components().iter().filter(|one| one.role() == Role::Signal);
                let jumps = all.find_map(|one| one.features().filter(|found| *found.shape() == Shape::Jumps));
                jumps.or(leading.features()).map(|features| Self::Features { features, visible })
            }
            (_, Transform::Line(line)) => (line.count() > 0).then_some(Self::Line { line, visible }),
            (&Grid::Image { columns, .. }, _) => Some(Self::Image { columns }),
            (Grid::Line { .. }, _) => None,
        }
    }

    fn kind(&self) -> JumpKind {
        match self {
            Self::Line { line, .. } => [JumpKind::Spike, JumpKind::Step, JumpKind::Kink][line.order()],
            Self::Features { features, .. } => match features.shape() {
                Shape::Spikes | Shape::Peaks { .. } => JumpKind::Spike,
                Shape::Kinks => JumpKind::Kink,
                _ => JumpKind::Step,
            },
            Self::Image { .. } => JumpKind::Edge,
        }
    }

    /// Points with no increment on the user's grid are left as they are.
    fn apply(&self, x: &[f64], increments: &mut [f64]) {
        let steps = |x: &[f64], increments: &mut [f64]| {
            increments[1..].iter_mut().zip(x[1..].iter().zip(x)).for_each(|(z, (x, before))| *z = x - before);
        };
        match *self {
            _ if self.kind() == JumpKind::Spike => increments.copy_from_slice(x),
            _ if self.kind() == JumpKind::Step => steps(x, increments),
            Self::Line { line, visible } => {
                bends(x, increments, |j| -line.recurrence(visible[j]).previous[1])
            }
            Self::Features { features, visible } => {
                let step = |j: usize| features.position(visible[j]) - features.position(visible[j - 1]);
                bends(x, increments, |j| step(j) / step(j - 1));
            }
            Self::Image { columns } => {
                for (row, increments) in x.chunks_exact(columns).zip(increments.chunks_exact_mut(columns)) {
                    increments[0] = 0.0;
                    steps(row, increments);
                }
                for (z, (x, above)) in increments[columns..].iter_mut().zip(x[columns..].iter().zip(x)) {
                    *z = z.abs().max((x - above).abs());
                }
            }
        }
    }

    fn default_size(&self, x: &[Statistics]) -> f64 {
        let noise = 2.0 * median(x.iter().map(|point| point.sd));
        let (range, noise) = match self.kind() {
            JumpKind::Kink => (range(x.windows(2).map(|two| two[1].mean - two[0].mean)), noise / KINK_REACH),
            _ => (range(x.iter().map(|point| point.median)), noise),
        };
        let steps = x.windows(2).map(|two| (two[1].median - two[0].median).abs());
        let slope =
            if self.kind() == JumpKind::Step && x.len() >= FEWEST_FOR_A_SLOPE { median(steps) } else { 0.0 };
        (SHARE_OF_RANGE * range).max(noise).max(TIMES_THE_SLOPE * slope)
    }

    /// For each chain, what `add` makes of `start` from every `stride`-th draw's number and increments.
    fn gather<T: Clone + Send + Sync>(
        &self,
        draws: &Draws,
        stride: usize,
        start: Vec<T>,
        add: impl Fn(u32, &[f64], &mut [T]) + Sync,
    ) -> Result<Vec<Vec<T>>> {
        let of_chain = |chain: usize| {
            let (mut increments, mut gathered) = (vec![0.0; draws.width(Variable::X)], start.clone());
            let first = chain * draws.draws().div_ceil(stride);
            draws.for_each_in(chain, &[Variable::X], stride, |draw| {
                self.apply(draw.x, &mut increments);
                add((first + draw.draw / stride) as u32, &increments, &mut gathered);
            })?;
            Ok(gathered)
        };
        (0..draws.chains()).into_par_iter().map(of_chain).collect()
    }
}

/// `ratio` gives the length of the step that ends at a point, over that of the one before.
fn bends(x: &[f64], increments: &mut [f64], ratio: impl Fn(usize) -> f64) {
    (2..x.len()).for_each(|j| increments[j] = x[j] - x[j - 1] - ratio(j) * (x[j - 1] - x[j - 2]));
}
