//! Background work that belongs to no task, and the progress that a run reports.

use serde::{Deserialize, Serialize};

use crate::model::{Time, secrets::redact, text::excerpt};

/// A gate pass, a probe or a sync that has ended. The timeline shows it beside the runs.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Activity {
    pub kind: ActivityKind,
    pub title: String,
    pub started: Time,
    pub ended: Time,
    pub cost_usd: Option<f64>,
    /// Why it failed, if it did.
    pub failure: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ActivityKind {
    Gate,
    Probe,
    Sync,
}

impl Activity {
    pub fn new(
        kind: ActivityKind,
        title: &str,
        (started, ended): (Time, Time),
        failure: Option<&str>,
    ) -> Self {
        let tidy = |text| excerpt(&redact(text), 600);
        Self {
            kind,
            title: tidy(title),
            started,
            ended,
            cost_usd: None,
            failure: failure.map(tidy),
        }
    }
}

/// How far a run says that it has got.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunProgress {
    pub current: u32,
    pub total: u32,
    pub label: String,
}

impl RunProgress {
    /// Reads the last line of the form `3/10 label`. A worker may therefore just append lines, and
    /// one that is half written is skipped.
    pub fn parse(text: &str) -> Option<Self> {
        text.lines().rev().find_map(Self::parse_line)
    }

    fn parse_line(line: &str) -> Option<Self> {
        let line = line.trim();
        let (count, label) = line.split_once(char::is_whitespace).unwrap_or((line, ""));
        let (current, total) = count.split_once('/')?;
        let current = current.parse().ok()?;
        let total = total.parse().ok()?;
        (total > 0 && current <= total).then(|| Self {
            current,
            total,
            label: excerpt(&redact(label), 120),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn progress_is_the_last_line_that_makes_sense() {
        let expected = RunProgress {
            current: 2,
            total: 5,
            label: "이미지 변환".into(),
        };
        assert_eq!(
            RunProgress::parse("1/5 start\n2/5 이미지 변환\n9/5 too far\n0/0\n3/"),
            Some(expected)
        );
        assert_eq!(RunProgress::parse("half way"), None);
    }
}
