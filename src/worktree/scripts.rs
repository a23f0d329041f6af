//! The shell scripts that look after jobs' worktrees on any node.

use std::sync::LazyLock;

/// Runs a step in its job's worktree.
pub(super) static WRAPPER: LazyLock<String> = LazyLock::new(|| {
    joined(&[
        include_str!("../worktree/shared.sh"),
        include_str!("../worktree/contents.sh"),
        include_str!("../worktree/ignored.sh"),
        include_str!("../worktree/prepare.sh"),
        include_str!("../worktree/filter.sh"),
        include_str!("../worktree/commit.sh"),
        include_str!("../worktree/stranded.sh"),
        include_str!("../worktree/roles.sh"),
        include_str!("../worktree/run.sh"),
    ])
});

/// Asks a checkout about jobs' branches, and removes those that are merged.
pub static SURVEYOR: LazyLock<String> = LazyLock::new(|| {
    joined(&[
        include_str!("../worktree/shared.sh"),
        include_str!("../worktree/contents.sh"),
        include_str!("../worktree/ignored.sh"),
        include_str!("../worktree/tidy.sh"),
        include_str!("../worktree/undone.sh"),
        include_str!("../worktree/edited.sh"),
        include_str!("../worktree/rewritten.sh"),
        include_str!("../worktree/survey.sh"),
    ])
});

/// The script is sent to a node and parsed for each run, so it goes without its comments and indentation.
fn joined(parts: &[&str]) -> String {
    let lines = parts.iter().flat_map(|part| part.lines()).map(str::trim_start);
    lines.filter(|line| !line.is_empty() && !line.starts_with('#')).flat_map(|line| [line, "\n"]).collect()
}
