//! Tests of the records that come from decision logs, archives and the notes in a task file.

use super::*;
use crate::model::{Record, RecordKind, estimate_tokens};

fn decisions(path: &str, text: &str) -> Vec<Record> {
    parse_decisions(&path.into(), text).unwrap()
}

fn archive(text: &str) -> Archive {
    parse_archive(&"done.md".into(), text, &Syntax::default()).unwrap()
}

#[test]
fn a_file_of_one_decision_gives_its_date_and_status_in_any_layout() {
    let layouts = [
        (
            "0001-db.md",
            "# 1. Use SQLite\n\nDate: 2026-05-12\n\n## Status\n\nAccepted\n\n## Context\n\n\
            Since 2020-01-01.",
        ),
        (
            "0001-db.md",
            "# SQLite 사용\n\n- **날짜**: 2026년 5월 12일\n\n## 상태 (Status)\n\nAccepted\n",
        ),
        (
            "0001-db.md",
            "---\nstatus: \"Accepted\"\ndate: 2026-05-12\n---\n# Use SQLite\n",
        ),
        ("20260512-db.md", "# Use SQLite\n\n- Status: Accepted\n"),
        (
            "db.md",
            "# Use SQLite\n\n| Status | Accepted |\n|---|---|\n| Date | May 12, 2026 |\n",
        ),
        (
            "Accepted/db.md",
            "# Use SQLite\n\n2026-05-12\n\n```yaml\nstatus: rejected\ndate: 2030-01-01\n```\n",
        ),
        (
            "2026-01-01-db.md",
            "# Use SQLite\n\n**Status:** Accepted\n\n- 2026-05-12: for tests too\n",
        ),
    ];
    for (path, text) in layouts {
        let records = decisions(path, text);
        let facts: Vec<_> = records
            .iter()
            .map(|record| (&*record.id, record.date, record.status.as_deref()))
            .collect();
        assert_eq!(
            facts,
            [(path, day("2026-05-12"), Some("Accepted"))],
            "{text}"
        );
        assert!(records[0].text.starts_with("# "), "{text}");
    }
}

#[test]
fn a_date_that_the_decision_only_mentions_is_not_its_date() {
    assert_eq!(
        decisions(
            "db.md",
            "# After the 2025-01-01 outage\n\n- 2025-01-01: disk full\n"
        )[0]
        .date,
        None
    );
}

#[test]
fn a_file_of_many_decisions_gives_a_record_for_each_in_any_layout() {
    let layouts = [
        "# Log\n## 2026-05-12: Use SQLite\nSmall.\n## 2026-05-13: Drop Redis\nUnused.\n",
        "# Log\n## Format\n```\n## DEC-XXX\n```\n## DEC-1 (2026-05-12)\n- Use SQLite\n\
        ## DEC-2 (2026-05-13)\n- Drop Redis\n",
        "## Use SQLite\n- **날짜**: 2026-05-12\n### 이유\n작다\n## Drop Redis\n\
        - **날짜**: 2026-05-13\n",
        "# Log\n## 2026-05-12\n- Use SQLite\n  - small\n## 2026-05-13 (수)\n- Drop Redis\n",
        "# Log\n| Date | Decision |\n|--|--|\n| 2026-05-12 | Use SQLite |\n\
        | 2026-05-13 | Drop Redis |\n",
        "# Log\n## Storage\n- 2026-05-12 Use SQLite\n- 2026-05-13 Drop Redis\n",
    ];
    for text in layouts {
        let records = decisions("DECISIONS.md", text);
        let facts: Vec<_> = records
            .iter()
            .map(|record| {
                (
                    record.text.contains("SQLite"),
                    record.text.contains("Redis"),
                    record.date,
                )
            })
            .collect();
        assert_eq!(
            facts,
            [
                (true, false, day("2026-05-12")),
                (false, true, day("2026-05-13"))
            ],
            "{text}"
        );
        assert!(
            records[0].id.starts_with("DECISIONS.md#") && records[0].id != records[1].id,
            "{text}"
        );
    }
}

#[test]
fn readmes_indexes_and_templates_are_notes_whose_links_close_nothing() {
    for name in [
        "README.md",
        "log/index.md",
        "adr-template.md",
        "0000-template.md",
        "_template.md",
    ] {
        let records = decisions(name, "# Title\n\nWrite closes:T-1.\n");
        let facts: Vec<_> = records
            .iter()
            .map(|record| (record.kind, record.closes.len()))
            .collect();
        assert_eq!(facts, [(RecordKind::Note, 0)], "{name}");
    }
    for name in [
        "0007-email-template.md",
        "0008-index.md",
        "log/0009-leave/index.md",
        "log/ADR-10/README.md",
    ] {
        assert_eq!(
            decisions(name, "# Title\n\nWords.\n")[0].kind,
            RecordKind::Decision,
            "{name}"
        );
    }
}

#[test]
fn a_decision_has_what_its_path_says_of_it() {
    let bundle = &decisions("log/shop/2026-05-12-leave/index.md", "# Leave Heroku\n")[0];
    assert_eq!(
        (&bundle.section[..], bundle.date),
        (&["shop".to_owned()][..], day("2026-05-12"))
    );
    assert_eq!(
        *decisions("log/Heroku.md", "We are leaving it.\n")[0].section,
        ["Heroku"]
    );
    assert_eq!(
        decisions("log/We have left Heroku.md", "")[0].text,
        "we have left heroku"
    );
    assert!(
        decisions("log/a.md", "---\ndecision: We have left Heroku\n---\n")[0]
            .text
            .contains("left Heroku")
    );
    assert_eq!(decisions("log/Untitled.md", "\n"), []);
}

