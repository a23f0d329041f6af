//! Fetches from git what a reading of the code needs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use crate::{
    gate::code::{Library, Search},
    git::Result,
    observe::SourceCode,
    workspace::Members,
};

/// A project's code, with what must be kept out of it.
pub(super) struct Source {
    pub code: SourceCode,
    /// The task files and the decisions, which the judges read as records and never as code.
    pub lists: Members,
    pub config_file: PathBuf,
}

impl Source {
    /// Lists the files that may be shown, at the newest commit of the main branch.
    pub async fn list_files(&self) -> Result<(String, BTreeMap<String, String>)> {
        let repository = &self.code.repository;
        let commit = self.newest_commit().await?;
        let mut files = repository.showable_files(commit, &self.within("")).await?;
        files.retain(|path, _| {
            let path = repository.top.join(path);
            path != self.config_file && !self.lists.contains(&path)
        });
        Ok((commit.to_owned(), files))
    }

    /// A fetch does not move the branch here, so the upstream's commit is taken if it has all of ours.
    async fn newest_commit(&self) -> Result<&str> {
        let here = &self.code.tips[0];
        let Some(upstream) = self.code.tips.get(1).filter(|&upstream| upstream != here) else {
            return Ok(here);
        };
        let only_here = self.code.repository.count(&[here], &[upstream]).await?;
        Ok(if only_here == 0 { upstream } else { here })
    }

    /// Limits a call to a path, or else to the project's folder.
    fn within(&self, path: &str) -> Vec<String> {
        let mut paths = [path, &self.code.folder].into_iter();
        let first = paths.find(|path| !path.is_empty());
        first.map(String::from).into_iter().collect()
    }

    pub async fn search(&self, library: &mut Library, searches: BTreeSet<Search>) -> Result<()> {
        for search in searches {
            let paths = self.within(&search.path);
            let repository = &self.code.repository;
            let counts = repository
                .count_matches(&library.commit, &search.texts, &paths)
                .await?;
            library.add_matches(search, counts);
        }
        Ok(())
    }

    /// Fetches the contents with these ids.
    pub async fn read(&self, library: &mut Library, ids: BTreeSet<String>) -> Result<()> {
        if ids.is_empty() {
            return Ok(());
        }
        let wanted: Vec<_> = ids.iter().map(String::as_str).collect();
        let texts = self.code.repository.texts(&wanted).await?;
        for id in ids {
            let text = texts.get(&id).map(String::as_str);
            library.add_text(id, text);
        }
        Ok(())
    }
}
