//! autopilot, with its rules and keyword scan on, durable state and write-back.

use std::time::Duration;

use crate::{
    lists::{list, title},
    support::{NO_JUDGE, Workspace},
    timing::{Bell, Idleness, idleness, median, time},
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

/// The first scan of a list, and a later one.
pub fn scan(open: usize, closed: usize) -> (Duration, Duration) {
    let tasks = list(open, closed, "");
    let new = || workspace(&tasks, "['true']", Place::Workspace);
    let (scan, known) = (
        |workspace: &Workspace| time(workspace.command(&["scan", "--no-judge"])),
        new(),
    );
    (median(3, |_| scan(&new())), median(9, |_| scan(&known)))
}

/// From `add` until the worker begins, in a list with `others` tasks that are held.
pub fn start(others: usize, place: Place) -> Duration {
    let workspace = workspace(
        &list(others, 0, " HOLD"),
        r#"['sh', '-c', 'echo >"$HOME/bell"']"#,
        place,
    );
    let (mut bell, _daemon) = (
        Bell::new(&workspace.home().join("bell")),
        workspace.daemon(),
    );
    median(31, |run| {
        bell.after(workspace.command(&["add", &title(others + run)]))
    })
}

pub fn jobs(count: usize, place: Place) -> Duration {
    median(if count > 200 { 1 } else { 3 }, |_| {
        let workspace = workspace(&list(count, 0, ""), "['true']", place);
        let time = time(workspace.command(&["run", "--once"]));
        assert_eq!(workspace.read("tasks.md").matches("[x]").count(), count);
        time
    })
}

pub fn idle(spell: Duration) -> Idleness {
    let workspace = workspace(&list(20, 20, " HOLD"), "['true']", Place::Workspace);
    idleness(workspace.daemon().pid(), spell)
}

/// A first scan against a judge that takes `delay` over each call, and the least time that its calls could take.
pub fn first_pass(tasks: usize, delay: Duration, in_flight: u32) -> (Duration, Duration) {
    let answer = r#"{"task":"T&","against":[],"work":"worker"}"#;
    let script = format!(
        r#"sleep {}; printf '{{"tasks":[%s]}}' "$(sed -n 's/^\["T\([0-9]*\)".*/\1/p' | sed 's/.*/{answer}/' | paste -sd, -)""#,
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
    (
        time,
        delay * (status["judges"]["today"]["calls"].as_u64().unwrap() as u32).div_ceil(in_flight),
    )
}
