//! Each test builds a state that a crash can leave, and hands it to a new writer.

use super::*;

const OLD: &str = "- [ ] 하나\n- [ ] two\n";
const LONGER: &str = "- [-] 하나 (why)\n- [ ] two\n";
const APPENDED: &str = "- [ ] appended later\n";

fn edit(old: &str, new: &str) -> ByteEdit {
    ByteEdit::between(old.into(), new.into())
}

fn crashed(edit: ByteEdit, left: &[u8]) -> Fixture {
    let fixture = Fixture::new("");
    fixture
        .writer
        .journal
        .begin(&PendingEdit {
            path: fixture.path(),
            name: "tasks.md".into(),
            edit,
        })
        .unwrap();
    fixture.folder.write("tasks.md", left);
    fixture
}

#[track_caller]
fn recovered(edit: ByteEdit, left: &[u8]) -> String {
    let mut fixture = crashed(edit, left);
    assert_eq!(fixture.writer.recover().unwrap(), []);
    assert!(fixture.writer.journal.pending().unwrap().is_none());
    fixture.text()
}

#[test]
fn a_write_torn_at_any_byte_is_completed_and_later_lines_are_kept() {
    for (old, new) in [(OLD, LONGER), (LONGER, OLD)] {
        let ByteEdit {
            before,
            after,
            slack,
            ..
        } = edit(old, new);
        for tear in 4..=before.len() {
            let torn = [&after[..tear], &before[tear..]].concat();
            assert_eq!(recovered(edit(old, new), &torn), new);
            let whole = format!("{new}{}{APPENDED}", "\n".repeat(slack));
            assert_eq!(
                recovered(edit(old, new), &[&torn, APPENDED.as_bytes()].concat()),
                whole
            );
        }
    }
}

#[test]
fn a_power_cut_that_kept_the_shifted_text_but_not_the_new_length_is_repaired() {
    assert_eq!(
        recovered(edit(OLD, LONGER), &LONGER.as_bytes()[..OLD.len()]),
        LONGER
    );
}

#[test]
fn padding_that_was_never_used_does_not_stay() {
    assert_eq!(
        recovered(edit(OLD, LONGER), &edit(OLD, LONGER).before),
        LONGER
    );
}

#[test]
fn a_file_that_is_whole_is_left_as_it_is() {
    for (old, new) in [(OLD, LONGER), (LONGER, OLD)] {
        for whole in [
            old.to_owned(),
            new.to_owned(),
            format!("{old}{APPENDED}"),
            format!("{new}{APPENDED}"),
        ] {
            assert_eq!(recovered(edit(old, new), whole.as_bytes()), whole);
        }
    }
}

#[test]
fn a_torn_file_that_was_edited_since_is_left_alone_and_its_copy_named_once() {
    let theirs = "- [ ] typed above\n- [-] 하나 (w two\n";
    let mut fixture = crashed(edit(OLD, LONGER), theirs.as_bytes());
    // A write that comes before `recover` must not lose the record.
    fixture.writer.append(&fixture.path(), APPENDED).unwrap();
    let reports = fixture.writer.recover().unwrap();
    assert!(
        reports[0]
            .message
            .contains(fixture.folder.path("recovery/torn").to_str().unwrap())
    );
    assert_eq!(
        (fixture.text(), fixture.copies("torn")),
        (format!("{theirs}{APPENDED}"), vec![OLD.to_owned()])
    );
    assert_eq!(fixture.writer.recover().unwrap(), []);
}

#[test]
fn nothing_is_written_without_a_recovery_copy() {
    let mut fixture = Fixture::new(OLD);
    fixture.folder.write("recovery/draft/obstacle", "");
    assert!(matches!(
        fixture
            .writer
            .rewrite(&fixture.list(), &[splice(OLD, "two", "three")]),
        Err(Error::Write { .. })
    ));
    assert_eq!(fixture.text(), OLD);
}
