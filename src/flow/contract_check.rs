//! Holds a run to its step's contract. That can lower its outcome, never raise it.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::Value;

use super::{Contract, Flow, RunHistory, Step, StepKind, contract::COMMON_PARTS};
use crate::model::{
    Count, Digest, Failure, FailureCode, Measurement, RunEnd, RunOutcome, StepFinding,
    secrets::redact, text::excerpt,
};

const LONGEST_TEXT: usize = 2_000;

/// The numbers that are reported for one axis.
type Parts = BTreeMap<String, Value>;

/// The part of a result file that contracts speak of.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Sheet {
    counts: BTreeMap<String, Parts>,
    findings: Option<Vec<Found>>,
    decisions: BTreeMap<String, String>,
    assigns: BTreeMap<String, u32>,
    build: Option<String>,
    outcome: Option<String>,
    summary: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = r#"a finding is a string, or an object with a "text""#
)]
enum Found {
    Text(String),
    Full {
        text: String,
        id: Option<String>,
        owner: Option<String>,
    },
}

/// A run's own account of why it can't go on. Any step may give one.
#[derive(Deserialize)]
struct Plea {
    code: FailureCode,
    summary: Option<String>,
    source: Option<String>,
}

/// A run that has ended, in its place in a job.
pub struct ContractCheck<'a> {
    pub flow: &'a Flow,
    pub step: &'a Step,
    pub history: RunHistory<'a>,
    /// Its result file, or nothing.
    pub result: &'a str,
    pub output_tail: &'a str,
    /// The declared outputs that it did not leave.
    pub missing_outputs: Vec<&'a str>,
}

