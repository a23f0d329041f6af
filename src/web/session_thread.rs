//! Where requests meet the workspace: one thread with one warm session, both made on first use.

use std::{
    sync::{OnceLock, mpsc},
    time::Duration,
};

use axum::http::StatusCode;
use tokio::sync::oneshot;

use super::Problem;
use crate::{
    config::Paths,
    session::{Error, Result, Session, is_daemon_running},
    store::setting,
};

/// After this long without a request the session is dropped, and its memory with it.
const KEPT_WARM_FOR: Duration = Duration::from_secs(10 * 60);

type Request = Box<dyn FnOnce(Result<&mut Session>) + Send>;

pub(super) struct SessionThread {
    paths: Paths,
    requests: OnceLock<mpsc::Sender<Request>>,
}

impl SessionThread {
    pub fn new(paths: Paths) -> Self {
        Self {
            paths,
            requests: OnceLock::new(),
        }
    }

    /// Runs `work` on the warm session, after the requests that came before it.
    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, Problem> {
        let requests = self.requests.get_or_init(|| {
            let ((sender, requests), paths) = (mpsc::channel(), self.paths.clone());
            // If it can't start, each request is dropped, which its handler reports.
            let _ = std::thread::Builder::new()
                .name("desk".into())
                .spawn(move || attend(&paths, &requests));
            sender
        });
        let (reply, answer) = oneshot::channel();
        let _ = requests.send(Box::new(|session| {
            if !reply.is_closed() {
                let _ = reply.send(session.and_then(work));
            }
        }));
        receive(answer).await
    }

    /// Runs `work`, which may wait minutes for a judge, on a thread and a session of its own.
    pub async fn ask_on_own_thread<T: Send + 'static>(
        &self,
        open: fn(Paths) -> Result<Session>,
        work: impl AsyncFnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, Problem> {
        let ((reply, answer), paths) = (oneshot::channel(), self.paths.clone());
        let _ = std::thread::Builder::new().spawn(move || {
            let runtime = super::runtime().map_err(Error::io("the event loop"));
            let work = async { work(&mut open(paths)?).await };
            let _ = reply.send(runtime.and_then(|runtime| runtime.block_on(work)));
        });
        receive(answer).await
    }
}

async fn receive<T>(answer: oneshot::Receiver<Result<T>>) -> std::result::Result<T, Problem> {
    let message = "the thread for this request could not run; the daemon's output may say why";
    Ok(answer
        .await
        .map_err(|_| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, "internal", message))??)
}

fn attend(paths: &Paths, requests: &mpsc::Receiver<Request>) {
    // With no session there is no timer either, so an unwatched daemon sleeps.
    while let Ok(first) = requests.recv() {
        let mut warm = None;
        for request in std::iter::once(first).chain(std::iter::from_fn(|| {
            requests.recv_timeout(KEPT_WARM_FOR).ok()
        })) {
            request(current(paths, &mut warm));
        }
    }
}

/// The session, opened afresh if the daemon has since come up or taken another config.
fn current<'a>(paths: &Paths, warm: &'a mut Option<(Session, bool)>) -> Result<&'a mut Session> {
    let is_current = |(session, had_daemon): &(Session, bool)| {
        *had_daemon
            && session
                .store()
                .get(setting::DAEMON_CONFIG)
                .is_ok_and(|text| text == session.config().source.text)
    };
    let kept = match warm.take().filter(is_current) {
        Some(kept) => kept,
        None => {
            let has_daemon = is_daemon_running(paths);
            (Session::beside_daemon(paths.clone())?, has_daemon)
        }
    };
    let (session, _) = warm.insert(kept);
    // No one here prints them, and they would pile up.
    session.take_events();
    Ok(session)
}
