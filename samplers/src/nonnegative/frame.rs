//! The untruncated Gaussian in which a particle moves, with the columns of Γ that its bounces have needed.

use crate::gaussian::dense::Dense;
use crate::gaussian::low_rank::{Loadings, LowRank};
use crate::linalg::column;
use crate::simd::{LANES, add_scaled, sum_pairs_by, vectorised};
use crate::variate::fill_standard_normal;
use crate::{Result, Signal, Stream, Variances};

/// What one chain may keep of earlier frames, in numbers and in frames. Results do not depend on it.
const CAPACITY: (usize, usize) = (24_000_000, 32);
/// A frame leaves out the last rows of B while the log-likelihood that they carry has a variance below this.
/// The Metropolis step puts them back, and under a smooth prior they are most of the rows.
const NEGLECTED: f64 = 0.01;
/// The solver's tolerance is absolute, so it is given vectors of this many prior standard deviations.
const SOLVED_LENGTH: f64 = 1e3;

/// Its methods take the engine that it was conditioned with.
pub(super) struct Frame {
    variances: Variances,
    /// The leading rows of B.
    pub loadings: Loadings,
    low_rank: LowRank,
    pub mean: Signal,
    /// These are padded with zeros to whole vectors.
    padded_mean: Vec<f64>,
    columns: Vec<f64>,
    /// Where each column begins, once it is known.
    offsets: Vec<Option<usize>>,
    free: Vec<f64>,
    scratch: Vec<f64>,
    spare: Option<Signal>,
}

impl Frame {
    fn new(dense: &Dense) -> Self {
        let mean = Signal::zeros(&dense.model);
        Self {
            variances: Variances::default(),
            loadings: leading_rows(&dense.design.loadings, 0),
            low_rank: LowRank::default(),
            padded_mean: vec![0.0; mean.x.len().next_multiple_of(LANES)],
            columns: Vec::new(),
            offsets: vec![None; mean.x.len()],
            free: vec![0.0; dense.model.free()],
            scratch: Vec::new(),
            spare: None,
            mean,
        }
    }

    fn condition(&mut self, dense: &Dense, variances: &Variances) -> Result<()> {
        self.variances.assign(variances);
        self.loadings = leading_rows(&dense.design.loadings, self.rows_that_matter(dense));
        let y = &dense.projection.y[..self.loadings.rank()];
        self.low_rank.factorise(&self.loadings, y, &variances.theta, variances.noise_variance)?;
        self.low_rank.solve(&self.loadings, &variances.theta, &mut self.mean.increments, None);
        self.free.copy_from_slice(&dense.projection.free);
        dense.design.complete(&dense.line, &mut self.free, &mut self.mean);
        self.mean.squared_residual = dense.squared_residual(&self.loadings, &self.mean, &mut self.scratch);
        self.padded_mean[..self.mean.x.len()].copy_from_slice(&self.mean.x);
        self.columns.clear();
        self.offsets.fill(None);
        Ok(())
    }

    fn rows_that_matter(&mut self, dense: &Dense) -> usize {
        let (y, precision) = (&dense.projection.y, 1.0 / self.variances.noise_variance);
        let gains = &mut self.scratch;
        gains.clear();
        gains.resize(y.len(), 0.0);
        vectorised(
            #[inline(always)]
            || {
                for (j, theta) in self.variances.theta.iter().enumerate() {
                    let column = column(&dense.design.loadings.matrix, j);
                    gains.iter_mut().zip(column).for_each(|(gain, b)| *gain += b * theta * b);
                }
            },
        );
        let mut neglected = 0.0;
        let last = gains.iter().zip(y).rposition(|(gain, y)| {
            neglected += gain * precision * (y * precision * y).max(1.0);
            neglected > NEGLECTED
        });
        last.map_or(0, |last| last + 1)
    }

    /// `Σ wᵢ rᵢ²` as this frame sees it.
    pub fn squared_residual(&mut self, dense: &Dense, signal: &Signal) -> f64 {
        dense.squared_residual(&self.loadings, signal, &mut self.scratch)
    }

