//! Packs tasks and records into questions that fit the judge's context window.

use std::cmp::Reverse;

use super::{
    Confirmation, Gate, PanelSpec, Question, Sweep, TaskAnswer,
    confirm::{SuspectTask, record_tokens},
    due::Due,
    likely_duplicates::OpenTasks,
    page::Page,
    prompt::{self, Room, TaskCells},
    reading_list::Noting,
    sweep::{MOST_SWEPT, Subject},
};
use crate::model::{Digest, Duplicate, Entry, RecordNumber, VerdictCache, estimate_tokens};

/// The most tasks in one confirmation.
const MOST_CONFIRMED: usize = 16;
/// The most pages in one sweep. Progress is saved after each sweep.
const MOST_PAGES: usize = 4;
/// Tasks at most this many records apart share a sweep, because reading those records again costs
/// less than a second call.
const LARGEST_OVERLAP: usize = 20;

/// Tasks that will be swept together, each with its cells in the prompt.
pub(super) struct SweepBatch<'a> {
    tasks: Vec<(Due<'a>, TaskCells)>,
}

/// What the next sweep of a batch may read and spend.
pub(super) struct SweepLimits {
    /// The last record whose text has settled.
    pub settled: RecordNumber,
    pub tokens: u64,
    pub noting: Noting,
}

impl<'a> SweepBatch<'a> {
    pub fn entries(&self) -> Vec<&'a Entry> {
        self.tasks.iter().map(|(due, _)| due.entry).collect()
    }

    pub fn is_urgent(&self) -> bool {
        self.tasks.iter().any(|(due, _)| due.urgent)
    }

    /// The last record that all of the tasks have been checked against.
    pub fn through(&self) -> RecordNumber {
        self.tasks
            .iter()
            .map(|(due, _)| due.through())
            .min()
            .unwrap_or(0)
    }

    /// The tokens that the tasks take in one prompt.
    pub fn task_tokens(&self) -> u64 {
        self.tasks.iter().map(|(_, cells)| cells.tokens()).sum()
    }

    fn tokens_with_reply(&self) -> u64 {
        self.task_tokens() + prompt::SWEEP_REPLY_TOKENS * self.tasks.len() as u64
    }
}

/// Tasks that will be confirmed together.
pub(super) struct ConfirmBatch {
    pub is_urgent: bool,
    tasks: Vec<SuspectTask>,
}

impl ConfirmBatch {
    /// Returns the question, and the tokens that it may take across all the judges that vote.
    pub fn into_question(self, panel: &PanelSpec, as_of: RecordNumber) -> (Question, u64) {
        let confirmation = Confirmation::new(self.tasks, as_of);
        let voters = if panel.quorum > 1 {
            panel.confirmers.len() as u64
        } else {
            1
        };
        let prompt = confirmation.prompt();
        let cost = (prompt.estimated_tokens() + u64::from(prompt.reply_tokens)) * voters;
        (Question::Confirm(confirmation), cost)
    }
}

/// A task that has yet to be put into a confirmation, with what decides which one.
struct ConfirmCandidate {
    batch_limit: usize,
    isolated_records: Vec<Digest>,
    is_urgent: bool,
    task: SuspectTask,
}

impl ConfirmCandidate {
    fn sort_key(&self) -> (usize, &[Digest], bool) {
        (self.batch_limit, &self.isolated_records, !self.is_urgent)
    }
}

impl<'a> Gate<'a> {
    /// How many replies in a row have left this task without a usable answer.
    pub(super) fn failures(&self, entry: &Entry) -> u32 {
        let backoff = self.snapshot.judge_backoffs.tasks.get(&entry.key);
        backoff.map_or(0, |backoff| backoff.count)
    }

    /// Returns the size of the largest batch that this task may be in. Each failure quarters it, so
    /// that a task which spoils replies is soon asked about alone.
    fn batch_limit(&self, entry: &Entry, most: usize) -> usize {
        let failures = self.failures(entry);
        if prompt::addresses_the_judge(&entry.task.text()) {
            1
        } else {
            (most >> (2 * failures.min(4))).max(1)
        }
    }

