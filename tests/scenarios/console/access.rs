//! The console is locked, and its troubles are not the daemon's.

use autopilot::store::{Store, setting};
use reqwest::Method;
use serde_json::json;

use crate::support::{NO_JUDGE, Workspace, assert_has, http::Http, node, wait_until};

const TASK: &str = "- [ ] T-1 the secret plan HOLD\n";

#[test]
fn without_the_token_only_healthz_answers() {
    let workspace = Workspace::new(TASK, NO_JUDGE);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    assert_eq!(http.send(http.bare(Method::GET, "/healthz")).status, 200);
    for path in [
        "/",
        "/gate",
        "/api/tasks",
        "/api/runs",
        "/api/changes",
        "/metrics",
        "/api/runs/r1/files/a",
        "/?token=",
        "/x",
    ] {
        let bare = || http.bare(Method::GET, path);
        for request in [
            bare(),
            bare().bearer_auth("0".repeat(64)),
            bare().header("accept", "text/html"),
        ] {
            let answer = http.send(request);
            assert_eq!(
                (answer.status, answer.body.contains("secret plan")),
                (401, false),
                "{path}"
            );
        }
    }
    assert_eq!(
        http.send(http.bare(Method::POST, "/api/pause").json(&json!({})))
            .status,
        401
    );
    let page = http.get("/gate");
    assert_has(&page.body, "secret plan");
    assert_has(
        page.headers["content-security-policy"].to_str().unwrap(),
        "default-src 'none'; script-src 'self'",
    );
}

#[test]
fn the_printed_address_signs_in_until_the_token_is_replaced() {
    let workspace = Workspace::new(TASK, NO_JUDGE);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let open =
        |path: &str| http.send(http.bare(Method::GET, &format!("{path}token={}", http.token)));
    for path in ["/?", "/inbox?", "/gate?q=secret&"] {
        let page = open(path);
        assert_eq!(
            (page.status, page.headers.get("set-cookie")),
            (200, None),
            "{path}"
        );
    }
    assert_has(open("/gate?q=secret&").body, "secret plan");
    assert_eq!(
        http.send(http.bare(Method::POST, &format!("/api/pause?token={}", http.token)))
            .status,
        401
    );
    workspace.run(&["console", "--new-token"]);
    assert_eq!(
        (open("/?").status, http.get("/api/tasks").status),
        (401, 401)
    );
    assert_eq!(Http::console(&workspace).get("/api/tasks").status, 200);
}

#[test]
fn a_cookie_that_holds_the_token_opens_nothing_and_is_taken_back() {
    let workspace = Workspace::new(TASK, NO_JUDGE);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let cookies = format!("theme=dark; autopilot-0a1b2c3d={}", http.token);
    let answer = http.send(
        http.bare(Method::GET, "/api/tasks")
            .header("cookie", cookies),
    );
    assert_eq!(answer.status, 401);
    let expired: Vec<_> = answer.headers.get_all("set-cookie").iter().collect();
    assert_eq!(expired, ["autopilot-0a1b2c3d=; Path=/; Max-Age=0"]);
}

#[test]
fn a_files_link_opens_that_file_alone_until_the_token_is_replaced() {
    let worker = r#"cd "$AUTOPILOT_OUTPUTS"; echo one >'a 표.txt'; echo two >b.txt"#;
    let workspace = Workspace::new(
        "- [ ] T-1 report\n",
        &format!("{NO_JUDGE}{}", node(1, worker)),
    );
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let page = http.get("/runs/r1").body;
    let link = page
        .split('"')
        .find(|part| part.starts_with("/api/runs/r1/files/a"))
        .unwrap();
    let open = |path: &str| http.send(http.bare(Method::GET, path));
    assert_eq!(
        (open(link).body.as_str(), page.contains(&http.token)),
        ("one\n", false)
    );
    let (path, query) = link.split_once('?').unwrap();
    assert_eq!(open(path).status, 401);
    for other in ["/api/runs/r1/files/b.txt", "/api/runs/r1", "/"] {
        assert_eq!(open(&format!("{other}?{query}")).status, 401, "{other}");
    }
    workspace.run(&["console", "--new-token"]);
    assert_eq!(open(link).status, 401);
}

