//! What the run wrapper is told about confining an agent's code, and the question whether a node
//! can.

use std::process::Output;

use super::wire_name::{WireName, wire_names};
use crate::{model::ProtectedPaths, worktree::scripts::SANDBOX_PROBE};

wire_names! {
    /// Whether a run uses its node's sandbox.
    pub enum ConfinementMode {
        /// The user has turned it off.
        Off = "off",
        /// A node that has no sandbox runs the commands as they are.
        Preferred = "preferred",
        /// A node that has no sandbox refuses the run.
        Required = "required",
    }
}

/// How a run treats code that an agent may have written: the setup command, git's hooks, and a
/// step's own command.
#[derive(Clone, Debug)]
pub struct Confinement {
    pub mode: ConfinementMode,
    /// The run's command is a step's. A node's worker is not confined here.
    pub covers_command: bool,
    pub paths: ProtectedPaths,
}

impl Confinement {
    /// Lines of `KIND PATH`, as `scripts/sandbox/rules.sh` reads them. A folder comes before the
    /// files in it, which then need no rule. A path that can't be written as one line is left out.
    pub(super) fn path_lines(&self) -> String {
        let paths = &self.paths;
        let groups = [
            ("make", &paths.folders_to_make),
            ("writable", &paths.exceptions),
            ("read_only", &paths.checkouts),
            ("read_only", &paths.read_only),
            ("hidden", &paths.state_folders),
            ("hidden", &paths.secret_files),
        ];
        let mut lines = String::new();
        for (kind, paths) in groups {
            for path in paths.iter().filter(|path| !path.contains('\n')) {
                lines.extend([kind, " ", path.as_str(), "\n"]);
            }
        }
        lines
    }

    pub(super) fn mode_name(&self) -> &'static str {
        self.mode.name()
    }
}

/// The command that asks a node for the sandbox of its checks, by the same test as a run makes.
pub fn sandbox_probe() -> Vec<String> {
    probe_with("find_sandbox")
}

/// The same, for the sandbox that an agent makes with the node's programs.
pub fn agent_sandbox_probe() -> Vec<String> {
    probe_with("find_agent_sandbox")
}

fn probe_with(function: &str) -> Vec<String> {
    ["/bin/sh", "-c", &SANDBOX_PROBE, "sh", function]
        .map(String::from)
        .to_vec()
}

/// The name of the node's sandbox, or why it has none and what to do about that.
pub fn read_sandbox_probe(output: &Output) -> Result<String, String> {
    let answer = String::from_utf8_lossy(&output.stdout).trim().to_owned();
    if output.status.success() {
        Ok(answer)
    } else {
        Err(answer)
    }
}
