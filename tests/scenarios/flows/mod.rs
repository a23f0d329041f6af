//! Declared flows: the example, independent checks, denominators, rework and exported decisions.

mod checks_and_reviews;
mod settings;

use std::path::Path;

use crate::{
    dispatch::running::unjudged,
    support::{
        NO_JUDGE, UNTIL_RELEASED, Workspace, assert_has, column, judge::StandIn, node, wait_until,
    },
};

/// Writes its argument to the result file.
pub const SAY: &str = "say() { echo \"$1\" >\"$AUTOPILOT_RESULT\"; }; ";

/// A `[[subflow]]` with no keywords. `more` may state its outputs.
pub fn subflow(name: &str, inputs: &[&str], more: &str) -> String {
    let outputs = if more.contains("outputs =") {
        ""
    } else {
        "outputs = []\n"
    };
    format!(
        "[[subflow]]\nname = '{name}'\nkeywords = []\ninputs = {inputs:?}\n\
         pass = '{name} is good'\n{outputs}{more}\n"
    )
}

/// A check of `make` that runs a script.
pub fn check(name: &str, script: &str, more: &str) -> String {
    let script = toml::Value::from(format!("{SAY}{script}"));
    subflow(
        name,
        &["make"],
        &format!("returns_to = 'make'\ncommand = ['sh', '-c', {script}]\n{more}"),
    )
}

/// The config of a default flow with these steps, and with retries that do not wait.
pub fn default_flow(steps: &[&str]) -> String {
    format!("[retry]\nbackoff = '0s'\n[[flow]]\nname = 'main'\ndefault = true\nsteps = {steps:?}\n")
}

/// One task, whose flow is the work `make` and then `others`.
pub fn made(worker: &str, names: &[&str], others: &str) -> Workspace {
    let flow =
        default_flow(&[&["make"], names].concat()) + &subflow("make", &["task"], "") + others;
    unjudged(
        "- [ ] T001 Build the shop\n",
        3,
        &format!("{SAY}{worker}"),
        &flow,
    )
}

/// Each run so far, as `step round status`.
pub fn steps(workspace: &Workspace) -> Vec<String> {
    column(
        &workspace.json(&["runs", "-n", "100"])["runs"],
        &["step", "round", "status"],
    )
}

#[test]
fn the_example_reworks_once_and_keeps_its_axes_apart() {
    let workspace = Workspace::new("", "");
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/examples/screens");
    for file in walkdir::WalkDir::new(&example)
        .into_iter()
        .flatten()
        .filter(|file| file.file_type().is_file())
    {
        let name = file
            .path()
            .strip_prefix(&example)
            .unwrap()
            .to_str()
            .unwrap();
        workspace.write(name, std::fs::read(file.path()).unwrap());
    }
    assert_has(
        workspace.run(&["flows", "check"]),
        "declared subflows 6, contract rows 6, keyword rows 6",
    );
    let shown = workspace.run(&["flows", "show", "screens"]);
    for words in [
        "| transitions (bad_responses, crashes) |",
        "```mermaid\nflowchart LR",
        "s4 -.-> s2",
    ] {
        assert_has(&shown, words);
    }

    workspace.once();
    assert_eq!(
        workspace.line("T001"),
        "- [x] T001 Build the checkout screens"
    );
    let first =
        ["plan", "plan/pass", "implement", "verify"].map(|step| format!("{step} 1 completed"));
    let failed = ["verify/screen", "verify/log"].map(|step| format!("{step} 1 failed"));
    let second = ["implement", "verify", "verify/screen", "verify/log", "join"]
        .map(|step| format!("{step} 2 completed"));
    assert_eq!(steps(&workspace), [&first[..], &failed, &second].concat());
    let count = &workspace.json(&["runs"])["runs"][5]["counts"]["transitions"];
    assert_eq!(
        column(
            &[count.clone()].into(),
            &["assigned", "matching", "bad_responses", "crashes"]
        ),
        ["3 2 1 0"]
    );
    assert_has(
        workspace.run(&["runs"]),
        "screens: 3 of 3 matching, 0 mismatching",
    );

    let runs = workspace.state().unwrap().join("runs");
    let given = |run: &str| {
        let root = runs.join(run).join("inputs");
        let files = walkdir::WalkDir::new(&root)
            .sort_by_file_name()
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        files
            .map(|entry| {
                entry
                    .path()
                    .strip_prefix(&root)
                    .unwrap()
                    .display()
                    .to_string()
            })
            .collect::<Vec<_>>()
    };
    assert_eq!(
        given("r9"),
        [
            "implement/report.json",
            "plan/report.json",
            "plan/screens.txt"
        ]
    );
    assert_eq!(given("r10"), given("r9"));
    for words in ["verify/screen/screens.log", "verify/log/transitions.log"] {
        assert_has(given("r11").join(" "), words);
    }
    assert_eq!(
        std::fs::read_dir(workspace.path("decision-log"))
            .unwrap()
            .count(),
        1
    );
}

