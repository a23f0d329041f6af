//! The kept worktree in which single commits are checked.

use super::sandbox::{FinishedRun, Sandbox};
use crate::{
    flow::StepKind,
    worktree::{CommitToCheck, WrapperInput},
};

pub fn check_of(commit: &str) -> WrapperInput<'_> {
    WrapperInput {
        step_kind: StepKind::Check,
        needs_repository: true,
        commit_to_check: Some(CommitToCheck {
            commit,
            is_fresh: false,
            worktree: "_check",
        }),
        ..WrapperInput::default()
    }
}

fn check(sandbox: &Sandbox, commit: &str, script: &str) -> FinishedRun {
    sandbox.run(&check_of(commit), script)
}

#[test]
fn each_check_sees_exactly_its_commit_and_the_caches_of_the_last() {
    let sandbox = Sandbox::new();
    let first = sandbox.commit_id("HEAD");
    sandbox.sh("echo blue >hall.txt; git commit -qam Paint; echo mine >hall.txt");
    let second = sandbox.commit_id("HEAD");

    let make_a_mess = "grep -qx white hall.txt
        echo warm >cache.log; echo stray >stray.txt; git init -q nested
        git update-index --skip-worktree tasks.md; echo changed >tasks.md
        touch \"$(git rev-parse --git-dir)/index.lock\"";
    assert_eq!(check(&sandbox, &first, make_a_mess).exit_code, Some(0));
    let look = "grep -qx blue hall.txt; grep -qx warm cache.log; grep -q T1 tasks.md
        test ! -e stray.txt; test ! -e nested";
    assert_eq!(check(&sandbox, &second, look).exit_code, Some(0));
    assert_eq!(sandbox.sh("cat hall.txt; git branch"), "mine\n* main");
}

#[test]
fn a_worktree_that_was_deleted_or_broken_is_made_again() {
    let sandbox = Sandbox::new();
    for damage in [
        "true",
        "rm -rf ../state/worktrees/_check",
        "rm -rf .git/worktrees",
    ] {
        sandbox.sh(damage);
        let run = check(&sandbox, "main", "grep -qx white hall.txt");
        assert_eq!(run.exit_code, Some(0), "{damage}");
    }
}

#[test]
fn a_missing_commit_is_the_trouble_of_the_checkout() {
    let run = check(&Sandbox::new(), &"1".repeat(40), "true");
    let trouble = run.facts.trouble.unwrap();
    assert!(
        trouble.message.contains("has no commit 1111"),
        "{trouble:?}"
    );
}

#[test]
fn checks_take_turns() {
    let sandbox = Sandbox::new();
    let alone = r#"mkdir "$HOME/busy"; sleep 0.1; rmdir "$HOME/busy""#;
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| assert_eq!(check(&sandbox, "main", alone).exit_code, Some(0)));
        }
    });
}

#[test]
fn a_killed_run_keeps_its_turn_until_its_last_process_ends() {
    let sandbox = Sandbox::new();
    let orphan = r#"(sleep 1; touch "$HOME/ended") >/dev/null 2>&1 & kill -KILL "$PPID""#;
    assert_eq!(check(&sandbox, "main", orphan).exit_code, None);
    let next = check(&sandbox, "main", r#"test -e "$HOME/ended""#);
    assert_eq!(next.exit_code, Some(0));
}
