//! Appends a task.

use std::{fs::File, path::PathBuf, sync::Arc};

use super::{
    share::{catch_up, share},
    validate::writable,
};
use crate::{
    clock,
    markdown::{parse_tasks, separate_tasks},
    model::{Addition, Task},
    ops::{Done, Invalid, Refused},
    session::{Error, Result, Session, Tx, require_settled_work_tree, wake_daemon},
    store::setting,
    sync,
    workspace::{Layout, Reader},
};

/// Adds `text` to the first task file, under the next id of the day unless it begins with one. A
/// pasted list of boxes gives a task for each.
pub async fn add(session: &mut Session, text: &str) -> Result<Done> {
    let text = writable("a task", text)?;
    // An id that another clone has given must not be given again.
    let is_reachable = catch_up(session).await?;
    let mut ids = Vec::new();
    for text in separate_tasks(&text) {
        // The task itself is in the file, which is synced below. A power cut could take from the
        // store only the task's exemption from `settle`.
        let (id, path) = session.write_unsynced(|tx| append_task(tx, &text))?;
        wake_daemon(session.paths());
        File::open(&path)
            .and_then(|file| file.sync_data())
            .map_err(Error::io(path))?;
        ids.push(id);
    }
    if is_reachable {
        share(session).await?;
    }
    Ok(Done {
        message: ids.join(", "),
        tasks: ids,
        keys: Vec::new(),
        written: true,
    })
}

/// Returns the new task's id and the path of its file.
pub(super) fn append_task(tx: &mut Tx, text: &str) -> Result<(String, PathBuf)> {
    require_settled_work_tree(tx)?;
    // The decisions are not read. They hold no task ids, and there may be thousands of them.
    let layout = Layout {
        decisions: Vec::new(),
        ..tx.layout().clone()
    };
    let contents = Reader::new(layout.clone()).read();
    if let Some(problem) = contents.unreadable.first() {
        return Err(problem.clone().into());
    }
    let mut lists = contents.lists.iter();
    let list = lists.find(|list| !list.parsed.is_one_task());
    let list = list.or(contents.lists.first()).ok_or(Refused::NoTaskFile)?;
    let ids: Vec<_> = contents
        .task_files()
        .flat_map(|(file, _)| &file.tasks)
        .map(|task| task.id.as_str())
        .collect();
    let first_task_in = |markdown: &str| -> Result<Option<Arc<Task>>> {
        let parsed = parse_tasks(&list.parsed.file, markdown, &layout.syntax)?;
        Ok(parsed.tasks.into_iter().next())
    };

    let as_given = first_task_in(&format!("- [ ] {text}"))?;
    let line = match as_given.as_deref().and_then(own_id) {
        Some(id) if ids.iter().any(|known| known.eq_ignore_ascii_case(id)) => {
            return Err(Refused::IdTaken { id: id.into() }.into());
        }
        Some(_) => text.to_owned(),
        None => format!("{} {text}", next_id(tx, &ids)?),
    };
    let addition = list.parsed.addition(&list.text, &layout.syntax, &line)?;
    let task = first_task_in(&addition)?
        .filter(|task| !task.title.is_empty())
        .ok_or(Invalid::EmptyText { what: "a task" })?;
    tx.store().skip_settling(task.revision, tx.now())?;
    tx.writer().append(&list.path, &addition)?;
    if !task.attributes.private {
        sync::queue_addition(tx, Addition::task(&list.parsed.file, line))?;
    }
    Ok((task.id.clone(), list.path.clone()))
}

/// The id that the user wrote at the start of a task. A number there is taken as part of the title.
fn own_id(task: &Task) -> Option<&str> {
    let is_number = task.id.starts_with(|c: char| c.is_ascii_digit());
    (task.id_is_written && !is_number).then_some(&task.id)
}

/// An id is not given again after its task has been deleted, since records and branches may name
/// it.
fn next_id(tx: &Tx, ids: &[&str]) -> Result<String> {
    let prefix = clock::day(tx.now()).format("T-%y%m%d-").to_string();
    let last_given = tx.store().get(setting::LAST_ADDED)?;
    let numbers = ids
        .iter()
        .copied()
        .chain([last_given.as_str()])
        .filter_map(|id| id.strip_prefix(&prefix)?.parse::<u32>().ok());
    let id = format!("{prefix}{:02}", u64::from(numbers.max().unwrap_or(0)) + 1);
    tx.store().set(setting::LAST_ADDED, &id)?;
    Ok(id)
}
