//! What has happened since some time, for the digest and `status --since` alike.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    clock,
    model::{
        Action, DecidedBy, Digest, Entry, Notice, Snapshot, Status, TaskKey, Time, Topic,
        secrets::redact,
        text::{counted, excerpt},
    },
    plan::Plan,
    store::{self, Store},
};

/// How many of a group's tasks are listed.
const LISTED: usize = 20;
/// How many of those a digest has room for.
const LISTED_IN_DIGEST: usize = 3;
const TITLE_CHARACTERS: usize = 50;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub since: Time,
    pub opened: Group,
    pub done: Group,
    /// The tasks that the gate closed.
    pub stale: Group,
    /// The tasks that a person dropped.
    pub cancelled: Group,
    pub runs: u32,
    /// What the agents of those runs said that they cost.
    pub cost_usd: f64,
    /// This field and the following ones describe the present, and not the period.
    pub open: usize,
    pub running: usize,
    pub held: usize,
    /// Those of the held tasks that wait only to be merged or accepted.
    pub finished: usize,
    pub needs_you: Group,
    pub paused: bool,
}

/// The tasks to which the same thing has happened.
#[derive(Debug, Default, Serialize)]
pub struct Group {
    pub count: usize,
    /// The first of them, without those that are private or have been deleted.
    pub tasks: Vec<Listed>,
}

#[derive(Debug, Serialize)]
pub struct Listed {
    pub id: String,
    pub title: String,
    /// Why the task needs a person, in the group of those that do.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Group {
    fn add(&mut self, entry: Option<&Entry>) {
        self.add_with(entry, None);
    }

    fn add_with(&mut self, entry: Option<&Entry>, reason: Option<&str>) {
        self.count += 1;
        if let Some(Entry { task, .. }) = entry
            && !task.attributes.private
            && self.tasks.len() < LISTED
        {
            self.tasks.push(Listed {
                id: task.id.clone(),
                title: task.title.clone(),
                reason: reason.map(String::from),
            });
        }
    }

    /// The group's line in the digest, which names its first few tasks.
    fn digest_line(&self, label: &str) -> String {
        let mut names = Vec::new();
        for task in self.tasks.iter().take(LISTED_IN_DIGEST) {
            let title = excerpt(&redact(&task.title), TITLE_CHARACTERS);
            names.push(format!("{} {title}", task.id));
        }
        let unlisted = self.count - names.len();
        if unlisted > 0 {
            names.push(format!("{unlisted} not listed"));
        }
        format!("{label}: {}", names.join("; "))
    }
}

impl Summary {
    pub fn of(store: &Store, snapshot: &Snapshot, plan: &Plan, since: Time) -> store::Result<Self> {
        let (runs, cost_usd) = store.runs_since(since)?;
        let mut summary = Summary {
            since,
            runs,
            cost_usd,
            open: plan.rows.len(),
            running: snapshot
                .jobs
                .values()
                .filter(|job| job.is_running())
                .count(),
            held: plan
                .rows
                .iter()
                .filter(|row| row.action == Action::Hold)
                .count(),
            finished: plan.rows.iter().filter(|row| row.is_finished()).count(),
            paused: snapshot.paused.is_some(),
            ..Summary::default()
        };
        summary.count_status_changes(store, snapshot)?;
        for row in plan.rows.iter().filter(|row| row.need(snapshot).is_some()) {
            summary
                .needs_you
                .add_with(Some(&snapshot.board[row.task]), Some(&row.reason));
        }
        summary.needs_you.count += snapshot.proposals.len();
        Ok(summary)
    }

    /// Puts each task that was opened or closed in the period into its groups.
    fn count_status_changes(&mut self, store: &Store, snapshot: &Snapshot) -> store::Result<()> {
        let histories = status_histories(store, self.since)?;
        let task_states = store.task_states(self.since)?;
        for (key, history) in histories {
            // A task that was already finished when it was first seen was neither opened nor
            // closed.
            if !history.was_ever_unfinished {
                continue;
            }
            let entry = snapshot.board.get(key);
            if !history.began_unfinished {
                self.opened.add(entry);
            }
            if !history.last.is_closed() {
                continue;
            }
            let close_info = task_states.get(&key).and_then(|state| state.close_info());
            if close_info.is_some_and(|close| close.finding.source != DecidedBy::Person) {
                self.stale.add(entry);
            } else if history.last == Status::Done {
                self.done.add(entry);
            } else {
                self.cancelled.add(entry);
            }
        }
        Ok(())
    }

    /// A sentence that sets the tasks that were opened against those that were closed.
    pub fn balance(&self) -> String {
        let done = self.done.count;
        let stale = self.stale.count;
        let cancelled = self.cancelled.count;
        let opened = counted(self.opened.count, "task");
        let closed = done + stale + cancelled;
        format!(
            "{opened} opened, {closed} closed ({done} done, {stale} stale, {cancelled} cancelled)"
        )
    }

    /// Sentences on the work that was done, and on where things stand.
    pub fn state(&self) -> String {
        let Self {
            open,
            running,
            finished,
            ..
        } = self;
        let held = self.held - finished;
        let cost = if self.cost_usd > 0.0 {
            format!(", costing ${:.2}", self.cost_usd)
        } else {
            String::new()
        };
        let paused = if self.paused {
            " Dispatch is paused."
        } else {
            ""
        };
        format!(
            "{}{cost}. Of {open} open now, {finished} finished, {running} running and {held} held.{paused}",
            counted(self.runs as usize, "run")
        )
    }

    /// The groups that have a task, the most pressing first.
    pub fn groups(&self) -> impl Iterator<Item = (&'static str, &Group)> {
        let groups = [
            ("Needs you", &self.needs_you),
            ("Done", &self.done),
            ("Closed as stale", &self.stale),
            ("Cancelled", &self.cancelled),
            ("Opened", &self.opened),
        ];
        groups.into_iter().filter(|(_, group)| group.count > 0)
    }

    /// The summary as the digest that is sent at the time `at`.
    pub fn notice(&self, at: Time) -> Notice {
        let mut lines = vec![self.balance(), self.state()];
        lines.extend(self.groups().map(|(label, group)| group.digest_line(label)));
        Notice {
            id: Digest::of(["digest", &at.to_rfc3339()]),
            at,
            topic: Topic::Digest,
            task: None,
            subject: format!(
                "since {}",
                clock::local(self.since).format("%Y-%m-%d %H:%M")
            ),
            lines,
            buttons: None,
        }
    }
}

/// What became of one task's status during the period.
struct StatusHistory {
    began_unfinished: bool,
    was_ever_unfinished: bool,
    last: Status,
}

/// The history of each task whose status has changed since that time.
fn status_histories(store: &Store, since: Time) -> store::Result<BTreeMap<TaskKey, StatusHistory>> {
    let is_unfinished = |status: Status| !status.is_closed() && status != Status::Moved;
    let mut histories = BTreeMap::new();
    for (key, before, after) in store.status_changes(since)? {
        let began_unfinished = before.is_some_and(is_unfinished);
        let history = histories.entry(key).or_insert(StatusHistory {
            began_unfinished,
            was_ever_unfinished: began_unfinished,
            last: after,
        });
        history.was_ever_unfinished |= is_unfinished(after);
        history.last = after;
    }
    Ok(histories)
}
