//! Whether the residuals look like the noise that the model states.
//!
//! If the data come from the model, a posterior draw is as good as the truth, so its residuals, whitened
//! under its own noise, are independent normals exactly (Johnson 2007). A fit's own residuals are not: they are too
//! small and too rough.

use gibbous_samplers::mixing::median;
use gibbous_samplers::model::{Autoregression, NoiseVariance};
use gibbous_samplers::{State, stream};
use statrs::distribution::{Beta, ContinuousCDF};

use super::tails::{chi_squared_above, chi_squared_below, normal_above};
use super::{Finding, Outcome, Topic};
use super::{LEVEL, MATERIAL, Residuals, combined};
use crate::problem::spec::NoiseLaw;
use crate::problem::{Grid, Problem};
use crate::text::significant;

/// The statistics of one draw's residuals.
struct Pattern {
    count: usize,
    mean_square: f64,
    autocorrelation: f64,
    /// Of residuals that vary together over some distance, by enough to matter.
    correlation_p: f64,
    /// The datum, and the size of its residual.
    largest: (usize, f64),
}

impl Pattern {
    fn of(problem: &Problem, state: &State) -> Self {
        let model = problem.model();
        let mut residuals = vec![0.0; model.data().len()];
        model.residuals(&state.signal, &state.variances, &mut residuals);
        let (likelihood, noise, rng) = (model.likelihood(), &state.variances.noise, &mut stream(0, 0));
        match likelihood.counting() {
            None => likelihood.given(noise).standardise(&mut residuals),
            Some(law) => (0..).zip(&mut residuals).zip(model.data()).for_each(|((i, residual), &datum)| {
                let score = law.normal_score(datum, datum - *residual, noise.variance, rng);
                *residual = if likelihood.is_observed(i) { score } else { 0.0 };
            }),
        }
        let block =
            |(i, sum): (usize, f64)| BlockSum { sum, count: u32::from(model.likelihood().is_observed(i)) };
        let mut blocks: Vec<BlockSum> = residuals.into_iter().enumerate().map(block).collect();
        let count = model.likelihood().observed();
        let total: f64 = blocks.iter().map(|block| block.sum * block.sum).sum();
        let sizes = blocks.iter().map(|block| block.sum.abs()).enumerate();
        let largest = sizes.max_by(|a, b| a.1.total_cmp(&b.1)).unwrap_or_default();
        // Where a bound holds the noise above the residuals, only a pattern as large as that noise matters.
        let expected =
            if model.likelihood().variance().least() > 0.0 { total.max(count as f64) } else { total };
        let autocorrelation = blocks.windows(2).map(|pair| pair[0].sum * pair[1].sum).sum::<f64>() / expected;

        // Correlation over any distance inflates the sums over blocks of that size.
        let material = 1.0 + autocorrelation > MATERIAL * (1.0 - autocorrelation);
        let mut p_values =
            vec![if material { normal_above(autocorrelation * (count as f64).sqrt()) } else { 1.0 }];
        let mut columns =
            if let Grid::Image { columns, .. } = problem.layout().data { columns } else { blocks.len() };
        while blocks.len() >= 16 {
            (blocks, columns) = coarsened(&blocks, columns);
            p_values.push(block_p_value(&blocks, expected, count));
        }
        let correlation_p = p_values.len() as f64 * p_values.iter().copied().fold(1.0, f64::min);
        Self { count, mean_square: total / count as f64, autocorrelation, correlation_p, largest }
    }
}

#[derive(Clone, Copy, Default)]
struct BlockSum {
    sum: f64,
    count: u32,
}

/// Joins blocks in twos along both axes. Returns the new number of columns too.
fn coarsened(blocks: &[BlockSum], columns: usize) -> (Vec<BlockSum>, usize) {
    let half = columns.div_ceil(2);
    let mut joined = vec![BlockSum::default(); half * (blocks.len() / columns).div_ceil(2)];
    for (i, row) in blocks.chunks_exact(columns).enumerate() {
        for (j, block) in row.iter().enumerate() {
            let target = &mut joined[i / 2 * half + j / 2];
            (target.sum, target.count) = (target.sum + block.sum, target.count + block.count);
        }
    }
    (joined, half)
}

