//! What programs inherit, and whose environment the views speak of.

use std::{fs, process::Command};

use crate::support::{
    NO_JUDGE, Workspace,
    agent::{claude, finishing},
    assert_has,
    chat::Chat,
    entries,
    fleet::{Fleet, Kind},
    judge::StandIn,
    node,
};

const TASK: &str = "- [ ] T001 Paint the door\n";
const SECRETS: [&str; 4] = ["ANTHROPIC_API_KEY", "BOT_TOKEN", "JUDGE_KEY", "SCRIPT_KEY"];

fn with_secrets(mut command: Command) -> Command {
    command.envs(SECRETS.map(|name| (name, format!("hush-{name}"))));
    command
}

/// A shell command that saves its environment under this name.
fn note(name: &str) -> String {
    format!("env >\"$HOME/{name}.env\"")
}

/// The secrets that a [`note`] saw.
fn seen_by(workspace: &Workspace, name: &str) -> Vec<&'static str> {
    let environment = fs::read_to_string(workspace.home().join(format!("{name}.env"))).unwrap();
    SECRETS
        .into_iter()
        .filter(|secret| environment.contains(&format!("hush-{secret}")))
        .collect()
}

fn judge_with_api_key(judge: &StandIn) -> String {
    format!(
        "[gate]\nsettle = '0s'\n{}api_key_env = 'JUDGE_KEY'\n",
        judge.config()
    )
}

#[test]
fn each_program_gets_only_the_secrets_that_it_needs() {
    let judge = StandIn::new(&[]);
    let chat = Chat::start();
    let workspace = Workspace::new(TASK, "");
    let command = |name| format!("['sh', '-c', '{}']", note(name));
    // The first two judges give no reply, so each is tried before the third.
    workspace.script("../home/bin/claude", &note("claude-judge"));
    let config = [
        format!(
            "[[judge]]\nkind = 'command'\ncommand = {}\napi_key_env = 'SCRIPT_KEY'\nexam = false\n",
            command("judge")
        ),
        "[[judge]]\nkind = 'claude'\ncommand = ['~/bin/claude']\nexam = false\n".into(),
        judge_with_api_key(&judge),
        format!(
            "{}token_env = 'BOT_TOKEN'\n",
            chat.table(&workspace, "webhook")
        ),
        format!(
            "[[probe]]\nname = 'up'\ndescription = 'It is up'\ncommand = {}\n",
            command("probe")
        ),
        workspace.agent(
            "mini",
            "claude",
            &finishing(&format!("{}; echo 1 >built", note("agent"))),
        ),
        format!(
            "preflight = {}\n[verify]\ncommand = {}\n",
            command("preflight"),
            command("check")
        ),
    ];
    workspace.configure(&config.concat());
    let workspace = workspace.in_git();
    workspace.script(".git/hooks/post-checkout", &note("hook"));
    assert!(
        with_secrets(workspace.command(&["run", "--once"]))
            .output()
            .unwrap()
            .status
            .success()
    );

    for name in ["probe", "preflight", "hook", "check"] {
        assert_eq!(seen_by(&workspace, name), [""; 0], "{name}");
    }
    assert_eq!(seen_by(&workspace, "judge"), ["SCRIPT_KEY"]);
    assert_eq!(seen_by(&workspace, "claude-judge"), ["ANTHROPIC_API_KEY"]);
    assert_eq!(seen_by(&workspace, "agent"), ["ANTHROPIC_API_KEY"]);
}

