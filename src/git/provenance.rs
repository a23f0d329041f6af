//! Tells who made a change to a file: a person in this work tree, or git.
//!
//! The file's past is a sequence of steps, each from one version to the next. The caller says which
//! versions have the change that it cares about, and the last step that brought it in decides. So
//! one file can hold changes of both kinds.

/// Who brought a change into the work tree.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// Someone edited the file here, whether or not they then committed it.
    Person,
    /// It was written elsewhere and pulled from the main branch's upstream.
    Adopted,
    /// It was committed here, but someone else's commit makes it too, so it may have come by a
    /// squash or a checkout of the file.
    Copied,
    /// It came out of a stash that was made before the checkpoint, so whoever had made it by then
    /// is its author.
    Stashed,
    /// A switch, a reset, the making of a stash or the like.
    Git,
}

impl Author {
    /// Whether git may be the author. It is for a caller that does not remember whose changes have
    /// gone into the stash.
    pub fn may_be_git(self) -> bool {
        matches!(self, Self::Copied | Self::Stashed | Self::Git)
    }
}

/// The versions that a file has gone through since a checkpoint, each as a `T`.
#[derive(Debug)]
pub struct Provenance<T> {
    pub(super) versions: Vec<T>,
    pub(super) steps: Steps,
}

/// An index into the versions.
pub(super) type VersionIndex = usize;

/// A step from one version of the file to another.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Diff {
    pub before: VersionIndex,
    pub after: VersionIndex,
}

/// How the versions of a file relate to each other.
#[derive(Clone, Debug, Default)]
pub(super) struct Steps {
    /// The moves of `HEAD` that changed the file, oldest first.
    pub moves: Vec<Move>,
    /// The step from `HEAD` to the index.
    pub staged: Uncommitted,
    /// The step from the index to the file.
    pub unstaged: Uncommitted,
    /// Whether git may have thrown uncommitted edits away.
    pub has_discarded: bool,
    /// Whether what is staged comes from `git merge --squash`.
    pub is_squashing: bool,
    /// What the person's own commits did when they were written. It is read only if a move has
    /// brought one.
    pub written: Vec<Diff>,
    /// What other people's commits on other branches did.
    pub elsewhere: Vec<Diff>,
    /// What the upstream has that `HEAD` has yet to take in.
    pub incoming: Option<Diff>,
    /// The versions at the tips of the main branch, here and upstream.
    pub on_main: Vec<VersionIndex>,
}

/// One move of `HEAD` that changed the file.
#[derive(Clone, Debug)]
pub(super) struct Move {
    pub diff: Diff,
    pub is_commit: bool,
    /// For a merge, what it took in from the upstream.
    pub pulled: Option<Diff>,
    /// What the commits that the move brought did, as opposed to those that it left behind. It is
    /// `None` for a commit or a revert.
    pub onward: Option<Diff>,
    /// The commits that the move brought, newest first. The list is empty unless one of them is the
    /// person's own.
    pub brought: Vec<CommitDiff>,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct CommitDiff {
    pub diff: Diff,
    /// Whether the person made the commit in this work tree, though it may have been rebased since.
    pub is_own: bool,
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Uncommitted {
    pub diff: Diff,
    pub origin: UncommittedOrigin,
}

/// Where an uncommitted version came from.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) enum UncommittedOrigin {
    #[default]
    Edit,
    /// A stash that was both made and applied since the checkpoint, as by `git pull --autostash`.
    NewStash,
    OldStash,
    /// Git had this version already, and was at work when the file was written.
    Restored,
}

impl<T> Provenance<T> {
    /// Converts each version, for example from its text to what was parsed from it.
    pub fn map<U>(&self, read: impl FnMut(&T) -> U) -> Provenance<U> {
        Provenance {
            versions: self.versions.iter().map(read).collect(),
            steps: self.steps.clone(),
        }
    }

    /// The file as it is in the work tree.
    pub fn current(&self) -> &T {
        &self.versions[self.steps.unstaged.diff.after]
    }

    /// The file as `HEAD` has it.
    pub fn committed(&self) -> &T {
        &self.versions[self.steps.staged.diff.before]
    }

    /// The file as the index has it.
    pub fn staged(&self) -> &T {
        &self.versions[self.steps.staged.diff.after]
    }

    /// The file as the main branch has it, here and upstream.
    pub fn on_main(&self) -> impl Iterator<Item = &T> {
        self.steps
            .on_main
            .iter()
            .map(|&version| &self.versions[version])
    }

