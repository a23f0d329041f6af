//! Records a decision, and shows what it kills.

use std::{collections::BTreeMap, time::Duration};

use foldhash::{HashMap, HashSet};
use serde::Serialize;

use super::{
    share::{catch_up, share},
    validate::writable,
};
use crate::{
    execute::write_decision,
    model::{
        Action, Addition, DecidedBy, Digest, Evidence, Finding, TaskIx, Usage, Verdict,
        text::{counted, has_private_tag},
    },
    ops::{ScanProgress, ScanReport, TaskView, query::inbox, rows::closed_row, scan, token},
    plan::Row,
    session::{
        Observed, PlannerState, Result, Session, is_daemon_running, require_tasks, wake_daemon,
    },
    sync,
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
    /// How many of its closes wait for a person's approval.
    pub held_closes: usize,
    /// For `approve --batch`, which makes `batch_size` closes: these, and any that were held before.
    pub batch_token: Option<Digest>,
    pub batch_size: usize,
    pub judge: Usage,
}

impl Decided {
    /// Says what it kills, and what is not yet known or done.
    pub fn sentences(&self) -> Vec<String> {
        let is_incomplete = self.unchecked > 0;
        let mut sentences = vec![if is_incomplete && self.tasks.is_empty() {
            "What it kills is not known.".to_owned()
        } else {
            let stale = self.tasks.iter().filter(|it| it.verdict.is_stale()).count();
            let doubted = self.tasks.len() - stale;
            let at_least = if is_incomplete { "at least " } else { "" };
            let killed = counted(stale, "task");
            format!("It kills {at_least}{killed}, and casts doubt on {doubted}.")
        }];
        if self.held_closes > 0 {
            let held = counted(self.held_closes, "task");
            sentences.push(format!("Closing {held} needs your approval, in the inbox."));
        }
        if let Some(cause) = &self.unchecked_because {
            let unchecked = counted(self.unchecked, "open task");
            sentences.push(format!(
                "No judge has compared it with {unchecked}: {cause}"
            ));
        }
        sentences
    }
}

pub async fn decide(
    session: &mut Session,
    text: &str,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<Decided> {
    let text = writable("a decision", text)?;
    let is_reachable = catch_up(session).await?;
    let (file, records) = session.observe_and_write(|tx| record_decision(tx, &text))?;
    if is_reachable {
        share(session).await?;
    }
    let report = gate_new_records(session, progress).await?;
    let is_this_decision = |evidence: &Evidence| {
        let cited = session.snapshot().records.get(evidence.revision);
        cited.is_some_and(|cited| {
            *cited.record.file == *file && records.contains(&cited.record.digest())
        })
    };
    let rows = session.plan(&PlannerState::default()).rows;
    let stopped = stopped_by(session, &rows, is_this_decision);
    let unchecked: Vec<_> = rows
        .iter()
        .filter(|row| is_unchecked(row) && !stopped.contains_key(&row.task))
        .collect();
    let unchecked_because = unchecked.first().map(|row| why_unchecked(session, row));
    let held = inbox::held_closes(&rows);
    let held_closes = held.iter().filter(|row| stopped.contains_key(&row.task));
    let held_closes = held_closes.count();
    Ok(Decided {
        held_closes,
        batch_size: held.len(),
        batch_token: (held_closes > 0)
            .then(|| token::of_batch(session, &held))
            .transpose()?,
        file,
        tasks: stopped.into_values().collect(),
        unchecked: unchecked.len(),
        unchecked_because,
        judge: report.judge,
    })
}

/// Returns the name of the file, and the digests of the new records.
pub(super) fn record_decision(tx: &mut Observed, text: &str) -> Result<(String, HashSet<Digest>)> {
    require_tasks(tx)?;
    let written = write_decision(tx, text, |_| true)?;
    if !has_private_tag(text) {
        sync::queue_addition(tx, Addition::decision(&written.file, written.text))?;
    }
    Ok((written.file, written.records))
}

/// Has every open task read against the records that a command has just added.
pub(super) async fn gate_new_records(
    session: &mut Session,
    progress: &mut dyn FnMut(ScanProgress),
) -> Result<ScanReport> {
    wake_daemon(session.paths());
    wait_for_daemon(session).await?;
    scan(session, progress).await
}

/// Lets a running daemon finish judging. It asks the same questions, which should be paid for once.
async fn wait_for_daemon(session: &mut Session) -> Result<()> {
    while is_daemon_running(session.paths()) {
        let is_judging = session.observe_and_write(|tx| Ok(is_being_judged(tx)))?;
        if !is_judging {
            break;
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(())
}

/// Finds the tasks that a decision is cited against, and the subtasks that are closed or held with
/// them.
///
/// A running daemon may have closed any of them already.
fn stopped_by(
    session: &Session,
    rows: &[Row],
    is_this_decision: impl Fn(&Evidence) -> bool,
) -> BTreeMap<TaskIx, TaskView> {
    let snapshot = session.snapshot();
    let rows: HashMap<_, _> = rows.iter().map(|row| (row.task, row)).collect();
    let mut stopped = BTreeMap::new();
    // Parents come first, so one walk reaches every depth.
    for (index, entry) in snapshot.board.iter() {
        let is_parent_stopped = entry
            .parent()
            .is_some_and(|parent| stopped.contains_key(&parent));
        let follows_from_decision = |finding: &Finding| {
            finding.verdict.is_adverse()
                && (finding.evidence.iter().any(&is_this_decision)
                    || (is_parent_stopped && finding.source == DecidedBy::Parent))
        };
        if let Some(&row) = rows.get(&index) {
            let has_own_hold = entry.task.attributes.hold.is_some() || row.need(snapshot).is_some();
            let is_held_with_parent =
                is_parent_stopped && row.action == Action::Hold && !has_own_hold;
            if follows_from_decision(&row.assessment.finding) || is_held_with_parent {
                stopped.insert(index, TaskView::of(&snapshot.board, row.clone()));
            }
        } else if snapshot
            .task_state(entry.key)
            .close_info()
            .is_some_and(|close_info| follows_from_decision(&close_info.finding))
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

pub(super) fn is_unchecked(row: &Row) -> bool {
    row.assessment.finding.verdict == Verdict::Unchecked && row.action != Action::Skip
}

fn why_unchecked(session: &Session, row: &Row) -> String {
    let backoff = session
        .snapshot()
        .judge_backoffs
        .of(session.snapshot().board[row.task].key);
    let reason = &row.assessment.finding.reason;
    match backoff {
        Some(backoff) if row.assessment.awaits_judge => backoff.cause.clone(),
        _ if !reason.is_empty() => reason.to_string(),
        _ if session.policy().gate.panel.is_none() => "no judge is configured".into(),
        _ => "the judge has not been asked yet".into(),
    }
}

/// Whether a task that has been judged before awaits a judge that is not backing off.
fn is_being_judged(session: &Session) -> bool {
    if session.snapshot().judge_backoffs.backlog.is_some() {
        return false;
    }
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
