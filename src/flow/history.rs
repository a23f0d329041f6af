//! What a job's runs say: each step's latest result, the open findings, and their trend.

use std::collections::{BTreeMap, BTreeSet};

use crate::model::{Run, RunEnd, StepFinding};

#[derive(Clone, Copy)]
pub struct RunHistory<'a>(pub &'a [Run]);

impl<'a> RunHistory<'a> {
    /// Oldest first, without those that spend no attempt, such as a run that never started.
    pub fn runs(self) -> impl DoubleEndedIterator<Item = &'a Run> + Clone {
        self.0.iter().filter(|run| !run.is_void())
    }

    pub fn latest(self, step: &str) -> Option<&'a Run> {
        self.runs().rfind(|run| run.step == step)
    }

    /// The runs that passed or found fault. One that crashed says nothing of the work.
    pub fn verdicts(self) -> impl DoubleEndedIterator<Item = &'a Run> + Clone {
        self.runs()
            .filter(|run| was_inspected(run) && (run.has_succeeded() || !findings(run).is_empty()))
    }

    /// Each step's latest verdict, if that found fault. What a later run no longer finds is
    /// resolved.
    pub(super) fn objections(self) -> Vec<&'a Run> {
        let latest: BTreeMap<_, _> = self.verdicts().map(|run| (&run.step, run)).collect();
        latest
            .into_values()
            .filter(|run| !findings(run).is_empty())
            .collect()
    }

    /// The findings that no later run has resolved.
    pub fn open_findings(self) -> Vec<&'a StepFinding> {
        self.objections().into_iter().flat_map(findings).collect()
    }

    /// How many findings each round had.
    pub fn trend(self) -> Vec<usize> {
        let last_round = self.verdicts().map(|run| run.params.round).max();
        let mut counts = vec![0; last_round.unwrap_or(0) as usize];
        for run in self.verdicts() {
            counts[run.params.round as usize - 1] += findings(run).len();
        }
        counts
    }

    /// Whether the review before a step's latest one found nothing new.
    pub(super) fn previous_found_nothing_new(self, latest: &Run) -> bool {
        let mut earlier = self
            .verdicts()
            .filter(|run| run.step == latest.step && run.id < latest.id);
        let Some(before) = earlier
            .next_back()
            .filter(|run| run.params.contract == latest.params.contract)
        else {
            return false;
        };
        let older_findings = earlier.next_back().map_or(&[][..], findings);
        let known: BTreeSet<_> = older_findings.iter().map(|finding| &finding.id).collect();
        findings(before)
            .iter()
            .all(|finding| known.contains(&finding.id))
    }

    /// The last run before a person let the job go on.
    pub(super) fn last_replied(self) -> Option<&'a Run> {
        self.0.iter().rfind(|run| run.reply.is_some())
    }
}

/// Whether the run has ended and was checked against its step's contract.
pub(super) fn was_inspected(run: &Run) -> bool {
    run.end
        .as_ref()
        .is_some_and(|end| !end.report.measured.is_uninspected)
}

pub(super) fn findings(run: &Run) -> &[StepFinding] {
    run.end
        .as_ref()
        .map_or(&[], |RunEnd { report, .. }| &report.measured.findings)
}
