//! What is taken from a repository: commits as records, opening dates, and operations under way.

use std::fs;

use rustix::process::Signal;

use crate::{
    dispatch::running::unjudged,
    support::{UNTIL_RELEASED, Workspace, assert_has, column, judge::StandIn, node, wait_until},
};

fn record_count(workspace: &Workspace) -> u64 {
    workspace.json(&["status"])["records"].as_u64().unwrap()
}

fn commit_code(workspace: &Workspace, message: &str) {
    workspace.append("code.txt", "more\n");
    workspace.commit(message);
}

#[test]
fn a_commit_made_while_the_daemon_runs_stops_the_next_launch_and_is_cited() {
    let judge = StandIn::new(&[("login crash", "Guard against an empty session", "done")]);
    let config = format!("[gate]\nsettle = '0s'\n{}{}", judge.config(), node(1, ""));
    let workspace = Workspace::new(
        "- [ ] T001 Fix the login crash\n- [ ] T002 Write the guide\n",
        &config,
    )
    .in_git();
    workspace.run(&["pause"]);
    workspace.scan();
    let _daemon = workspace.daemon();
    commit_code(
        &workspace,
        "Guard against an empty session\n\nSigned-off-by: Test <test@example.com>",
    );
    workspace.run(&["resume"]);
    workspace.wait_for_line("[x] T002");
    assert_eq!(workspace.started(), ["T002"]);
    let evidence = column(&workspace.json(&["why", "T001"])["evidence"], &["record"]);
    assert_eq!(evidence, [&workspace.git(&["rev-parse", "HEAD"])[..8]]);
}

#[test]
fn only_the_newest_commits_on_main_that_change_more_than_the_list_are_records() {
    let workspace = unjudged("- [ ] T001 One\n", 1, "", "[git]\ncommits = 3\n").in_git();
    assert_eq!(record_count(&workspace), 1);
    workspace.append("tasks.md", "- [ ] T002 Two\n");
    workspace.write("decision-log/README.md", "");
    workspace.commit("Plan");
    commit_code(&workspace, "Close T001\n\nAutopilot-Dispatcher: mini");
    workspace.git(&["switch", "-c", "draft"]);
    commit_code(&workspace, "Try something");
    assert_eq!(record_count(&workspace), 1);

    workspace.git(&["switch", "main"]);
    workspace.git(&["merge", "draft"]);
    assert_eq!(record_count(&workspace), 2);
    workspace.git(&["reset", "--hard", "HEAD~"]);
    assert_eq!(record_count(&workspace), 1);
    for _ in 0..4 {
        commit_code(&workspace, "The same words");
    }
    assert_eq!(
        record_count(&workspace),
        5,
        "none is let go before the gate has looked at it"
    );
    workspace.run(&["pause"]);
    workspace.once();
    workspace.git(&["commit", "--amend", "-m", "Other words"]);
    assert_eq!(record_count(&workspace), 3);
}

#[test]
fn a_repository_around_the_workspace_counts_only_once_it_tracks_the_list() {
    let workspace = Workspace::new("", "").in_git();
    commit_code(&workspace, "Add code");
    workspace.git(&["worktree", "add", "linked"]);
    workspace.write("linked/notes/tasks.md", "- [ ] One\n");
    let records = || workspace.json(&["-C", "linked/notes", "status"])["records"].clone();
    assert_eq!(records(), 0);
    workspace.git(&["-C", "linked", "add", "."]);
    workspace.git(&["-C", "linked", "commit", "-m", "Track the list"]);
    assert_eq!(records(), 2);
    workspace.write(
        "linked/notes/config/autopilot.toml",
        "[git]\nenabled = false\n",
    );
    assert_eq!(records(), 0);
}

#[test]
fn git_is_started_only_when_a_ref_has_changed_and_its_failure_holds() {
    let workspace = unjudged("- [ ] T001 One\n", 1, "", "");
    workspace.script("../bin/git", "echo broken on purpose >&2; exit 1");
    let scan_with_broken_git = || {
        let path = format!("{}:/usr/bin:/bin", workspace.path("../bin").display());
        String::from_utf8(
            workspace
                .command(&["scan", "--json"])
                .env("PATH", path)
                .output()
                .unwrap()
                .stdout,
        )
        .unwrap()
    };
    assert_has(scan_with_broken_git(), "next to start");
    workspace.git(&["init"]);
    workspace.commit("Begin");
    workspace.scan();
    workspace.append("tasks.md", "- [ ] T002 Two\n");
    assert_has(scan_with_broken_git(), "next to start");
    commit_code(&workspace, "Change something");
    let held = scan_with_broken_git();
    assert_has(&held, "broken on purpose");
    assert!(!held.contains("next to start"));
}

