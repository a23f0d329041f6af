//! A stand-in for the pull requests of GitHub's REST API, on loopback, for the real `gh`.
//!
//! `gh` speaks plain HTTP to the one host [`HOST`], and is given this server as its proxy.

use std::{
    collections::BTreeMap,
    process::Command,
    sync::{Arc, Mutex},
};

use axum::{
    Json, Router,
    extract::Query,
    http::{HeaderMap, Method, StatusCode, Uri},
};
use serde_json::{Value, json};

pub const HOST: &str = "github.localhost";
pub const TOKEN: &str = "made-up-token";
const PULLS: &str = "/repos/acme/shop/pulls";

type Filter = BTreeMap<String, String>;

#[derive(Default)]
struct State {
    pulls: Vec<Value>,
    /// Why it finds every new pull request invalid.
    objection: Option<&'static str>,
}

pub struct GitHub {
    address: String,
    state: Arc<Mutex<State>>,
    _server: tokio::sync::oneshot::Sender<()>,
}

impl GitHub {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let answer = async move |method: Method, uri: Uri, headers: HeaderMap, body: String| {
            let login = headers.get("authorization");
            if !login.is_some_and(|login| login.as_bytes().ends_with(TOKEN.as_bytes())) {
                let refusal = json!({"message": "Bad credentials"});
                return (StatusCode::UNAUTHORIZED, Json(refusal));
            }
            let body = serde_json::from_str(&body).unwrap_or_default();
            let (status, answer) = shared.lock().unwrap().answer(&method, &uri, &body);
            (status, Json(answer))
        };
        let (address, server) = super::serve(Router::new().fallback(answer));
        Self {
            address,
            state,
            _server: server,
        }
    }

    /// Has each `gh` that a command starts talk to this server alone.
    pub fn direct(&self, command: &mut Command) {
        command.env("HTTP_PROXY", &self.address);
        command.env("HTTPS_PROXY", &self.address);
        command.env("GH_TELEMETRY", "false");
    }

    pub fn pulls(&self) -> Vec<Value> {
        self.state.lock().unwrap().pulls.clone()
    }

    pub fn close(&self, number: usize) {
        self.state.lock().unwrap().pulls[number - 1]["state"] = "closed".into();
    }

    pub fn object(&self, objection: &'static str) {
        self.state.lock().unwrap().objection = Some(objection);
    }
}

impl State {
    fn answer(&mut self, method: &Method, uri: &Uri, body: &Value) -> (StatusCode, Value) {
        match (method.as_str(), uri.path().strip_prefix(PULLS)) {
            ("GET", Some("")) => {
                let Query(filter) = Query::<Filter>::try_from_uri(uri).unwrap();
                let matches = |pull: &&Value| {
                    pull["state"] == filter["state"]
                        && pull["head"]["label"] == filter["head"]
                        && pull["base"]["ref"] == filter["base"]
                };
                let found = self.pulls.iter().filter(matches);
                (StatusCode::OK, found.cloned().collect())
            }
            ("POST", Some("")) => self.open(body),
            ("PATCH", Some(number)) => {
                let pull = &mut self.pulls[number[1..].parse::<usize>().unwrap() - 1];
                for field in ["title", "body"] {
                    pull[field] = body[field].clone();
                }
                (StatusCode::OK, pull.clone())
            }
            _ => (StatusCode::NOT_FOUND, json!({"message": "Not Found"})),
        }
    }

    fn open(&mut self, body: &Value) -> (StatusCode, Value) {
        let head = body["head"].as_str().unwrap();
        let is_same = |pull: &Value| pull["state"] == "open" && pull["head"]["ref"] == head;
        let exists = self.pulls.iter().any(is_same);
        let duplicate = exists.then_some("A pull request already exists");
        if let Some(message) = self.objection.or(duplicate) {
            let errors = json!([{"resource": "PullRequest", "code": "custom", "message": message}]);
            let refusal = json!({"message": "Validation Failed", "errors": errors});
            return (StatusCode::UNPROCESSABLE_ENTITY, refusal);
        }
        let number = self.pulls.len() + 1;
        let pull = json!({
            "number": number,
            "html_url": format!("http://{HOST}/acme/shop/pull/{number}"),
            "state": "open",
            "title": body["title"],
            "body": body["body"],
            "head": {"ref": head, "label": format!("acme:{head}")},
            "base": {"ref": body["base"]},
        });
        self.pulls.push(pull.clone());
        (StatusCode::CREATED, pull)
    }
}
