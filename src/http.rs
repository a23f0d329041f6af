//! An HTTP client that follows no redirect, and limits the size of the replies that it reads.

use std::{error::Error, time::Duration};

use chrono::DateTime;
use reqwest::{Client, RequestBuilder, StatusCode, header::HeaderMap, redirect};
use serde_json::Value;
use url::{Host, Url};

use crate::{clock, model::local_network};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(8);

/// Builds a client for requests to this address. A loopback address is never reached through a
/// proxy.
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

pub struct HttpResponse {
    pub status: StatusCode,
    headers: HeaderMap,
    /// The body as JSON, or as a string if it is not JSON. It is `None` if it was longer than the
    /// limit.
    pub body: Option<Value>,
}

/// Sends a request, and reads up to `limit` bytes of the reply.
pub async fn send(request: RequestBuilder, limit: usize) -> reqwest::Result<HttpResponse> {
    let mut response = request.send().await?;
    let status = response.status();
    let headers = response.headers().clone();
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        if bytes.len() + chunk.len() > limit {
            return Ok(HttpResponse {
                status,
                headers,
                body: None,
            });
        }
        bytes.extend_from_slice(&chunk);
    }
    let body = serde_json::from_slice(&bytes)
        .unwrap_or_else(|_| String::from_utf8_lossy(&bytes).trim().into());
    Ok(HttpResponse {
        status,
        headers,
        body: Some(body),
    })
}

impl HttpResponse {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// The wait that `Retry-After` asks for, in seconds or until a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let value = self.header("retry-after")?;
        if let Some(wait) = seconds(value) {
            return Some(wait);
        }
        let until = DateTime::parse_from_rfc2822(value).ok()?.to_utc();
        (until - clock::now()).to_std().ok()
    }
}

/// Parses a number of seconds, which may have a fraction.
pub fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse().ok()?).ok()
}

/// Adds the key, if there is one, as a bearer token.
pub fn bearer(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    match key {
        Some(key) => request.bearer_auth(key),
        None => request,
    }
}

/// The message of the innermost error, which says more than the client's wrappers do.
pub fn root_cause(error: &dyn Error) -> String {
    match error.source() {
        Some(source) => root_cause(source),
        None => local_network::with_hint(error.to_string()),
    }
}
