//! Runs git so that it never prompts, never outlasts its deadline and starts nothing in the
//! background.

use std::{ffi::OsStr, process::Output};

use tokio::process::Command;

use super::{Error, Repository, Result};
use crate::{
    model::{secrets::redact, text::excerpt},
    process,
};

/// An error quotes at most this much of what git said.
const MAX_MESSAGE_CHARS: usize = 240;

/// These would point git at another repository, as they do when we are called from a hook.
const FOREIGN_VARIABLES: [&str; 5] = [
    "GIT_DIR",
    "GIT_WORK_TREE",
    "GIT_COMMON_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
];

/// These keep git from prompting, from taking locks that it can do without, and from translating
/// what we parse.
const VARIABLES: [(&str, &str); 8] = [
    ("GIT_TERMINAL_PROMPT", "0"),
    ("GIT_ASKPASS", "false"),
    ("SSH_ASKPASS", "false"),
    ("SSH_ASKPASS_REQUIRE", "force"),
    ("GCM_INTERACTIVE", "never"),
    ("GIT_OPTIONAL_LOCKS", "0"),
    ("GIT_LITERAL_PATHSPECS", "0"),
    ("LC_ALL", "C"),
];

/// The user's settings must change neither what we parse nor what a command does besides its job.
const SETTINGS: [&str; 8] = [
    "gc.auto=0",
    "maintenance.auto=false",
    "color.ui=false",
    "log.showSignature=false",
    "log.showRoot=true",
    "log.follow=false",
    "i18n.logOutputEncoding=UTF-8",
    "submodule.recurse=false",
];

/// One call to git, as it is put together.
pub(super) struct Call<'a> {
    repository: &'a Repository,
    name: &'static str,
    command: Command,
    input: &'a [u8],
}

impl Repository {
    /// Starts to build a call. `words` are the command and its fixed options, divided by spaces.
    pub(super) fn git(&self, words: &'static str) -> Call<'_> {
        let mut command = process::command("git", &self.top);
        for variable in FOREIGN_VARIABLES {
            command.env_remove(variable);
        }
        command
            .envs(VARIABLES)
            .args(SETTINGS.iter().flat_map(|setting| ["-c", setting]))
            .args(words.split(' '));
        Call {
            repository: self,
            name: words.split(' ').next().unwrap_or(words),
            command,
            input: &[],
        }
    }
}

impl<'a> Call<'a> {
    pub fn args(mut self, arguments: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(arguments);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    /// Runs git and returns what it printed. If git fails, the error quotes it without its hints.
    pub async fn bytes(self) -> Result<Vec<u8>> {
        Ok(self.output(|output| output.status.success()).await?.stdout)
    }

    /// As [`Self::fields`], for a command that answers no with the exit status 1 and at least one
    /// field. It also returns whether the answer was yes.
    pub async fn fields_even_if_no(self) -> Result<(bool, Vec<String>)> {
        let is_answer = |output: &Output| {
            matches!(output.status.code(), Some(0 | 1)) && !output.stdout.is_empty()
        };
        let output = self.output(is_answer).await?;
        let text = String::from_utf8_lossy(&output.stdout);
        let fields = text.split_terminator('\0').map(String::from).collect();
        Ok((output.status.success(), fields))
    }

    /// Runs `git grep`, which exits with 1 if it finds nothing.
    pub async fn matches(self) -> Result<String> {
        let is_answer = |output: &Output| matches!(output.status.code(), Some(0 | 1));
        let output = self.output(is_answer).await?;
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    async fn output(self, is_answer: fn(&Output) -> bool) -> Result<Output> {
        let output = process::run(self.command, self.input, self.repository.timeout).await?;
        if is_answer(&output) {
            return Ok(output);
        }
        let stderr = String::from_utf8_lossy(&output.stderr);
        let lines: Vec<_> = stderr
            .lines()
            .filter(|line| !line.starts_with("hint:"))
            .collect();
        let message = excerpt(&redact(&lines.join(" ")), MAX_MESSAGE_CHARS);
        Err(Error::Failed {
            command: self.name.into(),
            said: message.trim_end_matches('.').into(),
        })
    }

    /// Runs git and returns what it printed, without the last line ending.
    pub async fn text(self) -> Result<String> {
        let bytes = self.bytes().await?;
        Ok(String::from_utf8_lossy(&bytes)
            .trim_end_matches('\n')
            .to_owned())
    }

    /// Runs git and returns the NUL-separated fields that it prints with `-z`.
    pub async fn fields(self) -> Result<Vec<String>> {
        let text = self.text().await?;
        Ok(text.split_terminator('\0').map(String::from).collect())
    }
}
