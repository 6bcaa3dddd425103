//! The sources of one state, in the order of their points.

use std::f64::consts::{LN_2, TAU};

use statrs::function::gamma::ln_gamma;

use super::exchange::Scratch;
use super::residual::{Column, Residual};
use super::sight::Sight;
use crate::error::Result;
use crate::model::{Component, Features, Law, Model, Peak, Role, Shape, Sparsity, State};
use crate::moves::Context;
use crate::operator::Operator;
use crate::segment::Segment;
use crate::stream::Stream;

/// A sparse component.
pub(super) struct Kind<'a> {
    pub component: usize,
    pub features: &'a Features,
    pub sparsity: Sparsity,
    is_signal: bool,
    /// The least size of one of its sources: 0, or none.
    pub least: f64,
    /// Sizes are Student-t, with twice this shape as their degrees of freedom.
    shape: f64,
    pub scale: f64,
    log_normaliser: f64,
}

impl<'a> Kind<'a> {
    pub fn all(model: &'a Model, state: &State) -> Vec<Self> {
        let kind = |(index, component): (usize, &'a Component)| {
            let Law::InverseGamma { shape } = component.prior().hyperprior()?.law else { return None };
            let (scale, least) = (state.theta_scales[index], component.constraint().lower_bound());
            let folded = if least == 0.0 { LN_2 } else { 0.0 };
            Some(Self {
                component: index,
                features: component.features()?,
                sparsity: component.prior().sparsity()?,
                is_signal: component.role() == Role::Signal,
                least,
                shape,
                scale,
                log_normaliser: folded + ln_gamma(shape + 0.5) - ln_gamma(shape) - 0.5 * (TAU * scale).ln(),
            })
        };
        model.components().iter().enumerate().filter_map(kind).collect()
    }

    /// The prior log density of a size, with its θ integrated out.
    pub fn log_density(&self, size: f64) -> f64 {
        self.log_normaliser - (self.shape + 0.5) * (0.5 * size * size / self.scale).ln_1p()
    }

    pub fn is_signal(&self) -> bool {
        self.is_signal
    }

    /// The bounds on its widths, if its sources are peaks.
    pub fn widths(&self) -> Option<[f64; 2]> {
        if let Shape::Peaks { widths } = self.features.shape() { Some(*widths) } else { None }
    }
}

pub(super) struct Source {
    pub kind: usize,
    pub site: usize,
    pub peak: Option<Peak>,
    pub size: f64,
    /// The point of x that it lies at, or that its datum sees best.
    pub place: usize,
    pub column: Column,
}

impl Source {
    /// What the list is sorted by.
    #[inline]
    pub fn key(&self) -> (usize, usize, usize) {
        (self.place, self.kind, self.site)
    }
}

pub(super) struct Scene<'a> {
    pub kinds: Vec<Kind<'a>>,
    /// For each kind, which of its sites have a source, and how many do.
    pub taken: Vec<Vec<bool>>,
    pub counts: Vec<usize>,
    /// Boxed, so that making room in a long list is quick.
    #[expect(clippy::vec_box)]
    pub sources: Vec<Box<Source>>,
    pub residual: Residual,
    pub scratch: Scratch,
    pub sight: Sight<'a>,
    /// For each datum, the point of x that it sees best.
    seen_best: &'a [usize],
}

impl<'a> Scene<'a> {
    pub fn new(
        model: &'a Model,
        state: &State,
        operator: &'a dyn Operator,
        seen_best: &'a [usize],
        residual: Residual,
    ) -> Self {
        let kinds = Kind::all(model, state);
        let mut scene = Self {
            taken: kinds.iter().map(|kind| vec![false; kind.features.sites()]).collect(),
            counts: vec![0; kinds.len()],
            kinds,
            sources: Vec::new(),
            residual,
            scratch: Scratch::default(),
            sight: Sight::of(operator),
            seen_best,
        };
        for kind in 0..scene.kinds.len() {
            let (features, share) =
                (scene.kinds[kind].features, state.component(model, scene.kinds[kind].component));
            for site in (0..features.sites()).filter(|&site| share.theta[site] > 0.0) {
                let source = scene.source(kind, site, features.peak(site, share.marks));
                scene.insert(Source { size: share.values[site], ..source });
            }
        }
        scene
    }

    pub fn place(&self, kind: usize, site: usize) -> usize {
        if self.kinds[kind].is_signal { site } else { self.seen_best[site] }
    }

    /// One of size 0, which is not yet among them.
    pub fn source(&self, kind: usize, site: usize, peak: Option<Peak>) -> Source {
        let term = || self.sight.term(site, peak);
        let column = match (&self.sight, peak) {
            _ if !self.kinds[kind].is_signal => self.residual.column(&Segment::unit(site).into()),
            (Sight::Line(band), None) => self.residual.repeated_column(band.regular_view(site), term),
            _ => self.residual.column(&term()),
        };
        Source { kind, site, peak, size: 0.0, place: self.place(kind, site), column }
    }

