//! Renders a launchd agent's property list. It does no I/O.

use std::path::Path;

use super::{Service, environment::LAUNCHD_OPEN_FILES};

pub fn agent(service: &Service, log: &Path) -> String {
    // Nothing rotates launchd's log, so with `--quiet` the daemon writes only to its own, which is
    // bounded.
    let command = [
        vec![service.program.to_string_lossy().into_owned()],
        service.arguments(),
        vec!["--quiet".into()],
    ];
    let command: String = command
        .iter()
        .flatten()
        .map(|word| format!("    <string>{}</string>\n", escaped(word)))
        .collect();
    let setting = |(name, value): &(String, String)| {
        format!(
            "    <key>{}</key><string>{}</string>\n",
            escaped(name),
            escaped(value)
        )
    };
    let environment: String = service.environment.iter().map(setting).collect();
    let label = service.name();
    let log = escaped(&log.to_string_lossy());
    format!(
        r#"<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE plist PUBLIC "-//Apple//DTD PLIST 1.0//EN" "http://www.apple.com/DTDs/PropertyList-1.0.dtd">
<plist version="1.0">
<dict>
  <key>Label</key><string>{label}</string>
  <key>ProgramArguments</key>
  <array>
{command}  </array>
  <key>EnvironmentVariables</key>
  <dict>
{environment}  </dict>
  <key>RunAtLoad</key><true/>
  <key>KeepAlive</key><dict><key>SuccessfulExit</key><false/></dict>
  <!-- Otherwise the processor and disk are throttled, for the runs too. -->
  <key>ProcessType</key><string>Interactive</string>
  <key>SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>{LAUNCHD_OPEN_FILES}</integer></dict>
  <!-- Runs outlive the daemon. -->
  <key>AbandonProcessGroup</key><true/>
  <key>StandardOutPath</key><string>{log}</string>
  <key>StandardErrorPath</key><string>{log}</string>
</dict>
</plist>
"#
    )
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('>', "&gt;")
}