#[test]
fn green_on_a_stale_build_has_the_work_made_again() {
    // The first round forgets to install what it built.
    let worker = r#"[ $AUTOPILOT_ROUND = 1 ] || echo b$AUTOPILOT_ROUND >installed; say "{\"build\": \"b$AUTOPILOT_ROUND\"}""#;
    let workspace = made(
        worker,
        &["test"],
        &check(
            "test",
            r#"say "{\"build\": \"$(cat installed)\"}""#,
            "same_build = true",
        ),
    );
    workspace.write("installed", "b0");
    workspace.once();
    assert_eq!(
        steps(&workspace),
        [
            "make 1 completed",
            "test 1 failed",
            "make 2 completed",
            "test 2 completed"
        ]
    );
    let error = workspace.json(&["runs"])["runs"][1]["error"].clone();
    assert_eq!(
        column(&[error].into(), &["code", "recoverable", "next_action"]),
        ["stale_context true refresh"]
    );
    assert_has(
        workspace.prompt("r3"),
        "the build in use is b0, but `make` made b1",
    );
}

#[test]
fn no_problems_of_nothing_measured_is_never_a_pass() {
    let script = r#"say '{"counts": {"screens": {"assigned": 0, "matching": 0, "problems": 0}}}'"#;
    let workspace = made(
        "",
        &["look"],
        &check("look", script, "axes.screens = ['problems']"),
    );
    workspace.once();
    assert_has(
        workspace.line("[?] T001"),
        "failed measurement: screens: nothing was measured",
    );
    assert_eq!(workspace.started().len(), 1, "the work is not to blame");
}

#[test]
fn reviews_run_side_by_side_and_hear_neither_each_other_nor_the_author() {
    // Each review waits for the other to begin, so this ends only if they run at once.
    let worker = r#"case $AUTOPILOT_STEP in
        make) echo my-reasoning; say '{"summary": "my-reasoning"}' ;;
        *) touch $AUTOPILOT_STEP; until [ -e left ] && [ -e right ]; do sleep 0.05; done
           [ $AUTOPILOT_ROUND = 1 ] && found="\"$AUTOPILOT_STEP-verdict\""; say "{\"findings\": [$found]}" ;;
    esac"#;
    let review = |name| subflow(name, &["make"], "returns_to = 'make'\ntimeout = '30s'");
    let workspace = made(
        worker,
        &["left", "right"],
        &(review("left") + &review("right")),
    );
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    let runs = workspace.json(&["runs"])["runs"].clone();
    assert_eq!(
        column(&runs, &["type"]),
        [
            "work", "review", "review", "rework", "review", "review", "review", "review"
        ]
    );
    for run in runs.as_array().unwrap() {
        let prompt = workspace.prompt(run["id"].as_str().unwrap());
        let other = match run["step"].as_str().unwrap() {
            "left" => "right-verdict",
            "right" => "left-verdict",
            _ => continue,
        };
        assert_has(&prompt, "whose work passes when: make is good");
        assert!(
            ![other, "my-reasoning", "Build the shop"]
                .iter()
                .any(|words| prompt.contains(words)),
            "{prompt}"
        );
    }
    for words in ["left-verdict", "right-verdict"] {
        assert_has(workspace.prompt("r4"), words);
    }
}

