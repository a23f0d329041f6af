//! Sets up a workspace. It contacts nothing and overwrites nothing.

use std::path::Path;

use serde::Serialize;

use super::{
    suggested_config::{self, commented},
    usual_files,
};
use crate::{
    config::{Config, Paths},
    judge, process,
    session::{Error, Result, Session, layout},
    workspace::{Layout, Reader, Writer, is_glob},
};

const CONFIG: &str = include_str!("init.toml");
const NO_JUDGE: &str = "[[judge]]\nkind = \"command\"\ncommand = [\"my-judge\"]";

#[derive(Debug, Default, Serialize)]
pub struct Initialised {
    pub created: Vec<String>,
    pub left_alone: Vec<String>,
    /// Whether a judge was found on this machine and written into the config.
    pub found_judge: bool,
}

pub fn init(paths: Paths) -> Result<Initialised> {
    let mut result = Initialised::default();
    if paths.config.exists() {
        result.left_alone.push(paths.shown(&paths.config));
    } else {
        let judge = find_judge(&paths);
        create(&paths, &paths.config, &new_config(&paths, judge.as_deref()))?;
        result.created.push(paths.shown(&paths.config));
        result.found_judge = judge.is_some();
    }

    let session = Session::beside_daemon(paths)?;
    let paths = session.paths();
    let contents = Reader::new(session.layout().clone()).read();
    for list in &contents.lists {
        result.left_alone.push(list.parsed.file.to_string());
    }
    if let Some(name) = contents.missing.iter().find(|name| !is_glob(name)) {
        create(paths, &paths.root.join(name), "# Tasks\n\n")?;
        result.created.push(name.clone());
    }
    let log = paths.root.join("decision-log");
    let mut logs = session.layout().decisions.iter();
    if logs.any(|entry| entry == "decision-log") && !log.exists() {
        std::fs::create_dir(&log).map_err(Error::io(log))?;
        result.created.push("decision-log/".into());
    }
    Ok(result)
}

fn create(paths: &Paths, file: &Path, text: &str) -> Result<()> {
    Ok(Writer::new(paths.state.join("recovery")).create(file, text)?)
}

/// The `[[judge]]` table for the first judge that this machine has a program or a key for.
fn find_judge(paths: &Paths) -> Option<String> {
    let has_program = |program: &str| process::locate(program, &paths.root).is_ok();
    let has_variable = |variable: &str| std::env::vars_os().any(|(name, _)| name == variable);
    let tables = judge::discover(has_program, has_variable);
    Some(tables.first()?.trim().to_owned())
}

fn new_config(paths: &Paths, judge: Option<&str>) -> String {
    let judge = match judge {
        Some(table) => format!(
            "# The judge reads your tasks and decisions, except what you mark #private.\n{table}"
        ),
        None => format!(
            "# No judge was found on this machine. Until there is one, every task is held.\n{}",
            commented(NO_JUDGE)
        ),
    };
    let (found, files) = find_files(paths);
    let contents = Reader::new(found).read();
    let tasks: Vec<_> = contents
        .lists
        .iter()
        .flat_map(|list| &list.parsed.tasks)
        .map(|task| &**task)
        .collect();
    let projects = suggested_config::projects(&tasks, &paths.root);
    CONFIG
        .replace("{files}", &files)
        .replace("{judge}", &judge)
        .replace("{node}", &suggested_config::node(&paths.root))
        .replace(
            "{worktree_and_check}",
            &suggested_config::worktree_and_check(&paths.root),
        )
        .replace("{projects}", &projects)
}

/// Returns what the workspace's own files suggest reading, and the `[files]` table that says so.
fn find_files(paths: &Paths) -> (Layout, String) {
    let usual = layout(paths, &Config::default());
    let contents_of = |entry: &String| {
        let tasks = vec![entry.clone()];
        Reader::new(Layout {
            tasks,
            decisions: Vec::new(),
            ..usual.clone()
        })
        .read()
    };
    let has_work = |entry: &String| {
        let contents = contents_of(entry);
        let mut tasks = contents.lists.iter().flat_map(|list| &list.parsed.tasks);
        tasks.any(|task| task.is_to_be_done())
    };
    // A second list may be an old plan, so it is only mentioned.
    let mut others = usual_files::lists(&paths.root);
    let mut found = usual.clone();
    if !others.is_empty() {
        let chosen = others.remove(others.iter().position(has_work).unwrap_or(0));
        // Where each file is one task, `add` needs a list to append to.
        let contents = contents_of(&chosen);
        let is_a_file_each = contents.lists.iter().any(|list| list.parsed.is_one_task());
        found.tasks.retain(|_| is_a_file_each);
        found.tasks.push(chosen);
    }
    others.retain(|entry| !found.tasks.contains(entry) && has_work(entry));
    for entry in usual_files::decisions(&paths.root) {
        if !found.decisions.contains(&entry) {
            found.decisions.push(entry);
        }
    }

    let mut table = String::new();
    for (key, values, default) in [
        ("tasks", &found.tasks, &usual.tasks),
        ("decisions", &found.decisions, &usual.decisions),
    ] {
        if values != default {
            table += &format!("{key} = {}\n", toml::Value::from(values.clone()));
        }
    }
    if !others.is_empty() {
        table += &format!(
            "# These have open tasks too. Add them to `tasks` if they should run: {}\n",
            others.join(", ")
        );
    }
    if !table.is_empty() {
        table = format!("[files]\n{table}\n");
    }
    (found, table)
}
