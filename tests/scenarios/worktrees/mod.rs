//! Worktrees and branches, with real git.

mod merged_work;
mod setup;
mod stranded_work;
mod waiting_work;

use std::path::PathBuf;

use serde_json::json;

use crate::support::{
    NO_JUDGE, Workspace,
    agent::{finishing, working_for_ever},
    assert_has, node, wait_until,
};

const ONE: &str = "- [ ] T001 장바구니 고치기 $(touch pwned)\n";
pub const WRITE: &str = "echo $AUTOPILOT_RUN_ID >>$AUTOPILOT_TASK_ID.txt";

/// A repository in which a stand-in for Claude has run `work` for the tasks.
pub fn worked(tasks: &str, work: &str, more: &str) -> Workspace {
    let workspace = Workspace::with_claude(tasks, &finishing(work), more).in_git();
    workspace.once();
    workspace
}

/// As [`worked`], with a task T002 that comes after T001 and has yet to start.
fn worked_before_its_successor(tasks: &str, work: &str, more: &str) -> Workspace {
    let workspace = worked(tasks, work, more);
    workspace.append("tasks.md", "- [ ] T002 B after:T001\n");
    workspace
}

/// The name of a task's branch, or an empty string if it has none.
pub fn branch(workspace: &Workspace, id: &str) -> String {
    workspace
        .git(&[
            "for-each-ref",
            "--format=%(refname:short)",
            &format!("refs/heads/autopilot/{id}-*"),
        ])
        .trim()
        .into()
}

/// The worktree of T001.
pub fn tree(workspace: &Workspace) -> PathBuf {
    workspace
        .state()
        .unwrap()
        .join(branch(workspace, "T001").replace("autopilot", "worktrees"))
}

/// How many worktrees the repository has besides the user's checkout.
pub fn worktrees(workspace: &Workspace) -> usize {
    workspace.git(&["worktree", "list"]).lines().count() - 1
}

#[test]
fn work_is_committed_and_checked_on_its_own_branch_and_the_checkout_is_untouched() {
    let workspace = worked(
        ONE,
        WRITE,
        "[verify]\ncommand = ['test', '-e', 'T001.txt']\n",
    );
    let name = branch(&workspace, "T001");
    assert_has(
        workspace.line("[?] T001"),
        "run autopilot merge T001 (1 commit, 1 file, +1 -0)",
    );
    assert_eq!(
        workspace.git(&["status", "--short", "--branch"]),
        "## main\n M tasks.md\n"
    );
    let change = &workspace.run_view(0)["outputs"][0];
    assert_eq!(
        [&change["type"], &change["branch"]],
        [&json!("change"), &json!(name)]
    );
    assert_eq!(
        change["commits"][0]["subject"],
        "T001: 장바구니 고치기 $(touch pwned)"
    );
    assert_eq!(
        workspace.git(&["diff", "--name-only", "main", &name]),
        "T001.txt\n"
    );
    assert_has(
        std::fs::read_to_string(
            workspace
                .state()
                .unwrap()
                .join("runs/r1/outputs/change.diff"),
        )
        .unwrap(),
        "+r1",
    );
    workspace.once();
    assert_eq!((workspace.runs().len(), worktrees(&workspace)), (2, 1));
}

#[test]
fn a_merge_a_squash_or_a_rebase_ticks_the_task_and_only_then_is_its_branch_removed() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B\n- [ ] T003 C\n- [ ] T004 D\n";
    let twice = format!(
        "{WRITE}; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Half; \
         {WRITE}"
    );
    let workspace = worked(tasks, &twice, "slots = 4\n");
    workspace.git(&[
        "merge",
        "--no-ff",
        "-m",
        "Merge",
        &branch(&workspace, "T001"),
    ]);
    workspace.git(&["merge", "--squash", &branch(&workspace, "T002")]);
    workspace.git(&["commit", "-m", "All at once"]);
    workspace.git(&[
        "cherry-pick",
        &format!("main..{}", branch(&workspace, "T003")),
    ]);
    // Later edits to the same lines must not hide a merge, and half of a branch is no merge.
    for name in ["T002.txt", "T003.txt"] {
        workspace.write(name, "rewritten\n");
    }
    workspace.git(&["commit", "-m", "Rewrite", "T002.txt", "T003.txt"]);
    workspace.git(&["cherry-pick", &format!("{}~", branch(&workspace, "T004"))]);
    // The other half now conflicts, and would go back to its agent.
    workspace.run(&["pause"]);
    workspace.once();
    assert!(
        workspace
            .read("tasks.md")
            .starts_with("- [x] T001 A\n- [x] T002 B\n- [x] T003 C\n- [?] T004 D")
    );
    assert_eq!(
        (
            worktrees(&workspace),
            workspace
                .git(&["branch", "--list", "autopilot/T*"])
                .lines()
                .count()
        ),
        (1, 1)
    );
}

