//! A stand-in for a model, behind an OpenAI-style server on loopback. It follows rules that each
//! test gives it, so it tests the gate's plumbing and says nothing about accuracy.

use std::sync::{Arc, Mutex};

use axum::{Router, routing::post};
use serde_json::{Value, json};

use super::code_reader::CodeReader;

/// Words in a task, words in a record, and the verdict that the task is given when both are found.
/// Other results can take the place of a verdict. `revives` makes the record a reversal. `twin` and
/// `after` look for the second words in other open tasks, and report a duplicate or an order.
/// `person`, `risky` and `none` say whose work the task is, and with `vague` the second words are a
/// question about it, unless a record backs it. With `said`, the first words are a decision, which is found
/// in a conversation that has the second.
pub type Rule = (&'static str, &'static str, &'static str);

/// A row of a prompt: the ref by which a reply names it, and its text.
type Row = (String, String);

/// To a stand-in that notes rules, the rest of the line after these words is a standing rule.
pub const RULE_WORDS: &str = "From now on: ";

type Tamper = Box<dyn FnMut(&Prompt, Value) -> String + Send>;

/// A prompt that the judge was sent, with its rows parsed.
#[derive(Clone, Debug, Default)]
pub struct Prompt {
    pub text: String,
    pub is_sweep: bool,
    pub records: Vec<Row>,
    pub standing_rules: Vec<Row>,
    /// The refs of the records that are decisions or notes.
    statements: Vec<String>,
    /// Open tasks that are shown only so that duplicates can be found.
    pub others: Vec<Row>,
    /// The tasks that the judge is asked about.
    pub tasks: Vec<Row>,
}

pub struct StandIn {
    url: String,
    prompts: Arc<Mutex<Vec<Prompt>>>,
    pub code: Arc<CodeReader>,
    _server: tokio::sync::oneshot::Sender<()>,
}

impl StandIn {
    pub fn new(rules: &[Rule]) -> Self {
        Self::tampering(rules, |_, reply| reply.to_string())
    }

    /// Unlike the others, this stand-in notes standing rules and names only the suspects.
    pub fn noting(rules: &[Rule]) -> Self {
        Self::tampering(rules, |prompt, reply| prompt.with_rule_notes(reply))
    }

    /// `tamper` gets each prompt with the reply that the rules give, and returns what is sent. It
    /// may block.
    pub fn tampering(
        rules: &[Rule],
        tamper: impl FnMut(&Prompt, Value) -> String + Send + 'static,
    ) -> Self {
        let prompts = Arc::<Mutex<Vec<Prompt>>>::default();
        let rules = rules.to_vec();
        let received = prompts.clone();
        let tamper = Arc::new(Mutex::new(Box::new(tamper) as Tamper));
        let code = Arc::<CodeReader>::default();
        let reader = code.clone();
        let answer = async move |body: String| {
            let text = text_of(&serde_json::from_str(&body).unwrap());
            let prompt_tokens = autopilot::model::estimate_tokens(&text);
            let about_conversation = || decisions_in(&text, &rules);
            let content = reader.reply(&text).or_else(about_conversation);
            let content = content.unwrap_or_else(|| {
                let prompt = Prompt::parse(text);
                received.lock().unwrap().push(prompt.clone());
                tamper.lock().unwrap()(&prompt, prompt.reply(&rules))
            });
            let completion = json!({
                "choices": [{"message": {"content": content}, "finish_reason": "stop"}],
                "usage": {"prompt_tokens": prompt_tokens, "completion_tokens": 10},
            });
            completion.to_string()
        };
        let (address, server) =
            super::serve(Router::new().route("/v1/chat/completions", post(answer)));
        Self {
            url: address + "/v1",
            prompts,
            code,
            _server: server,
        }
    }

    /// The judge's `[[judge]]` table, to which more keys may be appended. It must pass the exam.
    pub fn examined(&self) -> String {
        format!("[[judge]]\nkind = 'openai'\nurl = '{}'\n", self.url)
    }

    /// The judge's `[[judge]]` table, with the exam switched off.
    pub fn config(&self) -> String {
        self.examined() + "exam = false\n"
    }

    /// Takes the prompts that have come since the last call of this method.
    pub fn take(&self) -> Vec<Prompt> {
        std::mem::take(&mut self.prompts.lock().unwrap())
    }

    pub fn calls(&self) -> usize {
        self.prompts.lock().unwrap().len()
    }
}

/// The reply to a prompt, if it is about a conversation. A careless model might quote anyone, and so
/// does this. A decision that begins with "Instead" replaces the first one that was found.
pub fn decisions_in(prompt: &str, rules: &[Rule]) -> Option<String> {
    let (_, messages) = prompt.split_once("\nMESSAGES\n")?;
    let is_said = |(_, words, result): &&Rule| *result == "said" && messages.contains(words);
    let found = rules.iter().filter(is_said).map(|(decision, quote, _)| {
        let replaces = Vec::from_iter(decision.starts_with("Instead").then_some("P1"));
        json!({"decision": decision, "quote": quote, "replaces": replaces})
    });
    Some(json!({"decisions": found.collect::<Vec<_>>()}).to_string())
}

fn text_of(request: &Value) -> String {
    let messages = request["messages"].as_array().unwrap();
    let contents: Vec<_> = messages
        .iter()
        .map(|message| message["content"].as_str().unwrap())
        .collect();
    contents.join("\n")
}

impl Prompt {
    pub fn parse(text: String) -> Self {
        let mut prompt = Self {
            is_sweep: text.contains("\"against\""),
            ..Self::default()
        };
        for line in text.lines() {
            // Each row is a JSON array, and the first letter of its ref says what it describes.
            let Ok(row) = serde_json::from_str::<Vec<Value>>(line) else {
                continue;
            };
            let cell = |index: usize| row[index].as_str().unwrap().to_owned();
            match &cell(0)[..1] {
                "R" => {
                    prompt.records.push((cell(0), cell(4)));
                    if cell(1).starts_with("decision") || cell(1) == "note" {
                        prompt.statements.push(cell(0));
                    }
                }
                "S" => prompt.standing_rules.push((cell(0), cell(1))),
                "O" => prompt.others.push((cell(0), cell(3))),
                _ => prompt.tasks.push((cell(0), cell(3))),
            }
        }
        Self { text, ..prompt }
    }

    /// The reply that the rules give to this prompt.
    pub fn reply(&self, rules: &[Rule]) -> Value {
        let answers: Vec<_> = self
            .tasks
            .iter()
            .map(|task| self.answer(task, rules))
            .collect();
        json!({"tasks": answers})
    }

    /// Adds the standing rules to a sweep's reply, and drops the entries that are not needed.
    pub fn with_rule_notes(&self, mut reply: Value) -> String {
        if !self.is_sweep {
            return reply.to_string();
        }
        let has_heading = |heading| self.text.lines().any(|line| line.starts_with(heading));
        if !has_heading("ANSWER FOR EVERY TASK") {
            let names_something = |answer: &Value| {
                ["against", "backing", "same_as"]
                    .iter()
                    .any(|list| answer[list] != json!([]))
            };
            reply["tasks"]
                .as_array_mut()
                .unwrap()
                .retain(names_something);
        }
        let mut notes = Vec::new();
        if has_heading("NOTE RULES FOR") {
            for (record, text) in &self.records {
                let rule = text
                    .split_once(RULE_WORDS)
                    .and_then(|(_, rest)| rest.lines().next());
                if rule.is_some() || self.statements.contains(record) {
                    notes.push(json!({"record": record, "rule": rule.unwrap_or_default()}));
                }
            }
        }
        reply["rules"] = notes.into();
        reply["checked"] = self.tasks.len().into();
        reply.to_string()
    }

    /// The part of the reply that is about one task.
    fn answer(&self, (task, text): &Row, rules: &[Rule]) -> Value {
        let rules: Vec<Rule> = rules
            .iter()
            .copied()
            .filter(|(task_words, ..)| text.contains(task_words))
            .collect();
        let kinds_of_work = ["person", "risky", "none"];
        let is_verdict = |result: &str| {
            let others = ["revives", "twin", "after", "vague", "said"];
            !others.contains(&result) && !kinds_of_work.contains(&result)
        };
        let records = [&self.standing_rules[..], &self.records[..]].concat();
        let against = citations(&rules, &records, is_verdict);
        let backing = citations(&rules, &records, |result| result == "revives");
        if self.is_sweep {
            let open_tasks = [&self.tasks[..], &self.others[..]].concat();
            let duplicates = citations(&rules, &open_tasks, |result| result == "twin");
            let mut results = rules.iter().map(|&(.., result)| result);
            let work = results.find(|result| kinds_of_work.contains(result));
            let vague = rules
                .iter()
                .find(|rule| rule.2 == "vague" && backing.is_empty());
            return json!({
                "task": task,
                "against": refs(&against),
                "backing": refs(&backing),
                "same_as": refs(&duplicates),
                "after": refs(&citations(&rules, &open_tasks, |result| result == "after")),
                "work": work.unwrap_or("worker"),
                "question": vague.map_or("", |&(_, question, _)| question),
            });
        }
        match against.first() {
            Some((record, (_, quote, verdict))) if backing.is_empty() => json!({
                "task": task,
                "reason": "a rule says so",
                "verdict": verdict,
                "evidence": [{"record": record, "quote": quote}],
            }),
            _ => json!({"task": task, "reason": "it stands", "verdict": "fresh", "evidence": []}),
        }
    }
}

/// For each rule whose result is wanted, the ref of each row that holds the rule's second words.
fn citations(
    rules: &[Rule],
    rows: &[Row],
    is_wanted: impl Fn(&str) -> bool,
) -> Vec<(String, Rule)> {
    let mut cited = Vec::new();
    for &rule in rules {
        let (_, row_words, result) = rule;
        for (row_ref, text) in rows {
            if is_wanted(result) && text.contains(row_words) {
                cited.push((row_ref.clone(), rule));
            }
        }
    }
    cited
}

fn refs(citations: &[(String, Rule)]) -> Vec<&str> {
    citations
        .iter()
        .map(|(row_ref, _)| row_ref.as_str())
        .collect()
}
