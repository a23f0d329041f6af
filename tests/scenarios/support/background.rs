//! Processes that run beside a test, and must not outlive it.

use std::{
    fs,
    path::{Path, PathBuf},
    process::{Child, Command},
};

use rustix::process::{Pid, Signal, kill_process, kill_process_group};

use super::wait_until;

/// A process that is killed, as by `kill -9`, when this is dropped.
pub struct Background {
    child: Child,
    log: PathBuf,
}

impl Background {
    /// Starts the command, with both of its output streams going to the file `log`.
    pub(super) fn start(mut command: Command, log: PathBuf) -> Self {
        let file = fs::File::create(&log).unwrap();
        command.stderr(file.try_clone().unwrap()).stdout(file);
        let child = command.spawn().unwrap();
        Self { child, log }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn printed(&self) -> String {
        fs::read_to_string(&self.log).unwrap_or_default()
    }

    pub fn wait_for(&self, words: &str) {
        wait_until(&format!("it has printed {words:?}"), || {
            self.printed().contains(words)
        });
    }

    /// Waits for the process to end by itself, and says whether it succeeded.
    pub fn finish(mut self) -> bool {
        wait_until("it has ended", || self.child.try_wait().unwrap().is_some());
        self.child.wait().unwrap().success()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_raw(self.pid().cast_signed()).unwrap(), signal).unwrap();
    }

    /// Sends SIGTERM, and says whether the process then ended with success.
    pub fn terminate(self) -> bool {
        self.signal(Signal::TERM);
        self.finish()
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

/// The supervisor of the run in this folder, which leads the run's process group.
pub(super) fn supervisor_of(run: &Path) -> Option<Pid> {
    let pid = fs::read_to_string(run.join("pid")).ok()?;
    Pid::from_raw(pid.trim().parse().ok()?)
}

/// Kills every process of the run in this folder, unless the run has recorded its exit.
pub(super) fn kill_unfinished_run(run: &Path) {
    if !run.join("exit").exists()
        && let Some(group) = supervisor_of(run)
    {
        let _ = kill_process_group(group, Signal::KILL);
    }
}
