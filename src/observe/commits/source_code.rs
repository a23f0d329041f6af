//! Finds the main branch whose code a project's tasks are compared with.

use std::{collections::BTreeMap, path::Path};

use super::Commits;
use crate::{
    config::{Config, expand_home},
    git::Repository,
    model::Digest,
};

/// Where a project's code is.
#[derive(Clone)]
pub struct SourceCode {
    pub repository: Repository,
    /// The project's folder in the repository. It is empty for the top.
    pub folder: String,
    /// The main branch, if the config names it.
    pub branch: Option<String>,
    /// The newest commit of the main branch here, and then upstream.
    pub tips: Vec<String>,
}

impl Commits {
    /// The code of the project with this name, or of the workspace if the name is empty. There is
    /// none unless it is in a repository on this machine.
    pub fn source_code(&self, config: &Config, root: &Path, project: &str) -> Option<SourceCode> {
        let path = match config.project(project) {
            Some(project) => root.join(expand_home(&project.path)).canonicalize().ok()?,
            None => root.to_owned(),
        };
        let mut all = self.followed.iter();
        let followed = all.find(|followed| followed.folder.path == path)?;
        let tips = followed.known.summary.as_ref()?.branches.main_tips();
        if tips.is_empty() {
            return None;
        }
        Some(SourceCode {
            repository: followed.repository.clone(),
            folder: followed.repository.name_of(&path)?,
            branch: followed.folder.branch.clone(),
            tips: tips.into_iter().map(String::from).collect(),
        })
    }

    /// The state of each main branch whose code the judges may read, by its project's name.
    pub fn readable_tips(&self, config: &Config, root: &Path) -> BTreeMap<String, Digest> {
        let projects = config.code_projects().into_iter();
        projects
            .filter(|project| config.reads_code(project))
            .filter_map(|project| {
                let code = self.source_code(config, root, project)?;
                let parts = code.tips.iter().chain([&code.folder]);
                Some((project.to_owned(), Digest::of(parts)))
            })
            .collect()
    }
}
