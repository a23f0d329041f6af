//! The reconcile gate: decides whether an open task is still alive.
//!
//! Rules and probes decide what they can without a model. The judges are then asked two questions.
//! A *sweep* shows them a batch of tasks with the records that those have not been checked against,
//! and they name the *suspects*: the records that may make a task stale. They also note what
//! *standing rule* a record states, which later tasks are read against in its place. A
//! *confirmation* shows each suspect task with its suspects in full, and they vote and quote their
//! evidence. The answers are cached, and `verdict` derives the current verdict from that cache.
//!
//! A task that passes both is compared with its project's source, which is the job of [`code`].
//!
//! The gate writes the questions and checks the replies. It never learns how a judge is reached,
//! and it does not decide what is done about a verdict.

mod batch;
mod classes;
pub mod code;
mod confirm;
pub mod conversation;
mod due;
mod duplicates;
pub mod evidence;
pub mod exam;
mod keywords;
mod likely_duplicates;
mod needed;
mod next_questions;
mod order;
mod outdated;
mod own_work;
mod page;
mod premise;
mod prompt;
mod question;
mod quote;
mod reading_list;
mod reply;
mod retry;
mod rules;
mod standing_rules;
mod sweep;
#[cfg(test)]
pub(crate) mod tests;
mod verdict;

use std::sync::OnceLock;

use chrono::TimeDelta;
use foldhash::HashSet;

use crate::model::{
    Coverage, DecidedBy, Digest, Entry, Finding, NumberedRecord, ProjectMatcher, RecordKind,
    RecordNumber, Snapshot, Status, TaskIx, Verdict, Work,
};

pub use confirm::{ConfirmReply, Confirmation};
pub use due::{QuestionDemand, Watermark};
pub use keywords::Keywords;
pub use next_questions::NextQuestions;
pub use order::Order;
pub use outdated::outdated_notes;
pub use premise::{ProbeSpec, probe_record};
pub use prompt::{addresses_the_judge, version as prompt_version, wording as prompt_wording};
pub use question::Question;
pub use reply::TaskAnswer;
pub use retry::FailedQuestion;
pub use sweep::Sweep;

/// How many similar decisions a worker is shown, and how many similar commits.
const MOST_RELATED: usize = 3;

/// The gate's settings.
#[derive(Clone, Debug, Default)]
pub struct GatePolicy {
    /// The judges, or `None` if none is configured.
    pub panel: Option<PanelSpec>,
    pub probes: Vec<ProbeSpec>,
    /// These say whose code a task is compared with.
    pub projects: Vec<ProjectMatcher>,
    /// How long new text must stay unchanged before it counts.
    pub settle: TimeDelta,
    /// The judges are not being asked, so the keyword scan stands in for them on unread records.
    pub judges_muted: bool,
}

/// The configured judges, each identified by a digest of its model and the prompt version.
#[derive(Clone, Debug)]
pub struct PanelSpec {
    pub sweepers: Vec<Digest>,
    pub confirmers: Vec<Digest>,
    /// How many confirmers must agree.
    pub quorum: usize,
    /// The size of the smallest context window among them.
    pub context_tokens: u64,
}

/// What the gate concludes about one task.
#[derive(Clone, Debug, Default)]
pub struct Assessment {
    pub finding: Finding,
    pub coverage: Coverage,
    pub work: Work,
    /// What its author must say before it can start.
    pub question: Option<String>,
    /// The finding accounts for every record up to this one.
    pub through: RecordNumber,
    /// The task is unchecked only because a judge has yet to answer.
    pub awaits_judge: bool,
    /// A judge has voted against the task, and has yet to say so again in the light of new records.
    pub was_doubted: bool,
    /// The task must be compared with the main branch's newest code before it starts or is closed.
    pub awaits_code: bool,
}

/// The gate, set up for one snapshot.
pub struct Gate<'a> {
    snapshot: &'a Snapshot,
    policy: &'a GatePolicy,
    keywords: &'a Keywords,
    links: rules::Links<'a>,
    duplicates: duplicates::Duplicates,
    /// The tasks that build on work which the main branch may lack. Found when first needed.
    on_unmerged_work: OnceLock<HashSet<TaskIx>>,
    judged_order: OnceLock<order::JudgedOrder>,
}

impl<'a> Gate<'a> {
    /// `keywords` must be the index of the snapshot's records.
    pub fn new(snapshot: &'a Snapshot, policy: &'a GatePolicy, keywords: &'a Keywords) -> Self {
        Self {
            snapshot,
            policy,
            keywords,
            links: rules::Links::new(snapshot),
            duplicates: duplicates::find(snapshot, policy),
            on_unmerged_work: OnceLock::new(),
            judged_order: OnceLock::new(),
        }
    }

