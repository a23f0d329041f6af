//! Finds how the repositories stand with their upstreams, and whether that blocks anything.

pub use super::file_list::some_of;
use super::{
    Result,
    commits::{CommitUpstream, Commits},
};
use crate::{
    clock::{self, delta},
    config::Config,
    git::{Divergence, RepoSummary},
    model::{Blocker, Digest, Fetches, Snapshot, SyncState, Time, text::counted},
    store::{SyncHistory, Transaction, setting},
};

/// This dispatcher's name. It is made once and stored, so that it tells two clones on one host
/// apart and outlasts a change of the host's name.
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
    let state = match &summary.branches.current {
        Some(current) if current == main => return None,
        Some(current) => format!("the branch {} is checked out", current.name),
        None => "HEAD is detached".to_owned(),
    };
    let main = &main.name;
    Some(format!(
        "{state}, and only {main} is synced; `git switch {main}`, or set `branch` under [git]"
    ))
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
        if let Some(trouble) = trouble
            && is_too_old(fetched, config, now)
        {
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
    let sync_history = store.get(setting::SYNC_HISTORY)?;
    let behind = summary.gaps.iter().find(|gap| !gap.behind_on.is_empty());
    // An operation under way is a blocker already, and is the cause of whatever else is amiss.
    if history.under_way().is_none() {
        let problem = list_problem(summary, behind, &sync_history, config, now);
        snapshot.blockers.extend(problem.map(Blocker::upstream));
    }
    if fetches_list(history, config) {
        let mut sync_state = SyncState {
            owner: None,
            last_sync: None,
        };
        if config.git.sync {
            sync_state.owner = Some(dispatcher(store)?);
        }
        if behind.is_none() {
            sync_state.last_sync = sync_history.last_sync;
        }
        snapshot.sync_state = Some(sync_state);
    }
    Ok(())
}

/// Why the list that is here may not be the upstream's, with what to do about it.
fn list_problem(
    summary: &RepoSummary,
    behind: Option<&Divergence>,
    sync_history: &SyncHistory,
    config: &Config,
    now: Time,
) -> Option<String> {
    let git = &config.git;
    if git.sync
        && let Some(problem) = off_branch(summary)
    {
        return Some(problem);
    }
    // With `sync`, the next sync round catches up, unless there are local commits in the way.
    if let Some(gap) = behind
        && (!git.sync || gap.ahead > 0)
    {
        return Some(pull_advice(gap));
    }
    let trouble = sync_history.trouble.as_ref()?;
    if git.sync {
        Some(format!("the list can't be synced: {trouble}"))
    } else if git.fetch && is_too_old(sync_history.fetched, config, now) {
        let last_fetch = last_fetch(sync_history.fetched);
        Some(format!(
            "decisions may be missing ({last_fetch}): {trouble}"
        ))
    } else {
        None
    }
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
