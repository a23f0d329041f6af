//! Adds to the decision log, for a person or for a flow that has passed.

use std::path::PathBuf;

use chrono::NaiveDate;
use foldhash::HashSet;

use super::error::{Invalid, Refused};
use crate::{
    clock,
    markdown::parse_decisions,
    model::{Digest, Record, text::excerpt},
    session::{Error, Result, Tx, require_settled_work_tree},
};

pub struct WrittenDecision {
    pub file: String,
    /// The text that the file has gained.
    pub text: String,
    pub records: HashSet<Digest>,
}

/// Writes the decision to the first decision log, as a new file or a new section. Nothing is
/// written unless each of the new records is as `expected`.
pub fn write_decision(
    tx: &mut Tx,
    text: &str,
    expected: fn(&Record) -> bool,
) -> Result<WrittenDecision> {
    let Some(log) = tx
        .layout()
        .decisions
        .iter()
        .find(|entry| !crate::workspace::is_glob(entry))
    else {
        return Err(Refused::NoDecisionLog.into());
    };
    let log = tx.paths().root.join(log);
    let Addition {
        path,
        before,
        added,
    } = Addition::new(log, text, clock::day(tx.now()))?;
    let name: std::sync::Arc<str> = tx.paths().shown(&path).into();
    let known = parse_decisions(&name, &before)?;
    let known: HashSet<_> = known
        .iter()
        .map(|record| (record.digest(), record.line))
        .collect();
    let mut new = parse_decisions(&name, &format!("{before}{added}"))?;
    new.retain(|record| !known.contains(&(record.digest(), record.line)));
    let records: HashSet<_> = new.iter().map(Record::digest).collect();
    if records.is_empty() || !new.iter().all(expected) {
        return Err(Invalid::DecisionIsTemplate.into());
    }
    require_settled_work_tree(tx)?;
    for &record in &records {
        tx.store().skip_settling(record, tx.now())?;
    }
    if path.is_file() {
        tx.writer().append(&path, &added)?
    } else {
        tx.writer().create(&path, &added)?
    }
    Ok(WrittenDecision {
        file: name.to_string(),
        text: added,
        records,
    })
}

/// The text that adds a decision to a log.
struct Addition {
    path: PathBuf,
    /// What the file holds already.
    before: String,
    added: String,
}

impl Addition {
    /// A log that is a file gets a new section, and one that is a folder gets a new file.
    fn new(log: PathBuf, text: &str, day: NaiveDate) -> Result<Self> {
        let (title, body) = text.split_once('\n').unwrap_or((text, ""));
        let body = match body.trim() {
            "" => String::new(),
            body => format!("\n{body}\n"),
        };
        if !log.is_file() {
            return Ok(Self {
                path: free_name(&log, &format!("{day}-{}", slug(title))),
                before: String::new(),
                added: format!("# {title}\n\nDate: {day}\n{body}"),
            });
        }
        let before = std::fs::read_to_string(&log).map_err(Error::io(&log))?;
        let line_end = if before.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        Ok(Self {
            path: log,
            before,
            added: format!("\n\n## {day} {title}\n{body}").replace('\n', line_end),
        })
    }
}

/// The start of a title, as part of a file's name.
fn slug(title: &str) -> String {
    let title = excerpt(&crate::model::secrets::redact(title), 40).to_lowercase();
    let words: Vec<_> = title
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty())
        .collect();
    if words.is_empty() {
        "decision".into()
    } else {
        words.join("-")
    }
}

/// A path in `folder` that no file has yet.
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
