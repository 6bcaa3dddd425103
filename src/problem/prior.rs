//! The prior: its defaults, its hyperprior, and the variances of a fixed one.

use gibbous_samplers::model::{Constraint, Hyperprior, Law, Prior, Scale, Start, Transform};
use gibbous_samplers::operator::Outside;

use super::grid::Selection;
use super::kernel::gain::cancels;
use super::keys::{given, positive, squared, unused};
use super::scales::Scales;
use super::spec::{
    BackgroundKind, ComponentSpec, Correlation, HyperpriorSpec, LawKind, NoiseLaw, OperatorKind, PriorKind,
    PriorSpec, ScaleSpec, SignalPart,
};
use super::{Arrays, KernelArray, Layout, Spec, Transfer};
use crate::Result;
use crate::error::Fault;

/// The inverse-gamma shape of a signal's default prior. At ½ the increments are Cauchy.
const LOCAL_SHAPE: f64 = 0.5;

/// Why a constraint rules out other parts.
pub(super) const ONE_PART: &str =
    "x can be kept non-negative under `prior.signal`, or under one prior over a flat baseline";

/// What one prior speaks of.
pub(super) struct Increments<'a> {
    pub count: usize,
    /// The number of points, padding included, and the one at which each increment ends.
    pub points: usize,
    pub ends: &'a dyn Fn() -> Vec<usize>,
    /// The mean step that a slope is measured over.
    pub step: f64,
    pub on_lattice: bool,
}

impl Spec {
    /// Whether any key says what x is like.
    fn states_prior(&self) -> bool {
        self.prior.signal.is_some()
            || self.prior.is_single()
            || self.component.iter().any(ComponentSpec::is_signal)
    }
}

/// Gives a line, an image of counts or a positive sum of decays that states no prior the usual parts, and returns whether it did.
pub(super) fn default_parts(spec: &mut Spec, arrays: &Arrays, image: bool) -> bool {
    if spec.has_lifetimes() {
        // Truncation leaves some amplitude at every lifetime. Peaks do not, but are quick only on data that can be reduced.
        let reduces = arrays.covariance.is_none()
            && matches!(spec.noise.law, Some(NoiseLaw::Gaussian | NoiseLaw::Counts))
            && matches!(spec.noise.correlation, None | Some(Correlation::None));
        let usual = reduces && spec.prior.nonnegative == Some(true) && !spec.states_prior();
        if usual {
            spec.prior.signal = Some(vec![SignalPart::Peaks]);
        }
        return usual;
    }
    if image && spec.noise.law == Some(NoiseLaw::Counts) && !spec.states_prior() && spec.prior.mean.is_none()
    {
        let smooth = (spec.background_kind() == BackgroundKind::None).then_some(SignalPart::Smooth);
        spec.prior.signal = Some(smooth.into_iter().chain([SignalPart::Spikes]).collect());
        return true;
    }
    let line = !image && spec.operator.names.is_none();
    // A matrix may be so ill-conditioned that only the constraint itself holds x down.
    let truncated = spec.prior.nonnegative == Some(true) && spec.operator.kind == Some(OperatorKind::Matrix);
    let usual = line && !spec.states_prior() && !truncated;
    if usual {
        spec.prior.signal = Some(vec![SignalPart::Jumps, SignalPart::Kinks, SignalPart::Smooth]);
    }
    usual
}

/// Settles the kind, order and start, on which the grid's padding depends.
pub(super) fn choose(
    spec: &mut Spec,
    arrays: &Arrays,
    image: bool,
    data: usize,
    notes: &mut Vec<String>,
) -> Result<()> {
    let (stated, regression) = (spec.states_prior(), spec.operator.names.is_some());
    let exponential = spec.has_lifetimes();
    let (nonnegative, prior) = (spec.prior.nonnegative == Some(true), &mut spec.prior);
    if !regression || spec.grid.is_some() {
        unused("prior", given!(prior, standardize), "any problem but a regression")?;
    } else if !stated {
        prior.standardize.get_or_insert(true);
    }
    if prior.standardize == Some(true) {
        notes.push("The prior treats predictors alike, each in units of its own spread. Coefficients are in the data's.".into());
    }
    if exponential && !nonnegative && !prior.has_peaks() {
        notes.push("Amplitudes may be negative. If they cannot be, use `prior.nonnegative=true`.".into());
    }
    if nonnegative && !(stated || exponential || regression || image) {
        notes.push("x has one smooth prior, truncated at 0.".into());
    }
    if prior.is_projected() && !image {
        notes.push("Each draw of x is set to 0 wherever its parts sum to less.".into());
    }
    let order = match prior.signal.is_some() || stated && !prior.is_single() {
        true => prior.choose_parts().map(|()| Some(1))?,
        false => prior.choose_single(regression, image, data)?,
    };
    order.map_or(Ok(()), |order| start(spec, arrays, image, order, notes))
}

