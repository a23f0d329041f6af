//! Tables that a new config suggests. They are comments, since they would start work or hold it.

use std::path::Path;

use crate::{agent::Agent, config::expand_home, markdown::names_a_topic, model::Task, process};

/// Where people keep their repositories, from the workspace.
const FOLDERS: [&str; 8] = [
    "",
    "../",
    "~/code/",
    "~/src/",
    "~/dev/",
    "~/projects/",
    "~/work/",
    "~/",
];
const MOST_PROJECTS: usize = 20;

pub(super) fn commented(table: &str) -> String {
    table
        .trim()
        .lines()
        .map(|line| format!("# {line}").trim_end().to_owned())
        .collect::<Vec<_>>()
        .join("\n")
}

/// A node for the first agent that this machine has.
pub(super) fn node(root: &Path) -> String {
    let agent = Agent::ALL
        .iter()
        .filter(|agent| !agent.needs_command())
        .map(|agent| agent.program())
        .find(|program| process::locate(program, root).is_ok());
    let worker = agent.map_or(
        r#"command = ["my-worker"]  # or agent = "claude""#.into(),
        |agent| format!("agent = \"{agent}\""),
    );
    commented(&format!("[[node]]\nname = \"here\"\n{worker}\nslots = 1"))
}

/// A project for each of the outermost headings that tell open tasks apart.
pub(super) fn projects(tasks: &[&Task], root: &Path) -> String {
    let open = tasks.iter().filter(|task| {
        task.status.is_open() && task.not_work.is_none() && !task.attributes.private
    });
    let at_depth = |depth: usize| {
        let mut headings = Vec::new();
        for heading in open.clone().filter_map(|task| {
            task.section
                .iter()
                .filter(|it| names_a_topic(it))
                .nth(depth)
        }) {
            if headings.len() < MOST_PROJECTS
                && !headings
                    .iter()
                    .any(|known: &&String| name(known) == name(heading))
            {
                headings.push(heading);
            }
        }
        headings
    };
    let headings = (0..3)
        .map(at_depth)
        .find(|headings| headings.len() > 1)
        .unwrap_or_else(|| at_depth(0));
    let tables: Vec<_> = headings
        .into_iter()
        .map(|heading| table(heading, root))
        .collect();
    if tables.is_empty() {
        return String::new();
    }
    let lead = "# If these headings are repositories, give their paths. A task that matches no project is then held.";
    format!("{lead}\n{}\n\n", commented(&tables.join("\n")))
}

fn name(heading: &str) -> String {
    let words = heading
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

fn table(heading: &str, root: &Path) -> String {
    let name = name(heading);
    let mut paths = FOLDERS
        .iter()
        .flat_map(|folder| [&name, heading].map(|name| format!("{folder}{name}")));
    let path = paths.find(|path| root.join(expand_home(path)).join(".git").exists());
    let [path, words, name] = [
        &path.unwrap_or_else(|| format!("~/code/{name}")),
        heading,
        &name,
    ]
    .map(toml::Value::from);
    format!("[[project]]\nname = {name}\nmatch = [{words}]\npath = {path}\n")
}
