//! One judge's place on the panel: its exam, and the rest that it is given when it fails.

use std::{
    collections::BTreeMap,
    path::Path,
    sync::{Mutex, MutexGuard, PoisonError},
};

use chrono::TimeDelta;
use futures_util::future::join_all;

use crate::{
    clock::{self, delta},
    config::{self, Role},
    gate::{
        self,
        exam::{Exam, ExamFailure, ExamPart},
    },
    judge::{CallFailure, Judge},
    model::{Backoff, Digest, JudgeBackoff, Prompt, Time, Usage, secrets::redact},
};

/// A judge whose replies are useless this many times in a row is left alone for a while.
const MOST_BAD_REPLIES: u32 = 3;
const COOLDOWNS: Backoff = Backoff::doubling(TimeDelta::seconds(30), TimeDelta::minutes(30));

/// Each exam that has been sat: a pass, or why not.
pub type Exams = BTreeMap<Digest, Result<(), String>>;

/// A judge, with how it has been doing.
pub(super) struct PanelMember {
    pub judge: Judge,
    role: Role,
    /// Its model and the prompt version.
    pub identity: Digest,
    /// What its exam is filed under. Absent if it is excused.
    exam: Option<Digest>,
    /// Held while the exam is sat, so that it is sat once.
    exam_room: tokio::sync::Mutex<()>,
    health: Mutex<JudgeHealth>,
}

/// How a judge has been doing.
#[derive(Default)]
struct JudgeHealth {
    exam: Option<Result<(), String>>,
    bad_replies: u32,
    rest: Option<JudgeBackoff>,
}

#[derive(Clone, Debug)]
pub struct JudgeFailure {
    pub cause: String,
    /// When the judge may be asked again, if the trouble lies with it and not with this question.
    pub outage_until: Option<Time>,
}

/// Says what is wrong with a reply that is of no use at all.
pub(super) type Check<'a> = &'a (dyn Fn(&str) -> Result<(), String> + Sync);

impl PanelMember {
    pub fn new(settings: &config::Judge, workspace: &Path) -> Self {
        let judge = Judge::new(settings, workspace);
        let identity = Digest::of([judge.identity(), gate::prompt_version()].map(Digest::to_bytes));
        let exam = settings
            .exam
            .then(|| Digest::of([&identity.to_bytes()[..], &[settings.role as u8]]));
        Self {
            judge,
            role: settings.role,
            identity,
            exam,
            exam_room: Default::default(),
            health: Default::default(),
        }
    }

    /// None where it has yet to sit the exam, and a pass where it is excused.
    pub fn exam_result(&self) -> Option<Result<(), String>> {
        if self.exam.is_some() {
            self.health().exam.clone()
        } else {
            Some(Ok(()))
        }
    }

    /// Takes the result that is on file, or else files its own.
    pub fn merge_exam_result(&self, on_file: &mut Exams) {
        let (Some(exam), mut health) = (self.exam, self.health()) else {
            return;
        };
        health.exam = on_file.get(&exam).cloned().or(health.exam.take());
        on_file.extend(health.exam.clone().map(|result| (exam, result)));
    }

    pub fn end_cooldown(&self) {
        self.health().rest = None;
    }

    pub fn reset_health(&self) {
        *self.health() = JudgeHealth::default();
    }

    fn health(&self) -> MutexGuard<'_, JudgeHealth> {
        self.health.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn has_role(&self, role: Role) -> bool {
        self.role == role || self.role == Role::Both
    }

    fn blame(&self, cause: &str) -> String {
        format!(
            "the judge `{}` failed: {}",
            self.judge.name(),
            redact(cause)
        )
    }

    /// Why it may not be asked now.
    pub fn backoff(&self, now: Time) -> Option<JudgeBackoff> {
        let health = self.health();
        if let Some(Err(mistake)) = &health.exam {
            let cause = format!(
                "the judge `{}` failed its exam: {mistake}; see `autopilot doctor`",
                self.judge.name()
            );
            return Some(JudgeBackoff {
                cause,
                count: 1,
                until: now + TimeDelta::days(365),
            });
        }
        health.rest.clone().filter(|rest| rest.until > now)
    }

