//! A scratch workspace for this module's tests.

use std::{fs, path::PathBuf};

use super::Layout;

pub struct Folder(tempfile::TempDir);

impl Folder {
    /// A folder in which each of `files` holds one task.
    pub fn with(files: &[&str]) -> Self {
        let folder = Self(tempfile::tempdir().unwrap());
        for file in files {
            folder.write(file, "# Colour\n\n- [x] Use dark blue\n");
        }
        folder
    }

    pub fn layout(&self) -> Layout {
        Layout {
            root: self.0.path().canonicalize().unwrap(),
            tasks: vec!["tasks.md".into()],
            archives: vec!["done.md".into()],
            decisions: vec!["decision-log".into()],
            syntax: Default::default(),
        }
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.layout().root.join(name)
    }

    pub fn text(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        fs::write(self.path(name), bytes).unwrap();
    }

    pub fn save_by_rename(&self, name: &str, text: &str) {
        self.write(".saving", text);
        fs::rename(self.path(".saving"), self.path(name)).unwrap();
    }
}
