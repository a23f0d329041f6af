//! Puts the gate's questions to the configured judges: after their exam, in their fallback order, or as a vote.

mod member;

use std::{path::Path, sync::Arc};

use futures_util::future::join_all;

pub use self::member::JudgeFailure;
use self::member::{Check, Exams, PanelMember};
use crate::{
    config::{Config, Role},
    gate::{ConfirmReply, PanelSpec, Question, TaskAnswer},
    judge::Judge,
    model::{JudgeBackoff, Prompt, Time, Usage},
};

#[derive(Clone)]
pub struct Panel {
    members: Arc<[PanelMember]>,
    quorum: usize,
}

/// What came of a question.
#[derive(Debug, Default)]
pub struct PanelReply {
    pub answered: Vec<TaskAnswer>,
    pub usage: Usage,
    /// Why some of it went unanswered.
    pub failure: Option<JudgeFailure>,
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

    pub fn spec(&self) -> Option<PanelSpec> {
        let identities = |role| self.in_role(role).map(|member| member.identity).collect();
        Some(PanelSpec {
            context_tokens: self
                .members
                .iter()
                .map(|member| member.judge.context_tokens())
                .min()?
                .into(),
            sweepers: identities(Role::Sweep),
            confirmers: identities(Role::Confirm),
            quorum: self.quorum,
        })
    }

    /// Whether a judge's key is in a running daemon's environment and not in ours. Asking would fail, and the failure
    /// would be stored, and shown, as the daemon's own.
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

    /// Merges the results that are on file with those of exams sat here. What is on file wins.
    pub fn merge_exam_results(&self, on_file: &mut Exams) {
        self.members
            .iter()
            .for_each(|member| member.merge_exam_result(on_file));
    }

    /// Has every judge sit the exam, whatever came of an earlier one. Gives the cause for each that could not.
    pub async fn examine_afresh(&self) -> (Exams, Vec<Option<String>>, Usage) {
        let (mut results, mut causes, mut usage) = (Exams::new(), Vec::new(), Usage::default());
        for member in self.members.iter() {
            member.reset_health();
            causes.push(
                member
                    .ensure_ready(&mut usage)
                    .await
                    .err()
                    .map(|failure| failure.cause),
            );
        }
        self.merge_exam_results(&mut results);
        (results, causes, usage)
    }

    pub fn end_cooldowns(&self) {
        self.members.iter().for_each(PanelMember::end_cooldown);
    }

    /// Why no judge can sweep, if none can.
    pub fn outage(&self, now: Time) -> Option<JudgeBackoff> {
        let judge_backoffs = self.in_role(Role::Sweep).map(|member| member.backoff(now));
        judge_backoffs
            .collect::<Option<Vec<_>>>()?
            .into_iter()
            .min_by_key(|backoff| backoff.until)
    }

    pub async fn ask(&self, question: Question) -> PanelReply {
        let mut panel_reply = PanelReply::default();
        let mut note = |(reply, usage): (Result<ConfirmReply, JudgeFailure>, Usage)| {
            panel_reply.usage += usage;
            reply
                .map_err(|failure| panel_reply.failure.get_or_insert(failure))
                .ok()
        };
        let answered = match question {
            Question::Moot(answered) => answered,
            Question::Sweep(sweep) => {
                let (prompts, check) = (sweep.prompts(), |reply: &str| sweep.check(reply));
                let replies = join_all(prompts.iter().map(|prompt| {
                    first_answer(self.in_role(Role::Sweep).collect(), prompt, &check)
                }))
                .await;
                let replies = replies
                    .into_iter()
                    .map(|reply| note(reply).map(|reply| (reply.identity, reply.reply)));
                sweep.read_replies(&replies.collect::<Vec<_>>())
            }
            Question::Confirm(confirmation) => {
                let (prompt, check) = (confirmation.prompt(), |reply: &str| {
                    confirmation.check(reply)
                });
                let members: Vec<_> = self.in_role(Role::Confirm).collect();
                // In a vote each judge answers for itself. Otherwise they stand in for one another.
                let benches = members.chunks(if self.quorum > 1 {
                    1
                } else {
                    members.len().max(1)
                });
                let replies = join_all(
                    benches.map(|fallbacks| first_answer(fallbacks.to_vec(), prompt, &check)),
                )
                .await;
                confirmation.read_replies(
                    &replies.into_iter().filter_map(note).collect::<Vec<_>>(),
                    self.quorum,
                )
            }
        };
        PanelReply {
            answered,
            ..panel_reply
        }
    }
}

/// Asks each judge in turn until one gives a usable reply.
async fn first_answer(
    fallbacks: Vec<&PanelMember>,
    prompt: &Prompt,
    check: Check<'_>,
) -> (Result<ConfirmReply, JudgeFailure>, Usage) {
    let (mut usage, mut failures) = (Usage::default(), Vec::new());
    for member in fallbacks {
        match member.ask(prompt, check, &mut usage).await {
            Ok(reply) => {
                return (
                    Ok(ConfirmReply {
                        judge: member.judge.name().to_owned(),
                        identity: member.identity,
                        reply,
                    }),
                    usage,
                );
            }
            Err(failure) => failures.push(failure),
        }
    }
    let cause = failures
        .iter()
        .map(|failure| failure.cause.as_str())
        .collect::<Vec<_>>()
        .join("; ");
    (
        Err(JudgeFailure {
            cause,
            outage_until: failures
                .iter()
                .map(|failure| failure.outage_until)
                .min()
                .flatten(),
        }),
        usage,
    )
}
