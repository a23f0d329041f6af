//! Which alerts are open: a pure function of the snapshot and the plan.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset, TimeDelta};
use foldhash::HashMap;

use crate::{
    flow::StepPrompt,
    model::{
        CooldownScope, DecidedBy, Digest, Entry, Finding, JobOutcomeKind, Notice, Output, Run,
        Snapshot, Status, Time, Topic, text::has_private_tag,
    },
    plan::{Need, PendingApproval, Plan, Policy, Row},
};

/// Editors remove a file for a moment as they save it, and a busy file is soon quiet.
const FILE_GRACE: TimeDelta = TimeDelta::minutes(1);
/// Networks and providers have hiccups.
const OUTAGE_GRACE: TimeDelta = TimeDelta::minutes(3);
/// An ending that is older than this is no longer news.
const NEWS_LIFETIME: TimeDelta = TimeDelta::days(7);

/// Something that a person should hear of, once it has lasted for `min_duration`.
#[derive(Clone, Debug)]
pub struct Alert {
    pub notice: Notice,
    pub min_duration: TimeDelta,
}

pub struct AlertInputs<'a> {
    pub snapshot: &'a Snapshot,
    pub plan: &'a Plan,
    pub policy: &'a Policy,
    /// By node name: why it can't take work now.
    pub node_trouble: &'a HashMap<String, String>,
    /// How long work may be ready while nothing runs.
    pub longest_stall: TimeDelta,
    /// When notifications were first switched on. What was closed before then is not told.
    pub since: Time,
    pub now: DateTime<FixedOffset>,
}

