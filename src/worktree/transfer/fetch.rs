//! Brings a job's branch from a node into the repository here.
//!
//! The node is not trusted. It sends objects and one id, and the name of the only ref that moves is
//! chosen here.

use super::{
    pack::{Pack, PackRequest, lines},
    side::{Error, Result, Side},
};
use crate::worktree::protocol::transfer::{Command, Field};

/// What is here that the node has too.
pub(super) struct Known<'a> {
    /// It is empty if it is not known.
    pub main_commit: &'a str,
    /// Where the job's branch was when the node was given it.
    pub sent_tip: Option<&'a str>,
    pub commits: Vec<&'a str>,
}

pub(super) struct Fetched {
    pub tip_there: String,
    /// It differs from the node's if the branch has gained commits here meanwhile.
    pub tip_here: String,
    /// Where a worktree here that could not catch up with the branch was moved to.
    pub set_aside: Option<String>,
}

/// Gives nothing if the node has no such branch. Doing it twice does no harm. The caller holds
/// [`Side::lock_branch`].
pub(super) async fn fetch(here: &Side, there: &Side, known: &Known<'_>) -> Result<Option<Fetched>> {
    let request = PackRequest {
        command: Command::SendBranch,
        main_commit: known.main_commit,
        commits: &[],
        haves: known.commits.clone(),
        needs_common_history: true,
    };
    let pack = Pack::make(there, here, request).await?;
    let pack = pack.ok_or_else(|| unrelated(there))?;
    let Some(tip) = pack.answer.id(Field::Tip) else {
        return Ok(None);
    };
    if !known.commits.contains(&tip) {
        pack.deliver(there, here, Command::ReceiveBranch, &[tip])
            .await?;
    }
    let base = pack.answer.id(Field::Base).unwrap_or_default();
    let arguments = [tip, known.sent_tip.unwrap_or_default(), base];
    let earlier_tips = lines(pack.answer.ids(Field::EarlierTip));
    let taken = here
        .send(Command::TakeBranch, &arguments, &earlier_tips)
        .await?;
    Ok(Some(Fetched {
        tip_there: tip.into(),
        tip_here: taken.id(Field::Tip).unwrap_or(tip).into(),
        set_aside: taken.message(Field::SetAside),
    }))
}

pub(super) fn unrelated(there: &Side) -> Error {
    Error::Unfit(format!(
        "its repository {} has no commit in common with the one here; correct its `path`, or set \
         `send_commits = false` on the node to leave its branches there",
        there.directory
    ))
}
