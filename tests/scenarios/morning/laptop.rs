//! `--host` and `connect`, against a real sshd.

use std::{fs, net::TcpStream, os::unix::fs::symlink};

use serde_json::json;

use super::{NIGHT, clear_the_night, night_of};
use crate::support::{
    UNTIL_RELEASED, Workspace, assert_has,
    fleet::{Fleet, Kind},
    http::Http,
    judge::StandIn,
    node,
    terminal::Terminal,
    wait_until,
};

/// Starts sshd for the mini, whose login shell is `shell`. Gives a laptop that knows it as `mini`,
/// and the value for `--host`.
fn laptop_for(mini: &mut Fleet, shell: &str) -> (Workspace, String) {
    fs::create_dir_all(mini.file(".cargo/bin")).unwrap();
    let installed = mini.file(".cargo/bin/autopilot");
    symlink(env!("CARGO_BIN_EXE_autopilot"), installed).unwrap();
    mini.start_sshd(&format!(
        "ForceCommand PATH=/usr/bin:/bin AUTOPILOT_STATE_DIR=$HOME/../state \
         exec {shell} -c \"$SSH_ORIGINAL_COMMAND\"\n"
    ));
    let laptop = Workspace::new("", "");
    let ssh = format!("exec /usr/bin/ssh -F {} \"$@\"", mini.file("ssh_config"));
    laptop.script("../home/bin/ssh", &ssh);
    (laptop, "mini:~/../work".into())
}

#[test]
#[ignore = "needs sshd and tmux"]
fn a_night_is_cleared_from_a_laptop_over_sshd() {
    let mut mini = Fleet::unstarted(Kind::Ssh, "");
    let workspace = std::mem::replace(&mut mini.workspace, Workspace::new("", ""));
    mini.workspace = night_of(workspace, NIGHT);
    let (laptop, host) = laptop_for(&mut mini, "zsh");
    let _daemon = mini.daemon();
    let command = laptop.command(&["--host", &host, "review"]);
    clear_the_night(Terminal::in_tmux(&laptop, &command), &mini);
}

#[test]
#[ignore = "needs sshd"]
fn words_files_and_exit_codes_cross_sshd_whatever_the_login_shell() {
    const WORDS: &str = r#"결제 'a' "b" \' \\ $(touch x) `id` ! % +"#;
    let judge = StandIn::new(&[("Blue it is", "go with blue", "said")]);
    for shell in ["sh", "zsh", "fish"] {
        let mut mini =
            Fleet::unstarted(Kind::Ssh, "- [ ] T-1 Red\n- [x] T-2 Blue supersedes:T-1\n");
        mini.configure(&judge.config());
        let (laptop, host) = laptop_for(&mut mini, shell);
        assert_has(laptop.error(&["connect", "mini:nowhere"]), "HOST:DIR");
        assert_eq!(laptop.json(&["connect"])["host"], json!(null));
        laptop.run(&["connect", &host]);

        laptop.run(&["add", WORDS]);
        assert_has(mini.read("tasks.md"), WORDS);
        assert_eq!(laptop.output(&["check", "T-1"]).status.code(), Some(10));
        laptop.write("notes.txt", "We go with blue");
        assert_has(
            laptop.run(&["decide", "--from", "notes.txt"]),
            "in notes.txt",
        );
        laptop.run(&["pause"]);
        assert!(mini.json(&["status"])["paused_since"].is_string());

        assert_eq!(laptop.json(&["status", "--local"])["open"], 0);
        laptop.run(&["connect", "--off"]);
        assert_eq!(laptop.json(&["status"])["open"], 0);
    }
}

#[test]
#[ignore = "needs sshd"]
fn a_log_is_followed_and_the_console_is_forwarded_over_sshd() {
    let mut mini = Fleet::unstarted(Kind::Ssh, "- [ ] T-1 Work\n");
    let worker = node(1, &format!("{UNTIL_RELEASED}; echo 끝"));
    mini.configure(&format!("{}{worker}", crate::support::NO_JUDGE));
    let (laptop, host) = laptop_for(&mut mini, "sh");
    let _daemon = mini.daemon();
    mini.wait_for_starts(1);
    let follow = laptop.command(&["--host", &host, "logs", "-f", "T-1"]);
    let follower = laptop.spawn("log", follow);
    follower.wait_for("working");
    mini.release();
    follower.wait_for("끝");
    assert!(follower.finish());

    let console = laptop.spawn("console", laptop.command(&["console", "--host", &host]));
    console.wait_for("until you press Ctrl-C");
    let printed = console.printed();
    let (base, token) = printed
        .lines()
        .next()
        .unwrap()
        .split_once("/?token=")
        .unwrap();
    assert!(!mini.run(&["console"]).starts_with(base));
    assert_eq!(Http::new(base, token).get("/api/runs").json()["total"], 1);
    drop(console);
    wait_until("the port is closed", || {
        TcpStream::connect(base.trim_start_matches("http://")).is_err()
    });
}
