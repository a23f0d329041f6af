//! The run wrapper, for each kind of step.

use std::path::Path;

use super::sandbox::{BRANCH, Sandbox, read_in, step};
use crate::{
    agent::Agent,
    flow::{RunFacts, StepKind},
    model::NodeTroubleKind,
    worktree::{PathKind, RepositoryPath, WrapperInput, read_agent},
};

fn work_with_paths(paths: &[(PathKind, &str)]) -> WrapperInput<'static> {
    let paths = paths.iter().map(|&(kind, path)| RepositoryPath {
        kind,
        path: path.into(),
    });
    WrapperInput {
        paths: paths.collect(),
        ..step(StepKind::Work)
    }
}

fn changed_files(sandbox: &Sandbox) -> String {
    sandbox.sh(&format!("git diff --name-only main {BRANCH}"))
}

#[test]
fn work_is_committed_to_its_branch_and_the_checkout_is_left_alone() {
    let sandbox = Sandbox::new();
    let run = sandbox.work("echo blue >hall.txt; echo red >door.txt");
    assert_eq!(run.exit_code, Some(0));
    let branch = run.branch();
    assert_eq!([&branch.name, &branch.main], [BRANCH, "main"]);
    assert_eq!(Path::new(&branch.repository), sandbox.checkout());
    assert_eq!(branch.head, sandbox.commit_id(BRANCH));
    assert_eq!(branch.base, sandbox.commit_id("main"));
    assert_eq!(branch.commits.len(), 1);
    assert_eq!(branch.commits[0].id, branch.head);
    assert_eq!(branch.commits[0].subject, "T1: Paint the hall");
    assert_eq!(
        [branch.files, branch.insertions, branch.deletions],
        [2, 2, 1]
    );
    assert!(run.read("outputs/change.diff").contains("+blue"));
    assert_eq!(read_in(&branch.worktree, "hall.txt"), "blue\n");
    assert_eq!(sandbox.sh("git status --porcelain; cat hall.txt"), "white");
}

#[test]
fn work_that_changes_nothing_reports_an_empty_branch_and_nothing_else() {
    let sandbox = Sandbox::new();
    let run = sandbox.work("true");
    assert_eq!(run.exit_code, Some(0));
    assert_eq!(run.branch().head, sandbox.commit_id("main"));
    assert!(!run.branch().has_work());
    assert_eq!(
        RunFacts {
            branch: None,
            ..run.facts
        },
        RunFacts::default()
    );
}

#[test]
fn a_failed_command_keeps_its_exit_code_and_its_work() {
    let run = Sandbox::new().work("echo blue >hall.txt; exit 3");
    assert_eq!(run.exit_code, Some(3));
    assert_eq!(run.branch().commits.len(), 1);
}

#[test]
fn the_workers_own_commits_are_listed_oldest_first_with_their_privacy() {
    let run = Sandbox::new().work(
        "echo blue >hall.txt; git commit -qam First -m '#private'
         echo red >hall.txt; git commit -qam Second",
    );
    let commits = run.branch().commits.iter();
    let commits: Vec<_> = commits
        .map(|commit| (&*commit.subject, commit.is_private))
        .collect();
    assert_eq!(commits, [("First", true), ("Second", false)]);
}

#[test]
fn work_in_the_stash_or_on_another_branch_is_stranded() {
    let on_another_branch = format!(
        "git checkout -qb side; echo blue >hall.txt; git commit -qam Blue; git checkout -q {BRANCH}"
    );
    for (script, place) in [
        ("echo blue >hall.txt; git stash -q", "in the stash"),
        (on_another_branch.as_str(), "on the branch side"),
    ] {
        let run = Sandbox::new().work(script);
        assert!(run.branch().commits.is_empty());
        let stranded = run.facts.stranded.unwrap();
        assert!(stranded.contains(place), "{stranded}");
    }
}

#[test]
fn an_ignored_file_is_reported_as_left_out() {
    let run = Sandbox::new().work("echo findings >report.log");
    assert!(run.branch().commits.is_empty());
    assert_eq!(run.branch().left_out, ["report.log"]);
}

