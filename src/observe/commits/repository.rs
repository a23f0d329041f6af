//! Follows one repository whose commits are records. Git is started only when a ref has changed,
//! or a file that a commit names, and on a thread of its own.

use std::{
    path::PathBuf,
    sync::Arc,
    time::{Duration, Instant},
};

use super::older_commits;
use crate::{
    git::{BackgroundCall, Oid, Ours, RepoSummary, Repository, SummaryQuery},
    model::Digest,
    observe::Result,
    store::{Store, Summarised, Transaction, setting},
    workspace::{Layout, Members},
};

/// For this long, a git that has failed is not asked the same again.
const COOLDOWN_AFTER_FAILURE: Duration = Duration::from_secs(5);

/// A folder in a repository whose commits are records.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct RepoFolder {
    pub path: PathBuf,
    /// The project's name, which is the heading of its records. The workspace's own repository has
    /// none.
    pub project: Option<String>,
    /// Its main branch, if the config names it.
    pub branch: Option<String>,
}

impl RepoFolder {
    /// What the store keeps its summary under.
    pub fn key(&self) -> String {
        self.path.to_string_lossy().into_owned()
    }
}

/// What is asked of a repository. The fields are those of a [`SummaryQuery`].
pub(super) struct RepoQuery<'a> {
    pub layout: &'a Layout,
    pub most_commits: usize,
    pub required: Vec<String>,
    pub shared: Vec<String>,
    /// The path of the config, from the workspace.
    pub config_name: Arc<str>,
}

/// What a summary is valid for: a query, and the state of the refs that it was put to.
#[derive(Clone, Copy, PartialEq)]
struct SummaryKey {
    query: Digest,
    stamp: Digest,
}

pub(super) struct FollowedRepo {
    pub folder: RepoFolder,
    pub repository: Repository,
    /// While git is at work or failing, what it last said.
    pub known: Summarised,
    /// This pass is the first of any process to see its `HEAD`.
    pub has_moved: bool,
    is_saved: bool,
    reading: Option<PendingRead>,
    failure: Option<Failure>,
}

struct PendingRead {
    key: SummaryKey,
    began: Instant,
    summary: BackgroundCall<Option<RepoSummary>>,
}

struct Failure {
    key: SummaryKey,
    at: Instant,
    cause: String,
}

impl FollowedRepo {
    pub fn new(folder: RepoFolder, repository: Repository) -> Self {
        let known = Summarised::default();
        Self {
            folder,
            repository,
            known,
            has_moved: false,
            is_saved: true,
            reading: None,
            failure: None,
        }
    }

    pub fn is_reading(&self) -> bool {
        self.reading.is_some()
    }

    pub fn failure(&self) -> Option<&str> {
        self.failure.as_ref().map(|failure| &*failure.cause)
    }

    /// Absent unless git has failed and has yet to be asked again.
    pub fn cooldown_left(&self) -> Option<Duration> {
        if self.is_reading() {
            return None;
        }
        let failure = self.failure.as_ref()?;
        Some(COOLDOWN_AFTER_FAILURE.saturating_sub(failure.at.elapsed()))
    }

    fn known_key(&self) -> SummaryKey {
        SummaryKey {
            query: self.known.query,
            stamp: self.known.stamp,
        }
    }

    /// Brings what is known up to date, unless git has been at it for longer than `timeout`. It
    /// writes nothing, and says whether what is known has changed.
    pub fn catch_up(
        &mut self,
        store: &Store,
        query: &RepoQuery,
        timeout: Duration,
    ) -> Result<bool> {
        let before = self.known_key();
        let wanted = SummaryKey {
            stamp: self.repository.stamp(self.folder.branch.as_deref()),
            query: self.digest(query),
        };
        let mut has_outdated_files = self.forget_outdated_files();
        // Another process may have read it already.
        if self.known_key() != wanted && self.is_saved {
            let saved = store.get(setting::REPOSITORIES)?.remove(&self.folder.key());
            if let Some(saved) = saved.filter(|saved| saved.query == wanted.query) {
                self.known = saved;
                has_outdated_files |= self.forget_outdated_files();
            }
        }
        while self.known_key() != wanted && !self.has_just_failed(wanted) {
            let reading = match self.reading.take() {
                Some(reading) => reading,
                None => self.start_reading(store, query, wanted)?,
            };
            let key = reading.key;
            let time_left = timeout.saturating_sub(reading.began.elapsed());
            match reading.summary.answer(time_left) {
                Some(Ok(summary)) => {
                    self.known = Summarised {
                        query: key.query,
                        stamp: key.stamp,
                        summary,
                    };
                    self.is_saved = false;
                    self.failure = None;
                }
                Some(Err(error)) => {
                    self.failure = Some(Failure {
                        key,
                        at: Instant::now(),
                        cause: error.to_string(),
                    });
                }
                None => {
                    self.reading = Some(reading);
                    break;
                }
            }
        }
        if self.known_key() == wanted {
            self.reading = None;
            self.failure = None;
        }
        Ok(has_outdated_files || self.known_key() != before)
    }

