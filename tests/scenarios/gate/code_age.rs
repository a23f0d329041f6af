//! Which code counts as newer than a task, and so may close it, and what is said if none is read.

use super::{
    code::{FILE, TASK, WORK, before_the_work, do_the_work, seeing_work},
    judged,
};
use crate::support::{Workspace, assert_has, code_reader::verdict, column};

const OPEN: &str = "- [ ] Add `export_csv`\n";
const TICKED: &str = "- [x] Add `export_csv`\n";
const DATED: &str = "- [ ] T-260101-01 Add `export_csv`\n";

fn verdicts(workspace: &Workspace) -> Vec<String> {
    column(&workspace.json(&["scan"])["tasks"], &["verdict"])
}

#[test]
fn a_task_that_is_written_again_does_not_take_the_date_of_the_ticked_one() {
    for (commits_tick, commits_new_line) in [(true, false), (false, false), (false, true)] {
        let judge = seeing_work("done");
        let workspace = before_the_work(OPEN, &judge, "");
        do_the_work(&workspace);
        workspace.write("tasks.md", TICKED);
        if commits_tick {
            workspace.commit_on("2026-01-07", "Tick");
        }
        workspace.append("tasks.md", &format!("# Admin site\n{OPEN}"));
        if commits_new_line {
            workspace.commit_on("2026-01-08", "Plan");
        }
        assert_eq!(verdicts(&workspace), ["unsure"]);
    }
}

#[test]
fn a_task_that_is_written_again_does_not_take_the_date_of_the_archived_one() {
    let judge = seeing_work("done");
    let workspace = before_the_work(OPEN, &judge, "");
    do_the_work(&workspace);
    assert_eq!(verdicts(&workspace), ["done"]);
    workspace.write("tasks.md", "# Tasks\n");
    workspace.write("done.md", TICKED);
    workspace.scan();
    workspace.append("tasks.md", OPEN);
    assert_eq!(verdicts(&workspace), ["unsure"]);
}

#[test]
fn other_uncommitted_edits_leave_a_task_its_date() {
    let judge = seeing_work("done");
    let workspace = before_the_work(OPEN, &judge, "");
    do_the_work(&workspace);
    workspace.write("tasks.md", format!("- [x] Paint\n# Reports\n{OPEN}"));
    assert_eq!(verdicts(&workspace), ["done"]);
}

#[test]
fn a_dated_task_that_was_seen_to_change_is_only_held_by_earlier_code() {
    let judge = seeing_work("done");
    let project = before_the_work("", &judge, "");
    do_the_work(&project);
    let path = project.path("");
    let config = format!("[[project]]\nname = 'shop'\npath = {path:?}\n");
    let workspace = judged(&format!("# shop\n{DATED}"), &judge, &config);
    assert_eq!(verdicts(&workspace), ["done"]);
    workspace.replace("Add", "Speed up");
    assert_eq!(verdicts(&workspace), ["unsure"]);
}

#[test]
fn a_dated_task_that_git_shows_to_have_changed_is_only_held_by_earlier_code() {
    for is_committed in [false, true] {
        let judge = seeing_work("done");
        let workspace = before_the_work(DATED, &judge, "");
        do_the_work(&workspace);
        workspace.replace("Add", "Speed up");
        if is_committed {
            workspace.commit_on("2026-01-07", "Reword");
        }
        assert_eq!(verdicts(&workspace), ["unsure"]);
    }
}

#[test]
fn code_that_was_moved_or_copied_from_another_file_is_not_new() {
    // The second task is older than the repository's first commit.
    for (task, is_moved) in [(TASK, true), (TASK, false), (DATED, false)] {
        let judge = seeing_work("done");
        let workspace = judged(task, &judge, "");
        workspace.write("src/all.py", "class All:\n  def export_csv( rows ):\n");
        workspace.write(FILE, "import csv\n");
        let workspace = workspace.in_git();
        if is_moved {
            workspace.write("src/all.py", "class All:\n");
        }
        do_the_work(&workspace);
        assert_eq!(verdicts(&workspace), ["unsure"]);
    }
}

#[test]
fn code_that_was_removed_and_restored_is_not_new() {
    let judge = seeing_work("done");
    let workspace = before_the_work("# Tasks\n", &judge, "");
    do_the_work(&workspace);
    workspace.append("tasks.md", TASK);
    workspace.commit_on("2026-01-07", "Plan");
    workspace.git(&["rm", FILE]);
    workspace.commit_on("2026-01-08", "Remove");
    workspace.git(&["revert", "--no-edit", "HEAD"]);
    assert_eq!(verdicts(&workspace), ["unsure"]);
}

#[test]
fn code_that_was_only_a_comment_before_is_new() {
    let judge = seeing_work("done");
    let workspace = judged(TASK, &judge, "");
    workspace.write(FILE, format!("# {WORK}\n"));
    let workspace = workspace.in_git();
    workspace.write(FILE, "");
    do_the_work(&workspace);
    assert_eq!(verdicts(&workspace), ["done"]);
}

