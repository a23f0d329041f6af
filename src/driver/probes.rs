//! Decides which probes are due to run.

use super::goal::Goal;
use crate::{
    model::Time,
    plan::{Effect, Plan},
    session::Session,
};

pub(super) struct ProbeSchedule {
    /// An answer from before this time does not count, so its probe is due at once.
    start: Time,
}

#[derive(Default)]
pub(super) struct DueProbes<'a> {
    pub names: Vec<&'a str>,
    /// When the first of the other probes will be due.
    pub next_at: Option<Time>,
}

impl ProbeSchedule {
    pub fn starting_at(start: Time) -> Self {
        Self { start }
    }

    /// The probes that the plan asks for, and for a daemon also those whose interval has passed.
    pub fn due<'a>(&self, session: &'a Session, goal: &Goal, plan: &Plan) -> DueProbes<'a> {
        let mut due = DueProbes::default();
        for probe in session.config().probes() {
            let last_answer = session.snapshot().probe_answers.get(&probe.name);
            let current_answer = last_answer.filter(|answer| answer.asked >= self.start);
            let repeat_at = match current_answer {
                Some(answer) if goal.repeats_work() => Some(answer.asked + probe.every),
                _ => None,
            };

            let is_wanted = plan.effects.contains(&Effect::Probe(probe.name.clone()));
            let is_first_run = goal.is_daemon() && current_answer.is_none();
            let is_repeat_due = repeat_at.is_some_and(|time| time <= session.now());
            if is_wanted || is_first_run || is_repeat_due {
                due.names.push(&probe.name);
            } else {
                due.next_at = due.next_at.into_iter().chain(repeat_at).min();
            }
        }
        due
    }
}
