//! Turns what judges once said into today's verdict, keeping only what still holds.

use super::{Assessment, Gate, PanelSpec, Policy};
use crate::model::{
    Confirmed, DecidedBy, Digest, Entry, Evidence, Finding, NumberedRecord, RecordNumber, Snapshot,
    Verdict, VerdictCache, Vote,
};

/// More suspects than this for one task are not sifted. The sweep stops storing them just past it.
pub(super) const MOST_SUSPECTS: usize = 32;

/// A task's memory, unless the task, a judge that made it, the prompt or a record that saved it has changed since.
pub(super) fn verdict_cache<'a>(
    snapshot: &'a Snapshot,
    policy: &Policy,
    entry: &Entry,
) -> Option<&'a VerdictCache> {
    let panel = policy.panel.as_ref()?;
    snapshot
        .verdict_caches
        .get(&entry.key)
        .filter(|verdict_cache| {
            // An earlier or unknown opening date brings back records that the judge was spared.
            verdict_cache.revision == entry.revision_in_context()
                && verdict_cache.opened <= entry.opened
                && verdict_cache
                    .relies_on
                    .iter()
                    .all(|&digest| snapshot.records.get(digest).is_some())
                && verdict_cache
                    .swept_by
                    .iter()
                    .all(|judge| panel.sweepers.contains(judge))
        })
}

/// The records that a sweep named for a task, less those that have since been removed or overruled.
pub(super) struct Case<'a> {
    pub against: Vec<&'a NumberedRecord>,
    pub backing: Vec<&'a NumberedRecord>,
}

impl Case<'_> {
    pub fn digest(&self) -> Digest {
        Digest::of(
            self.against
                .iter()
                .chain(&self.backing)
                .map(|numbered| numbered.digest.to_bytes()),
        )
    }
}

