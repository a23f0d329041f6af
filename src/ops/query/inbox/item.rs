//! One thing that waits for a person.

use std::{fmt, sync::Arc};

use serde::{Serialize, Serializer};

use crate::{
    model::{
        Branch, Choice, Digest, Evidence, InboxCommand, Output, RunId, StepFinding, TaskKey,
        offered,
    },
    ops::{FailureView, RunView, TaskView, WorkStanding},
};

#[derive(Debug, Default, Serialize)]
pub struct InboxItem {
    /// The id of the task, or of the proposal.
    pub id: String,
    /// Absent for a proposal, whose `file` is empty.
    #[serde(skip)]
    pub key: Option<TaskKey>,
    pub file: Arc<str>,
    pub line: u32,
    pub title: String,
    pub notes: String,
    pub revision: Digest,
    pub kind: InboxKind,
    pub message: String,
    /// Changes whenever the item does. A command that is given this token acts only on what was
    /// seen.
    pub token: Digest,
    /// What settles it, the usual one first. JSON has only the commands, each of which takes the id.
    #[serde(rename = "commands", serialize_with = "as_commands")]
    pub choices: &'static [Choice],
    /// The git command that merges unmerged work on this machine, where there is one.
    pub merge: Option<String>,
    #[serde(flatten)]
    pub standing: WorkStanding,
    /// What settles it besides its commands, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub advice: Option<String>,
    /// The step that awaits approval.
    pub step: Option<String>,
    /// The runs whose outputs that step would be given, or that made the unmerged work.
    pub inputs: Vec<RunView>,
    /// What a close rests on.
    pub evidence: Vec<Evidence>,
    /// The run that asked, failed or came last, or whose change awaits review.
    pub run: Option<RunId>,
    pub failure: Option<FailureView>,
    pub findings: Vec<StepFinding>,
    /// How many findings each round had.
    pub trend: Vec<usize>,
    /// Says so if a check of its job failed and then passed on the same files.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub flaky: Option<String>,
    /// How each check and review of its last job last ended.
    pub checks: Vec<CheckView>,
    /// The tasks that a proposed decision holds, because it would close them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub holds: Vec<TaskView>,
}

#[derive(Debug, Serialize)]
pub struct CheckView {
    pub step: String,
    pub run: RunId,
    pub passed: bool,
}

impl fmt::Display for CheckView {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let result = if self.passed { "passed" } else { "failed" };
        write!(f, "{} {result}", self.step)
    }
}

/// The most urgent kind is first. A decision can kill any of the others, and what keeps a job from
/// going on comes before work that is finished.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum InboxKind {
    ProposedDecision,
    /// A close that rests on a decision which a flow exported.
    Decision,
    Question,
    /// A task that is too vague to start.
    Vague,
    /// A task that is risky, has a listed word or takes a guarded flow.
    Start,
    Step,
    Failure,
    /// A job that was cancelled, or whose step was rejected.
    Stopped,
    /// A close that was held.
    Close,
    /// Finished work on a branch that is not merged.
    Work,
    /// A task that another dispatcher claimed long ago.
    Claim,
    /// A task that had ended and is open again.
    Reopened,
    /// A task that comes after one that was cancelled.
    Dependency,
    ProposedTask,
    /// A task that the gate holds on evidence that is not enough to close it.
    Doubt,
    /// A task that someone has marked as waiting for a person.
    #[default]
    Waiting,
    /// A task that the gate has closed.
    Closed,
}

impl InboxKind {
    /// What an item of this kind asks of the person.
    pub fn heading(self) -> &'static str {
        match self {
            Self::ProposedDecision => "Record this decision?",
            Self::ProposedTask => "Add this task?",
            Self::Start => "Approve its start",
            Self::Step => "Approve its next step",
            Self::Close | Self::Decision => "Confirm its close",
            Self::Work => "Review its work",
            Self::Question => "Answer its worker",
            Self::Vague => "Say what you mean",
            Self::Failure => "It failed",
            Self::Stopped => "Go on with it, or drop it",
            Self::Doubt => "Keep it, or close it",
            Self::Waiting => "Start it, or close it",
            Self::Reopened => "Run it again, or close it",
            Self::Dependency => "Free it, or close it",
            Self::Claim => "Check on its dispatcher",
            Self::Closed => "Closed as stale",
        }
    }
}

fn as_commands<S: Serializer>(choices: &&[Choice], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(choices.iter().map(|choice| choice.command))
}

impl InboxItem {
    /// The choices that a person is shown.
    pub fn offered(&self) -> impl Iterator<Item = &'static Choice> + use<> {
        offered(self.choices)
    }

    pub fn choice(&self, command: InboxCommand) -> Option<&'static Choice> {
        self.choices.iter().find(|choice| choice.command == command)
    }

    pub fn is_mergeable(&self) -> bool {
        self.choice(InboxCommand::Merge).is_some()
    }

    /// Its id with its revision, which tells apart tasks in different files that have the same id.
    pub fn exact_name(&self) -> String {
        match self.key {
            Some(_) => format!("{}@{}", self.id, self.revision),
            None => self.id.clone(),
        }
    }

    /// Its message without the command at its end, for a view that has keys or buttons instead.
    pub fn situation(&self) -> String {
        let id = &self.id;
        let commands = [
            format!("; `autopilot approve {id}` allows it"),
            format!("; `autopilot close {id}` accepts that"),
            "; `autopilot approve --batch` allows it".into(),
        ];
        let without = |message: String, command: &String| message.replace(command, "");
        let merge = format!("run autopilot merge {id}");
        let message = self.message.replace(&merge, "its work is finished");
        commands.iter().fold(message, without)
    }

    /// What the workers said of the finished work.
    pub fn summaries(&self) -> impl Iterator<Item = (RunId, &str)> {
        let runs = self.inputs.iter().filter(|_| self.kind == InboxKind::Work);
        runs.filter_map(|run| Some((run.id, run.summary.as_deref()?)))
    }

    /// Says whether its work has passed its checks, if that matters for this kind of item.
    pub fn check_result(&self) -> Option<String> {
        if self.checks.is_empty() {
            return (self.kind == InboxKind::Work).then(|| "no check was run on it".into());
        }
        let results = self.checks.iter().map(ToString::to_string);
        Some(results.collect::<Vec<_>>().join(", "))
    }

    /// The unmerged work that awaits review, with the run whose files hold its diff.
    pub fn change(&self) -> Option<(RunId, &Branch)> {
        let run = self
            .inputs
            .iter()
            .find(|run| self.kind == InboxKind::Work && Some(run.id) == self.run)?;
        Some((run.id, run.outputs.iter().find_map(Output::branch)?))
    }
}
