//! A scripted model on loopback, behind the API of each agent's provider.

use std::sync::{Arc, Mutex};

use axum::{
    Router,
    body::Body,
    extract::DefaultBodyLimit,
    http::{Response, Uri},
};
use serde_json::{Value, json};

use super::{
    call::{Api, Call},
    reply::{Reply, Usage},
    streams::events,
};
use crate::scenarios::{serve, wait_until};

type Script = Box<dyn FnMut(&Call) -> Reply + Send>;

pub struct Model {
    pub url: String,
    state: Arc<Mutex<State>>,
    _server: tokio::sync::oneshot::Sender<()>,
}

struct State {
    script: Script,
    usage: Usage,
    calls: Vec<Call>,
}

impl Model {
    pub fn new(script: impl FnMut(&Call) -> Reply + Send + 'static) -> Self {
        let state = Arc::new(Mutex::new(State {
            script: Box::new(script),
            usage: Usage {
                input: 1000,
                output: 100,
            },
            calls: Vec::new(),
        }));
        let shared = state.clone();
        let answer = async move |uri: Uri, body: String| {
            let response = shared.lock().unwrap().answer(uri.path(), &body);
            match response {
                Some(response) => response,
                None => std::future::pending().await,
            }
        };
        let routes = Router::new().fallback(answer);
        let (url, server) = serve(routes.layer(DefaultBodyLimit::disable()));
        Self {
            url,
            state,
            _server: server,
        }
    }

    pub fn set_usage(&self, usage: Usage) {
        self.state.lock().unwrap().usage = usage;
    }

    /// The calls so far, oldest first.
    pub fn calls(&self) -> Vec<Call> {
        self.state.lock().unwrap().calls.clone()
    }

    /// Waits for a call that comes after this many uses of tools.
    pub fn wait_for_step(&self, uses: usize) {
        wait_until(&format!("the agent has used {uses} tools"), || {
            self.calls().iter().any(|call| call.results.len() == uses)
        });
    }

    /// What each tool told the model in the last session that used any.
    pub fn last_results(&self) -> Vec<String> {
        let mut results = self.calls().into_iter().map(|call| call.results);
        results.rfind(|told| !told.is_empty()).unwrap_or_default()
    }
}

impl State {
    /// The response to a request, or none if it is to hang.
    fn answer(&mut self, path: &str, body: &str) -> Option<Response<Body>> {
        let (Some(api), Ok(body)) = (Api::of_path(path), serde_json::from_str(body)) else {
            return Some(json_response(404, &json!({})));
        };
        let call = Call::new(api, body);
        let reply = (self.script)(&call);
        let response = self.response(&call, reply);
        self.calls.push(call);
        response
    }

    fn response(&self, call: &Call, reply: Reply) -> Option<Response<Body>> {
        let (headers, mut response) = match reply {
            Reply::Hang => return None,
            Reply::WithHeaders(headers, reply) => (headers, self.response(call, *reply)?),
            Reply::Error(status, headers, body) => (headers, json_response(status, &body)),
            reply => {
                let events = events(call, &reply, self.calls.len(), self.usage);
                (Vec::new(), event_response(&events))
            }
        };
        for (name, value) in headers {
            response.headers_mut().insert(name, value.parse().unwrap());
        }
        Some(response)
    }
}

fn json_response(status: u16, body: &Value) -> Response<Body> {
    let response = Response::builder().status(status);
    let response = response.header("content-type", "application/json");
    response.body(body.to_string().into()).unwrap()
}

fn event_response(events: &[Value]) -> Response<Body> {
    let frame = |event: &Value| match event["type"].as_str() {
        Some(kind) => format!("event: {kind}\ndata: {event}\n\n"),
        None => format!("data: {event}\n\n"),
    };
    let body: String = events.iter().map(frame).collect();
    let response = Response::builder().header("content-type", "text/event-stream");
    response.body(body.into()).unwrap()
}
