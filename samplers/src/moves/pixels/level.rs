//! A division of the image into square blocks, and a scan that shifts each block in turn.

use rand::seq::SliceRandom;

use super::footprints::{Footprints, Quadratic};
use crate::model::{Block, Lattice, Model};
use crate::operator::{ImageBlur, Operator, Sparse};
use crate::simd::{sum_pairs_by, vectorised};
use crate::{Signal, Variances, stream};

/// Past this many data for each pixel, a draw of the whole image by FFT does more for the work.
const LARGEST_FOOTPRINT: usize = 4_096;
/// An operator of unknown kind is written out if it has no more entries than this.
const LARGEST_MATRIX: usize = 1 << 22;

pub(super) struct Level {
    /// The side of a block, in pixels.
    pub side: usize,
    reach: Reach,
    /// Neighbours have almost the same footprint, so a scan in their natural order would spend itself
    /// undoing its last step.
    row_order: Vec<usize>,
    column_order: Vec<usize>,
    /// The work of a scan, in multiply-adds.
    pub cost: f64,
}

/// The data that each block touches.
enum Reach {
    /// Block (i, j) has the footprint `down[i] ⊗ along[j]`.
    Separable {
        down: Footprints,
        along: Footprints,
    },
    General(Footprints),
}

/// A Markov step for one block.
pub(super) trait Update {
    /// Shifts the block within x, and returns the shift.
    fn update(&mut self, block: Block, likelihood: Quadratic) -> f64;
}

/// The residuals `b − Ax`, kept current through a scan, and their precisions.
#[derive(Clone, Default)]
pub(super) struct Misfit {
    residuals: Vec<f64>,
    precisions: Vec<f64>,
    strip: Strip,
}

impl Misfit {
    pub fn reset(&mut self, model: &Model, signal: &Signal, variances: &Variances) {
        self.residuals.resize(model.data.len(), 0.0);
        model.residuals(signal, &mut self.residuals);
        let precision = variances.noise_variance.recip();
        self.precisions.clear();
        self.precisions.extend((0..model.data.len()).map(|i| variances.weight(model, i) * precision));
    }

    pub fn chi_squared(&self) -> f64 {
        sum_pairs_by(&self.residuals, &self.precisions, |residual, precision| precision * residual * residual)
    }
}

impl Level {
    /// Blocks of side 1, 2, 4 and so on up to the whole image; none if the operator's columns are out of reach.
    pub fn pyramid(model: &Model, lattice: &Lattice) -> Vec<Self> {
        let finest = Reach::new(&*model.operator).map(|reach| Self::new(lattice, 1, reach));
        let coarser = |finer: &Self| {
            let (rows, columns) = (finer.row_order.len(), finer.column_order.len());
            let reach = || match &finer.reach {
                Reach::Separable { down, along } => {
                    Reach::Separable { down: down.coarsen(rows), along: along.coarsen(columns) }
                }
                Reach::General(footprints) => Reach::General(footprints.coarsen(columns)),
            };
            (rows * columns > 1).then(|| Self::new(lattice, 2 * finer.side, reach()))
        };
        std::iter::successors(finest, coarser).collect()
    }

    fn new(lattice: &Lattice, side: usize, reach: Reach) -> Self {
        let rng = &mut stream(0, side as u64);
        let [row_order, column_order] = [lattice.rows, lattice.columns].map(|pixels| {
            let mut order: Vec<usize> = (0..pixels.div_ceil(side)).collect();
            order.shuffle(rng);
            order
        });
        let blocks = (row_order.len() * column_order.len()) as f64;
        let cost = blocks * (150 + 100 * side + side * side) as f64
            + match &reach {
                Reach::Separable { down, along } => {
                    row_order.len() as f64 * along.cost() + 0.5 * down.cost() * along.data() as f64
                }
                Reach::General(footprints) => footprints.cost(),
            };
        Self { side, reach, row_order, column_order, cost }
    }

