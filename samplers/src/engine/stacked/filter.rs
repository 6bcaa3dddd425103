//! Passes over the blocks of a [`Regression`].

use std::ops::Range;

use super::regression::{Block, Message, Regression, Towards};
use crate::interrupt::poll_at;
use crate::model::Features;
use crate::simd::dot;

/// A pass from the first row to the last.
#[derive(Clone, Default)]
pub(crate) struct Forward {
    blocks: Vec<Block>,
    /// What arrives at the start of each block.
    pub(super) messages: Vec<Message>,
    start_log_determinant: f64,
}

impl Forward {
    pub(super) fn run(&mut self, regression: &Regression) {
        self.advance(regression, 0..regression.blocks());
    }

    /// Goes over `blocks`, from the message that the pass left at their start.
    pub(super) fn advance(&mut self, regression: &Regression, blocks: Range<usize>) {
        let count = regression.blocks();
        self.blocks.resize_with(count, Block::default);
        self.messages.resize_with(count, Message::default);
        if blocks.start == 0 {
            self.start_log_determinant = regression.start(&mut self.messages[0]);
        }
        for index in blocks {
            poll_at(index);
            let (block, last) = (&mut self.blocks[index], index + 1 == count);
            let towards = if last { Towards::Neither } else { Towards::End };
            regression.factorise(index, [Some(&self.messages[index]), None], towards, block);
            if !last {
                self.messages[index + 1].take(&block.ridge, block.integrated);
            }
        }
    }

    /// The least of `‖residuals‖² + σ² Σ size²/variance`.
    pub fn squares(&self) -> f64 {
        self.blocks.iter().map(|block| dot(block.ridge.residuals(), block.ridge.residuals())).sum()
    }

    /// The log determinant of the posterior precision, less that of the prior's.
    pub fn log_determinant(&self) -> f64 {
        self.blocks.iter().map(|block| block.log_determinant).sum::<f64>() - self.start_log_determinant
    }

    /// Gives every feature its size, and `polynomials` the coefficients at the start of each block in turn.
    /// They are the mean, plus what `perturb` adds to each block's right side.
    pub(super) fn solve(
        &self,
        regression: &mut Regression,
        polynomials: &mut Vec<f64>,
        mut perturb: impl FnMut(&mut [f64]),
    ) {
        let width = self.messages[0].size;
        polynomials.clear();
        polynomials.resize(self.blocks.len() * width, 0.0);
        let (mut rhs, mut unknowns) = (Vec::new(), Vec::new());
        for (index, block) in self.blocks.iter().enumerate().rev() {
            let (count, last) = (block.features.len(), index + 1 == self.blocks.len());
            unknowns.clear();
            unknowns.extend(block.features.iter().map(|&(c, i)| regression.components[c].list[i].size));
            unknowns.extend_from_slice(&polynomials[(index + usize::from(!last)) * width..][..width]);
            block.ridge.factor_column(unknowns.len())[..block.integrated].clone_into(&mut rhs);
            perturb(&mut rhs);
            block.ridge.substitute(block.integrated, &mut rhs, &mut unknowns);

            let here = &mut polynomials[index * width..][..width];
            let mut add = |channel: usize, order: usize, distance: f64, size: f64| {
                let terms = here[regression.coefficients(channel)]
                    .iter_mut()
                    .zip(Features::polynomial(order, distance));
                terms.for_each(|(coefficient, unit)| *coefficient += size * unit);
            };
            for channel in 0..regression.design.channels.len() {
                let [start, known] =
                    [index, index + usize::from(!last)].map(|at| regression.cut(at, channel).origin);
                for (k, j) in regression.coefficients(channel).enumerate() {
                    add(channel, k + 1, start - known, unknowns[count + j]);
                }
            }
            let integrated = || block.features.iter().zip(&unknowns).take(block.integrated);
            for (&(c, i), &size) in integrated().filter(|_| !last) {
                let component = &regression.components[c];
                let position = regression.design.channels[component.channel].responses.positions
                    [component.list[i].point];
                add(
                    component.channel,
                    component.order,
                    regression.cut(index, component.channel).origin - position,
                    -size,
                );
            }
            integrated().for_each(|(&(c, i), &size)| regression.components[c].list[i].size = size);
        }
    }
}

/// What the later rows say at the start of each block but the first.
#[derive(Clone, Default)]
pub(super) struct Backward {
    messages: Vec<Message>,
    block: Block,
}

impl Backward {
    pub fn run(&mut self, regression: &Regression) {
        self.messages.resize_with(regression.blocks(), Message::default);
        for index in (1..regression.blocks()).rev() {
            regression.factorise(
                index,
                [None, self.messages.get(index + 1)],
                Towards::Start,
                &mut self.block,
            );
            self.messages[index].take(&self.block.ridge, self.block.integrated);
        }
    }

    /// What arrives at a boundary; nothing at the last.
    pub fn message(&self, boundary: usize) -> Option<&Message> {
        self.messages.get(boundary)
    }
}

/// Overwrites `out` with the sum of a channel's components, from [`Forward::solve`].
///
/// Each block starts afresh from its own polynomial, so rounding errors do not build up along a long signal.
pub(super) fn channel_values(regression: &Regression, polynomials: &[f64], channel: usize, out: &mut [f64]) {
    let positions = &regression.design.channels[channel].responses.positions;
    let width = polynomials.len() / regression.blocks();
    out.fill(0.0);
    for block in 0..regression.blocks() {
        let (cut, end) = (regression.cut(block, channel), regression.cut(block + 1, channel).carried);
        let mut add = |from: usize, order: usize, position: f64, size: f64| match order {
            0 => out[from] += size,
            _ => {
                let terms = out[from..end].iter_mut().zip(&positions[from..end]);
                terms.for_each(|(out, t)| *out += size * Features::polynomial(order, t - position)[0]);
            }
        };
        for (k, j) in regression.coefficients(channel).enumerate() {
            add(cut.carried, k + 1, cut.origin, polynomials[block * width + j]);
        }
        for component in regression.components.iter().filter(|component| component.channel == channel) {
            for feature in &component.list[component.before(cut.carried)..component.before(end)] {
                if feature.bump.is_none() {
                    add(feature.point, component.order, positions[feature.point], feature.size);
                }
            }
        }
    }
    for feature in regression.components.iter().filter(|c| c.channel == channel).flat_map(|c| &c.list) {
        let values = feature.bump.iter().flat_map(|bump| &bump.values);
        out[feature.point..].iter_mut().zip(values).for_each(|(out, value)| *out += feature.size * value);
    }
}
