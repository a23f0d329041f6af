//! A daemon that runs task after task holds on to no more than `docs/config.md` says.

use std::fs;

use crate::support::{Background, NO_JUDGE, UNTIL_RELEASED, Workspace, node, size, wait_until};

const BATCH: usize = 50;
/// The most run folders: those that are kept, and those that may pile up between prunings.
const MOST_FOLDERS: usize = 2_000 + 200 + BATCH;
/// A task that has left the list is remembered on the disk, in case it comes back.
const DATABASE_FOR_A_TASK: usize = 2 << 10;
/// The room that is allowed for SQLite's cache and its log, which both stop growing.
const SLACK: usize = 6 << 20;

/// What the daemon holds at one moment. Sizes are in bytes.
#[derive(Debug)]
struct Resources {
    memory: usize,
    descriptors: usize,
    threads: usize,
    children: usize,
    folders: usize,
    database: usize,
}

fn resources(workspace: &Workspace, daemon: &Background) -> Resources {
    let process = format!("/proc/{}", daemon.pid());
    let state = workspace.state().unwrap();
    let status = fs::read_to_string(format!("{process}/status")).unwrap();
    let field = |name| {
        let (_, rest) = status.split_once(name).unwrap();
        let number = rest.split_whitespace().next().unwrap();
        number.parse::<usize>().unwrap()
    };
    let statuses = fs::read_dir("/proc")
        .unwrap()
        .flatten()
        .flat_map(|process| fs::read_to_string(process.path().join("status")));
    Resources {
        memory: field("RssAnon:") << 10,
        descriptors: fs::read_dir(format!("{process}/fd")).unwrap().count(),
        threads: field("Threads:"),
        children: statuses
            .filter(|status| status.contains(&format!("PPid:\t{}\n", daemon.pid())))
            .count(),
        folders: fs::read_dir(state.join("runs")).unwrap().count(),
        database: ["autopilot.db", "autopilot.db-wal"]
            .iter()
            .map(|name| state.join(name).metadata().unwrap().len() as usize)
            .sum(),
    }
}

fn workspace() -> Workspace {
    Workspace::new(
        "",
        &format!("{NO_JUDGE}[[node]]\nname = 'here'\nslots = 4\ncommand = ['true']\n"),
    )
}

/// Replaces the list with new tasks, and waits until all are ticked.
fn work_through(workspace: &Workspace, numbers: std::ops::Range<usize>) {
    let count = numbers.len();
    workspace.write(
        "tasks.md",
        numbers
            .map(|number| format!("- [ ] GS-{number} Part {number}\n"))
            .collect::<String>(),
    );
    wait_until("the batch is done", || {
        workspace.read("tasks.md").matches("[x]").count() == count
    });
}

#[test]
fn many_runs_leave_memory_descriptors_and_processes_flat_and_the_disk_bounded() {
    let workspace = workspace();
    let runs = size("SOAK_RUNS", 150);
    let daemon = workspace.daemon();
    work_through(&workspace, 0..BATCH);
    let first = resources(&workspace, &daemon);
    for done in (BATCH..runs).step_by(BATCH) {
        work_through(&workspace, done..done + BATCH);
        // A pass may be under way, with a file open.
        wait_until(
            "it holds no more descriptors, threads or children than at first",
            || {
                let now = resources(&workspace, &daemon);
                now.descriptors <= first.descriptors
                    && now.threads <= first.threads
                    && now.children == 0
            },
        );
        let now = resources(&workspace, &daemon);
        assert!(
            now.memory <= first.memory + SLACK,
            "{first:?}, then {now:?}"
        );
        assert!(
            now.database <= first.database + SLACK + done * DATABASE_FOR_A_TASK,
            "{first:?}, then {now:?}"
        );
        assert!(now.folders <= MOST_FOLDERS, "{now:?}");
    }
    println!(
        "after {BATCH} runs: {first:?}\nafter {runs} runs: {:?}",
        resources(&workspace, &daemon)
    );
}

#[test]
fn old_run_folders_go_between_scheduled_passes_and_a_long_run_spares_only_its_own() {
    let worker = node(
        2,
        &format!("[ $AUTOPILOT_TASK_ID != GS-1 ] || {UNTIL_RELEASED}"),
    );
    let workspace = Workspace::new(
        "- [ ] GS-1 Paint\n- [ ] GS-2 Sweep\n",
        &format!("{NO_JUDGE}{worker}"),
    );
    let _daemon = workspace.daemon();
    workspace.wait_for_line("[x] GS-2");
    let state = workspace.state().unwrap();
    let database = rusqlite::Connection::open(state.join("autopilot.db")).unwrap();
    database
        .execute(
            "UPDATE sqlite_sequence SET seq = seq + 2000 WHERE name = 'runs'",
            [],
        )
        .unwrap();
    workspace.append("tasks.md", "- [ ] GS-3 Dust\n");
    wait_until("the old folder is gone", || !state.join("runs/r2").exists());
    workspace.release();
    workspace.wait_for_line("[x] GS-1");
    assert_eq!(workspace.started().len(), 3);
}

#[test]
fn a_finished_task_that_left_the_list_is_known_again_when_it_returns() {
    let workspace = Workspace::new(
        "- [ ] GS-1 Paint\n- [ ] Sweep\n",
        &format!("{NO_JUDGE}{}", node(1, "true")),
    );
    workspace.once();
    workspace.write("tasks.md", "- [ ] GS-2 Dust after:gs-1\n");
    let _daemon = workspace.daemon();
    workspace.wait_for_line("[x] GS-2");
    workspace.append(
        "tasks.md",
        "- [ ] GS-1 Paint\n- [ ] Sweep\n- [ ] GS-3 Mop\n",
    );
    workspace.wait_for_line("[x] GS-3");
    let report = workspace.json(&["scan"]);
    let rows = report["tasks"].as_array().unwrap();
    assert_eq!(rows.len(), 2);
    assert!(
        rows.iter().all(|row| row["reason"]
            .as_str()
            .unwrap()
            .starts_with("a job finished it")),
        "{report}"
    );
    assert_eq!(workspace.started().len(), 4);
}
