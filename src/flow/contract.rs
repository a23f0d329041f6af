//! The contract of one step: what it is given, what it must leave, and when it passes.

use std::{collections::BTreeMap, time::Duration};

use serde::{Deserialize, Serialize};

use crate::model::Digest;

/// The input that stands for the task's text and the records that relate to it.
pub const TASK: &str = "task";

/// The file beside an input's outputs that holds its counts.
pub const REPORT: &str = "report.json";
/// What every axis counts, besides its own ways of not matching.
pub(super) const COMMON_PARTS: [&str; 3] = ["assigned", "matching", "skipped"];

#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Contract {
    pub name: String,
    pub kind: StepKind,
    pub keywords: Vec<String>,
    /// [`TASK`], or the names of other steps.
    pub inputs: Vec<String>,
    /// The inputs that must not reach it, even through another step.
    pub never: Vec<String>,
    /// The files that it must leave.
    pub outputs: Vec<String>,
    /// For each thing that it counts, the ways in which one can fail to match.
    pub axes: BTreeMap<String, Vec<String>>,
    /// When its work is good, in words.
    pub pass: String,
    /// It must name the build that it looked at, which must be the one that `returns_to` made.
    pub same_build: bool,
    /// The topics on which its decisions go to the decision log.
    pub exports: Vec<String>,
    /// The work step that its findings go to.
    pub returns_to: Option<String>,
    /// Why its output may be used unreviewed.
    pub waiver: Option<String>,
    /// Each run of it needs a person's approval.
    pub approve: bool,
    /// Without one, the node's worker does the step.
    pub command: Option<Vec<String>>,
    /// Its node must have all of these as its name or among its tags.
    pub node: Vec<String>,
    /// Without one, the node's timeout applies.
    #[serde(skip)]
    pub timeout: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum StepKind {
    #[default]
    Work,
    /// A command whose result is deterministic, so it need pass only once.
    Check,
    /// A judgement, so it passes only after two runs in a row with no new finding.
    Review,
}

impl Contract {
    /// Covers all that a finished run could have done differently. Where and when it runs is left
    /// out.
    pub fn digest(&self) -> Digest {
        let Self {
            kind,
            inputs,
            outputs,
            axes,
            pass,
            same_build,
            exports,
            returns_to,
            command,
            ..
        } = self;
        let fields = serde_json::json!([
            kind, inputs, outputs, axes, pass, same_build, exports, returns_to, command
        ]);
        Digest::of([fields.to_string()])
    }

    pub fn takes(&self, input: &str) -> bool {
        self.inputs.iter().any(|name| name == input)
    }
}
