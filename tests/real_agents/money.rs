//! What the real agents' runs are charged.

use serde_json::Value;

use crate::{
    scenarios::{assert_has, wait_until},
    support::{Reply, Rig, Step, TASK, Usage, done, write},
};

const PRICES: &str = "input_price = 2.0\noutput_price = 10.0\n";

/// A rig whose model writes a file, and then takes the `last` step.
fn writing_then(last: Step) -> Rig {
    let rig = Rig::playing(vec![write("{cwd}/half.txt", "half\n"), last]);
    rig.write("tasks.md", format!("{TASK}- [ ] T-2 Say goodbye\n"));
    rig
}

/// Cancels the first run once it has used a tool, and gives it as `runs --json` does.
fn cancel_midway(rig: &Rig) -> Value {
    let _daemon = rig.daemon();
    rig.model.wait_for_step(1);
    rig.run(&["pause"]);
    rig.run(&["cancel", "T-1"]);
    wait_until("the run has ended", || rig.runs() == ["T-1 cancelled"]);
    rig.run_view(0)
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn codex_is_charged_for_its_tokens_at_the_configured_prices() {
    let rig = writing_then(done()).begin("codex", &format!("daily_usd = 0.5\n{PRICES}"));
    rig.model.set_usage(Usage {
        input: 75_000,
        output: 10_000,
    });
    rig.once();
    assert_eq!(rig.runs(), ["T-1 completed"]);
    assert_eq!(rig.run_view(0)["cost_usd"], 0.75);
    assert_has(rig.reason("T-2"), "$0.50 is used up");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_cancelled_codex_is_charged_its_allowance() {
    let config = format!("daily_usd = 20\n{PRICES}");
    let rig = writing_then(Step::Reply(Reply::Hang)).begin("codex", &config);
    let run = cancel_midway(&rig);
    assert_eq!(run["cost_usd"], Value::Null);
    assert_eq!(run["assumed_usd"], 5.0);
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn claude_stops_at_its_allowance() {
    let rig = writing_then(done()).begin("claude", "daily_usd = 0.5\n");
    rig.model.set_usage(Usage {
        input: 1000,
        output: 100_000,
    });
    rig.once();
    assert_eq!(rig.runs().len(), 1);
    assert!(rig.run_view(0)["cost_usd"].as_f64().unwrap() > 0.5);
    assert_has(rig.reason("T-1"), "$0.50 is used up");
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn a_cancelled_claude_is_charged_only_what_it_has_spent() {
    let rig = writing_then(Step::Reply(Reply::Hang)).begin("claude", "daily_usd = 20\n");
    let run = cancel_midway(&rig);
    let cost = run["cost_usd"].as_f64().unwrap();
    assert!(cost > 0.0 && cost < 0.1, "{cost}");
    assert_has(rig.run(&["logs", "r1"]), "[stopped, $");
    assert_eq!(run["assumed_usd"], Value::Null);
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn gemini_is_charged_for_its_tokens_at_the_configured_prices() {
    let rig = Rig::playing(vec![done()]).begin("gemini", PRICES);
    rig.model.set_usage(Usage {
        input: 75_000,
        output: 10_000,
    });
    rig.once();
    assert_eq!(rig.run_view(0)["cost_usd"], 0.5);
}

#[test]
#[ignore = "needs tests/real_agents/run"]
fn opencode_is_charged_for_each_call_of_a_long_session() {
    let long_file = write("{cwd}/long.txt", &"A long line.\n".repeat(30_000));
    let mut steps = vec![long_file; 3];
    steps.push(done());
    let rig = Rig::playing(steps).begin("opencode", "");
    rig.model.set_usage(Usage {
        input: 75_000,
        output: 10_000,
    });
    rig.once();
    assert!(rig.first_output().len() > 1 << 20);
    assert_eq!(rig.run_view(0)["cost_usd"], 1.25);
}
