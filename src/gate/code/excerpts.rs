//! Carries out look-ups in a library, and collects the lines that one prompt shows.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::json;

use super::{
    changes::Changes,
    library::{Library, is_document, texts_of},
    lines::{self, Sought},
    listing::listing,
    names::Names,
};
use crate::model::{Lookup, LookupKind, estimate_tokens};

/// A search shows lines of this many files.
const FILES_SHOWN: usize = 3;
/// It names this many in all.
const FILES_NAMED: usize = 7;
/// The tokens that a file's row takes besides its path and its lines.
const ROW_TOKENS: u64 = 12;
const TEST_DATA_FOLDERS: [&str; 4] = ["fixtures", "snapshots", "__snapshots__", "testdata"];

/// What decides which files and lines are shown for a task.
#[derive(Clone, Copy)]
pub(super) struct Focus<'a> {
    pub library: &'a Library,
    pub names: &'a Names,
    pub changed: &'a Changes,
}

impl<'a> Focus<'a> {
    /// Orders files by how likely they are to hold the task's work. Each comes with a score to add
    /// to the likeness of its path.
    pub fn rank(&self, files: impl Iterator<Item = (&'a str, f64)>) -> Vec<&'a str> {
        let likeness = self.library.likeness(self.names);
        let score = |(path, base): (&'a str, f64)| {
            let score = base + likeness.get(path).unwrap_or(&0.0);
            (path, score * self.weight_of(path))
        };
        let mut scored: Vec<_> = files.map(score).collect();
        scored.sort_by(|(_, one), (_, other)| other.total_cmp(one));
        scored.into_iter().map(|(path, _)| path).collect()
    }

    /// How likely a file is to hold work, by its place, its kind and its age.
    fn weight_of(&self, path: &str) -> f64 {
        let is_in = |folder: &str| {
            let folder = folder.trim_matches('/');
            path.starts_with(&format!("{folder}/")) || path.contains(&format!("/{folder}/"))
        };
        let is_about_tests = self.names.words.iter().any(|word| word.starts_with("test"));
        let is_test = path.to_ascii_lowercase().contains("test") || path.contains(".spec.");
        let factors = [
            (self.names.paths.iter().any(|name| is_in(name)), 3.0),
            (self.changed.contains(path), 2.0),
            (is_test && !is_about_tests, 0.6),
            (is_document(path), 0.3),
            (TEST_DATA_FOLDERS.into_iter().any(is_in), 0.3),
        ];
        let applying = factors.iter().filter(|(applies, _)| *applies);
        let weight: f64 = applying.map(|(_, factor)| factor).product();
        // Of two paths with the same words, the shorter is about less else.
        weight / (100.0 + path.len() as f64)
    }

    /// The files of which a look-up shows lines.
    pub fn files_for(&self, lookup: &Lookup) -> Vec<String> {
        match lookup.op {
            LookupKind::List => Vec::new(),
            LookupKind::Search => {
                let best = self.found_by(lookup).into_iter().take(FILES_SHOWN);
                best.map(String::from).collect()
            }
            LookupKind::Read => {
                let meant = self.library.resolve(&lookup.path).into_iter().take(1);
                meant
                    .filter(|path| self.library.id_of(path).is_some())
                    .collect()
            }
        }
    }

    /// The lines of a file in the order that `choose` gives them for a look-up.
    fn order(&self, path: &str, lookup: &Lookup, choose: fn(Sought) -> Vec<usize>) -> Vec<usize> {
        choose(Sought {
            lines: self.library.lines(path).unwrap_or_default(),
            is_new: &self.changed.new_lines(path, self.library),
            texts: &texts_of(lookup),
            names: self.names,
        })
    }

    fn found_by(&self, search: &Lookup) -> Vec<&'a str> {
        let matches = self.library.matches(search).iter();
        self.rank(matches.map(|(path, count)| (path.as_str(), 4.0 + (*count as f64).ln())))
    }
}

/// The lines that one prompt shows, by file and index. Its tasks share them, so a line that two
/// tasks need is paid for once.
#[derive(Default)]
pub(super) struct Excerpts {
    files: BTreeMap<String, BTreeMap<usize, String>>,
    listed_folders: BTreeSet<String>,
}

impl Excerpts {
    /// Adds the lines for a look-up, and takes their tokens from `room`. Returns what to tell the
    /// judge of its result.
    pub fn look_up(&mut self, lookup: &Lookup, focus: Focus, room: &mut u64) -> String {
        let library = focus.library;
        let Some(place) = library.resolve(&lookup.path).into_iter().next() else {
            return "there is no such path".into();
        };
        let is_file = library.id_of(&place).is_some();
        if lookup.op == LookupKind::Search {
            self.search(lookup, focus, room)
        } else if self.listed_folders.contains(&place) {
            "it is listed for an earlier task".into()
        } else if !is_file {
            let text = listing(library.paths_in(&place), *room);
            self.listed_folders.insert(place);
            *room = room.saturating_sub(estimate_tokens(&text));
            text
        } else if lookup.op == LookupKind::Read {
            self.read(&place, lookup, focus, room)
        } else {
            format!("{place} is a file")
        }
    }

