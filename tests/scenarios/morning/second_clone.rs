//! A second clone of a synced list, and the commits that the list gets.

use crate::{
    dispatch::running::unjudged,
    support::{UNTIL_RELEASED, Workspace, assert_has, entries, wait_until},
};

const SYNC: &str = "[git]\nsync = true\n";

fn synced(tasks: &str, script: &str, more: &str) -> Workspace {
    let workspace = unjudged(tasks, 1, script, &format!("{SYNC}{more}"));
    workspace.in_git().published()
}

fn numbered(count: usize, is_chain: bool) -> String {
    let line = |number: usize| match number {
        2.. if is_chain => format!("- [ ] T-{number} Step {number} after:T-{}\n", number - 1),
        _ => format!("- [ ] T-{number} Step {number}\n"),
    };
    (1..=count).map(line).collect()
}

fn assert_is_clean(workspace: &Workspace) {
    assert_eq!(workspace.git(&["status", "--porcelain"]), "");
}

#[test]
fn a_clone_that_never_ran_the_list_names_its_dispatcher_and_refuses() {
    let mini = synced("- [ ] T-1 Ship\n", "exit 1", "[retry]\nattempts = 1\n");
    let laptop = mini.another_clone();
    assert_has(laptop.run(&["inbox"]), "Nothing is waiting");
    mini.once();
    let name = mini.json(&["status"])["git"]["dispatcher"].take();
    for command in [
        "inbox",
        "pause",
        "logs T-1",
        "status",
        "recover T-1",
        "merge --all",
    ] {
        let error = laptop.error(&command.split(' ').collect::<Vec<_>>());
        assert_has(&error, name.as_str().unwrap());
        assert_has(error, "--host");
    }
    assert_has(laptop.run(&["runs", "--local"]), "Nothing has run");

    laptop.run(&["add", "Write the guide"]);
    laptop.error(&["inbox"]);
    mini.once();
    assert!(!mini.run(&["inbox"]).contains("also run by"));
    laptop.once();
    assert_has(laptop.run(&["inbox"]), "is also run by");
}

#[test]
fn what_add_decide_and_close_write_is_pushed_and_nothing_else() {
    let mini = synced("- [ ] T-1 Old\n- [ ] T-2 Older\n", "", "");
    let laptop = mini.another_clone();
    let first = mini.run(&["add", "첫째"]);
    assert_ne!(laptop.run(&["add", "둘째\nwith a note"]), first);
    laptop.run(&["decide", "No more of that supersedes:T-1"]);
    laptop.run(&["close", "T-2"]);
    assert_is_clean(&laptop);

    laptop.append("tasks.md", "- [ ] T-9 Half a thought\n");
    laptop.run(&["add", "--", "- [ ] 셋째\n* [ ] 넷째"]);
    laptop.run(&["add", "Raise pay #private"]);
    laptop.run(&["decide", "Sell the firm #private"]);
    assert_eq!(laptop.read("tasks.md").matches("째").count(), 4);
    mini.once();
    assert_eq!(mini.started().len(), 4);
    assert_has(mini.line("T-1"), "[-]");
    assert_eq!(entries(&mini.path("decision-log")).len(), 1);
    let upstream = mini.upstream("tasks.md");
    assert!(!upstream.contains("T-9") && !upstream.contains("pay"));
    assert_is_clean(&mini);
}

#[test]
fn two_clones_add_to_one_decision_log_and_a_daemon_pushes_for_its_commands() {
    let mini = unjudged(
        "# Tasks\n",
        1,
        "",
        &format!("{SYNC}[files]\ndecisions = ['log.md']\n"),
    );
    mini.write("log.md", "# Decisions\n");
    let mini = mini.in_git().published();
    let laptop = mini.another_clone();
    let daemon = mini.daemon();
    daemon.wait_for("console");
    laptop.run(&["decide", "The page is navy"]);
    mini.run(&["decide", "Payments use Toss"]);
    mini.run(&["add", "Write the guide"]);
    wait_until("all is pushed and taken in", || {
        mini.upstream("tasks.md").contains("[x]") && mini.git(&["status", "-s"]).is_empty()
    });
    for words in ["navy", "Toss"] {
        assert_eq!(mini.upstream("log.md").matches(words).count(), 1);
    }
    assert_eq!(mini.read("tasks.md").matches("guide").count(), 1);
}

#[test]
fn what_is_added_offline_is_kept_and_pushed_later() {
    let mini = synced("# Tasks\n", "", "");
    let laptop = mini.another_clone();
    let hub = laptop.git(&["remote", "get-url", "origin"]);
    laptop.git(&["remote", "set-url", "origin", "../nowhere"]);
    let output = laptop.output(&["add", "On the train"]);
    assert!(output.status.success());
    assert_has(String::from_utf8_lossy(&output.stderr), "not pushed");
    laptop.run(&["add", "A mistake"]);
    laptop.replace("A mistake", "Reworded by hand");
    mini.run(&["add", "T-50 At home"]);
    laptop.git(&["remote", "set-url", "origin", hub.trim()]);
    laptop.run(&["decide", "Back online"]);
    let upstream = mini.upstream("tasks.md");
    assert_has(&upstream, "On the train");
    assert!(!upstream.contains("mistake") && !upstream.contains("Reworded"));
    assert_eq!(laptop.read("tasks.md").matches("[ ]").count(), 3);
}

#[test]
fn twenty_jobs_of_a_lone_dispatcher_leave_a_few_commits() {
    for is_chain in [false, true] {
        let mini = synced(&numbered(20, is_chain), "", "");
        mini.once();
        assert_eq!(mini.upstream("tasks.md").matches("[x]").count(), 20);
        let log = mini.git(&["log", "--oneline"]);
        assert!(log.lines().count() <= 4, "{log}");
        assert_is_clean(&mini);
    }
}

#[test]
fn claims_that_were_made_ahead_are_given_back_at_the_end_or_to_a_newcomer() {
    let mini = synced(&numbered(5, false), "", "[dispatch]\ndaily_runs = 2\n");
    mini.once();
    assert_eq!(mini.upstream("tasks.md").matches("[ ]").count(), 3);

    let mini = synced(&numbered(5, false), UNTIL_RELEASED, "fetch_every = '1s'\n");
    let _first = mini.daemon();
    mini.wait_for_starts(1);
    assert_eq!(mini.upstream("tasks.md").matches("claimed").count(), 5);
    let other = mini.another_clone();
    other.release();
    let _second = other.daemon();
    other.wait_for_starts(4);
    assert_eq!(mini.started(), ["T-1"]);
}
