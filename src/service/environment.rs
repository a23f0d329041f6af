//! The variables and limits that a service has, and a way to start a command with only those.

use std::env;

/// What the daemon needs from the installing shell, to find the same programs and the same state.
pub const INHERITED: [&str; 3] = ["PATH", "AUTOPILOT_STATE_DIR", "XDG_STATE_HOME"];

/// What systemd or launchd gives to each of a user's services.
const FROM_THE_MANAGER: [&str; 9] = [
    "HOME",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "TMPDIR",
    "XDG_RUNTIME_DIR",
    "DBUS_SESSION_BUS_ADDRESS",
    "__CF_USER_TEXT_ENCODING",
];

/// The soft limit that an agent asks of launchd, whose own 256 is too few for many builds. It is
/// `OPEN_MAX`, which every version of macOS allows.
pub(super) const LAUNCHD_OPEN_FILES: u32 = 10_240;
/// systemd's soft limit. A terminal has the same, and a program that needs more may raise it.
const SYSTEMD_OPEN_FILES: u32 = 1024;

/// Wraps a command so that it has a service's limit on open files, and lacks those of our variables
/// that a service would lack. The variables that are `kept` are left alone.
pub fn as_in_a_service(command: Vec<String>, kept: impl Fn(&str) -> bool) -> Vec<String> {
    let open_files = if cfg!(target_os = "macos") {
        LAUNCHD_OPEN_FILES
    } else {
        SYSTEMD_OPEN_FILES
    };
    let script = format!(r#"ulimit -S -n {open_files} 2>/dev/null; exec /usr/bin/env "$@""#);
    let mut words = ["/bin/sh", "-c", &script, "sh"].map(String::from).to_vec();
    for name in env::vars_os().filter_map(|(name, _)| name.into_string().ok()) {
        let is_in_a_service = INHERITED.contains(&&*name) || FROM_THE_MANAGER.contains(&&*name);
        if !is_in_a_service && !kept(&name) {
            words.extend(["-u".to_owned(), name]);
        }
    }
    words.extend(command);
    words
}
