//! Finds, opens and updates pull requests through `gh`, which holds the user's login.
//!
//! It calls `gh api`, since that takes all text on standard input and guesses nothing from the
//! checkout. `gh pr create` takes its title as an argument, and may choose another remote.

mod address;

use std::{path::Path, process::Output, time::Duration};

use serde::{Deserialize, Serialize, de::DeserializeOwned};
use serde_json::{Value, json};

use self::address::Address;
use crate::{
    model::{secrets::redact, text::excerpt},
    process,
};

const TIMEOUT: Duration = Duration::from_secs(60);
/// `gh help exit-codes` gives this for a command that needs a login.
const EXIT_LOGGED_OUT: i32 = 4;
const MAX_MESSAGE_CHARS: usize = 300;

const VARIABLES: [(&str, &str); 3] = [
    ("GH_PROMPT_DISABLED", "1"),
    ("GH_NO_UPDATE_NOTIFIER", "1"),
    ("NO_COLOR", "1"),
];
/// These would add colours or a trace to what we parse.
const UNWANTED_VARIABLES: [&str; 4] = ["GH_FORCE_TTY", "CLICOLOR_FORCE", "GH_DEBUG", "DEBUG"];

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("its address names no repository on a GitHub server")]
    NotOnGitHub,
    #[error("`gh` is not installed")]
    NotInstalled,
    #[error("`gh` is not logged in to {host}")]
    LoggedOut { host: String },
    #[error("`gh` failed: {0}")]
    Failed(String),
    #[error(transparent)]
    Process(process::Error),
}

pub type Result<T> = std::result::Result<T, Error>;

/// A repository on github.com or on an Enterprise server.
pub struct Repository(Address);

#[derive(Debug, Deserialize)]
pub struct PullRequest {
    pub number: u64,
    #[serde(rename = "html_url")]
    pub url: String,
    head: Head,
}

#[derive(Debug, Deserialize)]
struct Head {
    #[serde(rename = "ref")]
    branch: String,
}

#[derive(Debug, Serialize)]
pub struct Description {
    pub title: String,
    pub body: String,
}

impl Repository {
    /// The repository that a git remote's address names.
    pub async fn at(remote_url: &str) -> Result<Self> {
        let address = Address::parse(remote_url).ok_or(Error::NotOnGitHub)?;
        Ok(Self(address.without_ssh_alias().await))
    }

    /// The open pull request from one of its branches to another, if there is one.
    pub async fn find_pull_request(&self, head: &str, base: &str) -> Result<Option<PullRequest>> {
        let query = url::form_urlencoded::Serializer::new(String::new())
            .append_pair("state", "open")
            .append_pair("head", &format!("{}:{head}", self.0.owner))
            .append_pair("base", base)
            .finish();
        let open: Vec<PullRequest> = self.call("GET", &format!("pulls?{query}"), None).await?;
        // Someone else's pull request must never be written over, whatever the filter lets through.
        Ok(open.into_iter().find(|found| found.head.branch == head))
    }

    pub async fn open_pull_request(
        &self,
        head: &str,
        base: &str,
        Description { title, body }: &Description,
    ) -> Result<PullRequest> {
        let fields = json!({"head": head, "base": base, "title": title, "body": body});
        self.call("POST", "pulls", Some(fields)).await
    }

    pub async fn update_pull_request(
        &self,
        number: u64,
        description: &Description,
    ) -> Result<PullRequest> {
        let path = format!("pulls/{number}");
        self.call("PATCH", &path, Some(json!(description))).await
    }

    async fn call<T: DeserializeOwned>(
        &self,
        method: &str,
        path: &str,
        body: Option<Value>,
    ) -> Result<T> {
        let Address {
            host, owner, name, ..
        } = &self.0;
        let mut command = process::command("gh", Path::new("/"));
        command.envs(VARIABLES);
        for variable in UNWANTED_VARIABLES {
            command.env_remove(variable);
        }
        command.args(["api", "--hostname", host, "--method", method]);
        command.arg(format!("repos/{owner}/{name}/{path}"));
        if body.is_some() {
            command.args(["--input", "-"]);
        }
        let input = body.map(|body| body.to_string()).unwrap_or_default();
        let output = match process::run(command, input.as_bytes(), TIMEOUT).await {
            Ok(output) => output,
            Err(process::Error::NotFound(_)) => return Err(Error::NotInstalled),
            Err(error) => return Err(Error::Process(error)),
        };
        if !output.status.success() {
            return Err(failure(host, &output));
        }
        serde_json::from_slice(&output.stdout)
            .map_err(|error| Error::Failed(format!("its answer can't be read: {error}")))
    }
}

fn failure(host: &str, output: &Output) -> Error {
    let mut said = String::from_utf8_lossy(&output.stderr).into_owned();
    if output.status.code() == Some(EXIT_LOGGED_OUT) || said.contains("HTTP 401") {
        return Error::LoggedOut { host: host.into() };
    }
    // Of a request that is not valid, only the answer's body says why.
    let answer: Value = serde_json::from_slice(&output.stdout).unwrap_or_default();
    let errors = answer["errors"].as_array().into_iter().flatten();
    for message in errors.filter_map(|error| error["message"].as_str()) {
        said = format!("{said} {message}");
    }
    let said = redact(said.trim_start_matches("gh: "));
    Error::Failed(excerpt(&said, MAX_MESSAGE_CHARS))
}
