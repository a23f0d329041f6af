//! Lists the paths that a run on a node must not read or write.
//!
//! Another machine's files are not known here. It may be this machine, share its disks or have a
//! daemon of its own, so it is given this machine's paths, taken from its own home folder, and the
//! usual places of autopilot's state.

use std::path::{Path, PathBuf};

use crate::{
    config::{self, Config, Notify, Paths, Project, expand_home},
    git::Repository,
    model::ProtectedPaths,
    session::Session,
    store,
};

/// Where a node keeps its runs, and where a daemon keeps its state on Linux and on macOS.
const USUAL_STATE_FOLDERS: [&str; 3] = [
    "~/.autopilot",
    "~/.local/state/autopilot",
    "~/Library/Application Support/autopilot",
];

/// The user's own config of git, and the folder of systemd's services.
const USUAL_SETTINGS: [&str; 3] = ["~/.gitconfig", "~/.config/git", "~/.config/systemd"];
const LAUNCHD_AGENTS: &str = "~/Library/LaunchAgents";

/// Where a workspace's tasks and records are.
struct TaskFiles {
    existing: Vec<PathBuf>,
    /// The folders for decisions, which need not exist yet.
    folders: Vec<PathBuf>,
}

fn task_files(session: &Session) -> TaskFiles {
    let layout = session.layout();
    let in_workspace = |entry: &String| session.paths().root.join(entry);
    let lists = session.observer().lists().iter();
    let lists = lists.map(|list| list.path.clone());
    let records = layout.archives.iter().chain(&layout.decisions);
    // An agent's sandbox would put an empty file in the place of a missing one, where it is in the
    // user's way.
    let files = lists.chain(records.map(in_workspace).filter(|path| path.exists()));
    let is_a_folders_name = |entry: &&String| !entry.contains(['.', '*', '?', '[']);
    let folders = layout.decisions.iter().filter(is_a_folders_name);
    TaskFiles {
        existing: files.collect(),
        folders: folders.map(in_workspace).collect(),
    }
}

/// What is protected from a run of this project on this node.
pub fn protected_paths(
    session: &Session,
    node: &config::Node,
    project: Option<&Project>,
) -> ProtectedPaths {
    let (config, paths) = (session.config(), session.paths());
    let directory = node.directory(project, &paths.root);
    let on_node = |path: PathBuf| path_on(node, &path);
    let here = |folder: &str| paths.root.join(expand_home(folder));

    let projects = config.projects().map(|project| here(&project.path));
    let mut checkouts: Vec<_> = projects
        .chain([paths.root.clone()])
        .map(|folder| on_node(top_of(config, &folder).unwrap_or(folder)))
        .collect();
    let (own_checkout, is_in_worktree) = if node.kind.is_remote() {
        (from_home(&directory), node.uses_worktrees())
    } else {
        let top = top_of(config, &here(&directory));
        let is_in_worktree = node.uses_worktrees() && top.is_some();
        let folder = top.unwrap_or_else(|| here(&directory));
        (on_node(folder), is_in_worktree)
    };
    checkouts.push(own_checkout.clone());
    checkouts.retain(|checkout| {
        let holds_the_run = !is_in_worktree && is_within(&own_checkout, checkout);
        !holds_the_run && !is_too_wide(Path::new(&expand_home(checkout)))
    });

    let outside_checkouts = |paths: Vec<PathBuf>| -> Vec<String> {
        let is_covered = |path: &String| checkouts.iter().any(|top| is_within(path, top));
        paths
            .into_iter()
            .map(on_node)
            .filter(|path| !is_covered(path))
            .collect()
    };
    let task_files = task_files(session);
    let folders_to_make = outside_checkouts(task_files.folders);
    let mut read_only = outside_checkouts(task_files.existing);
    read_only.extend_from_slice(&folders_to_make);
    read_only.push(on_node(paths.config.clone()));
    if node.kind.is_remote() || Path::new(&own_checkout).join(".git").is_dir() {
        read_only.extend(["hooks", "config"].map(|name| format!("{own_checkout}/.git/{name}")));
    }
    read_only.extend(std::env::current_exe().map(on_node));
    read_only.extend(USUAL_SETTINGS.map(|path| on_node(expand_home(path).into())));
    // Codex fails to start if it must guard a path whose folder is missing.
    if node.kind.is_remote() || cfg!(target_os = "macos") {
        read_only.push(on_node(expand_home(LAUNCHD_AGENTS).into()));
    }

    let mut state_folders = vec![on_node(state_folder(paths))];
    if node.kind.is_remote() {
        state_folders.extend(USUAL_STATE_FOLDERS.map(String::from));
    }
    let secret_files = secret_files(config, paths).into_iter().map(on_node);
    let writable = config.sandbox.writable.iter();
    let mut exceptions: Vec<_> = writable
        .map(|folder| on_node(expand_home(folder).into()))
        .collect();
    exceptions.retain(|folder| {
        !checkouts
            .iter()
            .chain(&read_only)
            .any(|path| is_within(path, folder))
    });
    ProtectedPaths {
        folders_to_make,
        exceptions,
        state_folders: without_repeats(state_folders),
        secret_files: without_repeats(secret_files.collect()),
        checkouts: without_repeats(checkouts),
        read_only: without_repeats(read_only),
    }
}

