//! The paths that are kept from what an agent runs or wrote.

/// What a run on one node must not touch. Each path is absolute, or begins with `~/` for the home
/// folder on that node. It is never a pattern, and it need not exist.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ProtectedPaths {
    /// The folders of autopilot's state, which are neither read nor written. The run's own folder
    /// and worktree lie inside one of them, and are the exceptions.
    pub state_folders: Vec<String>,
    /// The files that are neither read nor written: those that the config names as secrets, the
    /// console's token, the database and the daemon's pipe. The last three lie in a state folder,
    /// and are listed for a sandbox that can't hide a folder with exceptions.
    pub secret_files: Vec<String>,
    /// The user's checkouts, which are not written. One that the run is known to take place in is
    /// left out. Whether another machine's folder is a repository is not known here, so a run there
    /// may yet take place in one of these.
    pub checkouts: Vec<String>,
    /// The other files and folders that are not written, wherever the run takes place: the config,
    /// the task files, git's hooks and config, and autopilot's own program and service.
    pub read_only: Vec<String>,
    /// The folders among those that are made if they are missing, since a sandbox on Linux can
    /// protect only what exists.
    pub folders_to_make: Vec<String>,
    /// The folders that the user has made writable, apart from any that holds a protected path. So
    /// one of these may be an exception inside a checkout.
    pub exceptions: Vec<String>,
}
