//! Keeps git from changing what is trusted.
//!
//! An edit by hand counts at once. The following changes wait for a person if git made them:
//!
//! - `config`: a config that runs something else, or sends data elsewhere;
//! - `restraints`: a task loses its hold word, its `#private`, its owner or the like;
//! - `privacy`: a record loses its `#private`;
//! - `doubts`: a record that held a task disappears;
//! - `obstacles`: an edit that made a task wait, or took it out of the list, is undone;
//! - `branch`: a task or a record is only on the side branch that is checked out;
//! - `scripts`: that branch has changed a script that the config runs.
//!
//! Each of these remembers what it last saw, and has `tracer` ask git who changed that.

mod branch;
mod checkout_runs;
mod config;
mod config_origins;
mod config_read;
mod doubts;
mod obstacles;
mod privacy;
mod report;
mod restraints;
mod scripts;
mod tracer;
mod versions;

use std::{borrow::Cow, collections::BTreeSet, time::Duration};

use self::versions::{Pasts, RepoObservation};
use super::{Result, commits::Commits, found_record::FoundRecord};
use crate::{
    config::Config,
    git::{Branches, Checkpoint},
    model::{
        Board, Diagnostic, Digest, Entry, Presence, Snapshot, TaskKey, Time, UntrustedChange,
        UntrustedKind, branch_key,
    },
    store::{Transaction, setting},
    workspace::{Contents, Layout},
};

pub use config::ConfigGuard;
pub use doubts::remember_doubts;

/// Something that is gone from the files through no edit, and still counts.
struct Loss {
    /// The task that it keeps from starting.
    task: Option<TaskKey>,
    /// The file and line, as people are shown them.
    place: String,
    /// What is gone, as the subject of a sentence.
    what: String,
    /// Identifies the loss. For a record, it is the digest of the record's words.
    subject: Digest,
    presence: Presence,
}

/// Reviews each observation of the workspace's files.
#[derive(Default)]
pub struct FileGuard {
    pasts: Pasts,
    /// A branch's whole past counts, and not only what has happened since the last observation.
    branch_pasts: Pasts,
    /// The keys of what only the side branch says. Absent while git has yet to say.
    branch_only: Option<BTreeSet<Digest>>,
    scripts: scripts::ScriptGuard,
    /// What is checked out lacks changes that the main branch has made to the list, so every task
    /// is held.
    is_behind_main: bool,
    obstacles: obstacles::Review,
    task_losses: Vec<Loss>,
    record_losses: Vec<Loss>,
}

/// What an observation has read.
pub(super) struct FilesRead<'a> {
    pub store: &'a Transaction<'a>,
    pub config: &'a Config,
    pub history: &'a Commits,
    pub layout: &'a Layout,
    pub contents: &'a Contents,
}

impl<'a> FilesRead<'a> {
    /// Absent unless the list is in a repository.
    fn observed(&self) -> Option<RepoObservation<'a>> {
        let main = self
            .history
            .workspace()
            .and_then(|(_, summary)| summary.branches.main.as_ref());
        Some(RepoObservation {
            store: self.store,
            config: self.config,
            work_tree: self.history.work_tree.as_ref()?,
            main,
            layout: self.layout,
            contents: self.contents,
        })
    }
}

impl FileGuard {
    /// Whether the last observation left a loss untraced, so that the next must look at everything
    /// again.
    pub fn has_open_questions(&self) -> bool {
        self.obstacles.is_incomplete
            || self
                .losses()
                .any(|loss| loss.presence == Presence::Untraced)
    }

    pub fn is_waiting_for_git(&self) -> bool {
        self.pasts.tracer.is_waiting()
            || self.branch_pasts.tracer.is_waiting()
            || self.scripts.tracer.is_waiting()
    }

    fn losses(&self) -> impl Iterator<Item = &Loss> {
        // An old version of the list is full of tasks that have been closed since, and that is
        // nothing to ask about.
        let of_obstacles: &[Loss] = if self.is_behind_main {
            &[]
        } else {
            &self.obstacles.losses
        };
        self.task_losses
            .iter()
            .chain(of_obstacles)
            .chain(&self.record_losses)
    }

    /// Begins the review of an observation.
    pub(super) fn begin(&mut self, reading: &FilesRead, timeout: Duration) -> Result<()> {
        let Some(observed) = reading.observed() else {
            *self = Self {
                branch_only: Some(BTreeSet::new()),
                ..Self::default()
            };
            return Ok(());
        };
        self.pasts
            .begin(reading.store.get(setting::FILES_CHECKPOINT)?, timeout);
        self.branch_pasts.begin(Checkpoint::default(), timeout);
        self.branch_only = match reading.history.workspace() {
            Some((_, summary)) => {
                branch::review(reading.store, &mut self.branch_pasts, &observed, summary)?
            }
            None => Some(BTreeSet::new()),
        };
        self.is_behind_main = reading
            .history
            .workspace()
            .is_some_and(|(_, summary)| !summary.behind_main_on.is_empty());
        let no_branches = Branches::default();
        let branches = if reading.history.is_reading_workspace() {
            None
        } else {
            let workspace = reading.history.workspace();
            Some(workspace.map_or(&no_branches, |(_, summary)| &summary.branches))
        };
        self.scripts
            .review(reading.store, reading.config, &observed, branches, timeout)
    }

