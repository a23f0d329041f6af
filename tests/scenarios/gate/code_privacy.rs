//! Which code a judge is shown, and which it never is.

use std::{fs, sync::Once};

use super::code::{FILE, TASK, before_the_work, do_the_work, seeing_work};
use crate::support::{
    Workspace, assert_has,
    code_reader::{fresh, look},
    judge::{RULE_WORDS, StandIn},
};

#[test]
fn untracked_ignored_private_and_secret_files_are_never_shown_or_named() {
    let judge = StandIn::new(&[]);
    judge.code.answer_with(|task, files| match task {
        _ if files.contains("in plain sight") => fresh(),
        "T-1 One" => look(&[
            ("search", "", "needle"),
            ("list", "", ""),
            ("list", "a", ""),
        ]),
        "T-2 Two" => look(&[
            ("read", ".env", ""),
            ("read", "../home/key", ""),
            ("read", "link", ""),
        ]),
        _ => look(&[
            ("search", ":(top)", "needle"),
            ("read", "config/autopilot.toml", ""),
        ]),
    });
    let tasks = "- [ ] T-1 One\n- [ ] T-2 Two\n- [ ] T-3 Three\n- [ ] T-4 needle hush #private\n";
    let workspace = before_the_work(tasks, &judge, "# needle hush\n");
    for (path, text) in [
        (
            "a/open.py",
            "needle in plain sight\nneedle_password = 'hush12345'\n\
             needle <password>hush77</password>\n",
        ),
        (".env", "needle=hush"),
        ("../home/key", "needle hush"),
        ("a/hush.pem", "needle"),
        ("a/hush-tagged.py", "needle\n# #private\n"),
        ("a/hush-front.md", "---\nprivate: true\n---\nneedle\n"),
        ("a/hush-key.txt", "needle\n-----BEGIN EC PRIVATE KEY-----\n"),
        ("a/hush-ignored.py", "needle"),
        ("a/hush-tagged-since.py", "needle\n"),
    ] {
        workspace.write(path, text);
    }
    std::os::unix::fs::symlink("../home/key", workspace.path("link")).unwrap();
    workspace.commit_on("2026-01-06", "More");
    workspace.write(".gitignore", "*-ignored.py\n");
    workspace.write("a/hush-untracked.py", "needle");
    workspace.append("a/hush-tagged-since.py", "#private\n");
    workspace.append(FILE, "needle hush, not committed\n");

    workspace.scan();
    let mut prompts = judge.code.take();
    assert_has(&prompts[1], "needle in plain sight");
    prompts.extend(judge.take().into_iter().map(|prompt| prompt.text));
    for prompt in prompts {
        assert!(!prompt.contains("hush"), "{prompt}");
    }
}

#[test]
fn a_judge_that_may_be_elsewhere_gets_no_code_until_the_config_says_so() {
    let judge = seeing_work("done");
    let workspace = before_the_work(TASK, &judge, "");
    do_the_work(&workspace);
    workspace.write("../home/key", "k");
    let config = workspace.read("config/autopilot.toml");
    let config = config.replace("exam =", "api_key_file = '~/key'\nexam =");
    workspace.configure(&config);
    assert_eq!(workspace.scan(), ["T-1 fresh dispatch"]);
    assert!(judge.code.take().is_empty());
    let doctor = workspace.output(&["doctor"]).stdout;
    assert_has(String::from_utf8_lossy(&doctor), "`read_code = true`");

    workspace.configure(&format!("{config}read_code = true\n"));
    assert_eq!(workspace.scan(), ["T-1 done close"]);
    workspace.configure(&format!("{config}read_code = false\n"));
    assert_eq!(workspace.scan(), ["T-1 fresh dispatch"]);
}

/// Every prompt that has come since the last call, whether about records or about code.
fn all_prompts(judge: &StandIn) -> String {
    let mut prompts = judge.code.take();
    prompts.extend(judge.take().into_iter().map(|prompt| prompt.text));
    prompts.join("\n")
}

