//! Nodes whose sandbox does not work.

use super::{assert_passed, doctor_on_checks, with_check};
use crate::support::{NO_JUDGE, Workspace, assert_has, node};

const CHECK: &str = "touch ~/checked";
const AUTO: &str = "[git]\nmerge = 'auto'\n";

/// Puts a script in the place of the sandbox's program, on either system.
fn replace_sandbox(workspace: &Workspace, script: &str) {
    let program = if cfg!(target_os = "macos") {
        "sandbox-exec"
    } else {
        "bwrap"
    };
    workspace.script(&format!("../home/bin/{program}"), script);
}

fn without_sandbox(more: &str) -> Workspace {
    let workspace = with_check(CHECK, more);
    replace_sandbox(&workspace, "echo 'No permission' >&2; exit 1");
    workspace
}

#[test]
fn checks_still_run_and_doctor_says_why_they_are_not_confined() {
    let workspace = without_sandbox("");
    workspace.once();
    assert_passed(&workspace);
    assert!(workspace.home().join("checked").exists());
    let said = doctor_on_checks(&workspace);
    assert_has(&said, "warning not confined");
    assert_has(&said, "fails (No permission)");
}

#[test]
fn work_that_would_merge_unasked_does_not_begin_until_the_user_accepts_the_risk() {
    let workspace = without_sandbox(AUTO);
    workspace.once();
    assert_eq!(workspace.started(), [""; 0]);
    assert_has(workspace.run(&["status"]), "needs confined checks");
    assert_has(doctor_on_checks(&workspace), "problem not confined");

    workspace.append(
        "config/autopilot.toml",
        "[sandbox]\nconfine_checks = false\n",
    );
    workspace.run(&["resume"]);
    workspace.once();
    assert!(workspace.home().join("checked").exists());
}

#[test]
fn a_sandbox_that_breaks_at_the_start_of_a_check_is_the_nodes_trouble() {
    let workspace = with_check(CHECK, "");
    let script = r#"case "$*" in *check.sh) echo 'No mount' >&2; exit 1 ;; esac"#;
    replace_sandbox(&workspace, script);
    workspace.once();
    assert!(!workspace.home().join("checked").exists());
    assert_has(workspace.line("T001"), "[~]");
    let status = workspace.run(&["status"]);
    assert_has(status, "its sandbox could not be set up: No mount");
}

#[test]
fn a_plain_workers_runs_do_not_look_for_a_sandbox() {
    let node = node(1, "touch work");
    let config = format!("{NO_JUDGE}{node}worktree = true\n[verify]\ncommand = ['true']\n");
    let workspace = Workspace::new(super::ONE, &config).in_git();
    replace_sandbox(&workspace, "touch ~/asked");
    workspace.once();
    assert_passed(&workspace);
    assert_eq!(doctor_on_checks(&workspace), "");
    assert!(!workspace.home().join("asked").exists());
}