    /// Groups the tasks that have about the same records left to read.
    pub(super) fn batch_sweeps(&self, panel: &PanelSpec, due: Vec<Due<'a>>) -> Vec<SweepBatch<'a>> {
        let room = Room::within(panel.context_tokens).tasks;
        let unread = |due: &Due| self.snapshot.records.after(due.through()).len();
        let mut due: Vec<_> = due
            .into_iter()
            .map(|due| (self.batch_limit(due.entry, MOST_SWEPT), due))
            .collect();
        due.sort_by_key(|(batch_limit, due)| {
            let order = (due.through(), !due.urgent, Reverse(due.age));
            (*batch_limit, due.is_new(), order)
        });

        let mut batches: Vec<SweepBatch> = Vec::new();
        let mut used = 0;
        let mut limit = 0;
        for (batch_limit, due) in due {
            let cells = TaskCells::of(&self.snapshot.board, due.entry);
            let tokens = cells.tokens() + prompt::SWEEP_REPLY_TOKENS;
            let alike = |first: &Due| {
                // A launch does not wait for the records that only an older task has to read.
                let delays_launch = first.urgent && due.age > first.age;
                first.is_new() == due.is_new()
                    && !delays_launch
                    && unread(first).abs_diff(unread(&due)) <= LARGEST_OVERLAP
            };
            if let Some(batch) = batches.last_mut()
                && batch.tasks.len() < limit
                && used + tokens <= room
                && alike(&batch.tasks[0].0)
            {
                used += tokens;
                batch.tasks.push((due, cells));
            } else {
                used = tokens;
                limit = batch_limit;
                batches.push(SweepBatch {
                    tasks: vec![(due, cells)],
                });
            }
        }
        batches
    }

    /// Groups the tasks whose suspects have to be confirmed.
    pub(super) fn batch_confirmations(
        &self,
        panel: &PanelSpec,
        due: Vec<Due<'a>>,
    ) -> Vec<ConfirmBatch> {
        let room = Room::within(panel.context_tokens).page;
        let candidate = |due: Due<'a>| {
            let subject = self.subject(&due, TaskCells::of(&self.snapshot.board, due.entry));
            let task = self.suspect_task(due.entry, panel, subject);
            ConfirmCandidate {
                batch_limit: self.batch_limit(due.entry, MOST_CONFIRMED),
                isolated_records: task.isolated_records(),
                is_urgent: due.urgent,
                task,
            }
        };
        let mut candidates: Vec<_> = due.into_iter().map(candidate).collect();
        candidates.sort_by(|one, other| one.sort_key().cmp(&other.sort_key()));

        let mut batches: Vec<ConfirmBatch> = Vec::new();
        let mut used = 0;
        let mut limit = 0;
        let mut isolated_in_batch = Vec::new();
        for candidate in candidates {
            let task = candidate.task;
            let records: u64 = task.records.iter().map(record_tokens).sum();
            let tokens = records + task.subject.cells.tokens() + prompt::CONFIRM_REPLY_TOKENS;
            if let Some(batch) = batches.last_mut()
                && candidate.isolated_records == isolated_in_batch
                && batch.tasks.len() < limit
                && used + tokens <= room
            {
                used += tokens;
                batch.is_urgent |= candidate.is_urgent;
                batch.tasks.push(task);
            } else {
                used = tokens;
                limit = candidate.batch_limit;
                isolated_in_batch = candidate.isolated_records;
                batches.push(ConfirmBatch {
                    is_urgent: candidate.is_urgent,
                    tasks: vec![task],
                });
            }
        }
        batches
    }

    /// Prepares a task for a question, and drops from its cache the records that no longer exist.
    fn subject(&self, due: &Due, cells: TaskCells) -> Subject {
        let new = || VerdictCache {
            revision: due.entry.revision_in_context(),
            ..VerdictCache::default()
        };
        let mut verdict_cache = VerdictCache {
            opened: due.entry.opened,
            ..due.verdict_cache.cloned().unwrap_or_else(new)
        };
        let exists = |digest: &Digest| self.snapshot.records.get(*digest).is_some();
        verdict_cache.against.retain(exists);
        verdict_cache.backing.retain(exists);
        Subject {
            key: due.entry.key,
            cells,
            verdict_cache,
        }
    }

