/// First differences between the neighbouring pixels of a row-major image.
#[derive(Clone, Debug, PartialEq)]
pub struct Lattice {
    pub rows: usize,
    pub columns: usize,
    /// Whether opposite edges are neighbours.
    pub periodic: bool,
}

impl Lattice {
    /// The pixels `(from, to)` of each increment `x[to] − x[from]`: first those along rows, then those down columns.
    pub fn edges(&self) -> impl Iterator<Item = (usize, usize)> {
        let (rows, columns) = (self.rows, self.columns);
        let (along, down) = (self.links(columns), self.links(rows));
        let pixel = move |row: usize, column: usize| row % rows * columns + column % columns;
        let along = (0..rows).flat_map(move |i| (0..along).map(move |j| (pixel(i, j), pixel(i, j + 1))));
        along.chain((0..down).flat_map(move |i| (0..columns).map(move |j| (pixel(i, j), pixel(i + 1, j)))))
    }

    pub fn count(&self) -> usize {
        self.rows * self.links(self.columns) + self.links(self.rows) * self.columns
    }

    fn links(&self, pixels: usize) -> usize {
        if self.periodic && pixels > 1 { pixels } else { pixels.saturating_sub(1) }
    }

    pub(super) fn apply(&self, x: &[f64], increments: &mut [f64]) {
        self.edges().zip(increments).for_each(|((from, to), z)| *z = x[to] - x[from]);
    }

    pub(super) fn adjoint(&self, increments: &[f64], x: &mut [f64]) {
        x.fill(0.0);
        for ((from, to), z) in self.edges().zip(increments) {
            x[to] += z;
            x[from] -= z;
        }
    }
}
