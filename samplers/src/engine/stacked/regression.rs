//! The linear Gaussian problem, as a regression on features that is solved one block of rows at a time.
//!
//! Features that lie behind a block matter to it only through the polynomial that they add up to. So what one
//! side of a boundary knows is a small [`Message`], and a pass is a square-root information filter
//! (Bierman 1977).

use std::ops::Range;
use std::sync::Arc;

use super::design::{Channel, Design};
use super::responses::{Bump, HIGHEST_ORDER};
use crate::gaussian::ridge::Ridge;
use crate::model::{Features, Whitening};
use crate::simd::vectorised;

/// A coefficient that starts at 0 is held there by this weight, relative to one datum's.
const PIN: f64 = 1e7;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Feature {
    /// Where it begins.
    pub point: usize,
    /// Its index among its component's values.
    pub index: usize,
    /// The prior variance of its size; infinite under a flat prior.
    pub variance: f64,
    pub size: f64,
    /// Its shape, if it is no truncated power.
    pub bump: Option<Arc<Bump>>,
}

/// Where a feature stands at a boundary.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Standing {
    /// Later rows see only its polynomial.
    Carried,
    /// Rows on both sides see more of it than that.
    Pending,
    /// No earlier row sees it.
    Unseen,
}

impl Feature {
    /// The last point that it does not treat as a polynomial would.
    #[inline(always)]
    pub fn last(&self) -> usize {
        self.point + self.bump.as_ref().map_or(0, |bump| bump.values.len() - 1)
    }

    #[inline(always)]
    pub fn standing(&self, cut: Cut) -> Standing {
        match (self.last() < cut.carried, self.point < cut.seen) {
            (true, _) => Standing::Carried,
            (_, true) => Standing::Pending,
            _ => Standing::Unseen,
        }
    }
}

/// Those of one component's features whose variance is not 0, by rising point.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Active {
    pub channel: usize,
    pub order: usize,
    /// The most points by which a feature's last lies beyond its first.
    pub extent: usize,
    pub list: Vec<Feature>,
}

impl Active {
    /// The number of features before `point`.
    pub fn before(&self, point: usize) -> usize {
        self.list.partition_point(|feature| feature.point < point)
    }

    pub fn insert(&mut self, feature: Feature) {
        self.extent = self.extent.max(feature.last() - feature.point);
        let key = |feature: &Feature| (feature.point, feature.index);
        self.list.insert(self.list.partition_point(|other| key(other) < key(&feature)), feature);
    }
}

/// Where a boundary between blocks falls among one channel's points.
#[derive(Clone, Copy, Default)]
pub(super) struct Cut {
    /// Features before this point are carried, as a polynomial about `origin`.
    pub carried: usize,
    /// Features before this point have been seen by some row. Those that are not carried are pending.
    pub seen: usize,
    pub origin: f64,
}

/// What the rows on one side of a boundary say of the pending features and then of each channel's polynomial:
/// a triangular factor and its right side, column after column. It holds no prior of theirs.
#[derive(Clone, Default)]
pub(super) struct Message {
    pub size: usize,
    entries: Vec<f64>,
}

impl Message {
    fn column(&self, j: usize) -> &[f64] {
        &self.entries[j * self.size..][..self.size]
    }

    /// Takes what `ridge` says of its unknowns after the first `integrated`.
    pub fn take(&mut self, ridge: &Ridge, integrated: usize) {
        self.size = ridge.unknowns() - integrated;
        self.entries.clear();
        for j in integrated..=ridge.unknowns() {
            self.entries.extend_from_slice(&ridge.factor_column(j)[integrated..]);
        }
    }
}

/// Which message a block is to give, if any. That decides which unknowns it integrates out.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Towards {
    End,
    Start,
    Neither,
}

/// One block, factorised.
#[derive(Clone, Default)]
pub(super) struct Block {
    pub ridge: Ridge,
    /// The component and index of each feature among the unknowns. The polynomials' coefficients follow them.
    pub features: Vec<(usize, usize)>,
    /// The number of leading unknowns that are integrated out.
    pub integrated: usize,
    /// Its share of the log determinant.
    pub log_determinant: f64,
    /// Room for one column before it is whitened.
    raw: Vec<f64>,
}

/// The regression for given variances and noise. Errors are in units of their standard deviation σ.
#[derive(Clone)]
pub(super) struct Regression {
    pub design: Arc<Design>,
    pub components: Vec<Active>,
    pub noise_variance: f64,
    pub whitening: Whitening,
    /// The data, whitened.
    pub data: Vec<f64>,
    /// Boundary after boundary, one for each channel.
    cuts: Vec<Cut>,
    /// For each boundary, the first row that whitening reaches back to.
    earliest: Vec<usize>,
}

