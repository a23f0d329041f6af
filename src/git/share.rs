//! Fetches, commits and pushes. Nothing here can drop a commit, or publish one that we did not
//! make.

use std::time::Duration;

use super::{
    Error, Oid, Repository, Result, Upstream,
    log::{TRAILER, literal_pathspecs},
    run::Call,
};

/// A call that meets another git process's lock is tried this many times, since such a lock is held
/// only for a moment.
const LOCK_ATTEMPTS: u32 = 5;
const LOCK_PAUSE: Duration = Duration::from_millis(100);

/// A commit to be made by a dispatcher.
pub struct CommitDraft {
    pub dispatcher: String,
    pub message: String,
    /// Each file with its new text.
    pub files: Vec<(String, String)>,
}

impl Repository {
    /// Updates the upstream's tracking ref and nothing else. `FETCH_HEAD` stays as a `git pull`
    /// beside us left it.
    pub async fn fetch(&self, upstream: &Upstream) -> Result<()> {
        let refspec = format!("+{}:{}", upstream.remote_ref, upstream.tracking);
        let fetch =
            "fetch --quiet --no-write-fetch-head --no-tags --no-prune --no-recurse-submodules --";
        with_retries(|| self.git(fetch).args([&upstream.remote, &refspec])).await
    }

    /// A file as a commit stores it, if it is there and is text.
    pub async fn stored(&self, commit: &str, file: &str) -> Result<Option<String>> {
        self.read("cat-file blob", commit, file).await
    }

    /// Like [`Self::stored`], but with the line endings that the file has in a work tree.
    pub async fn checked_out(&self, commit: &str, file: &str) -> Result<Option<String>> {
        self.read("cat-file --filters", commit, file).await
    }

    async fn read(
        &self,
        command: &'static str,
        commit: &str,
        file: &str,
    ) -> Result<Option<String>> {
        if !self.holds_any(commit, &[file.into()]).await? {
            return Ok(None);
        }
        let object = format!("{commit}:{file}");
        let bytes = self.git(command).args([object]).bytes().await?;
        Ok(String::from_utf8(bytes).ok())
    }

    /// Makes a commit on top of `parent` without touching the index, the work tree or any branch.
    pub async fn commit(&self, parent: &str, draft: &CommitDraft) -> Result<Oid> {
        let scratch = tempfile::tempdir().map_err(Error::Scratch)?;
        let index = scratch.path().join("index");
        let with_scratch_index = |words| self.git(words).env("GIT_INDEX_FILE", &index);
        with_scratch_index("read-tree")
            .args([parent])
            .bytes()
            .await?;
        for (file, text) in &draft.files {
            let blob = self
                .git("hash-object -w --stdin")
                .input(text.as_bytes())
                .text()
                .await?;
            let entry = self
                .git("ls-tree")
                .args([parent, "--"])
                .args(literal_pathspecs(std::slice::from_ref(file)))
                .text()
                .await?;
            let mode = entry.split_once(' ').map_or("100644", |(mode, _)| mode);
            with_scratch_index("update-index --add --cacheinfo")
                .args([mode, &blob, file])
                .bytes()
                .await?;
        }
        let tree = with_scratch_index("write-tree").text().await?;
        let message = format!("{}\n\n{TRAILER}{}\n", draft.message, draft.dispatcher);
        let mut commit = self
            .git("commit-tree")
            .args([&tree, "-p", parent])
            .input(message.as_bytes());
        for role in ["AUTHOR", "COMMITTER"] {
            commit = commit.env(&format!("GIT_{role}_NAME"), "autopilot");
            commit = commit.env(
                &format!("GIT_{role}_EMAIL"),
                format!("autopilot@{}", draft.dispatcher),
            );
        }
        commit.text().await
    }

    /// The dispatchers that have claimed a task or joined in the last 30 days, the latest first. A
    /// clone that has only added or closed tasks is none.
    pub async fn dispatchers(&self, tip: &str) -> Result<Vec<String>> {
        let log = self.git("log -z -500 --since=30.days --format=%B --all-match -E");
        let patterns = [format!("--grep=^{TRAILER}"), "--grep=^(Claim|Join) ".into()];
        let messages = log.args(patterns).args([tip, "--"]).fields().await?;
        let mut names = Vec::new();
        for line in messages.iter().flat_map(|message| message.lines()) {
            let name = line.strip_prefix(TRAILER).map(String::from);
            names.extend(name.filter(|name| !names.contains(name)));
        }
        Ok(names)
    }

    /// Pushes one commit. The remote refuses it unless the branch there is still the commit's
    /// parent.
    pub async fn push(&self, commit: &str, upstream: &Upstream) -> Result<()> {
        let push = self.git("push --quiet --no-follow-tags --no-recurse-submodules --");
        push.args([
            &upstream.remote,
            &format!("{commit}:{}", upstream.remote_ref),
        ])
        .bytes()
        .await
        .map(drop)
    }

    /// Those of `files` that are staged in a form which neither of the commits has.
    pub async fn staged(&self, commits: [&str; 2], files: &[String]) -> Result<Vec<String>> {
        let mut staged = files.to_vec();
        for commit in commits {
            let differing = self
                .git("diff-index --cached -z --name-only")
                .args([commit, "--"])
                .args(literal_pathspecs(files));
            let differing = differing.fields().await?;
            staged.retain(|file| differing.contains(file));
        }
        Ok(staged)
    }

    /// Moves the current branch from `head` up to `tip`. The `merged` files in the work tree hold
    /// `tip`'s changes already: once the index says so too, git leaves them alone.
    pub async fn fast_forward(&self, head: &str, tip: &str, merged: &[String]) -> Result<()> {
        self.stage_from(tip, merged).await?;
        let merge = "merge --quiet --ff-only --no-squash --no-autostash --no-overwrite-ignore";
        let moved = with_retries(|| self.git(merge).args([tip])).await;
        if moved.is_err() {
            self.stage_from(head, merged).await?;
        }
        moved
    }

    /// Makes the index hold `files` as `commit` has them.
    async fn stage_from(&self, commit: &str, files: &[String]) -> Result<()> {
        if files.is_empty() {
            return Ok(());
        }
        let entries = self
            .git("ls-tree -z")
            .args([commit, "--"])
            .args(literal_pathspecs(files))
            .bytes()
            .await?;
        with_retries(|| self.git("update-index -z --index-info").input(&entries)).await
    }
}

/// Makes a call, and makes it again after a pause if another git process held a lock.
pub(super) async fn with_retries<'a>(call: impl Fn() -> Call<'a>) -> Result<()> {
    let is_lock = |said: &str| {
        [".lock", "cannot lock ref", "unable to update local ref"]
            .iter()
            .any(|phrase| said.contains(phrase))
    };
    for attempt in 1..LOCK_ATTEMPTS {
        match call().bytes().await {
            Err(Error::Failed { said, .. }) if is_lock(&said) => {
                tokio::time::sleep(LOCK_PAUSE * attempt).await
            }
            result => return result.map(drop),
        }
    }
    call().bytes().await.map(drop)
}

impl Error {
    /// Whether a fetch failed because the remote has no such branch.
    pub fn is_branch_gone(&self) -> bool {
        matches!(self, Self::Failed { said, .. } if said.contains("couldn't find remote ref"))
    }
}
