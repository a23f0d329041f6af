//! What git may not change without a person: the config, what holds a task or keeps a text private,
//! and the work itself.

mod branches;
mod config;
mod holds;
mod pushes;

use crate::support::{Workspace, column, judge::StandIn, node};

pub const CONFIG: &str = "config/autopilot.toml";
pub const PROBE: &str =
    "[[probe]]\nname = 'p'\ndescription = 'It is so'\ncommand = ['touch', '../probed']\n";

impl Workspace {
    pub fn has_probed(&self) -> bool {
        self.path("../probed").exists()
    }

    /// The kind of each change that waits in the inbox.
    pub fn untrusted(&self) -> Vec<String> {
        column(&self.json(&["inbox"])["changes"], &["kind"])
    }

    /// Runs git commands that are separated by `;`.
    pub fn gits(&self, commands: &str) {
        for command in commands.split(';') {
            self.git(&command.split_whitespace().collect::<Vec<_>>());
        }
    }

    /// Makes the branch `theirs`, with someone else's commit of what `change` does, and comes back
    /// to main.
    pub fn branch_with(&self, change: impl FnOnce(&Self)) {
        self.gits("switch -c theirs");
        change(self);
        // Unlike `git commit`, these leave no sign in the reflog that the commit was made here.
        self.gits("add -A");
        let tree = self.git(&["write-tree"]);
        let commit = self.git(&["commit-tree", "-p", "HEAD", "-m", "Propose", tree.trim()]);
        self.git(&["update-ref", "HEAD", commit.trim()]);
        self.gits("switch main");
    }

    fn judged(tasks: &str, judge: &StandIn) -> Self {
        Self::new(tasks, &format!("{}{}", judge.config(), node(1, "")))
    }
}
