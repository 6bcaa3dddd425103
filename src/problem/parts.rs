//! A model's components, and the part that the user knows each by.

use gibbous_samplers::model::{Component, Features, Free, LineParts, Role, Shape, Start};
use gibbous_samplers::operator::{Banded, Operator};
use gibbous_samplers::takes_operator;
use nalgebra::DMatrix;

use super::forward::Forward;
use super::prior::Increments;
use super::scales::Scales;
use super::seasons::{self, Season};
use super::sizes::{Lines, Series, spike_loss, told_apart};
use super::spec::{
    BackgroundKind, ComponentSpec, Correlation, NoiseLaw, OperatorKind, PriorKind, PriorSpec, SignalPart,
};
use super::{Grid, Layout, Spec, components};
use crate::Result;
use crate::error::Fault;
use crate::text::listed;

/// Fewer points or data than this cannot tell one part from another.
pub(super) const FEWEST_POINTS: usize = 12;
const TOO_LARGE: &str = "the operator has too many entries, and no band, for a model of several parts";

/// A part's name, and its components.
pub(super) type Part = (String, Vec<Component>);

/// What the parts are built for.
pub(super) struct Setting<'a> {
    pub forward: &'a Forward,
    pub layout: &'a Layout,
    pub series: Series<'a>,
    pub scales: &'a Scales,
    pub seasons: &'a [Season],
    /// What the baseline leaves free.
    pub columns: DMatrix<f64>,
}

/// Where a part lies: along x, or along the data.
struct Place<'a> {
    role: Role,
    line: LineParts<'a>,
    operator: &'a dyn Operator,
    layout: &'a Layout,
    step: f64,
    has_lifetimes: bool,
    /// The level and slope that no part holds yet.
    free: Free,
}

/// Why the default parts do not suit this operator and these data, if they do not.
pub(super) fn obstacle(forward: &Forward, weights: &[f64]) -> Option<&'static str> {
    let observed = weights.iter().filter(|&&weight| weight > 0.0).count();
    if forward.visible.len().min(observed) < FEWEST_POINTS {
        Some("there are too few points to tell several parts apart")
    } else {
        (!takes_operator(&*forward.operator)).then_some(TOO_LARGE)
    }
}

pub(super) fn own_part(component: Component) -> Part {
    (component.name().into(), vec![component])
}