#[test]
fn conflict_markers_are_unfinished_work_and_are_not_committed() {
    let run = Sandbox::new().work(r"printf '<<<<<<< a\nx\n=======\ny\n>>>>>>> b\n' >hall.txt");
    assert!(run.branch().commits.is_empty());
    let unfinished = run.facts.unfinished.unwrap();
    assert!(
        unfinished.contains("conflict markers in hall.txt"),
        "{unfinished}"
    );
}

#[test]
fn an_edit_to_the_task_list_is_kept_off_the_branch() {
    let sandbox = Sandbox::new();
    let input = work_with_paths(&[(PathKind::List, "tasks.md")]);
    let run = sandbox.run(&input, "echo blue >hall.txt; echo More >>tasks.md");
    assert_eq!(changed_files(&sandbox), "hall.txt");
    assert_eq!(run.branch().left_out, ["its edit to tasks.md"]);
}

#[test]
fn a_named_file_is_given_but_not_committed_and_a_missing_one_is_reported() {
    let sandbox = Sandbox::new();
    sandbox.sh("echo green >spec.md");
    let input = work_with_paths(&[
        (PathKind::Named, "spec.md"),
        (PathKind::Expected, "plan.md"),
    ]);
    let run = sandbox.run(&input, "cat spec.md >hall.txt");
    assert_eq!(changed_files(&sandbox), "hall.txt");
    assert_eq!(sandbox.sh(&format!("git show {BRANCH}:hall.txt")), "green");
    assert_eq!(run.facts.lacking_file.as_deref(), Some("plan.md"));
}

#[test]
fn a_new_branch_starts_from_its_prerequisites_and_is_pushed() {
    let sandbox = Sandbox::new();
    sandbox.sh(
        "git init -q --bare ../remote; git remote add origin $PWD/../remote
        git checkout -qb autopilot/T0; echo primed >hall.txt; git commit -qam Prime
        git checkout -q main",
    );
    let input = WrapperInput {
        base: crate::worktree::BranchBase {
            prerequisites: vec![sandbox.commit_id("autopilot/T0")],
            ..Default::default()
        },
        push_remote: Some("origin"),
        ..step(StepKind::Work)
    };
    let run = sandbox.run(&input, "grep -q primed hall.txt; echo blue >hall.txt");
    assert_eq!(run.exit_code, Some(0));
    assert_eq!(run.branch().base, sandbox.commit_id("autopilot/T0"));
    assert_eq!(run.branch().commits.len(), 1);
    let pushed = sandbox.sh(&format!("git -C ../remote rev-parse {BRANCH}"));
    assert_eq!(pushed, run.branch().head);
}

