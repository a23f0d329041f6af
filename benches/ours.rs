//! Measures autopilot itself, with its rules, keyword scan, durable state and write-back all on.

use std::time::Duration;

use crate::{
    lists::{list, title},
    support::{NO_JUDGE, Workspace},
    timing::{IdleUsage, StartSignal, idle_usage, median, time},
};

/// What a job works in.
#[derive(Clone, Copy, PartialEq)]
pub enum Place {
    Workspace,
    Worktree,
}

fn workspace(tasks: &str, worker: &str, place: Place) -> Workspace {
    let node = format!(
        "[[node]]\nname = 'here'\nslots = 4\ncommand = {worker}\nworktree = {}\n",
        place == Place::Worktree
    );
    let workspace = Workspace::new(tasks, &format!("{NO_JUDGE}{node}"));
    if place == Place::Worktree {
        workspace.in_git()
    } else {
        workspace
    }
}

/// The times of the first scan of a list, and of a later one.
pub fn scan(open: usize, closed: usize) -> (Duration, Duration) {
    let tasks = list(open, closed, "");
    let new = || workspace(&tasks, "['true']", Place::Workspace);
    let scan = |workspace: &Workspace| time(workspace.command(&["scan", "--no-judge"]));
    let known = new();
    (median(3, |_| scan(&new())), median(9, |_| scan(&known)))
}

/// The time from `add` until the worker begins, in a list with `others` tasks that are held.
pub fn start(others: usize, place: Place) -> Duration {
    let workspace = workspace(
        &list(others, 0, " HOLD"),
        r#"['sh', '-c', 'echo >"$HOME/bell"']"#,
        place,
    );
    let mut signal = StartSignal::new(&workspace.home().join("bell"));
    let _daemon = workspace.daemon();
    median(31, |run| {
        signal.latency_of(workspace.command(&["add", &title(others + run)]))
    })
}

/// The time that `run --once` takes for this many jobs that do nothing.
pub fn jobs(count: usize, place: Place) -> Duration {
    median(if count > 200 { 1 } else { 3 }, |_| {
        let workspace = workspace(&list(count, 0, ""), "['true']", place);
        let time = time(workspace.command(&["run", "--once"]));
        assert_eq!(workspace.read("tasks.md").matches("[x]").count(), count);
        time
    })
}

pub fn idle(duration: Duration) -> IdleUsage {
    let workspace = workspace(&list(20, 20, " HOLD"), "['true']", Place::Workspace);
    idle_usage(workspace.daemon().pid(), duration)
}

/// A first scan against a judge that takes `delay` over each call, and the least time that its
/// calls could take.
pub fn first_pass(tasks: usize, delay: Duration, in_flight: u32) -> (Duration, Duration) {
    let answer = r#"{"task":"T&","against":[],"work":"worker"}"#;
    let numbers = r#"sed -n 's/^\["T\([0-9]*\)".*/\1/p'"#;
    let answers = format!("sed 's/.*/{answer}/' | paste -sd, -");
    let script = format!(
        r#"sleep {}; printf '{{"tasks":[%s]}}' "$({numbers} | {answers})""#,
        delay.as_secs_f64()
    );
    let judge = format!(
        "kind = 'command'\nexam = false\nconcurrency = {in_flight}\ncommand = ['sh', '-c', {}]",
        toml::Value::from(script)
    );
    let workspace = Workspace::new(
        &list(tasks, tasks, ""),
        &format!("[gate]\ndaily_tokens = 99000000\n[[judge]]\n{judge}\n"),
    );
    let time = time(workspace.command(&["scan"]));
    let status = workspace.json(&["status"]);
    assert_eq!(status["actions"]["dispatch"], tasks);
    let calls = status["judges"]["today"]["calls"].as_u64().unwrap() as u32;
    (time, delay * calls.div_ceil(in_flight))
}
