//! One HTTP exchange with a model server: the address, the key and the limits.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use chrono::DateTime;
use reqwest::{Client, RequestBuilder, StatusCode, header::HeaderMap};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::{
    attempt::Attempt,
    failure::{FailureKind, Fault, Outlook},
    provider::Provider,
    rejection,
};
use crate::{
    clock, config,
    http::{self, root_cause},
    model::Prompt,
};

const BODY_LIMIT: usize = 8 << 20;

/// How one API is spoken.
pub(super) struct Api {
    pub default_url: &'static str,
    /// The endpoint's path, given that of the configured address without its last slash.
    pub path: fn(&str) -> String,
    pub headers: fn(RequestBuilder, Option<&str>) -> RequestBuilder,
    pub request: fn(&config::Judge, &Provider, &Prompt) -> Value,
    /// Reads the body of a success. `None` means that it is not this API's.
    pub read: fn(&Value, &Prompt) -> Option<Attempt>,
}

pub(super) struct Server {
    api: &'static Api,
    pub provider: &'static Provider,
    pub endpoint: Result<Url, url::ParseError>,
    pub key: Option<Key>,
    client: OnceCell<Client>,
}

/// Where the key is. It is read for each try, so a changed file takes effect at once.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Key {
    Variable(String),
    File(PathBuf),
}

impl Server {
    pub fn new(api: &'static Api, config: &config::Judge, workspace: &Path) -> Self {
        let endpoint = Url::parse(config.url.as_deref().unwrap_or(api.default_url)).map(|mut url| {
            url.set_path(&(api.path)(url.path().trim_end_matches('/')));
            url
        });
        let provider = endpoint.as_ref().map_or(Provider::unknown(), |url| Provider::at(url, config.kind));
        let variable = config.api_key_env.as_deref().or(provider.home.map(|(_, variable)| variable));
        let file = config.api_key_file.as_ref().map(|path| Key::File(workspace.join(path)));
        let key = file.or(variable.map(|name| Key::Variable(name.to_owned())));
        Self { api, provider, endpoint, key, client: OnceCell::new() }
    }

    pub fn preflight(&self) -> Result<(), Fault> {
        self.endpoint_and_key().map(drop)
    }

    pub async fn attempt(&self, config: &config::Judge, prompt: &Prompt) -> Result<Attempt, Fault> {
        let (url, key) = self.endpoint_and_key()?;
        let client = self.client.get_or_try_init(|| async { client_for(url) }).await?;
        let body = (self.api.request)(config, self.provider, prompt);
        let request = (self.api.headers)(client.post(url.clone()), key.as_deref()).json(&body).timeout(config.timeout);

        let who = url.authority();
        let mut attempt = match self.exchange(who, request, prompt).await {
            Ok(attempt) => attempt,
            Err(error) => broken(who, error, config.timeout),
        };
        if let (Err(fault), Some(key)) = (&mut attempt.text, key) {
            fault.cause = fault.cause.replace(&key, "[key]");
        }
        Ok(attempt)
    }

    fn endpoint_and_key(&self) -> Result<(&Url, Option<String>), Fault> {
        let url = self.endpoint.as_ref().map_err(|error| Fault::new(FailureKind::Setup, format!("bad `url`: {error}")));
        Ok((url?, self.key.as_ref().map(Key::read).transpose()?))
    }

    async fn exchange(&self, who: &str, request: RequestBuilder, prompt: &Prompt) -> reqwest::Result<Attempt> {
        let mut response = request.send().await?;
        let status = response.status();
        if status.is_redirection() {
            let fault = Fault::new(FailureKind::Setup, format!("{who} redirects elsewhere, which is never followed"));
            return Ok(fault.next_step("set the judge's `url` to the final address").into());
        }
        let Some(bytes) = http::bounded_body(&mut response, BODY_LIMIT).await? else {
            let cause = format!("{who} sent more than {} MiB", BODY_LIMIT >> 20);
            return Ok(Attempt::read(Err(Fault::new(FailureKind::Unavailable, cause)), None));
        };
        let body = serde_json::from_slice(&bytes).unwrap_or_else(|_| Value::from(String::from_utf8_lossy(&bytes)));
        if let Some(fault) = rejection_in(who, status, &body) {
            return Ok(advised(fault, response.headers()).into());
        }
        Ok((self.api.read)(&body, prompt).unwrap_or_else(|| {
            let fault = Fault::new(FailureKind::Setup, format!("{who} answered, but not as a model server does"));
            fault.next_step("check the judge's `url` and `kind`").into()
        }))
    }
}

