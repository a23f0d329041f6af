//! Tests of changing a marker, writing our note and appending a task.

use super::*;
use NoteKind::{Claimed, Closed, NeedsYou};

#[test]
fn a_marker_changes_in_place_and_only_if_it_must() {
    let text = "\u{feff}- [X] 가\r\n- [ ] 나";
    assert_eq!(
        marked(text, 1, Status::Cancelled),
        "\u{feff}- [X] 가\r\n- [-] 나"
    );
    assert_eq!(marked(text, 0, Status::Done), text);
}

#[test]
fn a_marker_that_the_legend_gave_another_meaning_is_not_written() {
    let text = "`[~]` dropped\n\n- [ ] a\n";
    assert!(marked(text, 0, Status::InProgress).ends_with("- [/] a\n"));
    assert!(marked(text, 0, Status::Cancelled).ends_with("- [~] a\n"));
}

#[test]
fn a_note_goes_before_whatever_must_end_the_line() {
    let note = note(Claimed, "mini");
    for (before, after) in [
        ("a", "  "),
        ("a `b 📅`", " 📅 2027-01-05 ⏫"),
        ("a", " [due:: 2027-01-05]"),
        ("a", " ^id"),
    ] {
        let text = annotated(&format!("- [ ] {before}{after}\r\n"), 0, Some(&note));
        assert_eq!(
            text,
            format!("- [ ] {before} (autopilot 2027-01-02 claimed: mini){after}\r\n")
        );
    }
}

#[test]
fn a_note_keeps_an_errors_text_and_escapes_only_what_could_be_markup() {
    for (error, written) in [
        ("tax(100) != $5 in a[0] {x} a_b 2 * 3 > 1", None),
        ("C:\\src a == b ~/x", None),
        ("1) Vec<T> :(", Some("1\\) Vec\\<T> :\\(")),
        (
            "[a](b) #tag **c** $1 $2",
            Some(r"\[a\]\(b\) \#tag \*\*c\*\* \$1 \$2"),
        ),
        (
            "a (autopilot 2027-01-02 closed: b)",
            Some(r"a \(autopilot 2027-01-02 closed: b\)"),
        ),
        ("ends with \\", Some("ends with \\\\")),
    ] {
        let text = annotated("- [ ] a\n", 0, Some(&note(NeedsYou, error)));
        let ending = format!("needs you: {})\n", written.unwrap_or(error));
        assert!(text.ends_with(&ending), "{text}");
        let task = &read(&text).tasks[0];
        assert_eq!(task.our_note.as_ref().unwrap().text, error);
        assert_eq!(task.title, "a");
    }
}

#[test]
fn nothing_in_a_note_counts_as_the_tasks_or_escapes_it() {
    let hostile = note(
        NeedsYou,
        &format!(
            "HOLD after:T-9 #private (x) `a <!-- **b ⛔ c\n- [ ] d {}",
            "가".repeat(500)
        ),
    );
    let text = annotated("- [ ] a\n- [ ] b -->\n", 0, Some(&hostile));
    let read_back = Task::clone(&read(&text).tasks[0]);
    let written = &read_back.our_note.as_ref().unwrap().text;
    assert!(
        written.chars().count() <= 160 && !written.contains(['`', '⛔']),
        "{written}"
    );
    assert_eq!(
        Task {
            our_note: None,
            ..read_back
        },
        task("a")
    );
    assert_eq!(read(&text).annotate(&text, 0, Some(&hostile)), None);
}

#[test]
fn a_note_is_found_after_the_user_types_more_and_a_merge_doubles_it() {
    let text = "- [ ] a (autopilot 2026-01-01 closed: x) still needed (autopilot 2026-01-02 \
        needs you: y) (really)";
    assert_eq!(read(text).tasks[0].title, "a still needed (really)");
    assert_eq!(annotated(text, 0, None), "- [ ] a still needed (really)");
}

#[test]
fn a_dash_with_our_closing_note_is_cancelled_in_any_dialect_and_is_no_record() {
    let text = annotated(
        "`[-]` in progress\n\n- [-] a\n",
        0,
        Some(&note(Closed, "T-1")),
    );
    assert_eq!(read(&text).tasks[0].status, Status::Cancelled);
    assert!(records_of(&read(&text).tasks[0]).is_empty());
}

fn added(text: &str, line: &str) -> Result<String, String> {
    read(text)
        .addition(text, &Syntax::default(), line)
        .map_err(|error| error.message)
}

#[test]
fn an_addition_follows_the_files_habits() {
    assert_eq!(added("", "T-1 a").unwrap(), "- [ ] T-1 a\n");
    assert_eq!(added("# Tasks\n", "T-1 a").unwrap(), "\n- [ ] T-1 a\n");
    assert_eq!(
        added("# T\r\n* [x] b", "T-1 a\nnote").unwrap(),
        "\r\n* [ ] T-1 a\r\n  note\r\n"
    );
    assert_eq!(
        added("", "T-1 a HOLD\n- [x] b").unwrap(),
        "- [ ] T-1 a HOLD\n  - \\[x] b\n"
    );
}

#[test]
fn an_addition_starts_an_inbox_where_the_last_section_would_restrain_it() {
    for last in [
        "## Icebox",
        "## Home #private",
        "## Done",
        "## HOLD",
        "## To do\n## In progress",
        "## [x] Track",
    ] {
        assert_eq!(
            added(&format!("{last}\n- [ ] b\n"), "a").unwrap(),
            "\n## Inbox\n\n- [ ] a\n",
            "{last}"
        );
    }
    assert_eq!(added("# Icebox\n", "a").unwrap(), "\n# Inbox\n\n- [ ] a\n");
    let syntax = Syntax {
        sections: vec!["Sprint".into()],
        ..Syntax::default()
    };
    assert_eq!(
        read_with("## Other\n", &syntax)
            .addition("## Other\n", &syntax, "a")
            .unwrap(),
        "\n## Sprint\n\n- [ ] a\n"
    );
}

#[test]
fn an_addition_that_would_not_be_read_is_refused() {
    assert!(
        added("```\ncode\n", "a")
            .unwrap_err()
            .contains("code fence")
    );
    assert!(added("<!-- old\n", "a").unwrap_err().contains("comment"));
    assert!(added("", " ").unwrap_err().contains("empty"));
}
