//! A question that is ready to be put to the judges.

use super::{confirm::Confirmation, reply::TaskAnswer, sweep::Sweep};
use crate::model::TaskKey;

#[derive(Debug)]
pub enum Question {
    Sweep(Sweep),
    Confirm(Confirmation),
    /// None of the new records may be shown to a judge, so the tasks advance without a call.
    Moot(Vec<TaskAnswer>),
}

impl Question {
    /// Returns the tasks that it is about.
    pub fn tasks(&self) -> Vec<TaskKey> {
        match self {
            Self::Sweep(sweep) => sweep.subjects.iter().map(|subject| subject.key).collect(),
            Self::Confirm(confirmation) => {
                confirmation.subjects().map(|subject| subject.key).collect()
            }
            Self::Moot(answered) => answered.iter().map(|answered| answered.task).collect(),
        }
    }
}
