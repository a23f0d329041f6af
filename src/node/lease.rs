//! A run on a pull node. Nothing is started: its folder holds a lease until whoever claimed it reports.

use std::{fs, io};

use super::{Folder, RunSpec};
use crate::{
    clock,
    model::{Exit, RunArtifacts, Time},
};

impl Folder {
    /// Lays out the run for whoever has claimed it.
    pub fn start_lease(&self, spec: &RunSpec, until: Time) -> io::Result<()> {
        // A claim that was never committed leaves its folder to the next run of that number.
        let _ = fs::remove_dir_all(self.path());
        self.create(spec)?;
        spec.files
            .iter()
            .try_for_each(|(name, contents)| self.write(name, contents))?;
        self.extend_lease(until)
    }

    /// The lease is on disk before this returns, or a power cut could hand the task out twice.
    pub fn extend_lease(&self, until: Time) -> io::Result<()> {
        self.write("lease.new", until.to_rfc3339().as_bytes())?;
        self.open("lease.new")?.sync_all()?;
        fs::rename(self.file("lease.new"), self.file("lease"))?;
        self.path()
            .ancestors()
            .take(2)
            .try_for_each(|folder| fs::File::open(folder)?.sync_all())
    }

    /// When the lease ends, if the run was claimed.
    pub fn lease(&self) -> Option<Time> {
        self.note("lease")?.parse().ok()
    }

    /// Ends a claimed run with the result that its holder gives.
    pub fn finish_lease(&self, result: &str) -> io::Result<RunArtifacts> {
        self.write("result.json", result.as_bytes())?;
        Ok(self.artifacts(Exit::Code(0), clock::now()))
    }

    /// The artifacts of a run that is given up without a word from its node.
    pub fn give_up(&self, exit: Exit) -> RunArtifacts {
        RunArtifacts {
            result: None,
            ..self.artifacts(exit, clock::now())
        }
    }
}
