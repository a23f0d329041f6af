//! How a browser shows runs: their state, their log, their diff and their files.

use serde_json::json;

use super::browser::DESKTOP;
use crate::{
    dispatch::running::unjudged,
    flows::{check, made},
    support::{
        UNTIL_RELEASED, Workspace,
        agent::finishing,
        assert_has,
        browser::Browser,
        fleet::{Fleet, Kind},
        http::Http,
    },
};

const TASK: &str = "- [ ] T-1 Build\n";

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_job_is_shown_by_the_check_that_failed_and_not_by_one_that_passed_later() {
    let unit = check("unit", "echo unit is broken; touch unit-ended; exit 1", "");
    let lint = check("lint", "until [ -e unit-ended ]; do sleep 0.05; done", "");
    let workspace = made("rm -f unit-ended", &["unit", "lint"], &(unit + &lint));
    workspace.once();
    let runs = workspace.json(&["runs"])["runs"].take();
    let mut runs = runs.as_array().unwrap().iter().rev();
    assert_eq!(runs.next().unwrap()["step"], "lint");
    let failed = runs.next().unwrap()["id"].as_str().unwrap();
    assert_has(workspace.run(&["logs", "T001"]), "unit is broken");

    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".centre .pill", "failed");
    browser.wait_for(".list .entry:has(.failed)", "Build the shop");
    browser.click("Inbox");
    browser.wait_for(".matter .row", &format!("run {failed}"));
    browser.wait_for(".checks", "unit failed");
    browser.wait_for(".checks", "lint passed");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_question_is_not_shown_as_completed_and_keeps_its_letters_and_lines() {
    let ask = r#"printf %s '{"outcome": "needs_input", "summary": "iOS?\nOr npm?"}' >"$AUTOPILOT_RESULT""#;
    let workspace = unjudged(TASK, 1, ask, "");
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".centre .pill", "asked");
    browser.wait_for(".side .matter", "iOS?\nOr npm?");
    browser.wait_for(".list .entry:has(.asked)", "Build");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_diff_has_the_wide_pane_its_files_and_the_right_colours() {
    let work = "echo ++i >a.c; echo new >결제.sql";
    let workspace = unjudged(TASK, 1, work, "worktree = true\n");
    workspace.write("결제.sql", "-- x\n");
    let workspace = workspace.in_git();
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".centre .files", "a.c +1 -0\n결제.sql +1 -1");
    browser.wait_for(".centre .added", "+++i");
    browser.wait_for(".centre .removed", "--- x");
    browser.wait_for(".side .checks", "no check was run");
    browser.click("결제.sql");
    assert_eq!(browser.evaluate("location.hash"), "");
    browser.wait_for(".side .primary", "Merge");
    browser.click("Merge");
    workspace.wait_for_line("[x] T-1");
    // A finished task is reopened in its file, and no button may promise otherwise.
    browser.wait_for(".side", "Its job ended");
    browser.wait_until("!document.querySelector('.side button')");
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn output_with_no_newline_is_shown_once_and_a_job_whose_line_is_gone_can_be_stopped() {
    let worker = "printf 'Fetching 이미지...'; until [ -e released ]; do sleep 0.05; done
        printf ' ok\\nkey Zx81Qm02Lp93Kd74'; sleep 600";
    let workspace = unjudged(TASK, 1, worker, "");
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".log pre", "Fetching 이미지...");
    workspace.release();
    browser.wait_until(
        "document.querySelector('.log pre').textContent === 'Fetching 이미지... ok\\nkey '",
    );
    workspace.write("tasks.md", "# Tasks\n");
    browser.wait_for(".side", "no longer in the list");
    browser.click("Stop");
    browser.wait_for(".centre .pill", "cancelled");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn an_agents_transcript_and_cost_are_in_the_run_pane() {
    let workspace = Workspace::with_claude(TASK, &finishing(""), "");
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".centre .facts", "$0.25");
    browser.wait_for(".log pre", "고치겠습니다.");
    browser.wait_for(".log pre", "notes.txt");
    browser.wait_until("!document.querySelector('.log pre').textContent.includes('\"type\"')");
}

fn shows_the_log_and_files_of(kind: Kind) {
    let worker = format!(r#"{UNTIL_RELEASED}; echo 끝; echo 표 >"$AUTOPILOT_OUTPUTS/결과.txt""#);
    let fleet = Fleet::new(kind, TASK, 1, &worker, "");
    let _daemon = fleet.daemon();
    let browser = Browser::sign_in(&fleet, DESKTOP);
    browser.wait_for(".log pre", "working");
    fleet.release();
    browser.wait_for(".log pre", "끝");
    browser.wait_for(".output a[download]", "결과.txt");
    let link = browser.evaluate("document.querySelector('a[download]').href");
    assert_eq!(Http::new(link.as_str().unwrap(), "").get("").body, "표\n");
}

#[test]
#[ignore = "needs chromium, chromedriver and sshd"]
fn an_ssh_nodes_log_and_files_are_shown() {
    shows_the_log_and_files_of(Kind::Ssh);
}

#[test]
#[ignore = "needs chromium, chromedriver and nats-server"]
fn a_nats_nodes_log_and_files_are_shown() {
    shows_the_log_and_files_of(Kind::Nats);
}
