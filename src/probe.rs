//! Asks a probe whether its description is true. It does not know what rests on the answer.

use std::path::Path;

use crate::{
    config::Probe,
    model::{Digest, error_line::error_line, secrets::redact, text::excerpt},
    process,
};

/// Names what a probe asks, so that an answer to another question is never taken for its own.
pub fn digest(probe: &Probe) -> Digest {
    let words = probe.command.get_ref().words();
    Digest::of(words.iter().chain([&probe.description]))
}

/// Exit 0 is yes and 1 is no. Anything else is not an answer.
pub async fn ask(probe: &Probe, workspace: &Path) -> Result<bool, String> {
    #[cfg(test)]
    if let Some(answer) = crate::fakes::with(|fakes| fakes.ask_probe()) {
        return answer.await;
    }
    let line = probe.command.get_ref();
    let mut command = process::command(line.program(), workspace);
    command.args(line.arguments());
    let output = process::run(command, b"", probe.timeout)
        .await
        .map_err(|error| error.to_string())?;
    match output.status.code() {
        Some(0) => Ok(true),
        Some(1) => Ok(false),
        _ => {
            let stderr = String::from_utf8_lossy(&output.stderr);
            let error = error_line(&redact(&stderr)).unwrap_or_default();
            let cause = format!("it ended with {} {error}", output.status);
            Err(excerpt(&cause, 200))
        }
    }
}
