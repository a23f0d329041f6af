//! Runs jobs through flows, with no node and no store.

mod measures;
mod properties;
mod rounds;

use chrono::TimeDelta;

use super::*;
use crate::model::{
    Exit, FailureCode, JobId, JobOutcome, JobOutcomeKind, Run, RunArtifacts, RunId, RunOutcome,
    RunParams, UserReply,
};

const RETRY: Retry = Retry {
    attempts: 3,
    backoff: TimeDelta::seconds(5),
    max_backoff: TimeDelta::seconds(8),
};
const CLEAN: &str = r#"{"findings": []}"#;

fn contract(name: &str, kind: StepKind, inputs: &[&str], returns_to: Option<&str>) -> Contract {
    Contract {
        name: name.into(),
        kind,
        inputs: inputs.iter().map(|&input| input.into()).collect(),
        pass: "it is good".into(),
        returns_to: returns_to.map(String::from),
        command: Some(vec!["true".into()]),
        waiver: Some("this is a test".into()),
        ..Contract::default()
    }
}

fn work(name: &str, inputs: &[&str]) -> Contract {
    contract(name, StepKind::Work, inputs, None)
}

/// A check whose findings go to its last input.
fn check(name: &str, inputs: &[&str]) -> Contract {
    contract(name, StepKind::Check, inputs, inputs.last().copied())
}

fn accepted(contracts: Vec<Contract>) -> Option<Flow> {
    let declared = DeclaredFlow {
        subflows: contracts
            .iter()
            .map(|contract| contract.name.clone())
            .collect(),
        ..DeclaredFlow::default()
    };
    let subflows: Vec<_> = contracts
        .into_iter()
        .map(|contract| Subflow {
            contract,
            ..Subflow::default()
        })
        .collect();
    validate(&subflows, &[declared]).ok()?.0.pop()
}

struct TestJob {
    flow: Flow,
    runs: Vec<Run>,
}

impl TestJob {
    fn of(contracts: impl Into<Vec<Contract>>) -> Self {
        Self {
            flow: accepted(contracts.into()).unwrap(),
            runs: Vec::new(),
        }
    }

    fn progress(&self) -> JobProgress {
        progress(&self.flow, &RETRY, &self.runs)
    }

    fn due(&self) -> Vec<NextRun> {
        if let JobProgress::Next(due) = self.progress() {
            due
        } else {
            Vec::new()
        }
    }

    fn due_steps(&self) -> Vec<&str> {
        self.due()
            .iter()
            .map(|next| self.flow.steps[next.step].contract.name.as_str())
            .collect()
    }

    fn outcome(&self) -> Option<JobOutcome> {
        if let JobProgress::Over(outcome) = self.progress() {
            Some(outcome)
        } else {
            None
        }
    }

    fn start(&mut self, next: &NextRun) -> usize {
        let step = &self.flow.steps[next.step];
        self.runs.push(Run {
            id: RunId(self.runs.len() as i64 + 1),
            job: JobId(1),
            task: Default::default(),
            task_id: "T1".into(),
            title: String::new(),
            step: step.contract.name.clone(),
            kind: next.kind,
            attempt: next.attempt,
            node: "here".into(),
            started: Default::default(),
            queued: false,
            end: None,
            params: RunParams {
                round: next.round,
                contract: step.digest,
                ..RunParams::default()
            },
            reply: None,
        });
        self.runs.len() - 1
    }

    fn end(&mut self, at: usize, exit: Exit, result: &str) {
        let artifacts = RunArtifacts {
            at: Default::default(),
            exit,
            result: Some(Ok(result.into())),
            output_tail: "".into(),
        };
        let flow = &self.flow;
        let history = RunHistory(&self.runs);
        let step = &flow.steps[flow.position(&self.runs[at].step).unwrap()];
        let mut end = interpret(self.runs[at].kind, artifacts);
        ContractCheck {
            flow,
            step,
            history,
            result,
            output_tail: "",
            missing_outputs: Vec::new(),
        }
        .apply(&mut end);
        self.runs[at].end = Some(end);
    }

    #[track_caller]
    fn exit(&mut self, step: &str, exit: Exit, result: &str) -> &mut Self {
        let next = self
            .due()
            .into_iter()
            .find(|next| self.flow.position(step) == Some(next.step));
        let at = self
            .start(&next.unwrap_or_else(|| panic!("`{step}` is not due: {:?}", self.progress())));
        self.end(at, exit, result);
        self
    }

    #[track_caller]
    fn report(&mut self, step: &str, result: &str) -> &mut Self {
        self.exit(step, Exit::Code(0), result)
    }

    #[track_caller]
    fn pass(&mut self, steps: &[&str]) -> &mut Self {
        for step in steps {
            self.report(step, CLEAN);
        }
        self
    }

    #[track_caller]
    fn find(&mut self, step: &str, findings: &[&str]) -> &mut Self {
        self.report(step, &serde_json::json!({"findings": findings}).to_string())
    }

    fn reply(&mut self, text: &str) {
        self.runs.last_mut().unwrap().reply = Some(UserReply { text: text.into() });
    }

    fn prompt(&self, step: &str) -> String {
        let step = &self.flow.steps[self.flow.position(step).unwrap()];
        StepPrompt {
            flow: &self.flow,
            step,
            history: RunHistory(&self.runs),
        }
        .to_string()
    }

    fn last_failure(&self) -> Option<(FailureCode, &str)> {
        match self.runs.last()?.outcome()? {
            RunOutcome::Failed(failure) => Some((failure.code, &failure.message)),
            _ => None,
        }
    }

    fn is_done(&self) -> bool {
        self.outcome()
            .is_some_and(|outcome| outcome.kind == JobOutcomeKind::Done)
    }
}
