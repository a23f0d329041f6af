//! Decides which names a glob or a decision folder includes. It never touches the disk.

use std::{
    ffi::OsStr,
    path::{Path, PathBuf},
};

use globset::{Glob, GlobBuilder, GlobMatcher};

use crate::model::text::composed;

const TEXT_EXTENSIONS: [&str; 3] = ["md", "markdown", "txt"];

/// Decision logs are also kept in these formats, which read well enough as plain text.
const LOG_EXTENSIONS: [&str; 5] = ["mdx", "rst", "adoc", "asciidoc", "org"];
/// Files of these types are attached to a decision, or left beside it by an editor.
const ATTACHMENT_EXTENSIONS: [&str; 12] = [
    "png", "jpg", "jpeg", "gif", "svg", "webp", "drawio", "puml", "mmd", "bak", "orig", "tmp",
];
/// Large folders that hold other people's task lists.
const BUILD_FOLDERS: [&str; 2] = ["node_modules", "target"];

/// Normalises a name for comparison, because macOS may spell it in another case or with its Hangul
/// decomposed.
pub fn folded(name: &OsStr) -> String {
    composed(&name.to_string_lossy()).to_lowercase()
}

/// Splits an entry into its plain start and the glob that follows, if there is one.
pub fn split(entry: &str) -> (PathBuf, Option<&str>) {
    let Some(wildcard) = entry.find(['*', '?', '[', '{']) else {
        return (entry.into(), None);
    };
    let glob_start = entry[..wildcard].rfind('/').map_or(0, |slash| slash + 1);
    let (base, glob) = entry.split_at(glob_start);
    (base.into(), Some(glob.trim_end_matches('/')))
}

pub fn is_glob(entry: &str) -> bool {
    split(entry).1.is_some()
}

/// Chooses among the paths below one folder. Paths given to it are relative to that folder.
#[derive(Debug)]
pub enum Pattern {
    /// Every text file, at any depth.
    Folder,
    Glob(GlobMatcher),
}

impl Pattern {
    pub fn glob(glob: &str) -> Result<Self, globset::Error> {
        let glob = GlobBuilder::new(&composed(glob))
            .literal_separator(true)
            .case_insensitive(true)
            .build()?;
        Ok(Self::Glob(glob.compile_matcher()))
    }

    fn source(&self) -> Option<&Glob> {
        match self {
            Self::Folder => None,
            Self::Glob(matcher) => Some(matcher.glob()),
        }
    }

    /// Whether anything inside this folder could match.
    pub fn enters(&self, folder: &Path) -> bool {
        let Some(glob) = self.source().map(Glob::glob) else {
            return !is_hidden(folder);
        };
        let is_skipped =
            is_hidden(folder) || BUILD_FOLDERS.iter().any(|name| folder.ends_with(name));
        let is_in_reach =
            glob.contains("**") || folder.components().count() <= glob.matches('/').count();
        is_in_reach && (!is_skipped || self.spells_out(folder))
    }

    /// Whether the glob names this file or folder.
    pub fn matches(&self, path: &Path) -> bool {
        let Self::Glob(matcher) = self else {
            return false;
        };
        matcher.is_match(&*composed(&path.to_string_lossy()))
            && (!is_hidden(path) || self.spells_out(path))
    }

    /// Whether this file is to be read. A glob that leaves the extension open takes only text
    /// files, which also leaves out editors' `name~` and `#name#`.
    pub fn takes(&self, file: &Path) -> bool {
        let is_text = || has_extension(file, &TEXT_EXTENSIONS);
        match self.source() {
            None => !is_hidden(file) && (is_text() || has_extension(file, &LOG_EXTENSIONS)),
            Some(glob) => self.matches(file) && (!glob.glob().ends_with('*') || is_text()),
        }
    }

    /// Whether a file that is not taken may hold a decision all the same, such as a PDF.
    pub fn passes_over(&self, file: &Path) -> bool {
        let is_backup = file.to_string_lossy().ends_with(['~', '#']);
        let is_in_scope = self.source().is_none() || self.matches(file);
        is_in_scope
            && !self.takes(file)
            && !is_hidden(file)
            && !is_backup
            && !has_extension(file, &ATTACHMENT_EXTENSIONS)
    }

    /// Whether the glob has the last part of `path` in it literally, and not through a wildcard.
    fn spells_out(&self, path: &Path) -> bool {
        let mut parts = self
            .source()
            .into_iter()
            .flat_map(|glob| glob.glob().split(['/', '{', ',', '}']));
        parts.any(|part| path.file_name() == Some(part.as_ref()))
    }
}

impl PartialEq for Pattern {
    fn eq(&self, other: &Self) -> bool {
        self.source() == other.source()
    }
}

fn has_extension(file: &Path, extensions: &[&str]) -> bool {
    file.extension().is_some_and(|own| {
        extensions
            .iter()
            .any(|extension| own.eq_ignore_ascii_case(extension))
    })
}

fn is_hidden(path: &Path) -> bool {
    path.file_name()
        .is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}
