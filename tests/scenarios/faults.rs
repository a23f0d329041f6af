//! Real processes that are killed, stopped, or left without a disk to write to.

use std::{
    collections::BTreeSet,
    fs,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::Duration,
};

use autopilot::{
    config::Paths,
    model::{DecidedBy, Finding, Status, TaskIx, Verdict},
    session::{Session, SessionMode, lifecycle, store_transition},
};
use regex::Regex;
use rustix::process::Signal;

use crate::support::{judge::StandIn, *};

const KILLS_IN_A_WORKSPACE: usize = 50;
const DECISION: &str = "# The fax line is shut for good\n\nDate: 2021-01-01\n";
const KILLS_FAX_TASKS: &[judge::Rule] = &[("fax", "fax line is shut", "superseded")];

/// The list without what we may change: the markers and our notes.
fn users_text(workspace: &Workspace) -> String {
    let text = Regex::new(r" \(autopilot [^()\n]*\)")
        .unwrap()
        .replace_all(&workspace.read("tasks.md"), "")
        .into_owned();
    Regex::new(r"(?m)^- \[.\]")
        .unwrap()
        .replace_all(&text, "- [ ]")
        .into()
}

#[test]
fn killing_the_daemon_at_any_moment_loses_nothing_repeats_nothing_and_skips_no_gate() {
    let kills = size("FAULT_KILLS", 30);
    let tasks: usize = (0..kills.div_ceil(KILLS_IN_A_WORKSPACE))
        .map(|round| {
            kill_under_load(
                round as u64,
                (kills - round * KILLS_IN_A_WORKSPACE).min(KILLS_IN_A_WORKSPACE),
            )
        })
        .sum();
    println!("{kills} kills, {tasks} tasks");
}

/// Kills the daemon again and again while it works, and returns how many tasks went through.
fn kill_under_load(seed: u64, kills: usize) -> usize {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut written = "# 할 일\n\n".to_owned();
    let workspace = Workspace::new(&written, "");
    let home = workspace.home();
    let judge = StandIn::tampering(KILLS_FAX_TASKS, move |asked, reply| {
        let numbers = asked
            .tasks
            .iter()
            .filter_map(|(_, text)| text.rsplit(' ').next());
        for number in numbers {
            fs::write(home.join(format!("GS-{number}.judged")), "").unwrap();
        }
        reply.to_string()
    });
    let worker = node(
        4,
        "[ -e \"$HOME/$AUTOPILOT_TASK_ID.judged\" ] || touch ungated; sleep 0.0$(($$ % 5))",
    );
    let gate = "[gate]\nsettle = '0s'\nmax_close_share = 1.0\ndaily_tokens = 1000000000\n";
    workspace.configure(&format!("{gate}{}{worker}", judge.config()));
    workspace.write("decision-log/fax.md", DECISION);

    let mut living = BTreeSet::new();
    let mut dead = 0;
    for _ in 0..kills {
        let started = workspace.started().len();
        let daemon = workspace.spawn("daemon.log", workspace.command(&["run"]));
        while living.len() < started + 12 {
            let number = living.len() + dead + 1;
            let is_dead = number % 5 == 0;
            // A decision closes only the tasks that it is known to be newer than, so the dead ones
            // are dated.
            let work = if is_dead {
                "Mend the fax (추가: 2020-01-01), part"
            } else {
                "문서 정리, part"
            };
            let line = format!("- [ ] GS-{number} {work} {number}\n");
            if is_dead {
                dead += 1;
            } else {
                living.insert(format!("GS-{number}"));
            }
            workspace.append("tasks.md", &line);
            written += &line;
        }
        // However slow the machine, most kills fall among runs. The others fall in start-up and
        // recovery.
        if random.u8(..3) > 0 {
            workspace.wait_for_starts(started + 1);
        }
        thread::sleep(Duration::from_micros(random.u64(..60_000)));
        drop(daemon);
    }

    workspace.once();
    let mut started = workspace.started();
    started.sort();
    assert_eq!(
        started,
        Vec::from_iter(living.iter().cloned()),
        "each living task runs once, and no dead one"
    );
    assert!(!workspace.path("ungated").exists());
    assert_eq!(users_text(&workspace), written);
    let count = |marker| workspace.read("tasks.md").matches(marker).count();
    assert_eq!((count("- [x]"), count("- [-]")), (living.len(), dead));
    living.len() + dead
}

