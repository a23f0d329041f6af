//! `run`, and the commands that need work started or stopped. With no daemon running, these become it for a moment.

use std::{process::ExitCode, time::Duration};

use super::{logs, output::Out, scan, table, web::Console};
use crate::{
    daemon::{self, Listener, LoopOptions},
    model::{Action, Event, EventKind, Status, TaskKey},
    ops::{self, Done, NotFound},
    plan::Row,
    session::{Refused, Result, Session, is_daemon_running},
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
        self.console
            .as_mut()
            .map_or(Ok(()), |console| console.follow(session))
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
    session: &mut Session,
    options: LoopOptions,
    quiet: bool,
    out: &mut Out,
) -> Result<()> {
    // A second daemon is about to be refused, and should say only that.
    let serves = !options.once && !options.dry_run && !is_daemon_running(session.paths());
    let (silent, console) = (
        quiet || (out.json && options.once),
        serves.then(|| Console::new(quiet)),
    );
    let printer = &mut Printer {
        silent,
        out,
        printed: false,
        console,
    };
    printer.reconfigured(session)?;
    let used = daemon::run(session, options, printer).await?;
    if options.once && !quiet {
        let gap = if printer.printed { "\n" } else { "" };
        out.show(
            &ops::ScanReport {
                judge: used,
                ..ops::report(session)
            },
            |report, out| {
                write!(out, "{gap}");
                scan::render(report, out);
            },
        );
    }
    Ok(())
}

/// Runs the loop for one task, unless a daemon is there to do it. True if it did.
async fn stand_in(session: &mut Session, task: TaskKey, out: &mut Out) -> Result<bool> {
    session.take_events();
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
    match is_daemon_running(session.paths()) {
        true => Ok(false),
        false => match daemon::run(session, options, printer).await {
            Err(error) if error.is(&Refused::DaemonRunning) => Ok(false),
            result => result.map(|_| true),
        },
    }
}

/// Carries out a command that may stop a job, or let one go on.
pub async fn stopping(
    session: &mut Session,
    command: impl FnOnce(&mut Session) -> Result<Done>,
    out: &mut Out,
) -> Result<()> {
    let done = command(session)?;
    out.done(&done);
    for &task in &done.keys {
        if session.snapshot().jobs.contains_key(&task) {
            stand_in(session, task, out).await?;
        }
    }
    Ok(())
}

/// Exits 0 if the task is running, done, waiting for a merge or in line for a slot.
pub async fn dispatch(
    session: &mut Session,
    id: &str,
    seen: Option<&str>,
    out: &mut Out,
) -> Result<ExitCode> {
    let task = ops::dispatch(session, id, seen)?.keys[0];
    let polls = if stand_in(session, task, out).await? {
        0
    } else {
        POLLS
    };
    let has_begun = |session: &Session| {
        session.snapshot().task_state(task).requested().is_none()
            && session.snapshot().task_state(task).close_info().is_none()
    };
    let mut forecast = None;
    for _ in 0..=polls {
        forecast = session.observe_and_write(|tx| {
            Ok(tx
                .snapshot()
                .board
                .index_of(task)
                .map(|index| ops::explain_with_forecast(tx, index)))
        })?;
        if !forecast
            .as_ref()
            .is_some_and(|(_, is_at_the_gate)| *is_at_the_gate)
        {
            break;
        }
        tokio::time::sleep(POLL).await;
    }
    let (view, is_at_the_gate) = forecast.ok_or_else(|| NotFound::Task { id: id.into() })?;
    out.show(&view, |view, out| {
        writeln!(out, "{}: {}", view.id, super::output::plain(&view.reason));
        view.evidence
            .iter()
            .for_each(|evidence| writeln!(out, "  {}", table::quotation(evidence)));
    });
    let is_waiting = session.snapshot().board.get(task).is_some_and(|entry| {
        session.snapshot().status(entry) == Status::Waiting
            && session.snapshot().unmerged(entry).is_none()
    });
    let is_in_line = polls > 0 && (is_at_the_gate || view.action == Action::Dispatch);
    Ok(if is_in_line || (has_begun(session) && !is_waiting) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    })
}
