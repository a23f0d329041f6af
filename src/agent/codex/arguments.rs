//! The command line of Codex, which says what it may do.

use crate::agent::{Permissions, helpers::has_flag};

/// The arguments for a stream of events.
pub const STREAMING: [&str; 3] = ["exec", "--json", "--skip-git-repo-check"];

pub(super) const DIRECTIONS: &str = "\nThe work is in the folder that the environment variable \
    AUTOPILOT_WORK names. You can read it, and not change it.\n";

/// Each of these chooses a sandbox.
const SANDBOX_FLAGS: &[&str] = &[
    "--sandbox",
    "-s",
    "--full-auto",
    "--yolo",
    "--dangerously-bypass-approvals-and-sandbox",
];

/// The sandbox lets Codex run any command, with no network, but write only to its working folder
/// and the run's folder. In the read-only sandbox it could not write its result. So a run that may
/// not edit starts in the run's folder, which makes the work read-only.
pub(super) fn arguments(permissions: &Permissions, extra: &[String]) -> Vec<String> {
    let mut words = STREAMING.to_vec();
    // Otherwise Codex waits for a dead network until the run's deadline.
    words.extend(["-c", "features.unbounded_connection_retries=false"]);
    if !has_flag(extra, SANDBOX_FLAGS) {
        words.extend(["--sandbox", "workspace-write"]);
    }
    if permissions.may_edit || has_flag(extra, &["--cd", "-C"]) {
        words.extend(["--add-dir", "{run_dir}"]);
    } else {
        words.extend(["--cd", "{run_dir}"]);
    }
    for folder in permissions.writable {
        words.extend(["--add-dir", folder]);
    }
    words.extend(extra.iter().map(String::as_str));
    words.push("-");
    words.into_iter().map(String::from).collect()
}
