//! What the wrapper around a run saw, from its `name=value` lines.

use chrono::FixedOffset;

use crate::{
    agent::Agent,
    model::{Branch, BranchCommit, NodeTrouble, NodeTroubleKind, secrets::redact, text::excerpt},
};

const MOST_LEFT_OUT: usize = 20;

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts<'a>(pub &'a str);

impl<'a> Facts<'a> {
    fn all(self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0
            .lines()
            .filter_map(move |line| line.strip_prefix(name)?.strip_prefix('='))
    }

    fn get(self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()
    }

    fn words(self, name: &'a str) -> Option<String> {
        self.get(name).map(tidy)
    }

    pub fn agent(self) -> Option<Agent> {
        serde_json::from_value(self.get("agent")?.into()).ok()
    }

    /// The node's offset from UTC.
    pub fn offset(self) -> Option<FixedOffset> {
        self.get("clock")?.parse().ok()
    }

    pub(super) fn trouble(self) -> Option<NodeTrouble> {
        let of = |name, kind| {
            self.words(name)
                .map(|message| NodeTrouble::new(kind, message))
        };
        of("unfit", NodeTroubleKind::Unfit).or_else(|| of("checkout", NodeTroubleKind::Checkout))
    }

    /// What a person must put right before this task can go on.
    pub(super) fn obstacle(self) -> Option<String> {
        self.words("obstacle")
    }

    /// Where the worker has left work that its branch lacks.
    pub(super) fn stranded(self) -> Option<String> {
        self.words("stranded")
    }

    /// What the worker has left half done, such as a merge, which another attempt can finish.
    pub(super) fn unfinished(self) -> Option<String> {
        self.words("unfinished")
    }

    /// A file that the task names and the user has, but the run did not.
    pub(super) fn lacking_file(self) -> Option<String> {
        self.words("lacks")
    }

    /// Whether a review changed the files that it was to judge.
    pub(super) fn was_altered(self) -> bool {
        self.get("altered").is_some()
    }

    pub(super) fn notes(self) -> impl Iterator<Item = String> {
        self.all("note").map(tidy)
    }

    fn commit(self, fact: &str) -> Option<BranchCommit> {
        let (id, subject) = fact.split_once(' ')?;
        let mut subject = subject.trim();
        // Git ends a subject that it has cut in two dots. Half of a secret would not be recognised, so the last word goes.
        let cut;
        if let Some(start) = subject
            .strip_suffix("..")
            .filter(|start| !start.ends_with('.'))
        {
            cut = format!(
                "{} …",
                start
                    .rsplit_once(' ')
                    .map_or("", |(whole_words, _)| whole_words)
            );
            subject = &cut;
        }
        let is_private = self.all("private").any(|private| private == id);
        Some(BranchCommit {
            id: id.into(),
            subject: redact(subject).into(),
            is_private,
        })
    }

    pub(super) fn branch(self) -> Option<Branch> {
        // As in " 3 files changed, 40 insertions(+), 2 deletions(-)".
        let count = |noun| {
            let part = self
                .get("size")
                .and_then(|size| size.split(',').find(|part| part.contains(noun)));
            part.and_then(|part| part.split_whitespace().next()?.parse().ok())
                .unwrap_or(0)
        };
        Some(Branch {
            name: self
                .get("branch")
                .filter(|name| name.starts_with(Branch::PREFIX))?
                .into(),
            repository: self.get("repository")?.into(),
            main: self.get("main")?.into(),
            head: self.get("head")?.into(),
            base: self.get("base").unwrap_or_default().into(),
            worktree: self.get("worktree").unwrap_or_default().into(),
            commits: self
                .all("commit")
                .filter_map(|commit| self.commit(commit))
                .collect(),
            left_out: self.all("left").take(MOST_LEFT_OUT).map(tidy).collect(),
            is_uncommitted: self.get("uncommitted").is_some(),
            files: count("file"),
            insertions: count("insertion"),
            deletions: count("deletion"),
        })
    }
}

fn tidy(words: &str) -> String {
    excerpt(&redact(words), 400)
}
