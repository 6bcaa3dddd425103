//! The Gaussian posterior of an image whose sources have given places. Their sizes are taken to have either sign.

use std::sync::Arc;

use nalgebra::{Cholesky, DMatrix, DVector, Dyn};

use super::basis::Basis;
use super::residual::Residual;
use super::scene::{Scene, Source};
use crate::error::{Numerical, Result, Unsupported};
use crate::gaussian::{Evidence, Gaussian, Marginals};
use crate::model::{Model, Signal, State, Variances};
use crate::stream::{Stream, stream};
use crate::variate::fill_standard_normal;

/// Factorising costs the cube of their number.
const MOST_SOURCES: usize = 4000;
/// The draws from which variances are estimated.
const DRAWS: usize = 200;

#[derive(Clone)]
pub(super) struct GivenPlaces {
    model: Arc<Model>,
    basis: Arc<Basis>,
    factorised: Option<Arc<Factorised>>,
}

struct Factorised {
    variances: Variances,
    /// With all sizes at 0.
    residual: Residual,
    /// Each with its component.
    sources: Vec<(usize, Source)>,
    /// Of the sizes, with the rest integrated out, in units of σ.
    precision: Cholesky<f64, Dyn>,
    mean: DVector<f64>,
}

impl GivenPlaces {
    pub fn new(model: &Arc<Model>, basis: Arc<Basis>) -> Self {
        Self { model: model.clone(), basis, factorised: None }
    }

    /// A draw, or without `rng` the mean.
    fn fill(&self, signal: &mut Signal, mut rng: Option<&mut Stream>) {
        let Factorised { variances, residual, sources, precision, mean } =
            &**self.factorised.as_ref().expect("it is conditioned");
        let (mut errors, mut residual) = (DVector::zeros(mean.len()), residual.clone());
        if let Some(rng) = &mut rng {
            fill_standard_normal(rng, errors.as_mut_slice());
            precision.l_dirty().tr_solve_lower_triangular_unchecked_mut(&mut errors);
        }
        *signal = Signal::zeros(&self.model);
        for ((component, source), &size) in
            sources.iter().zip(&(mean + errors * variances.noise.variance.sqrt()))
        {
            let (values, increments) = signal.component_mut(&self.model, *component);
            (values[source.site], increments[source.site]) = (size, size);
            residual.explain(&source.column, size);
        }
        residual.finish(&self.model, signal, rng);
        self.model.sum_components(signal, &variances.marks);
    }
}

impl Gaussian for GivenPlaces {
    fn condition(&mut self, variances: &Variances) -> Result<()> {
        if self.factorised.as_ref().is_some_and(|factorised| factorised.variances == *variances) {
            return Ok(());
        }
        let (model, state) =
            (&*self.model, &mut State::given(&self.model, Signal::zeros(&self.model), variances.clone()));
        let residual = Residual::new(self.basis.clone(), model, state, |background, state, _| {
            _ = background.factorise(model, state)
        })?;
        let Scene { kinds, sources, residual, .. } =
            Scene::new(model, state, &**model.operator_at(variances), &[], residual);
        if sources.len() > MOST_SOURCES {
            return Err(Unsupported::ManySources { count: sources.len(), limit: MOST_SOURCES }.into());
        }
        let sources: Vec<_> =
            sources.into_iter().map(|source| (kinds[source.kind].component, *source)).collect();
        let entry = |i: usize, j: usize| match &sources[i] {
            _ if i < j => 0.0,
            (component, own) if i == j => {
                own.column.square
                    + variances.noise.variance / state.component(model, *component).theta[own.site]
            }
            (_, own) => own.column.dot(&sources[j].1.column),
        };
        let precision = DMatrix::from_fn(sources.len(), sources.len(), entry)
            .cholesky()
            .ok_or(Numerical::SingularPrecision)?;
        let mean = precision.solve(&DVector::from_iterator(
            sources.len(),
            sources.iter().map(|(_, source)| residual.dot(&source.column)),
        ));
        self.factorised =
            Some(Arc::new(Factorised { variances: variances.clone(), residual, sources, precision, mean }));
        Ok(())
    }

    fn mean(&mut self, signal: &mut Signal) -> Result<()> {
        self.fill(signal, None);
        Ok(())
    }

    fn draw(&mut self, signal: &mut Signal, rng: &mut Stream) -> Result<()> {
        self.fill(signal, Some(rng));
        Ok(())
    }

    fn marginals(&mut self) -> Result<Marginals> {
        let ([mut mean, mut draw, mut sums], rng) =
            ([(); 3].map(|()| Signal::zeros(&self.model)), &mut stream(0, 0));
        self.fill(&mut mean, None);
        for _ in 0..DRAWS {
            crate::interrupt::poll();
            self.fill(&mut draw, Some(rng));
            let errors = draw.x.iter().zip(&mean.x).chain(draw.background.iter().zip(&mean.background));
            let each = sums.x.iter_mut().chain(&mut sums.background).zip(errors);
            each.for_each(|(sum, (drawn, mean))| *sum += (drawn - mean).powi(2) / DRAWS as f64);
        }
        Ok(Marginals { x: sums.x, background: sums.background, relative_error: (2.0 / DRAWS as f64).sqrt() })
    }

    fn evidence(&mut self) -> Option<Evidence> {
        None
    }

    fn fork(&self) -> Box<dyn Gaussian> {
        Box::new(self.clone())
    }
}
