//! The result of one check, as `doctor` and `notify` report it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum CheckStatus {
    Ok,
    Warning,
    Problem,
}

#[derive(Debug, Serialize, Deserialize)]
pub struct Checkup {
    pub subject: String,
    pub health: CheckStatus,
    pub message: String,
}

/// The checks that have been made so far, in order.
#[derive(Default)]
pub(super) struct Checkups(Vec<Checkup>);

impl Checkups {
    pub fn ok(&mut self, subject: &str, message: impl ToString) {
        self.add(subject, CheckStatus::Ok, message);
    }

    pub fn warning(&mut self, subject: &str, message: impl ToString) {
        self.add(subject, CheckStatus::Warning, message);
    }

    pub fn problem(&mut self, subject: &str, message: impl ToString) {
        self.add(subject, CheckStatus::Problem, message);
    }

    pub fn result(&mut self, subject: &str, result: Result<impl ToString, impl ToString>) {
        match result {
            Ok(message) => self.ok(subject, message),
            Err(message) => self.problem(subject, message),
        }
    }

    fn add(&mut self, subject: &str, health: CheckStatus, message: impl ToString) {
        self.0.push(Checkup {
            subject: subject.to_owned(),
            health,
            message: message.to_string(),
        });
    }

    pub fn extend(&mut self, checkups: Vec<Checkup>) {
        self.0.extend(checkups);
    }

    pub fn has_problem(&self) -> bool {
        self.0
            .iter()
            .any(|checkup| checkup.health == CheckStatus::Problem)
    }

    pub fn into_vec(self) -> Vec<Checkup> {
        self.0
    }
}
