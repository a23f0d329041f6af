//! No step works on, or passes, code that it can't see.

use crate::{
    flows::{check, default_flow, steps, subflow},
    support::{
        NO_JUDGE, Workspace,
        agent::finishing,
        assert_has, column,
        fleet::{Fleet, Kind},
    },
};

const TASK: &str = "- [ ] T001 Build node:near\n";
const COMMIT: &str = "echo $AUTOPILOT_RUN_ID >>built";
const NO_COMMITS: &str = "send_commits = false\n";

/// Two agents: `near` on this machine, and `far` over ssh, in a clone of its own.
fn two_machines(tasks: &str, near: &str, far: &str, flow: &str) -> Fleet {
    let mut fleet = Fleet::new(Kind::StandIn, tasks, 1, "", "");
    let [near, far] = [("near", near), ("far", far)]
        .map(|(name, work)| fleet.agent(name, "claude", &finishing(work)));
    fleet.configure(&format!(
        "{NO_JUDGE}{near}{far}kind = 'ssh'\nhost = 'box'\npath = '~/clone'\n{flow}"
    ));
    fleet.workspace = std::mem::replace(&mut fleet.workspace, Workspace::new("", "")).in_git();
    fleet.git(&["clone", ".", &fleet.file("clone")]);
    fleet
}

fn make_then_look(script: &str, more: &str) -> String {
    default_flow(&["make", "look"]) + &subflow("make", &["task"], "") + &check("look", script, more)
}

fn reconfigure(workspace: &Workspace, old: &str, new: &str) {
    workspace.configure(&workspace.read("config/autopilot.toml").replace(old, new));
}

#[test]
fn a_check_on_a_node_that_is_sent_no_commits_is_held() {
    let flow = make_then_look("test -e built", "node = 'far'");
    let fleet = two_machines(TASK, COMMIT, "", &format!("{NO_COMMITS}{flow}"));
    fleet.once();
    assert_has(fleet.reason("T001"), "far is sent no commits");
    assert_eq!(steps(&fleet), ["make 1 completed"]);
    reconfigure(&fleet, NO_COMMITS, "");
    fleet.once();
    assert_eq!(steps(&fleet), ["make 1 completed", "look 1 completed"]);
}

#[test]
fn a_second_agent_on_the_same_machine_sees_the_commits() {
    let fleet = two_machines(
        TASK,
        COMMIT,
        "",
        &make_then_look("test -e built", "node = 'far'"),
    );
    reconfigure(&fleet, "kind = 'ssh'\nhost = 'box'\npath = '~/clone'\n", "");
    fleet.once();
    assert_eq!(
        column(&fleet.json(&["runs"])["runs"], &["node", "status"]),
        ["near completed", "far completed"]
    );
}

#[test]
fn work_in_a_checkout_is_not_checked_in_a_worktree() {
    let fleet = two_machines(TASK, COMMIT, "", &make_then_look("", "node = 'far'"));
    reconfigure(&fleet, "name = 'near'", "name = 'near'\nworktree = false");
    fleet.once();
    assert_has(fleet.reason("T001"), "near worked in its checkout");
    assert_eq!(steps(&fleet), ["make 1 completed"]);
}

#[test]
fn a_step_after_work_on_two_machines_goes_to_the_commits() {
    let flow = default_flow(&["make", "draw", "join"])
        + &subflow("make", &["task"], "waiver = 'Small'")
        + &subflow("draw", &["task"], "waiver = 'Small'\nnode = 'far'")
        + &subflow("join", &["make", "draw"], "");
    let fleet = two_machines(TASK, COMMIT, "", &flow);
    fleet.once();
    assert_eq!(
        column(&fleet.json(&["runs"])["runs"], &["step", "node"])[2],
        "join near"
    );
}

#[test]
fn a_branch_that_was_deleted_is_not_made_anew_for_its_check() {
    let flow = make_then_look("", "node = 'far'");
    let fleet = two_machines(TASK, COMMIT, "", &format!("{NO_COMMITS}{flow}"));
    fleet.once();
    let branch = fleet.run_view(0)["outputs"][0]["branch"]
        .as_str()
        .unwrap()
        .to_owned();
    fleet.git(&[
        "worktree",
        "remove",
        branch.trim_start_matches("autopilot/"),
    ]);
    fleet.git(&["branch", "-D", &branch]);
    reconfigure(&fleet, "node = 'far'", "");
    fleet.once();
    assert_has(fleet.line("[?] T001"), "there is nothing to check");
}

#[test]
fn what_an_attempt_left_on_a_node_that_keeps_its_commits_is_not_offered_as_the_checked_work() {
    let limited = format!("{COMMIT}; echo out of quota; exit 1");
    let fleet = two_machines(
        "- [ ] T001 Build\n",
        &limited,
        "",
        &format!("{NO_COMMITS}[verify]\ncommand = ['true']\n"),
    );
    reconfigure(
        &fleet,
        "'near'\nagent = 'claude'",
        "'near'\nagent = 'other'\nslots = 2\nlimit_patterns = ['quota']",
    );
    fleet.once();
    assert_eq!(
        column(&fleet.json(&["runs"])["runs"], &["node"]),
        ["near", "far", "far"]
    );
    assert_has(fleet.line("T001"), "[x]");
}

#[test]
fn work_that_is_sent_back_is_told_whether_its_commits_are_there() {
    let fleet = two_machines(TASK, COMMIT, COMMIT, NO_COMMITS);
    for _ in 0..2 {
        fleet.once();
        fleet.run(&["reject", "T001", "--reason", "More"]);
    }
    assert_has(fleet.prompt("r2"), "is on your branch");
    fleet.replace("node:near", "node:far");
    fleet.once();
    assert_has(
        fleet.prompt("r3"),
        "is not in your repository, so it must be done again. A person sent it back:\n\nMore",
    );
}

#[test]
fn a_reason_names_a_machine_in_trouble_once() {
    let fleet = two_machines("- [ ] T001 Build node:far\n", "", "", NO_COMMITS);
    reconfigure(&fleet, "~/clone", "~/nowhere");
    fleet.once();
    assert!(
        fleet.reason("T001").starts_with("on far, the folder"),
        "{}",
        fleet.reason("T001")
    );
}
