//! What `setup` and `copy` put in a worktree.

use std::path::Path;

use super::{
    commit_check::check_of,
    sandbox::{BRANCH, FinishedRun, Sandbox, step},
};
use crate::{
    flow::{
        SetupFailure,
        StepKind::{self, Check, Review, Work},
    },
    worktree::WrapperInput,
};

const SECRET: &str = "correct-horse";
/// Makes a cache, a file of no known kind and a change to a tracked file, and counts its runs.
const INSTALL: &str = r#"grep -qv broken deps.lock; echo ran >>"$HOME/setups"
    mkdir -p node_modules/a; cp deps.lock node_modules/a/index.js; echo made >generated.txt
    grep -q built .gitignore || echo built >>.gitignore"#;
const IS_PREPARED: &str = "cmp deps.lock node_modules/a/index.js; test -f generated.txt
    grep -q horse .env; test -f 'config/local keys/a.key'";

struct Project {
    sandbox: Sandbox,
    setup: Vec<String>,
    copy: Vec<String>,
}

impl Project {
    fn new(is_ignored: bool) -> Self {
        let sandbox = Sandbox::new();
        sandbox.sh(&format!(
            "echo one >deps.lock; git add --all; git commit -qm Lock
            mkdir -p 'config/local keys'; echo {SECRET} | tee .env >'config/local keys/a.key'"
        ));
        if is_ignored {
            sandbox.sh(r"printf '.env\nconfig\nnode_modules\ngenerated.txt\n' >.git/info/exclude");
        }
        Self {
            sandbox,
            setup: ["sh", "-ec", INSTALL].map(String::from).into(),
            copy: [".env*", "config/", "hall.txt", "absent"]
                .map(String::from)
                .into(),
        }
    }

    fn run_with(&self, input: WrapperInput, script: &str) -> FinishedRun {
        let input = WrapperInput {
            setup: &self.setup,
            copy_patterns: &self.copy,
            ..input
        };
        self.sandbox.run(&input, script)
    }

    fn run(&self, kind: StepKind, script: &str) -> FinishedRun {
        self.run_with(step(kind), script)
    }

    #[track_caller]
    fn pass(&self, kind: StepKind, script: &str) -> FinishedRun {
        let run = self.run(kind, script);
        assert_eq!(run.exit_code, Some(0), "{:?}", run.facts);
        run
    }

    fn setups(&self) -> String {
        self.sandbox.sh("grep -c ran ../home/setups")
    }

    fn changed_files(&self) -> String {
        self.sandbox.sh(&format!(
            "git log --format= --name-only main..{BRANCH} | sort -u"
        ))
    }

    #[track_caller]
    fn assert_no_run_has_the_secret(&self) {
        assert_eq!(
            self.sandbox
                .sh(&format!("grep -rl {SECRET} ../state/runs || true")),
            ""
        );
    }

    #[track_caller]
    fn assert_nothing_is_left(&self) {
        assert_eq!(
            self.sandbox
                .sh("cd ../state; find . -type f ! -path './runs/*'"),
            ""
        );
    }
}

#[test]
fn what_is_prepared_reaches_each_step_and_no_commit_whether_or_not_git_ignores_it() {
    for is_ignored in [true, false] {
        let project = Project::new(is_ignored);
        let work = format!(
            "{IS_PREPARED}; echo blue >hall.txt; git add -A; git commit -qm Paint
            echo b >node_modules/b.js; echo new >new.txt"
        );
        let branch = project.pass(Work, &work).branch().clone();
        project.pass(Check, &format!("{IS_PREPARED}; echo more >>.env"));
        assert_eq!(project.setups(), "1");
        let review = project.pass(Review, IS_PREPARED);
        assert!(!review.facts.was_altered);

        assert_eq!(project.changed_files(), "hall.txt\nnew.txt");
        assert_eq!(branch.left_out, [""; 0]);
        project.assert_no_run_has_the_secret();
        project.sandbox.merge_and_remove(&branch);
        project.assert_nothing_is_left();
    }
}

#[test]
fn a_job_that_changes_nothing_leaves_nothing() {
    for is_ignored in [true, false] {
        let project = Project::new(is_ignored);
        let branch = project.pass(Work, IS_PREPARED).branch().clone();
        assert!(!branch.has_work(), "{branch:?}");
        project.sandbox.sh("echo rotated >.env");
        project.sandbox.merge_and_remove(&branch);
        project.assert_nothing_is_left();
    }
}

#[test]
fn a_copy_is_in_no_diff_of_unfinished_work() {
    let project = Project::new(true);
    let run = project.pass(
        Work,
        "git add -f .env; git commit -qm Oops; git bisect start",
    );
    assert!(run.facts.unfinished.is_some());
    project.assert_no_run_has_the_secret();
    project.pass(Work, "git bisect reset; echo blue >hall.txt");
    assert_eq!(project.changed_files(), "hall.txt");
}

