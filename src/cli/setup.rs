//! `init`, `doctor` and `notify`, which set a workspace up and check it.

use std::process::ExitCode;

use console::style;
use serde_json::json;

use super::output::{Out, exit_code, plain};
use crate::{
    ops::{self, CheckStatus, Checkup, DoctorOptions, Initialised},
    session::{Result, Session},
};

pub fn render_init(init: &Initialised, out: &mut Out) {
    for name in &init.created {
        writeln!(out, "Created {name}");
    }
    for name in &init.left_alone {
        writeln!(out, "Left {name} as it is");
    }
    if init.found_judge {
        writeln!(
            out,
            "\nThe config names a judge that was found on this machine. \
             A scan sends it your tasks and decisions."
        );
    }
    writeln!(
        out,
        "\nNext: look over the config, then try `autopilot doctor` and `autopilot scan`."
    );
}

pub async fn doctor(
    session: &mut Session,
    options: DoctorOptions,
    out: &mut Out,
) -> Result<ExitCode> {
    let checkups = ops::doctor(session, options).await?;
    Ok(show_checkups(&checkups, out))
}

pub async fn notify(session: &Session, name: Option<&str>, out: &mut Out) -> Result<ExitCode> {
    let checkups = ops::test_channels(session, name).await?;
    Ok(show_checkups(&checkups, out))
}

/// The exit code is a failure if there is a problem. Warnings alone do not make it one.
fn show_checkups(checkups: &[Checkup], out: &mut Out) -> ExitCode {
    out.show(&json!({"checks": checkups}), |_, out| {
        render_checkups(checkups, out)
    });
    let is_problem = |checkup: &Checkup| checkup.health == CheckStatus::Problem;
    exit_code(!checkups.iter().any(is_problem))
}

fn render_checkups(checkups: &[Checkup], out: &mut Out) {
    let width = checkups
        .iter()
        .map(|checkup| checkup.subject.chars().count())
        .max()
        .unwrap_or(0);
    for checkup in checkups {
        let health = match checkup.health {
            CheckStatus::Ok => style("ok     ").green(),
            CheckStatus::Warning => style("warning").yellow(),
            CheckStatus::Problem => style("problem").red(),
        };
        let message = plain(&checkup.message);
        writeln!(out, "{health}  {:width$}  {message}", checkup.subject);
    }
}
