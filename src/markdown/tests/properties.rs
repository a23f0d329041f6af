//! Properties that parsing and editing must have for any text.

use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};
use pulldown_cmark::{Event, Options, Parser};

use super::*;

const PREFIXES: &[&str] = &[
    "", "", "", "", " ", "  ", "  ", "    ", "\t", "> ", ">   ", "\u{feff}",
];
const STARTS: &[&str] = &[
    "- [ ] ",
    "- [ ] ",
    "- [ ] ",
    "* [x] ",
    "+ [-] ",
    "1. [ ] ",
    "- [~] ",
    "-\u{a0}[ ]\u{a0}",
    "- [?] ",
    "- [ ]",
    "- [ ]* ",
    "[ ] ",
    "## [ ] ",
    "- ",
    "",
    "",
    "# ",
    "### ",
    "```",
    "<!--",
    "-->",
    "---",
    "| ",
    "<div>",
    "**Acceptance**",
];
const WORDS: &[&str] = &[
    "a",
    "배포",
    "\u{1100}\u{1161}",
    " ",
    " ",
    " ",
    "T-260603-30",
    "1.1",
    "T001 [P]",
    "`",
    "``",
    "~~",
    "**",
    "(",
    ")",
    "[",
    "]",
    ":",
    "|",
    "\\",
    "after:",
    "not-before:",
    "HOLD",
    "#private",
    "(@me)",
    "📅 2026-05-12",
    "🆔",
    "⛔",
    "→ 3/8",
    "5월",
    "May 1",
    "^id",
    "Icebox",
    "`[-]` doing",
    "(autopilot ",
    "Step 1",
    "Task:",
    "**ID**:",
    "a\u{a0}",
    "\u{fe0f}",
];

fn line() -> impl Strategy<Value = String> {
    let parts = (
        select(PREFIXES),
        select(STARTS),
        vec(select(WORDS), 0..6),
        select(&["\n", "\n", "\r\n", "\n\n"][..]),
    );
    parts.prop_map(|(prefix, start, words, end)| [prefix, start, &words.concat(), end].concat())
}

fn markdown() -> impl Strategy<Value = String> {
    vec(line(), 1..12).prop_map(|lines| lines.concat())
}

const STATUSES: &[Status] = &[
    Status::Open,
    Status::InProgress,
    Status::Done,
    Status::Cancelled,
    Status::Waiting,
];
const STATUS_WORDS: &[&str] = &[
    "To Do",
    "todo",
    "TODO",
    "Not started",
    "In Progress",
    "DONE",
    "done",
    "대기",
    "진행 중",
    "완료",
    "⬜",
    "✅",
    "🚧 WIP",
    "✅ 완료",
    "☑️",
];
const TITLES: &[&str] = &[
    "Paint",
    "로그인 `a` 고치기",
    "Use **bold** (twice)",
    "a \\| b",
    "Ship 📅 2026-05-12",
];

fn table() -> impl Strategy<Value = String> {
    let statuses = prop_oneof![
        select(STATUS_WORDS),
        select(&["[ ]", "[x]", "", "**Done** (May)"][..])
    ];
    let layouts = select(
        &[
            "| T-{n} | {title} | {status} | x |",
            "T-{n}|{title}|{status}|x",
        ][..],
    );
    (vec((select(TITLES), statuses), 1..5), layouts).prop_map(|(rows, layout)| {
        let header = "| ID | Task | Status | Notes |\n|---|:--|---|---|\n".to_owned();
        header + &filled(&format!("{layout}\n"), &rows)
    })
}

fn headings() -> impl Strategy<Value = String> {
    let layouts = select(
        &[
            "## Task {n}: {title} ({status})\n",
            "## [{status}] T-{n} {title}\ntext\n",
            "## Task {n}: {title} — {status}\n- [ ] a\n- [x] b\n",
            "## {title} {n}\n\n**Status**: {status} | Size: S\n",
            "## Task {n}: {title}\n- [x] a\n- [ ] b\n  - [ ] c\n**Acceptance**\n- [ ] d\n",
        ][..],
    );
    let rows = vec((select(TITLES), select(STATUS_WORDS)), 1..5);
    (rows, layouts).prop_map(|(rows, layout)| filled(layout, &rows))
}

