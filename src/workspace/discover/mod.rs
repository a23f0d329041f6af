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
const MOST_LINKS: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Tasks,
    Archive,
    Decisions,
}

/// A path that an entry names. Several may lead to one file.
pub struct Found {
    pub kind: Kind,
    pub entry: Arc<str>,
    pub path: PathBuf,
    pub name: Arc<str>,
    /// Named outright, not by way of a glob or a folder.
    pub outright: bool,
}

/// What matters in one folder.
#[derive(Clone, Debug, PartialEq)]
pub struct WatchedNames {
    pub identity: Identity,
    /// Folded.
    names: Vec<String>,
    /// Each with this folder's path from where the pattern starts.
    patterns: Vec<(Arc<Pattern>, PathBuf)>,
}

impl WatchedNames {
    /// Whether a change to `path`, which is directly inside the folder, could matter.
    pub fn covers(&self, path: &Path) -> bool {
        let Some(name) = path.file_name() else {
            return false;
        };
        self.names.contains(&folded(name))
            || self.patterns.iter().any(|(pattern, folder)| {
                let relative = folder.join(name);
                pattern.takes(&relative)
                    || (pattern.enters(&relative) || pattern.matches(&relative)) && path.is_dir()
            })
    }
}

pub struct Discovery {
    /// In the order of the layout's entries, then by path.
    pub files: Vec<Found>,
    /// By canonical path.
    pub folders: BTreeMap<PathBuf, WatchedNames>,
    /// Places that could not be searched.
    pub problems: Vec<Diagnostic>,
    /// The files among the decisions that are of no kind which is read.
    pub passed_over: Vec<Arc<str>>,
    stamps: BTreeMap<PathBuf, Option<Stamp>>,
    began: Time,
}

impl Discovery {
    /// `extra` files are not listed, but their folders are.
    pub fn take(layout: &Layout, extra: &[PathBuf]) -> Self {
        let (folders, stamps) = Default::default();
        let mut discovery = Self {
            files: Vec::new(),
            folders,
            problems: Vec::new(),
            passed_over: Vec::new(),
            stamps,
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

    /// Follows a plain path, in any letter case, as far as it exists.
    fn resolve(&mut self, root: &Path, path: &Path) -> PathBuf {
        let path = root.join(path);
        let start = path
            .ancestors()
            .skip(1)
            .find(|folder| folder.is_dir())
            .filter(|_| !path.starts_with(root));
        let start = start.unwrap_or(root);
        let mut reached = start.to_owned();
        for component in path.strip_prefix(start).unwrap_or(&path).components() {
            match component {
                Component::Normal(name) => {
                    reached = spelled_on_disk(&reached, name);
                    self.note_with_targets(&reached);
                }
                other => reached.push(other),
            }
        }
        reached
    }

    /// Notes a path, and each path that it leads to if it is a link.
    fn note_with_targets(&mut self, path: &Path) {
        let target = |link: &PathBuf| Some(link.parent()?.join(fs::read_link(link).ok()?));
        for path in std::iter::successors(Some(path.to_owned()), target).take(MOST_LINKS) {
            // What does not exist yet will first show in the nearest folder that does.
            let nearest = path
                .ancestors()
                .find(|path| path.parent().is_some_and(Path::is_dir));
            if let Some((folder, name)) =
                nearest.and_then(|path| path.parent().zip(path.file_name()))
                && let Some(interest) = self.interest(folder)
            {
                interest.names.push(folded(name));
            }
        }
    }

    fn interest(&mut self, folder: &Path) -> Option<&mut WatchedNames> {
        let stamp = Stamp::of(&fs::metadata(folder).ok()?);
        self.stamps
            .insert(folder.to_owned(), stamp.if_settled(self.began));
        let empty = WatchedNames {
            identity: stamp.identity,
            names: Vec::new(),
            patterns: Vec::new(),
        };
        Some(
            self.folders
                .entry(folder.canonicalize().ok()?)
                .or_insert(empty),
        )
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
        .filter(|it| folded(it) == wanted)
        .min_by_key(|it| (it != name, it.clone()));
    folder.join(best.as_deref().unwrap_or(name))
}