#[test]
fn a_remotes_relative_path_starts_from_the_checkout_and_its_hook_sees_the_work() {
    let sandbox = Sandbox::new();
    sandbox.sh("git init -q --bare ../remote; git init -q --bare ../a=b
        git remote add origin ../remote; git remote set-url --add origin ../a=b
        mkdir -p .git/hooks
        printf '#!/bin/sh\\ngrep -q blue hall.txt\\n' >.git/hooks/pre-push
        chmod +x .git/hooks/pre-push");
    let input = WrapperInput {
        push_remote: Some("origin"),
        ..step(StepKind::Work)
    };
    let run = sandbox.run(&input, "echo blue >hall.txt");
    assert!(run.facts.notes.is_empty(), "{:?}", run.facts.notes);
    for remote in ["../remote", "../a=b"] {
        let pushed = sandbox.sh(&format!("git -C {remote} rev-parse {BRANCH}"));
        assert_eq!(pushed, run.branch().head);
    }
}

#[test]
fn a_check_finds_a_branch_that_git_has_packed() {
    let sandbox = Sandbox::new();
    sandbox.work("echo blue >hall.txt");
    sandbox.sh("git pack-refs --all");
    let input = WrapperInput {
        judges_commits: true,
        ..step(StepKind::Check)
    };
    let check = sandbox.run(&input, "grep -q blue hall.txt");
    assert_eq!(check.exit_code, Some(0));
    assert_eq!(
        check.facts,
        RunFacts {
            checked_tree: Some(sandbox.commit_id(&format!("{BRANCH}^{{tree}}"))),
            ..RunFacts::default()
        }
    );
}

#[test]
fn a_check_sees_the_work_and_its_changes_are_undone() {
    let sandbox = Sandbox::new();
    let work = sandbox.work("echo blue >hall.txt");
    let script = "grep -q blue hall.txt; echo scratched >hall.txt; echo litter >litter.txt";
    let check = sandbox.run(&step(StepKind::Check), script);
    assert_eq!(check.exit_code, Some(0));
    assert_eq!(check.facts.branch, None);
    assert!(check.facts.notes[0].contains("was undone"));
    assert!(check.read("outputs/discarded.diff").contains("+scratched"));
    let worktree = &work.branch().worktree;
    let status = sandbox.sh(&format!("git -C '{worktree}' status --short --branch"));
    assert_eq!(status, format!("## {BRANCH}"));
    assert_eq!(sandbox.commit_id(BRANCH), work.branch().head);
}

#[test]
fn a_check_of_commits_whose_branch_is_gone_does_not_run() {
    let input = WrapperInput {
        judges_commits: true,
        ..step(StepKind::Check)
    };
    let check = Sandbox::new().run(&input, "true");
    assert_eq!(check.exit_code, Some(1));
    assert!(check.facts.obstacle.unwrap().contains("is gone"));
}

#[test]
fn a_review_works_in_a_copy_and_is_reported_if_it_changes_that() {
    let sandbox = Sandbox::new();
    let work = sandbox.work("echo blue >hall.txt");
    let review = |script| sandbox.run(&step(StepKind::Review), script);
    let careful = review("grep -q blue hall.txt");
    assert_eq!(careful.exit_code, Some(0));
    assert!(!careful.facts.was_altered);
    assert!(review("echo red >hall.txt").facts.was_altered);
    assert_eq!(read_in(&work.branch().worktree, "hall.txt"), "blue\n");
}

#[test]
fn a_failed_preflight_check_is_the_nodes_trouble() {
    let sandbox = Sandbox::new();
    let preflight = ["sh", "-c", "echo no licence; exit 2"].map(String::from);
    let input = WrapperInput {
        preflight: &preflight,
        ..step(StepKind::Work)
    };
    let trouble = sandbox.run(&input, "true").facts.trouble.unwrap();
    assert_eq!(trouble.kind, NodeTroubleKind::Unfit);
    assert_eq!(trouble.message, "its preflight check exited 2: no licence");
    assert!(!sandbox.has_job_branch());
}

#[test]
fn outside_a_repository_a_run_goes_on_unless_it_needs_one() {
    let sandbox = Sandbox::new();
    sandbox.sh("rm -rf .git");
    assert_eq!(
        sandbox.work("echo blue >hall.txt").facts,
        RunFacts::default()
    );
    assert_eq!(sandbox.sh("cat hall.txt"), "blue");
    let input = WrapperInput {
        needs_repository: true,
        ..step(StepKind::Work)
    };
    let trouble = sandbox.run(&input, "true").facts.trouble.unwrap();
    assert_eq!(trouble.kind, NodeTroubleKind::Checkout);
}

#[test]
fn the_agent_and_a_remote_clock_are_reported_and_a_workers_own_facts_are_not() {
    let input = WrapperInput {
        agent: Some(Agent::Codex),
        is_remote: true,
        ..step(StepKind::Work)
    };
    let sandbox = Sandbox::new();
    let run = sandbox.run(&input, r#"echo note=mine >"$AUTOPILOT_RUN_DIR/facts""#);
    assert_eq!(read_agent(&run.read("facts")), Some(Agent::Codex));
    assert!(run.facts.utc_offset.is_some());
    assert!(run.facts.notes.is_empty());
}
