//! Decides which stale tasks are closed now.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};

use super::{Effect, PendingApproval, Planner, RowAction, approvals::rests_on_export, hold};
use crate::model::{Action, DecidedBy, Status, TaskIx};

/// This many closes are never unusual, however short the list.
const FEW_CLOSES: usize = 5;
/// A bad judge does the same harm in several small batches as in one, so its closes are added up
/// over this long.
const CLOSES_COUNTED_FOR: TimeDelta = TimeDelta::days(1);

/// How much the judge has closed within a day, or wants to.
#[derive(Default)]
struct CloseCount {
    closes: usize,
    /// The tasks that the judge has answered for, which include those closes.
    judged: usize,
}

/// What is to become of a stale task, which its subtasks share.
#[derive(Clone, Copy, PartialEq)]
enum StaleParent {
    /// It is being closed as cancelled, and its subtasks with it.
    Cancelled,
    /// It is found to be done, or its close is held. Its subtasks are held.
    Other,
}

impl Planner<'_> {
    /// Plans the closes of the rows that triage has found stale, and of their subtasks.
    pub(super) fn close(&mut self) {
        self.hold_closes_for_a_person();
        self.extend_to_subtasks();
        let snapshot = self.snapshot;
        let mut closed = HashSet::default();
        for at in 0..self.plan.rows.len() {
            let row = &self.plan.rows[at];
            let task = row.task;
            let entry = &snapshot.board[task];
            if row.action != Action::Close || !self.may_act_on(entry.key) {
                continue;
            }
            let finding = row.assessment.finding.clone();
            let is_cancelled = |parent: TaskIx| {
                closed.contains(&parent)
                    || snapshot.status(&snapshot.board[parent]) == Status::Cancelled
            };
            let is_final = match finding.source {
                // These closes wait until the judges have finished, since their later answers may
                // make the number of closes unusual.
                DecidedBy::Judge => !self.context.judging && !row.assessment.awaits_code,
                DecidedBy::Parent => entry.parent().is_some_and(is_cancelled),
                _ => true,
            };
            if !is_final {
                continue;
            }
            if let Some(delay) = self.close_delay(entry, &finding) {
                self.wait_for(delay);
                continue;
            }
            closed.insert(task);
            self.plan.effects.push(Effect::Close { task, finding });
        }
    }

    /// Holds the closes that are a person's to make.
    fn hold_closes_for_a_person(&mut self) {
        let count = self.count_closes();
        let is_unusual = count.closes > FEW_CLOSES
            && count.closes as f64 > count.judged as f64 * self.policy.max_close_share;
        for row in &mut self.plan.rows {
            if row.action != Action::Close {
                continue;
            }
            if let Some(blocker) = self.snapshot.blockers.first() {
                row.set_action(hold(blocker.to_string()));
                continue;
            }
            let entry = &self.snapshot.board[row.task];
            let id = &entry.task.id;
            let finding = &row.assessment.finding;
            let was_held = self.snapshot.task_state(entry.key).is_close_held();
            let advice = if rests_on_export(&self.snapshot.records, finding) {
                row.pending_approval = Some(PendingApproval::Export);
                format!("a flow exported that decision, so `autopilot approve {id}` must close it")
            } else if !self.policy.close_stale {
                row.pending_approval = Some(PendingApproval::Close);
                format!("`autopilot close {id}` accepts that")
            } else if finding.source == DecidedBy::Judge && (is_unusual || was_held) {
                row.pending_approval = Some(PendingApproval::Close);
                // While the judges are at work, the count may yet turn out to be usual.
                if !was_held && !self.context.judging {
                    self.plan
                        .effects
                        .push(Effect::HoldClose { task: entry.key });
                }
                let cause = if is_unusual {
                    let CloseCount { closes, judged } = count;
                    format!("the judge would close {closes} of {judged} tasks within a day")
                } else {
                    "the judge would have closed it with unusually many others".to_owned()
                };
                format!("{cause}; `autopilot approve --batch` allows it")
            } else {
                continue;
            };
            row.set_action(hold(format!("{}; {advice}", row.reason)));
        }
    }

    /// Counts the closes that the judge wants now, and those that it has lately made on its own
    /// word.
    fn count_closes(&self) -> CloseCount {
        let rows = self.plan.rows.iter();
        let by_judge = rows.filter(|row| row.assessment.finding.source == DecidedBy::Judge);
        if !by_judge.clone().any(|row| row.action == Action::Close) {
            return CloseCount::default();
        }
        let closed = self.recently_closed();
        let mut count = CloseCount {
            closes: closed.len(),
            judged: closed.len(),
        };
        // A closed task that has come back open also has a row, and must count only once.
        for row in by_judge.filter(|row| !closed.contains(&row.task)) {
            count.closes += usize::from(row.action == Action::Close);
            count.judged += usize::from(!row.assessment.awaits_judge);
        }
        count
    }

    /// The tasks that the judge has closed within a day. A person who approves a held close has
    /// seen what the judge was doing, so the count begins again there.
    fn recently_closed(&self) -> HashSet<TaskIx> {
        let mut since = self.now - CLOSES_COUNTED_FOR;
        let mut closes = Vec::new();
        for (index, entry) in self.snapshot.board.iter() {
            let state = self.snapshot.task_state(entry.key);
            if let Some(close) = state.close_info()
                && close.finding.source == DecidedBy::Judge
            {
                closes.push((index, close.at));
                if state.is_close_held() {
                    since = since.max(close.at);
                }
            }
        }
        let recent = closes.into_iter().filter(|&(_, at)| at > since);
        recent.map(|(index, _)| index).collect()
    }

    /// Closes or holds the subtasks of stale tasks. Parents come first, so one walk reaches every
    /// depth.
    fn extend_to_subtasks(&mut self) {
        let snapshot = self.snapshot;
        let mut stale = HashMap::default();
        for row in &mut self.plan.rows {
            let entry = &snapshot.board[row.task];
            let may_follow = row.action != Action::Skip
                && entry.task.attributes.hold.is_none()
                && snapshot.status(entry).is_open()
                && !snapshot.jobs.contains_key(&entry.key)
                && !row.assessment.finding.verdict.is_stale();
            if may_follow
                && let Some(parent) = entry.parent()
                && let Some(&stale_parent) = stale.get(&parent)
                && let Some(finding) = self.gate.orphaned_by(entry, parent)
            {
                if stale_parent == StaleParent::Cancelled {
                    row.set_action(RowAction(Action::Close, finding.reason.clone()));
                    row.assessment.finding = finding;
                } else {
                    let id = &snapshot.board[parent].task.id;
                    row.set_action(hold(format!("its parent {id} is stale")));
                    stale.insert(row.task, StaleParent::Other);
                }
            }
            let verdict = row.assessment.finding.verdict;
            if verdict.is_stale() {
                let as_parent = match (verdict.closing_status(), row.action) {
                    (Status::Cancelled, Action::Close) => StaleParent::Cancelled,
                    _ => StaleParent::Other,
                };
                stale.insert(row.task, as_parent);
            }
        }
        // Triage may have put such a subtask in line for a slot.
        self.candidates.retain(|candidate| {
            let task = self.plan.rows[candidate.row].task;
            !stale.contains_key(&task) || snapshot.jobs.contains_key(&snapshot.board[task].key)
        });
    }
}
