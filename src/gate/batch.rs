//! Packs tasks and records into questions that fit the judge's context.

use chrono::NaiveDate;
use foldhash::HashSet;

use super::{
    Confirmation, Gate, PanelSpec, Question, Sweep, TaskAnswer,
    confirm::{Accused, record_tokens},
    is_watched,
    next_questions::Due,
    prompt::{self, Room, TaskCells},
    sweep::{Page, Subject},
};
use crate::model::{Duplicate, Entry, NumberedRecord, RecordNumber, VerdictCache, estimate_tokens};

/// Models attend less well to each task in longer lists.
pub(super) const MOST_SWEPT: usize = 80;
const MOST_CONFIRMED: usize = 16;
/// Progress is saved after this many pages of records.
const MOST_PAGES: usize = 4;
/// Tasks this few records apart share a sweep: reading those twice costs less than a second call.
const LARGEST_OVERLAP: usize = 20;

impl<'a> Gate<'a> {
    /// How many tasks may share a prompt with this one. Smaller batches find the task that spoils a reply.
    fn company(&self, entry: &Entry, most: usize) -> usize {
        let failures = self
            .snapshot
            .judge_backoffs
            .tasks
            .get(&entry.key)
            .map_or(0, |backoff| backoff.count);
        if prompt::addresses_the_judge(&entry.task.text()) {
            1
        } else {
            (most >> (2 * failures.min(4))).max(1)
        }
    }

    pub(super) fn batch_sweeps(
        &self,
        panel: &PanelSpec,
        due: Vec<Due<'a>>,
    ) -> Vec<Vec<(Due<'a>, TaskCells)>> {
        let room = Room::within(panel.context_tokens).tasks;
        let unread = |due: &Due| self.snapshot.records.after(due.through()).len();
        let mut due: Vec<_> = due
            .into_iter()
            .map(|due| (self.company(due.entry, MOST_SWEPT), due))
            .collect();
        due.sort_by_key(|(company, due)| (*company, due.is_new(), due.through(), !due.urgent));
        let (mut batches, mut used, mut limit) = (Vec::<Vec<(Due, TaskCells)>>::new(), 0, 0);
        for (company, due) in due {
            let cells = TaskCells::of(&self.snapshot.board, due.entry);
            let tokens = cells.tokens() + prompt::SWEEP_REPLY_TOKENS;
            let alike = |first: &Due| {
                first.is_new() == due.is_new()
                    && unread(first).abs_diff(unread(&due)) <= LARGEST_OVERLAP
            };
            match batches.last_mut() {
                Some(batch)
                    if batch.len() < limit && used + tokens <= room && alike(&batch[0].0) =>
                {
                    used += tokens;
                    batch.push((due, cells));
                }
                _ => {
                    (used, limit) = (tokens, company);
                    batches.push(vec![(due, cells)]);
                }
            }
        }
        batches
    }

