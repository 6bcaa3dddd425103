//! The ways to draw the shift of one block, given the data's pull and the pixels around it.

use super::footprints::Quadratic;
use super::level::Update;
use super::tail::Tail;
use crate::Stream;
use crate::model::{Block, Lattice};
use crate::simd::vectorised;
use crate::variate::math::ln;
use crate::variate::{fill_standard_normal, fill_uniform};

/// The correlation between a Gaussian block's old and new offset from its conditional mean. Overshooting
/// carries a disturbance across the image in steps that add up, where plain Gibbs would diffuse.
const OVERSHOOT: f64 = -0.75;
/// The share of slice steps that land anywhere in the slice; the rest land opposite where they were.
const REFRESH: f64 = 0.2;
/// Random-walk proposals for each block. They share the cost of the data's pull.
const TRIES: usize = 2;

/// What every update works on.
pub(super) struct Canvas<'a> {
    pub lattice: &'a Lattice,
    pub x: &'a mut [f64],
    pub nonnegative: bool,
    pub rng: &'a mut Stream,
}

impl Canvas<'_> {
    /// The most negative shift allowed.
    #[inline(always)]
    fn least_shift(&self, block: &Block) -> f64 {
        if !self.nonnegative {
            return f64::NEG_INFINITY;
        }
        let rows = block.rows.clone().map(|i| &self.x[i * self.lattice.columns..][block.columns.clone()]);
        -rows.flatten().fold(f64::INFINITY, |least, &x| least.min(x))
    }

    #[inline(always)]
    fn shift(&mut self, block: Block, shift: f64) -> f64 {
        if shift != 0.0 {
            for i in block.rows {
                self.x[i * self.lattice.columns..][block.columns.clone()]
                    .iter_mut()
                    .for_each(|x| *x += shift);
            }
        }
        shift
    }
}

/// Random numbers made in batches, by vector code.
struct Supply {
    values: [f64; 128],
    used: usize,
    fill: fn(&mut Stream, &mut [f64]),
}

impl Supply {
    fn new(fill: fn(&mut Stream, &mut [f64])) -> Self {
        Self { values: [0.0; 128], used: usize::MAX, fill }
    }

    #[inline(always)]
    fn next(&mut self, rng: &mut Stream) -> f64 {
        if self.used >= self.values.len() {
            (self.fill)(rng, &mut self.values);
            self.used = 0;
        }
        self.used += 1;
        self.values[self.used - 1]
    }
}

fn fill_exponential(rng: &mut Stream, out: &mut [f64]) {
    fill_uniform(rng, out);
    vectorised(
        #[inline(always)]
        || out.iter_mut().for_each(|value| *value = -ln(*value)),
    );
}

/// Over-relaxation given θ (Adler 1981). It is reversible, so a step below zero may simply be rejected.
pub(super) struct GivenTheta<'a> {
    canvas: Canvas<'a>,
    /// `1/θ`.
    precisions: &'a [f64],
    normals: Supply,
}

impl<'a> GivenTheta<'a> {
    pub fn new(canvas: Canvas<'a>, precisions: &'a [f64]) -> Self {
        Self { canvas, precisions, normals: Supply::new(fill_standard_normal) }
    }
}

impl Update for GivenTheta<'_> {
    #[inline(always)]
    fn update(&mut self, block: Block, likelihood: Quadratic) -> f64 {
        let (Quadratic { mut pull, mut precision }, x) = (likelihood, &*self.canvas.x);
        self.canvas.lattice.boundary(
            &block,
            #[inline(always)]
            |inside, outside, edge| {
                pull += self.precisions[edge] * (x[outside] - x[inside]);
                precision += self.precisions[edge];
            },
        );
        let noise = self.normals.next(self.canvas.rng) * ((1.0 - OVERSHOOT * OVERSHOOT) * precision).sqrt();
        let shift = ((1.0 - OVERSHOOT) * pull + noise) / precision;
        if shift > self.canvas.least_shift(&block) { self.canvas.shift(block, shift) } else { 0.0 }
    }
}

/// Steps with θ integrated out, so that a small θ cannot lock two pixels together.
pub(super) struct Collapsed<'a> {
    canvas: Canvas<'a>,
    tail: Tail,
    /// For each increment on the block's boundary, the shift that would make it zero.
    gaps: Vec<f64>,
    uniforms: Supply,
    exponentials: Supply,
}

impl<'a> Collapsed<'a> {
    pub fn new(canvas: Canvas<'a>, tail: Tail) -> Self {
        let (uniforms, exponentials) = (Supply::new(fill_uniform), Supply::new(fill_exponential));
        Self { canvas, tail, gaps: Vec::new(), uniforms, exponentials }
    }

