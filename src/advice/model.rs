//! The way out of each refusal by the mathematics, in terms of the problem file's keys and the commands.

use gibbous_samplers::Error;
use gibbous_samplers::error::{Improper, Numerical, Unsupported};

pub(super) fn advice(error: &Error) -> Option<String> {
    match error {
        Error::Invalid(_) => None,
        Error::Unsupported(cause) => unsupported(cause).map(String::from),
        Error::Improper(cause) => improper(cause),
        Error::Numerical(cause) => numerical(cause).map(String::from),
    }
}

fn unsupported(cause: &Unsupported) -> Option<&'static str> {
    Some(match cause {
        Unsupported::BlurReach { .. } => "use a coarser grid, or one that lies where the data are",
        Unsupported::BlurEntries { .. } => "use a coarser grid or fewer data",
        Unsupported::DecayEntries { .. } => "use a coarser grid",
        Unsupported::ConstrainedSize { .. } => {
            "crop with data.range, use fewer grid.points, or remove prior.nonnegative"
        }
        Unsupported::ConstrainedImagePrior => "use `prior.order=0`, or remove the constraint",
        Unsupported::ConstrainedImageMode => "use `prior.order=0`, or `sample` for other priors",
        Unsupported::Sources => "give what lies under them as `background.kind=smooth`",
        Unsupported::SourcesBackground { .. } => "give a longer background.length, or fewer periods",
        Unsupported::NoFeasibleDraw { .. } => "make its variances more alike",
        _ => return None,
    })
}

fn improper(cause: &Improper) -> Option<String> {
    let advice = match cause {
        Improper::TooFewData { .. } => "give a prior that is proper",
        Improper::Background => "use `prior.start=zero` or leave the background out",
        Improper::DependentColumn(_) => "drop it or give a prior",
        Improper::UnseenLevel | Improper::UnseenSlope => "use `prior.start=zero`",
        Improper::Undetermined => "give a prior, or a tighter one",
        Improper::FlatLaw { .. } => "give prior.hyperprior a bound or another law",
        Improper::GammaShape { least, .. } => &format!("give prior.hyperprior a shape above {least:.3}"),
        _ => return None,
    };
    Some(advice.into())
}

pub(super) fn numerical(cause: &Numerical) -> Option<&'static str> {
    match cause {
        Numerical::DrawOverflow | Numerical::VarianceOverflow => {
            Some("rescale the data, or narrow the hyperprior")
        }
        Numerical::NoiseTooSmall => Some("state a larger noise.sd"),
        _ => None,
    }
}
