//! Tests of a file as a whole: its encoding, its limits, its diagnostics and reading it again.

use unicode_normalization::UnicodeNormalization;

use super::*;

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    let text = "## 쇼핑몰\n\
        - [ ] T-1 결제 고치기 자율-dispatch-제외\n  카드 승인 실패\n  - [x] 로그 보기\n";
    let variants = [
        format!("\u{feff}{text}"),
        text.replace('\n', "\r\n"),
        text.replace('\n', "\r"),
        text.replace('\n', "  \n"),
        text.trim_end().into(),
        text.nfd().collect(),
        text.replace("  ", "\t"),
        text.replace(' ', "\u{a0}").replace("\u{a0}\u{a0}", "  "),
        text.replace("- [", "* [").replace("[x]", "[X]"),
        text.replace("- [", "1) [").replace("[ ]", "[\u{a0}]"),
    ];
    for variant in variants {
        assert_eq!(read(&variant).tasks, read(text).tasks, "{variant:?}");
    }
}

#[test]
fn boxes_in_code_comments_and_front_matter_are_no_tasks() {
    let text = "---\ntitle: x\n---\n```\n- [ ] a\n```\n<!--\n- [ ] b\n-->\n%%\n- [ ] c\n%%\n\n\
        - [ ] Explain `<!--`\n  ~~~\n  - [ ] d\n  ~~~\n- [ ] Keep -->\n- [x](link)\n\
        - [1] citation\n";
    assert_eq!(each(text, |task| task.line), [14, 18]);
    assert_eq!(read(text).diagnostics, []);
}

#[test]
fn a_leading_rule_is_not_taken_for_front_matter() {
    assert_eq!(work("---\nToday:\n- [ ] a\n---\n- [ ] b\n"), ["a", "b"]);
}

#[test]
fn boxes_in_headings_and_on_bare_lines_are_tasks() {
    let text = "[ ] a\n[ ] b\n---\n## [ ] Track\nSee the plan.\n## Other\nProse.\n";
    assert_eq!(work(text), ["a", "b", "Track"]);
    assert_eq!(read(text).tasks[2].notes, "See the plan.");
}

#[test]
fn what_looks_like_a_task_but_is_not_read_is_named() {
    let unread_lines = [
        ("| Service | Status |\n|---|---|\n| a | open |", "table"),
        ("| Task | Status |\n|---|---|\n| a | offen |", "table"),
        ("## To do\n- a", "no boxes"),
        ("| [ ] | a |", "table"),
        ("    - [ ] a", "indented"),
        ("-[ ] a", "no proper checkbox"),
        ("☐ a", "no proper checkbox"),
        ("\x1b[32m- [ ] a | b\x1b[0m", "colour codes"),
        ("- \x1b[1m[~]\x1b[0m a", "colour codes"),
        ("\x1b[2m1.\x1b[0m [\x1b[32mx\x1b[0m] a", "colour codes"),
        ("## GS-1: Fix login\nStatus: offen", "heading"),
        ("## Task 7: Login\n**Acceptance**\n- works", "heading"),
        ("```\n- [ ] a", "never closed"),
    ];
    for (unread, cause) in unread_lines {
        let diagnostics = read(&format!("# Shop\n\n{unread}\n")).diagnostics;
        assert_eq!(diagnostics.len(), 1, "{unread}");
        assert!(
            diagnostics[0].line == Some(3) && diagnostics[0].message.contains(cause),
            "{diagnostics:?}"
        );
    }
}

#[test]
fn a_conflict_marker_counts_only_outside_code() {
    let conflict = "<<<<<<< HEAD\n- [x] a\n=======\n- [ ] a\n>>>>>>> main\n";
    assert_eq!(read(&format!("- [ ] b\n{conflict}")).conflict, Some(2));
    assert_eq!(read(&format!("```\n{conflict}```\n")).conflict, None);
}

#[test]
fn moving_a_task_keeps_its_revision() {
    let moved = read("# Other\n- [ ] parent\n    * [~] T-1 a\n        note\n");
    assert_eq!(moved.tasks[1].revision, task("T-1 a\n  note").revision);
}

#[test]
fn input_past_a_limit_is_refused_by_name() {
    let refusal = |text: String| {
        parse_tasks(&file(), &text, &Syntax::default())
            .unwrap_err()
            .to_string()
    };
    assert!(refusal("a".repeat(MAX_FILE_BYTES as usize + 1)).contains("32 MiB"));
    assert!(
        refusal(format!("\n{}", "a".repeat(3 << 20))).starts_with("tasks.md:2: the line is longer")
    );
    assert!(refusal("\n".repeat(1_000_001)).contains("lines"));
    assert!(refusal("> ".repeat(10_000)).contains("nested"));
    assert!(
        refusal(
            (0..70)
                .map(|depth| format!("{}- [ ] a\n", "  ".repeat(depth)))
                .collect()
        )
        .contains("nested")
    );
    assert!(refusal("[ ]\n".repeat(200_001)).contains("200000 tasks"));
}

#[test]
fn a_line_of_one_mebibyte_is_read_whole() {
    let title = "가".repeat((1 << 20) / 3 + 1);
    assert_eq!(task(&title).title, title);
}

#[test]
fn a_task_that_has_not_changed_is_not_read_again() {
    let before = read("- [ ] T-1 Paint\n- [ ] T-2 Sweep\n");
    let after = before
        .reread(
            "- [x] T-1 Paint\n- [ ] T-2 Sweep\n- [ ] T-3 Dust\n",
            &Syntax::default(),
        )
        .unwrap();
    assert_eq!(
        [0, 1].map(|at| Arc::ptr_eq(&before.tasks[at], &after.tasks[at])),
        [false, true]
    );
}

#[test]
fn a_change_far_from_a_task_can_change_how_it_is_read_again() {
    let cases = [
        ("- [-] Paint\n", "\n`[ ]` todo, `[-]` in progress\n"),
        ("- [ ] S3 Paint\n", "- [ ] S4 Sweep\n"),
        ("- [ ] Paint\n", "- [ ] Sweep\n  - **ID**: sweep\n"),
        ("## Doing\n- [ ] Paint\n", "## To do\n## Done\n"),
    ];
    for (text, more) in cases {
        let before = read(text);
        let longer = [text, more].concat();
        let after = before.reread(&longer, &Syntax::default()).unwrap();
        assert_ne!(after.tasks[0], before.tasks[0], "{longer}");
        assert_eq!(after, read(&longer));
    }
}
