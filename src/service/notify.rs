//! Tells systemd how the daemon is. Under any other manager, or none, these do nothing.

use std::time::Duration;

use sd_notify::NotifyState;

pub fn ready() {
    tell(NotifyState::Ready);
}

pub fn stopping() {
    tell(NotifyState::Stopping);
}

/// Call it from the daemon's own loop, so that a stuck loop is restarted.
pub fn alive() {
    tell(NotifyState::Watchdog);
}

/// How often to call [`alive`]: half of the watchdog's limit. Absent if no watchdog is set.
pub fn watchdog_interval() -> Option<Duration> {
    sd_notify::watchdog_enabled().map(|limit| limit / 2)
}

fn tell(state: NotifyState) {
    if let Err(error) = sd_notify::notify(&[state]) {
        tracing::warn!("cannot reach systemd: {error}");
    }
}
