//! Decides when to make a sync round with the upstream. Only one is in flight at a time.

use foldhash::HashMap;

use super::goal::Goal;
use crate::{
    model::{TaskKey, Time},
    plan::{Plan, Reservation},
    session::{Result, Session},
    store::setting,
    sync::{self, SyncDemand, SyncRound},
};

/// A command gives up after this many rounds, since the upstream may never stop changing.
const MOST_ROUNDS_OF_A_COMMAND: u64 = 10;

#[derive(Default)]
pub(super) struct SyncRounds {
    is_in_flight: bool,
    /// When the last round that was due by the clock began.
    last_timed_round: Option<Time>,
    started: u64,
    has_given_up: bool,
}

impl SyncRounds {
    /// The round to make now, if one is due by the clock or the plan calls for it.
    pub fn take_due(
        &mut self,
        session: &mut Session,
        goal: &Goal,
        plan: &Plan,
        reservations: &HashMap<TaskKey, Reservation>,
    ) -> Result<Option<SyncRound>> {
        if self.is_in_flight || session.snapshot().sync_state.is_none() {
            return Ok(None);
        }
        let is_first_round = goal.is_daemon() && self.last_timed_round.is_none();
        let is_repeat_due = self
            .next_due(session, goal)
            .is_some_and(|time| time <= session.now());
        let demand = demand(session, goal, plan, !reservations.is_empty());
        let has_finished =
            demand.is_dispatcher && !demand.is_busy && sync::has_idle_claims(session);
        let is_timed = is_first_round || is_repeat_due || has_finished;
        let is_wanted =
            !goal.is_dry_run() && (plan.wants_sync || sync::needs_sync(session, &demand)?);
        if !is_timed && !is_wanted {
            return Ok(None);
        }
        if !goal.is_daemon() && self.started == MOST_ROUNDS_OF_A_COMMAND {
            self.has_given_up = true;
            return Ok(None);
        }

        if is_timed {
            self.last_timed_round = Some(session.now());
            let is_alone = session
                .store()
                .get(setting::SYNC_HISTORY)?
                .others
                .is_empty();
            if demand.is_dispatcher && !(is_alone && demand.is_busy) {
                let is_reserved = |task| reservations.contains_key(&task);
                session.write(|tx| sync::release_ownership(tx, is_reserved))?;
            }
        }
        let round = sync::sync_round(session, (!goal.is_dry_run()).then_some(demand))?;
        if round.is_some() {
            self.is_in_flight = true;
            self.started += 1;
        }
        Ok(round)
    }

    /// When the next round is due by the clock. A round in flight wakes the loop by itself.
    pub fn next_due(&self, session: &Session, goal: &Goal) -> Option<Time> {
        let has_upstream = session.snapshot().sync_state.is_some();
        if self.is_in_flight || !has_upstream || !goal.repeats_work() {
            return None;
        }
        Some(self.last_timed_round? + session.config().git.fetch_every)
    }

    pub fn note_ended(&mut self) {
        self.is_in_flight = false;
    }

    pub fn restart_timer(&mut self) {
        self.last_timed_round = None;
    }

    pub fn is_in_flight(&self) -> bool {
        self.is_in_flight
    }

    pub fn has_given_up(&self) -> bool {
        self.has_given_up
    }
}

fn demand(session: &Session, goal: &Goal, plan: &Plan, has_reservations: bool) -> SyncDemand {
    let is_dispatcher = matches!(goal, Goal::Dispatch { only: None, .. });
    let snapshot = session.snapshot();
    let claims_ahead = is_dispatcher && !plan.ownership.is_empty();
    SyncDemand {
        wanted: plan.ownership.clone(),
        later: if claims_ahead {
            plan.tasks_to_come(snapshot)
        } else {
            Vec::new()
        },
        is_busy: is_dispatcher && (has_reservations || plan.is_busy(snapshot)),
        is_dispatcher,
    }
}

/// Fetches a shared list and pushes our edits to it, without planning or taking any task.
pub async fn sync_until_current(session: &mut Session) -> Result<()> {
    // A round that takes in changes leaves the pushing to the next.
    for rounds_made in 0..MOST_ROUNDS_OF_A_COMMAND {
        let round = session.observe_and_write(|tx| {
            if rounds_made == 0 || sync::needs_sync(tx, &SyncDemand::default())? {
                sync::sync_round(tx, Some(SyncDemand::default()))
            } else {
                Ok(None)
            }
        })?;
        let Some(round) = round else {
            break;
        };
        let result = round.make().await;
        session.write(|tx| sync::remember_sync(tx, &result))?;
    }
    Ok(())
}
