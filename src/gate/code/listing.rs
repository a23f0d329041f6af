//! Lists paths in as much detail as fits.

use std::collections::BTreeMap;

use super::library::is_generated;
use crate::model::estimate_tokens;

/// Folders are opened at most this deep.
const DEEPEST: usize = 12;

/// Lists the paths folder by folder in at most `room` tokens. Small folders are opened first, and
/// one that stays closed is given with its number of files.
pub(super) fn listing<'a>(paths: impl IntoIterator<Item = &'a str>, room: u64) -> String {
    let paths: Vec<_> = paths.into_iter().collect();
    let mut top = Folder::of(String::new(), &paths);
    let mut left = room.saturating_sub(estimate_tokens(&top.line()));
    let mut lines = BTreeMap::from([(String::new(), top.line())]);
    let mut closed = top.take_subfolders();
    for _ in 0..DEEPEST {
        closed.sort_by_cached_key(|folder| folder.line().len());
        let mut deeper = Vec::new();
        for mut folder in closed {
            let line = folder.line();
            let tokens = estimate_tokens(&line);
            if tokens <= left && !is_generated(&folder.path) {
                left -= tokens;
                deeper.extend(folder.take_subfolders());
                lines.insert(folder.path, line);
            }
        }
        closed = deeper;
    }
    let text = lines.into_values().collect::<Vec<_>>().join("\n");
    cut(text, room)
}

fn cut(mut text: String, room: u64) -> String {
    if estimate_tokens(&text) <= room {
        return text;
    }
    text.truncate(text.floor_char_boundary(room as usize * 3));
    text + "…"
}

struct Folder<'a> {
    /// It ends with a slash, unless it is the top.
    path: String,
    files: Vec<&'a str>,
    /// The paths within each subfolder.
    subfolders: BTreeMap<&'a str, Vec<&'a str>>,
}

impl<'a> Folder<'a> {
    /// A folder that holds nothing but another folder is passed through.
    fn of(path: String, contents: &[&'a str]) -> Self {
        let mut folder = Self {
            path,
            files: Vec::new(),
            subfolders: BTreeMap::new(),
        };
        for &inner in contents {
            match inner.split_once('/') {
                Some((name, rest)) => folder.subfolders.entry(name).or_default().push(rest),
                None => folder.files.push(inner),
            }
        }
        if folder.files.is_empty() && folder.subfolders.len() == 1 {
            return folder.take_subfolders().remove(0);
        }
        folder
    }

    fn take_subfolders(&mut self) -> Vec<Self> {
        let subfolders = std::mem::take(&mut self.subfolders).into_iter();
        subfolders
            .map(|(name, contents)| Self::of(format!("{}{name}/", self.path), &contents))
            .collect()
    }

    fn line(&self) -> String {
        let subfolders = self.subfolders.iter();
        let mut names: Vec<_> = subfolders
            .map(|(name, contents)| format!("{name}/({})", contents.len()))
            .collect();
        names.extend(self.files.iter().map(|&file| file.to_owned()));
        let path = if self.path.is_empty() {
            "./"
        } else {
            &self.path
        };
        format!("{path}: {}", names.join(" "))
    }
}
