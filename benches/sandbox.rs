//! Measures what it costs to run an agent and to confine its check.

use std::time::Duration;

use crate::{
    compare_times,
    lists::list,
    support::{NO_JUDGE, Workspace, agent::finishing},
    timing::{median, time},
};

const JOBS: usize = 20;

pub fn jobs() {
    let agent = "agent = 'claude'\n";
    let unconfined = format!("{agent}[sandbox]\nconfine_checks = false\n");
    compare_times(
        "An agent's job with a change and a confined check",
        time_of_a_job(agent),
        &[
            (
                "ours, with the check not confined",
                Some(time_of_a_job(&unconfined)),
            ),
            ("ours, with a plain command", Some(time_of_a_job(""))),
        ],
    );
}

/// The jobs run one at a time, and their work is combined. `more` is appended to the node's table.
fn time_of_a_job(more: &str) -> Duration {
    median(3, |_| {
        let config = format!(
            "{NO_JUDGE}[verify]\ncommand = ['true']\n[[node]]\nname = 'here'\n\
             command = ['~/worker']\nworktree = true\ndaily_jobs = {JOBS}\n{more}"
        );
        let workspace = Workspace::new(&list(JOBS, 0, ""), &config).in_git();
        workspace.script(
            "../home/worker",
            &finishing("echo done >$AUTOPILOT_TASK_ID"),
        );
        let time = time(workspace.command(&["run", "--once"]));
        assert_eq!(
            workspace
                .read("tasks.md")
                .matches("autopilot merge")
                .count(),
            JOBS
        );
        time / JOBS as u32
    })
}
