//! Makes one HTTP request to a model server, with the right address, key and limits.

use std::{
    path::{Path, PathBuf},
    time::Duration,
};

use reqwest::{Client, RequestBuilder};
use serde_json::Value;
use tokio::sync::OnceCell;
use url::Url;

use super::{
    attempt::Attempt,
    failure::{AttemptFailure, CallFailureKind, RetryAdvice},
    provider::Provider,
    rejection,
};
use crate::{
    config::{self, Secret},
    http::{self, HttpResponse, root_cause},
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
    pub endpoint: Url,
    pub key: Option<Secret>,
    workspace: PathBuf,
    client: OnceCell<Client>,
}

impl Server {
    pub fn new(api: &'static Api, config: &config::Judge, workspace: &Path) -> Self {
        let usual = || Url::parse(api.default_url).expect("the address is a valid constant");
        let mut endpoint = config.url.clone().unwrap_or_else(usual);
        endpoint.set_path(&(api.path)(endpoint.path().trim_end_matches('/')));
        let provider = Provider::at(&endpoint, config.kind);
        let key = config.api_key().or(provider
            .home
            .map(|(_, variable)| Secret::in_variable("api_key", variable)));
        Self {
            api,
            provider,
            endpoint,
            key,
            workspace: workspace.to_owned(),
            client: OnceCell::new(),
        }
    }

    pub fn read_key(&self) -> Result<Option<String>, AttemptFailure> {
        let key = self
            .key
            .as_ref()
            .map(|key| key.read(&self.workspace))
            .transpose();
        key.map_err(|problem| AttemptFailure::new(CallFailureKind::Setup, problem).next_step(""))
    }

    pub async fn attempt(
        &self,
        config: &config::Judge,
        prompt: &Prompt,
    ) -> Result<Attempt, AttemptFailure> {
        let url = &self.endpoint;
        let key = self.read_key()?;
        let client = self
            .client
            .get_or_try_init(|| async { client_for(url) })
            .await?;
        let body = (self.api.request)(config, self.provider, prompt);
        let request = (self.api.headers)(client.post(url.clone()), key.as_deref())
            .json(&body)
            .timeout(config.timeout);

        let mut attempt = match http::send(request, BODY_LIMIT).await {
            Ok(reply) => self.read(&reply, prompt),
            Err(error) => unfinished_request(url.authority(), error, config.timeout),
        };
        if let (Err(failure), Some(key)) = (&mut attempt.text, key) {
            failure.cause = failure.cause.replace(&key, "[key]");
        }
        Ok(attempt)
    }

    fn read(&self, reply: &HttpResponse, prompt: &Prompt) -> Attempt {
        let host = self.endpoint.authority();
        if reply.status.is_redirection() {
            let failure = AttemptFailure::new(
                CallFailureKind::Setup,
                format!("{host} redirects elsewhere, which is never followed"),
            );
            return failure
                .next_step("set the judge's `url` to the final address")
                .into();
        }
        let Some(body) = &reply.body else {
            let cause = format!("{host} sent more than {} MiB", BODY_LIMIT >> 20);
            return Attempt::read(
                Err(AttemptFailure::new(CallFailureKind::Unavailable, cause)),
                None,
            );
        };
        if let Some(failure) = rejection::in_reply(host, reply) {
            return failure.into();
        }
        (self.api.read)(body, prompt).unwrap_or_else(|| {
            let failure = AttemptFailure::new(
                CallFailureKind::Setup,
                format!("{host} answered, but not as a model server does"),
            );
            failure
                .next_step("check the judge's `url` and `kind`")
                .into()
        })
    }
}

fn client_for(url: &Url) -> Result<Client, AttemptFailure> {
    http::client_for(url).map_err(|error| {
        let failure = AttemptFailure::new(
            CallFailureKind::Setup,
            format!("cannot set up HTTP: {}", root_cause(&error)),
        );
        failure.next_step("check that the system's CA certificates are installed")
    })
}

/// Describes a request that got no whole response.
fn unfinished_request(host: &str, error: reqwest::Error, timeout: Duration) -> Attempt {
    let unavailable = |cause: String| {
        AttemptFailure::new(CallFailureKind::Unavailable, cause).retry_advice(RetryAdvice::Passing)
    };
    let reason = root_cause(&error);
    if error.is_connect() {
        let failure = unavailable(format!("cannot reach {host}: {reason}"));
        let failure =
            failure.next_step("check that the server is up and the judge's `url` is right");
        if error.is_timeout() {
            return failure.retry_advice(RetryAdvice::TimedOut).into();
        }
        return failure.into();
    }
    let failure = if error.is_timeout() {
        let timeout = humantime::format_duration(timeout);
        AttemptFailure::timed_out(format!("{host} did not answer within {timeout}"))
    } else {
        unavailable(format!("the connection to {host} broke: {reason}"))
    };
    Attempt::read(Err(failure), None)
}
