//! `worker`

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
    is_plain_name(name)
        .then(|| name.to_owned())
        .ok_or("use up to 64 ASCII letters, digits, `-` and `_`")
}

pub async fn worker(arguments: WorkerArgs, out: &mut Out) -> Result<()> {
    let WorkerArgs {
        url,
        node: fleet,
        name,
        slots,
        tags,
        credentials,
        tls_ca,
        tls_cert,
        tls_key,
    } = arguments;
    let server = Server {
        url,
        credentials,
        tls_ca,
        tls_cert,
        tls_key,
    };
    server
        .check()
        .map_err(|cause| Refused::BadServer { cause })?;
    let machine = rustix::system::uname()
        .nodename()
        .to_string_lossy()
        .split('.')
        .next()
        .map(String::from);
    let name = name.or(machine.filter(|name| is_plain_name(name)));
    let name = name.ok_or(Refused::BadMachineName)?;
    let mut terminate = signal(SignalKind::terminate()).map_err(Error::io("the signal handler"))?;
    let end = async {
        tokio::select! {
            _ = terminate.recv() => {}
            _ = tokio::signal::ctrl_c() => {}
        }
    };
    let say = |message: &str| {
        let now = clock::now();
        let event = serde_json::json!({"at": now, "message": message});
        out.show(&event, |_, out| {
            writeln!(out, "{}  {}", timestamp(now), plain(message))
        });
        out.flush();
    };
    node::serve(
        WorkerOptions {
            server,
            fleet,
            name,
            slots,
            tags,
        },
        end,
        say,
    )
    .await
    .map_err(|cause| Refused::WorkerFailed { cause }.into())
}