    /// The same, with any shape from the prior.
    pub fn newborn(&self, kind: usize, site: usize, rng: &mut Stream) -> Source {
        self.source(kind, site, self.kinds[kind].widths().map(|widths| Peak::draw(site, widths, rng)))
    }

    /// The number of sources that come before this site's.
    pub fn index_of(&self, kind: usize, site: usize) -> usize {
        let key = (self.place(kind, site), kind, site);
        self.sources.partition_point(|source| source.key() < key)
    }

    /// It leaves the residual as it is.
    pub fn insert(&mut self, source: Source) {
        self.taken[source.kind][source.site] = true;
        self.counts[source.kind] += 1;
        self.sources.insert(self.index_of(source.kind, source.site), Box::new(source));
    }

    /// It leaves the residual as it is.
    pub fn remove(&mut self, index: usize) {
        let source = self.sources.remove(index);
        self.taken[source.kind][source.site] = false;
        self.counts[source.kind] -= 1;
    }

    /// Gives the state these sources, a fresh θ for each, and a draw of the background.
    pub fn finish(self, context: &mut Context) -> Result<()> {
        let Context { model, state, rng, .. } = context;
        for (index, kind) in self.kinds.iter().enumerate() {
            let share = state.component_mut(model, kind.component);
            [&mut *share.values, &mut *share.theta, &mut *share.marks]
                .into_iter()
                .for_each(|all| all.fill(0.0));
            for source in self.sources.iter().filter(|source| source.kind == index) {
                (share.values[source.site], share.theta[source.site]) = (source.size, kind.scale);
                source
                    .peak
                    .iter()
                    .for_each(|peak| kind.features.set_marks(source.site, &peak.marks(), share.marks));
            }
            share.increments.copy_from_slice(share.values);
            model.components()[kind.component].prior().draw_theta(
                share,
                kind.features.sites(),
                &mut Vec::new(),
                rng,
            )?;
        }
        self.residual.finish(model, &mut state.signal, Some(rng));
        model.sum_components(&mut state.signal, &state.variances.marks);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use rand::RngExt;

    use super::super::basis::Basis;
    use super::*;
    use crate::model::*;
    use crate::operator::{Axis, Convolution, Kernel, Outside, Start, Transient};
    use crate::stream::stream;

    /// Spikes under any blur, seen at any spacing, in any noise.
    fn random_model(rng: &mut Stream) -> Model {
        let kernel = match rng.random() {
            true => Kernel::Transient(Transient::new(rng.random_range(0.3..2.0), 0.5).unwrap()),
            false => Kernel::Gaussian { width: rng.random_range(0.5..1.5) },
        };
        let step: f64 = [1.0, 1.0, 2.0, 0.5][rng.random_range(0..4)];
        let positions = Vec::from_iter((0..=(60.0 / step) as usize).map(|i| step * i as f64));
        let grid = Axis::new((0..=60).map(f64::from).collect()).unwrap();
        let outside = [Outside::Unknown, Outside::Zero, Outside::Reflect][rng.random_range(0..3)];
        let operator = Convolution::new(&kernel, &grid, &positions, outside, Start::Free).unwrap().operator;
        let mut weights = vec![1.0; positions.len()];
        weights[15] = [1.0, 1.0, 0.0, 3.0][rng.random_range(0..4)];
        let process = rng.random::<bool>().then(|| Autoregression::given(&[0.5, 0.2]).unwrap());
        let likelihood = Likelihood::new(positions, weights, NoiseVariance::Known(1.0)).unwrap();
        let slab = Hyperprior { law: Law::InverseGamma { shape: 1.0 }, scale: Scale::Known(1.0) };
        let prior = Prior::Sparse { slab, sparsity: Sparsity { first: 1.0, further: 0.7 } };
        let features = Features::new(Shape::Spikes, operator.columns(), None).unwrap();
        let spikes = Component::of_features("spikes", Role::Signal, features, prior).unwrap().positive();
        Model::new(likelihood.with_autoregression(process).unwrap(), operator, [spikes]).unwrap()
    }

    #[test]
    fn a_repeated_column_is_the_one_that_whitening_gives() {
        let rng = &mut stream(1, 0);
        for _ in 0..200 {
            let model = random_model(rng);
            let mut state = State::new(&model);
            state.variances = Variances::uniform(&model, 0.0, 1.0);
            let basis = Arc::new(Basis::new(&model));
            let residual = Residual::new(basis, &model, &mut state, |_, _, _| {}).unwrap();
            let scene = Scene::new(&model, &state, &**model.operator(), &[], residual);
            for site in 0..model.unknowns() {
                let found = scene.source(0, site, None).column;
                let plain = scene.residual.column(&scene.sight.term(site, None));
                let distance = found.square + plain.square - 2.0 * found.dot(&plain);
                assert!(distance.abs() < 1e-12, "{distance} at {site}");
            }
        }
    }
}
