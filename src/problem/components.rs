//! `[[component]]`: a part of the model in the long form.

use super::spec::{ComponentRole, ComponentSpec, HyperpriorSpec, LawKind, PriorKind, PriorSpec};
use super::{Spec, prior};
use crate::Result;
use crate::error::Fault;

/// What a run's draws and tables already call something else.
const RESERVED: [&str; 8] =
    ["x", "signal", "position", "chain", "draw", "noise", "background_slope", "intercept"];

impl ComponentSpec {
    /// The keys that it shares with `[prior]`.
    pub(super) fn prior(&self) -> PriorSpec {
        let Self {
            signal, kind, order, start, nonnegative, slope, variance, mean, hyperprior, region, ..
        } = self.clone();
        PriorSpec {
            signal,
            kind,
            order,
            start,
            nonnegative,
            slope,
            variance,
            mean,
            hyperprior,
            region,
            standardize: None,
        }
    }

    pub(super) fn set_prior(&mut self, prior: PriorSpec) {
        let PriorSpec {
            signal,
            kind,
            order,
            start,
            nonnegative,
            slope,
            variance,
            mean,
            hyperprior,
            region,
            ..
        } = prior;
        let (name, role) = (self.name.take(), self.role);
        *self = Self {
            name,
            role,
            signal,
            kind,
            order,
            start,
            nonnegative,
            slope,
            variance,
            mean,
            hyperprior,
            region,
        };
    }

    pub(super) fn is_signal(&self) -> bool {
        self.role != Some(ComponentRole::Background)
    }

    pub(super) fn title(&self) -> String {
        format!("component {:?}", self.name.as_deref().unwrap_or_default())
    }

    fn choose(&mut self, regression: bool) -> Result<()> {
        let mut prior = self.prior();
        let alone = |key: &str, cause: &str| Err(Fault::Conflict.of(key, cause));
        if prior.nonnegative == Some(true) {
            return alone("component.nonnegative", prior::ONE_PART);
        } else if prior.has_peaks() && !self.is_signal() {
            return alone("component.signal", "peaks belong to the signal");
        } else if prior.kind == Some(PriorKind::None) {
            return alone("component.kind", "least squares cannot be one of several parts");
        } else if prior.mean.is_some() {
            return alone("component.mean", "a mean belongs to the whole of x; give it as `prior.mean`");
        } else if let Some(HyperpriorSpec { law: Some(LawKind::Custom(_)), .. }) = prior.hyperprior {
            return alone("component.hyperprior.law", "a law of your own belongs in `prior.hyperprior`");
        }
        match prior.signal {
            Some(_) => prior.choose_parts()?,
            None => drop(prior.choose_single(regression && self.is_signal(), false, 0)?),
        }
        self.role.get_or_insert(ComponentRole::Signal);
        self.set_prior(prior);
        Ok(())
    }
}

/// Settles each component's name, role and prior. A lone one that cannot be a sum of features becomes `[prior]`.
pub(super) fn choose(spec: &mut Spec, image: bool) -> Result<()> {
    if let [only] = &spec.component[..]
        && only.is_signal()
        && spec.prior == PriorSpec::default()
        && (image
            || only.nonnegative == Some(true)
            || only.kind == Some(PriorKind::None)
            || only.mean.is_some())
    {
        spec.prior = spec.component.remove(0).prior();
    }
    for (component, number) in spec.component.iter_mut().zip(1..) {
        let name = component.name.get_or_insert_with(|| format!("component_{number}"));
        let plain = name.starts_with(char::is_alphabetic)
            && name.chars().all(|c| c.is_alphanumeric() || "_-".contains(c));
        if !plain {
            let cause = format!("expected a letter and then letters, digits, _ or -, not {name:?}");
            return Err(Fault::Invalid.of("component.name", cause));
        }
        if RESERVED.contains(&name.as_str()) || name.starts_with("noise_") || name.ends_with("_padding") {
            return Err(taken(name));
        }
        component.choose(spec.operator.names.is_some()).map_err(|error| error.within(&component.title()))?;
    }
    Ok(())
}

pub(super) fn taken(name: &str) -> crate::Error {
    Fault::Conflict.of("component.name", format!("{name:?} is taken; choose another"))
}
