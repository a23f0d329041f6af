//! Asks the judges within the day's budget, and stores their answers and their failures.

use foldhash::HashMap;
use futures_util::future::{BoxFuture, FutureExt, ready};

use super::{
    code::CodeInquiry,
    exams::merge_exam_results,
    in_flight::{Answer, InFlight, QuestionKind, QuestionResult},
};
use crate::{
    clock,
    gate::{FailedQuestion, NextQuestions, Question, QuestionDemand, TaskAnswer, Watermark},
    model::{Activity, ActivityKind, Event, EventKind, JudgeBackoff, TaskKey, text::counted},
    panel::{JudgeFailure, PanelReply},
    session::{Observed, Result, Session, Tx, require_trusted_scripts},
    store::setting,
};

const BUDGET_SPENT: &str = "the judges' budget for today is spent; \
    wait, or raise `daily_tokens` or `daily_usd` under [gate]";

pub(super) const BACKLOG_BUDGET_SPENT: &str = "the rest of the judges' budget for today is kept for launches; \
    wait, or raise `daily_tokens` or `daily_usd` under [gate]";
/// The share of the day's budget that may go to tasks which are neither starting nor running.
pub(super) const BACKLOG_SHARE: f64 = 0.75;

/// Which tasks the judges are wanted for.
#[derive(Default)]
pub struct JudgeDemand {
    /// The tasks that something is waiting for, each with the records that it must be checked
    /// against.
    pub urgent: HashMap<TaskKey, Watermark>,
    pub only_urgent: bool,
    /// Every other task is checked against the records up to this mark.
    pub catch_up: Option<Watermark>,
    /// Every task is compared with the code, and not only those that are about to start.
    pub reads_all_code: bool,
    /// How many questions may be in flight, besides urgent ones.
    pub questions: usize,
}

/// Returns the questions that are due, and counts them as in flight. Each is sent when it is
/// polled.
pub fn ask_judges(
    tx: &mut Observed,
    demand: &JudgeDemand,
    in_flight: &mut InFlight,
) -> Result<Vec<BoxFuture<'static, Answer>>> {
    if tx.policy().gate.panel.is_none()
        || require_trusted_scripts(tx).is_err()
        || tx.panel().is_left_to_daemon()
    {
        return Ok(Vec::new());
    }
    let backlog = tx.snapshot().judge_backoffs.backlog.as_ref();
    if backlog.is_some_and(|backoff| backoff.until <= tx.now()) {
        set_backlog_backoff(tx, None)?;
    }
    let within_limits = QuestionDemand {
        urgent: &demand.urgent,
        only_urgent: demand.only_urgent,
        catch_up: demand.catch_up,
        in_flight: &in_flight.tasks,
        questions: demand.questions.saturating_sub(in_flight.questions),
        tokens: tokens_left(tx, 1.0)?.saturating_sub(in_flight.reserved_tokens),
        backlog_tokens: tokens_left(tx, BACKLOG_SHARE)?.saturating_sub(in_flight.reserved_tokens),
    };
    let gate = tx.gate();
    let mut next = gate.next_questions(&within_limits, tx.now());
    let about_code =
        gate.code_questions(&within_limits, demand.reads_all_code, &mut next, tx.now());
    in_flight.tokens_due = next.tokens_due;
    if next.questions.is_empty() && about_code.is_empty() {
        // A question in flight may take less than was set aside for it.
        if !in_flight.is_judging() {
            note_spent_budget(tx, &next)?;
        }
        return Ok(Vec::new());
    }

    // The verdicts will count as covering the numbers of absent records, so such a record must get
    // a new number if it returns.
    tx.store().delete_absent_records()?;
    merge_exam_results(tx)?;
    in_flight.privacy.observe(tx.snapshot());
    let mut answers = Vec::new();
    for (question, reserved_tokens) in next.questions {
        let kind = if matches!(question, Question::Confirm(_)) {
            QuestionKind::Confirmation
        } else {
            QuestionKind::Sweep
        };
        let tasks = question.tasks();
        let panel = tx.panel().clone();
        let withdrawal = in_flight.privacy.withdrawal();
        let reply = async move {
            let may_send = || ready(!withdrawal.has_happened()).boxed();
            panel.ask(question, &may_send).await
        };
        answers.push(track(tx, kind, tasks, reserved_tokens, reply, in_flight));
    }
    for (question, reserved_tokens) in about_code {
        if let Some(inquiry) = CodeInquiry::new(tx, question, in_flight.privacy.withdrawal()) {
            let tasks = inquiry.tasks();
            let kind = QuestionKind::Code;
            let reply = inquiry.answer();
            answers.push(track(tx, kind, tasks, reserved_tokens, reply, in_flight));
        }
    }
    Ok(answers)
}

