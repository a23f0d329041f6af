//! Puts the gate's questions to the configured judges: after their exam, in their fallback order, or as a vote.

mod member;

use std::{path::Path, sync::Arc};

use futures_util::future::join_all;

pub use self::member::Unheard;
use self::member::{Check, Exams, Seat};
use crate::{
    config::{Config, Role},
    gate::{Answered, Ballot, Panel, Question},
    judge::Judge,
    model::{Prompt, Setback, Time, Usage},
};

#[derive(Clone)]
pub struct Jury {
    seats: Arc<[Seat]>,
    quorum: usize,
}

/// What came of a question.
#[derive(Debug, Default)]
pub struct Heard {
    pub answered: Vec<Answered>,
    pub usage: Usage,
    /// Why some of it went unanswered.
    pub failure: Option<Unheard>,
}

impl Jury {
    pub fn new(config: &Config, workspace: &Path) -> Self {
        let seats = config.judges().map(|settings| Seat::new(settings, workspace));
        Self { seats: seats.collect(), quorum: config.gate.quorum.get_ref().get() }
    }

    fn in_role(&self, role: Role) -> impl Iterator<Item = &Seat> {
        self.seats.iter().filter(move |seat| seat.plays(role))
    }

    pub fn panel(&self) -> Option<Panel> {
        let identities = |role| self.in_role(role).map(|seat| seat.identity).collect();
        Some(Panel {
            context_tokens: self.seats.iter().map(|seat| seat.judge.context_tokens()).min()?.into(),
            sweepers: identities(Role::Sweep),
            confirmers: identities(Role::Confirm),
            quorum: self.quorum,
        })
    }

    /// Whether a judge's key is in a running daemon's environment and not in ours. Asking would fail, and the failure
    /// would be stored, and shown, as the daemon's own.
    pub fn is_left_to_daemon(&self) -> bool {
        self.seats.iter().any(|seat| seat.judge.only_daemon_can_ask())
    }

    /// How many questions keep every allowed call in flight.
    pub fn concurrency(&self) -> usize {
        self.seats.iter().map(|seat| seat.judge.concurrency()).max().unwrap_or(0)
    }

    /// Each judge, with the result of its exam if it has one.
    pub fn judges(&self) -> impl Iterator<Item = (&Judge, Option<Result<(), String>>)> {
        self.seats.iter().map(|seat| (&seat.judge, seat.exam_result()))
    }

    /// Merges the results that are on file with those of exams sat here. What is on file wins.
    pub fn exchange_exams(&self, on_file: &mut Exams) {
        self.seats.iter().for_each(|seat| seat.exchange_exam(on_file));
    }

    /// Has every judge sit the exam, whatever came of an earlier one. Gives the cause for each that could not.
    pub async fn examine_afresh(&self) -> (Exams, Vec<Option<String>>, Usage) {
        let (mut results, mut causes, mut usage) = (Exams::new(), Vec::new(), Usage::default());
        for seat in self.seats.iter() {
            seat.forget_form();
            causes.push(seat.qualify(&mut usage).await.err().map(|unheard| unheard.cause));
        }
        self.exchange_exams(&mut results);
        (results, causes, usage)
    }

    pub fn end_rests(&self) {
        self.seats.iter().for_each(Seat::end_rest);
    }

    /// Why no judge can sweep, if none can.
    pub fn outage(&self, now: Time) -> Option<Setback> {
        let setbacks = self.in_role(Role::Sweep).map(|seat| seat.setback(now));
        setbacks.collect::<Option<Vec<_>>>()?.into_iter().min_by_key(|setback| setback.until)
    }

    pub async fn hear(&self, question: Question) -> Heard {
        let mut heard = Heard::default();
        let mut note = |(reply, usage): (Result<Ballot, Unheard>, Usage)| {
            heard.usage += usage;
            reply.map_err(|unheard| heard.failure.get_or_insert(unheard)).ok()
        };
        let answered = match question {
            Question::Moot(answered) => answered,
            Question::Sweep(sweep) => {
                let (prompts, check) = (sweep.prompts(), |reply: &str| sweep.check(reply));
                let replies = join_all(
                    prompts.iter().map(|prompt| first_answer(self.in_role(Role::Sweep).collect(), prompt, &check)),
                )
                .await;
                let replies =
                    replies.into_iter().map(|reply| note(reply).map(|ballot| (ballot.identity, ballot.reply)));
                sweep.absorb(&replies.collect::<Vec<_>>())
            }
            Question::Confirm(confirmation) => {
                let (prompt, check) = (confirmation.prompt(), |reply: &str| confirmation.check(reply));
                let seats: Vec<_> = self.in_role(Role::Confirm).collect();
                // In a vote each judge answers for itself. Otherwise they stand in for one another.
                let benches = seats.chunks(if self.quorum > 1 { 1 } else { seats.len().max(1) });
                let replies = join_all(benches.map(|bench| first_answer(bench.to_vec(), prompt, &check))).await;
                confirmation.absorb(&replies.into_iter().filter_map(note).collect::<Vec<_>>(), self.quorum)
            }
        };
        Heard { answered, ..heard }
    }
}

/// Asks each judge in turn until one gives a usable reply.
async fn first_answer(bench: Vec<&Seat>, prompt: &Prompt, check: Check<'_>) -> (Result<Ballot, Unheard>, Usage) {
    let (mut usage, mut failures) = (Usage::default(), Vec::new());
    for seat in bench {
        match seat.ask(prompt, check, &mut usage).await {
            Ok(reply) => {
                return (Ok(Ballot { judge: seat.judge.name().to_owned(), identity: seat.identity, reply }), usage);
            }
            Err(unheard) => failures.push(unheard),
        }
    }
    let cause = failures.iter().map(|unheard| unheard.cause.as_str()).collect::<Vec<_>>().join("; ");
    (Err(Unheard { cause, outage_until: failures.iter().map(|unheard| unheard.outage_until).min().flatten() }), usage)
}
