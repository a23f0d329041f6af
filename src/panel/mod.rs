//! Puts the gate's questions to the configured judges, either in their fallback order or as a vote.

mod member;

use std::{path::Path, sync::Arc};

use futures_util::future::join_all;

pub use self::member::JudgeFailure;
use self::member::{Check, Exams, PanelMember};
use crate::{
    config::{Config, Role},
    gate::{ConfirmReply, Confirmation, PanelSpec, Question, Sweep, TaskAnswer},
    judge::{Judge, MaySend},
    model::{JudgeBackoff, Prompt, RecordNumber, RuleNote, Time, Usage},
};

/// All the configured judges. Its clones share their exam results and cooldowns.
#[derive(Clone)]
pub struct Panel {
    members: Arc<[PanelMember]>,
    /// How many judges must agree on a confirmation.
    quorum: usize,
}

/// What came of a question.
#[derive(Debug, Default)]
pub struct PanelReply {
    pub answered: Vec<TaskAnswer>,
    /// What a sweep noted of the records that no judge had read before.
    pub rule_notes: Vec<(RecordNumber, RuleNote)>,
    pub usage: Usage,
    /// Why some of it went unanswered.
    pub failure: Option<JudgeFailure>,
}

impl PanelReply {
    /// Adds the cost of one prompt and, unless an earlier one failed, its failure. Returns its
    /// reply.
    fn add(&mut self, result: PromptResult) -> Option<ConfirmReply> {
        self.usage += result.usage;
        match result.reply {
            Ok(reply) => Some(reply),
            Err(failure) => {
                self.failure.get_or_insert(failure);
                None
            }
        }
    }
}

/// What came of one prompt.
struct PromptResult {
    reply: Result<ConfirmReply, JudgeFailure>,
    usage: Usage,
}

/// What came of examining every judge.
#[derive(Default)]
pub struct ExamRound {
    pub results: Exams,
    /// For each judge, in the order of the config: why it did not pass.
    pub failures: Vec<Option<String>>,
    pub usage: Usage,
}

impl Panel {
    pub fn new(config: &Config, workspace: &Path) -> Self {
        let members = config
            .judges()
            .map(|settings| PanelMember::new(settings, workspace));
        Self {
            members: members.collect(),
            quorum: config.gate.quorum.get_ref().get(),
        }
    }

    fn in_role(&self, role: Role) -> impl Iterator<Item = &PanelMember> {
        self.members
            .iter()
            .filter(move |member| member.has_role(role))
    }

    /// What the gate needs to know of the judges. There is none if no judge is configured.
    pub fn spec(&self) -> Option<PanelSpec> {
        let identities = |role| self.in_role(role).map(|member| member.identity).collect();
        let contexts = self
            .members
            .iter()
            .map(|member| member.judge.context_tokens());
        Some(PanelSpec {
            context_tokens: contexts.min()?.into(),
            sweepers: identities(Role::Sweep),
            confirmers: identities(Role::Confirm),
            quorum: self.quorum,
        })
    }

    /// Whether a judge's key is in a running daemon's environment and not in ours. Asking would
    /// fail, and the failure would be stored, and shown, as the daemon's own.
    pub fn is_left_to_daemon(&self) -> bool {
        self.members
            .iter()
            .any(|member| member.judge.only_daemon_can_ask())
    }

    /// How many questions keep every allowed call in flight.
    pub fn concurrency(&self) -> usize {
        self.members
            .iter()
            .map(|member| member.judge.concurrency())
            .max()
            .unwrap_or(0)
    }

    /// Each judge, with the result of its exam if it has one.
    pub fn judges(&self) -> impl Iterator<Item = (&Judge, Option<Result<(), String>>)> {
        self.members
            .iter()
            .map(|member| (&member.judge, member.exam_result()))
    }

    /// Merges the stored results with those of the exams taken here. A stored result wins.
    pub fn merge_exam_results(&self, stored: &mut Exams) {
        for member in self.members.iter() {
            member.merge_exam_result(stored);
        }
    }

    /// Has every judge take the exam, whatever came of an earlier one.
    pub async fn examine_afresh(&self) -> ExamRound {
        let mut round = ExamRound::default();
        for member in self.members.iter() {
            member.reset_health();
            let readiness = member.ensure_ready(&mut round.usage).await;
            round
                .failures
                .push(readiness.err().map(|failure| failure.cause));
        }
        self.merge_exam_results(&mut round.results);
        round
    }

    pub fn end_cooldowns(&self) {
        for member in self.members.iter() {
            member.end_cooldown();
        }
    }

