//! Puts the parts of a problem together.

use std::sync::Arc;

use gibbous_samplers::error::Invalid;
use gibbous_samplers::model::{Model, are_uneven};
use gibbous_samplers::operator::{Axis, Outside};

use super::forward::{Forward, Inputs};
use super::keys::finite;
use super::measurements::Measurements;
use super::parts::{FEWEST_POINTS, Setting};
use super::read::Source;
use super::scales::Scales;
use super::sizes::Series;
use super::spec::{BackgroundKind, IntoKey, Mean, OperatorKind, Periods, PriorKind};
use super::{
    Arrays, Grid, Labels, Layout, Problem, Spec, background, components, covariance, image_parts, list_order,
    noise, parts, peaks, pictures, prior, quantity, readout, room,
};
use crate::Result;
use crate::error::Fault;

/// Builds a problem from complete arrays, with the operator of `shared` if there is one.
pub(super) fn build(
    mut spec: Spec,
    arrays: Arrays,
    source: &Source,
    shared: Option<&Problem>,
) -> Result<Problem> {
    let mut notes = source.notes.clone();
    room::for_rows(arrays.values.len())?;
    let data = Measurements::select(&spec, &arrays, source, &mut notes)?;
    room::for_data(data.values.len())?;
    let weights = noise::weights(&mut spec, &arrays, &data, source, &mut notes)?;
    let image = match spec.operator.kind {
        Some(OperatorKind::Matrix) => spec.grid.as_ref().is_some_and(|grid| grid.shape.is_some()),
        _ => data.shape.is_some(),
    };
    list_order::choose(&mut spec, &arrays, &mut notes)?;
    if spec.prior.has_peaks() && !image && !spec.has_lifetimes() {
        spec.background.get_or_insert(BackgroundKind::Smooth.into_key());
    }
    spec.background.iter_mut().try_for_each(|keys| keys.choose())?;
    components::choose(&mut spec, image)?;
    let inputs = Inputs { arrays: &arrays, data: &data, weights: &weights };
    let forward = settle(&mut spec, &inputs, image, shared, &mut notes)?;
    notes.extend_from_slice(&forward.notes);
    room::for_points(forward.operator.columns())?;

    let columns = background::free_columns(&spec, &data)?;
    let flat_terms = if spec.background_kind() == BackgroundKind::Smooth { 0 } else { columns.ncols() };
    let mut layout = layout(&spec, &arrays, &data, &forward, flat_terms)?;
    let values = without_gaps(&data.values, &weights, &layout.explained);
    let rule =
        readout::settle(&mut spec, &layout, (&data.values, &weights), arrays.errors.is_some(), &mut notes)?;
    let series =
        Series { positions: &data.positions, values: &values, weights: &weights, readout: rule.as_ref() };
    let order = spec.prior.order.unwrap_or(usize::from(spec.prior.kind.is_none()));
    let scales = Scales::new(&spec, order, &layout, &*forward.operator, series)?;

    let usual_parts = spec.prior.signal.is_some() && !image;
    let process = match covariance::process(&arrays, &data, &weights)? {
        None => {
            peaks::allow_for_misfit(&mut spec, series, &mut notes);
            spec.noise.autoregression(can_learn_correlation(&spec, series), &data.positions, &spec.prior)?
        }
        given => given,
    };
    spec.describe_parts(image, &mut notes);
    // Evenly spaced peaks are no season.
    if usual_parts && !spec.prior.has_sources() && spec.operator.kind == Some(OperatorKind::Identity) {
        spec.background.get_or_insert(BackgroundKind::None.into_key()).periods.get_or_insert(Periods::Auto);
    }
    let seasons = spec.background.as_mut().map(|keys| keys.seasons(series, spec.data.calendar, &mut notes));
    let seasons = &seasons.transpose()?.unwrap_or_default();
    let setting = Setting { forward: &forward, layout: &layout, series, scales: &scales, seasons, columns };
    let parts = setting.parts(&mut spec)?;
    let likelihood = spec.noise.likelihood(values, weights, &scales)?.with_autoregression(process)?;
    let likelihood = likelihood.with_readout(rule);

    layout.parts = parts.iter().flat_map(|(name, own)| vec![name.clone(); own.len()]).collect();
    layout.increments = parts::increments(&parts[0].1[0], &layout.visible);
    let components = parts.into_iter().flat_map(|(_, own)| own);
    let model = Model::new(likelihood, forward.family.clone(), components).map_err(|error| match error {
        gibbous_samplers::Error::Invalid(Invalid::RepeatedName(name)) => components::taken(&name),
        other => other.into(),
    })?;
    // A prior mean is taken from the data, which are then no counts. Decays are told by a few sums of many counts.
    let model = match spec.noise.camera()?.filter(|_| spec.prior.mean.is_none() && !spec.has_lifetimes()) {
        Some(camera) => camera.count_exactly(model, image)?,
        None => model,
    };
    readout::require_proper(&model)?;
    let truth = truth(&arrays, &data, &layout)?;
    let quantities = quantity::quantities(&mut spec, &layout, &model)?;
    let (model, arrays) = (Arc::new(model), Arc::new(arrays));
    Ok(Problem { spec, model, layout, truth, quantities, notes, arrays, forward: Some(forward) })
}

