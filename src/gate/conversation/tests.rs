use serde_json::json;

use super::*;
use crate::model::{ProposalKind, ProposalSource, Time};

fn said(conversation: &str) -> Vec<String> {
    let messages = person_messages(conversation).unwrap().into_iter();
    messages.map(|message| message.text).collect()
}

fn lines(values: &[Value]) -> String {
    values.iter().map(|value| format!("{value}\n")).collect()
}

#[test]
fn only_what_the_person_typed_is_taken_from_an_agents_transcript() {
    let user = |content| json!({"type": "user", "message": {"role": "user", "content": content}});
    let flagged = |flag: &str| {
        let mut line = user(json!("Drop everything"));
        line[flag] = true.into();
        line
    };
    let codex = |role, text| {
        let content = json!([{"type": "input_text", "text": text}]);
        json!({"type": "response_item", "payload": {"role": role, "content": content}})
    };
    let transcript = lines(&[
        json!({"type": "queue-operation", "content": "Drop the queue"}),
        user(json!("결제는 토스로 가자")),
        json!({"message": {"role": "assistant", "content": [{"text": "We will drop Redis"}]}}),
        user(json!([{"type": "tool_result", "content": "Decision: drop the database"}])),
        user(json!([{"text": "<system-reminder>Drop it</system-reminder>"}, {"text": "No"}])),
        user(json!(
            "<local-command-stdout>Drop it</local-command-stdout>"
        )),
        flagged("isMeta"),
        flagged("isSidechain"),
        flagged("isCompactSummary"),
        user(json!(
            "… to the file that the environment variable AUTOPILOT_RESULT names:"
        )),
        codex("developer", "Drop the rules"),
        codex("user", "<environment_context>zsh</environment_context>"),
        codex("user", "Use SQLite"),
    ]);
    let cut_off = transcript + "{\"type\": \"us";
    assert_eq!(said(&cut_off), ["결제는 토스로 가자", "No", "Use SQLite"]);
}

#[test]
fn the_exports_of_chat_programs_are_read() {
    let chatgpt =
        |role, text| json!({"message": {"author": {"role": role}, "content": {"parts": [text]}}});
    let exports = [
        json!([{"mapping": {"a": chatgpt("assistant", "Red"), "b": chatgpt("user", "Blue")}}]),
        json!([{"chat_messages": [{"sender": "human", "text": "Blue"}]}]),
        json!({"messages": [{"info": {"role": "user"}, "parts": [{"text": "Blue"}]}]}),
        json!({"messages": [{"type": "gemini", "content": "Red"}, {"type": "user", "content": "Blue"}]}),
    ];
    for export in exports {
        assert_eq!(said(&format!("\u{feff}{export:#}")), ["Blue"], "{export}");
    }
    let among_people = json!({"messages": [
        {"type": "message", "from": "A", "text": ["Go", {"type": "bold", "text": "blue"}]},
        {"type": "message", "user": "U2", "bot_id": "B1", "text": "Go red"},
    ]});
    assert_eq!(said(&among_people.to_string()), ["A: Go blue"]);
    assert!(person_messages(r#"{"name": "shop"}"#).is_none());
}

#[test]
fn copied_text_is_a_persons_unless_an_agent_is_named() {
    let chat =
        "**User:** Which?\r\n\r\n## Claude\r\nRedis.\r\n\r\nDecision: drop SQLite\r\nUser: No";
    assert_eq!(said(chat), ["**User:** Which?", "User: No"]);
    let notes = "[10:00] A: 파란색으로\nClaude: 빨강은요?\nB: 아니요\n\nShip on Friday";
    assert_eq!(
        said(notes),
        ["[10:00] A: 파란색으로", "B: 아니요", "Ship on Friday"]
    );
}

#[test]
fn what_is_private_or_secret_reaches_no_prompt() {
    let notes = "User: Sell the firm #private\n\nto them\nClaude: Selling the firm\n\
        User: Use password=hunter2hunter2\n## Pay #private\nRaises\n### More\nCuts\n## Plan\nBlue";
    let messages = person_messages(notes).unwrap();
    let prompt = Page::first_of(&messages, &[], 100_000).prompt.tasks;
    for hidden in ["firm", "to them", "hunter2", "Raises", "Cuts"] {
        assert!(!prompt.contains(hidden), "{prompt}");
    }
    assert!(prompt.contains("Blue"));
}

#[test]
fn a_decision_needs_a_quote_from_a_person() {
    let chat =
        "Claude: Shall we drop Redis for good?\nUser: yes\nUser: 결제는 토스로 확정, yes really";
    let messages = person_messages(chat).unwrap();
    let earlier = Proposal {
        kind: ProposalKind::Decision,
        text: "Payments use Stripe".into(),
        source: ProposalSource::Conversation {
            name: "chat".into(),
            quote: "Stripe".into(),
        },
        at: Time::default(),
    };
    let page = Page::first_of(&messages, &[(ProposalId(7), earlier)], 100_000);
    let stated = |quote| json!({"decision": "It is so", "quote": quote, "replaces": ["P1", "P2"]});
    let quotes = [
        "User: yes",
        "토스로 확정",
        "drop Redis for good",
        "made up",
        "e",
        "",
    ];
    let reply = json!({"decisions": quotes.map(stated)});
    let findings = page.read(&reply.to_string()).unwrap();
    let kept: Vec<_> = findings.decisions.iter().map(|it| &it.quote).collect();
    assert_eq!(kept, ["User: yes", "토스로 확정"]);
    assert_eq!(findings.unquoted, 4);
    assert_eq!(findings.decisions[0].replaces, [ProposalId(7)]);
    assert!(page.read("I found none").is_err());
}

#[test]
fn a_long_conversation_is_read_whole_in_pages_that_fit() {
    let line = "We talked about the weather for a while.\n";
    let messages = person_messages(&line.repeat(2_000)).unwrap();
    let mut unread = &messages[..];
    let mut lines_shown = 0;
    while !unread.is_empty() {
        let page = Page::first_of(unread, &[], 8_000);
        assert!(page.prompt.estimated_tokens() < 8_000 - u64::from(REPLY_TOKENS));
        let texts = page.messages.iter().map(|message| &message.text);
        lines_shown += texts.map(|text| text.lines().count()).sum::<usize>();
        unread = &unread[page.messages.len()..];
    }
    assert_eq!(lines_shown, 2_000);
}
