//! Adds to the decision log, for a person or for a flow that has passed.

use std::path::PathBuf;

use foldhash::HashSet;

use super::{Error, Result, Session};
use crate::{
    clock,
    flow::{self, History},
    markdown::parse_decisions,
    model::{Digest, Event, EventKind, Export, Job, Record, TaskKey, text::excerpt},
};

/// The decisions that a job's flow exports.
pub(super) fn of_job(session: &Session, job: &Job) -> Vec<Export> {
    session.policy.flows.for_job(job).map(|flow| flow::exports(flow, History(&job.runs))).unwrap_or_default()
}

/// Writes the decisions of a job that has passed. Those of work on a branch wait until that is accepted.
pub(super) fn export_passed(session: &mut Session, task: TaskKey) -> Result<()> {
    let Some(job) = session.snapshot.jobs.get(&task).filter(|job| !job.has_commits()) else { return Ok(()) };
    let (id, decisions) = (job.task_id.clone(), of_job(session, job));
    export(session, task, &id, &decisions)
}

/// Writes the decisions that waited with a task's branch.
pub fn export_accepted(session: &mut Session, index: usize) -> Result<()> {
    let entry = session.snapshot.board[index].clone();
    let decisions = session.snapshot.unmerged(&entry).map(|work| work.decisions.clone()).unwrap_or_default();
    export(session, entry.key, &entry.task.id, &decisions)
}

/// Those that are in the log already are left out.
fn export(session: &mut Session, task: TaskKey, id: &str, decisions: &[Export]) -> Result<()> {
    for Export { decision, mark } in decisions {
        if !session.snapshot.log.records().iter().any(|logged| logged.record.text.contains(mark)) {
            let (file, _) = write_decision(session, &format!("{decision}\n{mark}"), flow::is_exported)?;
            session.log(
                Event::new(session.now, EventKind::Gate, format!("exported a decision to {file}")).about(task, id),
            )?;
        }
    }
    Ok(())
}

/// Writes the decision to the first decision log, as a new file or a new section. Gives its name and its records.
/// Nothing is written unless each of those is as `expected`.
pub fn write_decision(
    session: &mut Session,
    text: &str,
    expected: fn(&Record) -> bool,
) -> Result<(String, HashSet<Digest>)> {
    session.require_settled_work_tree()?;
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
    let known = parse_decisions(&name, &before)?;
    let known: HashSet<_> = known.iter().map(|record| (record.digest(), record.line)).collect();
    let mut new = parse_decisions(&name, &format!("{before}{added}"))?;
    new.retain(|record| !known.contains(&(record.digest(), record.line)));
    let records: HashSet<_> = new.iter().map(Record::digest).collect();
    if records.is_empty() || !new.iter().all(expected) {
        return Err(Error::Invalid("those words would be read as a template, not as a decision; reword them".into()));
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
