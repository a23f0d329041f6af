//! Works out how long a file must still be left alone before its length may change. It does no I/O.

use std::time::{Duration, Instant};

use crate::workspace::stamp::Identity;

/// Longer than an editor takes to save, and shorter than a person notices.
pub const QUIET: Duration = Duration::from_millis(150);

/// Appends that we see further apart than this are separate saves, not one stream.
const STREAM_GAP: Duration = Duration::from_secs(5);

/// What we last saw in one file, and when other people's writes to it will have died down.
pub struct WriteActivity {
    identity: Identity,
    bytes: Vec<u8>,
    /// When it will be quiet, if it was not when we first saw these bytes.
    quiet_at: Option<Instant>,
    /// When nothing but appends will have happened for long enough.
    steady_at: Option<Instant>,
}

impl WriteActivity {
    /// Takes in a sighting of the file, which was last written `age` ago.
    pub fn observe(
        last: Option<Self>,
        identity: Identity,
        bytes: &[u8],
        age: Duration,
        now: Instant,
    ) -> Self {
        let quiet_at = QUIET.checked_sub(age).map(|rest| now + rest);
        let steady_at =
            match last.filter(|last| last.identity == identity && bytes.starts_with(&last.bytes)) {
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

    /// Our own write is no noise.
    pub fn wrote(&mut self, bytes: Vec<u8>) {
        self.bytes = bytes;
    }

    /// How long an edit must wait. Only cutting the file short can harm an appender, so only that waits for one.
    pub fn wait(&self, shrinks: bool, now: Instant) -> Option<Duration> {
        let until = if shrinks {
            self.quiet_at
        } else {
            self.steady_at
        }?;
        (until > now).then(|| until - now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The waits in milliseconds, to grow and to shrink, after sightings of (time, text, age).
    fn waits(sightings: &[(u64, &str, u64)]) -> [u128; 2] {
        let (start, identity) = (
            Instant::now(),
            Identity::of(&std::fs::metadata("/").unwrap()),
        );
        let (mut activity, mut now) = (None, start);
        for &(time, text, age) in sightings {
            now = start + Duration::from_millis(time);
            activity = Some(WriteActivity::observe(
                activity,
                identity,
                text.as_bytes(),
                Duration::from_millis(age),
                now,
            ));
        }
        [false, true].map(|shrinks| {
            activity
                .as_ref()
                .unwrap()
                .wait(shrinks, now)
                .unwrap_or_default()
                .as_millis()
        })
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
    fn one_sighting_of_a_longer_file_may_be_a_save_under_way() {
        assert_eq!(waits(&[(0, "a", 9000), (150, "ab", 0)]), [150, 150]);
        assert_eq!(waits(&[(0, "a", 0), (60_000, "ab", 0)]), [150, 150]);
    }

    #[test]
    fn a_file_dated_in_the_future_still_becomes_quiet() {
        assert_eq!(waits(&[(0, "a", 0), (150, "a", 0)]), [0, 0]);
    }
}
