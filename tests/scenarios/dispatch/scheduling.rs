//! Where and when work may start: aliases, preflight checks, hours, budgets and breakers.

use crate::{
    dispatch::running::unjudged,
    flows::subflow,
    support::{NO_JUDGE, Workspace, agent::finishing, assert_has, column, node},
};

/// A list of this many open tasks.
pub fn backlog(count: usize) -> String {
    (1..=count)
        .map(|number| format!("- [ ] T{number:03} Task {number}\n"))
        .collect()
}

fn idle_reason(workspace: &Workspace) -> String {
    column(&workspace.json(&["status"])["nodes"], &["idle_because"]).remove(0)
}

/// Each run so far, as `task node status`, in sorted order.
fn placements(workspace: &Workspace) -> Vec<String> {
    let mut runs = column(
        &workspace.json(&["runs"])["runs"],
        &["task", "node", "status"],
    );
    runs.sort();
    runs
}

#[test]
fn a_badge_pins_a_task_only_if_it_is_an_alias() {
    let other = "[[node]]\nname = 'desk'\ncommand = ['true']\naliases = ['🖥️']\n";
    let workspace = unjudged(
        "- [ ] 🖥 T001 A\n- [ ] 🖥️ T002 B\n- [ ] 🔥 T003 C\n",
        3,
        "",
        other,
    );
    workspace.once();
    assert_eq!(
        placements(&workspace),
        [
            "T001 desk completed",
            "T002 desk completed",
            "T003 here completed"
        ]
    );
}

#[test]
fn a_worker_does_not_start_where_the_preflight_check_fails() {
    let more = "preflight = ['sh', '-c', 'echo no SDK; exit 3']\n\
                [[node]]\nname = 'desk'\ncommand = ['true']\n\
                preflight = ['test', 'a b', '=', 'a b']\n\
                [retry]\nattempts = 1\n";
    let workspace = unjudged(&backlog(1), 1, "", more);
    workspace.once();
    assert_eq!(
        placements(&workspace),
        ["T001 desk completed", "T001 here failed"]
    );
    assert!(workspace.started().is_empty());
    assert_has(
        idle_reason(&workspace),
        "its preflight check exited 3: no SDK",
    );
}

#[test]
fn an_agent_takes_ten_jobs_a_day_however_often_it_restarts_unless_a_person_asks() {
    let workspace = Workspace::with_claude(
        &backlog(13),
        &finishing(""),
        "slots = 4\n[verify]\ncommand = ['true']\n",
    );
    workspace.once();
    workspace.once();
    assert_eq!(
        (
            workspace.started().len(),
            workspace.read("tasks.md").matches("[x]").count()
        ),
        (10, 10)
    );
    assert_has(
        idle_reason(&workspace),
        "today's budget of 10 jobs is used up",
    );
    workspace.run(&["dispatch", "T013"]);
    assert_has(workspace.line("T013"), "[x]");
}

#[test]
fn a_steps_missing_program_keeps_the_node_from_that_step_alone() {
    let flow = "[[flow]]\nname = 'odd'\nsteps = ['render']\n".to_owned()
        + &subflow("render", &["task"], "command = ['no-such-renderer']");
    let workspace = unjudged(
        "- [ ] T001 A flow:odd\n- [ ] T002 B\n- [ ] T003 C flow:odd\n",
        1,
        "",
        &flow,
    );
    assert_has(workspace.once(), "here rests from the step `render`");
    assert_eq!(
        placements(&workspace),
        ["T001 here failed", "T002 here completed"]
    );
    assert_has(workspace.reason("T003"), "no-such-renderer");
}

#[test]
fn working_hours_are_those_of_the_users_zone() {
    let hour = |later| {
        (chrono::Utc::now() + chrono::TimeDelta::hours(later))
            .format("%H:00")
            .to_string()
    };
    let workspace = unjudged(
        &backlog(1),
        1,
        "",
        &format!("[dispatch]\nhours = '{}-{}'\n", hour(8), hour(11)),
    );
    let once_in = |zone| {
        workspace
            .command(&["run", "--once"])
            .env("TZ", zone)
            .output()
            .unwrap()
            .stdout
    };
    assert_has(
        String::from_utf8(once_in("UTC0")).unwrap(),
        "outside working hours until",
    );
    assert!(workspace.started().is_empty());
    once_in("KST-9");
    assert_eq!(workspace.started(), ["T001"]);
}

#[test]
fn a_node_that_fails_every_task_trips_its_breaker_and_spares_the_rest() {
    let workspace = unjudged(
        &backlog(30),
        1,
        "echo no runtime; exit 1",
        "[retry]\nattempts = 1\n",
    );
    workspace.once();
    workspace.once();
    assert_eq!(workspace.started().len(), 5);
    assert_has(
        idle_reason(&workspace),
        "5 tasks failed in a row, the last as the worker exited 1: no runtime",
    );
}

#[test]
fn work_that_waits_too_long_is_told_of_once() {
    let config = format!(
        "{NO_JUDGE}{}preflight = ['false']\n[dispatch]\nalert_after = '1s'\n",
        node(1, "")
    );
    let workspace = Workspace::new(&backlog(1), &config);
    let daemon = workspace.daemon();
    daemon.wait_for("nothing has run for 1s: here: resting until");
    workspace.run(&["add", "Another"]);
    assert!(daemon.terminate());
    assert_eq!(
        workspace.run(&["logs"]).matches("nothing has run").count(),
        1
    );
}

#[test]
fn installing_the_service_says_what_will_start_first() {
    let workspace = Workspace::with_claude(
        &(backlog(400) + "- [ ] T401 Urgent p0\n- [ ] T402 Not this HOLD\n"),
        "",
        "",
    );
    for name in ["systemctl", "loginctl", "launchctl"] {
        workspace.script(&format!("bin/{name}"), "");
    }
    let output = workspace
        .command(&["service", "install"])
        .env("PATH", workspace.path("bin"))
        .output()
        .unwrap();
    let printed = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_has(
        &printed,
        "401 of 402 open tasks. These start first, if the gate passes them:\n  T401 Urgent p0\n  \
         T001",
    );
    assert_has(&printed, "mini takes 10 jobs a day, 1 at a time.");
}

#[test]
fn a_node_that_takes_no_job_is_not_called_ready() {
    let workspace = Workspace::with_claude("- [ ] T001 A\n", &finishing(""), "daily_jobs = 1\n");
    assert_has(workspace.run(&["nodes"]), "ready");
    workspace.once();
    assert_has(
        workspace.run(&["nodes"]),
        "today's budget of 1 job is used up",
    );
}
