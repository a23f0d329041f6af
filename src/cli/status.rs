//! `status`

use std::process::ExitCode;

use super::{
    output::{Out, plain, span, timestamp},
    runs, table,
};
use crate::{
    clock,
    model::text::counted,
    ops::{NodeView, Overview},
};

const MOST_HELD: usize = 10;

pub fn status(status: &Overview, check: bool, out: &mut Out) -> ExitCode {
    out.show(status, render);
    let is_well = status
        .daemon
        .as_ref()
        .is_some_and(|daemon| !daemon.is_stuck(clock::now()));
    if check && !is_well {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}

/// What a node with a budget has used of it.
fn today(node: &NodeView) -> String {
    let Some(spent) = node.today else {
        return String::new();
    };
    let jobs = node.daily_jobs.map_or(counted(spent.jobs, "job"), |most| {
        format!("{} of {}", spent.jobs, counted(most, "job"))
    });
    match node.daily_usd {
        Some(most) => format!(", today {jobs} and ${:.2} of ${most:.2}", spent.usd),
        None if spent.usd > 0.0 => format!(", today {jobs} for ${:.2}", spent.usd),
        None => format!(", today {jobs}"),
    }
}

fn render(status: &Overview, out: &mut Out) {
    let now = clock::now();
    match &status.daemon {
        Some(daemon) => {
            let (up, idle) = (span(daemon.started, now), span(daemon.last_pass, now));
            writeln!(
                out,
                "Daemon   up {up} as process {}, version {}, with {}, last heard from {idle} ago",
                daemon.pid, daemon.version, daemon.config
            );
            daemon.config_problem.iter().for_each(|problem| {
                writeln!(out, "         on its old config: {}", plain(problem))
            });
        }
        None => writeln!(out, "Daemon   not running"),
    }
    let stale = if status.closes_stale_tasks {
        "closes stale tasks"
    } else {
        "holds stale tasks"
    };
    match status.paused_since {
        Some(since) => writeln!(out, "Mode     {stale}; paused since {}", timestamp(since)),
        None if status.dispatches_without_judge => {
            writeln!(out, "Mode     {stale}; dispatches what no judge has read")
        }
        None => writeln!(out, "Mode     {stale}; dispatches what the gate has passed"),
    }
    writeln!(
        out,
        "Tasks    {}; {}",
        table::tally(
            status
                .actions
                .iter()
                .map(|(&action, &count)| (action, count))
        ),
        counted(status.records, "record")
    );
    if status.inbox > 0 {
        writeln!(
            out,
            "Inbox    {} for you; `autopilot inbox` has the commands",
            counted(status.inbox, "item")
        );
    }
    status
        .git
        .iter()
        .for_each(|git| writeln!(out, "Git      {}", plain(&git.to_string())));
    let judges = &status.judges;
    if judges.names.is_empty() {
        writeln!(out, "Judge    none");
    } else {
        let money = judges
            .daily_usd
            .map(|limit| format!(" and ${limit}"))
            .unwrap_or_default();
        writeln!(
            out,
            "Judge    {}; today {} (budget {} tokens{money})",
            judges.names.join(", "),
            table::usage(&judges.today),
            judges.daily_tokens
        );
        judges
            .trouble
            .iter()
            .for_each(|trouble| writeln!(out, "         {}", plain(trouble)));
    }
    for node in &status.nodes {
        let why = node
            .idle_because
            .as_ref()
            .map(|why| format!("; {}", plain(why)))
            .unwrap_or_default();
        writeln!(
            out,
            "Node     {}: {} of {} busy{}{why}",
            node.name,
            node.busy,
            counted(node.slots, "slot"),
            today(node)
        );
    }
    for change in &status.changes {
        writeln!(out);
        super::inbox::render_change(change, MOST_HELD, out);
    }
    if !status.running.is_empty() {
        writeln!(out);
        runs::render(&status.running, out);
    }
    if !status.held.is_empty() {
        writeln!(out);
        table::first_tasks(&status.held, MOST_HELD, out);
    }
    if status.held.len() > MOST_HELD {
        writeln!(
            out,
            "That is {MOST_HELD} of {} held; `autopilot scan --no-judge` lists them all.",
            status.held.len()
        );
    }
    table::diagnostics(&status.diagnostics, out);
}