impl Key {
    fn read(&self) -> Result<String, Fault> {
        let (place, text) = match self {
            Self::Variable(name) => (format!("the variable {name}"), std::env::var(name).unwrap_or_default()),
            Self::File(path) => {
                let unreadable = |error| format!("cannot read the key file {}: {error}", path.display());
                let text =
                    std::fs::read_to_string(path).map_err(|error| Fault::new(FailureKind::Setup, unreadable(error)));
                (path.display().to_string(), text?)
            }
        };
        let problem = match text.trim() {
            "" => format!("there is no API key in {place}"),
            key if key.bytes().all(|byte| byte.is_ascii_graphic()) => return Ok(key.to_owned()),
            _ => format!("{place} holds more than an API key"),
        };
        Err(Fault::new(FailureKind::Setup, problem).next_step("put the key there, or name another `api_key_file`"))
    }
}

/// The usual way to present a key.
pub(super) fn bearer(request: RequestBuilder, key: Option<&str>) -> RequestBuilder {
    key.into_iter().fold(request, RequestBuilder::bearer_auth)
}

fn client_for(url: &Url) -> Result<Client, Fault> {
    http::client_for(url).map_err(|error| {
        let fault = Fault::new(FailureKind::Setup, format!("cannot set up HTTP: {}", root_cause(&error)));
        fault.next_step("check that the system's CA certificates are installed")
    })
}

fn rejection_in(who: &str, status: StatusCode, body: &Value) -> Option<Fault> {
    // Gemini wraps its errors in an array.
    let body = body.get(0).unwrap_or(body);
    let error = body.get("error").filter(|error| !error.is_null());
    if status.is_success() {
        // OpenRouter has already sent its 200 when a model fails.
        return error.map(|error| rejection::classify(who, error["code"].as_u64(), error));
    }
    Some(rejection::classify(who, Some(status.as_u16().into()), error.unwrap_or(body)))
}

/// Adds what the headers say about trying again.
fn advised(mut fault: Fault, headers: &HeaderMap) -> Fault {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until = |date| (DateTime::parse_from_rfc2822(date).ok()?.to_utc() - clock::now()).to_std().ok();
    let precise = header("retry-after-ms").and_then(rejection::seconds).map(|wait| wait / 1000);
    let standard = || header("retry-after").and_then(|wait| rejection::seconds(wait).or_else(|| until(wait)));
    fault.retry_after = precise.or_else(standard).or(fault.retry_after);
    match header("x-should-retry") {
        Some("false") => fault.outlook(Outlook::Lasting),
        Some("true") if fault.kind == FailureKind::Setup => fault.outlook(Outlook::Passing),
        _ => fault,
    }
}

/// An exchange that did not finish.
fn broken(who: &str, error: reqwest::Error, timeout: Duration) -> Attempt {
    let unavailable = |cause: String| Fault::new(FailureKind::Unavailable, cause).outlook(Outlook::Passing);
    let reason = root_cause(&error);
    if error.is_connect() {
        let fault = unavailable(format!("cannot reach {who}: {reason}"));
        let fault = fault.next_step("check that the server is up and the judge's `url` is right");
        return if error.is_timeout() { fault.outlook(Outlook::TimedOut) } else { fault }.into();
    }
    let fault = match error.is_timeout() {
        true => Fault::timed_out(format!("{who} did not answer within {}", humantime::format_duration(timeout))),
        false => unavailable(format!("the connection to {who} broke: {reason}")),
    };
    Attempt::read(Err(fault), None)
}
