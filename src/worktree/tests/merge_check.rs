//! The merge check, on branches that the run wrapper has made.

use std::path::Path;

use super::sandbox::{BRANCH, Sandbox, read_in};
use crate::{
    model::{Branch, BranchEvent, CommitByHand, TaskKey},
    worktree::{
        BranchAction::{self, AwaitCommit, Forget, Inspect, Maintain, RemoveIfMerged},
        BranchQuery, MergeReport,
    },
};

/// A job has made one commit, and the main branch has gained another meanwhile.
fn finished_job() -> (Sandbox, Branch) {
    let sandbox = Sandbox::new();
    let branch = sandbox.work("echo blue >hall.txt").branch().clone();
    sandbox.sh("echo new >other.txt; git add other.txt; git commit -qm Other");
    (sandbox, branch)
}

/// Merges the job's branch, and gives the merge commit.
fn merge(sandbox: &Sandbox) -> String {
    sandbox.sh(&format!("git merge -q --no-edit {BRANCH}"));
    sandbox.commit_id("main")
}

fn query(branch: &Branch, action: BranchAction) -> BranchQuery {
    BranchQuery::new(TaskKey::default(), branch, action)
}

fn query_after_merge(branch: &Branch, action: BranchAction, merge_point: &str) -> BranchQuery {
    BranchQuery {
        merge_point: Some(merge_point.into()),
        ..query(branch, action)
    }
}

fn events(report: &MergeReport) -> Vec<BranchEvent<'_>> {
    report.replies().map(|reply| reply.event).collect()
}

#[test]
fn an_unmerged_branch_is_mergeable_and_is_never_removed() {
    let (sandbox, branch) = finished_job();
    for action in [Maintain, RemoveIfMerged] {
        assert_eq!(
            events(&sandbox.ask(query(&branch, action))),
            [BranchEvent::Mergeable]
        );
    }
    assert_eq!(events(&sandbox.ask(query(&branch, Inspect))), []);
    assert!(sandbox.has_job_branch());
    assert_eq!(read_in(&branch.worktree, "hall.txt"), "blue\n");
}

#[test]
fn a_merge_a_squash_and_a_cherry_pick_are_each_recognised() {
    for script in [
        format!("git merge -q --no-edit {BRANCH}"),
        format!("git merge -q --squash {BRANCH}; git commit -qm Squashed"),
        format!("git cherry-pick {BRANCH}"),
    ] {
        let (sandbox, branch) = finished_job();
        sandbox.sh(&script);
        let merge_point = &sandbox.commit_id("main");
        let report = sandbox.ask(query(&branch, Maintain));
        assert_eq!(
            events(&report),
            [BranchEvent::Merged { merge_point }],
            "{script}"
        );
        assert!(sandbox.has_job_branch());
    }
}

#[test]
fn a_merge_that_was_edited_before_any_merge_check_is_recognised_unless_it_was_dropped() {
    let squash = format!("git merge -q --squash {BRANCH}; git commit -qm Squashed");
    let fast_forward = format!("git merge -q --ff-only {BRANCH}");
    let mend = "seq 10 | sed s/3/three/ >hall.txt";
    let edits = [
        (format!("{mend}; git commit -qa --amend -m Mended"), true),
        (
            format!("git reset -q HEAD^; {mend}; git commit -qam Anew"),
            true,
        ),
        ("git reset -q --hard HEAD^".to_owned(), false),
        (
            "git reset -q HEAD^; echo red >hall.txt; git commit -qam Red".to_owned(),
            false,
        ),
    ];
    for merging in [squash, fast_forward] {
        for (editing, is_merged) in &edits {
            let sandbox = Sandbox::new();
            let run = sandbox.work("seq 10 >hall.txt");
            sandbox.sh(&format!("{merging}; {editing}"));
            let merge_point = &sandbox.commit_id("main");
            let expected = if *is_merged {
                BranchEvent::Merged { merge_point }
            } else {
                BranchEvent::Mergeable
            };
            let report = sandbox.ask(query(run.branch(), Maintain));
            assert_eq!(events(&report), [expected], "{merging}; {editing}");
        }
    }
}

#[test]
fn a_merged_branch_is_removed_and_its_commits_are_kept_until_it_is_forgotten() {
    let (sandbox, branch) = finished_job();
    let merge_point = &merge(&sandbox);
    let report = sandbox.ask(query(&branch, RemoveIfMerged));
    assert_eq!(
        events(&report),
        [BranchEvent::Merged { merge_point }, BranchEvent::Removed]
    );
    assert!(!sandbox.has_job_branch());
    assert!(!Path::new(&branch.worktree).exists());

    let kept_commits = || sandbox.sh("git for-each-ref --format='%(objectname)' refs/autopilot");
    assert_eq!(kept_commits(), branch.head);
    assert_eq!(
        events(&sandbox.ask(query(&branch, Forget))),
        [BranchEvent::Forgotten]
    );
    assert_eq!(kept_commits(), "");
}

#[test]
fn a_branch_without_commits_is_removed_at_once() {
    let sandbox = Sandbox::new();
    let run = sandbox.work("true");
    let report = sandbox.ask(query(run.branch(), RemoveIfMerged));
    assert_eq!(events(&report), [BranchEvent::Removed]);
    assert!(!sandbox.has_job_branch());
}

