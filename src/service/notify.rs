//! Tells systemd the daemon's state. Under any other manager, or none, these functions do nothing.

use std::time::Duration;

use sd_notify::NotifyState;

pub fn ready() {
    send(NotifyState::Ready);
}

pub fn stopping() {
    send(NotifyState::Stopping);
}

/// Feeds the watchdog. Call it from the daemon's own loop, so that a stuck loop is restarted.
pub fn alive() {
    send(NotifyState::Watchdog);
}

/// How often to call [`alive`], which is half of the watchdog's limit. It is `None` without a
/// watchdog.
pub fn watchdog_interval() -> Option<Duration> {
    sd_notify::watchdog_enabled().map(|limit| limit / 2)
}

fn send(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot reach systemd: {error}");
    }
}
