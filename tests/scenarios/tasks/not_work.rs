//! What is not work stays off a job's branch, and the merge that is offered works and destroys
//! nothing.

use std::fs;

use crate::{
    support::{Workspace, agent::finishing, assert_has, wait_until},
    worktrees::{WRITE, branch, tree, worktrees},
};

pub const ONE: &str = "- [ ] T001 A\n";
pub const COMMIT: &str = "git add -A; git commit -qm Mine";
const ONE_ATTEMPT: &str = "[retry]\nattempts = 1\n";

/// A repository with these files committed, whose worker runs `work` and knows the user's checkout
/// as `$CHECKOUT`.
pub fn repository(tasks: &str, files: &[(&str, &str)], work: &str, more: &str) -> Workspace {
    let workspace = Workspace::with_claude(
        tasks,
        &finishing(&format!("CHECKOUT=$HOME/../work\n{work}")),
        more,
    );
    workspace.write(
        "../home/.gitconfig",
        "[user]\nname = A\nemail = a@example.com\n[protocol \"file\"]\nallow = always\n",
    );
    for (name, text) in files {
        workspace.write(name, text);
    }
    workspace.in_git()
}

/// The files that any commit of T001's branch changes, in order of name.
pub fn touched(workspace: &Workspace) -> Vec<String> {
    let range = format!("main..{}", branch(workspace, "T001"));
    let log = workspace.git(&[
        "-c",
        "core.quotePath=false",
        "log",
        "--format=",
        "--name-only",
        &range,
    ]);
    let mut names: Vec<_> = log.lines().map(String::from).collect();
    names.sort();
    names.dedup();
    names
}

