//! How a NATS server is reached, by a node and by its workers alike.

use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A NATS server, and the files that are needed to connect to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Server {
    pub url: String,
    pub credentials: Option<PathBuf>,
    pub tls_ca: Option<PathBuf>,
    pub tls_cert: Option<PathBuf>,
    pub tls_key: Option<PathBuf>,
}

impl Server {
    pub fn check(&self) -> Result<(), String> {
        let url = url::Url::parse(&self.url)
            .ok()
            .filter(|url| matches!(url.scheme(), "nats" | "tls") && url.has_host());
        let Some(url) = url else {
            return Err("the server's address is nats://HOST:PORT or tls://HOST:PORT".into());
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(
                "the server's address must hold no secret; put that in a `credentials` file".into(),
            );
        }
        if self.tls_cert.is_some() != self.tls_key.is_some() {
            return Err("a TLS certificate and its key must be given together".into());
        }
        Ok(())
    }
}

/// Whether a name can be part of a NATS subject and of a file name.
pub fn is_plain_name(name: &str) -> bool {
    (1..=64).contains(&name.len())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_".contains(c))
}
