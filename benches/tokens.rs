//! Counts the tokens that the gate takes as the history and the list grow. A stand-in answers for
//! the judge and names no suspects, so the figures hardly depend on the machine.

use std::{
    io::Write,
    process::Stdio,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
};

use autopilot::{
    clock,
    model::{Digest, estimate_tokens},
};
use chrono::{NaiveDate, TimeDelta};

use crate::{
    lists::title,
    support::{
        Workspace,
        judge::{RULE_WORDS, StandIn},
        node, wait_until,
    },
};

/// How many tasks are finished on each day, and how many commits are made. There is one decision.
const DAILY: usize = 10;
/// How many in a hundred of each kind of record state a standing rule.
const DECISIONS_WITH_RULES: usize = 80;
const FINISHED_TASKS_WITH_RULES: usize = 3;
const COMMITS_WITH_RULES: usize = 1;
/// The length of a rule's summary, which the prompt asks to have about ten words.
const RULE_LETTERS: usize = 60;
const BACKLOG: usize = 500;
const NOT_YET: &str = "not-before:2999-01-01";

pub fn tokens() {
    println!("Tokens of prompts and replies, with a stand-in for the judge:");
    for years in [0, 1, 2, 5] {
        let project = Project::new(years * 365, 1);
        let first = project.cost_of(|| project.scan());
        print(&format!("Reading {years} years of history, once"), first);
        let _daemon = project.workspace.daemon();
        print(
            "    then one new task",
            project.cost_of(|| project.add_task(0)),
        );
    }
    busy_list();
    for days in [0, 30] {
        for count in [400, 4_000] {
            let project = Project::new(days, count);
            let first = project.cost_of(|| project.scan());
            print(
                &format!("First scan of {count} tasks and {days} days of history"),
                first,
            );
        }
    }
}

fn busy_list() {
    let project = Project::new(365, BACKLOG);
    let first = project.cost_of(|| project.scan());
    print(
        &format!("First scan of {BACKLOG} tasks from all over one year"),
        first,
    );
    let _daemon = project.workspace.daemon();
    let day = project.cost_of(|| project.live_a_day());
    print("    then a day of 10 new tasks and 10 ticks", day);
    print(
        "    then a scheduled pass",
        project.cost_of(|| project.scan()),
    );
    print(
        "    then one decision",
        project.cost_of(|| project.decide()),
    );
}

fn print(measure: &str, tokens: u64) {
    println!("    {measure:58}{tokens:10}");
}

/// What the judge has been asked.
#[derive(Default)]
struct Meter {
    /// The tokens of its prompts and its replies.
    tokens: AtomicU64,
    tasks: AtomicU64,
}

/// A repository with a history, and a judge that counts what it reads and writes.
struct Project {
    workspace: Workspace,
    meter: Arc<Meter>,
    _judge: StandIn,
}

impl Project {
    /// The `open` tasks were written on days all over the history.
    fn new(days: usize, open: usize) -> Self {
        let meter = Arc::<Meter>::default();
        let counts = meter.clone();
        let judge = StandIn::tampering(&[], move |prompt, reply| {
            let reply = prompt.with_rule_notes(reply);
            let tokens = estimate_tokens(&prompt.text) + estimate_tokens(&reply);
            counts.tokens.fetch_add(tokens, Ordering::Relaxed);
            counts
                .tasks
                .fetch_add(prompt.tasks.len() as u64, Ordering::Relaxed);
            reply
        });
        // Every commit is a record, as it has been for a daemon that ran all along.
        let config = format!(
            "[gate]\nsettle = '0s'\ndaily_tokens = 1000000000\n[git]\ncommits = 20000\n\
             {}{}context = 100000\n",
            node(1, ""),
            judge.config()
        );
        let task = |number: usize| {
            let opened = days_ago(number * days / open).format("%y%m%d");
            format!("- [ ] T-{opened}-{number:03} {} {NOT_YET}\n", title(number))
        };
        let workspace = Workspace::new(&(0..open).map(task).collect::<String>(), &config);
        write_history(&workspace, days);
        Self {
            workspace,
            meter,
            _judge: judge,
        }
    }