impl AlertInputs<'_> {
    pub fn alerts(&self) -> Vec<Alert> {
        let entries = self
            .snapshot
            .board
            .entries()
            .iter()
            .filter(|entry| !entry.task.attributes.private);
        let closes = entries.filter_map(|entry| self.close(entry));
        let needs = self.plan.rows.iter().filter_map(|row| self.need(row));
        self.blockages()
            .chain(self.lost_nodes())
            .chain(self.starvation())
            .chain(needs)
            .chain(closes)
            .collect()
    }

    /// `name` tells it apart from others of its topic. Its `cause` may change while it lasts.
    fn condition(&self, topic: Topic, name: &str, cause: String, min_duration: TimeDelta) -> Alert {
        let (id, at) = (Digest::of([&format!("{topic:?}"), name]), self.now.to_utc());
        Alert {
            notice: Notice {
                id,
                at,
                topic,
                task: None,
                subject: name.into(),
                lines: vec![cause],
            },
            min_duration,
        }
    }

    fn about(&self, entry: &Entry, id: Digest, topic: Topic, mut lines: Vec<String>) -> Alert {
        // A worker's summary can be private though its task is not.
        lines.retain(|line| !has_private_tag(line));
        let (task, subject) = (Some(entry.task.id.clone()), entry.task.title.clone());
        Alert {
            notice: Notice {
                id,
                at: self.now.to_utc(),
                topic,
                task,
                subject,
                lines,
            },
            min_duration: TimeDelta::zero(),
        }
    }

    fn blockages(&self) -> impl Iterator<Item = Alert> {
        let blocked =
            |name, cause, min_duration| self.condition(Topic::Blocked, name, cause, min_duration);
        let (snapshot, policy) = (self.snapshot, self.policy);
        let files = snapshot
            .blockers
            .first()
            .map(|problem| blocked("the files", problem.to_string(), FILE_GRACE));
        let judges = snapshot
            .judge_backoffs
            .all
            .as_ref()
            .filter(|_| self.plan.rows.iter().any(|row| row.assessment.awaits_judge));
        let judges =
            judges.map(|backoff| blocked("the judges", backoff.cause.clone(), OUTAGE_GRACE));
        let no_judge = (policy.gate.panel.is_none()
            && !policy.dispatch_without_judge
            && !self.plan.rows.is_empty())
        .then(|| {
            blocked(
                "the config",
                "no judge is configured, so every task is held".into(),
                FILE_GRACE,
            )
        });
        let breaker = snapshot
            .health
            .cooldowns
            .iter()
            .find(|cooldown| cooldown.scope == CooldownScope::Everywhere);
        let breaker = breaker
            .map(|cooldown| blocked("every node", cooldown.cause.clone(), TimeDelta::zero()));
        let untrusted = snapshot
            .untrusted
            .changes
            .first()
            .map(|change| change.diagnostic().to_string());
        let untrusted =
            untrusted.map(|cause| blocked("a change that is not trusted", cause, FILE_GRACE));
        [files, untrusted, judges, no_judge, breaker]
            .into_iter()
            .flatten()
    }

    /// A usage limit or a provider's outage passes by itself, so it is told only if it starves the work.
    fn lost_nodes(&self) -> impl Iterator<Item = Alert> {
        let cooldowns = self
            .snapshot
            .health
            .cooldowns
            .iter()
            .filter(|cooldown| cooldown.needs_repair() || cooldown.kind.is_none());
        let resting = cooldowns.filter_map(|cooldown| match &cooldown.scope {
            CooldownScope::Everywhere => None,
            CooldownScope::Account(name)
            | CooldownScope::Node(name)
            | CooldownScope::Checkout { node: name, .. }
            | CooldownScope::Step { node: name, .. } => Some((name, &cooldown.cause)),
        });
        let causes: BTreeMap<_, _> = resting.chain(self.node_trouble).collect();
        causes
            .into_iter()
            .map(|(name, cause)| self.condition(Topic::NodeLost, name, cause.clone(), OUTAGE_GRACE))
    }

    fn starvation(&self) -> Option<Alert> {
        let row = self.plan.stalled(self.snapshot)?;
        let cause = format!("{}: {}", self.snapshot.board[row.task].task.id, row.reason);
        Some(self.condition(
            Topic::Starved,
            "nothing is running",
            cause,
            self.longest_stall,
        ))
    }

    fn need(&self, row: &Row) -> Option<Alert> {
        let entry = &self.snapshot.board[row.task];
        if entry.task.attributes.private {
            return None;
        }
        let task = &entry.task.id;
        let see_why = || format!("`autopilot why {task}` has the rest.");
        match row.need(self.snapshot)? {
            Need::Approval(_) => self.approval(row),
            Need::Doubt => Some(self.doubt(row, "lets it go on")),
            Need::DoubtAfterJob => Some(self.doubt(row, "leaves it waiting")),
            Need::Answer => self.job_end(
                entry,
                Topic::Question,
                format!("`autopilot answer {task} TEXT` replies."),
            ),
            Need::FalsePremise => self.job_end(entry, Topic::Question, see_why()),
            Need::Review | Need::Failure => self.job_end(entry, Topic::Failed, see_why()),
            Need::OldClaim => {
                let id = Digest::of(["claim", &chapter(self.snapshot, entry), &row.reason]);
                Some(self.about(entry, id, Topic::Question, vec![row.reason.to_string()]))
            }
            Need::OpenAgain => {
                let id = Digest::of(["open again", &chapter(self.snapshot, entry)]);
                Some(self.about(entry, id, Topic::Question, vec![row.reason.to_string()]))
            }
            // The person did this themselves.
            Need::Stopped | Need::Marked => None,
        }
    }

    fn doubt(&self, row: &Row, what_keep_does: &str) -> Alert {
        let entry = &self.snapshot.board[row.task];
        let finding = &row.assessment.finding;
        let task = &entry.task.id;
        let grounds = finding.evidence.first().map_or("", |cited| &cited.record);
        let next = format!(
            "`autopilot close {task}` drops it, and `autopilot keep {task}` {what_keep_does}."
        );
        let id = Digest::of(["doubt", &chapter(self.snapshot, entry), grounds]);
        self.about(
            entry,
            id,
            Topic::Question,
            vec![row.reason.to_string(), quotation(finding), next],
        )
    }

    fn approval(&self, row: &Row) -> Option<Alert> {
        let id = approval_id(self.snapshot, self.policy, row)?;
        let entry = &self.snapshot.board[row.task];
        let mut lines = vec![entry.task.notes.clone(), row.reason.to_string()];
        if matches!(
            row.needs,
            Some(PendingApproval::Close | PendingApproval::Export)
        ) {
            lines.extend([
                quotation(&row.assessment.finding),
                "Approving closes it, and rejecting keeps it.".into(),
            ]);
        }
        let inputs = row
            .assignment(self.snapshot, self.policy)
            .into_iter()
            .flat_map(StepPrompt::sources);
        lines.extend(inputs.flat_map(|(_, run)| account_of(run)));
        Some(self.about(entry, id, Topic::Approval, lines))
    }

    fn job_end(&self, entry: &Entry, topic: Topic, next: String) -> Option<Alert> {
        let job = self.snapshot.task_state(entry.key).last_job.as_ref()?;
        Some(self.once_written(entry, topic, vec![job.outcome.cause.clone(), next]))
    }

    /// A close by the gate, or a tick for a finished job.
    fn close(&self, entry: &Entry) -> Option<Alert> {
        let state = self.snapshot.task_states.get(&entry.key)?;
        let status = self.snapshot.status(entry);
        if !status.is_closed() || self.snapshot.jobs.contains_key(&entry.key) {
            return None;
        }
        let oldest = self.since.max(self.now.to_utc() - NEWS_LIFETIME);
        let oldest_day = oldest.with_timezone(self.now.offset()).date_naive();
        match (&state.close_info, &state.last_job) {
            (Some(close_info), _)
                if close_info.finding.source != DecidedBy::Person && close_info.at >= oldest =>
            {
                let undo = format!("`autopilot keep {}` undoes that.", entry.task.id);
                let lines = vec![
                    close_info.finding.reason.to_string(),
                    quotation(&close_info.finding),
                    undo,
                ];
                Some(self.once_written(entry, Topic::Closed, lines))
            }
            (None, Some(job))
                if job.outcome.kind == JobOutcomeKind::Done
                    && status == Status::Done
                    && job.day >= oldest_day =>
            {
                Some(self.once_written(entry, Topic::Done, vec![job.outcome.cause.clone()]))
            }
            _ => None,
        }
    }

    /// A change of a task's marker is told once the list shows it, or else with a warning.
    fn once_written(&self, entry: &Entry, topic: Topic, lines: Vec<String>) -> Alert {
        let state = self.snapshot.task_state(entry.key);
        let closed_at = state
            .close_info
            .as_ref()
            .map(|close_info| moment(self.snapshot, close_info.at));
        let id = Digest::of([
            format!("{topic:?} {}", closed_at.unwrap_or(0)),
            chapter(self.snapshot, entry),
        ]);
        let mut alert = self.about(entry, id, topic, lines);
        if self.snapshot.edit(entry).is_some_and(|edit| {
            edit.change.status != entry.task.status && !entry.task.status.is_closed()
        }) {
            alert.min_duration = FILE_GRACE;
            alert.notice.lines.push(format!(
                "Warning: {} does not show this yet; it could not be written.",
                entry.task.file
            ));
        }
        alert
    }
}

