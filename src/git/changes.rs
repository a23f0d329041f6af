//! Tells from a repository's files, without starting git, whether its branches may have moved.

use std::{fs, os::unix::fs::MetadataExt, path::PathBuf};

use walkdir::WalkDir;

use super::{Branches, Repository, repository::OPERATIONS};
use crate::model::{Branch, Digest};

impl Repository {
    /// A digest that changes whenever a branch, `HEAD` or the repository's settings do. Jobs'
    /// branches are many and always moving, so one of those counts only if it is checked out or
    /// `named` as the main branch.
    pub fn stamp(&self, named: Option<&str>) -> Digest {
        let head_path = self.git_dir.join("HEAD");
        let head = fs::read_to_string(&head_path).unwrap_or_default();
        let current = head.trim_end().strip_prefix("ref: refs/heads/");

        let mut files = self.loose_refs();
        for branch in current.into_iter().chain(named) {
            files.push(self.common_dir.join("refs/heads").join(branch));
        }
        files.extend(self.reftable_lists());
        files.extend([head_path, self.common_dir.join("config")]);

        let mut parts = Vec::new();
        for path in files {
            if let Ok(contents) = fs::read(&path) {
                parts.push(contents);
                parts.push(path.into_os_string().into_encoded_bytes());
            }
        }
        // This file can be large, so its metadata stands in for its contents.
        if let Ok(file) = fs::metadata(self.common_dir.join("packed-refs")) {
            let metadata = format!(
                "{} {} {} {}",
                file.ino(),
                file.len(),
                file.mtime(),
                file.mtime_nsec()
            );
            parts.push(metadata.into_bytes());
        }
        Digest::of(parts)
    }

    /// The commit of a branch that git has moved since it last packed its refs. This runs no git, so
    /// it sees nothing in a repository that uses reftables.
    pub fn recent_tip(&self, branch: &str) -> Option<String> {
        let commit = fs::read_to_string(self.common_dir.join("refs/heads").join(branch));
        Some(commit.ok()?.trim().to_owned())
    }

    /// The files that change when an operation ends, or when one of these branches moves.
    pub fn watched_files(&self, branches: &Branches) -> Vec<PathBuf> {
        let mut files = Vec::new();
        for (marker, _) in OPERATIONS {
            files.push(self.git_dir.join(marker));
        }
        files.push(self.git_dir.join("HEAD"));
        for branch in branches.main.iter().chain(&branches.current) {
            files.push(self.common_dir.join(format!("refs/heads/{}", branch.name)));
        }
        for upstream in branches.upstreams() {
            files.push(self.common_dir.join(&upstream.tracking));
        }
        files.push(self.common_dir.join("config"));
        files.extend(self.reftable_lists());
        files
    }

    /// The paths of the local and remote-tracking branches, without those of jobs and without
    /// locks.
    fn loose_refs(&self) -> Vec<PathBuf> {
        let job_branches = self.common_dir.join("refs/heads").join(Branch::PREFIX);
        let mut paths = Vec::new();
        for folder in ["refs/heads", "refs/remotes"] {
            let walk = WalkDir::new(self.common_dir.join(folder)).sort_by_file_name();
            let entries = walk
                .into_iter()
                .filter_entry(|entry| entry.path() != job_branches);
            paths.extend(entries.flatten().map(walkdir::DirEntry::into_path));
        }
        paths.retain(|path| path.extension().is_none_or(|extension| extension != "lock"));
        paths
    }

    /// In a repository that keeps its refs in the reftable format, these files change with any ref.
    fn reftable_lists(&self) -> [PathBuf; 2] {
        [&self.git_dir, &self.common_dir].map(|folder| folder.join("reftable/tables.list"))
    }
}
