//! The second question, which shows each suspect task with the full text of the records against it,
//! and of those that might reverse them.

use std::sync::Arc;

use serde::Deserialize;

use super::{
    Gate, PanelSpec,
    prompt::{self, Room, TaskCells},
    quote,
    reply::{self, TaskAnswer},
    sweep::Subject,
    verdict::Case,
};
use crate::model::{
    Confirmed, Digest, Entry, NumberedRecord, Prompt, Quote, Record, RecordNumber, Verdict,
    VerdictCache, Vote, estimate_tokens, secrets::redact, text::excerpt,
};

/// How many similar records are shown beside each suspect, in case they reverse it.
const NEIGHBOURS: usize = 2;
/// The most records that are shown for one task besides those that the sweep named.
const MOST_BACKGROUND: usize = 8;
/// The most quotes that are kept from one vote.
const MOST_QUOTES: usize = 3;

/// A task that a sweep found suspects for, with the records to be shown for it.
pub(super) struct SuspectTask {
    pub subject: Subject,
    /// The digest of its [`Case`].
    pub case: Digest,
    /// The records that the sweep named against it.
    pub suspects: Vec<Digest>,
    /// The records that were added because they may reverse a suspect.
    pub background: Vec<Digest>,
    /// Every record to be shown.
    pub records: Vec<NumberedRecord>,
}

impl SuspectTask {
    /// Returns those of its records that seem to address the judge. They are never shown beside a
    /// task that they do not concern.
    pub fn isolated_records(&self) -> Vec<Digest> {
        let isolated = self
            .records
            .iter()
            .filter(|numbered| prompt::addresses_the_judge(&numbered.record.text));
        isolated.map(|numbered| numbered.digest).collect()
    }
}

/// One prompt, which every voting judge answers.
#[derive(Debug)]
pub struct Confirmation {
    prompt: Prompt,
    /// Each task, with the result that will be cached for it once it has votes.
    tasks: Vec<(Subject, Confirmed)>,
    records: Vec<(Digest, Arc<Record>)>,
}

/// One judge's reply to a confirmation.
pub struct ConfirmReply {
    pub judge: String,
    pub identity: Digest,
    pub reply: String,
}

#[derive(Deserialize)]
struct Answer {
    verdict: Verdict,
    #[serde(default)]
    reason: String,
    #[serde(default)]
    evidence: Vec<Citation>,
}

#[derive(Deserialize)]
struct Citation {
    record: String,
    quote: String,
}

/// A judge's answer for one task, with only those quotes that are really in their records.
#[derive(Clone)]
pub(super) struct CheckedAnswer {
    pub verdict: Verdict,
    reason: String,
    quotes: Vec<Quote>,
}

/// Estimates the tokens of a record's row in a prompt.
pub(super) fn record_tokens(numbered: &NumberedRecord) -> u64 {
    estimate_tokens(&numbered.record.text_with_files()) + 40
}

impl Gate<'_> {
    /// The room that is left for background once a task and the records named for it are in the
    /// prompt.
    fn spare_room(&self, entry: &Entry, panel: &PanelSpec, case: &Case) -> Option<u64> {
        let room = Room::within(panel.context_tokens);
        let records: u64 = case
            .against
            .iter()
            .chain(&case.backing)
            .map(|numbered| record_tokens(numbered))
            .sum();
        let task =
            TaskCells::of(&self.snapshot.board, entry).tokens() + prompt::CONFIRM_REPLY_TOKENS;
        (room.page + room.tasks).checked_sub(records + task)
    }

    pub(super) fn case_fits(&self, entry: &Entry, panel: &PanelSpec, case: &Case) -> bool {
        self.spare_room(entry, panel, case).is_some()
    }

    /// Gathers the records that a judge must read to decide on a task: all that the sweep named,
    /// and then as many as fit of those that may reverse a suspect.
    pub(super) fn suspect_task(
        &self,
        entry: &Entry,
        panel: &PanelSpec,
        subject: Subject,
    ) -> SuspectTask {
        let all_records = &self.snapshot.records;
        let case = self.case(entry, &subject.verdict_cache);
        let mut records: Vec<&NumberedRecord> =
            case.against.iter().chain(&case.backing).copied().collect();
        let mut spare = self.spare_room(entry, panel, &case).unwrap_or(0);
        let mut background = Vec::new();
        for suspect in &case.against {
            let may_reverse = |numbered: &NumberedRecord| {
                numbered.digest != suspect.digest
                    && !numbered.record.private
                    && !numbered.record.kind.rules().is_provisional
                    && !numbered.record.predates(suspect.record.date)
            };
            let is_decision = |numbered: &NumberedRecord| {
                may_reverse(numbered) && numbered.record.kind.rules().is_statement
            };
            let naming_it = self
                .keywords
                .naming(all_records, &suspect.record)
                .filter(|numbered| may_reverse(numbered));
            let alike =
                self.keywords
                    .nearest(all_records, &suspect.record.text, NEIGHBOURS, is_decision);
            for numbered in naming_it.chain(alike) {
                let is_new = records.iter().all(|shown| shown.digest != numbered.digest);
                if is_new && background.len() < MOST_BACKGROUND && record_tokens(numbered) <= spare
                {
                    spare -= record_tokens(numbered);
                    background.push(numbered.digest);
                    records.push(numbered);
                }
            }
        }
        let suspects = case
            .against
            .iter()
            .map(|numbered| numbered.digest)
            .collect();
        SuspectTask {
            case: case.digest(),
            suspects,
            background,
            records: records.into_iter().cloned().collect(),
            subject,
        }
    }
}

