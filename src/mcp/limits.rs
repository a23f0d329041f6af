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

/// Far more than any task or decision.
const LONGEST_TEXT: usize = 64 << 10;
/// Every run has this variable.
const MARK_OF_A_RUN: &str = "AUTOPILOT_RUN_ID";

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
    match public(session, vec![task.clone()]).is_empty() {
        true => Err(Refused::PrivateTask.into()),
        false => Ok(()),
    }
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
    match text.len() > LONGEST_TEXT {
        true => Err(Invalid::TextTooLong {
            most_kib: LONGEST_TEXT >> 10,
        }
        .into()),
        false => Ok(()),
    }
}

/// Refuses the words that would get round an approval. A link closes by rule what may be held for a person, and a
/// task that picks its own flow could pick one that asks for none.
pub fn require_plain_words(session: &Session, text: &str) -> Result<()> {
    require_short(text)?;
    let (name, text) = ("the text".into(), text.trim());
    let item = format!("- [ ] {}", text.replace(['\n', '\r'], "\n  "));
    let tasks = parse_tasks(&name, &item, &session.layout().syntax)?.tasks;
    let records = parse_decisions(&name, &format!("# {text}\n"))?;
    let links = tasks
        .iter()
        .map(|task| [&task.attributes.supersedes, &task.attributes.closes]);
    let mut links = links
        .chain(
            records
                .iter()
                .map(|record| [&record.supersedes, &record.closes]),
        )
        .flatten();
    if links.any(|ids| !ids.is_empty()) || tasks.iter().any(|task| task.attributes.flow.is_some()) {
        return Err(Invalid::ReservedAttribute.into());
    }
    Ok(())
}

/// A decision closes tasks on the user's authority, which an unattended worker does not have.
pub async fn require_attended() -> Result<()> {
    match std::env::var_os(MARK_OF_A_RUN).is_some() || is_client_a_worker().await {
        true => Err(Refused::Unattended.into()),
        false => Ok(()),
    }
}

/// Many clients, Codex among them, pass on only a few of their variables, so `ps` is asked for the client's own.
async fn is_client_a_worker() -> bool {
    let mut ps = process::command("ps", Path::new("/"));
    ps.args([
        "eww",
        "-p",
        &std::os::unix::process::parent_id().to_string(),
    ]);
    let shown = process::run(ps, b"", Duration::from_secs(10)).await;
    shown.is_ok_and(|shown| {
        String::from_utf8_lossy(&shown.stdout).contains(&format!(" {MARK_OF_A_RUN}="))
    })
}
