//! Records a decision and shows what it kills.

use std::time::Duration;

use serde::Serialize;

use super::{Progress, TaskView, explain, scan, words::writable};
use crate::{
    model::{Action, Evidence, Usage, Verdict},
    pass::{Carried, Result, Session, is_daemon_running, wake_daemon, write_decision},
};

const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize)]
pub struct Decided {
    pub file: String,
    /// The tasks that it closes or casts doubt on.
    pub tasks: Vec<TaskView>,
    /// How many open tasks no judge has compared it with.
    pub unchecked: usize,
    pub judge: Usage,
}

pub async fn decide(session: &mut Session, text: &str, progress: &mut dyn FnMut(Progress)) -> Result<Decided> {
    let text = writable("a decision", text)?;
    let (file, records) =
        session.look(|session| session.require_tasks().and_then(|()| write_decision(session, &text, |_| true)))?;
    wake_daemon(&session.paths);
    // A running daemon asks the same questions, and they should be paid for once.
    while is_daemon_running(&session.paths) && session.look(|session| Ok(is_being_judged(session)))? {
        tokio::time::sleep(POLL).await;
    }
    let report = scan(session, progress).await?;
    let cites_it = |evidence: &[Evidence]| {
        evidence.iter().any(|evidence| {
            session.snapshot.log.get(evidence.revision).is_some_and(|logged| {
                logged.record.file == file.as_str().into() && records.contains(&logged.record.digest())
            })
        })
    };
    let unchecked =
        report.tasks.iter().filter(|task| task.verdict == Verdict::Unchecked && task.action != Action::Skip).count();
    let mut tasks: Vec<_> =
        report.tasks.into_iter().filter(|task| task.verdict.is_adverse() && cites_it(&task.evidence)).collect();
    let snapshot = &session.snapshot;
    let closed = snapshot.board.entries().iter().enumerate().filter(|(_, entry)| {
        !snapshot.jobs.contains_key(&entry.key)
            && snapshot.standing(entry.key).closure.as_ref().is_some_and(|closure| cites_it(&closure.finding.evidence))
    });
    tasks.extend(closed.map(|(index, _)| TaskView { action: Action::Close, ..explain(session, index) }));
    Ok(Decided { file, tasks, unchecked, judge: report.judge })
}

/// Whether a task that has been judged before is still behind, with nothing in the judges' way.
fn is_being_judged(session: &Session) -> bool {
    session.plan(&Carried::default()).rows.iter().any(|row| {
        let key = session.snapshot.board[row.task].key;
        row.assessment.awaits_judge
            && session.snapshot.memories.contains_key(&key)
            && session.snapshot.setbacks.of(key).is_none()
    })
}
