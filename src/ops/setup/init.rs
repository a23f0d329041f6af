//! Sets up a workspace. It contacts nothing and overwrites nothing.

use serde::Serialize;

use super::suggested_config::{self, commented};
use crate::{
    config::{Config, Paths},
    judge, process,
    session::{Error, Result, Session, layout},
    workspace::{Reader, Writer},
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
    let has_program = |program: &str| process::locate(program, &paths.root).is_ok();
    let judges = judge::discover(has_program, |variable| {
        std::env::vars_os().any(|(name, _)| name == variable)
    });
    if paths.config.exists() {
        result.left_alone.push(paths.shown(&paths.config));
    } else {
        let judge = match judges.first() {
            Some(table) => {
                format!(
                    "# The judge reads your tasks and decisions, except what you mark #private.\n{}",
                    table.trim()
                )
            }
            None => format!(
                "# No judge was found on this machine. Until there is one, every task is held.\n{}",
                commented(NO_JUDGE)
            ),
        };
        let contents = Reader::new(layout(&paths, &Config::default())).read();
        let tasks: Vec<_> = contents
            .lists
            .iter()
            .flat_map(|list| &list.parsed.tasks)
            .map(|task| &**task)
            .collect();
        let config = CONFIG
            .replace("{judge}", &judge)
            .replace("{node}", &suggested_config::node(&paths.root));
        let config = config.replace(
            "{projects}",
            &suggested_config::projects(&tasks, &paths.root),
        );
        Writer::new(paths.state.join("recovery")).create(&paths.config, &config)?;
        result.created.push(paths.shown(&paths.config));
        result.found_judge = !judges.is_empty();
    }

    let session = Session::beside_daemon(paths)?;
    let (layout, paths) = (session.layout().clone(), session.paths().clone());
    let contents = Reader::new(layout.clone()).read();
    result.left_alone.extend(
        contents
            .lists
            .iter()
            .map(|list| list.parsed.file.to_string()),
    );
    if let Some(name) = contents
        .missing
        .iter()
        .find(|name| !crate::workspace::is_glob(name))
    {
        Writer::new(paths.state.join("recovery")).create(&paths.root.join(name), "# Tasks\n\n")?;
        result.created.push(name.clone());
    }
    if layout.decisions == ["decision-log"]
        && contents.decisions.is_empty()
        && !paths.root.join("decision-log").exists()
    {
        std::fs::create_dir(paths.root.join("decision-log"))
            .map_err(Error::io(paths.root.join("decision-log")))?;
        result.created.push("decision-log/".into());
    }
    Ok(result)
}
