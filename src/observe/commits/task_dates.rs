//! Finds in git's history the day on which each task was first written.
//!
//! A date that is too late would excuse a task from the records that kill it, so a line that may be an edit of older
//! text takes that text's date, and one whose past can't be seen has none.

use std::{collections::BTreeSet, ops::Bound, time::Duration};

use chrono::NaiveDate;
use foldhash::{HashMap, HashSet};

use super::Commits;
use crate::{
    clock,
    git::{BackgroundCall, Patch},
    markdown::parse_task_line,
    model::{Digest, Task, text::composed},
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
    /// Asks for the dates of the tasks with these `new` revisions. Once git has answered, it gives those that history
    /// tells, for all that have been asked about. If git fails, none is known.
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
        let timeout = if self.undated.patches.is_some() {
            Duration::ZERO
        } else {
            self.time_left()
        };
        self.undated.patches = self
            .undated
            .patches
            .take()
            .or_else(|| self.read_patches(contents));
        let patches = match &self.undated.patches {
            Some(patches) => patches.answer(timeout)?.unwrap_or_default(),
            None => Vec::new(),
        };
        Some(dates(
            &patches,
            contents,
            &std::mem::take(&mut self.undated).revisions,
        ))
    }

    /// Absent unless the lists may have a history.
    fn read_patches(&self, contents: &Contents) -> Option<BackgroundCall<Vec<Patch>>> {
        let (repository, summary) = self.workspace()?;
        let files: Vec<_> = contents
            .lists
            .iter()
            .filter_map(|list| repository.name_of(&list.path))
            .collect();
        let (repository, head) = (
            repository.clone(),
            summary
                .branches
                .head
                .clone()
                .filter(|_| !files.is_empty())?,
        );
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
    let (mut first_written, mut dates) = (FirstWritten::default(), HashMap::default());
    patches.iter().for_each(|patch| first_written.add(patch));
    for list in &contents.lists {
        let lines: Vec<_> = list.text.lines().collect();
        let date = |task: &Task| {
            *first_written
                .0
                .get(&read(lines.get(task.line as usize - 1)?)?.1)?
        };
        let wanted = list
            .parsed
            .tasks
            .iter()
            .filter(|task| revisions.contains(&task.revision));
        dates.extend(wanted.filter_map(|task| Some((task.revision, date(task)?))));
    }
    dates
}

/// Whether a task's line is ticked, and its words without our note.
fn read(line: &str) -> Option<(bool, String)> {
    let (marker, words) = parse_task_line(line)?;
    Some((marker.eq_ignore_ascii_case(&'x'), words))
}

/// By a task's words. An unknown date sorts before every other.
#[derive(Default)]
struct FirstWritten(HashMap<String, Option<NaiveDate>>);

impl FirstWritten {
    fn add(&mut self, patch: &Patch) {
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for hunk in &patch.hunks {
            let is_prose =
                |line: &String| !line.trim().is_empty() && parse_task_line(line).is_none();
            let has_hidden_past = hunk.is_new_file || hunk.removed.iter().any(is_prose);
            added.extend(
                hunk.added
                    .iter()
                    .filter_map(|line| read(line))
                    .map(|line| (line, has_hidden_past)),
            );
            removed.extend(hunk.removed.iter().filter_map(|line| Some(read(line)?.1)));
            // A plain item or a sentence may become a task in another place.
            for line in hunk.removed.iter().filter(|line| is_prose(line)) {
                let words =
                    line.trim_start_matches(|c: char| c.is_whitespace() || "-*+#".contains(c));
                self.0
                    .entry(composed(words.trim_end()).into_owned())
                    .or_default();
            }
        }
        let written: BTreeSet<_> = added.iter().map(|((_, words), _)| words.as_str()).collect();
        let ticked: BTreeSet<_> = added
            .iter()
            .filter(|((done, _), _)| *done)
            .map(|((_, it), _)| it.as_str())
            .collect();
        let mut oldest = Some(clock::day(patch.written));
        for words in &removed {
            let date = *self.0.entry(words.clone()).or_default();
            let next_ticked = ticked
                .range::<str, _>((Bound::Included(words.as_str()), Bound::Unbounded))
                .next();
            match next_ticked.filter(|ticked| ticked.starts_with(words)) {
                // It was ticked with a closing remark.
                Some(&ticked) => _ = self.0.entry(ticked.into()).or_insert(date),
                None if written.contains(words.as_str()) => {}
                // It is gone, so any new line may be its rewording.
                None => oldest = oldest.min(date),
            }
        }
        let before: BTreeSet<_> = removed.iter().collect();
        for ((_, words), has_hidden_past) in added
            .iter()
            .filter(|((_, words), _)| !before.contains(words))
        {
            let date = oldest.filter(|_| !has_hidden_past);
            self.0
                .entry(words.clone())
                .and_modify(|known| *known = date.min(*known))
                .or_insert(date);
        }
    }
}
