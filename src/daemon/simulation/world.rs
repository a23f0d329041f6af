//! What happens around the daemon, and the truth against which it is checked.

use std::{collections::BTreeMap, fs};

use chrono::TimeDelta;

use super::{
    judge::{self, Decision, Honesty},
    promises::Counts,
    unless_it_crashes,
};
use crate::{
    config::Paths,
    fakes::{self, Fakes, InjectedFault},
    model::{Exit, RunId, TaskKey, Time},
};

pub const WORKER: &str = "/bin/sh";

pub struct World {
    _scratch: tempfile::TempDir,
    seed: u64,
    pub paths: Paths,
    pub random: fastrand::Rng,
    pub counts: Counts,
    pub has_no_faults: bool,
    /// What has happened, which is printed if a check fails.
    pub trace: Vec<String>,
    /// The last event that is in the trace.
    pub events: i64,
    /// Rises with each new task and decision.
    pub serial: u32,
    /// The list as the user last saved it. Absent while its file is.
    pub saved: Option<String>,
    /// Earlier texts of the list, as an editor may still hold them.
    pub buffers: Vec<String>,
    /// Each topic with a marker that the user has given it.
    pub marked: Vec<(u32, char)>,
    pub decisions: Vec<Decision>,
    /// By topic: the serial at which the user last overruled the gate or asked for another run.
    pub kept: BTreeMap<u32, u32>,
    /// By topic: how many more tasks and further runs than one the user may have asked for.
    pub extra: BTreeMap<u32, usize>,
    /// The text of each task that the judge has answered on.
    pub judged: Vec<String>,
    /// What the probe last said.
    pub probed: Option<bool>,
    pub is_paused: bool,
    /// The task and topic of each run.
    pub started: BTreeMap<RunId, (TaskKey, u32)>,
    /// The tasks that the judge had closed at the last check.
    pub closed: Vec<TaskKey>,
}

pub fn fakes<T>(act: impl FnOnce(&mut Fakes) -> T) -> T {
    fakes::with(act).unwrap()
}

impl World {
    pub fn new(seed: u64) -> Self {
        // A crash here loses no cached write, so waiting for a disk would prove nothing.
        let scratch = tempfile::tempdir_in("/dev/shm")
            .or_else(|_| tempfile::tempdir())
            .unwrap();
        let root = scratch.path().join("work");
        let state = scratch.path().join("state");
        fs::create_dir_all(root.join("decision-log")).unwrap();
        let paths = Paths {
            config: root.join("autopilot.toml"),
            root,
            state,
        };
        let mut random = fastrand::Rng::with_seed(seed);
        fs::write(&paths.config, config(&mut random)).unwrap();
        // It is long past, so the stamps of real files are never taken for settled.
        fakes::install(Some(Fakes {
            now: Time::from_timestamp(1_500_000_000, 0).unwrap(),
            ..Fakes::default()
        }));
        let mut world = Self {
            _scratch: scratch,
            seed,
            paths,
            random,
            counts: Counts::default(),
            has_no_faults: false,
            trace: Vec::new(),
            events: 0,
            serial: 0,
            saved: None,
            buffers: Vec::new(),
            marked: Vec::new(),
            decisions: Vec::new(),
            kept: BTreeMap::new(),
            extra: BTreeMap::new(),
            judged: Vec::new(),
            probed: None,
            is_paused: false,
            started: BTreeMap::new(),
            closed: Vec::new(),
        };
        world.save("# Tasks\n\n".into());
        world
    }

    pub fn chance(&mut self, percent: u8) -> bool {
        self.random.u8(..100) < percent
    }

    pub fn log(&mut self, what: impl std::fmt::Display) {
        self.trace
            .push(format!("{} {what}", crate::clock::now().format("%F %T")));
    }

    pub fn step(&mut self) {
        match self.random.u8(..100) {
            0..20 => self.edit(),
            20..25 => self.decide(),
            25..32 => self.command(),
            32..34 => self.jump(),
            34..65 => fakes(|fakes| fakes.now += TimeDelta::seconds(self.random.i64(1..60))),
            _ => _ = self.end_a_run(),
        }
        while self.chance(60) {
            let answered = self.answer_a_question().or_else(|| self.answer_the_probe());
            if answered.is_none() {
                break;
            }
        }
        fakes(|fakes| fakes.now += TimeDelta::milliseconds(1));
    }

    fn jump(&mut self) {
        let seconds = self
            .random
            .choice([1, 20, 3_600, 3 * 86_400, 30 * 86_400])
            .unwrap();
        let seconds = if self.random.bool() {
            seconds
        } else {
            -seconds
        };
        self.log(format!("the clock jumps by {seconds} s"));
        self.counts.jumps += 1;
        fakes(|fakes| fakes.now += TimeDelta::seconds(seconds));
    }

