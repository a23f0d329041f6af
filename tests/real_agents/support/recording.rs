//! Prints what an agent printed, for `tests/real_agents/record` to keep as a fixture.

use regex::Regex;

use super::Rig;

/// What differs from one run or machine to the next, and what is put in its place. Every reset
/// becomes noon UTC on 6 January 2026.
const REPLACEMENTS: &[(&str, &str)] = &[
    (
        r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}",
        "00000000-0000-0000-0000-000000000000",
    ),
    (r#""(run_id|runId)":"[^"]*""#, r#""$1":"run""#),
    (r"\bb[0-9a-z]{8}(\x22|\.output|\. Output)", "b00000000$1"),
    (r"\d{4}-\d\d-\d\dT[\d:.]+Z", "2026-01-04T06:00:00.000Z"),
    (r#""(\w+_ms|\w+_time|pid)":[\d.]+"#, r#""$1":0"#),
    (r#""resetsAt":\d+"#, r#""resetsAt":1767700800"#),
    (r"resets [A-Z][a-z]{2} \d+(, \d{4})?", "resets Jan 6"),
    (r"at [A-Z][a-z]{2} \d+\w\w, \d{4}", "at Jan 6th, 2026"),
    (r"127\.0\.0\.1:\d+", "127.0.0.1:8000"),
    (r"-home-tester-[\w-]+", "-worktree"),
    (r#"/home/tester/[^" ]*\.tmp\w{6}"#, ""),
    (r"/state/work-[0-9a-f]+", "/state/work"),
    (r"/\d+\.sock", "/0.sock"),
    (r"only ~\d+ tokens", "only ~3000 tokens"),
    (r"T-1-[0-9a-f]{6}", "T-1-000000"),
    (r"\d{13}", "1767506400000"),
    (r"\b(ses|msg|prt|err)_[0-9A-Za-z]{8,}", "${1}_0"),
    (r"run=[0-9a-f]+", "run=0"),
    (r"\d{4}-\d\d-\d\dT[\d-]+Z", "2026-01-04T06-00-00-000Z"),
    (
        r#""date":"[^"]*""#,
        r#""date":"Sun, 04 Jan 2026 06:00:00 GMT""#,
    ),
    // The lines of a stack trace.
    (r"(?m)^ +at .*\n", ""),
    // Claude Code opens with long lists of its features, which nothing reads.
    (
        r#""(tools|capabilities|slash_commands|skills|agents|plugins)":\[[^\]]*\]"#,
        r#""$1":[]"#,
    ),
];

impl Rig {
    /// What the first run has printed so far.
    pub fn first_output(&self) -> String {
        let path = self.state().map(|state| state.join("runs/r1/output"));
        let text = path.and_then(|path| std::fs::read_to_string(path).ok());
        text.unwrap_or_default()
    }

    /// Prints the first run's output, as the fixture `tests/fixtures/agents/AGENT/CASE.jsonl`.
    pub fn record(&self, agent: &str, case: &str) {
        let mut output = self.first_output();
        for &(pattern, replacement) in REPLACEMENTS {
            let pattern = Regex::new(pattern).unwrap();
            output = pattern.replace_all(&output, replacement).into_owned();
        }
        for line in output.lines() {
            println!("recorded {agent}/{case} {line}");
        }
    }
}
