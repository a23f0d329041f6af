//! What has happened: events, runs and their output.

use crate::{
    agent::Agent,
    execute,
    model::{Event, RunId, TaskKey, secrets::redact},
    node::Folder,
    ops::{Refused, RunView, find},
    session::{Error, RefusalKind, Result, Session},
    store::EventFilter,
};

/// How much output is read at a time. A longer line is passed on in pieces.
const CHUNK_BYTES: u64 = 1 << 20;
const LONGEST_UNFINISHED_LINE: u64 = 4 << 10;
const LONGEST_HARMLESS_WORD: usize = 12;

/// The events after the one numbered `after`, or only the `last` of them, each with its number.
pub fn events(session: &Session, after: i64, last: Option<u32>) -> Result<Vec<(i64, Event)>> {
    Ok(session.store().events(EventFilter {
        after,
        task: None,
        last,
    })?)
}

/// The newest runs, of one task or of all, oldest first.
pub fn runs(session: &mut Session, task: Option<&str>, most: u32) -> Result<Vec<RunView>> {
    let task = task.map(|id| task_key(session, id)).transpose()?;
    Ok(session
        .store()
        .recent_runs(task, most)?
        .into_iter()
        .map(|run| RunView::current(session, run))
        .collect())
}

/// Finds a task's key, also for a task that has left the list, since its runs are still stored.
fn task_key(session: &mut Session, id: &str) -> Result<TaskKey> {
    let error = match session.observe_and_read(|session| Ok(find::task_or_run(session, id)))? {
        Ok(index) => return Ok(session.snapshot().board[index].key),
        Err(error) => error,
    };
    let is_unknown = error.refusal_kind() == Some(RefusalKind::NotFound);
    let is_list_unreadable = matches!(error, Error::File(_));
    if !is_unknown && !is_list_unreadable {
        return Err(error);
    }
    let by_task_id = session.store().task_that_ran_as(id)?;
    let by_run_id = find::run(session, id)?.map(|run| run.task);
    by_task_id.or(by_run_id).ok_or(error)
}

/// A reader of one run's output, from which secrets are removed.
pub struct OutputReader {
    pub run: RunId,
    folder: Folder,
    /// The agent that the run is of, whose stream of events is shown as a transcript.
    agent: Option<Agent>,
    /// Where the next read begins, in bytes from the first that the run printed.
    pub offset: u64,
}

/// The output of the run with this id, or of the latest work on the task with this id, from its
/// last `lines` lines.
pub fn output(session: &mut Session, id: &str, lines: u32) -> Result<OutputReader> {
    if let Some(run) = find::run(session, id)? {
        return output_of_run(session, run.id, lines);
    }
    let task = task_key(session, id)?;
    let runs = session.store().runs_of_last_job(task)?.into_iter().rev();
    let runs: Vec<_> = runs.map(RunView::from).collect();
    let run = RunView::worth_reading(&runs).ok_or_else(|| Refused::NeverRan { id: id.into() })?;
    output_of_run(session, run.id, lines)
}

/// The output of a run, from its last `lines` lines.
pub fn output_of_run(session: &Session, run: RunId, lines: u32) -> Result<OutputReader> {
    let folder = Folder::of(&session.paths().runs(), run);
    let start = folder.output_length().saturating_sub(CHUNK_BYTES);
    let tail = folder
        .read_output(start, CHUNK_BYTES)
        .map_err(Error::io(folder.path()))?;
    let mut line_ends = memchr::memrchr_iter(b'\n', tail.strip_suffix(b"\n").unwrap_or(&tail));
    let offset = start
        + line_ends
            .nth(lines.saturating_sub(1) as usize)
            .map_or(0, |end| end as u64 + 1);
    let agent = session
        .store()
        .run(run)?
        .and_then(|run| execute::agent_of(session, run.id, &run.node, run.kind));
    Ok(OutputReader {
        run,
        folder,
        offset,
        agent,
    })
}

impl OutputReader {
    /// What has been printed since the last call, and whether more may follow.
    pub fn read(&mut self, session: &Session) -> Result<(String, bool)> {
        let is_running = session
            .store()
            .run(self.run)?
            .is_some_and(|run| run.end.is_none())
            && !self.folder.has_ended();
        self.offset = self.offset.max(self.folder.output_start());
        let mut bytes = self
            .folder
            .read_output(self.offset, CHUNK_BYTES)
            .map_err(Error::io(self.folder.path()))?;
        let is_full = bytes.len() as u64 == CHUNK_BYTES;
        // Only whole lines are passed on, since half a line may hold half a secret or half a
        // character.
        if is_running || is_full {
            let whole_lines = memchr::memrchr2(b'\n', b'\r', &bytes).map(|end| end + 1);
            bytes.truncate(whole_lines.unwrap_or(if is_full { bytes.len() } else { 0 }));
        }
        self.offset += bytes.len() as u64;
        let text = String::from_utf8_lossy(&bytes);
        let transcript = self.agent.map(|agent| agent.transcript(&text));
        Ok((
            redact(transcript.as_deref().unwrap_or(&text)).into_owned(),
            is_running || is_full,
        ))
    }

    /// The line that a live run has begun and not ended, which [`Self::read`] will give once it is
    /// whole. A long word at its end is left off, since that may be half a secret.
    pub fn unfinished_line(&self) -> String {
        let bytes = self
            .folder
            .read_output(self.offset, LONGEST_UNFINISHED_LINE);
        let bytes = bytes.unwrap_or_default();
        let is_whole = memchr::memchr2(b'\n', b'\r', &bytes).is_some();
        if self.agent.is_some() || is_whole {
            return String::new();
        }
        let text = String::from_utf8_lossy(&bytes);
        let text = redact(text.trim_end_matches(char::REPLACEMENT_CHARACTER));
        let is_in_word = |c: char| c.is_ascii_alphanumeric() || "-_+/=".contains(c);
        let before_word = text.trim_end_matches(is_in_word);
        if text.len() - before_word.len() > LONGEST_HARMLESS_WORD {
            before_word.into()
        } else {
            text.into()
        }
    }
}