/// Settles whether the level of x is free.
fn start(spec: &mut Spec, arrays: &Arrays, image: bool, order: usize, notes: &mut Vec<String>) -> Result<()> {
    let (background, prior) = (spec.background_kind() != BackgroundKind::None, &mut spec.prior);
    // A blur passes a constant through, so the data cannot tell a background from the level of x.
    let blur = !matches!(spec.operator.kind, Some(OperatorKind::Matrix | OperatorKind::Exponential));
    if blur && background && order > 0 && prior.is_single() {
        if image || prior.start == Some(Start::Free) {
            let way_out = if image { "`prior.order=0`" } else { "`prior.start=zero` or `prior.order=0`" };
            return Err(Fault::Conflict.of(
                "background",
                format!("the data cannot tell it from the free level of x; remove it, or use {way_out}"),
            ));
        }
        if prior.start.replace(Start::Zero).is_none() {
            notes.push("x starts from 0, since the data cannot tell its level from the background.".into());
        }
    }
    if blur && background && !prior.is_single() && prior.start != Some(Start::Zero) {
        notes.push("The background holds the level, since the data cannot tell it from that of x.".into());
    }
    let hides_level = match &arrays.kernel {
        Some(KernelArray::Curve { values, .. }) => cancels(values),
        Some(KernelArray::Image(psf)) => cancels(&psf.values),
        None => arrays.transfer.as_ref().is_some_and(Transfer::hides_level),
    };
    let keeps_gain = spec.operator.normalize == Some(false) || arrays.transfer.is_some();
    if hides_level && order > 0 && keeps_gain && prior.start.is_none() {
        if !image {
            prior.start = Some(Start::Zero);
            notes.push("x starts from 0, since the kernel passes too little of its level.".into());
        } else if spec.operator.outside != Some(Outside::Zero) {
            return Err(Fault::Conflict.of(
                "prior.order",
                "the kernel passes too little of the level of x; use `prior.order=0` or `operator.outside=zero`",
            ));
        }
    }
    prior.start.get_or_insert(Start::Free);
    Ok(())
}

impl PriorSpec {
    /// Puts the parts in the model's order.
    pub(super) fn choose_parts(&mut self) -> Result<()> {
        self.nonnegative.get_or_insert(false);
        let is_single = self.is_single();
        let Some(parts) = &mut self.signal else { return Ok(()) };
        if parts.is_empty() {
            return Err(
                Fault::Invalid.of("prior.signal", "expected some of jumps, kinks, smooth, spikes and peaks")
            );
        }
        if is_single {
            let cause = "kind, order, hyperprior, slope, variance and region state one prior in its place; remove it or them";
            return Err(Fault::Conflict.of("prior.signal", cause));
        }
        parts.sort();
        parts.dedup();
        if parts.contains(&SignalPart::Peaks) && parts[0] < SignalPart::Spikes {
            let cause =
                "peaks can be joined only by spikes; give what lies under them as `background.kind=smooth`";
            return Err(Fault::Conflict.of("prior.signal", cause));
        }
        Ok(())
    }

