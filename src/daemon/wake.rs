//! Everything from outside that ends a sleep: signals, file events, commands and the timer.

use std::{path::PathBuf, sync::Arc, time::Duration};

use tokio::{
    signal::unix::{Signal, SignalKind, signal},
    sync::Notify,
};

use super::LoopOptions;
use crate::{
    session::{DaemonLock, Error, Result, Session},
    workspace::Watcher,
};

pub(super) struct Wakers {
    /// A dry run takes no lock, so it can watch beside a real daemon.
    lock: Option<DaemonLock>,
    watcher: Option<Watcher>,
    /// What it watches besides the layout.
    extra: Vec<PathBuf>,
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
            lock: (!options.dry_run)
                .then(|| DaemonLock::take(session))
                .transpose()?,
            watcher: None,
            extra: Vec::new(),
            file_event: Arc::default(),
        };
        wakers.watch(session)?;
        Ok(wakers)
    }

    /// Watches the files that the session's config names, in place of any others.
    pub fn watch(&mut self, session: &Session) -> Result<()> {
        let (file_event, extra) = (self.file_event.clone(), session.signs_of_change());
        let mut watched = extra.clone();
        if self.lock.is_some() {
            watched.push(DaemonLock::sign_of_loss(session.paths()));
        }
        self.watcher = Some(Watcher::new(session.layout(), &watched, move || {
            file_event.notify_one()
        })?);
        self.extra = extra;
        Ok(())
    }

    /// See [`DaemonLock::check`].
    pub fn check_lock(&self, session: &Session) -> Result<Option<PathBuf>> {
        self.lock
            .as_ref()
            .map_or(Ok(None), |lock| lock.check(session.paths()))
    }

    pub fn refresh(&mut self, session: &Session) -> Result<()> {
        if self.extra != session.signs_of_change() {
            self.watch(session)?;
            // The new ones went unwatched until now.
            self.file_event.notify_one();
        }
        self.watcher.iter_mut().for_each(Watcher::refresh);
        Ok(())
    }

    /// Waits for a wake-up, or for `longest` at most. True if the daemon has been told to end.
    pub async fn next(&mut self, longest: Duration) -> bool {
        let command = async {
            match &self.lock {
                Some(lock) => lock.woken().await,
                None => std::future::pending().await,
            }
        };
        let timer = async {
            // Timers have a millisecond's grain, and a pass that is due now should not wait for it.
            if longest.is_zero() {
                tokio::task::yield_now().await
            } else {
                tokio::time::sleep(longest).await
            }
        };
        tokio::select! {
            biased;
            _ = self.terminate.recv() => true,
            _ = self.interrupt.recv() => true,
            () = timer => false,
            () = command => false,
            () = self.file_event.notified() => false,
        }
    }
}
