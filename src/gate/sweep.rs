//! The first question, which shows a batch of tasks with pages of records and asks for the
//! suspects.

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

/// The most tasks in one sweep. Models pay less attention to each task in longer lists.
pub(super) const MOST_SWEPT: usize = 80;
/// The most duplicates that are kept for one task.
const MOST_DUPLICATES: usize = 4;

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

/// The records, and any other open tasks, that one prompt shows.
#[derive(Debug, Default)]
pub(super) struct Page {
    record_rows: String,
    records: Vec<Digest>,
    probes: BTreeSet<Digest>,
    /// Its records seem to address the judge, so no other record is shown beside them.
    is_isolated: bool,
    other_rows: String,
    others: Vec<Duplicate>,
    pub tokens: u64,
    /// This page and those before it cover every record up to this one.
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
            let is_isolated = prompt::addresses_the_judge(&numbered.record.text);
            let mixes_kinds = !page.records.is_empty() && page.is_isolated != is_isolated;
            let tokens = estimate_tokens(&row);
            if mixes_kinds || !page.has_room(tokens, room) {
                break;
            }
            page.tokens += tokens;
            page.is_isolated = is_isolated;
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

    /// Lists another open task if it fits, and returns whether it did.
    pub fn try_add_other_task(
        &mut self,
        duplicate: Duplicate,
        cells: &TaskCells,
        room: u64,
    ) -> bool {
        let row = cells.row(format!("O{}", self.others.len() + 1), None);
        let tokens = estimate_tokens(&row);
        if !self.has_room(tokens, room) {
            return false;
        }
        self.tokens += tokens;
        self.other_rows.push_str(&row);
        self.others.push(duplicate);
        true
    }

    /// An empty page that follows this one.
    pub fn next(&self) -> Self {
        Self {
            through: self.through,
            ..Self::default()
        }
    }

    /// An empty page takes a row of any size, so that every row is on some page.
    fn has_room(&self, tokens: u64, room: u64) -> bool {
        self.tokens == 0 || self.tokens + tokens <= room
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
            tasks: if page.others.is_empty() {
                tasks.clone()
            } else {
                format!("OTHER OPEN TASKS\n{}\n{tasks}", page.other_rows).into()
            },
            schema: &prompt::SWEEP_SCHEMA,
            reply_tokens: (100 + prompt::SWEEP_REPLY_TOKENS * self.subjects.len() as u64) as u32,
        };
        self.pages.iter().map(prompt).collect()
    }

    /// Says what is wrong with a reply to one page, if it answers no task properly.
    pub fn check(&self, reply: &str) -> Result<(), String> {
        reply::any_answer(reply::answers::<Answer>(reply, self.subjects.len()))
    }

    /// Reads the reply to each page, given with the identity of its judge. A task advances up to
    /// the first page that has no proper answer for it.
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
            let completes_list = self.lists_all_others && number + 1 == self.pages.len();
            let answers = reply::answers::<Answer>(reply, self.subjects.len());
            for (at, answer) in answers.into_iter().enumerate() {
                let result = &mut answered[at];
                if result.fault.is_some() {
                    continue;
                }
                let before = result
                    .verdict_cache
                    .as_ref()
                    .unwrap_or(&self.subjects[at].verdict_cache);
                let updated = answer.and_then(|answer| {
                    self.apply_answer(page, &answer, before, &mut duplicates[at])
                });
                match updated {
                    Err(fault) => result.fault = Some(fault),
                    Ok(mut verdict_cache) => {
                        verdict_cache.swept_by.insert(*judge);
                        if completes_list && verdict_cache.duplicates.is_none() {
                            verdict_cache.duplicates = Some(std::mem::take(&mut duplicates[at]));
                        }
                        result.verdict_cache = Some(verdict_cache);
                    }
                }
            }
        }
        answered
    }

    /// Returns the cache `before` with one page's answer added, and collects the `duplicates` that
    /// the answer names.
    fn apply_answer(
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
        // Naming an open task as a record is harmless, and is ignored. Naming something that was
        // never shown is a fault.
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
        let named_duplicates = answer.same_as.iter().filter_map(open_task);
        let free_places = MOST_DUPLICATES.saturating_sub(duplicates.len());
        duplicates.extend(named_duplicates.take(free_places));
        let backing = extended(&before.backing, &answer.backing);
        // The cache is dropped if a record that backs the task disappears. A probe's answer is
        // exempt, because a new answer replaces it and is swept in its turn.
        let mut relies_on = before.relies_on.clone();
        let new_backing = backing.difference(&before.backing);
        relies_on.extend(new_backing.filter(|digest| !page.probes.contains(*digest)));
        Ok(VerdictCache {
            through: before.through.max(page.through),
            // The first sweep of a revision decides this, so that later sweeps cannot change it.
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