#[test]
fn a_workers_edit_to_a_copy_is_named_and_not_committed() {
    for is_ignored in [true, false] {
        let project = Project::new(is_ignored);
        let run = project.pass(Work, "sleep 0.1; echo PORT=1 >>.env");
        assert_eq!(run.branch().left_out, [".env"]);
        assert_eq!(project.changed_files(), "");
        project.assert_no_run_has_the_secret();
    }
}

#[test]
fn the_setup_runs_again_only_when_what_it_depends_on_has_changed() {
    for is_ignored in [true, false] {
        let mut project = Project::new(is_ignored);
        project.pass(Work, "true");
        project
            .sandbox
            .sh("echo two >deps.lock; git commit -qam Upgrade");
        project.pass(
            Work,
            &format!("{IS_PREPARED}; grep -q two deps.lock; echo three >deps.lock"),
        );
        assert_eq!(project.setups(), "2");
        project.pass(Check, IS_PREPARED);
        project.pass(Work, "echo blue >hall.txt");
        assert_eq!(project.setups(), "3");

        project.setup.push("another-argument".into());
        project.pass(Work, "rm -r node_modules");
        project.pass(Check, IS_PREPARED);
        assert_eq!(project.setups(), "5");
        project.sandbox.sh("echo rotated >.env; rm -r config");
        project.pass(
            Work,
            "grep -q rotated .env; test ! -e 'config/local keys/a.key'",
        );
        assert_eq!(project.setups(), "6");
        assert_eq!(project.changed_files(), "deps.lock\nhall.txt");
    }
}

#[test]
fn a_failing_setup_is_blameless_until_the_job_has_work_of_its_own() {
    let mut project = Project::new(true);
    project
        .sandbox
        .sh("echo broken >deps.lock; git commit -qam Break");
    for _ in 0..2 {
        let run = project.run(Work, r#"touch "$HOME/began""#);
        let SetupFailure {
            message,
            is_blameless,
        } = run.facts.setup_failure.unwrap();
        assert!(is_blameless && message.ends_with("exited 1"), "{message}");
    }
    project
        .sandbox
        .sh("test ! -e ../home/began; echo one >deps.lock; git commit -qam Mend");

    project.pass(Work, "echo broken >deps.lock");
    let check = project.run(Check, "true");
    assert_eq!(check.exit_code, Some(1));
    assert!(!check.facts.setup_failure.unwrap().is_blameless);
    // The worker must be able to mend it.
    let rework = project.pass(Work, "echo two >deps.lock");
    assert_eq!(rework.facts.setup_failure, None);
    project.pass(Check, IS_PREPARED);

    project.setup = vec!["no-such-installer".into()];
    let trouble = project.run(Check, "true").facts.trouble.unwrap();
    assert!(trouble.message.contains("no-such-installer is missing"));
}

#[test]
fn a_file_that_the_setup_has_rewritten_does_not_keep_a_branch_from_catching_up() {
    let project = Project::new(false);
    project.pass(Work, "grep -q built .gitignore");
    project
        .sandbox
        .sh("echo newer >>.gitignore; git commit -qam Ignore");
    let run = project.pass(Work, "grep -q newer .gitignore; grep -q built .gitignore");
    assert!(!run.branch().has_work());
}

#[test]
fn what_a_killed_setup_made_is_not_committed() {
    let mut project = Project::new(false);
    let script = r#"test -e half.txt || { echo half >half.txt; kill -KILL "$PPID"; }"#;
    project.setup = ["sh", "-c", script].map(String::from).into();
    let killed = project.run(Work, "true");
    assert!(
        killed
            .facts
            .setup_failure
            .unwrap()
            .message
            .ends_with("did not finish")
    );
    let run = project.pass(Work, "echo blue >hall.txt");
    assert!(Path::new(&run.branch().worktree).join("half.txt").exists());
    assert_eq!(project.changed_files(), "hall.txt");
}

#[test]
fn the_worktree_for_commits_is_prepared_for_each_one() {
    let mut project = Project::new(true);
    let check = |project: &Project| project.run_with(check_of("main"), IS_PREPARED);
    // A setup that changes a tracked file must be run after each reset.
    for _ in 0..2 {
        let run = project.run_with(check_of("main"), "grep -q built .gitignore");
        assert_eq!(run.exit_code, Some(0));
    }
    project
        .sandbox
        .sh("echo built >>.gitignore; git commit -qam Ignore; rm ../home/setups");
    assert_eq!(check(&project).exit_code, Some(0));
    assert_eq!(check(&project).exit_code, Some(0));
    assert_eq!(project.setups(), "1");
    project
        .sandbox
        .sh("echo two >deps.lock; git commit -qam Upgrade");
    assert_eq!(check(&project).exit_code, Some(0));

    project.setup = vec!["false".into()];
    let run = check(&project);
    assert_eq!(run.exit_code, Some(1));
    assert!(!run.facts.setup_failure.unwrap().is_blameless);
}
