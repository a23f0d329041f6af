//! What can be told about a repository from its files, without starting git.

use std::{
    fs,
    os::unix::fs::MetadataExt,
    path::{Path, PathBuf},
    time::Duration,
};

use walkdir::WalkDir;

use super::Branches;
use crate::model::{Branch, Digest};

/// The file or folder that git keeps for as long as each operation lasts.
const OPERATIONS: [(&str, &str); 7] = [
    ("rebase-merge", "rebase"),
    ("rebase-apply", "rebase"),
    ("MERGE_HEAD", "merge"),
    ("CHERRY_PICK_HEAD", "cherry-pick"),
    ("REVERT_HEAD", "revert"),
    ("sequencer", "cherry-pick or revert"),
    ("BISECT_LOG", "bisect"),
];

/// A work tree. The paths of its files are given from its top, with `/`.
#[derive(Clone, Debug)]
pub struct Repository {
    pub top: PathBuf,
    /// The deadline of each call to git.
    pub(super) timeout: Duration,
    /// What is this work tree's alone, such as `HEAD`.
    pub(super) own: PathBuf,
    /// What linked work trees share, such as branches.
    pub(super) common: PathBuf,
}

impl Repository {
    /// The work tree that `folder` is in, if any.
    pub fn around(folder: &Path, timeout: Duration) -> Option<Self> {
        folder.canonicalize().ok()?.ancestors().find_map(|top| {
            let dot_git = top.join(".git");
            let own = match fs::read_to_string(&dot_git) {
                Ok(link) => top.join(link.strip_prefix("gitdir: ")?.trim_end()),
                Err(_) => Some(dot_git).filter(|folder| folder.join("HEAD").exists())?,
            };
            let common = own.join(
                fs::read_to_string(own.join("commondir"))
                    .unwrap_or_default()
                    .trim_end(),
            );
            let common = common.canonicalize().unwrap_or(common);
            Some(Self {
                top: top.to_owned(),
                timeout,
                own,
                common,
            })
        })
    }

    /// What git calls a file, if it is in this work tree.
    pub fn name_of(&self, path: &Path) -> Option<String> {
        Some(
            path.canonicalize()
                .ok()?
                .strip_prefix(&self.top)
                .ok()?
                .to_str()?
                .to_owned(),
        )
    }

    /// The same for a file that may be gone, along with its folder.
    pub fn name_of_possibly_deleted(&self, path: &Path) -> Option<String> {
        let existing = path.ancestors().find(|ancestor| ancestor.exists())?;
        let mut name = PathBuf::from(self.name_of(existing)?);
        name.extend(path.strip_prefix(existing).ok()?);
        name.to_str().map(String::from)
    }

    /// Changes whenever a branch, `HEAD` or the repository's settings do. Jobs' branches are many and always
    /// moving, so one of those counts only if it is checked out or `named` as the main branch.
    pub fn stamp(&self, named: Option<&str>) -> Digest {
        let of_jobs = &self.common.join("refs/heads").join(Branch::PREFIX);
        let below = |folder: PathBuf| {
            WalkDir::new(folder)
                .sort_by_file_name()
                .into_iter()
                .filter_entry(move |it| it.path() != of_jobs)
                .flatten()
        };
        let head = fs::read_to_string(self.own.join("HEAD")).unwrap_or_default();
        let in_use = head
            .trim_end()
            .strip_prefix("ref: refs/heads/")
            .into_iter()
            .chain(named);
        let in_use = in_use.map(|name| self.common.join("refs/heads").join(name));
        let refs = ["refs/heads", "refs/remotes"]
            .into_iter()
            .flat_map(|folder| below(self.common.join(folder)));
        let refs = refs
            .map(walkdir::DirEntry::into_path)
            .filter(|path| path.extension().is_none_or(|it| it != "lock"));
        let small = refs
            .chain(in_use)
            .chain(self.tables())
            .chain([self.own.join("HEAD"), self.common.join("config")]);
        let contents = small.filter_map(|path| {
            Some([
                fs::read(&path).ok()?,
                path.into_os_string().into_encoded_bytes(),
            ])
        });
        let packed = fs::metadata(self.common.join("packed-refs")).map(|file| {
            format!(
                "{} {} {} {}",
                file.ino(),
                file.len(),
                file.mtime(),
                file.mtime_nsec()
            )
        });
        Digest::of(contents.flatten().chain(packed.map(String::into_bytes)))
    }

    /// Where refs are kept in tables, these list them.
    fn tables(&self) -> [PathBuf; 2] {
        [&self.own, &self.common].map(|folder| folder.join("reftable/tables.list"))
    }

    /// The operation that has been begun and not finished, such as "merge".
    pub fn under_way(&self) -> Option<&'static str> {
        OPERATIONS
            .iter()
            .find(|(sign, _)| self.own.join(sign).exists())
            .map(|&(_, name)| name)
    }

    /// The files that change when an operation ends, or when one of these branches moves.
    pub fn signs_of_change(&self, branches: &Branches) -> Vec<PathBuf> {
        let own = OPERATIONS
            .iter()
            .map(|&(sign, _)| sign)
            .chain(["HEAD"])
            .map(|sign| self.own.join(sign));
        let local = branches
            .main
            .iter()
            .chain(&branches.current)
            .map(|branch| format!("refs/heads/{}", branch.name));
        let refs = local.chain(
            branches
                .upstreams()
                .map(|upstream| upstream.tracking.clone()),
        );
        own.chain(
            refs.chain(["config".into()])
                .map(|name| self.common.join(name)),
        )
        .chain(self.tables())
        .collect()
    }
}
