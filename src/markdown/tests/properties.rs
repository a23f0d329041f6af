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
        prop_assert_eq!(read(&remarked).mark(&remarked, index, status), None);

        let noted = annotated(&remarked, index, Some(&note(NoteKind::NeedsYou, &reason)));
        let renoted = annotated(&noted, index, Some(&note(NoteKind::Claimed, "mini")));
        prop_assert_eq!(&annotated(&renoted, index, None), &remarked);

        let after = read(&noted);
        prop_assert!(after.tasks[index].our_note.is_some());
        prop_assert_eq!(unchanged_facts(&after), unchanged_facts(&before));
        for (other, (old, new)) in before.tasks.iter().zip(&after.tasks).enumerate() {
            prop_assert!(other == index || old.status == new.status);
        }
        let changed: Vec<u32> = (1..)
            .zip(text.split('\n').zip(noted.split('\n')))
            .filter(|(_, (old, new))| old != new)
            .map(|(line, _)| line)
            .collect();
        prop_assert_eq!(changed, [before.tasks[index].line]);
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
