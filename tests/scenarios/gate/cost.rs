//! What keeps the gate cheap on a long history and a long list, and what it must still catch.

use serde_json::json;

use crate::{
    gate::judged,
    support::{
        Workspace, assert_has,
        judge::{RULE_WORDS, Rule, StandIn},
        node,
    },
};

const FORBIDS: &[Rule] = &[
    ("slug", "nothing runs on Heroku", "superseded"),
    ("toner", "no paper letters", "superseded"),
    ("polyfill", "old browsers are unsupported", "superseded"),
];

fn chores(count: usize) -> String {
    let chore =
        |number| format!("- [x] Routine chore number {number}, of no interest to anything\n");
    (0..count).map(chore).collect()
}

fn backlog(count: usize) -> String {
    let task = |number| {
        let [first, second] = [number % 17, number % 23];
        format!("- [ ] T-{number} Move part{first} beside area{second} not-before:2099-01-01\n")
    };
    (0..count).map(task).collect()
}

fn input_tokens(judge: &StandIn) -> u64 {
    let prompts = judge.take();
    let tokens = prompts
        .iter()
        .map(|asked| autopilot::model::estimate_tokens(&asked.text));
    tokens.sum()
}

/// A workspace whose judge has read a decision and a ticked task with a rule each, and many chores.
fn with_history(judge: &StandIn, chore_count: usize) -> Workspace {
    let workspace = judged(
        "- [ ] T-1 Water the plants not-before:2099-01-01\n",
        judge,
        "",
    );
    let ticked =
        format!("## 2025-02-01\n\n- [x] F-1 Sold the printer. {RULE_WORDS}no paper letters\n");
    workspace.write("done.md", ticked + &chores(chore_count));
    let decision = format!("# Hosting\n\n{RULE_WORDS}nothing runs on Heroku\n");
    workspace.write("decision-log/2025-01-05-hosting.md", decision);
    workspace.scan();
    workspace
}

#[test]
fn an_old_rule_holds_a_new_task_that_shares_no_word_with_it() {
    let judge = StandIn::noting(FORBIDS);
    let workspace = with_history(&judge, 600);
    judge.take();
    workspace.append(
        "tasks.md",
        "- [ ] T-2 Shrink the slug\n- [ ] T-3 Order toner\n- [ ] T-4 Oil the hinges\n",
    );
    assert_eq!(
        workspace.scan()[1..],
        ["T-2 unsure hold", "T-3 unsure hold", "T-4 fresh dispatch"]
    );
    let prompts = judge.take();
    assert_eq!(prompts[0].standing_rules.len(), 2);
    assert_has(&prompts[1].text, "Sold the printer");

    let seen = prompts[0].records.len();
    assert_eq!(
        workspace.json(&["scan"])["tasks"][3]["coverage"],
        json!({"seen": seen, "of": 602, "as_rules": 2, "skipped": 600 - seen})
    );
    assert_has(
        workspace.run(&["why", "T-4"]),
        "2 read only as standing rules",
    );
}

#[test]
fn a_rule_is_not_shown_once_its_record_is_private_or_gone() {
    let judge = StandIn::noting(FORBIDS);
    let workspace = with_history(&judge, 600);
    let archive = workspace.read("done.md");
    workspace.write("done.md", archive.replace("F-1 ", "F-1 #private "));
    std::fs::remove_file(workspace.path("decision-log/2025-01-05-hosting.md")).unwrap();
    workspace.scan();
    judge.take();
    workspace.append("tasks.md", "- [ ] T-2 Shrink the slug and order toner\n");
    assert_eq!(workspace.scan()[1], "T-2 fresh dispatch");
    assert_eq!(judge.take()[0].standing_rules, []);
}