    fn subjects(&self, batch: SweepBatch) -> Vec<Subject> {
        let tasks = batch.tasks.into_iter();
        tasks
            .map(|(due, cells)| self.subject(&due, cells))
            .collect()
    }

    /// Returns a sweep of no records, and its cost. It only finds out what kind of tasks these are.
    pub(super) fn first_look(&self, batch: SweepBatch) -> (Question, u64) {
        let cost = estimate_tokens(prompt::SWEEP) + batch.tokens_with_reply();
        let mut page = Page::default();
        page.needs_every_answer = true;
        let sweep = Sweep {
            subjects: self.subjects(batch),
            pages: vec![page],
            lists_others: false,
        };
        (Question::Sweep(sweep), cost)
    }

    /// Returns the next sweep for a batch, and its cost. It has at least one page, and more only
    /// while they fit in the `limits`.
    pub(super) fn sweep(
        &self,
        panel: &PanelSpec,
        batch: SweepBatch,
        open_tasks: &OpenTasks,
        limits: SweepLimits,
    ) -> Option<(Question, u64)> {
        let room = Room::within(panel.context_tokens).page;
        let entries = batch.entries();
        let unread = self.snapshot.records.after(batch.through());
        let unread =
            &unread[..unread.partition_point(|numbered| numbered.number <= limits.settled)];
        let has_new = batch.tasks.iter().any(|(due, _)| due.is_new());
        // Every page repeats the instructions and the tasks, and has its own reply.
        let per_page = batch.tokens_with_reply();
        let page_cost = |page: &Page| {
            estimate_tokens(page.instructions()) + page.tokens + page.rule_reply_tokens + per_page
        };
        let cost = |pages: &[Page]| pages.iter().map(page_cost).sum::<u64>();
        let subjects = self.subjects(batch);

        let items = self.reading_list(&entries, unread, limits.noting);
        let mut items = items.into_iter().peekable();
        let mut pages = vec![Page::of_items(&mut items, room)];
        // The first answer about a task says whose work it is, and silence must not make it safe.
        pages[0].needs_every_answer = subjects
            .iter()
            .any(|subject| subject.verdict_cache.is_unswept());
        let full_page = estimate_tokens(prompt::SWEEP_AND_NOTE_RULES) + room + per_page;
        while items.peek().is_some()
            && pages.len() < MOST_PAGES
            && cost(&pages) + full_page <= limits.tokens
        {
            pages.push(Page::of_items(&mut items, room));
        }
        let is_last = items.peek().is_none();
        if is_last {
            pages.last_mut()?.through = limits.settled;
            if has_new {
                self.list_others(open_tasks.likely_duplicates_of(&entries), &mut pages, room);
            } else if pages[0].tokens == 0 {
                return Some((advance_without_call(subjects, limits.settled), 0));
            }
        }
        let cost = cost(&pages);
        let sweep = Sweep {
            subjects,
            pages,
            lists_others: is_last,
        };
        Some((Question::Sweep(sweep), cost))
    }

    /// Lists other open tasks on the last page, and on further ones if they don't fit.
    fn list_others(&self, others: Vec<&Entry>, pages: &mut Vec<Page>, room: u64) {
        for entry in others {
            let duplicate = Duplicate {
                task: entry.key,
                revision: entry.revision_in_context(),
            };
            let cells = TaskCells::brief(&self.snapshot.board, entry);
            while let Some(page) = pages.last_mut() {
                let was_added = page.try_add_other_task(duplicate, &cells, room);
                if was_added {
                    break;
                }
                let next = page.next();
                pages.push(next);
            }
        }
    }
}

/// Marks the tasks as checked `through` a record, where none of the new records may be shown.
fn advance_without_call(subjects: Vec<Subject>, through: RecordNumber) -> Question {
    let advance = |subject: Subject| TaskAnswer {
        task: subject.key,
        verdict_cache: Some(VerdictCache {
            through,
            ..subject.verdict_cache
        }),
        fault: None,
    };
    Question::Moot(subjects.into_iter().map(advance).collect())
}
