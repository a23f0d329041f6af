//! What the scripted model answers, and scripts that are the same for every agent.

use serde_json::{Value, json};

use super::call::{Api, Call};

#[derive(Clone, Debug)]
pub enum Reply {
    /// Text, which ends the turn.
    Say(String),
    /// A call of one of the agent's tools, by its name and input.
    Use(String, Value),
    /// A refusal, in the way of Anthropic's API.
    Refuse,
    /// These server-sent events as they are.
    Events(Vec<Value>),
    /// An HTTP status, with its headers and its JSON body.
    Error(u16, Vec<(&'static str, String)>, Value),
    /// Another reply, with these headers added.
    WithHeaders(Vec<(&'static str, String)>, Box<Reply>),
    /// Keeps the connection open, and never answers.
    Hang,
}

/// The tokens that the model reports for each call.
#[derive(Clone, Copy, Debug)]
pub struct Usage {
    pub input: u64,
    pub output: u64,
}

/// One step of a script. In its text, `{run}` stands for the run's folder and `{cwd}` for the
/// agent's working folder.
#[derive(Clone, Debug)]
pub enum Step {
    /// Runs a command with the agent's shell tool.
    Shell(String),
    /// Reads a file, as some agents must before they may replace it.
    Read(String),
    /// Writes a whole file with the agent's file tool.
    Write {
        path: String,
        text: String,
    },
    Reply(Reply),
}

pub fn shell(command: &str) -> Step {
    Step::Shell(command.into())
}

pub fn read(path: &str) -> Step {
    Step::Read(path.into())
}

pub fn write(path: &str, text: &str) -> Step {
    Step::Write {
        path: path.into(),
        text: text.into(),
    }
}

/// Writes the run's result file.
pub fn report(result: &Value) -> Step {
    write("{run}/result.json", &result.to_string())
}

/// Reports that the work is done, or that a review has found nothing.
pub fn done() -> Step {
    report(&json!({"outcome": "done", "summary": "Scripted.", "findings": []}))
}

impl Call {
    /// The next of `steps`, or a last message when they have all been taken.
    pub fn play(&self, steps: &[Step]) -> Reply {
        let fill = |text: &str| {
            text.replace("{run}", self.run_folder().unwrap_or("/not-told"))
                .replace("{cwd}", self.working_folder().unwrap_or("."))
        };
        // An agent also makes calls with no tools, as for the session's title.
        let step = steps.get(self.results.len());
        match step.filter(|_| !self.tools.is_empty()) {
            None => Reply::Say("Finished.".into()),
            Some(Step::Shell(command)) => self.api.run_command(&fill(command)),
            Some(Step::Read(path)) => self.api.read_file(&fill(path)),
            Some(Step::Write { path, text }) => self.api.write_file(&fill(path), &fill(text)),
            Some(Step::Reply(reply)) => reply.clone(),
        }
    }
}

impl Api {
    fn run_command(self, command: &str) -> Reply {
        let input = json!({"command": command, "description": "A scripted command"});
        match self {
            Self::Messages => Reply::Use("Bash".into(), input),
            Self::Chat => Reply::Use("bash".into(), input),
            Self::Gemini => Reply::Use("run_shell_command".into(), input),
            // Codex would hand a command back unfinished after ten seconds.
            Self::Responses => {
                let input = json!({"cmd": command, "yield_time_ms": 120_000});
                codex_script("exec_command", &input)
            }
        }
    }

    fn read_file(self, path: &str) -> Reply {
        match self {
            Self::Messages => Reply::Use("Read".into(), json!({"file_path": path})),
            Self::Chat => Reply::Use("read".into(), json!({"filePath": path})),
            Self::Gemini => Reply::Use("read_file".into(), json!({"file_path": path})),
            Self::Responses => self.run_command(&format!("cat '{path}'")),
        }
    }

    fn write_file(self, path: &str, text: &str) -> Reply {
        match self {
            Self::Messages => {
                Reply::Use("Write".into(), json!({"file_path": path, "content": text}))
            }
            Self::Chat => Reply::Use("write".into(), json!({"filePath": path, "content": text})),
            Self::Gemini => Reply::Use(
                "write_file".into(),
                json!({"file_path": path, "content": text}),
            ),
            Self::Responses => {
                let lines: String = text.lines().map(|line| format!("+{line}\n")).collect();
                let patch = format!("*** Begin Patch\n*** Add File: {path}\n{lines}*** End Patch");
                codex_script("apply_patch", &patch.into())
            }
        }
    }
}

/// Codex's model reaches its tools through JavaScript.
fn codex_script(tool: &str, input: &Value) -> Reply {
    let script =
        format!("// @exec: {{\"yield_time_ms\": 120000}}\ntext(await tools.{tool}({input}))");
    Reply::Use("exec".into(), script.into())
}
