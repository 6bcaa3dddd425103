//! Values of an operator's parameters, with the operator that they give.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{AbsentOperator, Operator, OperatorFamily};

/// ψ. Its operator is built when it is first needed, and copies then share it.
#[derive(Clone, Default)]
pub struct OperatorState {
    values: Vec<f64>,
    built: OnceLock<Arc<dyn Operator>>,
}

impl OperatorState {
    /// In the order of the family's parameters.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    pub fn values_mut(&mut self) -> &mut [f64] {
        self.forget();
        &mut self.values
    }

    /// Drops the operator, so that another family can build its own.
    pub(crate) fn forget(&mut self) {
        self.built.take();
    }
}

impl OperatorFamily {
    /// Each parameter at its nominal value.
    pub fn state(&self) -> OperatorState {
        let values = self.parameters().iter().map(|parameter| parameter.nominal).collect();
        OperatorState { values, built: self.nominal().clone().into() }
    }

    /// The operator in this state. If it cannot be built there, it is an [`AbsentOperator`], whose products are NaN.
    pub fn in_state<'a>(&'a self, state: &'a OperatorState) -> &'a Arc<dyn Operator> {
        if state.values.is_empty() {
            return self.nominal();
        }
        let absent = |_| Arc::new(AbsentOperator::of(&**self.nominal())) as _;
        state.built.get_or_init(|| self.at(&state.values).unwrap_or_else(absent))
    }
}

impl PartialEq for OperatorState {
    fn eq(&self, other: &Self) -> bool {
        self.values == other.values
    }
}

impl fmt::Debug for OperatorState {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        self.values.fmt(f)
    }
}
