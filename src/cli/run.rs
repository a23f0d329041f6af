//! `run`, and the commands that need work started or stopped. When no daemon is running, those
//! commands run the loop themselves, for their own task only.

use std::{process::ExitCode, time::Duration};

use super::{
    logs,
    output::{Out, exit_code, plain},
    scan, status, table,
    web::Console,
};
use crate::{
    config::Paths,
    daemon::{self, Listener, LoopOptions},
    model::{Action, Event, EventKind, Status, TaskKey},
    ops::{self, Done, Forecast, NextBranch, NotFound},
    plan::Row,
    session::{Refused, Result, Session, SessionMode, is_daemon_running},
};

/// How long `dispatch` waits to see a running daemon start the task.
const POLLS: u32 = 100;
const POLL: Duration = Duration::from_millis(50);

/// Prints events as they happen. With `--json`, `--once` prints only its closing report.
struct Printer<'a> {
    out: &'a mut Out,
    silent: bool,
    printed: bool,
    console: Option<Console>,
}

impl Listener for Printer<'_> {
    fn reconfigured(&mut self, session: &mut Session) -> Result<()> {
        match &mut self.console {
            Some(console) => console.apply_config(session),
            None => Ok(()),
        }
    }

    fn event(&mut self, event: &Event) {
        if !self.silent {
            self.out.show(event, logs::render_event);
            self.printed = self.out.flush();
        }
    }

    fn would(&mut self, task_id: &str, row: &Row) {
        let message = format!("would {}: {}", row.action.label(), row.reason);
        self.event(&Event {
            task_id: Some(task_id.into()),
            ..Event::new(crate::clock::now(), EventKind::Gate, message)
        });
    }
}

pub async fn run(
    paths: Paths,
    once: bool,
    dry_run: bool,
    quiet: bool,
    out: &mut Out,
) -> Result<()> {
    let mode = if once {
        SessionMode::Immediate
    } else {
        SessionMode::Watching
    };
    let session = &mut Session::open(paths, mode)?;
    // A second daemon is about to be refused, and should not also complain about the port.
    let serves_console = !once && !dry_run && !is_daemon_running(session.paths());
    let printer = &mut Printer {
        silent: quiet || (out.json && once),
        out,
        printed: false,
        console: serves_console.then(|| Console::new(quiet)),
    };
    printer.reconfigured(session)?;
    let options = LoopOptions {
        once,
        dry_run,
        only: None,
    };
    let used = daemon::run(session, options, printer).await?;
    if once && !quiet {
        let gap = if printer.printed { "\n" } else { "" };
        let report = ops::ScanReport {
            judge: used,
            ..ops::report(session)
        };
        out.show(&report, |report, out| {
            write!(out, "{gap}");
            scan::render(report, out);
            render_next(&ops::next_branches(session), out);
        });
    }
    Ok(())
}

/// Ends a run with what it has left to be merged.
fn render_next(branches: &[NextBranch], out: &mut Out) {
    let work = match branches.iter().map(|next| next.tasks.len()).sum() {
        0_usize => return,
        1 => "it",
        _ => "them",
    };
    writeln!(out);
    for line in status::describe_next(branches) {
        writeln!(out, "{line}.");
    }
    writeln!(
        out,
        "`autopilot merge --all` merges {work}, or `autopilot review` shows {work} first."
    );
}

/// Which process runs the loop for a task.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Runner {
    Daemon,
    ThisProcess,
}

/// Runs the loop for one task, unless a daemon is there to do it.
async fn run_unless_daemon(session: &mut Session, task: TaskKey, out: &mut Out) -> Result<Runner> {
    // The command has printed its own result, so its events are not printed again.
    session.take_events();
    if is_daemon_running(session.paths()) {
        return Ok(Runner::Daemon);
    }
    let printer = &mut Printer {
        silent: out.json,
        out,
        printed: false,
        console: None,
    };
    let options = LoopOptions {
        once: true,
        dry_run: false,
        only: Some(task),
    };
    match daemon::run(session, options, printer).await {
        Ok(_) => Ok(Runner::ThisProcess),
        Err(error) if error.is(&Refused::DaemonRunning) => Ok(Runner::Daemon),
        Err(error) => Err(error),
    }
}

/// Prints the result of a command, and sees that any job which it stopped or resumed is acted on.
pub async fn finish_command(session: &mut Session, done: &Done, out: &mut Out) -> Result<()> {
    out.done(done);
    for &task in &done.keys {
        if session.snapshot().jobs.contains_key(&task) {
            run_unless_daemon(session, task, out).await?;
        }
    }
    Ok(())
}

/// Exits 0 if each task is running, done, waiting for a merge or in line for a slot.
pub async fn dispatch(
    session: &mut Session,
    ids: &[String],
    seen: Option<&str>,
    out: &mut Out,
) -> Result<ExitCode> {
    let mut have_all_started = true;
    for id in ids {
        have_all_started &= dispatch_one(session, id, seen, out).await?;
    }
    Ok(exit_code(have_all_started))
}

async fn dispatch_one(
    session: &mut Session,
    id: &str,
    seen: Option<&str>,
    out: &mut Out,
) -> Result<bool> {
    let task = ops::dispatch(session, id, seen)?.keys[0];
    let runner = run_unless_daemon(session, task, out).await?;
    let polls = match runner {
        Runner::Daemon => POLLS,
        Runner::ThisProcess => 0,
    };
    let forecast = wait_for_gate(session, task, polls).await?;
    let forecast = forecast.ok_or_else(|| NotFound::Task { id: id.into() })?;
    out.show(&forecast.task, |view, out| {
        writeln!(out, "{}: {}", view.id, plain(&view.reason));
        table::evidence(&view.evidence, out);
    });
    let is_in_line = runner == Runner::Daemon
        && (forecast.is_at_the_gate || forecast.task.action == Action::Dispatch);
    Ok(is_in_line || has_started_well(session, task))
}

/// Polls while the task is at the gate. Returns `None` if the task has left the list.
async fn wait_for_gate(
    session: &mut Session,
    task: TaskKey,
    polls: u32,
) -> Result<Option<Forecast>> {
    let mut forecast = None;
    for _ in 0..=polls {
        forecast = session.observe_and_write(|tx| {
            let index = tx.snapshot().board.index_of(task);
            Ok(index.map(|index| ops::forecast(tx, index)))
        })?;
        if forecast
            .as_ref()
            .is_none_or(|forecast| !forecast.is_at_the_gate)
        {
            break;
        }
        tokio::time::sleep(POLL).await;
    }
    Ok(forecast)
}

/// Whether the task has started, and has not since been closed or stopped to wait for a person.
fn has_started_well(session: &Session, task: TaskKey) -> bool {
    let snapshot = session.snapshot();
    let state = snapshot.task_state(task);
    let has_started = state.requested().is_none() && state.close_info().is_none();
    let needs_person = snapshot.board.get(task).is_some_and(|entry| {
        snapshot.status(entry) == Status::Waiting && snapshot.unmerged(entry).is_none()
    });
    has_started && !needs_person
}
