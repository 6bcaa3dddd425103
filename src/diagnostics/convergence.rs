//! The verdict on whether chains have converged.

use std::fmt::{self, Display};

use gibbous_samplers::mixing::Statistics;
use serde::{Deserialize, Serialize};
use statrs::distribution::{ChiSquared, ContinuousCDF};

const R_HAT_LIMIT: f64 = 1.01;
const ESS_LIMIT: f64 = 400.0;
/// Up to this many points, every one must meet the limits.
const STRICT_POINTS: usize = 2000;
/// Beyond those, one point in this many may miss them narrowly.
const POINTS_PER_EXCEPTION: usize = 100;
/// How often chance alone may carry some point past even the relaxed limits.
const FALSE_ALARMS: f64 = 0.01;
/// The points that a screen looks at.
const WATCHED: usize = 12;

/// Whether the draws can be trusted: R-hat at most 1.01, and bulk and tail ESS at least 400.
///
/// Every learned scalar must meet these limits, and so must every point of x if there are up to 2,000. Among
/// more points a few miss by chance, and `docs/diagnostics.md` says how many may, and by how much.
/// `Display` gives the verdict in a sentence.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Convergence {
    pub converged: bool,
    /// The largest over all variables. This and the next two are `None` if any variable's is undefined.
    pub r_hat: Option<f64>,
    /// The least over all variables.
    pub ess_bulk: Option<f64>,
    pub ess_tail: Option<f64>,
    /// The name of the variable that is furthest from the limits.
    pub worst: String,
    /// The variables judged.
    pub variables: usize,
    /// Those that miss a limit.
    pub misses: usize,
    /// The draws in each chain.
    pub draws: usize,
    /// How many draws each chain should need in all, at the pace of mixing so far. `None` if that is unknown,
    /// because a variable does not move or the draws are very few.
    pub draws_needed: Option<usize>,
    /// The indices of the slowest points of x, slowest first.
    pub slowest: Vec<usize>,
}

/// The variables to judge.
pub(super) struct Evidence<'a> {
    pub chains: usize,
    pub draws: usize,
    /// The number of points of x. Those that `points` leaves out are taken to pass.
    pub width: usize,
    pub points: Vec<(usize, &'a Statistics)>,
    pub scalars: Vec<(&'a str, &'a Statistics)>,
}

impl Evidence<'_> {
    pub fn verdict(mut self, point_name: impl Fn(usize) -> String) -> Convergence {
        self.points.sort_by(|a, b| shortfall(b.1).total_cmp(&shortfall(a.1)));
        let (exceptions, leeway) = allowance(self.width, self.chains);
        let point = |rank: usize| self.points.get(rank).map_or(0.0, |(_, point)| shortfall(point));
        let for_points = point(exceptions).max(point(0) / leeway);
        let worst_scalar = self.scalars.iter().max_by(|a, b| shortfall(a.1).total_cmp(&shortfall(b.1)));
        let (growth, worst) = match worst_scalar {
            Some((name, scalar)) if shortfall(scalar) > for_points => (shortfall(scalar), name.to_string()),
            _ => (for_points, self.points.first().map_or_else(String::new, |&(index, _)| point_name(index))),
        };

        let all =
            || self.points.iter().map(|point| point.1).chain(self.scalars.iter().map(|scalar| scalar.1));
        let least = |figure: fn(&Statistics) -> Option<f64>| {
            all().map(figure).reduce(|a, b| Some(a?.min(b?))).flatten()
        };
        Convergence {
            converged: growth <= 1.0,
            r_hat: least(|variable| Some(-variable.r_hat?)).map(|negated| -negated),
            ess_bulk: least(|variable| variable.ess_bulk),
            ess_tail: least(|variable| variable.ess_tail),
            worst,
            variables: all().count(),
            misses: all().filter(|variable| shortfall(variable) > 1.0).count(),
            draws: self.draws,
            draws_needed: growth.is_finite().then(|| (growth * self.draws as f64).ceil() as usize),
            slowest: self.points.iter().take(WATCHED).map(|&(index, _)| index).collect(),
        }
    }
}

/// The factor by which the draws must grow for a variable to meet the limits: ESS grows in proportion to the
/// draws, and `R-hat − 1` falls in the same way.
pub(super) fn shortfall(variable: &Statistics) -> f64 {
    match (variable.r_hat, variable.ess_bulk, variable.ess_tail) {
        (Some(r_hat), Some(bulk), Some(tail)) => {
            ((r_hat - 1.0) / (R_HAT_LIMIT - 1.0)).max(ESS_LIMIT / bulk.min(tail))
        }
        _ => f64::INFINITY,
    }
}

/// How many of this many points may miss the limits, and the largest [`shortfall`] that they may have.
///
/// For chains that mix, `R-hat − 1` is about proportional to the variance between the half-chains' means, which
/// is χ². So the leeway is the ratio of two of its quantiles: that which the worst point seldom passes, and that
/// which the exceptions pass.
fn allowance(points: usize, chains: usize) -> (usize, f64) {
    let exceptions = points.saturating_sub(STRICT_POINTS) / POINTS_PER_EXCEPTION;
    if exceptions == 0 {
        return (0, 1.0);
    }
    let law = ChiSquared::new((2 * chains - 1) as f64).expect("there is a chain");
    let passed_by = |count: f64| law.inverse_cdf(1.0 - count / points as f64);
    (exceptions, passed_by(FALSE_ALARMS) / passed_by(exceptions as f64))
}

impl Display for Convergence {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Self { worst, misses, variables, draws, .. } = self;
        let (Some(r_hat), Some(bulk), Some(tail)) = (self.r_hat, self.ess_bulk, self.ess_tail) else {
            return match draws {
                ..20 => write!(out, "Not converged: {draws} draws in each chain are too few to judge."),
                _ => write!(out, "Not converged: {worst} is stuck, or is not a finite number."),
            };
        };
        // Rounding away from the limits never makes a miss look like a pass.
        let figures = format!(
            "R-hat at most {:.3}, ESS at least {}",
            (r_hat * 1e3).ceil() / 1e3,
            bulk.min(tail).floor()
        );
        let limits = format!("the limits of {R_HAT_LIMIT} and {ESS_LIMIT}");
        match (self.converged, self.draws_needed) {
            (true, _) if *misses == 0 => write!(out, "Converged: {figures}."),
            (true, _) => write!(
                out,
                "Converged: {figures}. {misses} of {variables} variables narrowly miss {limits}, as chance \
                 allows among so many."
            ),
            (false, needed) => {
                write!(out, "Not converged: {figures}, against {limits}. The worst variable is {worst}.")?;
                let Some(needed) = needed else { return Ok(()) };
                let round = needed.next_multiple_of(10usize.pow(needed.max(10).ilog10() - 1));
                write!(out, " At this pace it takes about {round} draws in each chain.")
            }
        }
    }
}
