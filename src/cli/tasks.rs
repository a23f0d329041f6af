//! The commands that change tasks which the user names.
//!
//! Given several ids, each stops at the first that is refused. Those before it stay changed, and
//! have been printed.

use super::{
    args::TaskCommand,
    output::{Out, plain},
    run::finish_command,
};
use crate::{
    ops::{self, Done},
    session::{Result, Session},
};

pub async fn execute(session: &mut Session, command: TaskCommand, out: &mut Out) -> Result<()> {
    match command {
        TaskCommand::Add { words } => {
            // This one has pushed by itself.
            out.done(&ops::add(session, &words.join(" ")).await?);
            return warn_unless_shared(session);
        }
        TaskCommand::Answer { id, words, seen } => {
            let seen = seen.token.as_deref();
            out.done(&ops::answer(session, &id, &words.join(" "), seen)?);
        }
        TaskCommand::Keep { batch: true, .. } => out.done(&ops::keep_batch(session)?),
        TaskCommand::Keep { ids, token, .. } => {
            for id in &ids {
                let done = ops::keep(session, id, token.as_deref())?;
                out.done(&done.followed_by(ops::refresh_next(session).await?));
            }
        }
        TaskCommand::Approve { batch, token, .. } if batch => {
            out.done(&ops::approve_batch(session, token.as_deref())?);
        }
        TaskCommand::Approve { ids, token, .. } => {
            for id in &ids {
                out.done(&ops::approve(session, id, token.as_deref())?);
            }
        }
        TaskCommand::Reject { ids, reason, seen } => {
            for id in &ids {
                let done = ops::reject(session, id, reason.as_deref(), seen.token.as_deref())?;
                finish_dropping(session, done, out).await?;
            }
        }
        TaskCommand::Close { ids, reason, seen } => {
            for id in &ids {
                let done = ops::close(session, id, reason.as_deref(), seen.token.as_deref())?;
                finish_dropping(session, done, out).await?;
            }
        }
        TaskCommand::Recover { ids, seen } => {
            for id in &ids {
                let done = ops::recover(session, id, seen.token.as_deref())?;
                finish_command(session, &done, out).await?;
            }
        }
        TaskCommand::Cancel { ids, abandon } => {
            for id in &ids {
                let done = if abandon {
                    ops::abandon(session, id)?
                } else {
                    ops::cancel(session, id, None)?
                };
                finish_command(session, &done, out).await?;
            }
        }
    }
    share(session).await
}

async fn finish_dropping(session: &mut Session, done: Done, out: &mut Out) -> Result<()> {
    let done = done.followed_by(ops::refresh_next(session).await?);
    finish_command(session, &done, out).await
}

/// Pushes what was written to a synced list, where no daemon will.
pub async fn share(session: &mut Session) -> Result<()> {
    ops::share(session).await?;
    warn_unless_shared(session)
}

pub fn warn_unless_shared(session: &Session) -> Result<()> {
    if let Some(problem) = ops::why_not_shared(session)? {
        eprintln!("warning: {}", plain(&problem));
    }
    Ok(())
}
