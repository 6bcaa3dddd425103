//! The linear Gaussian problem that a model of one signal leaves, once its variances are given.

use std::sync::Arc;

use nalgebra::DMatrix;

use super::{Home, Likelihood, Line, Model, NoiseState, Prior, Signal, Transform, Variances, Whitening};
use crate::error::{Error, Improper, Invalid, Result, Unsupported};
use crate::linalg::{column, column_mut};
use crate::operator::{AbsentOperator, Operator, OperatorFamily};

/// `b = A x + G β + e`, where `L x ~ N(0, θ)`, β has a flat prior, and the errors e are independent normals.
///
/// It is all that an engine's linear algebra knows of a model: no hyperprior, law of errors or constraint.
#[derive(Clone)]
pub(crate) struct LinearProblem {
    /// A.
    pub operator: Arc<dyn Operator>,
    /// b.
    pub data: Arc<[f64]>,
    /// The known factor on each datum's precision. A gap has 0.
    pub weights: Arc<[f64]>,
    /// The number of data that are not gaps.
    pub observed: usize,
    /// G: m rows, and one column for each background term (usually none).
    pub background: DMatrix<f64>,
    /// L.
    pub transform: Transform,
    /// Where the model's errors are correlated, A, b and G are whitened. This is what they came from.
    pub correlated: Option<Correlated>,
    source: Arc<(Likelihood, OperatorFamily)>,
    /// Whether b is latent readings.
    latent: bool,
}

#[derive(Clone)]
pub(crate) struct Correlated {
    /// The same problem with the correlation left out.
    pub white: Arc<LinearProblem>,
    pub whitening: Arc<Whitening>,
    partials: Vec<f64>,
}

impl LinearProblem {
    /// Refuses any model but one of a single signal and flat background columns.
    pub fn admit(model: &Model) -> Result<()> {
        if matches!(model.leading().prior(), Prior::Cells { .. } | Prior::Sparse { .. }) {
            return Err(Unsupported::Components.into());
        }
        let flat = model.components[1..].iter().all(|component| component.flat_columns().is_some());
        let is_x = model.places[0].home == Home::X || model.leading().is_rectified();
        if flat && is_x { Ok(()) } else { Err(Unsupported::Components.into()) }
    }

    /// With the nominal operator, the data as they are, and no correlation.
    pub fn of(model: &Model) -> Result<Arc<Self>> {
        Self::admit(model)?;
        let columns: Vec<_> =
            model.components.iter().filter_map(|one| Some(one.flat_columns()?.as_slice())).collect();
        let (data, weights) = model.likelihood.independent_data();
        Ok(Arc::new(Self {
            operator: model.operator().clone(),
            background: DMatrix::from_vec(data.len(), model.background_terms(), columns.concat()),
            data,
            weights,
            observed: model.likelihood.observed(),
            transform: model.leading().transform().clone(),
            correlated: None,
            source: Arc::new((model.likelihood.clone(), model.family.clone())),
            latent: false,
        }))
    }

    /// The problem under the operator's parameters, the readings and the correlation that `variances` holds.
    /// What has not changed keeps its pointer, and so does the whole if nothing has.
    pub fn under(self: &Arc<Self>, variances: &Variances) -> Result<Arc<Self>> {
        let ((likelihood, family), noise) = (&*self.source, &variances.noise);
        let (before, operator) = (self.white(), family.in_state(&variances.operator));
        let same_operator = Arc::ptr_eq(operator, &before.operator);
        let latent = !noise.readings.is_empty();
        let white = if same_operator && if latent { *before.data == noise.readings } else { !before.latent } {
            before.clone()
        } else if !same_operator && operator.downcast::<AbsentOperator>().is_some() {
            return Err(Invalid::OperatorNotFinite.into());
        } else {
            let data = likelihood.readings(noise).into();
            Arc::new(Self { operator: operator.clone(), data, latent, ..Self::clone(before) })
        };
        let kept = self.correlated.as_ref().filter(|correlated| correlated.partials == noise.partials);
        let whitening = match kept {
            Some(_) if Arc::ptr_eq(&white, before) => return Ok(self.clone()),
            Some(kept) => kept.whitening.clone(),
            None if likelihood.is_white(noise) => return Ok(white),
            None => Arc::new(likelihood.correlated(noise).expect("the noise is not white")),
        };
        let (mut data, mut background) = (Vec::new(), white.background.clone());
        for j in 0..background.ncols() {
            whitening.apply(column(&white.background, j), &mut data);
            column_mut(&mut background, j).copy_from_slice(&data);
        }
        whitening.apply(&white.data, &mut data);
        Ok(Arc::new(Self {
            operator: if kept.is_some() && same_operator {
                self.operator.clone()
            } else {
                whitening.after(operator)
            },
            data: data.into(),
            weights: white.weights.iter().map(|&weight| f64::from(weight > 0.0)).collect(),
            background,
            correlated: Some(Correlated {
                white: white.clone(),
                whitening,
                partials: noise.partials.clone(),
            }),
            ..Self::clone(&white)
        }))
    }

    /// The same problem with any correlation left out.
    pub fn white(self: &Arc<Self>) -> &Arc<Self> {
        self.correlated.as_ref().map_or(self, |correlated| &correlated.white)
    }

    /// What whitening adds to the log density of the data.
    pub fn log_jacobian(&self) -> f64 {
        self.correlated.as_ref().map_or(0.0, |correlated| correlated.whitening.log_determinant())
    }

    /// Its transform, for an engine that was chosen because that is a line.
    pub fn line(&self) -> &Line {
        self.transform.line().expect("this engine is chosen only for a line")
    }

    /// n, padding included.
    pub fn unknowns(&self) -> usize {
        self.transform.unknowns()
    }

    /// The number of directions with a flat prior: those that L leaves free, then the background's.
    pub fn free(&self) -> usize {
        self.transform.free() + self.background.ncols()
    }

    /// Datum `i` has variance `σ² / weight(i)`.
    #[inline]
    pub fn weight(&self, noise: &NoiseState, i: usize) -> f64 {
        self.weights[i] * noise.outlier_weight(i)
    }

    pub fn zeros(&self) -> Signal {
        Signal {
            x: vec![0.0; self.unknowns()],
            parts: Vec::new(),
            background: vec![0.0; self.background.ncols()],
            increments: vec![0.0; self.transform.count()],
            squared_residual: 0.0,
        }
    }

    /// Overwrites `out` with `b − A x − G β`.
    pub fn residuals(&self, signal: &Signal, out: &mut [f64]) {
        self.operator.apply(&signal.x, out);
        self.background.add_product(&signal.background, out);
        out.iter_mut().zip(&*self.data).for_each(|(out, b)| *out = b - *out);
    }

    /// The error for a direction with a flat prior, counted as in [`Self::free`], that the data cannot see.
    pub fn unseen(&self, direction: usize) -> Error {
        let (observed, free) = (self.observed, self.free());
        Error::Improper(match direction {
            _ if observed < free => Improper::TooFewData { observed, free },
            _ if direction >= self.transform.free() => Improper::Background,
            _ if self.transform.count() == 0 => Improper::DependentColumn(direction),
            0 => Improper::UnseenLevel,
            _ => Improper::UnseenSlope,
        })
    }
}
