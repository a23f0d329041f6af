//! Takes the tools out of Codex's catalog of models. No setting removes those that it grants.

use serde_json::{Value, json};

/// The arguments that print the catalog of the user's account.
pub(super) const LIST: [&str; 2] = ["debug", "models"];

/// The catalog with the same models, none of which has a tool. `None` if the listing is no catalog.
pub(super) fn without_tools(listing: &[u8]) -> Option<Value> {
    let mut catalog: Value = serde_json::from_slice(listing).ok()?;
    let no_tools = [
        // The other modes offer `exec`, which runs JavaScript.
        ("tool_mode", json!("direct")),
        ("shell_type", json!("disabled")),
        ("apply_patch_tool_type", Value::Null),
        ("experimental_supported_tools", json!([])),
        ("supports_search_tool", json!(false)),
    ];
    for model in catalog.get_mut("models")?.as_array_mut()? {
        let fields = no_tools.clone().map(|(name, value)| (name.into(), value));
        model.as_object_mut()?.extend(fields);
    }
    Some(catalog)
}
