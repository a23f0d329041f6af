//! The reconcile gate: decides whether an open task is still alive.
//!
//! It writes the judges' questions and checks their replies, but never learns how a judge is reached, and it does not
//! decide what is done about a verdict.

mod batch;
mod confirm;
mod duplicates;
pub mod exam;
mod keywords;
mod needed;
mod next_questions;
mod outdated;
mod premise;
mod prompt;
mod quote;
mod reply;
mod rules;
mod sweep;
mod terms;
#[cfg(test)]
pub(crate) mod tests;
mod verdict;

use chrono::TimeDelta;
pub use next_questions::{Agenda, Demand, Mark, Question};

use crate::model::{
    Coverage, Digest, Entry, Finding, Logged, Outcome, RecordKind, RecordNumber, Snapshot, Source, Status, TaskIx,
    Verdict, Work,
};

pub use confirm::{Ballot, Confirmation};
pub use keywords::Keywords;
pub use outdated::outdated_notes;
pub use premise::{Probe, probe_record};
pub use prompt::{addresses_the_judge, version as prompt_version};
pub use reply::Answered;
pub use sweep::Sweep;

/// The gate's settings.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Absent where no judge is configured.
    pub panel: Option<Panel>,
    pub probes: Vec<Probe>,
    /// How long new text must lie unchanged before it counts.
    pub settle: TimeDelta,
    /// The judges are not being asked, so the keyword scan looks at what they have yet to read.
    pub judges_muted: bool,
}

/// The configured judges, each named by its model and the prompt version.
#[derive(Clone, Debug)]
pub struct Panel {
    pub sweepers: Vec<Digest>,
    pub confirmers: Vec<Digest>,
    /// How many confirmers must agree.
    pub quorum: usize,
    /// The smallest context among them.
    pub context_tokens: u64,
}

/// The gate's word on one task.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    pub finding: Finding,
    pub coverage: Coverage,
    pub work: Work,
    /// The finding accounts for every record up to this one.
    pub through: RecordNumber,
    /// It is unchecked only because a judge has yet to answer.
    pub awaits_judge: bool,
}

/// The gate, set up for one snapshot.
pub struct Gate<'a> {
    snapshot: &'a Snapshot,
    policy: &'a Policy,
    keywords: &'a Keywords,
    links: rules::Links<'a>,
    twins: duplicates::Twins,
}

impl<'a> Gate<'a> {
    /// `keywords` must index the snapshot's log.
    pub fn new(snapshot: &'a Snapshot, policy: &'a Policy, keywords: &'a Keywords) -> Self {
        Self {
            snapshot,
            policy,
            keywords,
            links: rules::Links::new(snapshot),
            twins: duplicates::find(snapshot, policy),
        }
    }

    /// Assesses the task at `index` on the board. It is `fresh` only if checked up to the record `needed`.
    pub fn assess(&self, index: TaskIx, needed: RecordNumber) -> Assessment {
        let entry = &self.snapshot.board[index];
        let by_meaning = match &self.policy.panel {
            Some(panel) if is_watched(self.snapshot, entry) => self.recall(entry, panel, needed),
            None if is_judged(self.snapshot, entry) => self.without_reading(self.by_keywords(entry)),
            _ => self.without_reading(Finding::default()),
        };
        let meaning = match self.without_own_work(entry, by_meaning.finding.clone()) {
            Some(finding) => finding,
            None => Finding::new(Verdict::Fresh, Source::Judge, "only its own job has changed things"),
        };
        let twin = self.twins.get(&index).map(|&older| duplicates::finding(&self.snapshot.board[older]));
        // Proof beats doubt, and doubt beats a pass. Among equals the cheaper check wins.
        let weight = |finding: &Finding| match finding.verdict {
            verdict if verdict.is_stale() => 0,
            verdict if verdict.is_adverse() => 1,
            _ if finding.source == Source::Probe => 2,
            _ => 3,
        };
        let finding = self.by_code(index).chain([meaning]).chain(twin).min_by_key(weight).unwrap_or_default();
        let awaits_judge = by_meaning.awaits_judge && weight(&finding) == 3;
        Assessment { finding, awaits_judge, ..by_meaning }
    }

    /// What the rules and the task's premises have against it.
    fn by_code(&self, index: TaskIx) -> impl Iterator<Item = Finding> {
        let entry = &self.snapshot.board[index];
        let findings = [self.by_rule(index), self.by_premise(entry)].into_iter().flatten();
        findings.filter_map(move |finding| self.without_own_work(entry, finding))
    }

