//! A judge that knows one rule: of the decisions on a topic, the one with the highest number stands.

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
    pub fn killer(decisions: impl Iterator<Item = Self>, topic: u32) -> Option<Self> {
        decisions
            .filter(|it| it.topic == topic)
            .max_by_key(|it| it.number)
            .filter(|it| it.drops)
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

/// With `invents`, it would close every task on words that are in no record.
pub fn reply(prompt: &Prompt, invents: bool) -> String {
    let records = rows(prompt, 'R');
    let decisions = records.iter().filter(|row| row[1] == "decision");
    let rulings: Vec<_> = decisions
        .filter_map(|row| Some((&row[0], Decision::read(row[4].as_str()?)?)))
        .collect();
    let answer = |row: Vec<Value>| {
        let topic = topic(row[3].as_str().unwrap()).unwrap_or_default();
        let named = |wanted: &dyn Fn(Decision) -> bool| -> Vec<_> {
            rulings
                .iter()
                .filter(|(_, it)| it.topic == topic && wanted(*it))
                .map(|(name, _)| name)
                .collect()
        };
        let closing = |record: &Value, quote: String| json!({"task": row[0], "verdict": "superseded", "evidence": [{"record": record, "quote": quote}]});
        match Decision::killer(rulings.iter().map(|&(_, it)| it), topic) {
            _ if invents => closing(&"R1".into(), "nobody ever wrote this".into()),
            _ if row.len() == 4 => {
                let (against, backing) = (named(&|it| it.drops), named(&|it| !it.drops));
                json!({"task": row[0], "against": against, "backing": backing, "work": "worker"})
            }
            Some(killer) => closing(named(&|it| it == killer)[0], killer.text()),
            None => json!({"task": row[0], "verdict": "fresh"}),
        }
    };
    json!({"tasks": rows(prompt, 'T').into_iter().map(answer).collect::<Vec<_>>()}).to_string()
}