/// For independent normals, the share of the sum of squares that lies between blocks has a beta law.
fn block_p_value(blocks: &[BlockSum], total: f64, count: usize) -> f64 {
    let filled = || blocks.iter().filter(|block| block.count > 0);
    let share = filled().map(|block| block.sum * block.sum / f64::from(block.count)).sum::<f64>() / total;
    let (between, all) = (filled().count() as f64, count as f64);
    match Beta::new(0.5 * between, 0.5 * (all - between)) {
        Ok(law) if share > MATERIAL * between / all => law.sf(share),
        _ => 1.0,
    }
}

/// `fitted` says that the states are modes and not draws, so that small residuals prove nothing.
pub(crate) fn examine(
    problem: &Problem,
    states: &[State],
    fitted: bool,
    findings: &mut Vec<Finding>,
) -> Option<Residuals> {
    let model = problem.model();
    if model.data().iter().all(|&datum| datum == model.data()[0]) {
        let sentence =
            "The data are all equal, so they say nothing of the noise, and the residuals were not tested.";
        findings.push(Finding::note(Topic::ResidualSize, sentence));
        return None;
    }
    let patterns: Vec<Pattern> = states.iter().map(|state| Pattern::of(problem, state)).collect();
    // Residuals that are all exactly 0 have no pattern.
    if !patterns.iter().all(|pattern| pattern.mean_square > 0.0) {
        return None;
    }
    let figures = Residuals {
        mean_square: median(patterns.iter().map(|pattern| pattern.mean_square)),
        autocorrelation: median(patterns.iter().map(|pattern| pattern.autocorrelation)),
        largest: median(patterns.iter().map(|pattern| pattern.largest.1)),
        error_factor: has_learned_factor(problem)
            .then(|| median(states.iter().map(|state| state.variances.noise.variance.sqrt()))),
    };
    let count = patterns[0].count;
    findings.push(size(problem, figures.mean_square, count, fitted));
    findings.push(correlation(
        problem,
        figures.autocorrelation,
        combined(patterns.iter().map(|one| one.correlation_p)),
    ));
    // Among residuals that are all too large, the largest is no outlier.
    findings.extend(outlier(problem, &patterns, figures.largest / figures.mean_square.max(1.0).sqrt()));
    findings.extend(figures.error_factor.map(|factor| stated_errors(problem, factor, count)));
    Some(figures)
}

fn size(problem: &Problem, mean_square: f64, count: usize, fitted: bool) -> Finding {
    let large = mean_square > 1.0;
    let tail = if large { chi_squared_above } else { chi_squared_below };
    // One factor of 2 is for the two tails, and the other for the median over draws.
    let p = (4.0 * tail(mean_square * count as f64, count)).min(1.0);
    let material = mean_square > MATERIAL || mean_square < MATERIAL.recip() && !fitted;
    let (found, ratio) = (format!("χ²/m = {mean_square:.2}"), mean_square.sqrt());
    let (if_large, if_small) = match problem.model().likelihood().variance() {
        NoiseVariance::Known(_) => (
            ", or leave noise.sd out so that the noise is learned",
            "Leave noise.sd out so that it is learned",
        ),
        NoiseVariance::Bounded { .. } if !large && material => {
            let sentence = format!(
                "The residuals are only {ratio:.2} times the least noise allowed ({found}), so the envelope may be wider \
                 than it need be. If the noise is really less, state noise.sd."
            );
            return Finding::note(Topic::ResidualSize, sentence);
        }
        NoiseVariance::InverseGamma { .. } | NoiseVariance::Bounded { .. } => (
            ", or widen noise.hyperprior",
            "If the data have next to no noise, or were smoothed, state noise.sd or lower the scale of noise.hyperprior",
        ),
    };
    Finding::test(Topic::ResidualSize, p, p < LEVEL && material, |failed| match (failed, large) {
        (false, _) if p < LEVEL => format!("The residuals are near enough the size of the noise ({found})."),
        (false, _) => format!("The residuals are the size of the noise ({found})."),
        (true, true) => format!(
            "The residuals are {ratio:.2} times the noise ({found}). Widen the prior, check the operator{if_large}."
        ),
        (true, false) => format!(
            "The residuals are only {ratio:.2} times the noise ({found}), so the noise is overstated and the \
             envelope too wide. {if_small}."
        ),
    })
}

