//! Asks judges and probes without blocking the loop, and remembers what they say.

mod judges;
mod probes;

use foldhash::HashSet;

use self::{judges::remember_question, probes::remember_reading};
use crate::{
    model::{Digest, TaskKey, Time, Usage},
    panel::Heard,
    session::{Result, Tx},
};

pub use self::{
    judges::{Interest, ask_judges, clear_setbacks, examine_judges, exchange_exams},
    probes::{ask_probe, ask_probes},
};

/// What has been asked and not yet answered.
#[derive(Clone, Default)]
pub struct Asked {
    tasks: HashSet<TaskKey>,
    questions: usize,
    reserved_tokens: u64,
    probes: HashSet<String>,
    /// A rough count of the tokens that the sweeps still due would take, as of the last time of asking.
    pub tokens_due: u64,
    /// By the questions that have been answered.
    pub used: Usage,
}

impl Asked {
    pub fn is_judging(&self) -> bool {
        self.questions > 0
    }

    pub fn is_empty(&self) -> bool {
        self.questions == 0 && self.probes.is_empty()
    }

    /// Frees what an answer was holding.
    pub fn release(&mut self, finished: &Finished) {
        match finished {
            Finished::Question { tasks, reserved_tokens, heard, .. } => {
                self.used += heard.usage;
                tasks.iter().for_each(|task| _ = self.tasks.remove(task));
                (self.questions, self.reserved_tokens) = (self.questions - 1, self.reserved_tokens - reserved_tokens);
            }
            Finished::Probe { name, .. } => _ = self.probes.remove(name),
        }
    }
}

/// An answer that has yet to be remembered.
#[derive(Debug)]
pub enum Finished {
    Question { kind: &'static str, tasks: Vec<TaskKey>, reserved_tokens: u64, began: Time, heard: Heard },
    Probe { name: String, probe: Digest, asked: Time, answer: std::result::Result<bool, String> },
}

/// Stores an answer.
pub fn remember(tx: &mut Tx, finished: &Finished) -> Result<()> {
    match finished {
        Finished::Question { kind, tasks, began, heard, .. } => remember_question(tx, kind, tasks, *began, heard),
        Finished::Probe { name, probe, asked, answer } => remember_reading(tx, name, *probe, *asked, answer),
    }
}
