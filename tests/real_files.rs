//! Reads public task files and decision logs, which are kept outside the repository.

#![allow(
    clippy::unwrap_used,
    reason = "a test fails by panicking, and so do its helpers"
)]

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use autopilot::{
    markdown::{Splice, Syntax, TaskFile, parse_decisions, parse_tasks},
    model::{Note, NoteKind, RecordKind, Status, estimate_tokens},
};
use serde::Deserialize;
use walkdir::WalkDir;

/// The lines at which another CommonMark parser finds list checkboxes.
#[derive(Deserialize)]
struct Boxes {
    open: Vec<u32>,
    done: Vec<u32>,
}

fn corpus() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/real-files")
}

fn read(name: &str, text: &str) -> TaskFile {
    parse_tasks(&name.into(), text, &Syntax::default()).unwrap()
}

/// The name, the text and the expected checkboxes of each task file.
fn task_files() -> Vec<(String, String, Boxes)> {
    let index = fs::read_to_string(corpus().join("checkbox-lines.json"))
        .expect("../shared/real-files is missing");
    let files: BTreeMap<String, Boxes> = serde_json::from_str(&index).unwrap();
    assert!(!files.is_empty());
    let text = |name: &str| fs::read_to_string(corpus().join("tasks").join(name)).unwrap();
    files
        .into_iter()
        .map(|(name, boxes)| (name.clone(), text(&name), boxes))
        .collect()
}

#[test]
#[ignore = "needs ../shared"]
fn every_box_that_another_parser_finds_is_a_task() {
    for (name, text, boxes) in task_files() {
        let statuses: BTreeMap<_, _> = read(&name, &text)
            .tasks
            .iter()
            .map(|task| (task.line, task.status))
            .collect();
        for line in boxes.open {
            assert!(
                statuses.get(&line).is_some_and(|status| status.is_open()),
                "{name}:{line}"
            );
        }
        for line in boxes.done {
            assert_eq!(statuses.get(&line), Some(&Status::Done), "{name}:{line}");
        }
    }
}

#[test]
#[ignore = "needs ../shared"]
fn templates_and_checklists_hold_no_work() {
    for (name, text, _) in task_files()
        .into_iter()
        .filter(|(name, ..)| name.contains("template"))
    {
        assert!(
            read(&name, &text)
                .tasks
                .iter()
                .all(|task| task.not_work.is_some()),
            "{name}"
        );
    }
}

#[test]
#[ignore = "needs ../shared"]
fn a_note_on_every_task_changes_no_reading_and_comes_off_again() {
    let note = Note {
        kind: NoteKind::NeedsYou,
        date: "2027-01-02".parse().unwrap(),
        text: "HOLD (T-1) `x".into(),
    };
    for (name, text, _) in task_files() {
        let annotate_all = |text: &str, note| {
            let list = read(&name, text);
            let splices: Vec<_> = (0..list.tasks.len())
                .filter_map(|index| list.annotate(text, index, note))
                .collect();
            Splice::apply_all(&splices, text).unwrap()
        };
        let noted = annotate_all(&text, Some(&note));
        for (old, new) in read(&name, &text)
            .tasks
            .iter()
            .zip(&read(&name, &noted).tasks)
        {
            assert!(new.our_note.is_some(), "{name}:{}", old.line);
            assert_eq!(
                (old.text(), old.revision, &old.attributes),
                (new.text(), new.revision, &new.attributes)
            );
            assert_eq!((old.status, &old.not_work), (new.status, &new.not_work));
        }
        assert_eq!(annotate_all(&noted, None), text, "{name}");
    }
}

#[test]
#[ignore = "needs ../shared"]
fn every_decision_file_gives_records_that_fit_a_page() {
    let entries = WalkDir::new(corpus().join("decisions"))
        .into_iter()
        .map(Result::unwrap);
    for entry in entries.filter(|entry| entry.file_type().is_file()) {
        let name = entry.file_name().to_str().unwrap();
        let text = fs::read_to_string(entry.path()).unwrap();
        let records = parse_decisions(&name.into(), &text).unwrap();
        let is_companion = ["README", "index", "template", "sample"]
            .iter()
            .any(|word| name.contains(word));
        let kind = if is_companion {
            RecordKind::Note
        } else {
            RecordKind::Decision
        };
        assert!(
            !records.is_empty() && records.iter().all(|record| record.kind == kind),
            "{name}"
        );
        assert!(
            records
                .iter()
                .all(|record| estimate_tokens(&record.text) <= 1200),
            "{name}"
        );
        if name == "decisions.md" {
            assert!(records.len() > 1 && records.iter().all(|record| record.date.is_some()));
        }
    }
}
