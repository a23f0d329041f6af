//! A run's folder: its prompt, its output, and what its supervisor left there.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Path, PathBuf},
};

use super::RunSpec;
use crate::{
    clock,
    model::{Exit, RunArtifacts, RunId, Time, Transfer, error_line::tail_with_error},
};

/// How much of a failed run's output the next attempt is shown.
const TAIL_BYTES: u64 = 4_000;
/// How much of the end of a failed run's output is searched for its error line.
const SEARCHED_BYTES: u64 = 2 << 20;
/// The size limit of `result.json`.
pub const LARGEST_RESULT: u64 = 1 << 20;
/// How much is read of a small text file, such as `progress` or `facts`.
pub(super) const LARGEST_NOTE: u64 = 64 << 10;
/// The limits on all the files under `outputs/` together.
pub const LARGEST_OUTPUTS: u64 = 16 << 20;
pub const MOST_OUTPUTS: usize = 256;

/// This file lists, one to a line, the outputs that were not copied here from another machine.
pub(super) const REFUSED: &str = "outputs-refused";

/// The regular files that a run left under `outputs/`, by their names there.
#[derive(Debug, Default)]
pub struct Outputs {
    /// The files that fit within the limits, sorted by name.
    pub files: Vec<String>,
    /// The files that did not fit, or the first [`MOST_OUTPUTS`] of them.
    pub refused: Vec<String>,
}

impl Outputs {
    /// Whether this file, or this folder with at least one file, is known to be here in full.
    pub fn has_whole(&self, path: &str) -> bool {
        let is_part = |name: &String| Path::new(name).starts_with(path);
        self.files.iter().any(is_part)
            && !self.refused.iter().any(is_part)
            && self.refused.len() < MOST_OUTPUTS
    }
}

