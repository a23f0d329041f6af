//! Budgets in dollars: what is set aside for a run, and what it is charged.

use serde_json::{Value, json};

use crate::{
    dispatch::{running::unjudged, scheduling::backlog},
    support::{
        UNTIL_RELEASED, Workspace,
        agent::{claude, finishing, working_for_ever},
        assert_has, column, wait_until,
    },
};

#[test]
fn nothing_outweighs_a_money_budget_and_retries_count_as_runs() {
    let workspace =
        Workspace::with_claude(&backlog(4), &finishing(""), "[dispatch]\ndaily_usd = 0.5\n");
    workspace.once();
    assert!(!workspace.output(&["dispatch", "T004"]).status.success());
    assert_eq!(workspace.started(), ["T001", "T002"]);
    assert_has(workspace.reason("T003"), "$0.50");

    let workspace = unjudged(
        &backlog(1),
        1,
        "exit 1",
        "[retry]\nbackoff = '0s'\n[dispatch]\ndaily_runs = 2\n",
    );
    workspace.once();
    workspace.once();
    assert_eq!(workspace.started().len(), 2);
}

/// Notes the last argument, which is the agent's allowance.
const NOTE_ALLOWANCE: &str = r#"for last; do :; done; echo $last >>"$HOME/allowances""#;

#[test]
fn the_allowances_of_the_runs_in_flight_stay_within_the_days_money() {
    let work = finishing(&format!(
        "{NOTE_ALLOWANCE}; until [ -e released ]; do sleep 0.05; done"
    ));
    let workspace = Workspace::with_claude(&backlog(4), &work, "slots = 4\ndaily_usd = 13\n");
    let _daemon = workspace.daemon();
    let allowances = || {
        workspace
            .read("../home/allowances")
            .lines()
            .map(|line| line.parse().unwrap())
            .collect::<Vec<f64>>()
    };
    wait_until("three have begun", || allowances().len() == 3);
    assert_eq!(allowances().iter().sum::<f64>(), 13.0);
    assert_has(
        workspace.reason("T004"),
        "reserved for the runs in progress",
    );
    workspace.release();
    workspace.wait_for_line("[x] T004");
}

#[test]
fn a_run_that_stops_at_its_allowance_spends_no_attempt_until_that_keeps_happening() {
    let stopped =
        claude(json!({"subtype": "error_max_budget_usd", "is_error": true, "total_cost_usd": 5.0}));
    let more = "slots = 4\n[dispatch]\ndaily_usd = 12\n[retry]\nattempts = 1\n";
    let script = format!("{NOTE_ALLOWANCE}; echo half >>work\n{stopped}exit 1");
    let workspace = Workspace::with_claude(&backlog(1), &script, more).in_git();
    workspace.once();
    assert_eq!(workspace.read("../home/allowances"), "5.00\n5.00\n2.00\n");
    assert_has(workspace.prompt("r2"), "The last run was interrupted");
    assert_has(workspace.line("[?] T001"), "ran out of money 3 times");
}

#[test]
fn a_run_that_is_killed_before_it_states_its_cost_is_charged_its_allowance() {
    let more = "timeout = '1s'\ndaily_usd = 2\n[retry]\nbackoff = '0s'\n";
    let workspace = Workspace::with_claude(&backlog(1), &working_for_ever(), more);
    workspace.once();
    assert_eq!(workspace.runs().len(), 1);
    assert_has(workspace.reason("T001"), "$2.00 is used up");
}

#[test]
fn a_killed_run_is_charged_no_more_than_the_users_own_limit_for_a_run() {
    let more = "timeout = '1s'\ndaily_usd = 20\nagent_args = ['--max-budget-usd', '1']\n[retry]\n\
                backoff = '0s'\nattempts = 2\n";
    let workspace = Workspace::with_claude(&backlog(1), &working_for_ever(), more);
    workspace.once();
    assert_eq!(workspace.runs().len(), 2);
}

#[test]
fn an_answer_lets_a_job_that_ran_out_of_money_stop_as_often_again() {
    let stopped =
        claude(json!({"subtype": "error_max_budget_usd", "is_error": true, "total_cost_usd": 1.0}));
    let workspace = Workspace::with_claude(&backlog(1), &format!("{stopped}exit 1"), "");
    workspace.once();
    workspace.run(&["answer", "T001", "Go on"]);
    workspace.once();
    assert_eq!(workspace.started().len(), 6);
}

#[test]
fn an_agent_that_crashes_is_charged_its_allowance_only_if_it_had_begun() {
    for (script, assumed) in [
        (
            working_for_ever().replace("sleep 600", "kill -9 $$"),
            json!(2.0),
        ),
        ("kill -9 $$".into(), Value::Null),
    ] {
        let workspace = Workspace::with_claude(&backlog(1), &script, "daily_usd = 2\n");
        workspace.once();
        assert_eq!(workspace.run_view(0)["assumed_usd"], assumed);
    }
}

#[test]
fn plain_workers_in_flight_count_against_the_budget() {
    let paid = r#"echo '{"outcome": "done", "cost_usd": 0.5}' >"$AUTOPILOT_RESULT""#;
    let workspace = unjudged(&backlog(8), 8, paid, "daily_usd = 2\n");
    workspace.once();
    let runs = workspace.json(&["runs"]);
    assert_eq!(column(&runs["runs"], &["cost_usd"]), ["0.5"; 4]);
    assert_has(workspace.reason("T005"), "$2.00 is used up");
}

#[test]
fn a_worker_that_has_proved_free_gets_all_its_slots_and_is_never_charged() {
    let script = format!("[ $AUTOPILOT_TASK_ID = T001 ] || {{ {UNTIL_RELEASED}; }}");
    let workspace = unjudged(&backlog(5), 4, &script, "[dispatch]\ndaily_usd = 1\n");
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(5);
    workspace.run(&["cancel", "T002"]);
    wait_until("it has ended", || workspace.runs()[1] == "T002 cancelled");
    assert_eq!(workspace.run_view(1)["assumed_usd"], Value::Null);
}

#[test]
fn a_cancelled_worker_is_charged_what_the_costliest_run_of_the_day_cost() {
    let script = format!(
        r#"[ $AUTOPILOT_TASK_ID = T001 ] || {{ {UNTIL_RELEASED}; }}
        echo '{{"outcome": "done", "cost_usd": 1.5}}' >"$AUTOPILOT_RESULT""#
    );
    let workspace = unjudged(&backlog(3), 1, &script, "daily_usd = 3\n");
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(2);
    workspace.run(&["cancel", "T002"]);
    wait_until("it has ended", || workspace.runs()[1] == "T002 cancelled");
    assert_eq!(workspace.run_view(1)["assumed_usd"], 1.5);
    assert_has(workspace.reason("T003"), "$3.00 is used up");
}
