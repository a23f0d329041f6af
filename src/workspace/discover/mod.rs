//! Finds the files that a layout names, and the folders in which a change could alter that answer.

mod search;

use std::{
    collections::BTreeMap,
    ffi::OsStr,
    fs,
    path::{Component, Path, PathBuf},
    sync::Arc,
};

use super::{
    Layout,
    pattern::{Pattern, folded},
    stamp::{Identity, Stamp},
};
use crate::{
    clock,
    model::{Diagnostic, Time},
};

/// Linux gives up on a chain of links at this length.
const MAX_LINKS: usize = 40;

/// What a file is read as, which depends on the list of the layout that names it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Tasks,
    Archive,
    Decisions,
}

/// A path that an entry of the layout names. Several such paths may lead to one file.
pub struct Found {
    pub kind: Kind,
    pub entry: Arc<str>,
    pub path: PathBuf,
    pub name: Arc<str>,
    /// Whether the entry is this very path, rather than a glob or a folder that includes it.
    pub is_named_exactly: bool,
}

/// The names inside one folder whose changes are worth a new read.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchedNames {
    pub identity: Identity,
    /// Exact names, in the form that [`folded`] gives them.
    names: Vec<String>,
    /// Each pattern comes with the path of this folder, relative to where the pattern starts.
    patterns: Vec<(Arc<Pattern>, PathBuf)>,
}

impl WatchedNames {
    /// Whether a change to `path`, which is directly inside the folder, could matter.
    pub fn covers(&self, path: &Path) -> bool {
        let Some(name) = path.file_name() else {
            return false;
        };
        let is_covered_by = |(pattern, folder): &(Arc<Pattern>, PathBuf)| {
            let relative = folder.join(name);
            if pattern.takes(&relative) {
                return true;
            }
            (pattern.enters(&relative) || pattern.matches(&relative)) && path.is_dir()
        };
        self.names.contains(&folded(name)) || self.patterns.iter().any(is_covered_by)
    }
}

/// The result of one search of the disk for a layout's files.
pub struct Discovery {
    /// The files, in the order of the layout's entries and then by path.
    pub files: Vec<Found>,
    /// The folders to watch, by canonical path.
    pub folders: BTreeMap<PathBuf, WatchedNames>,
    /// Places that could not be searched.
    pub problems: Vec<Diagnostic>,
    /// Files among the decisions that are not read because of their type, such as PDFs.
    pub passed_over: Vec<Arc<str>>,
    /// The stamp of each folder that was searched, or `None` if it was too recent to rely on.
    stamps: BTreeMap<PathBuf, Option<Stamp>>,
    began: Time,
}

impl Discovery {
    /// Searches the disk. The `extra` files are not listed, but their folders are watched.
    pub fn search(layout: &Layout, extra: &[PathBuf]) -> Self {
        let mut discovery = Self {
            files: Vec::new(),
            folders: BTreeMap::new(),
            problems: Vec::new(),
            passed_over: Vec::new(),
            stamps: BTreeMap::new(),
            began: clock::now(),
        };
        let lists = [
            (Kind::Tasks, &layout.tasks),
            (Kind::Archive, &layout.archives),
            (Kind::Decisions, &layout.decisions),
        ];
        for (kind, entries) in lists {
            for entry in entries {
                search::run(&mut discovery, layout, kind, entry);
            }
        }
        for path in extra {
            discovery.resolve(&layout.root, path);
        }
        discovery
    }

    /// Whether another discovery is sure to find the same. It costs one `stat` for each folder.
    pub fn is_current(&self) -> bool {
        let unchanged = |(path, stamp): (&PathBuf, &Option<Stamp>)| {
            fs::metadata(path).is_ok_and(|metadata| Some(Stamp::of(&metadata)) == *stamp)
        };
        self.problems.is_empty() && !self.stamps.is_empty() && self.stamps.iter().all(unchanged)
    }

    /// Follows a plain path, in any letter case, as far as it exists, and watches each step of it.
    fn resolve(&mut self, root: &Path, path: &Path) -> PathBuf {
        let path = root.join(path);
        let start = if path.starts_with(root) {
            root
        } else {
            let mut parents = path.ancestors().skip(1);
            parents.find(|folder| folder.is_dir()).unwrap_or(root)
        };
        let mut reached = start.to_owned();
        for component in path.strip_prefix(start).unwrap_or(&path).components() {
            match component {
                Component::Normal(name) => {
                    reached = spelled_on_disk(&reached, name);
                    self.watch_with_targets(&reached);
                }
                other => reached.push(other),
            }
        }
        reached
    }

    /// Watches a path and, if it is a link, each path that it leads to.
    fn watch_with_targets(&mut self, path: &Path) {
        let target = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        for path in std::iter::successors(Some(path.to_owned()), target).take(MAX_LINKS) {
            // What does not exist yet will first show in the nearest folder that does.
            let nearest = path
                .ancestors()
                .find(|path| path.parent().is_some_and(Path::is_dir));
            let Some((folder, name)) = nearest.and_then(|path| path.parent().zip(path.file_name()))
            else {
                continue;
            };
            if let Some(watched) = self.watch_folder(folder) {
                watched.names.push(folded(name));
            }
        }
    }

    /// Adds a folder to those that are watched. Returns `None` if it cannot be reached.
    fn watch_folder(&mut self, folder: &Path) -> Option<&mut WatchedNames> {
        let stamp = Stamp::of(&fs::metadata(folder).ok()?);
        self.stamps
            .insert(folder.to_owned(), stamp.if_settled(self.began));
        let empty = WatchedNames {
            identity: stamp.identity,
            names: Vec::new(),
            patterns: Vec::new(),
        };
        let canonical = folder.canonicalize().ok()?;
        Some(self.folders.entry(canonical).or_insert(empty))
    }
}

/// The path of `name` in `folder`, with the exact spelling preferred to any other.
fn spelled_on_disk(folder: &Path, name: &OsStr) -> PathBuf {
    let wanted = folded(name);
    let names = fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .map(|entry| entry.file_name());
    let best = names
        .filter(|spelling| folded(spelling) == wanted)
        .min_by_key(|spelling| (spelling != name, spelling.clone()));
    folder.join(best.as_deref().unwrap_or(name))
}
