//! What follows a merge: its undoing, and what the judges may learn of its commits.

use std::{
    io::{BufRead, BufReader, Write},
    process::Stdio,
};

use serde_json::json;

use crate::{
    support::{Workspace, agent::finishing, assert_has, chat::Chat, judge::StandIn, wait_until},
    tasks::not_work::{COMMIT, ONE, merge, repository},
    worktrees::{WRITE, branch, worked, worked_before_its_successor, worktrees},
};

/// Runs git commands, in which `BRANCH` stands for the job's branch.
pub fn git(workspace: &Workspace, name: &str, commands: &str) {
    for command in commands.replace("BRANCH", name).split("; ") {
        workspace.git(&command.split(' ').collect::<Vec<_>>());
    }
}

/// A repository where T001's branch has two commits and main has moved on, with the branch's name.
fn with_two_commits() -> (Workspace, String) {
    let workspace = repository(ONE, &[], &format!("echo 1 >first; {COMMIT}; {WRITE}"), "");
    workspace.once();
    workspace.git(&["commit", "--allow-empty", "-m", "Meanwhile"]);
    let name = branch(&workspace, "T001");
    (workspace, name)
}

const MERGE: &str = "merge --no-edit BRANCH";
const SQUASH: &str = "merge --squash BRANCH; commit -m Squashed";

#[test]
fn a_merge_that_is_undone_puts_the_task_back_with_a_branch_that_can_be_merged_again() {
    let cases = [
        (MERGE, "reset --keep HEAD~"),
        (MERGE, "reset --hard HEAD~"),
        (MERGE, "revert --no-edit -m 1 HEAD"),
        (SQUASH, "reset --keep HEAD~"),
        (SQUASH, "revert --no-edit HEAD"),
        ("cherry-pick main..BRANCH", "revert --no-edit HEAD HEAD~"),
    ];
    for (merging, undoing) in cases {
        let (workspace, name) = with_two_commits();
        git(&workspace, &name, merging);
        workspace.once();
        assert_eq!(
            (workspace.line("T001").as_str(), worktrees(&workspace)),
            ("- [x] T001 A", 0)
        );
        git(&workspace, &name, undoing);
        workspace.once();
        assert_has(workspace.line("[?] T001"), "its merge was undone");
        workspace.once();
        merge(&workspace);
        assert_eq!(
            [workspace.read("first"), workspace.read("T001.txt")],
            ["1\n", "r1\n"],
            "{undoing}"
        );
        assert_eq!(workspace.started().len(), 1);
    }
}

