//! `service`, which has systemd or launchd run the daemon.

use std::process::ExitCode;

use serde_json::json;

use super::{
    args::ServiceAction,
    output::{Out, exit_code},
};
use crate::{
    config::Paths,
    ops,
    process::environment,
    service::{INHERITED, Service, ServiceStatus},
    session::{Error, Refused, Result, Session, SessionMode, is_daemon_running},
};

pub async fn service(
    paths: &Paths,
    action: Option<ServiceAction>,
    print: bool,
    out: &mut Out,
) -> Result<ExitCode> {
    let service = service_of(paths)?;
    if print {
        show(&service, service.definition().trim_end(), out);
        return Ok(ExitCode::SUCCESS);
    }
    match action.unwrap_or(ServiceAction::Status) {
        ServiceAction::Install => show(&service, &install(&service, paths).await?, out),
        ServiceAction::Uninstall => show(&service, &uninstall(&service).await?, out),
        ServiceAction::Status => {
            let status = service.status().await?;
            show(&service, &format!("{} is {status}", service.name()), out);
            return Ok(exit_code(matches!(status, ServiceStatus::Running { .. })));
        }
    }
    Ok(ExitCode::SUCCESS)
}

fn service_of(paths: &Paths) -> Result<Service> {
    let environment = INHERITED
        .iter()
        .filter_map(|&name| Some((name.to_owned(), inherited_value(name, paths)?)))
        .collect();
    Ok(Service {
        program: std::env::current_exe().map_err(Error::io("the path of this program"))?,
        workspace: paths.root.clone(),
        config: (!paths.has_default_config()).then(|| paths.config.clone()),
        environment,
    })
}

fn inherited_value(name: &str, paths: &Paths) -> Option<String> {
    if name != "AUTOPILOT_STATE_DIR" {
        return std::env::var(name).ok();
    }
    // The variable may hold a relative path, so the service gets the folder that it led to.
    std::env::var_os(name)?;
    Some(paths.state.parent()?.display().to_string())
}

async fn install(service: &Service, paths: &Paths) -> Result<String> {
    if is_daemon_running(paths) {
        let status = service.status().await?;
        if !matches!(status, ServiceStatus::Running { .. }) {
            return Err(Refused::DaemonRunning.into());
        }
    }
    // Opening the session checks the config. A daemon that cannot start would only be restarted
    // again and again.
    let mut session = Session::open(paths.clone(), SessionMode::Immediate)?;
    // The new daemon will have this shell's PATH, not that of the one it replaces.
    environment::follow_daemon(None);
    let queue = ops::describe_queue(&mut session)?;
    let installed = service.install().await?;
    Ok(format!(
        "Installed {} and started it.\n{}\n\n{queue}",
        installed.path.display(),
        installed.hint
    ))
}

async fn uninstall(service: &Service) -> Result<String> {
    let was_installed = service.uninstall().await?;
    let name = service.name();
    if was_installed {
        Ok(format!("Removed {name}. What is running goes on."))
    } else {
        Ok(format!("{name} was not installed."))
    }
}

fn show(service: &Service, message: &str, out: &mut Out) {
    let value = json!({"service": service.name(), "path": service.path(), "message": message});
    out.show(&value, |_, out| writeln!(out, "{message}"));
}