    fn cost_of(&self, action: impl FnOnce()) -> u64 {
        self.meter.tokens.store(0, Ordering::Relaxed);
        action();
        self.meter.tokens.load(Ordering::Relaxed)
    }

    /// Adds a task, and waits until the daemon has checked it and its job has ended.
    fn add_task(&self, number: usize) {
        let line = format!("- [ ] N-{number} {}\n", title(9_000_000 + number));
        self.workspace.append("tasks.md", &line);
        self.workspace.wait_for_line(&format!("[x] N-{number} "));
    }

    /// Each tick comes alone, after its commit, and is read against the whole list at once.
    fn live_a_day(&self) {
        for number in 0..DAILY {
            self.workspace.write("code.txt", number.to_string());
            self.workspace
                .git(&["commit", "-m", &title(8_000_000 + number), "code.txt"]);
            self.change_and_await_sweep(|| self.workspace.replace("- [ ] T-", "- [x] T-"));
            self.add_task(number);
        }
    }

    fn decide(&self) {
        self.change_and_await_sweep(|| self.workspace.write("decision-log/today.md", decision(0)));
    }

    fn change_and_await_sweep(&self, change: impl FnOnce()) {
        self.meter.tasks.store(0, Ordering::Relaxed);
        change();
        let open = self.workspace.read("tasks.md").matches("- [ ] ").count();
        wait_until("every open task has been swept", || {
            self.meter.tasks.load(Ordering::Relaxed) >= open as u64
        });
    }

    /// Reads the whole list against what is new, as the daemon's start and a scheduled pass do.
    fn scan(&self) {
        self.workspace.scan();
    }
}

fn days_ago(days: usize) -> NaiveDate {
    clock::day(clock::now()) - TimeDelta::days(days as i64)
}

/// A title and `sentences` more like it, then a rule in `percent` of the cases.
fn text(seed: usize, sentences: usize, percent: usize) -> String {
    let body: Vec<_> = (1..=sentences)
        .map(|part| title(seed * 100 + part))
        .collect();
    let mut text = format!("{}\n\n  {}\n", title(seed * 100), body.join(". "));
    let draw = Digest::of([seed.to_le_bytes()]).0 % 100;
    if draw < percent as u128 {
        let rule =
            format!("Part {seed} of the product is closed, and gets no more work of any kind");
        text += &format!("  {RULE_WORDS}{}\n", &rule[..RULE_LETTERS]);
    }
    text
}

/// A decision of about 150 words.
fn decision(day: usize) -> String {
    format!("# {}", text(100_000 + day, 24, DECISIONS_WITH_RULES))
}

fn write_history(workspace: &Workspace, days: usize) {
    let mut archive = String::new();
    let mut commits = String::new();
    for day in (1..=days).rev() {
        let date = days_ago(day);
        workspace.write(&format!("decision-log/{date}.md"), decision(day));
        archive += &format!("\n## {date}\n\n");
        let noon = date.and_hms_opt(12, 0, 0).unwrap().and_utc().timestamp();
        for number in day * DAILY..(day + 1) * DAILY {
            archive += &format!(
                "- [x] {}",
                text(200_000 + number, 3, FINISHED_TASKS_WITH_RULES)
            );
            let message = text(300_000 + number, 2, COMMITS_WITH_RULES);
            commits += &format!(
                "commit refs/heads/main\ncommitter Test <test@example.com> {noon} +0000\n\
                 data <<END\n{message}END\nM 644 inline code.txt\ndata <<END\n{number}\nEND\n"
            );
        }
    }
    workspace.write("done.md", archive);
    workspace.git(&["init"]);
    let mut import = workspace.git_command(&["fast-import", "--quiet"]);
    let mut import = import.stdin(Stdio::piped()).spawn().unwrap();
    import
        .stdin
        .take()
        .unwrap()
        .write_all(commits.as_bytes())
        .unwrap();
    assert!(import.wait().unwrap().success());
    workspace.write("code.txt", "");
    workspace.commit("Add the list");
}