/// Has the judge ask for a file that only a look-up shows. While it answers its first prompt,
/// `addition` is appended to the file `changed`.
fn change_during_reading(tasks: &str, judge: &StandIn, changed: &str, addition: &str) -> Workspace {
    let workspace = before_the_work(tasks, judge, "");
    let config = workspace.read("config/autopilot.toml");
    workspace.configure(&config.replace("exam =", "concurrency = 1\nexam ="));
    workspace.write("zone/q.py", "hush\n");
    workspace.git(&["add", "."]);
    workspace.git(&["commit", "--amend", "--no-edit"]);
    let path = workspace.path(changed);
    let text = workspace.read(changed) + addition;
    let first_prompt = Once::new();
    judge.code.answer_with(move |_, _| {
        if first_prompt.is_completed() {
            return fresh();
        }
        first_prompt.call_once(|| fs::write(&path, &text).unwrap());
        look(&[("read", "zone/q.py", "")])
    });
    workspace
}

const CONFIG: &str = "config/autopilot.toml";

#[test]
fn a_scan_sends_no_further_code_once_read_code_is_off() {
    let judge = StandIn::new(&[]);
    // There are several batches, so some prompts wait for their turn.
    let tasks: String = (1..=30)
        .map(|n| format!("- [ ] T-{n} Build part {n}\n"))
        .collect();
    let workspace = change_during_reading(&tasks, &judge, CONFIG, "read_code = false\n");
    assert_has(workspace.run(&["scan"]), "config no longer allows");
    assert_eq!(judge.code.take().len(), 1);
}

#[test]
fn the_daemon_ends_a_reading_once_read_code_is_off_and_starts_the_task() {
    let judge = StandIn::new(&[]);
    let workspace = change_during_reading(TASK, &judge, CONFIG, "read_code = false\n");
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    assert_eq!(judge.code.take().len(), 1);
}

#[test]
fn a_reading_starts_again_without_a_file_that_is_hidden_meanwhile() {
    for (changed, addition, is_sent) in [
        ("zone/q.py", "# #private\n", false),
        (".git/info/exclude", "zone/\n", false),
        (CONFIG, "# A remark\n", true),
    ] {
        let judge = StandIn::new(&[]);
        let workspace = change_during_reading(TASK, &judge, changed, addition);
        assert_eq!(workspace.scan(), ["T-1 fresh dispatch"]);
        let prompts = judge.code.take();
        assert_eq!(prompts.len(), 2, "{changed}");
        assert_eq!(prompts[1].contains("hush"), is_sent, "{changed}");
        assert_eq!(prompts[1].contains("q.py"), is_sent, "{changed}");
    }
}

#[test]
fn eval_history_follows_a_change_that_is_made_while_it_runs() {
    for (changed, addition) in [
        ("zone/q.py", "# #private\n"),
        (CONFIG, "read_code = false\n"),
    ] {
        let judge = StandIn::new(&[]);
        let workspace = change_during_reading(TASK, &judge, changed, addition);
        workspace.replace("[ ] T-1", "[x] T-1");
        workspace.commit("Tick");
        workspace.output(&["eval", "--history"]);
        let prompts = judge.code.take().concat();
        assert_has(&prompts, "export_csv");
        assert!(!prompts.contains("hush"), "{prompts}");
    }
}

