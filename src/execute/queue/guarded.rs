//! Finds the files whose change only a person may merge: the config, and what defines the check
//! and its setup.
//!
//! Work that changes the check could pass it by weakening it.

use std::path::Path;

use crate::{
    config::expand_home,
    git::Repository,
    model::QueueId,
    session::{Session, repository_here},
};

/// The files from which a task runner takes the commands that it runs.
const SCRIPT_FILES: [(&[&str], &[&str]); 7] = [
    (&["npm", "pnpm", "yarn", "bun"], &["package.json"]),
    (&["deno"], &["deno.json", "deno.jsonc"]),
    (&["make"], &["Makefile", "makefile", "GNUmakefile"]),
    (&["just"], &["justfile", "Justfile", ".justfile"]),
    (&["task"], &["Taskfile.yml", "Taskfile.yaml"]),
    (&["tox", "nox"], &["tox.ini", "noxfile.py"]),
    (&["rake"], &["Rakefile"]),
];

/// Their paths from the top of the repository.
pub(super) fn guarded_files(
    session: &Session,
    queue: &QueueId,
    repository: &Repository,
) -> Vec<String> {
    let config = session.config();
    let mut paths = vec![session.paths().config.clone()];
    for here in session.snapshot().repositories_of(queue) {
        let project = here
            .project
            .as_deref()
            .and_then(|name| config.project(name));
        let folder = config
            .node(&here.node)
            .and_then(|node| repository_here(session, node, project));
        let (Some(folder), Some((command, _))) = (folder, config.check_of(project)) else {
            continue;
        };
        let setup = config.setup_of(project).unwrap_or_default();
        for word in words_of(command).chain(words_of(setup)) {
            let path = folder.join(expand_home(word));
            if path.is_file() {
                paths.push(path);
            }
            paths.extend(script_files(word).iter().map(|file| folder.join(file)));
        }
    }
    let mut names: Vec<_> = paths
        .iter()
        .filter_map(|path| repository.name_of_possibly_deleted(path))
        .collect();
    names.sort_unstable();
    names.dedup();
    names
}

/// A word may be a line for `sh -c`, so its parts count too.
fn words_of(command: &[String]) -> impl Iterator<Item = &str> {
    command.iter().flat_map(|word| {
        let parts = word.split(|c: char| c.is_whitespace() || ";&|()<>'\"".contains(c));
        parts.chain([word.as_str()])
    })
}

fn script_files(program: &str) -> &'static [&'static str] {
    let name = Path::new(program)
        .file_name()
        .and_then(|name| name.to_str());
    let runner = SCRIPT_FILES
        .iter()
        .find(|(runners, _)| runners.contains(&name.unwrap_or_default()));
    runner.map_or(&[], |(_, files)| files)
}
