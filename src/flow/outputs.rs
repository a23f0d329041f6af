//! Gives a type to each output that a worker lists in its result file. What fits no type is kept as
//! a note, so nothing is lost.

use serde_json::Value;

use crate::model::{Output, secrets::redact};

const MOST_OUTPUTS: usize = 200;

pub(super) fn stated(outputs: &Value, decisions: &Value, follow_ups: &Value) -> Vec<Output> {
    let follow_ups = as_list(follow_ups)
        .into_iter()
        .map(|task| Output::FollowUp {
            text: text_of(task.get("title").unwrap_or(&task)),
        });
    let decisions = as_list(decisions)
        .into_iter()
        .flat_map(by_topic)
        .map(|text| Output::Decision { text });
    as_list(outputs)
        .iter()
        .map(typed)
        .chain(decisions)
        .take(MOST_OUTPUTS)
        .chain(follow_ups.take(MOST_OUTPUTS))
        .collect()
}

/// A worker may give one value in place of a list.
fn as_list(value: &Value) -> Vec<Value> {
    match value {
        Value::Null => Vec::new(),
        Value::Array(several) => several.clone(),
        one => vec![one.clone()],
    }
}

/// An object without a `text` holds a decision for each topic.
fn by_topic(decision: Value) -> Vec<String> {
    match decision.as_object() {
        Some(topics) if !decision["text"].is_string() => topics
            .iter()
            .map(|(topic, text)| redact(&format!("{topic}: {}", text_of(text))).into_owned())
            .collect(),
        _ => vec![text_of(&decision)],
    }
}

/// A string, the `text` of an object, or else the JSON itself. Secrets are removed.
fn text_of(value: &Value) -> String {
    let text = value
        .as_str()
        .or(value["text"].as_str())
        .map_or_else(|| value.to_string(), String::from);
    redact(&text).into_owned()
}

fn typed(stated: &Value) -> Output {
    let is_inside = |path: &&str| path.split('/').all(|part| !matches!(part, "" | ".."));
    let is_web = |url: &&str| url.starts_with("https://") || url.starts_with("http://");
    let path = stated["path"].as_str().filter(is_inside).map(String::from);
    let url = stated["url"].as_str().or(stated.as_str()).filter(is_web);
    match (stated["type"].as_str(), path, url) {
        (Some("log"), Some(path), _) => Output::Log { path },
        (Some("preview"), Some(path), _) => Output::Preview { path },
        (Some("file") | None, Some(path), _) => Output::File { path },
        (Some("url" | "preview") | None, _, Some(url)) => Output::Url {
            url: redact(url).into_owned(),
        },
        (Some("decision"), ..) => Output::Decision {
            text: text_of(stated),
        },
        (Some("follow_up"), ..) => Output::FollowUp {
            text: text_of(stated),
        },
        _ => Output::Note {
            text: text_of(stated),
        },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_topic_is_a_decision_of_its_own() {
        let decisions = json!([{"db": "Use SQLite", "ui": "No framework"}, {"text": "Ship it"}]);
        let expected = ["db: Use SQLite", "ui: No framework", "Ship it"]
            .map(|text| Output::Decision { text: text.into() });
        assert_eq!(stated(&Value::Null, &decisions, &Value::Null), expected);
    }

    #[test]
    fn a_path_outside_the_run_a_script_link_and_a_stated_change_are_only_notes() {
        let listed = json!([
            {"type": "file", "path": "shots/a.png"},
            "https://example.com/pr/1",
            {"type": "file", "path": "../db"},
            {"type": "log", "path": "/var/log/x"},
            {"type": "url", "url": "javascript:x()"},
            {"type": "change", "branch": "main"},
        ]);
        let outputs =
            serde_json::to_value(stated(&listed, &json!("Use SQLite"), &Value::Null)).unwrap();
        let types: Vec<_> = outputs
            .as_array()
            .unwrap()
            .iter()
            .map(|output| output["type"].as_str().unwrap())
            .collect();
        assert_eq!(
            types,
            ["file", "url", "note", "note", "note", "note", "decision"]
        );
    }
}
