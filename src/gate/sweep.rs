//! The first question: a batch of tasks against pages of records, to name suspects.

use std::{collections::BTreeSet, iter::Peekable, sync::Arc};

use serde::Deserialize;

use super::{
    prompt::{self, TaskCells},
    reply::{self, TaskAnswer},
    verdict::MOST_SUSPECTS,
};
use crate::model::{
    Digest, Duplicate, NumberedRecord, Prompt, RecordNumber, TaskKey, VerdictCache, Work,
    estimate_tokens,
};

/// A task in a question, with what was known of it when the question was written.
#[derive(Clone, Debug)]
pub(super) struct Subject {
    pub key: TaskKey,
    pub cells: TaskCells,
    pub verdict_cache: VerdictCache,
}

/// One batch of tasks against consecutive pages. The pages may be asked in any order.
#[derive(Debug)]
pub struct Sweep {
    pub(super) subjects: Vec<Subject>,
    pub(super) pages: Vec<Page>,
    /// The pages list every other open task, or no subject needs them.
    pub(super) lists_all_others: bool,
}

#[derive(Debug, Default)]
pub(super) struct Page {
    record_rows: String,
    records: Vec<Digest>,
    probes: BTreeSet<Digest>,
    /// Its records seem to address the judge, so no other record is read beside them.
    is_apart: bool,
    other_rows: String,
    others: Vec<Duplicate>,
    pub tokens: u64,
    /// Whoever has read this page and those before it has read up to this record.
    pub through: RecordNumber,
}

impl Page {
    /// Takes as many records as fit in `room`, and at least one.
    pub fn of_records<'a>(
        records: &mut Peekable<impl Iterator<Item = &'a NumberedRecord>>,
        room: u64,
    ) -> Self {
        let mut page = Self::default();
        while let Some(numbered) = records.peek() {
            let row = prompt::record_row(page.records.len() + 1, &numbered.record);
            let is_apart = prompt::addresses_the_judge(&numbered.record.text);
            let is_among_its_kind = page.records.is_empty() || page.is_apart == is_apart;
            if !is_among_its_kind || !page.makes_room_for(&row, room) {
                break;
            }
            page.is_apart = is_apart;
            page.record_rows.push_str(&row);
            page.records.push(numbered.digest);
            if numbered.record.kind.rules().is_current_state {
                page.probes.insert(numbered.digest);
            }
            page.through = numbered.number;
            records.next();
        }
        page
    }

    /// Lists another open task, if it fits.
    pub fn list(&mut self, duplicate: Duplicate, cells: &TaskCells, room: u64) -> bool {
        let row = cells.row(format!("O{}", self.others.len() + 1), None);
        let fits = self.makes_room_for(&row, room);
        if fits {
            self.other_rows.push_str(&row);
            self.others.push(duplicate);
        }
        fits
    }

    /// An empty page that follows this one.
    pub fn next(&self) -> Self {
        Self {
            through: self.through,
            ..Self::default()
        }
    }

    fn makes_room_for(&mut self, row: &str, room: u64) -> bool {
        let tokens = self.tokens + estimate_tokens(row);
        let fits = self.tokens == 0 || tokens <= room;
        if fits {
            self.tokens = tokens;
        }
        fits
    }
}

#[derive(Deserialize)]
struct Answer {
    against: Vec<String>,
    #[serde(default)]
    backing: Vec<String>,
    #[serde(default)]
    same_as: Vec<String>,
    work: Work,
}

impl Sweep {
    /// One prompt for each page.
    pub fn prompts(&self) -> Vec<Prompt> {
        let rows = self
            .subjects
            .iter()
            .enumerate()
            .map(|(at, subject)| subject.cells.row(format!("T{}", at + 1), None));
        let tasks: Arc<str> = format!("TASKS\n{}", rows.collect::<String>()).into();
        let prompt = |page: &Page| Prompt {
            instructions: prompt::SWEEP,
            records: format!("RECORDS\n{}", page.record_rows).into(),
            tasks: match page.others.is_empty() {
                true => tasks.clone(),
                false => format!("OTHER OPEN TASKS\n{}\n{tasks}", page.other_rows).into(),
            },
            schema: &prompt::SWEEP_SCHEMA,
            reply_tokens: (100 + prompt::SWEEP_REPLY_TOKENS * self.subjects.len() as u64) as u32,
        };
        self.pages.iter().map(prompt).collect()
    }

