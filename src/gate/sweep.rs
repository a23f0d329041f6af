//! The first question, which shows a batch of tasks with pages of records and asks for the
//! suspects.

use std::{collections::BTreeSet, sync::Arc};

use serde::Deserialize;

use super::{
    page::Page,
    prompt::{self, TaskCells},
    reply::{self, TaskAnswer},
    standing_rules,
    verdict::MOST_SUSPECTS,
};
use crate::model::{
    Digest, Duplicate, NumberedRecord, Prompt, RecordNumber, RuleNote, StandingRule, TaskKey,
    VerdictCache, Work, secrets::redact, text::excerpt,
};

/// The most tasks in one sweep. Models pay less attention to each task in longer lists.
pub(super) const MOST_SWEPT: usize = 80;
/// The most duplicates that are kept for one task.
const MOST_DUPLICATES: usize = 4;
/// The most tasks that a judge can put before one task.
const MOST_PREREQUISITES: usize = 8;
const LONGEST_QUESTION: usize = 240;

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
    /// The pages list the open tasks that may be duplicates, or no subject needs them.
    pub(super) lists_others: bool,
}

/// The default is the answer for a task that a complete reply leaves out.
#[derive(Default, Deserialize)]
struct Answer {
    against: Vec<String>,
    #[serde(default)]
    backing: Vec<String>,
    #[serde(default)]
    same_as: Vec<String>,
    #[serde(default)]
    after: Vec<String>,
    work: Work,
    #[serde(default)]
    question: Option<String>,
}

