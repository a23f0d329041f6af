//! A run's folder: its prompt, its output, and what its supervisor left there.

use std::{
    fs::{self, File},
    io::{self, Read, Seek, SeekFrom},
    path::{Path, PathBuf},
};

use crate::{
    clock,
    model::{Exit, Remains, RunId, Time},
};

/// How much of a failed run's output the next attempt is shown.
const TAIL_BYTES: u64 = 4_000;
const LARGEST_RESULT: u64 = 1 << 20;

#[derive(Clone, Debug)]
pub struct Folder(PathBuf);

impl Folder {
    pub fn of(runs: &Path, run: RunId) -> Self {
        Self(runs.join(run.to_string()))
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    pub(super) fn file(&self, name: &str) -> PathBuf {
        self.0.join(name)
    }

    pub fn output_length(&self) -> u64 {
        self.file("output").metadata().map_or(0, |metadata| metadata.len())
    }

    /// Up to `most` bytes of output from `offset` on. A run that has printed nothing yet gives none.
    pub fn read_output(&self, offset: u64, most: u64) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        match File::open(self.file("output")) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => {}
            file => {
                let mut file = file?;
                file.seek(SeekFrom::Start(offset))?;
                file.take(most).read_to_end(&mut bytes)?;
            }
        }
        Ok(bytes)
    }

    pub fn has_ended(&self) -> bool {
        self.exit().is_some()
    }

    /// How the supervisor says that the run ended, and when.
    pub(super) fn exit(&self) -> Option<(Exit, Time)> {
        self.verdict_in("exit")
    }

    /// Why the run was told to stop, and when.
    pub(super) fn stopped(&self) -> Option<(Exit, Time)> {
        self.verdict_in("stopped")
    }

    fn verdict_in(&self, name: &str) -> Option<(Exit, Time)> {
        let file = File::open(self.file(name)).ok()?;
        let at = file.metadata().and_then(|metadata| metadata.modified()).map_or_else(|_| clock::now(), Time::from);
        let exit = match io::read_to_string(file).ok()?.trim() {
            "timeout" => Exit::TimedOut,
            "cancelled" => Exit::Cancelled,
            "lost" => Exit::Lost,
            status => Exit::Code(status.parse().ok()?),
        };
        Some((exit, at))
    }

    pub(super) fn remains(&self, exit: Exit, at: Time) -> Remains {
        let tail = self.read_output(self.output_length().saturating_sub(TAIL_BYTES), TAIL_BYTES).unwrap_or_default();
        Remains { at, exit, result: self.result(), output_tail: String::from_utf8_lossy(&tail).into_owned() }
    }

    fn result(&self) -> Option<Result<String, String>> {
        let path = self.file("result.json");
        let metadata = path.metadata().ok()?;
        if !metadata.is_file() || metadata.len() > LARGEST_RESULT {
            return Some(Err("it is not a file of at most 1 MiB".into()));
        }
        Some(fs::read_to_string(path).map_err(|error| error.to_string()))
    }
}

/// Deletes the folders of all runs older than `oldest_kept`. One that can't be deleted is tried again next time.
pub fn remove_folders_before(runs: &Path, oldest_kept: RunId) {
    for entry in fs::read_dir(runs).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().parse::<RunId>().is_ok_and(|run| run < oldest_kept) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