    pub(super) fn batch_confirmations(
        &self,
        panel: &PanelSpec,
        due: Vec<Due<'a>>,
    ) -> Vec<(bool, Vec<Accused>)> {
        let room = Room::within(panel.context_tokens);
        let accuse = |due: Due<'a>| {
            let subject = self.subject(&due, TaskCells::of(&self.snapshot.board, due.entry));
            let accused = self.accuse(due.entry, panel, subject);
            (
                self.company(due.entry, MOST_CONFIRMED),
                accused.records_apart(),
                due.urgent,
                accused,
            )
        };
        let mut due: Vec<_> = due.into_iter().map(accuse).collect();
        due.sort_by(|one, other| (one.0, &one.1, !one.2).cmp(&(other.0, &other.1, !other.2)));
        let (mut batches, mut used, mut limit) = (Vec::<(bool, Vec<Accused>)>::new(), 0, 0);
        let mut last_apart = Vec::new();
        for (company, apart, is_urgent, accused) in due {
            let is_alike = apart == last_apart;
            last_apart = apart;
            let records: u64 = accused.records.iter().map(record_tokens).sum();
            let tokens = records + accused.subject.cells.tokens() + prompt::CONFIRM_REPLY_TOKENS;
            match batches.last_mut() {
                Some((urgent, batch))
                    if is_alike && batch.len() < limit && used + tokens <= room.page =>
                {
                    (used, *urgent) = (used + tokens, *urgent || is_urgent);
                    batch.push(accused);
                }
                _ => {
                    (used, limit) = (tokens, company);
                    batches.push((is_urgent, vec![accused]));
                }
            }
        }
        batches
    }

    fn subject(&self, due: &Due, cells: TaskCells) -> Subject {
        let new = || VerdictCache {
            revision: due.entry.revision_in_context(),
            ..VerdictCache::default()
        };
        let mut verdict_cache = VerdictCache {
            opened: due.entry.opened,
            ..due.verdict_cache.cloned().unwrap_or_else(new)
        };
        verdict_cache
            .against
            .retain(|&digest| self.snapshot.records.get(digest).is_some());
        verdict_cache
            .backing
            .retain(|&digest| self.snapshot.records.get(digest).is_some());
        Subject {
            key: due.entry.key,
            cells,
            verdict_cache,
        }
    }

    /// The next pages for a batch, with their cost. Nothing, if not even one can be paid for.
    pub(super) fn sweep(
        &self,
        panel: &PanelSpec,
        batch: Vec<(Due, TaskCells)>,
        settled: RecordNumber,
        tokens: u64,
    ) -> Option<(Question, u64)> {
        let room = Room::within(panel.context_tokens).page;
        let from = batch.iter().map(|(due, _)| due.through()).min()?;
        let opened = batch.iter().map(|(due, _)| due.entry.opened).min()?;
        let has_new = batch.iter().any(|(due, _)| due.is_new());
        let subjects: Vec<_> = batch
            .into_iter()
            .map(|(due, cells)| self.subject(&due, cells))
            .collect();
        let overhead = estimate_tokens(prompt::SWEEP)
            + subjects
                .iter()
                .map(|subject| subject.cells.tokens() + prompt::SWEEP_REPLY_TOKENS)
                .sum::<u64>();
        let cost = |pages: &[Page]| pages.iter().map(|page| page.tokens + overhead).sum::<u64>();

        let unread = self
            .snapshot
            .records
            .after(from)
            .iter()
            .take_while(|numbered| numbered.number <= settled);
        let mut unread = unread
            .filter(|numbered| is_shown(numbered, opened))
            .peekable();
        let mut pages = vec![Page::of_records(&mut unread, room)];
        while unread.peek().is_some()
            && pages.len() < MOST_PAGES
            && cost(&pages) + room + overhead <= tokens
        {
            pages.push(Page::of_records(&mut unread, room));
        }
        let is_last = unread.peek().is_none();
        if is_last {
            pages.last_mut()?.through = settled;
            if has_new {
                self.list_others(&subjects, &mut pages, room);
            } else if pages[0].tokens == 0 {
                let advanced = |Subject {
                                    key, verdict_cache, ..
                                }| TaskAnswer {
                    task: key,
                    verdict_cache: Some(VerdictCache {
                        through: settled,
                        ..verdict_cache
                    }),
                    fault: None,
                };
                return Some((
                    Question::Moot(subjects.into_iter().map(advanced).collect()),
                    0,
                ));
            }
        }
        let cost = cost(&pages);
        Some((
            Question::Sweep(Sweep {
                subjects,
                pages,
                lists_all_others: is_last,
            }),
            cost,
        ))
    }

    /// Adds the open tasks outside a batch, among which a new task may have a duplicate.
    fn list_others(&self, subjects: &[Subject], pages: &mut Vec<Page>, room: u64) {
        let board = &self.snapshot.board;
        let in_batch: HashSet<_> = subjects.iter().map(|subject| subject.key).collect();
        let others = board
            .entries()
            .iter()
            .filter(|it| is_watched(self.snapshot, it) && !in_batch.contains(&it.key));
        // A task that is judged alone finds its duplicates then.
        for entry in others.filter(|entry| !prompt::addresses_the_judge(&entry.task.title)) {
            let (duplicate, cells) = (
                Duplicate {
                    task: entry.key,
                    revision: entry.revision_in_context(),
                },
                TaskCells::brief(board, entry),
            );
            while let Some(page) = pages.last_mut()
                && !page.list(duplicate, &cells, room)
            {
                let next = page.next();
                pages.push(next);
            }
        }
    }
}

/// Only commits and jobs that are known to be older than every task in a batch are left out, and what is private.
fn is_shown(numbered: &NumberedRecord, opened: Option<NaiveDate>) -> bool {
    !(numbered.record.private
        || (numbered.record.kind.rules().is_history && numbered.record.predates(opened)))
}

pub(super) fn confirmation(
    panel: &PanelSpec,
    accused: Vec<Accused>,
    as_of: RecordNumber,
) -> (Question, u64) {
    let confirmation = Confirmation::new(accused, as_of);
    let voters = if panel.quorum > 1 {
        panel.confirmers.len() as u64
    } else {
        1
    };
    let cost = (confirmation.prompt().estimated_tokens()
        + u64::from(confirmation.prompt().reply_tokens))
        * voters;
    (Question::Confirm(confirmation), cost)
}
