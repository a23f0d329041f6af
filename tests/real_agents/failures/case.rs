//! One run of an agent that does not retry, and what must follow from it.

use std::process::Command;

use chrono::{DateTime, NaiveDateTime, TimeDelta, Utc};
use tokio::net::TcpSocket;

use crate::{
    scenarios::{assert_has, wait_until},
    support::{Reply, Rig, Step},
};

/// How long a node rests after its first trouble.
#[derive(Clone, Copy)]
pub enum Rest {
    Minutes(i64),
    Until(DateTime<Utc>),
}

pub const BRIEFLY: Rest = Rest::Minutes(1);
pub const AS_FOR_A_LIMIT: Rest = Rest::Minutes(15);

pub struct Case<'a> {
    agent: &'a str,
    /// The name of its recording.
    name: &'a str,
    pub rig: Rig,
    pub agent_args: Vec<&'a str>,
    /// Keeps the port of a dead server from any other test.
    dead_server: Option<TcpSocket>,
}

impl<'a> Case<'a> {
    pub fn new(agent: &'a str, name: &'a str, steps: Vec<Step>) -> Self {
        let mut rig = Rig::playing(steps);
        rig.set_variables(&[("CLAUDE_CODE_MAX_RETRIES", "0"), ("TZ", "UTC")]);
        let mut agent_args = Vec::new();
        if agent == "codex" {
            agent_args.extend(["-c", "model_providers.mock.request_max_retries=0"]);
            agent_args.extend(["-c", "model_providers.mock.stream_max_retries=0"]);
        }
        Self {
            agent,
            name,
            rig,
            agent_args,
            dead_server: None,
        }
    }

    /// A case whose model answers its first call with this.
    pub fn answering(agent: &'a str, name: &'a str, reply: Reply) -> Self {
        Self::new(agent, name, vec![Step::Reply(reply)])
    }

    /// Logs Claude Code in with a subscription in place of a key.
    pub fn with_subscription(mut self) -> Self {
        self.rig.set_variables(&[
            ("ANTHROPIC_API_KEY", ""),
            ("CLAUDE_CODE_OAUTH_TOKEN", "sk-ant-oat01-made-up"),
        ]);
        self
    }

    /// Points the agent at a port that refuses every connection.
    pub fn with_dead_server(mut self) -> Self {
        let socket = TcpSocket::new_v4().unwrap();
        socket.bind(([127, 0, 0, 1], 0).into()).unwrap();
        self.rig
            .point_agents_at(&format!("http://{}", socket.local_addr().unwrap()));
        self.dead_server = Some(socket);
        self
    }

    pub fn run(self) -> Ended {
        self.run_while(|_| {})
    }

    /// Brings the run's deadline on once the agent has printed `words`. A short `timeout` could
    /// come too early on a busy machine, so this calls the supervisor as its own timer does.
    pub fn run_to_deadline(self, words: &str) -> Ended {
        self.run_while(|rig| {
            wait_until(&format!("the agent has printed {words}"), || {
                rig.first_output().contains(words)
            });
            let mut stop = Command::new("sh");
            stop.args(["-c", "sh ./supervise-*.sh stop \"$PWD/r1\" timeout"]);
            let runs = rig.state().unwrap().join("runs");
            assert!(stop.current_dir(runs).status().unwrap().success());
        })
    }

    fn run_while(self, meanwhile: impl FnOnce(&Rig)) -> Ended {
        let config = format!(
            "agent_args = {:?}\ntimeout = '2m'\n[retry]\nattempts = 1\n\
             [verify]\ncommand = ['./check.sh']\n",
            self.agent_args
        );
        let rig = self.rig.begin(self.agent, &config);
        let began = Utc::now();
        let log = std::thread::scope(|scope| {
            let daemon = scope.spawn(|| rig.once());
            meanwhile(&rig);
            daemon.join().unwrap()
        });
        rig.record(self.agent, self.name);
        Ended {
            rig,
            log,
            began,
            ended: Utc::now(),
        }
    }
}

/// A workspace whose one task, which has one attempt, has had its run.
pub struct Ended {
    pub rig: Rig,
    log: String,
    began: DateTime<Utc>,
    ended: DateTime<Utc>,
}

impl Ended {
    /// Asserts that the task still has its attempt, and that the node rests for this reason.
    #[track_caller]
    pub fn assert_node_rests(&self, rest: Rest, reason: &str) {
        assert_eq!(self.rig.runs(), ["T-1 failed"], "{}", self.log);
        assert_eq!(
            self.rig.run_view(0)["error"]["code"],
            "node_trouble",
            "{}",
            self.log
        );
        assert_has(self.rig.line("T-1"), "[~]");
        let waits_because = self.rig.reason("T-1");
        assert_has(&waits_because, "resting until");
        assert_has(&waits_because, reason);

        let (_, text) = self.log.split_once("here rests until ").unwrap();
        let (until, _) = NaiveDateTime::parse_and_remainder(text, "%Y-%m-%d %H:%M").unwrap();
        let expected = match rest {
            Rest::Minutes(minutes) => {
                let length = TimeDelta::minutes(minutes);
                // The log shows no seconds.
                self.began + length - TimeDelta::minutes(1)..=self.ended + length
            }
            // A reset that is stated without seconds may last to the end of its minute.
            Rest::Until(reset) => reset..=reset + TimeDelta::minutes(1),
        };
        assert!(
            expected.contains(&until.and_utc()),
            "{expected:?}: {}",
            self.log
        );
    }

    /// Asserts that the task has spent its attempt for this reason, and that the node does not rest.
    #[track_caller]
    pub fn assert_attempt_is_spent(&self, reason: &str) {
        let line = self.rig.line("T-1");
        assert_has(&line, "[?]");
        assert_has(&line, "failed after 1 attempt");
        assert_has(&line, reason);
        assert!(!self.log.contains("rests"), "{}", self.log);
    }

    /// Asserts that the work was done once, has passed its check, and waits on a branch.
    #[track_caller]
    pub fn assert_work_is_offered(&self) {
        assert_eq!(self.rig.runs(), ["T-1 completed"; 2], "{}", self.log);
        assert_has(self.rig.line("[?] T-1"), "1 commit");
    }
}
