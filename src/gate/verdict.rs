//! Derives a task's current verdict from the judges' cached answers, using only what still holds.

use super::{
    Assessment, Gate, GatePolicy, PanelSpec,
    keywords::line_with,
    prompt::{self, Room},
};
use crate::model::{
    Confirmed, DecidedBy, Digest, Entry, Evidence, Finding, NumberedRecord, RecordNumber, Snapshot,
    Verdict, VerdictCache, Vote, estimate_tokens,
};

/// A task with more suspects than this is unsure without a confirmation. A sweep stores at most one
/// more, to show that there are too many.
pub(super) const MOST_SUSPECTS: usize = 32;

/// Returns a task's cache if it is still valid. It is not once the task, a judge that made it, the
/// prompt or a record that backed the task has changed.
pub(super) fn verdict_cache<'a>(
    snapshot: &'a Snapshot,
    policy: &GatePolicy,
    entry: &Entry,
) -> Option<&'a VerdictCache> {
    let panel = policy.panel.as_ref()?;
    let verdict_cache = snapshot.verdict_caches.get(&entry.key)?;
    let exists = |digest: &Digest| snapshot.records.get(*digest).is_some();
    let is_on_panel = |judge: &Digest| panel.sweepers.contains(judge);
    // An earlier opening date makes more records newer than the task, and those must be read in
    // full. A date that was unknown may turn out to be early too.
    let was_shown_enough = match verdict_cache.opened {
        Some(opened) => Some(opened) <= entry.opened,
        None => entry.opened.is_none() || verdict_cache.abridged.is_empty(),
    };
    let is_valid = verdict_cache.revision == entry.revision_in_context()
        && was_shown_enough
        && verdict_cache.relies_on.iter().all(exists)
        && verdict_cache.swept_by.iter().all(is_on_panel);
    is_valid.then_some(verdict_cache)
}

