//! Runs a command beside the daemon's loop, for one that may wait minutes for a judge or a check.

use tokio::sync::oneshot;

use super::{Error, Result, Session};
use crate::config::Paths;

impl Session {
    /// Runs `work` on a thread and a session of its own. The receiver fails if that thread can't be
    /// started, or panics.
    pub fn on_own_thread<T: Send + 'static>(
        paths: Paths,
        open: fn(Paths) -> Result<Self>,
        work: impl AsyncFnOnce(&mut Self) -> Result<T> + Send + 'static,
    ) -> oneshot::Receiver<Result<T>> {
        let (reply, answer) = oneshot::channel();
        let _ = std::thread::Builder::new().spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread()
                .enable_all()
                .build()
                .map_err(Error::io("the event loop"));
            let work = async { work(&mut open(paths)?).await };
            let _ = reply.send(runtime.and_then(|runtime| runtime.block_on(work)));
        });
        answer
    }
}
