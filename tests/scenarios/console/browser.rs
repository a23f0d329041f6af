//! The console in a real browser.

use serde_json::json;

use crate::support::{NO_JUDGE, Workspace, assert_has, browser::Browser, judge::StandIn, node};

pub const DESKTOP: u32 = 1400;
pub const PHONE: u32 = 375;

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_run_goes_live_shows_its_progress_and_log_and_ends_without_a_reload() {
    let worker = r#"echo first; echo '2/5 이미지 변환' >"$AUTOPILOT_RUN_DIR/progress"
        until [ -e released ]; do sleep 0.05; done; echo second; echo 표 >"$AUTOPILOT_OUTPUTS/결과.txt""#;
    let workspace = Workspace::new("# Tasks\n", &format!("{NO_JUDGE}{}", node(1, worker)));
    let daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".list", "Nothing has run yet");
    browser.wait_for(".centre", "is idle: none of 0 open tasks is ready");
    assert_eq!(
        browser.evaluate("(window.loaded = true, location.search + document.cookie)"),
        ""
    );

    workspace.run(&["add", "썸네일 다시 만들기"]);
    browser.wait_for(".centre", "2/5 이미지 변환");
    browser.wait_for(".log pre", "first");
    workspace.release();
    browser.wait_for(".centre .pill", "completed");
    browser.wait_for(".log pre", "first\nsecond");
    browser.wait_for(".side", "결과.txt");
    assert_eq!(
        browser.evaluate("[window.loaded, document.querySelector('h1 span').lang]"),
        json!([true, "ko"])
    );
    assert_eq!(browser.errors(), json!([]));

    drop(daemon);
    browser.wait_for("#offline:not([hidden])", "This is how things stood at");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_risky_task_starts_once_it_is_approved_from_a_phone() {
    let judge = StandIn::new(&[("drop", "", "risky")]);
    let config = format!(
        "[gate]\nsettle = '0s'\n{}{}",
        judge.config(),
        node(1, "true")
    );
    let workspace = Workspace::new("- [ ] T-1 drop the old orders table\n", &config);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, PHONE);
    browser.click("Inbox");
    browser.wait_for(".matter", "drop the old orders table");
    assert!(workspace.started().is_empty());
    browser.click("Approve");
    workspace.wait_for_line("[x] T-1");
    browser.wait_for("main", "Nothing needs you");
    for (view, words) in [
        ("Gate", "Record a decision"),
        ("Nodes", "Judges"),
        ("Charts", "Spend"),
        ("Runs", "T-1"),
    ] {
        browser.click(view);
        browser.wait_for("main", words);
        assert_eq!(
            browser.evaluate("document.documentElement.scrollWidth <= innerWidth"),
            true,
            "{view}"
        );
    }
    assert_eq!(browser.errors(), json!([]));
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_failure_says_why_and_one_click_recovers_from_it() {
    let worker = node(
        1,
        "[ -e released ] || { echo 'the mirror is down'; exit 3; }",
    );
    let workspace = Workspace::new(
        "- [ ] T-1 update the lockfile\n",
        &format!("{NO_JUDGE}[retry]\nattempts = 1\n{worker}"),
    );
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".failure", "worker_failed");
    browser.wait_for(".log pre", "the mirror is down");
    workspace.release();
    browser.click("Try again");
    workspace.wait_for_line("[x] T-1");
    browser.wait_for(".centre .pill", "completed");

    browser.type_into("//body", "j");
    browser.wait_for(".centre .pill", "failed");
    browser.type_into("//body", "/");
    browser.type_into("//input[@id='search']", "zebra");
    browser.wait_for(".list", "Nothing matches");
    assert_eq!(browser.evaluate("document.activeElement.value"), "zebra");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_decision_is_previewed_and_recorded_and_its_close_is_undone() {
    let judge = StandIn::new(&[("색상 시안", "남색으로 확정", "superseded")]);
    let workspace = Workspace::new(
        "- [ ] T-1 색상 시안 만들기\n",
        &format!("[gate]\nsettle = '0s'\n{}", judge.config()),
    );
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.click("Gate");
    browser.type_into("//*[@id='decision']", "랜딩은 남색으로 확정한다");
    browser.click("Preview");
    browser.wait_for("#killed", "It would stop 1 task");
    assert!(!workspace.path("decision-log").exists());

    browser.click("Record");
    workspace.wait_for_line("[-] T-1");
    browser.click("Closed");
    browser.wait_for(".case mark", "남색으로 확정");
    browser.click("Undo close");
    workspace.wait_for_line("[ ] T-1");
    browser.wait_for("main", "Nothing has been closed");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn markup_in_a_task_a_log_or_an_output_stays_text() {
    const MARKUP: &str = "<img class=planted src=x onerror=alert(1)><script>alert(2)</script>";
    let result = json!({
        "outcome": "needs_input",
        "summary": MARKUP,
        "outputs": [MARKUP, {"type": "url", "url": "javascript:alert(3)"}],
    });
    let worker = r#"until [ -e released ]; do sleep 0.05; done
        cat result; cp result "$AUTOPILOT_RESULT"; cp result "$AUTOPILOT_OUTPUTS/a.html""#;
    let workspace = Workspace::new(
        &format!("- [ ] T-1 show {MARKUP}\n"),
        &format!("{NO_JUDGE}{}", node(1, worker)),
    );
    workspace.write("result", result.to_string());
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".centre h1", MARKUP);
    workspace.release();
    for (view, places) in [
        ("Runs", &[".log pre", ".account", ".output"][..]),
        ("Inbox", &[".matter"]),
        ("Gate", &[".case"]),
    ] {
        browser.click(view);
        for place in places {
            browser.wait_for(place, MARKUP);
        }
        assert_eq!(
            browser
                .evaluate("document.querySelector('.planted, body script, a[href^=javascript]')"),
            json!(null)
        );
    }
    assert_eq!(browser.errors(), json!([]));

    browser.click("Inbox");
    browser.type_into(
        "//textarea[@aria-label='Your answer']",
        "그대로 보여 주세요",
    );
    browser.click("Answer");
    workspace.wait_for_starts(2);
    assert_has(workspace.prompt("r2"), "그대로 보여 주세요");
}
