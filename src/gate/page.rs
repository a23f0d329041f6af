//! One prompt's worth of records, standing rules and other open tasks.

use std::iter::Peekable;

use super::{
    prompt::{self, TaskCells},
    reply,
};
use crate::model::{
    Abridged, Duplicate, NumberedRecord, RecordNumber, VerdictCache, estimate_tokens,
};

/// Room in the reply for the rule of a decision, a note or a cancelled task, which mostly have one.
const LIKELY_RULE_TOKENS: u64 = 60;
/// The same for any other record, of which few have one.
const UNLIKELY_RULE_TOKENS: u64 = 15;
/// Further room in each reply that has rules, since one long decision may settle many things.
const SPARE_RULE_TOKENS: u64 = 200;
/// The most room for rules in one reply. Some models can write no more than 8,192 tokens in all.
const MOST_RULE_TOKENS: u64 = 3_200;

/// A record, and how much of it a sweep shows.
#[derive(Clone, Copy)]
pub(super) struct Item<'a> {
    pub numbered: &'a NumberedRecord,
    pub form: Form<'a>,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form<'a> {
    Whole,
    /// In full, and the judge is asked what standing rule it states.
    WholeToNote,
    /// In full, and it is known to state a standing rule.
    WholeAsRule,
    /// Only the summary of its standing rule.
    Rule(&'a str),
    /// Not at all. It is listed so that coverage can count it.
    Skipped,
}

/// A record that a page shows in full.
#[derive(Debug)]
pub(super) struct Row {
    pub numbered: NumberedRecord,
    pub is_to_note: bool,
    states_rule: bool,
}

#[derive(Debug, Default)]
pub(super) struct Page {
    pub records: Vec<Row>,
    record_rows: String,
    /// The records whose standing rules are shown.
    pub rules: Vec<NumberedRecord>,
    rule_rows: String,
    skipped: Vec<NumberedRecord>,
    /// Its records seem to address the judge, so no other record is shown beside them.
    is_isolated: bool,
    pub others: Vec<Duplicate>,
    pub other_rows: String,
    /// The tokens of all its rows.
    pub tokens: u64,
    /// The room that the reply needs for rules.
    pub rule_reply_tokens: u64,
    /// The judge must give an entry for every task, and not only for those with suspects.
    pub needs_every_answer: bool,
    /// This page and those before it cover every record up to this one.
    pub through: RecordNumber,
}

impl Page {
    /// Takes as many items as fit in `room`, and at least one.
    pub fn of_items<'a>(items: &mut Peekable<impl Iterator<Item = Item<'a>>>, room: u64) -> Self {
        let mut page = Self::default();
        while let Some(&item) = items.peek() {
            let was_added = page.try_add(item, room);
            if !was_added {
                break;
            }
            page.through = item.numbered.number;
            items.next();
        }
        page
    }

    fn try_add(&mut self, item: Item, room: u64) -> bool {
        let Item { numbered, form } = item;
        let record = &numbered.record;
        let (row, is_isolated) = match form {
            Form::Skipped => {
                self.skipped.push(numbered.clone());
                return true;
            }
            Form::Rule(rule) => (prompt::rule_row(self.rules.len() + 1, rule), false),
            Form::Whole | Form::WholeToNote | Form::WholeAsRule => (
                prompt::record_row(self.records.len() + 1, record),
                prompt::addresses_the_judge(&record.text),
            ),
        };
        let tokens = estimate_tokens(&row);
        let kind = record.kind.rules();
        let mut reply_tokens = match form {
            Form::WholeToNote if kind.is_statement || kind.is_final => LIKELY_RULE_TOKENS,
            Form::WholeToNote => UNLIKELY_RULE_TOKENS,
            _ => 0,
        };
        if form == Form::WholeToNote && !self.asks_for_rules() {
            reply_tokens += SPARE_RULE_TOKENS;
        }
        let mixes_kinds = self.tokens > 0 && self.is_isolated != is_isolated;
        let is_reply_full = self.rule_reply_tokens + reply_tokens > MOST_RULE_TOKENS;
        if mixes_kinds || is_reply_full || !self.has_room(tokens + reply_tokens, room) {
            return false;
        }

        self.tokens += tokens;
        self.rule_reply_tokens += reply_tokens;
        self.is_isolated = is_isolated;
        if matches!(form, Form::Rule(_)) {
            self.rule_rows.push_str(&row);
            self.rules.push(numbered.clone());
        } else {
            self.record_rows.push_str(&row);
            self.records.push(Row {
                numbered: numbered.clone(),
                is_to_note: form == Form::WholeToNote,
                states_rule: form == Form::WholeAsRule,
            });
        }
        true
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
        self.tokens == 0 || self.tokens + self.rule_reply_tokens + tokens <= room
    }

    /// Returns the record that a reference such as `R3` or `S12` stands for.
    pub fn record_named(&self, reference: &str) -> Option<&NumberedRecord> {
        match reply::reference('R', reference, self.records.len()) {
            Some(index) => Some(&self.records[index].numbered),
            None => Some(&self.rules[reply::reference('S', reference, self.rules.len())?]),
        }
    }

    /// Whether the page shows this record, and it was already known to state a standing rule.
    pub fn shows_rule_of(&self, record: RecordNumber) -> bool {
        let whole = self.records.iter().filter(|row| row.states_rule);
        let mut with_rules = whole.map(|row| &row.numbered).chain(&self.rules);
        with_rules.any(|numbered| numbered.number == record)
    }

    pub fn asks_for_rules(&self) -> bool {
        self.rule_reply_tokens > 0
    }

    pub fn instructions(&self) -> &'static str {
        if self.asks_for_rules() {
            prompt::SWEEP_AND_NOTE_RULES
        } else {
            prompt::SWEEP
        }
    }

    /// The part of the prompt between the instructions and the tasks. What it asks comes before any
    /// rows, where a program that only reads the rows passes over it.
    pub fn text(&self) -> String {
        let mut text = String::new();
        if self.needs_every_answer {
            text += "ANSWER FOR EVERY TASK\n";
        }
        if self.asks_for_rules() {
            text += &format!("NOTE RULES FOR {}\n", self.refs_to_note());
        }
        if !self.rules.is_empty() {
            text += &format!("STANDING RULES\n{}", self.rule_rows);
        }
        text + "RECORDS\n" + &self.record_rows
    }

    /// Lists the records whose rules are asked for, as "R1 to R40, R52".
    fn refs_to_note(&self) -> String {
        let numbers: Vec<usize> = (1..)
            .zip(&self.records)
            .filter(|(_, row)| row.is_to_note)
            .map(|(number, _)| number)
            .collect();
        let runs = numbers.chunk_by(|one, next| one + 1 == *next);
        let runs = runs.map(|run| match run {
            [first, .., last] => format!("R{first} to R{last}"),
            _ => format!("R{}", run[0]),
        });
        runs.collect::<Vec<_>>().join(", ")
    }

    /// Adds what this page does not show in full to a task's count of such records.
    pub fn abridged_after(&self, before: &VerdictCache) -> Abridged {
        // Coverage counts the history from before a task by its dates.
        let count = |records: &[NumberedRecord]| {
            let counts = |numbered: &&NumberedRecord| {
                numbered.number > before.through
                    && !numbered.record.is_history_before(before.opened)
            };
            records.iter().filter(counts).count()
        };
        Abridged {
            as_rules: before.abridged.as_rules + count(&self.rules),
            skipped: before.abridged.skipped + count(&self.skipped),
        }
    }
}
