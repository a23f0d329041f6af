//! Says once when work has been ready for long, and nothing has run.

use crate::{
    model::{EventKind, Time},
    plan::Plan,
    session::{Observed, Result, log_about},
};

#[derive(Default)]
pub(super) struct StallLog {
    since: Option<Time>,
    is_told: bool,
}

impl StallLog {
    /// Returns when it would next have something to say.
    pub fn log_if_due(&mut self, tx: &Observed, plan: &Plan) -> Result<Option<Time>> {
        let Some(row) = plan.stalled(tx.snapshot()) else {
            *self = Self::default();
            return Ok(None);
        };
        let timeout = tx.config().dispatch.alert_after;
        let due = *self.since.get_or_insert(tx.now()) + timeout;
        if !self.is_told && due <= tx.now() {
            let message = format!(
                "nothing has run for {}: {}",
                humantime::format_duration(timeout),
                row.reason
            );
            log_about(tx, row.task, EventKind::Trouble, message)?;
            self.is_told = true;
        }
        Ok((!self.is_told).then_some(due))
    }
}
