//! What has changed in the code since a task was written. That is where its work would be.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::library::Library;

/// The files that have changed, each with the id of its earlier contents unless it is new.
#[derive(Clone, Debug, Default)]
pub struct Changes(pub BTreeMap<String, Option<String>>);

impl Changes {
    pub(super) fn contains(&self, path: &str) -> bool {
        self.0.contains_key(path)
    }

    pub(super) fn paths(&self) -> impl Iterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    pub(super) fn earlier_id(&self, path: &str) -> Option<&str> {
        self.0.get(path)?.as_deref()
    }

    /// For each line of a file, whether its earlier version had no such line. This only guides the
    /// choice of excerpts and the judge. A close rests on what git says of the lines that are quoted.
    pub(super) fn new_lines(&self, path: &str, library: &Library) -> Vec<bool> {
        let lines = library.lines(path).unwrap_or_default();
        if !self.contains(path) {
            return vec![false; lines.len()];
        }
        let earlier = self.earlier_id(path).and_then(|id| library.lines_by_id(id));
        let earlier: HashSet<_> = earlier
            .into_iter()
            .flatten()
            .map(|line| line.trim())
            .collect();
        lines
            .iter()
            .map(|line| !earlier.contains(line.trim()))
            .collect()
    }
}
