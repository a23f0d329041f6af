//! A change to the start of a file, as the bytes before it and after it. It does no I/O.

use super::file::PADDING;

/// Both sides are padded to one length, so that the change itself never moves the end of the file.
#[derive(Debug, PartialEq)]
pub struct ByteEdit {
    pub before: Vec<u8>,
    pub after: Vec<u8>,
    /// Padding at the end of `before`, which must be appended to the file first.
    pub growth: usize,
    /// Padding at the end of `after`, which is cut off last.
    pub slack: usize,
}

impl ByteEdit {
    pub fn between(mut before: Vec<u8>, mut after: Vec<u8>) -> Self {
        let length = before.len().max(after.len());
        let growth = length - before.len();
        let slack = length - after.len();
        before.resize(length, PADDING);
        after.resize(length, PADDING);
        Self {
            before,
            after,
            growth,
            slack,
        }
    }

    pub fn old_text(&self) -> &[u8] {
        &self.before[..self.before.len() - self.growth]
    }

    pub fn new_text(&self) -> &[u8] {
        &self.after[..self.after.len() - self.slack]
    }

    /// Whether a file that holds `found` shows this edit partly made, with nobody else having done
    /// more than append since. After a power cut any mix of old and new blocks may be on the disk,
    /// and the padding may be missing.
    pub fn is_under_way_in(&self, found: &[u8]) -> bool {
        let is_untouched = found.starts_with(self.old_text())
            && (self.growth == 0 || found.len() == self.old_text().len());
        let is_mix_of_both = found
            .iter()
            .zip(self.before.iter().zip(&self.after))
            .all(|(byte, (old, new))| byte == old || byte == new);
        !is_untouched && is_mix_of_both && found.len() >= self.old_text().len()
    }
}
