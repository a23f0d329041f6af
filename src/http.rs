//! An HTTP client that goes only where it is sent, and reads only so much.

use std::{error::Error, time::Duration};

use chrono::DateTime;
use reqwest::{Client, RequestBuilder, StatusCode, header::HeaderMap, redirect};
use serde_json::Value;
use url::{Host, Url};

use crate::clock;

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

pub struct HttpResponse {
    pub status: StatusCode,
    headers: HeaderMap,
    /// What is not JSON is a string. It is absent if it was longer than the limit.
    pub body: Option<Value>,
}

/// Sends a request, and reads up to `limit` bytes of the reply.
pub async fn send(request: RequestBuilder, limit: usize) -> reqwest::Result<HttpResponse> {
    let mut response = request.send().await?;
    let (status, headers, mut bytes) = (response.status(), response.headers().clone(), Vec::new());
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
        let wait = self.header("retry-after")?;
        seconds(wait).or_else(|| {
            (DateTime::parse_from_rfc2822(wait).ok()?.to_utc() - clock::now())
                .to_std()
                .ok()
        })
    }
}

pub fn seconds(number: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(number.parse().ok()?).ok()
}

/// The usual way to present a key, if there is one.
pub fn bearer(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    key.into_iter().fold(request, RequestBuilder::bearer_auth)
}

pub fn root_cause(error: &dyn Error) -> String {
    error.source().map_or_else(|| error.to_string(), root_cause)
}
