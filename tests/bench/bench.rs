//! Times the release binary from outside. `cargo bench` runs every measure, and `cargo bench -- NAME` those named.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod lists;
mod ours;
#[path = "../scenarios/support/mod.rs"]
#[allow(dead_code, reason = "the scenarios use the rest")]
mod support;
mod timing;

fn main() {
    let wanted: Vec<_> = std::env::args().skip(1).filter(|argument| !argument.starts_with('-')).collect();
    let measures: [(&str, fn()); 4] =
        [("scan", ours::scan), ("start", ours::start), ("jobs", ours::jobs), ("idle", ours::idle)];
    for (_, measure) in
        measures.iter().filter(|(name, _)| wanted.is_empty() || wanted.iter().any(|wanted| wanted == name))
    {
        measure();
    }
}
