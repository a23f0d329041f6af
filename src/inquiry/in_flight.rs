//! Tracks the questions and probes that have been sent and not yet answered.

use foldhash::HashSet;

use super::withdrawal::PrivacyWatch;
use crate::{
    model::{Digest, Snapshot, TaskKey, Time, Usage},
    panel::PanelReply,
};

/// What a judge or a probe said. It has yet to be stored.
#[derive(Debug)]
pub enum Answer {
    Question(QuestionResult),
    Probe(ProbeResult),
}

#[derive(Debug)]
pub struct QuestionResult {
    pub(super) kind: QuestionKind,
    pub(super) tasks: Vec<TaskKey>,
    /// What was set aside from the day's budget while the question was in flight.
    pub(super) reserved_tokens: u64,
    pub(super) asked_at: Time,
    pub(super) reply: PanelReply,
}

#[derive(Clone, Copy, Debug)]
pub(super) enum QuestionKind {
    Sweep,
    Confirmation,
    Code,
}

#[derive(Debug)]
pub struct ProbeResult {
    pub(super) name: String,
    /// Names the probe's command and description.
    pub(super) digest: Digest,
    pub(super) asked_at: Time,
    /// Yes or no, or why the probe could not tell.
    pub(super) answer: Result<bool, String>,
}

/// What has been asked and not yet answered.
#[derive(Clone, Default)]
pub struct InFlight {
    pub(super) tasks: HashSet<TaskKey>,
    pub(super) questions: usize,
    pub(super) reserved_tokens: u64,
    pub(super) probes: HashSet<String>,
    pub(super) privacy: PrivacyWatch,
    /// A rough count of the tokens for the sweeps that were due when the judges were last asked.
    pub tokens_due: u64,
    /// What the judges have used for the questions that they have answered.
    pub used: Usage,
    /// How many of those tokens went on reading the code.
    pub code_tokens: u64,
}

impl InFlight {
    pub fn is_judging(&self) -> bool {
        self.questions > 0
    }

    pub fn is_empty(&self) -> bool {
        self.questions == 0 && self.probes.is_empty()
    }

    /// Keeps the questions in flight from sending what has become private since they were asked.
    pub fn follow_privacy(&mut self, snapshot: &Snapshot) {
        if self.is_judging() {
            self.privacy.observe(snapshot);
        }
    }

    pub(super) fn add_question(&mut self, tasks: &[TaskKey], reserved_tokens: u64) {
        self.tasks.extend(tasks);
        self.questions += 1;
        self.reserved_tokens += reserved_tokens;
    }

    /// Notes that an answer has come, so that its tasks or its probe may be asked about again.
    pub fn release(&mut self, answer: &Answer) {
        match answer {
            Answer::Question(result) => {
                for task in &result.tasks {
                    self.tasks.remove(task);
                }
                self.questions -= 1;
                self.reserved_tokens -= result.reserved_tokens;
                self.used += result.reply.usage;
                if matches!(result.kind, QuestionKind::Code) {
                    self.code_tokens += result.reply.usage.tokens();
                }
            }
            Answer::Probe(result) => {
                self.probes.remove(&result.name);
            }
        }
    }
}
