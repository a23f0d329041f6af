//! Renders a systemd user unit. It does no I/O.

use super::Service;

pub fn unit(service: &Service) -> String {
    // Variables are expanded in arguments, but neither in the program's path nor in `Environment=`.
    let mut words = vec![quoted(&service.program.to_string_lossy())];
    for argument in service.arguments() {
        words.push(quoted(&argument.replace('$', "$$")));
    }
    let command = words.join(" ");
    let setting = |(name, value): &(String, String)| {
        format!("Environment={}\n", quoted(&format!("{name}={value}")))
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

/// Quotes text so that systemd reads it back as one word, unchanged.
fn quoted(text: &str) -> String {
    let text = text.replace('%', "%%");
    let is_safe =
        |character: char| character.is_ascii_alphanumeric() || "/._-:=".contains(character);
    if text.chars().all(is_safe) {
        return text;
    }
    let escaped = text
        .replace('\\', r"\\")
        .replace('"', "\\\"")
        .replace('\n', r"\n");
    format!("\"{escaped}\"")
}
