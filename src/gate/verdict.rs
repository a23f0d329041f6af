//! Turns what judges once said into today's verdict, keeping only what still holds.

use super::{Assessment, Gate, Panel, Policy};
use crate::model::{
    Digest, Entry, Evidence, Finding, Logged, Memory, RecordKind, RecordNumber, Ruling, Snapshot, Source, Verdict, Vote,
};

/// More suspects than this for one task are not sifted. The sweep stops storing them just past it.
pub(super) const MOST_SUSPECTS: usize = 32;

/// A task's memory, unless the task, a judge that made it, the prompt or a record that saved it has changed since.
pub(super) fn memory<'a>(snapshot: &'a Snapshot, policy: &Policy, entry: &Entry) -> Option<&'a Memory> {
    let panel = policy.panel.as_ref()?;
    snapshot.memories.get(&entry.key).filter(|memory| {
        // An earlier or unknown opening date brings back records that the judge was spared.
        memory.revision == entry.revision_in_context()
            && memory.opened <= entry.opened
            && memory.relies_on.iter().all(|&digest| snapshot.log.get(digest).is_some())
            && memory.swept_by.iter().all(|judge| panel.sweepers.contains(judge))
    })
}

/// The records that a sweep named for a task, less those that have since been removed or overruled.
pub(super) struct Case<'a> {
    pub against: Vec<&'a Logged>,
    pub backing: Vec<&'a Logged>,
}

impl Case<'_> {
    pub fn digest(&self) -> Digest {
        Digest::of(self.against.iter().chain(&self.backing).map(|logged| logged.digest.to_bytes()))
    }
}

