//! Getting in and getting around in a browser: signing in, paging, searching and a small screen.

use super::browser::{DESKTOP, PHONE};
use crate::{
    dispatch::running::unjudged,
    support::{NO_JUDGE, Workspace, browser::Browser},
};

fn numbered(count: usize) -> String {
    let line = |number| format!("- [ ] T-{number} Step number {number}\n");
    (1..=count).map(line).collect()
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_wrong_token_is_refused_in_words_and_the_whole_address_signs_in() {
    let workspace = Workspace::new("# Tasks\n", NO_JUDGE);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    browser.wait_for(".list", "Nothing has run yet");
    let address = workspace.run(&["console", "--new-token"]);
    browser.wait_for("main", "Sign in");
    browser.type_into("//input", "0123");
    browser.click("Sign in");
    browser.wait_for("main", "That token is wrong");
    // The script tries the token that it has stored, which must not take the error away.
    browser.evaluate("new Promise(done => setTimeout(done, 500))");
    browser.wait_for("main", "That token is wrong");
    browser.type_into("//input", address.trim());
    browser.click("Sign in");
    browser.wait_for(".list", "Nothing has run yet");
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn paging_skips_no_row_and_back_returns_to_the_place() {
    let workspace = unjudged(&numbered(120), 1, "", "");
    workspace.once();
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    let scrolled = "document.querySelector('.scroll').scrollTop";
    for first_row in ["number 70", "number 20"] {
        browser.click("Older");
        browser.wait_for(".list .entry", first_row);
        browser.wait_until(&format!("{scrolled} === 0"));
    }
    browser.evaluate("history.back()");
    browser.wait_for(".list .entry", "number 70");
    browser.wait_until(&format!("{scrolled} > 1000"));
    for (link, first_row) in [
        ("Older", "number 20"),
        ("Newer", "number 70"),
        ("Newer", "number 120"),
    ] {
        browser.click(link);
        browser.wait_for(".list .entry", first_row);
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn search_finds_a_late_word_of_a_summary_and_a_word_inside_another() {
    let summary = format!("{}zebra", "word ".repeat(300));
    let worker = format!(r#"echo '{{"summary": "{summary}"}}' >"$AUTOPILOT_RESULT""#);
    let workspace = unjudged("- [ ] T-1 API연동 결제모듈을 고치기\n", 1, &worker, "");
    workspace.once();
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, DESKTOP);
    let home = workspace.run(&["console"]);
    for (words, shown) in [
        ("zebra", "T-1"),
        ("연동", "T-1"),
        ("모듈", "T-1"),
        ("API연동", "T-1"),
        ("ebra", "Nothing matches"),
    ] {
        browser.open(&format!("{}&q={words}", home.trim()));
        browser.wait_for(".scroll", shown);
    }
}

#[test]
#[ignore = "needs chromium and chromedriver"]
fn on_a_phone_the_forms_are_at_hand_and_nothing_is_wider_than_the_screen() {
    let workspace = Workspace::new(&numbered(60), NO_JUDGE);
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, PHONE);
    browser.click("Gate");
    browser.wait_until("document.querySelector('#decide')?.getBoundingClientRect().bottom < 600");
    // WebDriver would scroll only until the link is under the bar at the screen's foot.
    let scroll_to_the_end = "scrollTo(0, document.documentElement.scrollHeight)";
    browser.evaluate(scroll_to_the_end);
    browser.click("Next");
    browser.wait_for(".case", "number 51");
    browser.evaluate(scroll_to_the_end);
    browser.click("Previous");
    browser.wait_for(".case h2", "number 1");

    browser.click("Charts");
    browser.click("90 days");
    browser.wait_for(".shelves [aria-current]", "90 days");
    browser.evaluate("document.querySelector('details').open = true");
    browser.wait_until("document.documentElement.scrollWidth <= innerWidth");
    let overlap = "[...document.querySelectorAll('.chart:first-of-type text:not(.scale)')]
        .map(it => it.getBoundingClientRect()).filter(it => it.width)
        .some((it, at, all) => it.right > (all[at + 1]?.left ?? innerWidth))";
    assert_eq!(browser.evaluate(overlap), false);
}
