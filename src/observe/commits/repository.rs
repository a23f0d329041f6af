//! One repository whose commits are records. Git is started only when a ref has changed, and on a thread of its own.

use std::{
    path::PathBuf,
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
pub(super) struct RepoSource {
    pub folder: PathBuf,
    /// The heading that its records stand under. The workspace's own repository has none.
    pub section: Option<String>,
    /// Its main branch, if the config names it.
    pub branch: Option<String>,
}

impl RepoSource {
    /// What the store keeps its summary under.
    pub fn key(&self) -> String {
        self.folder.to_string_lossy().into_owned()
    }
}

/// What is asked of a repository. The fields are those of a [`SummaryQuery`].
pub(super) struct Question<'a> {
    pub layout: &'a Layout,
    pub most_commits: usize,
    pub required: Vec<String>,
    pub shared: Vec<String>,
}

/// A question, and the state of the refs that it is put to.
type Subject = (Digest, Digest);

pub(super) struct FollowedRepo {
    pub source: RepoSource,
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
    subject: Subject,
    began: Instant,
    summary: BackgroundCall<Option<RepoSummary>>,
}

struct Failure {
    subject: Subject,
    at: Instant,
    cause: String,
}

impl FollowedRepo {
    pub fn new(source: RepoSource, repository: Repository) -> Self {
        let known = Summarised::default();
        Self {
            source,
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
        let failure = self.failure.as_ref().filter(|_| !self.is_reading())?;
        Some(COOLDOWN_AFTER_FAILURE.saturating_sub(failure.at.elapsed()))
    }

    fn subject(&self) -> Subject {
        (self.known.query, self.known.stamp)
    }

    /// Brings what is known up to date, unless git has been at it for longer than `timeout`. It writes nothing.
    ///
    /// Says whether what is known has changed.
    pub fn catch_up(
        &mut self,
        store: &Store,
        question: &Question,
        timeout: Duration,
    ) -> Result<bool> {
        let (before, stamp) = (
            self.subject(),
            self.repository.stamp(self.source.branch.as_deref()),
        );
        let wanted = (self.digest(question), stamp);
        if before != wanted && self.is_saved {
            let saved = store.get(setting::REPOSITORIES)?.remove(&self.source.key());
            if let Some(saved) = saved.filter(|saved| saved.query == wanted.0) {
                self.known = saved;
            }
        }
        while self.subject() != wanted && !self.has_just_failed(wanted) {
            let reading = self
                .reading
                .take()
                .map_or_else(|| self.read(store, question, wanted), Ok)?;
            let PendingRead { subject, began, .. } = reading;
            match reading
                .summary
                .answer(timeout.saturating_sub(began.elapsed()))
            {
                Some(Ok(summary)) => {
                    (self.known, self.is_saved) = (
                        Summarised {
                            query: subject.0,
                            stamp: subject.1,
                            summary,
                        },
                        false,
                    );
                    self.failure = None;
                }
                Some(Err(error)) => {
                    self.failure = Some(Failure {
                        subject,
                        at: Instant::now(),
                        cause: error.to_string(),
                    })
                }
                None => {
                    self.reading = Some(reading);
                    break;
                }
            }
        }
        if self.subject() == wanted {
            (self.reading, self.failure) = (None, None);
        }
        Ok(self.subject() != before)
    }

    fn has_just_failed(&self, subject: Subject) -> bool {
        self.failure
            .as_ref()
            .is_some_and(|it| it.subject == subject && it.at.elapsed() < COOLDOWN_AFTER_FAILURE)
    }

    fn digest(
        &self,
        Question {
            layout,
            most_commits,
            shared,
            ..
        }: &Question,
    ) -> Digest {
        let entries =
            [&layout.tasks, &layout.archives, &layout.decisions, shared].map(|it| it.join("\n"));
        let settings = [
            self.source.branch.clone().unwrap_or_default(),
            most_commits.to_string(),
        ];
        Digest::of(entries.into_iter().chain(settings))
    }

    fn read(&self, store: &Store, question: &Question, subject: Subject) -> Result<PendingRead> {
        let (repository, branch) = (self.repository.clone(), self.source.branch.clone());
        let (required, shared) = (question.required.clone(), question.shared.clone());
        let (members, most_commits) = (Members::of(question.layout), question.most_commits);
        let dispatcher = store.get(setting::DISPATCHER)?;
        let last = self
            .known
            .summary
            .clone()
            .filter(|_| self.known.query == subject.0);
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
            };
            repository.summary(&query, last.as_ref()).await
        });
        Ok(PendingRead {
            subject,
            began: Instant::now(),
            summary,
        })
    }

    /// Has the next save compare `HEAD` with the store again, so that a move that was rolled back is still news.
    pub fn forget_saving(&mut self) {
        if self.has_moved {
            self.is_saved = false;
        }
    }

    /// Spares other processes what this one has read.
    pub fn save(&mut self, store: &Transaction, most_commits: usize) -> Result<()> {
        self.has_moved = false;
        if !self.is_saved {
            let mut saved = store.get(setting::REPOSITORIES)?;
            let before = saved
                .remove(&self.source.key())
                .filter(|before| before.query == self.known.query);
            let earlier = before.as_ref().and_then(|before| before.summary.as_ref());
            if let Some(summary) = &mut self.known.summary {
                let earlier = earlier.map_or(&[][..], |earlier| &earlier.landed);
                older_commits::set_aside(
                    store,
                    &self.source.key(),
                    earlier,
                    &mut summary.landed,
                    most_commits,
                )?;
            }
            saved.insert(self.source.key(), self.known.clone());
            store.set(setting::REPOSITORIES, &saved)?;
            (self.has_moved, self.is_saved) =
                (before.as_ref().and_then(head) != head(&self.known), true);
        }
        Ok(())
    }
}

fn head(known: &Summarised) -> Option<&Oid> {
    known.summary.as_ref()?.branches.head.as_ref()
}
