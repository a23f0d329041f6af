//! Keeps the parsed contents of the workspace up to date, at the cost of one `stat` for each
//! unchanged file.

#[cfg(test)]
mod tests;

use std::{fs, io, path::PathBuf, sync::Arc};

use foldhash::{HashMap, HashMapExt, HashSet};

use super::{
    Layout,
    discover::{Discovery, Found, Kind},
    stamp::{Identity, Stamp},
    text::{self, decode, refuse_conflict},
};
use crate::{
    clock,
    markdown::{self, Archive, Syntax, TaskFile},
    model::{Diagnostic, Digest, Record, Time, text::counted},
};

/// A task file as it was read.
#[derive(Debug)]
pub struct List {
    pub path: PathBuf,
    /// Byte for byte what the file held.
    pub text: String,
    pub parsed: TaskFile,
}

/// Everything that the layout's files held at one read.
#[derive(Debug, Default)]
pub struct Contents {
    /// A list with conflict markers is here, so that it can be shown, and is named in `unreadable`
    /// too.
    pub lists: Vec<Arc<List>>,
    pub archives: Vec<Arc<Archive>>,
    pub decisions: Vec<Arc<Record>>,
    /// Files that exist but could not be read whole. Any of them may hold a decision, so nothing
    /// may start.
    pub unreadable: Vec<Diagnostic>,
    /// A warning about files among the decisions that are not read because of their type.
    pub passed_over: Option<Diagnostic>,
    /// Entries of `tasks` that match no file.
    pub missing: Vec<String>,
}

/// Reads a layout's files, and parses only those that have changed since the last read.
pub struct Reader {
    layout: Layout,
    discovery: Option<Discovery>,
    cache: HashMap<Arc<str>, Cached>,
    /// The files that `contents` was made of, in order.
    order: Vec<Arc<str>>,
    contents: Arc<Contents>,
}

/// One file as it was last read.
struct Cached {
    /// This is `None` while the stamp is too recent to prove that the text is unchanged.
    stamp: Option<Stamp>,
    digest: Digest,
    kind: Kind,
    parsed: Result<Parsed, Diagnostic>,
}

enum Parsed {
    List(Arc<List>),
    Archive(Arc<Archive>),
    Decisions(Vec<Arc<Record>>),
}

impl Reader {
    pub fn new(layout: Layout) -> Self {
        Self {
            layout,
            discovery: None,
            cache: HashMap::new(),
            order: Vec::new(),
            contents: Arc::default(),
        }
    }

    pub fn layout(&self) -> &Layout {
        &self.layout
    }

    /// What the files say now. It is the same `Arc` as last time if nothing has changed.
    pub fn read(&mut self) -> Arc<Contents> {
        let now = clock::now();
        let discovery = self
            .discovery
            .take()
            .filter(Discovery::is_current)
            .unwrap_or_else(|| Discovery::search(&self.layout, &[]));
        let mut contents = Contents {
            unreadable: discovery.problems.clone(),
            ..Contents::default()
        };
        let present = regular_files(&discovery.files, &mut contents.unreadable);
        contents.missing = self.missing_task_entries(&present);

        let mut order = Vec::with_capacity(present.len());
        let mut has_reparsed = false;
        for (file, stamp) in without_aliases(&present) {
            match self.load(file, stamp, now) {
                Ok(is_new) => {
                    has_reparsed |= is_new;
                    contents.add(&self.cache[&file.name].parsed);
                    order.push(file.name.clone());
                }
                Err(problem) => contents.unreadable.push(problem),
            }
        }
        contents.passed_over = passed_over_warning(&discovery, &order);

        let has_same_files = order == self.order;
        if !has_same_files {
            // Files that are gone leave the cache.
            self.cache = order
                .iter()
                .filter_map(|name| self.cache.remove_entry(name))
                .collect();
        }
        if has_reparsed || !has_same_files || !contents.has_same_problems(&self.contents) {
            self.order = order;
            self.contents = Arc::new(contents);
        }
        self.discovery = Some(discovery);
        self.contents.clone()
    }

    /// The entries of `tasks` that none of the `present` files comes from.
    fn missing_task_entries(&self, present: &[(&Found, Stamp)]) -> Vec<String> {
        let has_file = |entry: &str| {
            present
                .iter()
                .any(|(file, _)| file.kind == Kind::Tasks && *file.entry == *entry)
        };
        let entries = self.layout.tasks.iter();
        entries.filter(|entry| !has_file(entry)).cloned().collect()
    }

    /// Brings the cache up to date for one file, and says whether its text is new.
    fn load(&mut self, file: &Found, stamp: Stamp, now: Time) -> Result<bool, Diagnostic> {
        let cached = self
            .cache
            .get_mut(&file.name)
            .filter(|cached| cached.kind == file.kind);
        if cached
            .as_ref()
            .is_some_and(|cached| cached.stamp == Some(stamp))
        {
            return Ok(false);
        }
        let bytes = fs::File::open(&file.path)
            .and_then(|opened| text::read(&opened))
            .map_err(|error| unreadable(file, &error))?;
        let stamp = stamp.if_settled(now);
        let digest = Digest::of([&bytes]);
        let earlier = match cached {
            Some(cached) if cached.digest == digest => {
                cached.stamp = stamp;
                return Ok(false);
            }
            Some(Cached {
                parsed: Ok(Parsed::List(list)),
                ..
            }) => Some(&list.parsed),
            _ => None,
        };
        let parsed = decode(&file.name, &bytes)
            .and_then(|text| parse(file, text, &self.layout.syntax, earlier));
        self.cache.insert(
            file.name.clone(),
            Cached {
                stamp,
                digest,
                kind: file.kind,
                parsed,
            },
        );
        Ok(true)
    }
}

