//! Decides how much of each record a sweep shows to a batch of tasks.
//!
//! A record that may be newer than any of the tasks is read in full. An older one can only hold a
//! task, so a long history is cut down to its standing rules, its newest records and those most
//! like the tasks. No record is cut before a judge has read it and been asked for its rule.

use chrono::NaiveDate;
use foldhash::HashSet;

use super::{
    Gate,
    keywords::{sounds_like_rule, take_in_turn},
    page::{Form, Item},
};
use crate::model::{Entry, NumberedRecord, RecordNumber, StandingRule};

/// Older records that take no more tokens than this, all together, are simply read in full.
const SHORT_HISTORY_TOKENS: u64 = 8_000;
/// The same for the records that were read by a judge which notes no rules. It is higher because
/// cutting those may lose a rule.
const SHORT_UNNOTED_HISTORY_TOKENS: u64 = 100_000;
/// The room for the newest of the older records. A task often comes from notes made days before.
const RECENT_TOKENS: u64 = 1_500;
/// The most similar older records that are sought for one task.
const MOST_ALIKE: usize = 16;
/// The room for those in each sweep, and what each of its tasks adds to that.
const ALIKE_TOKENS: u64 = 2_500;
const ALIKE_TOKENS_PER_TASK: u64 = 200;

/// When the tasks of a batch were written.
pub(super) struct Ages<'a> {
    /// One task for each distinct age.
    tasks: Vec<&'a Entry>,
    /// The earliest opening date, or `None` if any is unknown.
    opened: Option<NaiveDate>,
}

impl<'a> Ages<'a> {
    pub fn of(tasks: &[&'a Entry]) -> Self {
        let mut tasks = tasks.to_vec();
        tasks.sort_by_key(|entry| (entry.opened, entry.records_before));
        tasks.dedup_by_key(|entry| (entry.opened, entry.records_before));
        let opened = tasks.first().and_then(|entry| entry.opened);
        Self { tasks, opened }
    }

    /// Whether a record is known to be older than all of the tasks.
    pub fn is_older(&self, numbered: &NumberedRecord) -> bool {
        self.tasks.iter().all(|entry| entry.is_newer_than(numbered))
    }
}

/// Which of the records that lack a note a sweep asks the rules of.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Noting {
    All,
    /// Another question of the round reads the newer ones too, and asks for their rules.
    Older,
    /// The last reply was unusable. The rules may have made it too long, and must hold up no task.
    Nothing,
}

