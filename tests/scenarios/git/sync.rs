//! A list that is shared through git: fetching, holding, syncing and claiming.

use std::fs;

use crate::{
    dispatch::running::unjudged,
    support::{UNTIL_RELEASED, Workspace, assert_has, wait_until},
};

const TWO_TASKS: &str = "- [ ] T001 Draft other colours\n- [ ] T002 Write the guide\n";
const SYNC: &str = "[git]\nsync = true\n";
const CLOSING_RECORD: &str = "- [x] T009 Navy is final supersedes:T001\n";

/// A workspace with no judge, in a repository that has an upstream.
fn shared(tasks: &str, script: &str, config: &str) -> Workspace {
    unjudged(tasks, 1, script, config).in_git().published()
}

fn push_closing_record(laptop: &Workspace) {
    laptop.write("done.md", CLOSING_RECORD);
    laptop.push("Decide");
}

#[test]
fn a_decision_pushed_since_the_last_fetch_stops_the_launch_until_it_is_pulled() {
    let mini = shared(TWO_TASKS, "", "[git]\nfetch_every = '1h'\n");
    mini.run(&["pause"]);
    let daemon = mini.daemon();
    wait_until("it has fetched", || {
        mini.json(&["status"])["git"]["fetched"].is_string()
    });
    push_closing_record(&mini.another_clone());
    mini.run(&["resume"]);
    daemon.wait_for("origin/main has changes to done.md");
    assert_has(mini.run(&["status"]), "behind on done.md");
    assert_has(
        String::from_utf8(mini.output(&["doctor"]).stdout).unwrap(),
        "run `git pull`",
    );
    assert_has(mini.run(&["logs"]), "fetched new commits from origin/main");
    assert!(mini.started().is_empty());

    mini.git(&["pull"]);
    mini.wait_for_line("[x] T002");
    assert_eq!(mini.started(), ["T002"]);
    assert_eq!(mini.upstream("tasks.md"), TWO_TASKS);
}

#[test]
fn once_and_dispatch_fetch_first_and_are_held_only_by_changes_to_the_list() {
    let mini = shared(TWO_TASKS, "", "");
    let laptop = mini.another_clone();
    laptop.write("code.txt", "new");
    laptop.push("Change the code");
    mini.run(&["dispatch", "T002"]);
    assert_eq!(mini.json(&["status"])["records"], 3);
    laptop.write("decision-log/색상.md", "# Navy is final\n");
    laptop.push("Decide");
    assert!(!mini.output(&["dispatch", "T001"]).status.success());
    assert_has(
        mini.once(),
        "origin/main has changes to decision-log/색상.md",
    );
    assert_eq!(mini.started(), ["T002"]);
}

#[test]
fn a_failing_fetch_holds_once_the_last_good_one_is_too_old() {
    let mini = shared(TWO_TASKS, "", "");
    let config = mini.read("config/autopilot.toml");
    mini.run(&["run", "--once", "--dry-run"]);
    fs::rename(mini.path("../hub"), mini.path("../away")).unwrap();
    mini.run(&["dispatch", "T001"]);
    mini.configure(&format!("{config}[git]\nmax_age = '0s'\n"));
    assert_has(mini.once(), "decisions may be missing (last fetched");
    assert_eq!(mini.started(), ["T001"]);
    fs::rename(mini.path("../away"), mini.path("../hub")).unwrap();
    assert_has(mini.once(), "works again");
    assert_eq!(mini.started(), ["T001", "T002"]);
}

#[test]
fn a_fetch_that_hangs_ends_at_its_deadline_and_fetching_can_be_turned_off() {
    let mini = shared(TWO_TASKS, "", "[git]\ntimeout = '3s'\n");
    mini.git(&["config", "remote.origin.uploadpack", "sleep 600 #"]);
    assert_has(mini.once(), "did not finish within 3s");
    assert!(mini.started().is_empty());
    mini.append("config/autopilot.toml", "fetch = false\n");
    mini.once();
    assert_eq!(mini.started().len(), 2);
}

