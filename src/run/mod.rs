//! Chains on threads: warm-up, stopping and resuming.

mod conclusion;
mod observer;
mod record;
mod settings;

pub use conclusion::Conclusion;
pub use observer::{Observer, Progress, Silent, Stage};
pub use record::{Distribution, FORMAT_VERSION, Record, Seconds, Verdict};
pub use settings::{Settings, seed_or_random, thread_pool};
