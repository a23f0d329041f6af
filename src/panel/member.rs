//! A configured judge, with its exam result and its cooldown after failures.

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
    judge::{CallFailure, CallFailureKind, Judge, MaySend},
    model::{Backoff, Digest, JudgeBackoff, Prompt, Time, Usage, secrets::redact},
};

/// A judge whose replies are useless this many times in a row is left alone for a while.
const MOST_BAD_REPLIES: u32 = 3;
const COOLDOWNS: Backoff = Backoff::doubling(TimeDelta::seconds(30), TimeDelta::minutes(30));
/// How long a judge that failed its exam is ruled out, which in effect is until it is examined
/// again.
const AFTER_FAILED_EXAM: TimeDelta = TimeDelta::days(365);

/// Each exam that has been taken, with a pass or the mistake that was made.
pub type Exams = BTreeMap<Digest, Result<(), String>>;

/// A judge, with how it has been doing.
pub(super) struct PanelMember {
    pub judge: Judge,
    role: Role,
    /// Names its model and the prompt version.
    pub identity: Digest,
    /// The key under which its exam result is stored. There is none if the config skips the exam.
    exam_key: Option<Digest>,
    /// Held during the exam, so that calls which come together cause only one.
    exam_lock: tokio::sync::Mutex<()>,
    health: Mutex<JudgeHealth>,
}

