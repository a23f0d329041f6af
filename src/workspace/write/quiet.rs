//! Works out how long a file must still be left alone before its length may change. It does no I/O.

use std::time::{Duration, Instant};

use crate::workspace::stamp::Identity;

/// How long a file must go unwritten to count as quiet. This is longer than an editor takes to
/// save, and shorter than a person notices.
const QUIET: Duration = Duration::from_millis(150);

/// Appends that we see further apart than this are separate saves, not one stream.
const STREAM_GAP: Duration = Duration::from_secs(5);

/// What we last saw in one file, and when other people's writes to it will have died down.
pub struct WriteActivity {
    identity: Identity,
    bytes: Vec<u8>,
    /// When the file will be quiet, unless it already was when we first saw these bytes.
    quiet_at: Option<Instant>,
    /// When the file will have had nothing but appends for long enough.
    steady_at: Option<Instant>,
}

impl WriteActivity {
    /// Updates the `last` activity with a new read of the file, which was last written `age` ago.
    pub fn observe(
        last: Option<Self>,
        identity: Identity,
        bytes: &[u8],
        age: Duration,
        now: Instant,
    ) -> Self {
        let quiet_at = QUIET.checked_sub(age).map(|remaining| now + remaining);
        // The last read matters only if the file has at most been appended to since.
        let last = last.filter(|last| last.identity == identity && bytes.starts_with(&last.bytes));
        let steady_at = match last {
            Some(last) if last.bytes.len() == bytes.len() => return last,
            Some(last) if last.quiet_at.is_some_and(|then| now < then + STREAM_GAP) => {
                last.steady_at.min(quiet_at)
            }
            _ => quiet_at,
        };
        Self {
            identity,
            bytes: bytes.to_vec(),
            quiet_at,
            steady_at,
        }
    }

    /// Remembers what we wrote ourselves, so that it is not mistaken for someone else's write.
    pub fn note_own_write(&mut self, bytes: Vec<u8>) {
        self.bytes = bytes;
    }

    /// How long an edit that shortens the file must wait. Truncating can lose a line that is being
    /// appended, so it waits for appends to stop too.
    pub fn wait_to_shrink(&self, now: Instant) -> Option<Duration> {
        time_until(self.quiet_at?, now)
    }

    /// How long any other edit must wait. A stream of appends does not delay it.
    pub fn wait_to_grow(&self, now: Instant) -> Option<Duration> {
        time_until(self.steady_at?, now)
    }
}

fn time_until(deadline: Instant, now: Instant) -> Option<Duration> {
    (deadline > now).then(|| deadline - now)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The waits in milliseconds, to grow and to shrink, after reads of (time, text, age).
    fn waits(reads: &[(u64, &str, u64)]) -> [u128; 2] {
        let start = Instant::now();
        let identity = Identity::of(&std::fs::metadata("/").unwrap());
        let mut activity = None;
        let mut now = start;
        for &(time, text, age) in reads {
            now = start + Duration::from_millis(time);
            activity = Some(WriteActivity::observe(
                activity,
                identity,
                text.as_bytes(),
                Duration::from_millis(age),
                now,
            ));
        }
        let activity = activity.unwrap();
        [activity.wait_to_grow(now), activity.wait_to_shrink(now)]
            .map(|wait| wait.unwrap_or_default().as_millis())
    }

    #[test]
    fn an_edit_waits_out_the_rest_of_the_quiet_time() {
        assert_eq!(waits(&[(0, "a", 9000)]), [0, 0]);
        assert_eq!(waits(&[(0, "a", 50)]), [100, 100]);
        assert_eq!(waits(&[(0, "a", 0), (150, "b", 0)]), [150, 150]);
    }

    #[test]
    fn a_stream_of_appends_delays_only_shrinking() {
        assert_eq!(waits(&[(0, "a", 0), (150, "ab", 0)]), [0, 150]);
    }

    #[test]
    fn one_read_of_a_longer_file_may_be_a_save_under_way() {
        assert_eq!(waits(&[(0, "a", 9000), (150, "ab", 0)]), [150, 150]);
        assert_eq!(waits(&[(0, "a", 0), (60_000, "ab", 0)]), [150, 150]);
    }

    #[test]
    fn a_file_dated_in_the_future_still_becomes_quiet() {
        assert_eq!(waits(&[(0, "a", 0), (150, "a", 0)]), [0, 0]);
    }
}
