//! Shares out the slots, and starts a task only when the gate is up to date on it.

use chrono::TimeDelta;
use foldhash::HashMap;

use super::{Decision, Effect, Planner, Row, hold, wait};
use crate::{
    flow::Next,
    gate::Mark,
    model::{Action, Entry, NodeIx, RecordKind, RecordNumber, RunKind, Time},
};

/// For this long after an offer, each task that a person closes must be checked before the launch. Later ones are
/// checked while it runs, so that someone who ticks a box every few seconds starves nothing.
const PATIENCE: TimeDelta = TimeDelta::minutes(1);

/// After that, a launch goes back to the gate for fetched commits only so often, so that a busy upstream starves nothing.
const MOST_LATE_FETCHES: u8 = 3;

const USUAL_PRIORITY: u8 = 2;

/// A slot that is kept for a task while the gate catches up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Offer {
    /// When it was first made, and the newest record that the launch must cover.
    pub mark: Mark,
    /// The last edit to those records, which must settle first.
    typed: Option<Time>,
    /// How often it has been raised to cover fetched commits, since its patience ran out.
    late_fetches: u8,
}

impl Planner<'_> {
    /// A standing offer, raised to cover what has been decided since it was made.
    fn renew(&self, Offer { mark, typed, mut late_fetches }: Offer) -> Offer {
        let log = &self.snapshot.log;
        let is_patient = self.now - mark.at < PATIENCE;
        let (decided, edited) = match is_patient {
            true => (log.last_decision(), log.last_edited()),
            false => {
                (log.last_log_entry(), log.after(log.last_log_entry() - 1).first().and_then(|logged| logged.typed))
            }
        };
        let mut through = mark.through.max(decided).max(log.last_probe()).min(log.last());
        // The fetch that a launch waits for comes after its offer, and would be pointless if no judge read what it brought.
        let fetched = log.after(through).iter().rfind(|logged| logged.record.kind == RecordKind::Commit);
        if let Some(commit) = fetched.filter(|_| self.snapshot.sharing.is_some() && late_fetches < MOST_LATE_FETCHES) {
            through = commit.number;
            late_fetches += u8::from(!is_patient);
        }
        Offer { mark: Mark { through, ..mark }, typed: typed.max(edited), late_fetches }
    }

    /// The record up to which a task must have been checked to be called fresh.
    pub(super) fn needed_coverage(&self, entry: &Entry) -> RecordNumber {
        let log = &self.snapshot.log;
        match self.context.offers.get(&entry.key) {
            Some(&offer) => self.renew(offer).mark.through,
            None if self.snapshot.setbacks.of(entry.key).is_some() => log.last(),
            None => log.last_decision(),
        }
    }

    /// Puts the row that is being decided in line for a slot, unless something keeps every task from starting.
    pub(super) fn want_slot(&mut self, entry: &Entry, row: &Row, next: Next) -> Decision {
        if let Some(blocker) = self.snapshot.blockers.first() {
            return hold(blocker.to_string());
        }
        if let Some(refusal) = self.refused_claim(entry) {
            return refusal;
        }
        let (nodes, is_check) = (&self.policy.nodes, next.kind == RunKind::Check);
        let candidate = match self.place(row.task, next) {
            Ok(candidate) => candidate,
            Err(reason) => return hold(reason),
        };
        if self.snapshot.paused.is_some() {
            return wait("dispatch is paused; `autopilot resume` lifts that");
        }
        let bars = candidate.nodes.iter().map(|&at| Some((at, self.bar(at, self.demand(entry, &candidate, at))?)));
        let bar =
            bars.collect::<Option<Vec<_>>>().and_then(|bars| bars.into_iter().max_by_key(|(_, bar)| bar.is_intended()));
        let is_for_a_claim = !candidate.nodes.iter().any(|&at| self.is_sent(&nodes[at], entry, &candidate.next));
        if !is_for_a_claim && !bar.is_some_and(|(_, bar)| bar.is_intended()) {
            self.plan.first_waiting.get_or_insert(candidate.row);
        }
        self.candidates.push(candidate);
        if let Some((at, bar)) = bar {
            return self.explain_on(at, bar);
        }
        let awaits_judge = row.assessment.awaits_judge && !is_check;
        match () {
            () if awaits_judge => hold(row.assessment.finding.reason.clone()),
            () if nodes.is_empty() => Decision(Action::Dispatch, "ready, but no node is configured".into()),
            () if is_for_a_claim => Decision(Action::Dispatch, "ready for `autopilot claim`".into()),
            () => Decision(Action::Dispatch, "ready, and waiting for a free slot".into()),
        }
    }

    pub(super) fn launch(&mut self) {
        let (snapshot, nodes) = (self.snapshot, &self.policy.nodes);
        let running = snapshot.jobs.keys().filter_map(|&key| snapshot.board.get(key));
        let mut targets: HashMap<_, _> =
            running.filter_map(|entry| Some((entry.task.words.target.as_ref()?, entry))).collect();
        // A job's result, a close or a keep changes the evidence. The pass that follows will see it.
        let evidence_is_changing =
            self.plan.effects.iter().any(|effect| !matches!(effect, Effect::Probe(_) | Effect::Stop { .. }));

        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.sort_by_cached_key(|candidate| self.rank(&snapshot.board[self.plan.rows[candidate.row].task]));
        self.plan.queue = candidates.iter().map(|candidate| candidate.row).collect();
        self.plan.queue.dedup();
        for candidate in candidates {
            let row = candidate.row;
            let entry = &snapshot.board[self.plan.rows[row].task];
            let target = entry.task.words.target.as_ref();
            if let Some(rival) = target
                .and_then(|target| targets.get(target))
                .filter(|rival| rival.key != entry.key && !snapshot.jobs.contains_key(&entry.key))
            {
                self.plan.rows[row].decide(wait(format!("{} has the same target", rival.task.id)));
                continue;
            }
            let free = |at: NodeIx| nodes[at].slots.saturating_sub(self.roster.busy(at));
            let is_open = |&at: &NodeIx| {
                free(at) > 0
                    && self.is_open_to(at, entry, &candidate.next)
                    && self.bar(at, self.demand(entry, &candidate, at)).is_none()
            };
            // Another attempt does best where the last one left its commits.
            let begun =
                snapshot.jobs.get(&entry.key).and_then(|job| job.branch()).filter(|it| !it.1.commits.is_empty());
            let merit = |&at: &NodeIx| (begun.is_some_and(|(node, _)| node == nodes[at].name), free(at));
            let roomiest = candidate.nodes.iter().copied().rev().filter(is_open).max_by_key(merit);
            let Some(node) = roomiest.filter(|_| self.may_act_on(entry.key)) else { continue };
            let allowance = self.book(node, self.demand(entry, &candidate, node));
            let next = candidate.next;
            targets.extend(target.map(|target| (target, entry)));
            let planned = &mut self.plan.rows[row];
            if planned.action == Action::Dispatch {
                (planned.next_on, planned.reason) =
                    (Some(node), format!("next to start, on {}", nodes[node].name).into());
            }
            let may_offer = !evidence_is_changing || self.context.offers.contains_key(&entry.key);
            if next.kind == RunKind::Check || (may_offer && self.is_cleared(entry, row) && !evidence_is_changing) {
                self.plan.offers.remove(&entry.key);
                self.plan.effects.push(Effect::Start { task: self.plan.rows[row].task, node, next, allowance });
            }
        }
    }

    /// Offers a task its slot, and says whether the gate has caught up with all that the offer demands.
    fn is_cleared(&mut self, entry: &Entry, row: usize) -> bool {
        let new =
            Offer { mark: Mark { at: self.now, through: self.snapshot.log.last() }, typed: None, late_fetches: 0 };
        let offer = self.renew(self.context.offers.get(&entry.key).copied().unwrap_or(new));
        let (gate, board, rows) = (self.gate, &self.snapshot.board, &self.plan.rows);
        // A subtask does its parents' work, so the gate must be up to date on them too.
        let ancestors = board.ancestors(entry).filter_map(|at| rows.binary_search_by_key(&at, |row| row.task).ok());
        let mut is_covered = true;
        for (is_itself, row) in ancestors.chain([row]).map(|at| (at == row, &rows[at])) {
            let is_behind = row.assessment.awaits_judge || row.assessment.through < offer.mark.through;
            if is_behind || is_itself {
                self.plan.offers.insert(board[row.task].key, offer);
            }
            is_covered &= !is_behind;
        }
        !self.is_settling(offer.typed.max(gate.last_link_typed()))
            && is_covered
            && self.has_fresh_readings(gate.probes_for(entry), Some(offer.mark.at))
            && self.is_ours_to_start(entry, offer.mark.at)
    }

    /// Jobs that have begun come first, then what a person asked for. The sort is stable, so file order breaks ties.
    fn rank(&self, entry: &Entry) -> (bool, bool, u8) {
        let requested = self.is_requested(entry);
        (!self.snapshot.jobs.contains_key(&entry.key), !requested, entry.task.words.priority.unwrap_or(USUAL_PRIORITY))
    }
}
