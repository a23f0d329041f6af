//! Whether the evidence is up to date enough to act on: to launch a run, to let a queued run begin,
//! or to close a task.
//!
//! A check that finds something lacking gives a [`Delay`], and [`Planner::wait_for`] has the plan
//! ask for what ends it.

use chrono::TimeDelta;

use super::{Effect, Planner, Row};
use crate::{
    gate::{Assessment, Watermark},
    model::{
        DecidedBy, Entry, Finding, Job, RecordNumber, RunKind, Status, TaskKey, Time, Verdict,
    },
};

/// For this long after a slot is reserved, each task that a person closes must be checked before
/// the launch. Later ones are checked while it runs, so that someone who ticks a box every few
/// seconds starves nothing.
const RESERVATION_WINDOW: TimeDelta = TimeDelta::minutes(1);

/// After that window, a launch goes back to the gate for fetched commits only this many times, so
/// that a busy upstream starves nothing.
const MOST_LATE_FETCHES: u8 = 3;

/// A slot that is kept for a task while the gate catches up.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Reservation {
    /// When it was first made, and the newest record that the launch must cover.
    pub watermark: Watermark,
    /// The last edit to those records, which must settle first.
    edited_at: Option<Time>,
    /// How often it has been raised to cover fetched commits, since its window ended.
    late_fetches: u8,
}

/// What a launch or a close must wait for.
pub(super) enum Delay {
    /// A record or a link may be half written until this time.
    Settling(Time),
    /// The judges have yet to check the task against every record that counts.
    Judges,
    /// The answers of these probes are missing or too old.
    Probes(Vec<String>),
    /// The list's upstream has not been fetched just now.
    Sync,
    /// The upstream has yet to show this task as ours.
    Ownership(TaskKey),
}

/// Whether a run of this kind must pass the gate. A check only looks at work that has passed it.
pub(super) fn needs_clearance(kind: RunKind) -> bool {
    kind != RunKind::Check
}

/// Whether the gate lets finished work be merged: it has passed it, or has no judge to ask about it.
pub(super) fn is_cleared(assessment: &Assessment) -> bool {
    let finding = &assessment.finding;
    let is_not_judged = finding.verdict == Verdict::Unchecked
        && matches!(finding.source, DecidedBy::Nothing | DecidedBy::Keywords);
    !assessment.awaits_judge && (finding.verdict == Verdict::Fresh || is_not_judged)
}

