//! Reads what has moved a work tree's `HEAD` since a checkpoint.

use std::{
    fs::File,
    io::{self, Read, Seek, SeekFrom},
};

use super::{Checkpoint, Oid, Repository, checkpoint::FileStamp};

/// One line of the log.
pub(super) struct Entry<'a> {
    pub from: &'a str,
    pub to: &'a str,
    /// The entry's time, in seconds since 1970.
    pub time: Option<i64>,
    /// The message up to its colon, such as `commit (amend)`.
    pub action: &'a str,
    /// Whether the entry comes after the start of a rebase, and no later than its end.
    pub continues_rebase: bool,
}

/// One command's effect on `HEAD`.
#[derive(Debug, PartialEq)]
pub(super) struct HeadMove {
    pub from: Oid,
    pub to: Oid,
    pub operation: Operation,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Operation {
    /// A commit, which records what is in the work tree and writes no file.
    Commit,
    /// A merge, a pull or a whole rebase.
    Merge,
    /// A reset, which may throw uncommitted edits away. A stash is logged as one.
    Reset,
    Revert,
    Other,
}

impl Repository {
    /// The moves of `HEAD`, oldest first. Returns `None` where git keeps no reflog.
    pub(super) fn head_moves_since(&self, since: &Checkpoint) -> Option<Vec<HeadMove>> {
        Some(head_moves(&self.reflog_since(since)?))
    }

    /// The text that the reflog has gained since the checkpoint. If it has been rewritten since, as
    /// `git gc` does, this is all of it.
    pub(super) fn reflog_since(&self, since: &Checkpoint) -> Option<String> {
        let path = self.reflog_path();
        let now = FileStamp::of(&path)?;
        let earlier = since
            .reflog
            .filter(|earlier| earlier.inode == now.inode && earlier.length <= now.length);
        let read = || -> io::Result<Vec<u8>> {
            let mut file = File::open(&path)?;
            file.seek(SeekFrom::Start(earlier.map_or(0, |earlier| earlier.length)))?;
            let mut bytes = Vec::new();
            file.read_to_end(&mut bytes)?;
            Ok(bytes)
        };
        Some(String::from_utf8_lossy(&read().ok()?).into_owned())
    }

    /// Whether the stash, which all work trees share, has gained an entry with no sign that it was
    /// made in this one.
    pub fn may_have_stashed_elsewhere(&self, since: &Checkpoint) -> bool {
        let has_reset = || {
            self.head_moves_since(since)
                .iter()
                .flatten()
                .any(|head_move| head_move.operation == Operation::Reset)
        };
        self.checkpoint().stash_length() > since.stash_length() && !has_reset()
    }
}

/// Parses the lines of a reflog, each of which reads `FROM TO NAME <EMAIL> TIME ZONE\tMESSAGE`.
pub(super) fn entries(log: &str) -> Vec<Entry<'_>> {
    let mut entries = Vec::new();
    let mut is_rebasing = false;
    for line in log.lines() {
        let (header, message) = line.split_once('\t').unwrap_or((line, ""));
        let mut commits = header.split(' ');
        let (Some(from), Some(to)) = (commits.next(), commits.next()) else {
            continue;
        };
        // Git logs a renaming as a move to no commit and back, though it changes no file.
        if message.starts_with("Branch: renamed ") {
            continue;
        }
        let time = header
            .rsplit(' ')
            .nth(1)
            .and_then(|seconds| seconds.parse().ok());
        let action = message.split(": ").next().unwrap_or_default();
        entries.push(Entry {
            from,
            to,
            time,
            action,
            continues_rebase: is_rebasing,
        });
        if action.ends_with("(start)") {
            is_rebasing = true;
        } else if action.ends_with("(finish)") || action.ends_with("(abort)") {
            is_rebasing = false;
        }
    }
    entries
}

fn head_moves(log: &str) -> Vec<HeadMove> {
    let mut moves: Vec<HeadMove> = Vec::new();
    for entry in entries(log) {
        match moves.last_mut() {
            // A rebase takes a person's commits away and makes them again, so only its net effect
            // counts.
            Some(rebase) if entry.continues_rebase => rebase.to = entry.to.into(),
            _ => moves.push(HeadMove {
                from: entry.from.into(),
                to: entry.to.into(),
                operation: operation(entry.action),
            }),
        }
    }
    moves
}

pub(super) fn operation(action: &str) -> Operation {
    let command = action.split(' ').next().unwrap_or_default();
    match (action, command) {
        ("commit" | "commit (initial)" | "commit (amend)", _) => Operation::Commit,
        ("commit (merge)", _) | (_, "merge" | "pull" | "rebase") => Operation::Merge,
        (_, "reset") => Operation::Reset,
        (_, "revert") => Operation::Revert,
        _ => Operation::Other,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rebase_is_one_move_and_only_a_plain_commit_is_a_commit() {
        let log = [
            "a b Mina <m@x> 1 +0900\tcommit: merge: the two lists",
            "b c Mina <m@x> 2 +0900\tpull --rebase https://x/y main (start): checkout c",
            "c d Mina <m@x> 2 +0900\tcommit (amend): Reword",
            "d d Mina <m@x> 2 +0900\trebase (finish): returning to refs/heads/main",
            "d d Mina <m@x> 3 +0900\treset: moving to HEAD",
            "d e Mina <m@x> 4 +0900\tcommit (cherry-pick): Theirs",
            "e 0 Mina <m@x> 4 +0900\tBranch: renamed refs/heads/one to refs/heads/two",
            "0 e Mina <m@x> 4 +0900\tBranch: renamed refs/heads/one to refs/heads/two",
            "e f Mina <m@x> 5 +0900",
        ];
        let moves = head_moves(&log.join("\n"));
        let summaries: Vec<_> = moves
            .iter()
            .map(|step| format!("{}{} {:?}", step.from, step.to, step.operation))
            .collect();
        assert_eq!(
            summaries,
            ["ab Commit", "bd Merge", "dd Reset", "de Other", "ef Other"]
        );
    }
}
