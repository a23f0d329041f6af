//! What has happened since some time, for the digest and `status --since` alike.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::{
    clock,
    model::{
        Action, DecidedBy, Digest, Entry, Notice, Snapshot, Status, Time, Topic,
        secrets::redact,
        text::{counted, excerpt},
    },
    plan::Plan,
    store::{self, Store},
};

/// How many of a group's tasks are listed, and how many of those a digest has room for.
const LISTED: usize = 20;
const LISTED_IN_DIGEST: usize = 3;

#[derive(Debug, Default, Serialize)]
pub struct Summary {
    pub since: Time,
    pub opened: Group,
    pub done: Group,
    /// Closed by the gate.
    pub stale: Group,
    /// Dropped by a person.
    pub cancelled: Group,
    pub runs: u32,
    /// What the agents of those runs said that they cost.
    pub cost_usd: f64,
    /// From here on, as things are now.
    pub open: usize,
    pub running: usize,
    pub held: usize,
    pub needs_you: Group,
    pub paused: bool,
}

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
    /// What it needs you for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl Group {
    fn add(&mut self, entry: Option<&Entry>) {
        self.add_with(entry, None);
    }

    fn add_with(&mut self, entry: Option<&Entry>, reason: Option<&str>) {
        self.count += 1;
        let task = entry
            .map(|entry| &entry.task)
            .filter(|task| !task.attributes.private && self.tasks.len() < LISTED);
        self.tasks.extend(task.map(|task| Listed {
            id: task.id.clone(),
            title: task.title.clone(),
            reason: reason.map(String::from),
        }));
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
                .filter(|job| job.live_runs().next().is_some())
                .count(),
            held: plan
                .rows
                .iter()
                .filter(|row| row.action == Action::Hold)
                .count(),
            paused: snapshot.paused.is_some(),
            ..Summary::default()
        };
        let is_unfinished = |status: Status| !status.is_closed() && status != Status::Moved;
        // For each task: whether it was unfinished at first, whether it ever was, and its last status.
        let mut courses = BTreeMap::new();
        for (task, was, status) in store.status_changes(since)? {
            let at_first = was.is_some_and(is_unfinished);
            let course = courses.entry(task).or_insert((at_first, at_first, status));
            *course = (course.0, course.1 || is_unfinished(status), status);
        }
        let task_states = store.task_states(since)?;
        for (task, (at_first, _, status)) in courses.into_iter().filter(|(_, (_, ever, _))| *ever) {
            let (entry, close_info) = (
                snapshot.board.get(task),
                task_states.get(&task).and_then(|it| it.close_info.as_ref()),
            );
            if !at_first {
                summary.opened.add(entry);
            }
            match close_info.map(|close_info| close_info.finding.source) {
                _ if !status.is_closed() => {}
                Some(source) if source != DecidedBy::Person => summary.stale.add(entry),
                _ if status == Status::Done => summary.done.add(entry),
                _ => summary.cancelled.add(entry),
            }
        }
        for row in plan.rows.iter().filter(|row| row.need(snapshot).is_some()) {
            summary
                .needs_you
                .add_with(Some(&snapshot.board[row.task]), Some(&row.reason));
        }
        Ok(summary)
    }

    /// Tasks opened against tasks closed.
    pub fn balance(&self) -> String {
        let (done, stale, cancelled) = (self.done.count, self.stale.count, self.cancelled.count);
        let (opened, closed) = (counted(self.opened.count, "task"), done + stale + cancelled);
        format!(
            "{opened} opened, {closed} closed ({done} done, {stale} stale, {cancelled} cancelled)"
        )
    }

    /// The work that was done, and where things stand.
    pub fn state(&self) -> String {
        let Self {
            open,
            running,
            held,
            ..
        } = self;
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
            "{}{cost}. Of {open} open now, {running} running and {held} held.{paused}",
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

    pub fn notice(&self, at: Time) -> Notice {
        let line = |(label, group): (&str, &Group)| {
            let listed = group.tasks.iter().take(LISTED_IN_DIGEST);
            let mut names: Vec<_> = listed
                .map(|task| format!("{} {}", task.id, excerpt(&redact(&task.title), 50)))
                .collect();
            names.extend(
                Some(group.count - names.len())
                    .filter(|&more| more > 0)
                    .map(|more| format!("{more} not listed")),
            );
            format!("{label}: {}", names.join("; "))
        };
        Notice {
            id: Digest::of(["digest", &at.to_rfc3339()]),
            at,
            topic: Topic::Digest,
            task: None,
            subject: format!(
                "since {}",
                clock::local(self.since).format("%Y-%m-%d %H:%M")
            ),
            lines: [self.balance(), self.state()]
                .into_iter()
                .chain(self.groups().map(line))
                .collect(),
        }
    }
}
