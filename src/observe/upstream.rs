//! How the list stands with its upstream, and what that holds back.

use super::{
    Result,
    commits::{CommitUpstream, Commits},
};
use crate::{
    clock::{self, delta},
    config::Config,
    git::{Divergence, RepoSummary},
    model::{Blocker, Digest, Fetches, Snapshot, SyncState, Time, text::counted},
    store::{Transaction, setting},
};

const MOST_FILES_NAMED: usize = 3;

/// Made once, so that it tells two clones on one host apart and outlasts a change of the host's name.
fn dispatcher(store: &Transaction) -> Result<String> {
    let mut name = store.get(setting::DISPATCHER)?;
    if name.is_empty() {
        let host = rustix::system::uname()
            .nodename()
            .to_string_lossy()
            .into_owned();
        let host: String = host
            .chars()
            .take_while(|&c| c.is_ascii_alphanumeric() || c == '-')
            .take(20)
            .collect();
        let salt = Digest::of([clock::now().to_string(), std::process::id().to_string()]);
        name = format!("{host}-{:.6}", salt.to_string());
        store.set(setting::DISPATCHER, &name)?;
    }
    Ok(name)
}

/// The list's repository, if the list has an upstream.
pub fn shared(history: &Commits) -> Option<&RepoSummary> {
    history
        .workspace()
        .map(|(_, summary)| summary)
        .filter(|summary| !summary.gaps.is_empty())
}

/// Why we may not commit, if `sync` is on: another branch than the main one is checked out.
fn off_branch(summary: &RepoSummary) -> Option<String> {
    let main = summary.branches.main.as_ref()?;
    match &summary.branches.current {
        Some(current) if current != main => {
            Some(format!("the branch {} is checked out", current.name))
        }
        None => Some("HEAD is detached".to_owned()),
        Some(_) => None,
    }
    .map(|state| {
        format!(
            "{state}, and only {0} is synced; `git switch {0}`, or set `branch` under [git]",
            main.name
        )
    })
}

/// Whether the list has an upstream that we fetch.
pub fn fetches_list(history: &Commits, config: &Config) -> bool {
    shared(history).is_some() && (config.git.fetch || config.git.sync)
}

/// The other upstreams that we fetch, for their commits alone.
pub fn commit_upstreams(history: &Commits, config: &Config) -> Vec<CommitUpstream> {
    let git = &config.git;
    if git.fetch && git.commits > 0 {
        history.commit_upstreams()
    } else {
        Vec::new()
    }
}

fn is_too_old(fetched: Option<Time>, config: &Config, now: Time) -> bool {
    fetched.is_none_or(|fetched| now - fetched > delta(config.git.max_age))
}

/// Adds to the snapshot what follows from there being upstreams.
pub fn observe_sync_state(
    store: &Transaction,
    history: &Commits,
    config: &Config,
    snapshot: &mut Snapshot,
    now: Time,
) -> Result<()> {
    snapshot.sync_state = None;
    observe_shared_list(store, history, config, snapshot, now)?;
    let upstreams = commit_upstreams(history, config);
    if upstreams.is_empty() {
        return Ok(());
    }
    if snapshot.sync_state.is_none() {
        snapshot.sync_state = Some(SyncState {
            owner: None,
            last_sync: store.get(setting::SYNC_HISTORY)?.last_sync,
        });
    }
    let mut all = store.get(setting::COMMIT_FETCHES)?;
    for CommitUpstream { key, name, .. } in upstreams {
        let Fetches { fetched, trouble } = all.remove(&key).unwrap_or_default();
        if let Some(trouble) = trouble.filter(|_| is_too_old(fetched, config, now)) {
            let advice = "mend that, or set `fetch = false` under [git]";
            let message = format!(
                "commits to {name} may be missing ({}): {trouble}; {advice}",
                last_fetch(fetched)
            );
            snapshot.blockers.push(Blocker::upstream(message));
        }
    }
    Ok(())
}

fn observe_shared_list(
    store: &Transaction,
    history: &Commits,
    config: &Config,
    snapshot: &mut Snapshot,
    now: Time,
) -> Result<()> {
    let Some(summary) = shared(history) else {
        return Ok(());
    };
    let (git, sync_history) = (&config.git, store.get(setting::SYNC_HISTORY)?);
    let off_branch = off_branch(summary).filter(|_| git.sync);
    let behind = summary.gaps.iter().find(|gap| !gap.behind_on.is_empty());
    let is_too_old = is_too_old(sync_history.fetched, config, now);
    let trouble = sync_history
        .trouble
        .filter(|_| git.sync || (git.fetch && is_too_old))
        .map(|trouble| match git.sync {
            true => format!("the list can't be synced: {trouble}"),
            false => format!(
                "decisions may be missing ({}): {trouble}",
                last_fetch(sync_history.fetched)
            ),
        });
    // With `sync`, the next sync round catches up, unless there are local commits in the way.
    let stuck = behind
        .filter(|gap| !git.sync || gap.ahead > 0)
        .map(pull_advice);
    let sync_state = SyncState {
        owner: git.sync.then(|| dispatcher(store)).transpose()?,
        last_sync: sync_history.last_sync.filter(|_| behind.is_none()),
    };
    snapshot.sync_state = fetches_list(history, config).then_some(sync_state);
    // An operation under way has been named, and is the cause of whatever else is amiss.
    if history.under_way().is_none() {
        let blocker = off_branch.or(stuck).or(trouble);
        snapshot.blockers.extend(blocker.map(Blocker::upstream));
    }
    Ok(())
}

fn pull_advice(gap: &Divergence) -> String {
    let advice = match gap.ahead {
        0 => "run `git pull`, or set `sync = true` under [git]".to_owned(),
        ahead => format!(
            "this clone has {} of its own, so commit the list and run `git pull --rebase`",
            counted(ahead, "commit")
        ),
    };
    format!(
        "{} has changes to {} that are not here; {advice}",
        gap.upstream,
        some_of(&gap.behind_on)
    )
}

pub fn last_fetch(fetched: Option<Time>) -> String {
    fetched.map_or("never fetched".into(), |time| {
        format!("last fetched {}", clock::local(time).format("%F %R"))
    })
}

pub fn some_of(files: &[String]) -> String {
    let (named, rest) = files.split_at(files.len().min(MOST_FILES_NAMED));
    named.join(", ")
        + &if rest.is_empty() {
            String::new()
        } else {
            format!(" and {} more", rest.len())
        }
}
