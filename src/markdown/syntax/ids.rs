//! The id at the start of a task, and the one that we derive where there is none.

use foldhash::{HashMap, HashSet};

use super::inline::is_one_of;
use crate::model::Digest;

/// These look like a project's key before a number, but name a standard or a product.
const NOT_KEYS: &[&str] = &[
    "UTF", "SHA", "AES", "RSA", "ISO", "RFC", "CVE", "GPT", "COVID", "HTTP", "TLS", "PEP", "BASE",
    "X86", "WCAG",
];
const WRAPPERS: [(&str, &str); 6] = [
    ("~~", "~~"),
    ("**", "**"),
    ("__", "__"),
    ("`", "`"),
    ("[", "]"),
    ("(", ")"),
];

/// What may be an id at the start of a line.
#[derive(Clone, Debug, PartialEq)]
pub struct Written<'a> {
    pub id: &'a str,
    /// An emoji before the id.
    pub badge: Option<&'a str>,
    /// All that stands before the id: the emoji, or a tag such as `[urgent]`.
    lead: &'a str,
    /// Markup that opens before the id and closes later in the title.
    opening: &'a str,
    rest: &'a str,
    /// False for the likes of `S3` and `2.4`, which are ids only where their neighbours are.
    is_certain: bool,
}

impl Written<'_> {
    /// The line without the id.
    pub fn title(&self) -> String {
        [self.lead, self.opening, self.rest].concat()
    }

    fn is_number(&self) -> bool {
        self.id.starts_with(|c: char| c.is_ascii_digit())
    }

    fn series(&self) -> &str {
        &self.id[..self.id.bytes().take_while(u8::is_ascii_uppercase).count()]
    }
}

/// The id of each of a file's lines.
pub fn of_file<'a>(texts: impl Iterator<Item = &'a str>) -> Vec<Option<Written<'a>>> {
    let mut found: Vec<_> = texts.map(leading).collect();
    // For each series, its first id and whether another follows.
    let mut series: HashMap<String, (&str, bool)> = HashMap::default();
    for written in found
        .iter()
        .flatten()
        .filter(|written| !written.is_certain || written.is_number())
    {
        let (first, has_second) = series
            .entry(written.series().to_owned())
            .or_insert((written.id, false));
        *has_second |= *first != written.id;
    }
    // Numbers that start again under each heading only count the items.
    let restarts = found
        .iter()
        .flatten()
        .filter(|written| written.id == "1")
        .count()
        > 1;
    // `Q3 report` and `Q3 budget` share a word, and a numbering has a beginning that `2.0` and `3.5` lack.
    let mut seen = HashSet::default();
    let repeated: HashSet<_> = (found.iter().flatten())
        .filter(|written| !written.is_certain && !written.is_number() && !seen.insert(written.id))
        .map(|written| written.series().to_owned())
        .collect();
    let numbers = || found.iter().flatten().filter(|written| written.is_number());
    let are_versions = numbers().all(|written| !written.is_certain)
        && numbers().any(|written| written.id.ends_with(".0"));
    for slot in &mut found {
        slot.take_if(|written| {
            let is_a_word = !series
                .get(written.series())
                .is_some_and(|&(_, has_second)| has_second)
                || repeated.contains(written.series())
                || are_versions && written.is_number();
            restarts && written.is_number() || !written.is_certain && is_a_word
        });
    }
    found
}

pub fn leading(text: &str) -> Option<Written<'_>> {
    at_start(text).or_else(|| {
        let (tag, rest) = text
            .trim_start_matches('*')
            .strip_prefix('[')?
            .split_once(']')?;
        let rest = rest
            .trim_start_matches('*')
            .strip_prefix(' ')
            .filter(|_| tag.len() <= 24)?;
        let written = at_start(rest).filter(|written| is_unmistakable(written.id))?;
        Some(Written {
            lead: &text[..text.len() - rest.len() + written.lead.len()],
            ..written
        })
    })
}

/// The id that names a record: no list number, and no word that would need neighbours to make it an id.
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

fn at_start(text: &str) -> Option<Written<'_>> {
    let wrapped =
        text.trim_start_matches(|c: char| c == ' ' || !c.is_ascii() && !c.is_alphanumeric());
    let lead = &text[..text.len() - wrapped.len()];
    let badge = Some(lead.trim()).filter(|badge| !badge.is_empty());

    let mut body = wrapped;
    let wrappers = WRAPPERS.map(|(open, close)| {
        body.strip_prefix(open)
            .map(|inner| (body = inner, open, close))
    });
    let (id, mut rest) = split(body)?;
    let (mut still_open, mut is_set_off) = (wrapped.len() - body.len(), false);
    for ((), open, close) in wrappers.into_iter().flatten().rev() {
        match rest.trim_start_matches([':', '.']).strip_prefix(close) {
            Some(outer) => (rest, still_open, is_set_off) = (outer, still_open - open.len(), true),
            None if open == "**" || open == "__" || open == "~~" => break,
            None => return None,
        }
    }
    let is_numbered = rest.starts_with(['.', ')']);
    let rest = rest
        .strip_prefix([':', '.', ')'])
        .inspect(|_| is_set_off = true)
        .unwrap_or(rest);
    if !rest.is_empty() && !rest.starts_with(char::is_whitespace) {
        return None;
    }
    let rest = rest.trim_start();
    let rest = ["— ", "– ", "- "]
        .iter()
        .find_map(|dash| rest.strip_prefix(dash))
        .inspect(|_| is_set_off = true)
        .unwrap_or(rest);
    let is_count = id.bytes().all(|byte| byte.is_ascii_digit());
    let is_certain = is_unmistakable(id) || is_set_off || id == "1.1";
    let is_id = (!is_count || is_numbered) && (!rest.is_empty() || is_unmistakable(id));
    is_id.then(|| Written {
        id,
        badge,
        lead,
        opening: &wrapped[..still_open],
        rest,
        is_certain,
    })
}

/// Splits off a leading `T-260603-30`, `GS-142`, `T001`, `T014a`, `TD4.1` or `1.2`.
pub fn split(text: &str) -> Option<(&str, &str)> {
    let length = text
        .bytes()
        .take(41)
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
    } else {
        let is_priority = matches!(id, "P0" | "P1" | "P2" | "P3");
        !stem.bytes().any(|byte| byte.is_ascii_lowercase())
            && !is_priority
            && !is_one_of(key, NOT_KEYS)
    };
    let is_shaped = length <= 40 && !key.is_empty() && stem.ends_with(|c: char| c.is_ascii_digit());
    (is_id && is_shaped).then(|| text.split_at(id.len()))
}

/// Whether an id that `split` accepts can be nothing else.
pub fn is_unmistakable(id: &str) -> bool {
    id.contains('-') || matches!(id.as_bytes(), [b'T', b'0'..=b'9', ..])
}

/// Six characters that depend on the title alone, with no two that look alike.
pub fn derived(title: &str) -> String {
    const ALPHABET: &[u8] = b"abcdefghjkmnpqrstuvwxyz23456789";
    let bytes = Digest::of([title]).to_bytes();
    bytes[..6]
        .iter()
        .map(|&byte| char::from(ALPHABET[usize::from(byte) % ALPHABET.len()]))
        .collect()
}