    pub fn order(&self) -> Order<'_> {
        let find = || order::JudgedOrder::find(self.snapshot, self.policy);
        self.judged_order.get_or_init(find).on(&self.snapshot.board)
    }

    /// Assesses the task at `index`. It can be `fresh` only if it has been checked up to the record
    /// `needed`.
    pub fn assess(&self, index: TaskIx, needed: RecordNumber) -> Assessment {
        let entry = &self.snapshot.board[index];
        let by_meaning = self.by_meaning(entry, needed);
        let meaning = self
            .without_own_work(entry, by_meaning.finding.clone())
            .unwrap_or_else(|| {
                let reason = "only its own job has changed things";
                Finding::new(Verdict::Fresh, DecidedBy::Judge, reason)
            });
        let duplicate = self
            .duplicates
            .get(&index)
            .map(|&older| duplicates::finding(&self.snapshot.board[older]));
        // Among equal findings the first wins, so the cheaper checks come first.
        let finding = self
            .by_code(index)
            .chain([meaning])
            .chain(duplicate)
            .min_by_key(Precedence::of)
            .unwrap_or_default();
        let awaits_judge = by_meaning.awaits_judge && Precedence::of(&finding) == Precedence::Other;
        let assessment = Assessment {
            finding,
            awaits_judge,
            question: self.open_question(index).map(String::from),
            ..by_meaning
        };
        self.with_source_code(index, assessment)
    }

    /// Compares the task with what the records say, by the judges or else by keywords.
    fn by_meaning(&self, entry: &Entry, needed: RecordNumber) -> Assessment {
        match &self.policy.panel {
            Some(panel) if is_judged(self.snapshot, entry) => {
                self.cached_verdict(entry, panel, needed)
            }
            None if is_open_work(self.snapshot, entry) => {
                self.without_judge(self.by_keywords(entry))
            }
            _ => self.without_judge(Finding::default()),
        }
    }

    /// Returns what the rules and the task's premises find against it.
    fn by_code(&self, index: TaskIx) -> impl Iterator<Item = Finding> {
        let entry = &self.snapshot.board[index];
        let findings = [self.by_rule(index), self.by_premise(entry)]
            .into_iter()
            .flatten();
        findings.filter_map(move |finding| self.without_own_work(entry, finding))
    }

    /// Wraps a finding that no judge had a part in.
    fn without_judge(&self, finding: Finding) -> Assessment {
        let records = &self.snapshot.records;
        Assessment {
            finding,
            coverage: records.coverage(0, None),
            through: records.last(),
            ..Assessment::default()
        }
    }

    /// Runs the keyword scan, which can make a task unsure but can never clear it.
    fn by_keywords(&self, entry: &Entry) -> Finding {
        let records = &self.snapshot.records;
        let counts = |numbered: &NumberedRecord| {
            // An older decision may still forbid the task, but an older fix says nothing about it.
            !numbered.record.predates(entry.opened)
                && (numbered.record.kind.rules().is_policy || !entry.is_newer_than(numbered))
                && !self.snapshot.is_record_overruled(entry, numbered)
                && !self.may_be_own_work(entry, numbered)
        };
        if let Some(finding) = self.keywords.likely_killer(records, &entry.task, counts) {
            return finding;
        }
        let keep = self.snapshot.keep(entry);
        if keep.is_some_and(|keep| keep.through >= records.last_human_record()) {
            Finding::new(Verdict::Fresh, DecidedBy::Person, "you kept it")
        } else {
            Finding::new(
                Verdict::Unchecked,
                DecidedBy::Keywords,
                "no judge is configured",
            )
        }
    }
}

/// Which of several findings about a task decides its verdict. The first variant wins.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Precedence {
    Stale,
    /// The task is held, but nothing proves that it is stale.
    Adverse,
    /// A probe could not check the task's premise.
    UncheckedPremise,
    Other,
}

impl Precedence {
    fn of(finding: &Finding) -> Self {
        if finding.verdict.is_stale() {
            Self::Stale
        } else if finding.verdict.is_adverse() {
            Self::Adverse
        } else if finding.source == DecidedBy::Probe {
            Self::UncheckedPremise
        } else {
            Self::Other
        }
    }
}

/// Whether a task is open work that the gate may read.
fn is_open_work(snapshot: &Snapshot, entry: &Entry) -> bool {
    may_be_read(entry) && snapshot.status(entry).is_open()
}

/// Whether the judges check this task. Besides unfinished tasks they check approved work until it
/// is merged.
fn is_judged(snapshot: &Snapshot, entry: &Entry) -> bool {
    is_watched(snapshot, entry) || (snapshot.approved_work(entry).is_some() && may_be_read(entry))
}

/// Whether this is an unfinished task that the judges check. Besides open work they check what
/// waits for a person's reply, so that nobody merges work which a decision has made stale.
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

/// Returns the records that a worker should know of: those that the judge named for the task, and
/// the decisions and commits in the most similar words.
pub fn related_records<'a>(
    snapshot: &'a Snapshot,
    policy: &GatePolicy,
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
    let text = entry.task.text();
    let is_policy = |numbered: &NumberedRecord| numbered.record.kind.rules().is_policy;
    records.extend(keywords.nearest(all_records, &text, MOST_RELATED, is_policy));
    // A judge may miss that a commit has done the work, and the worker can check it in the code.
    let is_commit = |numbered: &NumberedRecord| {
        numbered.record.kind == RecordKind::Commit && !numbered.record.private
    };
    records.extend(keywords.nearest(all_records, &text, MOST_RELATED, is_commit));
    records.retain(|numbered| !numbered.record.private);
    records.sort_by_key(|numbered| (numbered.record.date, numbered.number));
    records.dedup_by_key(|numbered| numbered.number);
    records
}
