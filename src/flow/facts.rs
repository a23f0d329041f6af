//! What the wrapper around a run saw, from its `name=value` lines.

use chrono::FixedOffset;

use crate::{
    agent::Agent,
    model::{Branch, BranchCommit, Trouble, TroubleKind, secrets::redact, text::excerpt},
};

#[derive(Clone, Copy, Debug, Default)]
pub struct Facts<'a>(pub &'a str);

impl<'a> Facts<'a> {
    fn all(self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.0.lines().filter_map(move |line| line.strip_prefix(name)?.strip_prefix('='))
    }

    fn get(self, name: &'a str) -> Option<&'a str> {
        self.all(name).next()
    }

    fn words(self, name: &'a str) -> Option<String> {
        self.get(name).map(|words| excerpt(&redact(words), 400))
    }

    pub fn agent(self) -> Option<Agent> {
        serde_json::from_value(self.get("agent")?.into()).ok()
    }

    /// The node's offset from UTC.
    pub fn offset(self) -> Option<FixedOffset> {
        self.get("clock")?.parse().ok()
    }

    pub(super) fn trouble(self) -> Option<Trouble> {
        let of = |name, kind| self.words(name).map(|message| Trouble::new(kind, message));
        of("unfit", TroubleKind::Unfit).or_else(|| of("checkout", TroubleKind::Checkout))
    }

    /// What a person must put right before this task can go on.
    pub(super) fn obstacle(self) -> Option<String> {
        self.words("obstacle")
    }

    /// Whether a review changed the files that it was to judge.
    pub(super) fn was_altered(self) -> bool {
        self.get("altered").is_some()
    }

    pub(super) fn note(self) -> Option<String> {
        self.words("note")
    }

    pub(super) fn branch(self) -> Option<Branch> {
        let commits = self.all("commit").filter_map(|commit| commit.split_once(' '));
        let commits =
            commits.map(|(id, subject)| BranchCommit { id: id.into(), subject: redact(subject.trim()).into() });
        // As in " 3 files changed, 40 insertions(+), 2 deletions(-)".
        let count = |noun| {
            let part = self.get("size").and_then(|size| size.split(',').find(|part| part.contains(noun)));
            part.and_then(|part| part.split_whitespace().next()?.parse().ok()).unwrap_or(0)
        };
        Some(Branch {
            name: self.get("branch").filter(|name| name.starts_with(Branch::PREFIX))?.into(),
            repository: self.get("repository")?.into(),
            main: self.get("main")?.into(),
            head: self.get("head")?.into(),
            commits: commits.collect(),
            files: count("file"),
            insertions: count("insertion"),
            deletions: count("deletion"),
        })
    }
}