#[test]
fn a_daemon_that_wakes_from_sleep_reads_what_was_decided_before_it_starts_anything() {
    let judge = StandIn::new(KILLS_FAX_TASKS);
    let config = format!(
        "[gate]\nsettle = '0s'\n{}{}",
        judge.config(),
        node(1, UNTIL_RELEASED)
    );
    let workspace = Workspace::new(
        "- [ ] GS-1 Paint\n- [ ] GS-2 Mend the fax\n- [ ] GS-3 Sweep\n",
        &config,
    );
    let daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    daemon.signal(Signal::STOP);
    workspace.release();
    wait_until("the run has ended", || {
        workspace.state().unwrap().join("runs/r1/exit").exists()
    });
    workspace.write("decision-log/fax.md", DECISION);
    daemon.signal(Signal::CONT);
    for line in ["[x] GS-1", "[-] GS-2", "[x] GS-3"] {
        workspace.wait_for_line(line);
    }
    assert_eq!(workspace.started(), ["GS-1", "GS-3"]);
}

#[test]
fn once_ends_though_a_note_cannot_be_removed_from_a_file_that_is_never_quiet() {
    let workspace = Workspace::new(
        "- [ ] GS-1 Paint supersedes:GS-2\n- [ ] GS-2 Sweep\n\n# Log\n\n",
        NO_JUDGE,
    );
    workspace.run(&["close", "GS-2"]);
    workspace.replace("[ ] GS-1", "[?] GS-1");
    workspace.replace("[-] GS-2", "[ ] GS-2");
    let has_ended = AtomicBool::new(false);
    thread::scope(|scope| {
        scope.spawn(|| {
            // This timeout is longer than the one that would fail the test.
            for _ in (0..6_000).take_while(|_| !has_ended.load(Ordering::Relaxed)) {
                workspace.append("tasks.md", "a line\n");
                thread::sleep(Duration::from_millis(10));
            }
        });
        assert!(
            workspace
                .spawn("once.log", workspace.command(&["run", "--once"]))
                .finish()
        );
        has_ended.store(true, Ordering::Relaxed);
    });
    workspace.once();
    assert_eq!(workspace.line("] GS-2"), "- [ ] GS-2 Sweep");
}

#[test]
fn a_marker_set_by_hand_wins_over_a_close_that_a_crash_left_unwritten() {
    for (ours, theirs) in [
        (Status::Cancelled, "- [x] GS-1 Paint\n"),
        (Status::Done, "- [-] GS-1 Paint\n"),
    ] {
        let workspace = Workspace::new("- [ ] GS-1 Paint\n", NO_JUDGE);
        workspace.once();
        let root = workspace.path("").canonicalize().unwrap();
        let config = workspace.path("config/autopilot.toml");
        let paths = Paths {
            root,
            config,
            state: workspace.state().unwrap(),
        };
        let mut session = Session::open(paths, SessionMode::Immediate).unwrap();
        session
            .observe_and_write(|tx| {
                let verdict = match ours {
                    Status::Done => Verdict::Done,
                    _ => Verdict::Superseded,
                };
                let finding = Finding::new(verdict, DecidedBy::Rule, "it is stale");
                let close = lifecycle(tx).close(TaskIx(0), finding);
                store_transition(tx, close)
            })
            .unwrap();
        workspace.write("tasks.md", theirs);
        workspace.once();
        assert_eq!(workspace.read("tasks.md"), theirs);
    }
}

#[test]
fn a_damaged_database_is_named_harms_no_task_and_can_be_moved_away() {
    let workspace = Workspace::new("- [ ] GS-1 Paint\n", &format!("{NO_JUDGE}{}", node(1, "")));
    workspace.once();
    let list = workspace.read("tasks.md");
    let database = workspace.state().unwrap().join("autopilot.db");
    let whole = fs::read(&database).unwrap();
    for page in (0..whole.len()).step_by(4096) {
        let mut damaged = whole.clone();
        damaged[page..page + 4096].fill(0xA5);
        fs::write(&database, damaged).unwrap();
        // Damage to a page that nothing reads goes unnoticed.
        let output = workspace.output(&["run", "--once"]);
        if page == 0 || !output.status.success() {
            assert_eq!(output.status.code(), Some(1));
            assert_has(
                String::from_utf8_lossy(&output.stderr),
                "move its folder away",
            );
        }
        assert_eq!(workspace.read("tasks.md"), list);
    }
    fs::write(&database, &whole[..whole.len() / 2]).unwrap();
    assert_has(workspace.error(&["run", "--once"]), "autopilot.db");

    fs::remove_dir_all(workspace.state().unwrap()).unwrap();
    workspace.append("tasks.md", "- [ ] GS-2 Sweep\n");
    workspace.once();
    assert_eq!(workspace.started(), ["GS-1", "GS-2"]);
}