/// Whether the data have an order, and are enough to tell a correlation. Least squares stays the classical one, and
/// a long periodic signal under a constraint has no engine that takes a correlation. Under uneven errors a
/// stated prior, which has no bumps, would leave a whole peak to correlated noise.
fn can_learn_correlation(spec: &Spec, series: Series) -> bool {
    // Decays have an order, but their tall matrix would be whitened and reduced anew in each sweep.
    let ordered = !series.positions.is_empty()
        && !matches!(spec.operator.kind, Some(OperatorKind::Matrix | OperatorKind::Exponential));
    let constrained_loop =
        spec.prior.against_parts().is_some() && spec.operator.outside == Some(Outside::Periodic);
    ordered
        && !constrained_loop
        && spec.prior.kind != Some(PriorKind::None)
        && series.observed(series.values).len() >= FEWEST_POINTS
        && (spec.prior.signal.is_some() || !are_uneven(series.weights))
}

/// Settles the prior, and builds the operator that goes with it.
fn settle(
    spec: &mut Spec,
    inputs: &Inputs,
    image: bool,
    shared: Option<&Problem>,
    notes: &mut Vec<String>,
) -> Result<Arc<Forward>> {
    let forward = |spec: &mut Spec, notes: &mut Vec<String>| {
        prior::choose(spec, inputs.arrays, image, inputs.weights.len(), notes)?;
        let Some((other, forward)) = shared.and_then(|other| Some((other, other.forward.clone()?))) else {
            return Forward::new(spec, inputs).map(Arc::new);
        };
        (spec.grid, spec.operator) = (other.spec.grid.clone(), other.spec.operator.clone());
        Ok(forward)
    };
    let (mut usual, mut usual_notes) = (spec.clone(), notes.clone());
    if prior::default_parts(&mut usual, inputs.arrays, image) {
        let forward = forward(&mut usual, &mut usual_notes)?;
        if spec.smooth_under_long_response(&forward, notes) {
            return settle(spec, inputs, image, shared, notes);
        }
        let obstacle = if image {
            image_parts::obstacle(&forward, inputs)
        } else {
            parts::obstacle(&forward, inputs.weights)
        };
        let Some(obstacle) = obstacle else {
            (*spec, *notes) = (usual, usual_notes);
            return Ok(forward);
        };
        notes.push(format!("x has one prior, on its steps, since {obstacle}."));
    }
    forward(spec, notes)
}

/// The model's data. A gap takes the value before it, which keeps it as near the signal's level as any.
fn without_gaps(values: &[f64], weights: &[f64], explained: &[f64]) -> Vec<f64> {
    let datum = |i: usize| (weights[i] > 0.0).then(|| values[i] - explained.get(i).unwrap_or(&0.0));
    let mut last = (0..values.len()).find_map(datum).unwrap_or(0.0);
    let filled = (0..values.len()).map(|i| {
        last = datum(i).unwrap_or(last);
        last
    });
    filled.collect()
}

/// All but what depends on the components.
fn layout(
    spec: &Spec,
    arrays: &Arrays,
    data: &Measurements,
    forward: &Forward,
    background_terms: usize,
) -> Result<Layout> {
    let position = spec.data.position_label.clone().unwrap_or_else(|| "position".into());
    let value = spec.data.value_label.clone().unwrap_or_else(|| "value".into());
    let regression = matches!(forward.grid, Grid::Named { .. });
    let direct = !matches!(spec.operator.kind, Some(OperatorKind::Matrix | OperatorKind::Exponential));
    let (grid, x) = match spec.operator.kind {
        Some(OperatorKind::Exponential) if position != "position" => {
            (format!("lifetime ({position})"), "amplitude".into())
        }
        Some(OperatorKind::Exponential) => ("lifetime".into(), "amplitude".into()),
        _ if direct => (position.clone(), value.clone()),
        _ if regression => ("coefficient".into(), "estimate".into()),
        _ => ("position".into(), "x".into()),
    };

    let level = if regression { "intercept" } else { "background" };
    let (prior_mean, mut explained) = prior_mean(spec, arrays, data, forward)?;
    if let Some(offset) = spec.noise.offset {
        explained.resize(data.values.len(), 0.0);
        explained.iter_mut().for_each(|datum| *datum += offset);
    }
    Ok(Layout {
        grid: forward.grid.clone(),
        data: data.grid(),
        labels: Labels { position, value, grid, x },
        logarithmic: spec.logarithmic(),
        direct,
        calendar: spec.data.calendar.filter(|_| direct),
        visible: forward.visible.clone(),
        increments: Vec::new(),
        parts: Vec::new(),
        background: [level, "background_slope"]
            .into_iter()
            .take(background_terms)
            .map(String::from)
            .collect(),
        units: forward.units.clone(),
        prior_mean,
        explained,
        fits: pictures::fits_header(arrays, data, &forward.grid).filter(|_| direct),
    })
}

