//! Logs a condition that lasts from pass to pass only once, when it begins.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use crate::{
    model::{Action, Diagnostic, Event, EventKind, TaskKey, Verdict},
    plan::{Need, PendingApproval, Plan, Row},
    session::{Error, Observed, Result, Session, diagnostics, log_about},
};

/// A broken file can have a problem on every line, which would drown the log.
const MOST_DIAGNOSTICS_IN_A_PASS: usize = 20;

/// Whoever shows the daemon's work as it happens.
pub trait Listener {
    fn event(&mut self, event: &Event);

    /// A dry run has come to a new conclusion about a task.
    fn would(&mut self, task_id: &str, row: &Row);

    /// The session has taken up a new config.
    fn reconfigured(&mut self, _: &mut Session) -> Result<()> {
        Ok(())
    }
}

/// What has been logged, and is still so.
#[derive(Default)]
pub(super) struct LogOnce {
    diagnostics: HashSet<DiagnosticKey>,
    conclusions: HashMap<TaskKey, Conclusion>,
    pass_failure: String,
}

/// A diagnostic without its line, since a problem that only moves down the file is the same
/// problem.
#[derive(PartialEq, Eq, Hash)]
struct DiagnosticKey {
    file: Arc<str>,
    message: String,
}

impl DiagnosticKey {
    fn of(diagnostic: &Diagnostic) -> Self {
        Self {
            file: diagnostic.file.clone(),
            message: diagnostic.message.clone(),
        }
    }
}

/// The part of a task's row whose change is worth telling.
#[derive(Clone, Copy, PartialEq)]
struct Conclusion {
    action: Action,
    verdict: Verdict,
}

impl LogOnce {
    pub fn log_failed_pass(&mut self, error: &Error) {
        let failure = error.to_string();
        if failure != self.pass_failure {
            tracing::error!("{failure}");
            self.pass_failure = failure;
        }
    }

    pub fn log_new_diagnostics(&mut self, tx: &Observed) -> Result<()> {
        let current = diagnostics(tx);
        let current_keys = current.iter().map(DiagnosticKey::of).collect();
        let logged = std::mem::replace(&mut self.diagnostics, current_keys);
        let new = current
            .iter()
            .filter(|diagnostic| !logged.contains(&DiagnosticKey::of(diagnostic)));
        for diagnostic in new.take(MOST_DIAGNOSTICS_IN_A_PASS) {
            tx.log(Event::new(
                tx.now(),
                EventKind::Trouble,
                diagnostic.to_string(),
            ))?;
        }
        Ok(())
    }

    /// Logs each task that has newly come to need a person.
    pub fn log_new_needs(&mut self, tx: &Observed, plan: &Plan) -> Result<()> {
        let snapshot = tx.snapshot();
        let logged = std::mem::take(&mut self.conclusions);
        for row in &plan.rows {
            let key = snapshot.board[row.task].key;
            // A new decision leaves every task unchecked for a moment, which ends no need.
            if row.assessment.awaits_judge
                && let Some(&conclusion) = logged.get(&key)
            {
                self.conclusions.insert(key, conclusion);
                continue;
            }
            // A blocker holds every task, and has been logged once as a diagnostic.
            if !snapshot.blockers.is_empty() || !row.need(snapshot).is_some_and(is_untold) {
                continue;
            }
            let verdict = row.assessment.finding.verdict;
            let conclusion = Conclusion {
                action: row.action,
                verdict: if verdict.is_adverse() {
                    verdict
                } else {
                    Verdict::Fresh
                },
            };
            self.conclusions.insert(key, conclusion);
            if logged.get(&key) != Some(&conclusion) {
                log_about(tx, row.task, EventKind::NeedsYou, row.reason.clone())?;
            }
        }
        Ok(())
    }

    /// Shows a dry run's listener each task whose action or verdict has changed.
    pub fn show_new_conclusions(
        &mut self,
        session: &Session,
        plan: &Plan,
        listener: &mut dyn Listener,
    ) {
        let shown = std::mem::take(&mut self.conclusions);
        for row in &plan.rows {
            let entry = &session.snapshot().board[row.task];
            let conclusion = Conclusion {
                action: row.action,
                verdict: row.assessment.finding.verdict,
            };
            self.conclusions.insert(entry.key, conclusion);
            if shown.get(&entry.key) != Some(&conclusion) {
                listener.would(&entry.task.id, row);
            }
        }
    }
}

/// Whether a person would not otherwise know of this need. A job logs what it leaves when it ends,
/// and a marker is a person's own doing.
fn is_untold(need: Need) -> bool {
    match need {
        Need::Approval(approval) => approval != PendingApproval::Work,
        Need::Doubt
        | Need::Clarification
        | Need::DoubtAfterJob
        | Need::OldClaim
        | Need::OpenAgain
        | Need::AfterCancelled(_) => true,
        Need::Answer
        | Need::Review
        | Need::Failure
        | Need::Stopped
        | Need::FalsePremise
        | Need::Marked => false,
    }
}