impl Confirmation {
    pub(super) fn new(tasks: Vec<SuspectTask>, as_of: RecordNumber) -> Self {
        let mut records: Vec<&NumberedRecord> =
            tasks.iter().flat_map(|task| &task.records).collect();
        records.sort_by_key(|numbered| {
            (
                numbered.record.date.or(numbered.record.earliest),
                numbered.number,
            )
        });
        records.dedup_by_key(|numbered| numbered.number);
        let prompt = write_prompt(&tasks, &records);
        let records = records
            .into_iter()
            .map(|numbered| (numbered.digest, numbered.record.clone()))
            .collect();
        let without_votes = |task: SuspectTask| {
            let confirmed = Confirmed {
                case: task.case,
                background: task.background,
                as_of,
                votes: Vec::new(),
            };
            (task.subject, confirmed)
        };
        Self {
            prompt,
            records,
            tasks: tasks.into_iter().map(without_votes).collect(),
        }
    }

    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    pub(super) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.tasks.iter().map(|(subject, _)| subject)
    }

    /// Says what is wrong with a reply, if it answers no task properly.
    pub fn check(&self, reply: &str) -> Result<(), String> {
        reply::any_answer(self.read(reply))
    }

    /// Turns the judges' replies into votes. A task gets a result only if `quorum` of them answered
    /// it properly.
    pub fn read_replies(&self, replies: &[ConfirmReply], quorum: usize) -> Vec<TaskAnswer> {
        let read: Vec<_> = replies
            .iter()
            .map(|reply| (reply, self.read(&reply.reply)))
            .collect();
        let answer_for = |(at, (subject, confirmed)): (usize, &(Subject, Confirmed))| {
            let mut votes = Vec::new();
            let mut fault = None;
            for (reply, answers) in &read {
                match answers[at].clone() {
                    Ok(CheckedAnswer {
                        verdict,
                        reason,
                        quotes,
                    }) => {
                        votes.push(Vote {
                            judge: reply.judge.clone(),
                            identity: reply.identity,
                            verdict,
                            reason,
                            quotes,
                        });
                    }
                    Err(cause) => fault = Some(cause),
                }
            }
            if votes.len() < quorum {
                return TaskAnswer {
                    task: subject.key,
                    verdict_cache: None,
                    fault,
                };
            }
            let verdict_cache = VerdictCache {
                confirmed: Some(Confirmed {
                    votes,
                    ..confirmed.clone()
                }),
                ..subject.verdict_cache.clone()
            };
            TaskAnswer {
                task: subject.key,
                verdict_cache: Some(verdict_cache),
                fault: None,
            }
        };
        self.tasks.iter().enumerate().map(answer_for).collect()
    }

    /// Returns one judge's answer for each task, or what is wrong with it.
    pub(super) fn read(&self, reply: &str) -> Vec<Result<CheckedAnswer, String>> {
        reply::answers(reply, self.tasks.len())
            .into_iter()
            .map(|answer| self.check_answer(answer?))
            .collect()
    }

    fn check_answer(&self, answer: Answer) -> Result<CheckedAnswer, String> {
        let verdict = answer.verdict;
        if matches!(verdict, Verdict::Duplicate | Verdict::Unchecked) {
            return Err("it gave a verdict that was not offered".to_owned());
        }
        let quotes: Vec<_> = answer
            .evidence
            .iter()
            .filter_map(|citation| self.verify(citation))
            .take(MOST_QUOTES)
            .collect();
        if verdict.is_stale() && quotes.is_empty() {
            return Err(format!(
                "it says {}, but quoted no words that are in a record and say something",
                verdict.label()
            ));
        }
        let reason = if answer.reason.trim().is_empty() {
            "the judge gave no reason".to_owned()
        } else {
            excerpt(redact(&answer.reason).trim_end_matches(['.', ' ']), 300)
        };
        Ok(CheckedAnswer {
            verdict,
            reason,
            quotes,
        })
    }

    /// Returns the citation as a quote, if its words are in the record that it names.
    fn verify(&self, citation: &Citation) -> Option<Quote> {
        let (_, cited) =
            &self.records[reply::reference('R', &citation.record, self.records.len())?];
        // If the same decision was recorded twice, a judge may cite either, but the later one is in
        // force.
        let is_same =
            |record: &Record| record.text == cited.text && record.section == cited.section;
        let (digest, record) = self.records.iter().rfind(|(_, record)| is_same(record))?;
        quote::is_evidence(&redact(&record.text), &record.id, &citation.quote).then(|| Quote {
            record: *digest,
            words: excerpt(&citation.quote, 400),
        })
    }
}

fn write_prompt(tasks: &[SuspectTask], records: &[&NumberedRecord]) -> Prompt {
    let mut record_rows = String::from("RECORDS\n");
    for (number, numbered) in (1..).zip(records) {
        record_rows += &prompt::record_row(number, &numbered.record);
    }
    let mut task_rows = String::from("TASKS\n");
    for (number, task) in (1..).zip(tasks) {
        let suspects = (1..)
            .zip(records)
            .filter(|(_, numbered)| task.suspects.contains(&numbered.digest))
            .map(|(row, _)| format!("R{row}"))
            .collect();
        task_rows += &task.subject.cells.row(format!("T{number}"), Some(suspects));
    }
    Prompt {
        instructions: prompt::CONFIRM,
        records: record_rows.into(),
        tasks: task_rows.into(),
        schema: &prompt::CONFIRM_SCHEMA,
        reply_tokens: (100 + prompt::CONFIRM_REPLY_TOKENS * tasks.len() as u64) as u32,
    }
}