    pub fn draw(&mut self, dense: &Dense, out: &mut Signal, rng: &mut Stream) {
        self.low_rank.solve(&self.loadings, &self.variances.theta, &mut out.increments, Some(rng));
        fill_standard_normal(rng, &mut self.free);
        let sd = self.variances.noise_variance.sqrt();
        self.free
            .iter_mut()
            .zip(&dense.projection.free)
            .for_each(|(free, measured)| *free = measured + sd * *free);
        dense.design.complete(&dense.line, &mut self.free, out);
    }

    /// Replaces `signal` with the covariance of the signal and `w · x`, for the weights w in `signal.x`.
    pub fn covary(&mut self, dense: &Dense, signal: &mut Signal) {
        let (theta, free, increments) = (&self.variances.theta, &mut self.free, &mut signal.increments);
        dense.line.integrate_adjoint(&mut signal.x);
        let (on_first, on_increments) = signal.x.split_at(dense.line.free());
        increments.copy_from_slice(on_increments);
        free.fill(0.0);
        free[..on_first.len()].copy_from_slice(on_first);
        // Move the weights from f to `R f + J z`, which is independent of z and has variance σ².
        for i in 0..free.len() {
            let (of_free, of_increments) = column(&dense.design.free_rows, i).split_at(free.len());
            let weight = free[i] / of_free[i];
            add_scaled(&mut free[i + 1..], -weight, &of_free[i + 1..]);
            add_scaled(increments, -weight, of_increments);
            free[i] = weight * self.variances.noise_variance;
        }
        let unit =
            sum_pairs_by(increments, theta, |weight, theta| weight * theta * weight).sqrt() / SOLVED_LENGTH;
        if unit > 0.0 {
            // `D g − D Bᵀ M⁻¹ B D g` is the draw with `u = D g`, once `ε = y` has cancelled the data.
            increments.iter_mut().zip(theta).for_each(|(z, theta)| *z *= theta * unit.recip());
            self.low_rank.solve_from(
                &self.loadings,
                theta,
                increments,
                &dense.projection.y[..self.loadings.rank()],
            );
            increments.iter_mut().for_each(|z| *z *= unit);
        }
        dense.design.complete(&dense.line, free, signal);
    }

    /// Column j of Γ, and the mean, both padded to whole vectors.
    #[inline(always)]
    pub fn column_and_mean(&mut self, dense: &Dense, j: usize) -> (&[f64], &[f64]) {
        let offset = self.offsets[j].unwrap_or_else(|| self.add_column(dense, j));
        (&self.columns[offset..][..self.padded_mean.len()], &self.padded_mean)
    }

    #[inline(never)]
    fn add_column(&mut self, dense: &Dense, j: usize) -> usize {
        let mut signal = self.spare.take().unwrap_or_else(|| self.mean.clone());
        signal.x.fill(0.0);
        signal.x[j] = 1.0;
        self.covary(dense, &mut signal);
        let offset = self.columns.len();
        self.columns.extend(&self.spare.insert(signal).x);
        self.columns.resize(offset + self.padded_mean.len(), 0.0);
        *self.offsets[j].insert(offset)
    }
}

fn leading_rows(loadings: &Loadings, count: usize) -> Loadings {
    Loadings::new(loadings.matrix.rows(0, 0), loadings.matrix.rows(0, count.max(1).next_multiple_of(LANES)))
}

/// The frames that a chain has used, the latest last.
#[derive(Default)]
pub(super) struct Frames(Vec<Frame>);

impl Frames {
    /// The frame for these variances. Earlier ones are kept only if their variances may `recur`.
    pub fn get(&mut self, dense: &Dense, variances: &Variances, recur: bool) -> Result<&mut Frame> {
        let frame = match self.0.iter().position(|frame| frame.variances == *variances) {
            Some(place) => self.0.remove(place),
            None => {
                let mut spare = None;
                while !self.0.is_empty() && (!recur || self.is_full()) {
                    spare = Some(self.0.remove(0));
                }
                let mut frame = spare.unwrap_or_else(|| Frame::new(dense));
                frame.condition(dense, variances)?;
                frame
            }
        };
        self.0.push(frame);
        Ok(self.0.last_mut().expect("one was just added"))
    }

    fn is_full(&self) -> bool {
        let size = |frame: &Frame| frame.columns.capacity() + 4 * frame.loadings.matrix.len();
        self.0.iter().map(size).sum::<usize>() > CAPACITY.0 || self.0.len() >= CAPACITY.1
    }
}
