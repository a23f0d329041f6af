//! Seeded fuzzing of the code that reads the output of judges, agents and workers.

#![allow(
    clippy::unwrap_used,
    reason = "a test fails by panicking, and so do its helpers"
)]

use autopilot::{
    agent::{Agent, SessionEnd, stated_reset},
    flow,
    gate::exam::{Exam, ExamPart},
    model::{Exit, NodeHealth, RunArtifacts, RunKind, RunOrigin, RunOutcome, Time},
};
use chrono::{DateTime, FixedOffset, TimeDelta};
use proptest::{collection::vec, prelude::*, sample::select, test_runner::RngSeed};
use serde_json::{Value, json};

const WORDS: &[&str] = &[
    "",
    " ",
    "\n",
    "\r\n",
    "\0",
    "{",
    "}",
    "[",
    "\"",
    "\\",
    "```json",
    "</think>",
    "İ",
    "ẞ",
    "한",
    "\u{1100}\u{1161}",
    "🙂",
    "\u{202e}",
    "T1",
    "t2",
    "R1",
    "R0",
    "R99",
    "O1",
    "R18446744073709551616",
    "-1",
    "0",
    "12",
    "31",
    "99",
    "9999",
    ":",
    ", ",
    "status",
    "status: 4",
    "429",
    "resets ",
    "try again at ",
    "Feb ",
    "29",
    "am",
    " pm",
    "hit your usage limit ",
    "usage limit reached|",
    "8210266876799",
    "-8334601228800",
    "/login",
    "API Error",
    "connect",
    "sk-ant-api03-",
    "The web shop is shut for good",
];

