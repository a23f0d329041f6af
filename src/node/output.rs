//! A run's output, of which only the end is kept.
//!
//! Offsets count from the first byte ever printed. The file `output` begins at the offset in `cut`, and `earlier` holds
//! what is left of the bytes before it.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
};

use super::Folder;

impl Folder {
    fn size(&self, name: &str) -> u64 {
        self.file(name).metadata().map_or(0, |metadata| metadata.len())
    }

    fn cut(&self) -> u64 {
        fs::read_to_string(self.file("cut")).ok().and_then(|text| text.trim().parse().ok()).unwrap_or(0)
    }

    /// The offset of the oldest byte that is still kept.
    pub fn output_start(&self) -> u64 {
        self.cut().saturating_sub(self.size("earlier"))
    }

    pub fn output_length(&self) -> u64 {
        self.cut() + self.size("output")
    }

    /// Up to `most` bytes of output from `offset` on, or from [`Self::output_start`] if that is later.
    pub fn read_output(&self, offset: u64, most: u64) -> io::Result<Vec<u8>> {
        let (mut bytes, cut) = (Vec::new(), self.cut());
        if offset < cut {
            self.read_part("earlier", self.size("earlier").saturating_sub(cut - offset), most, &mut bytes)?;
        }
        self.read_part("output", offset.saturating_sub(cut), most - bytes.len() as u64, &mut bytes)?;
        Ok(bytes)
    }

    fn read_part(&self, name: &str, offset: u64, most: u64, bytes: &mut Vec<u8>) -> io::Result<()> {
        match File::open(self.file(name)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            file => {
                let mut file = file?;
                file.seek(SeekFrom::Start(offset))?;
                file.take(most).read_to_end(bytes).map(drop)
            }
        }
    }
}
