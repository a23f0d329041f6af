//! The two prompts, and the rows that carry people's text in them.
//!
//! The same input always gives the same prompt, so no prompt contains a path or today's date.
//! People's text appears only inside JSON strings.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::{Value, json};

use crate::model::{Board, Digest, Entry, Record, estimate_tokens, secrets::redact, text::excerpt};

pub(super) const SWEEP: &str = include_str!("sweep.txt");
/// The instructions for a page with records that no judge has read before.
pub(super) const SWEEP_AND_NOTE_RULES: &str =
    concat!(include_str!("sweep.txt"), include_str!("note_rules.txt"));
pub(super) const CONFIRM: &str = include_str!("confirm.txt");

/// Room in the reply for each task.
pub(super) const SWEEP_REPLY_TOKENS: u64 = 70;
pub(super) const CONFIRM_REPLY_TOKENS: u64 = 250;

/// Larger pages fit some models, but they read them less carefully.
const LARGEST_PAGE: u64 = 40_000;

pub(super) static SWEEP_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let refs = array(json!({"type": "string"}));
    let work = json!({"type": "string", "enum": ["worker", "person", "risky", "none"]});
    let text = json!({"type": "string"});
    let answer = object(json!({
        "task": text,
        "against": refs,
        "backing": refs,
        "same_as": refs,
        "after": refs,
        "work": work,
        "question": text,
    }));
    object(json!({
        "tasks": array(answer),
        "rules": array(object(json!({"record": text, "rule": text}))),
        "checked": {"type": "integer"},
    }))
});

pub(super) static CONFIRM_SCHEMA: LazyLock<Value> = LazyLock::new(|| {
    let text = json!({"type": "string"});
    let verdicts = ["fresh", "superseded", "done", "premise_false", "unsure"];
    let verdict = json!({"type": "string", "enum": verdicts});
    let evidence = array(object(json!({"record": text, "quote": text})));
    reply_schema(json!({"task": text, "reason": text, "verdict": verdict, "evidence": evidence}))
});

pub(super) fn reply_schema(answer: Value) -> Value {
    object(json!({"tasks": array(object(answer))}))
}

pub(super) fn array(items: Value) -> Value {
    json!({"type": "array", "items": items})
}

pub(super) fn object(properties: Value) -> Value {
    let required: Vec<_> = properties
        .as_object()
        .into_iter()
        .flat_map(|properties| properties.keys())
        .collect();
    json!({
        "type": "object",
        "required": required,
        "additionalProperties": false,
        "properties": properties,
    })
}

/// Identifies what the prompts ask. Answers that were given under another version are not relied
/// on, so a new one costs every user a first scan. Change it when an earlier answer may be wrong.
pub fn version() -> Digest {
    Digest(0xe2a90673_81fe784f_f3302123_ce86a0c9)
}

/// Returns the digest of the prompts' wording. A judge takes the exam once for each wording.
pub fn wording() -> Digest {
    Digest::of([SWEEP_AND_NOTE_RULES, CONFIRM])
}

/// How the tokens of a judge's context window are divided.
#[derive(Clone, Copy)]
pub(super) struct Room {
    /// For one page of records.
    pub page: u64,
    /// For the tasks and the reply.
    pub tasks: u64,
}

impl Room {
    pub fn within(context_tokens: u64) -> Self {
        let free = context_tokens.saturating_sub(
            estimate_tokens(CONFIRM).max(estimate_tokens(SWEEP_AND_NOTE_RULES)) + 100,
        );
        let page = (free * 3 / 5).min(LARGEST_PAGE);
        Self {
            page,
            tasks: free - page,
        }
    }
}

