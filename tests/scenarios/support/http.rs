//! A blocking client for the servers that tests start.

use reqwest::{Method, RequestBuilder, header::HeaderMap, redirect::Policy};
use serde_json::Value;

use super::Workspace;

pub struct Http {
    /// The URL that paths are appended to, with no slash at its end.
    pub base: String,
    pub token: String,
    client: reqwest::Client,
    runtime: tokio::runtime::Runtime,
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    /// Parses the body of a response that must have the status 200.
    #[track_caller]
    pub fn json(&self) -> Value {
        assert_eq!(self.status, 200, "{}", self.body);
        serde_json::from_str(&self.body).unwrap()
    }
}

impl Http {
    pub fn new(base: &str, token: &str) -> Self {
        let client = reqwest::Client::builder()
            .no_proxy()
            .redirect(Policy::none())
            .build()
            .unwrap();
        let runtime = super::runtime();
        Self {
            base: base.into(),
            token: token.into(),
            client,
            runtime,
        }
    }

    /// A client for the console of the workspace's running daemon.
    pub fn console(workspace: &Workspace) -> Self {
        let sign_in = workspace.json(&["console"]);
        assert_eq!(sign_in["problem"], Value::Null);
        let (base, token) = sign_in["url"]
            .as_str()
            .unwrap()
            .split_once("/?token=")
            .unwrap();
        Self::new(base, token)
    }

    /// A request without the token.
    pub fn bare(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.base))
    }

    /// A request that carries the token.
    pub fn signed(&self, method: Method, path: &str) -> RequestBuilder {
        self.bare(method, path).bearer_auth(&self.token)
    }

    pub fn try_send(&self, request: RequestBuilder) -> reqwest::Result<Answer> {
        self.runtime.block_on(async {
            let response = request.send().await?;
            let status = response.status().as_u16();
            let headers = response.headers().clone();
            Ok(Answer {
                status,
                headers,
                body: response.text().await?,
            })
        })
    }

    pub fn send(&self, request: RequestBuilder) -> Answer {
        self.try_send(request).unwrap()
    }

    pub fn get(&self, path: &str) -> Answer {
        self.send(self.signed(Method::GET, path))
    }

    pub fn post(&self, path: &str, body: Value) -> Answer {
        self.send(self.signed(Method::POST, path).json(&body))
    }
}
