//! What an agent wrote can't steer autopilot. The tests that need a real bubblewrap are ignored.

mod denials;
mod ordinary_suites;
mod without_sandbox;

use crate::support::{NO_JUDGE, Workspace, agent::finishing};

const ONE: &str = "- [ ] T001 Paint the hall\n";
const VERIFY: &str = "[verify]\ncommand = ['sh', 'check.sh']\n";

/// A stand-in agent's work, which is to put `~/check.sh` in the place of the project's check.
const WRITE_CHECK: &str = "cp ~/check.sh check.sh";

/// A repository whose agent writes this check. `more` is appended to the node's table.
fn with_check(check: &str, more: &str) -> Workspace {
    let workspace = Workspace::new(ONE, "");
    configure(&workspace, check, more);
    workspace.in_git()
}

fn configure(workspace: &Workspace, check: &str, more: &str) {
    let node = workspace.agent("here", "claude", &finishing(WRITE_CHECK));
    workspace.configure(&format!(
        "{NO_JUDGE}{node}{more}{VERIFY}[retry]\nattempts = 1\n"
    ));
    workspace.write("check.sh", "true\n");
    workspace.write("../home/check.sh", check);
}

/// The line of `doctor` about the checks on the node `here`, as `health message`.
fn doctor_on_checks(workspace: &Workspace) -> String {
    let output = workspace.output(&["doctor", "--json"]);
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let lines = crate::support::column(&report["checks"], &["subject", "health", "message"]);
    let mut lines = lines.iter();
    let line = lines.find_map(|line| line.strip_prefix("checks on here "));
    line.unwrap_or_default().to_owned()
}

#[track_caller]
fn assert_passed(workspace: &Workspace) {
    let line = workspace.line("T001");
    let output = workspace.run(&["logs", "T001"]);
    assert!(line.contains("autopilot merge T001"), "{line}\n{output}");
}
