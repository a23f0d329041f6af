//! Logs once when work has been ready for long and nothing has run.
//!
//! The rule is that of the alert for the same condition. Only the state is kept here, in memory,
//! since the log must show a stall even where no channel is configured.

use foldhash::HashMap;

use crate::{
    alerts::{self, AlertInputs, DedupeContext},
    clock,
    model::{Digest, EventKind, SentState, Time},
    plan::Plan,
    session::{Observed, Result, log_about},
};

#[derive(Default)]
pub(super) struct StallLog {
    /// The state of the alert for the current stall. It is empty while there is none.
    sent_states: HashMap<Digest, SentState>,
}

impl StallLog {
    /// Returns when the current stall will have lasted long enough to be logged.
    pub fn log_if_due(&mut self, tx: &Observed, plan: &Plan) -> Result<Option<Time>> {
        let Some(row) = plan.stalled(tx.snapshot()) else {
            // The log has no quiet period, so the next stall is logged however soon it comes.
            self.sent_states.clear();
            return Ok(None);
        };
        let alert_after = tx.config().dispatch.alert_after;
        let inputs = AlertInputs {
            snapshot: tx.snapshot(),
            plan,
            policy: tx.policy(),
            node_trouble: &HashMap::default(),
            longest_stall: clock::delta(alert_after),
            since: tx.now(),
            now: clock::local(tx.now()).fixed_offset(),
        };
        let context = DedupeContext {
            now: tx.now(),
            began: Time::MIN_UTC,
            sees_all: true,
        };
        let open = Vec::from_iter(inputs.starvation());
        let changes = alerts::reconcile(self.sent_states.clone(), open, context);

        if !changes.to_send.is_empty() {
            let duration = humantime::format_duration(alert_after);
            let message = format!("nothing has run for {duration}: {}", row.reason);
            log_about(tx, row.task, EventKind::Trouble, message)?;
        }
        for (id, state) in changes.remember {
            self.sent_states.extend(state.map(|state| (id, state)));
        }
        Ok(changes.wake_at)
    }
}
