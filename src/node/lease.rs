//! Keeps the lease of a run on a pull node. Nothing is started for such a run: its folder holds the
//! lease until whoever claimed it reports.

use std::{fs, io};

use super::{Folder, RunSpec};
use crate::{
    clock,
    model::{Exit, RunArtifacts, Time},
};

impl Folder {
    /// Prepares the run's folder for whoever has claimed it.
    pub fn start_lease(&self, spec: &RunSpec, until: Time) -> io::Result<()> {
        // A claim that was never committed leaves its folder to the next run of that number.
        let _ = fs::remove_dir_all(self.path());
        self.create(spec)?;
        self.write_inputs(spec)?;
        self.extend_lease(until)
    }

    /// Sets the end of the lease. It is on disk before this returns, because otherwise a power cut
    /// could hand the task out twice.
    pub fn extend_lease(&self, until: Time) -> io::Result<()> {
        self.write("lease.new", until.to_rfc3339().as_bytes())?;
        self.open("lease.new")?.sync_all()?;
        fs::rename(self.file("lease.new"), self.file("lease"))?;
        // The entries of the run's folder and of its parent must be on disk too.
        for folder in self.path().ancestors().take(2) {
            fs::File::open(folder)?.sync_all()?;
        }
        Ok(())
    }

    /// When the lease ends, if the run was claimed.
    pub fn lease(&self) -> Option<Time> {
        self.read_text("lease")?.parse().ok()
    }

    /// Ends a claimed run with the result that its holder gives.
    pub fn finish_lease(&self, result: &str) -> io::Result<RunArtifacts> {
        self.write("result.json", result.as_bytes())?;
        Ok(self.artifacts(Exit::Code(0), clock::now()))
    }

    /// The artifacts of a run that is given up without having heard from its node.
    pub fn give_up(&self, exit: Exit) -> RunArtifacts {
        RunArtifacts {
            result: None,
            ..self.artifacts(exit, clock::now())
        }
    }
}
