//! What stands in a decision log and is usually no decision: READMEs, indexes and templates.

use crate::markdown::{
    syntax::inline::{is_one_of, plain},
    tasks::not_work::{
        headings::{self, Role},
        titles,
    },
};

/// File names that describe a folder.
const COMPANIONS: &[&str] = &["readme", "index", "toc", "summary", "contributing"];
const FORM_NAMES: &[&str] = &["template", "sample", "example", "템플릿", "양식"];
/// The other words in the name of a template. With any more, it is a decision about templates.
const FORM_QUALIFIERS: &[&str] = &[
    "adr", "madr", "decision", "record", "nnn", "nnnn", "xxx", "xxxx", "bare", "minimal", "short",
    "full", "new",
];

/// A file's name without folders and extension. Where each decision has a folder, as in `0007-leave-heroku/index.md`,
/// it is that folder's name.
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

pub fn is_index(stem: &str) -> bool {
    let name = plain(stem);
    is_one_of(&name, COMPANIONS) || name.starts_with("readme ")
}

pub fn is_template(file: &str, stem: &str, title: &str) -> bool {
    let name = plain(stem);
    let words = || {
        name.split(' ').filter(|word| {
            word.bytes().any(|byte| byte != b'0') && !is_one_of(word, FORM_QUALIFIERS)
        })
    };
    let is_form = |word| is_one_of(word, FORM_NAMES);
    words().any(is_form) && (words().all(is_form) || titles::has_blank(title))
        || file.rsplit('/').nth(1).is_some_and(|folder| {
            is_one_of(folder.trim_matches(['_', '.', 's']), FORM_NAMES) && titles::has_blank(title)
        })
}

/// A heading that shows how to write an entry, such as "Template", `DEC-NNN: [Title]` or `YYYY-MM-DD`.
pub fn is_form_heading(heading: &str) -> bool {
    headings::of_heading(heading) == Some(Role::Template)
        || ["YYYY-MM", "-NNN", "-XXX"]
            .iter()
            .any(|blank| heading.contains(blank))
}
