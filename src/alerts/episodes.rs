//! Which episodes are open: a pure function of the snapshot and the plan.

use std::collections::BTreeMap;

use chrono::{DateTime, FixedOffset, TimeDelta};
use foldhash::HashMap;

use crate::{
    flow::Assignment,
    model::{
        Action, Digest, EndingKind, Entry, Finding, Notice, Output, Run, Scope, Snapshot, Source, Status, Time, Topic,
    },
    plan::{Approval, Plan, Policy, Row},
};

/// Editors remove a file for a moment as they save it, and a busy file is soon quiet.
const FILE_PATIENCE: TimeDelta = TimeDelta::minutes(1);
/// Networks and providers have hiccups.
const OUTAGE_PATIENCE: TimeDelta = TimeDelta::minutes(3);
/// An ending that is older than this is no longer news.
const NEWS_LIFETIME: TimeDelta = TimeDelta::days(7);

/// Something that a person should hear of, once it has lasted for `patience`.
#[derive(Clone, Debug)]
pub struct Episode {
    pub notice: Notice,
    pub patience: TimeDelta,
}

pub struct Scene<'a> {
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

impl Scene<'_> {
    pub fn episodes(&self) -> Vec<Episode> {
        let entries = self.snapshot.board.entries().iter().filter(|entry| !entry.task.words.private);
        let endings = entries.filter_map(|entry| self.ending(entry));
        let approvals = self.plan.rows.iter().filter_map(|row| self.doubt(row).or_else(|| self.approval(row)));
        self.blockages().chain(self.lost_nodes()).chain(self.starvation()).chain(approvals).chain(endings).collect()
    }

    /// `name` tells it apart from others of its topic. Its `cause` may change while it lasts.
    fn condition(&self, topic: Topic, name: &str, cause: String, patience: TimeDelta) -> Episode {
        let (id, at) = (Digest::of([&format!("{topic:?}"), name]), self.now.to_utc());
        Episode { notice: Notice { id, at, topic, task: None, subject: name.into(), lines: vec![cause] }, patience }
    }

    fn about(&self, entry: &Entry, id: Digest, topic: Topic, lines: Vec<String>) -> Episode {
        let (task, subject) = (Some(entry.task.id.clone()), entry.task.title.clone());
        Episode {
            notice: Notice { id, at: self.now.to_utc(), topic, task, subject, lines },
            patience: TimeDelta::zero(),
        }
    }

    fn blockages(&self) -> impl Iterator<Item = Episode> {
        let blocked = |name, cause, patience| self.condition(Topic::Blocked, name, cause, patience);
        let (snapshot, policy) = (self.snapshot, self.policy);
        let files = snapshot.blockers.first().map(|problem| blocked("the files", problem.to_string(), FILE_PATIENCE));
        let judges =
            snapshot.setbacks.all.as_ref().filter(|_| self.plan.rows.iter().any(|row| row.assessment.awaits_judge));
        let judges = judges.map(|setback| blocked("the judges", setback.cause.clone(), OUTAGE_PATIENCE));
        let no_judge = (policy.gate.panel.is_none() && !policy.dispatch_without_judge && !self.plan.rows.is_empty())
            .then(|| blocked("the config", "no judge is configured, so every task is held".into(), FILE_PATIENCE));
        let breaker = snapshot.health.rests.iter().find(|rest| rest.scope == Scope::Everywhere);
        let breaker = breaker.map(|rest| blocked("every node", rest.cause.clone(), TimeDelta::zero()));
        [files, judges, no_judge, breaker].into_iter().flatten()
    }

    /// A usage limit or a provider's outage passes by itself, so it is told only if it starves the work.
    fn lost_nodes(&self) -> impl Iterator<Item = Episode> {
        let rests = self.snapshot.health.rests.iter().filter(|rest| rest.needs_repair() || rest.kind.is_none());
        let resting = rests.filter_map(|rest| match &rest.scope {
            Scope::Everywhere => None,
            Scope::Account(name)
            | Scope::Node(name)
            | Scope::Checkout { node: name, .. }
            | Scope::Step { node: name, .. } => Some((name, &rest.cause)),
        });
        let causes: BTreeMap<_, _> = resting.chain(self.node_trouble).collect();
        causes.into_iter().map(|(name, cause)| self.condition(Topic::NodeLost, name, cause.clone(), OUTAGE_PATIENCE))
    }

    fn starvation(&self) -> Option<Episode> {
        let row = self.plan.stalled(self.snapshot)?;
        let cause = format!("{}: {}", self.snapshot.board[row.task].task.id, row.reason);
        Some(self.condition(Topic::Starved, "nothing is running", cause, self.longest_stall))
    }

    /// It takes the place of a request to approve the work, which is no longer on offer.
    fn doubt(&self, row: &Row) -> Option<Episode> {
        let (entry, finding) = (&self.snapshot.board[row.task], &row.assessment.finding);
        (row.action == Action::Hold && row.may_be_dead(self.snapshot)).then(|| {
            let (task, grounds) = (&entry.task.id, finding.evidence.first().map_or("", |cited| &cited.record));
            let next = format!("`autopilot close {task}` drops it, and `autopilot keep {task}` leaves it waiting.");
            let id = Digest::of(["doubt", &chapter(self.snapshot, entry), grounds]);
            self.about(entry, id, Topic::Question, vec![row.reason.to_string(), quotation(finding), next])
        })
    }

    fn approval(&self, row: &Row) -> Option<Episode> {
        let (id, entry) = (approval_id(self.snapshot, row)?, &self.snapshot.board[row.task]);
        let mut lines = vec![entry.task.notes.clone(), row.reason.to_string()];
        if matches!(row.needs, Some(Approval::Close | Approval::Export)) {
            lines.extend([quotation(&row.assessment.finding), "Approving closes it, and rejecting keeps it.".into()]);
        }
        let inputs = row.assignment(self.snapshot, self.policy).into_iter().flat_map(Assignment::sources);
        lines.extend(inputs.flat_map(|(_, run)| account_of(run)));
        Some(self.about(entry, id, Topic::Approval, lines))
    }

    /// A close by the gate, or the end of a job. It is told once the list shows it, or else with a warning.
    fn ending(&self, entry: &Entry) -> Option<Episode> {
        let (standing, task) = (self.snapshot.standings.get(&entry.key)?, &entry.task.id);
        let (status, oldest) = (self.snapshot.status(entry), self.since.max(self.now.to_utc() - NEWS_LIFETIME));
        let (topic, lines) = match (&standing.closure, &standing.last_job) {
            _ if self.snapshot.jobs.contains_key(&entry.key) => return None,
            (Some(closure), _)
                if status.is_closed() && closure.finding.source != Source::Person && closure.at >= oldest =>
            {
                let undo = format!("`autopilot keep {task}` undoes that.");
                (Topic::Closed, vec![closure.finding.reason.to_string(), quotation(&closure.finding), undo])
            }
            (None, Some(job)) => {
                let is_recent = job.day >= oldest.with_timezone(self.now.offset()).date_naive();
                let topic = match (job.ending.kind, status) {
                    (EndingKind::Done, Status::Done) if is_recent => Topic::Done,
                    (EndingKind::Failed, Status::Waiting) => Topic::Failed,
                    (EndingKind::NeedsInput | EndingKind::PremiseFalse, Status::Waiting) => Topic::Question,
                    _ => return None,
                };
                let next = match job.ending.kind {
                    EndingKind::Done => None,
                    EndingKind::NeedsInput => Some(format!("`autopilot answer {task} TEXT` replies.")),
                    _ => Some(format!("`autopilot why {task}` has the rest.")),
                };
                (topic, [job.ending.cause.clone()].into_iter().chain(next).collect())
            }
            _ => return None,
        };
        let closed_at = standing.closure.as_ref().map(|closure| moment(self.snapshot, closure.at));
        let id = Digest::of([format!("{topic:?} {}", closed_at.unwrap_or(0)), chapter(self.snapshot, entry)]);
        let mut episode = self.about(entry, id, topic, lines);
        if self
            .snapshot
            .edit(entry)
            .is_some_and(|edit| edit.change.status != entry.task.status && !entry.task.status.is_closed())
        {
            episode.patience = FILE_PATIENCE;
            episode
                .notice
                .lines
                .push(format!("Warning: {} does not show this yet; it could not be written.", entry.task.file));
        }
        Some(episode)
    }
}