    fn read(&mut self, path: &str, lookup: &Lookup, focus: Focus, room: &mut u64) -> String {
        let file = focus.library.lines(path).unwrap_or_default();
        if file.is_empty() {
            return "it is empty, too large or not text".into();
        }
        let order = match lookup.line {
            0 => focus.order(path, lookup, lines::by_relevance),
            first => (first - 1..file.len()).collect(),
        };
        self.add(path, file, &order, room);
        let shown = self.files.get(path).map_or(0, BTreeMap::len);
        format!("{shown} of {} lines are in FILES", file.len())
    }

    fn search(&mut self, lookup: &Lookup, focus: Focus, room: &mut u64) -> String {
        let found = focus.found_by(lookup);
        if found.is_empty() {
            return "no match".into();
        }
        let named = &found[..found.len().min(FILES_NAMED)];
        let mut result = format!("in {}", named.join(" "));
        if found.len() > named.len() {
            result += &format!(" and {} more", found.len() - named.len());
        }
        *room = room.saturating_sub(estimate_tokens(&result));

        let shown = &found[..found.len().min(FILES_SHOWN)];
        for (place, path) in shown.iter().enumerate() {
            let file = focus.library.lines(path).unwrap_or_default();
            let order = focus.order(path, lookup, lines::matching);
            // The best file gets half of the room, the next half of the rest, and the last all.
            let is_last = place + 1 == shown.len();
            let mut share = if is_last { *room } else { *room / 2 };
            *room -= share;
            self.add(path, file, &order, &mut share);
            *room += share;
        }
        result
    }

    /// Adds lines in this order, until one does not fit.
    fn add(&mut self, path: &str, file: &[String], order: &[usize], room: &mut u64) {
        for &at in order {
            let shown = self.files.get(path);
            if shown.is_some_and(|shown| shown.contains_key(&at)) {
                continue;
            }
            let line = lines::shown(&file[at]);
            let mut tokens = estimate_tokens(&json!(line).to_string());
            match shown {
                None => tokens += estimate_tokens(path) + ROW_TOKENS,
                // It begins another excerpt, which has a number.
                Some(shown) if !shown.contains_key(&at.wrapping_sub(1)) => tokens += 3,
                Some(_) => {}
            }
            if tokens > *room {
                return;
            }
            *room -= tokens;
            self.files
                .entry(path.to_owned())
                .or_default()
                .insert(at, line);
        }
    }

    pub fn shows(&self, path: &str, index: usize) -> bool {
        self.files
            .get(path)
            .is_some_and(|shown| shown.contains_key(&index))
    }

    /// Says which of the lines that are shown of a changed file seem to be new, as in "3-9 14".
    pub fn new_lines(&self, path: &str, focus: Focus) -> String {
        const MOST_RUNS: usize = 8;
        if focus.changed.earlier_id(path).is_none() {
            return "all".into();
        }
        let is_new = focus.changed.new_lines(path, focus.library);
        let new: Vec<_> = (0..is_new.len())
            .filter(|&at| is_new[at] && self.shows(path, at))
            .collect();
        // A brace or a blank line among new lines looks old.
        let runs = new.chunk_by(|one, other| other - one <= 3);
        let runs: Vec<_> = runs
            .take(MOST_RUNS)
            .map(|run| match run {
                [first, .., last] => format!("{}-{}", first + 1, last + 1),
                _ => (run[0] + 1).to_string(),
            })
            .collect();
        if runs.is_empty() {
            "others".into()
        } else {
            runs.join(" ")
        }
    }

    /// One row for each file.
    pub fn rows(&self, library: &Library) -> String {
        let mut rows = String::new();
        for (path, shown) in &self.files {
            let shown: Vec<_> = shown.iter().collect();
            let runs = shown.chunk_by(|(one, _), (other, _)| **one + 1 == **other);
            let excerpts: Vec<_> = runs
                .map(|run| {
                    let lines: Vec<_> = run.iter().map(|(_, line)| line.as_str()).collect();
                    json!([run[0].0 + 1, lines.join("\n")])
                })
                .collect();
            let length = library.lines(path).map_or(0, <[_]>::len);
            rows += &format!("{}\n", json!([path, length, excerpts]));
        }
        rows
    }
}
