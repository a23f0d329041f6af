//! A flow is a graph of steps, whose contracts are joined by their inputs.

use std::{collections::BTreeSet, time::Duration};

use super::{Contract, RunHistory, StepKind, TASK};
use crate::model::Digest;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Flow {
    pub name: String,
    /// Each step comes after all those that it waits for.
    pub steps: Vec<Step>,
    /// It comes from `[[flow]]`, so its steps are told their contracts and held to them.
    pub is_declared: bool,
    pub keywords: Vec<String>,
    /// The most attempts that a job may make, if that is not the usual number.
    pub rounds: Option<u32>,
    /// A task needs a person's approval to enter it.
    pub approve: bool,
    /// It has opted out of `[verify]` and its project's check.
    pub skips_verify: bool,
}

/// A contract as part of a flow. Other steps are named by their index in the flow.
#[derive(Clone, Debug, PartialEq)]
pub struct Step {
    pub contract: Contract,
    pub digest: Digest,
    pub inputs: Vec<usize>,
    /// Its inputs, their inputs, and so on.
    pub upstream: BTreeSet<usize>,
    /// The checks and reviews of its inputs, which must pass before work is built on those.
    pub guards: Vec<usize>,
}

/// The command of `[verify]`.
#[derive(Clone, Debug, PartialEq)]
pub struct VerifyCommand {
    pub command: Vec<String>,
    pub timeout: Duration,
}

impl Flow {
    /// The names of [`Self::standard`], without a check and with one.
    pub const STANDARD_NAMES: [&str; 2] = ["work", "verify"];

    /// The step that [`Self::verified_by`] adds. No subflow can have this name.
    const VERIFY_STEP: &str = "[verify]";

    /// A declared flow, with a check of all its work at the end, unless it opts out or ends in that
    /// check already.
    pub fn verified_by(&self, check: &VerifyCommand) -> Self {
        let work: BTreeSet<_> = (0..self.steps.len())
            .filter(|&at| self.steps[at].contract.kind == StepKind::Work)
            .collect();
        let is_same_check = |step: &Step| {
            step.contract.kind == StepKind::Check
                && step.contract.command.as_ref() == Some(&check.command)
                && step.upstream.is_superset(&work)
        };
        if self.skips_verify || self.steps.iter().any(is_same_check) {
            return self.clone();
        }
        let work: Vec<_> = work
            .into_iter()
            .map(|at| &self.steps[at].contract)
            .collect();
        // The findings go to a step that a worker does, if there is one, since a fixed command
        // can't mend them.
        let Some(owner) = work
            .iter()
            .rfind(|contract| contract.command.is_none())
            .or(work.last())
        else {
            return self.clone();
        };
        let verify = Contract {
            inputs: work.iter().map(|contract| contract.name.clone()).collect(),
            ..Contract::check_of(&owner.name, Self::VERIFY_STEP.into(), check.clone())
        };
        let contracts = self
            .steps
            .iter()
            .map(|step| step.contract.clone())
            .chain([verify]);
        Self {
            steps: in_running_order(contracts.collect()),
            ..self.clone()
        }
    }

    /// Work, followed by a check if there is one.
    pub fn standard(check: Option<VerifyCommand>) -> Self {
        let name = Self::STANDARD_NAMES[usize::from(check.is_some())];
        let work = Contract {
            name: "work".into(),
            inputs: vec![TASK.into()],
            pass: "its worker reports that it is done".into(),
            ..Contract::default()
        };
        let verify = check.map(|check| Contract::check_of(&work.name, "verify".into(), check));
        Self {
            name: name.into(),
            steps: in_running_order([work].into_iter().chain(verify).collect()),
            ..Self::default()
        }
    }

    /// Whether the step of this name runs this command.
    pub fn runs_command(&self, step: &str, command: &[String]) -> bool {
        let step = self.position(step).map(|at| &self.steps[at]);
        step.is_some_and(|step| step.contract.command.as_deref() == Some(command))
    }