#[test]
fn a_merge_and_its_revert_that_no_daemon_saw_tick_nothing() {
    let (workspace, name) = with_two_commits();
    git(
        &workspace,
        &name,
        &format!("{MERGE}; revert --no-edit -m 1 HEAD"),
    );
    workspace.once();
    assert_has(workspace.line("T001"), "[?]");
    workspace.git(&["revert", "--no-edit", "HEAD"]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
}

#[test]
fn a_revert_that_is_only_here_or_only_upstream_reopens_the_task_until_it_is_merged_again() {
    let reverts = [
        "revert --no-edit -m 1 HEAD",
        "revert --no-edit -m 1 HEAD; push; reset --keep HEAD~",
    ];
    for (merging, reverting) in [MERGE, SQUASH]
        .into_iter()
        .flat_map(|merging| reverts.map(|reverting| (merging, reverting)))
    {
        let (workspace, name) = with_two_commits();
        let workspace = workspace.published();
        git(&workspace, &name, &format!("{merging}; push"));
        workspace.once();
        git(&workspace, &name, reverting);
        for _ in 0..2 {
            workspace.once();
            assert_has(workspace.line("[?] T001"), "its merge was undone");
        }
        merge(&workspace);
        assert_eq!(workspace.read("first"), "1\n");
    }
}

#[test]
fn a_merge_that_takes_none_of_the_work_ticks_nothing() {
    let (workspace, name) = with_two_commits();
    git(&workspace, &name, "merge --no-edit -s ours BRANCH");
    workspace.once();
    assert_has(
        workspace.line("[?] T001"),
        "its merge took none of its work; run autopilot merge T001",
    );
    merge(&workspace);
    assert_eq!(workspace.read("first"), "1\n");

    let workspace = repository(ONE, &[("note", "plain\n")], "echo theirs >note", "");
    workspace.once();
    workspace.write("note", "mine\n");
    git(
        &workspace,
        &branch(&workspace, "T001"),
        "commit -m Mine note; merge --no-edit -X ours BRANCH",
    );
    workspace.once();
    assert_has(workspace.line("[?] T001"), "took none of its work");
    assert!(workspace.json(&["inbox"])["items"][0]["merge"].is_null());
}

#[test]
fn a_later_task_that_removes_the_work_undoes_no_merge() {
    let workspace = worked_before_its_successor("- [ ] T001 A\n", "rm flag || echo on >flag", "");
    for id in ["T001", "T002"] {
        git(&workspace, &branch(&workspace, id), MERGE);
        workspace.once();
    }
    workspace.once();
    assert_eq!(
        workspace.read("tasks.md"),
        "- [x] T001 A\n- [x] T002 B after:T001\n"
    );
}

#[test]
fn no_way_of_starting_a_task_overlooks_that_the_merge_before_it_was_undone() {
    let commands: [&[&str]; 3] = [&["run", "--once"], &["dispatch", "T002"], &["claim"]];
    for (command, undoing) in commands.into_iter().zip(
        ["revert --no-edit HEAD", "reset --keep HEAD~"]
            .iter()
            .cycle(),
    ) {
        let tasks = "- [ ] T001 A node:mini\n";
        let workspace =
            worked_before_its_successor(tasks, WRITE, "[[node]]\nname = 'desk'\nkind = 'pull'\n");
        git(&workspace, &branch(&workspace, "T001"), MERGE);
        workspace.run(&["pause"]);
        workspace.once();
        git(&workspace, "", undoing);
        workspace.run(&["resume"]);
        workspace.output(command);
        assert_eq!(workspace.runs(), ["T001 completed"], "{command:?}");
        assert_has(workspace.reason("T002"), "it comes after T001");
    }
}

#[test]
fn a_dispatch_waits_to_hear_that_the_merge_before_it_stands() {
    let workspace = worked_before_its_successor("- [ ] T001 A\n", WRITE, "");
    git(&workspace, &branch(&workspace, "T001"), MERGE);
    workspace.run(&["pause"]);
    workspace.once();
    workspace.run(&["resume"]);
    workspace.run(&["dispatch", "T002"]);
    assert_eq!(workspace.started(), ["T001", "T002"]);
}

#[test]
fn work_that_is_still_in_the_main_branch_stays_ticked() {
    let cases = [
        (
            "cherry-pick main..BRANCH",
            "rm first; commit --amend --no-edit",
        ),
        (MERGE, "mv first second; rm T001.txt; commit -m Reorganise"),
        (MERGE, "rm first; commit -m Trim"),
        (MERGE, "revert --no-edit HEAD^2"),
        (MERGE, "revert --no-edit -m 1 HEAD; revert --no-edit HEAD"),
        (SQUASH, "commit --amend -m Reworded"),
        (MERGE, "revert -n -m 1 HEAD; commit -am Retire"),
        (SQUASH, "rm first T001.txt; commit -m Retire"),
    ];
    for (merging, later) in cases {
        let (workspace, name) = with_two_commits();
        git(&workspace, &name, merging);
        workspace.once();
        git(&workspace, &name, later);
        workspace.once();
        assert_eq!(workspace.line("T001"), "- [x] T001 A", "{later}");
    }
}

/// T001 has changed the one line of `note`, and is ticked after a squash.
fn with_a_squashed_line() -> Workspace {
    let workspace = repository(
        ONE,
        &[("note", "Closed today\n")],
        "echo 'Welcom to our new shop' >note",
        "",
    );
    workspace.once();
    git(&workspace, &branch(&workspace, "T001"), SQUASH);
    workspace.once();
    assert_eq!(workspace.line("T001"), "- [x] T001 A");
    workspace
}

#[test]
fn a_squash_that_is_committed_again_with_a_fix_stays_ticked_until_it_is_really_undone() {
    let cases = [
        (
            "Hello\n",
            "commit --amend --no-edit note",
            "reset --keep HEAD~",
        ),
        (
            "Welcome to our new shop\n",
            "commit --amend -m Greet note",
            "revert --no-edit HEAD",
        ),
        (
            "Welcome to our shop!\n",
            "reset --soft HEAD~; commit -m Greet note",
            "reset --hard HEAD~",
        ),
    ];
    for (text, fixing, undoing) in cases {
        let workspace = with_a_squashed_line();
        workspace.write("note", text);
        git(&workspace, "", fixing);
        workspace.once();
        assert_eq!(workspace.line("T001"), "- [x] T001 A", "{fixing}");
        git(&workspace, "", undoing);
        workspace.once();
        assert_has(workspace.line("[?] T001"), "its merge was undone");
    }
}

#[test]
fn an_added_line_that_an_amend_rewords_stays_ticked_until_that_commit_is_reverted() {
    let workspace = repository(ONE, &[("note", "a\nb\nc\n")], "echo one >>note", "");
    workspace.once();
    git(&workspace, &branch(&workspace, "T001"), SQUASH);
    workspace.once();
    workspace.write("note", "a\nb\nc\ntwo\n");
    for (command, marker) in [
        ("commit --amend --no-edit note", "[x]"),
        ("revert --no-edit HEAD", "[?]"),
    ] {
        git(&workspace, "", command);
        workspace.once();
        assert_has(workspace.line("T001"), marker);
    }
}

#[test]
fn after_a_reset_only_a_commit_that_resembles_the_work_has_the_task_ticked() {
    for is_reset_seen in [false, true] {
        for (text, marker) in [
            ("Welcome to our new shop\n", "[x]"),
            ("Back on Monday morning\n", "[?]"),
        ] {
            let workspace = with_a_squashed_line();
            git(&workspace, "", "reset --soft HEAD~");
            if is_reset_seen {
                workspace.once();
            }
            workspace.write("note", text);
            git(&workspace, "", "commit -m Greet note");
            workspace.once();
            assert_has(workspace.line("T001"), marker);
        }
    }
}

#[test]
fn a_reopened_task_that_is_ticked_by_hand_stays_ticked_and_the_revert_stands() {
    let workspace = with_a_squashed_line();
    git(&workspace, "", "revert --no-edit HEAD");
    workspace.once();
    workspace.replace("[?]", "[x]");
    workspace.once();
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert_eq!(branch(&workspace, "T001"), "");
    assert_eq!(workspace.json(&["status"])["diagnostics"], json!([]));

    workspace.append("tasks.md", "- [ ] T002 B after:T001\n");
    workspace.once();
    let subjects = workspace.git(&[
        "log",
        "--format=%s",
        &format!("main..{}", branch(&workspace, "T002")),
    ]);
    assert_eq!(subjects.trim(), "T002: B after:T001");
}

#[test]
fn an_approval_says_truly_whether_the_branch_of_undone_work_stays() {
    for (undoing, message, stays) in [
        ("revert --no-edit HEAD", "its branch will be removed", false),
        ("reset --keep HEAD~", "its branch stays", true),
    ] {
        let workspace = with_a_squashed_line();
        git(&workspace, "", undoing);
        workspace.once();
        assert_has(workspace.run(&["approve", "T001"]), message);
        workspace.once();
        assert_eq!(!branch(&workspace, "T001").is_empty(), stays);
    }
}

#[test]
fn a_running_daemon_sees_an_undoing_at_once() {
    let workspace = worked(ONE, WRITE, "");
    let name = branch(&workspace, "T001");
    let _daemon = workspace.daemon();
    workspace.git(&["merge", &name]);
    wait_until("the branch is gone", || {
        branch(&workspace, "T001").is_empty()
    });
    workspace.git(&["reset", "--keep", "ORIG_HEAD"]);
    workspace.wait_for_line("its merge was undone");
    assert_eq!(branch(&workspace, "T001"), name);
}

#[test]
fn a_ref_keeps_merged_work_until_the_grace_period_is_over() {
    let (workspace, name) = with_two_commits();
    let head = workspace.git(&["rev-parse", &name]);
    let refs = || workspace.git(&["for-each-ref", "--format=%(objectname)", "refs/autopilot"]);
    git(&workspace, &name, SQUASH);
    workspace.once();
    assert_eq!(refs(), head);
    let database =
        rusqlite::Connection::open(workspace.state().unwrap().join("autopilot.db")).unwrap();
    let backdate = "UPDATE standings SET value =
        json_set(value, '$.delivery.landing.since', strftime('%Y-%m-%dT%H:%M:%SZ', 'now', ?))";
    for (age, expected) in [("-13 days", head.as_str()), ("-15 days", "")] {
        database.execute(backdate, [age]).unwrap();
        workspace.once();
        assert_eq!(refs(), expected);
    }
}

/// What the judge is shown once T001's work is done, the list edited by `then`, the branch merged
/// and a task added.
fn shown_after_merge(title: &str, work: &str, then: fn(&Workspace), merging: &str) -> String {
    let judge = StandIn::new(&[]);
    let tasks = format!("- [ ] T001 {title}\n");
    let workspace = Workspace::with_claude(&tasks, &finishing(work), &judge.config()).in_git();
    workspace.once();
    then(&workspace);
    judge.take();
    workspace.git(&["commit", "--allow-empty", "-m", "Meanwhile"]);
    git(&workspace, &branch(&workspace, "T001"), merging);
    workspace.run(&["pause"]);
    workspace.once();
    workspace.run(&["add", "T002 Compare the rates"]);
    workspace.run(&["scan"]);
    judge.take().into_iter().map(|asked| asked.text).collect()
}

#[test]
fn a_private_commit_reaches_no_judge_wherever_its_tag_stands() {
    let commit = "git -c user.name=A -c user.email=a@example.com commit -q --allow-empty";
    let work = format!(
        "{commit} -m 'Open rates'; {commit} -m 'Hidden rates #private'; \
         {commit} -m 'Hidden {} #PRIVATE'
        {commit} -m 'Hidden rates' -m 'Keep this #private'; {WRITE}",
        "word ".repeat(40)
    );
    for merging in [MERGE, "merge --no-edit --log BRANCH"] {
        let shown = shown_after_merge("Set the rates", &work, |_| {}, merging);
        assert!(
            shown.contains("Open rates") && !shown.contains("Hidden"),
            "{shown}"
        );
    }
}

#[test]
fn the_commits_of_a_task_that_has_become_private_reach_no_judge() {
    let hide = |workspace: &Workspace| workspace.replace("rates", "rates #private");
    for merging in [
        MERGE,
        "cherry-pick BRANCH",
        "merge --no-edit BRANCH; revert --no-edit HEAD^2",
    ] {
        let shown = shown_after_merge("Hidden rates", WRITE, hide, merging);
        assert!(
            shown.contains("Meanwhile") && !shown.contains("Hidden"),
            "{shown}"
        );
    }
}

/// What the MCP tool `explain_task` answers about T001.
fn explained_over_mcp(workspace: &Workspace) -> String {
    let mut server = workspace
        .command(&["mcp"])
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    let client = json!({
        "protocolVersion": "2025-06-18",
        "capabilities": {},
        "clientInfo": {"name": "t", "version": "1"},
    });
    let call = json!({"name": "explain_task", "arguments": {"id": "T001"}});
    let messages = [
        json!({"jsonrpc": "2.0", "id": 1, "method": "initialize", "params": client}),
        json!({"jsonrpc": "2.0", "method": "notifications/initialized"}),
        json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": call}),
    ];
    for message in messages {
        writeln!(server.stdin.as_ref().unwrap(), "{message}").unwrap();
    }
    let answer = BufReader::new(server.stdout.take().unwrap())
        .lines()
        .nth(1)
        .unwrap()
        .unwrap();
    server.wait().unwrap();
    answer
}

#[test]
fn a_private_commit_and_the_summary_of_its_work_reach_no_channel_and_no_mcp_client() {
    let work =
        format!("{WRITE}; git add -A; git commit -qm 'Hidden rates' -m 'Keep this #private'");
    let workspace = repository(ONE, &[], &work, "");
    let chat = Chat::start();
    workspace.append(
        "config/autopilot.toml",
        &(chat.table(&workspace, "webhook") + "on = ['done']\n"),
    );
    workspace.once();
    merge(&workspace);
    // "Did it" is the worker's summary.
    for said in [
        chat.wait_for("webhook", "T001").to_string(),
        explained_over_mcp(&workspace),
    ] {
        assert!(
            said.contains("T001") && !said.contains("Hidden") && !said.contains("Did it"),
            "{said}"
        );
    }
}