    fn availability(&self) -> Result<(), JudgeFailure> {
        let refusal = |JudgeBackoff { cause, until, .. }| {
            Err(JudgeFailure {
                cause,
                outage_until: Some(until),
            })
        };
        self.backoff(clock::now()).map_or(Ok(()), refusal)
    }

    /// Leaves the judge alone, for longer each time. Calls that fail together count as one.
    fn rest(&self, cause: &str, at_least: TimeDelta) -> JudgeFailure {
        let (mut health, now, cause) = (self.health(), clock::now(), self.blame(cause));
        let rest = health.rest.take().unwrap_or(JudgeBackoff {
            cause: String::new(),
            count: 0,
            until: now,
        });
        let (count, until) = match rest.until > now {
            true => (rest.count, rest.until),
            false => (rest.count + 1, now + COOLDOWNS.delay(rest.count)),
        };
        let until = until.max(now + at_least);
        health.rest = Some(JudgeBackoff {
            cause: cause.clone(),
            count,
            until,
        });
        JudgeFailure {
            cause,
            outage_until: Some(until),
        }
    }

    async fn call(&self, prompt: &Prompt, usage: &mut Usage) -> Result<String, CallFailure> {
        let answer = self.judge.ask(prompt).await;
        *usage += answer.usage;
        answer.text
    }

    fn start_cooldown(&self, failure: &CallFailure) -> JudgeFailure {
        self.rest(
            &failure.message,
            failure.retry_after.map(delta).unwrap_or_default(),
        )
    }

    pub async fn ask(
        &self,
        prompt: &Prompt,
        check: Check<'_>,
        usage: &mut Usage,
    ) -> Result<String, JudgeFailure> {
        self.ensure_ready(usage).await?;
        let fault = match self
            .call(prompt, usage)
            .await
            .map(|reply| check(&reply).map(|()| reply))
        {
            Ok(Ok(reply)) => {
                let mut health = self.health();
                (health.bad_replies, health.rest) = (
                    0,
                    health.rest.take().filter(|rest| rest.until > clock::now()),
                );
                return Ok(reply);
            }
            Err(failure) if failure.kind.is_outage() => return Err(self.start_cooldown(&failure)),
            Ok(Err(fault)) | Err(CallFailure { message: fault, .. }) => fault,
        };
        self.health().bad_replies += 1;
        if self.health().bad_replies >= MOST_BAD_REPLIES {
            self.rest(&fault, TimeDelta::zero());
        }
        Err(JudgeFailure {
            cause: self.blame(&fault),
            outage_until: None,
        })
    }

    /// Sees to it that the judge has passed its exam and is not resting.
    pub async fn ensure_ready(&self, usage: &mut Usage) -> Result<(), JudgeFailure> {
        let _room = self.exam_room.lock().await;
        self.availability()?;
        if self.exam.is_none() || self.health().exam.is_some() {
            return Ok(());
        }
        let exam = Exam::default();
        let papers = [
            (Role::Sweep, ExamPart::Sweep),
            (Role::Confirm, ExamPart::Confirmation),
        ];
        let papers: Vec<_> = papers
            .into_iter()
            .filter(|&(role, _)| self.has_role(role))
            .map(|(_, paper)| (paper, exam.prompt(paper)))
            .collect();
        let answers = join_all(papers.iter().map(|(_, prompt)| self.judge.ask(prompt))).await;
        answers.iter().for_each(|answer| *usage += answer.usage);
        let mut result = Ok(());
        for (&(paper, _), answer) in papers.iter().zip(answers) {
            match answer.text.map(|reply| exam.grade(paper, &reply)) {
                Ok(Ok(())) => {}
                Ok(Err(ExamFailure::Wrong(mistake))) => result = result.and(Err(mistake)),
                _ if result.is_err() => {}
                Ok(Err(ExamFailure::NoAnswer(fault))) => {
                    return Err(self.rest(&format!("in its exam, {fault}"), TimeDelta::zero()));
                }
                Err(failure) => return Err(self.start_cooldown(&failure)),
            }
        }
        self.health().exam = Some(result);
        self.availability()
    }
}
