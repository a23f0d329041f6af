//! Accepts a change that came by git or from a job.

use crate::{
    model::{Event, EventKind, UntrustedKind},
    ops::{Done, Refused},
    session::{Result, Session, wake_daemon},
};

/// Accepts exactly the change that had this token in the inbox.
pub fn trust(session: &mut Session, token: &str) -> Result<Done> {
    let message = session.observe_and_write(|tx| {
        let changes = &tx.snapshot().untrusted.changes;
        let Some(change) = changes.iter().find(|change| change.token == token) else {
            let token = token.to_owned();
            return Err(Refused::UnknownChange { token }.into());
        };
        tx.observer()
            .guard
            .accept(tx.store(), change, &tx.snapshot().board, tx.now())?;
        let message = match change.kind {
            UntrustedKind::Config => format!("{} is trusted as it reads now", change.file),
            UntrustedKind::Script => "this branch's scripts may run, as they read now".into(),
            UntrustedKind::Release => "what git took away no longer counts".into(),
            UntrustedKind::Branch => {
                "this branch's tasks and records count, as they read now".into()
            }
        };
        tx.log(Event::new(tx.now(), EventKind::Command, &message))?;
        Ok(message)
    })?;
    wake_daemon(session.paths());
    Ok(Done::without_tasks(message))
}
