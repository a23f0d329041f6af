//! Many tasks with one id, as a pasted template makes them.

use crate::support::{NO_JUDGE, Workspace};

const COPIES: usize = 12_000;
/// The limit on memory, in KiB. A list of the other tasks for each task would take several times as
/// much.
const MOST_MEMORY: usize = 512 << 10;

#[test]
fn links_to_an_id_that_thousands_of_tasks_share_fit_in_little_memory() {
    let lines = |marker, link| {
        (0..COPIES).map(move |number| format!("- [{marker}] T-1 Item {number} {link}:T-1\n"))
    };
    let tasks: String = lines(' ', "after")
        .chain(lines(' ', "supersedes"))
        .chain(lines('x', "closes"))
        .collect();
    let workspace = Workspace::new(&tasks, NO_JUDGE);
    let script = format!("ulimit -d {MOST_MEMORY} && exec \"$0\" scan --no-judge --json");
    let mut shell = std::process::Command::new("sh");
    shell
        .args(["-c", &script, env!("CARGO_BIN_EXE_autopilot")])
        .current_dir(workspace.path(""));
    let output = shell
        .env_clear()
        .env("HOME", workspace.home())
        .output()
        .unwrap();
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    let report: serde_json::Value = serde_json::from_slice(&output.stdout).unwrap();
    let rows = report["tasks"].as_array().unwrap();
    assert_eq!(rows.len(), 2 * COPIES);
    assert!(
        rows.iter()
            .all(|row| row["action"] == "hold" && row["verdict"] == "unsure")
    );
}

#[test]
fn a_shared_id_means_the_task_in_the_same_file_and_no_task_elsewhere() {
    let config = format!("{NO_JUDGE}[files]\ntasks = ['tasks.md', 'garden.md', 'shed.md']\n");
    let workspace = Workspace::new("- [ ] T-1 Paint\n- [ ] T-2 Varnish after:T-1\n", &config);
    workspace.write(
        "garden.md",
        "- [ ] T-1 Dig\n- [ ] T-3 Pave supersedes:T-1\n",
    );
    workspace.write("shed.md", "- [ ] T-4 Sweep after:T-1\n");
    assert_eq!(workspace.reason("T-2"), "it comes after T-1");
    assert_eq!(
        workspace.reason("T-4"),
        "it comes after T-1, and several tasks have that id"
    );
    assert_eq!(
        workspace.json(&["why", "garden.md:1"])["verdict"],
        "superseded"
    );
    assert_ne!(
        workspace.json(&["why", "tasks.md:1"])["verdict"],
        "superseded"
    );
}