#[test]
fn a_worktree_with_uncommitted_changes_is_not_removed() {
    let (sandbox, branch) = finished_job();
    let merge_point = merge(&sandbox);
    sandbox.sh(&format!("echo mine >'{}/hall.txt'", branch.worktree));
    let report = sandbox.ask(query_after_merge(&branch, RemoveIfMerged, &merge_point));
    let cause = "it has uncommitted changes";
    assert_eq!(events(&report), [BranchEvent::NotRemoved { cause }]);
    assert_eq!(read_in(&branch.worktree, "hall.txt"), "mine\n");
}

#[test]
fn an_ignored_file_is_moved_out_before_its_worktree_is_removed() {
    let (sandbox, branch) = finished_job();
    let merge_point = merge(&sandbox);
    sandbox.sh(&format!("echo findings >'{}/report.log'", branch.worktree));
    let report = sandbox.ask(query_after_merge(&branch, RemoveIfMerged, &merge_point));
    let [BranchEvent::FilesKept { folder }, BranchEvent::Removed] = events(&report)[..] else {
        panic!("{report:?}");
    };
    assert_eq!(read_in(folder, "report.log"), "findings\n");
}

#[test]
fn a_merge_that_is_undone_by_a_reset_brings_the_branch_back() {
    let (sandbox, branch) = finished_job();
    let merge_point = merge(&sandbox);
    sandbox.ask(query(&branch, RemoveIfMerged));
    assert!(!sandbox.has_job_branch());
    sandbox.sh("git reset -q --hard HEAD^");
    let report = sandbox.ask(query_after_merge(&branch, Maintain, &merge_point));
    assert_eq!(
        events(&report),
        [BranchEvent::Restored, BranchEvent::Undone]
    );
    assert_eq!(sandbox.commit_id(BRANCH), branch.head);
}

#[test]
fn reverted_work_is_reapplied_so_that_it_can_be_merged_again() {
    let (sandbox, branch) = finished_job();
    let merge_point = merge(&sandbox);
    sandbox.sh("git revert --no-edit -m 1 HEAD");
    let report = sandbox.ask(query_after_merge(&branch, Maintain, &merge_point));
    let head = &sandbox.commit_id(BRANCH);
    let base = &sandbox.commit_id("main");
    assert_eq!(
        events(&report),
        [BranchEvent::Reapplied {
            head,
            base,
            was_merge_empty: false
        }]
    );
    merge(&sandbox);
    assert_eq!(sandbox.sh("cat hall.txt"), "blue");
}

#[test]
fn a_branch_that_a_person_has_deleted_unmerged_is_reported() {
    let (sandbox, branch) = finished_job();
    sandbox.sh(&format!("git worktree remove '{}'", branch.worktree));
    sandbox.sh(&format!("git branch -D {BRANCH}"));
    assert_eq!(
        events(&sandbox.ask(query(&branch, Maintain))),
        [BranchEvent::Deleted]
    );
}

#[test]
fn a_branch_is_moved_onto_a_rewritten_main_branch() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo oops >key.txt; git add key.txt; git commit -qm Mistake");
    let run = sandbox.work("echo blue >hall.txt");
    sandbox.sh("git reset -q --hard HEAD^");
    let report = sandbox.ask(query(run.branch(), Maintain));
    let copy = sandbox.commit_id(BRANCH);
    let moved = BranchEvent::Moved {
        copies: vec![&copy],
        base: &sandbox.commit_id("main"),
    };
    assert_eq!(events(&report), [moved, BranchEvent::Mergeable]);
    assert_eq!(
        sandbox.sh(&format!("git diff --name-only main {BRANCH}")),
        "hall.txt"
    );
}

#[test]
fn work_that_a_person_has_committed_and_merged_is_reported_with_its_size() {
    let sandbox = Sandbox::new();
    let run = sandbox.work("true");
    let worktree = &run.branch().worktree;
    sandbox.sh(&format!(
        "cd '{worktree}'; seq 2 >hall.txt; git commit -qam Mine"
    ));
    let ask = || sandbox.ask(query(run.branch(), AwaitCommit));
    assert_eq!(events(&ask()), []);
    let commit = CommitByHand {
        commit: &sandbox.commit_id(BRANCH),
        merge_point: &merge(&sandbox),
        files: 1,
        insertions: 2,
        deletions: 1,
    };
    assert_eq!(events(&ask()), [BranchEvent::CommittedByHand(commit)]);
}

#[test]
fn an_old_question_is_skipped_until_a_branch_moves() {
    let (sandbox, branch) = finished_job();
    let first = sandbox.ask(query(&branch, Maintain));
    // The script computes its digest only once it has an old question.
    let second = sandbox.ask_again(&first);
    let third = sandbox.ask_again(&second);
    assert_eq!(events(&second), [BranchEvent::Mergeable]);
    assert_eq!(events(&third), []);
    let merge_point = &merge(&sandbox);
    assert_eq!(
        events(&sandbox.ask_again(&third)),
        [BranchEvent::Merged { merge_point }]
    );
}