/// Merges T001's branch as the inbox offers, and sees the task ticked.
#[track_caller]
pub fn merge(workspace: &Workspace) {
    let name = branch(workspace, "T001");
    assert_eq!(
        workspace.json(&["inbox"])["items"][0]["merge"],
        format!("git merge {name}")
    );
    workspace.git(&["merge", "--no-edit", &name]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
}

/// A file among those that are kept of the workspace's only job.
pub fn kept(workspace: &Workspace, name: &str) -> String {
    let folder = fs::read_dir(workspace.state().unwrap().join("kept"))
        .unwrap()
        .next()
        .unwrap()
        .unwrap()
        .path();
    fs::read_to_string(folder.join(name)).unwrap()
}

const LINES: &str = "one\ntwo\nthree\nfour\nfive\n";

#[test]
fn what_the_hook_made_is_in_no_commit_whoever_commits_and_goes_with_the_worktree() {
    for commit in [":", COMMIT] {
        let work = format!("{WRITE}; echo six >>settings; {commit}");
        let files = [
            (".gitignore", "data/\n"),
            ("settings", LINES),
            ("old", "old\n"),
            ("local", "shared\n"),
        ];
        let workspace = repository(
            ONE,
            &files,
            &work,
            "[verify]\ncommand = ['test', '-e', 'generated']\n",
        );
        workspace.write("data/dev.db", "the only copy");
        let hook = r#"[ -e generated ] && exit; ln -s "$HOME/../work/data" data; echo 1 >generated; rm old
            { echo port; cat settings; } >new; mv new settings; echo mine >local; git update-index --skip-worktree local"#;
        workspace.script(".git/hooks/post-checkout", hook);
        workspace.once();
        assert_eq!(touched(&workspace), ["T001.txt", "settings"]);
        merge(&workspace);
        assert_eq!(workspace.read("settings"), format!("{LINES}six\n"));
        assert_eq!(workspace.read("data/dev.db"), "the only copy");
        assert_eq!(worktrees(&workspace), 0);
    }
}

#[test]
fn a_job_that_changes_nothing_is_done_whatever_a_hook_in_another_folder_made() {
    let workspace = repository(ONE, &[(".gitignore", ".env\n")], "", "");
    workspace.script(
        "../home/hooks/post-checkout",
        "echo 1 >generated; echo KEY=1 >.env",
    );
    workspace.git(&[
        "config",
        "core.hooksPath",
        workspace.home().join("hooks").to_str().unwrap(),
    ]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert_eq!(worktrees(&workspace), 0);
    assert_eq!(
        workspace.json(&["status"])["diagnostics"],
        serde_json::json!([])
    );
}

#[test]
fn a_workers_link_or_file_is_left_out_if_it_leads_outside_or_would_replace_what_the_user_ignores() {
    let work = format!(
        r#"{WRITE}; ln -s T001.txt inside; ln -s ../../elsewhere 'out"side'; ln -s /etc absolute; ln -s . data
        mkdir notes; echo theirs >notes/a; echo theirs >.env; git add -f .env notes; {COMMIT}"#
    );
    let workspace = repository(ONE, &[(".gitignore", "data/\n.env\nnotes\n")], &work, "");
    let ignored = ["data/dev.db", ".env", "notes"];
    for name in ignored {
        workspace.write(name, "mine");
    }
    workspace.once();
    assert_eq!(touched(&workspace), ["T001.txt", "inside"]);
    assert_has(
        workspace.run(&["inbox", "--json"]),
        "not on the branch: .env",
    );
    merge(&workspace);
    assert_eq!(ignored.map(|name| workspace.read(name)), ["mine"; 3]);
}

#[test]
fn an_edit_to_the_list_blocks_no_merge_and_what_it_said_is_kept() {
    for commit in [":", COMMIT] {
        let work = format!(
            "{WRITE}; echo '- [ ] T002 A follow-up' >tasks.md; echo '- [x] T001 A' >done.md
            mkdir decision-log; echo '# Use SQLite' >decision-log/1.md; \
             echo '# Theirs' >decision-log/2.md; {commit}"
        );
        let workspace = repository(ONE, &[], &work, "");
        workspace.write("decision-log/2.md", "# Mine\n");
        workspace.once();
        assert_eq!(touched(&workspace), ["T001.txt", "decision-log/1.md"]);
        merge(&workspace);
        assert_eq!(worktrees(&workspace), 0);
        assert_has(kept(&workspace, "tasks.md.diff"), "+- [ ] T002 A follow-up");
        assert_has(kept(&workspace, "decision-log/2.md.diff"), "+# Theirs");
        assert_has(workspace.run(&["status"]), "kept/T001-");
    }
}

#[test]
fn a_tick_alone_is_no_work_and_a_new_task_alone_waits_for_a_person() {
    for (list, marker) in [
        ("- [x] T001 A", "[x]"),
        ("- [ ] T001 A\n- [ ] T002 B", "[?]"),
    ] {
        let workspace = repository(ONE, &[], &format!("echo '{list}' >tasks.md; {COMMIT}"), "");
        workspace.once();
        assert_has(workspace.line("T001"), marker);
        assert_eq!(
            workspace.state().unwrap().join("kept").exists(),
            marker == "[?]"
        );
    }
}

/// Commits one change to `note` on the job's branch and another on the main one.
const DIVERGE: &str = r#"echo mine >note; git commit -qam Mine; echo yours >"$CHECKOUT/note"; git -C "$CHECKOUT" commit -qm Yours note"#;

#[test]
fn an_unfinished_operation_or_a_conflict_marker_is_never_offered() {
    let cases = [
        ("git merge main", "a conflict in note"),
        ("git merge main; git add -A", "conflict markers in note"),
        (
            "git merge main; git commit -qam Merged",
            "conflict markers in note",
        ),
        ("git cherry-pick main", "a conflict in note"),
        ("git rebase main", "a rebase unfinished"),
    ];
    for (operation, cause) in cases {
        let workspace = repository(
            ONE,
            &[("note", "plain\n")],
            &format!("{DIVERGE}; {operation}"),
            ONE_ATTEMPT,
        );
        workspace.once();
        let item = &workspace.json(&["inbox"])["items"][0];
        assert_eq!(item["kind"], "failure", "{operation}");
        assert_has(item["message"].to_string(), cause);
        let note = workspace.git(&["show", &format!("{}:note", branch(&workspace, "T001"))]);
        assert_eq!(
            note == "mine\n",
            !operation.contains("Merged"),
            "{operation}"
        );
    }
}

#[test]
fn the_next_attempt_is_told_of_a_conflict_and_can_resolve_it_without_git() {
    let work = format!(
        "if [ $AUTOPILOT_RUN_ID = r1 ]; then {DIVERGE}; git merge main; \
         else printf 'Ours\\n=======\\n' >note; fi"
    );
    let workspace = repository(
        ONE,
        &[("note", "plain\n")],
        &work,
        "[retry]\nbackoff = '0s'\n",
    );
    workspace.once();
    assert_has(workspace.prompt("r2"), "a conflict in note");
    merge(&workspace);
    assert_eq!(workspace.read("note"), "Ours\n=======\n");
}

#[test]
fn a_folder_with_a_repository_of_its_own_arrives_with_its_files() {
    let inner = "git -C app add -A; git -C app commit -qm First";
    for commit in [
        ":".to_owned(),
        inner.to_owned(),
        format!("{inner}; {COMMIT}"),
    ] {
        let workspace = repository(
            ONE,
            &[],
            &format!("git init -q app; echo code >app/main; {commit}"),
            "",
        );
        workspace.once();
        merge(&workspace);
        assert_eq!(workspace.read("app/main"), "code\n");
        assert_has(kept(&workspace, "app.git/HEAD"), "ref: ");
    }
}

#[test]
fn a_main_branch_that_is_rewritten_during_the_run_gives_the_job_none_of_its_old_commits() {
    for rewrite in [
        "reset -q --keep HEAD~",
        "rm -q secret; git -C \"$CHECKOUT\" commit -q --amend --allow-empty -m Oops",
    ] {
        for work in [WRITE, ":"] {
            let workspace = repository(
                ONE,
                &[],
                &format!("{work}; git -C \"$CHECKOUT\" {rewrite}"),
                "",
            );
            workspace.write("secret", "key");
            workspace.commit("Oops");
            workspace.once();
            if work == WRITE {
                assert_eq!(touched(&workspace), ["T001.txt"]);
                merge(&workspace);
            }
            assert_has(workspace.line("T001"), "[x]");
            assert!(!workspace.path("secret").exists());
        }
    }
}

#[test]
fn the_lock_of_a_git_that_is_at_work_is_waited_for() {
    let wait = r#"touch "$HOME/working"; until [ -e "$HOME/locked" ]; do sleep 0.05; done"#;
    let workspace = repository(ONE, &[], &format!("{WRITE}; {wait}"), "");
    // Each second of waiting in the worktree is counted, and takes no time.
    workspace.script(
        "../home/bin/sleep",
        r#"[ -f .git ] && [ "$1" = 1 ] && echo >>"$HOME/waits" && exit; exec /bin/sleep "$1""#,
    );
    let _daemon = workspace.daemon();
    wait_until("the worker runs", || {
        workspace.home().join("working").exists()
    });
    let lock = workspace
        .path(".git/worktrees")
        .join(tree(&workspace).file_name().unwrap())
        .join("index.lock");
    let _owner = fs::File::create_new(&lock).unwrap();
    workspace.write("../home/locked", "");
    workspace.wait_for_line("could not be committed");
    assert!(lock.exists() && workspace.read("../home/waits").len() >= 20);
}

#[test]
fn the_lock_of_a_git_that_was_killed_keeps_no_work_from_being_committed() {
    let workspace = repository(
        ONE,
        &[],
        &format!("{WRITE}; touch \"$(git rev-parse --git-path index.lock)\""),
        "",
    );
    workspace.once();
    assert_eq!(touched(&workspace), ["T001.txt"]);
}

#[test]
fn a_spec_that_is_not_committed_is_given_to_the_run_and_stays_off_its_branch() {
    let tasks = "- [ ] T000 Build what specs/new.md says\n  \
                 - [ ] T001 Follow `my notes/idea.txt`\n    And [this](old.md).\n  \
                 - [ ] T002 Not tonight not-before:2999-01-01\n";
    let work =
        "cat specs/new.md 'my notes/idea.txt' old.md >built; git add -A; git commit -qm Built";
    let workspace = repository(
        tasks,
        &[(".gitignore", "my notes\n"), ("old.md", "old\n")],
        work,
        "",
    );
    for (name, text) in [
        ("specs/new.md", "untracked\n"),
        ("my notes/idea.txt", "ignored\n"),
        ("old.md", "edited\n"),
    ] {
        workspace.write(name, text);
    }
    workspace.once();
    assert_eq!(touched(&workspace), ["built"]);

    workspace.write("specs/new.md", "second thoughts\n");
    workspace.run(&["reject", "T001", "--reason", "Again"]);
    workspace.once();
    workspace.run(&["pause"]);
    merge(&workspace);
    assert_eq!(
        workspace.read("built"),
        "second thoughts\nignored\nedited\n"
    );
    assert_eq!(worktrees(&workspace), 0);
    assert!(!workspace.state().unwrap().join("kept").exists());
}

#[test]
fn an_edit_to_a_file_that_was_given_is_kept_and_ticks_nothing() {
    let workspace = repository(
        "- [ ] T001 Finish draft.md\n",
        &[],
        "echo end >>draft.md",
        "",
    );
    workspace.write("draft.md", "start\n");
    workspace.once();
    assert_has(workspace.line("[?] T001"), "on no branch: draft.md");
    assert_has(kept(&workspace, "draft.md.diff"), " start\n+end\n");
}

#[test]
fn a_run_that_lacked_a_named_file_does_not_close_its_task() {
    let doubt = r#"find . -name plan.md -o -name .env | grep . || echo '{"outcome": "premise_false"}' >"$AUTOPILOT_RESULT""#;
    let script = format!("{}{doubt}", finishing(""));
    for (name, text) in [
        ("plan.md", "#private\n"),
        ("deep/plan.md", "Public\n"),
        (".env", "KEY=1\n"),
    ] {
        let workspace =
            Workspace::with_claude("- [ ] T001 Follow plan.md and .env\n", &script, "").in_git();
        workspace.write(name, text);
        workspace.once();
        assert_has(
            workspace.line("[?] T001"),
            &format!("it did not have {name}"),
        );
    }
}

#[test]
fn a_spec_that_lies_beside_the_list_and_not_in_the_project_closes_no_task() {
    let script = format!(
        r#"{}echo '{{"outcome": "premise_false"}}' >"$AUTOPILOT_RESULT""#,
        finishing("")
    );
    let workspace = Workspace::with_claude(
        "- [ ] T001 Follow plan.md\n",
        &script,
        "path = '../clone'\n",
    )
    .in_git();
    workspace.git(&["clone", ".", "../clone"]);
    workspace.write("plan.md", "Say hello\n");
    workspace.once();
    assert_has(workspace.line("[?] T001"), "it did not have plan.md");
}

#[test]
fn a_worktree_inside_the_jobs_own_is_neither_committed_nor_removed() {
    let workspace = repository(
        ONE,
        &[],
        &format!("{WRITE}; git worktree add -q --detach inner; echo 1 >inner/draft"),
        "",
    );
    workspace.once();
    assert_eq!(touched(&workspace), ["T001.txt"]);
    merge(&workspace);
    assert!(tree(&workspace).join("inner/draft").exists());
}

#[test]
fn a_main_branch_that_is_reset_during_the_check_gives_the_job_none_of_its_old_commits() {
    // The check plays the user, so it must be able to reach the checkout.
    let verify = "[verify]\ncommand = ['sh', '-c', 'git -C ~/../work reset -q --keep HEAD~']\n\
                  [sandbox]\nconfine_checks = false\n";
    let workspace = repository(ONE, &[], WRITE, verify);
    workspace.write("secret", "key");
    workspace.commit("Oops");
    workspace.once();
    assert_eq!(touched(&workspace), ["T001.txt"]);
    merge(&workspace);
    assert_eq!(worktrees(&workspace), 0);
}

#[test]
fn work_that_conflicts_with_a_rewritten_main_branch_is_put_to_a_person() {
    let rewrite = r#"echo mine >note; echo yours >"$CHECKOUT/note"; git -C "$CHECKOUT" commit -q --amend -m Other note"#;
    let workspace = repository(ONE, &[("note", "plain\n")], rewrite, "");
    workspace.once();
    let item = &workspace.json(&["inbox"])["items"][0];
    assert_eq!(item["kind"], "question");
    assert_has(item["message"].to_string(), "git rebase --onto main");
}
