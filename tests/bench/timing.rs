//! Clocks and gauges that serve any program.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    process::{Command, Stdio},
    time::{Duration, Instant},
};

pub fn median(runs: usize, measure: impl FnMut(usize) -> Duration) -> Duration {
    let mut times: Vec<_> = (0..runs).map(measure).collect();
    times.sort();
    times[runs / 2]
}

/// How long a command takes to succeed.
pub fn time(mut command: Command) -> Duration {
    let began = Instant::now();
    assert!(command.stdout(Stdio::null()).stderr(Stdio::null()).status().unwrap().success(), "{command:?} failed");
    began.elapsed()
}

/// A named pipe that a worker writes to as its first act.
pub struct Bell(File);

impl Bell {
    pub fn new(path: &Path) -> Self {
        assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
        Self(File::options().read(true).write(true).open(path).unwrap())
    }

    pub fn hear(&mut self) {
        self.0.read_exact(&mut [0]).unwrap();
    }

    /// The time from starting `submit` until a worker rings.
    pub fn after(&mut self, mut submit: Command) -> Duration {
        // The last job must have been tidied away.
        std::thread::sleep(Duration::from_millis(200));
        let began = Instant::now();
        let mut submitter = submit.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        self.hear();
        let time = began.elapsed();
        assert!(submitter.wait().unwrap().success());
        time
    }
}

/// Resident MiB, and wake-ups a second where the system counts them, over a spell of idleness.
pub fn idleness(pid: u32, spell: Duration) -> (f64, Option<f64>) {
    let switches = || {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
        let statuses: String =
            threads.filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok()).collect();
        Some(
            statuses
                .lines()
                .filter_map(|line| line.split_once("ctxt_switches:")?.1.trim().parse::<f64>().ok())
                .sum::<f64>(),
        )
    };
    std::thread::sleep(Duration::from_secs(1));
    let before = switches();
    std::thread::sleep(spell);
    let kibibytes = Command::new("ps").args(["-o", "rss=", "-p", &pid.to_string()]).output().unwrap().stdout;
    let mebibytes = String::from_utf8_lossy(&kibibytes).trim().parse::<f64>().unwrap() / 1024.0;
    (mebibytes, before.zip(switches()).map(|(before, after)| (after - before) / spell.as_secs_f64()))
}
