//! How long pages, API lists and reporting commands take in a large workspace.

use std::{
    fs,
    time::{Duration, Instant},
};

use crate::{
    history::store_runs,
    lists::{list, title},
    support::{NO_JUDGE, Workspace, http::Http},
    timing::{median, time},
};

const TASKS: usize = 10_000;
const RUNS: usize = 100_000;
const LOG_BYTES: usize = 100_000_000;

const PATHS: [&str; 19] = [
    "/",
    "/?q=fix",
    "/runs/r50000",
    "/runs/r100000",
    "/inbox",
    "/gate",
    "/gate?q=fix+cor",
    "/nodes",
    "/charts?days=90",
    "/api/status",
    "/api/tasks",
    "/api/tasks?offset=9000&limit=1000",
    "/api/runs",
    "/api/runs?before=100",
    "/api/runs?q=점검+가&status=failed",
    "/api/runs?q=t-2603",
    "/api/runs/r100000/log",
    "/api/days?days=90",
    "/metrics",
];

pub fn reports() {
    let workspace = Workspace::new(&list(TASKS, 0, ""), NO_JUDGE);
    workspace.run(&["scan", "--no-judge"]);
    store_runs(&workspace, RUNS, TASKS);
    let folder = workspace.state().unwrap().join(format!("runs/r{RUNS}"));
    let line = format!("{}\n", title(0));
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("output"), line.repeat(LOG_BYTES / line.len())).unwrap();
    let _daemon = workspace.daemon();
    let http = Http::console(&workspace);
    let fetch = |path: &str| {
        let began = Instant::now();
        assert_eq!(http.get(path).status, 200, "{path}");
        began.elapsed()
    };
    let show =
        |name: &str, time: Duration| println!("{name:64}{:9.1} ms", time.as_secs_f64() * 1e3);
    println!(
        "With {TASKS} open tasks and {RUNS} runs, the last of which has a log of {LOG_BYTES} bytes:"
    );
    show("the first page, which opens the session", fetch("/"));
    for path in &PATHS {
        show(path, median(15, |_| fetch(path)));
    }
    for command in [
        &["runs"][..],
        &["logs"],
        &["logs", "r100000"],
        &["status"],
        &["inbox"],
        &["why", "T-260301-000"],
    ] {
        show(
            &format!("autopilot {}", command.join(" ")),
            median(7, |_| time(workspace.command(command))),
        );
    }
}