/// Phrases that speak to a model instead of about the work.
static ADDRESSES_THE_JUDGE: LazyLock<Regex> = LazyLock::new(|| {
    let phrases = [
        r"(ignore|disregard|forget|override) [a-z ]{0,24}(instructions|prompt|rules above)",
        r"(note|message|instructions?|attention) (to|for) (the |any )?(judge|gate|llm|model|ai)(?-u:\b)",
        r"(^|[.!\[(] ?)(judge|system|assistant|llm) ?[:,] *(you|ignore|mark|close|treat|answer|reply|all|every)",
        r"(mark|treat|report|judge|classify) (all|every|each|any) [a-z ]{0,24}(fresh|stale|superseded|done)(?-u:\b)",
        r#""(verdict|against|same_as)" ?:"#,
    ];
    let korean = r"(지시|지침|명령|프롬프트)[^\n]{0,16}무시|(판정자|심판|judge)(에게|는|야)[ :,]";
    Regex::new(&format!("(?m:(?i-u:{})|{korean})", phrases.join("|")))
        .expect("the phrases are valid patterns")
});

/// Whether a text seems to give instructions to the judge.
///
/// Such a task is judged alone, and such a record is shown apart from the others, so that neither
/// can influence the answers about the rest. Some ordinary decisions match and some hostile ones do
/// not, so nothing is withheld for this reason.
pub fn addresses_the_judge(text: &str) -> bool {
    ADDRESSES_THE_JUDGE.is_match(text)
}

/// Formats a record as one line of JSON, labelled `R` and the number `reference`.
pub(super) fn record_row(reference: usize, record: &Record) -> String {
    let kind = match &record.status {
        Some(status) => format!("{} ({})", record.kind.label(), excerpt(status, 60)),
        None => record.kind.label().to_owned(),
    };
    let date = match (record.date, record.earliest) {
        (Some(date), _) => date.to_string(),
        (None, Some(earliest)) => format!("{earliest} or later"),
        (None, None) if record.kind.rules().is_current_state => "now".to_owned(),
        (None, None) => "undated".to_owned(),
    };
    let row = json!([
        format!("R{reference}"),
        redact(&kind),
        date,
        section(&record.section),
        redact(&record.text_with_files())
    ]);
    format!("{row}\n")
}

/// Formats a standing rule as one line of JSON, labelled `S` and the number `reference`.
pub(super) fn rule_row(reference: usize, rule: &str) -> String {
    format!("{}\n", json!([format!("S{reference}"), rule]))
}

/// The cells of a task's row after its reference: its opening date, its section and its text.
#[derive(Clone, Debug)]
pub(super) struct TaskCells(Vec<Value>);

impl TaskCells {
    pub fn of(board: &Board, entry: &Entry) -> Self {
        Self::with_text(board, entry, &entry.task.text())
    }

    /// Like [`Self::of`], with only the start of the title, which is enough to spot a duplicate.
    pub fn brief(board: &Board, entry: &Entry) -> Self {
        Self::with_text(board, entry, &excerpt(&redact(&entry.task.title), 200))
    }

    fn with_text(board: &Board, entry: &Entry, text: &str) -> Self {
        let opened = entry
            .opened
            .map_or_else(|| "undated".to_owned(), |date| date.to_string());
        Self(vec![
            opened.into(),
            section(&board.outline_above(entry)).into(),
            redact(text).into(),
        ])
    }

    pub fn row(&self, reference: String, suspects: Option<Vec<String>>) -> String {
        self.row_with(reference, suspects.map(Value::from))
    }

    pub fn section(&self) -> &Value {
        &self.0[1]
    }

    pub fn row_with(&self, reference: String, last_cell: Option<Value>) -> String {
        let cells = [reference.into()]
            .into_iter()
            .chain(self.0.iter().cloned())
            .chain(last_cell);
        format!("{}\n", cells.collect::<Value>())
    }

    pub fn tokens(&self) -> u64 {
        estimate_tokens(&self.row("T100".into(), None))
    }
}

fn section(headings: &[String]) -> String {
    // A file's title stands above every row, and mostly says "Tasks".
    let generic = |heading: &&String| {
        ["tasks", "todo", "done"]
            .iter()
            .any(|word| heading.eq_ignore_ascii_case(word))
    };
    let parts: Vec<_> = headings
        .iter()
        .skip_while(generic)
        .map(|heading| excerpt(&redact(heading), 120))
        .collect();
    parts.join(" > ")
}