impl Contents {
    /// Each list and then each archive. The flag is true for an archive.
    pub fn task_files(&self) -> impl Iterator<Item = (&TaskFile, bool)> {
        let lists = self.lists.iter().map(|list| (&list.parsed, false));
        lists.chain(self.archives.iter().map(|archive| (&archive.list, true)))
    }

    fn has_same_problems(&self, other: &Self) -> bool {
        self.unreadable == other.unreadable
            && self.passed_over == other.passed_over
            && self.missing == other.missing
    }

    fn add(&mut self, parsed: &Result<Parsed, Diagnostic>) {
        match parsed {
            Ok(Parsed::List(list)) => {
                if let Err(conflict) = refuse_conflict(&list.parsed.file, list.parsed.conflict) {
                    self.unreadable.push(conflict);
                }
                self.lists.push(list.clone());
            }
            Ok(Parsed::Archive(archive)) => self.archives.push(archive.clone()),
            Ok(Parsed::Decisions(records)) => self.decisions.extend_from_slice(records),
            Err(problem) => self.unreadable.push(problem.clone()),
        }
    }
}

/// Warns of the files that were passed over, except those that were `read` through another entry.
fn passed_over_warning(discovery: &Discovery, read: &[Arc<str>]) -> Option<Diagnostic> {
    if discovery.passed_over.is_empty() {
        return None;
    }
    let read: HashSet<_> = read.iter().collect();
    let mut unread = discovery
        .passed_over
        .iter()
        .filter(|file| !read.contains(file));
    let first = unread.next()?;
    let others = match unread.count() {
        0 => String::new(),
        count => format!(" (and {} like it)", counted(count, "file")),
    };
    let advice =
        "save it as Markdown, or if it is plain text, name it in `decisions` under [files]";
    Some(Diagnostic::about(
        first,
        format!("this kind of file is not read{others}, so no judge sees it; {advice}"),
    ))
}

/// Keeps the paths that lead to a regular file now, and reports those that lead to anything else.
fn regular_files<'a>(
    files: &'a [Found],
    problems: &mut Vec<Diagnostic>,
) -> Vec<(&'a Found, Stamp)> {
    let mut present = Vec::with_capacity(files.len());
    for file in files {
        let mut report = |message| problems.push(Diagnostic::about(&file.name, message));
        match fs::metadata(&file.path) {
            Ok(metadata) if metadata.is_file() => present.push((file, Stamp::of(&metadata))),
            Ok(_) => {
                report("is not a regular file; name a file, or use a glob such as `folder/*.md`")
            }
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                problems.push(unreadable(file, &error))
            }
            Err(_) if file.path.is_symlink() => {
                report("is a link to nothing; restore its target or remove the link")
            }
            Err(_) => {}
        }
    }
    present
}

/// Keeps one path for each file. The first path that names the file exactly is preferred, so that
/// `*.md` does not make a task list of `done.md`. Otherwise the first path is kept.
fn without_aliases<'a>(present: &[(&'a Found, Stamp)]) -> impl Iterator<Item = (&'a Found, Stamp)> {
    let mut chosen: HashMap<Identity, &Found> = HashMap::with_capacity(present.len());
    for &(file, stamp) in present {
        let first = chosen.entry(stamp.identity).or_insert(file);
        if file.is_named_exactly && !first.is_named_exactly {
            *first = file;
        }
    }
    present
        .iter()
        .copied()
        .filter(move |(file, stamp)| std::ptr::eq(chosen[&stamp.identity], *file))
}

/// Parses a file as its kind. The `earlier` parse of a task list lets unchanged parts be reused.
fn parse(
    file: &Found,
    text: &str,
    syntax: &Syntax,
    earlier: Option<&TaskFile>,
) -> Result<Parsed, Diagnostic> {
    let name = &file.name;
    Ok(match file.kind {
        Kind::Tasks => {
            let parsed = match earlier {
                Some(earlier) => earlier.reread(text, syntax)?,
                None => markdown::parse_tasks(name, text, syntax)?,
            };
            Parsed::List(Arc::new(List {
                path: file.path.clone(),
                text: text.to_owned(),
                parsed,
            }))
        }
        Kind::Archive => {
            let archive = markdown::parse_archive(name, text, syntax)?;
            refuse_conflict(name, archive.list.conflict)?;
            Parsed::Archive(Arc::new(archive))
        }
        Kind::Decisions => {
            // The task parser knows which markers are only examples in a code fence.
            if text.contains("<<<<<<<") || text.contains(">>>>>>>") {
                refuse_conflict(name, markdown::parse_tasks(name, text, syntax)?.conflict)?;
            }
            let records = markdown::parse_decisions(name, text)?;
            Parsed::Decisions(records.into_iter().map(Arc::new).collect())
        }
    })
}

fn unreadable(file: &Found, error: &io::Error) -> Diagnostic {
    Diagnostic::about(
        &file.name,
        format!("cannot be read: {error}; {}", super::remedy(error)),
    )
}