impl Regression {
    /// With no features yet.
    pub fn new(design: Arc<Design>) -> Self {
        let parts = design.parts.iter();
        let components = parts
            .map(|part| Active { channel: part.channel, order: part.order, extent: 0, list: Vec::new() })
            .collect();
        let (whitening, data, cuts, earliest) = Default::default();
        Self { design, components, noise_variance: 1.0, whitening, data, cuts, earliest }
    }

    /// Returns the design that it had. [`Regression::whiten`] must follow.
    pub fn replace_design(&mut self, design: Arc<Design>) -> Arc<Design> {
        self.earliest.clear();
        std::mem::replace(&mut self.design, design)
    }

    /// Follows a change of `whitening`, or of the data.
    pub fn whiten(&mut self, data: &[f64]) {
        self.whitening.apply(data, &mut self.data);
        let Design { channels, boundaries, .. } = &*self.design;
        let earliest = boundaries.iter().map(|&row| self.whitening.earliest(row));
        if earliest.clone().eq(self.earliest.iter().copied()) {
            return;
        }
        self.earliest = earliest.collect();
        self.cuts.clear();
        for (&row, &earliest) in boundaries.iter().zip(&self.earliest) {
            self.cuts.extend(channels.iter().map(|Channel { responses, .. }| {
                let points = responses.positions.len();
                let seen = if row == data.len() { points } else { responses.seen_before(row) };
                let carried =
                    if row == data.len() { points } else { responses.passed_by(earliest).min(seen) };
                Cut { carried, seen, origin: responses.positions[carried.min(points - 1)] }
            }));
        }
    }

    pub fn blocks(&self) -> usize {
        self.design.boundaries.len() - 1
    }

    pub fn cut(&self, boundary: usize, channel: usize) -> Cut {
        self.cuts[boundary * self.design.channels.len() + channel]
    }

    /// Where the coefficients of a channel's polynomial lie among those of all channels.
    pub fn coefficients(&self, channel: usize) -> Range<usize> {
        let start = self.design.channels[..channel].iter().map(|channel| channel.carried).sum();
        start..start + self.design.channels[channel].carried
    }

    fn all_coefficients(&self) -> usize {
        self.design.channels.iter().map(|channel| channel.carried).sum()
    }

    /// The message at the first boundary, and the log determinant of its precision.
    pub fn start(&self, message: &mut Message) -> f64 {
        let (size, mut log_determinant) = (self.all_coefficients(), 0.0);
        message.size = size;
        message.entries.clear();
        message.entries.resize(size * (size + 1), 0.0);
        for (index, channel) in self.design.channels.iter().enumerate() {
            for (k, j) in self.coefficients(index).enumerate().filter(|(k, _)| !channel.free[*k]) {
                let weight = PIN * channel.gain * (channel.responses.positions.len() as f64).powi(k as i32);
                message.entries[j * size + j] = weight;
                log_determinant += 2.0 * weight.ln();
            }
        }
        log_determinant
    }

    /// Factorises one block, with the messages that arrive at its start and at its end.
    pub fn factorise(
        &self,
        index: usize,
        messages: [Option<&Message>; 2],
        towards: Towards,
        block: &mut Block,
    ) {
        vectorised(
            #[inline(always)]
            || self.assemble(index, messages, towards, block),
        );
        block.log_determinant = block.ridge.factorise(block.integrated);
    }