#[test]
fn a_log_that_cannot_be_written_stops_no_work() {
    let workspace = Workspace::new("- [ ] GS-1 Paint\n", &format!("{NO_JUDGE}{}", node(1, "")));
    let unwritable = || std::io::pipe().unwrap().1;
    let mut command = workspace.command(&["run", "--once"]);
    assert!(
        command
            .env("AUTOPILOT_LOG", "debug")
            .stdout(unwritable())
            .stderr(unwritable())
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(workspace.line("GS-1"), "- [x] GS-1 Paint");
}

/// Runs `test` in a process with mounts of its own, where scratch folders are on a disk of 8 MiB.
/// Root and an ordinary user meet the same refusals there.
fn on_a_small_disk(test: impl FnOnce()) {
    if std::env::var_os("ON_A_SMALL_DISK").is_some() {
        return test();
    }
    let disk = tempfile::tempdir().unwrap();
    let script = "mount -t tmpfs -o size=8m tmpfs \"$TMPDIR\" && exec \"$@\"";
    let mut command = Command::new("unshare");
    command
        .args(["--map-root-user", "--mount", "sh", "-c", script, "sh"])
        .arg(std::env::current_exe().unwrap());
    command.args(["--ignored", "--exact", thread::current().name().unwrap()]);
    let output = command
        .env("TMPDIR", disk.path())
        .env("ON_A_SMALL_DISK", "1")
        .output()
        .unwrap();
    assert_has(
        String::from_utf8_lossy(&[output.stdout, output.stderr].concat()),
        "ok. 1 passed",
    );
}

#[test]
#[ignore = "needs Linux user namespaces"]
fn a_run_that_ends_on_a_full_disk_keeps_its_result_and_work_goes_on_once_there_is_room() {
    on_a_small_disk(|| {
        let tasks = "- [ ] GS-1 Paint\n- [ ] GS-2 Sweep\n";
        let workspace = Workspace::new(
            tasks,
            &format!(
                "{NO_JUDGE}{}",
                node(1, "until [ -e released ]; do sleep 0.05; done")
            ),
        );
        let daemon = workspace.daemon();
        workspace.wait_for_starts(1);
        let filler = workspace.home().join("filler");
        assert!(fs::write(&filler, vec![1; 8 << 20]).is_err());
        workspace.release();
        wait_until("its end is being written", || {
            workspace.state().unwrap().join("runs/r1/exit").exists()
        });
        assert_has(workspace.error(&["add", &"long ".repeat(2_000)]), "space");
        workspace.append("tasks.md", "- [ ] GS-3 Dust\n");
        daemon.wait_for("free some disk space");

        fs::remove_file(filler).unwrap();
        workspace.wait_for_line("[x] GS-3");
        assert_eq!(
            workspace.runs(),
            ["GS-1 completed", "GS-2 completed", "GS-3 completed"]
        );
        assert_eq!(users_text(&workspace), format!("{tasks}- [ ] GS-3 Dust\n"));
        assert!(daemon.terminate());
    });
}

#[test]
#[ignore = "needs Linux user namespaces"]
fn a_read_only_workspace_holds_work_with_a_reason_and_catches_up_once_it_can_be_written() {
    on_a_small_disk(|| {
        let workspace = Workspace::new(
            "- [ ] GS-1 Paint\n- [ ] GS-2 Sweep\n",
            &format!("{NO_JUDGE}{}", node(1, "")),
        );
        let mount = |options| {
            let folder = workspace.path("");
            assert!(
                Command::new("mount")
                    .args(["-o", options])
                    .args([&folder, &folder])
                    .status()
                    .unwrap()
                    .success()
            );
        };
        mount("bind,ro");
        workspace.once();
        assert_has(workspace.reason("GS-2"), "tasks.md");
        assert_has(workspace.error(&["add", "Dust"]), "tasks.md");
        workspace.once();
        assert_eq!(workspace.started(), ["GS-1"]);

        mount("remount,bind,rw");
        workspace.once();
        assert_eq!(
            workspace.read("tasks.md"),
            "- [x] GS-1 Paint\n- [x] GS-2 Sweep\n"
        );
        assert_eq!(workspace.started(), ["GS-1", "GS-2"]);
    });
}
