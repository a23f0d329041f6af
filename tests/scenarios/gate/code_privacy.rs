//! Which code a judge is shown, and which it never is.

use super::code::{FILE, TASK, before_the_work, do_the_work, seeing_work};
use crate::support::{
    assert_has,
    code_reader::{fresh, look},
    judge::StandIn,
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
            "needle in plain sight\nneedle_password = 'hush12345'\n",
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