/// How a record is shown, before it is known how long the history is.
enum Treatment<'a> {
    Always(Form<'a>),
    /// In full if the history is short or the record is picked, and otherwise in this form.
    UnlessPicked(Form<'a>),
    /// Like `UnlessPicked(Form::Skipped)`, for a record whose judge notes no rules.
    Unnoted,
}

impl<'a> Gate<'a> {
    /// Returns the `unread` records that count for these tasks, each in the form in which it is
    /// shown.
    pub(super) fn reading_list(
        &self,
        tasks: &[&Entry],
        unread: &'a [NumberedRecord],
        noting: Noting,
    ) -> Vec<Item<'a>> {
        let ages = Ages::of(tasks);
        let treated: Vec<_> = unread
            .iter()
            .filter_map(|numbered| Some((numbered, self.treatment(numbered, &ages, noting)?)))
            .collect();
        let records_where = |is_wanted: fn(&Treatment) -> bool| -> Vec<_> {
            let wanted = treated.iter().filter(|(_, treatment)| is_wanted(treatment));
            wanted.map(|&(numbered, _)| numbered).collect()
        };
        let noted = records_where(|treatment| matches!(treatment, Treatment::UnlessPicked(_)));
        let unnoted = records_where(|treatment| matches!(treatment, Treatment::Unnoted));
        let mut picked = self.pick(tasks, &noted, SHORT_HISTORY_TOKENS);
        picked.extend(self.pick(tasks, &unnoted, SHORT_UNNOTED_HISTORY_TOKENS));

        let item = |(numbered, treatment): (&'a NumberedRecord, Treatment<'a>)| {
            let form = match treatment {
                Treatment::Always(form) => form,
                _ if picked.contains(&numbered.number) => Form::Whole,
                Treatment::UnlessPicked(form) => form,
                Treatment::Unnoted => Form::Skipped,
            };
            Item { numbered, form }
        };
        treated.into_iter().map(item).collect()
    }

    /// Returns `None` for what is private, and for earlier history that states no rule.
    fn treatment(
        &self,
        numbered: &NumberedRecord,
        ages: &Ages,
        noting: Noting,
    ) -> Option<Treatment<'a>> {
        let record = &numbered.record;
        if record.private {
            return None;
        }
        let is_older = ages.is_older(numbered);
        let Some(rule) = self.standing_rule(numbered) else {
            let is_wanted = noting == Noting::All || (noting == Noting::Older && is_older);
            let form = if is_wanted && self.lacks_note(numbered) {
                Form::WholeToNote
            } else {
                Form::Whole
            };
            return Some(Treatment::Always(form));
        };
        let is_earlier_history = record.is_history_before(ages.opened);
        let treatment = match rule {
            StandingRule::NotSummarised => Treatment::Always(Form::WholeAsRule),
            StandingRule::Stated(_) if !is_older => Treatment::Always(Form::WholeAsRule),
            _ if !is_older => Treatment::Always(Form::Whole),
            StandingRule::Stated(rule) if is_earlier_history => Treatment::Always(Form::Rule(rule)),
            _ if is_earlier_history => return None,
            StandingRule::Stated(rule) => Treatment::UnlessPicked(Form::Rule(rule)),
            StandingRule::Absent => Treatment::UnlessPicked(Form::Skipped),
            StandingRule::Unknown if sounds_like_rule(record) => Treatment::Always(Form::Whole),
            StandingRule::Unknown => Treatment::Unnoted,
        };
        Some(treatment)
    }

    /// Whether a judge has yet to be asked what rule a record states.
    pub(super) fn lacks_note(&self, numbered: &NumberedRecord) -> bool {
        let record = &numbered.record;
        !record.private
            && !record.kind.rules().is_current_state
            && self.standing_rule(numbered).is_none()
    }

    /// Picks the `older` records that are read in full: all if they fit in `room`, and otherwise
    /// the newest and those most like each task.
    fn pick(
        &self,
        tasks: &[&Entry],
        older: &[&NumberedRecord],
        room: u64,
    ) -> HashSet<RecordNumber> {
        let all: HashSet<_> = older.iter().map(|numbered| numbered.number).collect();
        if older.iter().copied().map(rough_tokens).sum::<u64>() <= room {
            return all;
        }
        let mut picked = HashSet::default();
        let mut recent_tokens = 0;
        for numbered in older.iter().rev() {
            if recent_tokens >= RECENT_TOKENS {
                break;
            }
            recent_tokens += rough_tokens(numbered);
            picked.insert(numbered.number);
        }

        let records = &self.snapshot.records;
        let is_candidate = |numbered: &NumberedRecord| {
            all.contains(&numbered.number) && !picked.contains(&numbered.number)
        };
        let most_alike = |entry: &&Entry| {
            let text = entry.task.text();
            self.keywords
                .most_alike(records, &text, MOST_ALIKE, is_candidate)
        };
        let rankings: Vec<_> = tasks.iter().map(most_alike).collect();
        let room = ALIKE_TOKENS + ALIKE_TOKENS_PER_TASK * tasks.len() as u64;
        let alike = take_in_turn(&rankings, room, |numbered| {
            (numbered.number, rough_tokens(numbered))
        });
        picked.extend(alike);
        picked
    }

    /// Roughly estimates the tokens that a record takes in a sweep of tasks of these ages.
    pub(super) fn tokens_to_read(&self, numbered: &NumberedRecord, ages: &Ages) -> u64 {
        match self.treatment(numbered, ages, Noting::Nothing) {
            None | Some(Treatment::UnlessPicked(Form::Skipped)) => 0,
            Some(
                Treatment::Always(Form::Rule(rule)) | Treatment::UnlessPicked(Form::Rule(rule)),
            ) => rule.len() as u64 / 3,
            Some(_) => rough_tokens(numbered),
        }
    }
}

/// Estimates the tokens of a record's row from its length alone, since there may be very many.
fn rough_tokens(numbered: &NumberedRecord) -> u64 {
    (numbered.record.text.len() + numbered.record.changed_files.len()) as u64 / 3 + 20
}
