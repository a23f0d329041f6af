//! Fetches from git what a reading of the code needs.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use crate::{
    gate::code::{Library, Search},
    git::{Error, Result},
    model::CodeCheck,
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
        let mut files = repository.showable_files(&commit, &self.within("")).await?;
        files.retain(|path, _| {
            let path = repository.top.join(path);
            path != self.config_file && !self.lists.contains(&path)
        });
        Ok((commit, files))
    }

    /// A fetch does not move the branch here, so the work may be in either tip or in both.
    async fn newest_commit(&self) -> Result<String> {
        let repository = &self.code.repository;
        let here = &self.code.tips[0];
        let upstream = self.code.tips.get(1).unwrap_or(here);
        if repository.has_ancestor(upstream, here).await? {
            return Ok(upstream.clone());
        }
        if repository.has_ancestor(here, upstream).await? {
            return Ok(here.clone());
        }
        match repository.merge_for_reading(upstream, here).await {
            Err(Error::TooOld) => Ok(upstream.clone()),
            merged => merged,
        }
    }

    /// No one else has a merge that was made for reading, so a result cites a tip instead if that
    /// has the same quoted files.
    pub async fn cite_a_tip(&self, check: &mut CodeCheck) -> Result<()> {
        if self.code.tips.contains(&check.commit) {
            return Ok(());
        }
        let quotes = check.votes.iter().flat_map(|vote| &vote.quotes);
        let files: Vec<_> = quotes.map(|quote| quote.path.clone()).collect();
        let repository = &self.code.repository;
        for tip in self.code.tips.iter().rev() {
            if !repository.differs_in(&check.commit, tip, &files).await? {
                check.commit.clone_from(tip);
                break;
            }
        }
        Ok(())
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
