//! A stand-in for a model, behind an OpenAI-style server on loopback. It follows rules that each test gives it, so
//! it tests the gate's plumbing and says nothing about accuracy.

use std::sync::{Arc, Mutex};

use axum::{Router, routing::post};
use serde_json::{Value, json};

/// A task that holds the first words is a suspect when a record holds the second, and is then given this verdict.
/// In place of a verdict, `revives` makes the record a reversal, `twin` compares two open tasks, and `person` and
/// `risky` say whose work the task is.
pub type Rule = (&'static str, &'static str, &'static str);

type Tamper = Box<dyn FnMut(&Asked, Value) -> String + Send>;

/// One prompt, taken apart.
#[derive(Clone, Debug, Default)]
pub struct Asked {
    pub text: String,
    pub is_sweep: bool,
    /// Each row's ref and text.
    pub records: Vec<(String, String)>,
    pub others: Vec<(String, String)>,
    pub tasks: Vec<(String, String)>,
}

pub struct StandIn {
    url: String,
    asked: Arc<Mutex<Vec<Asked>>>,
    _runtime: tokio::sync::oneshot::Sender<()>,
}

impl StandIn {
    pub fn new(rules: &[Rule]) -> Self {
        Self::tampering(rules, |_, reply| reply.to_string())
    }

    /// `tamper` gets each prompt with the reply that the rules give, and returns what is sent. It may block.
    pub fn tampering(
        rules: &[Rule],
        tamper: impl FnMut(&Asked, Value) -> String + Send + 'static,
    ) -> Self {
        let (asked, rules) = (Arc::<Mutex<Vec<Asked>>>::default(), rules.to_vec());
        let (seen, tamper) = (
            asked.clone(),
            Arc::new(Mutex::new(Box::new(tamper) as Tamper)),
        );
        let answer = async move |body: String| {
            let prompt = Asked::from(&serde_json::from_str(&body).unwrap());
            seen.lock().unwrap().push(prompt.clone());
            let content = tamper.lock().unwrap()(&prompt, prompt.reply(&rules));
            let usage = json!({"prompt_tokens": autopilot::model::estimate_tokens(&prompt.text), "completion_tokens": 10});
            json!({"choices": [{"message": {"content": content}, "finish_reason": "stop"}], "usage": usage}).to_string()
        };
        let (address, runtime) =
            super::serve(Router::new().route("/v1/chat/completions", post(answer)));
        Self {
            url: address + "/v1",
            asked,
            _runtime: runtime,
        }
    }

    /// Its `[[judge]]` table, to which more keys may be appended.
    pub fn examined(&self) -> String {
        format!("[[judge]]\nkind = 'openai'\nurl = '{}'\n", self.url)
    }

    /// The same, excused from the exam.
    pub fn config(&self) -> String {
        self.examined() + "exam = false\n"
    }

    /// The prompts since the last call.
    pub fn take(&self) -> Vec<Asked> {
        std::mem::take(&mut self.asked.lock().unwrap())
    }

    pub fn calls(&self) -> usize {
        self.asked.lock().unwrap().len()
    }
}

impl Asked {
    fn from(request: &Value) -> Self {
        let messages = request["messages"].as_array().unwrap().iter();
        let text = messages
            .map(|message| message["content"].as_str().unwrap())
            .collect::<Vec<_>>()
            .join("\n");
        let mut asked = Self {
            is_sweep: text.contains("\"against\""),
            ..Self::default()
        };
        for row in text
            .lines()
            .filter_map(|line| serde_json::from_str::<Vec<Value>>(line).ok())
        {
            let cell = |at: usize| row[at].as_str().unwrap().to_owned();
            match &cell(0)[..1] {
                "R" => asked.records.push((cell(0), cell(4))),
                "O" => asked.others.push((cell(0), cell(3))),
                _ => asked.tasks.push((cell(0), cell(3))),
            }
        }
        Self { text, ..asked }
    }

    fn reply(&self, rules: &[Rule]) -> Value {
        let answer = |(task, text): &(String, String)| {
            let rules: Vec<_> = rules
                .iter()
                .filter(|(words, ..)| text.contains(words))
                .collect();
            let cited = |rows: &[(String, String)],
                         wanted: &dyn Fn(&str) -> bool|
             -> Vec<(String, &Rule)> {
                let pairs = rules
                    .iter()
                    .filter(|rule| wanted(rule.2))
                    .flat_map(|&rule| rows.iter().map(move |row| (row, rule)));
                pairs
                    .filter(|(row, rule)| row.1.contains(rule.1))
                    .map(|(row, rule)| (row.0.clone(), rule))
                    .collect()
            };
            let against = cited(&self.records, &|kind| {
                !["revives", "twin", "person", "risky"].contains(&kind)
            });
            let backing = cited(&self.records, &|kind| kind == "revives");
            let twins = cited(&[&self.tasks[..], &self.others[..]].concat(), &|kind| {
                kind == "twin"
            });
            let refs = |cited: &[(String, &Rule)]| {
                cited.iter().map(|(row, _)| row.clone()).collect::<Vec<_>>()
            };
            let work = rules
                .iter()
                .map(|rule| rule.2)
                .find(|kind| ["person", "risky"].contains(kind))
                .unwrap_or("worker");
            match against.first().filter(|_| backing.is_empty()) {
                _ if self.is_sweep => {
                    json!({"task": task, "against": refs(&against), "backing": refs(&backing), "same_as": refs(&twins), "work": work})
                }
                Some((record, (_, quote, verdict))) => {
                    json!({"task": task, "reason": "a rule says so", "verdict": verdict, "evidence": [{"record": record, "quote": quote}]})
                }
                None => {
                    json!({"task": task, "reason": "it stands", "verdict": "fresh", "evidence": []})
                }
            }
        };
        json!({"tasks": self.tasks.iter().map(answer).collect::<Vec<_>>()})
    }
}
