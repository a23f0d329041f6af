//! Work that is no task's run, and a run's own word on how far it has got.

use serde::{Deserialize, Serialize};

use crate::model::{Time, secrets::redact, text::excerpt};

/// A gate pass, a probe or a sync that has ended. It stands in the timeline beside the runs.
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

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunProgress {
    pub current: u32,
    pub total: u32,
    pub label: String,
}

impl RunProgress {
    /// Reads the last line of the form `3/10 label`, so that a worker may append, and a torn line
    /// is passed over.
    pub fn parse(text: &str) -> Option<Self> {
        text.lines().rev().find_map(|line| {
            let (count, label) = line
                .trim()
                .split_once(char::is_whitespace)
                .unwrap_or((line.trim(), ""));
            let (current, total) = count.split_once('/')?;
            let (current, total) = (current.parse().ok()?, total.parse().ok()?);
            (total > 0 && current <= total).then(|| Self {
                current,
                total,
                label: excerpt(&redact(label), 120),
            })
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
