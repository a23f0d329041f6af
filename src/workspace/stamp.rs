//! Tells from a file's metadata alone that it has not changed.

use std::{fs::Metadata, os::unix::fs::MetadataExt};

use chrono::{DateTime, TimeDelta};

use crate::model::Time;

/// Identifies a file regardless of the path that leads to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Identity {
    device: u64,
    inode: u64,
}

impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            device: metadata.dev(),
            inode: metadata.ino(),
        }
    }
}

/// The metadata that changes when a file is written. Times are seconds and nanoseconds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Stamp {
    pub identity: Identity,
    size: u64,
    modified: (i64, i64),
    /// Unlike the time of modification, no program can set this back.
    changed: (i64, i64),
}

impl Stamp {
    pub fn of(metadata: &Metadata) -> Self {
        Self {
            identity: Identity::of(metadata),
            size: metadata.len(),
            modified: (metadata.mtime(), metadata.mtime_nsec()),
            changed: (metadata.ctime(), metadata.ctime_nsec()),
        }
    }

    /// Returns the stamp if every change after `now` is sure to give a different one. A second edit
    /// within one tick of the file system's clock can leave the same stamp, so a recent stamp
    /// proves nothing.
    pub fn if_settled(self, now: Time) -> Option<Self> {
        let (seconds, nanoseconds) = self.changed;
        // FAT and HFS+ count whole seconds, and FAT only even ones. The others tick at least every
        // 10 ms.
        let tick = if nanoseconds == 0 {
            TimeDelta::seconds(3)
        } else {
            TimeDelta::milliseconds(50)
        };
        let changed = DateTime::from_timestamp(seconds, nanoseconds.try_into().ok()?)?;
        (now - changed > tick).then_some(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stamp_is_trusted_only_once_its_tick_has_passed() {
        let trusted = |nanoseconds, now| {
            let identity = Identity {
                device: 1,
                inode: 1,
            };
            let changed = (100, nanoseconds);
            let stamp = Stamp {
                identity,
                size: 0,
                modified: changed,
                changed,
            };
            stamp
                .if_settled(DateTime::from_timestamp_millis(now).unwrap())
                .is_some()
        };
        assert_eq!(
            [99_000, 100_010, 100_100].map(|now| trusted(1, now)),
            [false, false, true]
        );
        assert_eq!([101_900, 104_000].map(|now| trusted(0, now)), [false, true]);
    }
}
