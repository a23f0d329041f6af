//! How often a service may be sent to.

use chrono::TimeDelta;

use crate::model::{Backoff, ChannelState, Time};

/// The least time between two messages. Every service takes one a second.
const GAP: TimeDelta = TimeDelta::seconds(1);
/// How many messages may follow one another at that rate.
const BURST: i32 = 10;

/// Counts one try against the channel's allowance, which regains a message with each `refill`.
pub(super) fn spend(channel_state: &mut ChannelState, refill: TimeDelta, now: Time) {
    channel_state.refilled_at = channel_state.refilled_at.max(now) + refill;
    channel_state.not_before = (now + GAP).max(channel_state.refilled_at - refill * (BURST - 1));
}

/// How long to wait after this many failures in a row: from two seconds to about a quarter of an
/// hour.
pub(super) fn backoff(failures: u32) -> TimeDelta {
    Backoff::doubling(TimeDelta::seconds(1), TimeDelta::seconds(1024)).delay(failures)
}
