//! Recognises titles such as "All tests pass", which state a condition for finished work, even
//! where no heading calls them criteria.
//!
//! A verb cannot be told from a noun without a dictionary, so a title counts only if every word of
//! it is listed here. "Make the tests pass" and "Login tests pass" each have another word, and stay
//! work.

use std::sync::LazyLock;

use foldhash::HashSet;

/// A condition has a word from both lists of one of these pairs.
const WORD_PAIRS: [[&str; 2]; 4] = [
    [
        CHECKS,
        "pass|passes|passing|succeed|succeeds|green|통과|성공",
    ],
    [
        "no|zero|없음",
        "errors|warnings|regressions|에러|오류|경고|회귀",
    ],
    ["coverage|커버리지", ">|>=|≥|above|over|least|이상"],
    [
        "time|latency|size|시간|크기",
        "<|<=|≤|under|below|이하|이내|미만",
    ],
];
const CHECKS: &str =
    "tests|suite|checks|build|builds|ci|linting|linter|typecheck|테스트|빌드|린트|체크|검사";
/// The other words that a condition may have.
const OTHER_WORDS: &str = "all|the|and|or|is|are|still|must|should|successfully|on|at|main|\
    existing|new|unit|integration|e2e|test|lint|type|typescript|compiler|console|code|response|\
    load|page|api|bundle|ms|s|seconds|min|minutes|kb|mb|모든|전체|기존|및|단위|통합|타입|콘솔|\
    코드|응답|로딩|페이지|번들";

static VOCABULARY: LazyLock<HashSet<&str>> = LazyLock::new(|| {
    WORD_PAIRS
        .as_flattened()
        .iter()
        .chain([&OTHER_WORDS])
        .flat_map(|list| list.split('|'))
        .collect()
});

pub fn is_condition(title: &str) -> bool {
    let words = || {
        title
            .split([' ', ',', '*', '.'])
            .filter_map(without_number)
            .map(str::to_ascii_lowercase)
    };
    let has = |list: &&str| words().any(|word| list.split('|').any(|listed| listed == word));
    words().all(|word| VOCABULARY.contains(&*word))
        && WORD_PAIRS.iter().any(|form| form.iter().all(has))
}

/// Removes a number and its unit from a word. Of `>80%` the sign is left, and of `200ms` nothing.
fn without_number(word: &str) -> Option<&str> {
    let number = word.trim_start_matches(['<', '>', '=', '≤', '≥']);
    let is_number = number.starts_with(|c: char| c.is_ascii_digit());
    let rest = if is_number {
        &word[..word.len() - number.len()]
    } else {
        word
    };
    (!rest.is_empty()).then_some(rest)
}
