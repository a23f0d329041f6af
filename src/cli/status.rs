//! `status`, which shows what is happening now.

use std::process::ExitCode;

use super::{
    inbox,
    output::{Out, exit_code, plain, span, timestamp},
    runs, table,
};
use crate::{
    clock,
    model::text::counted,
    ops::{self, JudgesView, NextBranch, NodeView, Overview},
    plan::Standstill,
    session::{Result, Session},
    store::DaemonInfo,
};

const MOST_HELD: usize = 10;
const MOST_LINES_OF_A_CHANGE: usize = 10;

/// With `check`, it exits 1 unless the daemon is running and making passes.
pub fn status(session: &mut Session, check: bool, out: &mut Out) -> Result<ExitCode> {
    let status = ops::status(session)?;
    out.show(&status, render);
    let daemon = status.daemon.as_ref();
    let is_healthy = daemon.is_some_and(|daemon| !daemon.is_stuck(clock::now()));
    Ok(exit_code(is_healthy || !check))
}

fn render(status: &Overview, out: &mut Out) {
    render_daemon(status.daemon.as_ref(), out);
    render_mode(status, out);
    let tasks = ops::describe_counts(&status.actions, status.finished);
    let records = counted(status.records, "record");
    writeln!(out, "Tasks    {tasks}; {records}");
    if let Some(Standstill { cause, next }) = &status.standstill {
        writeln!(out, "Blocked  {}; {next}", plain(cause));
    }
    if status.inbox > 0 {
        let items = counted(status.inbox, "item");
        writeln!(
            out,
            "Inbox    {items} for you; `autopilot review` goes through them"
        );
    }
    if let Some(git) = &status.git {
        writeln!(out, "Git      {}", plain(&git.to_string()));
    }
    for line in describe_next(&status.next) {
        writeln!(out, "Next     {line}");
    }
    render_judges(&status.judges, out);
    for node in &status.nodes {
        render_node(node, out);
    }
    for change in &status.changes {
        writeln!(out);
        inbox::render_change(change, MOST_LINES_OF_A_CHANGE, out);
    }
    if !status.running.is_empty() {
        writeln!(out);
        runs::render(&status.running, out);
    }
    render_held(status, out);
    table::diagnostics(&status.diagnostics, out);
}

/// A line for each `autopilot/next`, with its repository if there are several.
pub fn describe_next(branches: &[NextBranch]) -> Vec<String> {
    let line = |next: &NextBranch| match branches.len() {
        1 => plain(&next.to_string()),
        _ => plain(&format!("{}: {next}", next.queue.repository)),
    };
    branches.iter().map(line).collect()
}

fn render_daemon(daemon: Option<&DaemonInfo>, out: &mut Out) {
    let Some(daemon) = daemon else {
        writeln!(out, "Daemon   not running");
        return;
    };
    let now = clock::now();
    let up = span(daemon.started, now);
    let idle = span(daemon.last_pass, now);
    writeln!(
        out,
        "Daemon   up {up} as process {}, version {}, with {}, last heard from {idle} ago",
        daemon.pid, daemon.version, daemon.config
    );
    if let Some(problem) = &daemon.config_problem {
        writeln!(out, "         on its old config: {}", plain(problem));
    }
}

fn render_mode(status: &Overview, out: &mut Out) {
    let stale = if status.closes_stale_tasks {
        "closes stale tasks"
    } else {
        "holds stale tasks"
    };
    let dispatch = if let Some(since) = status.paused_since {
        format!("paused since {}", timestamp(since))
    } else if status.dispatches_without_judge {
        "dispatches what no judge has read".into()
    } else {
        "dispatches what the gate has passed".into()
    };
    writeln!(out, "Mode     {stale}; {dispatch}");
}

fn render_judges(judges: &JudgesView, out: &mut Out) {
    if judges.names.is_empty() {
        writeln!(out, "Judge    none");
        return;
    }
    let names = judges.names.join(", ");
    let used = table::usage(&judges.today);
    let tokens = judges.daily_tokens;
    let budget = match judges.daily_usd {
        Some(usd) => format!("{tokens} tokens and ${usd}"),
        None => format!("{tokens} tokens"),
    };
    writeln!(out, "Judge    {names}; today {used} (budget {budget})");
    if let Some(trouble) = &judges.trouble {
        writeln!(out, "         {}", plain(trouble));
    }
}

fn render_node(node: &NodeView, out: &mut Out) {
    let slots = counted(node.slots, "slot");
    write!(out, "Node     {}: {} of {slots} busy", node.name, node.busy);
    write!(out, "{}", spending_today(node));
    if let Some(reason) = &node.idle_because {
        write!(out, "; {}", plain(reason));
    }
    writeln!(out);
}

/// How much of its budget a node has used. It is empty if nothing has a budget.
fn spending_today(node: &NodeView) -> String {
    let Some(spent) = node.today else {
        return String::new();
    };
    let jobs = match node.daily_jobs {
        Some(most) => format!("{} of {}", spent.jobs, counted(most, "job")),
        None => counted(spent.jobs, "job"),
    };
    match node.daily_usd {
        Some(most) => format!(", today {jobs} and ${:.2} of ${most:.2}", spent.usd),
        None if spent.usd > 0.0 => format!(", today {jobs} for ${:.2}", spent.usd),
        None => format!(", today {jobs}"),
    }
}

fn render_held(status: &Overview, out: &mut Out) {
    // Finished work has been counted above, and is no problem to be looked into.
    let mut tasks = status.held.clone();
    tasks.retain(|task| !task.is_finished);
    let held = tasks.len();
    if held > 0 {
        writeln!(out);
        table::first_tasks(&tasks, MOST_HELD, out);
    }
    if held > MOST_HELD {
        writeln!(
            out,
            "That is {MOST_HELD} of {held} held; `autopilot scan --no-judge` lists them all."
        );
    }
}