/// How a judge has been doing.
#[derive(Default)]
struct JudgeHealth {
    exam: Option<Result<(), String>>,
    /// How many replies in a row have been useless.
    bad_replies: u32,
    /// Its latest cooldown. One that has ended is kept until a good reply, so that the next is
    /// longer.
    cooldown: Option<JudgeBackoff>,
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
        let examined = [identity, gate::prompt_wording()].map(Digest::to_bytes);
        let exam_key = settings
            .exam
            .then(|| Digest::of([examined.as_flattened(), &[settings.role as u8]]));
        Self {
            judge,
            role: settings.role,
            identity,
            exam_key,
            exam_lock: Default::default(),
            health: Default::default(),
        }
    }

    /// There is no result before the exam is taken. A judge that needs no exam has passed.
    pub fn exam_result(&self) -> Option<Result<(), String>> {
        if self.exam_key.is_some() {
            self.health().exam.clone()
        } else {
            Some(Ok(()))
        }
    }

    /// Takes over the stored result, or else adds its own to those that are stored.
    pub fn merge_exam_result(&self, stored: &mut Exams) {
        let Some(key) = self.exam_key else {
            return;
        };
        let mut health = self.health();
        if let Some(result) = stored.get(&key) {
            health.exam = Some(result.clone());
        } else if let Some(result) = &health.exam {
            stored.insert(key, result.clone());
        }
    }

    pub fn end_cooldown(&self) {
        self.health().cooldown = None;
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

    fn describe_failure(&self, cause: &str) -> String {
        format!(
            "the judge `{}` failed: {}",
            self.judge.name(),
            redact(cause)
        )
    }

    /// Why the judge may not be asked now, and until when.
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
                until: now + AFTER_FAILED_EXAM,
            });
        }
        health
            .cooldown
            .clone()
            .filter(|cooldown| cooldown.until > now)
    }

    fn require_available(&self) -> Result<(), JudgeFailure> {
        match self.backoff(clock::now()) {
            None => Ok(()),
            Some(backoff) => Err(JudgeFailure {
                cause: backoff.cause,
                outage_until: Some(backoff.until),
            }),
        }
    }

    /// Leaves the judge alone, for longer each time. Calls that fail together count as one.
    fn start_cooldown(&self, cause: &str, at_least: TimeDelta) -> JudgeFailure {
        let now = clock::now();
        let mut health = self.health();
        let mut cooldown = health.cooldown.take().unwrap_or(JudgeBackoff {
            cause: String::new(),
            count: 0,
            until: now,
        });
        if cooldown.until <= now {
            cooldown.until = now + COOLDOWNS.delay(cooldown.count);
            cooldown.count += 1;
        }
        cooldown.until = cooldown.until.max(now + at_least);
        cooldown.cause = self.describe_failure(cause);

        let failure = JudgeFailure {
            cause: cooldown.cause.clone(),
            outage_until: Some(cooldown.until),
        };
        health.cooldown = Some(cooldown);
        failure
    }

    fn note_failed_call(&self, failure: &CallFailure) -> JudgeFailure {
        let at_least = failure.retry_after.map(delta).unwrap_or_default();
        self.start_cooldown(&failure.message, at_least)
    }

    fn note_bad_reply(&self, fault: &str) -> JudgeFailure {
        self.health().bad_replies += 1;
        if self.health().bad_replies >= MOST_BAD_REPLIES {
            self.start_cooldown(fault, TimeDelta::zero());
        }
        JudgeFailure {
            cause: self.describe_failure(fault),
            outage_until: None,
        }
    }

    fn note_good_reply(&self) {
        let mut health = self.health();
        health.bad_replies = 0;
        // A cooldown that another call has started meanwhile still holds.
        health
            .cooldown
            .take_if(|cooldown| cooldown.until <= clock::now());
    }

    /// Returns a reply that passes `check`. What the calls cost is added to `usage` either way.
    pub async fn ask(
        &self,
        prompt: &Prompt,
        check: Check<'_>,
        may_send: MaySend<'_>,
        usage: &mut Usage,
    ) -> Result<String, JudgeFailure> {
        self.ensure_ready(usage).await?;
        let reply = self.judge.ask_if(prompt, Some(may_send)).await;
        *usage += reply.usage;
        let text = match reply.text {
            Ok(text) => text,
            // That is no fault of the judge's.
            Err(failure) if failure.kind == CallFailureKind::Withdrawn => {
                return Err(JudgeFailure {
                    cause: failure.message,
                    outage_until: None,
                });
            }
            Err(failure) if failure.kind.is_outage() => return Err(self.note_failed_call(&failure)),
            Err(failure) => return Err(self.note_bad_reply(&failure.message)),
        };
        if let Err(fault) = check(&text) {
            return Err(self.note_bad_reply(&fault));
        }
        self.note_good_reply();
        Ok(text)
    }

    /// Succeeds if the judge has passed its exam, which it takes now if need be, and has no
    /// cooldown.
    pub async fn ensure_ready(&self, usage: &mut Usage) -> Result<(), JudgeFailure> {
        let _guard = self.exam_lock.lock().await;
        self.require_available()?;
        if self.exam_result().is_some() {
            return Ok(());
        }
        self.take_exam(usage).await?;
        self.require_available()
    }

    /// Notes a pass or a mistake. It fails, and notes no result, if the judge gave no answer to
    /// grade.
    async fn take_exam(&self, usage: &mut Usage) -> Result<(), JudgeFailure> {
        let mut parts = Vec::new();
        if self.has_role(Role::Sweep) {
            parts.push(ExamPart::Sweep);
        }
        if self.has_role(Role::Confirm) {
            parts.push(ExamPart::Confirmation);
        }
        let exam = Exam::default();
        let prompts: Vec<_> = parts.iter().map(|&part| exam.prompt(part)).collect();
        let replies = join_all(prompts.iter().map(|prompt| self.judge.ask(prompt))).await;
        for reply in &replies {
            *usage += reply.usage;
        }

        let mut result = Ok(());
        for (part, reply) in parts.into_iter().zip(replies) {
            let text = reply
                .text
                .map_err(|failure| self.note_failed_call(&failure))?;
            match exam.grade(part, &text) {
                Ok(()) => {}
                Err(ExamFailure::Wrong(mistake)) => {
                    result = Err(mistake);
                    break;
                }
                Err(ExamFailure::NoAnswer(fault)) => {
                    let cause = format!("in its exam, {fault}");
                    return Err(self.start_cooldown(&cause, TimeDelta::zero()));
                }
            }
        }
        self.health().exam = Some(result);
        Ok(())
    }
}
