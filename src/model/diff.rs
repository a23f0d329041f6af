//! Says what each line of a unified diff is, and which file it belongs to.
//!
//! A line's first characters are not enough: a removed `-- x` begins like a file's header. So the
//! lines of each hunk are counted.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum LineKind {
    /// Anything outside a hunk.
    Header,
    HunkHeader,
    Added,
    Removed,
    Context,
}

/// One file's part of a diff.
#[derive(Debug, Default)]
pub struct FileDiff<'a> {
    /// It is empty for text that comes before the first file.
    pub path: &'a str,
    pub lines: Vec<(LineKind, &'a str)>,
}

impl FileDiff<'_> {
    pub fn count(&self, kind: LineKind) -> usize {
        self.lines.iter().filter(|line| line.0 == kind).count()
    }

    /// Describes the size of the change, as in "+40 -2".
    pub fn size(&self) -> String {
        let added = self.count(LineKind::Added);
        format!("+{added} -{}", self.count(LineKind::Removed))
    }

    fn has_hunk(&self) -> bool {
        self.lines.iter().any(|line| line.0 == LineKind::HunkHeader)
    }
}

/// Every line of the diff is in the result, in its order.
pub fn files(diff: &str) -> Vec<FileDiff<'_>> {
    let mut files = Vec::new();
    let mut file = FileDiff::default();
    let mut hunk = LinesLeft::default();
    for line in diff.split_terminator('\n') {
        let kind = hunk.take(line);
        if kind == LineKind::Header {
            let begins_file =
                line.starts_with("diff ") || (line.starts_with("--- ") && file.has_hunk());
            if begins_file && !file.lines.is_empty() {
                files.push(std::mem::take(&mut file));
            }
            file.path = path_in(line).unwrap_or(file.path);
        }
        file.lines.push((kind, line));
    }
    if !file.lines.is_empty() {
        files.push(file);
    }
    files
}

fn path_in(header: &str) -> Option<&str> {
    let path = match header.strip_prefix("diff --git ") {
        Some(paths) => &paths[paths.rfind(" b/").or(paths.rfind(" \"b/"))?..],
        None => header.strip_prefix("+++ ")?.split('\t').next()?,
    };
    let path = path.trim().trim_matches('"');
    (path != "/dev/null").then(|| path.strip_prefix("b/").unwrap_or(path))
}

/// How many lines of each side the current hunk still has.
#[derive(Default)]
struct LinesLeft {
    old: usize,
    new: usize,
}

impl LinesLeft {
    fn take(&mut self, line: &str) -> LineKind {
        match line.chars().next() {
            Some('+') if self.new > 0 => {
                self.new -= 1;
                LineKind::Added
            }
            Some('-') if self.old > 0 => {
                self.old -= 1;
                LineKind::Removed
            }
            Some(' ') | None if self.old > 0 && self.new > 0 => {
                self.old -= 1;
                self.new -= 1;
                LineKind::Context
            }
            // Git's remark that a file ends without a newline.
            Some('\\') => LineKind::Context,
            _ => {
                let hunk = Self::of_hunk(line);
                let is_hunk = hunk.is_some();
                *self = hunk.unwrap_or_default();
                if is_hunk {
                    LineKind::HunkHeader
                } else {
                    LineKind::Header
                }
            }
        }
    }

    /// Reads `@@ -1,5 +1 @@`, where a missing length means one line.
    fn of_hunk(header: &str) -> Option<Self> {
        let mut ranges = header.strip_prefix("@@ ")?.split(' ');
        let mut length = || match ranges.next()?.split_once(',') {
            Some((_, length)) => length.parse().ok(),
            None => Some(1),
        };
        Some(Self {
            old: length()?,
            new: length()?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sizes(diff: &str) -> Vec<String> {
        let size = |file: &FileDiff| format!("{} {}", file.path, file.size());
        files(diff).iter().map(size).collect()
    }

    #[test]
    fn changed_lines_that_look_like_headers_are_changes() {
        let diff = "diff --git a/q.sql b/q.sql\n--- a/q.sql\n+++ b/q.sql\n@@ -1,2 +1,3 @@\n\
            --- x\n+++i\n+++ b/other\n same\n\\ No newline at end of file\n\
            diff --git a/결제 안내.md b/결제 안내.md\n--- a/결제 안내.md\t\n+++ /dev/null\n\
            @@ -1 +0,0 @@\n-gone\n\
            diff --git a/a.png b/a.png\nBinary files a/a.png and b/a.png differ\n";
        assert_eq!(
            sizes(diff),
            ["q.sql +2 -1", "결제 안내.md +0 -1", "a.png +0 -0"]
        );
        let lines = files(diff).into_iter().flat_map(|file| file.lines);
        assert!(lines.map(|(_, line)| line).eq(diff.lines()));
    }

    #[test]
    fn a_patch_that_git_did_not_make_is_split_by_its_hunks() {
        let diff =
            "--- a\t2027\n+++ a\t2027\n@@ -1 +1 @@\n-x\n+y\n--- b\n+++ b\n@@ -0,0 +1 @@\n+z\n";
        assert_eq!(sizes(diff), ["a +1 -1", "b +1 -0"]);
    }
}