/// Names what a row is waiting for approval of: this task, in these words, on this evidence, this time.
pub fn approval_id(snapshot: &Snapshot, policy: &Policy, row: &Row) -> Option<Digest> {
    let entry = &snapshot.board[row.task];
    let subject = row.subject(snapshot)?;
    let lapsed = snapshot
        .task_state(entry.key)
        .approved
        .iter()
        .find(|grant| grant.subject == subject);
    let lapsed = lapsed.map_or(0, |grant| moment(snapshot, grant.until));
    let mut parts = vec![chapter(snapshot, entry), format!("{subject} {lapsed}")];
    // The subject of work is only its commit.
    if row.needs == Some(PendingApproval::Work) {
        parts.push(entry.revision_in_context().to_string());
    }
    // Each run of a step is approved by itself, though its subject stays the same.
    if let Some(StepPrompt { step, history, .. }) = row.assignment(snapshot, policy) {
        let earlier = history
            .0
            .iter()
            .filter(|run| run.step == step.contract.name);
        parts.extend(earlier.map(|run| run.id.to_string()));
    }
    Some(Digest::of(parts))
}

/// What a run said and left, for a person who is to approve its use.
fn account_of(run: &Run) -> [String; 2] {
    let Some(report) = run.end.as_ref().map(|end| &end.report) else {
        return Default::default();
    };
    let outputs: Vec<_> = report.outputs.iter().map(Output::to_string).collect();
    let left = if outputs.is_empty() {
        String::new()
    } else {
        format!("It left: {}", outputs.join("; "))
    };
    [
        format!("Input: {} ({}) {}", run.step, run.id, report.summary),
        left,
    ]
}

fn quotation(finding: &Finding) -> String {
    finding
        .evidence
        .first()
        .map(|cited| format!("{}: \"{}\"", cited.record, cited.quote))
        .unwrap_or_default()
}

/// Changes when a task has been run or reopened, so that what then happens to it is a new alert.
fn chapter(snapshot: &Snapshot, entry: &Entry) -> String {
    let state = snapshot.task_state(entry.key);
    let job = state
        .last_job
        .as_ref()
        .map(|job| Digest::of([job.began_with.to_string(), job.records_before.to_string()]));
    let released = state.released.map_or(0, |time| moment(snapshot, time));
    format!("{} {released} {}", entry.key.0, job.unwrap_or_default())
}

/// Names a stored time in the same way after the clock has been set back, which moves it.
fn moment(snapshot: &Snapshot, time: Time) -> i64 {
    (time + snapshot.set_back).timestamp_micros()
}