    /// Who made a change that the file has now, and did not have at the checkpoint.
    pub fn author(&self, has_change: impl Fn(&T) -> bool) -> Author {
        let Steps {
            staged,
            unstaged,
            incoming,
            has_discarded,
            ..
        } = &self.steps;
        let makes = |diff: &Diff| self.makes(diff, &has_change);
        let origin = if makes(&unstaged.diff) {
            unstaged.origin
        } else if makes(&staged.diff) {
            staged.origin
        } else if let Some(author) = self.author_in_head(&has_change) {
            return author;
        } else {
            // `HEAD` had it all along, so an uncommitted edit has been undone.
            return if *has_discarded {
                Author::Git
            } else {
                Author::Person
            };
        };
        // A pull writes the file and the index before it moves `HEAD`.
        if incoming.iter().any(makes) {
            return Author::Adopted;
        }
        let is_plain_edit = makes(&unstaged.diff) && origin == UncommittedOrigin::Edit;
        if !is_plain_edit && self.is_made_elsewhere(&has_change) {
            return Author::Git;
        }
        match origin {
            UncommittedOrigin::Edit | UncommittedOrigin::NewStash => Author::Person,
            UncommittedOrigin::OldStash => Author::Stashed,
            UncommittedOrigin::Restored => Author::Git,
        }
    }

    /// Whether git made a change by going back on an edit, and not by bringing in a commit that
    /// makes it.
    pub fn is_undoing(&self, has_change: impl Fn(&T) -> bool) -> bool {
        let makes = |diff: &Diff| self.makes(diff, &has_change);
        let is_brought_in = if has_change(self.committed()) {
            let last = self.steps.moves.iter().rfind(|step| makes(&step.diff));
            last.is_some_and(|step| step.onward.iter().any(makes))
        } else {
            self.steps.is_squashing && makes(&self.steps.staged.diff)
        };
        !is_brought_in && matches!(self.author(&has_change), Author::Stashed | Author::Git)
    }

    /// Whether someone else's commit makes this change, and the main branch's upstream does not.
    /// Staging or committing such a change here does not make it the person's own.
    pub fn is_made_elsewhere(&self, has_change: impl Fn(&T) -> bool) -> bool {
        let makes = |diff: &Diff| self.makes(diff, &has_change);
        self.steps.elsewhere.iter().any(makes) && !self.steps.incoming.iter().any(makes)
    }

    /// The versions before and after each of the newest commits that other people have made to the
    /// file on other branches.
    pub fn elsewhere(&self) -> impl Iterator<Item = (&T, &T)> {
        self.steps
            .elsewhere
            .iter()
            .map(|diff| (&self.versions[diff.before], &self.versions[diff.after]))
    }

    /// Whether a change that `HEAD` has was written here or pulled from the upstream, and did not
    /// come from someone's branch.
    pub fn is_committed_on_purpose(&self, has_change: impl Fn(&T) -> bool) -> bool {
        self.author_in_head(has_change)
            .is_some_and(|author| !author.may_be_git())
    }

    /// Whether git brought a change with the person's own commit, as a switch to their branch or a
    /// merge of it does. They must have made the change to a version that `is_as_before`.
    pub fn is_from_own_commit(
        &self,
        is_as_before: impl Fn(&T) -> bool,
        has_change: impl Fn(&T) -> bool,
    ) -> bool {
        let Steps {
            moves,
            staged,
            unstaged,
            written,
            ..
        } = &self.steps;
        let makes = |diff: &Diff| self.makes(diff, &has_change);
        if makes(&unstaged.diff) || makes(&staged.diff) || self.is_made_elsewhere(&has_change) {
            return false;
        }
        let last = moves.iter().rfind(|step| makes(&step.diff));
        let brought = last.into_iter().flat_map(|step| &step.brought);
        let sources: Vec<_> = brought.filter(|commit| makes(&commit.diff)).collect();
        // A rebase can fold someone else's commit into the person's own, so they must also have
        // written this very change.
        !sources.is_empty()
            && sources.iter().all(|commit| commit.is_own)
            && written
                .iter()
                .any(|diff| makes(diff) && is_as_before(&self.versions[diff.before]))
    }

    /// Who brought a change into `HEAD`. Returns `None` if it was there before the checkpoint.
    fn author_in_head(&self, has_change: impl Fn(&T) -> bool) -> Option<Author> {
        let makes = |diff: &Diff| self.makes(diff, &has_change);
        let last = self.steps.moves.iter().rfind(|step| makes(&step.diff))?;
        Some(if last.pulled.iter().any(makes) {
            Author::Adopted
        } else if last.is_commit && self.is_made_elsewhere(&has_change) {
            Author::Copied
        } else if last.is_commit {
            Author::Person
        } else {
            Author::Git
        })
    }

    /// Whether this step introduces the change.
    fn makes(&self, diff: &Diff, has_change: impl Fn(&T) -> bool) -> bool {
        !has_change(&self.versions[diff.before]) && has_change(&self.versions[diff.after])
    }
}
