//! A reply as the server-sent events of each provider's API.

use serde_json::{Value, json};

use super::{
    call::{Api, Call},
    reply::{Reply, Usage},
};

/// The events for a reply. `number` is new for each call, since agents drop a repeated id.
pub(super) fn events(call: &Call, reply: &Reply, number: usize, usage: Usage) -> Vec<Value> {
    if let Reply::Events(events) = reply {
        return events.clone();
    }
    match call.api {
        Api::Messages => messages(call, reply, number, usage),
        Api::Responses => responses(reply, number, usage),
        Api::Chat => chat(reply, number, usage),
        Api::Gemini => gemini(reply, usage),
    }
}

fn messages(call: &Call, reply: &Reply, number: usize, usage: Usage) -> Vec<Value> {
    let (stop_reason, content) = match reply {
        Reply::Say(text) => {
            let block = json!({"type": "text", "text": ""});
            let delta = json!({"type": "text_delta", "text": text});
            ("end_turn", Some((block, delta)))
        }
        Reply::Use(name, input) => {
            let id = format!("toolu_{number}");
            let block = json!({"type": "tool_use", "id": id, "name": name, "input": {}});
            let delta = json!({"type": "input_json_delta", "partial_json": input.to_string()});
            ("tool_use", Some((block, delta)))
        }
        _ => ("refusal", None),
    };
    let mut events = vec![json!({"type": "message_start", "message": {
        "id": format!("msg_{number}"),
        "type": "message",
        "role": "assistant",
        "model": call.body["model"],
        "content": [],
        "usage": {"input_tokens": usage.input, "output_tokens": 1},
    }})];
    if let Some((block, delta)) = content {
        events.extend([
            json!({"type": "content_block_start", "index": 0, "content_block": block}),
            json!({"type": "content_block_delta", "index": 0, "delta": delta}),
            json!({"type": "content_block_stop", "index": 0}),
        ]);
    }
    events.extend([
        json!({
            "type": "message_delta",
            "delta": {"stop_reason": stop_reason},
            "usage": {"output_tokens": usage.output},
        }),
        json!({"type": "message_stop"}),
    ]);
    events
}

fn responses(reply: &Reply, number: usize, usage: Usage) -> Vec<Value> {
    let call_id = format!("call_{number}");
    let item = match reply {
        Reply::Say(text) => json!({
            "type": "message",
            "role": "assistant",
            "content": [{"type": "output_text", "text": text}],
        }),
        Reply::Use(name, Value::String(input)) => json!({
            "type": "custom_tool_call",
            "call_id": call_id,
            "namespace": "functions",
            "name": name,
            "input": input,
        }),
        Reply::Use(name, input) => json!({
            "type": "function_call",
            "call_id": call_id,
            "name": name,
            "arguments": input.to_string(),
        }),
        other => panic!("this API has no events for {other:?}"),
    };
    let id = format!("resp_{number}");
    let usage = json!({
        "input_tokens": usage.input,
        "output_tokens": usage.output,
        "total_tokens": usage.input + usage.output,
    });
    vec![
        json!({"type": "response.created", "response": {"id": id}}),
        json!({"type": "response.output_item.done", "item": item}),
        json!({"type": "response.completed", "response": {"id": id, "usage": usage}}),
    ]
}

fn chat(reply: &Reply, number: usize, usage: Usage) -> Vec<Value> {
    let (finish_reason, delta) = match reply {
        Reply::Say(text) => ("stop", json!({"role": "assistant", "content": text})),
        Reply::Use(name, input) => {
            let call = json!({
                "index": 0,
                "id": format!("call_{number}"),
                "type": "function",
                "function": {"name": name, "arguments": input.to_string()},
            });
            (
                "tool_calls",
                json!({"role": "assistant", "tool_calls": [call]}),
            )
        }
        _ => ("content_filter", json!({"role": "assistant"})),
    };
    let id = format!("chat_{number}");
    vec![
        json!({"id": id, "choices": [{"index": 0, "delta": delta}]}),
        json!({
            "id": id,
            "choices": [{"index": 0, "delta": {}, "finish_reason": finish_reason}],
            "usage": {"prompt_tokens": usage.input, "completion_tokens": usage.output},
        }),
    ]
}

fn gemini(reply: &Reply, usage: Usage) -> Vec<Value> {
    let (finish_reason, parts) = match reply {
        Reply::Say(text) => ("STOP", json!([{"text": text}])),
        Reply::Use(name, input) => (
            "STOP",
            json!([{"functionCall": {"name": name, "args": input}}]),
        ),
        _ => ("SAFETY", json!([])),
    };
    vec![json!({
        "candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": finish_reason}],
        "usageMetadata": {
            "promptTokenCount": usage.input,
            "candidatesTokenCount": usage.output,
            "totalTokenCount": usage.input + usage.output,
        },
    })]
}
