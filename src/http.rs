//! An HTTP client that goes only where it is sent, and reads only so much.

use std::{error::Error, time::Duration};

use reqwest::{Client, Response, redirect};
use url::{Host, Url};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

pub fn client_for(url: &Url) -> reqwest::Result<Client> {
    let mut builder = Client::builder()
        .user_agent(concat!("autopilot/", env!("CARGO_PKG_VERSION")))
        // A redirect would take secrets and the user's text to a host that the user never named.
        .redirect(redirect::Policy::none())
        .connect_timeout(CONNECT_TIMEOUT);
    if url.scheme() == "http" {
        // The system's certificates take time and memory to load, and may be missing.
        builder = builder.tls_certs_only([]);
    }
    let is_this_machine = url.host().is_some_and(|host| match host {
        Host::Domain(name) => name == "localhost",
        Host::Ipv4(address) => address.is_loopback(),
        Host::Ipv6(address) => address.is_loopback(),
    });
    if is_this_machine {
        builder = builder.no_proxy();
    }
    builder.build()
}

/// The body, unless it is longer than `limit` bytes.
pub async fn bounded_body(response: &mut Response, limit: usize) -> reqwest::Result<Option<Vec<u8>>> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > limit {
            return Ok(None);
        }
        bytes.extend_from_slice(&chunk);
    }
    Ok(Some(bytes))
}

pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
