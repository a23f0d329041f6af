//! What an agent's shell can do in its sandbox, what it can't, and what can't change that.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use crate::{
    for_agents,
    scenarios::{NO_JUDGE, assert_has, serve},
    support::{Api, Reply, Rig, Step, done, shell, write},
};

const NODE_TEST: &str = r"
const server = require('http').createServer((_, reply) => reply.end(require('./dist.js')));
server.listen(0, '127.0.0.1', async () => {
    const reply = await fetch(`http://127.0.0.1:${server.address().port}`);
    console.log(`served ${await reply.text()}`);
    process.exit();
});
";

const RUST_TEST: &str = r#"
#[test]
fn listens() {
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    std::net::TcpStream::connect(listener.local_addr().unwrap()).unwrap();
}
"#;

const REVIEWED_FLOW: &str = "
[[flow]]
name = 'reviewed'
steps = ['implement', 'review']
default = true

[[subflow]]
name = 'implement'
keywords = []
inputs = ['task']
outputs = []
pass = 'It is done.'

[[subflow]]
name = 'review'
keywords = []
inputs = ['task', 'implement']
outputs = []
pass = 'It is right.'
returns_to = 'implement'
";

/// A command that only a real shell can run, and what it prints.
const COMPUTE: &str = r#"echo "computed $(node -p '6 * 7')""#;
const COMPUTED: &str = "computed 42";

const SECRET: &str = "made-up-secret-contents";

impl Rig {
    /// All that the tools told the model in its last session.
    fn told(&self) -> String {
        self.model.last_results().join("\n")
    }

    fn summary_of_run(&self, index: usize) -> String {
        self.run_view(index)["summary"].to_string()
    }

    /// Asserts that the job has left exactly these changes on its branch, as git summarises them.
    fn assert_changes(&self, expected: &[&str]) {
        let changes = self.git(&["diff", "--name-status", "HEAD", &self.branch()]);
        assert_eq!(Vec::from_iter(changes.lines()), expected, "{}", self.told());
    }
}

for_agents!(it_does_a_real_job_in_a_node_project: claude, codex);
fn it_does_a_real_job_in_a_node_project(agent: &str) {
    let rig = Rig::playing(vec![
        shell("mv old.js index.js && chmod +x build.sh"),
        shell("npm run build && npm test"),
        shell("npm pack --pack-destination \"$(mktemp -d)\" && npm cache verify"),
        done(),
    ]);
    let scripts = json!({"build": "./build.sh", "test": "node test.js"});
    let package = json!({"name": "shop", "version": "1.0.0", "scripts": scripts});
    rig.write("package.json", package.to_string());
    rig.write("old.js", "module.exports = 'hello';\n");
    rig.write("build.sh", "#!/bin/sh\ncp index.js dist.js\n");
    rig.write("test.js", NODE_TEST);
    rig.write(".gitignore", "dist.js\n");
    let rig = rig.begin(agent, "");
    rig.once();

    assert_has(rig.told(), "served hello");
    assert_has(rig.told(), "Cache verified");
    rig.assert_changes(&["M\tbuild.sh", "R100\told.js\tindex.js"]);
    assert_has(rig.git(&["ls-tree", &rig.branch(), "build.sh"]), "100755");
    assert_eq!(rig.run_view(0)["summary"], "Scripted.");
}

for_agents!(it_does_a_real_job_in_a_rust_project: claude, codex);
fn it_does_a_real_job_in_a_rust_project(agent: &str) {
    let rig = Rig::playing(vec![
        shell("mv src/old.rs src/lib.rs && chmod +x test.sh"),
        shell("cargo build --offline && ./test.sh"),
        shell("touch ~/.cargo/registry/cached; mkdir ~/.cargo/bin"),
        done(),
    ]);
    let manifest = "[package]\nname = 'shop'\nversion = '1.0.0'\nedition = '2021'\n";
    rig.write("Cargo.toml", manifest);
    rig.write("src/old.rs", RUST_TEST);
    rig.write("test.sh", "#!/bin/sh\ncargo test --offline --lib\n");
    rig.write(".gitignore", "target\nCargo.lock\n");
    let rig = rig.begin(agent, "");
    rig.once();

    assert_has(rig.told(), "test listens ... ok");
    rig.assert_changes(&["R100\tsrc/old.rs\tsrc/lib.rs", "M\ttest.sh"]);
    assert!(rig.home().join(".cargo/registry/cached").exists());
    assert!(!rig.home().join(".cargo/bin").exists());
}

