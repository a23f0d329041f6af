//! Checks a task's premises against the answers of the probes.

use super::Gate;
use crate::model::{
    DecidedBy, Digest, Entry, Finding, NumberedRecord, Premise, ProbeAnswer, Record, RecordKind,
    Verdict,
};

/// A configured probe, without its command.
#[derive(Clone, Debug)]
pub struct ProbeSpec {
    pub name: String,
    /// What is true when it says yes.
    pub description: String,
}

/// Returns a probe's answer as a record, with its digest. An answer that changes and then changes
/// back is a new record.
pub fn probe_record(probe: &ProbeSpec, probe_answer: &ProbeAnswer) -> (Digest, Record) {
    let answer = match probe_answer.answer {
        Ok(true) => "yes",
        Ok(false) => "no",
        Err(_) => "unknown",
    };
    let text = format!("Checked just now whether {}: {answer}", probe.description);
    let digest = Digest::of([
        &probe.name,
        &text,
        &probe_answer.since.timestamp_micros().to_string(),
    ]);
    let record = Record {
        id: probe.name.clone(),
        kind: RecordKind::Probe,
        text,
        ..Record::default()
    };
    (digest, record)
}

impl Gate<'_> {
    /// A false premise closes the task. One that can't be checked leaves it unchecked.
    pub(super) fn by_premise(&self, entry: &Entry) -> Option<Finding> {
        let findings = entry
            .task
            .attributes
            .premises
            .iter()
            .filter_map(|premise| self.check_premise(entry, premise));
        findings.min_by_key(|finding| finding.verdict)
    }

    fn check_premise(&self, entry: &Entry, premise: &Premise) -> Option<Finding> {
        let name = &premise.probe;
        let unknown =
            |reason: String| Some(Finding::new(Verdict::Unchecked, DecidedBy::Probe, reason));
        let Some(probe) = self.policy.probes.iter().find(|probe| probe.name == *name) else {
            return unknown(format!(
                "no probe is named `{name}`; add it to the config as a [[probe]]"
            ));
        };
        let Some(answer) = self.snapshot.probe_answers.get(name) else {
            return unknown(format!("the probe `{name}` has not answered yet"));
        };
        let numbered = self.snapshot.records.get(probe_record(probe, answer).0)?;
        let Ok(answer) = answer.answer else {
            return self.unanswered(numbered);
        };
        if answer == premise.expected || self.snapshot.is_overruled(entry, numbered.digest) {
            return None;
        }
        let reason = format!(
            "it is {answer} that {}, says the probe `{name}`",
            probe.description
        );
        let evidence = numbered.evidence(&numbered.record.text);
        Some(Finding::new(Verdict::PremiseFalse, DecidedBy::Probe, reason).citing(evidence))
    }

    /// Returns the finding for a task that depends on this record, if the record is a probe that
    /// could not tell.
    pub(super) fn unanswered(&self, numbered: &NumberedRecord) -> Option<Finding> {
        if numbered.record.kind != RecordKind::Probe {
            return None;
        }
        let name = &numbered.record.id;
        let Err(cause) = &self.snapshot.probe_answers.get(name)?.answer else {
            return None;
        };
        Some(Finding::new(
            Verdict::Unchecked,
            DecidedBy::Probe,
            format!("the probe `{name}` could not tell: {cause}"),
        ))
    }

    /// Returns the probes that this task's verdict depends on: all of them if there is a judge, and
    /// otherwise those that the task names.
    pub fn probes_for<'e>(&'e self, entry: &'e Entry) -> impl Iterator<Item = &'e str> {
        let named = |probe: &ProbeSpec| {
            entry
                .task
                .attributes
                .premises
                .iter()
                .any(|premise| premise.probe == probe.name)
        };
        let probes = self
            .policy
            .probes
            .iter()
            .filter(move |probe| self.policy.panel.is_some() || named(probe));
        probes.map(|probe| probe.name.as_str())
    }
}