#[test]
fn a_running_daemon_sees_a_merge_and_the_job_is_one_record_with_its_commits() {
    let workspace = worked(ONE, WRITE, "");
    let records = || workspace.json(&["status"])["records"].as_u64().unwrap();
    let before = records();
    let _daemon = workspace.daemon();
    workspace.git(&["merge", &branch(&workspace, "T001")]);
    workspace.wait_for_line("[x] T001");
    wait_until("the worktree is gone", || worktrees(&workspace) == 0);
    // The other is the worker's summary, which can close nothing.
    assert_eq!(records(), before + 2);
}

#[test]
fn approval_ticks_without_deleting_and_the_next_task_starts_from_that_work() {
    let workspace = worked_before_its_successor("- [ ] T001 A\n", WRITE, "");
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_eq!(workspace.line("T001"), "- [x] T001 A");
    assert_eq!(
        workspace.git(&["diff", "--name-only", "main", &branch(&workspace, "T002")]),
        "T001.txt\nT002.txt\n"
    );
    assert_has(workspace.line("[?] T002"), "1 commit, 1 file");
    workspace.run(&["close", "T002"]);
    workspace.once();
    assert_eq!(worktrees(&workspace), 2);
}

#[test]
fn rejected_work_goes_back_to_its_branch_with_the_reason() {
    let workspace = worked(ONE, WRITE, "");
    workspace.run(&[
        "reject",
        "T001",
        "--reason",
        "테스트도 추가해: max_token=200000, token = getToken()",
    ]);
    workspace.once();
    assert_has(
        workspace.prompt("r2"),
        "테스트도 추가해: max_token=200000, token = getToken()",
    );
    assert_has(workspace.line("[?] T001"), "2 commits");
    assert_eq!(
        workspace.git(&["show", &format!("{}:T001.txt", branch(&workspace, "T001"))]),
        "r1\nr2\n"
    );
}

#[test]
fn a_reported_result_with_no_change_is_done_and_leaves_nothing_behind() {
    let workspace = worked(ONE, "", "");
    assert_has(workspace.line("T001"), "[x]");
    assert_eq!(
        (worktrees(&workspace), branch(&workspace, "T001").as_str()),
        (0, "")
    );
}

