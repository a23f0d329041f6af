//! Tests the definitions' text, and the calls that are made to a stand-in for the service manager.

use std::{fs, os::unix::fs::symlink, process::Command};

use super::{host::Manager, *};

/// A path with every character that means something to systemd or to XML.
const ODD: &str = "/srv/할 일 100% $HOME \"a\" <b> & c\\d";

fn service(workspace: &str) -> Service {
    Service {
        program: "/bin/sh".into(),
        workspace: workspace.into(),
        config: Some("/etc/my config.toml".into()),
        environment: vec![("PATH".into(), format!("/bin:{workspace}"))],
    }
}

/// A host whose control program is `stand-in.sh`, which keeps its state beside the link that it is
/// called by.
fn host(manager: Manager) -> (Host, tempfile::TempDir) {
    let folder = tempfile::tempdir().unwrap();
    let control = folder.path().join("control");
    symlink(
        concat!(env!("CARGO_MANIFEST_DIR"), "/src/service/stand-in.sh"),
        &control,
    )
    .unwrap();
    let host = Host {
        manager,
        control,
        settings: folder.path().into(),
    };
    (host, folder)
}

/// The calls since this was last asked.
fn calls(host: &Host, service: &Service) -> Vec<String> {
    let calls = fs::read_to_string(host.settings.join("calls")).unwrap_or_default();
    fs::write(host.settings.join("calls"), "").unwrap();
    let calls = calls
        .replace(host.path(service).to_str().unwrap(), "FILE")
        .replace(&host::domain(), "gui/UID");
    calls
        .replace(&service.name(), "NAME")
        .lines()
        .map(String::from)
        .collect()
}

#[test]
fn each_workspace_has_a_name_of_its_own_that_any_manager_accepts() {
    let [first, second, korean] =
        ["/a/My Shop", "/b/My Shop", "/a/쇼핑몰"].map(|folder| service(folder).name());
    // A later release must find the services that this one installed.
    assert_eq!(
        [first, second, korean],
        [
            "autopilot-my-shop-e37b9c8f",
            "autopilot-my-shop-f6d3a8b5",
            "autopilot-41f6f355"
        ]
    );
}

#[test]
fn the_unit_for_hand_installation_is_the_one_that_is_installed() {
    let service = Service {
        program: "/HOME/.cargo/bin/autopilot".into(),
        workspace: "/HOME/tasks".into(),
        config: None,
        environment: vec![(
            "PATH".into(),
            "/HOME/.local/bin:/HOME/.cargo/bin:/usr/local/bin:/usr/bin:/bin".into(),
        )],
    };
    let (_advice, unit) = include_str!("../../systemd/autopilot.service")
        .split_once("\n\n")
        .unwrap();
    assert_eq!(unit, systemd::unit(&service).replace("/HOME", "%h"));
}

#[test]
fn a_unit_quotes_what_systemd_would_split_or_expand() {
    let unit = systemd::unit(&service(ODD));
    let command = concat!(
        r#"ExecStart=/bin/sh -C "/srv/할 일 100%% $$HOME \"a\" <b> & c\\d" "#,
        r#"--config "/etc/my config.toml" run"#
    );
    let path = r#"Environment="PATH=/bin:/srv/할 일 100%% $HOME \"a\" <b> & c\\d""#;
    assert!(unit.contains(&format!("\n{command}\n{path}\n")), "{unit}");
}

#[test]
#[ignore = "needs systemd-analyze"]
fn systemd_accepts_the_unit_and_reads_odd_text_back_unchanged() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("odd.service");
    fs::write(&path, systemd::unit(&service(ODD))).unwrap();
    let verify = |level| {
        Command::new("systemd-analyze")
            .arg("verify")
            .arg(&path)
            .env("SYSTEMD_LOG_LEVEL", level)
            .output()
            .unwrap()
    };
    let plain = verify("warning");
    assert!(
        plain.status.success() && !String::from_utf8_lossy(&plain.stderr).contains("odd.service"),
        "{plain:?}"
    );
    let dump = String::from_utf8(verify("debug").stdout).unwrap();
    assert!(
        dump.contains(&format!("Environment: PATH=/bin:{ODD}\n")),
        "{dump}"
    );
}

