//! The commands that change tasks which the user names.

use super::{args::Seen, output::Out, run::finish_command};
use crate::{
    ops,
    session::{Result, Session},
};

/// Stops at the first task that is refused. Those before it stay changed, and have been printed.
pub async fn keep(
    session: &mut Session,
    ids: &[String],
    token: Option<String>,
    out: &mut Out,
) -> Result<()> {
    for id in ids {
        let done = ops::keep(session, id, token.as_deref())?;
        let done = done.followed_by(ops::refresh_next(session).await?);
        out.done(&done);
    }
    Ok(())
}

/// Stops at the first task that is refused, as [`keep`] does.
pub fn approve(
    session: &mut Session,
    ids: &[String],
    token: Option<String>,
    out: &mut Out,
) -> Result<()> {
    for id in ids {
        out.done(&ops::approve(session, id, token.as_deref())?);
    }
    Ok(())
}

pub async fn reject(
    session: &mut Session,
    id: &str,
    reason: Option<String>,
    seen: Seen,
    out: &mut Out,
) -> Result<()> {
    let done = ops::reject(session, id, reason.as_deref(), seen.token.as_deref())?;
    let done = done.followed_by(ops::refresh_next(session).await?);
    finish_command(session, &done, out).await
}

pub async fn close(
    session: &mut Session,
    id: &str,
    reason: Option<String>,
    seen: Seen,
    out: &mut Out,
) -> Result<()> {
    let done = ops::close(session, id, reason.as_deref(), seen.token.as_deref())?;
    let done = done.followed_by(ops::refresh_next(session).await?);
    finish_command(session, &done, out).await
}

pub fn answer(
    session: &mut Session,
    id: &str,
    words: &[String],
    seen: Seen,
    out: &mut Out,
) -> Result<()> {
    let done = ops::answer(session, id, &words.join(" "), seen.token.as_deref())?;
    out.done(&done);
    Ok(())
}

pub async fn recover(session: &mut Session, id: &str, seen: Seen, out: &mut Out) -> Result<()> {
    let done = ops::recover(session, id, seen.token.as_deref())?;
    finish_command(session, &done, out).await
}

pub async fn cancel(session: &mut Session, id: &str, abandon: bool, out: &mut Out) -> Result<()> {
    let done = if abandon {
        ops::abandon(session, id)?
    } else {
        ops::cancel(session, id, None)?
    };
    finish_command(session, &done, out).await
}