/// Has the tasks that the budget left out wait for the next day.
fn note_spent_budget(tx: &mut Tx, next: &NextQuestions) -> Result<()> {
    let until = clock::next_midnight(tx.now());
    let until_tomorrow = |cause: &str| JudgeBackoff {
        cause: cause.into(),
        count: 1,
        until,
    };
    if next.over_budget {
        set_outage(tx, Some(until_tomorrow(BUDGET_SPENT)))?;
    } else if next.is_backlog_over_budget {
        tx.log(Event::new(
            tx.now(),
            EventKind::Trouble,
            BACKLOG_BUDGET_SPENT,
        ))?;
        set_backlog_backoff(tx, Some(until_tomorrow(BACKLOG_BUDGET_SPENT)))?;
    }
    Ok(())
}

fn set_backlog_backoff(tx: &mut Tx, backoff: Option<JudgeBackoff>) -> Result<()> {
    let mut backoffs = tx.store().get(setting::JUDGE_BACKOFFS)?;
    backoffs.backlog = backoff;
    tx.save_judge_backoffs(backoffs)
}

/// Counts a question as in flight, and returns its answer as it will be stored.
fn track(
    session: &Session,
    kind: QuestionKind,
    tasks: Vec<TaskKey>,
    reserved_tokens: u64,
    reply: impl Future<Output = PanelReply> + Send + 'static,
    in_flight: &mut InFlight,
) -> BoxFuture<'static, Answer> {
    let asked_at = session.now();
    in_flight.add_question(&tasks, reserved_tokens);
    let withdrawal = in_flight.privacy.withdrawal();
    Box::pin(async move {
        let mut reply = reply.await;
        // A withdrawal is no failure, so the tasks are asked about again at once.
        if withdrawal.has_happened() {
            reply.failure = None;
        }
        Answer::Question(QuestionResult {
            kind,
            tasks,
            reserved_tokens,
            asked_at,
            reply,
        })
    })
}

/// What is left of this `share` of today's budget. Money is turned into tokens at the highest input
/// price.
pub(super) fn tokens_left(session: &Session, share: f64) -> Result<u64> {
    let used = session.store().usage_on(clock::day(session.now()))?;
    let limits = &session.config().gate;
    let prices = session
        .config()
        .judges()
        .filter_map(|judge| judge.input_price);
    let highest_price = prices.fold(f64::MIN_POSITIVE, f64::max);
    let affordable = match limits.daily_usd {
        Some(limit) => ((limit * share - used.cost_usd) / highest_price * 1e6) as u64,
        None => u64::MAX,
    };
    let allowed = (limits.daily_tokens as f64 * share) as u64;
    let unused = allowed.saturating_sub(used.tokens());
    Ok(unused.min(affordable))
}

/// Stores what came of a question, and what it cost.
pub(super) fn store_result(tx: &mut Tx, result: &QuestionResult) -> Result<()> {
    if result.reply.usage.calls > 0 {
        tx.store()
            .add_usage(clock::day(tx.now()), result.reply.usage)?;
    }
    for (record, note) in &result.reply.rule_notes {
        tx.store().save_rule_note(*record, note)?;
    }
    log_question(tx, result)?;
    merge_exam_results(tx)?;

    // If the clock has been set back since, the judges' cooldowns would last as long as the jump.
    if result.asked_at > tx.now() {
        tx.panel().end_cooldowns();
    }
    let outage = tx.panel().outage(tx.now());
    store_task_answers(tx, result, outage.as_ref())?;
    // An outage is logged once, when it begins.
    if let Some(failure) = &result.reply.failure
        && failure.outage_until.is_none()
    {
        tx.log(Event::new(tx.now(), EventKind::Trouble, &failure.cause))?;
    }
    set_outage(tx, outage)
}

