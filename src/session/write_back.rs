//! Carries committed edits into the task files. An edit is forgotten only once it has been seen
//! there.

use std::time::{Duration, Instant};

use super::{Observed, Result, Session, Tx, task_changes::store_transition};
use crate::{
    git::Repository,
    markdown::Splice,
    model::{Diagnostic, Edit, Event, EventKind, Snapshot, TaskKey},
    plan::Transition,
    store::setting,
    workspace::{self, List, Writer, Written},
};

/// How long a command waits for a busy file. What is left is written by the next pass.
const BUSY_FILE_TIMEOUT: Duration = Duration::from_secs(3);

/// What is left to do after an attempt to write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Writing {
    /// Look at the files again after this long.
    Again(Duration),
    Finished,
}

/// How far an edit has got with its task's line.
enum Progress {
    /// The line still lacks this: the marker first, then the note. `list` is its place among the
    /// lists.
    Lacks {
        list: usize,
        splices: Vec<Splice>,
    },
    Made,
    /// The user changed the line first.
    Overtaken,
}

/// The changes that one list needs.
#[derive(Default)]
struct Splices {
    /// These keep the file's length, so they can be written over it.
    in_place: Vec<Splice>,
    resizing: Vec<Splice>,
}

impl Splices {
    /// Adds the splices of one edit, which are all written in the same way, so that no reading finds
    /// a task ticked without its steps.
    fn add(&mut self, splices: Vec<Splice>) {
        if splices.iter().all(|it| it.text.len() == it.range.len()) {
            self.in_place.extend(splices);
        } else {
            self.resizing.extend(splices);
        }
    }
}

/// How far an edit has got, unless its task's line is missing.
fn progress(session: &Session, task: TaskKey, edit: &Edit) -> Option<Progress> {
    let index = session.snapshot().board.index_of(task)?;
    let entry = &session.snapshot().board[index];
    let task = &entry.task;
    if !edit.applies_to(task.status, task.revision) {
        return Some(Progress::Overtaken);
    }
    let Some((place, list)) = session
        .observer()
        .lists()
        .iter()
        .enumerate()
        .find(|(_, list)| list.parsed.file == task.file)
    else {
        return Some(Progress::Made);
    };
    let mut splices = list
        .parsed
        .mark(&list.text, entry.place_in_file(index), &edit.change);
    // The task has been closed with another marker than ours, and without our note, so a person
    // closed it first.
    if !splices.is_empty()
        && task.status.is_closed()
        && task.status != edit.from
        && task.our_note.is_none()
    {
        return Some(Progress::Overtaken);
    }
    if splices.is_empty() {
        let note = edit.change.note.as_ref();
        splices.extend(
            list.parsed
                .annotate(&list.text, entry.place_in_file(index), note),
        );
    }
    if splices.is_empty() {
        return Some(Progress::Made);
    }
    Some(Progress::Lacks {
        list: place,
        splices,
    })
}

/// Forgets the edits that are in the files or no longer apply. The edit of a missing task waits for
/// it to come back.
///
/// Returns whether that changes whether a task is closed, or by whom.
pub(super) fn retire_edits(tx: &mut Observed) -> Result<bool> {
    let retired: Vec<_> = (tx.snapshot().edits.iter())
        .filter_map(|(&task, edit)| Some((task, progress(tx, task, edit)?)))
        .filter(|(_, progress)| !matches!(progress, Progress::Lacks { .. }))
        .collect();
    let mut made = Vec::new();
    let mut has_changed = false;
    for (task, progress) in retired {
        let is_closed = |snapshot: &Snapshot| {
            snapshot
                .board
                .get(task)
                .map(|entry| snapshot.status(entry).is_closed())
        };
        let was_closed = is_closed(tx.snapshot());
        tx.store().delete_edit(task)?;
        let Some(edit) = tx.session.snapshot.edits.remove(&task) else {
            continue;
        };
        has_changed |= is_closed(tx.snapshot()) != was_closed;
        if let Progress::Made = progress {
            made.push((task, edit));
        } else if let Some(transition) = Transition::edit_overtaken(task, &edit) {
            store_transition(tx, transition)?;
            has_changed = true;
        }
    }
    queue_for_upstream(tx, made)?;
    Ok(has_changed)
}

