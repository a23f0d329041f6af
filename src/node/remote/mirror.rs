//! Copies what another machine reports of a run into the run's folder here, and takes nothing else
//! from it.

use std::{fs, io};

use super::frames::Frame;
use crate::{
    model::RunArtifacts,
    node::{
        Folder,
        folder::{LARGEST_OUTPUTS, MOST_OUTPUTS, REFUSED},
    },
};

/// Applies the frames of one call, and enforces the limits on outputs, since the other machine is
/// not trusted to.
pub struct Mirror<'a> {
    folder: &'a Folder,
    output_count: usize,
    output_bytes: u64,
    refused: Vec<String>,
}

impl<'a> Mirror<'a> {
    pub fn new(folder: &'a Folder) -> Self {
        // If this fails, so does the first write, which says why.
        let _ = fs::create_dir_all(folder.path());
        Self {
            folder,
            output_count: 0,
            output_bytes: 0,
            refused: Vec::new(),
        }
    }

    /// Writes one frame to the folder. For the last frame it returns the run's artifacts.
    pub fn apply(&mut self, frame: Frame) -> io::Result<Option<RunArtifacts>> {
        let folder = self.folder;
        match frame {
            Frame::Started => folder.write("acknowledged", b"")?,
            Frame::Output { offset, bytes } => folder.append_output(offset, &bytes)?,
            Frame::File { name, bytes } => self.save_file(&name, &bytes)?,
            Frame::Exit(status) => {
                let status = match status.as_str() {
                    // A folder that was there and is gone has been deleted, which says nothing of
                    // what the run did.
                    "absent" if folder.file("acknowledged").exists() => "lost",
                    "absent" => "never",
                    status => status,
                };
                folder.write("exit", status.as_bytes())?;
                let (exit, at) = folder
                    .exit()
                    .ok_or_else(|| io::Error::other("the exit status makes no sense"))?;
                return Ok(Some(folder.artifacts(exit, at)));
            }
        }
        Ok(None)
    }

    fn save_file(&mut self, name: &str, bytes: &[u8]) -> io::Result<()> {
        match name {
            // A reader must never find it half written.
            "progress" => {
                self.folder.write("progress.new", bytes)?;
                fs::rename(self.folder.file("progress.new"), self.folder.file(name))
            }
            "facts" | "result.json" => self.folder.write(name, bytes),
            _ => {
                let total = self.output_bytes + bytes.len() as u64;
                let fits = self.output_count < MOST_OUTPUTS && total <= LARGEST_OUTPUTS;
                // A name that this file system can't hold must not keep the run from ending.
                if fits && name.starts_with("outputs/") && self.folder.write(name, bytes).is_ok() {
                    self.output_count += 1;
                    self.output_bytes = total;
                    return Ok(());
                }
                self.refuse(name.split_once('/').map_or(name, |(_, name)| name))
            }
        }
    }

    /// Records an output that was left out. The other machine reports those that it left out itself
    /// as empty files under `refused/`.
    fn refuse(&mut self, name: &str) -> io::Result<()> {
        if self.refused.len() == MOST_OUTPUTS {
            return Ok(());
        }
        self.refused.push(name.into());
        self.folder
            .write(REFUSED, self.refused.join("\n").as_bytes())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::{Exit, RunId};

    #[test]
    fn a_run_that_is_absent_after_it_was_acknowledged_is_lost() {
        let runs = tempfile::tempdir().unwrap();
        let folder = Folder::of(runs.path(), RunId(1));
        let mut mirror = Mirror::new(&folder);
        let mut exit = |frame| mirror.apply(frame).unwrap().map(|artifacts| artifacts.exit);
        assert_eq!(exit(Frame::Exit("absent".into())), Some(Exit::NeverStarted));
        assert_eq!(
            [exit(Frame::Started), exit(Frame::Exit("absent".into()))],
            [None, Some(Exit::Lost)]
        );
    }

    #[test]
    fn a_node_writes_only_where_a_run_may() {
        let runs = tempfile::tempdir().unwrap();
        let folder = Folder::of(runs.path(), RunId(1));
        for name in ["route", "outputs/../../escaped"] {
            Mirror::new(&folder)
                .apply(Frame::File {
                    name: name.into(),
                    bytes: b"x".into(),
                })
                .unwrap();
        }
        assert!(!folder.file("route").exists() && !runs.path().join("escaped").exists());
        assert_eq!(folder.outputs().refused, ["../../escaped"]);
    }
}
