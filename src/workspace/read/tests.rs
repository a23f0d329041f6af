//! Tests which files the reader finds, and when it reads them again.

use std::{fs::File, os::unix::fs::symlink, time::Duration};

use super::{super::testing::Folder, *};

fn read(folder: &Folder, tasks: &[&str], decisions: &[&str]) -> Arc<Contents> {
    let entries = |entries: &[&str]| entries.iter().map(ToString::to_string).collect();
    Reader::new(Layout {
        tasks: entries(tasks),
        decisions: entries(decisions),
        ..folder.layout()
    })
    .read()
}

fn lists(contents: &Contents) -> Vec<&str> {
    contents
        .lists
        .iter()
        .map(|list| &*list.parsed.file)
        .collect()
}

fn decisions(contents: &Contents) -> Vec<&str> {
    contents
        .decisions
        .iter()
        .map(|record| &*record.file)
        .collect()
}

fn problems(contents: &Contents) -> Vec<String> {
    contents
        .unreadable
        .iter()
        .map(ToString::to_string)
        .collect()
}

/// Reads once the stamps are old enough to be trusted, so that the next read relies on them.
fn settled(reader: &mut Reader) -> Arc<Contents> {
    std::thread::sleep(Duration::from_millis(70));
    reader.read()
}

#[test]
fn plain_names_are_found_in_any_case_and_either_form_of_hangul() {
    let decomposed = "\u{1112}\u{1161}\u{11af}.md";
    let folder = Folder::with(&["TASKS.md", "Done.MD", "Decision-Log/a.md", decomposed]);
    let contents = read(
        &folder,
        &["tasks.md", "할.md", "absent.md", "none/*.md"],
        &["decision-log"],
    );
    assert_eq!(lists(&contents), ["TASKS.md", decomposed]);
    assert_eq!(
        (contents.archives.len(), decisions(&contents)),
        (1, vec!["Decision-Log/a.md"])
    );
    assert_eq!(contents.missing, ["absent.md", "none/*.md"]);
    assert!(contents.unreadable.is_empty());
}

#[test]
fn globs_match_in_order_and_leave_out_hidden_and_build_folders_unless_named() {
    let wanted = ["a/deep/TASKS.md", "b/tasks.md", "tasks.md"];
    let others = [
        ".git/tasks.md",
        "target/tasks.md",
        "a/node_modules/x/tasks.md",
        ".kiro/specs/x/tasks.md",
    ];
    let folder = Folder::with(
        &[
            &wanted[..],
            &others,
            &["b/tasks.md~", "b/.#tasks.md", "[old] list.md"],
        ]
        .concat(),
    );
    assert_eq!(lists(&read(&folder, &["**/tasks.md"], &[])), wanted);
    assert_eq!(lists(&read(&folder, &["*/tasks.md"], &[])), ["b/tasks.md"]);
    assert_eq!(lists(&read(&folder, &["b/*"], &[])), ["b/tasks.md"]);
    assert_eq!(
        lists(&read(&folder, &["[old] list.md"], &[])),
        ["[old] list.md"]
    );
    for named in [".kiro/specs/*/tasks.md", "**/.kiro/**/tasks.md"] {
        assert_eq!(
            lists(&read(&folder, &[named], &[])),
            [".kiro/specs/x/tasks.md"]
        );
    }
}

#[test]
fn a_decision_folder_gives_its_text_files_at_any_depth() {
    let wanted = ["x/log/a.md", "x/log/b.TXT", "x/log/target/c.markdown"];
    let others = [
        "x/log/.a.md.swp",
        "x/log/a.md~",
        "x/log/#a.md#",
        "x/log/.trash/d.md",
        "x/log/e.png",
    ];
    let folder = Folder::with(&[&wanted[..], &others].concat());
    symlink(".", folder.path("x/log/loop")).unwrap();
    for entry in [
        "x/log",
        "./x/log/",
        "*/log",
        folder.path("x/log").to_str().unwrap(),
    ] {
        let contents = read(&folder, &[], &[entry]);
        assert_eq!(
            (decisions(&contents), problems(&contents)),
            (wanted.to_vec(), vec![]),
            "{entry}"
        );
    }
}

#[test]
fn no_file_is_read_twice_and_naming_it_exactly_decides_what_it_is() {
    let folder = Folder::with(&["tasks.md", "done.md", "choices.md"]);
    symlink("tasks.md", folder.path("alias.md")).unwrap();
    let contents = read(
        &folder,
        &["*.md", "tasks.md", "TASKS.md"],
        &[".", "choices.md"],
    );
    assert_eq!(
        (lists(&contents), contents.archives.len()),
        (vec!["tasks.md"], 1)
    );
    assert_eq!(decisions(&contents), ["choices.md"]);
    assert!(contents.missing.is_empty());
}

