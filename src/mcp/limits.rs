//! What an agent may not see or write, though the user may.

use std::{path::Path, time::Duration};

use foldhash::HashSet;

use super::error::{Invalid, Refused};
use crate::{
    markdown::{parse_decisions, parse_tasks},
    model::{Output, text::has_private_tag},
    ops::{Explanation, TaskView},
    process,
    session::{Result, Session},
};

/// This is far more than any task or decision needs.
const LONGEST_TEXT: usize = 64 * 1024;
/// Every run has this variable.
const RUN_VARIABLE: &str = "AUTOPILOT_RUN_ID";

/// Leaves out the private tasks, as the session last saw them.
pub fn public(session: &Session, mut tasks: Vec<TaskView>) -> Vec<TaskView> {
    let private = session
        .snapshot()
        .board
        .entries()
        .iter()
        .filter(|entry| entry.task.attributes.private);
    let places: HashSet<_> = private
        .map(|entry| (entry.task.file.clone(), entry.task.line))
        .collect();
    tasks.retain(|task| !places.contains(&(task.file.clone(), task.line)));
    tasks
}

pub fn require_public(session: &Session, task: &TaskView) -> Result<()> {
    if public(session, vec![task.clone()]).is_empty() {
        return Err(Refused::PrivateTask.into());
    }
    Ok(())
}

/// A task that is not private may still have private commits, and summaries that tell of them.
pub fn without_private_work(mut explanation: Explanation) -> Explanation {
    for run in &mut explanation.runs {
        run.summary.take_if(|summary| has_private_tag(summary));
        for output in &mut run.outputs {
            if let Output::Change(branch) = output {
                branch.commits.retain(|commit| !commit.is_private());
            }
        }
    }
    explanation
        .events
        .retain(|event| !has_private_tag(&event.message));
    explanation
}

pub fn require_short(text: &str) -> Result<()> {
    if text.len() > LONGEST_TEXT {
        let most_kib = LONGEST_TEXT / 1024;
        return Err(Invalid::TextTooLong { most_kib }.into());
    }
    Ok(())
}

/// Refuses the attributes that would get round an approval. With `supersedes:` or `closes:`, a rule
/// would close a task that might otherwise be held for a person. With `flow:`, a task could pick a
/// flow that asks for no approval.
pub fn require_plain_words(session: &Session, text: &str) -> Result<()> {
    require_short(text)?;
    let name = "the text".into();
    let text = text.trim();
    let item = format!("- [ ] {}", text.replace(['\n', '\r'], "\n  "));
    let tasks = parse_tasks(&name, &item, &session.layout().syntax)?.tasks;
    let records = parse_decisions(&name, &format!("# {text}\n"))?;
    let is_reserved_as_task = tasks.iter().any(|task| {
        let attributes = &task.attributes;
        !attributes.supersedes.is_empty()
            || !attributes.closes.is_empty()
            || attributes.flow.is_some()
    });
    let is_reserved_as_decision = records
        .iter()
        .any(|record| !record.supersedes.is_empty() || !record.closes.is_empty());
    if is_reserved_as_task || is_reserved_as_decision {
        return Err(Invalid::ReservedAttribute.into());
    }
    Ok(())
}

/// A decision closes tasks on the user's authority, which an unattended worker does not have.
pub async fn require_attended() -> Result<()> {
    if std::env::var_os(RUN_VARIABLE).is_some() || is_client_a_worker().await {
        return Err(Refused::Unattended.into());
    }
    Ok(())
}

/// Many clients, Codex among them, pass on only a few of their variables to a server. So this asks
/// `ps` for the environment of the client itself.
async fn is_client_a_worker() -> bool {
    let mut ps = process::command("ps", Path::new("/"));
    ps.args([
        "eww",
        "-p",
        &std::os::unix::process::parent_id().to_string(),
    ]);
    let shown = process::run(ps, b"", Duration::from_secs(10)).await;
    shown.is_ok_and(|shown| {
        String::from_utf8_lossy(&shown.stdout).contains(&format!(" {RUN_VARIABLE}="))
    })
}
