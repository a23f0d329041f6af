//! The console and the JSON API. Each handler calls one function of `ops`, and holds no policy.
//!
//! It runs beside the daemon and shares nothing with it but the store, so no request can hold up the loop.

mod access;
mod body;
mod commands;
mod files;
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

struct Site {
    session_thread: SessionThread,
    paths: Paths,
    /// The address by which a proxy or a host name leads here.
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

/// The error says why there is no console, and what to do.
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
    let (address, (stop, stopped)) = (listener.local_addr()?, oneshot::channel());
    listener.set_nonblocking(true)?;
    let serving = async {
        tokio::select! {
            ended = axum::serve(tokio::net::TcpListener::from_std(listener)?, routes(site)) => ended,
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

fn routes(site: Arc<Site>) -> Router {
    let for_token = Router::new()
        .merge(page::routes())
        .merge(reports::routes())
        .merge(commands::routes())
        .merge(metrics::routes())
        .fallback(async || {
            Problem::new(
                StatusCode::NOT_FOUND,
                "not_found",
                "there is nothing at this address",
            )
        })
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
            problem::present,
        ))
        .layer(middleware::from_fn(access::expire_token_cookies))
        .layer(middleware::map_response(access::confine))
        .with_state(site)
}