    pub(super) fn review_tasks(
        &mut self,
        reading: &FilesRead,
        entries: &mut [Entry],
        now: Time,
    ) -> Result<()> {
        let Some(observed) = reading.observed() else {
            return Ok(());
        };
        let branch_only = self.branch_only.clone().unwrap_or_default();
        let is_branch_only = |entries: &[Entry], index: usize| {
            let mut lineage = std::iter::successors(Some(index), |&at| {
                entries[at].parent().map(|parent| parent.0)
            });
            !branch_only.is_empty()
                && lineage
                    .any(|at| branch_only.contains(&branch_key(entries[at].task.revision, false)))
        };
        self.task_losses = restraints::review(
            reading.store,
            &mut self.pasts,
            &observed,
            entries,
            is_branch_only,
            now,
        )?;
        Ok(())
    }

    /// Looks for undone obstacles. The snapshot must have the new board, with the states and jobs
    /// that go with it.
    pub(super) fn review_obstacles(
        &mut self,
        reading: &FilesRead,
        snapshot: &Snapshot,
    ) -> Result<()> {
        let Some(observed) = reading.observed() else {
            return Ok(());
        };
        let Some(branch_only) = &self.branch_only else {
            self.obstacles.is_incomplete = true;
            return Ok(());
        };
        self.obstacles = obstacles::review(
            reading.store,
            &mut self.pasts,
            &observed,
            snapshot,
            branch_only,
        )?;
        Ok(())
    }

    /// Gives the records, with `#private` put back on those that lost it through git.
    pub(super) fn review_records<'a>(
        &mut self,
        reading: &FilesRead,
        board: &Board,
        records: &'a [FoundRecord],
    ) -> Result<Cow<'a, [FoundRecord]>> {
        let Some(observed) = reading.observed() else {
            return Ok(Cow::Borrowed(records));
        };
        let (records, losses) =
            privacy::review(reading.store, &mut self.pasts, &observed, board, records)?;
        self.record_losses = losses;
        self.record_losses.extend(doubts::review(
            reading.store,
            &mut self.pasts,
            &observed,
            board,
            &records,
        )?);
        Ok(records)
    }

    /// Ends the review. Later changes are traced from this point, unless git has yet to explain an
    /// earlier one.
    pub(super) fn end(&self, reading: &FilesRead) -> Result<()> {
        let Some(work_tree) = &reading.history.work_tree else {
            return Ok(());
        };
        if work_tree.activity.is_some() || self.has_open_questions() {
            return Ok(());
        }
        if reading.store.get(setting::FILES_CHECKPOINT)? != work_tree.checkpoint {
            reading
                .store
                .set(setting::FILES_CHECKPOINT, &work_tree.checkpoint)?;
        }
        Ok(())
    }

    /// Takes a person's word that a change which was found in the last observation is to be
    /// trusted.
    pub fn accept(
        &self,
        store: &Transaction,
        change: &UntrustedChange,
        board: &Board,
        now: Time,
    ) -> Result<()> {
        match change.kind {
            UntrustedKind::Config => config::accept(store, &change.file)?,
            UntrustedKind::Script => self.scripts.accept(store)?,
            UntrustedKind::Branch => branch::accept(store)?,
            UntrustedKind::Release => {
                let tasks: BTreeSet<_> = self.losses().filter_map(|loss| loss.task).collect();
                let is_accepted = |task| tasks.contains(&task);
                obstacles::accept(store, board, &tasks, now)?;
                restraints::accept(store, is_accepted)?;
                doubts::accept(store, is_accepted)?;
                privacy::accept(store, |words| {
                    self.losses().any(|loss| loss.subject == words)
                })?;
            }
        }
        // This has every process read the files again.
        store.update(setting::GENERATION, |generation| *generation += 1)?;
        Ok(())
    }

    /// Present while a script that the config names may be someone else's.
    pub fn script_blocker(&self) -> Option<Diagnostic> {
        self.scripts.blocker()
    }

    /// Present while it is not known what the side branch adds, or while a script is not trusted.
    pub fn blocker(&self) -> Option<Diagnostic> {
        if self.branch_only.is_some() {
            return self.scripts.blocker();
        }
        let state = match &self.branch_pasts.tracer.failure {
            Some(cause) => format!("can't be read: {cause}"),
            None => "is still being read".into(),
        };
        let message = format!("what this branch adds to the list {state}, so nothing starts yet");
        Some(Diagnostic::about(&"git".into(), message))
    }
}