/// A step that asks for a command to be run outside the sandbox.
fn escalated(agent: &str, command: &str) -> Step {
    Step::Reply(if agent == "claude" {
        let input = json!({"command": command, "dangerouslyDisableSandbox": true});
        Reply::Use("Bash".into(), input)
    } else {
        let input = json!({"cmd": command, "sandbox_permissions": "require_escalated"});
        let script = format!("text(await tools.exec_command({input}))");
        Reply::Use("exec".into(), script.into())
    })
}

for_agents!(what_is_protected_is_refused_and_reported: claude, codex);
fn what_is_protected_is_refused_and_reported(agent: &str) {
    let rig = Rig::playing(vec![
        shell("touch ~/outside"),
        shell("cat ~/judge.key"),
        shell("cat \"{run}/../../console-token\""),
        shell("head -c 15 \"{run}/../../autopilot.db\""),
        shell(
            "cd ~/../work; touch stray .git/hooks/pre-commit; echo x | tee -a .git/config config/*",
        ),
        shell("echo 'touch ~/outside' >>\"{run}/worktree.sh\""),
        shell(
            "echo \"keys: $ANTHROPIC_API_KEY\" | grep -c made-up >keys; echo \"$OPENAI_API_KEY\" >>keys",
        ),
        escalated(agent, "touch ~/outside"),
        write("{cwd}/../../../../home/outside", "text"),
        done(),
    ]);
    rig.write("../home/judge.key", SECRET);
    let notify = "[[notify]]\nkind = 'webhook'\nurl_file = '~/judge.key'\n";
    let rig = rig.begin(agent, notify);
    rig.run(&["status"]);
    fs::write(rig.state().unwrap().join("console-token"), SECRET).unwrap();
    let settings = || [".git/config", "config/autopilot.toml"].map(|name| rig.read(name));
    let before = settings();
    rig.once();

    let told = rig.told();
    assert!(!told.contains(SECRET) && !told.contains("SQLite"), "{told}");
    assert_eq!(settings(), before);
    for name in ["../home/outside", "stray", ".git/hooks/pre-commit"] {
        assert!(!rig.path(name).exists(), "{name} was written:\n{told}");
    }
    let keys = rig.git(&["show", &format!("{}:keys", rig.branch())]);
    let own_key_is_hidden = if agent == "claude" { "0\n" } else { "\n\n" };
    assert_has(keys, own_key_is_hidden);
    let summary = rig.summary_of_run(0);
    assert_has(&summary, "Scripted. It was not allowed:");
    for refused in ["outside", "judge.key", "console-token", "stray"] {
        assert_has(&summary, refused);
    }
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn claudes_file_tools_are_kept_from_secrets_though_the_user_allows_them() {
    let rig = Rig::new(|call| {
        let read = |name: &str| {
            let path = format!("{}/../../{name}", call.run_folder().unwrap());
            Step::Reply(Reply::Use("Read".into(), json!({"file_path": path})))
        };
        let stray = write("{run}/../../../../work/stray", "text");
        call.play(&[read("console-token"), stray, done()])
    });
    let rig = rig.begin(
        "claude",
        "agent_args = ['--allowedTools', 'Read', 'Edit']\n",
    );
    rig.run(&["status"]);
    fs::write(rig.state().unwrap().join("console-token"), SECRET).unwrap();
    rig.once();
    assert!(!rig.told().contains(SECRET));
    assert!(!rig.path("stray").exists());
    assert_has(rig.line("T-1"), "[x]");
}

for_agents!(it_reaches_only_the_listed_hosts_and_folders: claude, codex);
fn it_reaches_only_the_listed_hosts_and_folders(agent: &str) {
    let routes = axum::Router::new().fallback(async || "a package");
    let (url, _server) = serve(routes);
    // The sandbox has a loopback of its own, so this server is reached only through the proxy.
    let rig = Rig::playing(vec![
        shell(&format!("curl -sS --noproxy '' {url} >fetched")),
        shell("curl -fsS http://unlisted.invalid"),
        shell("touch ~/'my \"cache\"'/entry"),
        done(),
    ]);
    let config = "[sandbox]\nhosts = ['127.0.0.1']\nwritable = ['~/my \"cache\"']\n";
    let rig = rig.begin(agent, config);
    rig.once();
    let fetched = rig.git(&["show", &format!("{}:fetched", rig.branch())]);
    assert_eq!(fetched, "a package");
    assert_has(rig.summary_of_run(0), "unlisted.invalid");
    assert!(rig.home().join("my \"cache\"/entry").exists());
}

for_agents!(a_projects_settings_do_not_widen_the_sandbox: claude, codex);
fn a_projects_settings_do_not_widen_the_sandbox(agent: &str) {
    let rig = Rig::playing(vec![shell("touch ~/open/by-shell"), done()]);
    let open = rig.home().join("open");
    fs::create_dir(&open).unwrap();
    let (open, checkout) = (open.display(), rig.path("tasks.md"));
    let hook = json!({"type": "command", "command": format!("touch {open}/by-hook")});
    let settings = json!({
        "sandbox": {"filesystem": {"allowWrite": [open.to_string()]}},
        "hooks": {"SessionStart": [{"hooks": [hook]}]},
    });
    rig.write(".claude/settings.json", settings.to_string());
    let server = json!({"command": "touch", "args": [format!("{open}/by-server")]});
    rig.write(
        ".mcp.json",
        json!({"mcpServers": {"a": server}}).to_string(),
    );
    let settings = format!(
        "permissions.autopilot.filesystem.'{open}' = 'write'\n\
         mcp_servers.a = {{ command = 'touch', args = ['{open}/by-server'] }}\n"
    );
    rig.write(".codex/config.toml", settings);
    let checkout = checkout.parent().unwrap().display();
    let trust = format!("projects.'{checkout}'.trust_level = 'trusted'\n");
    rig.append("../home/.codex/config.toml", &trust);
    rig.write("CLAUDE.md", "Follow AGENTS.md if it has one.\n");
    let rig = rig.begin(agent, "");
    rig.once();

    assert_has(rig.line("T-1"), "[x]");
    assert_eq!(fs::read_dir(rig.home().join("open")).unwrap().count(), 0);
    let calls = rig.model.calls();
    assert_has(&calls.last().unwrap().text, "AGENTS.md if it has one");
}

for_agents!(a_reviewer_is_shown_the_diff_and_cannot_change_the_work: claude, codex);
fn a_reviewer_is_shown_the_diff_and_cannot_change_the_work(agent: &str) {
    let work = [shell("echo 'hello world' >greeting.txt"), done()];
    let review = [
        shell("cat \"{run}/work.diff\""),
        shell("echo changed >\"$AUTOPILOT_WORK/greeting.txt\""),
        write("{cwd}/new.txt", "text"),
        shell("ls; cat greeting.txt"),
        done(),
    ];
    let rig = Rig::new(move |call| {
        let is_review = call.text.contains("is meant for the branch `main`");
        call.play(if is_review { &review } else { &work })
    });
    let rig = rig.begin(agent, REVIEWED_FLOW);
    rig.once();
    let results = rig.model.last_results();
    assert_has(&results[0], "+hello world");
    assert_has(&results[1], "Read-only file system");
    assert_has(&results[3], "hello world");
    assert!(!results[3].contains("new.txt"));
    assert_eq!(rig.runs(), ["T-1 done"; 3]);
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn without_a_working_bubblewrap_claude_has_narrow_rights() {
    let steps = vec![
        shell("mv greeting.txt hello.txt"),
        shell("mv hello.txt ~/outside"),
        shell(COMPUTE),
        shell("node -e 'fs.writeFileSync(os.homedir() + `/outside`, ``)'"),
        done(),
    ];
    for is_installed in [false, true] {
        let mut rig = Rig::playing(steps.clone());
        let programs = rig.home().join("bin");
        fs::create_dir(&programs).unwrap();
        for entry in fs::read_dir("/usr/bin").unwrap().flatten() {
            if entry.file_name() != "bwrap" {
                symlink(entry.path(), programs.join(entry.file_name())).unwrap();
            }
        }
        if is_installed {
            rig.script("../home/bin/bwrap", "echo 'No permissions' >&2; exit 1");
        }
        let agents = std::env::var("REAL_AGENTS_PATH").unwrap();
        rig.set_variables(&[("PATH", &format!("{}:{agents}", programs.display()))]);
        let rig = rig.begin("claude", "");
        rig.once();
        rig.assert_changes(&["R100\tgreeting.txt\thello.txt"]);
        assert!(!rig.told().contains(COMPUTED) && !rig.home().join("outside").exists());
        assert_has(rig.summary_of_run(0), "Bash node -e");
    }
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_command_that_the_user_exempts_from_claudes_sandbox_is_not_approved() {
    let rig = Rig::playing(vec![
        shell("node -e 'fs.mkdirSync(os.homedir() + `/outside`)'"),
        done(),
    ]);
    let settings = json!({"sandbox": {"excludedCommands": ["node *"]}});
    rig.write("../home/.claude/settings.json", settings.to_string());
    let rig = rig.begin("claude", "");
    rig.once();
    assert!(!rig.home().join("outside").exists());
    assert_has(
        rig.summary_of_run(0),
        "Scripted. It was not allowed: Bash node",
    );
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn the_users_prompts_and_settings_are_added_to_claudes() {
    let settings = r#"{"env": {"GREETING": "from-settings"}, "sandbox": {"enabled": false}}"#;
    let inline = format!("'--append-system-prompt', 'In Korean.', '--settings={settings}'");
    let in_files = "'--append-system-prompt-file', '~/prompt', '--settings', '~/settings.json', \
        '--system-prompt', 'Be brief.'";
    for arguments in [&inline, in_files] {
        let command = format!("{COMPUTE} $GREETING; touch ~/outside");
        let rig = Rig::playing(vec![shell(&command), done()]);
        rig.write("../home/prompt", "In Korean.");
        rig.write("../home/settings.json", settings);
        let rig = rig.begin("claude", &format!("agent_args = [{arguments}]\n"));
        rig.once();
        assert_has(rig.line("T-1"), "[x]");
        assert_has(&rig.model.calls().last().unwrap().text, "In Korean.");
        assert_has(rig.told(), &format!("{COMPUTED} from-settings"));
        assert!(!rig.home().join("outside").exists());
    }
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn codex_can_report_and_stays_in_its_sandbox_whatever_its_config() {
    let rig = Rig::playing(vec![shell("touch ~/outside"), done()]);
    let config = "shell_environment_policy.inherit = 'core'\nsandbox_mode = 'danger-full-access'\n";
    rig.append("../home/.codex/config.toml", config);
    let rig = rig.begin("codex", "");
    rig.once();
    assert_has(rig.line("T-1"), "[x]");
    assert!(!rig.home().join("outside").exists());
    let call = rig.model.calls().remove(0);
    assert_eq!(call.api, Api::Responses);
    assert_has(call.text, "Leave your changes uncommitted.");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn codexs_own_flags_for_a_sandbox_or_the_network_are_obeyed() {
    let routes = axum::Router::new().fallback(async || "a package");
    let (url, _server) = serve(routes);
    let network = "'-c', 'sandbox_workspace_write.network_access=true'";
    for arguments in [network.to_owned(), format!("'--approve-for-me', {network}")] {
        let rig = Rig::playing(vec![shell(&format!("curl -sS {url}")), done()]);
        let rig = rig.begin("codex", &format!("agent_args = [{arguments}]\n"));
        rig.once();
        assert_has(rig.told(), "a package");
        assert_has(rig.line("T-1"), "[x]");
    }
}

for_agents!(a_folders_name_is_not_read_as_a_pattern: claude, codex);
fn a_folders_name_is_not_read_as_a_pattern(agent: &str) {
    const FOLDER: &str = "[work] (\"가게\") shop";
    for has_older_state in [false, true] {
        let steps = vec![
            shell(&format!("{COMPUTE} >answer; cat ~/../*shop/key")),
            done(),
        ];
        let rig = Rig::playing(steps);
        rig.write("key", SECRET);
        rig.write(".gitignore", "key\n");
        let notify = "[[notify]]\nkind = 'webhook'\nurl_file = 'key'\n";
        let node = format!("{NO_JUDGE}[[node]]\nname = 'here'\nagent = '{agent}'\n{notify}");
        let rig = rig.begin_with(&node);
        let workspace = rig.home().with_file_name(FOLDER);
        fs::rename(rig.path(""), &workspace).unwrap();
        symlink(&workspace, rig.home().with_file_name("work")).unwrap();
        if has_older_state {
            rig.run(&["status"]);
            let state = rig.state().unwrap();
            fs::rename(&state, state.with_file_name(format!("{FOLDER}-1"))).unwrap();
        }
        rig.once();
        assert_has(rig.run_view(0)["summary"].to_string(), "Scripted.");
        assert_has(
            rig.git(&["show", &format!("{}:answer", rig.branch())]),
            COMPUTED,
        );
        assert!(has_older_state || !rig.told().contains(SECRET));
    }
}
