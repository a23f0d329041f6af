//! Times the release binary from outside, beside those of its peers that are installed.
//!
//! `cargo bench` runs every measure, and `cargo bench -- NAME` those that are named.

#![allow(clippy::unwrap_used, reason = "a benchmark fails by panicking")]

mod growth;
mod history;
mod lists;
mod merging;
mod nodes;
mod ours;
mod peers;
mod reports;
mod sandbox;
#[path = "../tests/scenarios/support/mod.rs"]
#[allow(dead_code, reason = "the scenarios use the rest")]
mod support;
mod timing;
mod tokens;

use std::time::Duration;

use ours::Place::{Workspace, Worktree};

fn main() {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|argument| !argument.starts_with('-'))
        .collect();
    let measures: [(&str, fn()); 13] = [
        ("scan", scan),
        ("start", start),
        ("jobs", jobs),
        ("worktrees", worktrees),
        ("sandbox", sandbox::jobs),
        ("chains", merging::chains),
        ("queue", merging::queue),
        ("judge", judge),
        ("tokens", tokens::tokens),
        ("idle", idle),
        ("reports", reports::reports),
        ("growth", growth::growth),
        ("nodes", nodes::start),
    ];
    for (name, measure) in measures {
        if wanted.is_empty() || wanted.iter().any(|wanted| wanted == name) {
            measure();
        }
    }
}

/// Prints our figure, then each of the other figures with its ratio to ours.
fn compare(measure: &str, unit: &str, ours: f64, others: &[(&str, Option<f64>)]) {
    println!("{measure:58}{ours:10.1} {unit}");
    for (name, figure) in others {
        match figure {
            Some(figure) if ours == 0.0 => println!("    {name:54}{figure:10.1} {unit}"),
            Some(figure) => println!(
                "    {name:54}{figure:10.1} {unit}  {:6.2} times ours",
                figure / ours
            ),
            None => println!("    {name:54}not installed"),
        }
    }
}

fn compare_times(measure: &str, ours: Duration, others: &[(&str, Option<Duration>)]) {
    let millis = |time: Duration| time.as_secs_f64() * 1e3;
    let others: Vec<_> = others
        .iter()
        .map(|&(name, time)| (name, time.map(millis)))
        .collect();
    compare(measure, "ms", millis(ours), &others);
}

fn scan() {
    let others = [
        ("ralphy", peers::ralphy_list(10_000)),
        ("pueue", peers::pueue_list(10_000)),
    ];
    compare_times("List 10,000 tasks", ours::scan(10_000, 0).1, &others);
    for count in [1_000, 10_000, 100_000] {
        let (first, again) = ours::scan(count, count);
        compare_times(
            &format!("Scan {count} open and {count} closed tasks"),
            again,
            &[("the first time", Some(first))],
        );
    }
}

fn start() {
    let others = [
        ("task-spooler", peers::spooler_start()),
        ("ralphy", peers::ralphy_start()),
        ("pueue", peers::pueue_start()),
        (
            "ours, with 10,000 tasks in the file",
            Some(ours::start(10_000, Workspace)),
        ),
    ];
    compare_times(
        "New task to worker start",
        ours::start(0, Workspace),
        &others,
    );
}

fn jobs() {
    let others = [
        ("task-spooler", peers::spooler_jobs(200)),
        ("pueue", peers::pueue_jobs(200)),
        ("ours, with 2,000 jobs", Some(ours::jobs(2_000, Workspace))),
    ];
    compare_times(
        "200 trivial jobs on 4 slots",
        ours::jobs(200, Workspace),
        &others,
    );
}

fn worktrees() {
    compare_times(
        "New task to worker start, in a worktree",
        ours::start(0, Worktree),
        &[("sloop", peers::sloop_start_in_worktree())],
    );
    let others = [
        ("ralphy", peers::ralphy_jobs_in_worktrees(200)),
        ("sloop", peers::sloop_jobs_in_worktrees(200)),
    ];
    compare_times(
        "200 trivial jobs on 4 slots, in worktrees",
        ours::jobs(200, Worktree),
        &others,
    );
}

fn judge() {
    let (time, floor) = ours::first_pass(1_000, Duration::from_millis(500), 4);
    compare_times(
        "First gate pass, 1,000 tasks, 4 calls of 0.5 s in flight",
        time,
        &[("the calls alone", Some(floor))],
    );
}

fn idle() {
    let duration = Duration::from_secs(10);
    let ours = ours::idle(duration);
    let pueue = peers::pueue_idle(duration);
    compare(
        "Idle memory",
        "MiB",
        ours.resident,
        &[("pueue", pueue.map(|pueue| pueue.resident))],
    );
    if let (Some(anonymous), Some(wake_ups)) = (ours.anonymous, ours.wake_ups) {
        compare(
            "Of that, not pages of a file",
            "MiB",
            anonymous,
            &[("pueue", pueue.and_then(|pueue| pueue.anonymous))],
        );
        compare(
            "Idle wake-ups",
            "a second",
            wake_ups,
            &[("pueue", pueue.and_then(|pueue| pueue.wake_ups))],
        );
    }
}
