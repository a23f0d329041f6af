//! Finds in git's history the day on which each task was first written.
//!
//! A date that is too late would excuse a task from the records that kill it, so a line that may be
//! an edit of older text takes that text's date, and one whose past can't be seen has none.

use std::{collections::BTreeSet, ops::Bound, time::Duration};

use chrono::NaiveDate;
use foldhash::{HashMap, HashSet};

use super::{Commits, list_names};
use crate::{
    clock,
    git::{BackgroundCall, Patch},
    markdown::parse_task_line,
    model::{Digest, text::composed},
    workspace::Contents,
};

/// Git compares each version of the lists with the last, so their size bounds how many are read.
const MOST_BYTES: usize = 64 << 20;
const MOST_VERSIONS: usize = 2000;

/// The new tasks whose dates git has yet to give.
#[derive(Default)]
pub struct Undated {
    revisions: HashSet<Digest>,
    patches: Option<BackgroundCall<Vec<Patch>>>,
}

impl Undated {
    pub fn is_awaited(&self) -> bool {
        !self.revisions.is_empty()
    }
}

impl Commits {
    /// Asks for the dates of the tasks with these `new` revisions. Once git has answered, it gives
    /// the dates that history tells, for all that have been asked about. If git fails, none is
    /// known.
    pub fn opening_dates(
        &mut self,
        contents: &Contents,
        new: impl Iterator<Item = Digest>,
    ) -> Option<HashMap<Digest, NaiveDate>> {
        // A task that appears while `HEAD` stays where it was is in no commit.
        if self.has_moved() || self.is_reading_workspace() {
            for revision in new {
                self.undated.revisions.insert(revision);
                self.undated.patches = None;
            }
        }
        if !self.undated.is_awaited() || self.is_reading_workspace() {
            return None;
        }
        // Only the observation that asks git waits for it. Later ones just look for the answer.
        let mut timeout = Duration::ZERO;
        if self.undated.patches.is_none() {
            timeout = self.time_left();
            self.undated.patches = self.read_patches(contents);
        }
        let patches = match &self.undated.patches {
            Some(patches) => patches.answer(timeout)?.unwrap_or_default(),
            None => Vec::new(),
        };
        let revisions = std::mem::take(&mut self.undated).revisions;
        Some(dates(&patches, contents, &revisions))
    }

    /// Absent unless the lists may have a history.
    fn read_patches(&self, contents: &Contents) -> Option<BackgroundCall<Vec<Patch>>> {
        let (repository, summary) = self.workspace()?;
        let files = list_names(repository, contents);
        if files.is_empty() {
            return None;
        }
        let head = summary.branches.head.clone()?;
        let repository = repository.clone();
        let size: usize = contents.lists.iter().map(|list| list.text.len()).sum();
        let versions = (MOST_BYTES / size.max(1)).min(MOST_VERSIONS);
        Some(BackgroundCall::start(async move {
            repository.patches(&head, &files, versions).await
        }))
    }
}

fn dates(
    patches: &[Patch],
    contents: &Contents,
    revisions: &HashSet<Digest>,
) -> HashMap<Digest, NaiveDate> {
    let mut first_written = FirstWritten::default();
    for patch in patches {
        first_written.add(patch);
    }
    let mut dates = HashMap::default();
    for list in &contents.lists {
        let lines: Vec<_> = list.text.lines().collect();
        for task in &list.parsed.tasks {
            if !revisions.contains(&task.revision) {
                continue;
            }
            let line = lines.get(task.line as usize - 1);
            if let Some(date) = line.and_then(|line| first_written.date_of(line)) {
                dates.insert(task.revision, date);
            }
        }
    }
    dates
}

/// A task's line that a patch adds.
struct AddedLine {
    /// Its words, without our note.
    words: String,
    is_ticked: bool,
    /// It is in a new file or takes the place of prose, so it may be older than the patch.
    has_hidden_past: bool,
}

