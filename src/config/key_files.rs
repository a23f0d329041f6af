//! `key_files`: the variables that an agent or a judge's program gets from private files.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    secret::{Variable, read_file},
    values::expand_home,
};

/// The path of the file that holds each variable's value, on the machine where the program runs.
#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "BTreeMap<Variable, String>")]
pub struct KeyFiles(BTreeMap<Variable, String>);

impl TryFrom<BTreeMap<Variable, String>> for KeyFiles {
    type Error = &'static str;

    fn try_from(files: BTreeMap<Variable, String>) -> Result<Self, Self::Error> {
        // This also refuses a key that has been pasted in place of its path.
        let is_path = |path: &String| path.starts_with('/') || path.starts_with("~/");
        if !files.values().all(is_path) {
            return Err("expected the path of the key's file, beginning with `/` or `~/`");
        }
        Ok(Self(files))
    }
}

impl KeyFiles {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each variable's name, with its file's path as the config gives it.
    pub fn iter(&self) -> impl Iterator<Item = (&str, &str)> {
        let files = self.0.iter();
        files.map(|(variable, path)| (variable.name(), path.as_str()))
    }

    /// Reads the files on this machine, and gives each variable's name and value.
    pub fn read(&self) -> Result<Vec<(&str, String)>, String> {
        let keys = self.iter().map(|(name, path)| {
            let place = format!("the file that `key_files` names for {name}");
            Ok((name, read_file(expand_home(path).as_ref(), &place)?))
        });
        keys.collect()
    }
}
