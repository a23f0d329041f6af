//! Measures the time and the resources that any program takes.

use std::{
    fs::{self, File},
    io::Read,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc::{Receiver, channel},
    time::{Duration, Instant},
};

/// A worker that has not started after this long is taken to be lost.
pub const START_TIMEOUT: Duration = Duration::from_secs(10);

pub fn median(runs: usize, measure: impl FnMut(usize) -> Duration) -> Duration {
    let mut times: Vec<_> = (0..runs).map(measure).collect();
    times.sort();
    times[runs / 2]
}

/// How long a command takes to succeed.
pub fn time(mut command: Command) -> Duration {
    let began = Instant::now();
    command.stdout(Stdio::null()).stderr(Stdio::null());
    let status = command.status().unwrap();
    assert!(status.success(), "{command:?} failed");
    began.elapsed()
}

/// A named pipe that a worker writes to as its first act.
pub struct StartSignal(Receiver<Instant>);

impl StartSignal {
    pub fn new(path: &Path) -> Self {
        let status = Command::new("mkfifo").arg(path).status().unwrap();
        assert!(status.success());
        let mut pipe = File::options().read(true).write(true).open(path).unwrap();
        let (sender, receiver) = channel();
        std::thread::spawn(move || {
            // Each byte is one worker's signal.
            while let Ok(()) = pipe.read_exact(&mut [0]) {
                let Ok(()) = sender.send(Instant::now()) else {
                    break;
                };
            }
        });
        Self(receiver)
    }

    /// Waits for the next worker to start and returns when it did, or `None` after
    /// [`START_TIMEOUT`].
    pub fn wait(&mut self) -> Option<Instant> {
        self.0.recv_timeout(START_TIMEOUT).ok()
    }

    /// The time from starting `submit` until a worker starts.
    pub fn latency_of(&mut self, mut submit: Command) -> Duration {
        // This gives the program time to clean up after the previous job.
        std::thread::sleep(Duration::from_millis(200));
        let began = Instant::now();
        let mut submitter = submit
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .unwrap();
        let Some(started) = self.wait() else {
            let _ = submitter.kill().and_then(|()| submitter.wait());
            panic!("no worker started within {START_TIMEOUT:?} of {submit:?}");
        };
        assert!(submitter.wait().unwrap().success());
        started - began
    }
}

/// What a process takes while it has nothing to do. Only Linux tells the last two.
#[derive(Clone, Copy)]
pub struct IdleUsage {
    /// Resident memory, in MiB.
    pub resident: f64,
    /// The part of the resident memory that no file backs, so that the system can't drop it.
    pub anonymous: Option<f64>,
    /// Context switches in a second.
    pub wake_ups: Option<f64>,
}

/// How often the threads of a process have been switched out so far, if the system tells.
fn context_switches(pid: u32) -> Option<f64> {
    let threads = fs::read_dir(format!("/proc/{pid}/task")).ok()?.flatten();
    let statuses: String = threads
        .filter_map(|thread| fs::read_to_string(thread.path().join("status")).ok())
        .collect();
    let count = |line: &str| {
        let (_, count) = line.split_once("ctxt_switches:")?;
        count.trim().parse::<f64>().ok()
    };
    Some(statuses.lines().filter_map(count).sum())
}

/// Watches a process that has nothing to do for this long.
pub fn idle_usage(pid: u32, duration: Duration) -> IdleUsage {
    // The process is given a second to finish starting.
    std::thread::sleep(Duration::from_secs(1));
    let before = context_switches(pid);
    std::thread::sleep(duration);
    let kibibytes = Command::new("ps")
        .args(["-o", "rss=", "-p", &pid.to_string()])
        .output()
        .unwrap()
        .stdout;
    let mebibytes =
        |text: &str| Some(text.split_whitespace().next()?.parse::<f64>().ok()? / 1024.0);
    let status = fs::read_to_string(format!("/proc/{pid}/status")).unwrap_or_default();
    IdleUsage {
        resident: mebibytes(&String::from_utf8_lossy(&kibibytes)).unwrap(),
        anonymous: status
            .split_once("RssAnon:")
            .and_then(|(_, rest)| mebibytes(rest)),
        wake_ups: before
            .zip(context_switches(pid))
            .map(|(before, after)| (after - before) / duration.as_secs_f64()),
    }
}