#[test]
fn a_review_that_never_runs_dry_stops_at_the_cap_with_its_trend() {
    let worker = r#"[ $AUTOPILOT_STEP = make ] || cp round$AUTOPILOT_ROUND "$AUTOPILOT_RESULT""#;
    let workspace = made(
        worker,
        &["review"],
        &subflow("review", &["make"], "returns_to = 'make'"),
    );
    for (round, count) in (1..).zip([4, 11, 10, 7, 7, 6, 6]) {
        let findings: Vec<_> = (0..count).map(|at| format!("flaw {round}.{at}")).collect();
        workspace.write(
            &format!("round{round}"),
            serde_json::json!({"findings": findings}).to_string(),
        );
    }
    workspace.once();
    workspace.once();
    assert_eq!(workspace.started().len(), 6);
    assert_has(
        workspace.line("[?] T001"),
        "findings by round: 4, 11, 10; open: flaw 3.0; flaw 3.1",
    );
    assert_eq!(
        ["flaw 1.0", "flaw 2.10"].map(|flaw| workspace.prompt("r5").contains(flaw)),
        [false, true]
    );
    let item = &workspace.json(&["inbox"])["items"][0];
    assert_eq!(
        (
            item["trend"].to_string(),
            item["findings"].as_array().unwrap().len()
        ),
        ("[4,11,10]".into(), 10)
    );
}

#[test]
fn a_check_that_always_fails_gives_three_rounds_and_no_fourth() {
    let verify = "[verify]\ncommand = ['sh', '-c', 'echo cart_total is off by one; exit 1']\n";
    let workspace = unjudged("- [ ] T001 Fix the cart\n", 1, "", verify);
    workspace.once();
    workspace.once();
    assert_eq!(workspace.started().len(), 3);
    assert_eq!(
        ["r1", "r3", "r5"].map(|run| workspace.prompt(run).contains("> cart_total is off")),
        [false, true, true]
    );
    assert_has(
        workspace.line("[?] T001"),
        "failed after 3 attempts; the check exited 1: cart_total is off by one",
    );
    assert_eq!(
        workspace.json(&["inbox"])["items"][0]["trend"].to_string(),
        "[1,1,1]"
    );
}

#[test]
fn a_task_is_done_by_the_evidence_that_its_contract_names() {
    let flow = default_flow(&["study"]) + &subflow("study", &["task"], "outputs = ['report.md']");
    let worker = r#"[ $AUTOPILOT_TASK_ID = T002 ] || echo found >"$AUTOPILOT_OUTPUTS/report.md""#;
    let workspace = unjudged(
        "- [ ] T001 Compare hosts\n- [ ] T002 Compare banks\n",
        1,
        worker,
        &flow,
    );
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert_has(
        workspace.line("[?] T002"),
        "it did not leave its output report.md",
    );
}

#[test]
fn finished_steps_are_not_repeated_after_the_daemon_is_killed() {
    let workspace = made(
        "",
        &["quick", "slow"],
        &(check("quick", "", "") + &check("slow", UNTIL_RELEASED, "")),
    );
    let daemon = workspace.daemon();
    wait_until("one check is left", || {
        steps(&workspace) == ["make 1 completed", "quick 1 completed", "slow 1 running"]
    });
    drop(daemon);
    workspace.release();
    workspace.once();
    assert_eq!(
        steps(&workspace),
        ["make 1 completed", "quick 1 completed", "slow 1 completed"]
    );
    assert_has(workspace.line("T001"), "[x]");
}

#[test]
fn each_round_passes_the_gate() {
    let script =
        "mkdir decision-log; echo '# Drop the shop, supersedes:T001' >decision-log/drop.md; exit 1";
    let workspace = made("", &["test"], &check("test", script, ""));
    workspace.once();
    assert_has(workspace.line("T001"), "[-]");
    assert_eq!(workspace.started().len(), 1);
}

