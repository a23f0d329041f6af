//! Tells each alert once, however it flaps.

use chrono::TimeDelta;
use foldhash::HashMap;

use super::Alert;
use crate::model::{Digest, Notice, SentState, Time, Topic};

/// A node or a judge must stay well this long before its next failure is news.
const RECOVERY: TimeDelta = TimeDelta::hours(1);
/// When a task's alert truly happens again it has another id, so the old one can be remembered for long.
const TASK_MEMORY: TimeDelta = TimeDelta::days(7);

#[derive(Debug, Default)]
pub struct AlertChanges {
    pub to_send: Vec<Notice>,
    /// An alert without a sent state is to be forgotten.
    pub remember: Vec<(Digest, Option<SentState>)>,
    /// When the first alert that is being waited out will be due.
    pub wake_at: Option<Time>,
}

/// The pass that is comparing.
#[derive(Clone, Copy)]
pub struct DedupeContext {
    pub now: Time,
    /// When its daemon began. Nothing is known to have lasted from before then.
    pub began: Time,
    /// While the files can't be read, an alert that is not seen may still be open, so none ends.
    pub sees_all: bool,
}

/// Compares the alerts that are open with those that are `known`.
pub fn reconcile(
    mut known: HashMap<Digest, SentState>,
    open: Vec<Alert>,
    context: DedupeContext,
) -> AlertChanges {
    let now = context.now;
    let mut changes = AlertChanges::default();
    for Alert {
        notice,
        min_duration,
    } in open
    {
        let is_condition = matches!(
            notice.topic,
            Topic::Blocked | Topic::NodeLost | Topic::Starved
        );
        let told = SentState::Told(if is_condition { RECOVERY } else { TASK_MEMORY }.num_seconds());
        let (id, before) = (notice.id, known.remove(&notice.id));
        let began = match before {
            Some(SentState::Told(_)) => None,
            Some(SentState::Over(until)) if now < until => None,
            Some(SentState::Awaited(began)) => Some(began.max(context.began).min(now)),
            _ => Some(now),
        };
        let after = match began {
            Some(began) if now < began + min_duration => {
                changes.wake_at = changes
                    .wake_at
                    .into_iter()
                    .chain([began + min_duration])
                    .min();
                SentState::Awaited(began)
            }
            Some(_) => {
                changes.to_send.push(notice);
                told
            }
            None => told,
        };
        changes
            .remember
            .extend((before != Some(after)).then_some((id, Some(after))));
    }
    for (id, before) in known.into_iter().filter(|_| context.sees_all) {
        match before {
            SentState::Told(seconds) => changes
                .remember
                .push((id, Some(SentState::Over(now + TimeDelta::seconds(seconds))))),
            SentState::Over(until) if now < until => {}
            SentState::Over(_) | SentState::Awaited(_) => changes.remember.push((id, None)),
        }
    }
    changes
}
