//! The commands that change tasks which the user names.
//!
//! Given several ids, each stops at the first that is refused. Those before it stay changed, and
//! have been printed, and those after it are named.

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
            for_each(&ids, async |id| {
                let done = ops::keep(session, id, token.as_deref())?;
                out.done(&done.followed_by(ops::refresh_next(session).await?));
                Ok(())
            })
            .await?;
        }
        TaskCommand::Approve { batch, token, .. } if batch => {
            out.done(&ops::approve_batch(session, token.as_deref())?);
        }
        TaskCommand::Approve { ids, token, .. } => {
            for_each(&ids, async |id| {
                out.done(&ops::approve(session, id, token.as_deref())?);
                Ok(())
            })
            .await?;
        }
        TaskCommand::Reject { ids, reason, seen } => {
            for_each(&ids, async |id| {
                let done = ops::reject(session, id, reason.as_deref(), seen.token.as_deref())?;
                finish_dropping(session, done, out).await
            })
            .await?;
        }
        TaskCommand::Close { ids, reason, seen } => {
            for_each(&ids, async |id| {
                let done = ops::close(session, id, reason.as_deref(), seen.token.as_deref())?;
                finish_dropping(session, done, out).await
            })
            .await?;
        }
        TaskCommand::Recover { ids, seen } => {
            for_each(&ids, async |id| {
                let done = ops::recover(session, id, seen.token.as_deref())?;
                finish_command(session, &done, out).await
            })
            .await?;
        }
        TaskCommand::Cancel { ids, abandon } => {
            for_each(&ids, async |id| {
                let done = if abandon {
                    ops::abandon(session, id)?
                } else {
                    ops::cancel(session, id, None)?
                };
                finish_command(session, &done, out).await
            })
            .await?;
        }
    }
    share(session).await
}

async fn for_each(ids: &[String], mut change: impl AsyncFnMut(&str) -> Result<()>) -> Result<()> {
    for (position, id) in ids.iter().enumerate() {
        let rest = &ids[position + 1..];
        change(id).await.inspect_err(|_| {
            if !rest.is_empty() {
                eprintln!("Left as they are: {}", plain(&rest.join(", ")));
            }
        })?;
    }
    Ok(())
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
