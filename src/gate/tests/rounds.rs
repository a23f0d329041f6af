//! Reads who is waiting for the judges, and plays a judge that finds nothing against any task.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::fixture::{Fixture, Stage, Statement};
use crate::{
    gate::{Agenda, Answered, Ballot, Demand, Mark, Question},
    model::TaskKey,
};

#[derive(Default)]
pub struct Asker {
    pub fixture: Fixture,
    offers: HashMap<TaskKey, Mark>,
    only_offers: bool,
    catch_up: Option<Mark>,
    in_flight: HashSet<TaskKey>,
    most_questions: Option<usize>,
    tokens_left: Option<u64>,
}

impl Asker {
    pub fn read(&mut self, stage: Stage) {
        self.fixture.read_files(&stage);
        for mut statement in stage.statements {
            self.read_statement(&mut statement);
            statement.assert_all_read();
        }
    }

    /// `scan`, `offered TASKS [only]`, `running TASK`, `in-flight TASKS` and `limit [questions=N] [tokens=N]`.
    fn read_statement(&mut self, statement: &mut Statement) {
        let mark = Mark { at: self.fixture.now.to_utc(), through: self.fixture.snapshot.log.last() };
        match statement.keyword.as_str() {
            "scan" => self.catch_up = Some(mark),
            "offered" => {
                self.offers.extend(self.fixture.tasks(&statement.subject).iter().map(|entry| (entry.key, mark)));
                self.only_offers = statement.flag("only");
            }
            "running" => {
                let job = self.fixture.new_job(&self.fixture.task(&statement.subject), "work");
                self.fixture.snapshot.jobs.insert(job.task, job);
            }
            "in-flight" => self.in_flight.extend(self.fixture.tasks(&statement.subject).iter().map(|entry| entry.key)),
            "limit" => {
                self.most_questions = statement.parsed("questions");
                self.tokens_left = statement.parsed("tokens");
            }
            _ => self.fixture.read_statement(statement),
        }
    }

    pub fn agenda(&self, also_in_flight: &[TaskKey]) -> Agenda {
        let demand = Demand {
            urgent: &self.offers,
            only_urgent: self.only_offers,
            catch_up: self.catch_up,
            in_flight: &self.in_flight.iter().chain(also_in_flight).copied().collect(),
            questions: self.most_questions.unwrap_or(100),
            tokens: self.tokens_left.unwrap_or(10_000_000),
        };
        self.fixture.gate().agenda(&demand, self.fixture.now.to_utc())
    }

    pub fn answer(&mut self, agenda: Agenda) {
        for (question, tokens) in agenda.questions {
            if let Some(left) = &mut self.tokens_left {
                *left -= tokens;
            }
            for answered in self.answers_to(question) {
                self.fixture.snapshot.memories.insert(answered.task, answered.memory.unwrap());
            }
        }
    }

    fn answers_to(&self, question: Question) -> Vec<Answered> {
        let panel = self.fixture.policy.panel.as_ref().unwrap();
        let answer =
            |number| json!({"task": format!("T{number}"), "against": [], "work": "worker", "verdict": "fresh"});
        let answers: Vec<Value> = (1..=question.tasks().len()).map(answer).collect();
        let reply = json!({"tasks": answers}).to_string();
        match question {
            Question::Sweep(sweep) => sweep.absorb(&vec![Some((panel.sweepers[0], reply)); sweep.prompts().len()]),
            Question::Confirm(confirmation) => {
                let ballot = |&identity| Ballot { judge: "judge".into(), identity, reply: reply.clone() };
                let ballots: Vec<_> = panel.confirmers.iter().map(ballot).collect();
                confirmation.absorb(&ballots, panel.quorum)
            }
            Question::Moot(answered) => answered,
        }
    }
}