#[test]
fn another_host_name_another_origin_a_get_and_a_form_change_nothing() {
    let workspace = Workspace::new(TASK, "[console]\nurl = 'https://desk.example.net'\n");
    let _daemon = workspace.daemon();
    let log = workspace.run(&["logs"]);
    let address = log
        .split("the console is on ")
        .nth(1)
        .unwrap()
        .split(';')
        .next()
        .unwrap();
    let sign_in = workspace.run(&["console"]);
    let http = Http::new(
        &format!("http://{address}"),
        sign_in
            .trim()
            .strip_prefix("https://desk.example.net/?token=")
            .unwrap(),
    );
    let pause = || http.signed(Method::POST, "/api/pause").json(&json!({}));
    for (request, status) in [
        (pause().header("host", "other.example.net"), 403),
        (pause().header("origin", "http://127.0.0.1:1"), 403),
        (pause().header("origin", "null"), 403),
        (http.signed(Method::GET, "/api/pause"), 405),
        (
            http.signed(Method::POST, "/api/pause")
                .header("content-type", "text/plain")
                .body("{}"),
            415,
        ),
    ] {
        let answer = http.send(request);
        assert_eq!(
            (
                answer.status,
                answer.body.starts_with(r#"{"error":{"code":"#)
            ),
            (status, true),
            "{answer:?}"
        );
    }
    assert_eq!(workspace.json(&["status"])["paused_since"], json!(null));
    http.send(
        pause()
            .header("host", "desk.example.net")
            .header("origin", "https://desk.example.net"),
    )
    .json();
    assert_has(http.get("/").body, "Paused");
}

#[test]
fn a_run_offers_only_its_own_files_and_none_as_a_page() {
    let worker = r#"cd "$AUTOPILOT_OUTPUTS"; echo '<b>' >'보고서 1+1.html'; ln -s "$HOME/started" link; ln -s "$HOME" folder"#;
    let workspace = Workspace::new(
        "- [ ] T-1 report\n",
        &format!("{NO_JUDGE}{}", node(1, worker)),
    );
    let _daemon = workspace.daemon();
    workspace.wait_for_line("[x] T-1");
    let http = Http::console(&workspace);
    assert_eq!(
        http.get("/api/runs/r1").json()["files"],
        json!(["보고서 1+1.html"])
    );
    let page = http.get("/runs/r1").body;
    let file = http.get(
        page.split('"')
            .find(|part| part.starts_with("/api/runs/r1/files/"))
            .unwrap(),
    );
    assert_eq!(
        (
            &*file.body,
            file.headers["content-disposition"].to_str().unwrap()
        ),
        ("<b>\n", "attachment")
    );
    for name in [
        "link",
        "folder/started",
        "..%2Fprompt",
        "..%2F..%2F..%2Fconsole-token",
    ] {
        assert_eq!(
            http.get(&format!("/api/runs/r1/files/{name}")).status,
            404,
            "{name}"
        );
    }
}

#[test]
fn a_port_in_use_is_one_message_and_dispatching_goes_on() {
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let config = format!(
        "{NO_JUDGE}{}[console]\nlisten = '{}'\n",
        node(1, "true"),
        taken.local_addr().unwrap()
    );
    let workspace = Workspace::new("- [ ] T-1 work\n", &config);
    let mut command = workspace.command(&["run"]);
    command.env_remove("AUTOPILOT_LISTEN");
    let daemon = workspace.spawn("daemon.log", command);
    workspace.wait_for_line("[x] T-1");
    assert_eq!(
        daemon
            .printed()
            .matches("the port is in use (set `listen` under [console]")
            .count(),
        1
    );
    assert_has(
        workspace.json(&["console"])["problem"].as_str().unwrap(),
        "the port is in use",
    );
}

#[test]
fn healthz_fails_once_the_loop_has_been_silent_for_minutes() {
    let workspace = Workspace::new(TASK, NO_JUDGE);
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let mut store = Store::open(&workspace.state().unwrap()).unwrap();
    let mut daemon = store.get(setting::DAEMON).unwrap().unwrap();
    daemon.last_pass -= chrono::TimeDelta::minutes(4);
    store
        .write(|tx| tx.set(setting::DAEMON, &Some(daemon)))
        .unwrap();
    assert_eq!(http.get("/healthz").status, 503);
    assert_has(http.get("/").body, "has stalled");
}

#[test]
fn pages_need_no_write_lock() {
    let workspace = Workspace::new(
        "- [ ] T-1 work\n",
        &format!("{NO_JUDGE}{}", node(1, "true")),
    );
    workspace.once();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let mut store = Store::open(&workspace.state().unwrap()).unwrap();
    let while_locked: autopilot::store::Result<()> = store.write(|_| {
        for path in [
            "/", "/runs/r1", "/inbox", "/gate", "/nodes", "/charts", "/metrics",
        ] {
            assert_eq!(http.get(path).status, 200, "{path}");
        }
        Ok(())
    });
    while_locked.unwrap();
}

#[test]
fn a_bad_console_setting_names_its_line() {
    for (setting, problem) in [
        ("listen = 7420", "an IP address and a port"),
        ("url = 'http://desk/app'", "no path"),
    ] {
        let error = Workspace::new(TASK, &format!("[console]\n{setting}\n")).error(&["console"]);
        assert_has(&error, "autopilot.toml:2");
        assert_has(&error, problem);
    }
}

#[test]
fn a_change_to_its_settings_stops_starts_or_renames_the_console_with_no_restart() {
    let workspace = Workspace::new(TASK, NO_JUDGE);
    let daemon = workspace.daemon();
    let first = Http::console(&workspace);
    let answers = |http: &Http| {
        http.try_send(http.signed(Method::GET, "/api/status"))
            .is_ok()
    };
    let mut reloads = 0;
    let mut configure = |more: &str| {
        workspace.configure(&format!("{NO_JUDGE}{more}"));
        reloads += 1;
        wait_until("it has reloaded", || {
            daemon.printed().matches("reloaded").count() == reloads
        });
    };
    configure("quorum = 1\n");
    assert!(answers(&first));
    configure("[console]\nenabled = false\n");
    assert!(!answers(&first));
    assert_has(
        workspace.json(&["console"])["problem"].to_string(),
        "turned off",
    );

    configure("[console]\nurl = 'https://desk.example.net'\n");
    let printed = daemon.printed();
    let address = printed
        .rsplit("the console is on ")
        .next()
        .unwrap()
        .split(';')
        .next()
        .unwrap();
    let second = Http::new(&format!("http://{address}"), &first.token);
    second
        .send(
            second
                .signed(Method::GET, "/api/status")
                .header("host", "desk.example.net"),
        )
        .json();
}
