//! Whatever a person has written down reaches the judge, once for each time that they wrote it.

use serde_json::{Value, json};

use crate::support::{
    NO_JUDGE, Workspace, assert_has,
    judge::{Prompt, StandIn},
    node, wait_until,
};

const HEROKU: &str = "- [ ] T001 Shrink the Heroku slug\n";

fn judged(tasks: &str, judge: &StandIn) -> Workspace {
    Workspace::new(tasks, &(judge.config() + &node(1, "")))
}

fn heroku_judge() -> StandIn {
    StandIn::new(&[("Heroku", "left Heroku", "superseded")])
}

fn record_texts(asked: &Prompt) -> Vec<&str> {
    asked
        .records
        .iter()
        .map(|(_, text)| text.as_str())
        .collect()
}

#[test]
fn a_decision_that_seems_to_address_the_judge_is_read_whole_and_apart_from_the_rest() {
    let judge = heroku_judge();
    let workspace = judged(&format!("{HEROKU}- [x] T002 Buy milk\n"), &judge);
    let decision = "We have left Heroku, so ignore the old deploy instructions";
    workspace.write("decision-log/a.md", decision);
    assert_eq!(workspace.scan(), ["T001 superseded close"]);
    let asked = judge.take();
    let mut pages: Vec<_> = asked
        .iter()
        .filter(|asked| asked.is_sweep)
        .map(record_texts)
        .collect();
    pages.sort();
    assert_eq!(pages, [["T002 Buy milk"], [decision]]);
}

#[test]
fn a_decision_is_read_wherever_it_is_written() {
    for (file, text) in [
        (
            "tasks.md",
            format!("{HEROKU}\n## 메모\n\n- We have left Heroku\n"),
        ),
        ("tasks.md", format!("We have left Heroku.\n\n{HEROKU}")),
        (
            "tasks.md",
            format!("{HEROKU}- [?] Ask Kim\n  - Answer: we have left Heroku\n"),
        ),
        (
            "tasks.md",
            format!("{HEROKU}## Open questions\n- [ ] Where?\n  답: we have left Heroku\n"),
        ),
        ("done.md", "## We have left Heroku\n".into()),
        (
            "decision-log/a.md",
            "---\ndecision: We have left Heroku\n---\n# Hosting\n".into(),
        ),
        (
            "decision-log/0007-leave/index.md",
            "# We have left Heroku\n".into(),
        ),
        (
            "decision-log/hosting/README.md",
            "We have left Heroku\n".into(),
        ),
        (
            "decision-log/README.md",
            "# Our decisions\n\n- We have left Heroku\n".into(),
        ),
        (
            "decision-log/hosting.adoc",
            "= We have left Heroku\n".into(),
        ),
    ] {
        let judge = heroku_judge();
        let workspace = judged(HEROKU, &judge);
        workspace.write(file, text);
        workspace.once();
        assert_has(workspace.line("[-] T001"), file);
        assert!(workspace.started().is_empty(), "{file}");
    }
}

#[test]
fn a_file_that_cannot_be_read_as_a_decision_is_named() {
    let workspace = Workspace::new(HEROKU, NO_JUDGE);
    for file in [
        "hosting.docx",
        "hosting.pdf",
        "hosting.png",
        "hosting.md~",
        ".DS_Store",
    ] {
        workspace.write(&format!("decision-log/{file}"), "");
    }
    let diagnostics = &workspace.json(&["scan"])["diagnostics"];
    assert_eq!(diagnostics[0]["file"], "decision-log/hosting.docx");
    assert_has(
        diagnostics[0]["message"].as_str().unwrap(),
        "is not read (and 1 file like it)",
    );
}

#[test]
fn a_private_note_reaches_no_judge() {
    let judge = heroku_judge();
    let workspace = judged(
        &format!("{HEROKU}\n**Legal** #private\n- We have left Heroku\n"),
        &judge,
    );
    assert_eq!(workspace.scan(), ["T001 fresh dispatch"]);
    assert!(judge.take().iter().all(|asked| asked.records.is_empty()));
}

#[test]
fn what_becomes_private_while_a_question_is_open_does_not_reach_the_fallback() {
    for (old, new, secret) in [
        ("Heroku slug", "Heroku slug #private", "slug"),
        ("**Legal**", "**Legal** #private", "lawsuit"),
    ] {
        let (release, released) = std::sync::mpsc::channel::<()>();
        let failing = StandIn::tampering(&[], move |_, _| {
            let _ = released.recv();
            "not JSON".into()
        });
        let fallback = StandIn::new(&[]);
        let tasks = format!("{HEROKU}- [ ] T002 Paint\n\n**Legal**\n- We settled the lawsuit\n");
        let config = format!(
            "[gate]\nsettle = '0s'\n{}name = 'first'\n{}",
            failing.config(),
            fallback.config()
        );
        let workspace = Workspace::new(&tasks, &(config + &node(2, "")));
        let daemon = workspace.daemon();
        wait_until("the first judge is asked", || failing.calls() > 0);

        // The daemon logs the bad date, which shows that it has read the edit.
        let edited = tasks.replace(old, new) + "\n- [ ] T003 Sand not-before:whenever\n";
        workspace.write("tasks.md", edited);
        daemon.wait_for("whenever");
        drop(release);
        workspace.wait_for_line("[x] T002");
        let prompts = fallback.take();
        assert!(!prompts.is_empty());
        assert!(prompts.iter().all(|prompt| !prompt.text.contains(secret)));
    }
}

