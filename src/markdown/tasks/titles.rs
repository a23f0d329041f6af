//! Recognises the titles that mark their box as a placeholder, as deferred or as blocked.

use crate::markdown::syntax::inline::{has_word, is_one_of, plain, without_code};

const BRACKETS: [(char, char); 3] = [('[', ']'), ('{', '}'), ('<', '>')];
const FILLERS: &str = "...|…|tbd|todo|xxx|asdf|lorem ipsum|untitled|new task|none|none yet|\
    nothing yet|n/a|add tasks here|없음|해당 없음|아직 없음|미정|추후 작성|새 작업";
const MANUAL_CHECKS: &str = "Manually test|Manually verify|Manually check|Manually confirm|\
    Manually validate|Manual test|Manual smoke test|Manual verification|Manual QA|\
    수동 테스트|수동 검증|수동 확인";
const DEFERRED: &[&str] = &[
    "deferred",
    "postponed",
    "skipped",
    "someday",
    "out of scope",
    "won't do",
    "wontfix",
    "보류",
];
const BLOCKED: &[&str] = &["blocked", "on hold", "막힘", "차단됨", "승인 대기"];

/// Whether the title only keeps a place for one that is yet to be written.
pub fn is_placeholder(title: &str) -> bool {
    let is_one_blank = BRACKETS.into_iter().any(|(open, close)| {
        let inside = title
            .strip_prefix(open)
            .and_then(|rest| rest.strip_suffix(close));
        inside.is_some_and(|inside| !inside.contains([open, close]))
    });
    let bare = title.trim_matches(['_', '*', '(', ')']);
    is_one_blank
        || bare.len() < 16
            && FILLERS
                .split('|')
                .any(|filler| filler.eq_ignore_ascii_case(bare))
}

/// Whether `text` still has a blank to fill in, such as `[FEATURE NAME]` or `{{title}}`.
pub fn has_blank(text: &str) -> bool {
    BRACKETS.into_iter().any(|(open, close)| {
        text.split(open)
            .skip(1)
            .filter_map(|rest| rest.split_once(close))
            .any(|(inside, after)| {
                let words = plain(inside);
                let names_a_blank = ["name", "title", "description", "제목", "이름"]
                    .iter()
                    .any(|word| has_word(&words, word));
                names_a_blank && !after.starts_with(['(', '[', ']'])
            })
    })
}

/// Why an unfinished box with this title is not work, wherever it stands.
pub fn not_now(title: &str) -> Option<String> {
    if is_manual_check(title) {
        return Some("a check that a person must make".into());
    }
    tag(title, DEFERRED).map(|tag| format!("marked \"{tag}\""))
}

/// Returns the tag by which the title says that its task is blocked.
pub fn blocked(title: &str) -> Option<String> {
    tag(title, BLOCKED)
}

fn is_manual_check(title: &str) -> bool {
    let title = title.trim_start_matches('*');
    title.starts_with(['M', '수'])
        && MANUAL_CHECKS
            .split('|')
            .any(|start| title.starts_with(start))
        || has_word(title, "User Manual Verification")
}

/// Returns the one of `tags` that starts a remark in the title, such as "(deferred)" or
/// "**blocked**".
fn tag(title: &str, tags: &[&str]) -> Option<String> {
    // Most titles have no remark, and this is the quickest way to tell.
    memchr::memchr3(b'(', b'[', b'*', title.as_bytes())?;
    let title = without_code(title);
    let in_brackets = |open: char, close: char| {
        title
            .split(open)
            .skip(1)
            .filter_map(move |rest| Some(rest.split_once(close)?.0))
    };
    let in_bold = title.split("**").skip(1).step_by(2);
    let remarks = in_brackets('(', ')')
        .chain(in_brackets('[', ']'))
        .chain(in_bold);
    remarks
        .filter_map(|remark| remark.split([':', ',', '—']).next())
        .map(str::trim)
        .find(|head| is_one_of(head, tags))
        .map(String::from)
}