/// The folder on this machine that holds everything about one run.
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

    /// What the run last wrote to `progress` in its folder.
    pub fn progress(&self) -> Option<String> {
        self.read_text("progress")
    }

    /// What the run left in `facts` in its folder.
    pub fn facts(&self) -> Option<String> {
        self.read_text("facts")
    }

    /// Replaces the facts of a run that has ended, or that will never begin.
    pub fn replace_facts(&self, text: &str) -> io::Result<()> {
        fs::create_dir_all(self.path())?;
        self.write("facts", text.as_bytes())
    }

    /// The [`RunSpec::transfer`] of a run on another machine.
    pub fn transfer(&self) -> Option<Transfer> {
        serde_json::from_str(&self.read_text("transfer")?).ok()
    }

    /// Reads the start of a small text file.
    pub(super) fn read_text(&self, name: &str) -> Option<String> {
        text_of(self.open(name).ok()?)
    }

    /// Lists what the run left under `outputs/`.
    pub fn outputs(&self) -> Outputs {
        let root = self.file("outputs");
        let mut outputs = Outputs::default();
        let mut room = LARGEST_OUTPUTS;
        let entries = walkdir::WalkDir::new(&root)
            .follow_root_links(false)
            .min_depth(1)
            .sort_by_file_name();
        let files = entries
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        for file in files.take(2 * MOST_OUTPUTS) {
            let (Ok(name), Ok(metadata)) = (file.path().strip_prefix(&root), file.metadata())
            else {
                continue;
            };
            let name = name.to_string_lossy().into_owned();
            if metadata.len() <= room && outputs.files.len() < MOST_OUTPUTS {
                room -= metadata.len();
                outputs.files.push(name);
            } else {
                outputs.refused.push(name);
            }
        }
        let refused_remotely = self.read_text(REFUSED).unwrap_or_default();
        outputs
            .refused
            .extend(refused_remotely.lines().map(String::from));
        outputs.refused.truncate(MOST_OUTPUTS);
        outputs
    }

    /// Opens one of [`Self::outputs`].
    pub fn output_file(&self, name: &str) -> io::Result<File> {
        self.open(&format!("outputs/{name}"))
    }

    pub fn has_ended(&self) -> bool {
        self.exit().is_some()
    }

    pub fn ended_at(&self) -> Option<Time> {
        self.exit().map(|(_, at)| at)
    }

    /// How the supervisor says that the run ended, and when.
    pub(super) fn exit(&self) -> Option<(Exit, Time)> {
        self.read_exit("exit")
    }

    /// Why the run was told to stop, and when.
    pub(super) fn stopped(&self) -> Option<(Exit, Time)> {
        self.read_exit("stopped")
    }

    /// Parses a file in which the supervisor has put a status, and gives the file's time with it.
    fn read_exit(&self, name: &str) -> Option<(Exit, Time)> {
        let file = self.open(name).ok()?;
        let at = file
            .metadata()
            .and_then(|metadata| metadata.modified())
            .map_or_else(|_| clock::now(), Time::from);
        let exit = match text_of(file)?.trim() {
            "timeout" => Exit::TimedOut,
            "cancelled" => Exit::Cancelled,
            "lost" => Exit::Lost,
            "interrupted" => Exit::Interrupted,
            "never" => Exit::NeverStarted,
            status => match status.strip_prefix("refused ") {
                Some(cause) => start_failure(cause),
                None => Exit::Code(status.parse().ok()?),
            },
        };
        Some((exit, at))
    }

    /// Makes the folder and writes the prompt. It fails with `AlreadyExists` if the run has been
    /// started before.
    pub(super) fn create(&self, spec: &RunSpec) -> io::Result<()> {
        fs::create_dir_all(self.path().parent().unwrap_or(self.path()))?;
        fs::create_dir(self.path())?;
        fs::create_dir(self.file("outputs"))?;
        self.write("prompt", spec.prompt.as_bytes())
    }

    /// Writes the files that the run is to find in its folder.
    pub(super) fn write_inputs(&self, spec: &RunSpec) -> io::Result<()> {
        for (name, contents) in &spec.files {
            self.write(name, contents)?;
        }
        Ok(())
    }

    /// The artifacts of a run that could not be started.
    pub(super) fn not_started(&self, error: &io::Error) -> RunArtifacts {
        self.artifacts(start_failure(&error.to_string()), clock::now())
    }

    /// Collects what a run that has ended left behind.
    pub(super) fn artifacts(&self, exit: Exit, at: Time) -> RunArtifacts {
        // The supervisor trims the output only once a second, so it may be over the limit. If
        // trimming fails, the output merely stays long.
        let _ = self.trim_output();
        let mut output_tail = self.end_of_output(TAIL_BYTES);
        if exit != Exit::Code(0) && self.output_length() > TAIL_BYTES {
            output_tail = tail_with_error(&self.end_of_output(SEARCHED_BYTES), &output_tail);
        }
        RunArtifacts {
            at,
            exit,
            result: self.result(),
            output_tail,
        }
    }

    fn end_of_output(&self, most_bytes: u64) -> String {
        let start = self.output_length().saturating_sub(most_bytes);
        let bytes = self.read_output(start, most_bytes).unwrap_or_default();
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// The text of `result.json`, or why it can't be read. It is `None` if the run left none.
    fn result(&self) -> Option<Result<String, String>> {
        let read = |file: File| {
            if file.metadata()?.len() > LARGEST_RESULT {
                return Err(io::Error::other("it is not a file of at most 1 MiB"));
            }
            io::read_to_string(file.take(LARGEST_RESULT))
        };
        match self.open("result.json").and_then(read) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => None,
            result => Some(result.map_err(|error| error.to_string())),
        }
    }
}

fn text_of(file: File) -> Option<String> {
    let mut bytes = Vec::new();
    file.take(LARGEST_NOTE).read_to_end(&mut bytes).ok()?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}

fn start_failure(cause: &str) -> Exit {
    Exit::StartFailed(format!("the run could not be started: {cause}"))
}
