//! Reads who is waiting for the judges, and plays a judge that finds nothing against any task,
//! and no rule in any record.

use foldhash::{HashMap, HashSet};
use serde_json::{Value, json};

use super::fixture::{Fixture, Phase, Statement};
use crate::{
    gate::{ConfirmReply, NextQuestions, Question, QuestionDemand, TaskAnswer, Watermark},
    model::TaskKey,
};

#[derive(Default)]
pub struct Asker {
    pub fixture: Fixture,
    reservations: HashMap<TaskKey, Watermark>,
    only_reservations: bool,
    catch_up: Option<Watermark>,
    in_flight: HashSet<TaskKey>,
    most_questions: Option<usize>,
    tokens_left: Option<u64>,
    reserved_for_launches: u64,
}

impl Asker {
    pub fn read(&mut self, phase: Phase) {
        self.fixture.read_files(&phase);
        for mut statement in phase.statements {
            self.read_statement(&mut statement);
            statement.assert_all_read();
        }
    }

    /// `scan`, `offered TASKS [only]`, `running TASK`, `in-flight TASKS` and
    /// `limit [questions=N] [tokens=N] [reserve=N]`.
    fn read_statement(&mut self, statement: &mut Statement) {
        let watermark = Watermark {
            at: self.fixture.now.to_utc(),
            through: self.fixture.snapshot.records.last(),
        };
        match statement.keyword.as_str() {
            "scan" => self.catch_up = Some(watermark),
            "offered" => {
                let tasks = self.fixture.tasks(&statement.subject);
                self.reservations
                    .extend(tasks.iter().map(|entry| (entry.key, watermark)));
                self.only_reservations = statement.flag("only");
            }
            "running" => {
                let entry = self.fixture.task(&statement.subject);
                let job = self.fixture.new_job(&entry, "work");
                self.fixture.snapshot.jobs.insert(job.task, job);
            }
            "in-flight" => {
                let tasks = self.fixture.tasks(&statement.subject);
                self.in_flight.extend(tasks.iter().map(|entry| entry.key));
            }
            "limit" => {
                self.most_questions = statement.parsed("questions");
                self.tokens_left = statement.parsed("tokens");
                self.reserved_for_launches = statement.parsed("reserve").unwrap_or(0);
            }
            _ => self.fixture.read_statement(statement),
        }
    }

    pub fn next_questions(&self, also_in_flight: &[TaskKey]) -> NextQuestions {
        let tokens = self.tokens_left.unwrap_or(10_000_000);
        let demand = QuestionDemand {
            urgent: &self.reservations,
            only_urgent: self.only_reservations,
            catch_up: self.catch_up,
            in_flight: &self
                .in_flight
                .iter()
                .chain(also_in_flight)
                .copied()
                .collect(),
            questions: self.most_questions.unwrap_or(100),
            tokens,
            backlog_tokens: tokens.saturating_sub(self.reserved_for_launches),
        };
        self.fixture
            .gate()
            .next_questions(&demand, self.fixture.now.to_utc())
    }

    pub fn answer(&mut self, next_questions: NextQuestions) {
        for (question, tokens) in next_questions.questions {
            if let Some(left) = &mut self.tokens_left {
                *left -= tokens;
            }
            for answered in self.answers_to(question) {
                self.fixture
                    .snapshot
                    .verdict_caches
                    .insert(answered.task, answered.verdict_cache.unwrap());
            }
        }
    }

    fn answers_to(&mut self, question: Question) -> Vec<TaskAnswer> {
        let panel = self.fixture.policy.panel.as_ref().unwrap();
        let answer = |number| {
            let task = format!("T{number}");
            json!({"task": task, "against": [], "work": "worker", "verdict": "fresh"})
        };
        let answers: Vec<Value> = (1..=question.tasks().len()).map(answer).collect();
        let reply = json!({"tasks": answers, "rules": [], "checked": answers.len()}).to_string();
        match question {
            Question::Sweep(sweep) => {
                let replies = vec![Some((panel.sweepers[0], reply)); sweep.prompts().len()];
                let rule_notes = &mut self.fixture.snapshot.rule_notes;
                rule_notes.extend(sweep.read_rule_notes(&replies));
                sweep.read_replies(&replies)
            }
            Question::Confirm(confirmation) => {
                let confirm_reply = |&identity| ConfirmReply {
                    judge: "judge".into(),
                    identity,
                    reply: reply.clone(),
                };
                let replies: Vec<_> = panel.confirmers.iter().map(confirm_reply).collect();
                confirmation.read_replies(&replies, panel.quorum)
            }
            Question::Moot(answered) => answered,
        }
    }
}