fn file_of_one_task() -> impl Strategy<Value = String> {
    let values = select(
        &[
            "{status}",
            "'{status}'",
            "\"{status}\"  ",
            "{status} # mine",
        ][..],
    );
    (select(TITLES), select(STATUS_WORDS), values).prop_map(|(title, status, value)| {
        let layout =
            format!("---\nid: task-{{n}}\nstatus: {value}\ntitle: {{title}}\n---\n- [ ] a\n");
        filled(&layout, &[(title, status)])
    })
}

/// Repeats the `layout` for each title and status.
fn filled(layout: &str, tasks: &[(&str, &str)]) -> String {
    let fill = |(number, (title, status)): (u32, &(&str, &str))| {
        let numbered = layout.replace("{n}", &number.to_string());
        numbered
            .replace("{title}", title)
            .replace("{status}", status)
    };
    (1..).zip(tasks).map(fill).collect()
}

fn seeded() -> ProptestConfig {
    ProptestConfig {
        cases: 1000,
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

/// The lines on which a CommonMark parser, reading the whole text, finds a list item's box.
fn reference_lines(text: &str) -> Vec<u32> {
    let text = text.strip_prefix('\u{feff}').unwrap_or(text);
    let events = Parser::new_ext(text, Options::ENABLE_TASKLISTS).into_offset_iter();
    let markers = events.filter(|(event, _)| matches!(event, Event::TaskListMarker(_)));
    markers
        .map(|(_, bytes)| text[..bytes.end].matches('\n').count() as u32 + 1)
        .collect()
}

/// What an edit to one task must leave as it was in every task.
fn unchanged_facts(list: &TaskFile) -> Vec<impl PartialEq + std::fmt::Debug + use<>> {
    let facts = |task: &Task| {
        (
            task.id.clone(),
            task.title.clone(),
            task.revision,
            task.parent,
            task.attributes.private,
        )
    };
    list.tasks.iter().map(|task| facts(task)).collect()
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn no_text_makes_a_parse_panic(
        text in vec(prop_oneof![line(), any::<String>(), Just("\r".into())], 0..8),
    ) {
        let text = text.concat();
        prop_assert!(parse_archive(&file(), &text, &Syntax::default()).is_ok());
        for name in ["decisions.md", "0001-a.md"] {
            prop_assert!(parse_decisions(&name.into(), &text).is_ok());
        }
    }

    #[test]
    fn a_parse_loses_no_box(text in markdown()) {
        let list = read(&text);
        for line in reference_lines(&text) {
            prop_assert!(list.tasks.iter().any(|task| task.line == line), "line {line}");
        }
    }

    #[test]
    fn an_edit_changes_only_its_own_tasks_bytes(
        text in markdown(),
        chosen: Index,
        status in select(&[
            Status::Open,
            Status::InProgress,
            Status::Done,
            Status::Cancelled,
            Status::Waiting,
        ][..]),
        reason in prop_oneof![line(), any::<String>()],
    ) {
        let before = read(&text);
        let work: Vec<usize> = (0..before.tasks.len())
            .filter(|&at| before.tasks[at].not_work.is_none())
            .collect();
        if work.is_empty() {
            return Ok(());
        }
        let index = *chosen.get(&work);

        let remarked = marked(&text, index, status);
        prop_assert_eq!(remarked.len(), text.len());
        prop_assert_eq!(&marked(&remarked, index, status), &remarked);

        let noted = annotated(&remarked, index, Some(&note(NoteKind::NeedsYou, &reason)));
        let renoted = annotated(&noted, index, Some(&note(NoteKind::Claimed, "mini")));
        prop_assert_eq!(&annotated(&renoted, index, None), &remarked);

        let after = read(&noted);
        prop_assert!(after.tasks[index].our_note.is_some());
        prop_assert_eq!(unchanged_facts(&after), unchanged_facts(&before));
        for (other, (old, new)) in before.tasks.iter().zip(&after.tasks).enumerate() {
            let is_own = other == index || before.tasks[index].steps.contains(&other);
            prop_assert!(is_own || old.status == new.status);
        }
        let changed: Vec<u32> = (1..)
            .zip(text.split('\n').zip(noted.split('\n')))
            .filter(|(_, (old, new))| old != new)
            .map(|(line, _)| line)
            .collect();
        let task = &before.tasks[index];
        let steps = task.steps.iter().map(|&step| before.tasks[step].line);
        let own_lines: Vec<_> = steps.chain([task.line]).collect();
        prop_assert!(changed.contains(&task.line) && changed.iter().all(|it| own_lines.contains(it)));
    }

    #[test]
    fn a_task_in_any_form_takes_each_status_and_no_other_task_changes(
        text in prop_oneof![table(), headings(), file_of_one_task()],
        line_end in select(&["\n", "\r\n"][..]),
        chosen: Index,
        statuses in vec(select(STATUSES), 1..4),
        reason in line(),
    ) {
        let mut text = text.replace('\n', line_end);
        let first = read(&text);
        let whole: Vec<_> = (0..first.tasks.len()).filter(|&at| !first.tasks[at].is_part).collect();
        let index = *chosen.get(&whole);
        let is_own = |at: usize| at == index || first.tasks[index].steps.contains(&at);
        for status in statuses {
            let kind = match status {
                Status::Waiting => Some(NoteKind::NeedsYou),
                Status::Cancelled => Some(NoteKind::Closed),
                _ => None,
            };
            let change = Change::new(status, kind.map(|kind| note(kind, &reason)));
            text = read(&text).with_changes(&text, &[(index, change.clone())]).unwrap();

            let after = read(&text);
            let written = after.tasks[index].status;
            let is_closed_as_done = after.is_one_task() && status == Status::Cancelled;
            prop_assert!(written == status || is_closed_as_done && written == Status::Done, "{text}");
            prop_assert_eq!(after.tasks[index].our_note.is_some(), kind.is_some());
            prop_assert_eq!(&after.with_changes(&text, &[(index, change)]).unwrap(), &text);
            prop_assert_eq!(unchanged_facts(&after), unchanged_facts(&first));
            for (at, (old, new)) in first.tasks.iter().zip(&after.tasks).enumerate() {
                prop_assert!(is_own(at) || (old.status, &old.our_note) == (new.status, &new.our_note));
            }
            prop_assert_eq!(first.reread(&text, &Syntax::default()).unwrap(), after);
        }
    }

    #[test]
    fn reading_a_changed_file_again_gives_what_reading_it_afresh_does(
        mut lines in vec(line(), 1..12),
        changes in vec((any::<Index>(), line()), 1..4),
    ) {
        let mut list = read(&lines.concat());
        for (at, line) in changes {
            *at.get_mut(&mut lines) = line;
            list = list.reread(&lines.concat(), &Syntax::default()).unwrap();
            prop_assert_eq!(&list, &read(&lines.concat()));
        }
    }

    #[test]
    fn an_addition_is_one_new_task_that_is_work(text in markdown()) {
        if let Ok(appended) = read(&text).addition(&text, &Syntax::default(), "T-9 new\nits note") {
            let before = read(&text);
            let after = read(&(text + &appended));
            prop_assert_eq!(after.tasks.len(), before.tasks.len() + 1);
            let new = &after.tasks[before.tasks.len()];
            prop_assert_eq!(new.text(), "T-9 new\nits note");
            prop_assert_eq!(&new.not_work, &None);
            prop_assert!(!new.attributes.private);
        }
    }
}