impl ContractCheck<'_> {
    pub fn apply(&self, end: &mut RunEnd) {
        let contract = &self.step.contract;
        let mut measured = Measurement::default();
        let failure = if let RunOutcome::Failed(failure) = &end.outcome {
            Some(failure.clone())
        } else {
            None
        };
        let has_spoken = end.exit_code.is_some()
            && end.outcome != RunOutcome::NeedsInput
            && !end.outcome.is_void();
        let failure = match self.plea().filter(|_| has_spoken) {
            Some(Plea {
                code,
                summary,
                source,
            }) => {
                measured.source = source
                    .filter(|_| code == FailureCode::MissingSource)
                    .as_deref()
                    .map(tidy);
                let message = summary.or(measured
                    .source
                    .as_ref()
                    .map(|source| format!("it lacks {source}")));
                Some(Failure {
                    code,
                    message: tidy(message.as_deref().unwrap_or("it gave no reason")),
                })
            }
            None if end.outcome == RunOutcome::PremiseFalse && contract.kind != StepKind::Work => {
                let message = format!(
                    "the review doubts the task's premise: {}",
                    end.report.summary
                );
                Some(Failure {
                    code: FailureCode::ManualReview,
                    message,
                })
            }
            None if has_spoken
                && self.flow.is_declared
                && end.outcome != RunOutcome::PremiseFalse =>
            {
                self.measure(&mut measured, failure).err()
            }
            None => failure,
        };
        if let Some(failure) = failure {
            let blames_the_work = matches!(
                failure.code,
                FailureCode::VerificationFailed | FailureCode::StaleContext
            ) || (failure.code == FailureCode::DeadlineExceeded
                && contract.kind == StepKind::Check);
            if !blames_the_work {
                measured.findings.clear();
            } else if measured.findings.is_empty() {
                measured
                    .findings
                    .extend(self.fault(Found::Text(failure.message.clone())));
            }
            if end.output_tail.is_empty() {
                end.output_tail = redact(self.output_tail).into_owned();
            }
            end.outcome = RunOutcome::Failed(failure);
        }
        end.report.measured = measured;
    }

    fn plea(&self) -> Option<Plea> {
        use FailureCode::{ManualReview, MissingSource, StaleContext};
        let plea: Plea = serde_json::from_str(self.result).ok()?;
        let is_heard = self.flow.is_declared || self.step.contract.kind == StepKind::Work;
        (is_heard && matches!(plea.code, StaleContext | MissingSource | ManualReview))
            .then_some(plea)
    }

    /// `exit` is the failure that the run's exit status and outcome came to by themselves.
    fn measure(&self, measured: &mut Measurement, exit: Option<Failure>) -> Result<(), Failure> {
        let contract = &self.step.contract;
        let fail = |code, message| Failure { code, message };
        let unmeasured = |cause: String| match &exit {
            Some(exit) if contract.kind != StepKind::Check => exit.clone(),
            Some(exit) => fail(
                FailureCode::MeasurementFailed,
                format!("failed measurement: {cause}; {}", exit.message),
            ),
            None => fail(
                FailureCode::MeasurementFailed,
                format!("failed measurement: {cause}"),
            ),
        };
        let sheet = if self.result.trim().is_empty() {
            Ok(Sheet::default())
        } else {
            serde_json::from_str(self.result)
        };
        let mut sheet = sheet.map_err(|error| {
            unmeasured(format!(
                "its result can't be read: {}",
                tidy(&error.to_string())
            ))
        })?;
        sheet
            .decisions
            .retain(|topic, text| contract.exports.contains(topic) && !text.trim().is_empty());
        measured.decisions = sheet
            .decisions
            .into_iter()
            .map(|(topic, text)| (topic, tidy(&text)))
            .collect();
        (measured.assigns, measured.build) = (sheet.assigns, sheet.build.as_deref().map(tidy));
        if sheet.findings.is_none() && contract.kind == StepKind::Review {
            return Err(unmeasured(
                "a review must list its `findings`, even if there are none".into(),
            ));
        }
        measured.findings = sheet
            .findings
            .into_iter()
            .flatten()
            .filter_map(|found| self.fault(found))
            .collect();
        for (axis, misses) in &contract.axes {
            let count = self.count(axis, misses, sheet.counts.get(axis));
            measured.counts.insert(
                axis.clone(),
                count.map_err(|cause| unmeasured(format!("{axis}: {cause}")))?,
            );
        }
        // A mismatch must not pass for having been reported under another name.
        let mut others = sheet
            .counts
            .iter()
            .filter(|(axis, _)| !contract.axes.contains_key(*axis));
        if let Some((axis, _)) =
            others.find(|(_, parts)| parts.get("matching") != parts.get("assigned"))
        {
            return Err(unmeasured(format!(
                "`{}` does not all match, and is no axis of its contract",
                tidy(axis)
            )));
        }
        if let Some(stale) = self
            .stale_build(measured.build.as_deref())
            .map_err(&unmeasured)?
        {
            // What it found in another build says nothing of this one.
            measured.findings.clear();
            return Err(fail(FailureCode::StaleContext, stale));
        }
        if let [first, rest @ ..] = &measured.findings[..] {
            let more = if rest.is_empty() {
                String::new()
            } else {
                format!(" (and {} more)", rest.len())
            };
            return Err(fail(
                FailureCode::VerificationFailed,
                format!("{}{more}", first.text),
            ));
        }
        let axes = |is_bad: fn(&Count) -> bool| {
            let bad = measured.counts.iter().filter(|(_, count)| is_bad(count));
            bad.map(|(axis, count)| format!("{axis}: {count}"))
                .reduce(|one, other| format!("{one}; {other}"))
        };
        if let Some(missed) = axes(|count| count.matching + count.skipped < count.assigned) {
            return Err(fail(FailureCode::VerificationFailed, missed));
        }
        match (
            axes(|count| count.skipped > 0),
            &exit,
            self.missing_outputs.first(),
        ) {
            (Some(skipped), ..) => Err(unmeasured(skipped)),
            (_, Some(exit), _) => Err(exit.clone()),
            (.., Some(name)) => Err(fail(
                FailureCode::BadResult,
                format!("it did not leave its output {name}"),
            )),
            _ if contract.kind == StepKind::Check
                && sheet.outcome.is_some_and(|outcome| outcome != "done") =>
            {
                let summary = tidy(sheet.summary.as_deref().unwrap_or("it gave no reason"));
                Err(fail(
                    FailureCode::VerificationFailed,
                    format!("the check failed: {summary}"),
                ))
            }
            _ => Ok(()),
        }
    }

    fn count(&self, axis: &str, misses: &[String], parts: Option<&Parts>) -> Result<Count, String> {
        let parts = parts.ok_or("no count was reported")?;
        let part = |name: &str| {
            let number = parts
                .get(name)
                .ok_or_else(|| format!("`{name}` was not reported"))?;
            u32::deserialize(number)
                .map_err(|_| format!("`{name}` is not a whole number from 0 to {}", u32::MAX))
        };
        let is_known =
            |name: &String| COMMON_PARTS.contains(&name.as_str()) || misses.contains(name);
        if let Some((name, _)) = parts
            .iter()
            .find(|&(name, number)| !is_known(name) && *number != 0)
        {
            return Err(format!(
                "it counted some as `{}`, which its contract does not list",
                tidy(name)
            ));
        }
        let count = Count {
            assigned: part("assigned")?,
            matching: part("matching")?,
            skipped: if parts.contains_key("skipped") {
                part("skipped")?
            } else {
                0
            },
            misses: misses
                .iter()
                .map(|name| Ok((name.clone(), part(name)?)))
                .collect::<Result<_, String>>()?,
        };
        let sum: u64 = count
            .misses
            .values()
            .chain([&count.matching, &count.skipped])
            .map(|&n| u64::from(n))
            .sum();
        let mut assigned = self.step.upstream.iter().filter_map(|&above| {
            let name = &self.flow.steps[above].contract.name;
            Some((name, *self.measured_by(name)?.assigns.get(axis)?))
        });
        match assigned
            .next_back()
            .filter(|&(_, assigned)| assigned != count.assigned)
        {
            _ if count.assigned == 0 => Err("nothing was measured".into()),
            _ if sum != u64::from(count.assigned) => {
                Err(format!("its parts add up to {sum}: {count}"))
            }
            Some((by, assigned)) => Err(format!(
                "it counted {}, and `{by}` assigned {assigned}",
                count.assigned
            )),
            None => Ok(count),
        }
    }

    /// Says how the build that was looked at differs from the one that was made, or why that can't be told.
    fn stale_build(&self, seen: Option<&str>) -> Result<Option<String>, String> {
        let Contract {
            same_build: true,
            returns_to: Some(maker),
            ..
        } = &self.step.contract
        else {
            return Ok(None);
        };
        let seen = seen.ok_or("it did not name the `build` that it looked at")?;
        Ok(
            match self
                .measured_by(maker)
                .and_then(|measured| measured.build.as_deref())
            {
                None => Some(format!("`{maker}` did not name its `build`")),
                Some(made) => (made != seen)
                    .then(|| format!("the build in use is {seen}, but `{maker}` made {made}")),
            },
        )
    }

    fn measured_by(&self, step: &str) -> Option<&Measurement> {
        Some(&self.history.latest(step)?.end.as_ref()?.report.measured)
    }

    /// A finding goes to the work above that it names, or else where the contract says.
    fn fault(&self, found: Found) -> Option<StepFinding> {
        let (text, id, owner) = match found {
            Found::Text(text) => (tidy(&text), None, None),
            Found::Full { text, id, owner } => (tidy(&text), id, owner),
        };
        let returns_to = self.step.contract.returns_to.clone()?;
        let can_own = |at: usize| {
            self.step.upstream.contains(&at) && self.flow.steps[at].contract.kind == StepKind::Work
        };
        Some(StepFinding {
            id: id
                .as_deref()
                .map_or_else(|| format!("{:?}", Digest::of([text.to_lowercase()])), tidy),
            owner: owner
                .filter(|name| self.flow.position(name).is_some_and(can_own))
                .unwrap_or(returns_to),
            text,
        })
    }
}

fn tidy(text: &str) -> String {
    excerpt(&redact(text), LONGEST_TEXT)
}
