//! Shows a diff: a list of its files, and each file's lines in their colours.

use maud::{Markup, html};

use super::parts::language;
use crate::model::diff::{self, LineKind};

/// `name` tells this diff's files from those of another on the same page. If the text
/// `is_cut`, so is its last file.
pub fn view(name: &str, text: &str, is_open: bool, is_cut: bool) -> Markup {
    let files = diff::files(text);
    let heading = |index: usize| {
        let file = &files[index];
        let is_whole = !is_cut || index + 1 < files.len();
        let size = if is_whole {
            file.size()
        } else {
            "cut short; later files are not listed".into()
        };
        html! { span.id { (file.path) } " " small.muted { (size) } }
    };
    let lang = language(text);
    html! {
        div.diff {
            @if files.len() > 1 {
                ul.files {
                    @for index in 0..files.len() {
                        li { a href={ "#" (name) "-" (index) } { (heading(index)) } }
                    }
                }
            }
            @for (index, file) in files.iter().enumerate() {
                details open[is_open] {
                    summary { (heading(index)) }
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

fn tone(kind: LineKind) -> &'static str {
    match kind {
        LineKind::Header | LineKind::HunkHeader => "muted",
        LineKind::Added => "added",
        LineKind::Removed => "removed",
        LineKind::Context => "",
    }
}
