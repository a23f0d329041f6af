//! Searches the disk for what one entry of the layout names.

use std::{
    io,
    path::{Path, PathBuf},
    sync::Arc,
};

use walkdir::WalkDir;

use super::{Discovery, Found, Kind};
use crate::{
    model::Diagnostic,
    workspace::{Layout, pattern::Pattern, remedy},
};

/// Adds the entry's files, folders and problems to the discovery.
pub fn run(discovery: &mut Discovery, layout: &Layout, kind: Kind, entry: &str) {
    Search {
        discovery,
        layout,
        kind,
        entry: entry.into(),
    }
    .run();
}

struct Search<'a> {
    discovery: &'a mut Discovery,
    layout: &'a Layout,
    kind: Kind,
    entry: Arc<str>,
}

impl Search<'_> {
    fn run(&mut self) {
        let (entry, root) = (self.entry.clone(), &self.layout.root);
        let (base, glob) = self.layout.split(&entry);
        let base = self.discovery.resolve(root, &base);
        match glob.map(Pattern::glob) {
            Some(Ok(pattern)) => self.crawl(&base, pattern),
            Some(Err(error)) => self.problem(
                &root.join(&*entry),
                format!("{}; correct this glob", error.kind()),
            ),
            None if self.kind == Kind::Decisions && base.is_dir() => {
                self.crawl(&base, Pattern::Folder)
            }
            None => self.found(base, true),
        }
    }

    fn crawl(&mut self, base: &Path, pattern: Pattern) {
        let pattern = Arc::new(pattern);
        let mut walk = WalkDir::new(base)
            .follow_links(true)
            .sort_by(|a, b| a.path().as_os_str().cmp(b.path().as_os_str()))
            .into_iter();
        while let Some(step) = walk.next() {
            let (path, is_folder, is_link) = match step {
                Ok(entry) => (
                    entry.path().to_owned(),
                    entry.file_type().is_dir(),
                    entry.path_is_symlink(),
                ),
                Err(error) => match (error.path(), error.io_error()) {
                    // A broken link is for the reader to report, if it has the name of a file that we read.
                    (Some(path), Some(_)) if path.is_symlink() && !path.exists() => {
                        (path.to_owned(), false, true)
                    }
                    (path, Some(error)) if error.kind() != io::ErrorKind::NotFound => {
                        self.problem(
                            path.unwrap_or(base),
                            format!("cannot be searched: {error}; {}", remedy(error)),
                        );
                        continue;
                    }
                    // A loop of links, or something that is gone.
                    _ => continue,
                },
            };
            let relative = path.strip_prefix(base).unwrap_or(&path);
            let wanted = if !is_folder {
                pattern.takes(relative)
            } else if self.kind == Kind::Decisions && path != base && pattern.matches(relative) {
                walk.skip_current_dir();
                self.crawl(&path, Pattern::Folder);
                self.discovery.note_with_targets(&path);
                continue;
            } else {
                path == base || pattern.enters(relative)
            };
            if wanted && is_link {
                self.discovery.note_with_targets(&path);
            }
            match (is_folder, wanted) {
                (true, true) => {
                    if let Some(interest) = self.discovery.interest(&path) {
                        interest
                            .patterns
                            .push((pattern.clone(), relative.to_owned()));
                    }
                }
                (true, false) => walk.skip_current_dir(),
                (false, true) => self.found(path, false),
                (false, false) if self.kind == Kind::Decisions && pattern.passes_over(relative) => {
                    self.discovery.passed_over.push(self.layout.name(&path));
                }
                (false, false) => {}
            }
        }
    }

    fn found(&mut self, path: PathBuf, outright: bool) {
        let name = self.layout.name(&path);
        self.discovery.files.push(Found {
            kind: self.kind,
            entry: self.entry.clone(),
            path,
            name,
            outright,
        });
    }

    fn problem(&mut self, path: &Path, message: String) {
        self.discovery
            .problems
            .push(Diagnostic::about(&self.layout.name(path), message));
    }
}
