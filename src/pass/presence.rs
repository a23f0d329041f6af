//! Who may start work in a workspace, and how others wake them.

use std::{
    fs::{File, TryLockError},
    io::{self, Write},
    os::unix::fs::OpenOptionsExt,
    path::PathBuf,
    time::{Duration, Instant},
};

use rustix::fs::OFlags;
use tokio::net::unix::pipe;

use super::{Error, Result, Session};
use crate::{
    config::Paths,
    store::{DaemonInfo, setting},
};

const PATIENCE: Duration = Duration::from_secs(1);

/// The right to start and stop work. The system takes it back when its holder ends, however that happens.
pub struct DaemonLock {
    _held: Vec<File>,
    wake_ups: pipe::Receiver,
    /// A pipe with no writer would read as ended for ever.
    _writer: File,
}

impl DaemonLock {
    pub fn take(paths: &Paths) -> Result<Self> {
        let path = paths.state.join("daemon.lock");
        let lock = File::create(&path).map_err(Error::io(&path))?;
        lock_patiently(&lock).map_err(|error| match error {
            TryLockError::WouldBlock => Error::AlreadyRunning,
            TryLockError::Error(source) => Error::Io { path, source },
        })?;
        // This catches a second daemon that has another state folder. Network file systems may not offer it.
        let workspace = File::open(&paths.root).map_err(Error::io(&paths.root))?;
        if let Err(TryLockError::WouldBlock) = lock_patiently(&workspace) {
            return Err(Error::AlreadyRunning);
        }
        let open = || {
            match nix::unistd::mkfifo(&pipe_path(paths), nix::sys::stat::Mode::S_IRUSR | nix::sys::stat::Mode::S_IWUSR)
            {
                Ok(()) | Err(nix::errno::Errno::EEXIST) => {}
                Err(error) => return Err(error.into()),
            }
            Ok((pipe::OpenOptions::new().open_receiver(pipe_path(paths))?, open_pipe(paths)?))
        };
        let (wake_ups, writer) = open().map_err(Error::io(pipe_path(paths)))?;
        Ok(Self { _held: vec![lock, workspace], wake_ups, _writer: writer })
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

/// A daemon that is killed while it starts a program leaves its locks with that child for a moment.
fn lock_patiently(file: &File) -> std::result::Result<(), TryLockError> {
    let began = Instant::now();
    loop {
        match file.try_lock() {
            Err(TryLockError::WouldBlock) if began.elapsed() < PATIENCE => std::thread::sleep(PATIENCE / 200),
            result => return result,
        }
    }
}

fn pipe_path(paths: &Paths) -> PathBuf {
    paths.state.join("wake")
}

/// Opening a named pipe to write without waiting fails unless someone has it open to read.
fn open_pipe(paths: &Paths) -> io::Result<File> {
    File::options().write(true).custom_flags(OFlags::NONBLOCK.bits().cast_signed()).open(pipe_path(paths))
}

pub fn is_daemon_running(paths: &Paths) -> bool {
    open_pipe(paths).is_ok()
}

impl Session {
    /// What the daemon last said of itself, if one is running.
    pub fn daemon(&self) -> Result<Option<DaemonInfo>> {
        Ok(self.store.get(setting::DAEMON)?.filter(|_| is_daemon_running(&self.paths)))
    }
}

/// Has the daemon make a pass, if there is one. A wake-up carries no data, so a full pipe loses nothing.
pub fn wake_daemon(paths: &Paths) {
    let _ = open_pipe(paths).and_then(|mut pipe| pipe.write(&[0]));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_is_waited_for_if_it_is_let_go_soon() {
        let folder = tempfile::tempdir().unwrap();
        let [holder, next] = [(); 2].map(|()| File::open(folder.path()).unwrap());
        holder.lock().unwrap();
        assert!(matches!(lock_patiently(&next), Err(TryLockError::WouldBlock)));
        std::thread::spawn(move || {
            std::thread::sleep(PATIENCE / 100);
            drop(holder);
        });
        assert!(lock_patiently(&next).is_ok());
    }
}
