//! Reads the standing rules that a judge notes in its reply to a sweep.
//!
//! Later tasks are read against a note in place of its record. So a reply is believed only if it
//! shows that the judge did the work, and a record without a note is read in full again.

use serde::Deserialize;

use super::{
    Gate,
    prompt::addresses_the_judge,
    reply::{self, Reply},
};
use crate::model::{NumberedRecord, Record, StandingRule, secrets::redact};

/// A summary of more characters than this saves too little to be shown in place of its record.
const LONGEST_RULE: usize = 400;

#[derive(Deserialize)]
struct NotedRule {
    record: String,
    rule: String,
}

impl<'a> Gate<'a> {
    /// Returns what a judge that is still configured has noted of a record.
    pub(super) fn standing_rule(&self, numbered: &NumberedRecord) -> Option<&'a StandingRule> {
        let note = self.snapshot.rule_notes.get(&numbered.number)?;
        let panel = self.policy.panel.as_ref()?;
        panel.sweepers.contains(&note.judge).then_some(&note.rule)
    }

    /// Whether any judge, even one that is no longer configured, has found a rule in a record.
    pub(super) fn may_state_rule(&self, numbered: &NumberedRecord) -> bool {
        let note = self.snapshot.rule_notes.get(&numbered.number);
        note.is_some_and(|note| note.rule.may_be_stated())
    }
}

/// Returns the rule of each record that the judge was `asked` about, or `None` if the reply can't
/// be relied on for that. Each record comes with its index among the `row_count` rows of its page.
pub(super) fn read(
    reply: &Reply,
    asked: &[(usize, &Record)],
    row_count: usize,
    task_count: usize,
) -> Option<Vec<StandingRule>> {
    if reply.rules.is_none() && reply.checked.is_none() {
        return Some(vec![StandingRule::Unknown; asked.len()]);
    }
    if !reply.is_complete(task_count) {
        return None;
    }
    let mut summaries = vec![Vec::new(); row_count];
    for noted in Vec::<NotedRule>::deserialize(reply.rules.as_ref()?).ok()? {
        let row = reply::reference('R', &noted.record, row_count)?;
        summaries[row].push(noted.rule);
    }

    // Each decision needs an entry. If none has one, silence about the rest means nothing either.
    let statements: Vec<_> = asked
        .iter()
        .filter(|(_, record)| record.kind.rules().is_statement)
        .collect();
    let is_lazy =
        !statements.is_empty() && statements.iter().all(|(row, _)| summaries[*row].is_empty());
    if is_lazy {
        return None;
    }
    let rules = asked
        .iter()
        .map(|&(row, record)| rule_of(record, &summaries[row]));
    Some(rules.collect())
}

/// Turns the judge's entries for one record into its rule.
fn rule_of(record: &Record, summaries: &[String]) -> StandingRule {
    let is_overlooked = summaries.is_empty() && record.kind.rules().is_statement;
    // Such a record may have dictated its own note.
    if is_overlooked || addresses_the_judge(&record.text) {
        return StandingRule::NotSummarised;
    }
    let parts: Vec<_> = summaries
        .iter()
        .map(|summary| summary.trim())
        .filter(|summary| !summary.is_empty())
        .collect();
    let summary = parts.join("; ");
    if summary.is_empty() {
        StandingRule::Absent
    } else if summary.chars().count() > LONGEST_RULE || addresses_the_judge(&summary) {
        StandingRule::NotSummarised
    } else {
        StandingRule::Stated(redact(&summary).into_owned())
    }
}
