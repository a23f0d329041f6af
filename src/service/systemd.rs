//! The text of a systemd user unit. It does no I/O.

use super::Service;

pub fn unit(service: &Service) -> String {
    // Variables are expanded in arguments, but neither in the program's path nor in `Environment=`.
    let arguments = service
        .arguments()
        .into_iter()
        .map(|argument| word(&argument.replace('$', "$$")));
    let command = [word(&service.program.to_string_lossy())]
        .into_iter()
        .chain(arguments)
        .collect::<Vec<_>>()
        .join(" ");
    let setting = |(name, value): &(String, String)| {
        format!("Environment={}\n", word(&format!("{name}={value}")))
    };
    let environment: String = service.environment.iter().map(setting).collect();
    let workspace = service
        .workspace
        .to_string_lossy()
        .replace('%', "%%")
        .replace(char::is_control, " ");
    format!(
        "\
[Unit]
Description=autopilot ({workspace})

[Service]
Type=notify
ExecStart={command}
{environment}Restart=on-failure
RestartSec=10
WatchdogSec=120
# Runs outlive the daemon. Each has its own process group, and a supervisor that records how it ends.
KillMode=process
# A worker that runs out of memory must not take the daemon with it.
OOMPolicy=continue

[Install]
WantedBy=default.target
"
    )
}

/// Text that systemd reads back as one word, unchanged.
fn word(text: &str) -> String {
    let text = text.replace('%', "%%");
    if text
        .chars()
        .all(|it| it.is_ascii_alphanumeric() || "/._-:=".contains(it))
    {
        return text;
    }
    format!(
        "\"{}\"",
        text.replace('\\', r"\\")
            .replace('"', "\\\"")
            .replace('\n', r"\n")
    )
}