    /// An assessment that no judge had a part in.
    fn without_reading(&self, finding: Finding) -> Assessment {
        let log = &self.snapshot.log;
        Assessment { finding, coverage: log.coverage(0, None), through: log.last(), ..Assessment::default() }
    }

    /// The keyword reverse scan, which can cast doubt on a task but never clear it.
    fn by_keywords(&self, entry: &Entry) -> Finding {
        let log = &self.snapshot.log;
        let counts = |logged: &Logged| {
            // An older decision may still forbid the task, but an older fix says nothing about it.
            !logged.record.predates(entry.opened)
                && (logged.record.kind == RecordKind::Decision || !entry.is_newer_than(logged))
                && !self.snapshot.is_record_overruled(entry, logged)
                && !self.may_be_own_work(entry, logged)
        };
        match self.keywords.likely_killer(log, &entry.task, counts) {
            Some(finding) => finding,
            None if self.snapshot.keep(entry).is_some_and(|keep| keep.through >= log.last_decision()) => {
                Finding::new(Verdict::Fresh, Source::Person, "you kept it")
            }
            None => Finding::new(Verdict::Unchecked, Source::Keywords, "no judge is configured"),
        }
    }

    /// Whether a record is a commit or a probe's answer that appeared after a job began on this task.
    fn may_be_own_work(&self, entry: &Entry, logged: &Logged) -> bool {
        let last_job = || self.snapshot.standing(entry.key).last_job.as_ref().map(|job| job.records_before);
        matches!(logged.record.kind, RecordKind::Commit | RecordKind::Probe)
            && (self.snapshot.jobs.get(&entry.key).map(|job| job.records_before).or_else(last_job))
                .is_some_and(|before| logged.first_number > before)
    }

    /// A job is no evidence against its own task: a worker that revives a dead service makes the premise false.
    fn without_own_work(&self, entry: &Entry, finding: Finding) -> Option<Finding> {
        let cited = || finding.evidence.iter().map(|evidence| self.snapshot.log.get(evidence.revision));
        if !matches!(finding.verdict, Verdict::Done | Verdict::PremiseFalse)
            || !cited().all(|logged| logged.is_some_and(|logged| self.may_be_own_work(entry, logged)))
        {
            return Some(finding);
        }
        let runs = self.snapshot.jobs.get(&entry.key).map_or(&[][..], |job| &job.runs);
        let may_have_done_it =
            runs.iter().any(|run| matches!(run.outcome(), None | Some(Outcome::Done | Outcome::AlreadyDone)));
        if may_have_done_it || self.snapshot.unmerged(entry).is_some() {
            None
        } else if cited().flatten().all(|logged| logged.record.kind == RecordKind::Commit) {
            let reason = format!("{}, but that may be its own unfinished job", finding.reason).into();
            Some(Finding { verdict: Verdict::Unsure, reason, ..finding })
        } else {
            Some(finding)
        }
    }
}

/// Whether a task is open work that we may look into.
fn is_judged(snapshot: &Snapshot, entry: &Entry) -> bool {
    may_be_read(entry) && snapshot.status(entry).is_open()
}

/// The judges also go on reading what waits for a reply, so that no one merges work which a decision has killed.
fn is_watched(snapshot: &Snapshot, entry: &Entry) -> bool {
    may_be_read(entry)
        && match snapshot.status(entry) {
            Status::Waiting => snapshot.awaits_reply(entry),
            status => status.is_open(),
        }
}

fn may_be_read(entry: &Entry) -> bool {
    let task = &entry.task;
    !entry.archived && task.not_work.is_none() && !task.words.private && task.words.hold.is_none()
}

/// The records that a worker should know of: those that the judge named, and decisions in the same words.
pub fn bearing_on<'a>(snapshot: &'a Snapshot, policy: &Policy, keywords: &Keywords, entry: &Entry) -> Vec<&'a Logged> {
    let log = &snapshot.log;
    let mut records: Vec<_> = match verdict::memory(snapshot, policy, entry) {
        Some(memory) => memory.against.union(&memory.backing).filter_map(|&digest| log.get(digest)).collect(),
        None => Vec::new(),
    };
    records.extend(keywords.nearest(log, &entry.task.text(), 3, |logged| logged.record.kind == RecordKind::Decision));
    records.retain(|logged| !logged.record.private);
    records.sort_by_key(|logged| (logged.record.date, logged.number));
    records.dedup_by_key(|logged| logged.number);
    records
}
