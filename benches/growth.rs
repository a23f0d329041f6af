//! How each command's time and memory grow with ten times the tasks, the records or the stored
//! runs.

use std::process::{Command, Stdio};

use crate::{
    history::store_runs,
    lists::{list, title},
    support::{NO_JUDGE, Workspace},
    timing::{median, time},
};

const ID: &str = "T-260301-000";
const COMMANDS: [&[&str]; 16] = [
    &["scan"],
    &["run", "--once"],
    &["status"],
    &["status", "--since", "90d"],
    &["inbox"],
    &["why", ID],
    &["runs"],
    &["logs"],
    &["timeline", "fix"],
    &["nodes"],
    &["flows"],
    &["pause"],
    // With no judge, only a task that is kept passes the check.
    &["keep", ID],
    &["check", ID],
    &["add", "Paint the door"],
    &["decide", "The door stays green"],
];

#[derive(Clone, Copy)]
struct Size {
    tasks: usize,
    /// Half are closed tasks, and half are decisions in files of their own.
    records: usize,
    runs: usize,
}

pub fn growth() {
    let base = Size {
        tasks: 100,
        records: 100,
        runs: 100,
    };
    compare("5,000 to 50,000 open tasks", |factor| Size {
        tasks: 5_000 * factor,
        ..base
    });
    compare("5,000 to 50,000 records", |factor| Size {
        records: 5_000 * factor,
        ..base
    });
    compare("10,000 to 100,000 stored runs", |factor| Size {
        runs: 10_000 * factor,
        ..base
    });
}

/// Prints what each command takes in workspaces of `size(1)` and `size(10)`.
fn compare(name: &str, size: impl Fn(usize) -> Size) {
    println!("From {name}:");
    let workspaces = [1, 10].map(|factor| workspace(size(factor)));
    for arguments in COMMANDS {
        let millis = |workspace: &Workspace| {
            median(5, |_| time(workspace.command(arguments))).as_secs_f64() * 1e3
        };
        let [small, large] = workspaces.each_ref().map(millis);
        print!(
            "    {:32}{small:8.1} to {large:7.1} ms {:5.1} times",
            arguments.join(" "),
            large / small
        );
        let peak = |workspace: &Workspace| peak_mebibytes(&workspace.command(arguments));
        match workspaces.each_ref().map(peak) {
            [Some(small), Some(large)] => {
                println!("{small:8.1} to {large:6.1} MiB {:5.1} times", large / small)
            }
            _ => println!("  (memory needs GNU time)"),
        }
    }
}

fn workspace(size: Size) -> Workspace {
    let Size {
        tasks,
        records,
        runs,
    } = size;
    let config = format!("{NO_JUDGE}[[node]]\nname = 'here'\ncommand = ['true']\n");
    let workspace = Workspace::new(&list(tasks, records / 2, " not-before:2999-01-01"), &config);
    for number in 0..records / 2 {
        let [heading, body] = [1, 2].map(|part| title(part * 1_000_000 + number));
        workspace.write(
            &format!("decision-log/{number:05}.md"),
            format!("# {heading}\n\nDate: 2026-02-01\n\n{body}\n"),
        );
    }
    workspace.run(&["scan"]);
    store_runs(&workspace, runs, tasks);
    workspace
}

/// The command's peak resident memory, if GNU time is installed to measure it.
fn peak_mebibytes(command: &Command) -> Option<f64> {
    let gnu_time = which::which("gtime")
        .or_else(|_| which::which("time"))
        .ok()?;
    let mut timed = Command::new(gnu_time);
    timed
        .args(["-f", "%M"])
        .arg(command.get_program())
        .args(command.get_args());
    timed.env_clear().envs(
        command
            .get_envs()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    let output = timed
        .current_dir(command.get_current_dir()?)
        .stdout(Stdio::null())
        .output()
        .ok()?;
    let report = String::from_utf8_lossy(&output.stderr);
    let kibibytes: f64 = report.lines().last()?.parse().ok()?;
    Some(kibibytes / 1024.0)
}
