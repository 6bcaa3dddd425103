//! The points of light in an image. One that lies between pixels, or whose place is in doubt, is several spikes.

use gibbous_samplers::mixing::quantile;
use rayon::prelude::*;

use super::candidate::{Hit, stride};
use super::{Event, EventKind, Events, rules};
use crate::Result;
use crate::problem::{Problem, blur_width};
use crate::store::{Draws, Variable};

/// For the user's image of this `shape`. The brightest pixels come first, and each takes the spikes within a blur's width.
pub(super) fn search(
    problem: &Problem,
    draws: &Draws,
    [rows, columns]: [usize; 2],
    level: f64,
) -> Result<Events> {
    let (model, layout) = (problem.model(), problem.layout());
    let (spikes, mut usual) = (Variable::named(model.leading().name()), 0);
    draws.for_each_in(0, &[spikes], draws.draws(), |draw| usual = draw.nonzero(spikes).count())?;
    let stride = stride(draws, usual);
    let each = draws.draws().div_ceil(stride);
    let of_chain = |chain: usize| {
        let mut hits = Vec::new();
        draws.for_each_in(chain, &[spikes], stride, |draw| {
            let number = (chain * each + draw.draw / stride) as u32;
            let hit = |(site, size)| {
                Some(Hit { draw: number, point: layout.visible.binary_search(&site).ok()? as u32, size })
            };
            hits.extend(draw.nonzero(spikes).filter_map(hit));
        })?;
        Ok(hits)
    };
    let (mut pixels, mut fluxes) = (vec![Vec::new(); rows * columns], vec![0.0; rows * columns]);
    for hit in
        (0..draws.chains()).into_par_iter().map(of_chain).collect::<Result<Vec<_>>>()?.into_iter().flatten()
    {
        pixels[hit.point as usize].push(hit);
        fluxes[hit.point as usize] += hit.size;
    }
    let mut order: Vec<usize> = (0..fluxes.len()).filter(|&pixel| fluxes[pixel] > 0.0).collect();
    order.sort_by(|&a, &b| fluxes[b].total_cmp(&fluxes[a]));
    let reach = model.operator().downcast().map_or(0, |blur| blur_width(blur).round() as usize);
    let near = |place: usize, count: usize| place.saturating_sub(reach)..count.min(place + reach + 1);
    let mut list = Vec::new();
    for pixel in order {
        if pixels[pixel].is_empty() {
            continue;
        }
        let around = near(pixel / columns, rows)
            .flat_map(|row| near(pixel % columns, columns).map(move |column| row * columns + column));
        let hits = around.flat_map(|pixel| std::mem::take(&mut pixels[pixel])).collect();
        list.extend(event(problem, hits, columns, draws.chains() * each, level));
    }
    list.sort_by_key(|event: &Event| event.point);
    Ok(Events { list, sought: vec![EventKind::Spike], least_size: None, in_image: true })
}

/// From all the spikes of one source, in this many `draws`. `None` if it is too unlikely to list.
fn event(problem: &Problem, mut hits: Vec<Hit>, columns: usize, draws: usize, level: f64) -> Option<Event> {
    hits.sort_by_key(|hit| hit.draw);
    let of_draw = |hits: &[Hit]| {
        let flux: f64 = hits.iter().map(|hit| hit.size).sum();
        let centre = |place: &dyn Fn(usize) -> usize| {
            let first = place(hits[0].point as usize) as f64;
            first
                + hits.iter().map(|hit| hit.size * (place(hit.point as usize) as f64 - first)).sum::<f64>()
                    / flux
        };
        [flux, centre(&|pixel| pixel / columns), centre(&|pixel| pixel % columns)]
    };
    let found: Vec<[f64; 3]> = hits.chunk_by(|a, b| a.draw == b.draw).map(of_draw).collect();
    let probability = Some(found.len() as f64 / draws as f64).filter(|&share| share >= rules::LISTED)?;
    let [[size, size_lower, size_upper], row, [position, position_lower, position_upper]] =
        [0, 1, 2].map(|k| {
            let mut values: Vec<f64> = found.iter().map(|figures| figures[k]).collect();
            values.sort_unstable_by(f64::total_cmp);
            [0.5, 0.5 - 0.5 * level, 0.5 + 0.5 * level].map(|share| quantile(&values, share))
        });
    let point = row[0].round() as usize * columns + position.round() as usize;
    Some(Event {
        kind: EventKind::Spike,
        position,
        position_lower,
        position_upper,
        row: Some(row),
        size,
        size_lower,
        size_upper,
        probability,
        point,
        places: [(); 3].map(|()| problem.layout().place(point)),
        calendar: None,
    })
}