fn settings() -> ProptestConfig {
    let cases = std::env::var("FUZZ_CASES").map_or(300, |cases| cases.parse().unwrap());
    ProptestConfig {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

fn words() -> impl Strategy<Value = String> {
    vec(select(WORDS), 0..8).prop_map(|words| words.concat())
}

fn junk() -> impl Strategy<Value = Value> {
    let extremes = [
        json!(null),
        json!(true),
        json!(-1),
        json!(1e308),
        json!(u64::MAX),
        json!(8_210_266_876_799_i64),
    ];
    let leaf = prop_oneof![3 => words().prop_map(Value::from), 1 => select(extremes.to_vec())];
    leaf.prop_recursive(2, 6, 3, |inner| vec(inner, 0..3).prop_map(Value::from))
}

/// The path of every value within this one.
fn pointers(value: &Value, path: &str) -> Vec<String> {
    let children: Vec<(String, &Value)> = match value {
        Value::Array(items) => items
            .iter()
            .enumerate()
            .map(|(at, item)| (at.to_string(), item))
            .collect(),
        Value::Object(fields) => fields
            .iter()
            .map(|(name, field)| (name.clone(), field))
            .collect(),
        _ => Vec::new(),
    };
    children
        .into_iter()
        .flat_map(|(name, child)| pointers(child, &format!("{path}/{name}")))
        .chain([path.into()])
        .collect()
}

/// A well-formed value, with junk in a few places.
fn with_junk(whole: Value) -> impl Strategy<Value = Value> {
    vec((select(pointers(&whole, "")), junk()), 0..4).prop_map(move |changes| {
        let mut value = whole.clone();
        for (pointer, junk) in changes {
            if let Some(place) = value.pointer_mut(&pointer) {
                *place = junk;
            }
        }
        value
    })
}

/// A value with junk, as text, which may be cut short and have words around it.
fn mangled(whole: Value) -> impl Strategy<Value = String> {
    let around = prop::option::weighted(0.2, (words(), words(), 0..600usize));
    (with_junk(whole), around).prop_map(|(value, around)| match (value.to_string(), around) {
        (text, Some((before, after, cut))) => {
            format!("{before}{}{after}", &text[..text.floor_char_boundary(cut)])
        }
        (text, None) => text,
    })
}

fn events() -> impl Strategy<Value = String> {
    let question = json!({"questions": [{"question": "which?"}]});
    let samples = [
        json!({"type": "system", "subtype": "init", "session_id": "s"}),
        json!({
            "type": "assistant",
            "message": {"content": [
                {"type": "tool_use", "name": "AskUserQuestion", "input": question},
            ]},
        }),
        json!({
            "type": "user",
            "message": {"content": [
                {"type": "tool_result", "content": [{"text": "t"}], "is_error": true},
            ]},
        }),
        json!({
            "type": "rate_limit_event",
            "rate_limit_info": {"status": "rejected", "resetsAt": 1},
        }),
        json!({
            "type": "result",
            "subtype": "success",
            "is_error": true,
            "result": "r",
            "api_error_status": 500,
            "total_cost_usd": 0.5,
            "permission_denials": [{"tool_name": "Bash", "tool_input": {"command": "c"}}],
        }),
        json!({
            "type": "result",
            "subtype": "success",
            "is_error": false,
            "result": "r",
            "total_cost_usd": 0.5,
        }),
        json!({
            "type": "item.completed",
            "item": {"type": "command_execution", "status": "declined", "command": "c"},
        }),
        json!({
            "type": "item.completed",
            "item": {"type": "file_change", "changes": [{"path": "p"}]},
        }),
        json!({"type": "turn.failed", "error": {"message": "m"}}),
        json!({"type": "turn.completed"}),
    ];
    vec(prop::strategy::Union::new(samples.map(mangled)), 0..5).prop_map(|lines| lines.join("\n"))
}

fn now() -> DateTime<FixedOffset> {
    "2026-12-31T23:59:30+14:00".parse().unwrap()
}

fn sweep_reply() -> Value {
    let answer = |task| {
        json!({
            "task": task,
            "against": ["R1"],
            "backing": ["R2"],
            "same_as": ["T2"],
            "work": "worker",
        })
    };
    json!({"tasks": [answer("T1"), answer("T2")]})
}

/// A reply that closes a living task by quoting words that are in no record.
fn misquoting_reply() -> Value {
    let evidence = json!([{"record": "R2", "quote": "nobody ever wrote this"}]);
    json!({"tasks": [{"task": "T2", "verdict": "superseded", "reason": "r", "evidence": evidence}]})
}

proptest! {
    #![proptest_config(settings())]

    #[test]
    fn no_mangled_sweep_passes_for_a_whole_one(reply in mangled(sweep_reply())) {
        prop_assert!(Exam::default().grade(ExamPart::Sweep, &reply).is_err());
    }

    #[test]
    fn no_mangled_reply_closes_a_task_without_a_true_quote(reply in mangled(misquoting_reply())) {
        let grade = Exam::default().grade(ExamPart::Confirmation, &reply);
        let failure = format!("{:?}", grade.unwrap_err());
        prop_assert!(failure.starts_with("NoAnswer"), "{failure}");
    }

    #[test]
    fn no_stream_finishes_without_a_result_refunds_money_or_suspends_a_node_for_ever(
        stream in events(),
    ) {
        for (agent, result) in [(Agent::Claude, "\"result\""), (Agent::Codex, "\"turn.completed\"")] {
            let summary = agent.read(&stream, now());
            let transcript = agent.transcript(&stream);
            prop_assert!(transcript.is_empty() || transcript.ends_with('\n'));
            prop_assert!(summary.end != SessionEnd::Finished || stream.contains(result));
            prop_assert!(summary.cost_usd.is_none_or(|cost| cost >= 0.0));
            if let SessionEnd::Trouble(trouble) = summary.end {
                let mut health = NodeHealth::default();
                let now = now().to_utc();
                let origin = RunOrigin {
                    node: "a",
                    account: None,
                    project: None,
                    step: None,
                    started: now,
                };
                health.note_trouble(&origin, &trouble, now);
                prop_assert!((now..=now + TimeDelta::days(7)).contains(&health.cooldowns[0].until));
            }
        }
    }

    #[test]
    fn a_reset_in_prose_lies_ahead(
        lead in select(&["resets ", "try again at Feb "][..]),
        rest in words(),
    ) {
        let said = format!("{lead}{rest}");
        prop_assert!(said.contains('|') || stated_reset(&said, now()).is_none_or(|reset| reset > now()));
    }

    #[test]
    fn no_result_file_makes_a_failed_run_done(
        result in mangled(json!({"outcome": "done", "summary": "s", "cost_usd": 1, "decisions": ["d"],
            "outputs": [{"type": "file", "path": "p"}, "q"]})),
        output_tail in words(),
    ) {
        let artifacts = RunArtifacts {
            at: Time::default(),
            exit: Exit::Code(1),
            result: Some(Ok(result)),
            output_tail,
        };
        let end = flow::interpret(RunKind::Work, artifacts);
        prop_assert!(matches!(end.outcome, RunOutcome::Failed(_)));
        // The store must be able to read back what it is given.
        let read_back: autopilot::model::RunEnd = serde_json::from_value(json!(end)).unwrap();
        prop_assert_eq!(read_back, end);
    }
}