impl Answer {
    fn question(&self) -> Option<String> {
        let question = self.question.as_ref()?;
        let has_words = question.contains(char::is_alphabetic);
        has_words.then(|| excerpt(&redact(question), LONGEST_QUESTION))
    }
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
        let answer_tokens = 100 + prompt::SWEEP_REPLY_TOKENS * self.subjects.len() as u64;
        let prompt = |page: &Page| Prompt {
            instructions: page.instructions(),
            records: page.text().into(),
            tasks: if page.others.is_empty() {
                tasks.clone()
            } else {
                format!("OTHER OPEN TASKS\n{}\n{tasks}", page.other_rows).into()
            },
            schema: &prompt::SWEEP_SCHEMA,
            reply_tokens: (answer_tokens + page.rule_reply_tokens) as u32,
        };
        self.pages.iter().map(prompt).collect()
    }

    pub(super) fn asks_for_rules(&self) -> bool {
        self.pages.iter().any(Page::asks_for_rules)
    }

    /// Says what is wrong with a reply to the page at this index, if it answers no task properly.
    pub fn check(&self, page: usize, reply: &str) -> Result<(), String> {
        reply::any_answer(self.answers(&self.pages[page], reply))
    }

    /// The answer for each task, or what is wrong with it. A task without an entry is clear only
    /// if the reply ends by counting all the tasks.
    fn answers(&self, page: &Page, reply: &str) -> Vec<Result<Answer, String>> {
        let count = self.subjects.len();
        let reply = match reply::parse::<reply::Reply>(reply) {
            Ok(reply) => reply,
            Err(fault) => return reply::fault_for_all(&fault, count),
        };
        // A program that knows nothing of `checked` would pass over the rules without a sign.
        if !page.rules.is_empty() && reply.checked.is_none() {
            let fault = "its reply has no `checked`, so it may not have read the standing rules";
            return reply::fault_for_all(fault, count);
        }
        let may_leave_out = !page.needs_every_answer && reply.is_complete(count);
        reply::answers_in(reply.tasks, count, || {
            if may_leave_out {
                Ok(Answer::default())
            } else {
                Err(reply::TASK_LEFT_OUT.to_owned())
            }
        })
    }

    /// Reads what the replies note of the records, given as to [`Self::read_replies`].
    pub fn read_rule_notes(
        &self,
        replies: &[Option<(Digest, String)>],
    ) -> Vec<(RecordNumber, RuleNote)> {
        let mut notes = Vec::new();
        for (page, reply) in self.pages.iter().zip(replies) {
            if let Some((judge, reply)) = reply {
                for (record, rule) in self.rules_in(page, reply) {
                    notes.push((
                        record,
                        RuleNote {
                            judge: *judge,
                            rule,
                        },
                    ));
                }
            }
        }
        notes
    }

    fn rules_in(&self, page: &Page, reply: &str) -> Vec<(RecordNumber, StandingRule)> {
        let asked: Vec<_> = (0..)
            .zip(&page.records)
            .filter(|(_, row)| row.is_to_note)
            .map(|(index, row)| (index, &*row.numbered.record))
            .collect();
        let rules = reply::parse(reply).ok().and_then(|reply| {
            standing_rules::read(&reply, &asked, page.records.len(), self.subjects.len())
        });
        let numbers = asked
            .iter()
            .map(|&(index, _)| page.records[index].numbered.number);
        numbers.zip(rules.unwrap_or_default()).collect()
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
            let completes_list = self.lists_others && number + 1 == self.pages.len();
            let answers = self.answers(page, reply);
            let rules = self.rules_in(page, reply);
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
                    self.apply_answer(page, &rules, &answer, before, &mut duplicates[at])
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
    /// the answer names. `rules` is what the same reply noted.
    fn apply_answer(
        &self,
        page: &Page,
        rules: &[(RecordNumber, StandingRule)],
        answer: &Answer,
        before: &VerdictCache,
        duplicates: &mut Vec<Duplicate>,
    ) -> Result<VerdictCache, String> {
        let record = |text: &String| page.record_named(text);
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
        // A commit from before the task may be on the page for another task, or to be noted.
        let may_count = |numbered: &&NumberedRecord| {
            !numbered.record.is_history_before(before.opened) || states_rule(page, rules, numbered)
        };
        let against = answer.against.iter().filter_map(record).filter(may_count);
        let new_backing: Vec<_> = answer
            .backing
            .iter()
            .filter_map(record)
            .filter(|numbered| !before.backing.contains(&numbered.digest))
            .collect();
        let named_duplicates = answer.same_as.iter().filter_map(open_task);
        let free_places = MOST_DUPLICATES.saturating_sub(duplicates.len());
        duplicates.extend(named_duplicates.take(free_places));
        let backing = extended(&before.backing, new_backing.iter().copied());
        // The cache is dropped if a record that backs the task disappears. A probe's answer is
        // exempt, because a new answer replaces it and is swept in its turn.
        let mut relies_on = before.relies_on.clone();
        let may_be_settled = !new_backing.is_empty() && answer.question().is_none();
        for numbered in new_backing {
            let is_probe = numbered.record.kind.rules().is_current_state;
            if !is_probe && backing.contains(&numbered.digest) {
                relies_on.insert(numbered.digest);
            }
        }
        // The first sweep of a revision says what kind of task it is and what it comes after, so that
        // later sweeps cannot change that. Only a record that settles its question can.
        let (work, question) = if page.needs_every_answer && before.is_unswept() {
            (answer.work, answer.question())
        } else {
            (
                before.work,
                before.question.clone().filter(|_| !may_be_settled),
            )
        };
        let mut after = before.after.clone();
        if before.duplicates.is_none() {
            after.extend(answer.after.iter().filter_map(open_task).map(|it| it.task));
            after.sort_unstable();
            after.dedup();
            after.truncate(MOST_PREREQUISITES);
        }
        Ok(VerdictCache {
            through: before.through.max(page.through),
            work,
            question,
            after,
            against: extended(&before.against, against),
            abridged: page.abridged_after(before),
            backing,
            relies_on,
            ..before.clone()
        })
    }
}

/// Whether a record of this page states a rule, by an earlier note or by one of the new `rules`.
fn states_rule(
    page: &Page,
    rules: &[(RecordNumber, StandingRule)],
    numbered: &NumberedRecord,
) -> bool {
    let is_just_noted = rules
        .iter()
        .any(|(record, rule)| *record == numbered.number && rule.may_be_stated());
    is_just_noted || page.shows_rule_of(numbered.number)
}

/// Adds the `named` records to those that are `known`, up to one more than a judge can weigh.
fn extended<'a>(
    known: &BTreeSet<Digest>,
    named: impl Iterator<Item = &'a NumberedRecord>,
) -> BTreeSet<Digest> {
    let new = named
        .map(|numbered| numbered.digest)
        .filter(|digest| !known.contains(digest));
    let all = known.iter().copied().chain(new);
    all.take(MOST_SUSPECTS + 1).collect()
}
