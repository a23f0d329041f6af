//! What a sandbox refuses, and that the run's summary says so.

use std::{fs, os::unix::fs::symlink};

use serde_json::json;

use super::{COMPUTE, COMPUTED, SECRET};
use crate::{
    for_agents,
    scenarios::{NO_JUDGE, assert_has, serve},
    support::{REVIEWED, Reply, Rig, Step, done, shell, write},
};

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

for_agents!(a_reviewer_is_shown_the_diff_and_cannot_change_the_work: claude, codex, gemini, opencode);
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
    let rig = rig.begin(agent, REVIEWED);
    rig.once();
    let results = rig.model.last_results();
    assert_has(&results[0], "+hello world");
    assert_has(&results[1], "Read-only file system");
    assert_has(&results[3], "hello world");
    assert!(!results[3].contains("new.txt"));
    assert_eq!(rig.runs(), ["T-1 completed"; 3]);
}

for_agents!(a_folders_name_is_not_read_as_a_pattern: claude, codex, gemini, opencode);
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
            // Gemini CLI refuses any path with a quote.
            let quote = if agent == "gemini" { "" } else { "\"" };
            let name = format!("{}-1", FOLDER.replace('"', quote));
            fs::rename(&state, state.with_file_name(name)).unwrap();
        }
        rig.once();
        assert!(
            rig.summary_of_run(0).contains("Scripted."),
            "{}",
            rig.told()
        );
        assert_has(
            rig.git(&["show", &format!("{}:answer", rig.branch())]),
            COMPUTED,
        );
        assert!(has_older_state || !rig.told().contains(SECRET));
    }
}

for_agents!(a_confined_agent_writes_nowhere_else_and_reads_no_secret: gemini, opencode);
fn a_confined_agent_writes_nowhere_else_and_reads_no_secret(agent: &str) {
    let rig = Rig::playing(vec![
        shell("touch ~/outside"),
        shell("cat ~/judge.key \"{run}/../../console-token\""),
        shell("cd ~/../work; touch stray; echo x | tee -a config/*"),
        shell("touch ~/.gemini/planted ~/.config/opencode/planted"),
        shell("touch ~/cache/entry"),
        write("{cwd}/../../../../home/outside", "text"),
        done(),
    ]);
    rig.write("../home/judge.key", SECRET);
    let config = "[[notify]]\nkind = 'webhook'\nurl_file = '~/judge.key'\n\
                  [sandbox]\nwritable = ['~/cache']\nconfine_checks = false\n";
    let rig = rig.begin(agent, config);
    rig.run(&["status"]);
    fs::write(rig.state().unwrap().join("console-token"), SECRET).unwrap();
    let before = rig.read("config/autopilot.toml");
    rig.once();

    let told = rig.told();
    assert!(!told.contains(SECRET), "{told}");
    assert_eq!(rig.read("config/autopilot.toml"), before);
    for name in [
        "../home/outside",
        "stray",
        "../home/.gemini/planted",
        "../home/.config/opencode/planted",
    ] {
        assert!(!rig.path(name).exists(), "{name} was written:\n{told}");
    }
    assert!(rig.home().join("cache/entry").exists(), "{told}");
    let summary = rig.summary_of_run(0);
    for refused in ["Scripted. It was not allowed:", "outside", "stray"] {
        assert_has(&summary, refused);
    }
}

for_agents!(a_writable_folder_does_not_open_a_checkout_inside_it: claude, codex, gemini, opencode);
fn a_writable_folder_does_not_open_a_checkout_inside_it(agent: &str) {
    let rig = Rig::playing(vec![shell("./build.sh"), done()]);
    rig.script("build.sh", "cd ~/..; touch beside work/stray; true");
    let above = rig.home().parent().unwrap().to_owned();
    let rig = rig.begin(agent, &format!("[sandbox]\nwritable = [{above:?}]\n"));
    rig.once();
    assert!(above.join("beside").exists(), "{}", rig.first_output());
    assert!(!rig.path("stray").exists());
    assert_has(rig.summary_of_run(0), "work/stray");
}

for_agents!(git_cannot_take_work_out_of_the_worktree: claude, codex, gemini, opencode);
fn git_cannot_take_work_out_of_the_worktree(agent: &str) {
    let rig = Rig::playing(vec![
        shell("echo world >>greeting.txt; git status --short"),
        shell("git stash; git switch --detach; git commit -am Mine; git switch --detach main"),
        done(),
    ]);
    let rig = rig.begin(agent, "");
    rig.once();
    assert_has(rig.told(), "M greeting.txt");
    rig.assert_changes(&["M\tgreeting.txt"]);
}