#[test]
fn only_what_changed_is_parsed_again() {
    let folder = Folder::with(&["tasks.md", "decision-log/a.md"]);
    let mut reader = Reader::new(folder.layout());
    let first = reader.read();
    folder.save_by_rename("tasks.md", &folder.text("tasks.md"));
    assert!(Arc::ptr_eq(&first, &reader.read()));
    assert!(Arc::ptr_eq(&first, &settled(&mut reader)));
    folder.write("tasks.md", "- [ ] another\n");
    let second = reader.read();
    assert_eq!(second.lists[0].text, "- [ ] another\n");
    assert!(Arc::ptr_eq(&first.decisions[0], &second.decisions[0]));
}

#[test]
fn an_edit_that_keeps_size_and_modification_time_is_seen() {
    let folder = Folder::with(&["tasks.md"]);
    let mut reader = Reader::new(folder.layout());
    for round in 0..200 {
        let text = format!("- [ ] round {round:03}\n");
        folder.write("tasks.md", &text);
        File::open(folder.path("tasks.md"))
            .unwrap()
            .set_modified(std::time::UNIX_EPOCH)
            .unwrap();
        let contents = if round % 100 == 0 {
            settled(&mut reader)
        } else {
            reader.read()
        };
        assert_eq!(contents.lists[0].text, text);
    }
}

#[test]
fn files_that_come_and_go_are_seen() {
    let folder = Folder::with(&["tasks.md", "decision-log/old/a.md"]);
    let mut reader = Reader::new(folder.layout());
    settled(&mut reader);
    folder.write("decision-log/old/b.md", "# Colour\n\nUse green.\n");
    assert_eq!(
        decisions(&settled(&mut reader)),
        ["decision-log/old/a.md", "decision-log/old/b.md"]
    );
    fs::remove_file(folder.path("decision-log/old/a.md")).unwrap();
    assert_eq!(decisions(&settled(&mut reader)), ["decision-log/old/b.md"]);
    fs::remove_file(folder.path("tasks.md")).unwrap();
    assert_eq!(reader.read().missing, ["tasks.md"]);
}

#[test]
fn a_file_that_cannot_be_read_whole_is_named_and_the_rest_are_read() {
    let folder = Folder::with(&["tasks.md", "log/fine.md"]);
    folder.write("log/cp949.md", b"# ok\n\xb0\xe1\xc1\xa4\n");
    folder.write("log/utf16.md", b"#\0 \0a\0");
    File::create(folder.path("log/huge.md"))
        .unwrap()
        .set_len(1 << 36)
        .unwrap();
    symlink("nowhere", folder.path("log/link.md")).unwrap();
    let contents = read(&folder, &["tasks.md", "log", "[a.md"], &["log"]);
    assert_eq!(
        (lists(&contents), decisions(&contents)),
        (vec!["tasks.md"], vec!["log/fine.md"])
    );
    let starts = [
        "[a.md: unclosed character class",
        "log: is not a regular file",
        "log/link.md: is a link to nothing",
        "log/cp949.md:2: is not UTF-8; save it as UTF-8, or convert it with `iconv",
        "log/huge.md: cannot be read: it is over",
        "log/utf16.md:1: has a NUL byte",
    ];
    assert_eq!(contents.unreadable.len(), starts.len());
    for (problem, start) in problems(&contents).iter().zip(starts) {
        assert!(problem.starts_with(start), "{problem}");
    }
}

#[test]
fn conflict_markers_are_reported_in_every_kind_of_file() {
    let folder = Folder::with(&[]);
    let files = ["tasks.md", "done.md", "decision-log/a.md"];
    for file in files {
        folder.write(
            file,
            "# Title\n<<<<<<< HEAD\n- [x] ours\n=======\n- [x] theirs\n>>>>>>> main\n",
        );
    }
    folder.write(
        "decision-log/b.md",
        "# Merging\n\nLook for this:\n\n```\n<<<<<<< HEAD\n```\n",
    );
    let contents = Reader::new(folder.layout()).read();
    assert_eq!(
        problems(&contents),
        files.map(|file| format!("{file}:2: has merge conflict markers; resolve the conflict"))
    );
    assert_eq!(
        (contents.archives.len(), decisions(&contents)),
        (0, vec!["decision-log/b.md"])
    );
}