    /// Stops naming the files that may have become private or ignored, and has git asked again.
    /// Says whether there are any.
    fn forget_outdated_files(&mut self) -> bool {
        let outdated = outdated_files(&self.known, &self.repository);
        if outdated.is_empty() {
            return false;
        }
        if let Some(summary) = &mut self.known.summary {
            summary.named_files.forget(&outdated);
        }
        self.known.stamp = Digest::default();
        true
    }

    fn has_just_failed(&self, key: SummaryKey) -> bool {
        self.failure.as_ref().is_some_and(|failure| {
            failure.key == key && failure.at.elapsed() < COOLDOWN_AFTER_FAILURE
        })
    }

    fn digest(&self, query: &RepoQuery) -> Digest {
        let layout = query.layout;
        let files = [
            &layout.tasks,
            &layout.archives,
            &layout.decisions,
            &query.shared,
        ];
        let files = files.map(|names| names.join("\n"));
        let settings = [
            self.folder.branch.clone().unwrap_or_default(),
            query.most_commits.to_string(),
            query.config_name.to_string(),
        ];
        Digest::of(files.into_iter().chain(settings))
    }

    fn start_reading(
        &self,
        store: &Store,
        query: &RepoQuery,
        key: SummaryKey,
    ) -> Result<PendingRead> {
        let repository = self.repository.clone();
        let branch = self.folder.branch.clone();
        let required = query.required.clone();
        let shared = query.shared.clone();
        let members = Members::of(query.layout);
        let most_commits = query.most_commits;
        let dispatcher = store.get(setting::DISPATCHER)?;
        // Git need only read what is new since the last answer to the same query.
        let last = if self.known.query == key.query {
            self.known.summary.clone()
        } else {
            None
        };
        let config_file = query.layout.root.join(&*query.config_name);
        let mut config_files = Vec::from_iter(config_file.canonicalize().ok());
        config_files.push(config_file);
        let kept = older_commits::kept(store, &self.folder.key(), last.as_ref())?;
        let summary = BackgroundCall::start(async move {
            let ours = Ours {
                dispatcher: &dispatcher,
                is_list: &|path| members.contains(path),
            };
            let query = SummaryQuery {
                branch: branch.as_deref(),
                most_commits,
                required: &required,
                shared: &shared,
                ours,
                config_files: &config_files,
                kept: &kept,
            };
            repository.summary(&query, last.as_ref()).await
        });
        Ok(PendingRead {
            key,
            began: Instant::now(),
            summary,
        })
    }

    /// Has the next save compare `HEAD` with the store again, so that a move is noticed although
    /// its save was rolled back.
    pub fn forget_saving(&mut self) {
        if self.has_moved {
            self.is_saved = false;
        }
    }

    /// Stores what git has said, so that other processes need not ask again.
    pub fn save(&mut self, store: &Transaction, most_commits: usize) -> Result<()> {
        self.has_moved = false;
        if self.is_saved {
            return Ok(());
        }
        let key = self.folder.key();
        let mut saved = store.get(setting::REPOSITORIES)?;
        let before = saved
            .remove(&key)
            .filter(|before| before.query == self.known.query);
        if let Some(summary) = &mut self.known.summary {
            let earlier = before.as_ref().and_then(|before| before.summary.as_ref());
            let earlier = earlier.map_or(&[][..], |earlier| &earlier.landed);
            older_commits::set_aside(store, &key, earlier, &mut summary.landed, most_commits)?;
        }
        saved.insert(key, self.known.clone());
        store.set(setting::REPOSITORIES, &saved)?;
        self.has_moved = before.as_ref().and_then(head) != head(&self.known);
        self.is_saved = true;
        Ok(())
    }
}

/// The files that its commits name, and about which git must be asked again.
pub(super) fn outdated_files(known: &Summarised, repository: &Repository) -> Vec<String> {
    match &known.summary {
        Some(summary) => summary.named_files.outdated(repository),
        None => Vec::new(),
    }
}

fn head(known: &Summarised) -> Option<&Oid> {
    known.summary.as_ref()?.branches.head.as_ref()
}
