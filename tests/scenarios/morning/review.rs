//! `review` at a terminal.

use super::{clear_the_night, night, night_of};
use crate::support::{NO_JUDGE, Workspace, assert_has, column, terminal::Terminal};

const CTRL_C: char = '\u{3}';

fn review(workspace: &Workspace) -> Terminal {
    Terminal::start(workspace.command(&["review"]))
}

fn finished(tasks: &str) -> Workspace {
    night_of(Workspace::new("", ""), tasks)
}

fn waiting(workspace: &Workspace) -> Vec<String> {
    column(&workspace.json(&["inbox"])["items"], &["id"])
}

#[test]
fn a_night_is_cleared_with_one_key_for_each_item() {
    let workspace = night();
    assert_has(
        workspace.run(&["status"]),
        "14 open tasks: 9 finished, 5 held",
    );
    assert_has(workspace.line("F-1"), "tax(100) is 7, not $5)");
    let _daemon = workspace.daemon();
    clear_the_night(review(&workspace), &workspace);
}

#[test]
#[ignore = "needs tmux"]
fn a_night_is_cleared_in_tmux() {
    let workspace = night();
    let _daemon = workspace.daemon();
    let terminal = Terminal::in_tmux(&workspace, &workspace.command(&["review"]));
    clear_the_night(terminal, &workspace);
}

#[test]
fn work_is_merged_together_when_the_rest_has_been_seen_or_on_leaving_but_not_on_ctrl_c() {
    let workspace = finished("- [ ] B-1 One\n- [ ] B-2 Two\n- [ ] B-3 Three\n- [ ] B-4 Four\n");
    let order = waiting(&workspace);
    let mut terminal = review(&workspace);
    terminal.choose(&order[0], 'm');
    terminal.choose(&order[1], CTRL_C);
    terminal.wait_for("not merged");
    assert_eq!(waiting(&workspace), order);

    let checks = || workspace.read("../home/checks").lines().count();
    let before = checks();
    let mut terminal = review(&workspace);
    terminal.choose(&order[0], 's');
    terminal.choose(&order[1], 'm');
    terminal.choose(&order[2], 'm');
    terminal.choose(&order[3], 'q');
    terminal.wait_for("2 items left");
    assert!(terminal.finish());
    assert_eq!(checks(), before + 1);

    review(&workspace).choose("[A] merge all 2", 'q');
    let mut terminal = review(&workspace);
    terminal.choose("Review its work", 'A');
    terminal.wait_for("Nothing is waiting");
}

#[test]
fn a_merge_names_the_skipped_work_that_it_brings_and_none_is_offered_on_work_sent_back() {
    let workspace = finished("- [ ] B-1 One\n- [ ] B-2 Two after:B-1\n");
    let mut terminal = review(&workspace);
    terminal.choose("B-1 One", 's');
    assert_has(terminal.choose("B-2 Two", 'q'), "merge, together with B-1");

    let mut terminal = review(&workspace);
    terminal.choose("B-1 One", 'b');
    terminal.answer("");
    terminal.choose("[m] merge", 'b');
    terminal.answer("Use a table");
    terminal.wait_for("goes back to its worker");
    assert!(!terminal.choose("B-2 Two", 'q').contains("[m]"));
    assert!(terminal.finish());
    assert_has(workspace.line("B-1"), "[ ]");
}

#[test]
fn a_key_never_acts_on_what_has_changed_or_has_not_been_shown() {
    let workspace = finished("- [ ] A-1 Deploy the docs\n- [ ] A-2 Deploy the shop\n");
    let mut terminal = review(&workspace);
    terminal.wait_for("[q] quit");
    workspace.replace("the docs", "to production");
    terminal.send("yy");
    terminal.wait_for("has changed since you looked");
    terminal.choose("A-1 Deploy to production", 's');
    terminal.choose("A-2 Deploy", 's');
    assert!(!terminal.finish());
    assert_eq!(waiting(&workspace), ["A-1", "A-2"]);
}

#[test]
fn work_that_dies_after_it_was_chosen_is_left_out_of_the_merge() {
    let workspace = finished("- [ ] B-1 One\n- [ ] B-2 Two\n");
    let order = waiting(&workspace);
    let mut terminal = review(&workspace);
    terminal.choose(&order[0], 'm');
    terminal.wait_for("[2/2]");
    workspace.run(&["decide", &format!("Drop it supersedes:{}", order[0])]);
    terminal.choose("Made", 'm');
    terminal.wait_for(&format!("Not merged: {}", order[0]));
    terminal.wait_for(&format!("merged 1 task: {}", order[1]));
    terminal.choose("may be dead now", 'c');
    assert!(!terminal.finish(), "a choice was not carried out");
    assert!(!workspace.path(&format!("{}.txt", order[0])).exists());
}

#[test]
fn the_gates_closes_come_with_their_quotes_and_each_is_shown_until_it_is_settled() {
    let tasks = "- [ ] T-1 Red\n- [ ] T-2 Green\n- [ ] T-3 Pink\n\
        - [x] T-4 Blue is final supersedes:T-1,T-2,T-3\n";
    let workspace = Workspace::new(tasks, NO_JUDGE);
    workspace.once();
    assert_has(workspace.run(&["inbox"]), "The gate has closed 3 tasks");
    let mut terminal = review(&workspace);
    assert_has(terminal.choose("T-1 Red", 'y'), "Blue is final");
    terminal.choose("T-2 Green", 'u');
    terminal.choose("T-3 Pink", 's');
    assert!(terminal.finish());
    let closed = column(&workspace.json(&["inbox"])["closed"], &["id"]);
    assert_eq!(closed, ["T-3"]);
    assert_has(workspace.line("T-1"), "[-]");
    assert_has(workspace.line("T-2"), "[ ]");
}

#[test]
fn a_script_is_sent_to_the_inbox_whose_commands_take_several_ids() {
    let tasks = "- [ ] F-1 a\n- [ ] F-2 b\n- [ ] A-1 deploy\n- [ ] A-2 deploy it\n- [ ] B-1 c\n- [ ] B-2 d\n";
    let workspace = finished(tasks);
    assert_has(workspace.error(&["review"]), "`autopilot inbox` lists");
    let inbox = workspace.run(&["inbox"]);
    assert!(!inbox.contains("retry") && !inbox.contains("approve B-1"));
    workspace.run(&["recover", "F-1", "F-2"]);
    workspace.run(&["reject", "A-1", "A-2"]);
    workspace.run(&["close", "B-1", "B-2", "--reason", "Not now"]);
    assert_eq!(workspace.json(&["status"])["open"], 0);
}
