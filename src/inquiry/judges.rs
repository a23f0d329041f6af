//! Asks judges and probes without blocking the loop, within the day's budget, and remembers what they say.

use chrono::TimeDelta;
use foldhash::{HashMap, HashSet};
use futures_util::future::BoxFuture;

use super::{Result, Session, jury::Heard, seat::Unheard};
use crate::{
    clock,
    gate::{Demand, Mark, Question},
    model::{
        Chore, ChoreKind, Digest, Event, EventKind, Reading, Setback, Setbacks, TaskKey, Time, Usage, text::counted,
    },
    probe,
    store::setting,
};

/// A reply that went wrong in less than this is asked for once more at once.
const QUICK: TimeDelta = TimeDelta::seconds(3);
const FIRST_WAIT: TimeDelta = TimeDelta::minutes(1);
const LONGEST_WAIT: TimeDelta = TimeDelta::hours(6);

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

/// Which tasks the judges are wanted for.
#[derive(Default)]
pub struct Interest {
    pub urgent: HashMap<TaskKey, Mark>,
    pub only_urgent: bool,
    pub catch_up: Option<Mark>,
    /// How many questions may be in flight, besides urgent ones.
    pub questions: usize,
}

/// An answer that has yet to be remembered.
#[derive(Debug)]
pub enum Finished {
    Question { kind: &'static str, tasks: Vec<TaskKey>, reserved_tokens: u64, began: Time, heard: Heard },
    Probe { name: String, probe: Digest, asked: Time, answer: std::result::Result<bool, String> },
}

impl Session {
    /// Forgets why the judges last failed, so that they are tried again at once.
    pub fn clear_setbacks(&mut self) -> Result<()> {
        self.transact(|session| Ok(session.store.set(setting::SETBACKS, &Setbacks::default())?))
    }

    /// The same for one task. It must be called in a transaction.
    pub fn clear_setback(&self, task: TaskKey) -> Result<()> {
        Ok(self.store.update(setting::SETBACKS, |setbacks| _ = setbacks.tasks.remove(&task))?)
    }