/// The records that a sweep named for a task, without those that have since been removed or
/// overruled.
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
                .filter(|numbered| !self.is_own_record(entry, numbered))
                .collect(),
            backing: verdict_cache
                .backing
                .iter()
                .filter_map(|&digest| records.get(digest))
                .filter(|numbered| !numbered.record.kind.rules().is_provisional)
                .collect(),
        }
    }

    /// Assesses a task by the judges' answers, which must cover the records up to `needed`.
    pub(super) fn cached_verdict(
        &self,
        entry: &Entry,
        panel: &PanelSpec,
        needed: RecordNumber,
    ) -> Assessment {
        let verdict_cache = verdict_cache(self.snapshot, self.policy, entry);
        let through = verdict_cache.map_or(0, |verdict_cache| verdict_cache.through);
        let work = verdict_cache.map_or_else(Default::default, |verdict_cache| verdict_cache.work);
        let up_to_date = verdict_cache.filter(|verdict_cache| {
            verdict_cache.through >= needed && verdict_cache.duplicates.is_some()
        });
        let finding = up_to_date
            .and_then(|verdict_cache| self.decide(entry, panel, verdict_cache))
            .or_else(|| self.too_long(entry, panel))
            .or_else(|| self.instead_of_muted_judges(entry));
        let awaits_judge = finding.is_none();
        let finding = finding.or_else(|| self.last_failure(entry));
        let finding = finding.unwrap_or_else(|| {
            let reason = "the judge has yet to read it";
            Finding::new(Verdict::Unchecked, DecidedBy::Judge, reason)
        });
        Assessment {
            finding,
            coverage: self.snapshot.coverage(entry, verdict_cache),
            work,
            through,
            awaits_judge,
            was_doubted: awaits_judge
                && verdict_cache.is_some_and(|it| self.was_doubted(entry, it)),
            ..Assessment::default()
        }
    }

    /// Whether the last votes were against the task, and a record that they were about still is.
    fn was_doubted(&self, entry: &Entry, verdict_cache: &VerdictCache) -> bool {
        let mut votes = verdict_cache.confirmed.iter().flat_map(|it| &it.votes);
        votes.any(|vote| vote.verdict.is_adverse())
            && !self.case(entry, verdict_cache).against.is_empty()
    }

    /// Returns why a task is unchecked, if the last question about it or the backlog has failed.
    pub(super) fn last_failure(&self, entry: &Entry) -> Option<Finding> {
        let backoffs = &self.snapshot.judge_backoffs;
        let backoff = backoffs.of(entry.key).or(backoffs.backlog.as_ref())?;
        let cause = backoff.cause.clone();
        Some(Finding::new(Verdict::Unchecked, DecidedBy::Judge, cause))
    }

    /// Returns what the keyword scan has against a task while the judges are not being asked.
    fn instead_of_muted_judges(&self, entry: &Entry) -> Option<Finding> {
        if !self.policy.judges_muted {
            return None;
        }
        let finding = self.by_keywords(entry);
        finding.verdict.is_adverse().then_some(finding)
    }

    /// Returns the finding for a task that is too long for the judge to read whole.
    pub(super) fn too_long(&self, entry: &Entry, panel: &PanelSpec) -> Option<Finding> {
        let room = Room::within(panel.context_tokens).tasks;
        let tokens = estimate_tokens(&entry.task.title) + estimate_tokens(&entry.task.notes);
        if tokens + tokens / 8 + prompt::CONFIRM_REPLY_TOKENS <= room {
            return None;
        }
        let reason = format!(
            "its {tokens} tokens are too many for the judge; shorten it, or raise the judge's \
             `context`"
        );
        Some(Finding::new(Verdict::Unchecked, DecidedBy::Judge, reason))
    }

    /// Returns the verdict on the records that have been swept, or `None` if suspects have yet to
    /// be confirmed.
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
            // A suspect that still exists but is not in the case has been overruled.
            let was_kept = verdict_cache
                .against
                .iter()
                .any(|&digest| self.snapshot.records.get(digest).is_some());
            let fresh = if was_kept {
                Finding::new(Verdict::Fresh, DecidedBy::Person, "you kept it")
            } else {
                Finding::new(
                    Verdict::Fresh,
                    DecidedBy::Judge,
                    "no record speaks against it",
                )
            };
            return unanswered.or(Some(fresh));
        };
        if case.against.len() > MOST_SUSPECTS || !self.case_fits(entry, panel, &case) {
            let reason = "more records speak against it than the judge can weigh at once";
            let quote = line_with(&first.record.text, &[]);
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

    /// Whether a confirmation still applies: it was about the same records, and they all still
    /// exist.
    fn still_holds(&self, confirmed: &Confirmed, case: &Case) -> bool {
        let records = &self.snapshot.records;
        let quoted = confirmed
            .votes
            .iter()
            .flat_map(|vote| &vote.quotes)
            .map(|quote| quote.record);
        // A later decision may reverse the suspect in words that a sweep cannot connect with the
        // task.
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

    /// The finding of the judges that are still on the panel, or `None` if they are too few.
    fn tally(&self, entry: &Entry, panel: &PanelSpec, confirmed: &Confirmed) -> Option<Finding> {
        let votes = confirmed
            .votes
            .iter()
            .filter(|vote| panel.confirmers.contains(&vote.identity));
        let findings: Vec<_> = votes
            .map(|vote| self.finding_of_vote(entry, vote))
            .collect();
        combine_votes(findings, panel.quorum)
    }

    /// Turns one vote into a finding. A vote to close becomes `unsure` unless it quotes a record
    /// that may close the task.
    fn finding_of_vote(&self, entry: &Entry, vote: &Vote) -> Finding {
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
        let mut quotes: Vec<(Option<&str>, Evidence)> = Vec::new();
        for quote in &vote.quotes {
            if let Some(numbered) = self.snapshot.records.get(quote.record) {
                quotes.push((weakness(numbered), numbered.evidence(&quote.words)));
            }
        }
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
        if let Some(verdict_cache) = verdict_cache(self.snapshot, self.policy, entry)
            && let Some(confirmed) = &verdict_cache.confirmed
            && self.still_holds(confirmed, &self.case(entry, verdict_cache))
        {
            &confirmed.votes
        } else {
            &[]
        }
    }
}

/// Combines the votes into one finding, or returns `None` if there are too few. Closing a task
/// needs a quorum, and passing it needs every vote.
pub(super) fn combine_votes(findings: Vec<Finding>, quorum: usize) -> Option<Finding> {
    if findings.len() < quorum {
        return None;
    }
    let count = |wanted: fn(Verdict) -> bool| {
        findings
            .iter()
            .filter(|finding| wanted(finding.verdict))
            .count()
    };
    let stale = count(Verdict::is_stale);
    let adverse = count(Verdict::is_adverse);
    let all = findings.len();
    // Where judges differ on the kind, `superseded` comes first: unlike `done`, it satisfies no
    // dependency.
    let most_severe = findings
        .into_iter()
        .min_by_key(|finding| (!finding.verdict.is_adverse(), finding.verdict))?;
    if stale >= quorum || adverse == 0 || (stale == 0 && adverse == all) {
        return Some(most_severe);
    }
    let reason = format!(
        "the judges are split, {stale} of {all} for closing; one says: {}",
        most_severe.reason
    );
    Some(Finding {
        verdict: Verdict::Unsure,
        reason: reason.into(),
        ..most_severe
    })
}
