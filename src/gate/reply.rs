//! Reads a judge's reply. One checker serves every kind of judge, and trusts none.

use serde::{Deserialize, de::DeserializeOwned};
use serde_json::Value;

use crate::model::{TaskKey, VerdictCache, secrets::redact, text::excerpt};

/// What a question taught us about one task.
#[derive(Clone, Debug)]
pub struct TaskAnswer {
    pub task: TaskKey,
    /// Its new memory, if any part of the question was answered properly.
    pub verdict_cache: Option<VerdictCache>,
    /// What was wrong with the reply, where one came but would not do.
    pub fault: Option<String>,
}

/// The answer for each of `count` tasks, or what is wrong with it.
pub(super) fn answers<T: DeserializeOwned>(reply: &str, count: usize) -> Vec<Result<T, String>> {
    let entries = match entries(reply) {
        Ok(entries) => entries,
        Err(fault) => return (0..count).map(|_| Err(fault.clone())).collect(),
    };
    let mut given: Vec<Vec<Value>> = vec![Vec::new(); count];
    for entry in entries {
        if let Some(index) = entry["task"]
            .as_str()
            .and_then(|task| reference('T', task, count))
        {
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
            Err(entries) if entries.is_empty() => Err("its reply left this task out".to_owned()),
            Err(_) => Err("it gave this task several answers".to_owned()),
        }
    };
    given.into_iter().map(answer).collect()
}

fn entries(reply: &str) -> Result<Vec<Value>, String> {
    #[derive(Deserialize)]
    struct Reply {
        tasks: Vec<Value>,
    }
    // Models wrap JSON in a code fence or a sentence, and some think aloud first.
    let answer = reply
        .rsplit_once("</think>")
        .map_or(reply, |(_, answer)| answer);
    let parse = |(start, _)| {
        Reply::deserialize(&mut serde_json::Deserializer::from_str(&answer[start..])).ok()
    };
    match answer.match_indices('{').take(8).find_map(parse) {
        Some(reply) => Ok(reply.tasks),
        None if reply.trim().is_empty() => Err("its reply was empty".to_owned()),
        None => Err(format!(
            "its reply is not the JSON that was asked for: {}",
            excerpt(&redact(reply), 80)
        )),
    }
}

/// The index that a ref such as `R3` stands for, among `count` rows.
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
        let reply = "<think>{\"tasks\":[]}</think>Here {it} is:\n```json\n{\"tasks\":[{\"task\":\"T1\",\"n\":7}]}\n```";
        assert_eq!(answers(reply, 1), [Ok(Answer { n: 7 })]);
    }

    #[test]
    fn only_tasks_with_exactly_one_proper_answer_are_answered() {
        let reply = r#"{"tasks":[{"task":"T1","n":1},{"task":"T2","n":1},{"task":"T2","n":2},{"task":"T3"},{"task":"T9","n":1}]}"#;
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
