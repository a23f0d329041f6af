//! The console and the JSON API. Each handler calls one function of `ops`, and holds no policy.
//!
//! It runs beside the daemon and shares nothing with it but the store, so no request can hold up
//! the loop.

mod access;
mod body;
mod browser_policy;
mod commands;
mod error_response;
mod files;
mod merging;
mod metrics;
mod page;
mod problem;
mod reports;
mod session_thread;

use std::{
    io,
    net::{SocketAddr, TcpListener},
    sync::Arc,
    thread::JoinHandle,
};

use axum::{Router, http::StatusCode, middleware, routing::get};
use tokio::sync::oneshot;
use url::Url;

use self::{problem::Problem, session_thread::SessionThread};
use crate::config::{Console, Paths};

/// What every handler is given.
struct Site {
    session_thread: SessionThread,
    paths: Paths,
    /// The public address of the console, if a proxy or a host name leads to it.
    url: Option<Url>,
}

type Shared = axum::extract::State<Arc<Site>>;

/// A console that is served, on a thread of its own, until this is dropped.
pub struct Server {
    pub address: SocketAddr,
    /// The thread ends when the sender is dropped.
    running: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Drop for Server {
    /// Waits until the port is free again.
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.running.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

/// Starts the console. The error says why it could not start, and what to do.
pub fn serve(paths: &Paths, config: &Console) -> Result<Server, String> {
    let wanted = config.address()?;
    let site = Site {
        session_thread: SessionThread::new(paths.clone()),
        paths: paths.clone(),
        url: config.url.clone(),
    };
    start(wanted, site.into()).map_err(|error| {
        let cause = match error.kind() {
            io::ErrorKind::AddrInUse => "the port is in use".to_owned(),
            _ => error.to_string(),
        };
        format!("the console cannot listen on {wanted}: {cause} (set `listen` under [console])")
    })
}

fn start(address: SocketAddr, site: Arc<Site>) -> io::Result<Server> {
    let listener = TcpListener::bind(address)?;
    let address = listener.local_addr()?;
    let (stop, stopped) = oneshot::channel();
    listener.set_nonblocking(true)?;
    let serving = async {
        let listener = tokio::net::TcpListener::from_std(listener)?;
        tokio::select! {
            ended = axum::serve(listener, routes(site)) => ended,
            _ = stopped => Ok(()),
        }
    };
    let thread = std::thread::Builder::new()
        .name("console".into())
        .spawn(move || {
            if let Err(error) = runtime().and_then(|runtime| runtime.block_on(serving)) {
                tracing::error!("the console has stopped: {error}");
            }
        })?;
    Ok(Server {
        address,
        running: Some((stop, thread)),
    })
}

fn runtime() -> io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

/// Every route, grouped by what a request must carry to be let in.
fn routes(site: Arc<Site>) -> Router {
    let for_token = Router::new()
        .merge(page::routes())
        .merge(reports::routes())
        .merge(commands::routes())
        .merge(merging::routes())
        .merge(metrics::routes())
        .fallback(not_found)
        .layer(middleware::from_fn_with_state(
            site.clone(),
            access::require_token,
        ));
    let for_token_or_link = files::outputs().route_layer(middleware::from_fn_with_state(
        site.clone(),
        access::require_token_or_signature,
    ));
    let for_anyone = files::assets().route("/healthz", get(metrics::health));
    for_token
        .merge(for_token_or_link)
        .merge(for_anyone)
        .layer(middleware::from_fn_with_state(
            site.clone(),
            error_response::render,
        ))
        .layer(middleware::from_fn(browser_policy::expire_token_cookies))
        .layer(middleware::map_response(
            browser_policy::add_security_headers,
        ))
        .with_state(site)
}

async fn not_found() -> Problem {
    let message = "there is nothing at this address";
    Problem::new(StatusCode::NOT_FOUND, "not_found", message)
}