#[test]
fn a_step_runs_on_a_node_that_fits_and_is_handed_its_inputs_there() {
    let gpu = "[[node]]\nname = 'big'\ntags = ['gpu']\ncommand = ['false']\n";
    let look = check(
        "look",
        r#"test -s "$AUTOPILOT_INPUTS/make/report.json""#,
        "node = 'gpu'",
    );
    let workspace = made(
        "",
        &["look", "test"],
        &(look + &check("test", "", "") + gpu),
    );
    workspace.once();
    let runs = column(
        &workspace.json(&["runs"])["runs"],
        &["step", "node", "status"],
    );
    assert_eq!(
        runs,
        [
            "make here completed",
            "look big completed",
            "test here completed"
        ]
    );
}

#[test]
fn a_decision_is_exported_only_on_a_pass_and_closes_nothing_without_approval() {
    let judge = StandIn::new(&[("Postgres", "SQLite everywhere", "superseded")]);
    let worker = format!(r#"{SAY}say '{{"decisions": {{"db": "Use SQLite everywhere"}}}}'"#);
    let flow = default_flow(&["make", "test"])
        + &subflow("make", &["task"], "exports = 'db'")
        + &check("test", "test -e fixed", "");
    let tasks = "- [ ] T001 Pick a database\n- [ ] T002 Tune Postgres after:T001\n\
                 - [ ] T003 Back up Postgres after:T001\n";
    let workspace = Workspace::new(
        tasks,
        &format!("{NO_JUDGE}{}{}{flow}", judge.config(), node(1, &worker)),
    );
    workspace.once();
    assert!(!workspace.path("decision-log").exists());

    workspace.write("fixed", "");
    workspace.run(&["recover", "T001"]);
    workspace.once();
    let log: Vec<_> = std::fs::read_dir(workspace.path("decision-log"))
        .unwrap()
        .flatten()
        .collect();
    assert_eq!(log.len(), 1);
    assert_has(
        std::fs::read_to_string(log[0].path()).unwrap(),
        "Exported by autopilot run r7 (task T001, step make",
    );
    assert_eq!(
        column(&workspace.json(&["inbox"])["items"], &["id", "kind"]),
        ["T002 decision", "T003 decision"]
    );
    workspace.error(&["approve", "--batch"]);
    workspace.run(&["approve", "T002"]);
    workspace.run(&["reject", "T003"]);
    assert_has(workspace.line("T002"), "[-]");
    assert_eq!(workspace.scan(), ["T003 fresh dispatch"]);
}

#[test]
fn a_decision_that_cannot_be_written_is_kept_for_recovery() {
    let flow = default_flow(&["make"]) + &subflow("make", &["task"], "exports = 'db'");
    let worker = format!(r#"{SAY}say '{{"decisions": {{"db": "Use SQLite, supersedes:T002"}}}}'"#);
    let tasks = "- [ ] T001 Pick a database\n- [ ] T002 Tune Postgres after:T001\n";
    let workspace = unjudged(
        tasks,
        1,
        &worker,
        &format!("{flow}[files]\ndecisions = []\n"),
    );
    workspace.once();
    assert_has(
        workspace.line("[?] T001"),
        "a decision could not be exported",
    );
    workspace.write(
        "DECISIONS.md",
        "# Decisions\n\n## 2026-01-05 Keep it small\n\nNo servers.\n",
    );
    workspace.configure(
        &workspace
            .read("config/autopilot.toml")
            .replace("decisions = []", "decisions = 'DECISIONS.md'"),
    );
    workspace.run(&["recover", "T001"]);
    workspace.once();
    assert_eq!(
        (
            workspace.read("DECISIONS.md").matches("Use SQLite").count(),
            workspace.started().len()
        ),
        (1, 1)
    );
    assert_eq!(
        column(&workspace.json(&["inbox"])["items"], &["id", "kind"]),
        ["T002 decision"]
    );
}