#[test]
fn sync_takes_in_a_decision_and_pushes_our_edits_but_not_the_users() {
    let mini = shared(
        &format!("{TWO_TASKS}- [ ] T003 Later HOLD\n"),
        "git -C ../hub show main:tasks.md >../seen",
        SYNC,
    );
    let laptop = mini.another_clone();
    laptop.append("tasks.md", "- [ ] T004 From the laptop HOLD\n");
    push_closing_record(&laptop);
    mini.replace("Later", "Later, in my own words");
    mini.append("tasks.md", "- [ ] T005 Not committed HOLD\n");
    assert_has(mini.once(), "took in the changes to done.md, tasks.md");

    assert_eq!(mini.started(), ["T002"]);
    assert_has(mini.read("../seen"), "[~] T002 Write the guide (autopilot");
    let upstream = mini.upstream("tasks.md");
    assert_has(&upstream, "[-] T001");
    assert!(upstream.ends_with(
        "[x] T002 Write the guide\n- [ ] T003 Later HOLD\n- [ ] T004 From the laptop HOLD\n"
    ));
    let with_own_edits =
        upstream.replace("Later", "Later, in my own words") + "- [ ] T005 Not committed HOLD\n";
    assert_eq!(mini.read("tasks.md"), with_own_edits);
    assert_eq!(
        mini.git(&["status", "--short", "--branch"]),
        "## main...origin/main\n M tasks.md\n"
    );
}

#[test]
fn a_local_commit_is_neither_pushed_nor_lost_and_status_shows_it() {
    let mini = shared(TWO_TASKS, "", SYNC);
    mini.write("draft.txt", "unreviewed");
    mini.commit("Draft");
    let head = mini.git(&["rev-parse", "HEAD"]);
    mini.once();
    assert_eq!(mini.upstream("tasks.md"), TWO_TASKS.replace("[ ]", "[x]"));
    assert!(!mini.upstream("").contains("draft.txt"));
    assert_has(mini.run(&["status"]), "1 local commit not pushed");

    push_closing_record(&mini.another_clone());
    assert_has(mini.once(), "run `git pull --rebase`");
    assert_eq!(
        (mini.git(&["rev-parse", "HEAD"]), mini.started().len()),
        (head, 2)
    );
    mini.push("Catch up");
    mini.append("tasks.md", "- [ ] T003 More\n");
    mini.push("Add one");
    mini.once();
    assert_has(mini.upstream("tasks.md"), "[x] T003");
}

#[test]
fn an_edit_whose_push_was_beaten_is_made_again_on_the_new_text() {
    let mini = shared("- [ ] T001 ~~Old~~\n", "", SYNC);
    let laptop = mini.another_clone();
    laptop.write("tasks.md", "- [ ] T000 First HOLD\n- [ ] T001 ~~Old~~\n");
    laptop.commit("Add one");
    let competing_push = format!(
        "rm \"$0\"; unset GIT_DIR; git -C '{}' push -q",
        laptop.path("").display()
    );
    mini.script(".git/hooks/pre-push", &competing_push);
    mini.once();
    assert!(
        mini.upstream("tasks.md")
            .starts_with("- [ ] T000 First HOLD\n- [-] T001")
    );
    assert_eq!(mini.read("tasks.md"), mini.upstream("tasks.md"));
}

#[test]
fn nothing_starts_without_its_claim_and_a_result_waits_until_it_can_be_pushed() {
    let mini = shared(
        &format!("{TWO_TASKS}- [ ] T003 Later HOLD\n"),
        "printf '#!/bin/sh\\nexit 1' >../hub/hooks/update; chmod +x ../hub/hooks/update",
        SYNC,
    );
    assert_has(mini.once(), "the list can't be synced: `git push` failed");
    // Both tasks were claimed before the upstream began to refuse.
    mini.replace("Later HOLD", "Later");
    mini.once();
    assert_eq!(mini.started(), ["T001", "T002"]);
    assert_has(mini.line("T001"), "[x]");
    assert_has(mini.run(&["status"]), "2 edits of ours not pushed");
    fs::remove_file(mini.path("../hub/hooks/update")).unwrap();
    mini.replace("Later", "Later HOLD");
    mini.once();
    assert_eq!(
        mini.upstream("tasks.md"),
        TWO_TASKS.replace("[ ]", "[x]") + "- [ ] T003 Later HOLD\n"
    );
}

#[test]
fn sync_refuses_to_work_off_its_branch() {
    let mini = shared(TWO_TASKS, "", SYNC);
    mini.git(&["switch", "--detach"]);
    assert_has(mini.once(), "HEAD is detached, and only main is synced");
    mini.git(&["switch", "-c", "side"]);
    assert_has(mini.once(), "the branch side is checked out");
    assert_eq!(
        (mini.upstream("tasks.md").as_str(), mini.started().len()),
        (TWO_TASKS, 0)
    );
}

