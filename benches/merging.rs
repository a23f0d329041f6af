//! A night of chains, and the merge queue at ten times the usual size.

use std::time::Duration;

use crate::{
    compare, compare_times, peers,
    support::{NO_JUDGE, Workspace, node},
    timing::time,
};

const CHAINS: usize = 4;
const STEPS: usize = 6;
const AGENT_SECONDS: u64 = 2;
const CHECK_SECONDS: u64 = 1;
const FILES: usize = 50_000;
const OWN_FILE: &str = "echo $AUTOPILOT_TASK_ID >$AUTOPILOT_TASK_ID.txt";

fn project(tasks: &str, work: &str, check: &str) -> Workspace {
    let check = format!("[verify]\ncommand = ['sh', '-c', 'echo >>\"$HOME/checks\"; {check}']\n");
    let config = format!("{NO_JUDGE}{}worktree = true\n{check}", node(CHAINS, work));
    Workspace::new(tasks, &config)
}

fn once(workspace: &Workspace) -> Duration {
    time(workspace.command(&["run", "--once", "--quiet"]))
}

/// How many tasks' work `autopilot/next` has.
fn merges_on_next(workspace: &Workspace) -> usize {
    let merges = workspace.git(&["rev-list", "--first-parent", "main..autopilot/next"]);
    merges.lines().count()
}

pub fn chains() {
    let line = |number: usize| match number % STEPS {
        0 => format!("- [ ] T{number:03} Step {number}\n"),
        _ => format!(
            "- [ ] T{number:03} Step {number} after:T{:03}\n",
            number - 1
        ),
    };
    let jobs = CHAINS * STEPS;
    let tasks: String = (0..jobs).map(line).collect();
    let work = format!("sleep {AGENT_SECONDS}; {OWN_FILE}");
    let workspace = project(&tasks, &work, &format!("sleep {CHECK_SECONDS}")).in_git();
    let ours = once(&workspace);
    assert_eq!(merges_on_next(&workspace), jobs);

    let critical_path = Duration::from_secs((AGENT_SECONDS + CHECK_SECONDS) * STEPS as u64);
    let others = [
        ("the critical path", Some(critical_path)),
        (
            "ralphy, with no check",
            peers::ralphy_in_order(&tasks, AGENT_SECONDS),
        ),
    ];
    compare_times("24 tasks in 4 chains on 4 slots", ours, &others);
    let combined = workspace.read("../home/checks").lines().count() - jobs;
    compare(
        "Checks of their combined work",
        "checks",
        combined as f64,
        &[],
    );
}

/// The times to put the finished work onto a main branch that has moved, and then to merge it.
fn rebuild_and_merge(branches: usize) -> [Duration; 2] {
    let tasks: String = (0..branches)
        .map(|number| format!("- [ ] T{number:03} Step {number}\n"))
        .collect();
    let workspace = project(&tasks, OWN_FILE, "true").in_git();
    once(&workspace);
    // The files come only now, since 200 worktrees of them would take 10 million files.
    for number in 0..FILES {
        let name = format!("src/{}/{number}.txt", number / 100);
        workspace.write(&name, number.to_string());
    }
    workspace.git(&["add", "src"]);
    workspace.git(&["commit", "-qm", "Add many files"]);
    once(&workspace);

    workspace.write("src/0/0.txt", "changed");
    workspace.git(&["commit", "-qm", "Change one", "src/0/0.txt"]);
    let rebuild = once(&workspace);
    assert_eq!(merges_on_next(&workspace), branches);
    [rebuild, time(workspace.command(&["merge", "--all"]))]
}

pub fn queue() {
    let [rebuild, merge] = rebuild_and_merge(20);
    let [large_rebuild, large_merge] = rebuild_and_merge(200);
    compare_times(
        "Rebuild and check 20 branches, with 50,000 files",
        rebuild,
        &[("200 branches", Some(large_rebuild))],
    );
    compare_times(
        "Merge 20 branches, with 50,000 files",
        merge,
        &[("200 branches", Some(large_merge))],
    );
}