/// The day on which each task's words were first written. An unknown date sorts before every other.
#[derive(Default)]
struct FirstWritten {
    by_words: HashMap<String, Option<NaiveDate>>,
}

impl FirstWritten {
    fn date_of(&self, line: &str) -> Option<NaiveDate> {
        let (_, words) = parse_task_line(line)?;
        *self.by_words.get(&words)?
    }

    fn add(&mut self, patch: &Patch) {
        let mut added = Vec::new();
        let mut removed = Vec::new();
        for hunk in &patch.hunks {
            let mut has_hidden_past = hunk.is_new_file;
            for line in hunk.removed.iter().filter(|line| !line.trim().is_empty()) {
                if let Some((_, words)) = parse_task_line(line) {
                    removed.push(words);
                } else {
                    self.add_removed_prose(line);
                    has_hidden_past = true;
                }
            }
            for (marker, words) in hunk.added.iter().filter_map(|line| parse_task_line(line)) {
                added.push(AddedLine {
                    words,
                    is_ticked: marker.eq_ignore_ascii_case(&'x'),
                    has_hidden_past,
                });
            }
        }

        let oldest = self.follow_removed(&removed, &added, clock::day(patch.written));
        let removed: BTreeSet<_> = removed.iter().collect();
        for line in added.iter().filter(|line| !removed.contains(&line.words)) {
            let date = if line.has_hidden_past { None } else { oldest };
            let known = self.by_words.entry(line.words.clone()).or_insert(date);
            *known = date.min(*known);
        }
    }

    /// A plain item or a sentence may become a task in another place, whose date is then unknown.
    fn add_removed_prose(&mut self, line: &str) {
        let words = line.trim_start_matches(|c: char| c.is_whitespace() || "-*+#".contains(c));
        self.by_words
            .entry(composed(words.trim_end()).into_owned())
            .or_default();
    }

    /// Follows each removed line to what became of it, and gives the date for the patch's new
    /// lines. That is the patch's own `day`, unless they may be rewordings of older lines.
    fn follow_removed(
        &mut self,
        removed: &[String],
        added: &[AddedLine],
        day: NaiveDate,
    ) -> Option<NaiveDate> {
        let written: BTreeSet<_> = added.iter().map(|line| line.words.as_str()).collect();
        let ticked = added.iter().filter(|line| line.is_ticked);
        let ticked: BTreeSet<_> = ticked.map(|line| line.words.as_str()).collect();
        let mut oldest = Some(day);
        for words in removed {
            let date = *self.by_words.entry(words.clone()).or_default();
            let from_these_words = (Bound::Included(words.as_str()), Bound::Unbounded);
            let next_ticked = ticked.range::<str, _>(from_these_words).next();
            if let Some(&ticked) = next_ticked.filter(|ticked| ticked.starts_with(words)) {
                // It was ticked, perhaps with a closing remark.
                self.by_words.entry(ticked.into()).or_insert(date);
            } else if !written.contains(words.as_str()) {
                // It is gone, so any new line may be its rewording.
                oldest = oldest.min(date);
            }
        }
        oldest
    }
}

#[cfg(test)]
mod tests {
    use super::FirstWritten;

    #[test]
    fn a_line_keeps_its_date_whatever_its_marker_and_wherever_our_note_stands() {
        let date = "2026-03-01".parse().ok();
        let first_written = FirstWritten {
            by_words: [("Paint the shed ^shed".to_owned(), date)]
                .into_iter()
                .collect(),
        };
        for line in [
            "- [ ] Paint the shed ^shed",
            "\u{feff}> 1. [x] Paint the shed ^shed",
            "- [!] Paint the shed (autopilot 2026-03-04 needs you: no paint) ^shed",
        ] {
            assert_eq!(first_written.date_of(line), date, "{line}");
        }
        assert_eq!(first_written.date_of("- Paint the shed ^shed"), None);
    }
}
