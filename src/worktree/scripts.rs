//! Joins the files in `scripts/` into the scripts that nodes are sent.
//!
//! Each script is made of functions from `common/`, those in the folder of its own name, and
//! last its main file.

use std::sync::LazyLock;

const COMMON: &[&str] = &[
    include_str!("scripts/common/basics.sh"),
    include_str!("scripts/common/caches.sh"),
    include_str!("scripts/common/contents.sh"),
    include_str!("scripts/common/handover.sh"),
    include_str!("scripts/common/ignored.sh"),
    include_str!("scripts/common/prepared.sh"),
];

/// Runs a step in its job's worktree.
pub(super) static RUN_WRAPPER: LazyLock<String> = LazyLock::new(|| {
    join(&[
        include_str!("scripts/run/run_folder.sh"),
        include_str!("scripts/run/confine.sh"),
        include_str!("scripts/run/main_branch.sh"),
        include_str!("scripts/run/prepare.sh"),
        include_str!("scripts/run/submodules.sh"),
        include_str!("scripts/run/copies.sh"),
        include_str!("scripts/run/setup_layer.sh"),
        include_str!("scripts/run/setup.sh"),
        include_str!("scripts/run/base.sh"),
        include_str!("scripts/run/filter.sh"),
        include_str!("scripts/run/commit.sh"),
        include_str!("scripts/run/stranded.sh"),
        include_str!("scripts/run/steps.sh"),
        include_str!("scripts/run/commit_check.sh"),
        include_str!("scripts/run/lingering.sh"),
        include_str!("scripts/run/keys.sh"),
        include_str!("scripts/run.sh"),
    ])
});

/// Goes in front of the run wrapper, in a run that may confine a command.
pub(super) static SANDBOXES: LazyLock<String> = LazyLock::new(|| {
    shorten(&[
        include_str!("scripts/sandbox/find.sh"),
        include_str!("scripts/sandbox/rules.sh"),
        include_str!("scripts/sandbox/bubblewrap.sh"),
        include_str!("scripts/sandbox/seatbelt.sh"),
    ])
});

/// Goes in front of the run wrapper, in a run that starts an agent.
pub(super) static AGENTS: LazyLock<String> = LazyLock::new(|| {
    shorten(&[
        include_str!("scripts/agent/directives.sh"),
        include_str!("scripts/agent/confined.sh"),
        include_str!("scripts/agent/claude.sh"),
        include_str!("scripts/agent/codex.sh"),
        include_str!("scripts/agent/gemini.sh"),
        include_str!("scripts/agent/opencode.sh"),
    ])
});

/// Asks a checkout about jobs' branches, and removes those that are merged.
pub(super) static MERGE_CHECK: LazyLock<String> = LazyLock::new(|| {
    join(&[
        include_str!("scripts/merge_check/remove.sh"),
        include_str!("scripts/merge_check/undone.sh"),
        include_str!("scripts/merge_check/edited.sh"),
        include_str!("scripts/merge_check/rewritten.sh"),
        include_str!("scripts/merge_check.sh"),
    ])
});

/// Copies commits between two repositories. It is sent with each chunk, so it has only the shared
/// functions that it needs.
pub(super) static TRANSFER: LazyLock<String> = LazyLock::new(|| {
    shorten(&[
        include_str!("scripts/common/basics.sh"),
        include_str!("scripts/common/handover.sh"),
        include_str!("scripts/run/main_branch.sh"),
        include_str!("scripts/transfer/repository.sh"),
        include_str!("scripts/transfer/packs.sh"),
        include_str!("scripts/transfer/branch.sh"),
        include_str!("scripts/transfer.sh"),
    ])
});

/// Prints the uncommitted files that a task names.
pub(super) static NAMED_FILES: LazyLock<String> = LazyLock::new(|| {
    join(&[
        include_str!("scripts/run/prepare.sh"),
        include_str!("scripts/named_files.sh"),
    ])
});

/// Prints the name of a node's sandbox.
pub(super) static SANDBOX_PROBE: LazyLock<String> = LazyLock::new(|| {
    shorten(&[
        include_str!("scripts/common/basics.sh"),
        include_str!("scripts/sandbox/find.sh"),
        include_str!("scripts/sandbox_probe.sh"),
    ])
});

fn join(files: &[&str]) -> String {
    shorten(&[COMMON, files].concat())
}

/// A script is sent to a node and parsed each time it runs, so comments and indentation are
/// left out.
fn shorten(files: &[&str]) -> String {
    let lines = files.iter().flat_map(|file| file.lines());
    lines
        .map(str::trim_start)
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
        .flat_map(|line| [line, "\n"])
        .collect()
}
