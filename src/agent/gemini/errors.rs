//! Tells from Gemini CLI's errors, which are prose only, why its session failed.

use std::sync::LazyLock;

use chrono::{DateTime, FixedOffset, NaiveTime, TimeDelta};
use regex::Regex;

use crate::{
    agent::{SessionEnd, failure::AgentError, wording::says},
    model::{NodeTrouble, NodeTroubleKind, Time},
};

pub(super) const PROGRAM: &str = "gemini";

/// How the lines begin with which it exits, before any event, for want of a login.
const NO_LOGIN: &[&str] = &[
    "Manual authorization is required",
    "Please set an Auth method",
    "When using Gemini API, you must specify",
    "When using Vertex AI, you must specify",
];

const BAD_LOGIN: &[&str] = &[
    "api key not valid",
    "api key expired",
    "api key was reported as leaked",
    "invalid authentication credentials",
    "invalid_grant",
];

/// It drops the HTTP status. The last phrase is advice that it adds to a 429 for a key.
const LIMITS: &[&str] = &[
    "quota",
    "resource has been exhausted",
    "resource exhausted",
    "exhausted your capacity",
    "rate limit",
    "please wait and try again later",
];

const REFUSALS: &[&str] = &["response was blocked"];

const UNFIT: &[&str] = &[
    "is not found for api version",
    "requested entity was not found",
    "is no longer available",
    "does not have permission",
    "location is not supported",
];

const OUTAGES: &[&str] = &[
    "fetch failed",
    "overloaded",
    "high demand",
    "no capacity available",
    "internal error",
    "currently unavailable",
    "deadline expired",
];

/// Daily quotas start anew at midnight in California. In summer, that is an hour before this.
const DAILY_RESET_UTC: NaiveTime = NaiveTime::from_hms_opt(8, 0, 0).expect("it is a time of day");

static WAIT: LazyLock<Regex> = LazyLock::new(|| {
    let pattern = r"(?x) (?:reset\ after|retry\ after|retry\ in) \s
        (?<whole>(?:[0-9]+[hm])* [0-9]+) (?:\.[0-9]+)? (?<unit>[hms]) \b";
    Regex::new(pattern).expect("the pattern is a valid constant")
});

fn error(message: &str) -> AgentError<'_> {
    AgentError {
        program: PROGRAM,
        message,
    }
}

/// The trouble that a line tells of, if it is one with which Gemini CLI exits before any event.
pub(super) fn trouble_at_start(line: &str) -> Option<NodeTrouble> {
    let line = line.trim_start_matches("\x1b[31m");
    let kind = if NO_LOGIN.iter().any(|start| line.starts_with(start)) {
        NodeTroubleKind::LoggedOut
    } else if line.starts_with("Unknown argument") {
        // Its whole help follows, which would push this line out of sight.
        NodeTroubleKind::Unfit
    } else {
        return None;
    };
    Some(error(line).trouble(kind))
}

/// How a session ended that failed with this message.
pub(super) fn end_with(message: &str, now: DateTime<FixedOffset>) -> SessionEnd {
    let end = error(message).classify(None, |kind| match kind {
        NodeTroubleKind::LoggedOut => says(message, BAD_LOGIN),
        NodeTroubleKind::Limit => says(message, LIMITS),
        NodeTroubleKind::Refused => says(message, REFUSALS),
        NodeTroubleKind::Unfit => says(message, UNFIT),
        NodeTroubleKind::Outage => says(message, OUTAGES),
        _ => false,
    });
    match end {
        SessionEnd::Trouble(trouble) if trouble.kind == NodeTroubleKind::Limit => {
            SessionEnd::Trouble(NodeTrouble {
                until: reset(message, now.to_utc()),
                ..trouble
            })
        }
        end => end,
    }
}

/// When a limit ends, going by "reset after 8h44m7s", "retry in 34.5s" or "daily quota".
fn reset(message: &str, now: Time) -> Option<Time> {
    if says(message, &["daily quota"]) {
        let today = now.date_naive().and_time(DAILY_RESET_UTC).and_utc();
        let resets = [today, today + TimeDelta::days(1)];
        return resets.into_iter().find(|&reset| reset > now);
    }
    let found = WAIT.captures(message)?;
    let wait = humantime::parse_duration(&[&found["whole"], &found["unit"]].concat()).ok()?;
    now.checked_add_signed(TimeDelta::from_std(wait).ok()?)
}