fn a_node_gets_a_secret_only_by_pass_env(kind: Kind) {
    for (setting, expected) in [
        ("", &[][..]),
        ("pass_env = ['JUDGE_KEY']\n", &["JUDGE_KEY"]),
    ] {
        let judge = StandIn::new(&[]);
        let mut fleet = Fleet::new(kind, TASK, 1, &note("worker"), setting);
        fleet.configure(
            &fleet
                .read("config/autopilot.toml")
                .replace(NO_JUDGE, &judge_with_api_key(&judge)),
        );
        let with_key = |mut command: Command| {
            command.env("JUDGE_KEY", "hush-JUDGE_KEY");
            command
        };
        if kind == Kind::Nats {
            fleet.workers.clear();
            let worker = fleet.command(&["worker", &fleet.url(), "--node", "here", "--name", "b"]);
            fleet
                .workers
                .push(fleet.spawn("worker-b.log", with_key(worker)));
            fleet.workers[0].wait_for("serving");
        }
        if kind == Kind::Ssh {
            fleet.cut_off();
            fleet.start_sshd("AcceptEnv JUDGE_KEY\n");
            fleet.append("../home/ssh_config", "SendEnv *_KEY\n");
        }
        assert!(
            with_key(fleet.command(&["run", "--once"]))
                .output()
                .unwrap()
                .status
                .success()
        );
        assert_eq!(seen_by(&fleet, "worker"), expected);
    }
}

#[test]
fn a_local_node_or_a_stand_in_for_ssh_gets_a_secret_only_by_pass_env() {
    a_node_gets_a_secret_only_by_pass_env(Kind::Local);
    a_node_gets_a_secret_only_by_pass_env(Kind::StandIn);
}

mod nats {
    #[test]
    #[ignore = "needs nats-server"]
    fn a_worker_with_the_daemons_environment_passes_on_a_secret_only_by_pass_env() {
        super::a_node_gets_a_secret_only_by_pass_env(super::Kind::Nats);
    }
}

#[test]
#[ignore = "needs sshd"]
fn sshd_is_sent_a_secret_only_by_pass_env() {
    a_node_gets_a_secret_only_by_pass_env(Kind::Ssh);
}

#[test]
fn views_look_for_programs_where_the_daemon_does() {
    let config = format!(
        "{NO_JUDGE}{}hours = '00:00-00:01'\n[[node]]\nname = 'own'\ncommand = ['my-worker']\n",
        node(1, "")
    );
    for daemon_has_it in [true, false] {
        let workspace = Workspace::new("", &config);
        workspace.script(
            if daemon_has_it {
                "../home/service/my-worker"
            } else {
                "../home/bin/my-worker"
            },
            "",
        );
        let mut command = workspace.command(&["run"]);
        command.env(
            "PATH",
            format!(
                "{}:/usr/bin:/bin",
                workspace.home().join("service").display()
            ),
        );
        let daemon = workspace.spawn("daemon.log", command);
        daemon.wait_for("started, version");
        for view in ["status", "nodes", "doctor"] {
            let shown = String::from_utf8(workspace.output(&[view, "--json"]).stdout).unwrap();
            assert_eq!(
                shown.contains("`my-worker` was not found"),
                !daemon_has_it,
                "{view}: {shown}"
            );
        }
    }
}

#[test]
fn a_shell_without_the_judges_key_reports_no_trouble_that_the_daemon_does_not_have() {
    let judge = StandIn::new(&[]);
    let workspace = Workspace::new("", &judge_with_api_key(&judge));
    workspace.write("decision-log/colour.md", "The door is green.\n");
    let daemon = workspace.spawn("daemon.log", with_secrets(workspace.command(&["run"])));
    daemon.wait_for("started, version");
    let checked =
        String::from_utf8(workspace.output(&["check", "Paint", "the", "gate"]).stdout).unwrap();
    assert_has(checked, "only the running daemon has its key");
    for view in ["scan", "status", "doctor", "logs"] {
        let shown = String::from_utf8(workspace.output(&[view]).stdout).unwrap();
        assert!(!shown.contains("JUDGE_KEY"), "{view}: {shown}");
    }
    drop(daemon);

    let _daemon = workspace.daemon();
    let shown = with_secrets(workspace.command(&["doctor"]))
        .output()
        .unwrap()
        .stdout;
    assert_has(
        String::from_utf8(shown).unwrap(),
        "JUDGE_KEY is empty in the running daemon",
    );
}

