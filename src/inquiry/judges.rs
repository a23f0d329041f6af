//! Asks the judges within the day's budget, and remembers their answers and their failures.

use foldhash::HashMap;
use futures_util::future::BoxFuture;

use super::{Answer, InFlight};
use crate::{
    clock,
    gate::{FailedQuestion, Question, QuestionDemand, Watermark},
    model::{
        Activity, ActivityKind, Event, EventKind, JudgeBackoff, JudgeBackoffs, TaskKey, Time,
        text::counted,
    },
    panel::{JudgeFailure, PanelReply},
    session::{Observed, Result, Session, Tx, require_trusted_scripts},
    store::setting,
};

/// Which tasks the judges are wanted for.
#[derive(Default)]
pub struct JudgeDemand {
    pub urgent: HashMap<TaskKey, Watermark>,
    pub only_urgent: bool,
    pub catch_up: Option<Watermark>,
    /// How many questions may be in flight, besides urgent ones.
    pub questions: usize,
}

/// Forgets why the judges last failed, so that they are tried again at once.
pub fn clear_judge_backoffs(session: &mut Session) -> Result<()> {
    session.write(|tx| {
        Ok(tx
            .store()
            .set(setting::JUDGE_BACKOFFS, &JudgeBackoffs::default())?)
    })
}

/// The questions that are due.
pub fn ask_judges(
    tx: &mut Observed,
    judge_demand: &JudgeDemand,
    in_flight: &mut InFlight,
) -> Result<Vec<BoxFuture<'static, Answer>>> {
    if tx.policy().gate.panel.is_none()
        || require_trusted_scripts(tx).is_err()
        || tx.panel().is_left_to_daemon()
    {
        return Ok(Vec::new());
    }
    let demand = QuestionDemand {
        urgent: &judge_demand.urgent,
        only_urgent: judge_demand.only_urgent,
        catch_up: judge_demand.catch_up,
        in_flight: &in_flight.tasks,
        questions: judge_demand.questions.saturating_sub(in_flight.questions),
        tokens: tokens_left(tx)?.saturating_sub(in_flight.reserved_tokens),
    };
    let next_questions = tx.gate().next_questions(&demand, tx.now());
    in_flight.tokens_due = next_questions.tokens_due;
    if next_questions.questions.is_empty() {
        if next_questions.over_budget && !in_flight.is_judging() {
            let cause = "the judges' budget for today is spent; wait, or raise `daily_tokens` or `daily_usd` under [gate]";
            let until = clock::next_midnight(tx.now());
            set_outage(
                tx,
                Some(JudgeBackoff {
                    cause: cause.into(),
                    count: 1,
                    until,
                }),
            )?;
        }
        return Ok(Vec::new());
    }
    // The judges will pass over the numbers of absent records, so one that returns must be new.
    tx.store().delete_absent_records()?;
    merge_exam_results(tx)?;
    let ask = |(question, reserved_tokens): (Question, u64)| -> BoxFuture<'static, Answer> {
        let (panel, tasks, began) = (tx.panel().clone(), question.tasks(), tx.now());
        let kind = if matches!(question, Question::Confirm(_)) {
            "confirmed"
        } else {
            "swept"
        };
        in_flight.tasks.extend(&tasks);
        (in_flight.questions, in_flight.reserved_tokens) = (
            in_flight.questions + 1,
            in_flight.reserved_tokens + reserved_tokens,
        );
        Box::pin(async move {
            Answer::Question {
                kind,
                tasks,
                reserved_tokens,
                began,
                reply: panel.ask(question).await,
            }
        })
    };
    Ok(next_questions.questions.into_iter().map(ask).collect())
}

/// What is left of today's budget, with money counted at the dearest input price.
fn tokens_left(session: &Session) -> Result<u64> {
    let (used, gate) = (
        session.store().usage_on(clock::day(session.now()))?,
        &session.config().gate,
    );
    let dearest = session
        .config()
        .judges()
        .filter_map(|judge| judge.input_price)
        .fold(f64::MIN_POSITIVE, f64::max);
    let affordable = gate.daily_usd.map_or(u64::MAX, |limit| {
        ((limit - used.cost_usd) / dearest * 1e6) as u64
    });
    Ok(gate
        .daily_tokens
        .saturating_sub(used.tokens())
        .min(affordable))
}