impl Planner<'_> {
    /// Has the plan ask for whatever will end a delay.
    pub(super) fn wait_for(&mut self, delay: Delay) {
        match delay {
            Delay::Settling(until) => self.wake_at(until),
            // The judges are asked about the plan's reservations.
            Delay::Judges => {}
            Delay::Probes(names) => {
                for effect in names.into_iter().map(Effect::Probe) {
                    if !self.plan.effects.contains(&effect) {
                        self.plan.effects.push(effect);
                    }
                }
            }
            Delay::Sync => self.plan.wants_sync = true,
            Delay::Ownership(task) => {
                self.plan.ownership.push(task);
                self.plan.wants_sync = true;
            }
        }
    }

    /// What the task in this row must wait for before it is launched in its reserved slot.
    pub(super) fn launch_delay(&self, row: usize, reservation: Reservation) -> Option<Delay> {
        let entry = &self.snapshot.board[self.plan.rows[row].task];
        let reserved_at = reservation.watermark.at;
        let is_behind = self.rows_behind(row, reservation).next().is_some();
        self.settling_delay(reservation.edited_at)
            .or(is_behind.then_some(Delay::Judges))
            .or_else(|| self.probe_delay(self.gate.probes_for(entry), Some(reserved_at)))
            .or_else(|| self.upstream_delay(entry, reserved_at))
    }

    /// Notes which of a job's queued runs may still begin. The rest are taken back if their node
    /// asks.
    ///
    /// Their launch has had fresh probes and a fresh upstream. This is asked in every pass, so it
    /// does not demand those again.
    pub(super) fn clear_queued_runs(&mut self, entry: &Entry, job: &Job, row: &mut Row) {
        // If no worker has begun, the tick is a person's.
        let is_ticked = entry.task.status == Status::Done && job.begun_runs().all(|run| run.queued);
        if is_ticked || !self.snapshot.blockers.is_empty() || self.snapshot.paused.is_some() {
            return;
        }
        for run in job.live_runs().filter(|run| run.queued) {
            if needs_clearance(run.kind) {
                if run.params.revision != entry.revision_in_context() || row.assessment.awaits_judge
                {
                    continue;
                }
                let refusal = self.refusal_of_more_work(entry, row);
                if refusal.is_some() {
                    continue;
                }
                if let Some(delay) = self.settling_delay(self.snapshot.records.last_edited()) {
                    self.wait_for(delay);
                    continue;
                }
            }
            self.plan.still_cleared.push(run.id);
        }
    }

    /// What the close of a task on this finding must wait for.
    pub(super) fn close_delay(&self, entry: &Entry, finding: &Finding) -> Option<Delay> {
        let cited = finding
            .evidence
            .iter()
            .map(|evidence| evidence.record.as_str());
        let cited_probes = cited.filter(|&name| self.snapshot.probe_answers.contains_key(name));
        self.settling_delay(self.snapshot.records.last_edited())
            .or_else(|| self.probe_delay(cited_probes, entry.edited_at))
            .or_else(|| (!self.is_synced_since(None)).then_some(Delay::Sync))
    }

    /// What a merge that no one has asked for must wait for, once its tasks have cleared the gate.
    pub(super) fn merge_delay(&self) -> Option<Delay> {
        self.settling_delay(self.snapshot.records.last_edited())
            .or_else(|| (!self.is_synced_since(None)).then_some(Delay::Sync))
    }

    /// Whether the gate has read all that people have decided, and lets a task's work be merged. A
    /// ticked task that has no row has nothing against it.
    pub(super) fn has_cleared_gate(&self, task: TaskKey) -> bool {
        let row = self.row_of(task).map(|row| &self.plan.rows[row]);
        row.is_none_or(|row| {
            let entry = &self.snapshot.board[row.task];
            is_cleared(&row.assessment) && self.settles_at(entry.edited_at).is_none()
        })
    }

    /// A half-written decision or link must not start, stop or close anything. `edited_at` is the
    /// last edit to the other text that counts.
    pub(super) fn settling_delay(&self, edited_at: Option<Time>) -> Option<Delay> {
        let edited_at = edited_at.max(self.gate.last_link_edited_at());
        self.settles_at(edited_at).map(Delay::Settling)
    }

    /// The probes whose answer is missing, is from before `since`, or is too old to act on.
    fn probe_delay<'p>(
        &self,
        probes: impl Iterator<Item = &'p str>,
        since: Option<Time>,
    ) -> Option<Delay> {
        let oldest = since.max(Some(self.now - self.policy.probe_answer_lifetime));
        let is_stale = |name: &&str| {
            let answer = self.snapshot.probe_answers.get(*name);
            answer.is_none_or(|answer| Some(answer.asked) < oldest)
        };
        let stale: Vec<_> = probes.filter(is_stale).map(str::to_owned).collect();
        (!stale.is_empty()).then_some(Delay::Probes(stale))
    }

    fn upstream_delay(&self, entry: &Entry, reserved_at: Time) -> Option<Delay> {
        let is_synced = self.is_synced_since(Some(reserved_at));
        let is_ours = is_synced && self.has_won_ownership(entry);
        if self.must_take_ownership(entry) && !is_ours {
            Some(Delay::Ownership(entry.key))
        } else if !is_synced {
            Some(Delay::Sync)
        } else {
            None
        }
    }

    /// Keeps a slot for the task in this row, so that the judges are asked about it first.
    pub(super) fn reserve_slot(&mut self, row: usize) -> Reservation {
        let board = &self.snapshot.board;
        let task = board[self.plan.rows[row].task].key;
        let first = Reservation {
            watermark: Watermark {
                at: self.now,
                through: self.snapshot.records.last(),
            },
            edited_at: None,
            late_fetches: 0,
        };
        let earlier = self.context.reservations.get(&task).copied();
        let reservation = self.renew(earlier.unwrap_or(first));
        let behind: Vec<_> = self.rows_behind(row, reservation).collect();
        for row in behind {
            let key = board[self.plan.rows[row].task].key;
            self.plan.reservations.insert(key, reservation);
        }
        self.plan.reservations.insert(task, reservation);
        reservation
    }

    /// The rows that the gate has not checked as far as the reservation demands, of this one and
    /// those that it rests on. A subtask does its parents' work, so they count too.
    fn rows_behind(&self, row: usize, reservation: Reservation) -> impl Iterator<Item = usize> {
        let board = &self.snapshot.board;
        let rows = &self.plan.rows;
        let ancestors = board
            .ancestors(&board[rows[row].task])
            .filter_map(move |task| rows.binary_search_by_key(&task, |row| row.task).ok());
        let built_on = self.rows_built_on(rows[row].task);
        ancestors.chain(built_on).chain([row]).filter(move |&row| {
            let assessment = &rows[row].assessment;
            assessment.awaits_judge
                || assessment.awaits_code
                || assessment.through < reservation.watermark.through
        })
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

    /// Raises a reservation to cover what has been decided since it was made.
    fn renew(&self, mut reservation: Reservation) -> Reservation {
        let records = &self.snapshot.records;
        let is_within_window = self.now - reservation.watermark.at < RESERVATION_WINDOW;
        let (last_to_cover, edited_at) = if is_within_window {
            (records.last_human_record(), records.last_edited())
        } else {
            let number = records.last_decision();
            let decision = records.after(number - 1).first();
            (number, decision.and_then(|decision| decision.edited_at))
        };
        reservation.edited_at = reservation.edited_at.max(edited_at);

        let through = &mut reservation.watermark.through;
        *through = (*through)
            .max(last_to_cover)
            .max(records.last_probe())
            .min(records.last());

        // The fetch that a launch waits for comes after its reservation, and would be pointless if
        // no judge read what it brought.
        if self.snapshot.sync_state.is_some() && reservation.late_fetches < MOST_LATE_FETCHES {
            let mut newer = records.after(*through).iter();
            let fetched = newer.rfind(|numbered| numbered.record.kind.rules().is_fetched);
            if let Some(commit) = fetched {
                *through = commit.number;
                reservation.late_fetches += u8::from(!is_within_window);
            }
        }
        reservation
    }
}