fn notes(text: &str) -> Vec<(String, bool)> {
    read(text)
        .notes
        .iter()
        .map(|note| (note.text.clone(), note.private))
        .collect()
}

#[test]
fn all_that_a_task_file_says_besides_its_tasks_is_a_note() {
    let text = "# Tasks\n\nNo accounts,\never.\n\n**Blog**\n- [ ] 댓글 달기\n  its own note\n- RSS stays\n\n## 메모\n- 댓글은 안 달기로 함\n\n| Ruled out |\
        \n|--|\n| Ads |\n\n## Out of scope\n- [ ] Dark mode\n## Today\n## We left Heroku\n";
    let texts: Vec<_> = notes(text).into_iter().map(|(text, _)| text).collect();
    let expected = [
        "No accounts,\never.",
        "RSS stays",
        "댓글은 안 달기로 함",
        "Ruled out: Ads",
        "[ ] Dark mode",
        "We left Heroku",
    ];
    assert_eq!(texts, expected);
    assert_eq!(
        notes(&format!("\u{feff}{}", text.replace('\n', "\r\n"))),
        notes(text)
    );
}

#[test]
fn a_note_is_private_wherever_a_task_would_be() {
    for text in [
        "- secret #private\n",
        "## Pay #private\n### Raises\nsecret\n",
        "## Pay\n#private\n\nsecret\n",
        "---\nprivate: true\n---\nsecret\n",
        "**Legal** #private\n- first\n- secret\n",
        "- Legal #private\n  - [ ] Sign\n  - secret\n",
        "## Someday\n- [ ] Sell #private\n  - [ ] secret\n",
    ] {
        let mut secrets = notes(text)
            .into_iter()
            .filter(|(note, _)| note.contains("secret"));
        assert_eq!(
            secrets.next().map(|(_, is_private)| is_private),
            Some(true),
            "{text}"
        );
    }
    assert_eq!(
        notes("- secret #private\n- open\n")[1],
        ("open".to_owned(), false)
    );
}

#[test]
fn a_decision_carries_its_links_and_privacy() {
    let records = decisions(
        "decisions.md",
        "## Pay #private\nNo rise.\n## Blue\nsupersedes:T-1 `closes:T-2`\n",
    );
    assert_eq!([records[0].private, records[1].private], [true, false]);
    assert_eq!(
        (&records[1].supersedes, records[1].closes.len()),
        (&vec!["T-1".to_owned()], 0)
    );
}

#[test]
fn a_long_record_is_cut_at_paragraphs_into_titled_parts_that_lose_nothing() {
    let paragraphs: Vec<String> = (0..60)
        .map(|number| format!("{number}번 {}끝.", "문단 ".repeat(40)))
        .collect();
    let parts = decisions("long.md", &format!("# 제목\n\n{}", paragraphs.join("\n\n")));
    assert!(
        parts.len() > 3
            && parts
                .iter()
                .all(|part| part.id == "long.md" && estimate_tokens(&part.text) <= 1200)
    );
    let bodies = parts
        .iter()
        .flat_map(|part| part.text.strip_prefix("# 제목\n\n").unwrap().split("\n\n"));
    assert_eq!(bodies.collect::<Vec<_>>(), paragraphs);
}

#[test]
fn a_closed_task_is_the_same_record_in_the_list_and_in_the_archive() {
    let listed = records_of(
        &read("## Web\n- [ ] parent\n  - [x] T-260501-01 Blue, final\n    - no others\n").tasks[1],
    );
    let archived = records_of(
        &archive("## 2026-05-12\n* [X] T-260501-01 Blue, final\n  - no others\n")
            .list
            .tasks[0],
    );
    assert_eq!(listed[0].digest(), archived[0].digest());
    assert_eq!(
        (archived[0].earliest, archived[0].date),
        (day("2026-05-01"), day("2026-05-12"))
    );
}

#[test]
fn all_that_an_archive_says_is_evidence_except_its_open_boxes() {
    let text = "# Done\n- [ ] open\n  - [x] closed\n- T-1 shipped\n  twice\n\nWe dropped it.\n\n| What |\
        \n|--|\n| moved |\n## GS-2 Login\nFixed.\n";
    let Archive { list, entries } = archive(text);
    assert_eq!(
        list.tasks
            .iter()
            .map(|task| (&*task.title, task.parent))
            .collect::<Vec<_>>(),
        [("closed", None)]
    );
    let texts: Vec<_> = entries.iter().map(|entry| &*entry.text).collect();
    assert_eq!(
        texts,
        [
            "T-1 shipped\n  twice",
            "We dropped it.",
            "What: moved",
            "GS-2 Login\nFixed."
        ]
    );
    assert!(entries.iter().all(|entry| entry.kind == RecordKind::Done) && entries[0].id == "T-1");
}

#[test]
fn the_first_day_of_a_period_is_no_closing_date() {
    for heading in ["2026-05-01 ~ 05-07", "Week of 2026-05-01"] {
        assert_eq!(
            archive(&format!("## {heading}\n- [x] a\n")).list.tasks[0].closed,
            None,
            "{heading}"
        );
    }
}
