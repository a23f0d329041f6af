//! What stands in a decision log and is no decision: READMEs, indexes and templates.

use super::{
    inline::{is_one_of, plain},
    roles::{self, Role},
    titles,
};

/// File names that stand beside the records and hold none.
const COMPANIONS: &[&str] = &["readme", "index", "toc", "summary", "contributing"];
const FORM_NAMES: &[&str] = &["template", "sample", "example", "템플릿", "양식"];
/// The other words in the name of a template. With any more, it is a decision about templates.
const FORM_QUALIFIERS: &[&str] =
    &["adr", "madr", "decision", "record", "nnn", "nnnn", "xxx", "xxxx", "bare", "minimal", "short", "full", "new"];

/// Whether the whole file is one. `stem` is its name without folders and extension.
pub fn is_companion(file: &str, stem: &str, title: &str) -> bool {
    let name = plain(stem);
    let words =
        || name.split(' ').filter(|word| word.bytes().any(|byte| byte != b'0') && !is_one_of(word, FORM_QUALIFIERS));
    let is_form = |word| is_one_of(word, FORM_NAMES);
    is_one_of(&name, COMPANIONS)
        || name.starts_with("readme ")
        || words().any(is_form) && (words().all(is_form) || titles::has_blank(title))
        || file.rsplit('/').nth(1).is_some_and(|folder| {
            is_one_of(folder.trim_matches(['_', '.', 's']), FORM_NAMES) && titles::has_blank(title)
        })
}

/// A heading that shows how to write an entry, such as "Template", `DEC-NNN: [Title]` or `YYYY-MM-DD`.
pub fn is_form_heading(heading: &str) -> bool {
    roles::of_heading(heading) == Some(Role::Template)
        || ["YYYY-MM", "-NNN", "-XXX"].iter().any(|blank| heading.contains(blank))
}
