//! Moves branches, here and on a remote, so that no commit of anyone else loses its last ref and no
//! uncommitted change is lost.

use std::{path::PathBuf, time::Duration};

use foldhash::HashSet;

use super::{Error, Repository, Result, share::with_retries};

/// A checkout that is cut short is left half done, so it gets far longer than other calls.
const CHECKOUT_TIMEOUT: Duration = Duration::from_mins(30);

impl Repository {
    /// Sets a branch of ours to `commit`. Unless it is at `ours`, where we last put it, the commit
    /// that it is at is first given a ref of its own.
    pub async fn set_branch(&self, branch: &str, commit: &str, ours: Option<&str>) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let (tip, checkout) = self.tip_and_checkout(&name).await?;
        if tip == commit {
            return Ok(());
        }
        if let Some(folder) = checkout {
            let branch = branch.into();
            return Err(Error::CheckedOut { branch, folder });
        }
        if !tip.is_empty() && ours != Some(&tip) {
            self.keep_unless_held(branch, &tip, commit).await?;
        }
        let update = "update-ref --create-reflog -m autopilot";
        with_retries(|| self.git(update).args([&name, commit, &tip])).await
    }

    /// As [`Self::set_branch`], for the branch of that name on a remote.
    pub async fn set_remote_branch(
        &self,
        remote: &str,
        branch: &str,
        commit: &str,
        ours: Option<&str>,
    ) -> Result<()> {
        let name = format!("refs/heads/{branch}");
        let listing = self
            .git("ls-remote --")
            .args([remote, &name])
            .text()
            .await?;
        let mut lines = listing.lines().filter_map(|line| line.split_once('\t'));
        let tip = lines.find(|&(_, other)| other == name);
        let tip = tip.map_or("", |(tip, _)| tip);
        if tip == commit {
            return Ok(());
        }
        if !tip.is_empty() && ours != Some(tip) {
            let fetch = "fetch --quiet --no-write-fetch-head --no-tags --no-recurse-submodules --";
            self.git(fetch).args([remote, &name]).bytes().await?;
            self.keep_unless_held(branch, tip, commit).await?;
        }
        let push = self.git("push --quiet --no-follow-tags --no-recurse-submodules");
        let lease = format!("--force-with-lease={name}:{tip}");
        let push = push.args([&lease, "--", remote, &format!("{commit}:{name}")]);
        push.bytes().await.map(drop)
    }

    /// Gives `tip` a ref that no list of branches shows, unless `commit` has it in its history.
    async fn keep_unless_held(&self, branch: &str, tip: &str, commit: &str) -> Result<()> {
        if self.has_ancestor(commit, tip).await? {
            return Ok(());
        }
        let short_name = branch.rsplit('/').next().unwrap_or(branch);
        let name = format!("refs/autopilot/moved/{short_name}/{tip}");
        with_retries(|| self.git("update-ref").args([&name, tip])).await
    }

    /// Fast-forwards a branch, with the files of the work tree that has it checked out, if any does.
    /// Git moves the branch last, so it is either as before or at `commit`.
    pub async fn fast_forward_branch(&self, branch: &str, commit: &str) -> Result<()> {
        let (tip, checkout) = self.tip_and_idle_checkout(branch).await?;
        let Some(checkout) = checkout else {
            // Unlike `update-ref`, this refuses a branch that has been checked out meanwhile.
            let fetch = "fetch --quiet --no-write-fetch-head --no-tags --no-recurse-submodules .";
            let refspec = format!("{commit}:refs/heads/{branch}");
            return with_retries(|| self.git(fetch).args([&refspec])).await;
        };
        let merged = checkout.fast_forward(&tip, commit, &[]).await;
        if merged.is_err() {
            checkout.require_nothing_in_the_way(&tip, commit).await?;
        }
        merged
    }

    /// Fails if something that a person has begun would stop [`Self::fast_forward_branch`]. It
    /// changes nothing, and is stricter than git about a file that already has the new contents.
    pub async fn require_fast_forward_possible(&self, branch: &str, commit: &str) -> Result<()> {
        match self.tip_and_idle_checkout(branch).await? {
            (tip, Some(checkout)) => checkout.require_nothing_in_the_way(&tip, commit).await,
            (_, None) => Ok(()),
        }
    }

    /// Where a branch is, and the work tree that is on it. It fails during a rebase or the like.
    async fn tip_and_idle_checkout(&self, branch: &str) -> Result<(String, Option<Self>)> {
        if let Some(operation) = self.under_way_on(branch) {
            return Err(Error::UnderWay(operation));
        }
        let name = format!("refs/heads/{branch}");
        let (tip, folder) = self.tip_and_checkout(&name).await?;
        let Some(folder) = folder else {
            return Ok((tip, None));
        };
        let checkout = Self::around(&folder, CHECKOUT_TIMEOUT);
        let checkout = checkout.ok_or_else(|| Error::CheckedOut {
            branch: branch.into(),
            folder,
        })?;
        match checkout.under_way() {
            Some(operation) => Err(Error::UnderWay(operation)),
            None => Ok((tip, Some(checkout))),
        }
    }

    /// Fails if a move from one commit to the other would write over uncommitted, untracked or
    /// ignored files here.
    async fn require_nothing_in_the_way(&self, from: &str, to: &str) -> Result<()> {
        let status = "status --porcelain -z --no-renames --untracked-files=all --ignored=matching";
        let entries = self.git(status).fields().await?;
        let uncommitted: HashSet<_> = entries
            .iter()
            .filter_map(|entry| Some(entry.get(3..)?.trim_end_matches('/')))
            .collect();
        // A folder with such a file can't make way for a file of the folder's name.
        let folders: HashSet<_> = uncommitted
            .iter()
            .flat_map(|file| folders_of(file))
            .collect();
        let is_in_the_way = |file: &String| {
            uncommitted.contains(file.as_str())
                || folders.contains(file.as_str())
                || folders_of(file).any(|folder| uncommitted.contains(folder))
        };
        let mut files = self.differing(from, to).await?;
        files.retain(is_in_the_way);
        if files.is_empty() {
            return Ok(());
        }
        Err(Error::InTheWay(files))
    }

    /// Where a ref is, which is empty if there is no such ref, and the work tree that is on it.
    async fn tip_and_checkout(&self, name: &str) -> Result<(String, Option<PathBuf>)> {
        let call = self.git("for-each-ref --format=%(refname)%00%(objectname)%00%(worktreepath)");
        let listing = call.args([name]).text().await?;
        for line in listing.lines() {
            if let [other, tip, folder] = line.split('\0').collect::<Vec<_>>()[..]
                && other == name
            {
                return Ok((tip.into(), (!folder.is_empty()).then(|| folder.into())));
            }
        }
        Ok((String::new(), None))
    }
}

/// The folders that a file is in, from the top of the work tree down.
fn folders_of(file: &str) -> impl Iterator<Item = &str> {
    file.match_indices('/').map(|(at, _)| &file[..at])
}
