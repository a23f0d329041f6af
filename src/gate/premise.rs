//! What probes' answers mean for a task.

use super::Gate;
use crate::model::{
    DecidedBy, Digest, Entry, Finding, NumberedRecord, Premise, ProbeAnswer, Record, RecordKind,
    Verdict,
};

/// A configured probe, without its command.
#[derive(Clone, Debug)]
pub struct Probe {
    pub name: String,
    /// What is true when it says yes.
    pub description: String,
}

/// A probe's answer as a record, with the digest that names it. An answer that changes and changes back is new.
pub fn probe_record(probe: &Probe, probe_answer: &ProbeAnswer) -> (Digest, Record) {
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
    (
        digest,
        Record {
            id: probe.name.clone(),
            kind: RecordKind::Probe,
            text,
            ..Record::default()
        },
    )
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
        match answer.answer {
            Err(_) => self.unanswered(numbered),
            Ok(answer) if answer == premise.expected => None,
            Ok(_) if self.snapshot.is_overruled(entry, numbered.digest) => None,
            Ok(answer) => {
                let reason = format!(
                    "it is {answer} that {}, says the probe `{name}`",
                    probe.description
                );
                Some(
                    Finding::new(Verdict::PremiseFalse, DecidedBy::Probe, reason)
                        .citing(numbered.evidence(&numbered.record.text)),
                )
            }
        }
    }

    /// The finding for a task that rests on this record, if it is a probe that could not tell.
    pub(super) fn unanswered(&self, numbered: &NumberedRecord) -> Option<Finding> {
        let name =
            Some(&numbered.record.id).filter(|_| numbered.record.kind == RecordKind::Probe)?;
        let cause = self
            .snapshot
            .probe_answers
            .get(name)?
            .answer
            .as_ref()
            .err()?;
        Some(Finding::new(
            Verdict::Unchecked,
            DecidedBy::Probe,
            format!("the probe `{name}` could not tell: {cause}"),
        ))
    }

    /// The probes that a verdict on this task rests on. A judge reads them all.
    pub fn probes_for<'e>(&'e self, entry: &'e Entry) -> impl Iterator<Item = &'e str> {
        let named = |probe: &Probe| {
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
