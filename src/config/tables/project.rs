//! `[[project]]`: one of the repositories that a list covers.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::{
    config::{CommandLine, Config, values},
    model::Diagnostic,
};

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Project {
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    /// Headings or words that assign a task to this project, besides its name.
    #[serde(default, rename = "match", deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub words: Vec<String>,
    /// The project's folder on this machine, and on each node that names no other.
    pub path: String,
    /// Its main branch.
    pub branch: Option<String>,
    /// A command that takes the place of the one in `[verify]`.
    pub verify: Option<CommandLine>,
    /// A command that takes the place of `setup` in `[worktree]`.
    pub setup: Option<CommandLine>,
    /// Paths or globs that take the place of `copy` in `[worktree]`.
    #[schemars(with = "Option<crate::config::schema::Strings>")]
    pub copy: Option<values::CopyPatterns>,
    /// The remote that jobs' branches are pushed to, and merges are looked for in.
    pub push: Option<String>,
}

impl Config {
    pub fn projects(&self) -> impl Iterator<Item = &Project> {
        self.project.iter().map(Spanned::get_ref)
    }

    pub fn project(&self, name: &str) -> Option<&Project> {
        self.projects().find(|project| project.name == name)
    }

    pub(in crate::config) fn check_projects(&self) -> Result<(), Diagnostic> {
        self.check_names("project", &self.project, |project| &project.name)?;
        for node in &self.node {
            let mut names = node.get_ref().paths.keys();
            if let Some(name) = names.find(|name| self.project(name).is_none()) {
                let problem = format!("`paths` names `{name}`, which is no [[project]]");
                return Err(self.source.problem(node.span(), problem));
            }
        }
        Ok(())
    }
}
