//! The morning in a browser of a phone's size.

use serde_json::json;

use super::{assert_is_cleared, night};
use crate::{console::browser::PHONE, support::browser::Browser};

#[test]
#[ignore = "needs chromium and chromedriver"]
fn a_night_is_cleared_in_a_phones_browser_with_a_few_taps() {
    let workspace = night();
    let _daemon = workspace.daemon();
    let browser = Browser::sign_in(&workspace, PHONE);
    browser.click("Inbox");
    browser.wait_for(".matter", "iOS or 웹?\n1. iOS\n2. 웹");
    browser.wait_for(".checks", "verify passed");
    browser.wait_for(".diff .added", "+-- x");
    browser.wait_until("document.documentElement.scrollWidth <= innerWidth");

    browser.type_into(
        "//textarea[@aria-label='Your answer']",
        "~웹 먼저, it's \"fine\"",
    );
    let taps = [
        "Answer",
        "Approve",
        "Approve",
        "Try again",
        "Drop",
        "Merge all 9",
    ];
    for (label, left) in taps.into_iter().zip([13, 12, 11, 10, 9, 0]) {
        browser.click(label);
        browser.wait_until(&format!(
            "document.querySelectorAll('.matter').length === {left}"
        ));
    }
    assert_is_cleared(&workspace);
    assert_eq!(browser.errors(), json!([]));
}
