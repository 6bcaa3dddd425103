//! The numbers of an operator, each stated or learned between bounds.

use gibbous_samplers::operator::{Number, OperatorFamily, Parameter, Recipe};

use super::keys::{finite, positive};
use super::spec::{Auto, Estimable};
use crate::Result;
use crate::error::Fault;
use crate::text::{resolved, significant};

/// The parameters that an operator's keys have asked for so far.
#[derive(Default)]
pub(super) struct Learned {
    pub parameters: Vec<Parameter>,
}

impl Learned {
    /// A number above 0. `"auto"` becomes a log-uniform law between the `usual` bounds.
    pub fn positive(&mut self, key: &str, stated: &mut Estimable, usual: [f64; 2]) -> Result<Number> {
        if matches!(stated, Estimable::Estimated(_)) {
            *stated = Estimable::LogUniform { log_uniform: usual };
        }
        stated.ends().into_iter().flatten().try_for_each(|end| positive(key, end).map(drop))?;
        self.any(key, *stated)
    }

    /// A number of either sign, for which the caller has settled `"auto"`. A learned one starts in mid-range.
    pub fn any(&mut self, key: &str, stated: Estimable) -> Result<Number> {
        let [low, high] = stated.ends().expect("`auto` has been settled");
        let logarithmic = matches!(stated, Estimable::LogUniform { .. });
        let check = if logarithmic { positive } else { finite };
        check(key, low).and(check(key, high))?;
        if let Estimable::Given(number) = stated {
            return Ok(Number::Given(number));
        }
        if !(low < high && (high - low).is_finite() && (!logarithmic || (high / low).is_finite())) {
            let cause = format!("expected a lower bound and then a higher one, not {low} and {high}");
            return Err(Fault::Invalid.of(key, cause));
        }
        let name = key.rsplit('.').next().unwrap_or(key).into();
        let parameter = Parameter { name, low, high, nominal: low, logarithmic, period: None };
        self.parameters.push(Parameter { nominal: parameter.at_share(0.5), ..parameter });
        Ok(Number::Learned { parameter: self.parameters.len() - 1, factor: 1.0 })
    }

    /// The parameter behind a number, if it is learned.
    pub fn of(&mut self, number: Number) -> Option<&mut Parameter> {
        self.parameters.get_mut(number.parameter()?)
    }

    /// Starts a learned number as near to `guess` as its bounds allow.
    pub fn start(&mut self, number: Number, guess: f64) {
        if let Some(parameter) = self.of(number) {
            parameter.nominal = guess.clamp(parameter.low, parameter.high);
        }
    }

    pub fn nominal(&self) -> Vec<f64> {
        self.parameters.iter().map(|parameter| parameter.nominal).collect()
    }

    /// The family of `recipe`, with a note on each number that is learned.
    pub fn family(self, recipe: Recipe, notes: &mut Vec<String>) -> Result<OperatorFamily> {
        notes.extend(self.parameters.iter().map(|Parameter { name, low, high, logarithmic, .. }| {
            let [low, high] = [low, high].map(|&end| match logarithmic {
                true if high / low > 1.1 => significant(end, 3),
                _ => resolved(end, high - low),
            });
            format!("The kernel's {name} is learned, between {low} and {high}.")
        }));
        Ok(OperatorFamily::of_recipe(self.parameters, recipe)?)
    }
}

impl Estimable {
    pub(super) const AUTO: Self = Self::Estimated(Auto::Auto);

    /// The least and the most that it can be, unless it is `"auto"`.
    pub(super) fn ends(self) -> Option<[f64; 2]> {
        match self {
            Self::Given(number) => Some([number; 2]),
            Self::Estimated(_) => None,
            Self::LogUniform { log_uniform: ends } | Self::Uniform { uniform: ends } => Some(ends),
        }
    }
}
