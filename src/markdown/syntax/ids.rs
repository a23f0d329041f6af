//! Finds the id at the start of a task, and derives one for a task that has none.

use foldhash::{HashMap, HashSet};

use super::inline::is_one_of;
use crate::model::Digest;

/// These look like a project's key before a number, but name a standard or a product.
const NOT_KEYS: &[&str] = &[
    "UTF", "SHA", "AES", "RSA", "ISO", "RFC", "CVE", "GPT", "COVID", "HTTP", "TLS", "PEP", "BASE",
    "X86", "WCAG",
];
/// The pairs of markup that may enclose an id, outermost first.
const WRAPPERS: [(&str, &str); 6] = [
    ("~~", "~~"),
    ("**", "**"),
    ("__", "__"),
    ("`", "`"),
    ("[", "]"),
    ("(", ")"),
];
const MAX_ID_BYTES: usize = 40;
/// The longest tag, such as `[urgent]`, that may come before an id.
const MAX_TAG_BYTES: usize = 24;

/// A possible id at the start of a line, with the text around it.
#[derive(Clone, Debug, PartialEq)]
pub struct WrittenId<'a> {
    pub id: &'a str,
    /// An emoji before the id.
    pub badge: Option<&'a str>,
    /// Everything before the id: the emoji, or a tag such as `[urgent]`.
    lead: &'a str,
    /// Markup that opens before the id and closes later in the title.
    opening: &'a str,
    rest: &'a str,
    /// False for words such as `S3` and `2.4`, which are ids only if other tasks continue the
    /// series.
    is_certain: bool,
}

impl<'a> WrittenId<'a> {
    /// The line without the id.
    pub fn title(&self) -> String {
        [self.lead, self.opening, self.rest].concat()
    }

    pub fn is_number(&self) -> bool {
        self.id.starts_with(|c: char| c.is_ascii_digit())
    }

    /// The capital letters that start the id. All numbers belong to the series with the empty name.
    fn series(&self) -> &'a str {
        &self.id[..self.id.bytes().take_while(u8::is_ascii_uppercase).count()]
    }
}

/// How a file uses the ids of one series, such as `S1`, `S2` and `S3`.
struct Series<'a> {
    first_id: &'a str,
    has_other_id: bool,
    /// One id occurs twice, as in `Q3 report` and `Q3 budget`, which shows that it is a word.
    has_repeat: bool,
}

/// Returns the id, if any, of each of these task texts, which are all those of one file.
pub fn of_file<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Option<WrittenId<'a>>> {
    let mut found: Vec<_> = texts.map(leading).collect();
    let all_series = series_of(&found);
    let numbers = || found.iter().flatten().filter(|written| written.is_number());
    // Numbers that start again under each heading only count the items.
    let numbers_restart = numbers().filter(|written| written.id == "1").count() > 1;
    // `2.0` and `3.5` are versions, because an outline would start at `1.1`.
    let numbers_are_versions = numbers().all(|written| !written.is_certain)
        && numbers().any(|written| written.id.ends_with(".0"));

    let is_id = |written: &WrittenId| {
        if written.is_number() && (numbers_restart || numbers_are_versions) {
            return false;
        }
        written.is_certain
            || all_series
                .get(written.series())
                .is_some_and(|series| series.has_other_id && !series.has_repeat)
    };
    for slot in &mut found {
        slot.take_if(|written| !is_id(written));
    }
    found
}

/// Groups the numbers and the uncertain ids by their series.
fn series_of<'a>(found: &[Option<WrittenId<'a>>]) -> HashMap<&'a str, Series<'a>> {
    let mut all_series = HashMap::default();
    let mut seen = HashSet::default();
    for written in found.iter().flatten() {
        if written.is_certain && !written.is_number() {
            continue;
        }
        let series = all_series.entry(written.series()).or_insert(Series {
            first_id: written.id,
            has_other_id: false,
            has_repeat: false,
        });
        series.has_other_id |= series.first_id != written.id;
        if !written.is_number() {
            let is_new = seen.insert(written.id);
            series.has_repeat |= !is_new;
        }
    }
    all_series
}

/// Returns the possible id that starts `text`, or that follows one short tag such as `[urgent]`.
pub fn leading(text: &str) -> Option<WrittenId<'_>> {
    at_start(text).or_else(|| after_tag(text))
}

fn after_tag(text: &str) -> Option<WrittenId<'_>> {
    let (tag, rest) = text
        .trim_start_matches('*')
        .strip_prefix('[')?
        .split_once(']')?;
    if tag.len() > MAX_TAG_BYTES {
        return None;
    }
    let rest = rest.trim_start_matches('*').strip_prefix(' ')?;
    let written = at_start(rest).filter(|written| is_unmistakable(written.id))?;
    Some(WrittenId {
        lead: &text[..text.len() - rest.len() + written.lead.len()],
        ..written
    })
}

