//! `kill -9` at each call to git of a rebuild and of a merge.

use super::{NEXT, OWN_FILE, chain, project};
use crate::support::Workspace;

/// A `git` that kills autopilot at the call that `$HOME/fatal` numbers. Only calls made by
/// autopilot itself count. The call is made first, and autopilot never learns its result.
const FATAL_GIT: &str = r#"
if [ "$PPID" = "$(cat "$HOME/victim" 2>/dev/null)" ]; then
    echo >>"$HOME/calls"
    if [ "$(wc -l <"$HOME/calls")" -eq "$(cat "$HOME/fatal")" ]; then
        PATH=/usr/bin:/bin git "$@"
        kill -s KILL "$PPID"
        exit
    fi
fi
PATH=/usr/bin:/bin exec git "$@""#;

/// Runs a command until this call to git. Returns whether it got to its end instead.
fn run_until_call(workspace: &Workspace, call: usize, arguments: &str) -> bool {
    workspace.write("../home/calls", "");
    workspace.write("../home/fatal", call.to_string());
    let binary = workspace.command(&[]);
    let mut shell = std::process::Command::new("/bin/sh");
    let environment = binary
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)));
    shell
        .env_clear()
        .envs(environment)
        .current_dir(workspace.path(""));
    let script = format!("echo $$ >\"$HOME/victim\"; exec \"$0\" {arguments}");
    let output = shell
        .args(["-c", &script])
        .arg(binary.get_program())
        .output();
    let status = output.unwrap().status;
    assert!(status.success() || status.code().is_none(), "{status}");
    status.code().is_some()
}

fn finished_work() -> (Workspace, Vec<String>) {
    let tasks = format!("{}- [ ] T003 Apart\n", chain(2));
    let workspace = project(&tasks, 2, OWN_FILE, "true");
    workspace.once();
    workspace.script("../home/bin/git", FATAL_GIT);
    let tips = workspace.git(&[
        "for-each-ref",
        "--format=%(objectname)",
        "refs/heads/autopilot/T*",
    ]);
    let tips = tips.lines().map(String::from).collect();
    (workspace, tips)
}

fn assert_all_have_refs(workspace: &Workspace, tips: &[String]) {
    for tip in tips {
        assert_ne!(workspace.git(&["for-each-ref", "--contains", tip]), "");
    }
}

#[test]
fn a_rebuild_that_is_killed_leaves_the_branch_whole_and_is_finished_later() {
    let (workspace, tips) = finished_work();
    for call in 1.. {
        workspace.commit_file("mine.txt", &call.to_string());
        let has_ended = run_until_call(&workspace, call, "run --once");
        assert_eq!(workspace.tasks_on(NEXT), ["T001", "T002", "T003"], "{call}");
        assert!(workspace.tasks_on("main").is_empty());
        assert_all_have_refs(&workspace, &tips);
        if has_ended {
            assert!(call > 10, "{call}");
            assert_eq!(workspace.file_on(NEXT, "mine.txt"), call.to_string());
            break;
        }
    }
}

#[test]
fn a_merge_that_is_killed_is_made_whole_or_not_at_all() {
    let (workspace, tips) = finished_work();
    let mut call = 0;
    while workspace.tasks_on("main").is_empty() {
        call += 1;
        assert!(call < 100, "the merge is never made");
        workspace.commit_file("mine.txt", &call.to_string());
        run_until_call(&workspace, call, "merge --all");
        assert_all_have_refs(&workspace, &tips);
    }
    assert!(call > 10, "{call}");
    assert_eq!(workspace.tasks_on("main"), ["T001", "T002", "T003"]);
    workspace.once();
    assert_eq!(workspace.markers(), "xxx");
    assert_eq!(workspace.git(&["status", "--short"]), " M tasks.md\n");
}
