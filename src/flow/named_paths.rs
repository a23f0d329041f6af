//! Finds the words of a task that may name a file, such as its spec. Only the disk can tell which
//! of them do.

use std::collections::BTreeSet;

/// Each candidate is looked for on the disk before a start.
const MOST_CANDIDATES: usize = 500;
const LONGEST_PATH: usize = 300;

/// The words, quoted spans and link targets of a text, as paths. Those with a `/` or a `.` come
/// first.
pub fn named_paths(text: &str) -> Vec<String> {
    let is_separator = |c: char| c.is_whitespace() || "`\"'“”‘’<>[](),;*|".contains(c);
    let quoted = ['`', '"']
        .into_iter()
        .flat_map(|quote| text.split(quote).skip(1).step_by(2));
    let bracketed = text
        .split(['<', '('])
        .skip(1)
        .filter_map(|rest| Some(rest.split_once(['>', ')'])?.0));
    let spans = text.split(is_separator).chain(quoted).chain(bracketed);
    let candidates: BTreeSet<_> = spans.filter_map(as_path).collect();
    let (paths, words): (Vec<_>, Vec<_>) = candidates
        .into_iter()
        .partition(|name| name.contains(['/', '.']));
    paths
        .into_iter()
        .chain(words)
        .take(MOST_CANDIDATES)
        .collect()
}

fn as_path(span: &str) -> Option<String> {
    if span.contains("://") || span.contains('\n') || span.len() > LONGEST_PATH {
        return None;
    }
    // As in `@spec.md`, `spec:docs/a.md`, `a.md#usage` and `a.rs:12`.
    let span = span.trim().trim_start_matches('@');
    let span = span
        .split([':', '#'])
        .find(|part| part.contains(['/', '.']))
        .unwrap_or(span);
    let span = span.trim_end_matches(['.', ':', '!', '?']);
    // Korean joins a particle to the name.
    let without_particle = span.trim_end_matches(|c: char| !c.is_ascii());
    let has_extension = without_particle
        .rsplit_once('.')
        .is_some_and(|(_, extension)| {
            !extension.is_empty() && extension.chars().all(|c| c.is_ascii_alphanumeric())
        });
    let name = if has_extension {
        without_particle
    } else {
        span
    };
    name.chars()
        .any(char::is_alphanumeric)
        .then(|| name.replace("%20", " "))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_is_found_however_a_sentence_holds_it() {
        let cases = [
            ("Build what specs/a.md describes.", "specs/a.md"),
            ("Follow specs/a.md.", "specs/a.md"),
            ("See [the spec](docs/my%20spec.md#usage)", "docs/my spec.md"),
            ("See `my docs/a b.md`, then go", "my docs/a b.md"),
            ("기획/장바구니.md를 보고 만들기", "기획/장바구니.md"),
            ("Mend src/a.rs:12", "src/a.rs"),
            ("Do it spec:plan.txt", "plan.txt"),
            ("Read @SPEC first", "SPEC"),
        ];
        for (text, path) in cases {
            assert!(
                named_paths(text).contains(&path.to_owned()),
                "{text}: {:?}",
                named_paths(text)
            );
        }
    }

    #[test]
    fn an_address_and_punctuation_are_no_paths() {
        assert_eq!(named_paths("https://example.com/a.md ... / ./"), [""; 0]);
    }
}
