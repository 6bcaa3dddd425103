//! Runs, through the library and through the command: what they store, and what they survive.

mod crashes;
mod damage;
mod folders;
mod formats;
mod library;
mod refusals;
mod summaries;
mod support;
