//! Everything from outside that ends a sleep: signals, file events, commands and the timer.

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::Notify,
};

use super::options::LoopOptions;
use crate::{
    session::{DaemonLock, Error, Result, Session},
    workspace::Watcher,
};

/// What the daemon does when it has woken.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum WakeUp {
    Pass,
    /// A signal has told it to end.
    Stop,
}

pub(super) struct Wakers {
    /// A dry run takes no lock, so it can watch beside a real daemon.
    lock: Option<DaemonLock>,
    watcher: Option<Watcher>,
    /// What the watcher watches besides the task files and the records.
    extra_paths: Vec<PathBuf>,
    file_event: Arc<Notify>,
    terminate: Signal,
    interrupt: Signal,
}

impl Wakers {
    pub fn new(session: &mut Session, options: LoopOptions) -> Result<Self> {
        let listen = |kind| signal(kind).map_err(Error::io("the signal handler"));
        let mut wakers = Self {
            terminate: listen(SignalKind::terminate())?,
            interrupt: listen(SignalKind::interrupt())?,
            lock: None,
            watcher: None,
            extra_paths: Vec::new(),
            file_event: Arc::default(),
        };
        if !options.dry_run {
            wakers.lock = Some(DaemonLock::take(session)?);
        }
        wakers.watch(session)?;
        Ok(wakers)
    }

    /// Watches the files that the session's config names, in place of any others.
    pub fn watch(&mut self, session: &Session) -> Result<()> {
        let extra_paths = session.watched_files();
        let mut watched = extra_paths.clone();
        if self.lock.is_some() {
            watched.push(DaemonLock::sign_of_loss(session.paths()));
        }
        let file_event = self.file_event.clone();
        let on_change = move || file_event.notify_one();
        self.watcher = Some(Watcher::new(session.layout(), &watched, on_change)?);
        self.extra_paths = extra_paths;
        Ok(())
    }

    /// See [`DaemonLock::check`].
    pub fn check_lock(&self, session: &Session) -> Result<Option<PathBuf>> {
        self.lock
            .as_ref()
            .map_or(Ok(None), |lock| lock.check(session.paths()))
    }

    /// Follows the changes since the last pass in which files there are to watch.
    pub fn refresh(&mut self, session: &Session) -> Result<()> {
        if self.extra_paths != session.watched_files() {
            self.watch(session)?;
            // The new paths were not watched until now, so another pass must look at them.
            self.file_event.notify_one();
        }
        if let Some(watcher) = &mut self.watcher {
            watcher.refresh();
        }
        Ok(())
    }

    /// Waits for a wake-up, or for `longest` at most.
    pub async fn next(&mut self, longest: Duration) -> WakeUp {
        let command = async {
            match &self.lock {
                Some(lock) => lock.woken().await,
                None => std::future::pending().await,
            }
        };
        let timer = async {
            // A timer takes at least a millisecond, which a pass that is due now should not wait.
            if longest.is_zero() {
                tokio::task::yield_now().await
            } else {
                tokio::time::sleep(longest).await
            }
        };
        tokio::select! {
            biased;
            _ = self.terminate.recv() => WakeUp::Stop,
            _ = self.interrupt.recv() => WakeUp::Stop,
            () = timer => WakeUp::Pass,
            () = command => WakeUp::Pass,
            () = self.file_event.notified() => WakeUp::Pass,
        }
    }
}