#[test]
fn eval_history_keeps_back_what_was_reworded_or_renamed_and_is_private_today() {
    let judge = StandIn::new(&[]);
    let tasks = format!("{TASK}- [ ] T-2 File the hush notes\n- [ ] T-3 Check `SALARY`\n");
    let workspace = before_the_work(&tasks, &judge, "");
    workspace.write("src/notes.md", "SALARY of the hush team: 90k\n");
    workspace.write("decision-log/pay.md", "No hush rise\n");
    workspace.replace("[ ] T-1", "[x] T-1");
    do_the_work(&workspace);
    workspace.git(&["tag", "then"]);

    workspace.replace("File the hush notes", "See a lawyer #private");
    workspace.write("decision-log/pay.md", "Pay is frozen #private\n");
    workspace.git(&["mv", "src/notes.md", "src/staff.md"]);
    workspace.commit("Rename");
    workspace.git(&["mv", "src/staff.md", "src/hr.md"]);
    workspace.commit("Rename again");
    workspace.write("src/hr.md", "#private\n");
    workspace.run(&["eval", "--history", "--to", "then"]);
    let prompts = all_prompts(&judge);
    assert_has(&prompts, "SALARY");
    assert!(
        !prompts.contains("hush") && !prompts.contains("notes.md"),
        "{prompts}"
    );
}

#[test]
fn a_commit_stops_naming_a_file_that_becomes_private_or_ignored() {
    let judge = StandIn::new(&[]);
    let workspace = before_the_work(TASK, &judge, "read_code = false\n");
    let utf16 = "#private".encode_utf16().flat_map(u16::to_le_bytes);
    workspace.write("wide.txt", utf16.collect::<Vec<_>>());
    for name in ["a.md", "b.md", "c.log", "d.md"] {
        workspace.write(name, "text\n");
    }
    workspace.append(CONFIG, "# A remark\n");
    workspace.commit("Add");
    let mut tasks = 1;
    let mut assert_names = |names: &str| {
        tasks += 1;
        workspace.append("tasks.md", &format!("- [ ] T-{tasks} Paint wall {tasks}\n"));
        workspace.scan();
        assert_has(
            all_prompts(&judge),
            &format!(r#"Add\nChanged: {names} more""#),
        );
    };
    assert_names("a.md, b.md, c.log, d.md and 2");
    workspace.append("a.md", "#private\n");
    assert_names("b.md, c.log, d.md and 3");
    workspace.write(".gitignore", "*.log\n");
    assert_names("b.md, d.md and 4");
    workspace.append("b.md", "#private\n");
    workspace.commit("Hide");
    assert_names("d.md and 5");
}

#[test]
fn an_older_commit_with_a_rule_is_no_record_once_it_has_left_the_main_branch() {
    for is_reworded in [false, true] {
        let judge = StandIn::noting(&[("polyfill", "hush browsers are unsupported", "superseded")]);
        let tasks = "- [ ] T-1 Water the plants not-before:2099-01-01\n";
        let workspace = before_the_work(tasks, &judge, "[git]\ncommits = 2\n");
        let rule = format!("{RULE_WORDS}hush browsers are unsupported");
        for (number, message) in [&rule, "Sand", "Prime", "Paint"].into_iter().enumerate() {
            workspace.write(&format!("file{number}"), "text");
            workspace.commit_on("2026-02-01", message);
            workspace.once();
        }
        workspace.append("tasks.md", "- [ ] T-260301-01 Add a polyfill\n");
        workspace.commit("Plan");
        assert_eq!(workspace.scan()[1], "T-260301-01 unsure hold");

        workspace.git(&["switch", "--detach", "main~4"]);
        if is_reworded {
            workspace.git(&["commit", "--amend", "-m", &format!("{rule} #private")]);
        } else {
            workspace.git(&["switch", "--detach", "HEAD~"]);
        }
        workspace.git(&["rebase", "--onto", "HEAD", "main~4", "main"]);
        all_prompts(&judge);
        assert_eq!(workspace.scan()[1], "T-260301-01 fresh dispatch");

        workspace.write("file9", "");
        workspace.append("tasks.md", "- [ ] T-260301-02 Test the polyfill\n");
        workspace.commit("Varnish");
        assert_eq!(workspace.scan()[2], "T-260301-02 fresh dispatch");
        assert!(!all_prompts(&judge).contains("hush"));
    }
}
