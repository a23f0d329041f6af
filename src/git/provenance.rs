//! Tells who made a change to a file: a person in this work tree, or git.
//!
//! The file's past is a row of steps, each from one version to the next. The caller says which versions have the change
//! that it cares about, and the last step that brought it in decides. So one file can hold changes of both kinds.

/// Who brought a change into the work tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// Someone edited the file here, whether or not they then committed it.
    Hand,
    /// It was written elsewhere and taken in on purpose: pulled from the main branch's upstream, or copied from another
    /// branch and committed here.
    Adopted,
    /// A switch, a reset, a stash or the like.
    Git,
}

/// The versions that a file has gone through since a checkpoint, each as a `T`.
#[derive(Debug)]
pub struct Provenance<T> {
    pub(super) versions: Vec<T>,
    pub(super) steps: Steps,
}

/// An index into the versions.
pub(super) type Version = usize;

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Diff {
    pub before: Version,
    pub after: Version,
}

#[derive(Clone, Debug, Default)]
pub(super) struct Steps {
    /// The moves of `HEAD` that changed the file, oldest first.
    pub moves: Vec<Move>,
    /// From `HEAD` to the index.
    pub staged: Uncommitted,
    /// From the index to the file.
    pub unstaged: Uncommitted,
    /// Whether git may have thrown uncommitted edits away.
    pub has_discarded: bool,
    /// What the commits on other branches and in the stash did.
    pub elsewhere: Vec<Diff>,
    /// What the upstream has that `HEAD` has yet to take in.
    pub incoming: Option<Diff>,
    /// At the tips of the main branch, here and upstream.
    pub on_main: Vec<Version>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Move {
    pub diff: Diff,
    pub is_commit: bool,
    /// For a merge, what it took in from the upstream.
    pub pulled: Option<Diff>,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uncommitted {
    pub diff: Diff,
    /// It leads to a version that git had already, and git was at work when it was made.
    pub is_restored: bool,
}

impl<T> Provenance<T> {
    pub fn map<U>(&self, read: impl FnMut(&T) -> U) -> Provenance<U> {
        Provenance { versions: self.versions.iter().map(read).collect(), steps: self.steps.clone() }
    }

    /// The file as it is in the work tree.
    pub fn current(&self) -> &T {
        &self.versions[self.steps.unstaged.diff.after]
    }

    /// The file as `HEAD` has it.
    pub fn committed(&self) -> &T {
        &self.versions[self.steps.staged.diff.before]
    }

    pub fn on_main(&self) -> impl Iterator<Item = &T> {
        self.steps.on_main.iter().map(|&version| &self.versions[version])
    }

    /// Who made a change that the file has now, and did not have at the checkpoint.
    pub fn author(&self, has_change: impl Fn(&T) -> bool) -> Author {
        let Steps { staged, unstaged, incoming, elsewhere, has_discarded, .. } = &self.steps;
        let makes = |diff: &Diff| self.makes(diff, &has_change);
        let is_git = if makes(&unstaged.diff) {
            unstaged.is_restored
        } else if makes(&staged.diff) {
            staged.is_restored || elsewhere.iter().any(makes)
        } else if let Some(author) = self.author_in_head(&has_change) {
            return author;
        } else {
            // `HEAD` had it all along, so an uncommitted edit has been undone.
            return if *has_discarded { Author::Git } else { Author::Hand };
        };
        // A pull writes the file and the index before it moves `HEAD`.
        if incoming.iter().any(makes) {
            Author::Adopted
        } else if is_git {
            Author::Git
        } else {
            Author::Hand
        }
    }

    /// Who brought a change into `HEAD`. Absent if it was there before the checkpoint.
    pub fn author_in_head(&self, has_change: impl Fn(&T) -> bool) -> Option<Author> {
        let makes = |diff: &Diff| self.makes(diff, &has_change);
        let last = self.steps.moves.iter().rfind(|step| makes(&step.diff))?;
        let sources = if last.is_commit { &self.steps.elsewhere[..] } else { last.pulled.as_slice() };
        Some(if sources.iter().any(makes) {
            Author::Adopted
        } else if last.is_commit {
            Author::Hand
        } else {
            Author::Git
        })
    }

    fn makes(&self, diff: &Diff, has_change: impl Fn(&T) -> bool) -> bool {
        !has_change(&self.versions[diff.before]) && has_change(&self.versions[diff.after])
    }
}
