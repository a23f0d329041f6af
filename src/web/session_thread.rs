//! Runs the handlers' work on one thread that owns one session. Both are made on first use.

use std::{
    sync::{OnceLock, mpsc},
    time::Duration,
};

use axum::http::StatusCode;
use tokio::sync::oneshot;

use super::Problem;
use crate::{
    config::Paths,
    session::{Result, Session, is_daemon_running},
    store::setting,
};

/// After this long without a request the session is dropped, and its memory with it.
const IDLE_TIMEOUT: Duration = Duration::from_secs(10 * 60);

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

    /// Runs `work` on the shared session, after the requests that came before it.
    pub async fn ask<T: Send + 'static>(
        &self,
        work: impl FnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, Problem> {
        let requests = self.requests.get_or_init(|| self.start());
        let (reply, answer) = oneshot::channel();
        let _ = requests.send(Box::new(|session| {
            // A client that has gone while its request waited needs no work done.
            if !reply.is_closed() {
                let _ = reply.send(session.and_then(work));
            }
        }));
        receive(answer).await
    }

    /// Starts the thread, and returns the way to send it requests.
    fn start(&self) -> mpsc::Sender<Request> {
        let (sender, requests) = mpsc::channel();
        let paths = self.paths.clone();
        // If the thread can't start, each request is dropped, which its handler reports.
        let _ = std::thread::Builder::new()
            .name("console-session".into())
            .spawn(move || serve_requests(&paths, &requests));
        sender
    }

    /// Runs `work`, which may wait minutes for a judge, on a thread and a session of its own.
    pub async fn ask_on_own_thread<T: Send + 'static>(
        &self,
        open: fn(Paths) -> Result<Session>,
        work: impl AsyncFnOnce(&mut Session) -> Result<T> + Send + 'static,
    ) -> std::result::Result<T, Problem> {
        receive(Session::on_own_thread(self.paths.clone(), open, work)).await
    }
}

async fn receive<T>(answer: oneshot::Receiver<Result<T>>) -> std::result::Result<T, Problem> {
    let Ok(result) = answer.await else {
        let message = "the thread for this request could not run; the daemon's output may say why";
        return Err(Problem::new(
            StatusCode::INTERNAL_SERVER_ERROR,
            "internal",
            message,
        ));
    };
    Ok(result?)
}

/// A session that is kept open between requests, so that its caches are reused.
struct CachedSession {
    session: Session,
    /// Whether a daemon was running when the session was opened.
    had_daemon: bool,
}

impl CachedSession {
    fn open(paths: &Paths) -> Result<Self> {
        let had_daemon = is_daemon_running(paths);
        let session = Session::beside_daemon(paths.clone())?;
        Ok(Self {
            session,
            had_daemon,
        })
    }

    /// Whether the session has the config that the daemon is using.
    fn is_current(&self) -> bool {
        if !self.had_daemon {
            return false;
        }
        let daemon_config = self.session.store().get(setting::DAEMON_CONFIG);
        daemon_config.is_ok_and(|text| text == self.session.config().source.text)
    }
}

/// The body of the thread, which ends when the [`SessionThread`] is dropped.
fn serve_requests(paths: &Paths, requests: &mpsc::Receiver<Request>) {
    // While there is no session there is no timeout either, so an unwatched daemon never wakes.
    while let Ok(first) = requests.recv() {
        let mut cached = None;
        first(current_session(paths, &mut cached));
        while let Ok(request) = requests.recv_timeout(IDLE_TIMEOUT) {
            request(current_session(paths, &mut cached));
        }
    }
}

/// The cached session, or a new one if the daemon has since started or taken another config.
fn current_session<'a>(
    paths: &Paths,
    cached: &'a mut Option<CachedSession>,
) -> Result<&'a mut Session> {
    let current = match cached.take().filter(CachedSession::is_current) {
        Some(current) => current,
        None => CachedSession::open(paths)?,
    };
    let session = &mut cached.insert(current).session;
    // The console never prints a session's events, so they would pile up.
    session.take_events();
    Ok(session)
}
