//! What the MCP server refuses, beyond the refusals of the operations that it calls.

use crate::session::refusals;

refusals! {
    /// An agent may not do this, or the server cannot go on.
    pub(super) enum Refused: Conflict {
        PrivateTask => {
            code: "private_task",
            message: "that task is private",
            hint: JsonOnly("ask the user about it"),
        }
        Unattended => {
            code: "unattended_decision",
            message: "a worker gives its decisions in its result, under `decisions`",
            hint: JsonOnly("put the decision in your result"),
        }
        SessionFailed { cause: String } => {
            code: "mcp_session_failed",
            message: "the MCP session failed: {cause}",
            hint: JsonOnly("have the client start the server again"),
        }
    }
}

refusals! {
    /// A tool's arguments are wrong.
    pub(super) enum Invalid: Invalid {
        Arguments { cause: String } => {
            code: "bad_tool_arguments",
            message: "{cause}",
            hint: JsonOnly("follow the tool's input schema"),
        }
        TextTooLong { most_kib: usize } => {
            code: "text_too_long",
            message: "the text is longer than {most_kib} KiB",
            hint: Appended("shorten it"),
        }
        ReservedAttribute => {
            code: "reserved_attribute",
            message: "only the user may write `supersedes:`, `closes:` or `flow:`",
            hint: Appended("say it in plain words instead"),
        }
    }
}
