//! The shell scripts that look after jobs' worktrees on any node.

use std::sync::LazyLock;

/// Runs a step in its job's worktree.
pub static WRAPPER: LazyLock<String> = LazyLock::new(|| {
    joined(&[
        include_str!("scripts/shared.sh"),
        include_str!("scripts/contents.sh"),
        include_str!("scripts/ignored.sh"),
        include_str!("scripts/prepare.sh"),
        include_str!("scripts/filter.sh"),
        include_str!("scripts/commit.sh"),
        include_str!("scripts/stranded.sh"),
        include_str!("scripts/roles.sh"),
        include_str!("scripts/run.sh"),
    ])
});

/// Asks a checkout about jobs' branches, and removes those that are merged.
pub static MERGE_CHECK: LazyLock<String> = LazyLock::new(|| {
    joined(&[
        include_str!("scripts/shared.sh"),
        include_str!("scripts/contents.sh"),
        include_str!("scripts/ignored.sh"),
        include_str!("scripts/tidy.sh"),
        include_str!("scripts/undone.sh"),
        include_str!("scripts/edited.sh"),
        include_str!("scripts/rewritten.sh"),
        include_str!("scripts/survey.sh"),
    ])
});

/// The script is sent to a node and parsed for each run, so it goes without its comments and indentation.
fn joined(parts: &[&str]) -> String {
    let lines = parts
        .iter()
        .flat_map(|part| part.lines())
        .map(str::trim_start);
    lines
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .flat_map(|line| [line, "\n"])
        .collect()
}
