//! Tables that a new config suggests. They are comments, since they would start work or hold it.

use std::path::Path;

use super::toolchains::Proposal;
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

/// `[worktree]` and `[verify]`, with the commands that the workspace's lock files suggest.
pub(super) fn worktree_and_check(root: &Path) -> String {
    let proposal = Proposal::for_folder(root);
    let mut settings = proposal.worktree_settings();
    let mut lead = "Each job's worktree is prepared so, going by the files here.";
    if settings.is_empty() {
        settings = "setup = [\"npm\", \"ci\"]\ncopy = [\".env\"]".into();
        lead = "A job's worktree has only what git tracks, unless it is prepared.";
    }
    let check = proposal.check.as_deref().unwrap_or(r#"["cargo", "test"]"#);
    let worktree = format!("{lead} `autopilot doctor --run` tries it.\n[worktree]\n{settings}");
    let verify = format!("With a check, only its pass ticks a task.\n[verify]\ncommand = {check}");
    format!("{}\n\n{}", commented(&worktree), commented(&verify))
}

/// A project for each of the outermost headings that tell open tasks apart, if a repository has its
/// name. A section of errands has none.
pub(super) fn projects(tasks: &[&Task], root: &Path) -> String {
    let is_open =
        |task: &&Task| task.status.is_open() && task.not_work.is_none() && !task.attributes.private;
    let open: Vec<_> = tasks.iter().copied().filter(is_open).collect();
    let headings = (0..3)
        .map(|depth| topics_at(depth, &open))
        .find(|headings| headings.len() > 1)
        .unwrap_or_else(|| topics_at(0, &open));
    let tables: Vec<_> = headings
        .into_iter()
        .filter_map(|heading| table(heading, root))
        .collect();
    if tables.is_empty() {
        return String::new();
    }
    let lead = "# These headings have the names of repositories. Once there is a project, \
        a task that matches none is held.";
    format!("{lead}\n{}\n\n", commented(&tables.join("\n")))
}

/// The distinct headings at one depth, counting only the headings that name a topic.
fn topics_at<'a>(depth: usize, tasks: &[&'a Task]) -> Vec<&'a String> {
    let mut headings: Vec<&String> = Vec::new();
    for task in tasks {
        let mut topics = task.section.iter().filter(|heading| names_a_topic(heading));
        let Some(heading) = topics.nth(depth) else {
            continue;
        };
        if headings.iter().all(|known| name(known) != name(heading)) {
            headings.push(heading);
        }
        if headings.len() == MOST_PROJECTS {
            break;
        }
    }
    headings
}

/// Makes a project's name from a heading.
fn name(heading: &str) -> String {
    let words = heading
        .split(|c: char| !c.is_alphanumeric())
        .filter(|word| !word.is_empty());
    words.collect::<Vec<_>>().join("-").to_lowercase()
}

fn table(heading: &str, root: &Path) -> Option<String> {
    let name = name(heading);
    let mut paths = FOLDERS
        .iter()
        .flat_map(|folder| [&name, heading].map(|name| format!("{folder}{name}")));
    // A heading with no letters has an empty name, which would be that of the folder itself.
    let is_repository = |path: &String| root.join(expand_home(path)).join(".git").exists();
    let path = paths.find(is_repository).filter(|_| !name.is_empty())?;
    let proposal = Proposal::for_folder(&root.join(expand_home(&path)));
    let mut settings = proposal.worktree_settings();
    settings.extend(
        proposal
            .check
            .map(|command| format!("verify = {command}\n")),
    );
    let path = toml::Value::from(path);
    let words = toml::Value::from(heading);
    let name = toml::Value::from(name);
    Some(format!(
        "[[project]]\nname = {name}\nmatch = [{words}]\npath = {path}\n{settings}"
    ))
}
