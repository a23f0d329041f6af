//! Asks the judges within the day's budget, and remembers their answers and their failures.

use chrono::TimeDelta;
use foldhash::HashMap;
use futures_util::future::BoxFuture;

use super::{Asked, Finished};
use crate::{
    clock,
    gate::{Demand, Mark, Question},
    model::{Chore, ChoreKind, Event, EventKind, Setback, Setbacks, TaskKey, Time, text::counted},
    panel::{Heard, Unheard},
    session::{Observed, Result, Session, Tx, require_trusted_scripts},
    store::setting,
};

/// A reply that went wrong in less than this is asked for once more at once.
const QUICK: TimeDelta = TimeDelta::seconds(3);
const FIRST_WAIT: TimeDelta = TimeDelta::minutes(1);
const LONGEST_WAIT: TimeDelta = TimeDelta::hours(6);

/// Which tasks the judges are wanted for.
#[derive(Default)]
pub struct Interest {
    pub urgent: HashMap<TaskKey, Mark>,
    pub only_urgent: bool,
    pub catch_up: Option<Mark>,
    /// How many questions may be in flight, besides urgent ones.
    pub questions: usize,
}

/// Forgets why the judges last failed, so that they are tried again at once.
pub fn clear_setbacks(session: &mut Session) -> Result<()> {
    session.write(|tx| Ok(tx.store().set(setting::SETBACKS, &Setbacks::default())?))
}

/// The questions that are due.
pub fn ask_judges(
    tx: &mut Observed,
    interest: &Interest,
    asked: &mut Asked,
) -> Result<Vec<BoxFuture<'static, Finished>>> {
    if tx.policy().gate.panel.is_none() || require_trusted_scripts(tx).is_err() || tx.jury().is_left_to_daemon() {
        return Ok(Vec::new());
    }
    let demand = Demand {
        urgent: &interest.urgent,
        only_urgent: interest.only_urgent,
        catch_up: interest.catch_up,
        in_flight: &asked.tasks,
        questions: interest.questions.saturating_sub(asked.questions),
        tokens: tokens_left(tx)?.saturating_sub(asked.reserved_tokens),
    };
    let agenda = tx.gate().agenda(&demand, tx.now());
    asked.tokens_due = agenda.tokens_due;
    if agenda.questions.is_empty() {
        if agenda.over_budget && !asked.is_judging() {
            let cause =
                "the judges' budget for today is spent; wait, or raise `daily_tokens` or `daily_usd` under [gate]";
            let until = clock::next_midnight(tx.now());
            set_outage(tx, Some(Setback { cause: cause.into(), count: 1, until }))?;
        }
        return Ok(Vec::new());
    }
    // The judges will pass over the numbers of absent records, so one that returns must be new.
    tx.store().delete_absent_records()?;
    exchange_exams(tx)?;
    let ask = |(question, reserved_tokens): (Question, u64)| -> BoxFuture<'static, Finished> {
        let (jury, tasks, began) = (tx.jury().clone(), question.tasks(), tx.now());
        let kind = if matches!(question, Question::Confirm(_)) { "confirmed" } else { "swept" };
        asked.tasks.extend(&tasks);
        (asked.questions, asked.reserved_tokens) = (asked.questions + 1, asked.reserved_tokens + reserved_tokens);
        Box::pin(
            async move { Finished::Question { kind, tasks, reserved_tokens, began, heard: jury.hear(question).await } },
        )
    };
    Ok(agenda.questions.into_iter().map(ask).collect())
}

/// What is left of today's budget, with money counted at the dearest input price.
fn tokens_left(session: &Session) -> Result<u64> {
    let (used, gate) = (session.store().usage_on(clock::day(session.now()))?, &session.config().gate);
    let dearest = session.config().judges().filter_map(|judge| judge.input_price).fold(f64::MIN_POSITIVE, f64::max);
    let affordable = gate.daily_usd.map_or(u64::MAX, |limit| ((limit - used.cost_usd) / dearest * 1e6) as u64);
    Ok(gate.daily_tokens.saturating_sub(used.tokens()).min(affordable))
}

