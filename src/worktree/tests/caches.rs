//! Products that a worker has put in a tool's cache.

use std::path::Path;

use super::sandbox::{Sandbox, read_in, step};
use crate::{
    flow::StepKind,
    model::{Branch, BranchEvent, TaskKey},
    worktree::{BranchAction, BranchQuery, MergeReport, PathKind, RepositoryPath, WrapperInput},
};

const TOOLS_OWN: &str = "target/CACHEDIR.TAG target/debug/app target/debug/build/a/out/a.txt \
    target/doc/app/index.html src/__pycache__/a.pyc node_modules/a/package.json \
    node_modules/a/README.md node_modules/a/lib/index.js .venv/lib/site-packages/a/README.md";

/// Runs a job whose task names one path, and whose worker writes `files` beside the tools' own.
fn job(sandbox: &Sandbox, named: &str, files: &str, summary: &str) -> Branch {
    sandbox.sh(r"printf 'target\nnode_modules\n__pycache__\n.venv\n' >.git/info/exclude");
    let input = WrapperInput {
        paths: vec![RepositoryPath {
            kind: PathKind::Named,
            path: named.into(),
        }],
        ..step(StepKind::Work)
    };
    let script = format!(
        r#"for file in {TOOLS_OWN} {files}; do mkdir -p "$(dirname $file)"; echo 1 >$file; done
        echo '{{"outcome": "done", "summary": "{summary}"}}' >"$AUTOPILOT_RUN_DIR/result.json""#
    );
    sandbox.run(&input, &script).branch().clone()
}

fn remove(sandbox: &Sandbox, branch: &Branch) -> MergeReport {
    let action = BranchAction::RemoveIfMerged;
    sandbox.ask(BranchQuery::new(TaskKey::default(), branch, action))
}

#[track_caller]
fn build_output_folder(report: &MergeReport) -> &str {
    let folder = report.replies().find_map(|reply| match reply.event {
        BranchEvent::BuildOutputKept { folder } => Some(folder),
        _ => None,
    });
    folder.expect("nothing was set aside")
}

#[test]
fn a_named_file_a_named_folder_and_a_document_are_work() {
    let cases = [
        ("target/out", "target/out/a/b.json", "Done", "target/out/"),
        ("b.json", "target/out/b.json", "Done", "target/out/b.json"),
        ("none", "target/out/b.json", "In target/out/", "target/out/"),
        ("none", "target/b.json", "It is in target/.", "target/"),
        ("none", "target/a/b.bin", "Wrote b.bin", "target/a/b.bin"),
        ("b.bin", "node_modules/b/b.bin", "", "node_modules/b/b.bin"),
        ("none", "target/reports/q4.xlsx", "Done", "target/reports/"),
    ];
    for (named, file, summary, work) in cases {
        let branch = job(&Sandbox::new(), named, file, summary);
        assert_eq!(branch.left_out, [work], "{named}, {file}, {summary}");
    }
}

#[test]
fn what_the_tools_made_is_no_work_even_if_a_package_has_a_file_of_a_mentioned_name() {
    let summary = "README.md, package.json and index.js in src/ are right already";
    assert!(!job(&Sandbox::new(), "src", "", summary).has_work());
}

#[test]
fn beside_commits_a_named_folder_is_work_and_unnamed_documents_are_set_aside() {
    let sandbox = Sandbox::new();
    let files = "door.txt target/out/b.json target/site/a.html";
    let branch = job(&sandbox, "target/out", files, "See target/debug in target/");
    assert_eq!(branch.left_out, ["target/out/"]);
    sandbox.sh(&format!("git merge -q {}", branch.name));
    let report = remove(&sandbox, &branch);
    let folder = build_output_folder(&report);
    let files = sandbox.sh(&format!("cd '{folder}'; find . -type f"));
    assert_eq!(files, "./target/site/a.html");
}

#[test]
fn the_caches_of_a_job_without_commits_are_set_aside_for_the_grace_period() {
    let sandbox = Sandbox::new();
    let branch = job(&sandbox, "none", "target/out/b.json", "Done");
    assert!(!branch.has_work());
    sandbox.run(&step(StepKind::Check), "echo 2 >target/debug/app");
    let report = remove(&sandbox, &branch);
    let folder = build_output_folder(&report);

    let remove_another_worktree = || remove(&sandbox, sandbox.work("true").branch());
    remove_another_worktree();
    assert_eq!(read_in(folder, "target/out/b.json"), "1\n");
    sandbox.sh(&format!("touch -t 200101010000 '{folder}.expires'"));
    remove_another_worktree();
    assert!(!Path::new(folder).exists());
}

#[test]
fn a_large_cache_loses_its_largest_entries_when_it_is_set_aside() {
    let sandbox = Sandbox::new();
    let branch = job(&sandbox, "none", "target/out/b.json", "Done");
    // Random bytes take their full size on a disk that compresses.
    sandbox.sh(&format!(
        "head -c 110000000 /dev/urandom >'{}/target/debug/app'",
        branch.worktree
    ));
    let report = remove(&sandbox, &branch);
    let folder = build_output_folder(&report);
    assert_eq!(read_in(folder, "target/out/b.json"), "1\n");
    assert!(!Path::new(folder).join("target/debug").exists());
}
