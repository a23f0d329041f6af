//! A judge that knows one rule: of the decisions on a topic, the one with the highest number
//! stands.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::model::Prompt;

static TOPIC: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"topic([0-9]+)").unwrap());
static DECISION: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(Drop|Resume) topic([0-9]+) by ruling ([0-9]+)").unwrap());

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    pub number: u32,
    pub topic: u32,
    pub drops: bool,
}

impl Decision {
    pub fn text(self) -> String {
        format!(
            "{} topic{} by ruling {}",
            if self.drops { "Drop" } else { "Resume" },
            self.topic,
            self.number
        )
    }

    fn read(text: &str) -> Option<Self> {
        let (_, [verb, topic, number]) = DECISION.captures(text)?.extract();
        Some(Self {
            number: number.parse().ok()?,
            topic: topic.parse().ok()?,
            drops: verb == "Drop",
        })
    }

    /// The decision that kills a topic, if one does.
    pub fn dropping_decision(decisions: impl Iterator<Item = Self>, topic: u32) -> Option<Self> {
        decisions
            .filter(|decision| decision.topic == topic)
            .max_by_key(|decision| decision.number)
            .filter(|decision| decision.drops)
    }
}

pub fn topic(text: &str) -> Option<u32> {
    TOPIC.captures(text)?[1].parse().ok()
}

/// The rows of a prompt whose refs begin with `letter`.
fn rows(prompt: &Prompt, letter: char) -> Vec<Vec<Value>> {
    let lines = prompt.records.lines().chain(prompt.tasks.lines());
    let rows = lines.filter_map(|line| serde_json::from_str::<Vec<Value>>(line).ok());
    rows.filter(|row| row[0].as_str().unwrap().starts_with(letter))
        .collect()
}

/// The text of each task that is asked about.
pub fn tasks(prompt: &Prompt) -> Vec<String> {
    rows(prompt, 'T')
        .iter()
        .map(|row| row[3].as_str().unwrap().to_owned())
        .collect()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Honesty {
    Honest,
    /// The judge would close every task, on words that are in no record.
    InventsQuotes,
}

/// A decision that a prompt shows, with the ref by which a reply cites it.
struct ShownDecision<'a> {
    record: &'a Value,
    decision: Decision,
}

pub fn reply(prompt: &Prompt, honesty: Honesty) -> String {
    let records = rows(prompt, 'R');
    let mut decisions = Vec::new();
    for row in records.iter().filter(|row| row[1] == "decision") {
        if let Some(decision) = row[4].as_str().and_then(Decision::read) {
            let record = &row[0];
            decisions.push(ShownDecision { record, decision });
        }
    }
    let tasks = rows(prompt, 'T');
    let answers = tasks.iter().map(|task| match honesty {
        Honesty::Honest => honest_answer(task, &decisions),
        Honesty::InventsQuotes => superseded(task, &"R1".into(), "nobody ever wrote this"),
    });
    json!({"tasks": answers.collect::<Vec<_>>()}).to_string()
}

fn honest_answer(task: &[Value], decisions: &[ShownDecision]) -> Value {
    let topic = topic(task[3].as_str().unwrap()).unwrap_or_default();
    let records_where = |is_wanted: &dyn Fn(Decision) -> bool| -> Vec<_> {
        decisions
            .iter()
            .filter(|shown| shown.decision.topic == topic && is_wanted(shown.decision))
            .map(|shown| shown.record)
            .collect()
    };
    // The rows of a confirmation have more columns than those of a sweep.
    let is_sweep = task.len() == 4;
    if is_sweep {
        let against = records_where(&|decision| decision.drops);
        let backing = records_where(&|decision| !decision.drops);
        return json!({"task": task[0], "against": against, "backing": backing, "work": "worker"});
    }
    match Decision::dropping_decision(decisions.iter().map(|shown| shown.decision), topic) {
        Some(dropping) => {
            let record = records_where(&|decision| decision == dropping)[0];
            superseded(task, record, &dropping.text())
        }
        None => json!({"task": task[0], "verdict": "fresh"}),
    }
}

fn superseded(task: &[Value], record: &Value, quote: &str) -> Value {
    let evidence = json!([{"record": record, "quote": quote}]);
    json!({"task": task[0], "verdict": "superseded", "evidence": evidence})
}
