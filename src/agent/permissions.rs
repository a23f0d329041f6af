//! What an agent may do in one run.

use super::directive::{Action, Condition, Place, When};
use crate::model::ProtectedPaths;

/// The folders in which build tools keep what they download, each after its tool. None is a folder
/// of programs or settings, as `~/.cargo/bin` and the `_npx` of `~/.npm` are.
const BUILD_CACHES: &[(&str, Place, &str)] = &[
    ("cargo", Place::Cargo, "registry"),
    ("cargo", Place::Cargo, "git"),
    ("npm", Place::Home, ".npm/_cacache"),
    ("npm", Place::Home, ".npm/_logs"),
    ("pip3", Place::Cache, "pip"),
    ("go", Place::Cache, "go-build"),
    ("go", Place::Home, "go/pkg"),
];

/// The files in a run's folder that are acted on outside the sandbox: the run wrapper, which the
/// shell reads as it goes, and the two by which a cancel finds the processes to kill.
const CONTROL_FILES: [&str; 3] = ["worktree.sh", "pid", "mark"];

/// Variables that keep tools from looking for a new version of themselves. A sandbox would refuse
/// that, and Codex then ends the whole command.
pub(super) const NO_UPDATE_CHECKS: [(&str, &str); 3] = [
    ("npm_config_update_notifier", "false"),
    ("NO_UPDATE_NOTIFIER", "1"),
    ("PIP_DISABLE_PIP_VERSION_CHECK", "1"),
];

/// What an agent may do in one run, besides reading and reporting.
#[derive(Clone, Debug, Default)]
pub struct Permissions<'a> {
    pub may_edit: bool,
    /// The commands that it may run even without a sandbox.
    pub checks: Vec<&'a [String]>,
    /// More folders that its commands may write to. `~/` is the node's home folder.
    pub writable: &'a [String],
    /// The hosts that its commands may reach.
    pub hosts: &'a [String],
    pub protected: ProtectedPaths,
    /// The variables that hold its own keys, which its commands have no use for.
    pub hidden_variables: Vec<&'a str>,
    /// The most dollars that it may spend.
    pub allowance: Option<f64>,
}

impl Permissions<'_> {
    /// The folders besides the work that its commands may write to, for JSON or TOML.
    pub(super) fn writable_folders(&self) -> Vec<String> {
        let caches = self.build_caches().iter();
        let caches = caches.map(|(_, place, folder)| format!("{}/{folder}", place.quoted()));
        let mut folders = vec![Place::Run.quoted()];
        folders.extend(caches);
        folders.extend_from_slice(self.writable);
        folders
    }

    /// The files that are not written, though they may lie in such a folder or in the work.
    pub(super) fn read_only_files(&self) -> Vec<String> {
        let mut files = self.protected.read_only.clone();
        files.extend(CONTROL_FILES.map(|name| format!("{}/{name}", Place::Run.quoted())));
        files
    }

    /// The folders and files that its commands may not read. None lies inside another.
    pub(super) fn hidden_paths(&self) -> Vec<String> {
        let folders = &self.protected.state_folders;
        let is_covered = |path: &String| folders.iter().any(|folder| is_below(path, folder));
        let paths = folders.iter().chain(&self.protected.secret_files);
        paths.filter(|path| !is_covered(path)).cloned().collect()
    }

    /// The checkouts that do not hold the state, and so can be denied without the run's worktree.
    pub(super) fn deniable_checkouts(&self) -> impl Iterator<Item = &String> {
        let folders = &self.protected.state_folders;
        let checkouts = self.protected.checkouts.iter();
        checkouts.filter(|checkout| !folders.iter().any(|folder| is_below(folder, checkout)))
    }

    pub(super) fn has_exception_in(&self, checkout: &str) -> bool {
        let mut exceptions = self.protected.exceptions.iter();
        exceptions.any(|folder| is_below(folder, checkout))
    }

    /// A directive for each writable folder, apart from the run's. One for a cache is carried out
    /// only if its tool is installed.
    pub(super) fn for_each_folder(&self, when: &When, action: Action) -> Vec<String> {
        let mut directives = Vec::new();
        for (tool, place, folder) in self.build_caches() {
            let folder = format!("{}/{folder}", place.text());
            let when = when.and(Condition::Program(tool));
            directives.push(when.directive(action, &folder));
        }
        for folder in self.writable {
            directives.push(when.directive(action, &on_node(folder)));
        }
        directives
    }

    /// What every agent is told, with placeholders for the node's paths. Its file tools can't read
    /// our variables, and its settings may keep them from its commands, so they are spelled out.
    pub(super) fn instructions(&self) -> String {
        let (run, start) = (Place::Run.text(), Place::Start.text());
        let limit = if self.may_edit {
            "Leave your changes uncommitted."
        } else {
            "You may write only to your result and outputs."
        };
        format!(
            "No one is watching this session, and whatever needs approval is refused. \
             AUTOPILOT_RESULT is {run}/result.json: write it before you stop. AUTOPILOT_RUN_DIR is \
             {run}, AUTOPILOT_INPUTS is {run}/inputs, AUTOPILOT_OUTPUTS is {run}/outputs, and \
             AUTOPILOT_WORK is {start}. {limit}"
        )
    }

    fn build_caches(&self) -> &'static [(&'static str, Place, &'static str)] {
        if self.may_edit { BUILD_CACHES } else { &[] }
    }
}

/// A path for the text of a directive, with `~/` standing for the node's home folder.
pub(super) fn on_node(path: &str) -> String {
    match path.strip_prefix("~/") {
        Some(rest) => format!("{}/{rest}", Place::Home.text()),
        None => path.to_owned(),
    }
}

fn is_below(path: &str, folder: &str) -> bool {
    let rest = path.strip_prefix(folder);
    rest.is_some_and(|rest| rest.starts_with('/'))
}
