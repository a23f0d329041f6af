//! Runs calls to git away from the caller's event loop.

use std::{
    io,
    sync::mpsc::{self, Receiver, RecvTimeoutError},
    thread,
    time::Duration,
};

use super::{Error, Result};
use crate::process;

/// Blocks until the calls have ended. The thread must not be driving an event loop.
pub fn wait<T>(calls: impl Future<Output = Result<T>>) -> Result<T> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .map_err(failure)?
        .block_on(calls)
}

/// Calls to git that run on a thread of their own, whether or not anyone waits for them.
pub struct BackgroundCall<T>(Receiver<Result<T>>);

impl<T: Send + 'static> BackgroundCall<T> {
    pub fn start(calls: impl Future<Output = Result<T>> + Send + 'static) -> Self {
        let (sender, answer) = mpsc::channel();
        // A thread that can't start drops the sender, which `answer` reports.
        let _ = thread::Builder::new()
            .name("git".into())
            .spawn(move || _ = sender.send(wait(calls)));
        Self(answer)
    }

    /// Waits for the result. Returns `None` if it has not come within `timeout`.
    pub fn answer(&self, timeout: Duration) -> Option<Result<T>> {
        match self.0.recv_timeout(timeout) {
            Ok(answer) => Some(answer),
            Err(RecvTimeoutError::Timeout) => None,
            Err(RecvTimeoutError::Disconnected) => {
                Some(Err(failure(io::Error::other("its thread could not run"))))
            }
        }
    }
}

fn failure(source: io::Error) -> Error {
    process::Error::Io {
        program: "git".into(),
        source,
    }
    .into()
}
