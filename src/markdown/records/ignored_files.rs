//! Recognises the files in a decision log that usually decide nothing: READMEs, indexes and
//! templates.

use crate::markdown::{
    syntax::inline::{is_one_of, plain},
    tasks::{
        headings::{self, Role},
        titles,
    },
};

/// File names that describe a folder.
const INDEX_NAMES: &[&str] = &["readme", "index", "toc", "summary", "contributing"];
const TEMPLATE_NAMES: &[&str] = &["template", "sample", "example", "템플릿", "양식"];
/// The other words in the name of a template. With any more, it is a decision about templates.
const TEMPLATE_QUALIFIERS: &[&str] = &[
    "adr", "madr", "decision", "record", "nnn", "nnnn", "xxx", "xxxx", "bare", "minimal", "short",
    "full", "new",
];

/// A file's name without folders and extension. Where each decision has a folder, as in
/// `0007-leave-heroku/index.md`, it is that folder's name.
pub fn stem(file: &str) -> &str {
    let mut names = file.rsplit('/');
    let name = names.next().unwrap_or_default();
    let stem = name.rsplit_once('.').map_or(name, |(stem, _)| stem);
    let is_numbered = |folder: &&str| {
        folder.contains(|c: char| c.is_ascii_digit()) && folder.contains(char::is_alphabetic)
    };
    match names.next().filter(is_numbered) {
        Some(folder) if is_index(stem) => folder,
        _ => stem,
    }
}

/// Whether a file with this stem describes its folder.
pub fn is_index(stem: &str) -> bool {
    let name = plain(stem);
    is_one_of(&name, INDEX_NAMES) || name.starts_with("readme ")
}

/// Whether the file's name or folder, together with its `title`, shows that it is a template.
pub fn is_template(file: &str, stem: &str, title: &str) -> bool {
    let name = plain(stem);
    let words = || {
        name.split(' ').filter(|word| {
            word.bytes().any(|byte| byte != b'0') && !is_one_of(word, TEMPLATE_QUALIFIERS)
        })
    };
    let names_template = |word| is_one_of(word, TEMPLATE_NAMES);
    let folder = file.rsplit('/').nth(1);
    let is_in_template_folder = folder
        .is_some_and(|folder| is_one_of(folder.trim_matches(['_', '.', 's']), TEMPLATE_NAMES));
    if words().any(names_template) {
        words().all(names_template) || titles::has_blank(title)
    } else {
        is_in_template_folder && titles::has_blank(title)
    }
}

/// A heading that shows how to write an entry, such as "Template", `DEC-NNN: [Title]` or
/// `YYYY-MM-DD`.
pub fn is_template_heading(heading: &str) -> bool {
    headings::of_heading(heading) == Some(Role::Template)
        || ["YYYY-MM", "-NNN", "-XXX"]
            .iter()
            .any(|blank| heading.contains(blank))
}
