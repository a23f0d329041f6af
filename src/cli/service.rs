//! `service`

use std::process::ExitCode;

use serde_json::json;

use super::{args::ServiceAction, output::Out};
use crate::{
    config::Paths,
    ops,
    process::environment,
    service::{Service, ServiceStatus},
    session::{Error, Refused, Result, Session, SessionMode, is_daemon_running},
};

/// What the daemon needs from this shell in order to find the same programs and the same state.
const INHERITED: [&str; 3] = ["PATH", "AUTOPILOT_STATE_DIR", "XDG_STATE_HOME"];

pub async fn service(
    paths: &Paths,
    action: Option<ServiceAction>,
    print: bool,
    out: &mut Out,
) -> Result<ExitCode> {
    let inherited = |name: &str| match name {
        "AUTOPILOT_STATE_DIR" => std::env::var_os(name)
            .and(paths.state.parent())
            .map(|folder| folder.display().to_string()),
        _ => std::env::var(name).ok(),
    };
    let service = Service {
        program: std::env::current_exe().map_err(Error::io("the path of this program"))?,
        workspace: paths.root.clone(),
        config: (!paths.has_default_config()).then(|| paths.config.clone()),
        environment: INHERITED
            .iter()
            .filter_map(|&name| Some((name.to_owned(), inherited(name)?)))
            .collect(),
    };
    let mut code = ExitCode::SUCCESS;
    let message = match action.unwrap_or(ServiceAction::Status) {
        _ if print => service.definition().trim_end().to_owned(),
        ServiceAction::Install => {
            if is_daemon_running(paths)
                && !matches!(service.status().await?, ServiceStatus::Running { .. })
            {
                return Err(Refused::DaemonRunning.into());
            }
            // A daemon that cannot start would only be restarted again and again.
            let mut session = Session::open(paths.clone(), SessionMode::Immediate)?;
            // The new daemon will have this shell's PATH, not that of the one it replaces.
            environment::follow_daemon(None);
            let queue = ops::describe_queue(&mut session)?;
            let installed = service.install().await?;
            format!(
                "Installed {} and started it.\n{}\n\n{queue}",
                installed.path.display(),
                installed.hint
            )
        }
        ServiceAction::Uninstall if service.uninstall().await? => {
            format!("Removed {}. What is running goes on.", service.name())
        }
        ServiceAction::Uninstall => format!("{} was not installed.", service.name()),
        ServiceAction::Status => {
            let status = service.status().await?;
            if !matches!(status, ServiceStatus::Running { .. }) {
                code = ExitCode::FAILURE;
            }
            format!("{} is {status}", service.name())
        }
    };
    out.show(
        &json!({"service": service.name(), "path": service.path(), "message": message}),
        |_, out| writeln!(out, "{message}"),
    );
    Ok(code)
}
