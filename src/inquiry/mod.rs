//! Asks judges and probes without blocking the loop, and remembers what they say.

mod judges;
mod probes;

use foldhash::HashSet;

use self::{judges::remember_question, probes::remember_probe_answer};
use crate::{
    model::{Digest, TaskKey, Time, Usage},
    panel::PanelReply,
    session::{Result, Tx},
};

pub use self::{
    judges::{JudgeDemand, ask_judges, clear_judge_backoffs, examine_judges, merge_exam_results},
    probes::ask_probe,
};

/// What has been asked and not yet answered.
#[derive(Clone, Default)]
pub struct InFlight {
    tasks: HashSet<TaskKey>,
    questions: usize,
    reserved_tokens: u64,
    probes: HashSet<String>,
    /// A rough count of the tokens that the sweeps still due would take, as of the last time of asking.
    pub tokens_due: u64,
    /// By the questions that have been answered.
    pub used: Usage,
}

impl InFlight {
    pub fn is_judging(&self) -> bool {
        self.questions > 0
    }

    pub fn is_empty(&self) -> bool {
        self.questions == 0 && self.probes.is_empty()
    }

    /// Frees what an answer was holding.
    pub fn release(&mut self, answer: &Answer) {
        match answer {
            Answer::Question {
                tasks,
                reserved_tokens,
                reply,
                ..
            } => {
                self.used += reply.usage;
                tasks.iter().for_each(|task| _ = self.tasks.remove(task));
                (self.questions, self.reserved_tokens) =
                    (self.questions - 1, self.reserved_tokens - reserved_tokens);
            }
            Answer::Probe { name, .. } => _ = self.probes.remove(name),
        }
    }
}

/// An answer that has yet to be remembered.
#[derive(Debug)]
pub enum Answer {
    Question {
        kind: &'static str,
        tasks: Vec<TaskKey>,
        reserved_tokens: u64,
        began: Time,
        reply: PanelReply,
    },
    Probe {
        name: String,
        probe: Digest,
        asked: Time,
        answer: std::result::Result<bool, String>,
    },
}

/// Stores an answer.
pub fn remember(tx: &mut Tx, answer: &Answer) -> Result<()> {
    match answer {
        Answer::Question {
            kind,
            tasks,
            began,
            reply,
            ..
        } => remember_question(tx, kind, tasks, *began, reply),
        Answer::Probe {
            name,
            probe,
            asked,
            answer,
        } => remember_probe_answer(tx, name, *probe, *asked, answer),
    }
}
