//! Appends a task.

use std::{fs::File, sync::Arc};

use super::validate::writable;
use crate::{
    clock,
    markdown::parse_tasks,
    model::Task,
    ops::{Done, Invalid, Refused},
    session::{Error, Result, Session, Tx, require_settled_work_tree, wake_daemon},
    workspace::{Layout, Reader},
};

/// Adds `text` to the first task file, under the next id of the day unless it begins with one.
pub fn add(session: &mut Session, text: &str) -> Result<Done> {
    let text = writable("a task", text)?;
    // The task lives in the file. All that a power cut could take from the store is its leave to skip `settle`.
    let (id, path) = session.write_unsynced(|tx| {
        require_settled_work_tree(tx)?;
        // Decisions hold no task ids, and there may be thousands of them.
        let layout = Layout {
            decisions: Vec::new(),
            ..tx.layout().clone()
        };
        let contents = Reader::new(layout.clone()).read();
        if let Some(problem) = contents.unreadable.first() {
            return Err(problem.clone().into());
        }
        let Some(list) = contents.lists.first() else {
            return Err(Refused::NoTaskFile.into());
        };
        let ids: Vec<_> = contents
            .task_files()
            .flat_map(|(file, _)| &file.tasks)
            .map(|task| task.id.as_str())
            .collect();
        let read = |line: &str| -> Result<(String, Option<Arc<Task>>)> {
            let added = list.parsed.addition(&list.text, &layout.syntax, line)?;
            let task = parse_tasks(&list.parsed.file, &added, &layout.syntax)?
                .tasks
                .into_iter()
                .next();
            Ok((added, task))
        };

        let text = text.trim_start_matches("- [ ] ");
        let own_id = parse_tasks(&list.parsed.file, &format!("- [ ] {text}"), &layout.syntax)?
            .tasks
            .first()
            .cloned();
        let line = match own_id
            .filter(|task| task.id_is_written && !task.id.starts_with(|c: char| c.is_ascii_digit()))
        {
            Some(task) if ids.iter().any(|id| id.eq_ignore_ascii_case(&task.id)) => {
                return Err(Refused::IdTaken {
                    id: task.id.clone(),
                }
                .into());
            }
            Some(_) => text.to_owned(),
            None => format!("{} {text}", next_id(tx, &ids)?),
        };
        let (added, task) = read(&line)?;
        let task = task
            .filter(|task| !task.title.is_empty())
            .ok_or(Invalid::EmptyText { what: "a task" })?;
        tx.store().skip_settling(task.revision, tx.now())?;
        tx.writer().append(&list.path, &added)?;
        Ok((task.id.clone(), list.path.clone()))
    })?;
    wake_daemon(session.paths());
    File::open(&path)
        .and_then(|file| file.sync_data())
        .map_err(Error::io(path))?;
    Ok(Done {
        message: id.clone(),
        tasks: vec![id],
        keys: Vec::new(),
        written: true,
    })
}

/// An id is not given again after its task has been deleted, since records and branches may name it.
fn next_id(tx: &Tx, ids: &[&str]) -> Result<String> {
    let prefix = clock::day(tx.now()).format("T-%y%m%d-").to_string();
    let last_given = tx.store().get(crate::store::setting::LAST_ADDED)?;
    let numbers = ids
        .iter()
        .copied()
        .chain([last_given.as_str()])
        .filter_map(|id| id.strip_prefix(&prefix)?.parse::<u32>().ok());
    let id = format!("{prefix}{:02}", u64::from(numbers.max().unwrap_or(0)) + 1);
    tx.store().set(crate::store::setting::LAST_ADDED, &id)?;
    Ok(id)
}