/// The folder with the state of all workspaces, since each has a token. Where the user has chosen a
/// folder that holds much else, it is only this workspace's own.
fn state_folder(paths: &Paths) -> PathBuf {
    let shared = paths.state.parent();
    let shared = shared.filter(|folder| !is_too_wide(folder) && !paths.root.starts_with(folder));
    shared.unwrap_or(&paths.state).to_owned()
}

fn secret_files(config: &Config, paths: &Paths) -> Vec<PathBuf> {
    let of_judges = config.judges().filter_map(config::Judge::api_key);
    let secrets = of_judges.chain(config.channels().flat_map(Notify::secrets));
    let mut files: Vec<_> = secrets
        .filter_map(|secret| secret.file(&paths.root))
        .collect();
    let of_programs = config.judges().map(|judge| &judge.key_files);
    for key_files in of_programs.chain(config.declared_nodes().map(|node| &node.key_files)) {
        files.extend(key_files.iter().map(|(_, path)| expand_home(path).into()));
    }
    for node in config.declared_nodes() {
        if let Some(server) = node.server(&paths.root) {
            files.extend(server.credentials.into_iter().chain(server.tls_key));
        }
    }
    files.extend([paths.console_token(), paths.wake_pipe()]);
    let database = |suffix| paths.state.join(format!("{}{suffix}", store::FILE_NAME));
    files.extend(["", "-wal", "-shm"].map(database));
    files
}

fn top_of(config: &Config, folder: &Path) -> Option<PathBuf> {
    Repository::around(folder, config.git.timeout).map(|repository| repository.top)
}

/// Whether a folder holds the home folder or the temporary one, which every build writes to.
fn is_too_wide(folder: &Path) -> bool {
    let mut needed = std::env::home_dir()
        .into_iter()
        .chain([std::env::temp_dir(), "/tmp".into()]);
    needed.any(|path| path.starts_with(folder))
}

/// A path of this machine, as the node is given it.
fn path_on(node: &config::Node, path: &Path) -> String {
    let path: PathBuf = path.components().collect();
    let home = std::env::home_dir().filter(|_| node.kind.is_remote());
    match home.and_then(|home| path.strip_prefix(home).ok()) {
        Some(relative) => format!("~/{}", relative.display()),
        None => path.display().to_string(),
    }
}

/// Another machine takes a relative path from its home folder.
fn from_home(directory: &str) -> String {
    if directory.starts_with('/') || directory.starts_with("~/") {
        directory.to_owned()
    } else {
        format!("~/{directory}")
    }
}

fn is_within(path: &str, folder: &str) -> bool {
    Path::new(path).starts_with(folder)
}

fn without_repeats(mut paths: Vec<String>) -> Vec<String> {
    paths.sort();
    paths.dedup();
    paths
}
