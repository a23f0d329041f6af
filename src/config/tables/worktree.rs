//! `[worktree]`: what makes a worktree ready to build in.

use schemars::JsonSchema;
use serde::Deserialize;

use crate::config::{
    Config, Project,
    values::{CommandLine, CopyPatterns},
};

/// `[worktree]`: what makes a worktree ready to build in, unless its project says otherwise.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Worktree {
    /// A command that installs what the project needs, such as `["npm", "ci"]`.
    pub setup: Option<CommandLine>,
    /// Paths or globs of untracked files to bring from the checkout, such as `.env`.
    #[schemars(with = "Option<crate::config::schema::Strings>")]
    pub copy: Option<CopyPatterns>,
}

impl Config {
    /// A project's own setup command, or else that of `[worktree]`.
    pub fn setup_of<'a>(&'a self, project: Option<&'a Project>) -> Option<&'a [String]> {
        let own = project.and_then(|project| project.setup.as_ref());
        own.or(self.worktree.setup.as_ref()).map(CommandLine::words)
    }

    /// A project's own patterns of files to copy, or else those of `[worktree]`.
    pub fn copy_of<'a>(&'a self, project: Option<&'a Project>) -> &'a [String] {
        let own = project.and_then(|project| project.copy.as_ref());
        let patterns = own.or(self.worktree.copy.as_ref());
        patterns.map_or(&[], |patterns| &patterns.0)
    }
}
