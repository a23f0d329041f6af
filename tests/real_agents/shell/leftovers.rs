//! The agents' sandboxes guard some names with empty files, none of which may stay.

use std::{fs, path::Path, process::Command};

use crate::{
    for_agents,
    scenarios::{entries, wait_until},
    support::{Rig, shell},
};

/// Kills the agent during its first command, as a lack of memory would, and waits for the run's end.
fn crash(rig: &Rig, agent: &str) {
    let _daemon = rig.daemon();
    wait_until("the command runs", || {
        rig.home().join("cache/began").exists()
    });
    let scratch = rig.home().parent().unwrap().to_owned();
    for process in entries(Path::new("/proc")) {
        let is_ours = fs::read_link(process.join("cwd")).is_ok_and(|cwd| cwd.starts_with(&scratch));
        let name = fs::read_to_string(process.join("comm")).unwrap_or_default();
        if is_ours && name.starts_with(agent) {
            let mut kill = Command::new("sh");
            kill.args(["-c", "kill -KILL $0"])
                .arg(process.file_name().unwrap());
            kill.output().unwrap();
        }
    }
    wait_until("the run has ended", || rig.runs() == ["T-1 failed"]);
}

fn slow_rig() -> Rig {
    Rig::playing(vec![shell(
        "echo half >half.txt; touch ~/cache/began; sleep 100",
    )])
}

const SETTINGS: &str = "[retry]\nattempts = 1\n[sandbox]\nwritable = ['~/cache']\n";

for_agents!(a_crash_in_a_subfolder_commits_only_the_work: claude, codex);
fn a_crash_in_a_subfolder_commits_only_the_work(agent: &str) {
    let rig = slow_rig();
    rig.write("packages/web/index.js", "");
    let rig = rig.begin(agent, &format!("path = 'packages/web'\n{SETTINGS}"));
    crash(&rig, agent);
    rig.assert_changes(&["A\tpackages/web/half.txt"]);
}

for_agents!(a_crash_in_the_checkout_leaves_only_the_work: claude, codex);
fn a_crash_in_the_checkout_leaves_only_the_work(agent: &str) {
    let rig = slow_rig().begin(agent, &format!("worktree = false\n{SETTINGS}"));
    crash(&rig, agent);
    assert_eq!(
        rig.git(&["status", "--short"]),
        " M tasks.md\n?? half.txt\n"
    );
    rig.run(&["decide", "The greeting stays as it is"]);
}
