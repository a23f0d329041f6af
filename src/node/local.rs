//! Starts, watches and stops runs on this machine.
//!
//! File locks tell whether a run is alive, because the system releases them and no reused pid can
//! fake them. The supervisor inherits the lock on the run's folder as its standard input, so a
//! worker that empties the folder still shows as running. The lock on `output` is held by the
//! supervisor's timer, and by each process that keeps the worker's standard output.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    path::{Path, PathBuf},
    process::{Output, Stdio},
    sync::Arc,
    time::Duration,
};

use tokio::process::{Child, Command};

use super::{Error, Folder, RUN_DIR, RunSpec, SUPERVISOR, files::is_absent};
use crate::{
    clock,
    config::{Paths, expand_home},
    model::{Digest, Exit, RunArtifacts, RunId},
    process,
};

/// How long to wait before trying again to end a run's processes, or to wait for its lock.
const RETRY_PAUSE: Duration = Duration::from_secs(1);

#[derive(Clone, Debug)]
pub struct Local {
    pub workspace: Arc<Path>,
    runs: Arc<Path>,
    /// Where the supervisor's script is kept.
    supervisor: Arc<Path>,
}

impl Local {
    pub fn new(paths: &Paths) -> Self {
        let runs = paths.runs();
        // A shell reads its script as it goes, so an upgrade must not write over one that is in
        // use.
        let supervisor = runs.join(format!("supervise-{:?}.sh", Digest::of([SUPERVISOR])));
        Self {
            workspace: paths.root.as_path().into(),
            runs: runs.into(),
            supervisor: supervisor.into(),
        }
    }

    pub fn folder(&self, run: RunId) -> Folder {
        Folder::of(&self.runs, run)
    }

    /// Resolves a node's folder against the workspace, and checks that it exists.
    fn directory(&self, directory: &str) -> Result<PathBuf, Error> {
        let path: PathBuf = self
            .workspace
            .join(expand_home(directory))
            .components()
            .collect();
        if path.is_dir() {
            Ok(path)
        } else {
            Err(Error::NoFolder(directory.to_owned()))
        }
    }

    pub async fn exec(
        &self,
        words: &[String],
        directory: &str,
        input: &[u8],
        timeout: Duration,
    ) -> Result<Output, Error> {
        let mut words = words.iter().map(|word| expand_home(word));
        let mut command = process::command(
            words.next().unwrap_or_default(),
            &self.directory(directory)?,
        );
        command.args(words);
        Ok(process::run(command, input, timeout).await?)
    }

    /// Starts a run at once, unless it has been started before. The future gives its artifacts.
    pub fn start(&self, spec: &RunSpec) -> impl Future<Output = RunArtifacts> + use<> {
        let node = self.clone();
        let run = spec.run;
        let spawned = self.spawn(spec);
        async move {
            match spawned {
                Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
                Err(error) => return node.folder(run).not_started(&error),
                Ok(mut supervisor) => {
                    // How the run ended is read from its folder, so the status is of no use.
                    let _ = supervisor.wait().await;
                }
            }
            node.watch(run).await
        }
    }

    fn spawn(&self, spec: &RunSpec) -> io::Result<Child> {
        let folder = self.folder(spec.run);
        let directory = self.directory(&spec.directory).map_err(io::Error::other)?;
        let mut command = self.supervisor_command("run", &folder, &directory)?;
        folder.create(spec)?;
        folder.write_inputs(spec)?;
        let lock = folder.open_directory()?;
        let output = folder.open_to_append("output")?;
        lock.lock()?;
        output.lock()?;
        let with_run_dir = |text: &str| text.replace(RUN_DIR, &folder.path().to_string_lossy());
        command.arg(spec.timeout.as_secs_f64().ceil().to_string());
        command.args(
            spec.command
                .iter()
                .map(|word| with_run_dir(&expand_home(word))),
        );
        process::environment::pass_on(&mut command, &spec.secrets);
        command.envs(
            spec.variables()
                .map(|(name, value)| (name, with_run_dir(&value))),
        );
        command
            .stdin(lock)
            .stderr(output.try_clone()?)
            .stdout(output)
            .spawn()
    }

