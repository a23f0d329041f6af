//! Decides which stale tasks are closed now.

use chrono::TimeDelta;
use foldhash::HashSet;

use super::{Effect, PendingApproval, Planner, RowAction, approvals::rests_on_export, hold};
use crate::model::{Action, DecidedBy, Status, TaskIx, Time};

/// This many closes are never unusual, however short the list.
const FEW_CLOSES: usize = 5;
/// A bad judge does the same harm in several small batches as in one, so its closes are added up over this long.
const CLOSES_COUNTED_FOR: TimeDelta = TimeDelta::days(1);

#[derive(Default)]
struct CloseCount {
    closes: usize,
    /// The tasks that the judge has answered for, those among them.
    judged: usize,
}

impl Planner<'_> {
    pub(super) fn close(&mut self) {
        self.hold_back();
        self.cascade();
        // Half of a decision, or half of the judges' work, must not close anything.
        let edited_at = self
            .snapshot
            .records
            .last_edited()
            .max(self.gate.last_link_edited_at());
        let (snapshot, mut closed) = (self.snapshot, HashSet::default());
        for at in 0..self.plan.rows.len() {
            let row = &self.plan.rows[at];
            let (task, entry) = (row.task, &snapshot.board[row.task]);
            if row.action != Action::Close || !self.may_act_on(entry.key) {
                continue;
            }
            let finding = row.assessment.finding.clone();
            let cited_probes = finding
                .evidence
                .iter()
                .map(|evidence| evidence.record.as_str());
            let cited_probes =
                cited_probes.filter(|&name| snapshot.probe_answers.contains_key(name));
            let parent_is_cancelled = |at: TaskIx| {
                closed.contains(&at) || snapshot.status(&snapshot.board[at]) == Status::Cancelled
            };
            let is_ripe = match finding.source {
                DecidedBy::Judge => !self.context.judging,
                DecidedBy::Parent => entry.parent().is_some_and(parent_is_cancelled),
                _ => true,
            };
            if is_ripe
                && !self.is_settling(edited_at)
                && self.has_fresh_probe_answers(cited_probes, entry.edited_at)
                && self.has_fresh_sync(None)
            {
                closed.insert(task);
                self.plan.effects.push(Effect::Close { task, finding });
            }
        }
    }

    /// Holds the closes that are a person's to make.
    fn hold_back(&mut self) {
        let count = self.count_closes();
        let is_unusual = count.closes > FEW_CLOSES
            && count.closes as f64 > count.judged as f64 * self.policy.max_close_share;
        for row in self
            .plan
            .rows
            .iter_mut()
            .filter(|row| row.action == Action::Close)
        {
            let entry = &self.snapshot.board[row.task];
            let (id, reason) = (&entry.task.id, &row.reason);
            let was_held = self.snapshot.task_state(entry.key).is_close_held();
            if let Some(blocker) = self.snapshot.blockers.first() {
                row.decide(hold(blocker.to_string()));
            } else if rests_on_export(&self.snapshot.records, &row.assessment.finding) {
                row.decide(hold(format!(
                    "{reason}; a flow exported that decision, so `autopilot approve {id}` must close it"
                )));
                row.needs = Some(PendingApproval::Export);
            } else if !self.policy.close_stale {
                row.decide(hold(format!(
                    "{reason}; `autopilot close {id}` accepts that"
                )));
                row.needs = Some(PendingApproval::Close);
            } else if row.assessment.finding.source == DecidedBy::Judge && (is_unusual || was_held)
            {
                let cause = if is_unusual {
                    format!(
                        "the judge would close {} of {} tasks within a day",
                        count.closes, count.judged
                    )
                } else {
                    "the judge would have closed it with unusually many others".to_owned()
                };
                row.decide(hold(format!(
                    "{reason}; {cause}; `autopilot approve --batch` allows it"
                )));
                row.needs = Some(PendingApproval::Close);
                // While the judges are at work, the count may yet turn out to be usual.
                if !was_held && !self.context.judging {
                    self.plan
                        .effects
                        .push(Effect::HoldClose { task: entry.key });
                }
            }
        }
    }

    /// The closes that the judge wants now, and those that it has lately made on its own word.
    fn count_closes(&self) -> CloseCount {
        let by_judge = || {
            self.plan
                .rows
                .iter()
                .filter(|row| row.assessment.finding.source == DecidedBy::Judge)
        };
        let wanted = by_judge().filter(|row| row.action == Action::Close).count();
        if wanted == 0 {
            return CloseCount::default();
        }
        let judged = by_judge()
            .filter(|row| !row.assessment.awaits_judge)
            .count();
        let made = self.recent_closes();
        CloseCount {
            closes: wanted + made,
            judged: judged + made,
        }
    }

    /// A person who approves a held close has seen what the judge was doing, so the count begins again there.
    fn recent_closes(&self) -> usize {
        let task_states = self
            .snapshot
            .board
            .entries()
            .iter()
            .map(|entry| self.snapshot.task_state(entry.key));
        let close_infos =
            task_states.filter_map(|state| Some((state.close_info()?, state.is_close_held())));
        let close_infos =
            close_infos.filter(|(close_info, _)| close_info.finding.source == DecidedBy::Judge);
        let approvals = close_infos
            .clone()
            .filter(|&(_, was_held)| was_held)
            .map(|(close_info, _)| close_info.at);
        let since = approvals.fold(self.now - CLOSES_COUNTED_FOR, Time::max);
        close_infos
            .filter(|(close_info, _)| close_info.at > since)
            .count()
    }

    /// A subtask shares the fate of a stale parent. Parents come first, so one walk reaches every depth.
    fn cascade(&mut self) {
        let mut stale = foldhash::HashMap::default();
        for row in &mut self.plan.rows {
            let entry = &self.snapshot.board[row.task];
            let may_follow = row.action != Action::Skip
                && entry.task.attributes.hold.is_none()
                && self.snapshot.status(entry).is_open()
                && !self.snapshot.jobs.contains_key(&entry.key)
                && !row.assessment.finding.verdict.is_stale();
            if may_follow
                && let Some(parent) = entry.parent()
                && let Some(&(status, action)) = stale.get(&parent)
                && let Some(finding) = self.gate.orphaned_by(entry, parent)
            {
                if (status, action) == (Status::Cancelled, Action::Close) {
                    row.decide(RowAction(Action::Close, finding.reason.clone()));
                    row.assessment.finding = finding;
                } else {
                    row.decide(hold(format!(
                        "its parent {} is stale",
                        self.snapshot.board[parent].task.id
                    )));
                    stale.insert(row.task, (status, Action::Hold));
                }
            }
            if row.assessment.finding.verdict.is_stale() {
                stale.insert(
                    row.task,
                    (row.assessment.finding.verdict.closing_status(), row.action),
                );
            }
        }
        self.candidates
            .retain(|&super::placement::Candidate { row, .. }| {
                let row = &self.plan.rows[row];
                !stale.contains_key(&row.task)
                    || self
                        .snapshot
                        .jobs
                        .contains_key(&self.snapshot.board[row.task].key)
            });
    }
}
