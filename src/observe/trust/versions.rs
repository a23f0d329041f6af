//! Finds who changed the tasks and records in the workspace's files, by reading the versions that
//! git has of them.

use std::{sync::Arc, time::Duration};

use foldhash::{HashMap, HashSet};

use super::{
    checkout_runs,
    tracer::{Past, Tracer},
};
use crate::{
    config::Config,
    git::{Checkpoint, LocalBranch, TraceQuery},
    markdown::{self, TaskFile},
    model::{Digest, Presence, Record, Task},
    observe::commits::WorkTree,
    store::Store,
    workspace::{Contents, Layout},
};

/// What one version of a file says.
#[derive(Default)]
pub(super) struct Version {
    /// False if there was no such file, or it could not be read.
    pub exists: bool,
    pub list: TaskFile,
    /// The words of its records.
    pub records: HashSet<Digest>,
    /// The titles of those that are private.
    pub private_titles: HashSet<Digest>,
    /// For each task in the file as it was observed, the same task in this version.
    counterparts: Vec<Option<usize>>,
}

impl Version {
    /// The task that is at `index` in the file as it was observed.
    pub fn task(&self, index: usize) -> Option<&Task> {
        Some(&self.list.tasks[self.place_of(index)?])
    }

    /// Where that task is in this version.
    pub fn place_of(&self, index: usize) -> Option<usize> {
        *self.counterparts.get(index)?
    }
}

/// One observation of a workspace that is in a repository.
pub(super) struct RepoObservation<'a> {
    pub store: &'a Store,
    pub config: &'a Config,
    pub work_tree: &'a WorkTree,
    pub main: Option<&'a LocalBranch>,
    pub layout: &'a Layout,
    pub contents: &'a Contents,
}

/// The pasts of the files that one observation has asked about.
#[derive(Default)]
pub(super) struct Pasts {
    pub tracer: Tracer,
    since: Checkpoint,
    by_file: HashMap<Arc<str>, Past<Version>>,
}

impl Pasts {
    pub fn begin(&mut self, since: Checkpoint, timeout: Duration) {
        self.tracer.begin(timeout);
        self.since = since;
        self.by_file.clear();
    }

    pub fn of(&mut self, observed: &RepoObservation, file: &Arc<str>) -> &Past<Version> {
        self.by_file.entry(file.clone()).or_insert_with(|| {
            let path = observed.layout.root.join(&**file);
            let read = |text: Option<&str>| {
                text.and_then(|text| observed.read(file, text))
                    .unwrap_or_default()
            };
            let job_periods = match checkout_runs::periods(
                observed.store,
                observed.config,
                &observed.layout.root,
                &path,
            ) {
                Ok(periods) => periods,
                Err(error) => {
                    self.tracer.failure = Some(error.to_string());
                    return Past::Unknown;
                }
            };
            let query = TraceQuery {
                since: self.since,
                main: observed.main.cloned(),
                is_wary_of_edits: false,
                job_periods,
            };
            self.tracer.past(observed.work_tree, &path, query, read)
        })
    }

    /// What becomes of something that `was` in a file and is not now. `has_it` and `lacks_it` ask
    /// other versions, and both are false of one without the task or record that it belongs to.
    /// Absent if a person took it out: here, in a commit of their own, or in one that was pulled
    /// from the upstream.
    pub fn after_loss(
        &mut self,
        observed: &RepoObservation,
        file: &Arc<str>,
        was: Presence,
        has_it: impl Fn(&Version) -> bool,
        lacks_it: impl Fn(&Version) -> bool,
    ) -> Option<Presence> {
        if was == Presence::Lost {
            return Some(Presence::Lost);
        }
        match self.of(observed, file) {
            Past::Untouched => None,
            Past::Unknown => Some(Presence::Untraced),
            Past::Traced(past) if lacks_it(past.current()) => {
                let is_lost = past.author(&lacks_it).may_be_git()
                    && !past.is_from_own_commit(has_it, &lacks_it);
                is_lost.then_some(Presence::Lost)
            }
            // The file has it after all. Either git has just put it back, or it no longer counts
            // for another reason.
            Past::Traced(_) => observed
                .work_tree
                .has_changed()
                .then_some(Presence::Untraced),
        }
    }
}

impl RepoObservation<'_> {
    /// Reads `text` as the kind of file that `file` is now. One that has been deleted is taken for
    /// a decision.
    fn read(&self, file: &Arc<str>, text: &str) -> Option<Version> {
        let syntax = &self.layout.syntax;
        let observed = self
            .contents
            .task_files()
            .find(|(observed, _)| observed.file == *file);
        let (list, entries) = match observed {
            Some((_, false)) => (markdown::parse_tasks(file, text, syntax).ok()?, Vec::new()),
            Some((_, true)) => markdown::parse_archive(file, text, syntax)
                .map(|archive| (archive.list, archive.entries))
                .ok()?,
            None => (
                TaskFile::default(),
                markdown::parse_decisions(file, text).ok()?,
            ),
        };
        let of_tasks: Vec<_> = list
            .tasks
            .iter()
            .flat_map(|task| markdown::records_of(task))
            .collect();
        let notes = list.notes.iter().map(|note| &**note);
        let records = entries.iter().chain(&of_tasks).chain(notes);
        let private_titles = records
            .clone()
            .filter(|record| record.private)
            .map(title_digest)
            .collect();
        let records = records.map(Record::digest).collect();
        let counterparts = observed
            .map(|(observed, _)| observed.counterparts(&list))
            .unwrap_or_default();
        Some(Version {
            exists: true,
            list,
            records,
            private_titles,
            counterparts,
        })
    }
}

/// A digest of the first words of a record, which are the same with its tag and without.
pub(super) fn title_digest(record: &Record) -> Digest {
    let text = record.text.to_lowercase();
    let words_of = |line: &str| {
        let words = line
            .split(|c: char| !c.is_alphanumeric())
            .filter(|word| !matches!(*word, "" | "private"));
        words.map(String::from).collect::<Vec<_>>()
    };
    Digest::of(
        text.lines()
            .map(words_of)
            .find(|words| !words.is_empty())
            .unwrap_or_default(),
    )
}
