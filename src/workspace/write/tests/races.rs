//! Edits against writers that really run at the same time.

use std::{
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use super::*;

/// Ticks 150 tasks and closes 50 with a reason, one edit at a time, while `append` is called 1,000
/// times a second.
fn edit_under_appends(mut append: impl FnMut(&Path, &[u8]) + Send) {
    let open = |task| format!("- [ ] task {task}.");
    let closed = |task| {
        if task % 4 == 0 {
            format!("- [-] task {task}. (취소됨)")
        } else {
            format!("- [x] task {task}.")
        }
    };
    let line = |number| format!("appended line {number}\n");
    let mut fixture = Fixture::new(&(0..200).map(|task| open(task) + "\n").collect::<String>());
    let path = fixture.path();
    let finished = AtomicBool::new(false);
    let appended = thread::scope(|scope| {
        let other = scope.spawn(|| {
            let mut count = 0;
            while count < 60_000 && !finished.load(Ordering::Relaxed) {
                append(&path, line(count).as_bytes());
                thread::sleep(Duration::from_micros(900));
                count += 1;
            }
            count
        });
        for task in 0..200 {
            loop {
                // Parsing would take most of the time, and leave the writers fewer chances to meet.
                let list = List {
                    path: fixture.path(),
                    text: fixture.text(),
                    parsed: Default::default(),
                };
                let splices = [splice(&list.text, &open(task), &closed(task))];
                let write = if task % 4 == 0 {
                    Writer::rewrite
                } else {
                    Writer::overwrite
                };
                match write(&mut fixture.writer, &list, &splices).unwrap() {
                    Written::Done => break,
                    Written::Busy { retry_in } => thread::sleep(retry_in),
                    Written::Changed => panic!("an append counted as a change"),
                }
            }
        }
        assert!(
            !other.is_finished(),
            "the edits waited for the appends to end"
        );
        finished.store(true, Ordering::Relaxed);
        other.join().unwrap()
    });
    let expected: String = (0..200)
        .map(|task| closed(task) + "\n")
        .chain((0..appended).map(line))
        .collect();
    assert_eq!(fixture.text(), expected);
}

#[test]
fn no_line_is_lost_or_doubled_by_an_appender_that_reopens_the_file() {
    edit_under_appends(|path, line| appender(path).write_all(line).unwrap());
}

#[test]
fn no_line_is_lost_or_doubled_by_an_appender_that_keeps_it_open() {
    let mut file = None;
    edit_under_appends(|path, line| {
        file.get_or_insert_with(|| appender(path))
            .write_all(line)
            .unwrap()
    });
}

#[test]
fn a_line_that_is_appended_in_two_writes_is_not_split() {
    edit_under_appends(|path, line| {
        for half in line.chunks(9) {
            appender(path).write_all(half).unwrap();
            thread::sleep(Duration::from_micros(200));
        }
    });
}

/// Runs `interfere` after an edit has been worked out and before it is applied.
fn interrupted(new: &str, interfere: impl FnOnce(&Fixture)) -> (Written, String) {
    let mut fixture = Fixture::new("- [ ] task\n");
    let list = fixture.list();
    let (file, edit) = fixture
        .writer
        .prepare(&list, &[splice(&list.text, "task", new)])
        .unwrap()
        .unwrap();
    interfere(&fixture);
    (
        fixture.writer.commit(&file, &list, edit).unwrap(),
        fixture.text(),
    )
}

#[test]
fn a_write_at_the_last_moment_is_kept() {
    let append = |fixture: &Fixture| appender(&fixture.path()).write_all(b"late\n").unwrap();
    assert_eq!(
        interrupted("longer", append),
        (Written::Done, "- [ ] longer\nlate\n".into())
    );
    assert_eq!(
        interrupted("x", append),
        (Written::Changed, "- [ ] task\nlate\n".into())
    );
    let theirs = (Written::Changed, "theirs\n".to_owned());
    assert_eq!(
        interrupted("longer", |fixture| fixture
            .folder
            .write("tasks.md", "theirs\n")),
        theirs
    );
    assert_eq!(
        interrupted("longer", |fixture| fixture
            .folder
            .save_by_rename("tasks.md", "theirs\n")),
        theirs
    );
}
