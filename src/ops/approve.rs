//! Allows or refuses what a task is waiting for.

use super::{
    Done, advice, inbox,
    steer::{close_for_user, refuse, steer, steer_one},
    token,
    why::row,
};
use crate::{
    model::{Digest, Ending, EndingKind, EventKind, Finding, Grant, Source, Verdict, text::counted},
    pass::{Carried, Result, Session, export_accepted},
    plan::{Approval, Row},
};

/// Allows what a task is waiting for: its start, one run of a step, or its close.
///
/// With `seen`, the token of an inbox item, it refuses if the matter has changed since.
pub fn approve(session: &mut Session, id: &str, seen: Option<&str>) -> Result<Done> {
    steer_one(session, id, seen, |session, index, id| {
        let row = row(session, index);
        match row.needs {
            Some(Approval::Start) => {
                grant(session, index, session.snapshot.board[index].revision_in_context())?;
                Ok(format!("{id} may start once, as it reads now"))
            }
            Some(Approval::Step { subject, .. }) => {
                grant(session, index, subject)?;
                Ok(format!("the step of {id} may run once, on its inputs as they are now"))
            }
            Some(Approval::Work) => {
                let work = session.snapshot.unmerged(&session.snapshot.board[index]);
                let stays = work.is_some_and(|work| work.has_branch() && work.branch.has_change());
                export_accepted(session, index)?;
                session.accept_work(index, "you approved its work")?;
                Ok(format!("{id} is done{}", if stays { "; its branch stays until it is merged" } else { "" }))
            }
            Some(Approval::Close | Approval::Export) => close_for_user(session, index, row.assessment.finding),
            None => refuse_unasked(session, &row, id),
        }
    })
}

fn refuse_unasked(session: &Session, row: &Row, id: &str) -> Result<String> {
    let advice = advice::for_row(session, row)?.map(|advice| format!(". Next: {advice}")).unwrap_or_default();
    refuse(format!("{id} is not waiting for approval: {}{advice}", row.reason))
}

fn grant(session: &mut Session, index: usize, subject: Digest) -> Result<()> {
    let (now, until) = (session.now, session.now + session.config.approval.expires);
    session.store.update_standing(session.snapshot.board[index].key, |standing| {
        standing.approved.retain(|grant| grant.until > now);
        standing.approved.push(Grant { subject, given: now, until });
    })?;
    session.log_about(index, EventKind::Command, "approved")
}

/// Refuses what a task is waiting for. One that was to start is closed, a job that was to run a step is stopped,
/// and a task that was to be closed is kept. `seen` is as for [`approve`].
pub fn reject(session: &mut Session, id: &str, reason: Option<&str>, seen: Option<&str>) -> Result<Done> {
    steer_one(session, id, seen, |session, index, id| {
        let (row, key) = (row(session, index), session.snapshot.board[index].key);
        let objection = reason.filter(|reason| !reason.trim().is_empty());
        let reason = reason.map_or("you rejected it".to_owned(), |reason| format!("you rejected it: {reason}"));
        match row.needs {
            Some(Approval::Step { .. }) if session.snapshot.jobs.contains_key(&key) => {
                session.store.stop_job(key, &Ending::new(EndingKind::Cancelled, &reason))?;
                session.log_about(index, EventKind::Command, reason)?;
                Ok(format!("{id} is being stopped; `autopilot recover {id}` goes on from where it stands"))
            }
            Some(Approval::Start | Approval::Step { .. }) => {
                close_for_user(session, index, Finding::new(Verdict::Superseded, Source::Person, reason))
            }
            Some(Approval::Work) => match objection {
                Some(objection) => {
                    session.send_back(index, objection).map(|()| format!("{id} goes back to its worker"))
                }
                None => refuse(format!("say what to change with --reason, or drop it with `autopilot close {id}`")),
            },
            Some(Approval::Close | Approval::Export) => session.keep(index).map(|_| format!("{id} is kept")),
            None => refuse_unasked(session, &row, id),
        }
    })
}

/// Makes all the closes that were held, except those that rest on an exported decision.
///
/// With `seen`, the inbox's batch token, it refuses unless they are exactly those that the inbox listed.
pub fn approve_batch(session: &mut Session, seen: Option<&str>) -> Result<Done> {
    steer(session, |session| {
        let rows = session.plan(&Carried::default()).rows;
        let batch = inbox::held_closes(&rows);
        if batch.is_empty() {
            return refuse("no closes are waiting for approval".into());
        }
        if let Some(seen) = seen {
            token::require_same("the batch", token::of_batch(session, &batch)?, seen)?;
        }
        batch.iter().try_for_each(|row| session.close(row.task, row.assessment.finding.clone()))?;
        let message = format!("closed {}; `autopilot keep --batch` undoes that", counted(batch.len(), "task"));
        Ok((message, batch.iter().map(|row| row.task).collect()))
    })
}
