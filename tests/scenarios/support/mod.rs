//! What the scenarios and the benchmarks share: a scratch workspace, stand-ins for other programs
//! and services, and ways to wait and to assert.

pub mod agent;
mod background;
pub mod browser;
pub mod chat;
pub mod code_reader;
pub mod fleet;
pub mod git;
pub mod github;
pub mod http;
pub mod judge;
pub mod terminal;
mod workspace;

use std::{
    fs,
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use serde_json::Value;

pub use self::{background::Background, workspace::Workspace};

/// How long a test waits for a condition. Only a test that is failing waits this long.
const WAIT_TIMEOUT: Duration = Duration::from_secs(45);

/// Config that has tasks start at once, with no judge.
pub const NO_JUDGE: &str = "[gate]\nwithout_judge = 'dispatch'\nsettle = '0s'\n";

/// A worker's script that runs until the test calls [`Workspace::release`].
pub const UNTIL_RELEASED: &str = "until [ -e released ]; do echo working; sleep 0.05; done";

/// The config of a local node whose worker records its start and its prompt, then runs `script`.
pub fn node(slots: usize, script: &str) -> String {
    let script = format!(
        "cat >\"$HOME/$AUTOPILOT_RUN_ID.prompt\"; \
         echo $AUTOPILOT_TASK_ID >>\"$HOME/started\"; {script}"
    );
    format!(
        "[[node]]\nname = 'here'\nslots = {slots}\ncommand = ['sh', '-c', {}]\n",
        toml::Value::from(script)
    )
}

/// The paths in a folder, or none if the folder can't be read.
pub fn entries(folder: &Path) -> Vec<PathBuf> {
    let Ok(entries) = fs::read_dir(folder) else {
        return Vec::new();
    };
    entries.flatten().map(|entry| entry.path()).collect()
}

/// A runtime that lets a blocking test call asynchronous code.
pub fn runtime() -> tokio::runtime::Runtime {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
}

/// Serves `routes` on a loopback port until the returned sender is dropped. Also returns the URL.
pub fn serve(routes: axum::Router) -> (String, tokio::sync::oneshot::Sender<()>) {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let address = format!("http://{}", listener.local_addr().unwrap());
    let (stop, stopped) = tokio::sync::oneshot::channel();
    std::thread::spawn(move || {
        runtime().block_on(async {
            let listener = tokio::net::TcpListener::from_std(listener).unwrap();
            tokio::select! {
                _ = axum::serve(listener, routes) => {}
                _ = stopped => {}
            }
        });
    });
    (address, stop)
}

/// The size of a test, which an environment variable may raise.
pub fn size(variable: &str, default: usize) -> usize {
    std::env::var(variable).map_or(default, |size| size.parse().unwrap())
}

/// Polls a condition until it holds. `what` describes it in the panic if it never does.
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let began = Instant::now();
    while !holds() {
        assert!(
            began.elapsed() < WAIT_TIMEOUT,
            "gave up waiting until {what}"
        );
        std::thread::sleep(Duration::from_millis(20));
    }
}

/// The named fields of each object in a list, joined by spaces.
pub fn column(list: &Value, fields: &[&str]) -> Vec<String> {
    let cell = |value: &Value| match value {
        Value::String(text) => text.clone(),
        other => other.to_string(),
    };
    let row = |object: &Value| {
        let cells: Vec<_> = fields.iter().map(|&field| cell(&object[field])).collect();
        cells.join(" ")
    };
    list.as_array().unwrap().iter().map(row).collect()
}

#[track_caller]
pub fn assert_has(text: impl AsRef<str>, words: &str) {
    assert!(
        text.as_ref().contains(words),
        "{words:?} is not in:\n{}",
        text.as_ref()
    );
}
