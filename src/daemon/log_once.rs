//! Tells of what stays true from pass to pass only when it begins.

use foldhash::{HashMap, HashSet};

use super::LoopOptions;
use crate::{
    model::{Action, Diagnostic, Event, EventKind, TaskKey, Verdict},
    plan::{Need, PendingApproval, Plan, Row},
    session::{Observed, Result, Session, diagnostics, log_about},
};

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

#[derive(Default)]
pub(super) struct LogOnce {
    diagnostics: HashSet<(std::sync::Arc<str>, String)>,
    rows: HashMap<TaskKey, (Action, Verdict)>,
    failure: String,
}

impl LogOnce {
    pub fn is_new_failure(&mut self, failure: String) -> bool {
        std::mem::replace(&mut self.failure, failure.clone()) != failure
    }

    pub fn tell(
        &mut self,
        tx: &Observed,
        plan: &Plan,
        options: LoopOptions,
        listener: &mut dyn Listener,
    ) -> Result<()> {
        // `--once` ends with a report of all that is left.
        if options.once {
            return Ok(());
        }
        // A problem that only moves down the file is the same problem.
        let sign = |diagnostic: &Diagnostic| (diagnostic.file.clone(), diagnostic.message.clone());
        let diagnostics = diagnostics(tx);
        let told = std::mem::replace(
            &mut self.diagnostics,
            diagnostics.iter().map(sign).collect(),
        );
        for diagnostic in diagnostics
            .iter()
            .filter(|diagnostic| !told.contains(&sign(diagnostic)))
            .take(20)
        {
            tx.log(Event::new(
                tx.now(),
                EventKind::Trouble,
                diagnostic.to_string(),
            ))?;
        }

        let told = std::mem::take(&mut self.rows);
        for row in &plan.rows {
            let (entry, verdict) = (
                &tx.snapshot().board[row.task],
                row.assessment.finding.verdict,
            );
            // Each new decision unchecks every task for a moment, which ends nothing that has been told.
            if let Some(&sign) = told
                .get(&entry.key)
                .filter(|_| row.assessment.awaits_judge && !options.dry_run)
            {
                self.rows.insert(entry.key, sign);
                continue;
            }
            let sign = (
                row.action,
                if options.dry_run || verdict.is_adverse() {
                    verdict
                } else {
                    Verdict::Fresh
                },
            );
            let needs_a_person = row.need(tx.snapshot()).is_some_and(is_untold);
            // What holds every task has been told once, above.
            let is_news = options.dry_run || (needs_a_person && tx.snapshot().blockers.is_empty());
            if !is_news {
                continue;
            }
            self.rows.insert(entry.key, sign);
            match told.get(&entry.key) {
                Some(told) if *told == sign => {}
                _ if options.dry_run => listener.would(&entry.task.id, row),
                _ => log_about(tx, row.task, EventKind::NeedsYou, row.reason.clone())?,
            }
        }
        Ok(())
    }
}

/// A job tells of what it leaves when it ends, and a marker is a person's own doing.
fn is_untold(need: Need) -> bool {
    match need {
        Need::Approval(approval) => approval != PendingApproval::Work,
        Need::Doubt | Need::DoubtAfterJob | Need::OldClaim | Need::OpenAgain => true,
        Need::Answer
        | Need::Review
        | Need::Failure
        | Need::Stopped
        | Need::FalsePremise
        | Need::Marked => false,
    }
}
