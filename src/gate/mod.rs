//! The reconcile gate: decides whether an open task is still alive.
//!
//! It writes the judges' questions and checks their replies, but never learns how a judge is reached, and it does not
//! decide what is done about a verdict.

mod batch;
mod confirm;
mod duplicates;
pub mod evidence;
pub mod exam;
mod keywords;
mod needed;
mod next_questions;
mod outdated;
mod premise;
mod prompt;
mod quote;
mod reply;
mod retry;
mod rules;
mod sweep;
mod terms;
#[cfg(test)]
pub(crate) mod tests;
mod verdict;

use chrono::TimeDelta;
pub use next_questions::{NextQuestions, Question, QuestionDemand, Watermark};

use crate::model::{
    Coverage, DecidedBy, Digest, Entry, Finding, NumberedRecord, RecordNumber, RunOutcome,
    Snapshot, Status, TaskIx, Verdict, Work,
};

pub use confirm::{ConfirmReply, Confirmation};
pub use keywords::Keywords;
pub use outdated::outdated_notes;
pub use premise::{Probe, probe_record};
pub use prompt::{addresses_the_judge, version as prompt_version};
pub use reply::TaskAnswer;
pub use retry::FailedQuestion;
pub use sweep::Sweep;

/// The gate's settings.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// Absent where no judge is configured.
    pub panel: Option<PanelSpec>,
    pub probes: Vec<Probe>,
    /// How long new text must lie unchanged before it counts.
    pub settle: TimeDelta,
    /// The judges are not being asked, so the keyword scan looks at what they have yet to read.
    pub judges_muted: bool,
}

/// The configured judges, each named by its model and the prompt version.
#[derive(Clone, Debug)]
pub struct PanelSpec {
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
    duplicates: duplicates::Duplicates,
}

impl<'a> Gate<'a> {
    /// `keywords` must index the snapshot's log.
    pub fn new(snapshot: &'a Snapshot, policy: &'a Policy, keywords: &'a Keywords) -> Self {
        Self {
            snapshot,
            policy,
            keywords,
            links: rules::Links::new(snapshot),
            duplicates: duplicates::find(snapshot, policy),
        }
    }

    /// Assesses the task at `index` on the board. It is `fresh` only if checked up to the record `needed`.
    pub fn assess(&self, index: TaskIx, needed: RecordNumber) -> Assessment {
        let entry = &self.snapshot.board[index];
        let by_meaning = match &self.policy.panel {
            Some(panel) if is_watched(self.snapshot, entry) => {
                self.cached_verdict(entry, panel, needed)
            }
            None if is_judged(self.snapshot, entry) => {
                self.without_reading(self.by_keywords(entry))
            }
            _ => self.without_reading(Finding::default()),
        };
        let meaning = match self.without_own_work(entry, by_meaning.finding.clone()) {
            Some(finding) => finding,
            None => Finding::new(
                Verdict::Fresh,
                DecidedBy::Judge,
                "only its own job has changed things",
            ),
        };
        let duplicate = self
            .duplicates
            .get(&index)
            .map(|&older| duplicates::finding(&self.snapshot.board[older]));
        // Proof beats doubt, and doubt beats a pass. Among equals the cheaper check wins.
        let weight = |finding: &Finding| match finding.verdict {
            verdict if verdict.is_stale() => 0,
            verdict if verdict.is_adverse() => 1,
            _ if finding.source == DecidedBy::Probe => 2,
            _ => 3,
        };
        let finding = self
            .by_code(index)
            .chain([meaning])
            .chain(duplicate)
            .min_by_key(weight)
            .unwrap_or_default();
        let awaits_judge = by_meaning.awaits_judge && weight(&finding) == 3;
        Assessment {
            finding,
            awaits_judge,
            ..by_meaning
        }
    }

    /// What the rules and the task's premises have against it.
    fn by_code(&self, index: TaskIx) -> impl Iterator<Item = Finding> {
        let entry = &self.snapshot.board[index];
        let findings = [self.by_rule(index), self.by_premise(entry)]
            .into_iter()
            .flatten();
        findings.filter_map(move |finding| self.without_own_work(entry, finding))
    }

