//! Reads and trims a run's output, of which only the end is kept.
//!
//! Offsets count from the first byte ever printed. The file `output` begins at the offset in `cut`,
//! and `earlier` holds what is left of the bytes before it.

use std::io::{self, Read, Seek, SeekFrom, Write};

use super::{Folder, files::is_absent};

/// Once `output` is larger than this, it is trimmed. `supervise.sh` has the same number.
const LARGEST_OUTPUT: u64 = 32 << 20;
/// How much of the end of `output` is then kept as `earlier`. `supervise.sh` has this number too.
pub(super) const KEPT_OUTPUT: u64 = 8 << 20;

impl Folder {
    fn size(&self, name: &str) -> u64 {
        self.open(name)
            .and_then(|file| file.metadata())
            .map_or(0, |metadata| metadata.len())
    }

    /// The offset at which the file `output` begins.
    fn cut(&self) -> u64 {
        self.read_text("cut")
            .and_then(|text| text.trim().parse().ok())
            .unwrap_or(0)
    }

    /// The offset of the oldest byte that is still kept.
    pub fn output_start(&self) -> u64 {
        self.cut().saturating_sub(self.size("earlier"))
    }

    pub fn output_length(&self) -> u64 {
        self.cut().saturating_add(self.size("output"))
    }

    /// Up to `limit` bytes of output from `offset` on, or from [`Self::output_start`] if that is
    /// later.
    pub fn read_output(&self, offset: u64, limit: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        let cut = self.cut();
        if offset < cut {
            let start = self.size("earlier").saturating_sub(cut - offset);
            self.read_part("earlier", start, limit, &mut bytes)?;
        }
        let remaining = limit - bytes.len() as u64;
        self.read_part("output", offset.saturating_sub(cut), remaining, &mut bytes)?;
        Ok(bytes)
    }

    /// Writes what a remote node has sent, in place of everything from `offset` on. If that would
    /// leave a gap, the output before it is dropped.
    pub(super) fn append_output(&self, offset: u64, bytes: &[u8]) -> io::Result<()> {
        if !(self.cut()..=self.output_length()).contains(&offset) {
            self.restart_output(offset, b"")?;
        }
        let mut output = self.open_to_append("output")?;
        output.set_len(offset - self.cut())?;
        output.write_all(bytes)?;
        self.trim_output()
    }

    pub(super) fn trim_output(&self) -> io::Result<()> {
        if self.size("output") <= LARGEST_OUTPUT {
            return Ok(());
        }
        let length = self.output_length();
        let kept = self.read_output(length - KEPT_OUTPUT, KEPT_OUTPUT)?;
        self.restart_output(length, &kept)
    }

    /// Empties `output` and makes it begin at the offset `cut`.
    fn restart_output(&self, cut: u64, earlier: &[u8]) -> io::Result<()> {
        self.write("earlier", earlier)?;
        self.write("output", b"")?;
        self.write("cut", cut.to_string().as_bytes())
    }

    fn read_part(
        &self,
        name: &str,
        offset: u64,
        limit: u64,
        bytes: &mut Vec<u8>,
    ) -> io::Result<()> {
        let mut file = match self.open(name) {
            Ok(file) => file,
            Err(error) if is_absent(&error) => return Ok(()),
            Err(error) => return Err(error),
        };
        file.seek(SeekFrom::Start(offset))?;
        file.take(limit).read_to_end(bytes).map(drop)
    }
}