/// Writes what it can of the committed edits, against the files as they were last observed.
pub fn write_edits(session: &mut Session) -> Result<Writing> {
    session.write(|tx| {
        let unwritable = tx.store().get(setting::UNWRITABLE)?;
        if tx.snapshot().blockers.iter().any(|blocker| {
            blocker.stops_writing() && Some(&blocker.diagnostic) != unwritable.as_ref()
        }) {
            return Ok(Writing::Finished);
        }
        // Git may have begun since the files were observed.
        let is_locked = |(repository, _): (&Repository, _)| repository.lock().is_some();
        if !tx.store().edits()?.is_empty()
            && tx.observer().history().workspace().is_some_and(is_locked)
        {
            return Ok(Writing::Again(Duration::ZERO));
        }
        let lists = tx.observer().lists().to_vec();
        let mut splices: Vec<_> = lists.iter().map(|_| Splices::default()).collect();
        for (task, edit) in tx.store().edits()? {
            if let Some(Progress::Lacks {
                list,
                splices: lacking,
            }) = progress(tx, task, &edit)
            {
                splices[list].add(lacking);
            }
        }
        let mut writing = Writing::Finished;
        let mut problem = None;
        for (list, splices) in lists.iter().zip(splices) {
            match write_list(tx.writer(), list, splices) {
                Ok(left) => writing = writing.min(left),
                Err(error) => {
                    problem = Some(Diagnostic::about(&list.parsed.file, error.to_string()))
                }
            }
        }
        tx.store().set(setting::UNWRITABLE, &problem)?;
        Ok(if problem == unwritable {
            writing
        } else {
            Writing::Again(Duration::ZERO)
        })
    })
}

/// Writes the splices that are in place if there are any. The others wait for the next attempt.
fn write_list(
    writer: &mut Writer,
    list: &List,
    splices: Splices,
) -> std::result::Result<Writing, workspace::Error> {
    let Splices {
        mut in_place,
        mut resizing,
    } = splices;
    in_place.sort_by_key(|splice| splice.range.start);
    resizing.sort_by_key(|splice| splice.range.start);
    let written = match (&in_place[..], &resizing[..]) {
        ([], []) => return Ok(Writing::Finished),
        ([], resizing) => writer.rewrite(list, resizing)?,
        (in_place, _) => writer.overwrite(list, in_place)?,
    };
    let wait = match written {
        Written::Busy { retry_in } => retry_in,
        _ => Duration::ZERO,
    };
    Ok(Writing::Again(wait))
}

/// Writes the committed edits and waits until they are in the files. Returns false if some have yet
/// to be written.
pub fn flush_edits(session: &mut Session) -> Result<bool> {
    let began = Instant::now();
    while began.elapsed() < BUSY_FILE_TIMEOUT {
        recover_files(session)?;
        session.observe_and_write(|_| Ok(()))?;
        match write_edits(session)? {
            Writing::Again(wait) => std::thread::sleep(wait),
            Writing::Finished => break,
        }
    }
    Ok(session
        .snapshot()
        .edits
        .keys()
        .all(|&task| session.snapshot().board.get(task).is_none()))
}

/// Repairs a task file that a crash left half written.
pub fn recover_files(session: &mut Session) -> Result<()> {
    session.write(|tx| {
        for repair in tx.writer().recover()? {
            tx.log(Event::new(tx.now(), EventKind::Trouble, repair.to_string()))?;
        }
        Ok(())
    })
}

/// Queues edits that have reached the files, to be made upstream too.
fn queue_for_upstream(tx: &Tx, edits: Vec<(TaskKey, Edit)>) -> Result<()> {
    if edits.is_empty() || tx.snapshot().owner_name().is_none() {
        return Ok(());
    }
    let mut unpushed = tx.store().get(setting::UNPUSHED)?;
    for (task, edit) in edits {
        // Upstream, the task still reads as it did before the first of them.
        let from = unpushed
            .get(&task)
            .map_or(edit.from, |earlier| earlier.from);
        unpushed.insert(task, Edit { from, ..edit });
    }
    Ok(tx.store().set(setting::UNPUSHED, &unpushed)?)
}
