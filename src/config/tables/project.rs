//! `[[project]]`: one of the repositories that a list covers.

use schemars::JsonSchema;
use serde::Deserialize;
use toml::Spanned;

use crate::{
    config::{CommandLine, Config, MergeMode, values},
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
    /// Whether its finished work is merged without asking. By default, as under `[git]`.
    pub merge: Option<MergeMode>,
}

impl Config {
    pub fn projects(&self) -> impl Iterator<Item = &Project> {
        self.project.iter().map(Spanned::get_ref)
    }

    pub fn project(&self, name: &str) -> Option<&Project> {
        self.projects().find(|project| project.name == name)
    }

    /// Each project, or one `None` that stands for the workspace if there are no projects.
    pub fn projects_or_none(&self) -> impl Iterator<Item = Option<&Project>> {
        let none = self.project.is_empty().then_some(None);
        self.projects().map(Some).chain(none)
    }

    pub fn merge_mode(&self, project: Option<&Project>) -> MergeMode {
        let own = project.and_then(|project| project.merge);
        own.or(self.git.merge.as_ref().map(|mode| *mode.get_ref()))
            .unwrap_or_default()
    }

    /// The remote that jobs' branches and `autopilot/next` are pushed to.
    pub fn push_remote<'a>(&'a self, project: Option<&'a Project>) -> Option<&'a str> {
        project
            .map_or(&self.git.push, |project| &project.push)
            .as_deref()
    }

    /// Nothing reaches the main branch unchecked.
    fn check_merge_modes(&self) -> Result<(), Diagnostic> {
        let in_git_table = self.git.merge.as_ref().map(Spanned::span);
        let projects = self.project.iter();
        let mut places: Vec<_> = projects
            .map(|project| (Some(project.get_ref()), project.span()))
            .collect();
        if places.is_empty() {
            places.extend(in_git_table.map(|span| (None, span)));
        }
        for (project, span) in places {
            if self.merge_mode(project) != MergeMode::Auto {
                continue;
            }
            let problem = if self.check_of(project).is_none() {
                "`merge = \"auto\"` needs a check; set `command` under [verify], or the project's \
                 `verify`"
            } else if self.git.sync && project.is_none_or(|project| is_the_workspace(&project.path))
            {
                "`merge = \"auto\"` makes commits that `sync` does not push, which would hold every \
                 task; use `push` and `autopilot merge --pr` instead"
            } else {
                continue;
            };
            return Err(self.source.problem(span, problem));
        }
        Ok(())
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
        self.check_merge_modes()
    }
}

/// Whether a project's path is the workspace's own folder, whose repository has the list.
fn is_the_workspace(path: &str) -> bool {
    let mut parts = std::path::Path::new(path).components();
    parts.all(|part| part == std::path::Component::CurDir)
}