/// Puts a question on the timeline, and in the event log if it was answered for any task.
fn log_question(tx: &Tx, result: &QuestionResult) -> Result<()> {
    let reply = &result.reply;
    let verb = match result.kind {
        QuestionKind::Sweep => "swept",
        QuestionKind::Confirmation => "confirmed",
        QuestionKind::Code => "read the code for",
    };
    let answered = count_verdicts(reply);
    let tasks = counted(result.tasks.len(), "task");
    let calls = counted(reply.usage.calls as usize, "call");
    let tokens = reply.usage.tokens();
    let message = format!("{verb} {answered} of {tasks} in {calls}, {tokens} tokens");

    let failure = match &reply.failure {
        Some(failure) => Some(failure.cause.as_str()),
        None => reply
            .answered
            .iter()
            .find_map(|answer| answer.fault.as_deref()),
    };
    let has_called = reply.usage.calls > 0;
    if has_called || failure.is_some() {
        let span = (result.asked_at, tx.now());
        let activity = Activity {
            cost_usd: Some(reply.usage.cost_usd).filter(|&cost| cost > 0.0),
            ..Activity::new(ActivityKind::Gate, &message, span, failure)
        };
        tx.store().insert_activity(&activity)?;
    }
    if has_called && answered > 0 {
        tx.log(Event::new(tx.now(), EventKind::Gate, message))?;
    }
    Ok(())
}

/// Stores each task's verdict, or else how long it waits before it is asked about again.
fn store_task_answers(
    tx: &Tx,
    result: &QuestionResult,
    outage: Option<&JudgeBackoff>,
) -> Result<()> {
    let reply = &result.reply;
    let has_other_answers = count_verdicts(reply) > 0;
    let mut backoffs = tx.store().get(setting::JUDGE_BACKOFFS)?;
    for answer in &reply.answered {
        if let Some(verdict_cache) = &answer.verdict_cache {
            tx.store().save_verdict_cache(answer.task, verdict_cache)?;
        }
        let last_backoff = backoffs.tasks.remove(&answer.task);
        let Some(failure) = failure_for(answer, reply) else {
            continue;
        };
        let question = FailedQuestion {
            cause: failure.cause,
            asked_at: result.asked_at,
            outage_until: failure.outage_until,
            has_other_answers,
            is_panel_down: outage.is_some(),
        };
        let earlier_failures = last_backoff.map_or(0, |backoff| backoff.count);
        if let Some(backoff) = question.backoff(earlier_failures, tx.now()) {
            backoffs.tasks.insert(answer.task, backoff);
        }
    }
    Ok(tx.store().set(setting::JUDGE_BACKOFFS, &backoffs)?)
}

/// Why one task got no usable answer, if it got none.
fn failure_for(answer: &TaskAnswer, reply: &PanelReply) -> Option<JudgeFailure> {
    if let Some(fault) = &answer.fault {
        return Some(JudgeFailure {
            cause: format!("the judge failed: {fault}"),
            outage_until: None,
        });
    }
    if answer.verdict_cache.is_some() {
        return None;
    }
    reply.failure.clone()
}

fn count_verdicts(reply: &PanelReply) -> usize {
    let answers = reply.answered.iter();
    answers
        .filter(|answer| answer.verdict_cache.is_some())
        .count()
}

/// Stores that no judge can be asked, or that one can again, and logs it if that is a change.
fn set_outage(tx: &mut Tx, outage: Option<JudgeBackoff>) -> Result<()> {
    let mut backoffs = tx.store().get(setting::JUDGE_BACKOFFS)?;
    match (&backoffs.all, &outage) {
        (None, Some(outage)) => tx.log(Event::new(tx.now(), EventKind::Trouble, &outage.cause))?,
        (Some(_), None) => tx.log(Event::new(
            tx.now(),
            EventKind::Gate,
            "the judges answer again",
        ))?,
        _ => {}
    }
    backoffs.all = outage;
    tx.save_judge_backoffs(backoffs)
}
