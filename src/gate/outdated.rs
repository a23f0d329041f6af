//! Notes that still wait for a task or a pull request that has since been closed.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use crate::model::{Diagnostic, Entry, RecordKind, Snapshot, text::excerpt};

static WAITING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[Pp]ending|[Ww]aiting|waits|in review|대기|기다|리뷰 중")
        .expect("the pattern is valid")
});

/// These are only pointed out: the rest of such a task is usually still to be done.
pub fn outdated_notes(snapshot: &Snapshot) -> Vec<Diagnostic> {
    let open = snapshot
        .board
        .entries()
        .iter()
        .filter(|entry| !entry.archived && !entry.task.status.is_closed());
    let mut merged = None;
    let mut diagnostics = Vec::new();
    for entry in open.filter(|entry| entry.task.not_work.is_none()) {
        let lines = entry.task.title.lines().chain(entry.task.notes.lines());
        for line in lines.filter(|line| WAITING.is_match(line)) {
            let merged = merged.get_or_insert_with(|| merged_requests(snapshot));
            let ended = names(line).find_map(|name| match merged.get(name) {
                Some(commit) => Some(format!("{name} was merged in {commit}")),
                None => is_closed_task(snapshot, entry, name).then(|| format!("{name} is closed")),
            });
            diagnostics.extend(ended.map(|ended| {
                let message = format!(
                    "{} says \"{}\", but {ended}; bring the note up to date",
                    entry.task.id,
                    excerpt(line, 60)
                );
                Diagnostic::at(&entry.task.file, entry.task.line, message)
            }));
        }
    }
    diagnostics
}

/// The words of a line that could name a task or a pull request, without a Korean particle.
fn names(line: &str) -> impl Iterator<Item = &str> {
    let words = line
        .split_whitespace()
        .filter(|word| !word.contains("after:"));
    let words = words
        .flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric() && !"-#".contains(c)));
    words
        .map(|word| &word[word.find('#').unwrap_or(0)..])
        .filter(|word| word.len() > 1 && word.ends_with(|c: char| c.is_ascii_digit()))
}

fn is_closed_task(snapshot: &Snapshot, entry: &Entry, id: &str) -> bool {
    !id.starts_with(|c: char| c.is_ascii_digit())
        && matches!(snapshot.board.resolve(id, &entry.task.file)[..], [at] if snapshot.status(&snapshot.board[at]).is_closed())
}

/// From `#12` to the commit that merged it, as forges write the subjects of merges and squashes.
fn merged_requests(snapshot: &Snapshot) -> HashMap<&str, &str> {
    let commits = snapshot
        .records
        .all()
        .iter()
        .map(|numbered| &numbered.record)
        .filter(|record| record.kind == RecordKind::Commit);
    let request = |subject: &'_ str| -> Option<std::ops::Range<usize>> {
        let start = match subject.ends_with(')') {
            true => subject.rfind("(#")? + 1,
            false => subject
                .starts_with("Merge pull request #")
                .then_some("Merge pull request ".len())?,
        };
        Some(
            start
                ..start
                    + 1
                    + subject[start + 1..]
                        .bytes()
                        .take_while(u8::is_ascii_digit)
                        .count(),
        )
    };
    let merged = commits.filter_map(|commit| {
        Some((
            &commit.text[request(commit.text.lines().next()?)?],
            commit.id.as_str(),
        ))
    });
    merged.collect()
}
