//! A workspace that is moved or copied, and state that is taken away from under a daemon.

use std::{fs, process::Command};

use crate::support::{
    Background, NO_JUDGE, UNTIL_RELEASED, Workspace, agent::finishing, assert_has, fleet::succeed,
    node, wait_until,
};

const TASK: &str = "- [ ] T001 Paint the door\n";
/// What `mv` does between two file systems.
const MOVE_BY_COPY: &str = "cp -R work moved && rm -rf work";
const RENAME: &str = "mv work moved";

fn unjudged_workspace(tasks: &str) -> Workspace {
    Workspace::new(tasks, &format!("{NO_JUDGE}{}", node(1, "")))
}

/// Runs a script in the folder that holds the workspace, which is named `work`.
fn shell(workspace: &Workspace, script: &str) {
    let mut command = Command::new("sh");
    command
        .env_clear()
        .env("PATH", "/usr/bin:/bin")
        .env("HOME", workspace.home());
    succeed(
        command
            .args(["-ec", script])
            .current_dir(workspace.home().join("..")),
    );
}

/// The binary, ready to run in a folder beside the workspace.
fn command_in(workspace: &Workspace, folder: &str, arguments: &[&str]) -> Command {
    let mut command = workspace.command(arguments);
    command.current_dir(workspace.home().join("..").join(folder));
    command
}

fn run_in(workspace: &Workspace, folder: &str, arguments: &[&str]) -> String {
    let output = command_in(workspace, folder, arguments).output().unwrap();
    assert!(output.status.success(), "{arguments:?}: {output:?}");
    String::from_utf8(output.stdout).unwrap()
}

fn moved_list(workspace: &Workspace) -> String {
    fs::read_to_string(workspace.home().join("../moved/tasks.md")).unwrap()
}

/// Merges the one branch that waits in the moved workspace, and sees its task ticked and its
/// worktree removed.
fn merge_after_move(workspace: &Workspace) {
    shell(
        workspace,
        "cd moved; git merge $(git for-each-ref --format='%(refname)' refs/heads/autopilot/T001-*)",
    );
    run_in(workspace, "moved", &["run", "--once"]);
    assert_has(moved_list(workspace), "[x] T001");
    shell(
        workspace,
        "cd moved; test -e built; test $(git worktree list | wc -l) = 1",
    );
}

#[test]
fn a_pause_and_a_keep_survive_a_move() {
    for script in [RENAME, MOVE_BY_COPY] {
        let workspace = unjudged_workspace("- [ ] T001 ~~Paint the door~~\n");
        workspace.once();
        workspace.run(&["pause"]);
        workspace.run(&["keep", "T001"]);
        shell(&workspace, script);
        assert_has(
            run_in(&workspace, "moved", &["run", "--once"]),
            "dispatch is paused",
        );
        assert_has(moved_list(&workspace), "[ ] T001");
        assert!(workspace.started().is_empty());
    }
}

#[test]
fn a_copy_and_a_clone_have_state_of_their_own_and_git_sees_nothing_of_ours() {
    let workspace = unjudged_workspace(TASK);
    workspace.run(&["pause"]);
    let workspace = workspace.in_git();
    assert_eq!(
        workspace.git(&["ls-files"]),
        "config/autopilot.toml\ntasks.md\n"
    );
    shell(
        &workspace,
        "cp -Rp work copy; git clone -q work clone; mkdir away; mv work away/moved; \
         git clone -q copy work",
    );
    for folder in ["copy", "clone", "work"] {
        assert!(
            !run_in(&workspace, folder, &["status"]).contains("paused"),
            "{folder}"
        );
        run_in(&workspace, folder, &["resume"]);
        shell(
            &workspace,
            &format!("test -z \"$(git -C {folder} status --porcelain)\""),
        );
    }
    assert_has(run_in(&workspace, "away/moved", &["status"]), "paused");
}

#[test]
fn a_fresh_clone_in_the_place_of_a_deleted_workspace_goes_on_with_its_state_and_another_list_does_not()
 {
    let workspace = unjudged_workspace(TASK).in_git();
    workspace.run(&["pause"]);
    workspace.once();
    shell(
        &workspace,
        "git clone -q work clone; rm -rf work; mv clone work",
    );
    assert_has(workspace.run(&["status"]), "paused");
    shell(
        &workspace,
        "mkdir other; echo '- [ ] T001 Feed the cat' >other/tasks.md; rm -rf work; mv other work",
    );
    assert!(!workspace.run(&["status"]).contains("paused"));
}

#[test]
fn looking_writes_nothing_in_the_workspace() {
    let workspace = unjudged_workspace(TASK);
    for arguments in [
        &["scan"][..],
        &["status"],
        &["why", "T001"],
        &["run", "--once", "--dry-run"],
    ] {
        workspace.run(arguments);
    }
    assert_eq!(fs::read_dir(workspace.path("")).unwrap().count(), 2);
}

