//! What every kind of node must do.

use std::{fs, time::Duration};

use autopilot::{
    config::{Config, ConfigText, Paths},
    model::RunId,
    node::{Error, Folder, Node},
};
use rustix::process::{Signal, kill_process, kill_process_group};

use crate::support::{
    NO_JUDGE, UNTIL_RELEASED, Workspace,
    agent::finishing,
    assert_has, column,
    fleet::{Fleet, Kind},
    wait_until,
};

const TASK: &str = "- [ ] T001 Build\n";
const ONE_ATTEMPT: &str = "[retry]\nattempts = 1\n";

macro_rules! conform {
    ($($(#[$needs:meta])? $name:ident: $kind:ident $(+ $more:ident)*),*) => {$(
        mod $name {
            conform!(@cases [$($needs)?] $kind [
                text_arrives_byte_for_byte_and_is_never_executed
                what_a_run_leaves_is_readable_here
                only_a_passing_check_ticks_a_task
                a_run_streams_its_output_and_outlives_the_daemon
                a_cancelled_run_is_ended
                a_killed_run_has_failed
                a_retry_never_starts_beside_a_worker_whose_supervisor_was_killed
                work_or_a_check_that_a_shutdown_interrupts_is_run_again
                a_detached_server_is_gone_before_the_check_begins
                the_deadline_ends_a_run
                the_doctor_can_try_a_job
                an_agent_leaves_a_branch_whose_merge_ticks_the_task
                an_agent_that_hangs_after_its_result_is_ended_without_the_daemon
                only_the_end_of_endless_output_is_kept
                $($more)*
            ]);
        }
    )*};
    (@cases $needs:tt $kind:ident [$($case:ident)*]) => { $(conform!(@case $needs $kind $case);)* };
    (@case [$($needs:meta)?] $kind:ident $case:ident) => {
        #[test]
        $(#[$needs])?
        fn $case() {
            super::$case(super::Kind::$kind);
        }
    };
}

conform! {
    local: Local + a_short_command_gives_its_output_or_the_reason_why_not,
    stand_in: StandIn + a_program_that_a_user_installed_is_found_without_a_login,
    #[ignore = "needs sshd"] sshd: Ssh + a_short_command_gives_its_output_or_the_reason_why_not,
    #[ignore = "needs sshd and zsh"] sshd_like_macos: SshLikeMacos,
    #[ignore = "needs nats-server"] nats: Nats + a_short_command_gives_its_output_or_the_reason_why_not
        + a_program_that_a_user_installed_is_found_without_a_login
}

/// A pull node starts no process, so the other cases do not apply to it. The module `claims` tests
/// its leases.
mod pull {
    conform!(@cases [] Pull [
        text_arrives_byte_for_byte_and_is_never_executed
        what_a_run_leaves_is_readable_here
        only_a_passing_check_ticks_a_task
    ]);
}

/// The folder of the first run in the daemon's state folder.
fn mirror(fleet: &Fleet) -> Folder {
    Folder::of(&fleet.state().unwrap().join("runs"), RunId(1))
}

fn text_arrives_byte_for_byte_and_is_never_executed(kind: Kind) {
    let line = "`touch pwned` $(touch pwned) '; touch pwned; \
                ' \"$HOME\" \\n %s -n 한글이 그대로 도착해야 한다\n";
    let tasks = format!(
        "- [ ] T001 Run $(touch pwned)\n{}",
        format!("  {line}").repeat(1_200)
    );
    let fleet = Fleet::new(kind, &tasks, 1, "", "");
    fleet.work();
    assert_has(fleet.prompt("r1"), &line.repeat(1_200));
    assert_eq!(
        fleet.prompt("r1"),
        fs::read_to_string(mirror(&fleet).path().join("prompt")).unwrap()
    );
    assert!(!fleet.path("pwned").exists() && !fleet.home().join("pwned").exists());
    assert_eq!(fleet.runs(), ["T001 completed"]);
}

fn what_a_run_leaves_is_readable_here(kind: Kind) {
    let script = r#"cd "{run_dir}" && [ . -ef "$AUTOPILOT_RUN_DIR" ] && echo half >progress && echo 사실 >facts &&
        mkdir "$AUTOPILOT_OUTPUTS/a b" && printf 'x\0y' >"$AUTOPILOT_OUTPUTS/a b/보고서" && mkfifo outputs/pipe &&
        head -c 17000000 /dev/zero >"outputs/a a" &&
        echo '{"outcome": "needs_input", "summary": "Which one?"}' >"$AUTOPILOT_RESULT""#;
    let fleet = Fleet::new(kind, TASK, 1, script, "");
    fleet.work();
    assert_has(fleet.line("[?] T001"), "Which one?");
    let folder = mirror(&fleet);
    assert_eq!(
        [folder.progress().unwrap(), folder.facts().unwrap()],
        ["half\n", "사실\n"]
    );
    let outputs = folder.outputs();
    assert_eq!(
        (outputs.files, outputs.refused),
        (vec!["a b/보고서".to_owned()], vec!["a a".to_owned()])
    );
    assert_eq!(
        std::io::read_to_string(folder.output_file("a b/보고서").unwrap()).unwrap(),
        "x\0y"
    );
}

fn only_a_passing_check_ticks_a_task(kind: Kind) {
    for (script, line) in [("echo >built", "[x] T001"), ("", "[?] T001")] {
        let verify = format!("{ONE_ATTEMPT}[verify]\ncommand = ['test', '-e', 'built']\n");
        let fleet = Fleet::new(kind, TASK, 1, script, &verify);
        fleet.work();
        assert_has(fleet.line("T001"), line);
    }
}

fn a_run_streams_its_output_and_outlives_the_daemon(kind: Kind) {
    let fleet = Fleet::new(
        kind,
        TASK,
        1,
        &format!("echo first; {UNTIL_RELEASED}; echo last; exit 7"),
        ONE_ATTEMPT,
    );
    let daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    fleet
        .spawn("logs", fleet.command(&["logs", "-f", "T001"]))
        .wait_for("working");
    assert_eq!(fleet.runs(), ["T001 running"]);
    drop(daemon);
    fleet.release();
    fleet.once();
    assert_has(fleet.line("[?] T001"), "exited 7: last");
    assert_eq!(
        mirror(&fleet).read_output(0, 1 << 20).unwrap(),
        fs::read(fleet.folder("r1").join("output")).unwrap()
    );
    assert_eq!(fleet.started(), ["T001"]);
}

fn a_cancelled_run_is_ended(kind: Kind) {
    let fleet = Fleet::new(
        kind,
        TASK,
        1,
        "trap 'echo >ended; exit 0' TERM; echo >ready; sleep 600 & wait",
        "",
    );
    let _daemon = fleet.daemon();
    wait_until("it is ready", || fleet.path("ready").exists());
    fleet.run(&["cancel", "T001"]);
    fleet.wait_for_line("you cancelled it");
    assert!(fleet.path("ended").exists());
    assert_eq!(fleet.runs(), ["T001 cancelled"]);
}

fn a_killed_run_has_failed(kind: Kind) {
    let script =
        "trap 'echo $AUTOPILOT_RUN_ID >>ended; exit 0' TERM; echo >>ready; sleep 600 & wait";
    let fleet = Fleet::new(kind, "- [ ] T001 A\n- [ ] T002 B\n", 2, script, ONE_ATTEMPT);
    let _daemon = fleet.daemon();
    wait_until("both are ready", || fleet.read("ready").len() == 2);
    kill_process_group(fleet.supervisor("r1"), Signal::KILL).unwrap();
    kill_process(fleet.supervisor("r2"), Signal::KILL).unwrap();
    wait_until("both have failed", || {
        fleet.runs() == ["T001 failed", "T002 failed"]
    });
    assert_eq!(
        fleet.read("ended"),
        "r2\n",
        "a worker that has lost its supervisor is stopped first"
    );
}

/// Defines `is_alive FILE`, for a file that holds a pid. A process that no one has reaped is not
/// alive.
const IS_ALIVE: &str =
    r#"is_alive() { ps -A -o pid= -o stat= | grep -q "^ *$(cat "$1") [^Z]*$"; }"#;
const NO_BACKOFF: &str = "[retry]\nbackoff = '0s'\n";

fn a_retry_never_starts_beside_a_worker_whose_supervisor_was_killed(kind: Kind) {
    // The process keeps none of the descriptors that it was given, and takes its time to end.
    let script = format!(
        r#"{IS_ALIVE}
        if [ -e first ]; then is_alive first && echo beside >>second || echo alone >>second; exit 0; fi
        exec >own.log 2>&1 8>&- 9>&-; trap 'sleep 2; exit 0' TERM; echo $$ >first; sleep 600 & wait"#
    );
    let fleet = Fleet::new(kind, TASK, 1, &script, NO_BACKOFF);
    let _daemon = fleet.daemon();
    wait_until("it is ready", || !fleet.read("first").is_empty());
    kill_process(fleet.supervisor("r1"), Signal::KILL).unwrap();
    fleet.wait_for_line("[x] T001");
    assert_eq!(fleet.read("second"), "alone\n");
}

fn work_or_a_check_that_a_shutdown_interrupts_is_run_again(kind: Kind) {
    let polite = r#"case $AUTOPILOT_RUN_ID in r1 | r3)
        trap "exit 0" TERM; echo >"$HOME/ready-$AUTOPILOT_RUN_ID"; sleep 600 & wait ;; esac"#;
    let more =
        format!("worktree = true\n{NO_BACKOFF}[verify]\ncommand = ['sh', '-c', '''{polite}''']\n");
    let mut fleet = Fleet::new(kind, TASK, 1, polite, &more);
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).in_git();
    let _daemon = fleet.daemon();
    for run in ["r1", "r3"] {
        wait_until("it is ready", || {
            fleet.home().join(format!("ready-{run}")).exists()
        });
        kill_process_group(fleet.supervisor(run), Signal::TERM).unwrap();
    }
    fleet.wait_for_line("[x] T001");
    let runs = column(&fleet.json(&["runs"])["runs"], &["type", "status"]);
    assert_eq!(
        runs,
        [
            "work failed",
            "work completed",
            "check failed",
            "check completed"
        ]
    );
}

fn a_detached_server_is_gone_before_the_check_begins(kind: Kind) {
    let script = r#"perl -MPOSIX -e 'fork and exit; setsid; fork and exit; open STDOUT, ">", "server"; $| = 1;
        print "$$\n"; sleep 600' >/dev/null 2>&1; until [ -s server ]; do sleep 0.05; done"#;
    let verify = format!(
        "{ONE_ATTEMPT}[verify]\ncommand = ['sh', '-c', '''{IS_ALIVE}; ! is_alive server''']\n"
    );
    let fleet = Fleet::new(kind, TASK, 1, script, &verify);
    fleet.once();
    assert_has(fleet.line("T001"), "[x]");
}

fn the_deadline_ends_a_run(kind: Kind) {
    let fleet = Fleet::new(
        kind,
        TASK,
        1,
        "sleep 600",
        &format!("timeout = '1s'\n{ONE_ATTEMPT}"),
    );
    fleet.once();
    assert_has(fleet.line("[?] T001"), "passed its deadline");
}

fn a_program_that_a_user_installed_is_found_without_a_login(kind: Kind) {
    let fleet = Fleet::new(kind, TASK, 1, "", "");
    fleet.script("../home/.local/bin/my-worker", "");
    fleet.configure(&format!(
        "{NO_JUDGE}[[node]]\nname = 'here'\ncommand = ['my-worker']\n{}",
        fleet.keys()
    ));
    fleet.once();
    assert_eq!(fleet.runs(), ["T001 completed"]);
}

fn the_doctor_can_try_a_job(kind: Kind) {
    assert_has(
        Fleet::new(kind, TASK, 1, "", "").run(&["doctor", "--run"]),
        "it did a small job",
    );
}

/// A fleet in a repository, whose agent runs `script` and whose check wants a file named `built`.
fn with_agent(kind: Kind, script: &str) -> Fleet {
    let mut fleet = Fleet::new(kind, TASK, 1, "", "");
    let agent = fleet.agent("here", "claude", script);
    fleet.configure(&format!(
        "{NO_JUDGE}{agent}{}[verify]\ncommand = ['test', '-e', 'built']\n",
        fleet.keys()
    ));
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).in_git();
    fleet
}

