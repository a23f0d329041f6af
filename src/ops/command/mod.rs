//! The operations that change a workspace, and the steps that they share.

mod add;
mod approve;
mod cancel;
mod claim;
mod close;
mod decide;
mod dispatch;
mod keep;
mod pause;
mod press;
mod recover;
mod report;
mod trust;
mod validate;

use serde::Serialize;

pub use self::{
    add::add,
    approve::{approve, approve_batch, reject},
    cancel::{abandon, cancel},
    claim::{Claim, Claimed, claim, sync_without_daemon},
    close::close,
    decide::{Decided, decide, preview},
    dispatch::dispatch,
    keep::{keep, keep_batch},
    pause::{pause, resume},
    press::press,
    recover::{answer, recover},
    report::{renew, report_run},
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
    /// False if a busy or unwritable file has yet to show it. The next pass writes it.
    pub written: bool,
    #[serde(skip)]
    pub keys: Vec<TaskKey>,
}

/// Commits a change to some tasks, writes it to their files and wakes the daemon.
fn run_command(
    session: &mut Session,
    change: impl FnOnce(&mut Observed) -> Result<(String, Vec<TaskIx>)>,
) -> Result<Done> {
    recover_files(session)?;
    let (message, changed) = session.observe_and_write(change)?;
    let (tasks, keys) = changed
        .iter()
        .map(|&at| &session.snapshot().board[at])
        .map(|entry| (entry.task.id.clone(), entry.key))
        .unzip();
    wake_daemon(session.paths());
    Ok(Done {
        message,
        tasks,
        keys,
        written: flush_edits(session)?,
    })
}

/// The same for one task. The message ends with what is still in its way, since nothing else will say so.
///
/// With `seen`, a token from the inbox or the list of tasks, it refuses if the task has changed since.
fn run_task_command(
    session: &mut Session,
    name: &str,
    seen: Option<&str>,
    change: impl FnOnce(&mut Observed, TaskIx, &str) -> Result<String>,
) -> Result<Done> {
    let mut done = run_command(session, |tx| {
        let index = find::task(tx, name)?;
        let entry = tx.snapshot().board[index].clone();
        token::require_unchanged(tx, entry.key, seen)?;
        if entry.archived {
            return Err(Refused::Archived {
                id: entry.task.id.clone(),
                file: entry.task.file.to_string(),
            }
            .into());
        }
        Ok((change(tx, index, &entry.task.id)?, vec![index]))
    })?;
    done.message.extend(
        session
            .snapshot()
            .board
            .index_of(done.keys[0])
            .and_then(|index| obstacle(session, index)),
    );
    Ok(done)
}

/// Absent if the task has ended, is running, or lacks only a slot or the judge's word.
fn obstacle(session: &Session, index: TaskIx) -> Option<String> {
    let job = session
        .snapshot()
        .jobs
        .get(&session.snapshot().board[index].key);
    if is_closed(session, index)
        || job.is_some_and(|job| job.stop.is_some() || job.live_runs().next().is_some())
    {
        return None;
    }
    let row = row(session, index);
    let state = match row.action {
        _ if row.assessment.awaits_judge && row.reason == row.assessment.finding.reason => {
            return None;
        }
        Action::Dispatch | Action::Close => return None,
        Action::Hold => "is held",
        Action::Wait => "waits",
        Action::Skip => "is skipped",
    };
    Some(format!(". For now it {state}: {}", row.reason))
}

fn is_closed(session: &Session, index: TaskIx) -> bool {
    session
        .snapshot()
        .status(&session.snapshot().board[index])
        .is_closed()
}
