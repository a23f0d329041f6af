//! Chooses the lines of a file that matter to a task, and finds a judge's quote among them.

use std::ops::RangeInclusive;

use super::names::Names;
use crate::{
    gate::prompt::addresses_the_judge,
    markdown::parse_task_line,
    model::{
        secrets::redact,
        text::{composed, excerpt},
    },
};

const LONGEST_LINE: usize = 220;
/// How many lines are shown after one that matters.
const LINES_AFTER: usize = 5;
/// The most places in a file that are shown before its outline.
const MOST_PLACES: usize = 12;
/// A quote must have this many bytes of letters and digits.
const SHORTEST_QUOTE: usize = 8;
const DEFINITION_WORDS: &str = "def class fn pub func function export async public interface type \
    struct enum impl trait module describe( it( test( @ # <template <script CREATE";

/// A file, with what makes its lines matter.
#[derive(Clone, Copy)]
pub(super) struct Sought<'a> {
    pub lines: &'a [String],
    /// For each line, whether it seems to be newer than the task.
    pub is_new: &'a [bool],
    /// What the look-up is for, in lower case.
    pub texts: &'a [String],
    pub names: &'a Names,
}

/// A line as a judge is shown it.
pub(super) fn shown(line: &str) -> String {
    if addresses_the_judge(line) {
        return "[redacted]".into();
    }
    excerpt(&redact(line), LONGEST_LINE)
}

/// The indexes of the lines that have one of `texts`, the best first, and then of those after them.
pub(super) fn matching(sought: Sought) -> Vec<usize> {
    let Sought { lines, texts, .. } = sought;
    let mut found = by_score(sought);
    // A search must not tell what a redacted secret is.
    found.retain(|&at| has_any(&lines[at], texts) && has_any(&redact(&lines[at]), texts));
    found.truncate(MOST_PLACES);
    let mut order = Vec::new();
    for &at in &found {
        order.extend([at, at + 1]);
    }
    for &at in &found {
        order.extend(surroundings(at));
    }
    order.retain(|&at| at < lines.len());
    order
}

/// The index of every line, in the order in which they are worth showing: the places that have
/// `texts` or the task's words, what is new, the definitions, and then the rest from the top.
pub(super) fn by_relevance(sought: Sought) -> Vec<usize> {
    let Sought {
        lines,
        texts,
        is_new,
        ..
    } = sought;
    let mut order = Vec::new();
    for at in by_score(sought).into_iter().take(MOST_PLACES) {
        order.extend(surroundings(at));
        // What the judge has asked for by name, it wants to read further.
        if is_definition(&lines[at]) && has_any(&lines[at], texts) {
            order.extend(at..at + 5 * LINES_AFTER);
        }
    }
    let definitions = (0..lines.len()).filter(|&at| is_definition(&lines[at]));
    order.extend(definitions.clone().filter(|&at| is_new[at]));
    order.extend((0..lines.len()).filter(|&at| is_new[at]));
    order.extend(definitions);
    order.extend(0..lines.len());
    order.retain(|&at| at < lines.len());
    order
}

fn surroundings(at: usize) -> impl Iterator<Item = usize> {
    (at..=at + LINES_AFTER).chain(at.checked_sub(1))
}

/// The lines that have any of these texts or names, the best first. A word counts for less the more
/// lines have it.
fn by_score(sought: Sought) -> Vec<usize> {
    let Sought {
        lines,
        texts,
        is_new,
        names,
    } = sought;
    let lower: Vec<_> = lines.iter().map(|line| line.to_ascii_lowercase()).collect();
    let groups = [
        (texts, 100.0),
        (&names.identifiers[..], 6.0),
        (&names.words[..], 2.0),
        (&names.context_words[..], 0.7),
    ];
    let mut scores = vec![0.0; lines.len()];
    for (terms, weight) in groups {
        for term in terms {
            let term = term.to_ascii_lowercase();
            let found: Vec<_> = (0..lines.len())
                .filter(|&at| lower[at].contains(&term))
                .collect();
            for &at in &found {
                scores[at] += weight / (found.len() as f64).sqrt();
            }
        }
    }
    let mut order: Vec<_> = (0..lines.len()).filter(|&at| scores[at] > 0.0).collect();
    for &at in &order {
        if is_definition(&lines[at]) {
            scores[at] *= 1.5;
        }
        if is_new[at] {
            scores[at] *= 3.0;
        }
    }
    order.sort_by(|&one, &other| f64::total_cmp(&scores[other], &scores[one]));
    order
}

fn has_any(line: &str, texts: &[String]) -> bool {
    let line = line.to_ascii_lowercase();
    texts.iter().any(|text| line.contains(text))
}

fn is_definition(line: &str) -> bool {
    let line = line.trim_start();
    DEFINITION_WORDS.split(' ').any(|word| {
        line.strip_prefix(word).is_some_and(|rest| {
            rest.starts_with(' ') || !word.ends_with(|c: char| c.is_alphabetic() || c == '#')
        })
    })
}

/// Returns each run of lines that holds a quote, by index. Spacing may differ.
///
/// A quote must say something, and a checkbox is only a claim that work is done.
pub(super) fn find_quote(lines: &[String], quote: &str) -> Vec<RangeInclusive<usize>> {
    let said = quote.replace("[redacted]", "");
    let letters = said.chars().filter(|c| c.is_alphanumeric());
    if letters.map(char::len_utf8).sum::<usize>() < SHORTEST_QUOTE {
        return Vec::new();
    }
    let mut text = String::new();
    let mut ends = Vec::new();
    for line in lines {
        text += &without_spaces(&redact(line));
        ends.push(text.len());
    }
    // The ellipsis is ours, where a long line was cut.
    let quote = without_spaces(composed(quote).trim_end_matches('…'));
    let line_at = |offset: usize| ends.partition_point(|&end| end <= offset);
    text.match_indices(&quote)
        .map(|(start, _)| line_at(start)..=line_at(start + quote.len() - 1))
        .filter(|run| !run.clone().any(|at| parse_task_line(&lines[at]).is_some()))
        .collect()
}

fn without_spaces(text: &str) -> String {
    text.split_whitespace().collect()
}