/// Names what a row is waiting for approval of: this task, in these words, on this evidence, this time.
pub fn approval_id(snapshot: &Snapshot, row: &Row) -> Option<Digest> {
    let (entry, subject) = (&snapshot.board[row.task], row.subject(snapshot)?);
    let lapsed = snapshot.standing(entry.key).approved.iter().find(|grant| grant.subject == subject);
    let lapsed = lapsed.map_or(0, |grant| moment(snapshot, grant.until));
    Some(Digest::of([chapter(snapshot, entry), format!("{subject} {lapsed}")]))
}

/// What a run said and left, for a person who is to approve its use.
fn account_of(run: &Run) -> [String; 2] {
    let Some(report) = run.end.as_ref().map(|end| &end.report) else { return Default::default() };
    let outputs: Vec<_> = report.outputs.iter().map(Output::to_string).collect();
    let left = if outputs.is_empty() { String::new() } else { format!("It left: {}", outputs.join("; ")) };
    [format!("Input: {} ({}) {}", run.step, run.id, report.summary), left]
}

fn quotation(finding: &Finding) -> String {
    finding.evidence.first().map(|cited| format!("{}: \"{}\"", cited.record, cited.quote)).unwrap_or_default()
}

/// Changes when a task has been run or reopened, so that what then happens to it is a new episode.
fn chapter(snapshot: &Snapshot, entry: &Entry) -> String {
    let standing = snapshot.standing(entry.key);
    let job =
        standing.last_job.as_ref().map(|job| Digest::of([job.began_with.to_string(), job.records_before.to_string()]));
    let released = standing.released.map_or(0, |time| moment(snapshot, time));
    format!("{} {released} {}", entry.key.0, job.unwrap_or_default())
}

/// Names a stored time in the same way after the clock has been set back, which moves it.
fn moment(snapshot: &Snapshot, time: Time) -> i64 {
    (time + snapshot.set_back).timestamp_micros()
}