    /// A digest of what the approval of a step allows: this contract, for this revision of the task
    /// and the outputs of these runs.
    pub fn subject(&self, step: usize, revision: Digest, history: RunHistory) -> Digest {
        let Step {
            contract,
            digest,
            inputs,
            ..
        } = &self.steps[step];
        let inputs = inputs
            .iter()
            .filter_map(|&input| history.latest(&self.steps[input].contract.name));
        let parts = [
            self.name.clone(),
            contract.name.clone(),
            digest.to_string(),
            revision.to_string(),
        ];
        Digest::of(
            parts
                .into_iter()
                .chain(inputs.map(|run| run.id.to_string())),
        )
    }

    /// The steps whose outputs a step is given: its inputs, and for work its own last round.
    pub(super) fn sources<'a>(&'a self, step: &'a Step) -> impl Iterator<Item = &'a Step> {
        let own = (step.contract.kind == StepKind::Work).then_some(step);
        step.inputs
            .iter()
            .map(|&input| &self.steps[input])
            .chain(own)
    }

    /// Whether the step named `other` is the step `at`, or upstream of it.
    pub fn leads_to(&self, other: &str, at: usize) -> bool {
        self.position(other)
            .is_some_and(|other| other == at || self.steps[at].upstream.contains(&other))
    }

    /// The name of a declared step, if it has a command of its own.
    pub fn commanded_step(&self, at: usize) -> Option<&str> {
        let Contract { name, command, .. } = &self.steps[at].contract;
        (self.is_declared && command.is_some()).then_some(name)
    }

    pub fn position(&self, step: &str) -> Option<usize> {
        self.steps
            .iter()
            .position(|known| known.contract.name == step)
    }
}

impl Contract {
    /// A step that passes another's work if a command exits 0.
    pub(super) fn check_of(
        work: &str,
        name: String,
        VerifyCommand { command, timeout }: VerifyCommand,
    ) -> Self {
        Self {
            name,
            kind: StepKind::Check,
            inputs: vec![work.into()],
            pass: "its command exits 0".into(),
            returns_to: Some(work.into()),
            command: Some(command),
            timeout: Some(timeout),
            ..Self::default()
        }
    }
}

/// Puts contracts in an order in which they can run. Those on or behind a cycle are left out.
pub(super) fn in_running_order(mut waiting: Vec<Contract>) -> Vec<Step> {
    let mut steps = Vec::<Step>::new();
    loop {
        let placed = |name: &String| steps.iter().position(|step| step.contract.name == *name);
        let is_ready = |contract: &Contract| {
            contract
                .inputs
                .iter()
                .all(|name| name == TASK || placed(name).is_some())
        };
        // Checks go as early as they can, so that they come before the work that waits for them.
        let ready = waiting
            .iter()
            .enumerate()
            .filter(|(_, contract)| is_ready(contract));
        let Some((at, _)) = ready.min_by_key(|(_, contract)| contract.kind == StepKind::Work)
        else {
            return steps;
        };
        let contract = waiting.remove(at);
        let inputs: Vec<_> = contract.inputs.iter().filter_map(placed).collect();
        let upstream = inputs
            .iter()
            .flat_map(|&input| steps[input].upstream.iter().copied().chain([input]))
            .collect();
        let is_guard = |at: &usize| {
            inputs
                .iter()
                .any(|&input| steps[*at].examines(&steps[input]))
        };
        let guards = if contract.kind == StepKind::Work {
            (0..steps.len()).filter(is_guard).collect()
        } else {
            Vec::new()
        };
        steps.push(Step {
            digest: contract.digest(),
            contract,
            inputs,
            upstream,
            guards,
        });
    }
}

impl Step {
    /// Whether this is a check or review whose findings go to the other step.
    pub(super) fn examines(&self, other: &Self) -> bool {
        self.contract.kind != StepKind::Work
            && self.contract.returns_to.as_ref() == Some(&other.contract.name)
    }
}
