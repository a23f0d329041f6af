//! Asks git how files came to be as they are, on other threads, and keeps each answer for as long
//! as it holds.

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant, SystemTime},
};

use foldhash::HashMap;

use crate::{
    git::{BackgroundCall, Checkpoint, Provenance, TraceQuery},
    observe::commits::WorkTree,
};

type Texts = Provenance<Option<String>>;

#[derive(Default)]
pub(super) struct Tracer {
    traces: HashMap<PathBuf, Trace>,
    /// Absent if git may take as long as it needs.
    deadline: Option<Instant>,
    /// Why git last failed to answer.
    pub failure: Option<String>,
}

struct Trace {
    since: Checkpoint,
    asked_at: Checkpoint,
    written: Option<SystemTime>,
    answer: BackgroundCall<Texts>,
    /// The current round has asked for it. Otherwise the next round drops it.
    is_wanted: bool,
}

/// What is known of a file's past.
pub(super) enum Past<T> {
    /// Git has had no part in it.
    Untouched,
    Traced(Provenance<T>),
    /// Git is at work on the files, has yet to answer, or has failed.
    Unknown,
}

impl Tracer {
    /// Begins a round of questions, which together wait no longer than `timeout`.
    pub fn begin(&mut self, timeout: Duration) {
        self.deadline = Instant::now().checked_add(timeout);
        self.failure = None;
        self.traces.retain(|_, trace| trace.is_wanted);
        for trace in self.traces.values_mut() {
            trace.is_wanted = false;
        }
    }

    /// Whether this round left a question open, so that another should soon follow.
    pub fn is_waiting(&self) -> bool {
        self.traces.values().any(|trace| trace.is_wanted)
    }

    /// The past of the file at `path`, with each version as `read` gives it.
    pub fn past<T>(
        &mut self,
        work_tree: &WorkTree,
        path: &Path,
        query: TraceQuery,
        read: impl Fn(Option<&str>) -> T,
    ) -> Past<T> {
        let repository = &work_tree.repository;
        let since = query.since;
        let Some(file) = repository.name_of_possibly_deleted(path) else {
            return Past::Untouched;
        };
        if work_tree.activity.is_some() || repository.under_way().is_some() {
            return Past::Unknown;
        }
        if work_tree.checkpoint == since {
            return Past::Untouched;
        }
        let written = fs::metadata(path)
            .and_then(|metadata| metadata.modified())
            .ok();
        let is_current = |trace: &Trace| {
            trace.since == since
                && trace.written == written
                && trace.asked_at.has_same_logs(&work_tree.checkpoint)
        };
        let trace = self
            .traces
            .remove(path)
            .filter(is_current)
            .unwrap_or_else(|| {
                let repository = repository.clone();
                let answer =
                    BackgroundCall::start(async move { repository.trace(&file, &query).await });
                Trace {
                    since,
                    asked_at: work_tree.checkpoint,
                    written,
                    answer,
                    is_wanted: true,
                }
            });
        let timeout = self.deadline.map_or(Duration::MAX, |deadline| {
            deadline.saturating_duration_since(Instant::now())
        });
        match trace.answer.answer(timeout) {
            Some(Ok(texts)) => Past::Traced(texts.map(|text| read(text.as_deref()))),
            Some(Err(error)) => {
                self.failure = Some(error.to_string());
                Past::Unknown
            }
            None => {
                self.traces.insert(
                    path.to_owned(),
                    Trace {
                        is_wanted: true,
                        ..trace
                    },
                );
                Past::Unknown
            }
        }
    }
}
