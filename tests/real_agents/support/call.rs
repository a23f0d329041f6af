//! One request to the model, in terms that are the same for every provider's API.

use regex::Regex;
use serde_json::Value;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Api {
    /// Anthropic's, which Claude Code uses.
    Messages,
    /// OpenAI's newer one, which Codex uses.
    Responses,
    /// OpenAI's older one, which opencode is configured to use.
    Chat,
    Gemini,
}

impl Api {
    pub(super) fn of_path(path: &str) -> Option<Self> {
        let endings = [
            ("/messages", Self::Messages),
            ("/responses", Self::Responses),
            ("/chat/completions", Self::Chat),
            (":streamGenerateContent", Self::Gemini),
        ];
        let mut matching = endings.iter().filter(|(ending, _)| path.ends_with(ending));
        matching.next().map(|&(_, api)| api)
    }
}

#[derive(Clone, Debug)]
pub struct Call {
    pub api: Api,
    pub body: Value,
    /// Every string of the request, except the descriptions of its tools.
    pub text: String,
    /// The names of the tools that the model is offered.
    pub tools: Vec<String>,
    /// What each tool that the model has used so far told it.
    pub results: Vec<String>,
}

impl Call {
    pub(super) fn new(api: Api, body: Value) -> Self {
        let items = ["messages", "input", "contents"].map(|field| list(&body[field]));
        let items = items.concat();
        let tool_lists = items.iter().chain([&body]).map(|item| &item["tools"]);
        let fields = body.as_object().unwrap().iter();
        let texts: Vec<_> = fields
            .filter(|(name, _)| *name != "tools")
            .map(|(_, value)| strings(value))
            .collect();
        Self {
            api,
            text: texts.join("\n"),
            tools: tool_lists.flat_map(tool_names).collect(),
            results: items.iter().flat_map(tool_results).collect(),
            body,
        }
    }

    /// The run's folder, if the model has been told of it. A real model can't know it otherwise.
    pub fn run_folder(&self) -> Option<&str> {
        let pattern = Regex::new(r"AUTOPILOT_RESULT is (/[^\n]*?)/result\.json").unwrap();
        Some(pattern.captures(&self.text)?.get(1)?.as_str())
    }

    /// The agent's working folder, if the model has been told of it.
    pub fn working_folder(&self) -> Option<&str> {
        let pattern = Regex::new(r"AUTOPILOT_WORK is (/[^\n]*?)\. ").unwrap();
        Some(pattern.captures(&self.text)?.get(1)?.as_str())
    }
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// All the strings inside a value, one on each line.
fn strings(value: &Value) -> String {
    let parts: Vec<_> = match value {
        Value::String(text) => return text.clone(),
        Value::Array(items) => items.iter().map(strings).collect(),
        Value::Object(fields) => fields.values().map(strings).collect(),
        _ => Vec::new(),
    };
    parts.join("\n")
}

fn tool_names(tools: &Value) -> Vec<String> {
    let names_of = |tool: &Value| {
        let grouped = [&tool["tools"], &tool["functionDeclarations"]];
        if let Some(group) = grouped.into_iter().find(|group| group.is_array()) {
            return tool_names(group);
        }
        let names = [&tool["name"], &tool["function"]["name"], &tool["type"]];
        Vec::from_iter(names.into_iter().find_map(Value::as_str).map(String::from))
    };
    list(tools).iter().flat_map(names_of).collect()
}

fn tool_results(item: &Value) -> Vec<String> {
    let kind = item["type"].as_str().unwrap_or_default();
    if kind.ends_with("_call_output") {
        return vec![strings(&item["output"])];
    }
    if item["role"] == "tool" {
        return vec![strings(&item["content"])];
    }
    let blocks = list(&item["content"]).iter();
    let from_blocks = blocks
        .filter(|block| block["type"] == "tool_result")
        .map(|block| &block["content"]);
    let parts = list(&item["parts"]).iter();
    let from_parts = parts.filter_map(|part| part.get("functionResponse"));
    from_blocks.chain(from_parts).map(strings).collect()
}
