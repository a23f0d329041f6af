//! `[[project]]`: one of the repositories that a list covers.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use super::{CommandLine, Config, values};
use crate::model::Diagnostic;

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Project {
    #[serde(deserialize_with = "values::name")]
    pub name: String,
    /// Headings or words, besides its name.
    #[serde(default, rename = "match", deserialize_with = "values::strings")]
    #[schemars(with = "crate::config::schema::Strings")]
    pub words: Vec<String>,
    /// On this machine, and on each node that gives no other.
    pub path: String,
    /// Its main branch.
    pub branch: Option<String>,
    /// Takes the place of the command of `[verify]`.
    pub verify: Option<CommandLine>,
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

    pub(super) fn check_projects(&self) -> Result<(), Diagnostic> {
        self.check_names("project", &self.project, |project| &project.name)?;
        for node in &self.node {
            if let Some(name) = node
                .get_ref()
                .paths
                .keys()
                .find(|name| self.project(name).is_none())
            {
                return Err(self.source.problem(
                    node.span(),
                    format!("`paths` names `{name}`, which is no [[project]]"),
                ));
            }
        }
        Ok(())
    }
}
