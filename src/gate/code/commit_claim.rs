//! Tests against the code a close that rests only on commit messages.
//!
//! A message often claims more than its commit did. The code can only hold such a task, and need
//! not prove it done, since no quote can show that something was removed or run.

use crate::{
    gate::{Assessment, Gate, verdict::verdict_cache},
    model::{CodeCheck, DecidedBy, Entry, Evidence, Finding, RecordKind, Verdict},
};

impl Gate<'_> {
    /// Whether the judge calls a task finished, and quotes nothing but commit messages for it.
    pub(super) fn is_commit_claim(&self, assessment: &Assessment) -> bool {
        let finding = &assessment.finding;
        let is_commit = |evidence: &Evidence| {
            let numbered = self.snapshot.records.get(evidence.revision);
            numbered.is_some_and(|numbered| numbered.record.kind == RecordKind::Commit)
        };
        finding.source == DecidedBy::Judge
            && matches!(finding.verdict, Verdict::Done | Verdict::PremiseFalse)
            && finding.evidence.iter().all(is_commit)
            && assessment.work.is_for_an_agent()
    }

    pub(super) fn has_commit_claim(&self, entry: &Entry) -> bool {
        // Most tasks have no suspect, and this is asked of each on every pass.
        let known = verdict_cache(self.snapshot, self.policy, entry);
        let needed = self.snapshot.records.last_human_record();
        known.is_some_and(|known| !known.against.is_empty())
            && self.is_commit_claim(&self.by_meaning(entry, needed))
    }
}

/// Turns the claim into a hold if a judge has seen in the code that work remains.
pub(super) fn hold_if_contradicted(claim: &mut Finding, check: &CodeCheck) {
    let mut votes = check.votes.iter();
    let Some(vote) = votes.find(|vote| vote.verdict == Verdict::Fresh) else {
        return;
    };
    claim.verdict = Verdict::Unsure;
    claim.reason = format!(
        "a commit says that it is done, but the code does not: {}",
        vote.reason
    )
    .into();
    let quotes = vote.quotes.iter();
    claim
        .evidence
        .extend(quotes.map(|quote| quote.evidence(&check.commit)));
}
