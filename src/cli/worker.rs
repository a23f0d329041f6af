//! `worker`, which runs jobs on this machine for a daemon elsewhere.

use std::{num::NonZeroUsize, path::PathBuf};

use tokio::signal::unix::{SignalKind, signal};

use super::{
    error::Refused,
    output::{Out, plain, timestamp},
};
use crate::{
    clock,
    config::{Server, is_plain_name},
    node::{self, WorkerOptions},
    session::{Error, Result},
};

#[derive(Debug, clap::Args)]
pub struct WorkerArgs {
    /// The NATS server, such as nats://HOST:4222
    url: String,
    /// The name of the [[node]] to serve, in the daemon's config
    #[arg(long, value_parser = plain_name)]
    node: String,
    /// This worker's name [default: the machine's]
    #[arg(long, value_parser = plain_name)]
    name: Option<String>,
    /// How many runs at once
    #[arg(long, default_value = "1")]
    slots: NonZeroUsize,
    /// What tasks may ask for with node:TAG; may be repeated
    #[arg(long = "tag", value_name = "TAG")]
    tags: Vec<String>,
    /// A .creds file, or a file that holds a token or USER:PASSWORD
    #[arg(long, value_name = "FILE")]
    credentials: Option<PathBuf>,
    /// The certificate that the server's is signed by
    #[arg(long, value_name = "FILE")]
    tls_ca: Option<PathBuf>,
    /// This worker's certificate
    #[arg(long, value_name = "FILE")]
    tls_cert: Option<PathBuf>,
    /// Its key
    #[arg(long, value_name = "FILE")]
    tls_key: Option<PathBuf>,
}

fn plain_name(name: &str) -> std::result::Result<String, &'static str> {
    if is_plain_name(name) {
        Ok(name.to_owned())
    } else {
        Err("use up to 64 ASCII letters, digits, `-` and `_`")
    }
}

/// The first part of this machine's host name, if a worker can have that name.
fn machine_name() -> Option<String> {
    let system = rustix::system::uname();
    let host = system.nodename().to_string_lossy();
    plain_name(host.split('.').next()?).ok()
}

pub async fn worker(args: WorkerArgs, out: &mut Out) -> Result<()> {
    let server = Server {
        url: args.url,
        credentials: args.credentials,
        tls_ca: args.tls_ca,
        tls_cert: args.tls_cert,
        tls_key: args.tls_key,
    };
    server
        .check()
        .map_err(|cause| Refused::BadServer { cause })?;
    let name = args.name.or_else(machine_name);
    let options = WorkerOptions {
        server,
        fleet: args.node,
        name: name.ok_or(Refused::BadMachineName)?,
        slots: args.slots,
        tags: args.tags,
    };
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::io("the signal handler"))?;
    let shutdown = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let print = |message: &str| {
        let now = clock::now();
        let event = serde_json::json!({"at": now, "message": message});
        out.show(&event, |_, out| {
            writeln!(out, "{}  {}", timestamp(now), plain(message))
        });
        out.flush();
    };
    node::serve(options, shutdown, print)
        .await
        .map_err(|cause| Refused::WorkerFailed { cause }.into())
}
