//! What the checks have said about trees. A tree that has passed is never checked again.

use foldhash::HashMap;
use serde::{Deserialize, Serialize};

use super::stack::Stack;
use crate::model::{CheckResult, Digest, Time};

/// A project's check.
#[derive(Clone, Debug, PartialEq)]
pub struct ProjectCheck {
    /// Absent where no project is configured.
    pub project: Option<String>,
    pub command: Vec<String>,
    /// Names the project and the command. A result holds only for this.
    pub digest: Digest,
}

/// The last result of one check on one tree.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct TreeResult {
    pub check: Digest,
    pub tree: String,
    pub result: CheckResult,
    pub at: Time,
    /// How many times in a row it has had a result of this kind.
    pub times: u32,
}

/// What is known of one check on one tree.
#[derive(Clone, Copy, Debug)]
pub enum Known<'a> {
    Nothing,
    Passed,
    Failed {
        error: &'a str,
        output: &'a str,
        last: &'a TreeResult,
    },
    NotRun {
        cause: &'a str,
        last: &'a TreeResult,
    },
}

/// The results of a merge queue, ready to be looked up.
pub struct Results<'a>(HashMap<(Digest, &'a str), Known<'a>>);

impl ProjectCheck {
    pub fn new(project: Option<&str>, command: &[String]) -> Self {
        let words = command.iter().map(String::as_str);
        Self {
            project: project.map(String::from),
            command: command.into(),
            digest: Digest::of(words.chain(project)),
        }
    }
}

impl<'a> Results<'a> {
    /// The checks that jobs have passed count too, unless the same tree has been checked here.
    pub(super) fn new(stack: Option<&'a Stack>, results: &'a [TreeResult]) -> Self {
        let mut known = HashMap::default();
        for layer in stack.iter().flat_map(|stack| &stack.layers) {
            if let Some(check) = layer.passed_check {
                known.insert((check, layer.tip.tree.as_str()), Known::Passed);
            }
        }
        for last in results {
            let result = match &last.result {
                CheckResult::Passed => Known::Passed,
                CheckResult::Failed { error, output } => Known::Failed {
                    error,
                    output,
                    last,
                },
                CheckResult::NotRun { cause } => Known::NotRun { cause, last },
            };
            known.insert((last.check, last.tree.as_str()), result);
        }
        Self(known)
    }

    /// What is known where no tree has been checked apart from a job.
    pub fn of_jobs(stack: &'a Stack) -> Self {
        Self::new(Some(stack), &[])
    }

    pub fn get(&self, check: Digest, tree: &str) -> Known<'a> {
        let known: &HashMap<(Digest, &str), Known<'a>> = &self.0;
        known.get(&(check, tree)).copied().unwrap_or(Known::Nothing)
    }

    pub fn has_passed(&self, check: Digest, tree: &str) -> bool {
        matches!(self.get(check, tree), Known::Passed)
    }

    /// The checks that this tree has passed.
    pub(super) fn checks_passed_by(&self, tree: &str) -> Vec<Digest> {
        let passed = self
            .0
            .iter()
            .filter(|&(&(_, other), known)| other == tree && matches!(known, Known::Passed));
        passed.map(|(&(check, _), _)| check).collect()
    }
}
