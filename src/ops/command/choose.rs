//! Takes one of the choices that an inbox item offers.

use super::{
    Done,
    approve::{approve, reject},
    close::close,
    dispatch::dispatch,
    keep::keep,
    merge::{MergeProgress, merge},
    recover::{answer, recover},
    refresh_next::refresh_next,
};
use crate::{
    model::InboxCommand,
    ops::{InboxItem, MergeTarget, Refused},
    session::{Result, Session},
};

/// Runs the command on the item, unless that has changed since it was listed. `words` are the
/// person's, for a choice that asks a question.
pub async fn choose(
    session: &mut Session,
    item: &InboxItem,
    command: InboxCommand,
    words: Option<&str>,
) -> Result<Done> {
    let name = &present_name(session, item)?;
    let token = item.token.to_string();
    let seen = Some(token.as_str());
    let done = match command {
        InboxCommand::Merge => return merge_items(session, &[item], &mut |_| {}).await,
        InboxCommand::Answer => answer(session, name, words.unwrap_or_default(), seen)?,
        InboxCommand::Approve => approve(session, name, seen)?,
        InboxCommand::Close => close(session, name, words, seen)?,
        InboxCommand::Keep => keep(session, name, seen)?,
        InboxCommand::Recover => recover(session, name, seen)?,
        InboxCommand::Reject => reject(session, name, words, seen)?,
        InboxCommand::Retry => dispatch(session, name, seen)?,
    };
    Ok(done.followed_by(refresh_next(session).await?))
}

/// Merges exactly these items together, so that they need only one check.
pub async fn merge_items(
    session: &mut Session,
    items: &[&InboxItem],
    progress: &mut dyn FnMut(MergeProgress),
) -> Result<Done> {
    let names = items.iter().map(|item| item.exact_name()).collect();
    let tokens: Vec<_> = items.iter().map(|item| item.token.to_string()).collect();
    let merged = merge(session, &MergeTarget::Tasks(names), &tokens, progress).await?;
    Ok(merged.done)
}

/// A task is named by its present place, since even its id and its words may be another's too.
fn present_name(session: &mut Session, item: &InboxItem) -> Result<String> {
    let Some(task) = item.key else {
        return Ok(item.id.clone());
    };
    session.observe_and_read(|session| {
        let entry = session.snapshot().board.get(task);
        let task = &entry.ok_or(Refused::TaskGone)?.task;
        Ok(format!("{}:{}", task.file, task.line))
    })
}
