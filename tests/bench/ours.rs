//! autopilot, with its rules and keyword scan on, durable state and write-back.

use std::time::Duration;

use crate::{
    lists::{list, title},
    support::{NO_JUDGE, Workspace},
    timing::{Bell, idleness, median, report, time},
};

fn workspace(tasks: &str, worker: &str) -> Workspace {
    Workspace::new(tasks, &format!("{NO_JUDGE}[[node]]\nname = 'here'\nslots = 4\ncommand = {worker}\n"))
}

pub fn scan() {
    for (open, closed) in [(1_000, 1_000), (10_000, 0), (10_000, 10_000), (100_000, 100_000)] {
        let tasks = list(open, closed, "");
        let scan = |workspace: &Workspace| time(workspace.command(&["scan", "--no-judge"]));
        let name = format!("scan --no-judge, {open} open and {closed} closed");
        report(&format!("{name}, first"), median(3, |_| scan(&workspace(&tasks, "['true']"))));
        let workspace = workspace(&tasks, "['true']");
        report(&format!("{name}, again"), median(7, |_| scan(&workspace)));
    }
}

pub fn start() {
    for (others, runs) in [(0, 31), (10_000, 11)] {
        let workspace = workspace(&list(others, 0, " HOLD"), "['sh', '-c', 'echo >bell']");
        let (mut bell, _daemon) = (Bell::new(&workspace.path("bell")), workspace.daemon());
        let latency = median(runs, |run| bell.after(workspace.command(&["add", &title(others + run)])));
        report(&format!("add to worker start, beside {others} other tasks"), latency);
    }
}

pub fn jobs() {
    for (jobs, runs) in [(200, 5), (2_000, 1)] {
        let run = |_| {
            let workspace = workspace(&list(jobs, 0, ""), "['true']");
            let time = time(workspace.command(&["run", "--once"]));
            assert_eq!(workspace.read("tasks.md").matches("[x]").count(), jobs);
            time
        };
        report(&format!("{jobs} trivial jobs on 4 slots"), median(runs, run));
    }
}

pub fn idle() {
    let workspace = workspace(&list(20, 20, " HOLD"), "['true']");
    let _daemon = workspace.daemon();
    let (memory, wake_ups) =
        idleness(&workspace.json(&["status"])["daemon"]["pid"].to_string(), Duration::from_secs(10));
    println!("{:64}{memory:9.1} MiB", "idle memory");
    wake_ups.iter().for_each(|wake_ups| println!("{:64}{wake_ups:9.2} a second", "idle wake-ups"));
}