    /// If no judge can sweep, the backoff of the one that will be back first.
    pub fn outage(&self, now: Time) -> Option<JudgeBackoff> {
        let sweepers = self.in_role(Role::Sweep);
        let backoffs: Option<Vec<_>> = sweepers.map(|member| member.backoff(now)).collect();
        backoffs?.into_iter().min_by_key(|backoff| backoff.until)
    }

    pub async fn ask(&self, question: Question, may_send: MaySend<'_>) -> PanelReply {
        let mut reply = PanelReply::default();
        reply.answered = match question {
            Question::Moot(answered) => answered,
            Question::Sweep(sweep) => self.sweep(&sweep, may_send, &mut reply).await,
            Question::Confirm(confirmation) => {
                self.confirm(&confirmation, may_send, &mut reply).await
            }
        };
        reply
    }

    /// Sends all the prompts of a sweep at once. Their costs, failures and rule notes go into
    /// `total`.
    async fn sweep(
        &self,
        sweep: &Sweep,
        may_send: MaySend<'_>,
        total: &mut PanelReply,
    ) -> Vec<TaskAnswer> {
        let sweepers: Vec<_> = self.in_role(Role::Sweep).collect();
        let prompts = sweep.prompts();
        let checks: Vec<_> = (0..prompts.len())
            .map(|page| move |reply: &str| sweep.check(page, reply))
            .collect();
        let calls = prompts
            .iter()
            .zip(&checks)
            .map(|(prompt, check)| first_answer(&sweepers, prompt, check, may_send));

        let mut replies = Vec::new();
        for result in join_all(calls).await {
            let reply = total.add(result);
            replies.push(reply.map(|reply| (reply.identity, reply.reply)));
        }
        total.rule_notes = sweep.read_rule_notes(&replies);
        sweep.read_replies(&replies)
    }

    /// Asks for a confirmation. The costs and failures of its calls go into `total`.
    async fn confirm(
        &self,
        confirmation: &Confirmation,
        may_send: MaySend<'_>,
        total: &mut PanelReply,
    ) -> Vec<TaskAnswer> {
        let check = |reply: &str| confirmation.check(reply);
        let prompt = confirmation.prompt();
        let voters = self.fallbacks_by_voter();
        let calls = voters
            .iter()
            .map(|fallbacks| first_answer(fallbacks, prompt, &check, may_send));

        let mut replies = Vec::new();
        for result in join_all(calls).await {
            replies.extend(total.add(result));
        }
        confirmation.read_replies(&replies, self.quorum)
    }

    /// In a vote each judge that may confirm answers for itself. Otherwise they are fallbacks for
    /// one another, and so one voter.
    fn fallbacks_by_voter(&self) -> Vec<Vec<&PanelMember>> {
        let confirmers = self.in_role(Role::Confirm);
        if self.quorum > 1 {
            confirmers.map(|member| vec![member]).collect()
        } else {
            vec![confirmers.collect()]
        }
    }

    pub fn voters(&self) -> usize {
        self.fallbacks_by_voter().len()
    }

    /// Puts a prompt to one of the [`Self::voters`]. Its cost and any failure go into `total`.
    pub async fn ask_voter(
        &self,
        voter: usize,
        prompt: &Prompt,
        check: Check<'_>,
        may_send: MaySend<'_>,
        total: &mut PanelReply,
    ) -> Option<ConfirmReply> {
        let fallbacks = &self.fallbacks_by_voter()[voter];
        total.add(first_answer(fallbacks, prompt, check, may_send).await)
    }
}

/// Asks each judge in turn until one gives a usable reply.
async fn first_answer(
    fallbacks: &[&PanelMember],
    prompt: &Prompt,
    check: Check<'_>,
    may_send: MaySend<'_>,
) -> PromptResult {
    let mut usage = Usage::default();
    let mut failures = Vec::new();
    for member in fallbacks {
        match member.ask(prompt, check, may_send, &mut usage).await {
            Ok(reply) => {
                let reply = Ok(ConfirmReply {
                    judge: member.judge.name().to_owned(),
                    identity: member.identity,
                    reply,
                });
                return PromptResult { reply, usage };
            }
            Err(failure) => failures.push(failure),
        }
    }
    let reply = Err(combine(&failures));
    PromptResult { reply, usage }
}

/// Joins the failures of several judges. It is an outage only if each of them is, and then it lasts
/// until the first judge is back.
fn combine(failures: &[JudgeFailure]) -> JudgeFailure {
    let causes: Vec<_> = failures
        .iter()
        .map(|failure| failure.cause.as_str())
        .collect();
    let outages: Option<Vec<_>> = failures
        .iter()
        .map(|failure| failure.outage_until)
        .collect();
    JudgeFailure {
        cause: causes.join("; "),
        outage_until: outages.and_then(|ends| ends.into_iter().min()),
    }
}
