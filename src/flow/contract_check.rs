//! Checks a run against its step's contract. That can turn a success into a failure, but never the
//! reverse.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::{
    Contract, Flow, RunHistory, Step, StepKind,
    counts::{Parts, describe_axes, read_count},
};
use crate::model::{
    Count, Digest, Failure, FailureCode, Measurement, RunEnd, RunOutcome, StepFinding,
    secrets::redact, text::excerpt,
};

const LONGEST_TEXT: usize = 2_000;
const NO_REASON: &str = "it gave no reason";

/// The part of a result file that contracts speak of.
#[derive(Default, Deserialize)]
// Users see this text in the message about a file that is not a JSON object.
#[serde(default, expecting = "struct Sheet")]
struct StatedResults {
    counts: BTreeMap<String, Parts>,
    findings: Option<Vec<StatedFinding>>,
    decisions: BTreeMap<String, String>,
    assigns: BTreeMap<String, u32>,
    build: Option<String>,
    outcome: Option<String>,
    summary: Option<String>,
}

#[derive(Clone, Deserialize)]
#[serde(
    untagged,
    expecting = r#"a finding is a string, or an object with a "text""#
)]
enum StatedFinding {
    Text(String),
    Full {
        text: String,
        id: Option<String>,
        owner: Option<String>,
    },
}

/// The part of a result file in which a run says why it can't go on.
#[derive(Deserialize)]
struct StatedFailure {
    code: FailureCode,
    summary: Option<String>,
    source: Option<String>,
}

/// A run that has ended, with all that is needed to check it.
pub struct ContractCheck<'a> {
    pub flow: &'a Flow,
    pub step: &'a Step,
    pub history: RunHistory<'a>,
    /// The text of its result file, which is empty if it left none.
    pub result: &'a str,
    pub output_tail: &'a str,
    /// The declared outputs that it did not leave.
    pub missing_outputs: Vec<&'a str>,
}