fn correlation(problem: &Problem, autocorrelation: f64, p: f64) -> Finding {
    let found = format!("{autocorrelation:.2} between neighbours");
    let (model, layout) = (problem.model(), problem.layout());
    let advice = match () {
        () if model.likelihood().learns_correlation() => {
            "The noise's learned correlation does not explain it, so check the operator and the background"
        }
        () if model.likelihood().autoregression().is_some_and(Autoregression::is_from_covariance) => {
            "The covariance matrix does not explain it, so check that, the operator and the background"
        }
        () if layout.direct && layout.grid.positions().is_some() => {
            "Check the operator and the background. If they are right, leave out any stated prior, and set \
             noise.correlation = \"learned\""
        }
        () => {
            "The prior may be too stiff, the operator or background wrong, or the noise correlated; if the last, \
               average or thin the data"
        }
    };
    let mut finding = Finding::test(Topic::Autocorrelation, p, p < LEVEL, |failed| match failed {
        false => format!("The residuals show no pattern that matters (correlation {found})."),
        true => format!(
            "The residuals show a pattern (correlation {found}), so the envelope may be too narrow. {advice}."
        ),
    });
    // The rows of a regression may have been sorted by the response, which alone gives a pattern.
    if finding.outcome == Outcome::Failed && matches!(problem.layout().grid, Grid::Named { .. }) {
        finding.outcome = Outcome::Note;
        finding.sentence += " Ignore this if the order of the rows means nothing.";
    }
    finding
}

fn outlier(problem: &Problem, patterns: &[Pattern], size: f64) -> Option<Finding> {
    let p = 4.0 * patterns[0].count as f64 * normal_above(size);
    let (datum, _) = patterns.iter().map(|pattern| pattern.largest).find(|largest| largest.1 >= size)?;
    (p < LEVEL).then(|| {
        let sentence = format!(
            "The datum at {} lies {size:.1} noise sds from the fit. If the data have outliers, set noise.law = \"student\".",
            problem.layout().data.place(datum)
        );
        Finding { p_value: Some(p), ..Finding::note(Topic::Outliers, sentence) }
    })
}

/// Whether σ is a learned factor on errors that the user stated, or that follow from counts.
fn has_learned_factor(problem: &Problem) -> bool {
    let stated = problem.has_stated_errors() || problem.spec().noise.law == Some(NoiseLaw::Counts);
    stated && problem.model().likelihood().variance().is_learned()
}

fn stated_errors(problem: &Problem, factor: f64, count: usize) -> Finding {
    let errors =
        if problem.spec().noise.law == Some(NoiseLaw::Counts) { "Poisson errors" } else { "stated errors" };
    let found = format!("the data scatter {} times as much", significant(factor, 3));
    // The fit takes up some of the data, so this errs wide of the factor's own standard error, 1/√2m.
    let sentence = match factor.ln() {
        log if log.abs() < 2.5 / (count as f64).sqrt() => {
            let sentence = format!("The {errors} are about right: {found}.");
            return Finding { outcome: Outcome::Passed, ..Finding::note(Topic::StatedErrors, sentence) };
        }
        ..0.0 => format!("The {errors} are generous: {found}. The envelope allows for that."),
        _ => format!(
            "The {errors} are too small, or the model misses something: {found}. The envelope allows for that."
        ),
    };
    Finding::note(Topic::StatedErrors, sentence)
}