#[test]
fn a_merged_worktree_with_new_edits_in_it_is_kept() {
    let workspace = worked(ONE, WRITE, "");
    let name = branch(&workspace, "T001");
    let draft = tree(&workspace).join("draft");
    std::fs::write(&draft, "mine").unwrap();
    workspace.git(&["merge", &name]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert!(draft.exists());
}

#[test]
fn what_a_run_had_written_by_its_deadline_is_committed() {
    let workspace = worked(
        ONE,
        &format!("{WRITE}; {}", working_for_ever()),
        "timeout = '3s'\n[retry]\nattempts = 1\n",
    );
    assert_has(workspace.line("[?] T001"), "deadline");
    assert_eq!(
        workspace.git(&["show", &format!("{}:T001.txt", branch(&workspace, "T001"))]),
        "r1\n"
    );
}

#[test]
fn parallel_jobs_share_no_worktree_and_a_deleted_one_is_made_again_from_its_branch() {
    let tasks: String = (1..=8)
        .map(|number| format!("- [ ] T00{number} Task {number}\n"))
        .collect();
    let workspace = worked(&tasks, WRITE, "slots = 8\n");
    assert_eq!(
        workspace
            .read("tasks.md")
            .matches("1 commit, 1 file")
            .count(),
        8
    );
    std::fs::remove_dir_all(workspace.state().unwrap().join("worktrees")).unwrap();
    workspace.run(&["dispatch", "T001"]);
    assert_has(workspace.line("[?] T001"), "2 commits, 1 file");
}

#[test]
fn a_branch_that_the_user_has_checked_out_is_left_alone() {
    let workspace = worked(ONE, WRITE, "");
    let name = branch(&workspace, "T001");
    workspace.git(&["worktree", "remove", name.trim_start_matches("autopilot/")]);
    workspace.git(&["checkout", &name]);
    workspace.run(&["reject", "T001", "--reason", "More"]);
    workspace.once();
    assert_has(workspace.line("[?] T001"), "is checked out elsewhere");
    assert_eq!(workspace.read("T001.txt"), "r1\n");
}

#[test]
fn a_plain_command_gets_a_worktree_only_if_it_asks() {
    for (more, marker) in [("", "[x]"), ("worktree = true\n", "[?]")] {
        let workspace =
            Workspace::new(ONE, &format!("{NO_JUDGE}{}{more}", node(1, WRITE))).in_git();
        workspace.once();
        assert_has(workspace.line("T001"), marker);
        assert_eq!(workspace.path("T001.txt").exists(), more.is_empty());
    }
}

#[test]
fn earlier_work_that_conflicts_is_put_to_a_person_before_any_agent_starts() {
    let workspace = worked_before_its_successor("- [ ] T001 A\n", WRITE, "");
    workspace.write("T001.txt", "mine\n");
    workspace.commit("The same file");
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_has(
        workspace.line("[?] T002"),
        "which it comes after, conflicts",
    );
    assert_eq!(workspace.started(), ["T001"]);
}

#[test]
fn a_worker_that_gives_its_branch_an_upstream_still_has_its_commits_found() {
    let work = format!(
        "{WRITE}; git add -A; git -c user.name=A -c user.email=a@example.com commit -qm All; \
         git push -qu origin HEAD"
    );
    let workspace = Workspace::with_claude(ONE, &finishing(&work), "")
        .in_git()
        .published();
    workspace.once();
    assert_has(workspace.line("[?] T001"), "1 commit, 1 file");
}

#[test]
fn a_checkout_that_was_cut_short_is_made_again_and_deletes_nothing() {
    let workspace =
        Workspace::with_claude(ONE, &finishing(WRITE), "[retry]\nbackoff = '0s'\n").in_git();
    workspace.script(
        ".git/hooks/post-checkout",
        "mkdir \"$HOME/once\" || exit 0; rm tasks.md; kill -s KILL 0",
    );
    workspace.once();
    assert_eq!(workspace.runs(), ["T001 failed", "T001 completed"]);
    assert_has(workspace.line("[?] T001"), "1 commit, 1 file, +1 -0");
}

#[test]
fn a_waiting_branch_is_not_examined_again_for_each_later_job_but_its_merge_is_seen() {
    let workspace = Workspace::with_claude(ONE, &finishing(WRITE), "").in_git();
    workspace.script(
        "../home/bin/git",
        "echo \"$*\" >>\"$HOME/calls\"; PATH=/usr/bin:/bin exec git \"$@\"",
    );
    let _daemon = workspace.daemon();
    let examinations = |id| {
        let tip = workspace.git(&["rev-parse", &branch(&workspace, id)]);
        workspace
            .read("../home/calls")
            .matches(&format!("merge-base {}", tip.trim()))
            .count()
    };
    for id in ["T001", "T002", "T003", "T004", "T005"] {
        if id != "T001" {
            workspace.run(&["add", &format!("{id} More of {id}")]);
        }
        workspace.wait_for_line(&format!("[?] {id}"));
        wait_until("its branch has been examined", || examinations(id) > 0);
    }
    assert!(
        examinations("T001") <= 2,
        "{}",
        workspace.read("../home/calls")
    );
    workspace.git(&["merge", "--squash", &branch(&workspace, "T001")]);
    workspace.git(&["commit", "-m", "Squashed"]);
    workspace.wait_for_line("[x] T001");
}