#[test]
fn a_branch_that_waited_before_a_move_is_merged_and_ticked_after_it() {
    for script in [RENAME, MOVE_BY_COPY] {
        let workspace = Workspace::with_claude(TASK, &finishing("echo 1 >built"), "").in_git();
        workspace.once();
        shell(&workspace, script);
        assert_has(
            run_in(&workspace, "moved", &["why", "T001"]),
            "/moved on mini",
        );
        merge_after_move(&workspace);
    }
}

#[test]
fn a_daemon_follows_a_move_and_its_live_run_is_committed_and_checked() {
    let work = "until [ -e \"$HOME/released\" ]; do sleep 0.05; done; echo 1 >built";
    let check = "[verify]\ncommand = ['test', '-e', 'built']\n";
    let workspace = Workspace::with_claude(TASK, &finishing(work), check).in_git();
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    shell(&workspace, RENAME);
    wait_until("it has started again", || {
        daemon.printed().matches("started, version").count() == 2
    });
    fs::write(workspace.home().join("released"), "").unwrap();
    wait_until("the work waits for a merge", || {
        moved_list(&workspace).contains("[?] T001")
    });
    assert!(daemon.terminate());
    merge_after_move(&workspace);
    assert_eq!(workspace.started(), ["T001"]);
    assert!(!workspace.path("").exists());
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_ends_after_a_move_with_no_daemon_is_still_committed() {
    let work = "until [ -e \"$HOME/released\" ]; do sleep 0.05; done; echo 1 >built";
    let workspace = Workspace::with_claude(TASK, &finishing(work), "").in_git();
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    drop(daemon);
    shell(&workspace, &format!("{RENAME}; touch home/released"));
    wait_until("the run has ended", || {
        workspace.state().unwrap().join("runs/r1/exit").exists()
    });
    run_in(&workspace, "moved", &["run", "--once"]);
    merge_after_move(&workspace);
}

fn assert_ends_saying(daemon: Background, words: &str) {
    daemon.wait_for(words);
    assert!(!daemon.finish());
}

#[test]
fn a_daemon_ends_when_its_workspace_leaves_the_file_system_and_the_next_one_adopts_its_run() {
    let workspace = Workspace::new(
        TASK,
        &format!("{NO_JUDGE}{}", node(1, &format!("cd; {UNTIL_RELEASED}"))),
    );
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    shell(&workspace, &format!("{MOVE_BY_COPY}; touch home/released"));
    assert_ends_saying(daemon, "moved to another file system");
    run_in(&workspace, "moved", &["run", "--once"]);
    assert_has(moved_list(&workspace), "[x] T001");
    assert_eq!(workspace.started(), ["T001"]);
}

#[test]
fn a_pause_holds_after_the_state_is_deleted_or_replaced_under_a_daemon() {
    for script in [
        "rm -rf state",
        "rm state/*/autopilot.db*",
        "rm state/*/autopilot.db",
        "cd state/*; cp autopilot.db copy; mv copy autopilot.db",
    ] {
        let workspace = unjudged_workspace("");
        let daemon = workspace.daemon();
        shell(&workspace, script);
        workspace.run(&["pause"]);
        workspace.append("tasks.md", TASK);
        assert_ends_saying(daemon, "was deleted or replaced");
        assert_has(workspace.once(), "dispatch is paused");
        assert!(workspace.started().is_empty(), "{script}");
    }
}

#[test]
fn a_pause_that_the_daemon_would_not_see_is_refused() {
    let workspace = unjudged_workspace("");
    let _daemon = workspace.daemon();
    let output = workspace
        .command(&["pause"])
        .env_remove("AUTOPILOT_STATE_DIR")
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(1));
    assert_has(
        String::from_utf8_lossy(&output.stderr),
        "run this with the daemon's HOME and AUTOPILOT_STATE_DIR",
    );
}

#[test]
fn a_pause_follows_a_list_that_is_moved_into_another_folder() {
    let workspace = Workspace::new("- [ ] T001 Paint\n", "");
    workspace.scan();
    workspace.run(&["pause"]);
    workspace.write("planning/tasks.md", "- [ ] T001 Paint\n");
    std::fs::remove_file(workspace.path("tasks.md")).unwrap();
    assert!(workspace.json(&["-C", "planning", "status"])["paused_since"].is_string());
    workspace.write("tasks.md", "- [ ] Other work\n");
    assert!(workspace.json(&["status"])["paused_since"].is_null());
    assert!(workspace.json(&["-C", "planning", "status"])["paused_since"].is_string());
}
