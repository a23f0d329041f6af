//! `decide`, for a decision that is typed and for those that a conversation holds.

use super::{
    inbox,
    input::Input,
    output::{Out, plain},
    progress, table, tasks,
};
use crate::{
    model::text::counted,
    ops::{self, ProposedDecisions},
    session::{Result, Session},
};

pub async fn decide(session: &mut Session, words: &[String], out: &mut Out) -> Result<()> {
    let decided = ops::decide(session, &words.join(" "), &mut progress::bar()).await?;
    let about_next = ops::refresh_next(session).await?;
    out.show(&decided, |decided, out| {
        writeln!(out, "Recorded in {}.\n", decided.file);
        table::tasks(&decided.tasks, out);
        for sentence in decided.sentences() {
            writeln!(out, "{}", plain(&sentence));
        }
        for sentence in &about_next {
            writeln!(out, "{}.", plain(sentence));
        }
    });
    tasks::warn_unless_shared(session)
}

pub async fn from(
    session: &mut Session,
    file: &Input,
    is_local: bool,
    out: &mut Out,
) -> Result<()> {
    // A proposal holds tasks only where it is stored.
    if !is_local {
        ops::require_dispatcher_here(session).await?;
    }
    let name = file.name();
    let proposed = ops::decide_from(session, &name, file.open()?, &mut progress::bar()).await?;
    ops::refresh_next(session).await?;
    out.show(&proposed, render_proposed);
    Ok(())
}

fn render_proposed(proposed: &ProposedDecisions, out: &mut Out) {
    for item in &proposed.proposals {
        inbox::render_item(item, out);
        writeln!(out);
    }
    writeln!(
        out,
        "Found {} in {} ({} of them not read before). Judge: {}.",
        counted(proposed.proposals.len(), "new decision"),
        counted(proposed.messages, "message"),
        proposed.new_messages,
        table::usage(&proposed.judge)
    );
    if proposed.unquoted > 0 {
        let others = counted(proposed.unquoted, "other");
        writeln!(
            out,
            "The judge named {others}, with words that no person said. Those are left out."
        );
    }
    if proposed.unchecked > 0 {
        let tasks = counted(proposed.unchecked, "open task");
        writeln!(
            out,
            "No judge has compared them with {tasks}; `autopilot scan` says why."
        );
    }
    if proposed.proposals.is_empty() && proposed.new_messages > 0 {
        let rule = "What follows an agent's name, such as `Claude:`, is not taken for your words";
        writeln!(out, "{rule} until a person is named.");
    }
    if !proposed.proposals.is_empty() {
        writeln!(
            out,
            "Nothing is recorded or closed until you accept it, in `autopilot review`."
        );
    }
}
