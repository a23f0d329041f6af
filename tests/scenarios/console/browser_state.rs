//! What a browser says of the whole workspace, and the forms that change it.

use serde_json::json;

use super::browser::DESKTOP;
use crate::{
    dispatch::running::unjudged,
    support::{NO_JUDGE, Workspace, assert_has, browser::Browser, judge::StandIn, node},
};

const TWO_TASKS: &str = "- [ ] T-1 Build\n- [ ] T-2 Test it p1\n";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_header_says_what_blocks_all_work_and_what_to_do() {
    let worker = node(1, "");
    let failing_judge = "[[judge]]\nkind = 'command'\ncommand = ['false']\n";
    let no_program = "[[node]]\nname = 'mini'\ncommand = ['./my-worker']\n";
    for (config, cause, next) in [
        (format!("{failing_judge}{worker}"), "judge", "doctor --exam"),
        (worker.clone(), "no judge is configured", "add a [[judge]]"),
        (
            format!("{NO_JUDGE}{worker}daily_jobs = 1\n"),
            "used up",
            "change a budget",
        ),
        (
            format!("{NO_JUDGE}{no_program}"),
            "my-worker",
            "mend the node",
        ),
    ] {
        let workspace = Workspace::new(TWO_TASKS, &config);
        workspace.script("my-worker", "");
        workspace.run(&["pause"]);
        let _daemon = workspace.daemon();
        std::fs::remove_file(workspace.path("my-worker")).unwrap();
        workspace.run(&["resume"]);
        let browser = Browser::sign_in(&workspace, DESKTOP);
        browser.wait_for(".mode .failed", "Blocked");
        browser.wait_for("#notices", cause);
        browser.wait_for("#notices", next);
        assert_has(workspace.run(&["status"]), next);
        if cause == "my-worker" {
            browser.click("Nodes");
            browser.wait_for(".node .state", "can't work");
        }
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_pause_shows_what_resume_will_start_in_its_order() {
    let workspace = unjudged(TWO_TASKS, 1, "", "");
    workspace.run(&["pause"]);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".scroll h2", "WHEN YOU RESUME");
    browser.wait_for(".list .entry", "Test it");
    browser.click("Resume");
    workspace.wait_for_starts(2);
    assert_eq!(workspace.started(), ["T-2", "T-1"]);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn the_charts_count_what_is_typed_and_ticked_in_the_file_and_forget_none_of_it() {
    let workspace = Workspace::new("- [ ] Old work\n", NO_JUDGE);
    workspace.scan();
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.click("Charts");
    browser.wait_for(".totals", "Opened\n0\nDone\n0");
    workspace.append("tasks.md", "- [ ] Paint the hall\n");
    browser.wait_for(".totals", "Opened\n1\nDone\n0");
    workspace.replace("[ ] Paint", "[x] Paint");
    browser.wait_for(".totals", "Opened\n1\nDone\n1");
    workspace.write("tasks.md", "- [ ] Old work\n- [ ] Buy 12 chairs\n");
    browser.wait_for(".totals", "Opened\n2\nDone\n1");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_decision_whose_closes_are_held_says_so_and_offers_the_batch() {
    let judge = StandIn::new(&[("palette", "navy is final", "superseded")]);
    let tasks: String = (1..=20)
        .map(|n| format!("- [ ] T-{n} Try palette {n}\n"))
        .collect();
    let config = format!("[gate]\nsettle = '0s'\n{}", judge.config());
    let workspace = Workspace::new(&tasks, &config);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.click("Gate");
    browser.type_into("//*[@id='decision']", "The navy is final");
    browser.click("Preview");
    browser.wait_for("#killed", "Closing 20 tasks would wait for your approval");
    let last = "document.querySelector('#killed p:last-child')";
    browser.evaluate("(scrollTo(0, 300), document.querySelector('aside').scrollTop = 1e6)");
    browser.wait_until(&format!(
        "{last}.getBoundingClientRect().bottom <= innerHeight"
    ));
    browser.click("Record");
    browser.wait_for("#killed", "Closing 20 tasks waits for your approval");
    browser.click("Close 20 tasks");
    workspace.wait_for_line("[-] T-20");
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn advice_goes_with_another_try_and_pasted_boxes_are_several_tasks() {
    let worker = "[ $AUTOPILOT_RUN_ID != r1 ]";
    let workspace = unjudged("- [ ] T-1 Build\n", 1, worker, "[retry]\nattempts = 1\n");
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.type_into("//aside//textarea", "미러를 바꿔 보세요");
    browser.click("Try again");
    workspace.wait_for_line("[x] T-1");
    assert_has(workspace.prompt("r2"), "미러를 바꿔 보세요");

    browser.click("Gate");
    browser.type_into("//*[@id='task']", "- [ ] One\n- [ ] Two\n- [ ] Three");
    browser.click("Add");
    workspace.wait_for_starts(5);
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_error_toast_goes_with_its_view_or_after_a_while() {
    let workspace = Workspace::new("- [ ] T-1 Build\n", NO_JUDGE);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    let is_gone = "document.querySelector('#toast').textContent === ''";
    for leaves in [true, false] {
        browser.click("Gate");
        browser.type_into("//*[@id='task']", " ");
        browser.click("Add");
        browser.wait_for("#toast.failed", "needs some words");
        if leaves {
            browser.click("Nodes");
            assert_eq!(browser.evaluate(is_gone), true);
        }
        browser.wait_until(is_gone);
    }
}