    /// An over-relaxed slice step (Neal 2003) for a pixel with four Laplace increments. Its energy is
    /// the largest of five parabolas, so the slice is where five intervals overlap.
    #[inline(always)]
    fn slice(&mut self, pixel: usize, rate: f64, likelihood: Quadratic) -> f64 {
        let (x, width, rng) = (&mut *self.canvas.x, self.canvas.lattice.columns, &mut *self.canvas.rng);
        let (lesser, greater) =
            (|a: f64, b: f64| if a < b { a } else { b }, |a: f64, b: f64| if a > b { a } else { b });
        let [a, b, c, d] =
            [pixel - 1, pixel + 1, pixel - width, pixel + width].map(|next| x[next] - x[pixel]);
        let (a, b, c, d) = (lesser(a, b), greater(a, b), lesser(c, d), greater(c, d));
        let (inner_low, inner_high) = (greater(a, c), lesser(b, d));
        let gaps =
            [lesser(a, c), lesser(inner_low, inner_high), greater(inner_low, inner_high), greater(b, d)];

        // Parabola k holds for shifts beyond just k gaps. At no shift it lies `room` below the slice's top.
        let (height, mut rooms) = (self.exponentials.next(rng), [0.0; 5]);
        let (mut ahead, mut behind) = (0.0, 0.0);
        for k in 0..4 {
            ahead += greater(gaps[k], 0.0);
            behind += greater(-gaps[3 - k], 0.0);
            rooms[k + 1] += ahead;
            rooms[3 - k] += behind;
        }
        let (mut up, mut down) = (0.0, 0.0);
        for (k, room) in rooms.into_iter().enumerate() {
            let (room, slope) =
                (2.0 * height + 4.0 * rate * room, rate * (2.0 * k as f64 - 4.0) - likelihood.pull);
            let (root, inverse) = ((slope * slope + likelihood.precision * room).sqrt(), room.recip());
            (up, down) = (greater(up, (root + slope) * inverse), greater(down, (root - slope) * inverse));
        }
        let (mut low, high) = (-down.recip(), up.recip());
        if self.canvas.nonnegative {
            low = greater(low, -x[pixel]);
        }
        let choice = self.uniforms.next(rng) * REFRESH.recip();
        let shift = low + std::hint::select_unpredictable(choice < 1.0, choice * (high - low), high);
        x[pixel] += shift;
        shift
    }

    #[inline(always)]
    fn metropolis(&mut self, block: Block, likelihood: Quadratic) -> f64 {
        let Self { canvas, tail, gaps, uniforms, exponentials } = self;
        gaps.clear();
        canvas.lattice.boundary(
            &block,
            #[inline(always)]
            |inside, outside, _| gaps.push(canvas.x[outside] - canvas.x[inside]),
        );
        let least = canvas.least_shift(&block);
        let stride = 4.0 / (likelihood.precision + gaps.len() as f64 * tail.stiffness()).sqrt();
        let (mut shift, mut energy) = (0.0, tail.energy(gaps, 0.0));
        let hops = usize::from(tail.is_heavy() && !gaps.is_empty());
        for attempt in 0..TRIES + hops {
            let choice = uniforms.next(canvas.rng);
            let proposal = if attempt < TRIES {
                shift + stride * (2.0 * choice - 1.0)
            } else {
                // A reflection that trades closeness to one neighbour for closeness to another: an edge hops.
                let pair = (choice * (gaps.len() * gaps.len()) as f64) as usize;
                gaps[pair % gaps.len()] + gaps[pair / gaps.len() % gaps.len()] - shift
            };
            let proposed = tail.energy(gaps, proposal)
                + proposal * (0.5 * likelihood.precision * proposal - likelihood.pull);
            let accept = proposed - energy < exponentials.next(canvas.rng) && proposal > least;
            (shift, energy) = if accept { (proposal, proposed) } else { (shift, energy) };
        }
        canvas.shift(block, shift)
    }
}

impl Update for Collapsed<'_> {
    #[inline(always)]
    fn update(&mut self, block: Block, likelihood: Quadratic) -> f64 {
        let (Block { rows, columns }, lattice) = (&block, self.canvas.lattice);
        let inner =
            rows.start > 0 && columns.start > 0 && rows.end < lattice.rows && columns.end < lattice.columns;
        match self.tail {
            Tail::Laplace { rate } if inner && rows.len() == 1 && columns.len() == 1 => {
                self.slice(rows.start * lattice.columns + columns.start, rate, likelihood)
            }
            _ => self.metropolis(block, likelihood),
        }
    }
}
