//! Tells each episode once, however it flaps.

use chrono::TimeDelta;
use foldhash::HashMap;

use super::Episode;
use crate::model::{Digest, Notice, Telling, Time, Topic};

/// A node or a judge must stay well this long before its next failure is news.
const RECOVERY: TimeDelta = TimeDelta::hours(1);
/// When a task's episode truly happens again it has another id, so the old one can be remembered for long.
const TASK_MEMORY: TimeDelta = TimeDelta::days(7);

#[derive(Debug, Default)]
pub struct Changes {
    pub tell: Vec<Notice>,
    /// An episode without a telling is to be forgotten.
    pub remember: Vec<(Digest, Option<Telling>)>,
    /// When the first episode that is being waited out will be due.
    pub wake_at: Option<Time>,
}

/// The pass that is comparing.
#[derive(Clone, Copy)]
pub struct Watch {
    pub now: Time,
    /// When its daemon began. Nothing is known to have lasted from before then.
    pub began: Time,
    /// While the files can't be read, an episode that is not seen may still be open, so none ends.
    pub sees_all: bool,
}

/// Compares the episodes that are open with those that are `known`.
pub fn reconcile(mut known: HashMap<Digest, Telling>, open: Vec<Episode>, watch: Watch) -> Changes {
    let now = watch.now;
    let mut changes = Changes::default();
    for Episode { notice, patience } in open {
        let is_condition = matches!(notice.topic, Topic::Blocked | Topic::NodeLost | Topic::Starved);
        let told = Telling::Told(if is_condition { RECOVERY } else { TASK_MEMORY }.num_seconds());
        let (id, before) = (notice.id, known.remove(&notice.id));
        let began = match before {
            Some(Telling::Told(_)) => None,
            Some(Telling::Over(until)) if now < until => None,
            Some(Telling::Awaited(began)) => Some(began.max(watch.began).min(now)),
            _ => Some(now),
        };
        let after = match began {
            Some(began) if now < began + patience => {
                changes.wake_at = changes.wake_at.into_iter().chain([began + patience]).min();
                Telling::Awaited(began)
            }
            Some(_) => {
                changes.tell.push(notice);
                told
            }
            None => told,
        };
        changes.remember.extend((before != Some(after)).then_some((id, Some(after))));
    }
    for (id, before) in known.into_iter().filter(|_| watch.sees_all) {
        match before {
            Telling::Told(seconds) => {
                changes.remember.push((id, Some(Telling::Over(now + TimeDelta::seconds(seconds)))))
            }
            Telling::Over(until) if now < until => {}
            Telling::Over(_) | Telling::Awaited(_) => changes.remember.push((id, None)),
        }
    }
    changes
}
