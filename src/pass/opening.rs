//! Finds in git's history the day on which each task was first written.
//!
//! A date that is too late would excuse a task from the records that kill it, so a line that may be an edit of older
//! text takes that text's date, and one whose past can't be seen has none.

use std::{collections::BTreeSet, ops::Bound, sync::LazyLock};

use chrono::NaiveDate;
use foldhash::HashMap;
use regex::Regex;

use super::history::History;
use crate::{
    clock,
    git::{Patch, Pending},
    model::{Task, text::composed},
    workspace::Contents,
};

/// Git compares each version of the lists with the last, so their size bounds how many are read.
const MOST_BYTES: usize = 64 << 20;
const MOST_VERSIONS: usize = 2000;

/// A list item with a box: its marker, then its words.
static BOX: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^[\s>\u{feff}]*(?:[-*+]|\d+[.)])\s+\[(.)\]\s*(.*)").expect("the pattern is valid"));

/// The opening date of each of `tasks`, where history tells it. If git fails or is too slow, none is known.
pub(super) fn dates(history: &History, contents: &Contents, tasks: &[&Task]) -> Vec<Option<NaiveDate>> {
    let Some((repository, summary)) = history.workspace().filter(|_| !tasks.is_empty()) else { return Vec::new() };
    let files: Vec<_> = contents.lists.iter().filter_map(|list| repository.name_of(&list.path)).collect();
    let Some(head) = summary.branches.head.as_ref().filter(|_| !files.is_empty()) else { return Vec::new() };
    let size: usize = contents.lists.iter().map(|list| list.text.len()).sum();
    let versions = (MOST_BYTES / size.max(1)).min(MOST_VERSIONS);
    let mut first_written = FirstWritten::default();
    let (repository, head) = (repository.clone(), head.clone());
    let patches = Pending::start(async move { repository.patches(&head, &files, versions).await });
    let patches = patches.answer(history.patience()).and_then(Result::ok).unwrap_or_default();
    patches.iter().for_each(|patch| first_written.add(patch));

    let lines: HashMap<_, Vec<_>> =
        contents.lists.iter().map(|list| (&list.parsed.file, list.text.lines().collect())).collect();
    let date = |task: &&Task| {
        let line = lines.get(&task.file)?.get(task.line as usize - 1)?;
        *first_written.0.get(&read(line)?.1)?
    };
    tasks.iter().map(date).collect()
}

/// Whether a task's line is ticked, and its words without our note.
fn read(line: &str) -> Option<(bool, String)> {
    let (_, [marker, words]) = BOX.captures(line)?.extract();
    let words = words.split(" (autopilot ").next().unwrap_or(words);
    Some((marker.eq_ignore_ascii_case("x"), composed(words.trim()).into_owned()))
}

/// By a task's words. An unknown date sorts before every other.
#[derive(Default)]
struct FirstWritten(HashMap<String, Option<NaiveDate>>);

impl FirstWritten {
    fn add(&mut self, patch: &Patch) {
        let (mut added, mut removed) = (Vec::new(), Vec::new());
        for hunk in &patch.hunks {
            let is_prose = |line: &String| !line.trim().is_empty() && !BOX.is_match(line);
            let has_hidden_past = hunk.is_new_file || hunk.removed.iter().any(is_prose);
            added.extend(hunk.added.iter().filter_map(|line| read(line)).map(|line| (line, has_hidden_past)));
            removed.extend(hunk.removed.iter().filter_map(|line| Some(read(line)?.1)));
            // A plain item or a sentence may become a task in another place.
            for line in hunk.removed.iter().filter(|line| is_prose(line)) {
                let words = line.trim_start_matches(|c: char| c.is_whitespace() || "-*+#".contains(c));
                self.0.entry(composed(words.trim_end()).into_owned()).or_default();
            }
        }
        let written: BTreeSet<_> = added.iter().map(|((_, words), _)| words.as_str()).collect();
        let ticked: BTreeSet<_> = added.iter().filter(|((done, _), _)| *done).map(|((_, it), _)| it.as_str()).collect();
        let mut oldest = Some(clock::day(patch.written));
        for words in &removed {
            let date = *self.0.entry(words.clone()).or_default();
            let next_ticked = ticked.range::<str, _>((Bound::Included(words.as_str()), Bound::Unbounded)).next();
            match next_ticked.filter(|ticked| ticked.starts_with(words)) {
                // It was ticked with a closing remark.
                Some(&ticked) => _ = self.0.entry(ticked.into()).or_insert(date),
                None if written.contains(words.as_str()) => {}
                // It is gone, so any new line may be its rewording.
                None => oldest = oldest.min(date),
            }
        }
        let before: BTreeSet<_> = removed.iter().collect();
        for ((_, words), has_hidden_past) in added.iter().filter(|((_, words), _)| !before.contains(words)) {
            let date = oldest.filter(|_| !has_hidden_past);
            self.0.entry(words.clone()).and_modify(|known| *known = date.min(*known)).or_insert(date);
        }
    }
}
