//! Tests edits of a file that nobody else is writing at that moment.

mod crashes;
mod races;

use std::{
    fs::File,
    os::unix::fs::{MetadataExt, symlink},
    sync::Arc,
    time::UNIX_EPOCH,
};

use proptest::{prelude::*, test_runner::RngSeed};

use super::*;
use crate::workspace::{Reader, testing::Folder};

const TEXT: &str = "\u{feff}# 할 일\r\n- [ ] first\r\n- [ ] 둘째\r\n- [ ] last";

struct Fixture {
    folder: Folder,
    writer: Writer,
}

impl Fixture {
    /// A task file that was last written long ago.
    fn new(text: &str) -> Self {
        let folder = Folder::with(&[]);
        let fixture = Self {
            writer: Writer::new(folder.path("recovery")),
            folder,
        };
        fixture.folder.write("tasks.md", text);
        fixture.backdate();
        fixture
    }

    fn backdate(&self) {
        File::open(self.path())
            .unwrap()
            .set_modified(UNIX_EPOCH)
            .unwrap();
    }

    fn path(&self) -> PathBuf {
        self.folder.path("tasks.md")
    }

    fn text(&self) -> String {
        self.folder.text("tasks.md")
    }

    fn list(&self) -> Arc<List> {
        Reader::new(self.folder.layout()).read().lists[0].clone()
    }

    fn rewrite(&mut self, old: &str, new: &str) -> Written {
        let list = self.list();
        self.writer
            .rewrite(&list, &[splice(&list.text, old, new)])
            .unwrap()
    }

    fn copies(&self, folder: &str) -> Vec<String> {
        let copies = fs::read_dir(self.folder.path("recovery").join(folder)).unwrap();
        let mut paths: Vec<_> = copies.map(|entry| entry.unwrap().path()).collect();
        paths.sort();
        paths
            .iter()
            .map(|path| fs::read_to_string(path).unwrap())
            .collect()
    }
}

fn splice(text: &str, old: &str, new: &str) -> Splice {
    let start = text.find(old).unwrap();
    Splice {
        range: start..start + old.len(),
        text: new.into(),
    }
}

fn appender(path: &Path) -> File {
    File::options().append(true).open(path).unwrap()
}

#[test]
fn edits_keep_the_link_the_inode_and_the_permissions() {
    let mut fixture = Fixture::new(TEXT);
    let real = fixture.folder.path("real.md");
    fs::rename(fixture.path(), &real).unwrap();
    symlink("real.md", fixture.path()).unwrap();
    fs::set_permissions(&real, Permissions::from_mode(0o640)).unwrap();
    let facts = || {
        fs::metadata(&real)
            .map(|file| (file.ino(), file.mode()))
            .unwrap()
    };
    let before = facts();
    assert_eq!(
        fixture
            .writer
            .overwrite(&fixture.list(), &[splice(TEXT, "[ ]", "[x]")])
            .unwrap(),
        Written::Done
    );
    // None of these is `Busy`, since the writer does not wait for its own writes.
    fixture
        .writer
        .append(&fixture.path(), "- [ ] new\r\n")
        .unwrap();
    assert_eq!(fixture.rewrite("둘째", "둘째 (note)"), Written::Done);
    assert_eq!(fixture.rewrite("first", "1"), Written::Done);
    assert_eq!(
        fixture.text(),
        "\u{feff}# 할 일\r\n- [x] 1\r\n- [ ] 둘째 (note)\r\n- [ ] last\r\n- [ ] new\r\n"
    );
    assert!(fixture.path().is_symlink());
    assert_eq!(facts(), before);
}

#[test]
fn a_file_that_was_edited_replaced_emptied_or_removed_is_left_alone() {
    let changes: [fn(&Folder); 4] = [
        |folder| folder.write("tasks.md", TEXT.replace("last", "LAST")),
        |folder| folder.save_by_rename("tasks.md", &format!("- [ ] above\n{TEXT}")),
        |folder| folder.write("tasks.md", ""),
        |folder| fs::remove_file(folder.path("tasks.md")).unwrap(),
    ];
    for change in changes {
        let mut fixture = Fixture::new(TEXT);
        let list = fixture.list();
        change(&fixture.folder);
        let theirs = fs::read(fixture.path()).ok();
        assert_eq!(
            fixture
                .writer
                .overwrite(&list, &[splice(TEXT, "[ ]", "[x]")])
                .unwrap(),
            Written::Changed
        );
        assert_eq!(
            fixture
                .writer
                .rewrite(&list, &[splice(TEXT, "first", "1")])
                .unwrap(),
            Written::Changed
        );
        assert_eq!(fs::read(fixture.path()).ok(), theirs);
    }
}

