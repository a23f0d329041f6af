//! Works out where a workspace, its config and its state are.

use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;

use crate::model::{Diagnostic, Digest};

pub const DEFAULT_CONFIG: &str = "config/autopilot.toml";

/// The absolute paths that belong to one workspace.
#[derive(Clone, Debug)]
pub struct Paths {
    /// The workspace, with symbolic links resolved.
    pub root: PathBuf,
    pub config: PathBuf,
    /// This workspace's own folder for state. `resolve` derives it from the workspace's path, and
    /// `state::locate` corrects it if the workspace has moved.
    pub state: PathBuf,
}

impl Paths {
    /// As with git's `-C`, a relative `config` is taken from the workspace.
    pub fn resolve(workspace: &Path, config: Option<&Path>) -> Result<Self, Diagnostic> {
        let problem =
            |message: String| Diagnostic::about(&workspace.to_string_lossy().into(), message);
        let root = workspace
            .canonicalize()
            .map_err(|error| problem(format!("{error}; -C takes the workspace's folder")))?;
        if !root.is_dir() {
            return Err(problem(
                "this is not a folder; -C takes the folder that holds the task list".into(),
            ));
        }
        let base = state_base().ok_or_else(|| {
            problem("there is no home folder to keep state in; set AUTOPILOT_STATE_DIR".into())
        })?;
        let state = base.join(state_name(&root));
        Ok(Self {
            config: root.join(config.unwrap_or(DEFAULT_CONFIG.as_ref())),
            root,
            state,
        })
    }

    /// The same paths for a workspace that is now at `root`. A config inside it has moved with it.
    pub fn moved_to(&self, root: &Path) -> Self {
        let config = root.join(self.config.strip_prefix(&self.root).unwrap_or(&self.config));
        let state = self.state.with_file_name(state_name(root));
        Self {
            root: root.to_owned(),
            config,
            state,
        }
    }

    /// Where release 0.1.0 kept this workspace's state.
    pub fn state_of_first_release(&self) -> PathBuf {
        self.state.with_file_name(literal_state_name(&self.root))
    }

    pub fn has_default_config(&self) -> bool {
        self.config == self.root.join(DEFAULT_CONFIG)
    }

    /// A path as the user would type it in the workspace.
    pub fn shown(&self, path: &Path) -> String {
        path.strip_prefix(&self.root)
            .unwrap_or(path)
            .to_string_lossy()
            .into_owned()
    }

    pub fn runs(&self) -> PathBuf {
        self.state.join("runs")
    }

    pub fn console_token(&self) -> PathBuf {
        self.state.join("console-token")
    }

    /// Names the host that runs this workspace's commands, if one does.
    pub fn connection(&self) -> PathBuf {
        self.state.join("host")
    }

    /// The named pipe through which a command wakes the daemon.
    pub fn wake_pipe(&self) -> PathBuf {
        self.state.join("wake")
    }
}

/// The folder that holds the state folders of all workspaces.
fn state_base() -> Option<PathBuf> {
    if let Some(folder) = std::env::var_os("AUTOPILOT_STATE_DIR")
        && !folder.is_empty()
    {
        return std::path::absolute(folder).ok();
    }
    let folders = etcetera::base_strategy::choose_native_strategy().ok()?;
    let base = folders.state_dir().unwrap_or_else(|| folders.data_dir());
    Some(base.join("autopilot"))
}

/// The name of a workspace's state folder. Agents take some characters for a part of a pattern, or
/// refuse a path that has them, so those are replaced.
fn state_name(root: &Path) -> String {
    let name = literal_state_name(root).replace(['[', ']', '*', '?', '"'], "_");
    name.replace("...", "_")
}

/// The workspace's own name, with a hash that tells equal names apart.
fn literal_state_name(root: &Path) -> String {
    let folder = root.file_name().unwrap_or_default().to_string_lossy();
    let name: String = folder.chars().take(40).collect();
    let hash = Digest::of([root.as_os_str().as_encoded_bytes()]).to_string();
    format!("{name}-{hash:.12}")
}