    #[inline(always)]
    fn assemble(&self, index: usize, messages: [Option<&Message>; 2], towards: Towards, block: &mut Block) {
        let Block { ridge, features, integrated, raw, .. } = block;
        let sizes = messages.map(|message| message.map_or(0, |message| message.size));
        let (rows, top) = (self.rows(index), sizes[0] + sizes[1]);
        // The polynomials among the unknowns are those at this boundary.
        let reference = index + usize::from(towards == Towards::End);
        ridge.reset(top + rows.len());
        features.clear();
        for kept in [false, true] {
            // How many of each message's columns belong to the features so far.
            let mut passed = [0; 2];
            for (c, component) in self.components.iter().enumerate() {
                let cuts = [index, index + 1].map(|boundary| self.cut(boundary, component.channel));
                let positions = &self.design.channels[component.channel].responses.positions;
                let first = component.before(cuts[0].carried.saturating_sub(component.extent));
                for (i, feature) in component.list.iter().enumerate().skip(first) {
                    let standing = cuts.map(|cut| feature.standing(cut));
                    match standing {
                        [Standing::Carried, _] => continue,
                        [_, Standing::Unseen] => break,
                        _ => {}
                    }
                    let pending = standing.map(|standing| standing == Standing::Pending);
                    let slots = passed;
                    passed = [0, 1].map(|side| passed[side] + usize::from(pending[side]));
                    if kept != (towards != Towards::Neither && pending[reference - index]) {
                        continue;
                    }
                    features.push((c, i));
                    let column = ridge.push(if kept { 0.0 } else { self.noise_variance / feature.variance });
                    let (column, below) = column.split_at_mut(top);
                    let carried = standing[reference - index] == Standing::Carried;
                    for side in 0..2 {
                        let Some(message) = messages[side] else { continue };
                        let out = &mut column[side * sizes[0]..][..message.size];
                        if pending[side] {
                            out.copy_from_slice(message.column(slots[side]));
                        }
                        if (standing[side] == Standing::Carried) != carried {
                            let at = (component.channel, component.order, positions[feature.point]);
                            self.add_carried(
                                message,
                                index + side,
                                at,
                                if carried { -1.0 } else { 1.0 },
                                out,
                            );
                        }
                    }
                    self.add_response(index, component, feature, carried, raw, below);
                }
            }
            if !kept {
                *integrated = ridge.unknowns();
            }
        }
        for (c, channel) in self.design.channels.iter().enumerate() {
            let origin = self.cut(reference, c).origin;
            for order in 1..=channel.carried {
                let (column, below) = ridge.push(0.0).split_at_mut(top);
                for side in 0..2 {
                    let Some(message) = messages[side] else { continue };
                    self.add_carried(
                        message,
                        index + side,
                        (c, order, origin),
                        1.0,
                        &mut column[side * sizes[0]..],
                    );
                }
                self.add_whitened(
                    index,
                    raw,
                    below,
                    #[inline(always)]
                    |rows, out| channel.responses.add_polynomial(order, origin, 1.0, rows, out),
                );
            }
        }
        if towards == Towards::Neither {
            *integrated = ridge.unknowns();
        }
        let column = ridge.push_data();
        for side in 0..2 {
            let Some(message) = messages[side] else { continue };
            column[side * sizes[0]..][..message.size].copy_from_slice(message.column(message.size));
        }
        column[top..][..rows.len()].copy_from_slice(&self.data[rows]);
    }

    pub fn rows(&self, block: usize) -> Range<usize> {
        self.design.boundaries[block]..self.design.boundaries[block + 1]
    }

    /// Adds `factor` times a message's column for the polynomial of a feature: its channel, order and position.
    #[inline(always)]
    pub fn add_carried(
        &self,
        message: &Message,
        boundary: usize,
        (channel, order, position): (usize, usize, f64),
        factor: f64,
        out: &mut [f64],
    ) {
        let first = message.size - self.all_coefficients() + self.coefficients(channel).start;
        let coefficients = Features::polynomial(order, self.cut(boundary, channel).origin - position);
        for (k, coefficient) in coefficients[..order.min(HIGHEST_ORDER)].iter().enumerate() {
            let terms = out.iter_mut().zip(message.column(first + k));
            terms.for_each(|(out, entry)| *out += factor * coefficient * entry);
        }
    }

    /// Adds a feature's whitened response at a block's rows to `out`.
    #[inline(always)]
    pub fn add_response(
        &self,
        block: usize,
        component: &Active,
        feature: &Feature,
        carried: bool,
        raw: &mut Vec<f64>,
        out: &mut [f64],
    ) {
        let responses = &self.design.channels[component.channel].responses;
        self.add_whitened(
            block,
            raw,
            out,
            #[inline(always)]
            |rows, out| match &feature.bump {
                Some(bump) => bump.add(rows, out),
                None => responses.add(component.order, feature.point, carried, rows, out),
            },
        );
    }

    #[inline(always)]
    fn add_whitened(
        &self,
        block: usize,
        raw: &mut Vec<f64>,
        out: &mut [f64],
        add: impl FnOnce(Range<usize>, &mut [f64]),
    ) {
        let rows = self.rows(block);
        if self.whitening.is_identity() {
            return add(rows, out);
        }
        raw.clear();
        raw.resize(rows.end - self.earliest[block], 0.0);
        add(self.earliest[block]..rows.end, raw);
        self.whitening.add(rows, raw, out);
    }
}