    /// Calls `work`, at times with a crash or a failed commit in it. Returns `None` if it crashed.
    pub fn with_faults<T>(&mut self, what: &str, work: impl FnOnce() -> T) -> Option<T> {
        let fault = match self.random.u8(..100) {
            0..6 if !self.has_no_faults => Some((InjectedFault::Crash, self.random.u32(..6))),
            6..10 if !self.has_no_faults => {
                Some((InjectedFault::FailedCommit, self.random.u32(..2)))
            }
            _ => None,
        };
        self.backdate_the_list();
        fakes(|fakes| fakes.fault = fault);
        let result = unless_it_crashes(work);
        let unused_fault = fakes(|fakes| fakes.fault.take());
        match fault {
            Some(fault) if unused_fault.is_none() => self.log(format!("{what}, with {fault:?}")),
            _ => self.log(what),
        }
        self.counts.crashes += usize::from(result.is_none());
        fakes(|fakes| fakes.now += TimeDelta::milliseconds(1));
        result
    }

    fn answer_a_question(&mut self) -> Option<()> {
        let at = self
            .random
            .choice(0..fakes(|fakes| fakes.questions.len()))?;
        let (prompt, sender) = fakes(|fakes| fakes.questions.remove(at));
        assert!(
            !prompt.text().contains("#private"),
            "the judge was shown a private task"
        );
        let honest = judge::reply(&prompt, Honesty::Honest);
        let reply = match self.random.u8(..100) {
            0..4 if !self.has_no_faults => None,
            4..8 if !self.has_no_faults => Some(honest[..self.random.usize(..honest.len())].into()),
            8..12 if !self.has_no_faults => Some(judge::reply(&prompt, Honesty::InventsQuotes)),
            _ => {
                self.judged.extend(judge::tasks(&prompt));
                Some(honest.clone())
            }
        };
        self.counts.judge_failures += usize::from(reply.as_ref() != Some(&honest));
        self.log(format!(
            "the judge says {reply:?} of {:?}",
            judge::tasks(&prompt)
        ));
        // Whoever asked may have crashed.
        let _ = sender.send(reply);
        Some(())
    }

    fn answer_the_probe(&mut self) -> Option<()> {
        let sender = fakes(|fakes| fakes.probes.pop())?;
        let answer = if self.has_no_faults || self.chance(80) {
            Ok(true)
        } else {
            Err("no answer".to_owned())
        };
        self.log(format!("the probe says {answer:?}"));
        let is_received = sender.send(answer.clone()).is_ok();
        if is_received {
            self.probed = answer.ok();
        }
        Some(())
    }

    fn end_a_run(&mut self) -> Option<()> {
        let live: Vec<_> = fakes(|fakes| {
            let live = fakes
                .runs
                .iter()
                .filter(|(_, process)| process.artifacts.is_none());
            live.map(|(&run, process)| (run, process.is_cancelled))
                .collect()
        });
        let (run, is_cancelled) = self.random.choice(live)?;
        let (exit, result) = match self.random.u8(..100) {
            0..80 if is_cancelled => (Exit::Cancelled, None),
            _ if self.has_no_faults => (Exit::Code(0), None),
            0..15 => (Exit::Code(1), None),
            15..25 => (Exit::Lost, None),
            25..28 => (Exit::TimedOut, None),
            28..32 => (
                Exit::Code(0),
                Some(r#"{"outcome": "needs_input", "summary": "which?"}"#),
            ),
            32..36 => (Exit::Code(0), Some(r#"{"outcome": "already_done"}"#)),
            _ => (Exit::Code(0), None),
        };
        self.counts.lost_runs += usize::from(exit == Exit::Lost);
        self.log(format!("{run} ends: {exit:?} {result:?}"));
        fakes(|fakes| fakes.end(run, exit, result));
        Some(())
    }

    pub fn stop_faults(&mut self) {
        self.has_no_faults = true;
        self.log("the faults stop");
        self.restore_the_list();
        if self.is_paused {
            self.pause(false);
        }
    }

    /// Says whether anything was waiting.
    pub fn answer_everything(&mut self) -> bool {
        let mut answer = || {
            self.answer_a_question()
                .or_else(|| self.answer_the_probe())
                .or_else(|| self.end_a_run())
        };
        std::iter::from_fn(&mut answer).count() > 0
    }
}

impl Drop for World {
    fn drop(&mut self) {
        if std::thread::panicking() {
            let config = fs::read_to_string(&self.paths.config).unwrap_or_default();
            eprintln!("{config}\n{}\n{}", self.trace.join("\n"), self.list());
            eprintln!(
                "repeat it with SIMULATION_SEED={} SIMULATION_STEPS=1",
                self.seed
            );
        }
        fakes::install(None);
    }
}

fn config(random: &mut fastrand::Rng) -> String {
    let settle = random.choice(["0s", "15s"]).unwrap();
    let verify = if random.bool() {
        format!("[verify]\ncommand = ['{WORKER}']\n")
    } else {
        String::new()
    };
    let node = |name, slots| {
        format!("[[node]]\nname = '{name}'\nslots = {slots}\ncommand = ['{WORKER}']\n")
    };
    let mut nodes = node("a", random.u8(1..3));
    if random.bool() {
        nodes += &node("b", 1);
    }
    format!(
        "[gate]\nsettle = '{settle}'\nsteal_after = '10m'\n\
         [[judge]]\nkind = 'command'\ncommand = ['{WORKER}']\nexam = false\n\
         [[probe]]\nname = 'up'\ndescription = 'the server is up'\n\
         command = ['{WORKER}']\nevery = '1h'\n\
         {verify}{nodes}"
    )
}
