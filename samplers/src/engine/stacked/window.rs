//! The exact evidence for any choice of a few features in a stretch of blocks, with all else integrated out.

use std::ops::Range;

use super::regression::{Block, Feature, Message, Regression, Towards};
use crate::gaussian::reflections::Reflections;
use crate::gaussian::ridge::Ridge;
use crate::simd::{Aligned, dot, vectorised};

/// A feature that the window has projected, with the prior variance that it is to have.
#[derive(Clone, Debug)]
pub(super) struct Term {
    pub component: usize,
    pub feature: Feature,
    /// Its place among the window's projected columns.
    column: usize,
}

#[derive(Clone, Default)]
pub(super) struct Window {
    range: Range<usize>,
    blocks: Vec<Block>,
    /// The messages that arrive at the start of each block, and at the end of the last.
    messages: Vec<Message>,
    end: Option<Message>,
    /// Orthogonal vectors that span the residuals of the data, and those of each projected feature.
    basis: Aligned,
    reflections: Reflections,
    length: usize,
    /// The coordinates in that basis: one for the data, two for the first feature, and so on.
    coordinates: Vec<f64>,
    ridge: Ridge,
    top: Vec<f64>,
    raw: Vec<f64>,
}

impl Window {
    /// The points of a channel at which features may come, go or change, in a window over `blocks`.
    pub fn points(regression: &Regression, blocks: &Range<usize>, channel: usize) -> Range<usize> {
        let start = regression.cut(blocks.start, channel).seen;
        start..regression.cut(blocks.end, channel).carried.max(start)
    }

    /// Integrates out what `regression` holds, which must lack the features that are to move.
    pub fn open(
        &mut self,
        regression: &Regression,
        blocks: Range<usize>,
        start: &Message,
        end: Option<&Message>,
    ) {
        self.blocks.resize_with(self.blocks.len().max(blocks.len()), Block::default);
        self.messages.resize_with(self.blocks.len(), Message::default);
        self.messages[0].clone_from(start);
        self.end = end.cloned();
        self.basis.clear();
        for (k, index) in blocks.clone().enumerate() {
            let (block, start) = (&mut self.blocks[k], Some(&self.messages[k]));
            if index + 1 == blocks.end {
                regression.factorise(index, [start, end], Towards::Neither, block);
            } else {
                regression.factorise(index, [start, None], Towards::End, block);
                self.messages[k + 1].take(&block.ridge, block.integrated);
            }
            self.basis.extend_from_slice(block.ridge.residuals());
        }
        (self.range, self.length) = (blocks, self.basis.len());
        self.reflections.truncate(0);
        self.coordinates.clear();
        self.orthogonalise();
    }

    /// Projects a feature, so that it can be among the terms of [`Window::log_evidence`].
    pub fn term(&mut self, regression: &Regression, component: usize, feature: Feature) -> Term {
        let point = feature.point;
        let features = &regression.components[component];
        let responses = &regression.design.channels[features.channel].responses;
        let mut offset = self.basis.len();
        self.basis.resize(offset + self.length, 0.0);
        self.top.clear();
        for (k, index) in self.range.clone().enumerate() {
            let block = &mut self.blocks[k];
            let column = &mut self.basis[offset..][..block.ridge.height()];
            offset += column.len();
            if regression.rows(index).end <= responses.straddling(point).start {
                continue;
            }
            let mut top = self.messages[k].size;
            if !self.top.is_empty() {
                column[..top].copy_from_slice(&self.top[self.top.len() - top..]);
            }
            vectorised(
                #[inline(always)]
                || {
                    if let Some(end) = self.end.as_ref().filter(|_| index + 1 == self.range.end) {
                        let at = (features.channel, features.order, responses.positions[point]);
                        regression.add_carried(end, index + 1, at, 1.0, &mut column[top..]);
                        top += end.size;
                    }
                    regression.add_response(
                        index,
                        features,
                        &feature,
                        false,
                        &mut self.raw,
                        &mut column[top..],
                    );
                },
            );
            block.ridge.project(column, &mut self.top);
        }
        self.orthogonalise();
        Term { component, feature, column: self.projected() }
    }

    /// Modified Gram–Schmidt on the newest vector, whose coordinates are stable even where the basis is not.
    fn orthogonalise(&mut self) {
        let (earlier, newest) = self.basis.split_at_mut(self.reflections.len() * self.length);
        self.reflections.apply(earlier, newest, &mut self.coordinates);
        self.coordinates.push(self.reflections.push(dot(newest, newest), 0.0).0);
    }

    /// How much the data would say of a term's size if it were the only one, relative to what its prior says.
    pub fn visibility(&self, term: &Term, noise_variance: f64) -> f64 {
        let coordinates = self.coordinates_of(term);
        term.feature.variance * dot(coordinates, coordinates) / noise_variance
    }

    fn coordinates_of(&self, term: &Term) -> &[f64] {
        &self.coordinates[term.column * (term.column + 1) / 2..][..=term.column]
    }

    /// The number of features projected so far.
    pub fn projected(&self) -> usize {
        self.reflections.len() - 1
    }

    /// Forgets all but the first `count` features projected.
    pub fn truncate(&mut self, count: usize) {
        let columns = count + 1;
        self.reflections.truncate(columns);
        self.basis.truncate(columns * self.length);
        self.coordinates.truncate(columns * (columns + 1) / 2);
    }

    /// The log evidence of the features that it was opened with, up to a constant that the messages decide.
    pub fn log_evidence_as_opened(&self, noise_variance: f64) -> f64 {
        let log_determinant: f64 =
            self.blocks[..self.range.len()].iter().map(|block| block.log_determinant).sum();
        -0.5 * (log_determinant + self.coordinates[0].powi(2) / noise_variance)
    }

    /// The log evidence with these terms, up to a constant.
    pub fn log_evidence<'a>(&mut self, terms: impl Iterator<Item = &'a Term>, noise_variance: f64) -> f64 {
        let mut ridge = std::mem::take(&mut self.ridge);
        ridge.reset(self.reflections.len());
        for term in terms {
            ridge.push(noise_variance / term.feature.variance)[..=term.column]
                .copy_from_slice(self.coordinates_of(term));
        }
        ridge.push_data()[0] = self.coordinates[0];
        let log_determinant = ridge.factorise(ridge.unknowns());
        let squares = dot(ridge.residuals(), ridge.residuals());
        self.ridge = ridge;
        -0.5 * (log_determinant + squares / noise_variance)
    }
}
