//! Records a decision and shows what it kills.

use std::{path::PathBuf, time::Duration};

use foldhash::HashSet;
use serde::Serialize;

use super::{Progress, TaskView, explain, scan};
use crate::{
    clock,
    markdown::parse_decisions,
    model::{Digest, Evidence, Usage, Verdict, text::excerpt},
    pass::{Carried, Error, Result, Session, is_daemon_running, wake_daemon},
};

const POLL: Duration = Duration::from_millis(100);

#[derive(Debug, Serialize)]
pub struct Decided {
    pub file: String,
    /// The tasks that it closes or casts doubt on.
    pub tasks: Vec<TaskView>,
    /// How many open tasks no judge has compared it with.
    pub unchecked: usize,
    pub judge: Usage,
}

pub async fn decide(session: &mut Session, text: &str, progress: &mut dyn FnMut(Progress)) -> Result<Decided> {
    let (file, records) = session.look(|session| session.require_tasks().and_then(|()| write(session, text.trim())))?;
    wake_daemon(&session.paths);
    // A running daemon asks the same questions, and they should be paid for once.
    while is_daemon_running(&session.paths) && session.look(|session| Ok(is_being_judged(session)))? {
        tokio::time::sleep(POLL).await;
    }
    let report = scan(session, progress).await?;
    let cites_it = |evidence: &[Evidence]| evidence.iter().any(|evidence| records.contains(&evidence.revision));
    let unchecked = report
        .tasks
        .iter()
        .filter(|task| task.verdict == Verdict::Unchecked && task.action != crate::model::Action::Skip)
        .count();
    let mut tasks: Vec<_> =
        report.tasks.into_iter().filter(|task| task.verdict.is_adverse() && cites_it(&task.evidence)).collect();
    let snapshot = &session.snapshot;
    let closed = snapshot.board.entries().iter().enumerate().filter(|(_, entry)| {
        !snapshot.jobs.contains_key(&entry.key)
            && snapshot.standing(entry.key).closure.as_ref().is_some_and(|closure| cites_it(&closure.finding.evidence))
    });
    tasks.extend(closed.map(|(index, _)| explain(session, index)));
    Ok(Decided { file, tasks, unchecked, judge: report.judge })
}

/// Whether a task that has been judged before is still behind, with nothing in the judges' way.
fn is_being_judged(session: &Session) -> bool {
    session.plan(&Carried::default()).rows.iter().any(|row| {
        let key = session.snapshot.board[row.task].key;
        row.assessment.awaits_judge
            && session.snapshot.memories.contains_key(&key)
            && session.snapshot.setbacks.of(key).is_none()
    })
}

/// Writes the decision to the first decision log, as a new file or a new section. Gives its name and its records.
fn write(session: &mut Session, text: &str) -> Result<(String, HashSet<Digest>)> {
    session.require_settled_work_tree()?;
    if text.is_empty() {
        return Err(Error::Refused("a decision needs some words".into()));
    }
    let Some(log) = session.layout().decisions.iter().find(|entry| !crate::workspace::is_glob(entry)) else {
        return Err(Error::Refused("there is nowhere to write it; add a folder to `decisions` under [files]".into()));
    };
    let (log, day) = (session.paths.root.join(log), clock::day(session.now));
    let (title, body) = text.split_once('\n').unwrap_or((text, ""));
    let body = if body.trim().is_empty() { String::new() } else { format!("\n{}\n", body.trim()) };
    let (path, before, added) = if log.is_file() {
        let before = std::fs::read_to_string(&log).map_err(Error::io(&log))?;
        let line_end = if before.contains("\r\n") { "\r\n" } else { "\n" };
        (log, before, format!("\n\n## {day} {title}\n{body}").replace('\n', line_end))
    } else {
        (free_name(&log, &format!("{day}-{}", slug(title))), String::new(), format!("# {title}\n\nDate: {day}\n{body}"))
    };
    let name: std::sync::Arc<str> = session.paths.shown(&path).into();
    let digests = |text: &str| {
        Ok::<HashSet<_>, Error>(parse_decisions(&name, text)?.iter().map(|record| record.digest()).collect())
    };
    let records = &digests(&format!("{before}{added}"))? - &digests(&before)?;
    if records.is_empty() {
        return Err(Error::Refused("those words would be read as a template, not as a decision; reword them".into()));
    }
    records.iter().try_for_each(|&record| session.store.vouch_for(record, session.now))?;
    if path.is_file() {
        session.writer.append(&path, &added)?
    } else {
        session.writer.create(&path, &added)?
    }
    Ok((name.to_string(), records))
}

fn slug(title: &str) -> String {
    let title = excerpt(&crate::model::secrets::redact(title), 40).to_lowercase();
    let words: Vec<_> = title.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.is_empty() { "decision".into() } else { words.join("-") }
}

fn free_name(folder: &std::path::Path, stem: &str) -> PathBuf {
    let mut path = folder.join(format!("{stem}.md"));
    for number in 2.. {
        if !path.exists() {
            break;
        }
        path = folder.join(format!("{stem}-{number}.md"));
    }
    path
}
