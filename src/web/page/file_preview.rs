//! Shows a file that a run left: a link that downloads it, and a preview of its picture or text.

use maud::{Markup, html};

use super::parts::{language, prose};
use crate::{
    model::{RunId, secrets::redact, text::harmless},
    ops::{self, FileExcerpt},
    session::{Result, Session},
    web::{access::Token, files},
};

/// How much of one file is shown in the page.
const PREVIEW_BYTES: u64 = 32 << 10;

/// How a file is shown in the page, beside the link that downloads it.
#[derive(Clone, Copy, PartialEq)]
pub enum Preview {
    None,
    /// The text as it is, since a person may be reviewing it.
    Exact,
    /// The text without secrets or terminal codes, like a run's own output.
    Log,
}

/// Reads the files that runs left, and links to them.
pub struct Files<'a> {
    session: &'a Session,
    token: Token,
}

impl<'a> Files<'a> {
    pub fn new(session: &'a Session) -> Result<Self> {
        let token = Token::read(session.paths())?;
        Ok(Self { session, token })
    }

    pub fn show(&self, run: RunId, name: &str, preview: Preview) -> Markup {
        let link = files::signed_address(&self.token, run, name);
        let is_picture = files::picture_type(name).is_some();
        let wanted = if preview == Preview::None || is_picture {
            0
        } else {
            PREVIEW_BYTES
        };
        let (bytes, size) =
            match ops::output_file(self.session, run, name, FileExcerpt::First(wanted)) {
                Ok(read) => read,
                Err(error) => return html! { p.muted { (prose(&error.to_string())) } },
            };
        let is_cut = size > PREVIEW_BYTES;
        let is_diff = name.ends_with(".diff") || name.ends_with(".patch");
        let label = if is_cut {
            "How it begins"
        } else if is_diff {
            "Diff"
        } else {
            "Preview"
        };
        html! {
            p.row {
                a href=(link) download { (prose(name)) " ↓" }
                span.muted { (indicatif::DecimalBytes(size)) }
            }
            @if is_picture && preview != Preview::None {
                a href=(link) target="_blank" { img src=(link) alt=(name) loading="lazy"; }
            }
            @if let Some(text) = readable(&bytes, preview) {
                details open[is_diff] {
                    summary { (label) }
                    pre lang=[language(&text)] tabindex="0" {
                        @if is_diff { (diff(&text)) } @else { (text) }
                    }
                }
            }
            @if is_cut && preview == Preview::Log { (self.end_of_log(run, name)) }
        }
    }

    fn end_of_log(&self, run: RunId, name: &str) -> Markup {
        let (bytes, _) =
            ops::output_file(self.session, run, name, FileExcerpt::Last(PREVIEW_BYTES))
                .unwrap_or_default();
        // The first line is dropped. It may have been cut, and half a secret would not be
        // recognised.
        let lines = memchr::memchr(b'\n', &bytes).map(|end| &bytes[end + 1..]);
        html! {
            @if let Some(text) = lines.and_then(|lines| readable(lines, Preview::Log)) {
                details {
                    summary { "How it ends" }
                    pre lang=[language(&text)] tabindex="0" { (text) }
                }
            }
        }
    }
}

/// The text to preview, or `None` for a file that is empty or binary.
fn readable(bytes: &[u8], preview: Preview) -> Option<String> {
    if bytes.is_empty() || bytes.contains(&0) {
        return None;
    }
    let text = String::from_utf8_lossy(bytes);
    Some(if preview == Preview::Log {
        harmless(&redact(&text))
    } else {
        text.chars().map(visible).collect()
    })
}

/// A control character as its Unicode picture, such as ␛, so that a reviewer sees that it is there.
fn visible(character: char) -> char {
    const CONTROL_PICTURES: u32 = 0x2400;
    if character >= ' ' || matches!(character, '\n' | '\t' | '\r') {
        return character;
    }
    char::from_u32(CONTROL_PICTURES + u32::from(character)).unwrap_or(character)
}

fn diff(text: &str) -> Markup {
    let tone = |line: &str| match line.as_bytes() {
        [b'+', b'+', b'+', ..] | [b'-', b'-', b'-', ..] | [b'@', b'@', ..] => "muted",
        [b'+', ..] => "added",
        [b'-', ..] => "removed",
        [b' ', ..] => "",
        _ => "muted",
    };
    html! { @for line in text.split_inclusive('\n') { span class=(tone(line)) { (line) } } }
}