    /// A command that calls the supervisor's script, which is written first if it is missing.
    fn supervisor_command(
        &self,
        verb: &str,
        folder: &Folder,
        directory: &Path,
    ) -> io::Result<Command> {
        if !self.supervisor.exists() {
            fs::create_dir_all(&self.runs)?;
            let mut script = tempfile::NamedTempFile::new_in(&self.runs)?;
            script.write_all(SUPERVISOR.as_bytes())?;
            script.as_file().sync_all()?;
            script.persist(&self.supervisor)?;
        }
        let mut command = process::command("/bin/sh", directory);
        command
            .arg(&*self.supervisor)
            .arg(verb)
            .arg(folder.path())
            .env_remove("AUTOPILOT_RESULT");
        Ok(command)
    }

    /// Waits for the end of a run, which an earlier daemon may have started.
    pub async fn watch(&self, run: RunId) -> RunArtifacts {
        let folder = self.folder(run);
        while is_locked(folder.open_directory()) {
            wait_until_unlocked(folder.open_directory()).await;
        }
        if let Some((exit, at)) = folder.exit() {
            return folder.artifacts(exit, at);
        }
        if !folder.file("pid").exists() {
            return folder.artifacts(Exit::NeverStarted, clock::now());
        }
        self.end_orphans(&folder).await;
        let (exit, at) = folder.stopped().unwrap_or((Exit::Lost, clock::now()));
        folder.artifacts(exit, at)
    }

    /// Ends what is left of a run whose supervisor was killed, so that no other attempt starts
    /// beside it.
    async fn end_orphans(&self, folder: &Folder) {
        loop {
            let are_all_gone = self.sweep(folder).await;
            if are_all_gone {
                break;
            }
            tokio::time::sleep(RETRY_PAUSE).await;
        }
        // The process group is signalled only while the lock is held, since only that shows that
        // its number has not been given to another group.
        while is_locked(folder.open("output")) {
            self.stop(folder, "lost");
            wait_until_unlocked(folder.open("output")).await;
        }
    }

    /// Ends the processes that carry the run's mark, and returns whether none is left.
    async fn sweep(&self, folder: &Folder) -> bool {
        let Some(mut sweeper) = self.spawn_helper(folder, "sweep", &[]) else {
            return false;
        };
        sweeper.wait().await.is_ok_and(|status| status.success())
    }

    /// Tells a run's whole process tree to stop, and kills it if it does not.
    pub fn cancel(&self, run: RunId) {
        let folder = self.folder(run);
        let has_supervisor = is_locked(folder.open_directory());
        if has_supervisor || (!folder.has_ended() && is_locked(folder.open("output"))) {
            self.stop(&folder, "cancelled");
        }
    }

    fn stop(&self, folder: &Folder, reason: &str) {
        self.spawn_helper(folder, "stop", &[reason]);
    }

    /// Calls the supervisor's script to stop or sweep a run. A failure is logged.
    fn spawn_helper(&self, folder: &Folder, verb: &str, arguments: &[&str]) -> Option<Child> {
        let spawn = || {
            self.supervisor_command(verb, folder, &self.runs)?
                .args(arguments)
                .stdin(Stdio::null())
                .stdout(Stdio::null())
                .stderr(Stdio::null())
                .spawn()
        };
        match spawn() {
            Ok(child) => Some(child),
            Err(error) => {
                tracing::warn!(
                    "cannot stop the run in {}: {error}",
                    folder.path().display()
                );
                None
            }
        }
    }
}

/// Whether a process holds the file's lock. A lock that can't be examined counts as held, because
/// not knowing is no proof that a run has ended.
pub(super) fn is_locked(file: io::Result<File>) -> bool {
    match file {
        Ok(file) => matches!(
            file.try_lock_shared(),
            Err(TryLockError::WouldBlock | TryLockError::Error(_))
        ),
        Err(error) => !is_absent(&error),
    }
}

/// Waits for a file's lock on a thread of its own, which unlike the runtime's blocking pool does
/// not delay the daemon's exit. If that fails it only pauses, so the caller must check again.
async fn wait_until_unlocked(file: io::Result<File>) {
    let (sender, receiver) = tokio::sync::oneshot::channel();
    let wait = move || drop(sender.send(file.and_then(|file| file.lock_shared())));
    // A thread that can't start drops the sender, which ends the wait below.
    let _ = std::thread::Builder::new().spawn(wait);
    let outcome = receiver.await;
    if !matches!(outcome, Ok(Ok(()))) {
        tokio::time::sleep(RETRY_PAUSE).await;
    }
}
