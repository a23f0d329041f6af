//! Accepts a change that came by git or from a job.

use super::Done;
use crate::{
    model::{Event, EventKind, UntrustedKind},
    pass::{Result, Session, wake_daemon},
};

/// Accepts exactly the change that had this token in the inbox.
pub fn trust(session: &mut Session, token: &str) -> Result<Done> {
    let message = session.look(|session| {
        let change = session.trust(token)?;
        let message = match change.kind {
            UntrustedKind::Config => format!("{} is trusted as it reads now", change.file),
            UntrustedKind::Script => "this branch's scripts may run, as they read now".into(),
            UntrustedKind::Release => "what git took away no longer counts".into(),
            UntrustedKind::Branch => "this branch's tasks and records count, as they read now".into(),
        };
        session.log(Event::new(session.now, EventKind::Command, &message))?;
        Ok(message)
    })?;
    wake_daemon(&session.paths);
    Ok(Done { message, tasks: Vec::new(), keys: Vec::new(), written: true })
}