#[test]
fn a_line_reworded_on_both_sides_holds_and_changes_nothing() {
    let mini = shared(TWO_TASKS, "", SYNC);
    let laptop = mini.another_clone();
    laptop.replace("guide", "manual");
    laptop.push("Reword");
    mini.replace("guide", "handbook");
    assert_has(mini.once(), "line 2 was changed both here and upstream");
    assert_eq!(
        (mini.read("tasks.md"), mini.started().len()),
        (TWO_TASKS.replace("guide", "handbook"), 0)
    );
}

#[test]
fn two_dispatchers_run_each_task_once_while_another_process_fetches() {
    let tasks: String = (1..=6)
        .map(|number| format!("- [ ] Write part {number}\n"))
        .collect();
    let one = shared(&tasks, "", &format!("{SYNC}fetch_every = '1s'\n"));
    let other = one.another_clone();
    let _daemons = [one.daemon(), other.daemon()];
    let done = tasks.replace("[ ]", "[x]");
    wait_until("all is done everywhere", || {
        one.git_command(&["fetch"]).output().unwrap();
        [
            one.upstream("tasks.md"),
            one.read("tasks.md"),
            other.read("tasks.md"),
        ]
        .iter()
        .all(|text| *text == done)
    });
    assert_eq!(one.started().len() + other.started().len(), 6);
}

#[test]
fn another_dispatchers_task_is_never_taken_over_and_a_cancel_from_afar_stops_it() {
    let one = shared(
        "- [ ] T001 Long work\n",
        UNTIL_RELEASED,
        &format!("{SYNC}fetch_every = '1s'\n"),
    );
    let other = one.another_clone();
    other.configure(
        &other
            .read("config/autopilot.toml")
            .replace("[gate]", "[gate]\nsteal_after = '0s'"),
    );
    let _daemon = one.daemon();
    one.wait_for_starts(1);
    assert_has(other.once(), "has claimed it");
    assert!(!other.output(&["dispatch", "T001"]).status.success());
    other.replace("[~]", "[ ]");
    assert_has(other.once(), "upstream, the dispatcher");
    assert!(other.started().is_empty());

    other.replace("[ ]", "[-]");
    other.git(&["commit", "-m", "Cancel", "tasks.md"]);
    other.git(&["push"]);
    wait_until("the run has been stopped", || {
        one.json(&["status"])["running"]
            .as_array()
            .unwrap()
            .is_empty()
    });
    assert_has(one.line("T001"), "[-]");
}

#[test]
fn a_list_in_a_subfolder_of_a_linked_work_tree_is_synced_with_its_line_ends() {
    let mini = unjudged("", 1, "", SYNC);
    mini.write("메모/tasks.md", "- [ ] T001 One\r\n");
    mini.write(
        "메모/config/autopilot.toml",
        mini.read("config/autopilot.toml"),
    );
    let mini = mini.in_git().published();
    mini.git(&["switch", "--detach"]);
    mini.git(&["worktree", "add", "../linked", "main"]);
    mini.run(&["-C", "../linked/메모", "run", "--once"]);
    assert_eq!(mini.upstream("메모/tasks.md"), "- [x] T001 One\r\n");
    assert_eq!(mini.git(&["-C", "../linked", "status", "--short"]), "");
}

#[test]
fn a_finished_task_that_a_revert_reopens_is_held_and_its_text_is_kept() {
    let mini = shared("- [ ] T001 Publish the post\n", "", SYNC);
    mini.once();
    let laptop = mini.another_clone();
    laptop.git(&["revert", "--no-commit", "HEAD", "HEAD~"]);
    laptop.push("Go back");
    assert_has(mini.once(), "it is open again");
    assert_eq!(
        (mini.read("tasks.md").as_str(), mini.started().len()),
        ("- [ ] T001 Publish the post\n", 1)
    );
}

#[test]
fn one_id_given_on_two_machines_holds_both_tasks() {
    let mini = shared("# Tasks\n\n", "", SYNC);
    let laptop = mini.another_clone();
    laptop.run(&["add", "T001 From the laptop"]);
    mini.append("tasks.md", "- [ ] T001 From the mini\n");
    assert_eq!(mini.once().matches("two tasks have the id T001").count(), 2);
    assert!(mini.started().is_empty());
}

