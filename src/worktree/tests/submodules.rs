//! Submodules and Git LFS in a worktree.

use super::{
    commit_check::check_of,
    sandbox::{BRANCH, Sandbox, step},
};
use crate::flow::StepKind;

const HAS_BOTH: &str =
    "grep -qx lib 'vendor/my lib/file'; grep -qx inner 'vendor/my lib/inner/file'";

/// The checkout has a submodule with one of its own, and the remotes of both are gone.
fn with_submodules() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.sh(r#"git() { command git -c protocol.file.allow=always "$@"; }
        for name in inner lib; do
            git init -q ../$name; echo $name >../$name/file; echo __pycache__ >../$name/.gitignore
            git -C ../$name add --all; git -C ../$name commit -qm Begin
        done
        git -C ../lib submodule -q add "$PWD/../inner" inner; git -C ../lib commit -qm Inner
        git submodule -q add "$PWD/../lib" 'vendor/my lib'; git commit -qm Lib
        git submodule -q update --init --recursive
        rm -rf ../inner ../lib"#);
    sandbox
}

#[test]
fn submodules_come_from_the_checkout_and_hold_up_no_tidying() {
    let sandbox = with_submodules();
    let config = sandbox.sh("cat .git/config");
    let work = sandbox.work(&format!("{HAS_BOTH}; echo blue >hall.txt"));
    let build = format!("{HAS_BOTH}; cd vendor/my*; mkdir -p __pycache__; touch __pycache__/a.pyc");
    for input in [
        step(StepKind::Check),
        step(StepKind::Review),
        check_of("main"),
    ] {
        assert_eq!(sandbox.run(&input, &build).exit_code, Some(0));
    }
    assert_eq!((work.exit_code, &work.facts.stranded), (Some(0), &None));
    assert_eq!(work.branch().files, 1);
    assert_eq!(sandbox.sh("cat .git/config"), config);
    sandbox.merge_and_remove(work.branch());
    assert!(!sandbox.has_job_branch());
    sandbox.sh(HAS_BOTH);
}

#[test]
fn a_submodule_follows_the_commit_that_pins_it() {
    let sandbox = with_submodules();
    sandbox.work("true");
    sandbox.run(
        &check_of("main"),
        "cd vendor/my*; echo stray >stray; echo changed >inner/file",
    );
    sandbox.sh("(cd vendor/my*; echo newer >file; git commit -qam Newer); git commit -qam Upgrade");
    let is_newer = "cd vendor/my*; grep -qx newer file; grep -qx inner inner/file; test ! -e stray";
    assert_eq!(sandbox.run(&check_of("main"), is_newer).exit_code, Some(0));
    let work = sandbox.work(is_newer);
    assert_eq!(work.exit_code, Some(0));
    assert!(!work.branch().has_work());
}

#[test]
fn work_in_a_submodule_is_not_lost() {
    let sandbox = with_submodules();
    let work = sandbox.work("echo blue >hall.txt; echo mine >'vendor/my lib/file'");
    assert!(
        work.facts
            .stranded
            .as_ref()
            .unwrap()
            .contains("changed the submodule")
    );
    sandbox.merge_and_remove(work.branch());
    assert!(sandbox.has_job_branch());
}

#[test]
fn a_submodule_that_is_turned_off_or_out_of_reach_stays_empty() {
    for change in [
        "git config 'submodule.vendor/my lib.update' none",
        "git submodule -q deinit --all",
    ] {
        let sandbox = with_submodules();
        sandbox.sh(change);
        let work = sandbox.work("test ! -e 'vendor/my lib/file'");
        assert_eq!(work.exit_code, Some(0), "{change}");
    }
}

#[test]
#[ignore = "needs git-lfs"]
fn lfs_files_have_their_contents_and_are_committed_as_pointers() {
    for options in ["", "--skip-smudge"] {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!(
            "git lfs install {options}; git lfs track '*.bin'; echo large >old.bin
            git add --all; git commit -qm Large"
        ));
        let work = sandbox.work("grep -qx large old.bin; echo larger >new.bin");
        assert_eq!(work.exit_code, Some(0), "{options}");
        assert_eq!(work.branch().files, 1);
        assert!(
            sandbox
                .sh(&format!("git show {BRANCH}:new.bin"))
                .contains("oid sha256:")
        );
        for input in [
            step(StepKind::Check),
            step(StepKind::Review),
            check_of("main"),
            check_of(BRANCH),
        ] {
            let script = "grep -qx large old.bin; test ! -e new.bin || grep -qx larger new.bin";
            let run = sandbox.run(&input, script);
            assert_eq!(
                (run.exit_code, run.facts.was_altered),
                (Some(0), false),
                "{options}"
            );
        }
        sandbox.merge_and_remove(work.branch());
        assert!(!sandbox.has_job_branch());
        assert_eq!(
            sandbox.sh("git lfs checkout >/dev/null; cat new.bin"),
            "larger"
        );
    }
}