#[test]
fn a_task_is_dated_by_the_commit_that_first_wrote_it_and_never_later() {
    let workspace = Workspace::new("- [ ] There from the start\n\nAn idea in prose\n", "");
    workspace.write("ideas.md", "- [ ] Kept elsewhere\n");
    let workspace = workspace.in_git();
    workspace.append(
        "tasks.md",
        "\n- [ ] To be moved\n- [ ] To be reworded\n- [ ] To be ticked\n",
    );
    workspace.commit_on("2026-02-01", "Add three");
    workspace.replace("- [ ] To be moved\n", "");
    workspace.replace(
        "- [ ] To be ticked\n",
        "- [x] To be ticked -- done\n- [ ] Added beside a tick\n* [~] To be moved\n",
    );
    workspace.commit_on("2026-03-01", "Move, tick and add");
    workspace.replace("To be reworded", "전혀 다른 말");
    workspace.commit_on("2026-04-01", "Reword");
    workspace.replace("An idea in prose", "- [ ] Try the idea");
    workspace.commit_on("2026-05-01", "Make it a task");
    fs::remove_file(workspace.path("ideas.md")).unwrap();
    workspace.append("tasks.md", "- [ ] Kept elsewhere\n");
    workspace.commit_on("2026-06-01", "Move it in");
    workspace.append("tasks.md", "- [ ] Not committed\n");

    let opened = |words: &str| {
        let line = workspace
            .read("tasks.md")
            .lines()
            .position(|line| line.contains(words))
            .unwrap()
            + 1;
        workspace.json(&["why", &format!("tasks.md:{line}")])["opened"]
            .as_str()
            .unwrap_or("unknown")
            .to_owned()
    };
    assert_eq!(
        ["moved", "다른 말", "beside"].map(opened),
        ["2026-02-01", "2026-02-01", "2026-03-01"]
    );
    assert_eq!(
        ["start", "idea", "elsewhere", "Not committed"].map(opened),
        ["unknown"; 4]
    );
}

#[test]
fn nothing_is_started_or_written_during_a_git_operation_and_its_end_wakes_the_daemon() {
    for (operation, target) in [
        ("merge", "other"),
        ("rebase", "other"),
        ("cherry-pick", "other"),
        ("revert", "HEAD~"),
    ] {
        let tasks = "- [ ] T001 ~~Old~~\n- [ ] T002 Fine\n";
        let workspace = unjudged(tasks, 1, "", "").in_git();
        for (switch, text) in [
            (&["switch", "-c", "other"][..], "a"),
            (&["switch", "main"], "b"),
            (&["status"], "c"),
        ] {
            workspace.git(switch);
            workspace.write("code.txt", text);
            workspace.commit(text);
        }
        assert!(
            !workspace
                .git_command(&[operation, target])
                .output()
                .unwrap()
                .status
                .success()
        );
        let daemon = workspace.daemon();
        let told = format!("a {operation} is under way");
        daemon.wait_for(&told);
        assert_has(workspace.reason("T002"), &told);
        assert_has(workspace.error(&["add", "More"]), &told);
        assert_has(workspace.error(&["decide", "No more"]), &told);
        assert_eq!(
            (
                workspace.read("tasks.md").as_str(),
                workspace.started().len()
            ),
            (tasks, 0)
        );
        workspace.git(&[operation, "--abort"]);
        workspace.wait_for_line("[x] T002");
        assert_eq!(daemon.printed().matches(&told).count(), 1);
    }
}

#[test]
fn a_slow_git_holds_every_launch_but_neither_the_loop_nor_the_write_lock() {
    let workspace = unjudged(
        "- [ ] T001 One\n- [ ] T002 Two\n",
        1,
        UNTIL_RELEASED,
        "[git]\ntimeout = '10m'\n",
    )
    .in_git();
    let wait = r#"while [ -e "$HOME/slow" ]; do touch "$HOME/asked-by-$PPID"; sleep 0.05; done"#;
    workspace.script(
        "../home/bin/git",
        &format!("{wait}\nPATH=/usr/bin:/bin exec git \"$@\""),
    );
    let daemon = workspace.daemon();
    workspace.wait_for_line("[~] T001");
    workspace.write("../home/slow", "");
    commit_code(&workspace, "Change something");
    daemon.wait_for("the commits are still being read");

    let keep = workspace.spawn("keep.log", workspace.command(&["keep", "T002"]));
    wait_until("the command waits for git", || {
        workspace
            .home()
            .join(format!("asked-by-{}", keep.pid()))
            .exists()
    });
    workspace.replace("[~] T001", "[-] T001");
    daemon.wait_for("it was marked as cancelled");
    assert_eq!(workspace.started(), ["T001"]);

    fs::remove_file(workspace.home().join("slow")).unwrap();
    workspace.wait_for_starts(2);
    assert!(keep.finish());
}