/// Stores what came of a question of this `kind` about some `tasks`, and what it cost.
pub(super) fn remember_question(
    tx: &mut Tx,
    kind: &str,
    tasks: &[TaskKey],
    began: Time,
    reply: &PanelReply,
) -> Result<()> {
    if reply.usage.calls > 0 {
        tx.store().add_usage(clock::day(tx.now()), reply.usage)?;
    }
    let answered = reply
        .answered
        .iter()
        .filter(|answered| answered.verdict_cache.is_some())
        .count();
    let (calls, tokens) = (
        counted(reply.usage.calls as usize, "call"),
        reply.usage.tokens(),
    );
    let message = format!(
        "{kind} {answered} of {} in {calls}, {tokens} tokens",
        counted(tasks.len(), "task")
    );
    let fault = reply
        .answered
        .iter()
        .find_map(|answered| answered.fault.as_deref());
    let failure = reply
        .failure
        .as_ref()
        .map(|failure| &*failure.cause)
        .or(fault);
    if reply.usage.calls > 0 || failure.is_some() {
        let activity = Activity::new(ActivityKind::Gate, &message, (began, tx.now()), failure);
        let cost_usd = Some(reply.usage.cost_usd).filter(|&cost| cost > 0.0);
        tx.store().insert_activity(&Activity {
            cost_usd,
            ..activity
        })?;
    }
    if reply.usage.calls > 0 && answered > 0 {
        tx.log(Event::new(tx.now(), EventKind::Gate, message))?;
    }
    remember_answers(tx, reply, began)
}

fn remember_answers(tx: &mut Tx, reply: &PanelReply, began: Time) -> Result<()> {
    merge_exam_results(tx)?;
    // The rests of an answer from before the clock was set back would last for as long as the jump.
    let is_from_before = began > tx.now();
    if is_from_before {
        tx.panel().end_cooldowns();
    }
    let outage = tx.panel().outage(tx.now());
    let mut judge_backoffs = tx.store().get(setting::JUDGE_BACKOFFS)?;
    let some_answered = reply
        .answered
        .iter()
        .any(|answered| answered.verdict_cache.is_some());
    for answered in &reply.answered {
        if let Some(verdict_cache) = &answered.verdict_cache {
            tx.store()
                .save_verdict_cache(answered.task, verdict_cache)?;
        }
        let count = judge_backoffs
            .tasks
            .remove(&answered.task)
            .map_or(0, |backoff| backoff.count);
        let (cause, outage_until) = match (&answered.fault, &reply.failure) {
            (Some(fault), _) => (format!("the judge failed: {fault}"), None),
            (None, Some(failure)) if answered.verdict_cache.is_none() => {
                (failure.cause.clone(), failure.outage_until)
            }
            (None, _) => continue,
        };
        let question = FailedQuestion {
            cause,
            asked_at: began,
            outage_until,
            has_other_answers: some_answered,
            is_panel_down: outage.is_some(),
        };
        if let Some(backoff) = question.backoff(count, tx.now()) {
            judge_backoffs.tasks.insert(answered.task, backoff);
        }
    }
    if let Some(JudgeFailure {
        cause,
        outage_until: None,
    }) = &reply.failure
    {
        tx.log(Event::new(tx.now(), EventKind::Trouble, cause))?;
    }
    tx.store().set(setting::JUDGE_BACKOFFS, &judge_backoffs)?;
    set_outage(tx, outage)
}

/// Records that no judge can be asked, or that one can again. Each episode is logged once.
fn set_outage(tx: &mut Tx, outage: Option<JudgeBackoff>) -> Result<()> {
    let mut judge_backoffs = tx.store().get(setting::JUDGE_BACKOFFS)?;
    match (&judge_backoffs.all, &outage) {
        (None, Some(outage)) => tx.log(Event::new(tx.now(), EventKind::Trouble, &outage.cause))?,
        (Some(_), None) => tx.log(Event::new(
            tx.now(),
            EventKind::Gate,
            "the judges answer again",
        ))?,
        _ => {}
    }
    judge_backoffs.all = outage;
    tx.save_judge_backoffs(judge_backoffs)
}

/// Tells the panel the exam results that are on file, and files those that it has.
pub fn merge_exam_results(tx: &Tx) -> Result<()> {
    let mut exams = tx.store().get(setting::EXAMS)?;
    tx.panel().merge_exam_results(&mut exams);
    Ok(tx.store().set(setting::EXAMS, &exams)?)
}

/// Has every judge sit its exam again. Gives, for each, why it did not pass.
pub async fn examine_judges(session: &mut Session) -> Result<Vec<Option<String>>> {
    let (results, causes, usage) = session.panel().examine_afresh().await;
    session.write(|tx| {
        let mut exams = tx.store().get(setting::EXAMS)?;
        exams.extend(results);
        tx.store().set(setting::EXAMS, &exams)?;
        Ok(tx.store().add_usage(clock::day(tx.now()), usage)?)
    })?;
    clear_judge_backoffs(session)?;
    Ok(causes)
}