#[test]
fn an_agent_escapes_its_text_runs_quietly_and_unthrottled_and_leaves_runs_alive() {
    let agent = launchd::agent(&service(ODD), Path::new("/logs/a&b.log"));
    let strings: Vec<_> = agent
        .split("<string>")
        .skip(2)
        .map(|rest| rest.split_once("</string>").unwrap().0)
        .collect();
    let odd = "/srv/할 일 100% $HOME \"a\" &lt;b&gt; &amp; c\\d";
    assert_eq!(
        strings[..7],
        [
            "/bin/sh",
            "-C",
            odd,
            "--config",
            "/etc/my config.toml",
            "run",
            "--quiet"
        ]
    );
    assert_eq!(
        strings[7..],
        [
            &format!("/bin:{odd}"),
            "Interactive",
            "/logs/a&amp;b.log",
            "/logs/a&amp;b.log"
        ]
    );
    assert!(agent.contains("<key>AbandonProcessGroup</key><true/>"));
    assert!(
        agent.contains("SoftResourceLimits</key><dict><key>NumberOfFiles</key><integer>10240<")
    );
}

#[tokio::test]
async fn a_unit_is_installed_started_and_removed() {
    let (host, _folder) = host(Manager::Systemd);
    let service = service(ODD);
    assert_eq!(
        host.status(&service).await.unwrap(),
        ServiceStatus::NotInstalled
    );
    let installed = host.install(&service).await.unwrap();
    assert_eq!(
        fs::read_to_string(&installed.path).unwrap(),
        systemd::unit(&service)
    );
    assert_eq!(
        calls(&host, &service),
        [
            "--user daemon-reload",
            "--user enable NAME.service",
            "--user restart NAME.service"
        ]
    );
    assert!(host.uninstall(&service).await.unwrap());
    assert_eq!(
        calls(&host, &service),
        ["--user disable --now NAME.service", "--user daemon-reload"]
    );
    assert!(!host.uninstall(&service).await.unwrap());
}

#[tokio::test]
async fn an_agent_is_loaded_again_only_once_it_has_gone() {
    let (host, _folder) = host(Manager::Launchd);
    let service = service(ODD);
    host.install(&service).await.unwrap();
    calls(&host, &service);
    host.install(&service).await.unwrap();
    let [bootout, print, enable] =
        ["bootout", "print", "enable"].map(|verb| format!("{verb} gui/UID/NAME"));
    assert_eq!(
        calls(&host, &service),
        [&bootout, &print, &print, &enable, "bootstrap gui/UID FILE"]
    );
    assert!(host.uninstall(&service).await.unwrap());
    assert_eq!(calls(&host, &service), [&*bootout, &print, &print]);
    assert_eq!(
        host.status(&service).await.unwrap(),
        ServiceStatus::NotInstalled
    );
}

#[tokio::test]
async fn status_tells_a_running_service_from_a_stopped_one() {
    for (manager, expected) in [(Manager::Systemd, "dead"), (Manager::Launchd, "not loaded")] {
        let (host, folder) = host(manager);
        let service = service("/srv/shop");
        host.install(&service).await.unwrap();
        assert_eq!(
            host.status(&service).await.unwrap(),
            ServiceStatus::Running { pid: 4242 }
        );
        fs::remove_file(folder.path().join("running")).unwrap();
        let status = host.status(&service).await.unwrap();
        assert!(matches!(status, ServiceStatus::Stopped { state, .. } if state == expected));
    }
}

#[tokio::test]
async fn a_refusal_comes_with_the_managers_words_and_the_next_step() {
    let (host, folder) = host(Manager::Systemd);
    let service = service("/srv/shop");
    fs::write(folder.path().join("refusal"), "Failed to connect to bus\n").unwrap();
    let message = host.install(&service).await.unwrap_err().to_string();
    assert!(message.contains(
        "--user daemon-reload` failed: Failed to connect to bus; it needs a systemd session"
    ));
    fs::remove_file(&host.control).unwrap();
    assert!(matches!(
        host.install(&service).await,
        Err(Error::NoManager(_))
    ));
}

#[tokio::test]
async fn a_failed_install_leaves_no_service_unless_there_was_one() {
    for manager in [Manager::Systemd, Manager::Launchd] {
        let (host, folder) = host(manager);
        let service = service("/srv/shop");
        let refusal = folder.path().join("refusal");
        fs::write(&refusal, "").unwrap();
        host.install(&service).await.unwrap_err();
        assert!(!host.path(&service).exists());

        fs::remove_file(&refusal).unwrap();
        host.install(&service).await.unwrap();
        fs::write(&refusal, "").unwrap();
        host.install(&service).await.unwrap_err();
        assert!(host.path(&service).exists());
    }
}

#[tokio::test]
async fn a_path_that_would_not_survive_is_refused_before_anything_is_written() {
    let (host, _folder) = host(Manager::Systemd);
    for service in ["relative", "/srv/two\nlines"].map(service) {
        assert!(matches!(
            host.install(&service).await,
            Err(Error::InvalidText(_))
        ));
        assert!(!host.path(&service).exists() && calls(&host, &service).is_empty());
    }
}
