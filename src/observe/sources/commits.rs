//! The commits of the workspace and of its projects, as a source of records.
//!
//! [`Commits`] talks to git, on other threads. The observer has it read the refs together with the
//! files, so a refresh only takes what it has found.

use std::{path::PathBuf, time::Duration};

use super::source::{RecordSource, SourceInput, replace_records};
use crate::{
    config::Config,
    gate::evidence::CommitFilter,
    model::{Blocker, Time},
    observe::{Result, commits::Commits, found_record::FoundRecord},
    store::Store,
    workspace::Reader,
};

#[derive(Default)]
pub(in crate::observe) struct CommitSource {
    pub history: Commits,
    /// Every commit that git has listed.
    listed: Vec<FoundRecord>,
    /// Those of them that count as evidence.
    records: Vec<FoundRecord>,
}

impl RecordSource for CommitSource {
    fn refresh(&mut self, input: &SourceInput) -> Result<bool> {
        let has_new_commits = self.history.take_changed();
        if has_new_commits || input.changes.store {
            let commits = self.history.records(input.store)?;
            self.listed = commits.into_iter().map(FoundRecord::new).collect();
        } else if !input.changes.affect_tasks() {
            return Ok(false);
        }
        let mut records = Vec::with_capacity(self.listed.len());
        if !self.listed.is_empty() {
            let filter = CommitFilter::new(input.snapshot);
            let listed = self.listed.iter();
            records.extend(
                listed
                    .filter(|found| filter.is_evidence(&found.record))
                    .cloned(),
            );
        }
        Ok(replace_records(&mut self.records, records))
    }

    fn records(&self) -> &[FoundRecord] {
        &self.records
    }

    fn read_ahead(&mut self, store: &Store, config: &Config, files: &mut Reader) -> Result<()> {
        if self.history.is_behind(store, config, files.layout())? {
            let contents = files.read();
            self.history
                .follow(store, config, files.layout(), &contents, Duration::MAX)?;
        }
        Ok(())
    }

    fn watched_files(&self) -> Vec<PathBuf> {
        self.history.watched_files()
    }

    fn is_reading(&self) -> bool {
        self.history.is_waiting_for_git()
    }

    fn next_refresh(&self) -> Option<Time> {
        self.history.retry_at()
    }

    fn blockers(&self) -> Vec<Blocker> {
        self.history.blockers().map(Blocker::workspace).collect()
    }
}