#[test]
fn a_claim_that_no_job_followed_is_given_up() {
    let mini = shared("- [ ] T001 One\n", "", SYNC);
    mini.script(".git/hooks/pre-push", "rm \"$0\"; echo '  HOLD' >>tasks.md");
    mini.once();
    assert_has(mini.git(&["log", "--format=%s"]), "Reopen T001\nClaim T001");
    assert_eq!(
        (mini.upstream("tasks.md").as_str(), mini.started().len()),
        ("- [ ] T001 One\n", 0)
    );
}

#[test]
fn a_bulk_close_and_its_undoing_are_one_commit_each() {
    let tasks: String = (1..=33)
        .map(|number| format!("- [ ] T{number:03} ~~Job~~\n"))
        .collect();
    let mini = shared(&tasks, "", SYNC);
    mini.run(&["pause"]);
    mini.once();
    assert_eq!(mini.upstream("tasks.md").matches("[-]").count(), 33);
    mini.run(&["keep", "--batch"]);
    mini.once();
    assert_eq!(mini.upstream("tasks.md"), tasks);
    assert_eq!(
        mini.git(&["log", "--format=%s"]),
        "Update 33 tasks\nUpdate 33 tasks\nBegin\n"
    );
}

#[test]
fn retries_add_no_commits_and_leave_one_note() {
    let mini = shared(
        "- [ ] T001 Flaky\n",
        "exit 1",
        &format!("{SYNC}[retry]\nattempts = 5\nbackoff = '0s'\n"),
    );
    mini.once();
    assert_eq!(
        mini.git(&["log", "--format=%s"]),
        "Ask about T001\nClaim T001\nBegin\n"
    );
    assert_eq!(
        (
            mini.upstream("tasks.md").matches("(autopilot").count(),
            mini.started().len()
        ),
        (1, 5)
    );
}

#[test]
fn a_recovered_job_claims_its_task_again_before_it_goes_on() {
    let script = "git -C ../hub show main:tasks.md >../seen; [ -e ../mended ]";
    let mini = shared(
        "- [ ] T001 Flaky\n",
        script,
        &format!("{SYNC}[retry]\nattempts = 1\n"),
    );
    mini.once();
    mini.write("../mended", "");
    mini.run(&["recover", "T001"]);
    mini.once();
    assert_has(mini.read("../seen"), "claimed:");
    assert_eq!(
        (mini.upstream("tasks.md").as_str(), mini.started().len()),
        ("- [x] T001 Flaky\n", 2)
    );
}

#[test]
fn no_command_erases_another_dispatchers_claim_and_an_old_one_is_put_to_the_person() {
    let tasks = "- [~] T001 Long work (autopilot 2027-01-02 claimed: mini-3fa29c)\n";
    let laptop = shared(tasks, "", SYNC);
    assert_has(
        laptop.error(&["dispatch", "T001"]),
        "untick the task and push",
    );
    laptop.run(&["keep", "T001"]);
    assert_eq!(
        (laptop.read("tasks.md").as_str(), laptop.scan()),
        (tasks, vec!["T001 fresh wait".into()])
    );

    laptop.configure(
        &laptop
            .read("config/autopilot.toml")
            .replace("[gate]", "[gate]\nsteal_after = '0s'"),
    );
    let summary = laptop.json(&["status", "--since", "1d"]);
    assert_has(
        summary["needs_you"]["tasks"][0]["reason"].to_string(),
        "untick the task and push",
    );
    laptop.replace("[~]", "[ ]");
    laptop.push("Release it");
    laptop.once();
    assert_eq!(laptop.upstream("tasks.md"), "- [x] T001 Long work\n");
}

#[test]
fn a_branch_that_is_checked_out_during_a_sync_is_not_moved() {
    let mini = Workspace::new(
        "",
        &format!("{SYNC}[[node]]\nname = 'desk'\nkind = 'pull'\n"),
    )
    .in_git()
    .published();
    push_closing_record(&mini.another_clone());
    let before = mini.git(&["rev-parse", "HEAD"]);
    let switch = r#"case "$*" in *diff-tree*) git switch -qc mine 2>/dev/null; esac"#;
    mini.script(
        "../home/bin/git",
        &format!("PATH=/usr/bin:/bin\n{switch}\nexec git \"$@\""),
    );
    mini.output(&["claim"]);
    assert_eq!(mini.git(&["rev-parse", "mine"]), before);
}