/// A fleet whose one node has a stand-in for Claude, which runs `script`.
fn with_claude_on(kind: Kind, script: &str, more_config: &str) -> Fleet {
    let fleet = Fleet::new(kind, TASK, 1, "", "");
    let agent = fleet.agent("mini", "claude", script);
    fleet.configure(&format!("{NO_JUDGE}{agent}{}{more_config}", fleet.keys()));
    fleet
}

#[test]
fn a_logout_over_ssh_points_to_the_keychain_or_to_the_keys_file() {
    let logout = claude(serde_json::json!({"is_error": true, "result": "Please run /login"}));
    for (settings, advice) in [
        ("", "unable to read the login keychain"),
        ("key_files.AGENT_TOKEN = '~/token'\n", "check the key that"),
    ] {
        let fleet = with_claude_on(Kind::StandIn, &logout, settings);
        fleet.write("../home/token", "expired");
        assert_has(fleet.once(), advice);
    }
}

#[test]
fn only_the_agent_gets_a_key_from_a_file_and_nothing_stores_it() {
    gives_a_key_from_a_file(Kind::Local);
    gives_a_key_from_a_file(Kind::StandIn);
}

fn gives_a_key_from_a_file(kind: Kind) {
    let note = |who: &str| format!("echo \"{who}=$AGENT_TOKEN\" >>\"$HOME/seen\"");
    let settings = format!(
        "key_files.AGENT_TOKEN = \"~/열쇠 [it's] $x\"\npreflight = ['sh', '-c', '{}']\n\
         [verify]\ncommand = ['sh', '-c', '{}']\n",
        note("preflight"),
        note("check"),
    );
    let script = finishing(&note("agent"));
    let workspace = with_claude_on(kind, &script, &settings);
    let report = workspace.output(&["doctor", "--run"]).stdout;
    assert_has(String::from_utf8(report).unwrap(), "put AGENT_TOKEN there");

    workspace.write("../home/열쇠 [it's] $x", "made-up-$(token)\r\n");
    workspace.once();
    assert_eq!(
        workspace.read("../home/seen"),
        "preflight=\nagent=made-up-$(token)\ncheck=\n"
    );
    let mut paths = vec![
        workspace.state().unwrap(),
        workspace.home().join(".autopilot"),
    ];
    while let Some(path) = paths.pop() {
        paths.extend(entries(&path));
        if path.is_file() {
            let stored = fs::read(&path).unwrap();
            assert!(!String::from_utf8_lossy(&stored).contains("made-up-"));
        }
    }
}

#[test]
fn doctor_tries_an_agent_with_a_services_environment_or_with_the_daemons() {
    let script = format!(
        "echo \"$ORIGIN $(ulimit -S -n)\" >>\"$HOME/seen\"\n[ -n \"$ORIGIN\" ] || exit 1\n{}",
        finishing("")
    );
    let mut workspace = Workspace::with_claude("- [x] T001 Paint the door\n", &script, "");
    workspace.set_variable("ORIGIN", "terminal");
    assert_has(
        workspace.run(&["doctor", "--run"]),
        "only with this terminal's variables",
    );

    let plain = workspace.command(&[]);
    let mut run = Command::new("/bin/sh");
    run.args(["-c", "ulimit -S -n 200; exec \"$0\" run"])
        .arg(plain.get_program())
        .current_dir(workspace.path(""))
        .env_clear()
        .envs(plain.get_envs().map(|(name, value)| (name, value.unwrap())))
        .env("ORIGIN", "daemon");
    let daemon = workspace.spawn("daemon.log", run);
    daemon.wait_for("started, version");
    assert_has(workspace.run(&["doctor", "--run"]), "it did a small job");

    let seen = workspace.read("../home/seen");
    let seen: Vec<_> = seen.lines().collect();
    assert!([" 1024", " 10240"].contains(&seen[0]), "{seen:?}");
    assert!(seen[1].starts_with("terminal "), "{seen:?}");
    assert_eq!(seen[2..], ["daemon 200"]);
}