#[test]
fn text_appended_since_the_read_is_kept_and_never_split() {
    let mut fixture = Fixture::new(TEXT);
    let list = fixture.list();
    appender(&fixture.path()).write_all(b" word\n").unwrap();
    fixture.backdate();
    assert_eq!(
        fixture
            .writer
            .rewrite(&list, &[splice(TEXT, "last", "last (note)")])
            .unwrap(),
        Written::Changed
    );
    assert_eq!(
        fixture
            .writer
            .overwrite(&list, &[splice(TEXT, "[ ]", "[x]")])
            .unwrap(),
        Written::Done
    );
    assert_eq!(fixture.text(), TEXT.replacen("[ ]", "[x]", 1) + " word\n");
}

#[test]
fn a_rewrite_waits_for_a_file_that_someone_has_just_written() {
    let mut fixture = Fixture::new(TEXT);
    let soon = std::time::SystemTime::now() + Duration::from_secs(600);
    File::open(fixture.path())
        .unwrap()
        .set_modified(soon)
        .unwrap();
    let Written::Busy { retry_in } = fixture.rewrite("first", "1") else {
        panic!("it did not wait")
    };
    assert_eq!(fixture.text(), TEXT);
    std::thread::sleep(retry_in);
    assert_eq!(fixture.rewrite("first", "1"), Written::Done);
}

#[test]
fn splices_that_do_not_fit_and_conflicted_lists_are_refused() {
    let mut fixture = Fixture::new(TEXT);
    let list = fixture.list();
    let at = |range| Splice {
        range,
        text: "x".into(),
    };
    for splices in [vec![at(1..2)], vec![at(0..999)], vec![at(0..4), at(3..5)]] {
        assert!(matches!(
            fixture.writer.rewrite(&list, &splices),
            Err(Error::BadEdit(_))
        ));
    }
    assert!(matches!(
        fixture.writer.overwrite(&list, &[at(3..5)]),
        Err(Error::BadEdit(_))
    ));
    assert_eq!(fixture.text(), TEXT);
    fixture.folder.write(
        "tasks.md",
        "<<<<<<< HEAD\n- [ ] a\n=======\n- [ ] b\n>>>>>>> main\n",
    );
    assert!(matches!(
        fixture.writer.overwrite(&fixture.list(), &[at(16..17)]),
        Err(Error::Refused(_))
    ));
}

#[test]
fn only_the_latest_recovery_copies_are_kept() {
    let mut fixture = Fixture::new("- [ ] 0\n");
    for round in 0..journal::MAX_COPIES + 3 {
        assert_eq!(
            fixture.rewrite(&format!("{round}\n"), &format!("{}\n", round + 1)),
            Written::Done
        );
    }
    let expected: Vec<_> = (3..journal::MAX_COPIES + 3)
        .map(|round| format!("- [ ] {round}\n"))
        .collect();
    assert_eq!(fixture.copies("copies"), expected);
}

#[test]
fn append_makes_the_file_and_leaves_other_encodings_alone() {
    let mut fixture = Fixture::new("a\0");
    fixture
        .writer
        .append(&fixture.folder.path("new/tasks.md"), "- [ ] a\n")
        .unwrap();
    assert_eq!(fixture.folder.text("new/tasks.md"), "- [ ] a\n");
    assert!(matches!(
        fixture.writer.append(&fixture.path(), "- [ ] a\n"),
        Err(Error::Refused(_))
    ));
    assert_eq!(fixture.text(), "a\0");
}

#[test]
fn create_never_replaces_a_file_and_leaves_no_draft() {
    let mut fixture = Fixture::new("");
    let path = fixture.folder.path("log/2026/결정.md");
    fixture.writer.create(&path, "first").unwrap();
    assert!(matches!(
        fixture.writer.create(&path, "second"),
        Err(Error::Exists(_))
    ));
    assert_eq!(fs::read_to_string(&path).unwrap(), "first");
    assert_eq!(fs::read_dir(path.parent().unwrap()).unwrap().count(), 1);
    assert_eq!(
        fs::metadata(&path).unwrap().mode(),
        fs::metadata(fixture.path()).unwrap().mode()
    );
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 48,
        rng_seed: RngSeed::Fixed(1),
        ..ProptestConfig::default()
    })]

    #[test]
    fn a_rewrite_changes_its_splices_and_no_other_byte(
        parts in prop::collection::vec(
            ("[a가\r\n]{1,6}", "[b나\n]{0,6}", "[c다\n]{0,6}"),
            1..6,
        ),
    ) {
        let mut text = String::new();
        let mut expected = String::new();
        let mut splices = Vec::new();
        for (kept, old, new) in parts {
            text += &kept;
            let range = text.len()..text.len() + old.len();
            splices.insert(0, Splice { range, text: new.clone() });
            text += &old;
            expected += &(kept + &new);
        }
        let mut fixture = Fixture::new(&text);
        prop_assert_eq!(fixture.writer.rewrite(&fixture.list(), &splices).unwrap(), Written::Done);
        prop_assert_eq!(fixture.text(), expected);
        prop_assert_eq!(fixture.copies("copies"), [text]);
    }
}
