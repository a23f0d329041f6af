//! The lock that lets one daemon start work in a workspace, and the pipe through which commands
//! wake it.

use std::{
    fs::{self, File, TryLockError},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    time::{Duration, Instant},
};

use nix::sys::stat::Mode;
use rustix::fs::OFlags;
use tokio::net::unix::pipe;

use super::{Error, Refused, Result, Session};
use crate::{
    config::Paths,
    process::environment::{self, DaemonEnvironment},
    state::{self, FileId, lock_with_retry},
    store::{self, DaemonInfo, setting},
};

/// A daemon that is starting, or ending because its state is gone, needs far less than this.
const LONGEST_WAIT_FOR_A_DAEMON: Duration = Duration::from_secs(3);
const POLL: Duration = Duration::from_millis(10);

/// The right to start and stop work. The system takes it back when its holder ends, however that
/// happens.
pub struct DaemonLock {
    wake_ups: pipe::Receiver,
    /// A pipe with no writer would read as ended for ever.
    _writer: File,
    _lock: File,
    workspace: File,
    /// The files through which commands reach this daemon, as they were when it took the lock.
    shared_files: Vec<Option<FileId>>,
}

impl DaemonLock {
    pub fn take(session: &mut Session) -> Result<Self> {
        let paths = &session.paths().clone();
        let path = paths.state.join(crate::store::DAEMON_LOCK);
        let lock = File::create(&path).map_err(Error::io(&path))?;
        lock_with_retry(&lock).map_err(|error| match error {
            TryLockError::WouldBlock => Refused::DaemonRunning.into(),
            TryLockError::Error(source) => Error::Io { path, source },
        })?;
        // This catches a second daemon that has another state folder. Network file systems may not
        // offer it.
        let workspace = File::open(&paths.root).map_err(Error::io(&paths.root))?;
        if let Err(TryLockError::WouldBlock) = lock_with_retry(&workspace) {
            return Err(Refused::DaemonRunning.into());
        }

        // Commands read all this as soon as the pipe is open.
        environment::follow_daemon(None);
        let own = DaemonEnvironment::of_this_process();
        session.write_unsynced(|tx| {
            tx.store().set(setting::DAEMON_PATH, &own.path)?;
            Ok(tx
                .store()
                .set(setting::DAEMON_VARIABLES, &Some(own.variables))?)
        })?;
        make_pipe(paths).map_err(Error::io(paths.wake_pipe()))?;
        let shared_files = shared_files(paths);
        write_file_list(paths, &shared_files).map_err(Error::io(Self::sign_of_loss(paths)))?;

        let wake_ups = pipe::OpenOptions::new()
            .open_receiver(paths.wake_pipe())
            .map_err(Error::io(paths.wake_pipe()))?;
        let writer = open_pipe(paths).map_err(Error::io(paths.wake_pipe()))?;
        Ok(Self {
            wake_ups,
            _writer: writer,
            _lock: lock,
            workspace,
            shared_files,
        })
    }

    /// A file that is deleted along with the state folder. It has a quiet folder to itself, and is
    /// cheap to watch.
    pub fn sign_of_loss(paths: &Paths) -> PathBuf {
        paths.state.join("daemon/files.json")
    }

    /// Fails if commands can no longer reach this daemon. Gives the workspace's place if it must be
    /// opened anew.
    pub fn check(&self, paths: &Paths) -> Result<Option<PathBuf>> {
        if shared_files(paths) != self.shared_files {
            return Err(Refused::StateLost {
                state: paths.state.display().to_string(),
            }
            .into());
        }
        if let Some(place) = state::current_path(&self.workspace)
            && place != paths.root
        {
            return Ok(Some(place));
        }
        if FileId::at(&paths.root) == FileId::of(&self.workspace) {
            return Ok(None);
        }
        // Another folder has taken the workspace's place.
        if paths.root.is_dir() {
            return Ok(Some(paths.root.clone()));
        }
        let root = paths.root.display().to_string();
        Err(Refused::WorkspaceLost { root }.into())
    }

