//! Decides which alerts to send, so that each is sent once even if it comes and goes.

use chrono::TimeDelta;
use foldhash::HashMap;

use super::Alert;
use crate::model::{Digest, Notice, SentState, Time, Topic};

/// A node or a judge must work for this long before its next failure is reported.
const OUTAGE_QUIET_PERIOD: TimeDelta = TimeDelta::hours(1);
/// When a task's alert truly happens again it has another id, so the old one can be remembered for
/// long.
const TASK_QUIET_PERIOD: TimeDelta = TimeDelta::days(7);

/// What a pass must send and store.
#[derive(Debug, Default)]
pub struct AlertChanges {
    pub to_send: Vec<Notice>,
    /// The new state of each alert whose state has changed. `None` means that it is to be
    /// forgotten.
    pub remember: Vec<(Digest, Option<SentState>)>,
    /// When the first alert that has not yet lasted long enough will be due.
    pub wake_at: Option<Time>,
}

/// What the pass that compares the alerts knows.
#[derive(Clone, Copy)]
pub struct DedupeContext {
    pub now: Time,
    /// When the daemon started. No alert is known to have lasted from before then.
    pub began: Time,
    /// This is false while the files can't be read. An alert that is not seen may then still be
    /// open, so none ends.
    pub sees_all: bool,
}

/// Compares the alerts that are open with those that are `known` from earlier passes.
pub fn reconcile(
    mut known: HashMap<Digest, SentState>,
    open: Vec<Alert>,
    context: DedupeContext,
) -> AlertChanges {
    let mut changes = AlertChanges::default();
    for alert in open {
        let before = known.remove(&alert.notice.id);
        changes.note_open(alert, before, context);
    }
    if context.sees_all {
        for (id, before) in known {
            changes.note_ended(id, before, context.now);
        }
    }
    changes
}

impl AlertChanges {
    /// Sends an open alert once it has lasted long enough, unless it has been sent already.
    fn note_open(&mut self, alert: Alert, before: Option<SentState>, context: DedupeContext) {
        let id = alert.notice.id;
        let sent = SentState::Told(quiet_period(alert.notice.topic).num_seconds());
        let after = match unsent_since(before, context) {
            None => sent,
            Some(began) => {
                let due = began + alert.min_duration;
                if context.now < due {
                    self.wake_at = Some(self.wake_at.map_or(due, |earlier| earlier.min(due)));
                    SentState::Awaited(began)
                } else {
                    self.to_send.push(alert.notice);
                    sent
                }
            }
        };
        if before != Some(after) {
            self.remember.push((id, Some(after)));
        }
    }

    /// Keeps an alert that has ended for its quiet period if it was sent, and then forgets it.
    fn note_ended(&mut self, id: Digest, before: SentState, now: Time) {
        match before {
            SentState::Told(seconds) => {
                let until = now + TimeDelta::seconds(seconds);
                self.remember.push((id, Some(SentState::Over(until))));
            }
            SentState::Over(until) if now < until => {}
            SentState::Over(_) | SentState::Awaited(_) => self.remember.push((id, None)),
        }
    }
}

/// Since when an open alert has been waiting to be sent, or `None` if it has been sent.
fn unsent_since(before: Option<SentState>, context: DedupeContext) -> Option<Time> {
    match before {
        Some(SentState::Told(_)) => None,
        Some(SentState::Over(until)) if context.now < until => None,
        Some(SentState::Awaited(began)) => Some(began.max(context.began).min(context.now)),
        Some(SentState::Over(_)) | None => Some(context.now),
    }
}

/// How long an alert must have been over before the same one is sent again.
fn quiet_period(topic: Topic) -> TimeDelta {
    match topic {
        Topic::Blocked | Topic::NodeLost | Topic::Starved => OUTAGE_QUIET_PERIOD,
        _ => TASK_QUIET_PERIOD,
    }
}
