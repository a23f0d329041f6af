//! How the list stands with its upstream, and what that holds back.

use std::{collections::BTreeMap, fmt};

use serde::Serialize;

use super::{Result, Session, exchange::CommitUpstream, policy::delta};
use crate::{
    clock,
    git::{Gap, Summary},
    model::{Diagnostic, Digest, Edit, Fetches, Note, NoteKind, Sharing, Status, TaskKey, Time, text::counted},
    store::{Store, setting},
};

/// What blockers about the upstream name as their file. They stop launches and closes, but not the writing of results.
pub(super) const UPSTREAM: &str = "upstream";

const MOST_FILES_NAMED: usize = 3;

/// The state of a shared list, for people.
#[derive(Debug, Serialize)]
pub struct SharingView {
    pub upstream: String,
    /// The name on this dispatcher's claims. Absent unless `sync` is on.
    pub dispatcher: Option<String>,
    pub fetched: Option<Time>,
    pub behind_on: Vec<String>,
    /// Other people's local commits, which we never push.
    pub unpushed_commits: usize,
    pub unpushed_edits: usize,
    /// Why the last exchange failed.
    pub trouble: Option<String>,
}

impl fmt::Display for SharingView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [
            Some(match &self.dispatcher {
                Some(name) => format!("syncs with {} as {name}", self.upstream),
                None => format!("follows {}", self.upstream),
            }),
            Some(last_fetch(self.fetched)),
            (!self.behind_on.is_empty()).then(|| format!("behind on {}", some_of(&self.behind_on))),
            (self.unpushed_edits > 0).then(|| format!("{} of ours not pushed", counted(self.unpushed_edits, "edit"))),
            (self.unpushed_commits > 0)
                .then(|| format!("{} not pushed", counted(self.unpushed_commits, "local commit"))),
            self.trouble.clone(),
        ];
        f.write_str(&parts.into_iter().flatten().collect::<Vec<_>>().join("; "))
    }
}

/// Made once, so that it tells two clones on one host apart and outlasts a change of the host's name.
fn dispatcher(store: &Store) -> Result<String> {
    let mut name = store.get(setting::DISPATCHER)?;
    if name.is_empty() {
        let host = rustix::system::uname().nodename().to_string_lossy().into_owned();
        let host: String = host.chars().take_while(|&c| c.is_ascii_alphanumeric() || c == '-').take(20).collect();
        let salt = Digest::of([clock::now().to_string(), std::process::id().to_string()]);
        name = format!("{host}-{:.6}", salt.to_string());
        store.set(setting::DISPATCHER, &name)?;
    }
    Ok(name)
}

impl Session {
    /// The list's repository, if the list has an upstream.
    fn shared(&self) -> Option<&Summary> {
        self.observer.history.workspace().map(|(_, summary)| summary).filter(|summary| !summary.gaps.is_empty())
    }

    pub(super) fn claimant(&self) -> Option<&str> {
        self.snapshot.sharing.as_ref()?.claimant.as_deref()
    }

    /// Why we may not commit, if `sync` is on: another branch than the main one is checked out.
    fn off_branch(summary: &Summary) -> Option<String> {
        let main = summary.branches.main.as_ref()?;
        match &summary.branches.current {
            Some(current) if current != main => Some(format!("the branch {} is checked out", current.name)),
            None => Some("HEAD is detached".to_owned()),
            Some(_) => None,
        }
        .map(|state| {
            format!("{state}, and only {0} is synced; `git switch {0}`, or set `branch` under [git]", main.name)
        })
    }

    /// Whether the list has an upstream that we fetch.
    pub(super) fn fetches_list(&self) -> bool {
        self.shared().is_some() && (self.config.git.fetch || self.config.git.sync)
    }

    /// The other upstreams that we fetch, for their commits alone.
    pub(super) fn commit_upstreams(&self) -> Vec<CommitUpstream> {
        let git = &self.config.git;
        if git.fetch && git.commits > 0 { self.observer.history.commit_upstreams() } else { Vec::new() }
    }

    fn is_too_old(&self, fetched: Option<Time>) -> bool {
        fetched.is_none_or(|fetched| self.now - fetched > delta(self.config.git.max_age))
    }

    /// Adds to the snapshot what follows from there being upstreams.
    pub(super) fn observe_sharing(&mut self) -> Result<()> {
        self.snapshot.sharing = None;
        self.observe_shared_list()?;
        let upstreams = self.commit_upstreams();
        if upstreams.is_empty() {
            return Ok(());
        }
        if self.snapshot.sharing.is_none() {
            self.snapshot.sharing =
                Some(Sharing { claimant: None, contact: self.store.get(setting::EXCHANGES)?.contact });
        }
        let mut all = self.store.get(setting::COMMIT_FETCHES)?;
        for CommitUpstream { key, name, .. } in upstreams {
            let Fetches { fetched, trouble } = all.remove(&key).unwrap_or_default();
            if let Some(trouble) = trouble.filter(|_| self.is_too_old(fetched)) {
                let advice = "mend that, or set `fetch = false` under [git]";
                let message =
                    format!("commits to {name} may be missing ({}): {trouble}; {advice}", last_fetch(fetched));
                self.snapshot.blockers.push(Diagnostic::about(&UPSTREAM.into(), message));
            }
        }
        Ok(())
    }

