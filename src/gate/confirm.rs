//! The second question: suspects against the full text of what was cited and of what might reverse it.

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

/// How many records are brought in beside each suspect, in case they reverse it.
const NEIGHBOURS: usize = 2;
const MOST_BACKGROUND: usize = 8;

/// A suspect task with the records to be shown for it.
pub(super) struct Accused {
    pub subject: Subject,
    pub case: Digest,
    pub suspects: Vec<Digest>,
    pub background: Vec<Digest>,
    pub records: Vec<NumberedRecord>,
}

impl Accused {
    /// Those of its records that seem to address the judge. They are shown beside no task that they do not concern.
    pub fn records_apart(&self) -> Vec<Digest> {
        let apart = self
            .records
            .iter()
            .filter(|numbered| prompt::addresses_the_judge(&numbered.record.text));
        apart.map(|numbered| numbered.digest).collect()
    }
}

/// One prompt, which every voting judge answers.
#[derive(Debug)]
pub struct Confirmation {
    prompt: Prompt,
    accused: Vec<(Subject, Confirmed)>,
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

/// A verdict and its reason, with those quotes that are really in their records.
pub(super) type Checked = (Verdict, String, Vec<Quote>);

pub(super) fn record_tokens(numbered: &NumberedRecord) -> u64 {
    estimate_tokens(&numbered.record.text) + 40
}

impl Gate<'_> {
    /// The room that is left for background once a task and the records named for it are in the prompt.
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

    /// Gathers what must be read to rule on a task. Likeness only adds to what the sweep named.
    pub(super) fn accuse(&self, entry: &Entry, panel: &PanelSpec, subject: Subject) -> Accused {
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
        Accused {
            case: case.digest(),
            suspects,
            background,
            records: records.into_iter().cloned().collect(),
            subject,
        }
    }
}

impl Confirmation {
    pub(super) fn new(accused: Vec<Accused>, as_of: RecordNumber) -> Self {
        let mut records: Vec<&NumberedRecord> = accused
            .iter()
            .flat_map(|accused| &accused.records)
            .collect();
        records.sort_by_key(|numbered| {
            (
                numbered.record.date.or(numbered.record.earliest),
                numbered.number,
            )
        });
        records.dedup_by_key(|numbered| numbered.number);
        let record_rows = records
            .iter()
            .enumerate()
            .map(|(at, numbered)| prompt::record_row(at + 1, &numbered.record));
        let task_rows = accused.iter().enumerate().map(|(at, accused)| {
            let suspects = records
                .iter()
                .enumerate()
                .filter(|(_, numbered)| accused.suspects.contains(&numbered.digest));
            let suspects = suspects.map(|(at, _)| format!("R{}", at + 1)).collect();
            accused
                .subject
                .cells
                .row(format!("T{}", at + 1), Some(suspects))
        });
        let prompt = Prompt {
            instructions: prompt::CONFIRM,
            records: format!("RECORDS\n{}", record_rows.collect::<String>()).into(),
            tasks: format!("TASKS\n{}", task_rows.collect::<String>()).into(),
            schema: &prompt::CONFIRM_SCHEMA,
            reply_tokens: (100 + prompt::CONFIRM_REPLY_TOKENS * accused.len() as u64) as u32,
        };
        let records = records
            .into_iter()
            .map(|numbered| (numbered.digest, numbered.record.clone()))
            .collect();
        let unruled = |Accused {
                           subject,
                           case,
                           background,
                           ..
                       }| {
            (
                subject,
                Confirmed {
                    case,
                    background,
                    as_of,
                    votes: Vec::new(),
                },
            )
        };
        Self {
            prompt,
            records,
            accused: accused.into_iter().map(unruled).collect(),
        }
    }

    pub fn prompt(&self) -> &Prompt {
        &self.prompt
    }

    pub(super) fn subjects(&self) -> impl Iterator<Item = &Subject> {
        self.accused.iter().map(|(subject, _)| subject)
    }

    /// Says what is wrong with a reply, if it answers no task properly.
    pub fn check(&self, reply: &str) -> Result<(), String> {
        self.read(reply)
            .into_iter()
            .map(|answer| answer.map(drop))
            .reduce(Result::or)
            .unwrap_or(Ok(()))
    }

    /// Takes in the judges' replies. A task is ruled on only if `quorum` of them answered it properly.
    pub fn read_replies(&self, replies: &[ConfirmReply], quorum: usize) -> Vec<TaskAnswer> {
        let read: Vec<_> = replies
            .iter()
            .map(|reply| (reply, self.read(&reply.reply)))
            .collect();
        let rule = |(at, (subject, confirmed)): (usize, &(Subject, Confirmed))| {
            let (mut votes, mut fault) = (Vec::new(), None);
            for (reply, answers) in &read {
                match answers[at].clone() {
                    Ok((verdict, reason, quotes)) => {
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
        self.accused.iter().enumerate().map(rule).collect()
    }

    pub(super) fn read(&self, reply: &str) -> Vec<Result<Checked, String>> {
        let checked = |answer: Answer| {
            let quotes: Vec<_> = answer
                .evidence
                .iter()
                .filter_map(|citation| self.verify(citation))
                .take(3)
                .collect();
            match answer.verdict {
                Verdict::Duplicate | Verdict::Unchecked => {
                    Err("it gave a verdict that was not offered".to_owned())
                }
                verdict if verdict.is_stale() && quotes.is_empty() => Err(format!(
                    "it says {}, but quoted no words that are in a record and say something",
                    verdict.label()
                )),
                verdict if answer.reason.trim().is_empty() => {
                    Ok((verdict, "the judge gave no reason".to_owned(), quotes))
                }
                verdict => Ok((
                    verdict,
                    excerpt(redact(&answer.reason).trim_end_matches(['.', ' ']), 300),
                    quotes,
                )),
            }
        };
        reply::answers(reply, self.accused.len())
            .into_iter()
            .map(|answer| answer.and_then(checked))
            .collect()
    }

    fn verify(&self, citation: &Citation) -> Option<Quote> {
        let (_, cited) =
            &self.records[reply::reference('R', &citation.record, self.records.len())?];
        // Of a decision that was made twice, a judge may cite either, but the later one is in force.
        let is_same =
            |record: &Record| record.text == cited.text && record.section == cited.section;
        let (digest, record) = self.records.iter().rfind(|(_, record)| is_same(record))?;
        quote::is_evidence(&redact(&record.text), &record.id, &citation.quote).then(|| Quote {
            record: *digest,
            words: excerpt(&citation.quote, 400),
        })
    }
}