    /// Says what is wrong with a reply to one page, if it answers no task properly.
    pub fn check(&self, reply: &str) -> Result<(), String> {
        reply::answers::<Answer>(reply, self.subjects.len())
            .into_iter()
            .map(|answer| answer.map(drop))
            .reduce(Result::or)
            .unwrap_or(Ok(()))
    }

    /// Takes in each page's reply and the judge that gave it. A task advances up to the first page that failed it.
    pub fn read_replies(&self, replies: &[Option<(Digest, String)>]) -> Vec<TaskAnswer> {
        let mut answered: Vec<_> = self
            .subjects
            .iter()
            .map(|subject| TaskAnswer {
                task: subject.key,
                verdict_cache: None,
                fault: None,
            })
            .collect();
        let mut duplicates = vec![Vec::new(); self.subjects.len()];
        let replied = self
            .pages
            .iter()
            .zip(replies)
            .map_while(|(page, reply)| Some((page, reply.as_ref()?)));
        for (number, (page, (judge, reply))) in replied.enumerate() {
            for (at, answer) in reply::answers::<Answer>(reply, self.subjects.len())
                .into_iter()
                .enumerate()
            {
                let result = &mut answered[at];
                if result.fault.is_some() {
                    continue;
                }
                let before = result
                    .verdict_cache
                    .as_ref()
                    .unwrap_or(&self.subjects[at].verdict_cache);
                match answer
                    .and_then(|answer| self.learn(page, &answer, before, &mut duplicates[at]))
                {
                    Err(fault) => result.fault = Some(fault),
                    Ok(mut verdict_cache) => {
                        verdict_cache.swept_by.insert(*judge);
                        if self.lists_all_others && number + 1 == self.pages.len() {
                            verdict_cache
                                .duplicates
                                .get_or_insert_with(|| std::mem::take(&mut duplicates[at]));
                        }
                        result.verdict_cache = Some(verdict_cache);
                    }
                }
            }
        }
        answered
    }

    fn learn(
        &self,
        page: &Page,
        answer: &Answer,
        before: &VerdictCache,
        duplicates: &mut Vec<Duplicate>,
    ) -> Result<VerdictCache, String> {
        let record = |text: &String| {
            reply::reference('R', text, page.records.len()).map(|at| page.records[at])
        };
        let open_task = |text: &String| {
            let in_batch =
                reply::reference('T', text, self.subjects.len()).map(|at| &self.subjects[at]);
            let in_batch = in_batch.map(|subject| Duplicate {
                task: subject.key,
                revision: subject.verdict_cache.revision,
            });
            in_batch.or_else(|| {
                reply::reference('O', text, page.others.len()).map(|at| page.others[at])
            })
        };
        // An open task is no record, so naming one here says nothing. Naming what was never shown is a fault.
        if answer
            .against
            .iter()
            .any(|text| record(text).is_none() && open_task(text).is_none())
        {
            return Err("it named a record that does not exist".to_owned());
        }
        let extended = |known: &BTreeSet<Digest>, named: &[String]| -> BTreeSet<Digest> {
            let new = named
                .iter()
                .filter_map(record)
                .filter(|digest| !known.contains(digest));
            known
                .iter()
                .copied()
                .chain(new)
                .take(MOST_SUSPECTS + 1)
                .collect()
        };
        duplicates.extend(
            answer
                .same_as
                .iter()
                .filter_map(open_task)
                .take(4usize.saturating_sub(duplicates.len())),
        );
        let backing = extended(&before.backing, &answer.backing);
        let relies_on = &(&(&backing - &before.backing) - &page.probes) | &before.relies_on;
        Ok(VerdictCache {
            through: before.through.max(page.through),
            // Said once for each revision, so that a later sweep cannot waver.
            work: if before.swept_by.is_empty() {
                answer.work
            } else {
                before.work
            },
            against: extended(&before.against, &answer.against),
            backing,
            relies_on,
            ..before.clone()
        })
    }
}
