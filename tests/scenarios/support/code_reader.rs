//! The part of the stand-in judge that answers prompts about the code.

use std::sync::Mutex;

use serde_json::{Value, json};

/// Gets a task's text and the rows of code in its prompt, and gives the answer for that task.
type Answer = Box<dyn Fn(&str, &str) -> Value + Send>;

/// Unless a test says otherwise, it finds every task's work still to do.
#[derive(Default)]
pub struct CodeReader {
    answer: Mutex<Option<Answer>>,
    prompts: Mutex<Vec<String>>,
}

impl CodeReader {
    pub fn answer_with(&self, answer: impl Fn(&str, &str) -> Value + Send + 'static) {
        *self.answer.lock().unwrap() = Some(Box::new(answer));
    }

    /// Takes the prompts that have come since the last call of this method.
    pub fn take(&self) -> Vec<String> {
        std::mem::take(&mut self.prompts.lock().unwrap())
    }

    /// The reply to a prompt, if it is about the code.
    pub(super) fn reply(&self, prompt: &str) -> Option<String> {
        let (_, rows) = prompt.split_once("\nFILES\n")?;
        let (files, tasks) = rows.split_once("\nTASKS\n")?;
        self.prompts.lock().unwrap().push(prompt.to_owned());
        let answer = self.answer.lock().unwrap();
        let mut entries = Vec::new();
        for line in tasks.lines().filter(|line| line.starts_with('[')) {
            let row: Value = serde_json::from_str(line).unwrap();
            let mut entry = match &*answer {
                Some(answer) => answer(row[3].as_str().unwrap(), files),
                None => fresh(),
            };
            entry["task"] = row[0].clone();
            entries.push(entry);
        }
        Some(json!({"tasks": entries}).to_string())
    }
}

pub fn fresh() -> Value {
    verdict("fresh", &[])
}

/// Each quote is a path and words.
pub fn verdict(verdict: &str, quotes: &[(&str, &str)]) -> Value {
    let quote = |&(path, quote): &(&str, &str)| json!({"path": path, "quote": quote});
    let evidence: Vec<_> = quotes.iter().map(quote).collect();
    json!({"reason": "the code says so", "verdict": verdict, "evidence": evidence})
}

/// Each look-up is its kind, a path and a text.
pub fn look(lookups: &[(&str, &str, &str)]) -> Value {
    let lookup =
        |&(op, path, text): &(&str, &str, &str)| json!({"op": op, "path": path, "text": text});
    json!({"verdict": "look", "look": lookups.iter().map(lookup).collect::<Vec<_>>()})
}
