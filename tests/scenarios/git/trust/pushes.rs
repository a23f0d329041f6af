//! Commits that are pushed from elsewhere are taken into account before work starts or is retried.

use std::fs;

use super::CONFIG;
use crate::{
    dispatch::running::unjudged,
    support::{Workspace, assert_has, judge::StandIn, node, wait_until},
};

/// A workspace whose one task has failed once, and waits for another attempt.
fn between_attempts(script: &str, config: &str) -> Workspace {
    let config = format!("{config}[retry]\nbackoff = '1h'\nmax_backoff = '1h'\n");
    let workspace = unjudged(
        "- [ ] T001 Renew\n",
        1,
        &format!("{script}\nexit 1"),
        &config,
    )
    .in_git()
    .published();
    assert_has(workspace.once(), "attempt 2 of 3");
    workspace
}

#[test]
fn a_persons_tick_between_attempts_stands_here_or_pushed_from_elsewhere() {
    let here = between_attempts("", "");
    here.replace("[~]", "[x]");
    assert_has(here.once(), "you ticked it");

    let mini = between_attempts("", "[git]\nsync = true\n");
    let laptop = mini.another_clone();
    laptop.replace("[~]", "[x]");
    laptop.commit_on("2099-01-01", "Tick");
    laptop.git(&["push"]);
    assert_has(mini.once(), "you ticked it");
}

#[test]
fn a_tick_that_the_worker_pushed_ends_no_job() {
    let push = "git clone -q ../hub ../its && cd ../its && echo '- [x] T001 Renew' >tasks.md &&\n\
                git -c user.name=w -c user.email=w@x commit -qam Tick && git push -q";
    let workspace = between_attempts(push, "");
    workspace.gits("restore tasks.md; pull");
    assert_has(workspace.line("T001"), "[x]");
    assert_has(workspace.reason("T001"), "attempt 2 of 3");
}

#[test]
fn a_commit_pushed_from_another_clone_is_fetched_and_judged_before_the_launch() {
    for place in ["the list's repository", "the workspace's", "a project's"] {
        let judge = StandIn::new(&[("login crash", "Guard against an empty session", "done")]);
        let code = Workspace::new("", "").in_git().published();
        let config = format!(
            "[gate]\nsettle = '0s'\n[git]\nfetch_every = '1h'\n{}{}",
            judge.config(),
            node(1, "")
        );
        let tasks =
            "- [ ] T001 Fix the login crash of the shop\n- [ ] T002 Write the guide to the shop\n";
        let notes = Workspace::new(
            tasks,
            &format!(
                "{config}[[project]]\nname = 'shop'\npath = {:?}\n",
                code.path("")
            ),
        );
        let workspace = if place == "a project's" {
            &notes
        } else {
            &code
        };
        if place != "a project's" {
            code.write("tasks.md", tasks);
            code.configure(&config);
            code.gits(if place == "the workspace's" {
                "rm -q --cached tasks.md"
            } else {
                "add tasks.md"
            });
            code.gits("commit -m List; push");
        }
        let laptop = code.another_clone();
        let push_code = |message: &str| {
            laptop.append("code.txt", message);
            laptop.push(message);
        };
        workspace.run(&["pause"]);
        workspace.scan();
        push_code("Tidy up");
        let records = || workspace.json(&["status"])["records"].as_u64().unwrap();
        let before = records();
        let _daemon = workspace.daemon();
        wait_until("the first fetch is over", || records() > before);
        push_code("Guard against an empty session");
        workspace.run(&["resume"]);
        workspace.wait_for_line("[x] T002");
        assert_eq!(workspace.started(), ["T002"], "{place}");
    }
}

#[test]
fn a_project_that_cannot_be_fetched_holds_once_the_last_good_fetch_is_too_old() {
    let code = Workspace::new("", "").in_git().published();
    let project = format!("[[project]]\nname = 'shop'\npath = {:?}\n", code.path(""));
    let workspace = unjudged(
        "- [ ] T001 Open the shop\n- [ ] T002 Paint the shop\n",
        1,
        "",
        &project,
    );
    workspace.run(&["run", "--once", "--dry-run"]);
    fs::rename(code.path("../hub"), code.path("../away")).unwrap();
    workspace.run(&["dispatch", "T001"]);
    workspace.append(CONFIG, "[git]\nmax_age = '0s'\n");
    assert_has(
        workspace.once(),
        "commits to origin/main of shop may be missing (last fetched",
    );
    assert_eq!(workspace.started(), ["T001"]);
    fs::rename(code.path("../away"), code.path("../hub")).unwrap();
    assert_has(workspace.once(), "works again");
    assert_eq!(workspace.started(), ["T001", "T002"]);
}