    pub fn scan(&self, lattice: &Lattice, misfit: &mut Misfit, step: &mut impl Update) {
        let Misfit { residuals, precisions, strip } = misfit;
        let span = |block: usize, pixels: usize| block * self.side..pixels.min((block + 1) * self.side);
        vectorised(
            #[inline(always)]
            || {
                for &i in &self.row_order {
                    let (footprints, first, seen, precisions) = match &self.reach {
                        Reach::Separable { down, along } => {
                            strip.collapse(down, i, along.data(), residuals, precisions);
                            (along, 0, &mut strip.residuals, &strip.precisions)
                        }
                        Reach::General(all) => {
                            (all, i * self.column_order.len(), &mut *residuals, &*precisions)
                        }
                    };
                    for &j in &self.column_order {
                        let block = Block { rows: span(i, lattice.rows), columns: span(j, lattice.columns) };
                        let shift = step.update(block, footprints.likelihood(first + j, seen, precisions));
                        footprints.shift(first + j, shift, seen);
                    }
                    if let Reach::Separable { down, .. } = &self.reach {
                        strip.spread(down, i, residuals);
                    }
                }
            },
        );
    }
}

impl Reach {
    fn new(operator: &dyn Operator) -> Option<Self> {
        let (m, n) = (operator.rows(), operator.columns());
        if let Some(blur) = operator.downcast::<ImageBlur>() {
            return Self::of_blur(blur);
        }
        let footprints = if let Some(sparse) = operator.downcast::<Sparse>() {
            let mut columns = vec![Vec::new(); n];
            (0..m).for_each(|i| sparse.row(i).for_each(|(j, value)| columns[j].push((i, value))));
            Footprints::new(m, n, |j, add| columns[j].iter().for_each(|&(i, value)| add(i, value)))
        } else if m.saturating_mul(n) <= LARGEST_MATRIX {
            let matrix = operator.to_dense();
            Footprints::new(m, n, |j, add| (0..m).for_each(|i| add(i, matrix[(i, j)])))
        } else {
            return None;
        };
        Some(Self::General(footprints))
    }

    fn of_blur(blur: &ImageBlur) -> Option<Self> {
        let axes = blur.axes();
        if let Some(factors) = blur.factors() {
            let [down, along] = [0, 1].map(|k| {
                Footprints::new(axes[k].data, axes[k].unknowns, |j, add| {
                    axes[k].viewers(j).for_each(|(datum, tap)| add(datum, factors[k][tap]));
                })
            });
            return Some(Self::Separable { down, along });
        }
        let window = blur.window();
        if window.iter().filter(|&&weight| weight != 0.0).count() > LARGEST_FOOTPRINT {
            return None;
        }
        let [down, along]: [Vec<Vec<_>>; 2] =
            axes.each_ref().map(|axis| (0..axis.unknowns).map(|j| axis.viewers(j).collect()).collect());
        Some(Self::General(Footprints::new(blur.rows(), blur.columns(), |pixel, add| {
            for &(row, a) in &down[pixel / along.len()] {
                for &(column, b) in &along[pixel % along.len()] {
                    add(row * axes[1].data + column, window[(a, b)]);
                }
            }
        })))
    }
}

/// Under a separable blur, the rows of data that see one row of blocks say no more about it than their
/// weighted mean does. So a block costs the kernel's width, and not its area.
#[derive(Clone, Default)]
struct Strip {
    residuals: Vec<f64>,
    precisions: Vec<f64>,
    before: Vec<f64>,
}

impl Strip {
    #[inline(always)]
    fn collapse(&mut self, down: &Footprints, i: usize, width: usize, residuals: &[f64], precisions: &[f64]) {
        for sums in [&mut self.residuals, &mut self.precisions] {
            sums.clear();
            sums.resize(width, 0.0);
        }
        for (rows, values) in down.runs(i) {
            for (row, value) in rows.zip(values) {
                let data = residuals[row * width..].iter().zip(&precisions[row * width..]);
                for ((pull, precision), (r, w)) in
                    self.residuals.iter_mut().zip(&mut self.precisions).zip(data)
                {
                    *pull += value * w * r;
                    *precision += value * w * value;
                }
            }
        }
        for (residual, precision) in self.residuals.iter_mut().zip(&self.precisions) {
            *residual /= precision.max(f64::MIN_POSITIVE);
        }
        self.before.clone_from(&self.residuals);
    }

    /// Passes the change since [`Strip::collapse`] back to the rows of data.
    #[inline(always)]
    fn spread(&mut self, down: &Footprints, i: usize, residuals: &mut [f64]) {
        self.residuals.iter_mut().zip(&self.before).for_each(|(now, before)| *now -= before);
        for (rows, values) in down.runs(i) {
            for (row, value) in rows.zip(values) {
                let row = &mut residuals[row * self.residuals.len()..];
                row.iter_mut()
                    .zip(&self.residuals)
                    .for_each(|(residual, change)| *residual += value * change);
            }
        }
    }
}
