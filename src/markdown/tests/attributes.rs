//! Tests of the attributes and dates that a task's own words give it.

use super::*;
use crate::model::{Attributes, Premise};

#[test]
fn every_optional_word_is_read_and_stays_in_the_title() {
    let title = "배포 after:T-1,T-2 supersedes:T-3 closes:T-4를 node:mac project:쇼핑몰 \
        target:api flow:review premise:!repl-up not-before:2027-02-01 (until:2027.03.01) p1 \
        (@mira) no-autopilot #private";
    let expected = Attributes {
        after: vec!["T-1".into(), "T-2".into()],
        supersedes: vec!["T-3".into()],
        closes: vec!["T-4".into()],
        premises: vec![Premise {
            probe: "repl-up".into(),
            expected: false,
        }],
        nodes: vec!["mac".into()],
        project: Some("쇼핑몰".into()),
        target: Some("api".into()),
        flow: Some("review".into()),
        not_before: day("2027-02-01"),
        until: day("2027-03-01"),
        priority: Some(1),
        owner: Some("mira".into()),
        hold: Some("no-autopilot".into()),
        private: true,
        ..Attributes::default()
    };
    assert_eq!(*task(title).attributes, expected);
    assert_eq!(task(title).title, title);
}

#[test]
fn prose_and_code_fire_no_word() {
    let texts = [
        "hold the THRESHOLD and HOLD_TIME, ask @mira about p95 and p2p",
        "document `HOLD`, `after:T-1` and ``#private ` too``",
        "tidy up after: lunch, then use node:fs in a::after:hover (@types/node)",
        "see https://example.com/#private and #private-api",
        "example\n  ```\n  no-autopilot after:T-1\n  ```",
        "upgrade\n  - Dependencies: react, redux\n  - Blocked by: none",
    ];
    for text in texts {
        assert_eq!(*task(text).attributes, Attributes::default(), "{text}");
    }
}

#[test]
fn a_hold_word_counts_in_notes_in_markup_and_before_a_particle() {
    for text in [
        "a\n  - **HOLD** for now",
        "a (HOLD중)",
        "a [자율-dispatch-제외]",
        "a No-Autopilot",
        "a — **blocked**",
    ] {
        assert!(task(text).attributes.hold.is_some(), "{text}");
    }
}

#[test]
fn a_date_that_could_be_read_two_ways_holds_the_task() {
    let attributes = task("renew not-before:01/02/2027").attributes;
    assert_eq!(attributes.not_before, None);
    assert!(
        attributes
            .unreadable
            .as_ref()
            .unwrap()
            .contains("not-before:YYYY-MM-DD")
    );
}

#[test]
fn subtasks_inherit_what_restrains_their_parent() {
    let parent = "HOLD #private after:T-1 not-before:2027-02-01 (@mira) node:mac project:shop p0";
    let tasks = read(&format!("- [ ] {parent} closes:T-2\n  - [ ] child\n")).tasks;
    assert_eq!(tasks[1].attributes, task(parent).attributes);
}

#[test]
fn privacy_covers_a_section_a_label_or_a_whole_file() {
    let is_private = |text: &str| each(text, |task| task.attributes.private);
    assert_eq!(
        is_private("## Home #private\n- [ ] a\n### Tax\n- [x] b\n## Work\n- [ ] c\n"),
        [true, true, false]
    );
    assert_eq!(
        is_private("## Home\n#private\n\nSome words.\n\n- [ ] a\n## Work\n- [ ] c\n"),
        [true, false]
    );
    assert_eq!(
        is_private("- [ ] a\n\n**Home** #private\n- [ ] b\n"),
        [false, true]
    );
    assert_eq!(
        is_private("---\ntags: [home, private]\n---\n- [ ] a\n"),
        [true]
    );
}

fn closed(text: &str) -> Option<NaiveDate> {
    read(&format!("- [x] T-260302-01 {text}")).tasks[0].closed
}

#[test]
fn a_closing_date_is_the_latest_that_is_said_to_be_one() {
    let texts = [
        "a -- done 2026-03-08",
        "a\n  완료 3/8. 됨",
        "a → 3/8 2.1.0",
        "a ✅ 2026-03-08",
        "a\n  - 3/4 b\n  - 3/8: c",
    ];
    for text in texts {
        assert_eq!(closed(text), day("2026-03-08"), "{text}");
    }
}

#[test]
fn due_dates_fractions_and_dates_before_the_opening_are_no_closing_dates() {
    for text in [
        "a due 2026-03-08",
        "a 📅 2026-03-08",
        "a → 3/8까지",
        "a, done 3/4 of it",
        "a → 1/2",
        "a (2026-03-08)",
    ] {
        assert_eq!(closed(text), None, "{text}");
    }
    assert_eq!(read("- [x] a done 3/8").tasks[0].closed, None);
}

#[test]
fn an_opening_date_must_be_named_as_one() {
    for text in [
        "a (추가: 2026-05-12)",
        "a (2026.05.12 등록)",
        "a\n  - Created: 2026-05-12",
        "a (added 2026-05-12)",
    ] {
        assert_eq!(task(text).opened, day("2026-05-12"), "{text}");
    }
    for text in [
        "2026-05-12 dentist",
        "undo what was added 2026-05-12 by mistake",
        "GS-260512 a",
    ] {
        assert_eq!(task(text).opened, None, "{text}");
    }
}