impl ContractCheck<'_> {
    pub fn apply(&self, end: &mut RunEnd) {
        let mut measured = Measurement::default();
        if let Some(failure) = self.find_failure(end, &mut measured) {
            if !self.blames_the_work(failure.code) {
                measured.findings.clear();
            } else if measured.findings.is_empty() {
                let finding = self.assign_finding(StatedFinding::Text(failure.message.clone()));
                measured.findings.extend(finding);
            }
            if end.output_tail.is_empty() {
                end.output_tail = redact(self.output_tail).into_owned();
            }
            end.outcome = RunOutcome::Failed(failure);
        }
        end.report.measured = measured;
    }

    /// Why the run has failed, if it has. What it measured is put in `measured`.
    fn find_failure(&self, end: &RunEnd, measured: &mut Measurement) -> Option<Failure> {
        let exit_failure = match &end.outcome {
            RunOutcome::Failed(failure) => Some(failure.clone()),
            _ => None,
        };
        let has_final_result = end.exit_code.is_some()
            && end.outcome != RunOutcome::NeedsInput
            && !end.outcome.is_void();
        let doubts_premise = end.outcome == RunOutcome::PremiseFalse;
        if has_final_result && let Some(stated) = self.stated_failure() {
            if stated.code == FailureCode::MissingSource {
                measured.source = stated.source.as_deref().map(sanitize);
            }
            let message = match (stated.summary, &measured.source) {
                (Some(summary), _) => summary,
                (None, Some(source)) => format!("it lacks {source}"),
                (None, None) => NO_REASON.into(),
            };
            Some(failure(stated.code, sanitize(&message)))
        } else if doubts_premise && self.step.contract.kind != StepKind::Work {
            let summary = &end.report.summary;
            let message = format!("the review doubts the task's premise: {summary}");
            Some(failure(FailureCode::ManualReview, message))
        } else if has_final_result && self.flow.is_declared && !doubts_premise {
            self.check_results(measured, exit_failure.as_ref()).err()
        } else {
            exit_failure
        }
    }

    /// Whether a failure is a finding against the work upstream, and not this step's own fault.
    fn blames_the_work(&self, code: FailureCode) -> bool {
        match code {
            FailureCode::VerificationFailed | FailureCode::StaleContext => true,
            FailureCode::DeadlineExceeded => self.step.contract.kind == StepKind::Check,
            _ => false,
        }
    }

    /// The check of the standard flow is judged by its exit status alone, so it can't state one.
    fn stated_failure(&self) -> Option<StatedFailure> {
        use FailureCode::{ManualReview, MissingSource, StaleContext};
        if !self.flow.is_declared && self.step.contract.kind != StepKind::Work {
            return None;
        }
        let stated: StatedFailure = serde_json::from_str(self.result).ok()?;
        matches!(stated.code, StaleContext | MissingSource | ManualReview).then_some(stated)
    }

    /// `exit_failure` is the failure that the run's exit status and outcome give by themselves.
    fn check_results(
        &self,
        measured: &mut Measurement,
        exit_failure: Option<&Failure>,
    ) -> Result<(), Failure> {
        let unmeasured = |cause: String| self.failed_measurement(&cause, exit_failure);
        let stated = self.read_results().map_err(unmeasured)?;
        self.measure(&stated, measured).map_err(unmeasured)?;
        let stale_build = self.stale_build(measured.build.as_deref());
        if let Some(difference) = stale_build.map_err(unmeasured)? {
            // What the run found in another build says nothing about this one.
            measured.findings.clear();
            return Err(failure(FailureCode::StaleContext, difference));
        }
        if let [first, rest @ ..] = &measured.findings[..] {
            let message = match rest.len() {
                0 => first.text.clone(),
                more => format!("{} (and {more} more)", first.text),
            };
            return Err(failure(FailureCode::VerificationFailed, message));
        }
        let has_misses = |count: &Count| count.matching + count.skipped < count.assigned;
        if let Some(axes) = describe_axes(&measured.counts, has_misses) {
            return Err(failure(FailureCode::VerificationFailed, axes));
        }
        if let Some(axes) = describe_axes(&measured.counts, |count| count.skipped > 0) {
            return Err(unmeasured(axes));
        }
        if let Some(exit_failure) = exit_failure {
            return Err(exit_failure.clone());
        }
        if let Some(name) = self.missing_outputs.first() {
            let message = format!("it did not leave its output {name}");
            return Err(failure(FailureCode::BadResult, message));
        }
        let states_failure = stated.outcome.is_some_and(|outcome| outcome != "done");
        if states_failure && self.step.contract.kind == StepKind::Check {
            let summary = sanitize(stated.summary.as_deref().unwrap_or(NO_REASON));
            let message = format!("the check failed: {summary}");
            return Err(failure(FailureCode::VerificationFailed, message));
        }
        Ok(())
    }

    /// The failure of a run whose results can't be trusted. If a worker has failed anyway, that
    /// failure is the likelier cause, and is kept.
    fn failed_measurement(&self, cause: &str, exit_failure: Option<&Failure>) -> Failure {
        let message = match exit_failure {
            Some(exit) if self.step.contract.kind != StepKind::Check => return exit.clone(),
            Some(exit) => format!("failed measurement: {cause}; {}", exit.message),
            None => format!("failed measurement: {cause}"),
        };
        failure(FailureCode::MeasurementFailed, message)
    }

    fn read_results(&self) -> Result<StatedResults, String> {
        if self.result.trim().is_empty() {
            return Ok(StatedResults::default());
        }
        serde_json::from_str(self.result)
            .map_err(|error| format!("its result can't be read: {}", sanitize(&error.to_string())))
    }

    /// Copies what the contract asks for into `measured`, and stops at the first thing that is
    /// missing or does not add up.
    fn measure(&self, stated: &StatedResults, measured: &mut Measurement) -> Result<(), String> {
        let contract = &self.step.contract;
        let decisions = stated.decisions.iter();
        measured.decisions = decisions
            .filter(|(topic, text)| contract.exports.contains(topic) && !text.trim().is_empty())
            .map(|(topic, text)| (topic.clone(), sanitize(text)))
            .collect();
        measured.assigns = stated.assigns.clone();
        measured.build = stated.build.as_deref().map(sanitize);
        if stated.findings.is_none() && contract.kind == StepKind::Review {
            return Err("a review must list its `findings`, even if there are none".into());
        }
        let findings = stated.findings.iter().flatten().cloned();
        measured.findings = findings
            .filter_map(|finding| self.assign_finding(finding))
            .collect();
        for (axis, misses) in &contract.axes {
            let count = self.count(axis, misses, stated.counts.get(axis));
            let count = count.map_err(|cause| format!("{axis}: {cause}"))?;
            measured.counts.insert(axis.clone(), count);
        }
        // A mismatch must not pass just because it was reported under another name.
        for (axis, parts) in &stated.counts {
            if !contract.axes.contains_key(axis) && parts.get("matching") != parts.get("assigned") {
                let axis = sanitize(axis);
                return Err(format!(
                    "`{axis}` does not all match, and is no axis of its contract"
                ));
            }
        }
        Ok(())
    }

    /// Reads one axis. If steps upstream have assigned it a number, it must count as many as the
    /// last of them said.
    fn count(&self, axis: &str, misses: &[String], parts: Option<&Parts>) -> Result<Count, String> {
        let count = read_count(parts.ok_or("no count was reported")?, misses)?;
        let assignment = self.step.upstream.iter().rev().find_map(|&at| {
            let name = &self.flow.steps[at].contract.name;
            Some((name, *self.measured_by(name)?.assigns.get(axis)?))
        });
        if let Some((step, assigned)) = assignment
            && assigned != count.assigned
        {
            let counted = count.assigned;
            return Err(format!(
                "it counted {counted}, and `{step}` assigned {assigned}"
            ));
        }
        Ok(count)
    }

    /// Says how the build that the run looked at differs from the one that was made. It fails if
    /// the run did not name its build.
    fn stale_build(&self, looked_at: Option<&str>) -> Result<Option<String>, String> {
        let Contract {
            same_build: true,
            returns_to: Some(maker),
            ..
        } = &self.step.contract
        else {
            return Ok(None);
        };
        let looked_at = looked_at.ok_or("it did not name the `build` that it looked at")?;
        let made = self
            .measured_by(maker)
            .and_then(|measured| measured.build.as_deref());
        Ok(match made {
            None => Some(format!("`{maker}` did not name its `build`")),
            Some(made) if made == looked_at => None,
            Some(made) => Some(format!(
                "the build in use is {looked_at}, but `{maker}` made {made}"
            )),
        })
    }

    fn measured_by(&self, step: &str) -> Option<&Measurement> {
        Some(&self.history.latest(step)?.end.as_ref()?.report.measured)
    }

    /// Gives a finding its owner: the work upstream that it names, or else the contract's
    /// `returns_to`. A step without `returns_to` has no findings.
    fn assign_finding(&self, stated: StatedFinding) -> Option<StepFinding> {
        let returns_to = self.step.contract.returns_to.clone()?;
        let (text, id, owner) = match stated {
            StatedFinding::Text(text) => (text, None, None),
            StatedFinding::Full { text, id, owner } => (text, id, owner),
        };
        let text = sanitize(&text);
        let id = match id {
            Some(id) => sanitize(&id),
            None => format!("{:?}", Digest::of([text.to_lowercase()])),
        };
        let can_own = |at: usize| {
            self.step.upstream.contains(&at) && self.flow.steps[at].contract.kind == StepKind::Work
        };
        let owner = owner.filter(|name| self.flow.position(name).is_some_and(can_own));
        Some(StepFinding {
            id,
            owner: owner.unwrap_or(returns_to),
            text,
        })
    }
}

fn failure(code: FailureCode, message: String) -> Failure {
    Failure { code, message }
}

/// Makes a worker's text safe to store and show: without secrets, and not too long.
fn sanitize(text: &str) -> String {
    excerpt(&redact(text), LONGEST_TEXT)
}
