//! Sums up what has happened since a given time.

use crate::{
    alerts::Summary,
    model::Time,
    session::{PlannerState, Result, Session},
};

pub fn summary(session: &mut Session, since: Time) -> Result<Summary> {
    session.observe_and_write(|tx| {
        let plan = tx.plan(&PlannerState::default());
        Ok(Summary::of(tx.store(), tx.snapshot(), &plan, since)?)
    })
}
