//! Chooses the look-ups that are made for a task before the judge asks for any.

use super::excerpts::Focus;
use crate::model::{Lookup, LookupKind};

const MOST_PATHS: usize = 3;
const MOST_SEARCHES: usize = 3;
/// A task that names less than this gets look-ups that are guessed from its words.
const FEWEST_LOOKUPS: usize = 3;
/// How many files with similar names are named to the judge.
const MOST_SIMILAR: usize = 5;

/// The paths that a task names, its identifiers, and then the files whose names are most like it.
pub(super) fn lookups(focus: Focus) -> Vec<Lookup> {
    let mut lookups: Vec<_> = focus
        .names
        .paths
        .iter()
        .filter_map(|name| for_path(name, focus))
        .take(MOST_PATHS)
        .collect();
    let identifiers = focus.names.identifiers.iter().take(MOST_SEARCHES);
    lookups.extend(identifiers.map(|name| lookup(LookupKind::Search, "", name)));

    // Words in another script are in no path, but may be in comments and in what users are shown.
    let words = focus.names.words.iter().map(String::as_str);
    let words: Vec<_> = words.filter(|word| !word.is_ascii()).collect();
    if !words.is_empty() && lookups.len() < FEWEST_LOOKUPS {
        lookups.push(lookup(LookupKind::Search, "", &words.join("|")));
    }

    for (place, path) in similar_paths(focus).into_iter().enumerate().take(2) {
        // Only a file that has changed can close the task, so any other is a last resort.
        let is_wanted = if focus.changed.contains(path) {
            place == 0 || lookups.len() < FEWEST_LOOKUPS
        } else {
            lookups.iter().all(|lookup| lookup.op != LookupKind::Read)
        };
        if is_wanted && lookups.iter().all(|lookup| lookup.path != path) {
            lookups.push(lookup(LookupKind::Read, path, ""));
        }
    }
    lookups
}

/// The paths that are most like the task.
pub(super) fn similar_paths<'a>(focus: Focus<'a>) -> Vec<&'a str> {
    let sharing_a_word = focus.library.likeness(focus.names).into_keys();
    let mut paths = focus.rank(sharing_a_word.map(|path| (path, 0.0)));
    paths.truncate(MOST_SIMILAR);
    paths
}

fn for_path(name: &str, focus: Focus) -> Option<Lookup> {
    let meant = focus.library.resolve(name);
    let best = focus.rank(meant.iter().map(|path| (path.as_str(), 1.0)));
    match best.first() {
        Some(&"") => None,
        Some(path) if focus.library.id_of(path).is_some() => {
            Some(lookup(LookupKind::Read, path, ""))
        }
        Some(folder) => Some(lookup(LookupKind::List, folder, "")),
        // That a file is missing is worth knowing.
        None if name.contains('.') && name.contains('/') => {
            Some(lookup(LookupKind::Read, name, ""))
        }
        // It may be a name such as `config.load`, or a file that the code mentions.
        None if name.contains('.') => Some(lookup(LookupKind::Search, "", name)),
        None => None,
    }
}

fn lookup(op: LookupKind, path: &str, text: &str) -> Lookup {
    Lookup {
        op,
        path: path.to_owned(),
        text: text.to_owned(),
        line: 0,
    }
}
