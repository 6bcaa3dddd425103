//! Chains on threads: warm-up, stopping and resuming.

mod observer;
mod settings;

pub use observer::{Observer, Progress, Silent, Stage};
pub use settings::{Settings, seed_or_random, thread_pool};
