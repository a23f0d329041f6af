//! Shares out the slots, and starts a task only when the gate is up to date on it.

use chrono::TimeDelta;
use foldhash::HashMap;

use super::{Effect, Planner, Row, RowAction, hold, wait};
use crate::{
    flow::NextRun,
    gate::Watermark,
    model::{Action, Entry, NodeIx, RecordNumber, RunKind, Time},
};

/// For this long after an offer, each task that a person closes must be checked before the launch. Later ones are
/// checked while it runs, so that someone who ticks a box every few seconds starves nothing.
const RESERVATION_WINDOW: TimeDelta = TimeDelta::minutes(1);

/// After that, a launch goes back to the gate for fetched commits only so often, so that a busy upstream starves nothing.
const MOST_LATE_FETCHES: u8 = 3;

const USUAL_PRIORITY: u8 = 2;

/// A slot that is kept for a task while the gate catches up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reservation {
    /// When it was first made, and the newest record that the launch must cover.
    pub watermark: Watermark,
    /// The last edit to those records, which must settle first.
    edited_at: Option<Time>,
    /// How often it has been raised to cover fetched commits, since its time limit ran out.
    late_fetches: u8,
}

impl Planner<'_> {
    /// A standing offer, raised to cover what has been decided since it was made.
    fn renew(
        &self,
        Reservation {
            watermark,
            edited_at,
            mut late_fetches,
        }: Reservation,
    ) -> Reservation {
        let records = &self.snapshot.records;
        let is_within_window = self.now - watermark.at < RESERVATION_WINDOW;
        let (decided, edited) = match is_within_window {
            true => (records.last_human_record(), records.last_edited()),
            false => (
                records.last_decision(),
                records
                    .after(records.last_decision() - 1)
                    .first()
                    .and_then(|numbered| numbered.edited_at),
            ),
        };
        let mut through = watermark
            .through
            .max(decided)
            .max(records.last_probe())
            .min(records.last());
        // The fetch that a launch waits for comes after its offer, and would be pointless if no judge read what it brought.
        let fetched = records
            .after(through)
            .iter()
            .rfind(|numbered| numbered.record.kind.rules().is_fetched);
        if let Some(commit) = fetched
            .filter(|_| self.snapshot.sync_state.is_some() && late_fetches < MOST_LATE_FETCHES)
        {
            through = commit.number;
            late_fetches += u8::from(!is_within_window);
        }
        Reservation {
            watermark: Watermark {
                through,
                ..watermark
            },
            edited_at: edited_at.max(edited),
            late_fetches,
        }
    }

    /// The record up to which a task must have been checked to be called fresh.
    pub(super) fn needed_coverage(&self, entry: &Entry) -> RecordNumber {
        let records = &self.snapshot.records;
        match self.context.reservations.get(&entry.key) {
            Some(&reservation) => self.renew(reservation).watermark.through,
            None if self.snapshot.judge_backoffs.of(entry.key).is_some() => records.last(),
            None => records.last_human_record(),
        }
    }

    /// Puts the row that is being decided in line for a slot, unless something keeps every task from starting.
    pub(super) fn want_slot(&mut self, entry: &Entry, row: &Row, next: NextRun) -> RowAction {
        if let Some(blocker) = self.snapshot.blockers.first() {
            return hold(blocker.to_string());
        }
        if let Some(refusal) = self.refused_ownership(entry) {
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
        let bars = candidate.nodes.iter().map(|&at| {
            Some((
                at,
                self.unavailable(at, self.demand(entry, &candidate, at))?,
            ))
        });
        let unavailable = bars.collect::<Option<Vec<_>>>().and_then(|bars| {
            bars.into_iter()
                .max_by_key(|(_, unavailable)| unavailable.is_intended())
        });
        let is_for_a_claim = !candidate
            .nodes
            .iter()
            .any(|&at| self.is_sent(&nodes[at], entry, &candidate.next));
        if !is_for_a_claim && !unavailable.is_some_and(|(_, unavailable)| unavailable.is_intended())
        {
            self.plan.first_waiting.get_or_insert(candidate.row);
        }
        self.candidates.push(candidate);
        if let Some((at, unavailable)) = unavailable {
            return self.explain_on(at, unavailable);
        }
        let awaits_judge = row.assessment.awaits_judge && !is_check;
        match () {
            () if awaits_judge => hold(row.assessment.finding.reason.clone()),
            () if nodes.is_empty() => {
                RowAction(Action::Dispatch, "ready, but no node is configured".into())
            }
            () if is_for_a_claim => {
                RowAction(Action::Dispatch, "ready for `autopilot claim`".into())
            }
            () => RowAction(
                Action::Dispatch,
                "ready, and waiting for a free slot".into(),
            ),
        }
    }

    pub(super) fn launch(&mut self) {
        let (snapshot, nodes) = (self.snapshot, &self.policy.nodes);
        let running = snapshot
            .jobs
            .keys()
            .filter_map(|&key| snapshot.board.get(key));
        let mut targets: HashMap<_, _> = running
            .filter_map(|entry| Some((entry.task.attributes.target.as_ref()?, entry)))
            .collect();
        // A job's result, a close or a keep changes the evidence. The pass that follows will see it.
        let evidence_is_changing = self
            .plan
            .effects
            .iter()
            .any(|effect| !matches!(effect, Effect::Probe(_) | Effect::Stop { .. }));

        let mut candidates = std::mem::take(&mut self.candidates);
        candidates.sort_by_cached_key(|candidate| {
            self.rank(&snapshot.board[self.plan.rows[candidate.row].task])
        });
        self.plan.queue = candidates.iter().map(|candidate| candidate.row).collect();
        self.plan.queue.dedup();
        for candidate in candidates {
            let row = candidate.row;
            let entry = &snapshot.board[self.plan.rows[row].task];
            let target = entry.task.attributes.target.as_ref();
            if let Some(other_owner) =
                target
                    .and_then(|target| targets.get(target))
                    .filter(|other_owner| {
                        other_owner.key != entry.key && !snapshot.jobs.contains_key(&entry.key)
                    })
            {
                self.plan.rows[row]
                    .decide(wait(format!("{} has the same target", other_owner.task.id)));
                continue;
            }
            let free = |at: NodeIx| nodes[at].slots.saturating_sub(self.capacity.busy(at));
            let is_open = |&at: &NodeIx| {
                free(at) > 0
                    && self.is_open_to(at, entry, &candidate.next)
                    && self
                        .unavailable(at, self.demand(entry, &candidate, at))
                        .is_none()
            };
            // Another attempt does best where the last one left its commits.
            let begun = snapshot
                .jobs
                .get(&entry.key)
                .and_then(|job| job.branch())
                .filter(|it| !it.1.commits.is_empty());
            let merit = |&at: &NodeIx| {
                (
                    begun.is_some_and(|(node, _)| node == nodes[at].name),
                    free(at),
                )
            };
            let roomiest = candidate
                .nodes
                .iter()
                .copied()
                .rev()
                .filter(is_open)
                .max_by_key(merit);
            let Some(node) = roomiest.filter(|_| self.may_act_on(entry.key)) else {
                continue;
            };
            let allowance = self.reserve(node, self.demand(entry, &candidate, node));
            let next = candidate.next;
            targets.extend(target.map(|target| (target, entry)));
            let planned = &mut self.plan.rows[row];
            if planned.action == Action::Dispatch {
                (planned.next_on, planned.reason) = (
                    Some(node),
                    format!("next to start, on {}", nodes[node].name).into(),
                );
            }
            let may_offer =
                !evidence_is_changing || self.context.reservations.contains_key(&entry.key);
            if next.kind == RunKind::Check
                || (may_offer && self.is_cleared(entry, row) && !evidence_is_changing)
            {
                self.plan.reservations.remove(&entry.key);
                let task = self.plan.rows[row].task;
                let start = self
                    .lifecycle()
                    .run_start(task, candidate.flow, next, node, allowance);
                self.plan.effects.push(Effect::Start(start));
            }
        }
    }

    /// Offers a task its slot, and says whether the gate has caught up with all that the offer demands.
    fn is_cleared(&mut self, entry: &Entry, row: usize) -> bool {
        let new = Reservation {
            watermark: Watermark {
                at: self.now,
                through: self.snapshot.records.last(),
            },
            edited_at: None,
            late_fetches: 0,
        };
        let reservation = self.renew(
            self.context
                .reservations
                .get(&entry.key)
                .copied()
                .unwrap_or(new),
        );
        let (gate, board, rows) = (self.gate, &self.snapshot.board, &self.plan.rows);
        // A subtask does its parents' work, so the gate must be up to date on them too.
        let ancestors = board
            .ancestors(entry)
            .filter_map(|at| rows.binary_search_by_key(&at, |row| row.task).ok());
        let mut is_covered = true;
        for (is_itself, row) in ancestors.chain([row]).map(|at| (at == row, &rows[at])) {
            let is_behind = row.assessment.awaits_judge
                || row.assessment.through < reservation.watermark.through;
            if is_behind || is_itself {
                self.plan
                    .reservations
                    .insert(board[row.task].key, reservation);
            }
            is_covered &= !is_behind;
        }
        !self.is_settling(reservation.edited_at.max(gate.last_link_edited_at()))
            && is_covered
            && self.has_fresh_probe_answers(gate.probes_for(entry), Some(reservation.watermark.at))
            && self.is_ours_to_start(entry, reservation.watermark.at)
    }

    /// Jobs that have begun come first, then what a person asked for. The sort is stable, so file order breaks ties.
    fn rank(&self, entry: &Entry) -> (bool, bool, u8) {
        let requested = self.is_requested(entry);
        (
            !self.snapshot.jobs.contains_key(&entry.key),
            !requested,
            entry.task.attributes.priority.unwrap_or(USUAL_PRIORITY),
        )
    }
}