/// The prior's mean on the user's grid, and the data that it would give.
fn prior_mean(
    spec: &Spec,
    arrays: &Arrays,
    data: &Measurements,
    forward: &Forward,
) -> Result<(Vec<f64>, Vec<f64>)> {
    let n = forward.visible.len();
    let mean = match &spec.prior.mean {
        None => return Ok(Default::default()),

        Some(Mean::All(mean)) => vec![*mean; n],
        Some(Mean::Each(mean)) if mean.len() == n => match forward.grid.positions() {
            Some(grid) => list_order::on_grid(mean, grid, spec, arrays, data),
            None => mean.clone(),
        },
        Some(Mean::Each(mean)) => {
            return Err(
                Fault::Mismatch.of("prior.mean", format!("expected 1 or {n} numbers, not {}", mean.len()))
            );
        }
    };
    mean.iter().try_for_each(|&mean| finite("prior.mean", mean).map(drop))?;
    // Padding takes the mean of the next visible point.
    let nearest = |k: usize| mean[forward.visible.partition_point(|&visible| visible < k).min(n - 1)];
    let padded: Vec<_> =
        (0..forward.operator.columns()).map(|k| nearest(k) / forward.units.get(k).unwrap_or(&1.0)).collect();
    let mut explained = vec![0.0; forward.operator.rows()];
    forward.operator.apply(&padded, &mut explained);
    // The mean's image is taken from the data once, so it must be the same for every operator.
    let (parameters, mut other) = (forward.family.parameters(), explained.clone());
    let slack = 1e-9 * explained.iter().fold(0.0, |largest: f64, b| largest.max(b.abs()));
    for share in [0.0, 1.0].into_iter().filter(|_| !parameters.is_empty()) {
        let values: Vec<_> = parameters.iter().map(|parameter| parameter.at_share(share)).collect();
        forward.family.at(&values)?.apply(&padded, &mut other);
        if other.iter().zip(&explained).any(|(a, b)| (a - b).abs() > slack) {
            let cause = "its image in the data changes with the numbers that the operator learns; remove it, or state those";
            return Err(Fault::Conflict.of("prior.mean", cause));
        }
    }
    Ok((mean, explained))
}

/// The truth on the user's grid. One given beside the data is interpolated, if the grid is another.
fn truth(arrays: &Arrays, data: &Measurements, layout: &Layout) -> Result<Option<Vec<f64>>> {
    let Some(given) = &arrays.truth else { return Ok(None) };
    let beside_data = layout.direct && given.len() == arrays.values.len();
    let truth = match &layout.grid {
        Grid::Line { positions } if beside_data => {
            let mut known: Vec<_> = data.positions.iter().copied().zip(data.pick(given)).collect();
            known.dedup_by_key(|(position, _)| *position);
            let (places, values): (Vec<_>, Vec<_>) = known.into_iter().unzip();
            let (axis, last) = (Axis::new(places)?, values.len() - 1);
            let at = |&position: &f64| {
                let index = axis.locate(position).clamp(0.0, last as f64);
                let before = values[index as usize];
                before + index.fract() * (values[index.ceil() as usize] - before)
            };
            positions.iter().map(at).collect()
        }
        _ if beside_data => data.pick(given),
        grid if given.len() == grid.points() => given.clone(),
        grid => {
            return Err(Fault::Mismatch.of(
                "data.truth",
                format!("there are {} values for {} unknowns", given.len(), grid.points()),
            ));
        }
    };
    if truth.iter().any(|value| !value.is_finite()) {
        return Err(Fault::Data.of("data.truth", "the truth cannot have gaps"));
    }
    Ok(Some(truth))
}
