//! Looks after a node's copy of a branch once its job has ended.

use super::{
    fetch::{Known, fetch},
    side::{Error, Result, Side},
};
use crate::{
    config::Paths,
    model::{Branch, TaskKey, Transfer},
    node::Node,
    worktree::{
        BranchAction, BranchQuery, Checkout, MergeQuery, MergeReport, merge_check,
        protocol::transfer::{Command, Field, is_id},
    },
};

/// The node's repository, with the job's branch there, if it has both.
async fn find_copy(node: &Node, transfer: &Transfer) -> Result<Option<(Side, String)>> {
    let arguments = [
        &*transfer.folder_on_node,
        &transfer.own_repository,
        "",
        "",
        "",
    ];
    let home = Side::on(node, "~/", transfer);
    let found = home.ask(Command::Look, &arguments).await?;
    let copy = found.text(Field::Directory).zip(found.id(Field::Tip));
    Ok(copy.map(|(directory, tip)| (Side::on(node, directory, transfer), tip.to_owned())))
}

/// Brings a branch that waits on a node here. Returns whether it is here then. Without the node,
/// that works only if a person has fetched its commits.
pub async fn fetch_branch(
    node: Option<&Node>,
    paths: &Paths,
    transfer: &Transfer,
    branch: &Branch,
) -> Result<bool> {
    let here = Side::here(paths, transfer);
    let _lock = here.lock_branch().await;
    let copy = match node {
        Some(node) => find_copy(node, transfer).await?,
        None => None,
    };
    let Some((there, tip)) = copy else {
        if !is_id(&branch.head) {
            return Ok(false);
        }
        let adopted = here.ask(Command::AdoptHead, &[&branch.head, ""]).await?;
        return Ok(adopted.has(Field::Had));
    };
    if branch.is_here && here.ask(Command::HasHad, &[&tip]).await?.has(Field::Had) {
        return Ok(true);
    }
    let recent = here.ask(Command::ListRecent, &[]).await?;
    let known = Known {
        main_commit: "",
        sent_tip: None,
        commits: recent.ids(Field::Have).collect(),
    };
    Ok(fetch(&here, &there, &known).await?.is_some())
}

/// Removes a node's worktree and branch, unless that has commits which are not here. Gives nothing
/// if the node has no such branch.
pub async fn remove_copy(
    node: &Node,
    node_name: &str,
    paths: &Paths,
    transfer: &Transfer,
    branch: &Branch,
) -> Result<Option<MergeReport>> {
    let Some((there, tip)) = find_copy(node, transfer).await? else {
        return Ok(None);
    };
    let held = Side::here(paths, transfer);
    let held = held.ask(Command::HoldCommit, &[&tip]).await?;
    if !held.has(Field::Had) {
        let cause = "its branch there has commits that are not here";
        return Err(Error::Obstacle(cause.into()));
    }
    let checkout = Checkout {
        node: Some(node_name.into()),
        directory: there.directory,
        remote: String::new(),
        main: branch.main.clone(),
    };
    let removal = BranchQuery {
        head: tip,
        ..BranchQuery::new(TaskKey::default(), branch, BranchAction::RemoveCopy)
    };
    let query = MergeQuery {
        branches: [(branch.name.clone(), removal)].into(),
    };
    let no_query = MergeQuery::default();
    let report = merge_check::ask(node.clone(), checkout, query, &no_query, "");
    Ok(Some(report.await))
}
