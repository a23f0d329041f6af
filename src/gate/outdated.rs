//! Finds notes that still say they wait for a task or a pull request that has since been closed.

use std::sync::LazyLock;

use foldhash::HashMap;
use regex::Regex;

use crate::model::{Diagnostic, Entry, RecordKind, Snapshot, text::excerpt};

static WAITING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new("[Pp]ending|[Ww]aiting|waits|in review|대기|기다|리뷰 중")
        .expect("the pattern is valid")
});

/// Returns a diagnostic for each such note. It is only pointed out, because the rest of its task is
/// usually still to be done.
pub fn outdated_notes(snapshot: &Snapshot) -> Vec<Diagnostic> {
    // Most lists have no such note, so the commits are searched only when one is found.
    let mut merged = None;
    let mut diagnostics = Vec::new();
    for entry in snapshot.board.entries() {
        let task = &entry.task;
        if entry.archived || task.status.is_closed() || task.not_work.is_some() {
            continue;
        }
        let lines = task.title.lines().chain(task.notes.lines());
        for line in lines.filter(|line| WAITING.is_match(line)) {
            let merged = merged.get_or_insert_with(|| merged_requests(snapshot));
            let ended = names(line).find_map(|name| match merged.get(name) {
                Some(commit) => Some(format!("{name} was merged in {commit}")),
                None => is_closed_task(snapshot, entry, name).then(|| format!("{name} is closed")),
            });
            if let Some(ended) = ended {
                let message = format!(
                    "{} says \"{}\", but {ended}; bring the note up to date",
                    task.id,
                    excerpt(line, 60)
                );
                diagnostics.push(Diagnostic::at(&task.file, task.line, message));
            }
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
    if id.starts_with(|c: char| c.is_ascii_digit()) {
        return false;
    }
    match snapshot.board.resolve(id, &entry.task.file)[..] {
        [only] => snapshot.status(&snapshot.board[only]).is_closed(),
        _ => false,
    }
}

/// Maps each pull request, such as `#12`, to the id of the commit that merged it.
fn merged_requests(snapshot: &Snapshot) -> HashMap<&str, &str> {
    let commits = snapshot
        .records
        .all()
        .iter()
        .map(|numbered| &numbered.record)
        .filter(|record| record.kind == RecordKind::Commit);
    commits
        .filter_map(|commit| {
            let subject = commit.text.lines().next()?;
            Some((merged_request(subject)?, commit.id.as_str()))
        })
        .collect()
}

/// Returns the `#12` in a subject that a forge writes for a squash, `Title (#12)`, or for a merge,
/// `Merge pull request #12 from …`.
fn merged_request(subject: &str) -> Option<&str> {
    let request = if subject.ends_with(')') {
        &subject[subject.rfind("(#")? + 1..]
    } else {
        subject.strip_prefix("Merge pull request ")?
    };
    let digits = request
        .strip_prefix('#')?
        .bytes()
        .take_while(u8::is_ascii_digit)
        .count();
    Some(&request[..1 + digits])
}