fn an_agent_leaves_a_branch_whose_merge_ticks_the_task(kind: Kind) {
    let fleet = with_agent(kind, &finishing("echo 1 >built"));
    fleet.once();
    assert_has(fleet.line("[?] T001"), "1 commit, 1 file");
    fleet.git(&[
        "merge",
        fleet.run_view(0)["outputs"][0]["branch"].as_str().unwrap(),
    ]);
    fleet.once();
    assert_has(fleet.line("T001"), "[x]");
}

fn an_agent_that_hangs_after_its_result_is_ended_without_the_daemon(kind: Kind) {
    let script = finishing("echo 1 >built") + "echo 'a warning'; sleep 600";
    let fleet = with_agent(kind, &script);
    let daemon = fleet.daemon();
    fleet.wait_for_starts(1);
    drop(daemon);
    wait_until("the run has ended", || {
        fleet.folder("r1").join("exit").exists()
    });
    fleet.once();
    assert_eq!(fleet.runs(), ["T001 completed"; 2]);
    assert_has(fleet.line("[?] T001"), "1 commit, 1 file");
}

fn only_the_end_of_endless_output_is_kept(kind: Kind) {
    let script = r#"yes 'a line of output' | head -n 2200000
        until [ -e "$AUTOPILOT_RUN_DIR/cut" ]; do sleep 0.1; done; echo the end"#;
    let fleet = Fleet::new(kind, TASK, 1, script, "");
    fleet.once();
    assert_eq!(
        fleet.run(&["logs", "T001", "-n", "2"]),
        "a line of output\nthe end\n"
    );
    assert_eq!(fleet.runs(), ["T001 completed"]);
    let size = |name| fs::metadata(fleet.folder("r1").join(name)).unwrap().len();
    assert!(size("output") + size("earlier") < 16 << 20);
    assert!(mirror(&fleet).output_start() > 0);
}