    /// Waits until another process has called [`wake_daemon`].
    pub async fn woken(&self) {
        while self.wake_ups.readable().await.is_ok() {
            if self.wake_ups.try_read(&mut [0; 256]).is_ok() {
                return;
            }
        }
    }
}

/// The database's files are never opened here, since closing one would drop SQLite's locks on it.
fn shared_files(paths: &Paths) -> Vec<Option<FileId>> {
    let files = store::files_in(&paths.state)
        .into_iter()
        .chain([paths.wake_pipe()]);
    files.map(|path| FileId::at(&path)).collect()
}

fn write_file_list(paths: &Paths, files: &[Option<FileId>]) -> io::Result<()> {
    let path = DaemonLock::sign_of_loss(paths);
    fs::create_dir_all(path.parent().unwrap_or(&path))?;
    fs::write(path, serde_json::to_vec(files)?)
}

/// Whether the daemon behind the pipe is known to have another database open than the one that is
/// there now.
fn daemon_has_other_files(paths: &Paths) -> bool {
    let text = fs::read(DaemonLock::sign_of_loss(paths)).unwrap_or_default();
    serde_json::from_slice::<Vec<Option<FileId>>>(&text)
        .is_ok_and(|files| files != shared_files(paths))
}

fn make_pipe(paths: &Paths) -> io::Result<()> {
    match nix::unistd::mkfifo(&paths.wake_pipe(), Mode::S_IRUSR | Mode::S_IWUSR) {
        Ok(()) | Err(nix::errno::Errno::EEXIST) => Ok(()),
        Err(error) => Err(error.into()),
    }
}

/// Opening a named pipe to write without waiting fails unless someone has it open to read.
fn open_pipe(paths: &Paths) -> io::Result<File> {
    File::options()
        .write(true)
        .custom_flags(OFlags::NONBLOCK.bits().cast_signed())
        .open(paths.wake_pipe())
}

pub fn is_daemon_running(paths: &Paths) -> bool {
    open_pipe(paths).is_ok()
}

fn is_workspace_locked(paths: &Paths) -> bool {
    File::open(&paths.root)
        .is_ok_and(|folder| matches!(folder.try_lock_shared(), Err(TryLockError::WouldBlock)))
}

/// Fails if a daemon has the workspace and would not see what a command writes to this state
/// folder.
pub(super) fn require_shared_state(paths: &Paths) -> Result<()> {
    let began = Instant::now();
    loop {
        let has_other_state = if is_daemon_running(paths) {
            daemon_has_other_files(paths)
        } else {
            is_workspace_locked(paths)
        };
        if !has_other_state {
            return Ok(());
        }
        if began.elapsed() > LONGEST_WAIT_FOR_A_DAEMON {
            return Err(Refused::DaemonHasOtherState {
                state: paths.state.display().to_string(),
            }
            .into());
        }
        // A daemon that has lost its state ends as soon as it is woken.
        wake_daemon(paths);
        std::thread::sleep(POLL);
    }
}

/// What the daemon last said of itself, if one is running.
pub fn running_daemon(session: &Session) -> Result<Option<DaemonInfo>> {
    let last_daemon = session.store().get(setting::DAEMON)?;
    if last_daemon.is_some() && is_daemon_running(session.paths()) {
        Ok(last_daemon)
    } else {
        Ok(None)
    }
}

/// Has programs and keys looked for as a running daemon looks for them. A service's environment is
/// not a shell's.
pub(super) fn follow_daemons_environment(session: &Session) -> Result<()> {
    let mut daemon = None;
    if running_daemon(session)?.is_some_and(|daemon| daemon.pid != std::process::id()) {
        let path = session.store().get(setting::DAEMON_PATH)?;
        daemon = session
            .store()
            .get(setting::DAEMON_VARIABLES)?
            .map(|variables| DaemonEnvironment { path, variables });
    }
    environment::follow_daemon(daemon);
    Ok(())
}

/// Has the daemon make a pass, if there is one. A wake-up carries no data, so a full pipe loses
/// nothing.
pub fn wake_daemon(paths: &Paths) {
    let _ = open_pipe(paths).and_then(|mut pipe| pipe.write(&[0]));
}
