//! Telegram's buttons, which approve or reject what a notice showed.

use super::{STALE, notifying};
use crate::{
    flows::{default_flow, subflow},
    support::{NO_JUDGE, assert_has, chat::USER, judge::StandIn, node, wait_until},
};

#[test]
fn a_button_works_for_the_configured_user_once_and_for_the_words_that_were_shown() {
    let judge = StandIn::new(&[("Wipe", "", "risky")]);
    let config = format!("[gate]\nsettle = '0s'\n{}{}", judge.config(), node(1, ""));
    let (workspace, chat) = notifying(
        "- [ ] T001 Wipe staging\n- [ ] T002 Wipe logs\n",
        &config,
        &["telegram"],
        "",
    );
    let _daemon = workspace.daemon();
    let first = chat.wait_for("telegram", "Approve T001");
    let other = chat.wait_for("telegram", "Drop T002");
    assert_has(
        chat.press(USER + 1, &first, "Approve T001"),
        "Only the configured user",
    );

    workspace.replace("staging", "production");
    assert_has(chat.press(USER, &first, "Approve T001"), "has changed");
    assert!(workspace.started().is_empty());

    let second = chat.wait_for("telegram", "Wipe production");
    assert_has(chat.press(USER, &second, "Approve T001"), "T001");
    workspace.wait_for_line("[x] T001");
    assert_has(chat.press(USER, &second, "Drop T001"), "nothing was done");
    chat.stay_quiet_for_a_week();
    chat.press(USER, &other, "Drop T002");
    workspace.wait_for_line("[-] T002");
    assert_eq!(workspace.started(), ["T001"]);
}

#[test]
fn buttons_settle_a_held_close_a_step_and_unmerged_work() {
    let flow = default_flow(&["ship"]) + &subflow("ship", &["task"], "approve = true");
    let config = format!(
        "{NO_JUDGE}on_stale = 'hold'\n{}worktree = true\n{flow}",
        node(1, "echo a >made")
    );
    let (workspace, chat) = notifying(
        &format!("{STALE}- [ ] T003 Release\n"),
        &config,
        &["telegram"],
        "",
    );
    let workspace = workspace.in_git();
    let _daemon = workspace.daemon();
    assert_has(
        chat.press(USER, &chat.wait_for("telegram", "Close T001"), "Close T001"),
        "is closed",
    );
    let step = chat.wait_for("telegram", "its step `ship`");
    assert_has(chat.press(USER, &step, "Approve T003"), "may run once");
    let work = chat.wait_for("telegram", "run autopilot merge T003");
    assert_has(chat.press(USER, &step, "Approve T003"), "nothing was done");
    workspace.run(&["decide", "No release supersedes:T003"]);
    assert_has(chat.press(USER, &work, "Merge T003"), "nothing was done");
    workspace.run(&["keep", "T003"]);
    assert_has(chat.press(USER, &work, "Merge T003"), "merged 1 task");
    workspace.wait_for_line("[x] T003");
}

#[test]
fn the_button_for_one_run_of_a_step_does_not_approve_the_next() {
    let flow = default_flow(&["ship"]) + &subflow("ship", &["task"], "approve = true");
    let config = format!("{NO_JUDGE}{}{flow}", node(1, "exit 1"));
    let (workspace, chat) = notifying("- [ ] T001 Release\n", &config, &["telegram"], "");
    let _daemon = workspace.daemon();
    let first = chat.wait_for("telegram", "Approve T001");
    assert_has(chat.press(USER, &first, "Approve T001"), "may run once");
    wait_until("the second run is asked about", || {
        chat.accepted("telegram").len() == 3
    });
    assert_has(chat.press(USER, &first, "Approve T001"), "nothing was done");
    assert_eq!(workspace.started().len(), 1);
}