impl<'a> Gate<'a> {
    pub(super) fn case(&self, entry: &Entry, verdict_cache: &VerdictCache) -> Case<'a> {
        let records = &self.snapshot.records;
        let against = verdict_cache
            .against
            .iter()
            .filter_map(|&digest| records.get(digest));
        Case {
            against: against
                .filter(|numbered| !self.snapshot.is_record_overruled(entry, numbered))
                .collect(),
            backing: verdict_cache
                .backing
                .iter()
                .filter_map(|&digest| records.get(digest))
                .collect(),
        }
    }

    pub(super) fn cached_verdict(
        &self,
        entry: &Entry,
        panel: &PanelSpec,
        needed: RecordNumber,
    ) -> Assessment {
        let records = &self.snapshot.records;
        let verdict_cache = verdict_cache(self.snapshot, self.policy, entry);
        let (through, work) = verdict_cache
            .map(|verdict_cache| (verdict_cache.through, verdict_cache.work))
            .unwrap_or_default();
        let read = verdict_cache.filter(|verdict_cache| {
            verdict_cache.through >= needed && verdict_cache.duplicates.is_some()
        });
        let finding = read.and_then(|verdict_cache| self.decide(entry, panel, verdict_cache));
        let finding = finding.or_else(|| self.too_long(entry, panel));
        let by_keywords = || self.policy.judges_muted.then(|| self.by_keywords(entry));
        let finding =
            finding.or_else(|| by_keywords().filter(|finding| finding.verdict.is_adverse()));
        let awaits_judge = finding.is_none();
        let finding = finding.unwrap_or_else(|| match self.snapshot.judge_backoffs.of(entry.key) {
            Some(backoff) => {
                Finding::new(Verdict::Unchecked, DecidedBy::Judge, backoff.cause.clone())
            }
            None => Finding::new(
                Verdict::Unchecked,
                DecidedBy::Judge,
                "the judge has yet to read it",
            ),
        });
        Assessment {
            finding,
            coverage: records.coverage(through, entry.opened),
            work,
            through,
            awaits_judge,
        }
    }

    /// The verdict on what has been swept, unless suspects have yet to be confirmed.
    pub(super) fn decide(
        &self,
        entry: &Entry,
        panel: &PanelSpec,
        verdict_cache: &VerdictCache,
    ) -> Option<Finding> {
        let case = self.case(entry, verdict_cache);
        let unanswered = case
            .against
            .iter()
            .chain(&case.backing)
            .find_map(|numbered| self.unanswered(numbered));
        let Some(&first) = case.against.first() else {
            let kept = verdict_cache
                .against
                .iter()
                .any(|&digest| self.snapshot.records.get(digest).is_some());
            return unanswered.or(Some(match kept {
                true => Finding::new(Verdict::Fresh, DecidedBy::Person, "you kept it"),
                false => Finding::new(
                    Verdict::Fresh,
                    DecidedBy::Judge,
                    "no record speaks against it",
                ),
            }));
        };
        if case.against.len() > MOST_SUSPECTS || !self.case_fits(entry, panel, &case) {
            let reason = "more records speak against it than the judge can weigh at once";
            let quote = super::keywords::line_with(&first.record.text, &[]);
            return Some(
                Finding::new(Verdict::Unsure, DecidedBy::Judge, reason)
                    .citing(first.evidence(quote)),
            );
        }
        let confirmed = verdict_cache
            .confirmed
            .as_ref()
            .filter(|confirmed| self.still_holds(confirmed, &case));
        match confirmed.and_then(|confirmed| self.tally(entry, panel, confirmed)) {
            Some(finding) if finding.verdict.is_stale() => Some(finding),
            finding => unanswered.or(finding),
        }
    }

    fn still_holds(&self, confirmed: &Confirmed, case: &Case) -> bool {
        let records = &self.snapshot.records;
        let quoted = confirmed
            .votes
            .iter()
            .flat_map(|vote| &vote.quotes)
            .map(|quote| quote.record);
        // A later decision may reverse the killer in words that a sweep cannot connect with the task.
        let may_be_reversed = confirmed.as_of < records.last_decision()
            && confirmed.votes.iter().any(|vote| vote.verdict.is_stale());
        confirmed.case == case.digest()
            && !may_be_reversed
            && confirmed
                .background
                .iter()
                .copied()
                .chain(quoted)
                .all(|digest| records.get(digest).is_some())
    }

    /// A close or a pass needs a quorum, and a pass needs no dissent. Too few votes are no ruling.
    fn tally(&self, entry: &Entry, panel: &PanelSpec, confirmed: &Confirmed) -> Option<Finding> {
        let votes = confirmed
            .votes
            .iter()
            .filter(|vote| panel.confirmers.contains(&vote.identity));
        let findings: Vec<_> = votes.map(|vote| self.weigh(entry, vote)).collect();
        if findings.len() < panel.quorum {
            return None;
        }
        let count = |wanted: fn(Verdict) -> bool| {
            findings
                .iter()
                .filter(|finding| wanted(finding.verdict))
                .count()
        };
        let (stale, adverse, all) = (
            count(Verdict::is_stale),
            count(Verdict::is_adverse),
            findings.len(),
        );
        // Where judges differ on the kind, `superseded` comes first: unlike `done`, it satisfies no dependency.
        let gravest = findings
            .into_iter()
            .min_by_key(|finding| (!finding.verdict.is_adverse(), finding.verdict))?;
        if stale >= panel.quorum || adverse == 0 || (stale == 0 && adverse == all) {
            return Some(gravest);
        }
        let reason = format!(
            "the judges are split, {stale} of {all} for closing; one says: {}",
            gravest.reason
        );
        Some(Finding {
            verdict: Verdict::Unsure,
            reason: reason.into(),
            ..gravest
        })
    }

    /// One vote as a finding. A vote to close becomes `unsure` unless it quotes a record that has the power to.
    fn weigh(&self, entry: &Entry, vote: &Vote) -> Finding {
        let weakness = |numbered: &NumberedRecord| {
            if entry.is_newer_than(numbered) {
                Some("that is older than the task")
            } else if self.snapshot.is_record_overruled(entry, numbered) {
                Some("you have overruled that")
            } else if self.unanswered(numbered).is_some() {
                Some("the probe could not tell")
            } else {
                numbered.record.kind.why_it_only_holds()
            }
        };
        let mut quotes: Vec<(Option<&str>, Evidence)> = (vote.quotes.iter())
            .filter_map(|quote| {
                self.snapshot
                    .records
                    .get(quote.record)
                    .map(|numbered| (weakness(numbered), numbered.evidence(&quote.words)))
            })
            .collect();
        quotes.sort_by_key(|(weakness, _)| weakness.is_some());
        let (verdict, reason) = match quotes.first() {
            Some((Some(weakness), _)) if vote.verdict.is_stale() => {
                (Verdict::Unsure, format!("{}, but {weakness}", vote.reason))
            }
            _ => (vote.verdict, vote.reason.clone()),
        };
        let evidence = quotes.into_iter().map(|(_, evidence)| evidence).collect();
        Finding {
            verdict,
            source: DecidedBy::Judge,
            reason: reason.into(),
            evidence,
        }
    }

    /// The records that a judge has named against a task.
    pub fn suspects(&self, entry: &Entry) -> impl Iterator<Item = Digest> + use<'a> {
        verdict_cache(self.snapshot, self.policy, entry)
            .into_iter()
            .flat_map(|verdict_cache| verdict_cache.against.iter().copied())
    }

    /// The votes behind a task's verdict.
    pub fn votes(&self, entry: &Entry) -> &'a [Vote] {
        let verdict_cache = verdict_cache(self.snapshot, self.policy, entry);
        let confirmed = verdict_cache.and_then(|verdict_cache| {
            verdict_cache
                .confirmed
                .as_ref()
                .filter(|confirmed| self.still_holds(confirmed, &self.case(entry, verdict_cache)))
        });
        confirmed.map_or(&[], |confirmed| &confirmed.votes)
    }
}
