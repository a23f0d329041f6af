//! Shows a diff: a list of its files, and each file's lines in their colours.

use maud::{Markup, html};

use super::parts::language;
use crate::model::diff::{self, FileDiff, LineKind};

/// `name` tells this diff's files from those of another on the same page.
pub fn view(name: &str, text: &str, is_open: bool) -> Markup {
    let files = diff::files(text);
    let lang = language(text);
    html! {
        div.diff {
            @if files.len() > 1 {
                ul.files {
                    @for (index, file) in files.iter().enumerate() {
                        li { a href={ "#" (name) "-" (index) } { (heading(file)) } }
                    }
                }
            }
            @for (index, file) in files.iter().enumerate() {
                details open[is_open] {
                    summary { (heading(file)) }
                    pre id={ (name) "-" (index) } lang=[lang] tabindex="0" {
                        @for &(kind, line) in &file.lines {
                            span class=(tone(kind)) { (line) "\n" }
                        }
                    }
                }
            }
        }
    }
}

fn heading(file: &FileDiff) -> Markup {
    html! { span.id { (file.path) } " " small.muted { (file.size()) } }
}

fn tone(kind: LineKind) -> &'static str {
    match kind {
        LineKind::Header | LineKind::HunkHeader => "muted",
        LineKind::Added => "added",
        LineKind::Removed => "removed",
        LineKind::Context => "",
    }
}
