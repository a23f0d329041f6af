//! How a task ends: it is closed on a finding, or its job finishes. The daemon and commands share these.

use crate::{
    model::{
        CloseInfo, DecidedBy, Edit, Event, EventKind, Finding, JobOutcome, JobOutcomeKind,
        NoteKind, Status, TaskIx, TaskKey, Verdict, text::excerpt,
    },
    session::{Observed, Result, Tx, dated_change, end_job, log_about, mark, record_work_branch},
};

/// Closes a task on a stale finding, with a note that names the evidence.
pub fn close(tx: &Observed, index: TaskIx, finding: Finding) -> Result<()> {
    let cited = finding.evidence.first();
    let summary = match (finding.source, cited) {
        (DecidedBy::Judge, Some(evidence)) => {
            let how = match finding.verdict {
                Verdict::Done => "done in",
                Verdict::PremiseFalse => "disproved by",
                _ => "superseded by",
            };
            format!(
                "{how} {}: \"{}\"",
                evidence.record,
                excerpt(&evidence.quote, 70)
            )
        }
        _ => finding.reason.to_string(),
    };
    mark(
        tx,
        index,
        finding.verdict.closing_status(),
        Some((NoteKind::Closed, &summary)),
    )?;
    log_about(tx, index, EventKind::Closed, summary)?;
    let entry = &tx.snapshot().board[index];
    let (revision, title) = (entry.task.revision, entry.task.title.clone());
    let close_info = CloseInfo {
        at: tx.now(),
        revision,
        title,
        context: entry.new_context,
        finding,
        as_of: tx.snapshot().records.last(),
    };
    Ok(tx.store().update_task_state(entry.key, |state| {
        (state.close_info, state.requested) = (Some(close_info), None);
    })?)
}

/// Leaves a close to a person, however few others remain beside it.
pub fn hold_close(tx: &Tx, task: TaskKey) -> Result<()> {
    Ok(tx
        .store()
        .update_task_state(task, |state| state.is_close_held = true)?)
}

/// Ends a job whose runs have all ended, and gives its task the marker that it has earned.
pub fn finish(tx: &Observed, task: TaskKey, outcome: &JobOutcome) -> Result<()> {
    let Some(job) = tx.snapshot().jobs.get(&task) else {
        return Ok(());
    };
    let unmerged = record_work_branch(tx, job, outcome)?;
    // Commits show that there was work to do, whatever the last attempt found.
    let mut outcome = JobOutcome {
        kind: unmerged
            .as_ref()
            .map_or(outcome.kind, |_| JobOutcomeKind::Done),
        ..outcome.clone()
    };
    let has_work = job.has_work_to_accept();
    let with_commits = job.branch().filter(|_| job.has_commits());
    if let Some((node, branch)) =
        with_commits.filter(|_| outcome.kind == JobOutcomeKind::PremiseFalse)
    {
        outcome.cause = format!(
            "{} on {node} is not merged, and may be why. {}",
            branch.name, outcome.cause
        );
    }
    let outcome = &outcome;
    end_job(tx, job, outcome)?;
    let (kind, status) = match outcome.kind {
        JobOutcomeKind::Done | JobOutcomeKind::AlreadyDone if unmerged.is_none() => {
            (EventKind::Done, Status::Done)
        }
        JobOutcomeKind::Withdrawn => (EventKind::Stopped, Status::Open),
        _ => (EventKind::NeedsYou, Status::Waiting),
    };
    let message = unmerged.unwrap_or_else(|| outcome.account());
    let event = Event::new(tx.now(), kind, &message).about(task, &job.task_id);
    let note = (status == Status::Waiting).then_some((NoteKind::NeedsYou, message.as_str()));
    let Some(index) = tx.snapshot().board.index_of(task) else {
        // The line may only be missing for a moment. One that comes back with other words is other work.
        let only_revision = tx
            .store()
            .last_revision(task)?
            .filter(|_| status != Status::Open);
        let edit = Edit {
            change: dated_change(tx, status, note),
            from: Status::InProgress,
            only_revision,
        };
        tx.store().save_edit(task, &edit)?;
        return tx.log(event);
    };
    let entry = &tx.snapshot().board[index];
    let is_closed = tx.snapshot().status(entry).is_closed()
        || tx.snapshot().task_state(task).close_info.is_some();
    let has_changed = job
        .runs
        .first()
        .is_some_and(|run| run.params.revision != entry.revision_in_context());
    match outcome.kind {
        _ if is_closed => {}
        JobOutcomeKind::Done if has_changed => {
            let change = if job.revision == entry.task.revision {
                "place"
            } else {
                "words"
            };
            let caveat = format!("finished as it first read; its {change} changed while it ran");
            let (kind, text) = note.map_or((NoteKind::Closed, caveat.clone()), |(kind, text)| {
                (kind, format!("{text}; {caveat}"))
            });
            mark(tx, index, status, Some((kind, &text)))?;
        }
        JobOutcomeKind::AlreadyDone => {
            return close(
                tx,
                index,
                Finding::new(Verdict::Done, DecidedBy::Worker, message),
            );
        }
        JobOutcomeKind::PremiseFalse if tx.policy().close_stale && !has_work => {
            return close(
                tx,
                index,
                Finding::new(Verdict::PremiseFalse, DecidedBy::Worker, message),
            );
        }
        _ => mark(tx, index, status, note)?,
    }
    tx.log(event)
}
