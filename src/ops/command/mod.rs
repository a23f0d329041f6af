//! The operations that change a workspace, and the code that they share.

mod add;
mod approve;
mod cancel;
mod chat;
mod choose;
mod claim;
mod close;
mod decide;
mod decide_from;
mod dispatch;
mod keep;
mod merge;
mod pause;
mod preview;
mod proposal;
mod pull_request;
mod pull_request_text;
mod recover;
mod refresh_next;
mod report;
mod share;
mod trust;
mod validate;

use serde::Serialize;

pub use self::{
    add::add,
    approve::{approve, approve_batch, reject},
    cancel::{abandon, cancel},
    chat::answer_chat,
    choose::{choose, merge_items},
    claim::{Claim, Claimed, claim, sync_without_daemon},
    close::close,
    decide::{Decided, decide},
    decide_from::{ProposedDecisions, decide_from},
    dispatch::dispatch,
    keep::{keep, keep_batch},
    merge::{MergeProgress, Merged, merge},
    pause::{pause, resume},
    preview::preview,
    pull_request::{Proposed, PullRequestView, merge_by_pull_request},
    recover::{answer, recover},
    refresh_next::refresh_next,
    report::{renew, report_run},
    share::{require_dispatcher_here, share, why_not_shared},
    trust::trust,
};
use super::{error::Refused, find, rows::row, token};
use crate::{
    model::{Action, TaskIx, TaskKey},
    session::{Observed, Result, Session, flush_edits, recover_files, wake_daemon},
};

/// What a command did.
#[derive(Debug, Serialize)]
pub struct Done {
    pub message: String,
    /// The ids of the tasks that it changed.
    pub tasks: Vec<String>,
    /// This is false if a task file was busy or unwritable. The change is written once it can be.
    pub written: bool,
    #[serde(skip)]
    pub keys: Vec<TaskKey>,
}

impl Done {
    /// Adds sentences to its message.
    pub fn followed_by(mut self, sentences: Vec<String>) -> Self {
        for sentence in sentences {
            self.message += &format!(". {sentence}");
        }
        self
    }

    /// The result of a command that names no task and leaves nothing to be written.
    fn without_tasks(message: impl Into<String>) -> Self {
        Self {
            message: message.into(),
            tasks: Vec::new(),
            keys: Vec::new(),
            written: true,
        }
    }
}

/// Runs `change` in a transaction, writes the result to the task files and wakes the daemon.
///
/// `change` returns the message for the user and the tasks that it changed.
fn run_command(
    session: &mut Session,
    change: impl FnOnce(&mut Observed) -> Result<(String, Vec<TaskIx>)>,
) -> Result<Done> {
    recover_files(session)?;
    let (message, changed) = session.observe_and_write(change)?;
    let entries = changed
        .iter()
        .map(|&index| &session.snapshot().board[index]);
    let (tasks, keys) = entries
        .map(|entry| (entry.task.id.clone(), entry.key))
        .unzip();
    wake_daemon(session.paths());
    let written = flush_edits(session)?;
    Ok(Done {
        message,
        tasks,
        keys,
        written,
    })
}

/// Runs a command on the one task that `name` stands for, as [`run_command`] does.
///
/// `change` is given the task's index and id, and returns the message for the user. If something is
/// still in the task's way afterwards, that is added to the message.
///
/// With `seen`, a token from the inbox or the list of tasks, it refuses if the task has changed.
fn run_task_command(
    session: &mut Session,
    name: &str,
    seen: Option<&str>,
    change: impl FnOnce(&mut Observed, TaskIx, &str) -> Result<String>,
) -> Result<Done> {
    let mut done = run_command(session, |tx| {
        let index = find::task(tx, name)?;
        let entry = &tx.snapshot().board[index];
        token::require_unchanged(tx, entry.key, seen)?;
        let id = entry.task.id.clone();
        if entry.archived {
            let file = entry.task.file.to_string();
            return Err(Refused::Archived { id, file }.into());
        }
        let message = change(tx, index, &id)?;
        Ok((message, vec![index]))
    })?;
    let index = session.snapshot().board.index_of(done.keys[0]);
    if let Some(reason) = index.and_then(|index| why_it_waits(session, index)) {
        done.message += &format!(". For now it {reason}");
    }
    Ok(done)
}

/// Says what keeps a task from starting. It returns `None` if the task has ended, is running, or
/// lacks only a free slot or a verdict.
fn why_it_waits(session: &Session, index: TaskIx) -> Option<String> {
    let snapshot = session.snapshot();
    let job = snapshot.jobs.get(&snapshot.board[index].key);
    let is_running_or_stopping = job.is_some_and(|job| job.stop.is_some() || job.is_running());
    if is_closed(session, index) || is_running_or_stopping {
        return None;
    }
    let row = row(session, index);
    let lacks_only_verdict =
        row.assessment.awaits_judge && row.reason == row.assessment.finding.reason;
    if lacks_only_verdict {
        return None;
    }
    let state = match row.action {
        Action::Hold if row.is_finished() => "waits with its finished work",
        Action::Dispatch | Action::Close => return None,
        Action::Hold => "is held",
        Action::Wait => "waits",
        Action::Skip => "is skipped",
    };
    Some(format!("{state}: {}", row.reason))
}

fn is_closed(session: &Session, index: TaskIx) -> bool {
    let snapshot = session.snapshot();
    snapshot.status(&snapshot.board[index]).is_closed()
}