    fn observe_shared_list(&mut self) -> Result<()> {
        let Some(summary) = self.shared() else { return Ok(()) };
        let (git, exchanges) = (&self.config.git, self.store.get(setting::EXCHANGES)?);
        let off_branch = Self::off_branch(summary).filter(|_| git.sync);
        let behind = summary.gaps.iter().find(|gap| !gap.behind_on.is_empty());
        let is_too_old = self.is_too_old(exchanges.fetched);
        let trouble =
            exchanges.trouble.filter(|_| git.sync || (git.fetch && is_too_old)).map(|trouble| match git.sync {
                true => format!("the list can't be synced: {trouble}"),
                false => format!("decisions may be missing ({}): {trouble}", last_fetch(exchanges.fetched)),
            });
        // With `sync`, the next exchange catches up, unless there are local commits in the way.
        let stuck = behind.filter(|gap| !git.sync || gap.ahead > 0).map(pull_advice);
        let sharing = Sharing {
            claimant: git.sync.then(|| dispatcher(&self.store)).transpose()?,
            contact: exchanges.contact.filter(|_| behind.is_none()),
        };
        self.snapshot.sharing = self.fetches_list().then_some(sharing);
        // An operation under way has been named, and is the cause of whatever else is amiss.
        if self.observer.history.under_way().is_none() {
            let blocker = off_branch.or(stuck).or(trouble);
            self.snapshot.blockers.extend(blocker.map(|message| Diagnostic::about(&UPSTREAM.into(), message)));
        }
        Ok(())
    }

    /// The note for a task that we have begun.
    pub(super) fn claim(&self) -> Option<Note> {
        Some(Note { kind: NoteKind::Claimed, date: clock::day(self.now), text: self.claimant()?.into() })
    }

    /// Queues edits that have reached the files, to be made upstream too.
    pub(super) fn share_edits(&self, edits: Vec<(TaskKey, Edit)>) -> Result<()> {
        if edits.is_empty() || self.claimant().is_none() {
            return Ok(());
        }
        let mut unpushed = self.store.get(setting::UNPUSHED)?;
        for (task, edit) in edits {
            // Upstream, the task still reads as it did before the first of them.
            let from = unpushed.get(&task).map_or(edit.from, |earlier| earlier.from);
            unpushed.insert(task, Edit { from, ..edit });
        }
        Ok(self.store.set(setting::UNPUSHED, &unpushed)?)
    }

    /// The edits that are due upstream. That of a missing task waits for it to come back.
    pub(super) fn unpushed(&self) -> Result<BTreeMap<TaskKey, Edit>> {
        let mut edits = self.store.get(setting::UNPUSHED)?;
        edits.retain(|&task, _| self.config.git.sync && self.snapshot.board.get(task).is_some());
        Ok(edits)
    }

    /// Gives up our claims on tasks that have no job and are not `awaited`, so that others can have them.
    pub fn release_claims(&mut self, awaited: impl Fn(TaskKey) -> bool) -> Result<()> {
        let (snapshot, Some(name)) = (&self.snapshot, self.claimant()) else { return Ok(()) };
        let (jobs, edits) = (self.store.live_jobs()?, self.store.edits()?);
        let is_idle = |&index: &usize| {
            let (key, task) = (snapshot.board[index].key, &snapshot.board[index].task);
            task.claimant() == Some(name) && !jobs.contains_key(&key) && !edits.contains_key(&key) && !awaited(key)
        };
        let idle: Vec<_> = (0..snapshot.board.entries().len()).filter(is_idle).collect();
        idle.into_iter().try_for_each(|index| self.mark(index, Status::Open, None))
    }

    /// Absent unless the list has an upstream.
    pub fn sharing_view(&self) -> Result<Option<SharingView>> {
        let Some(gaps) = self.shared().map(|summary| &summary.gaps) else { return Ok(None) };
        let (gap, exchanges) = (
            gaps.iter().find(|gap| !gap.behind_on.is_empty()).unwrap_or(&gaps[0]),
            self.store.get(setting::EXCHANGES)?,
        );
        Ok(Some(SharingView {
            upstream: gap.upstream.clone(),
            dispatcher: self.claimant().map(String::from),
            fetched: exchanges.fetched,
            behind_on: gap.behind_on.clone(),
            unpushed_commits: gap.ahead,
            unpushed_edits: self.unpushed()?.len(),
            trouble: exchanges.trouble.filter(|_| self.fetches_list()),
        }))
    }
}

fn pull_advice(gap: &Gap) -> String {
    let advice = match gap.ahead {
        0 => "run `git pull`, or set `sync = true` under [git]".to_owned(),
        ahead => format!(
            "this clone has {} of its own, so commit the list and run `git pull --rebase`",
            counted(ahead, "commit")
        ),
    };
    format!("{} has changes to {} that are not here; {advice}", gap.upstream, some_of(&gap.behind_on))
}

fn last_fetch(fetched: Option<Time>) -> String {
    fetched.map_or("never fetched".into(), |time| format!("last fetched {}", clock::local(time).format("%F %R")))
}

pub(super) fn some_of(files: &[String]) -> String {
    let (named, rest) = files.split_at(files.len().min(MOST_FILES_NAMED));
    named.join(", ") + &if rest.is_empty() { String::new() } else { format!(" and {} more", rest.len()) }
}