    /// The questions that are due. It must be called in the transaction that observed the snapshot.
    pub fn ask_judges(&mut self, interest: &Interest, asked: &mut Asked) -> Result<Vec<BoxFuture<'static, Finished>>> {
        if self.policy.gate.panel.is_none() || self.require_trusted_scripts().is_err() || self.jury.is_left_to_daemon()
        {
            return Ok(Vec::new());
        }
        let demand = Demand {
            urgent: &interest.urgent,
            only_urgent: interest.only_urgent,
            catch_up: interest.catch_up,
            in_flight: &asked.tasks,
            questions: interest.questions.saturating_sub(asked.questions),
            tokens: self.tokens_left()?.saturating_sub(asked.reserved_tokens),
        };
        let agenda = self.gate().agenda(&demand, self.now);
        asked.tokens_due = agenda.tokens_due;
        if agenda.questions.is_empty() {
            if agenda.over_budget && !asked.is_judging() {
                let cause =
                    "the judges' budget for today is spent; wait, or raise `daily_tokens` or `daily_usd` under [gate]";
                self.set_outage(Some(Setback {
                    cause: cause.into(),
                    count: 1,
                    until: clock::next_midnight(self.now),
                }))?;
            }
            return Ok(Vec::new());
        }
        // The judges will pass over the numbers of absent records, so one that returns must be new.
        self.store.delete_absent_records()?;
        self.exchange_exams()?;
        let ask = |(question, reserved_tokens): (Question, u64)| -> BoxFuture<'static, Finished> {
            let (jury, tasks, began) = (self.jury.clone(), question.tasks(), self.now);
            let kind = if matches!(question, Question::Confirm(_)) { "confirmed" } else { "swept" };
            asked.tasks.extend(&tasks);
            (asked.questions, asked.reserved_tokens) = (asked.questions + 1, asked.reserved_tokens + reserved_tokens);
            Box::pin(async move {
                Finished::Question { kind, tasks, reserved_tokens, began, heard: jury.hear(question).await }
            })
        };
        Ok(agenda.questions.into_iter().map(ask).collect())
    }

    /// What is left of today's budget, with money counted at the dearest input price.
    fn tokens_left(&self) -> Result<u64> {
        let (used, gate) = (self.store.usage_on(clock::day(self.now))?, &self.config.gate);
        let dearest = self.config.judges().filter_map(|judge| judge.input_price).fold(f64::MIN_POSITIVE, f64::max);
        let affordable = gate.daily_usd.map_or(u64::MAX, |limit| ((limit - used.cost_usd) / dearest * 1e6) as u64);
        Ok(gate.daily_tokens.saturating_sub(used.tokens()).min(affordable))
    }

    /// Runs every probe, for a command that has yet to look at the workspace.
    pub fn ask_probes(&mut self, asked: &mut Asked) -> Result<Vec<BoxFuture<'static, Finished>>> {
        if self.config.probes().next().is_some() {
            self.look(|_| Ok(()))?;
        }
        Ok(self.config.probes().filter_map(|probe| self.ask_probe(&probe.name, asked)).collect())
    }

    /// Runs a probe, unless it is running or its script may be someone else's.
    pub fn ask_probe(&self, name: &str, asked: &mut Asked) -> Option<BoxFuture<'static, Finished>> {
        self.require_trusted_scripts().ok()?;
        let probe = self.config.probes().find(|probe| probe.name == name)?.clone();
        let workspace = asked.probes.insert(probe.name.clone()).then(|| self.paths.root.clone())?;
        Some(Box::pin(async move {
            let asked = clock::now();
            let answer = probe::ask(&probe, &workspace).await;
            Finished::Probe { probe: probe::digest(&probe), name: probe.name, asked, answer }
        }))
    }

    /// Remembers an answer. It must be called in a transaction.
    pub fn remember(&mut self, finished: &Finished) -> Result<()> {
        match finished {
            Finished::Question { kind, tasks, began, heard, .. } => {
                if heard.usage.calls > 0 {
                    self.store.add_usage(clock::day(self.now), heard.usage)?;
                }
                let answered = heard.answered.iter().filter(|answered| answered.memory.is_some()).count();
                let (calls, tokens) = (counted(heard.usage.calls as usize, "call"), heard.usage.tokens());
                let message =
                    format!("{kind} {answered} of {} in {calls}, {tokens} tokens", counted(tasks.len(), "task"));
                let fault = heard.answered.iter().find_map(|answered| answered.fault.as_deref());
                let failure = heard.failure.as_ref().map(|failure| &*failure.cause).or(fault);
                if heard.usage.calls > 0 || failure.is_some() {
                    let chore = Chore::new(ChoreKind::Gate, &message, (*began, self.now), failure);
                    let cost_usd = Some(heard.usage.cost_usd).filter(|&cost| cost > 0.0);
                    self.store.insert_chore(&Chore { cost_usd, ..chore })?;
                }
                if heard.usage.calls > 0 && answered > 0 {
                    self.log(Event::new(self.now, EventKind::Gate, message))?;
                }
                self.remember_answers(heard, *began)
            }
            // The clock has been set back since, and the answer would pass for fresh until it caught up.
            Finished::Probe { asked, .. } if *asked > self.now => Ok(()),
            Finished::Probe { name, probe, asked, answer } => {
                let mut readings = self.store.get(setting::READINGS)?;
                let unchanged = readings
                    .get(name)
                    .filter(|last| last.probe == *probe && last.answer.as_ref().ok() == answer.as_ref().ok());
                let since = unchanged.map(|last| last.since);
                readings.insert(
                    name.clone(),
                    Reading { probe: *probe, answer: answer.clone(), asked: *asked, since: since.unwrap_or(*asked) },
                );
                self.store.set(setting::READINGS, &readings)?;
                let said = match answer {
                    _ if since.is_some() => return Ok(()),
                    Ok(yes) => format!("says {}", if *yes { "yes" } else { "no" }),
                    Err(cause) => format!("could not tell: {cause}"),
                };
                let (message, failure) = (format!("`{name}` {said}"), answer.as_ref().err().map(String::as_str));
                self.store.insert_chore(&Chore::new(ChoreKind::Probe, &message, (*asked, self.now), failure))?;
                self.log(Event::new(self.now, EventKind::Probe, message))
            }
        }
    }

    fn remember_answers(&mut self, heard: &Heard, began: Time) -> Result<()> {
        self.exchange_exams()?;
        // The rests of an answer from before the clock was set back would last for as long as the jump.
        let is_from_before = began > self.now;
        if is_from_before {
            self.jury.end_rests();
        }
        let outage = self.jury.outage(self.now);
        let mut setbacks = self.store.get(setting::SETBACKS)?;
        let some_answered = heard.answered.iter().any(|answered| answered.memory.is_some());
        for answered in &heard.answered {
            if let Some(memory) = &answered.memory {
                self.store.save_memory(answered.task, memory)?;
            }
            let count = setbacks.tasks.remove(&answered.task).map_or(0, |setback| setback.count);
            let (cause, outage_until) = match (&answered.fault, &heard.failure) {
                (Some(fault), _) => (format!("the judge failed: {fault}"), None),
                (None, Some(failure)) if answered.memory.is_none() => (failure.cause.clone(), failure.outage_until),
                (None, _) => continue,
            };
            let wait = match count {
                0 if some_answered || self.now - began < QUICK => TimeDelta::zero(),
                _ => (FIRST_WAIT * (1 << (2 * count.saturating_sub(1).min(8)))).min(LONGEST_WAIT),
            };
            let setback = match outage_until.filter(|_| !is_from_before) {
                Some(_) if outage.is_some() => continue,
                Some(until) => Setback { cause, count, until },
                None => Setback { cause, count: count + 1, until: self.now + wait },
            };
            setbacks.tasks.insert(answered.task, setback);
        }
        if let Some(Unheard { cause, outage_until: None }) = &heard.failure {
            self.log(Event::new(self.now, EventKind::Trouble, cause))?;
        }
        self.store.set(setting::SETBACKS, &setbacks)?;
        self.set_outage(outage)
    }

    /// Records that no judge can be asked, or that one can again. Each episode is logged once.
    fn set_outage(&mut self, outage: Option<Setback>) -> Result<()> {
        let mut setbacks = self.store.get(setting::SETBACKS)?;
        match (&setbacks.all, &outage) {
            (None, Some(outage)) => self.log(Event::new(self.now, EventKind::Trouble, &outage.cause))?,
            (Some(_), None) => self.log(Event::new(self.now, EventKind::Gate, "the judges answer again"))?,
            _ => {}
        }
        setbacks.all = outage;
        self.store.set(setting::SETBACKS, &setbacks)?;
        self.snapshot.setbacks = setbacks;
        Ok(())
    }

    /// Tells the jury the exam results that are on file, and files those that it has.
    pub fn exchange_exams(&self) -> Result<()> {
        let mut exams = self.store.get(setting::EXAMS)?;
        self.jury.exchange_exams(&mut exams);
        Ok(self.store.set(setting::EXAMS, &exams)?)
    }

    /// Has every judge sit its exam again. Gives, for each, why it did not pass.
    pub async fn examine_judges(&mut self) -> Result<Vec<Option<String>>> {
        let (results, causes, usage) = self.jury.examine_afresh().await;
        self.transact(|session| {
            let mut exams = session.store.get(setting::EXAMS)?;
            exams.extend(results);
            session.store.set(setting::EXAMS, &exams)?;
            Ok(session.store.add_usage(clock::day(session.now), usage)?)
        })?;
        self.clear_setbacks()?;
        Ok(causes)
    }
}