#[test]
fn a_commit_with_a_rule_holds_a_new_task_after_newer_ones_have_pushed_it_out() {
    let judge = StandIn::noting(FORBIDS);
    let tasks = "- [ ] T-1 Water the plants not-before:2099-01-01\n";
    let workspace = judged(tasks, &judge, "[git]\ncommits = 2\n").in_git();
    let commit = |message: &str| {
        workspace.write("code.txt", message);
        workspace.commit_on("2026-02-01", message);
        workspace.once();
    };
    commit(&format!("{RULE_WORDS}old browsers are unsupported"));
    for message in ["Sand", "Prime", "Paint", "Varnish"] {
        commit(message);
    }
    workspace.append("tasks.md", "- [ ] T-260301-01 Add a polyfill\n");
    assert_eq!(workspace.scan()[1], "T-260301-01 unsure hold");
}

#[test]
fn a_judge_whose_notes_overflow_its_reply_still_judges_the_task() {
    let judge = StandIn::tampering(FORBIDS, |asked, reply| {
        let mut reply = asked.with_rule_notes(reply);
        if asked.text.contains("NOTE RULES FOR") {
            reply.truncate(reply.len() - 20);
        }
        reply
    });
    let tasks = format!("- [ ] T-1 Order toner\n- [x] F-1 {RULE_WORDS}no paper letters\n");
    assert_eq!(judged(&tasks, &judge, "").scan(), ["T-1 superseded close"]);
}

#[test]
fn a_new_task_costs_no_more_after_four_times_the_plain_work() {
    let [short, long] = [500, 2_000].map(|chore_count| {
        let judge = StandIn::noting(&[]);
        let workspace = with_history(&judge, chore_count);
        judge.take();
        workspace.append("tasks.md", "- [ ] T-2 Write up a routine for the chores\n");
        workspace.scan();
        input_tokens(&judge)
    });
    assert!(long <= short + short / 20, "{short} and {long} tokens");
}

#[test]
fn a_first_scan_of_ten_times_the_tasks_takes_at_most_twelve_times_the_tokens() {
    let [short, long] = [240, 2_400].map(|count| {
        let judge = StandIn::noting(&[]);
        judged(&backlog(count), &judge, "").scan();
        input_tokens(&judge)
    });
    assert!(long <= 12 * short, "{short} and {long} tokens");
}

#[test]
fn a_duplicate_at_the_far_end_of_a_long_list_is_found() {
    let judge = StandIn::noting(&[("Renew the wildcard", "wildcard certificate expires", "twin")]);
    let tasks = format!(
        "- [ ] A-1 The wildcard certificate expires\n{}- [ ] A-2 Renew the wildcard certificate\n",
        backlog(400)
    );
    let rows = judged(&tasks, &judge, "").scan();
    assert_eq!(rows.last().unwrap(), "A-2 duplicate hold");
}

#[test]
fn a_task_starts_after_the_backlog_has_spent_its_share_of_the_budget() {
    let judge = StandIn::noting(&[]);
    let config = format!(
        "[gate]\ndaily_tokens = 40000\n{}{}",
        node(1, ""),
        judge.config()
    );
    let workspace = Workspace::new(&backlog(1_000), &config);
    let scan = workspace.json(&["scan"]);
    assert_eq!(scan["tasks"][999]["verdict"], "unchecked");
    assert_has(workspace.run(&["status"]), "kept for launches");

    workspace.append("tasks.md", "- [ ] N-1 Oil the hinges\n");
    workspace.once();
    assert_eq!(workspace.started(), ["N-1"]);
}

#[test]
fn a_worker_is_shown_the_commit_most_like_its_task_though_the_judge_missed_it() {
    let judge = StandIn::noting(&[]);
    let tasks = "- [ ] T-1 Fix the parser crash on empty input\n";
    let workspace = judged(tasks, &judge, "").in_git();
    for message in [
        "Stop the parser crash on empty input",
        "Paint the shed",
        "Hide the parser crash from Kim #private",
    ] {
        workspace.write("code.txt", message);
        workspace.commit(message);
    }
    workspace.once();
    let prompt = workspace.prompt("r1");
    assert_has(&prompt, "Stop the parser crash");
    assert!(
        !prompt.contains("shed") && !prompt.contains("Kim"),
        "{prompt}"
    );
}
