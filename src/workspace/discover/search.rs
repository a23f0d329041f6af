//! Searches the disk for what one entry of the layout names.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use walkdir::{DirEntry, WalkDir};

use super::{Discovery, Found, Kind};
use crate::{
    model::Diagnostic,
    workspace::{Layout, pattern::Pattern, remedy},
};

/// Adds the entry's files, folders and problems to the discovery.
pub fn run(discovery: &mut Discovery, layout: &Layout, kind: Kind, entry: &str) {
    let mut search = Search {
        discovery,
        layout,
        kind,
        entry: entry.into(),
    };
    search.run();
}

struct Search<'a> {
    discovery: &'a mut Discovery,
    layout: &'a Layout,
    kind: Kind,
    entry: Arc<str>,
}

/// Something that the walk of a folder came across.
struct Visited {
    path: PathBuf,
    is_folder: bool,
    is_link: bool,
}

impl Search<'_> {
    fn run(&mut self) {
        let entry = self.entry.clone();
        let root = &self.layout.root;
        let (base, glob) = self.layout.split(&entry);
        let base = self.discovery.resolve(root, &base);
        match glob.map(Pattern::glob) {
            Some(Ok(pattern)) => self.crawl(&base, pattern),
            Some(Err(error)) => self.add_problem(
                &root.join(&*entry),
                format!("{}; correct this glob", error.kind()),
            ),
            None if self.kind == Kind::Decisions && base.is_dir() => {
                self.crawl(&base, Pattern::Folder)
            }
            None => {
                let file = self.found(base);
                self.discovery.files.push(Found {
                    is_named_exactly: true,
                    ..file
                });
            }
        }
    }

    /// Walks the folder `base` for the files that the pattern takes.
    fn crawl(&mut self, base: &Path, pattern: Pattern) {
        let pattern = Arc::new(pattern);
        let mut walk = WalkDir::new(base)
            .follow_links(true)
            .sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()))
            .into_iter();
        while let Some(step) = walk.next() {
            let Some(Visited {
                path,
                is_folder,
                is_link,
            }) = self.visit(step, base)
            else {
                continue;
            };
            let relative = path.strip_prefix(base).unwrap_or(&path);
            let is_decisions = self.kind == Kind::Decisions;
            if is_folder && is_decisions && path != base && pattern.matches(relative) {
                // A folder of decisions that the glob names is read whole.
                walk.skip_current_dir();
                self.crawl(&path, Pattern::Folder);
                self.discovery.watch_with_targets(&path);
                continue;
            }
            let is_wanted = if is_folder {
                path == base || pattern.enters(relative)
            } else {
                pattern.takes(relative)
            };
            if is_wanted && is_link {
                self.discovery.watch_with_targets(&path);
            }
            if is_folder {
                if !is_wanted {
                    walk.skip_current_dir();
                } else if let Some(watched) = self.discovery.watch_folder(&path) {
                    watched
                        .patterns
                        .push((pattern.clone(), relative.to_owned()));
                }
            } else if is_wanted {
                let file = self.found(path);
                self.discovery.files.push(file);
            } else if is_decisions && pattern.passes_over(relative) {
                self.discovery.passed_over.push(self.layout.name(&path));
            }
        }
    }

    /// Interprets one step of a walk, and records the problem if a place cannot be searched.
    fn visit(&mut self, step: walkdir::Result<DirEntry>, base: &Path) -> Option<Visited> {
        let error = match step {
            Ok(entry) => {
                return Some(Visited {
                    is_folder: entry.file_type().is_dir(),
                    is_link: entry.path_is_symlink(),
                    path: entry.into_path(),
                });
            }
            Err(error) => error,
        };
        // A loop of links has no I/O error, and is skipped.
        let cause = error.io_error()?;
        // The reader reports a broken link, if it has the name of a file that we read.
        if let Some(path) = error.path()
            && path.is_symlink()
            && !path.exists()
        {
            return Some(Visited {
                path: path.to_owned(),
                is_folder: false,
                is_link: true,
            });
        }
        if cause.kind() != io::ErrorKind::NotFound {
            let message = format!("cannot be searched: {cause}; {}", remedy(cause));
            self.add_problem(error.path().unwrap_or(base), message);
        }
        None
    }

    fn found(&self, path: PathBuf) -> Found {
        Found {
            kind: self.kind,
            entry: self.entry.clone(),
            name: self.layout.name(&path),
            path,
            is_named_exactly: false,
        }
    }

    fn add_problem(&mut self, path: &Path, message: String) {
        self.discovery
            .problems
            .push(Diagnostic::about(&self.layout.name(path), message));
    }
}