#[test]
fn an_opening_date_that_git_is_slow_to_give_is_waited_for() {
    // Either the new commits or the list's old versions may be slow to come.
    for slow in ["log -z", "rev-list --full-history"] {
        let workspace = unjudged("# Tasks\n\n", 1, "", "[git]\ntimeout = '10m'\n")
            .in_git()
            .published();
        let wait = format!(
            r#"case "$*" in *"{slow}"*) while [ -e "$HOME/slow" ]; do sleep 0.05; done; esac"#
        );
        workspace.script(
            "../home/bin/git",
            &format!("{wait}\nPATH=/usr/bin:/bin exec git \"$@\""),
        );
        workspace.append("config/autopilot.toml", "fetch = false\n");
        let laptop = workspace.another_clone();
        laptop.append("tasks.md", "- [ ] T001 One\n");
        laptop.commit_on("2026-02-01", "Add one");
        laptop.git(&["push"]);
        let daemon = workspace.daemon();
        workspace.write("../home/slow", "");
        daemon.signal(Signal::STOP);
        workspace.git(&["pull"]);
        daemon.signal(Signal::CONT);
        daemon.wait_for("are still being read");
        assert!(workspace.started().is_empty());
        fs::remove_file(workspace.home().join("slow")).unwrap();
        workspace.wait_for_line("[x] T001");
        assert_eq!(
            workspace.json(&["why", "T001"])["opened"],
            "2026-02-01",
            "{slow}"
        );
    }
}

#[test]
fn a_pull_between_reading_the_list_and_reading_the_refs_loses_no_opening_date() {
    let workspace = unjudged("# Tasks\n\n", 1, "", "[git]\nfetch = false\n")
        .in_git()
        .published();
    workspace.scan();
    let laptop = workspace.another_clone();
    laptop.append("tasks.md", "- [ ] T001 One\n");
    laptop.commit_on("2026-02-01", "Add one");
    laptop.git(&["push"]);
    workspace.git(&["fetch"]);
    let merge = r#"case "$*" in *for-each-ref*) git merge -q origin/main; esac"#;
    workspace.script(
        "../home/bin/git",
        &format!("PATH=/usr/bin:/bin\n{merge}\nexec git \"$@\""),
    );
    workspace.run(&["status"]);
    assert_eq!(workspace.json(&["why", "T001"])["opened"], "2026-02-01");
}

#[test]
fn nothing_is_started_or_written_while_git_holds_its_lock_and_the_lock_is_named() {
    let tasks = "- [ ] T001 ~~Old~~\n- [ ] T002 Fine\n";
    let workspace = unjudged(tasks, 1, "", "").in_git();
    workspace.write(".git/index.lock", "");
    assert_has(workspace.once(), "if no git command is running, delete");
    assert_has(workspace.error(&["add", "More"]), ".git/index.lock");
    let daemon = workspace.daemon();
    daemon.wait_for(".git/index.lock");
    assert_eq!(
        (
            workspace.read("tasks.md").as_str(),
            workspace.started().len()
        ),
        (tasks, 0)
    );
    fs::remove_file(workspace.path(".git/index.lock")).unwrap();
    workspace.wait_for_line("[x] T002");
    assert_has(workspace.line("T001"), "[-]");
}

#[test]
fn a_git_that_failed_is_asked_again_though_nothing_else_happens() {
    let workspace = unjudged("- [ ] T001 One\n", 1, "", "").in_git();
    workspace.script("../home/bin/git", "echo broken on purpose >&2; exit 1");
    let daemon = workspace.daemon();
    daemon.wait_for("broken on purpose");
    fs::remove_file(workspace.home().join("bin/git")).unwrap();
    workspace.wait_for_starts(1);
}

#[test]
fn cutting_a_commit_message_short_reveals_nothing_private_and_no_part_of_a_secret() {
    let judge = StandIn::new(&[]);
    let workspace = Workspace::new("- [ ] T001 One\n", &judge.config()).in_git();
    commit_code(
        &workspace,
        &format!("Mina resigns\n\n{}\n#private", "And so on. ".repeat(50)),
    );
    commit_code(&workspace, "Jun resigns #Private");
    commit_code(
        &workspace,
        &format!(
            "Rotate the key\n\n{} ghp_{}",
            "x".repeat(380),
            "a1".repeat(18)
        ),
    );
    workspace.scan();
    let prompt = judge.take().remove(0).text;
    assert_has(&prompt, "Rotate the key");
    assert!(
        !prompt.contains("resigns") && !prompt.contains("ghp_"),
        "{prompt}"
    );
}

#[test]
fn an_old_checkout_starts_no_task_that_has_since_ended() {
    for (there, back, reason) in [
        (
            &["switch", "old"][..],
            &["merge", "main"][..],
            "main has changes to done.md, tasks.md that are not checked out",
        ),
        (
            &["switch", "--detach", "old"],
            &["switch", "main"],
            "switch to it",
        ),
        (
            &["bisect", "start"],
            &["bisect", "reset"],
            "a bisect is under way",
        ),
    ] {
        let workspace = unjudged("- [ ] T001 Draft palettes\n", 1, "", "").in_git();
        workspace.git(&["branch", "old"]);
        workspace.write("tasks.md", "- [ ] T003 Write the guide\n");
        workspace.write("done.md", "- [x] T002 Navy is final supersedes:T001\n");
        workspace.commit("Decide");
        workspace.git(there);
        assert_has(workspace.once(), reason);
        workspace.git(back);
        workspace.once();
        assert_eq!(workspace.started(), ["T003"]);
    }
}
