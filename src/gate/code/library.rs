//! The files of one commit that a judge may see, and as much of them as has been fetched.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashMap;

use super::names::{Names, stems};
use crate::model::{Lookup, LookupKind, text::composed};

/// The most alternatives in one search, and the most characters in each.
const MOST_TEXTS: usize = 5;
const LONGEST_TEXT: usize = 80;

/// Folders of other people's code and of build output. They are searched only on request.
const FOREIGN_FOLDERS: &str = "vendor node_modules third_party dist .yarn venv .venv __pycache__";
const GENERATED_ENDINGS: &str = ".lock -lock.json -lock.yaml go.sum .min.js .min.css .map .svg .pyc \
    .png .jpg .jpeg .gif .webp .ico .woff .woff2 .ttf .pdf .tar .gz .zip";

/// A search for lines that have any of these texts, in any letter case.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Search {
    /// The file or folder to look in. If it is empty, all are searched.
    pub path: String,
    pub texts: Vec<String>,
}

#[derive(Default)]
pub struct Library {
    pub commit: String,
    /// The id of each file's contents, by its path.
    files: BTreeMap<String, String>,
    /// For each stem, the paths that have it.
    paths_by_stem: HashMap<String, Vec<String>>,
    /// The lines of the files that have been fetched, by id. One that is not text has none.
    lines: HashMap<String, Vec<String>>,
    /// For each search that has been made, the number of matching lines in each file.
    matches: BTreeMap<Search, Vec<(String, usize)>>,
}

impl Library {
    /// `files` has the id of each file's contents, by its path. Nothing else is ever shown.
    pub fn new(commit: String, files: BTreeMap<String, String>) -> Self {
        let mut paths_by_stem = HashMap::<String, Vec<String>>::default();
        for path in files.keys().filter(|path| !is_generated(path)) {
            for stem in stems(path) {
                paths_by_stem.entry(stem).or_default().push(path.clone());
            }
        }
        Self {
            commit,
            files,
            paths_by_stem,
            ..Self::default()
        }
    }

    /// The id of a file's contents.
    pub fn id_of(&self, path: &str) -> Option<&str> {
        self.files.get(path).map(String::as_str)
    }

    /// Stores the contents with this id, or that they are no text that can be shown.
    pub fn add_text(&mut self, id: String, text: Option<&str>) {
        let text = composed(text.unwrap_or_default());
        self.lines
            .insert(id, text.lines().map(String::from).collect());
    }

    pub fn add_matches(&mut self, search: Search, mut counts: Vec<(String, usize)>) {
        let wants_generated = is_generated(&search.path);
        counts.retain(|(path, _)| {
            self.files.contains_key(path) && (wants_generated || !is_generated(path))
        });
        self.matches.insert(search, counts);
    }

    /// The searches that these look-ups need, and that have not been made.
    pub fn missing_searches<'a>(
        &self,
        lookups: impl IntoIterator<Item = &'a Lookup>,
    ) -> BTreeSet<Search> {
        lookups
            .into_iter()
            .filter_map(|lookup| self.search_for(lookup))
            .filter(|search| !self.matches.contains_key(search))
            .collect()
    }

    pub(super) fn lines(&self, path: &str) -> Option<&[String]> {
        self.lines_by_id(self.id_of(path)?)
    }

    pub(super) fn lines_by_id(&self, id: &str) -> Option<&[String]> {
        self.lines.get(id).map(Vec::as_slice)
    }

    /// The files in which a search found something, each with its number of matching lines.
    pub(super) fn matches(&self, lookup: &Lookup) -> &[(String, usize)] {
        self.search_for(lookup)
            .and_then(|search| self.matches.get(&search))
            .map_or(&[], Vec::as_slice)
    }

    fn search_for(&self, lookup: &Lookup) -> Option<Search> {
        let texts = texts_of(lookup);
        if lookup.op != LookupKind::Search || texts.is_empty() {
            return None;
        }
        let path = self.resolve(&lookup.path).into_iter().next()?;
        Some(Search { path, texts })
    }

    /// The files in a folder, at any depth.
    pub(super) fn paths_in<'a>(&'a self, folder: &str) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = if folder.is_empty() {
            String::new()
        } else {
            format!("{folder}/")
        };
        let from_prefix = self.files.range(prefix.clone()..);
        from_prefix
            .map(|(path, _)| path.as_str())
            .take_while(move |path| path.starts_with(&prefix))
    }

    /// The files and folders that `name` may mean, the shortest first. People leave out the first
    /// folders of a path.
    pub(super) fn resolve(&self, name: &str) -> Vec<String> {
        let name = name.trim().trim_start_matches("./").trim_matches('/');
        let name = if name == "." { "" } else { name };
        if name.is_empty() || self.id_of(name).is_some() || self.paths_in(name).next().is_some() {
            return vec![name.to_owned()];
        }
        let as_file = format!("/{name}");
        let as_folder = format!("/{name}/");
        let mut found = BTreeSet::new();
        for path in self.files.keys().filter(|path| !is_generated(path)) {
            if path.ends_with(&as_file) {
                found.insert(path.as_str());
            } else if let Some(start) = path.find(&as_folder) {
                found.insert(&path[..start + as_file.len()]);
            }
        }
        let mut found: Vec<_> = found.into_iter().map(String::from).collect();
        found.sort_by_key(String::len);
        found
    }

    /// How like a task each path is that shares a word with it. Rare words count for more, and so
    /// do those in the file's own name.
    pub(super) fn likeness(&self, names: &Names) -> BTreeMap<&str, f64> {
        let own = names.words.iter().map(|word| (word, 1.0));
        let of_context = names.context_words.iter().map(|word| (word, 0.5));
        let mut scores = BTreeMap::new();
        for (word, weight) in own.chain(of_context) {
            let Some(paths) = self.paths_by_stem.get(word) else {
                continue;
            };
            let rarity = (1.0 + self.files.len() as f64 / paths.len() as f64).ln();
            for path in paths {
                let name = path.rsplit('/').next().unwrap_or(path);
                let is_in_name = name.to_lowercase().contains(word);
                let factor = if is_in_name { 2.0 } else { 1.0 };
                *scores.entry(path.as_str()).or_default() += weight * rarity * factor;
            }
        }
        scores
    }
}

/// The texts that a look-up is for, in lower case.
pub(super) fn texts_of(lookup: &Lookup) -> Vec<String> {
    let texts = lookup.text.split('|').map(str::trim);
    texts
        .filter(|text| text.len() > 1 && !text.contains(char::is_control))
        .take(MOST_TEXTS)
        .map(|text| text.chars().take(LONGEST_TEXT).collect::<String>())
        .map(|text| text.to_ascii_lowercase())
        .collect()
}

pub(super) fn is_generated(path: &str) -> bool {
    let is_foreign = |part: &str| FOREIGN_FOLDERS.split(' ').any(|folder| folder == part);
    path.split('/').any(is_foreign)
        || GENERATED_ENDINGS
            .split(' ')
            .any(|ending| path.ends_with(ending))
}

/// Whether a file is a document, which may speak of work without holding any.
pub(super) fn is_document(path: &str) -> bool {
    [".md", ".mdx", ".rst", ".txt"]
        .iter()
        .any(|ending| path.ends_with(ending))
}
