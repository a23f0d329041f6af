//! Reads the config file at a moment when git is not changing it.

use crate::{
    config::{Config, ConfigText, Git, Paths},
    observe::{Result, commits::WorkTree},
    store::TrustedConfig,
};

/// The config file as it was read.
pub(super) struct ConfigRead {
    pub source: ConfigText,
    /// Its path with links resolved, as the user would type it.
    pub target: String,
    /// Absent unless it is in a repository.
    pub work_tree: Option<WorkTree>,
}

impl ConfigRead {
    /// It waits for git only if the text differs from the `last` trusted one.
    pub fn new(paths: &Paths, last: Option<&TrustedConfig>) -> Result<Self> {
        let target = paths
            .config
            .canonicalize()
            .unwrap_or_else(|_| paths.config.clone());
        let folder = target.ancestors().skip(1).find(|folder| folder.is_dir());
        let mut work_tree =
            WorkTree::before_reading(folder.unwrap_or(&paths.root), &Git::default());
        let mut source = ConfigText::read(paths)?;
        if let Some(last) = last.filter(|last| last.text != source.text) {
            if !last.parse().git.enabled {
                work_tree = None;
            }
            while let Some(work_tree) = &mut work_tree {
                let must_read_again = work_tree.must_read_again(true);
                if !must_read_again {
                    break;
                }
                source = ConfigText::read(paths)?;
            }
        }
        Ok(Self {
            source,
            target: paths.shown(&target),
            work_tree,
        })
    }

    /// Whether the stash may hold an entry from another work tree, such as a job's.
    pub fn has_foreign_stash(&self, last: &TrustedConfig) -> bool {
        let Some(work_tree) = &self.work_tree else {
            return false;
        };
        work_tree.checkpoint.has_stash()
            && (last.has_foreign_stash
                || work_tree
                    .repository
                    .may_have_stashed_elsewhere(&last.checkpoint))
    }
}

impl TrustedConfig {
    /// A config that a later release refuses reads as the defaults.
    pub(super) fn parse(&self) -> Config {
        Config::parse(ConfigText {
            name: "".into(),
            text: self.text.clone(),
        })
        .unwrap_or_default()
    }
}
