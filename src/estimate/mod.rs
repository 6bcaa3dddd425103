//! Point estimates: the MAP in closed form, by alternation, by least squares and by the lasso.

mod result;

pub use result::{Coefficient, Estimate, Iterate, Method};
