//! Shows a file that a run left: a link that downloads it, and a preview of its picture or text.

use indicatif::DecimalBytes;
use maud::{Markup, html};

use super::{
    diff,
    parts::{language, prose},
};
use crate::{
    model::{
        Branch, Digest, RunId,
        secrets::redact,
        text::{harmless, visible},
    },
    ops::{self, FileExcerpt},
    session::{Result, Session},
    web::{access::Token, files},
};

/// How much of one file is shown in the page.
pub const PREVIEW_BYTES: u64 = 32 << 10;
const LONGEST_UNFOLDED_DIFF: usize = 40;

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
        let label = if is_cut { "How it begins" } else { "Preview" };
        html! {
            p.row {
                a href=(link) download { (prose(name)) " ↓" }
                span.muted { (DecimalBytes(size)) }
            }
            @if is_picture && preview != Preview::None {
                a href=(link) target="_blank" { img src=(link) alt=(name) loading="lazy"; }
            }
            @if let Some(text) = readable(&bytes, preview) {
                @if is_diff {
                    @if is_cut { p.muted { (label) } }
                    (diff::view(&format!("{run}-{}", Digest::of([name])), &text, true, is_cut))
                } @else {
                    details {
                        summary { (label) }
                        pre lang=[language(&text)] tabindex="0" { (text) }
                    }
                }
            }
            @if is_cut && preview == Preview::Log { (self.end_of_log(run, name)) }
        }
    }

    /// The diff of a run's branch, up to `most` bytes. A long one has its files folded if `folds`.
    pub fn change(&self, run: RunId, most: u64, folds: bool) -> Markup {
        let read = ops::output_file(self.session, run, Branch::DIFF, FileExcerpt::First(most));
        let (bytes, size) = match read {
            Ok(read) => read,
            Err(error) => return html! { p.muted { (prose(&error.to_string())) } },
        };
        let text = readable(&bytes, Preview::Exact).unwrap_or_default();
        let is_open = !folds || text.lines().count() <= LONGEST_UNFOLDED_DIFF;
        html! {
            @if size > most {
                p.notice {
                    "This is only the first " (DecimalBytes(most)) " of " (DecimalBytes(size)) ". "
                    a href={ "/runs/" (run) } { "Run " (run) } " has the whole as a download."
                }
            }
            (diff::view(&format!("{run}-file"), &text, is_open, size > most))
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
        text.replace("\r\n", "\n").chars().map(visible).collect()
    })
}
