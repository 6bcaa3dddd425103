//! Where things happen: the table of events, and how probable a jump is at each point.

use super::page::Section;
use super::plot::Palette;
use super::sampled::Sampled;
use super::signal::{along, bulk, is_image, picture, places, share_plot};
use super::{Axis, Figure, Pen, Plot};
use crate::Result;
use crate::diagnostics::{Event, EventKind, Events, JumpKind, Jumps, Summary};
use crate::problem::{Layout, Problem};
use crate::text::{resolved, significant};

/// The table has the most telling this many, and a plot marks the most probable this many of each kind.
const MOST_ROWS: usize = 30;
const MOST_MARKED: usize = 300;

pub(super) fn section(problem: &Problem, summary: &Summary, sampled: &Sampled) -> Result<Option<Section>> {
    let (layout, events) = (problem.layout(), summary.events());
    let pointwise =
        summary.jumps.as_ref().filter(|_| is_image(&layout.grid) || problem.has_plain_increments());
    let (mut plots, mut sentences) = (Vec::new(), Vec::new());
    if events.are_sought() {
        sentences.push(events.count());
        sentences.extend(events.is_empty().then(|| events.to_string()));
    }
    if is_image(&layout.grid) && events.are_sought() {
        let mut probabilities = vec![0.0; layout.grid.points()];
        events.iter().for_each(|event| probabilities[event.point] = event.probability);
        plots.push(share_plot(layout, "probability of a source", &probabilities)?);
        sentences.push("Each source is marked at its pixel. Its size is its whole flux.".into());
    } else if !events.is_empty() {
        plots.push(stems(layout, events));
        sentences.push(
            "Each stem is as tall as its event is probable, and its bar is the 95% interval of its place. A kink's \
             size is the change of slope, and a spike's or a peak's is its area."
                .into(),
        );
    }
    if events.len() > MOST_ROWS {
        sentences.push(format!("Below are the {MOST_ROWS} that stand out most; events.csv has them all."));
    }
    if let Some(jumps) = pointwise {
        plots.push(share_plot(layout, "probability at a point", &jumps.probabilities)?);
        sentences.push(meaning(jumps));
        if let Some(plot) = theta(layout, sampled)? {
            plots.push(plot);
            sentences.push("θ is the variance that the model has learned for that change: it is large where the data call for one.".into());
        }
    }
    if sentences.is_empty() {
        return Ok(None);
    }
    if plots.is_empty() {
        plots.push(stems(layout, events));
    }
    let heading =
        if is_image(&layout.grid) && !events.are_sought() { "Where the edges are" } else { "Events" };
    let section = Section::new("jumps", heading, sentences.join(" "))
        .figure(Figure::grid(1 + usize::from(is_image(&layout.grid)), plots));
    Ok(Some(section.table(["kind", "at", "size", "probability"], foremost(events).into_iter().map(row))))
}

fn meaning(jumps: &Jumps) -> String {
    let noun = match jumps.kind {
        JumpKind::Step => "a step from the point before",
        JumpKind::Kink => "a departure from the line through the two points before",
        JumpKind::Spike => "a value",
        JumpKind::Edge => "a difference from the pixel above or to the left",
    };
    format!("The probability at a point is that of {noun} larger than {}.", significant(jumps.size, 2))
}

fn theta(layout: &Layout, sampled: &Sampled) -> Result<Option<Plot>> {
    let (grid, Some((median, band))) = (&layout.grid, sampled.theta_quantiles()) else { return Ok(None) };
    if is_image(grid) {
        let logarithms: Vec<f64> = median.iter().map(|theta| theta.log10()).collect();
        let picture = picture(grid, &logarithms, bulk(&logarithms), Palette::Heat)?;
        return Ok(Some(picture.title("log₁₀ θ along rows (median)")));
    }
    let (x, pen) = (places(grid), Pen::nth(2));
    let plot = Plot::new(along(layout), Axis::log("θ")).height(130.0);
    Ok(Some(plot.band("95% interval of θ", &x, &band.lower, &band.upper, pen.faded(0.25)).line(
        "median θ",
        &x,
        &median,
        pen,
    )))
}

/// The events of one kind, the most telling first.
fn ranked(events: &Events, kind: EventKind) -> Vec<&Event> {
    let mut own: Vec<_> = events.iter().filter(|event| event.kind == kind).collect();
    own.sort_by(|a, b| b.is_probable().cmp(&a.is_probable()).then(b.weight().total_cmp(&a.weight())));
    own
}

/// The table's rows, by position. Sizes of different kinds cannot be compared, so the kinds take turns.
fn foremost(events: &Events) -> Vec<&Event> {
    let mut all: Vec<_> =
        EventKind::ALL.into_iter().flat_map(|kind| ranked(events, kind).into_iter().enumerate()).collect();
    all.sort_by_key(|(rank, event)| (!event.is_probable(), *rank));
    let mut shown: Vec<_> = all.into_iter().take(MOST_ROWS).map(|(_, event)| event).collect();
    shown.sort_by(|a, b| a.position.total_cmp(&b.position));
    shown
}

fn row(event: &Event) -> [String; 4] {
    let [at, first, last] = &event.places;
    let at = if first == last { at.clone() } else { format!("{at} ({first} to {last})") };
    let [size, lower, upper] = [event.size, event.size_lower, event.size_upper]
        .map(|size| resolved(size, event.size_upper - event.size_lower));
    [
        event.kind.name().into(),
        at,
        format!("{size} ({lower} to {upper})"),
        format!("{:.0}%", 100.0 * event.probability),
    ]
}

fn pen(kind: EventKind) -> Pen {
    Pen::nth([1, 2, 4, 3, 1][kind as usize])
}

fn stems(layout: &Layout, events: &Events) -> Plot {
    let x = places(&layout.grid);
    let axes = Plot::new(along(layout), Axis::linear("probability").between(-0.03, 1.05)).height(130.0);
    let add = |plot: Plot, kind: EventKind| {
        let own = ranked(events, kind);
        let strokes = own.iter().take(MOST_MARKED).flat_map(|event| {
            let top = |position: f64| (position, event.probability);
            [
                [(event.position, 0.0), top(event.position)],
                [top(event.position_lower), top(event.position_upper)],
            ]
        });
        if own.is_empty() { plot } else { plot.strokes(kind.name(), strokes, pen(kind).wide(2.0)) }
    };
    EventKind::ALL.into_iter().fold(axes.line("", &[x[0], x[x.len() - 1]], &[0.0; 2], Pen::GUIDE), add)
}

/// Puts a dot for each probable event, at the `height` of its position.
pub(super) fn marked(plot: Plot, events: &Events, height: impl Fn(&Event) -> f64) -> Plot {
    EventKind::ALL.into_iter().fold(plot, |plot, kind| {
        let own = ranked(events, kind).into_iter().filter(|event| event.is_probable()).take(MOST_MARKED);
        let (x, y): (Vec<_>, Vec<_>) = own.map(|event| (event.position, height(event))).unzip();
        if x.is_empty() { plot } else { plot.dots(kind.name(), &x, &y, pen(kind).wide(2.2)) }
    })
}
