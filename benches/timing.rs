//! Clocks and gauges that serve any program.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc::{Receiver, channel},
    time::{Duration, Instant},
};

/// A worker that has not started after this much silence never will.
pub const SILENCE: Duration = Duration::from_secs(10);

pub fn median(runs: usize, measure: impl FnMut(usize) -> Duration) -> Duration {
    let mut times: Vec<_> = (0..runs).map(measure).collect();
    times.sort();
    times[runs / 2]
}

/// How long a command takes to succeed.
pub fn time(mut command: Command) -> Duration {
    let began = Instant::now();
    assert!(
        command
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .status()
            .unwrap()
            .success(),
        "{command:?} failed"
    );
    began.elapsed()
}

/// A named pipe that a worker writes to as its first act.
pub struct Bell(Receiver<Instant>);

impl Bell {
    pub fn new(path: &Path) -> Self {
        assert!(Command::new("mkfifo").arg(path).status().unwrap().success());
        let (mut pipe, (rings, heard)) = (
            File::options().read(true).write(true).open(path).unwrap(),
            channel(),
        );
        std::thread::spawn(move || {
            while pipe.read_exact(&mut [0]).is_ok() && rings.send(Instant::now()).is_ok() {}
        });
        Self(heard)
    }

    /// When it next rang, unless it stays silent.
    pub fn hear(&mut self) -> Option<Instant> {
        self.0.recv_timeout(SILENCE).ok()
    }

    /// The time from starting `submit` until a worker rings.
    pub fn after(&mut self, mut submit: Command) -> Duration {
        // The last job must have been tidied away.
        std::thread::sleep(Duration::from_millis(200));
        let began = Instant::now();
        let mut submitter = submit
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let Some(rang) = self.hear() else {
            let _ = submitter.kill().and_then(|()| submitter.wait());
            panic!("no worker started within {SILENCE:?} of {submit:?}");
        };
        assert!(submitter.wait().unwrap().success());
        rang - began
    }
}

/// What a process takes while it has nothing to do. Only Linux tells the last two.
#[derive(Clone, Copy)]
pub struct Idleness {
    /// In MiB.
    pub resident: f64,
    /// The part that the system can't drop and read again.
    pub own: Option<f64>,
    /// In a second.
    pub wake_ups: Option<f64>,
}

pub fn idleness(pid: u32, spell: Duration) -> Idleness {
    let switches = || {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
        let statuses: String = threads
            .filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok())
            .collect();
        Some(
            statuses
                .lines()
                .filter_map(|line| {
                    line.split_once("ctxt_switches:")?
                        .1
                        .trim()
                        .parse::<f64>()
                        .ok()
                })
                .sum::<f64>(),
        )
    };
    std::thread::sleep(Duration::from_secs(1));
    let before = switches();
    std::thread::sleep(spell);
    let kibibytes = Command::new("ps")
        .args(["-o", "rss=", "-p", &pid.to_string()])
        .output()
        .unwrap()
        .stdout;
    let mebibytes =
        |text: &str| Some(text.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0);
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    Idleness {
        resident: mebibytes(&String::from_utf8_lossy(&kibibytes)).unwrap(),
        own: status
            .split_once("RssAnon:")
            .and_then(|(_, rest)| mebibytes(rest)),
        wake_ups: before
            .zip(switches())
            .map(|(before, after)| (after - before) / spell.as_secs_f64()),
    }
}
