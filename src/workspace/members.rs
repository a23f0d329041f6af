//! Tells whether a path is one of a layout's files, even if it exists only in a commit.

use std::path::{Path, PathBuf};

use super::{
    Layout,
    pattern::{Pattern, folded},
};

/// The set of paths that a layout's entries name.
pub struct Members(Vec<Entry>);

/// One entry of the layout.
struct Entry {
    /// The absolute, folded path that comes before any wildcard.
    base: PathBuf,
    glob: Option<Pattern>,
}

impl Members {
    pub fn of(layout: &Layout) -> Self {
        let entries = layout
            .tasks
            .iter()
            .chain(&layout.archives)
            .chain(&layout.decisions);
        Self(
            entries
                .filter_map(|entry| Entry::parse(layout, entry))
                .collect(),
        )
    }

    /// Whether any entry names `path`, which must be absolute.
    pub fn contains(&self, path: &Path) -> bool {
        let path = PathBuf::from(folded(path.as_os_str()));
        self.0.iter().any(|entry| entry.contains(&path))
    }
}

impl Entry {
    /// Returns `None` for a malformed glob, which names nothing.
    fn parse(layout: &Layout, entry: &str) -> Option<Self> {
        let (base, glob) = layout.split(entry);
        let base = layout.root.join(base);
        let base = base.canonicalize().unwrap_or(base);
        Some(Self {
            base: folded(base.as_os_str()).into(),
            glob: glob.map(Pattern::glob).transpose().ok()?,
        })
    }

    fn contains(&self, folded_path: &Path) -> bool {
        let Ok(relative) = folded_path.strip_prefix(&self.base) else {
            return false;
        };
        let Some(glob) = &self.glob else {
            return relative.as_os_str().is_empty() || Pattern::Folder.takes(relative);
        };
        let is_below_a_match = || {
            relative
                .ancestors()
                .skip(1)
                .any(|folder| glob.matches(folder))
        };
        glob.takes(relative) || (Pattern::Folder.takes(relative) && is_below_a_match())
    }
}

#[cfg(test)]
mod tests {
    use super::{super::testing::Folder, *};

    #[test]
    fn files_that_do_not_exist_yet_are_members() {
        let folder = Folder::with(&[]);
        let layout = Layout {
            tasks: vec!["tasks.md".into(), "specs/*/tasks.md".into()],
            ..folder.layout()
        };
        let is_member = |name: &str| Members::of(&layout).contains(&layout.root.join(name));
        assert_eq!(
            [
                "TASKS.md",
                "specs/a/tasks.md",
                "done.md",
                "decision-log/2026/결정.md"
            ]
            .map(is_member),
            [true; 4]
        );
        assert_eq!(
            ["src/tasks.md", "specs/a/plan.md", "decision-log/a.png"].map(is_member),
            [false; 3]
        );
    }
}
