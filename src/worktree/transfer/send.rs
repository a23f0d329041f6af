//! Gives a node the commits that a run needs, before it starts.

use super::{
    fetch::{self, Known},
    pack::{Pack, PackRequest},
    side::{Error, Result, Side, lock},
};
use crate::{
    model::{SentCommits, Transfer},
    node::Node,
    worktree::protocol::transfer::{Answer, Command, Field},
};

/// Sends what the node lacks, and puts the job's branch there where it is here.
pub(super) async fn send(
    here: &Side,
    node: &Node,
    node_name: &str,
    transfer: &Transfer,
) -> Result<SentCommits> {
    let _branch_lock = here.lock_branch().await;
    let mut wanted = resolve(here, transfer).await?;
    let mut found = look(node, transfer, &wanted).await?;
    if !found.has(Field::IsComplete) {
        // Runs that start together lack the same commits, so one sends them while the rest wait.
        let (_lock, has_waited) = lock(format!("{node_name} {}", transfer.own_repository)).await;
        if has_waited {
            found = look(node, transfer, &wanted).await?;
        }
        send_missing(here, &side_of(node, transfer, &found)?, &wanted, &found).await?;
    }
    let there = side_of(node, transfer, &found)?;

    let mut tip_there = found.id(Field::Tip).map(String::from);
    if let Some(tip) = tip_there.as_deref()
        && wanted.id(Field::Tip) != Some(tip)
        && !here.ask(Command::HasHad, &[tip]).await?.has(Field::Had)
    {
        // The node has commits that never came back, or that a person has made there.
        let known = Known {
            main_commit: wanted.id(Field::MainCommit).unwrap_or_default(),
            sent_tip: None,
            commits: commits_of(&wanted),
        };
        let fetched = fetch::fetch(here, &there, &known).await?;
        tip_there = fetched.map(|fetched| fetched.tip_there);
        wanted = resolve(here, transfer).await?;
        send_missing(here, &there, &wanted, &look(node, transfer, &wanted).await?).await?;
    }

    let mut set_aside = None;
    if let Some(tip) = wanted.id(Field::Tip)
        && tip_there.as_deref() != Some(tip)
    {
        let base = wanted.id(Field::Base).unwrap_or_default();
        let arguments = [tip_there.as_deref().unwrap_or_default(), tip, base];
        let moved = there.ask(Command::MoveBranch, &arguments).await?;
        set_aside = moved.message(Field::SetAside);
    }
    Ok(SentCommits {
        directory: there.directory,
        main_branch: wanted.text(Field::MainBranch).unwrap_or_default().into(),
        main_commit: wanted.id(Field::MainCommit).unwrap_or_default().into(),
        tip: wanted.id(Field::Tip).map(String::from),
        commits: wanted.ids(Field::Commit).map(String::from).collect(),
        set_aside,
    })
}

async fn resolve(here: &Side, transfer: &Transfer) -> Result<Answer> {
    let mut arguments = vec![
        transfer.main_branch.as_deref().unwrap_or_default(),
        transfer.push_remote.as_deref().unwrap_or_default(),
    ];
    arguments.extend(transfer.commits.iter().map(String::as_str));
    here.ask(Command::Resolve, &arguments).await
}

/// All that the node must have, with the main branch's commit first.
fn commits_of(wanted: &Answer) -> Vec<&str> {
    let fields = [Field::MainCommit, Field::Tip, Field::Commit];
    let ids = fields.into_iter().flat_map(|field| wanted.ids(field));
    ids.collect()
}

/// Asks the node what it has. It makes a repository if it has none.
async fn look(node: &Node, transfer: &Transfer, wanted: &Answer) -> Result<Answer> {
    let commits = commits_of(wanted);
    let is_sha256 = commits.first().is_some_and(|id| id.len() == 64);
    let mut arguments = vec![
        &*transfer.folder_on_node,
        &transfer.own_repository,
        wanted.text(Field::Prefix).unwrap_or_default(),
        if is_sha256 { "sha256" } else { "sha1" },
        wanted.text(Field::MainBranch).unwrap_or_default(),
    ];
    arguments.extend(commits);
    let home = Side::on(node, "~/", transfer);
    home.ask(Command::Look, &arguments).await
}

fn side_of(node: &Node, transfer: &Transfer, found: &Answer) -> Result<Side> {
    let directory = found.text(Field::Directory);
    let directory = directory.ok_or_else(|| Error::Unfit("it named no repository".into()))?;
    Ok(Side::on(node, directory, transfer))
}

async fn send_missing(here: &Side, there: &Side, wanted: &Answer, found: &Answer) -> Result<()> {
    if found.has(Field::IsComplete) {
        return Ok(());
    }
    let is_own = found.has(Field::IsOwn);
    let origin = without_credentials(wanted.text(Field::OriginUrl).unwrap_or_default());
    let mut settings = vec![origin.as_str()];
    settings.extend(wanted.ids(Field::Shallow));
    if is_own && settings != [""] {
        there.ask(Command::Configure, &settings).await?;
    }

    let commits = commits_of(wanted);
    let request = PackRequest {
        command: Command::Pack,
        main_commit: wanted.id(Field::MainCommit).unwrap_or_default(),
        commits: &commits,
        haves: found.ids(Field::Have).collect(),
        needs_common_history: !is_own && found.has(Field::Have),
    };
    let pack = Pack::make(here, there, request).await?;
    let pack = pack.ok_or_else(|| fetch::unrelated(there))?;
    let main_branch = wanted.text(Field::MainBranch).unwrap_or_default();
    let arguments = [&[main_branch], &commits[..]].concat();
    pack.deliver(here, there, Command::ReceiveCommits, &arguments)
        .await
}

/// A URL may hold a token, which is not for the node.
fn without_credentials(url: &str) -> String {
    let Some((scheme, rest)) = url.split_once("://") else {
        return url.into();
    };
    let authority = rest.split('/').next().unwrap_or_default();
    match authority.rfind('@') {
        Some(at) if scheme != "ssh" => format!("{scheme}://{}", &rest[at + 1..]),
        _ => url.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::without_credentials;

    #[test]
    fn an_origin_loses_its_credentials_and_keeps_its_ssh_user() {
        for (url, sent) in [
            (
                "https://me:token@example.com/a@b",
                "https://example.com/a@b",
            ),
            ("https://token@example.com/a", "https://example.com/a"),
            ("ssh://git@example.com/a", "ssh://git@example.com/a"),
            ("git@example.com:a", "git@example.com:a"),
        ] {
            assert_eq!(without_credentials(url), sent);
        }
    }
}