    /// Settles the kind, and returns the order; none for least squares.
    pub(super) fn choose_single(
        &mut self,
        regression: bool,
        image: bool,
        data: usize,
    ) -> Result<Option<usize>> {
        let nonnegative = *self.nonnegative.get_or_insert(false);
        let fixed = self.slope.is_some() || self.variance.is_some() || !self.region.is_empty();
        let law = self.hyperprior.as_ref().and_then(|hyperprior| hyperprior.law.clone());
        // A local prior mixes badly under truncation, and a smooth one does best at order 2.
        let smooth = nonnegative && self.kind.is_none() && !fixed && (!image || self.order == Some(0));
        let kind = *self.kind.get_or_insert(match law {
            _ if fixed => PriorKind::Fixed,
            Some(LawKind::Flat) => PriorKind::Shared,
            _ if smooth => PriorKind::Shared,
            _ => PriorKind::Local,
        });
        if kind != PriorKind::Fixed {
            let keys =
                [("slope", self.slope.is_some()), ("variance", self.variance.is_some()), ("region", fixed)];
            unused("prior", &keys, r#"any prior.kind but "fixed""#)?;
        }
        if matches!(kind, PriorKind::Fixed | PriorKind::None) {
            unused("prior", given!(self, hyperprior), "a prior with no variance to learn")?;
        }
        if kind == PriorKind::None {
            return unused("prior", given!(self, mean), "least squares").map(|()| None);
        }
        if nonnegative && self.mean.is_some() {
            return Err(
                Fault::Conflict.of("prior.mean", "it cannot be combined with prior.nonnegative; remove one")
            );
        }
        let order = *self.order.get_or_insert(match () {
            () if regression && self.slope.is_none() => 0,
            () if smooth && data > 3 => 2,
            () => 1,
        });
        if order > 2 || image && order > 1 {
            let allowed = if image { "0 or 1 for an image" } else { "0, 1 or 2" };
            return Err(Fault::Invalid.of("prior.order", format!("expected {allowed}, not {order}")));
        }
        if image && order == 1 && self.start == Some(Start::Zero) {
            return Err(Fault::Conflict.of(
                "prior.start",
                "an image has no start; for a dark surround use `operator.outside=zero`",
            ));
        }
        Ok(Some(order))
    }

    /// Whether its keys state one prior on increments.
    pub(super) fn is_single(&self) -> bool {
        let keys = given!(self, kind, order, hyperprior, slope, variance);
        keys.iter().any(|(_, given)| *given) || !self.region.is_empty()
    }

    pub(in crate::problem) fn has_peaks(&self) -> bool {
        self.signal.iter().flatten().any(|&part| part == SignalPart::Peaks)
    }

    /// Whether x is made of peaks or of positive spikes.
    pub(super) fn has_sources(&self) -> bool {
        let only_spikes =
            self.signal.as_ref().is_some_and(|parts| parts.iter().all(|&part| part == SignalPart::Spikes));
        self.has_peaks() || only_spikes && self.nonnegative == Some(true)
    }

    /// Whether x is a sum of parts with either sign, and is 0 where that is negative. Truncation would flatten them.
    pub(super) fn is_projected(&self) -> bool {
        self.nonnegative == Some(true) && self.signal.is_some() && !self.has_sources()
    }

    /// Why x under these keys must be of one part, if it must.
    pub(super) fn against_parts(&self) -> Option<String> {
        (self.nonnegative == Some(true) && self.signal.is_none())
            .then(|| format!("it cannot be combined with prior.nonnegative: {ONE_PART}"))
    }

    /// Truncation would force the scale of an image's differences down until its features vanished.
    pub(super) fn constraint_under(&self, transform: &Transform) -> Constraint {
        match self.constraint() {
            Constraint::NonNegative if transform.lattice().is_some() => Constraint::Rectified,
            constraint => constraint,
        }
    }

    pub(super) fn constraint(&self) -> Constraint {
        if self.nonnegative == Some(true) { Constraint::NonNegative } else { Constraint::None }
    }

    pub(super) fn prior(
        &mut self,
        increments: &Increments,
        layout: &Layout,
        scales: &Scales,
    ) -> Result<Prior> {
        if self.kind != Some(PriorKind::None) && increments.count == 0 {
            let points = increments.points;
            return Err(Fault::Conflict.of(
                "prior.order",
                format!("there are too few points ({points}) to have an increment; lower it"),
            ));
        }
        let lattice = increments.on_lattice;
        let mut hyperprior =
            |law, shape| self.hyperprior.get_or_insert_default().hyperprior(law, shape, scales);
        match self.kind {
            Some(PriorKind::None) => Ok(Prior::Fixed(Vec::new())),
            Some(PriorKind::Fixed) => self.variances(increments, layout).map(Prior::Fixed),
            Some(PriorKind::Shared) => hyperprior(LawKind::InverseGamma, 1.0).map(Prior::Shared),
            // Chains with heavier tails than Laplace's seldom converge on an image.
            _ => match hyperprior(if lattice { LawKind::Gamma } else { LawKind::InverseGamma }, LOCAL_SHAPE)?
            {
                Hyperprior { law: Law::Flat { .. }, .. } => Err(Fault::Conflict.of(
                    "prior.hyperprior.law",
                    "a flat law is improper for a local prior; use `prior.kind=shared`",
                )),
                hyperprior => Ok(Prior::Local(hyperprior)),
            },
        }
    }

    fn variances(&self, increments: &Increments, layout: &Layout) -> Result<Vec<f64>> {
        let variance =
            |section: &str, slope: Option<f64>, variance: Option<f64>| match (slope, variance) {
                (None, Some(variance)) => positive(&format!("{section}.variance"), variance),
                (Some(slope), None) if self.order == Some(1) => {
                    let key = format!("{section}.slope");
                    squared(&key, 0.5 * positive(&key, slope)? * increments.step)
                }
                (Some(_), None) => Err(Fault::Conflict
                    .of(&format!("{section}.slope"), "it needs `prior.order=1`; give a variance")),
                _ => Err(Fault::Conflict.of(section, "a fixed prior takes one of `slope` and `variance`")),
            };
        let mut theta = vec![variance("prior", self.slope, self.variance)?; increments.count];
        for region in &self.region {
            let variance = variance("prior.region", region.slope, region.variance)?;
            let selection =
                Selection { between: region.between.as_ref(), rows: region.rows, columns: region.columns };
            if selection.between.is_none() && selection.rows.or(selection.columns).is_none() {
                return Err(Fault::Missing.of(
                    "prior.region",
                    "say where it is, with `between`, or in an image `rows` and `columns`",
                ));
            }
            let mut inside = vec![false; increments.points];
            selection
                .points("prior.region", layout)?
                .into_iter()
                .for_each(|j| inside[layout.visible[j]] = true);
            for (theta, _) in theta.iter_mut().zip((increments.ends)()).filter(|(_, end)| inside[*end]) {
                *theta = variance;
            }
        }
        Ok(theta)
    }
}

impl HyperpriorSpec {
    fn hyperprior(
        &mut self,
        usual: LawKind,
        inverse_gamma_shape: f64,
        scales: &Scales,
    ) -> Result<Hyperprior> {
        const SECTION: &str = "prior.hyperprior";
        let kind = self.law.get_or_insert(usual).clone();
        let mut shape = |usual| positive("prior.hyperprior.shape", *self.shape.get_or_insert(usual));
        let law = match kind {
            LawKind::InverseGamma => Law::InverseGamma { shape: shape(inverse_gamma_shape)? },
            LawKind::Gamma => Law::Gamma { shape: shape(1.0)? },
            LawKind::Horseshoe => {
                unused(SECTION, given!(self, shape), "the horseshoe").map(|()| Law::Horseshoe)?
            }
            LawKind::Custom(own) => {
                unused(SECTION, given!(self, shape), "a law of your own").map(|()| Law::Custom(own.0))?
            }
            LawKind::Flat => {
                unused(SECTION, given!(self, shape, scale), "a flat law")?;
                let bound = self.bound.map(|bound| positive("prior.hyperprior.bound", bound)).transpose()?;
                return Ok(Hyperprior { law: Law::Flat { bound }, scale: Scale::Known(1.0) });
            }
        };
        unused(SECTION, given!(self, bound), "any law but a flat one")?;
        let scale = match *self.scale.get_or_insert(ScaleSpec::Learned { log_uniform: scales.theta_scale }) {
            ScaleSpec::Known(scale) => Scale::Known(positive("prior.hyperprior.scale", scale)?),
            ScaleSpec::Learned { log_uniform: [low, high] }
                if 0.0 < low && low < high && high.is_finite() =>
            {
                Scale::LogUniform { low, high }
            }
            ScaleSpec::Learned { log_uniform: [low, high] } => {
                let cause = format!(
                    "expected finite bounds with 0 < low < high, not [{low:e}, {high:e}]; others are improper"
                );
                return Err(Fault::Invalid.of("prior.hyperprior.scale.log_uniform", cause));
            }
        };
        Ok(Hyperprior { law, scale })
    }
}
