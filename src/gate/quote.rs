//! Checks a judge's quote: it must be in the record, and it must say something.

use crate::{markdown, model::text::composed};

/// A quote must have this many bytes of letters and digits: two Hangul syllables, or a short
/// English word or two.
const SHORTEST_QUOTE: usize = 6;

/// The boilerplate of a record, which any record may contain whatever it decides.
const BOILERPLATE: &str = "status state date title context and problem statement decision \
    decided outcome consequences rationale background alternatives considered options deciders \
    author accepted approved proposed rejected superseded deprecated draft by on done closed \
    completed finished cancelled canceled updated created january february march april may june \
    july august september october november december summary overview notes 상태 결정사항 사항 \
    내용 결론 요약 개요 메모 날짜 일자 제목 배경 맥락 결정 결정일 작성일 결과 이유 근거 승인 \
    승인됨 채택 채택됨 제안 제안됨 완료 완료일 취소 취소됨";

/// What autopilot itself puts into the records that a judge is shown.
const OUR_PHRASES: &[&str] = &[
    "redacted",
    "checked just now whether",
    "its worker finished it",
    "its worker found it done already",
    "its worker found its premise false",
    "commit",
];

/// Whether `text` holds `quote`, and the quote says more than any record might. Spacing, case and
/// emphasis may differ.
pub(super) fn is_evidence(text: &str, id: &str, quote: &str) -> bool {
    let text = plain(text);
    let quote = plain(quote);
    let Some(start) = text.find(&quote) else {
        return false;
    };
    // A quote that stops in the middle of a word or a date says no more than the whole of it would.
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || c == '-';
    let first = text[..start].trim_end_matches(is_in_word).len();
    let end = text.len()
        - text[start + quote.len()..]
            .trim_start_matches(is_in_word)
            .len();
    let whole_words = &text[first..end];
    let id = plain(id);
    meaningful_bytes(&quote, &id) >= SHORTEST_QUOTE
        && meaningful_bytes(whole_words, &id) >= SHORTEST_QUOTE
}

fn plain(text: &str) -> String {
    let text = composed(text).to_lowercase().replace(['*', '`', '_'], "");
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Counts the bytes of a quote that are not the record's id, a date, boilerplate or our own words.
/// A quote with nothing left but numbers counts as empty.
fn meaningful_bytes(quote: &str, id: &str) -> usize {
    let without_id = if id.is_empty() {
        quote.to_owned()
    } else {
        quote.replacen(id, " ", 1)
    };
    let mut said = markdown::without_dates(&without_id);
    for phrase in OUR_PHRASES {
        said = if phrase.contains(said.trim()) {
            String::new()
        } else {
            said.replace(phrase, " ")
        };
    }
    let is_boilerplate = |word: &str| BOILERPLATE.split(' ').any(|form| form == word);
    let words: Vec<_> = said
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !is_boilerplate(word))
        .collect();
    let has_a_word = words
        .iter()
        .any(|word| word.chars().filter(|c| c.is_alphabetic()).count() > 1);
    if has_a_word {
        words.iter().map(|word| word.len()).sum()
    } else {
        0
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const RECORD: &str = "T-260603-30 Colour: **dark blue**,\n  final. 대안 폐기\n\n## Status\n\n\
        Accepted on June 3, 2026\n\nDate: 2026-06-03T10:30:00Z\n상태: 승인됨 2026년 6월 3일\n\
        ## 결정 사항\ntoken=[redacted]\nIts worker finished it: port 8080";

    #[test]
    fn a_quote_may_differ_in_spacing_case_and_emphasis() {
        for quote in ["colour: dark blue, final", "대안 폐기", "port 8080"] {
            assert!(is_evidence(RECORD, "T-260603-30", quote), "{quote}");
        }
    }

    #[test]
    fn a_quote_must_be_in_the_record() {
        for quote in ["dark green", "Colour ... final"] {
            assert!(!is_evidence(RECORD, "T-260603-30", quote), "{quote}");
        }
    }

    #[test]
    fn an_id_a_date_boilerplate_and_our_own_words_say_nothing() {
        let ids = ["", " ", "final", "T-260603-30", "260603"];
        let dates = [
            "2026-06-03",
            "026-06-0",
            "Date: 2026-06-03T10:30:00Z",
            "June 3, 2026",
            "2026년 6월 3일",
        ];
        let forms = [
            "Status",
            "## Status Accepted",
            "Accept",
            "Accepted on June 3, 2026",
            "상태: 승인됨",
            "결정 사항",
        ];
        let ours = [
            "[redacted]",
            "redact",
            "Its worker finished it",
            "Its worker",
        ];
        for quote in [&ids[..], &dates, &forms, &ours].concat() {
            assert!(!is_evidence(RECORD, "T-260603-30", quote), "{quote}");
        }
    }
}
