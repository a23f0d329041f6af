//! Recognises the lines that introduce a list without being headings, such as `**Acceptance**`.

use super::headings::{self, Role};
use crate::markdown::syntax::{
    line::{Line, LineKind},
    privacy,
};

/// Whether a line that is not a heading introduces the list after it.
pub fn is_label(line: &Line) -> bool {
    let text = line.words();
    let ends_with_colon = text.trim_end_matches(['*', '_']).ends_with([':', '：']);
    let is_bold = |mark: &str| text.ends_with(mark) && text.matches(mark).count() == 2;
    let is_callout_or_tag = text.starts_with("[!") || text.starts_with('#');
    ends_with_colon
        || is_bold("**")
        || is_bold("__")
        || is_callout_or_tag
        || line.indent == 0 && privacy::is_on(text)
        || line.content.contains("</summary>")
        || line.indent == 0 && text.len() < 24 && headings::of_heading(text) == Some(Role::Criteria)
}

/// Whether a line is a bullet such as `* **Refs**`, which serves as a heading.
pub fn is_bold_bullet(line: &Line) -> bool {
    let text = line.words().trim_end();
    line.bullet.is_some() && text.starts_with("**") && text.ends_with("**")
}

/// Returns the name in a label such as `**Shop**`, `Staging:` or a `<summary>`. A whole sentence is
/// not a name.
pub fn name_in_label<'a>(line: &Line<'a>) -> Option<&'a str> {
    const MOST_WORDS: usize = 3;
    let text = line.words();
    if let Some(bold) = text
        .strip_prefix("**")
        .and_then(|label| label.strip_suffix("**"))
    {
        return Some(bold);
    }
    let name = if line.kind == LineKind::Html {
        text
    } else {
        text.strip_suffix([':', '：'])?
    };
    Some(name.trim_matches(['*', '_']))
        .filter(|name| (1..=MOST_WORDS).contains(&name.split_whitespace().count()))
}