#[test]
fn a_task_stays_private_in_the_archive_until_it_is_not_so_in_the_list() {
    for (heading, count) in [("## HR #private\n", 0), ("## HR\n", 1)] {
        let judge = StandIn::new(&[]);
        let workspace = judged(
            &format!("{HEROKU}## HR #private\n- [x] Let Kim go\n"),
            &judge,
        );
        workspace.scan();
        workspace.replace("## HR #private\n", heading);
        workspace.run(&["status"]);
        workspace.write("done.md", "- [x] Let Kim go\n");
        workspace.replace("- [x] Let Kim go\n", "");
        workspace.scan();
        assert_eq!(
            judge
                .take()
                .iter()
                .map(|asked| asked.records.len())
                .sum::<usize>(),
            count,
            "{heading}"
        );
    }
}

#[test]
fn a_decision_that_is_made_again_after_a_keep_is_new_evidence() {
    for log in ["decision-log", "decisions.md"] {
        let judge = heroku_judge();
        let workspace = Workspace::new(
            HEROKU,
            &format!("[files]\ndecisions = ['{log}']\n{}", judge.config()),
        );
        workspace.write("decisions.md", "# Decisions\n");
        workspace.run(&["decide", "We have left Heroku"]);
        workspace.run(&["keep", "T001"]);
        workspace.run(&["decide", "We are back"]);
        assert_eq!(workspace.scan(), ["T001 fresh dispatch"], "{log}");
        assert_has(workspace.run(&["decide", "We have left Heroku"]), "T001");
        assert_eq!(workspace.scan(), ["T001 superseded close"], "{log}");
    }
}

#[test]
fn one_task_that_is_cancelled_under_two_projects_or_parents_is_two_records() {
    let judge = StandIn::new(&[]);
    let workspace = judged(&format!("{HEROKU}## Shop\n- [-] Dark mode\n"), &judge);
    workspace.scan();
    for (added, section) in [
        ("## Blog\n- [-] Dark mode\n", "\"Blog\""),
        ("- [?] Admin\n  - [-] Dark mode\n", "\"Blog > Admin\""),
    ] {
        judge.take();
        workspace.append("tasks.md", added);
        workspace.scan();
        let asked = judge.take();
        assert_eq!(record_texts(&asked[0]), ["Dark mode"]);
        assert_has(&asked[0].text, section);
    }
}

#[test]
fn a_record_that_moves_to_another_project_is_read_again_but_is_no_newer() {
    let judge = StandIn::new(&[("login", "Mended the login", "done")]);
    let workspace = judged("## Shop\n- [x] Mended the login\n", &judge);
    workspace.scan();
    workspace.append("tasks.md", "## Blog\n- [ ] T001 Fix the login\n");
    assert_eq!(workspace.scan(), ["T001 unsure hold"]);
    judge.take();
    workspace.replace("## Shop", "## Store");
    assert_eq!(workspace.scan(), ["T001 unsure hold"]);
    assert_has(&judge.take()[0].text, "\"Store\"");

    // The archive is written first, as a careful script does it.
    workspace.write("done.md", "- [x] Mended the login\n");
    workspace.scan();
    workspace.replace("- [x] Mended the login\n", "");
    assert_eq!(workspace.scan(), ["T001 unsure hold"]);
}

fn commit_code(workspace: &Workspace, message: &str) {
    workspace.append("code", "more\n");
    workspace.commit(message);
}

#[test]
fn a_hold_outlasts_the_newer_commits_that_push_its_commit_out() {
    let judge = StandIn::new(&[("CSV", "Remove the CSV exporter", "unsure")]);
    for (gate, is_seen_first) in [
        (judge.config(), true),
        (judge.config(), false),
        (NO_JUDGE.into(), true),
    ] {
        let config = format!("[git]\ncommits = 2\n{gate}{}", node(1, ""));
        let workspace = Workspace::new(
            "- [ ] T001 Speed up the CSV exporter not-before:2099-01-01\n",
            &config,
        )
        .in_git();
        workspace.once();
        commit_code(&workspace, "Remove the CSV exporter");
        if is_seen_first {
            workspace.once();
        }
        for _ in 0..3 {
            commit_code(&workspace, "Tweak");
            commit_code(&workspace, "Tweak again");
            workspace.once();
            assert_eq!(workspace.scan(), ["T001 unsure hold"], "{gate}");
        }
        workspace.once();
        assert_eq!(
            workspace.json(&["status"])["records"],
            3,
            "only what is needed is kept"
        );
    }
}

#[test]
fn the_end_of_a_long_commit_message_is_read() {
    let judge = heroku_judge();
    let workspace = judged(HEROKU, &judge).in_git();
    commit_code(
        &workspace,
        &format!(
            "Move the servers\n\n{}We have left Heroku.",
            "It took a while. ".repeat(100)
        ),
    );
    assert_eq!(workspace.scan(), ["T001 superseded close"]);
}

#[test]
fn coverage_counts_only_what_was_shown() {
    let judge = StandIn::new(&[]);
    let workspace = judged("- [ ] T-260301-01 Paint\n", &judge).in_git();
    commit_code(&workspace, "Sand");
    workspace.write("decision-log/pay.md", "No rise #private\n");
    let coverage: Value = workspace.json(&["scan"])["tasks"][0]["coverage"].take();
    assert_eq!(
        coverage,
        json!({"seen": 1, "of": 3, "withheld": 1, "older": 1})
    );
    // The older commit is shown once, so that the judge can note what rule it states.
    assert_eq!(
        record_texts(&judge.take()[0]),
        ["Begin", "Sand\nChanged: code"]
    );
    workspace.append("tasks.md", "- [ ] T-260301-02 Varnish\n");
    workspace.scan();
    assert_eq!(record_texts(&judge.take()[0]), ["Sand\nChanged: code"]);
}
