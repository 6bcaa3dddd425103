//! The most probable non-negative signal.

mod active_set;

use std::sync::Arc;

use nalgebra::DMatrix;

use self::active_set::ActiveSet;
use crate::engine::limits::{fits_dense, too_large_to_constrain};
use crate::error::{Invalid, Result, Unsupported};
use crate::gaussian::reduction::{Reduction, Units};
use crate::linalg::{column, column_mut};
use crate::model::{LinearProblem, Model, Signal, Variances};
use crate::simd::dot;

/// An unknown whose pivot is this small, relative to its effect on the data, adds nothing to the others.
const DEPENDENCE_TOLERANCE: f64 = 1e-11;

/// Finds the mode of x under `x ≥ 0`, for any variances. With no prior this is non-negative least squares,
/// which also takes more unknowns than the data can tell apart.
pub struct ConstrainedMode {
    problem: Arc<LinearProblem>,
    /// Of `√W [G, A]`.
    reduction: Reduction,
}

impl ConstrainedMode {
    /// Refuses, at no cost, a constrained model that is too large or of the wrong kind.
    pub fn admit(model: &Model) -> Result<()> {
        match model.binding_constraint() {
            None => Ok(()),
            Some(_) if model.has_sources() || model.leading().is_rectified() => Ok(()),
            Some(_) if model.leading().transform().lattice().is_some() => {
                Err(Unsupported::ConstrainedImageMode.into())
            }
            Some(_) if !fits_dense(model) => Err(too_large_to_constrain(model)),
            Some(_) => Ok(()),
        }
    }

    /// Does the work that does not depend on the variances. `None` for a model with no constraint, whose mode is an engine's mean.
    pub fn of(model: &Model) -> Result<Option<Self>> {
        Self::admit(model)?;
        let problem = || LinearProblem::of(model)?.under(&Variances::uniform(model, 1.0, 1.0));
        model.binding_constraint().map(|_| Self::new(problem()?)).transpose()
    }

    fn new(problem: Arc<LinearProblem>) -> Result<Self> {
        let terms = problem.background.ncols();
        let mut matrix = problem.operator.to_dense().insert_columns(0, terms, 0.0);
        matrix.columns_mut(0, terms).copy_from(&problem.background);
        if !matrix.iter().all(|value| value.is_finite()) {
            return Err(Invalid::OperatorNotFinite.into());
        }
        let roots: Vec<f64> = problem.weights.iter().map(|weight| weight.sqrt()).collect();
        for j in 0..matrix.ncols() {
            column_mut(&mut matrix, j).iter_mut().zip(&roots).for_each(|(value, root)| *value *= root);
        }
        let reduction = Reduction::new(matrix, terms, Units::Separate);
        let reduction = reduction.map_err(|term| problem.unseen(problem.transform.free() + term))?;
        Ok(Self { problem, reduction })
    }

    /// Overwrites `signal` with the mode, whose zeros are exact. The search starts from the zeros that `signal` has.
    pub fn find(&self, variances: &Variances, signal: &mut Signal) -> Result<()> {
        let (problem, terms) = (self.problem.under(variances)?, self.problem.background.ncols());
        if !Arc::ptr_eq(&problem.operator, &self.problem.operator) {
            return Self::new(problem)?.find(variances, signal);
        }
        let factors: Vec<f64> = variances.noise.outlier_weights.iter().map(|weight| weight.sqrt()).collect();
        let rescaled = (!factors.is_empty()).then(|| self.reduction.rescaled(&factors));
        let reduction = rescaled.as_ref().unwrap_or(&self.reduction);
        let (rank, count) = reduction.coefficients.shape();

        let weight = |i: usize| problem.weight(&variances.noise, i);
        let mut rest: Vec<f64> = problem.data.iter().enumerate().map(|(i, b)| b * weight(i).sqrt()).collect();
        let mut measured = vec![0.0; rank];
        reduction.split(&mut rest, &mut measured);

        let mut equations = DMatrix::zeros(count + 1, rank + variances.theta.len());
        equations.view_mut((0, 0), (count, rank)).tr_copy_from(&reduction.coefficients);
        equations.view_mut((count, 0), (1, rank)).copy_from_slice(&measured);
        let mut impulse = vec![0.0; variances.theta.len()];
        for (j, theta) in variances.theta.iter().enumerate() {
            impulse[j] = variances.noise.variance.sqrt() / theta.sqrt();
            problem.transform.adjoint(&impulse, &mut column_mut(&mut equations, rank + j)[terms..count]);
            impulse[j] = 0.0;
        }

        let effects = (0..count).map(|j| column(&reduction.coefficients, j));
        let negligible = effects.map(|effect| DEPENDENCE_TOLERANCE * dot(effect, effect).sqrt()).collect();
        // From nothing, a smooth signal is best sought from all released, and least squares from none.
        let all = !impulse.is_empty() && signal.x.iter().all(|&x| x == 0.0);
        let guess = (terms..count).filter(|j| all || signal.x[j - terms] > 0.0);
        let solution = ActiveSet::new(equations, terms, negligible).solve(guess)?;

        signal.background.copy_from_slice(&solution[..terms]);
        signal.x.copy_from_slice(&solution[terms..]);
        problem.transform.apply(&signal.x, &mut signal.increments);
        problem.residuals(signal, &mut rest);
        signal.squared_residual =
            rest.iter().enumerate().map(|(i, residual)| weight(i) * residual * residual).sum();
        Ok(())
    }
}
