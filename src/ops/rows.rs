//! Gives any task its row of the plan, whether the task is open or closed.

use crate::{
    clock,
    gate::Assessment,
    model::{Action, DecidedBy, Finding, Status, TaskIx, Verdict},
    plan::Row,
    session::Session,
};

/// A task's row in the plan. A closed task has none, so it gets one that says how it ended.
pub(super) fn row(session: &Session, index: TaskIx) -> Row {
    let planned = session
        .plan_for_views()
        .rows
        .iter()
        .find(|row| row.task == index)
        .cloned();
    planned.unwrap_or_else(|| closed_row(session, index))
}

/// Makes up a row for a closed task, which says how the task ended.
pub(super) fn closed_row(session: &Session, index: TaskIx) -> Row {
    let snapshot = session.snapshot();
    let entry = &snapshot.board[index];
    let state = snapshot.task_state(entry.key);
    let (finding, reason) = match (state.close_info(), snapshot.status(entry), state.last_job()) {
        (Some(close_info), ..) => {
            let day = clock::day(close_info.at);
            let id = &entry.task.id;
            (
                close_info.finding.clone(),
                format!("closed on {day}; `autopilot keep {id}` undoes that"),
            )
        }
        (_, Status::Done, Some(job)) => (
            Finding::new(Verdict::Done, DecidedBy::Worker, ""),
            format!("its job ended on {}", job.day),
        ),
        (_, Status::Done, None) => (
            Finding::new(Verdict::Done, DecidedBy::Person, ""),
            "it is ticked".into(),
        ),
        _ => (
            Finding::new(Verdict::Superseded, DecidedBy::Person, ""),
            "it is cancelled, or has moved".into(),
        ),
    };
    let verdict_cache = snapshot.verdict_caches.get(&entry.key);
    let assessment = Assessment {
        finding,
        coverage: snapshot.coverage(entry, verdict_cache),
        ..Assessment::default()
    };
    Row {
        task: index,
        assessment,
        action: Action::Skip,
        reason: reason.into(),
        pending_approval: None,
        is_open_again: false,
        next_on: None,
    }
}