#[tokio::main(flavor = "current_thread")]
async fn a_short_command_gives_its_output_or_the_reason_why_not(kind: Kind) {
    let fleet = Fleet::new(kind, TASK, 1, "", "");
    let paths = Paths {
        root: fleet.path(""),
        config: Default::default(),
        state: fleet.home().join("state"),
    };
    let mut config = Config::parse(ConfigText {
        name: "".into(),
        text: Some(fleet.read("config/autopilot.toml")),
    })
    .unwrap();
    let declared = config.nodes().next().unwrap();
    let found = Node::new(declared, &paths).contact(declared).await;
    config.add_workers(
        found
            .iter()
            .filter_map(|(name, contact)| Some((name, contact.worker.as_ref()?))),
    );
    let settings = config.nodes().next().unwrap();
    let node = Node::new(settings, &paths);
    let input = (0..=255).cycle().take(300_000).collect::<Vec<u8>>();
    let directory = settings.directory(None, &paths.root);
    let exec = async |words: &[&str], directory: &str, seconds| {
        let words: Vec<_> = words.iter().map(|&word| word.to_owned()).collect();
        node.exec(&words, directory, &input, Duration::from_secs(seconds))
            .await
    };

    let script = r#"cat; cat tasks.md >&2; printf %s "$0" >&2; exit 255"#;
    let output = exec(&["sh", "-c", script, "it's $HOME"], &directory, 60)
        .await
        .unwrap();
    assert!(output.stdout == input);
    assert_eq!(
        (output.status.code(), output.stderr),
        (Some(255), format!("{TASK}it's $HOME").into_bytes())
    );
    assert!(matches!(
        exec(&["sh"], "/no/such/folder", 60).await,
        Err(Error::NoFolder(_))
    ));
    assert_has(
        exec(&["no-such-tool"], "/", 60)
            .await
            .unwrap_err()
            .to_string(),
        "`no-such-tool` was not found",
    );
    assert_has(
        exec(&["sleep", "600"], "/", 1)
            .await
            .unwrap_err()
            .to_string(),
        "did not finish within 1s",
    );
}