/// Stores what came of a question of this `kind` about some `tasks`, and what it cost.
pub(super) fn remember_question(tx: &mut Tx, kind: &str, tasks: &[TaskKey], began: Time, heard: &Heard) -> Result<()> {
    if heard.usage.calls > 0 {
        tx.store().add_usage(clock::day(tx.now()), heard.usage)?;
    }
    let answered = heard.answered.iter().filter(|answered| answered.memory.is_some()).count();
    let (calls, tokens) = (counted(heard.usage.calls as usize, "call"), heard.usage.tokens());
    let message = format!("{kind} {answered} of {} in {calls}, {tokens} tokens", counted(tasks.len(), "task"));
    let fault = heard.answered.iter().find_map(|answered| answered.fault.as_deref());
    let failure = heard.failure.as_ref().map(|failure| &*failure.cause).or(fault);
    if heard.usage.calls > 0 || failure.is_some() {
        let chore = Chore::new(ChoreKind::Gate, &message, (began, tx.now()), failure);
        let cost_usd = Some(heard.usage.cost_usd).filter(|&cost| cost > 0.0);
        tx.store().insert_chore(&Chore { cost_usd, ..chore })?;
    }
    if heard.usage.calls > 0 && answered > 0 {
        tx.log(Event::new(tx.now(), EventKind::Gate, message))?;
    }
    remember_answers(tx, heard, began)
}

fn remember_answers(tx: &mut Tx, heard: &Heard, began: Time) -> Result<()> {
    exchange_exams(tx)?;
    // The rests of an answer from before the clock was set back would last for as long as the jump.
    let is_from_before = began > tx.now();
    if is_from_before {
        tx.jury().end_rests();
    }
    let outage = tx.jury().outage(tx.now());
    let mut setbacks = tx.store().get(setting::SETBACKS)?;
    let some_answered = heard.answered.iter().any(|answered| answered.memory.is_some());
    for answered in &heard.answered {
        if let Some(memory) = &answered.memory {
            tx.store().save_memory(answered.task, memory)?;
        }
        let count = setbacks.tasks.remove(&answered.task).map_or(0, |setback| setback.count);
        let (cause, outage_until) = match (&answered.fault, &heard.failure) {
            (Some(fault), _) => (format!("the judge failed: {fault}"), None),
            (None, Some(failure)) if answered.memory.is_none() => (failure.cause.clone(), failure.outage_until),
            (None, _) => continue,
        };
        let wait = match count {
            0 if some_answered || tx.now() - began < QUICK => TimeDelta::zero(),
            _ => (FIRST_WAIT * (1 << (2 * count.saturating_sub(1).min(8)))).min(LONGEST_WAIT),
        };
        let setback = match outage_until.filter(|_| !is_from_before) {
            Some(_) if outage.is_some() => continue,
            Some(until) => Setback { cause, count, until },
            None => Setback { cause, count: count + 1, until: tx.now() + wait },
        };
        setbacks.tasks.insert(answered.task, setback);
    }
    if let Some(Unheard { cause, outage_until: None }) = &heard.failure {
        tx.log(Event::new(tx.now(), EventKind::Trouble, cause))?;
    }
    tx.store().set(setting::SETBACKS, &setbacks)?;
    set_outage(tx, outage)
}

/// Records that no judge can be asked, or that one can again. Each episode is logged once.
fn set_outage(tx: &mut Tx, outage: Option<Setback>) -> Result<()> {
    let mut setbacks = tx.store().get(setting::SETBACKS)?;
    match (&setbacks.all, &outage) {
        (None, Some(outage)) => tx.log(Event::new(tx.now(), EventKind::Trouble, &outage.cause))?,
        (Some(_), None) => tx.log(Event::new(tx.now(), EventKind::Gate, "the judges answer again"))?,
        _ => {}
    }
    setbacks.all = outage;
    tx.save_setbacks(setbacks)
}

/// Tells the jury the exam results that are on file, and files those that it has.
pub fn exchange_exams(tx: &Tx) -> Result<()> {
    let mut exams = tx.store().get(setting::EXAMS)?;
    tx.jury().exchange_exams(&mut exams);
    Ok(tx.store().set(setting::EXAMS, &exams)?)
}

/// Has every judge sit its exam again. Gives, for each, why it did not pass.
pub async fn examine_judges(session: &mut Session) -> Result<Vec<Option<String>>> {
    let (results, causes, usage) = session.jury().examine_afresh().await;
    session.write(|tx| {
        let mut exams = tx.store().get(setting::EXAMS)?;
        exams.extend(results);
        tx.store().set(setting::EXAMS, &exams)?;
        Ok(tx.store().add_usage(clock::day(tx.now()), usage)?)
    })?;
    clear_setbacks(session)?;
    Ok(causes)
}