impl Setting<'_> {
    /// In the model's order: those of x, the baseline, the rest of the background, and outliers.
    pub fn parts(self, spec: &mut Spec) -> Result<Vec<Part>> {
        let Some(key) = self.needing_features(spec) else { return self.single(spec) };
        if key == "prior.signal" && matches!(self.layout.grid, Grid::Image { .. }) {
            return self.of_image(spec);
        }
        let obstacle: String =
            if [&self.layout.grid, &self.layout.data].iter().any(|grid| matches!(grid, Grid::Image { .. })) {
                "it applies only to a line, or to an image under `prior.signal=spikes`".into()
            } else if let Some(cause) = spec.prior.against_parts() {
                cause
            } else if spec.prior.kind == Some(PriorKind::None) {
                "it cannot be combined with least squares; give x a prior".into()
            } else if key == "prior.signal" && matches!(self.layout.grid, Grid::Named { .. }) {
                "a regression's coefficients lie along no line; use `prior.order=0`".into()
            } else if !takes_operator(&*self.forward.operator) {
                TOO_LARGE.into()
            } else if self.forward.visible.len() < 3 && spec.prior.order != Some(0) {
                "it needs three points or more".into()
            } else {
                return self.several(spec);
            };
        Err(Fault::Conflict.of(key, obstacle))
    }

    /// The first key that asks for more than one prior and a flat baseline.
    fn needing_features(&self, spec: &Spec) -> Option<&'static str> {
        let keys = [
            ("prior.signal", spec.prior.signal.is_some()),
            ("component", !spec.component.is_empty()),
            ("background.kind", spec.background_kind() == BackgroundKind::Smooth),
            ("background.periods", !self.seasons.is_empty()),
        ];
        keys.into_iter().find(|(_, given)| *given).map(|(key, _)| key)
    }

    fn single(self, spec: &mut Spec) -> Result<Vec<Part>> {
        let transform = &self.forward.transform;
        let increments = Increments {
            count: transform.count(),
            points: transform.unknowns(),
            ends: &|| transform.increment_ends().collect(),
            step: self.forward.step,
            on_lattice: transform.lattice().is_some(),
        };
        let prior = spec.prior.prior(&increments, self.layout, self.scales)?;
        let signal = Component::signal(transform.clone(), prior)?
            .with_constraint(spec.prior.constraint_under(transform));
        Ok([signal].into_iter().chain(Component::background(self.columns)).map(own_part).collect())
    }

    fn several(self, spec: &mut Spec) -> Result<Vec<Part>> {
        let Self { forward, layout, series, .. } = self;
        let (mut prior, mut long_form) = (spec.prior.clone(), spec.component.clone());
        let usual = prior.signal.clone().unwrap_or_default();
        let free = |held: usize| {
            let free = told_apart(forward, series, held);
            let start = if layout.direct { free.start.max(held).min(free.end) } else { free.start };
            if spec.prior.start == Some(Start::Zero) { 0..0 } else { start..free.end }
        };
        let from_zero = self.columns.is_empty()
            && (!free(0).contains(&0) || usual == [SignalPart::Spikes] || prior.has_peaks());
        let lines = Lines::new(forward, series, self.scales, layout.direct, from_zero);

        let mut background = Vec::new();
        match spec.background.as_ref().filter(|keys| keys.kind == Some(BackgroundKind::Smooth)) {
            Some(keys) => background.push(own_part(keys.smooth(series, &lines.data, prior.has_sources())?)),
            None => background.extend(Component::background(self.columns.clone()).map(own_part)),
        }
        let mut held = self.columns.ncols();
        if !long_form.iter().all(ComponentSpec::is_signal) {
            let (rows, calendar) = (series.values.len(), spec.data.calendar);
            let mut data = Place {
                role: Role::Background,
                line: lines.data,
                operator: &Banded::identity(rows),
                layout: &Layout {
                    grid: layout.data.clone(),
                    visible: (0..rows).collect(),
                    calendar,
                    ..layout.clone()
                },
                step: series.mean_step(),
                has_lifetimes: false,
                free: held..2,
            };
            for keys in long_form.iter_mut().filter(|keys| !keys.is_signal()) {
                background.push(data.component(keys, spec, series)?);
            }
            held = data.free.start;
        }
        background.extend(
            seasons::components(self.seasons, series.positions, &lines.data)?.into_iter().map(own_part),
        );

        let (operator, step) = (&*forward.operator, forward.step);
        let mut x = Place {
            role: Role::Signal,
            line: lines.signal,
            operator,
            layout,
            step,
            has_lifetimes: spec.has_lifetimes(),
            free: free(held),
        };
        let mut parts = Vec::new();
        for &part in &usual {
            parts.push((part.name().into(), x.usual(part, &prior)?));
        }
        if prior.is_single() {
            parts.push(own_part(x.single("stated", &mut prior, spec, series)?));
        }
        for keys in long_form.iter_mut().filter(|keys| keys.is_signal()) {
            parts.push(x.component(keys, spec, series)?);
        }
        parts[0].1[0] = parts[0].1[0].clone().projecting_x(prior.is_projected());
        parts.extend(background);
        if spec.has_outliers() {
            parts.push(own_part(lines.data.outliers()?));
        }
        if let Some(k) = (1..parts.len()).find(|&k| parts[..k].iter().any(|part| part.0 == parts[k].0)) {
            return Err(components::taken(&parts[k].0));
        }
        (spec.prior, spec.component) = (prior, long_form);
        Ok(parts)
    }
}

impl Place<'_> {
    fn usual(&mut self, part: SignalPart, keys: &PriorSpec) -> Result<Vec<Component>> {
        Ok(match part {
            SignalPart::Jumps => vec![self.line.jumps(&mut self.free)?],
            SignalPart::Kinks => vec![self.line.kinks(&mut self.free)?],
            SignalPart::Smooth => self.line.smooth(&mut self.free)?,
            SignalPart::Spikes if !keys.has_sources() => vec![self.line.spikes()?],
            SignalPart::Spikes => vec![self.line.sources(spike_loss(self.operator))?],
            SignalPart::Peaks => vec![self.line.peaks(spike_loss(self.operator), self.has_lifetimes)?],
        })
    }

    /// One prior on increments, as a feature at every site.
    fn single(&mut self, name: &str, keys: &mut PriorSpec, spec: &Spec, series: Series) -> Result<Component> {
        let order = keys.order.unwrap_or(1);
        let shape = [Shape::Spikes, Shape::Jumps, Shape::Kinks][order].clone();
        let free = if keys.start == Some(Start::Zero) { &mut (0..0) } else { &mut self.free };
        let features = self.line.features(shape, free)?.walking();
        let increments = Increments {
            count: features.sites(),
            points: features.points(),
            ends: &|| feature_ends(&features),
            step: self.step,
            on_lattice: false,
        };
        let scales = Scales::new(spec, order, self.layout, self.operator, series)?;
        let prior = keys.prior(&increments, self.layout, &scales)?;
        Ok(Component::of_features(name, self.role, features, prior)?)
    }

    fn component(&mut self, keys: &mut ComponentSpec, spec: &Spec, series: Series) -> Result<Part> {
        let (name, mut prior) = (keys.name.clone().unwrap_or_default(), keys.prior());
        let components = match prior.signal {
            Some(_) => self.renamed(&name, &prior),
            None => self.single(&name, &mut prior, spec, series).map(|component| vec![component]),
        };
        keys.set_prior(prior);
        Ok((name, components.map_err(|error| error.within(&keys.title()))?))
    }

    /// The usual parts under another name. Bumps belong to x alone.
    fn renamed(&mut self, name: &str, keys: &PriorSpec) -> Result<Vec<Component>> {
        let kept = (keys.start == Some(Start::Zero)).then(|| std::mem::take(&mut self.free));
        let mut components = Vec::new();
        for &part in keys.signal.iter().flatten() {
            for usual in
                self.usual(part, keys)?.iter().filter(|usual| usual.marks() == 0 || self.role == Role::Signal)
            {
                let name =
                    if components.is_empty() { name.into() } else { format!("{name}_{}", usual.name()) };
                let features = usual.features().expect("the usual parts are features").clone();
                let renamed = Component::of_features(name, self.role, features, usual.prior().clone())?;
                components.push(renamed.with_constraint(usual.constraint()));
            }
        }
        self.free = kept.unwrap_or(self.free.clone());
        Ok(components)
    }
}

