//! Finds the line of a failed program's output that says what went wrong.
//!
//! That is seldom the last line. Node ends with its version, npm with the path of its log, and a
//! test runner with its totals.

#[cfg(test)]
mod tests;

use std::sync::LazyLock;

use regex::{Regex, RegexSet};

use super::text::harmless;

/// How a line can say what went wrong, the surest first. A test that passes may print an error, so
/// a test runner's own report comes before any exception. With `true`, the line only names a place,
/// and the next one gives the cause.
const ERROR_PATTERNS: &[(&str, bool)] = &[
    // Failed tests: pytest, Go, Jest, Vitest, then TAP and Node's own runner.
    (r"^(FAILED|ERROR) \S+\.py\S*.* - ", false),
    (r"^E   +\S", false),
    (r"^--- FAIL: ", true),
    (r"^● ", true),
    (r"^FAIL .*( > |\[ )", true),
    (r"^not ok [0-9]+ |^✖ ", false),
    (r"^thread '.*panicked at .*:$", true),
    // Compilers: rustc, those that follow C's, tsc and Go.
    (
        r"^error(\[E[0-9]+\])?: |^\S+( -|:) (fatal )?error( TS[0-9]+)?: |^\S+\.go:[0-9]+:[0-9]+: |^panic: ",
        false,
    ),
    // Exceptions.
    (
        r"^([A-Za-z0-9_.]*)(Error|Exception)( \[[A-Z0-9_]+\])?(: |$)",
        false,
    ),
    (r"^npm (error|ERR!) +\S|^ERR_PNPM_", false),
    // Shells, git and make.
    (r"^fatal: |: (command )?not found$|^make.*: \*\*\* ", false),
];

/// Lines that come with a failure and say nothing about its cause.
const NOISE_PATTERNS: &[&str] = &[
    r"^Node\.js v[0-9]",
    r"^npm (error|ERR!)( (code|errno|syscall|path|command|workspace|location|Lifecycle script|A complete log) .*)?$",
    r"^npm (notice|warn|WARN)",
    r"^(ELIFECYCLE|info Visit https://yarnpkg|error Command failed with exit code)",
    r"^error: (could not compile|test failed, to rerun|aborting due to|script .* exited with code)",
    r"^g?make(\[[0-9]+\])?: (\*\*\* \[.*\] Error [0-9]+|Leaving directory|Entering directory)",
    r"^at .*(:[0-9]+\)?|<anonymous>\))( \{)?$",
    r"^● Console$|^not ok .*# (TODO|SKIP)",
    r"^FAIL(\s+\S+\s+[0-9.]+s)?$|^exit status [0-9]+$",
    r"^[\]\[{}()^~=\-.…]+$",
];

/// How many of the last lines are searched for a word that suggests an error. Further up, such a
/// word is as likely to be in the name of a test that passed.
const LAST_LINES: usize = 5;
/// How many lines from the error line on are kept of a long output, and how many bytes of them.
const CONTEXT_LINES: usize = 15;
const CONTEXT_BYTES: usize = 1_500;

static ERRORS: LazyLock<RegexSet> = LazyLock::new(|| {
    let patterns = ERROR_PATTERNS.iter().map(|(pattern, _)| pattern);
    RegexSet::new(patterns).expect("the patterns are valid")
});
static NOISE: LazyLock<RegexSet> =
    LazyLock::new(|| RegexSet::new(NOISE_PATTERNS).expect("the patterns are valid"));
static ERROR_WORD: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i-u)\b(error|fatal|failed|cannot|denied|no such file)\b")
        .expect("the pattern is valid")
});

/// The line that best says what went wrong, or else the last one that says anything.
pub fn error_line(output: &str) -> Option<String> {
    let output = harmless(output);
    let lines: Vec<_> = output.lines().map(shown_part).collect();
    let Some((at, names_a_place)) = find_error(&lines) else {
        return last_telling_line(&lines).map(String::from);
    };
    let line = lines[at];
    let next = lines[at + 1..].iter().find(|line| !line.is_empty());
    match next {
        Some(cause) if names_a_place || line.ends_with(':') => {
            Some(format!("{}: {cause}", line.trim_end_matches(':')))
        }
        _ => Some(line.to_owned()),
    }
}

/// The `tail` of a long `output`. If the error line is not in it, that and the lines after it are
/// put in front.
pub fn tail_with_error(output: &str, tail: &str) -> String {
    let output = harmless(output);
    let lines: Vec<_> = output.lines().map(shown_part).collect();
    let Some((at, _)) = find_error(&lines) else {
        return tail.to_owned();
    };
    // The first line of the tail may be cut.
    let whole_lines_in_tail = tail.lines().count().saturating_sub(1);
    if lines.len() - at <= whole_lines_in_tail {
        return tail.to_owned();
    }
    let mut context = String::new();
    for line in output.lines().skip(at).take(CONTEXT_LINES) {
        if !context.is_empty() && context.len() + line.len() > CONTEXT_BYTES {
            break;
        }
        context.push_str(&line[..line.floor_char_boundary(CONTEXT_BYTES)]);
        context.push('\n');
    }
    format!("{context}[…]\n{tail}")
}

/// A progress bar writes over its own line, and only the last version is seen.
fn shown_part(line: &str) -> &str {
    line.trim_end()
        .rsplit('\r')
        .next()
        .unwrap_or_default()
        .trim()
}

/// The first line that fits the surest pattern, and whether that pattern only names a place.
fn find_error(lines: &[&str]) -> Option<(usize, bool)> {
    let ranked = lines.iter().enumerate().filter_map(|(at, line)| {
        let rank = ERRORS.matches(line).into_iter().next()?;
        (!NOISE.is_match(line)).then_some((rank, at))
    });
    let (rank, at) = ranked.min()?;
    let (_, names_a_place) = ERROR_PATTERNS[rank];
    Some((at, names_a_place))
}

fn last_telling_line<'a>(lines: &[&'a str]) -> Option<&'a str> {
    let written = || lines.iter().rev().copied().filter(|line| !line.is_empty());
    let telling = || written().filter(|line| !NOISE.is_match(line));
    let with_error_word = telling()
        .take(LAST_LINES)
        .find(|line| ERROR_WORD.is_match(line));
    with_error_word
        .or_else(|| telling().next())
        .or_else(|| written().next())
}
