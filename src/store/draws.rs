//! Reading draws, wherever they are kept.

use std::ops::Range;

use gibbous_samplers::interrupt;
use nalgebra::DMatrix;

use super::cursor::{Cursor, Draw};
use super::memory::Array;
use super::part::{CHEAP_GAP, Part, PartReader};
use super::schema::{Column, Form, Schema};
use super::variable::Variable;
use crate::Result;

/// Draws are read this many values at a time, which stay in the cache while they are used.
const TILE_VALUES: usize = 1 << 15;
/// Draws transposed together: each column then receives whole cache lines.
const TRANSPOSED_DRAWS: usize = 16;

/// Chains of equal length, in memory or in a run's folder. Reading from a folder takes bounded memory.
#[derive(Clone, Debug)]
pub struct Draws {
    pub(super) schema: Schema,
    pub(super) chains: usize,
    pub(super) draws: usize,
    pub(super) storage: Storage,
}

#[derive(Clone, Debug)]
pub(super) enum Storage {
    /// One for each column.
    Memory(Vec<Array>),
    /// Each chain's parts, in order.
    Parts(Vec<Vec<Part>>),
}

impl Draws {
    pub(super) fn new(schema: Schema, chains: usize, draws: usize, storage: Storage) -> Self {
        Self { schema, chains, draws, storage }
    }

    pub fn chains(&self) -> usize {
        self.chains
    }

    /// The number of draws in each chain. In an unfinished run, that of the shortest chain.
    pub fn draws(&self) -> usize {
        self.draws
    }

    /// Every variable that the draws hold, in the order of a part's columns.
    pub fn variables(&self) -> impl Iterator<Item = Variable<'_>> {
        self.schema.columns.iter().map(Column::variable)
    }

    /// The number of values that one draw holds of this variable: 0 if it is absent.
    pub fn width(&self, variable: Variable) -> usize {
        self.schema.width(variable)
    }

    /// Whether the variable is a list, as x is, and not a single number.
    pub fn is_list(&self, variable: Variable) -> bool {
        self.schema.column(variable).is_some_and(|column| column.form != Form::Number)
    }

    /// Whether the variable is nearly all zeros, so that only its [other values](Draw::nonzero) are kept.
    pub fn is_sparse(&self, variable: Variable) -> bool {
        self.schema.column(variable).is_some_and(Column::is_sparse)
    }

    /// Some of a variable's columns, as a (chains · draws) × `columns.len()` matrix, chain after chain.
    ///
    /// # Panics
    /// If the columns reach past the variable's width.
    pub fn columns(&self, variable: Variable, columns: Range<usize>) -> Result<DMatrix<f64>> {
        assert!(columns.end <= self.width(variable), "{} has no columns {columns:?}", variable.name());
        let length = self.chains * self.draws;
        let mut matrix = DMatrix::zeros(length, columns.len());
        let Some(position) = self.schema.position(variable).filter(|_| !matrix.is_empty()) else {
            return Ok(matrix);
        };
        if self.is_sparse(variable) {
            for chain in 0..self.chains {
                self.for_each_in(chain, &[variable], 1, |draw| {
                    for (index, value) in draw.nonzero(variable).filter(|(index, _)| columns.contains(index))
                    {
                        matrix[(chain * self.draws + draw.draw, index - columns.start)] = value;
                    }
                })?;
            }
            return Ok(matrix);
        }
        let width = self.width(variable);
        let tile = (TILE_VALUES / PartReader::span(width, &columns).len()).max(TRANSPOSED_DRAWS);
        let (mut reader, mut buffer) = (PartReader::default(), Vec::new());
        for chain in 0..self.chains {
            for first in (0..self.draws).step_by(tile) {
                interrupt::poll();
                let draws = first..self.draws.min(first + tile);
                // Values that start at the first of the columns, and the step from one draw to the next.
                let (values, step) = match &self.storage {
                    Storage::Memory(arrays) => (
                        &arrays[position].dense[(chain * self.draws + first) * width + columns.start..],
                        width,
                    ),
                    Storage::Parts(parts) => {
                        let span = PartReader::span(width, &columns);
                        reader.read(
                            &parts[chain],
                            position,
                            width,
                            draws.clone(),
                            span.clone(),
                            &mut buffer,
                        )?;
                        (&buffer[columns.start - span.start..], span.len())
                    }
                };
                let start = chain * self.draws + first;
                for (j, column) in matrix.as_mut_slice().chunks_exact_mut(length).enumerate() {
                    let sources = values[j..].iter().step_by(step);
                    column[start..start + draws.len()]
                        .iter_mut()
                        .zip(sources)
                        .for_each(|(to, from)| *to = *from);
                }
            }
        }
        Ok(matrix)
    }

    /// Visits every `stride`-th draw of each chain, chain after chain, with all its variables.
    pub fn for_each(&self, stride: usize, mut visit: impl FnMut(&Draw)) -> Result<()> {
        let variables = Vec::from_iter(self.variables());
        (0..self.chains).try_for_each(|chain| self.for_each_in(chain, &variables, stride, &mut visit))
    }

    /// Visits every `stride`-th draw of one chain, reading only the given variables.
    /// Several chains can be visited at once from several threads.
    pub fn for_each_in(
        &self,
        chain: usize,
        variables: &[Variable],
        stride: usize,
        mut visit: impl FnMut(&Draw),
    ) -> Result<()> {
        let wanted =
            self.schema.columns.iter().zip(0..).filter(|(column, _)| variables.contains(&column.variable()));
        let mut cursors: Vec<_> = wanted.map(|(column, position)| Cursor::new(column, position)).collect();
        let x = cursors.iter().position(|cursor| cursor.column.variable() == Variable::X);
        let width: usize = cursors.iter().map(|cursor| cursor.column.dense_width()).sum();
        let reads_past = stride.saturating_sub(1) * width <= CHEAP_GAP * cursors.len();
        let tile = if reads_past { (TILE_VALUES / width.max(1)).max(1) } else { 1 };
        let mut reader = PartReader::default();
        for draw in (0..self.draws).step_by(stride.max(1)) {
            for cursor in &mut cursors {
                cursor.seek(self, &mut reader, chain, draw..self.draws.min(draw + tile))?;
            }
            visit(&Draw { chain, draw, x: x.map_or(&[], |x| cursors[x].values()), cursors: &cursors });
        }
        Ok(())
    }
}
