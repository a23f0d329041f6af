//! Lists, searches and reads the tracked files of one commit. It changes nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::{Oid, Repository, Result, log::literal_pathspecs};
use crate::model::{Time, secrets::is_secret_file};

/// A larger file is data or build output, and is not read.
const LARGEST_FILE: usize = 512 << 10;

/// A file with a line like this is never shown.
const PRIVATE_LINE: &str = "#private([^a-z0-9-]|$)|-----BEGIN [A-Z ]*PRIVATE KEY";
/// Nor is a Markdown file with a line like this, by which front matter marks it as private.
const PRIVATE_FRONT_MATTER: &str =
    "^(private: *[\"']?(true|yes)|tags?:.*private| *- *[\"']?private[\"']?[[:space:]]*$)";

impl Repository {
    /// The files of a commit that may be shown to a judge, each with the id of its contents. With
    /// any `paths`, only those files and folders are looked at.
    ///
    /// It leaves out links, submodules, files that git is told to ignore, files that look like
    /// secrets, and files that are marked private in the commit or in the work tree.
    pub async fn showable_files(
        &self,
        commit: &str,
        paths: &[String],
    ) -> Result<BTreeMap<String, Oid>> {
        let mut files = self.regular_files(commit, paths).await?;
        let mut hidden = BTreeSet::from_iter(self.ignored_files(commit, paths).await?);
        hidden.extend(self.private_files(Some(commit), paths).await?);
        hidden.extend(self.private_files(None, paths).await?);
        files.retain(|path, _| !hidden.contains(path) && !is_secret_file(path));
        Ok(files)
    }

    /// The files of a commit or of the index that git is told to ignore.
    pub(super) async fn ignored_files(
        &self,
        commit: &str,
        paths: &[String],
    ) -> Result<Vec<String>> {
        self.git("ls-files -z --cached --ignored --exclude-standard")
            .args([&format!("--with-tree={commit}"), "--"])
            .args(literal_pathspecs(paths))
            .fields()
            .await
    }

    /// The files of a commit within any `paths`, without links and submodules.
    pub(super) async fn regular_files(
        &self,
        commit: &str,
        paths: &[String],
    ) -> Result<BTreeMap<String, Oid>> {
        let listing = self
            .git("ls-tree -r -z")
            .args([commit, "--"])
            .args(literal_pathspecs(paths));
        let mut files = BTreeMap::new();
        for entry in listing.fields().await? {
            if let Some((details, path)) = entry.split_once('\t')
                && let ["100644" | "100755", _, id] = details.split(' ').collect::<Vec<_>>()[..]
            {
                files.insert(path.to_owned(), id.to_owned());
            }
        }
        Ok(files)
    }

    /// The files that are marked private in a commit, or else in the work tree.
    pub(super) async fn private_files(
        &self,
        commit: Option<&str>,
        paths: &[String],
    ) -> Result<Vec<String>> {
        let tag = in_utf16("#private");
        let key = in_utf16("PRIVATE KEY-");
        let line = format!("{PRIVATE_LINE}|{tag}|{key}");
        let front_matter = format!("{PRIVATE_FRONT_MATTER}|{}", in_utf16("private"));
        let mut found = self.files_matching(&line, commit, paths).await?;
        let by_front_matter = self.files_matching(&front_matter, commit, paths);
        let is_markdown = |path: &String| {
            let path = path.to_lowercase();
            [".md", ".mdx", ".markdown"]
                .iter()
                .any(|ending| path.ends_with(ending))
        };
        found.extend(by_front_matter.await?.into_iter().filter(is_markdown));
        Ok(found)
    }

    async fn files_matching(
        &self,
        pattern: &str,
        commit: Option<&str>,
        paths: &[String],
    ) -> Result<Vec<String>> {
        // Attributes can make git take text for binary, so binary files are searched too.
        let grep = self
            .git("grep --no-color -l -z -i -E -e")
            .args([pattern].into_iter().chain(commit).chain(["--"]))
            .args(literal_pathspecs(paths));
        let prefix = commit.map_or(String::new(), |commit| format!("{commit}:"));
        let found = grep.matches().await?;
        let names = found.split_terminator('\0');
        Ok(names
            .filter_map(|name| name.strip_prefix(&prefix).map(String::from))
            .collect())
    }

    /// For each text file in `paths`, how many lines have one of `texts`, in any letter case.
    pub async fn count_matches(
        &self,
        commit: &str,
        texts: &[String],
        paths: &[String],
    ) -> Result<Vec<(String, usize)>> {
        let grep = self
            .git("grep --no-color -c -z -I -i -F")
            .args(texts.iter().flat_map(|text| ["-e", text]))
            .args([commit, "--"])
            .args(literal_pathspecs(paths));
        let parse = |line: &str| {
            let (name, count) = line.split_once('\0')?;
            let path = name.strip_prefix(commit)?.strip_prefix(':')?;
            Some((path.to_owned(), count.parse().ok()?))
        };
        Ok(grep.matches().await?.lines().filter_map(parse).collect())
    }

    /// The contents with each of these ids, unless they are large, missing or not text.
    pub async fn texts(&self, ids: &[&str]) -> Result<BTreeMap<Oid, String>> {
        let input = ids.join("\n") + "\n";
        let sizes = self.git("cat-file --batch-check").input(input.as_bytes());
        let sizes = sizes.text().await?;
        let small: Vec<_> = sizes
            .lines()
            .filter_map(|header| {
                let (id, size) = header.split_once(" blob ")?;
                Some((id, header.len(), size.parse::<usize>().ok()?))
            })
            .filter(|&(.., size)| size <= LARGEST_FILE)
            .collect();

        let input: String = small.iter().flat_map(|&(id, ..)| [id, "\n"]).collect();
        let contents = self.git("cat-file --batch").input(input.as_bytes());
        let contents = contents.bytes().await?;
        let mut texts = BTreeMap::new();
        // Each has its header, a line end, its bytes and another line end.
        let mut start = 0;
        for (id, header_length, size) in small {
            start += header_length + 1;
            let bytes = contents.get(start..start + size).unwrap_or_default();
            start += size + 1;
            if !bytes.contains(&0) {
                texts.insert(id.to_owned(), String::from_utf8_lossy(bytes).into_owned());
            }
        }
        Ok(texts)
    }

    /// The files that differ from what the branch of `commit` had at that time, each with the id of
    /// its contents then, unless it is new.
    pub async fn changed_since(
        &self,
        commit: &str,
        time: Time,
    ) -> Result<BTreeMap<String, Option<Oid>>> {
        let Some(earlier) = self.commit_at(commit, time).await? else {
            let all = self.regular_files(commit, &[]).await?.into_keys();
            return Ok(all.map(|path| (path, None)).collect());
        };
        let diff = self.git("diff-tree -r -z --raw --no-renames");
        let fields = diff.args([&earlier, commit]).fields().await?;
        // A file has two fields: its modes, ids and status, and then its path.
        let change = |pair: &[String]| {
            let id = pair[0].split(' ').nth(2);
            let id = id.filter(|id| id.contains(|digit| digit != '0'));
            (pair[1].clone(), id.map(String::from))
        };
        Ok(fields.chunks_exact(2).map(change).collect())
    }
}

/// The pattern for an ASCII text in UTF-16 or UTF-32, which have zero bytes between its characters.
/// An argument can't hold a zero byte, so any byte that does not print stands for one.
fn in_utf16(text: &str) -> String {
    let characters: Vec<_> = text.chars().map(String::from).collect();
    characters.join("[^[:print:]]+")
}
