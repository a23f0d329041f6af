//! Tells whether a path is one of a layout's files, even if it exists only in a commit.

use std::path::{Path, PathBuf};

use super::{
    Layout,
    pattern::{Pattern, folded},
};

/// For each entry of the layout, its plain start and the glob that follows.
pub struct Members(Vec<(PathBuf, Option<Pattern>)>);

impl Members {
    pub fn of(layout: &Layout) -> Self {
        let read = |entry: &String| {
            let (base, glob) = layout.split(entry);
            let base = layout.root.join(base);
            let base = base.canonicalize().unwrap_or(base);
            Some((
                folded(base.as_os_str()).into(),
                glob.map(Pattern::glob).transpose().ok()?,
            ))
        };
        Self(
            layout
                .tasks
                .iter()
                .chain(&layout.archives)
                .chain(&layout.decisions)
                .filter_map(read)
                .collect(),
        )
    }

    /// `path` is absolute.
    pub fn contains(&self, path: &Path) -> bool {
        let path = PathBuf::from(folded(path.as_os_str()));
        self.0
            .iter()
            .any(|(base, glob)| match (path.strip_prefix(base), glob) {
                (Err(_), _) => false,
                (Ok(rest), None) => rest.as_os_str().is_empty() || Pattern::Folder.takes(rest),
                (Ok(rest), Some(glob)) => {
                    let is_below_a_match =
                        || rest.ancestors().skip(1).any(|folder| glob.matches(folder));
                    glob.takes(rest) || (Pattern::Folder.takes(rest) && is_below_a_match())
                }
            })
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
