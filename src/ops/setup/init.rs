//! Sets up a workspace. It contacts nothing and overwrites nothing.

use std::path::Path;

use serde::Serialize;

use super::suggested_config::{self, commented};
use crate::{
    config::{Config, Paths},
    judge, process,
    session::{Error, Result, Session, layout},
    workspace::{Reader, Writer, is_glob},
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
    let uses_default_log = session.layout().decisions == ["decision-log"];
    if uses_default_log && contents.decisions.is_empty() && !log.exists() {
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
    let contents = Reader::new(layout(paths, &Config::default())).read();
    let tasks: Vec<_> = contents
        .lists
        .iter()
        .flat_map(|list| &list.parsed.tasks)
        .map(|task| &**task)
        .collect();
    let projects = suggested_config::projects(&tasks, &paths.root);
    CONFIG
        .replace("{judge}", &judge)
        .replace("{node}", &suggested_config::node(&paths.root))
        .replace(
            "{worktree_and_check}",
            &suggested_config::worktree_and_check(&paths.root),
        )
        .replace("{projects}", &projects)
}