/// Returns the id that names a record. List numbers and uncertain ids do not count.
pub fn of_record(text: &str) -> Option<&str> {
    leading(text)
        .filter(|written| written.is_certain && !written.is_number())
        .map(|written| written.id)
}

/// The id that starts `text`, if it can be nothing else.
pub fn unmistakable(text: &str) -> Option<&str> {
    leading(text)
        .map(|written| written.id)
        .filter(|id| is_unmistakable(id))
}

fn at_start(text: &str) -> Option<WrittenId<'_>> {
    let wrapped =
        text.trim_start_matches(|c: char| c == ' ' || !c.is_ascii() && !c.is_alphanumeric());
    let lead = &text[..text.len() - wrapped.len()];
    let badge = Some(lead.trim()).filter(|badge| !badge.is_empty());

    // Strip the markup that opens before the id.
    let mut body = wrapped;
    let mut wrappers = [None; WRAPPERS.len()];
    for (slot, (open, close)) in wrappers.iter_mut().zip(WRAPPERS) {
        if let Some(inner) = body.strip_prefix(open) {
            body = inner;
            *slot = Some((open, close));
        }
    }
    let (id, mut rest) = split(body)?;

    // Strip the markup that closes after it. Only emphasis may stay open into the title.
    let mut still_open = wrapped.len() - body.len();
    let mut is_set_off = false;
    for (open, close) in wrappers.into_iter().flatten().rev() {
        match rest.trim_start_matches([':', '.']).strip_prefix(close) {
            Some(outer) => {
                rest = outer;
                still_open -= open.len();
                is_set_off = true;
            }
            None if matches!(open, "**" | "__" | "~~") => break,
            None => return None,
        }
    }

    // Strip the punctuation between the id and the title.
    let is_numbered = rest.starts_with(['.', ')']);
    if let Some(after) = rest.strip_prefix([':', '.', ')']) {
        rest = after;
        is_set_off = true;
    }
    if !rest.is_empty() && !rest.starts_with(char::is_whitespace) {
        return None;
    }
    rest = rest.trim_start();
    if let Some(after) = ["— ", "– ", "- "]
        .iter()
        .find_map(|dash| rest.strip_prefix(dash))
    {
        rest = after;
        is_set_off = true;
    }

    let is_count = id.bytes().all(|byte| byte.is_ascii_digit());
    let is_certain = is_unmistakable(id) || is_set_off || id == "1.1";
    let is_id = (!is_count || is_numbered) && (!rest.is_empty() || is_unmistakable(id));
    is_id.then(|| WrittenId {
        id,
        badge,
        lead,
        opening: &wrapped[..still_open],
        rest,
        is_certain,
    })
}

/// Splits off a leading `T-260603-30`, `GS-142`, `T001`, `t311`, `T014a`, `TD4.1` or `1.2`.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let length = text
        .bytes()
        .take(MAX_ID_BYTES + 1)
        .take_while(|byte| byte.is_ascii_alphanumeric() || b"-.".contains(byte))
        .count();
    let id = text[..length].trim_end_matches(['-', '.']);
    let stem = id
        .strip_suffix(|c: char| c.is_ascii_lowercase())
        .unwrap_or(id);
    let key = stem.split(['-', '.']).next()?;
    let is_id = if stem.starts_with(|c: char| c.is_ascii_digit()) {
        stem.split('.').all(|part| {
            (1..=3).contains(&part.len()) && part.bytes().all(|byte| byte.is_ascii_digit())
        })
    } else if let Some(number) = stem.strip_prefix("task-") {
        number.starts_with(|c: char| c.is_ascii_digit())
    } else if let Some(number) = key.strip_prefix('t') {
        // With one digit, `t3` is more often a product's name.
        number.len() > 1 && number.bytes().all(|byte| byte.is_ascii_digit())
    } else {
        let is_priority = matches!(id, "P0" | "P1" | "P2" | "P3");
        !stem.bytes().any(|byte| byte.is_ascii_lowercase())
            && !is_priority
            && !is_one_of(key, NOT_KEYS)
    };
    let is_shaped =
        length <= MAX_ID_BYTES && !key.is_empty() && stem.ends_with(|c: char| c.is_ascii_digit());
    (is_id && is_shaped).then(|| text.split_at(id.len()))
}

/// Whether an id that [`split`] accepts is too distinctive to be an ordinary word or number.
pub fn is_unmistakable(id: &str) -> bool {
    id.contains('-') || matches!(id.as_bytes(), [b'T' | b't', b'0'..=b'9', ..])
}

/// Derives an id of six characters from the title alone. The alphabet leaves out characters that
/// look alike.
pub fn derived(title: &str) -> String {
    const ALPHABET: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";
    let bytes = Digest::of([title]).to_bytes();
    bytes[..6]
        .iter()
        .map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]))
        .collect()
}