impl<'a> Gate<'a> {
    pub(super) fn case(&self, entry: &Entry, memory: &Memory) -> Case<'a> {
        let log = &self.snapshot.log;
        let against = memory.against.iter().filter_map(|&digest| log.get(digest));
        Case {
            against: against.filter(|logged| !self.snapshot.is_record_overruled(entry, logged)).collect(),
            backing: memory.backing.iter().filter_map(|&digest| log.get(digest)).collect(),
        }
    }

    pub(super) fn recall(&self, entry: &Entry, panel: &Panel, needed: RecordNumber) -> Assessment {
        let log = &self.snapshot.log;
        let memory = memory(self.snapshot, self.policy, entry);
        let (through, work) = memory.map(|memory| (memory.through, memory.work)).unwrap_or_default();
        let read = memory.filter(|memory| memory.through >= needed && memory.twins.is_some());
        let finding = read.and_then(|memory| self.decide(entry, panel, memory));
        let finding = finding.or_else(|| self.too_long(entry, panel));
        let by_keywords = || self.policy.judges_muted.then(|| self.by_keywords(entry));
        let finding = finding.or_else(|| by_keywords().filter(|finding| finding.verdict.is_adverse()));
        let awaits_judge = finding.is_none();
        let finding = finding.unwrap_or_else(|| match self.snapshot.setbacks.of(entry.key) {
            Some(setback) => Finding::new(Verdict::Unchecked, Source::Judge, setback.cause.clone()),
            None => Finding::new(Verdict::Unchecked, Source::Judge, "the judge has yet to read it"),
        });
        Assessment { finding, coverage: log.coverage(through, entry.opened), work, through, awaits_judge }
    }

    /// The verdict on what has been swept, unless suspects have yet to be confirmed.
    pub(super) fn decide(&self, entry: &Entry, panel: &Panel, memory: &Memory) -> Option<Finding> {
        let case = self.case(entry, memory);
        let unanswered = case.against.iter().chain(&case.backing).find_map(|logged| self.unanswered(logged));
        let Some(&first) = case.against.first() else {
            let kept = memory.against.iter().any(|&digest| self.snapshot.log.get(digest).is_some());
            return unanswered.or(Some(match kept {
                true => Finding::new(Verdict::Fresh, Source::Person, "you kept it"),
                false => Finding::new(Verdict::Fresh, Source::Judge, "no record speaks against it"),
            }));
        };
        if case.against.len() > MOST_SUSPECTS || !self.case_fits(entry, panel, &case) {
            let reason = "more records speak against it than the judge can weigh at once";
            let quote = super::keywords::line_with(&first.record.text, &[]);
            return Some(Finding::new(Verdict::Unsure, Source::Judge, reason).citing(first.evidence(quote)));
        }
        let ruling = memory.ruling.as_ref().filter(|ruling| self.still_holds(ruling, &case));
        match ruling.and_then(|ruling| self.tally(entry, panel, ruling)) {
            Some(finding) if finding.verdict.is_stale() => Some(finding),
            finding => unanswered.or(finding),
        }
    }

    fn still_holds(&self, ruling: &Ruling, case: &Case) -> bool {
        let log = &self.snapshot.log;
        let quoted = ruling.votes.iter().flat_map(|vote| &vote.quotes).map(|quote| quote.record);
        // A later decision may reverse the killer in words that a sweep cannot connect with the task.
        let may_be_reversed =
            ruling.as_of < log.last_log_entry() && ruling.votes.iter().any(|vote| vote.verdict.is_stale());
        ruling.case == case.digest()
            && !may_be_reversed
            && ruling.background.iter().copied().chain(quoted).all(|digest| log.get(digest).is_some())
    }

    /// A close or a pass needs a quorum, and a pass needs no dissent. Too few votes are no ruling.
    fn tally(&self, entry: &Entry, panel: &Panel, ruling: &Ruling) -> Option<Finding> {
        let votes = ruling.votes.iter().filter(|vote| panel.confirmers.contains(&vote.identity));
        let findings: Vec<_> = votes.map(|vote| self.weigh(entry, vote)).collect();
        if findings.len() < panel.quorum {
            return None;
        }
        let count = |wanted: fn(Verdict) -> bool| findings.iter().filter(|finding| wanted(finding.verdict)).count();
        let (stale, adverse, all) = (count(Verdict::is_stale), count(Verdict::is_adverse), findings.len());
        // Where judges differ on the kind, `superseded` comes first: unlike `done`, it satisfies no dependency.
        let gravest = findings.into_iter().min_by_key(|finding| (!finding.verdict.is_adverse(), finding.verdict))?;
        if stale >= panel.quorum || adverse == 0 || (stale == 0 && adverse == all) {
            return Some(gravest);
        }
        let reason = format!("the judges are split, {stale} of {all} for closing; one says: {}", gravest.reason);
        Some(Finding { verdict: Verdict::Unsure, reason: reason.into(), ..gravest })
    }

    /// One vote as a finding. A vote to close becomes `unsure` unless it quotes a record that has the power to.
    fn weigh(&self, entry: &Entry, vote: &Vote) -> Finding {
        let weakness = |logged: &Logged| match logged.record.kind {
            _ if entry.is_newer_than(logged) => Some("that is older than the task"),
            _ if self.snapshot.is_record_overruled(entry, logged) => Some("you have overruled that"),
            _ if self.unanswered(logged).is_some() => Some("the probe could not tell"),
            RecordKind::Report => Some("that is only a worker's word"),
            _ => None,
        };
        let mut quotes: Vec<(Option<&str>, Evidence)> = (vote.quotes.iter())
            .filter_map(|quote| {
                self.snapshot.log.get(quote.record).map(|logged| (weakness(logged), logged.evidence(&quote.words)))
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
        Finding { verdict, source: Source::Judge, reason: reason.into(), evidence }
    }

    /// The records that a judge has named against a task.
    pub fn suspects(&self, entry: &Entry) -> impl Iterator<Item = Digest> + use<'a> {
        memory(self.snapshot, self.policy, entry).into_iter().flat_map(|memory| memory.against.iter().copied())
    }

    /// The votes behind a task's verdict.
    pub fn votes(&self, entry: &Entry) -> &'a [Vote] {
        let memory = memory(self.snapshot, self.policy, entry);
        let ruling = memory.and_then(|memory| {
            memory.ruling.as_ref().filter(|ruling| self.still_holds(ruling, &self.case(entry, memory)))
        });
        ruling.map_or(&[], |ruling| &ruling.votes)
    }
}