impl SignalPart {
    fn name(self) -> &'static str {
        match self {
            Self::Jumps => "jumps",
            Self::Kinks => "kinks",
            Self::Smooth => "smooth",
            Self::Spikes => "spikes",
            Self::Peaks => "peaks",
        }
    }
}

impl Spec {
    /// Whether x is the amplitudes of exponential decays.
    pub(crate) fn has_lifetimes(&self) -> bool {
        self.operator.kind == Some(OperatorKind::Exponential)
    }

    /// With no blur a spike is a wild point. Under a transient, a wild point and a late spike would pass for a prompt one.
    /// Among decays, outliers would keep the many data from being reduced to a few. Student's law has its own way with wild points.
    fn has_outliers(&self) -> bool {
        self.prior.signal.as_ref().is_some_and(|signal| {
            let kind = self.operator.kind;
            let is_sharp = kind == Some(OperatorKind::Identity)
                || kind == Some(OperatorKind::Transient) && self.prior.has_sources();
            let spikes = signal.contains(&SignalPart::Spikes) && is_sharp;
            let is_distribution = self.has_lifetimes() && self.prior.has_sources();
            !spikes && !is_distribution && self.noise.law != Some(NoiseLaw::Student)
        })
    }

    /// What a model of several parts is made of, in sentences.
    pub(super) fn describe_parts(&self, image: bool, notes: &mut Vec<String>) {
        let named = |signal: bool| {
            let own = self.component.iter().filter(move |keys| keys.is_signal() == signal);
            own.map(ComponentSpec::title)
        };
        let usual = self.prior.signal.as_deref().unwrap_or_default();
        let words =
            usual.iter().map(|&part| if part == SignalPart::Smooth { "a smooth part" } else { part.name() });
        let mut signal: Vec<_> = words.map(String::from).chain(named(true)).collect();
        if !signal.is_empty() {
            signal.extend(self.prior.is_single().then(|| "a part under the stated prior".into()));
            let outliers =
                if self.has_outliers() && !image { " A lone wild point is taken as an outlier." } else { "" };
            notes.push(format!("x is made of {}.{outliers}", listed(signal)));
        }
        let smooth = self.background_kind() == BackgroundKind::Smooth;
        let background: Vec<_> =
            smooth.then(|| "a smooth baseline".into()).into_iter().chain(named(false)).collect();
        if !background.is_empty() {
            notes.push(format!("The background has {}.", listed(background)));
        }
        if smooth && usual.contains(&SignalPart::Smooth) {
            notes.push("The baseline and x can both hold a slow curve. To tell them apart, leave `smooth` out of `prior.signal`.".into());
        }
        if self.noise.correlation == Some(Correlation::Learned) {
            notes.push("Any correlation in the noise is learned.".into());
        }
    }
}

/// A kink's increment ends just after its corner.
fn feature_ends(features: &Features) -> Vec<usize> {
    (0..features.sites()).map(|site| features.point(site) + usize::from(features.order() == 2)).collect()
}

/// The increment of the leading component that ends at each visible point; in an image, the one from its left.
pub(super) fn increments(leading: &Component, visible: &[usize]) -> Vec<Option<usize>> {
    let along_rows = leading.transform().lattice().map_or(usize::MAX, |lattice| {
        lattice.rows * (lattice.columns - usize::from(!lattice.periodic || lattice.columns == 1))
    });
    let ends = match leading.features() {
        Some(features) => Box::new(feature_ends(features).into_iter()),
        None => leading.transform().increment_ends(),
    };
    let mut ending = vec![None; leading.length()];
    (0..along_rows).zip(ends).for_each(|(increment, end)| ending[end] = Some(increment));
    visible.iter().map(|&k| ending[k]).collect()
}
