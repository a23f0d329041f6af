//! Follows whether the files that commit records name may still be shown. A file can become private
//! or ignored long after its commit, and without any ref changing.

use std::{
    collections::{BTreeMap, BTreeSet},
    env,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
};

use serde::{Deserialize, Serialize};

use super::{Branches, Repository, Result};
use crate::model::{Digest, text::excerpt};

/// Git compares every file with every path that it is given, so beyond this it is given none.
const MOST_PATHSPECS: usize = 200;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NamedFiles {
    files: BTreeMap<String, NamedFile>,
    /// The user's ignore file for all repositories.
    global_ignore_file: PathBuf,
    /// The stamp of every ignore file that bears on these files.
    ignore_stamp: Digest,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
struct NamedFile {
    /// Its stamp in the work tree, from before git was asked about it.
    stamp: Digest,
    is_showable: bool,
}

impl NamedFiles {
    /// Names those of a commit's `files` that may be shown, and counts the rest of its `total`.
    pub fn describe(&self, files: &[String], total: usize) -> String {
        let is_showable =
            |name: &&String| self.files.get(*name).is_some_and(|file| file.is_showable);
        let named = files.iter().filter(is_showable);
        let named: Vec<_> = named.map(|name| excerpt(name, 100)).collect();
        match total.saturating_sub(named.len()) {
            rest if rest == 0 || named.is_empty() => named.join(", "),
            rest => format!("{} and {rest} more", named.join(", ")),
        }
    }

    /// The files about which git must be asked again. This does not start git.
    pub fn outdated(&self, repository: &Repository) -> Vec<String> {
        let have_rules_changed = self.ignore_stamp != self.stamp_ignore_files(repository);
        self.files
            .iter()
            .filter(|(name, file)| {
                have_rules_changed || file.stamp != stamp(&repository.top.join(name))
            })
            .map(|(name, _)| name.clone())
            .collect()
    }

    /// Forgets what git said of these files, so that they are not named until it is asked again.
    pub fn forget(&mut self, names: &[String]) {
        for name in names {
            if let Some(file) = self.files.get_mut(name) {
                file.stamp = Digest::default();
                file.is_showable = false;
            }
        }
    }

    fn stamp_ignore_files(&self, repository: &Repository) -> Digest {
        let folders: BTreeSet<_> = self
            .files
            .keys()
            .flat_map(|name| Path::new(name).ancestors().skip(1))
            .collect();
        let mut paths = vec![
            self.global_ignore_file.clone(),
            repository.common_dir.join("info/exclude"),
        ];
        for folder in folders {
            paths.push(repository.top.join(folder).join(".gitignore"));
        }
        // Absent files are left out, so that a new folder alone does not change the stamp.
        paths.retain(|path| path.exists());
        Digest::of(paths.iter().map(|path| stamp(path).to_bytes()))
    }
}

/// A digest that changes whenever the file does.
fn stamp(path: &Path) -> Digest {
    let facts = path.metadata().map(|file| {
        let changed = (file.ctime(), file.ctime_nsec());
        format!("{} {} {changed:?}", file.ino(), file.len())
    });
    Digest::of([facts.unwrap_or_default()])
}

impl Repository {
    /// Finds out which of these files may be shown at the `tips`. Git is asked only about
    /// those that are new or have changed since the `last` answer, which was for those branches.
    pub(super) async fn named_files(
        &self,
        names: BTreeSet<String>,
        tips: &[&str],
        last: Option<(&NamedFiles, &Branches)>,
    ) -> NamedFiles {
        let mut named = NamedFiles::default();
        for name in names {
            let file = NamedFile {
                stamp: stamp(&self.top.join(&name)),
                is_showable: false,
            };
            named.files.insert(name, file);
        }
        if named.files.is_empty() {
            return named;
        }
        named.global_ignore_file = self.global_ignore_file().await;
        named.ignore_stamp = named.stamp_ignore_files(self);

        let mut known = BTreeMap::new();
        if let Some((last, branches)) = last
            && last.ignore_stamp == named.ignore_stamp
        {
            known = self
                .unchanged_by_commits(last, &branches.main_tips(), tips)
                .await
                .unwrap_or_default();
        }
        known.retain(|name, known| {
            named
                .files
                .get(name)
                .is_some_and(|file| file.stamp == known.stamp)
        });
        let unknown = named.files.keys().filter(|&name| !known.contains_key(name));
        let showable = self.showable_among(unknown.cloned().collect(), tips).await;
        for (name, file) in &mut named.files {
            file.is_showable = match known.get(name) {
                Some(known) => known.is_showable,
                None => showable.contains(name),
            };
        }
        named
    }

    /// What the `last` answer says of the files that are the same at the `tips` as at the `last_tips`.
    async fn unchanged_by_commits(
        &self,
        last: &NamedFiles,
        last_tips: &[&str],
        tips: &[&str],
    ) -> Result<BTreeMap<String, NamedFile>> {
        if last_tips.len() != tips.len() {
            return Ok(BTreeMap::new());
        }
        let mut files = last.files.clone();
        for (then, now) in last_tips.iter().zip(tips) {
            if then != now {
                for name in self.differing(then, now).await? {
                    files.remove(&name);
                }
            }
        }
        Ok(files)
    }

    async fn global_ignore_file(&self) -> PathBuf {
        let folder = env::var("XDG_CONFIG_HOME").unwrap_or_else(|_| "~/.config".into());
        let setting = self
            .git("config --path --default")
            .args([&format!("{folder}/git/ignore"), "core.excludesFile"]);
        setting
            .text()
            .await
            .map(|path| self.top.join(path))
            .unwrap_or_default()
    }

    /// Those of the `files` that may be shown at one of the `tips`, and are private at none. They are
    /// only a hint, so if git fails there are none.
    pub(super) async fn showable_among(
        &self,
        files: BTreeSet<String>,
        tips: &[&str],
    ) -> BTreeSet<String> {
        let paths = match files.len() {
            0 => return BTreeSet::new(),
            1..=MOST_PATHSPECS => Vec::from_iter(files),
            _ => Vec::new(),
        };
        self.showable_at(tips, &paths).await.unwrap_or_default()
    }

    async fn showable_at(&self, tips: &[&str], paths: &[String]) -> Result<BTreeSet<String>> {
        let tips = BTreeSet::from_iter(tips);
        let mut showable = BTreeSet::new();
        let mut private = BTreeSet::new();
        for tip in &tips {
            showable.extend(self.showable_files(tip, paths).await?.into_keys());
            if tips.len() > 1 {
                private.extend(self.private_files(Some(tip), paths).await?);
            }
        }
        Ok(&showable - &private)
    }
}
