//! `init` and `doctor`

use std::process::ExitCode;

use console::style;
use serde_json::json;

use super::output::{Out, plain};
use crate::{
    ops::{self, CheckStatus, Initialised},
    session::{Result, Session},
};

pub fn render_init(init: &Initialised, out: &mut Out) {
    init.created
        .iter()
        .for_each(|name| writeln!(out, "Created {name}"));
    init.left_alone
        .iter()
        .for_each(|name| writeln!(out, "Left {name} as it is"));
    if init.found_judge {
        writeln!(
            out,
            "\nThe config names a judge that was found on this machine. A scan sends it your tasks and decisions."
        );
    }
    writeln!(
        out,
        "\nNext: look over the config, then try `autopilot doctor` and `autopilot scan`."
    );
}

pub async fn doctor(
    session: &mut Session,
    exam: bool,
    run: bool,
    out: &mut Out,
) -> Result<ExitCode> {
    Ok(checkups(&ops::doctor(session, exam, run).await?, out))
}

/// Fails if there is a problem. Warnings alone do not.
pub fn checkups(checkups: &[ops::Checkup], out: &mut Out) -> ExitCode {
    out.show(&json!({"checks": checkups}), |_, out| {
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
            writeln!(
                out,
                "{health}  {:width$}  {}",
                checkup.subject,
                plain(&checkup.message)
            );
        }
    });
    if checkups
        .iter()
        .any(|checkup| checkup.health == CheckStatus::Problem)
    {
        ExitCode::FAILURE
    } else {
        ExitCode::SUCCESS
    }
}
