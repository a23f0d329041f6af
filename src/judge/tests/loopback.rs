//! An HTTP server that gives prepared replies and keeps what it was sent.

use std::sync::{Arc, Mutex};

use axum::{
    body::Body,
    http::{HeaderMap, Response, Uri},
};
use serde_json::Value;
use tokio::net::TcpListener;

use super::{Judge, judge};

pub const KEY: &str = "sk-planted-4f9a";

pub struct Loopback {
    pub url: String,
    requests: Arc<Mutex<Vec<Request>>>,
    key_file: tempfile::NamedTempFile,
}

#[derive(Clone)]
pub struct Request {
    pub path: String,
    pub headers: HeaderMap,
    pub body: Value,
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl ToString) -> Response<String> {
    let builder = Response::builder().status(status);
    headers
        .iter()
        .fold(builder, |builder, &(name, value)| {
            builder.header(name, value)
        })
        .body(body.to_string())
        .unwrap()
}

impl Loopback {
    /// Gives the replies in order. Any further request hangs.
    pub async fn start(replies: impl Into<Vec<Response<String>>>) -> Self {
        let replies = Arc::new(replies.into());
        let requests = Arc::<Mutex<Vec<Request>>>::default();
        let seen = requests.clone();
        let answer = move |uri: Uri, headers: HeaderMap, body: String| {
            let mut seen = seen.lock().unwrap();
            let reply = replies.get(seen.len()).cloned();
            seen.push(Request {
                path: uri.to_string(),
                headers,
                body: serde_json::from_str(&body).unwrap_or_default(),
            });
            async move {
                match reply {
                    Some(reply) => reply.map(Body::from),
                    None => std::future::pending().await,
                }
            }
        };
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        let url = format!("http://{}", listener.local_addr().unwrap());
        tokio::spawn(axum::serve(listener, axum::Router::new().fallback(answer)).into_future());

        let key_file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&key_file, format!("{KEY}\n")).unwrap();
        Self {
            url,
            requests,
            key_file,
        }
    }

    /// A judge at this server, with [`KEY`] and any more settings.
    pub fn judge(&self, kind: &str, more: &str) -> Judge {
        let key_file = self.key_file.path().display();
        judge(&format!(
            "kind = '{kind}'; model = 'm'; url = '{}'; api_key_file = '{key_file}'; {more}",
            self.url
        ))
    }

    pub fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}
