//! The refusals of a request that names nothing, or is wrong in itself.

use crate::{model::RunId, session::refusals};

refusals! {
    /// The request names something that does not exist.
    pub enum NotFound: NotFound {
        Task { id: String } => {
            code: "unknown_id",
            message: "no task or run has the id `{id}`",
            hint: Appended("`autopilot scan --no-judge` lists the open tasks"),
        }
        Run { id: String } => {
            code: "unknown_run",
            message: "no run has the id `{id}`",
            hint: Appended("`autopilot runs` lists the latest"),
        }
        Proposal { id: String } => {
            code: "unknown_proposal",
            message: "{id} is not waiting, and may have been settled already",
            hint: Appended("`autopilot inbox` lists those that are"),
        }
        RunFile { run: RunId, name: String } => {
            code: "unknown_file",
            message: "{run} left no file named `{name}`, or its folder has been cleared away",
            hint: JsonOnly("the run's `files` lists those that are there"),
        }
    }
}

refusals! {
    /// The request is wrong in itself.
    pub enum Invalid: Invalid {
        EmptyText { what: &'static str } => {
            code: "empty_text",
            message: "{what} needs some words",
            hint: JsonOnly("give some words"),
        }
        ControlCharacter { what: &'static str, code_point: u32 } => {
            code: "control_character",
            message: "{what} can't hold the control character U+{code_point:04X}",
            hint: Appended("take it out"),
        }
        ConflictMarker { what: &'static str, marker: &'static str } => {
            code: "conflict_marker",
            message: "{what} can't have a line that begins with `{marker}`, which marks a merge \
                conflict",
            hint: Appended("reword it"),
        }
        NothingToCheck => {
            code: "nothing_to_check",
            message: "give an id, or the words of a task",
            hint: JsonOnly("`autopilot scan --no-judge` lists the open tasks"),
        }
        AnswerLength { most: usize } => {
            code: "bad_answer_length",
            message: "an answer needs some words, and at most {most} bytes of them",
            hint: JsonOnly("give an answer of 1 to {most} bytes"),
        }
        BadResult { cause: String } => {
            code: "bad_result",
            message: "{cause}",
            hint: Appended("the claim stands, so report again"),
        }
        NoMessages { name: String } => {
            code: "no_messages",
            message: "{name} is JSON in which no messages were found",
            hint: Appended("give a chat's export, an agent's transcript or plain text"),
        }
        ConversationTooLarge { name: String, most_mib: u64 } => {
            code: "conversation_too_large",
            message: "{name} is larger than {most_mib} MiB",
            hint: Appended("give only its last part, as with `tail`"),
        }
        PageSize { most: u32 } => {
            code: "bad_page_size",
            message: "a page holds 1 to {most} entries",
            hint: JsonOnly("give a limit from 1 to {most}"),
        }
        DayCount { most: u32 } => {
            code: "bad_day_count",
            message: "ask for 1 to {most} days",
            hint: JsonOnly("give a number of days from 1 to {most}"),
        }
    }
}
