//! Records a decision and shows what it kills, or only shows what it would kill.

use std::{collections::BTreeMap, time::Duration};

use foldhash::HashMap;
use serde::Serialize;

use super::validate::writable;
use crate::{
    clock,
    config::{Config, Paths},
    execute::write_decision,
    model::{Action, DecidedBy, Evidence, Finding, TaskIx, Usage, Verdict},
    ops::{ScanProgress, TaskView, rows::closed_row, scan},
    plan::Row,
    session::{
        Error, PlannerState, Result, Session, SessionMode, is_daemon_running, require_tasks,
        wake_daemon,
    },
    store::Store,
};

const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize)]
pub struct Decided {
    pub file: String,
    /// The tasks that it closes or casts doubt on, with their subtasks, in file order.
    pub tasks: Vec<TaskView>,
    /// How many open tasks no judge has compared it with.
    pub unchecked: usize,
    /// Why not, such as a judge's failure. While there is a reason, `tasks` may be incomplete.
    pub unchecked_because: Option<String>,
    pub judge: Usage,
}

pub async fn decide(
    session: &mut Session,
    text: &str,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<Decided> {
    let text = writable("a decision", text)?;
    let (file, records) = session.observe_and_write(|tx| {
        require_tasks(tx).and_then(|()| write_decision(tx, &text, |_| true))
    })?;
    wake_daemon(session.paths());
    // A running daemon asks the same questions, and they should be paid for once.
    while is_daemon_running(session.paths())
        && session.observe_and_write(|tx| Ok(is_being_judged(tx)))?
    {
        tokio::time::sleep(POLL).await;
    }
    let report = scan(session, progress).await?;
    let cites_it = |evidence: &[Evidence]| {
        evidence.iter().any(|evidence| {
            session
                .snapshot()
                .records
                .get(evidence.revision)
                .is_some_and(|numbered| {
                    numbered.record.file == file.as_str().into()
                        && records.contains(&numbered.record.digest())
                })
        })
    };
    let rows = session.plan(&PlannerState::default()).rows;
    let stopped = stopped_by(session, &rows, cites_it);
    let mut unchecked = rows
        .iter()
        .filter(|row| is_unchecked(row) && !stopped.contains_key(&row.task))
        .peekable();
    let unchecked_because = unchecked.peek().map(|row| why_unchecked(session, row));
    let unchecked = unchecked.count();
    Ok(Decided {
        file,
        tasks: stopped.into_values().collect(),
        unchecked,
        unchecked_because,
        judge: report.judge,
    })
}

/// By place on the board: the tasks that a decision is cited against, and the subtasks that share their fate.
///
/// A running daemon may have closed any of them already.
fn stopped_by(
    session: &Session,
    rows: &[Row],
    cites_it: impl Fn(&[Evidence]) -> bool,
) -> BTreeMap<TaskIx, TaskView> {
    let snapshot = session.snapshot();
    let rows: HashMap<_, _> = rows.iter().map(|row| (row.task, row)).collect();
    let mut stopped = BTreeMap::new();
    // Parents come first, so one walk reaches every depth.
    for (index, entry) in snapshot.board.iter() {
        let is_parent_stopped = entry
            .parent()
            .is_some_and(|parent| stopped.contains_key(&parent));
        let is_its_doing = |finding: &Finding| {
            finding.verdict.is_adverse()
                && (cites_it(&finding.evidence)
                    || (is_parent_stopped && finding.source == DecidedBy::Parent))
        };
        if let Some(&row) = rows.get(&index) {
            let has_own_hold = entry.task.attributes.hold.is_some() || row.need(snapshot).is_some();
            let is_held_with_parent =
                is_parent_stopped && row.action == Action::Hold && !has_own_hold;
            if is_its_doing(&row.assessment.finding) || is_held_with_parent {
                stopped.insert(index, TaskView::of(&snapshot.board, row.clone()));
            }
        } else if snapshot
            .task_state(entry.key)
            .close_info()
            .is_some_and(|close_info| is_its_doing(&close_info.finding))
        {
            let view = TaskView::of(&snapshot.board, closed_row(session, index));
            stopped.insert(
                index,
                TaskView {
                    action: Action::Close,
                    ..view
                },
            );
        }
    }
    stopped
}

fn is_unchecked(row: &Row) -> bool {
    row.assessment.finding.verdict == Verdict::Unchecked && row.action != Action::Skip
}

fn why_unchecked(session: &Session, row: &Row) -> String {
    let backoff = session
        .snapshot()
        .judge_backoffs
        .of(session.snapshot().board[row.task].key);
    match backoff.filter(|_| row.assessment.awaits_judge) {
        Some(backoff) => backoff.cause.clone(),
        None => row.assessment.finding.reason.to_string(),
    }
}

/// Whether a task that has been judged before is still behind, with nothing in the judges' way.
fn is_being_judged(session: &Session) -> bool {
    session
        .plan(&PlannerState::default())
        .rows
        .iter()
        .any(|row| {
            let key = session.snapshot().board[row.task].key;
            row.assessment.awaits_judge
                && session.snapshot().verdict_caches.contains_key(&key)
                && session.snapshot().judge_backoffs.of(key).is_none()
        })
}

/// Makes the decision for real, but in a scratch log and a scratch copy of the store. Only its cost is kept.
pub async fn preview(session: &mut Session, text: &str) -> Result<Decided> {
    let state = &session.paths().state;
    let scratch = tempfile::Builder::new()
        .prefix("preview-")
        .tempdir_in(state)
        .map_err(Error::io(state))?;
    session.store().copy_into(scratch.path())?;
    let log = scratch.path().join("preview");
    std::fs::create_dir(&log).map_err(Error::io(&log))?;
    let mut config = Config::parse(session.config().source.clone())?;
    config
        .files
        .decisions
        .insert(0, log.to_string_lossy().into_owned());
    let paths = Paths {
        state: scratch.path().into(),
        ..session.paths().clone()
    };
    let mut trial = Session::new(
        paths,
        config,
        Store::open(scratch.path())?.into(),
        SessionMode::Immediate,
    );

    let mut decided = decide(&mut trial, text, &mut |_| {}).await?;
    if decided.judge.calls > 0 {
        session.write(|tx| Ok(tx.store().add_usage(clock::day(tx.now()), decided.judge)?))?;
    }
    let scratch_name = std::mem::take(&mut decided.file);
    for task in &mut decided.tasks {
        for evidence in task
            .evidence
            .iter_mut()
            .filter(|evidence| *evidence.file == *scratch_name)
        {
            task.reason = task
                .reason
                .replace(&evidence.record, "this decision")
                .into();
            (evidence.record, evidence.file) = ("this decision".into(), "".into());
        }
    }
    Ok(decided)
}
