//! Parses a judge's reply. The same checks apply to every kind of judge, and none is trusted.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::model::{TaskKey, VerdictCache, secrets::redact, text::excerpt};

pub(super) const TASK_LEFT_OUT: &str = "its reply left this task out";

/// What a question found out about one task.
#[derive(Clone, Debug)]
pub struct TaskAnswer {
    pub task: TaskKey,
    /// The task's new cache, if any part of the question was answered properly.
    pub verdict_cache: Option<VerdictCache>,
    /// What was wrong with the reply, if one came but could not be used.
    pub fault: Option<String>,
}

/// The JSON of a reply. Only a sweep's has more than `tasks`.
#[derive(Deserialize)]
pub(super) struct Reply {
    pub tasks: Vec<Value>,
    pub rules: Option<Value>,
    /// How many tasks the judge says that it has read.
    pub checked: Option<Value>,
}

impl Reply {
    /// Whether the judge says that it has read all `count` tasks, and each entry is about one of
    /// them. An entry that names no task may be meant for any, so then none can be taken as clear.
    pub fn is_complete(&self, count: usize) -> bool {
        let checked = self.checked.as_ref().and_then(Value::as_u64);
        checked == Some(count as u64)
            && self
                .tasks
                .iter()
                .all(|entry| task_of(entry, count).is_some())
    }
}

/// Returns the index of the task that an entry is about, among `count` tasks.
fn task_of(entry: &Value, count: usize) -> Option<usize> {
    reference('T', entry["task"].as_str()?, count)
}

/// The answer for each of `count` tasks, or what is wrong with it.
pub(super) fn answers<T: DeserializeOwned>(reply: &str, count: usize) -> Vec<Result<T, String>> {
    match parse::<Reply>(reply) {
        Ok(reply) => answers_in(reply.tasks, count, || Err(TASK_LEFT_OUT.to_owned())),
        Err(fault) => fault_for_all(&fault, count),
    }
}

pub(super) fn fault_for_all<T>(fault: &str, count: usize) -> Vec<Result<T, String>> {
    (0..count).map(|_| Err(fault.to_owned())).collect()
}

/// Gives each of `count` tasks the answer in its entry. `if_left_out` answers for one without any.
pub(super) fn answers_in<T: DeserializeOwned>(
    entries: Vec<Value>,
    count: usize,
    if_left_out: impl Fn() -> Result<T, String>,
) -> Vec<Result<T, String>> {
    let mut given: Vec<Vec<Value>> = vec![Vec::new(); count];
    for entry in entries {
        if let Some(index) = task_of(&entry, count) {
            given[index].push(entry);
        }
    }
    let answer = |mut entries: Vec<Value>| {
        entries.dedup();
        match <[Value; 1]>::try_from(entries) {
            Ok([entry]) => serde_json::from_value(entry).map_err(|error| {
                format!(
                    "its answer is malformed: {}",
                    excerpt(&redact(&error.to_string()), 120)
                )
            }),
            Err(entries) if entries.is_empty() => if_left_out(),
            Err(_) => Err("it gave this task several answers".to_owned()),
        }
    };
    given.into_iter().map(answer).collect()
}

/// Succeeds if any task was answered properly, and otherwise fails with the last task's fault.
pub(super) fn any_answer<T>(answers: Vec<Result<T, String>>) -> Result<(), String> {
    let mut outcome = Ok(());
    for answer in answers {
        match answer {
            Ok(_) => return Ok(()),
            Err(fault) => outcome = Err(fault),
        }
    }
    outcome
}

/// Finds the JSON in a reply. One that was cut off has none.
pub(super) fn parse<T: DeserializeOwned>(reply: &str) -> Result<T, String> {
    // Models wrap JSON in a code fence or a sentence, and some think aloud first.
    let answer = reply
        .rsplit_once("</think>")
        .map_or(reply, |(_, answer)| answer);
    let parse_at =
        |(start, _)| T::deserialize(&mut serde_json::Deserializer::from_str(&answer[start..])).ok();
    match answer.match_indices('{').take(8).find_map(parse_at) {
        Some(reply) => Ok(reply),
        None if reply.trim().is_empty() => Err("its reply was empty".to_owned()),
        None => Err(format!(
            "its reply is not the JSON that was asked for: {}",
            excerpt(&redact(reply), 80)
        )),
    }
}

/// Returns the index that a reference such as `R3` stands for, among `count` rows.
pub(super) fn reference(letter: char, text: &str, count: usize) -> Option<usize> {
    let number: usize = text
        .trim()
        .strip_prefix([letter, letter.to_ascii_lowercase()])?
        .parse()
        .ok()?;
    (1..=count).contains(&number).then(|| number - 1)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[derive(Debug, PartialEq, Deserialize)]
    struct Answer {
        n: u8,
    }

    #[test]
    fn json_is_found_inside_a_fence_and_after_thinking() {
        let reply = "<think>{\"tasks\":[]}</think>Here {it} is:\n\
            ```json\n{\"tasks\":[{\"task\":\"T1\",\"n\":7}]}\n```";
        assert_eq!(answers(reply, 1), [Ok(Answer { n: 7 })]);
    }

    #[test]
    fn only_tasks_with_exactly_one_proper_answer_are_answered() {
        let reply = concat!(
            r#"{"tasks":[{"task":"T1","n":1},{"task":"T2","n":1},{"task":"T2","n":2},"#,
            r#"{"task":"T3"},{"task":"T9","n":1}]}"#
        );
        let answered: Vec<_> = answers::<Answer>(reply, 4)
            .iter()
            .map(Result::is_ok)
            .collect();
        assert_eq!(answered, [true, false, false, false]);
    }

    #[test]
    fn a_reply_without_the_list_answers_nothing() {
        for reply in [
            "",
            "All of them look fine.",
            "{}",
            "{\"tasks\":null}",
            "{\"tasks\":[{\"task\":\"T1\",\"n\":1}",
        ] {
            assert!(answers::<Answer>(reply, 1)[0].is_err(), "{reply}");
        }
    }
}