#[test]
fn a_missing_file_of_commits_to_ignore_does_not_make_code_old() {
    let judge = seeing_work("done");
    let workspace = before_the_work(TASK, &judge, "");
    do_the_work(&workspace);
    workspace.git(&["config", "blame.ignoreRevsFile", ".git-blame-ignore-revs"]);
    assert_eq!(verdicts(&workspace), ["done"]);
}

#[test]
fn a_failed_blame_leaves_the_task_unchecked_until_git_works() {
    let judge = seeing_work("done");
    let workspace = before_the_work(TASK, &judge, "");
    do_the_work(&workspace);
    std::fs::create_dir(workspace.home().join("bin")).unwrap();
    let no_blame =
        r#"case "$*" in *" blame "*) exit 128 ;; esac; PATH=/usr/bin:/bin exec git "$@""#;
    workspace.script("../home/bin/git", no_blame);
    assert_eq!(workspace.scan(), ["T-1 unchecked hold"]);
    assert_has(workspace.reason("T-1"), "its code could not be read");

    std::fs::remove_file(workspace.home().join("bin/git")).unwrap();
    assert_eq!(workspace.scan(), ["T-1 done close"]);
}

#[test]
fn work_on_either_side_of_a_diverged_main_branch_is_seen_and_cited() {
    for is_work_upstream in [true, false] {
        let judge = seeing_work("done");
        let workspace = before_the_work(TASK, &judge, "").published();
        let mut work_commit = String::new();
        for is_upstream in [true, false] {
            // The two sides conflict in this file.
            workspace.write("src/side.py", format!("upstream = {is_upstream}\n"));
            workspace.commit_on("2026-01-06", "Side");
            if is_upstream == is_work_upstream {
                do_the_work(&workspace);
                work_commit = workspace.git(&["rev-parse", "HEAD"]);
            }
            if is_upstream {
                workspace.git(&["push"]);
                workspace.git(&["reset", "--hard", ":/Begin"]);
            }
        }
        let task = &workspace.json(&["scan"])["tasks"][0];
        assert_eq!(task["verdict"], "done");
        assert_eq!(task["evidence"][0]["commit"], work_commit.trim());
        assert_eq!(workspace.git(&["status", "--porcelain"]), "");
    }
}

fn tick_after_the_work(workspace: &Workspace) {
    do_the_work(workspace);
    workspace.replace("[ ]", "[x]");
    workspace.commit_on("2026-01-07", "Tick");
}

#[test]
fn a_history_that_cannot_be_measured_is_refused_with_its_cause() {
    let judge = seeing_work("done");
    let workspace = before_the_work(TASK, &judge, "");
    tick_after_the_work(&workspace);
    let swapped = workspace.error(&["eval", "--history", "--from=HEAD", "--to=HEAD~2"]);
    assert_has(swapped, "--from comes after");

    workspace.git(&["mv", "tasks.md", "todo.md"]);
    workspace.commit("Rename");
    workspace.configure(&format!("{}[files]\ntasks = ['todo.md']\n", judge.config()));
    assert_has(workspace.error(&["eval", "--history"]), "has no `todo.md`");
    let named = workspace.error(&["eval", "--history", "--from=HEAD~3"]);
    assert_has(named, "has no `todo.md`");

    let git_off = before_the_work(TASK, &judge, "[git]\nenabled = false\n");
    assert_has(git_off.error(&["eval", "--history"]), "false under [git]");
}

#[test]
fn a_measured_history_says_why_no_code_decided_it() {
    let judge = seeing_work("done");
    let workspace = before_the_work(TASK, &judge, "read_code = false\n");
    tick_after_the_work(&workspace);
    assert_has(workspace.run(&["eval", "--history"]), "against the records");

    let invented = [(FILE, "def export_pdf(rows):")];
    judge
        .code
        .answer_with(move |_, _| verdict("done", &invented));
    let workspace = before_the_work(TASK, &judge, "");
    tick_after_the_work(&workspace);
    let report = workspace.output(&["eval", "--history"]).stdout;
    assert_has(String::from_utf8_lossy(&report), "no reply could be used");
}

#[test]
fn doctor_warns_if_code_is_to_be_read_and_git_gives_none() {
    let judge = seeing_work("done");
    let no_repository = judged(TASK, &judge, "[gate]\nread_code = true\n");
    let git_off = before_the_work(TASK, &judge, "read_code = true\n[git]\nenabled = false\n");
    for (workspace, cause) in [
        (no_repository, "git shows no repository"),
        (git_off, "`enabled` is false"),
    ] {
        let report = workspace.output(&["doctor"]).stdout;
        let expected = format!("no code is read, since {cause}");
        assert_has(String::from_utf8_lossy(&report), &expected);
    }
}
