//! Adds to the decision log, for a person or for a flow that has passed.

use std::path::PathBuf;

use foldhash::HashSet;

use super::error::{Invalid, Refused};
use crate::{
    clock,
    markdown::parse_decisions,
    model::{Digest, Record, text::excerpt},
    session::{Error, Result, Tx, require_settled_work_tree},
};

/// Writes the decision to the first decision log, as a new file or a new section. Gives its name and its records.
/// Nothing is written unless each of those is as `expected`.
pub fn write_decision(
    tx: &mut Tx,
    text: &str,
    expected: fn(&Record) -> bool,
) -> Result<(String, HashSet<Digest>)> {
    let Some(log) = tx
        .layout()
        .decisions
        .iter()
        .find(|entry| !crate::workspace::is_glob(entry))
    else {
        return Err(Refused::NoDecisionLog.into());
    };
    let (log, day) = (tx.paths().root.join(log), clock::day(tx.now()));
    let (title, body) = text.split_once('\n').unwrap_or((text, ""));
    let body = if body.trim().is_empty() {
        String::new()
    } else {
        format!("\n{}\n", body.trim())
    };
    let (path, before, added) = if log.is_file() {
        let before = std::fs::read_to_string(&log).map_err(Error::io(&log))?;
        let line_end = if before.contains("\r\n") {
            "\r\n"
        } else {
            "\n"
        };
        (
            log,
            before,
            format!("\n\n## {day} {title}\n{body}").replace('\n', line_end),
        )
    } else {
        (
            free_name(&log, &format!("{day}-{}", slug(title))),
            String::new(),
            format!("# {title}\n\nDate: {day}\n{body}"),
        )
    };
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
    records
        .iter()
        .try_for_each(|&record| tx.store().skip_settling(record, tx.now()))?;
    if path.is_file() {
        tx.writer().append(&path, &added)?
    } else {
        tx.writer().create(&path, &added)?
    }
    Ok((name.to_string(), records))
}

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
