//! A run's folder: its prompt, its output, and what its supervisor left there.

use std::{
    fs::{self, File},
    io::{self, Read},
    path::{Component, Path, PathBuf},
};

use super::Order;
use crate::{
    clock,
    model::{Exit, Remains, RunId, Time},
};

/// How much of a failed run's output the next attempt is shown.
const TAIL_BYTES: u64 = 4_000;
pub const LARGEST_RESULT: u64 = 1 << 20;
/// How much of `progress` and `facts` is read.
pub(super) const LARGEST_NOTE: u64 = 64 << 10;
/// The limits on all the files under `outputs/` together.
pub const LARGEST_OUTPUTS: u64 = 16 << 20;
pub const MOST_OUTPUTS: usize = 256;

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
        self.note("progress")
    }

    /// What the run left in `facts` in its folder.
    pub fn facts(&self) -> Option<String> {
        self.note("facts")
    }

    fn note(&self, name: &str) -> Option<String> {
        let (path, mut bytes) = (Some(self.file(name)).filter(|path| path.is_file())?, Vec::new());
        File::open(path).ok()?.take(LARGEST_NOTE).read_to_end(&mut bytes).ok()?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }

    /// The regular files that the run left under `outputs/`, sorted by their names there, or why they are refused.
    pub fn outputs(&self) -> Result<Vec<(String, PathBuf)>, String> {
        let root = self.file("outputs");
        let entries = walkdir::WalkDir::new(&root).follow_root_links(false).sort_by_file_name().into_iter().flatten();
        let files: Vec<_> = entries.filter(|entry| entry.file_type().is_file()).take(MOST_OUTPUTS + 1).collect();
        let size: u64 = files.iter().filter_map(|file| file.metadata().ok()).map(|metadata| metadata.len()).sum();
        if files.len() > MOST_OUTPUTS || size > LARGEST_OUTPUTS || self.file("outputs-refused").exists() {
            return Err(format!("its outputs are more than {MOST_OUTPUTS} files or {} MiB", LARGEST_OUTPUTS >> 20));
        }
        let named = |path: PathBuf| Some((path.strip_prefix(&root).ok()?.to_string_lossy().into_owned(), path));
        Ok(files.into_iter().filter_map(|file| named(file.into_path())).collect())
    }

    /// Writes a file whose name may hold subfolders, but can't lead out of the folder.
    pub(super) fn write(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let path = self.file(inside(name)?);
        if let Some(parent) = path.parent().filter(|&parent| parent != self.path()) {
            fs::create_dir_all(parent)?;
        }
        fs::write(path, contents)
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
            "never" => Exit::NeverStarted,
            status => match status.strip_prefix("refused ") {
                Some(cause) => refusal(cause),
                None => Exit::Code(status.parse().ok()?),
            },
        };
        Some((exit, at))
    }

    /// Fails with `AlreadyExists` if the run has been begun before.
    pub(super) fn create(&self, order: &Order) -> io::Result<()> {
        fs::create_dir_all(self.path().parent().unwrap_or(self.path()))?;
        fs::create_dir(self.path())?;
        fs::create_dir(self.file("outputs"))?;
        self.write("prompt", order.prompt.as_bytes())
    }

    pub(super) fn not_started(&self, error: &io::Error) -> Remains {
        self.remains(refusal(&error.to_string()), clock::now())
    }

    pub(super) fn remains(&self, exit: Exit, at: Time) -> Remains {
        // The supervisor looks only once a second. If this fails, the output merely stays long.
        let _ = self.trim_output();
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

fn refusal(cause: &str) -> Exit {
    Exit::StartFailed(format!("the run could not be started: {cause}"))
}

pub(super) fn inside(name: &str) -> io::Result<&str> {
    match Path::new(name).components().all(|part| matches!(part, Component::Normal(_))) {
        true => Ok(name),
        false => Err(io::Error::other(format!("the file name `{name}` leads out of the run's folder"))),
    }
}

/// Deletes the folders of the runs that are `unwanted`. One that can't be deleted is tried again next time.
pub fn remove_folders(runs: &Path, unwanted: impl Fn(RunId) -> bool) {
    for entry in fs::read_dir(runs).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().parse::<RunId>().is_ok_and(&unwanted) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}
