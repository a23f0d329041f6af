//! Puts questions into plain words. What a judge is shown is read from the prompts themselves.

use serde_json::Value;

use super::fixture::{Fixture, id_list};
use crate::{
    gate::{NextQuestions, Question},
    model::Prompt,
};

/// The cell of a record's row that has its text, and those of a task's row and a rule's.
const RECORD_TEXT: usize = 4;
const TASK_TEXT: usize = 3;
const RULE_TEXT: usize = 1;

pub fn next_questions(fixture: &Fixture, next_questions: &NextQuestions) -> Vec<String> {
    let mut lines: Vec<_> = next_questions
        .questions
        .iter()
        .map(|(asked, _)| question(fixture, asked))
        .collect();
    if next_questions.over_budget {
        lines.push("the next question is over the budget".into());
    }
    if next_questions.is_backlog_over_budget && !next_questions.over_budget && lines.is_empty() {
        lines.push("the rest of the budget is kept for launches".into());
    }
    lines
}

fn question(fixture: &Fixture, question: &Question) -> String {
    let ids: Vec<_> = question
        .tasks()
        .into_iter()
        .map(|key| fixture.id_of(key))
        .collect();
    let tasks = id_list(&ids);
    match question {
        Question::Sweep(sweep) => {
            let pages: Vec<_> = sweep
                .prompts()
                .iter()
                .map(|prompt| page(fixture, prompt))
                .collect();
            format!("sweep {tasks} against {}", pages.join(" | "))
        }
        Question::Confirm(confirmation) => format!(
            "confirm {tasks} against {}",
            page(fixture, confirmation.prompt())
        ),
        Question::Moot(_) => format!("advance {tasks} without a call"),
    }
}

fn page(fixture: &Fixture, prompt: &Prompt) -> String {
    let records: Vec<_> = rows(&prompt.records, 'R')
        .iter()
        .map(|row| record_id(fixture, &row[RECORD_TEXT]))
        .collect();
    let others: Vec<_> = rows(&prompt.tasks, 'O')
        .iter()
        .map(|row| task_id(fixture, &row[TASK_TEXT]))
        .collect();
    let rules: Vec<_> = rows(&prompt.records, 'S')
        .iter()
        .map(|row| row[RULE_TEXT].to_string())
        .collect();
    let mut records = if records.is_empty() {
        "no record".into()
    } else {
        id_list(&records)
    };
    if !rules.is_empty() {
        records += &format!(" (rules: {})", rules.join(", "));
    }
    if others.is_empty() {
        records
    } else {
        format!("{records} (other open tasks: {})", id_list(&others))
    }
}

/// The rows whose reference begins with this letter.
fn rows(text: &str, letter: char) -> Vec<Value> {
    let start = format!("[\"{letter}");
    text.lines()
        .filter(|line| line.starts_with(&start))
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

fn record_id<'a>(fixture: &'a Fixture, text: &Value) -> &'a str {
    let mut records = fixture.snapshot.records.all().iter();
    &records
        .find(|numbered| *text == numbered.record.text)
        .unwrap()
        .record
        .id
}

fn task_id<'a>(fixture: &'a Fixture, title: &Value) -> &'a str {
    let mut entries = fixture.snapshot.board.entries().iter();
    &entries
        .find(|entry| *title == entry.task.title)
        .unwrap()
        .task
        .id
}