    /// An assessment that no judge had a part in.
    fn without_reading(&self, finding: Finding) -> Assessment {
        let records = &self.snapshot.records;
        Assessment {
            finding,
            coverage: records.coverage(0, None),
            through: records.last(),
            ..Assessment::default()
        }
    }

    /// The keyword reverse scan, which can cast doubt on a task but never clear it.
    fn by_keywords(&self, entry: &Entry) -> Finding {
        let records = &self.snapshot.records;
        let counts = |numbered: &NumberedRecord| {
            // An older decision may still forbid the task, but an older fix says nothing about it.
            !numbered.record.predates(entry.opened)
                && (numbered.record.kind.rules().is_policy || !entry.is_newer_than(numbered))
                && !self.snapshot.is_record_overruled(entry, numbered)
                && !self.may_be_own_work(entry, numbered)
        };
        match self.keywords.likely_killer(records, &entry.task, counts) {
            Some(finding) => finding,
            None if self
                .snapshot
                .keep(entry)
                .is_some_and(|keep| keep.through >= records.last_human_record()) =>
            {
                Finding::new(Verdict::Fresh, DecidedBy::Person, "you kept it")
            }
            None => Finding::new(
                Verdict::Unchecked,
                DecidedBy::Keywords,
                "no judge is configured",
            ),
        }
    }

    /// Whether a record is a commit or a probe's answer that appeared after a job began on this task.
    fn may_be_own_work(&self, entry: &Entry, numbered: &NumberedRecord) -> bool {
        let last_job = || {
            self.snapshot
                .task_state(entry.key)
                .last_job()
                .map(|job| job.records_before)
        };
        numbered.record.kind.rules().may_be_own_work
            && (self
                .snapshot
                .jobs
                .get(&entry.key)
                .map(|job| job.records_before)
                .or_else(last_job))
            .is_some_and(|before| numbered.first_number > before)
    }

    /// A job is no evidence against its own task: a worker that revives a dead service makes the premise false.
    fn without_own_work(&self, entry: &Entry, finding: Finding) -> Option<Finding> {
        let cited = || {
            finding
                .evidence
                .iter()
                .map(|evidence| self.snapshot.records.get(evidence.revision))
        };
        if !matches!(finding.verdict, Verdict::Done | Verdict::PremiseFalse)
            || !cited().all(|numbered| {
                numbered.is_some_and(|numbered| self.may_be_own_work(entry, numbered))
            })
        {
            return Some(finding);
        }
        let runs = self
            .snapshot
            .jobs
            .get(&entry.key)
            .map_or(&[][..], |job| &job.runs);
        let may_have_done_it = runs.iter().any(|run| {
            matches!(
                run.outcome(),
                None | Some(RunOutcome::Done | RunOutcome::AlreadyDone)
            )
        });
        if may_have_done_it || self.snapshot.unmerged(entry).is_some() {
            None
        } else if cited()
            .flatten()
            .all(|numbered| numbered.record.kind.rules().is_history)
        {
            let reason =
                format!("{}, but that may be its own unfinished job", finding.reason).into();
            Some(Finding {
                verdict: Verdict::Unsure,
                reason,
                ..finding
            })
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
    !entry.archived
        && task.not_work.is_none()
        && !task.attributes.private
        && task.attributes.hold.is_none()
}

/// The records that a worker should know of: those that the judge named, and decisions in the same words.
pub fn related_records<'a>(
    snapshot: &'a Snapshot,
    policy: &Policy,
    keywords: &Keywords,
    entry: &Entry,
) -> Vec<&'a NumberedRecord> {
    let all_records = &snapshot.records;
    let mut records: Vec<_> = match verdict::verdict_cache(snapshot, policy, entry) {
        Some(verdict_cache) => verdict_cache
            .against
            .union(&verdict_cache.backing)
            .filter_map(|&digest| all_records.get(digest))
            .collect(),
        None => Vec::new(),
    };
    records.extend(
        keywords.nearest(all_records, &entry.task.text(), 3, |numbered| {
            numbered.record.kind.rules().is_policy
        }),
    );
    records.retain(|numbered| !numbered.record.private);
    records.sort_by_key(|numbered| (numbered.record.date, numbered.number));
    records.dedup_by_key(|numbered| numbered.number);
    records
}
