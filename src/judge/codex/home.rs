//! A home folder for one call of Codex. It has the user's login, and none of their instructions.

use std::{
    env, fs, io,
    os::unix::fs::symlink,
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use walkdir::WalkDir;

use crate::agent;

pub(super) const VARIABLE: &str = "CODEX_HOME";

/// The login, the lock that guards its renewal, and the user's variables for Codex. They are linked
/// and never copied: a refresh token works once, so a renewal in a copy would log the user out.
const SHARED_FILES: [&str; 3] = ["auth.json", "auth.lock", ".env"];

/// The user's own home folder for Codex, if there is one.
pub(super) fn of_user() -> Option<PathBuf> {
    let chosen = env::var_os(VARIABLE).filter(|folder| !folder.is_empty());
    let usual = || Some(env::home_dir()?.join(".codex"));
    let folder = chosen.map(PathBuf::from).or_else(usual)?;
    folder.canonicalize().ok()
}

pub(super) struct PrivateHome(TempDir);

impl PrivateHome {
    pub fn new(folder: TempDir, users_home: Option<PathBuf>) -> io::Result<Self> {
        if let Some(users_home) = users_home {
            for name in SHARED_FILES {
                symlink(users_home.join(name), folder.path().join(name))?;
            }
        }
        Ok(Self(folder))
    }

    pub fn path(&self) -> &Path {
        self.0.path()
    }

    /// Writes a file for an argument to name, and returns its path.
    pub fn write(&self, name: &str, text: &str) -> io::Result<PathBuf> {
        let path = self.path().join(name);
        fs::write(&path, text)?;
        Ok(path)
    }

    /// The tools that the model called, by the record of its session. `None` if there is no record.
    pub fn tool_calls(&self) -> Option<Vec<String>> {
        let lines = agent::events(&text_under(&self.path().join("sessions")));
        let items: Vec<_> = lines
            .iter()
            .filter(|line| line["type"] == "response_item")
            .map(|line| &line["payload"])
            .collect();
        let calls = items.iter().filter_map(|item| {
            let kind = item["type"]
                .as_str()
                .filter(|kind| kind.ends_with("_call"))?;
            Some(item["name"].as_str().unwrap_or(kind).to_owned())
        });
        (!items.is_empty()).then(|| calls.collect())
    }
}

/// The text of all the files in a folder, at any depth.
fn text_under(folder: &Path) -> String {
    let entries = WalkDir::new(folder).into_iter().flatten();
    let texts = entries.filter_map(|entry| fs::read_to_string(entry.path()).ok());
    texts.map(|text| text + "\n").collect()
}
