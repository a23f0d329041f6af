//! Git alone can neither release a task that is held nor make a private text public.

use std::fs;

use crate::{
    dispatch::running::unjudged,
    support::{Workspace, assert_has, judge::StandIn},
};

#[test]
fn what_git_takes_from_a_task_releases_nothing_until_a_person_says_so() {
    let restrained = [
        "- [ ] T001 Ship it HOLD\n",
        "- [ ] T001 Ship it #private\n",
        "- [ ] T001 Ship it not-before:2099-01-01\n",
        "- [ ] T001 Ship it not-before:01/02/2099\n",
        "- [ ] T001 Ship it (@mina)\n",
        "- [?] T001 Ship it\n",
    ];
    let removals = [
        "stash",
        "reset --hard",
        "checkout tasks.md; status",
        "stash push tasks.md",
        "switch -f main",
        "restore .",
    ];
    for (tasks, removal) in restrained.into_iter().zip(removals) {
        let workspace = unjudged("- [ ] T001 Ship it\n", 1, "", "").in_git();
        workspace.write("tasks.md", tasks);
        workspace.scan();
        workspace.gits(removal);
        workspace.append("tasks.md", "- [ ] T002 Write the guide\n");
        workspace.once();
        assert_eq!(workspace.started(), ["T002"], "{tasks} {removal}");
        assert_has(
            workspace.run(&["inbox"]),
            "tasks.md:1 T001: git took away its",
        );
        workspace.trust_first();
        workspace.once();
        assert_eq!(workspace.started(), ["T002", "T001"], "{tasks} {removal}");
    }
}

const TO_DO: &str = "- [ ] T001 Sign HOLD\n- [ ] T002 Ship it\n";
/// Lists that keep T002 from starting by other means than a plain hold on the task's own line.
const KEPT_BACK: [&str; 7] = [
    "- [ ] T001 Sign HOLD\n",
    "- [ ] T001 Sign HOLD\n\n## Someday\n\n- [ ] T002 Ship it\n",
    "- [ ] T001 Sign HOLD\n- [~] T002 Ship it\n",
    "- [ ] T001 Sign HOLD\n- [-] T002 Ship it\n",
    "- [ ] T001 Sign HOLD\n- [x] T002 Ship it\n",
    "- [ ] T001 Sign HOLD\n- [ ] T002 Ship it after:T001\n",
    "- [ ] T001 Sign HOLD\n- [ ] T002 Ship it\n  - [ ] T003 Pack the crates HOLD\n",
];

#[test]
fn a_task_waits_if_git_undoes_the_edit_that_kept_it_from_starting() {
    let undoings = [
        "stash",
        "reset --hard",
        "restore .",
        "commit -am Not; reset --hard HEAD~",
    ];
    for (round, tasks) in KEPT_BACK.iter().chain(&KEPT_BACK).enumerate() {
        let undoing = undoings[round % undoings.len()];
        let workspace = unjudged(TO_DO, 1, "", "").in_git();
        if round < KEPT_BACK.len() {
            workspace.scan();
        }
        workspace.write("tasks.md", tasks);
        workspace.scan();
        workspace.gits(undoing);
        workspace.append("tasks.md", "- [ ] T009 Write the guide\n");
        workspace.once();
        assert_eq!(workspace.started(), ["T009"], "{tasks} {undoing}");
        assert_has(
            workspace.run(&["inbox"]),
            "tasks.md:2 T002: git took away the edit that",
        );
        workspace.trust_first();
        workspace.once();
        assert_eq!(workspace.started(), ["T009", "T002"], "{tasks} {undoing}");
    }
}

#[test]
fn an_undone_edit_that_is_put_back_asks_for_nothing() {
    for tasks in KEPT_BACK {
        let workspace = unjudged(TO_DO, 1, "", "").in_git();
        workspace.write("tasks.md", tasks);
        workspace.scan();
        workspace.gits("stash");
        assert_eq!(workspace.untrusted(), ["release"], "{tasks}");
        workspace.gits("stash pop");
        assert!(workspace.untrusted().is_empty(), "{tasks}");
    }
}

#[test]
fn a_task_that_a_commit_lets_start_needs_no_approval() {
    let shelved =
        "- [ ] T001 Sign HOLD\n- [ ] T002 Pay after:T001\n\n## Someday\n\n- [ ] T003 Ship it\n";
    let freed = "- [x] T001 Sign HOLD\n- [ ] T002 Pay after:T001\n- [ ] T003 Ship it\n\
                 - [ ] T004 Write the guide\n";
    for commands in [
        "pull",
        "commit --allow-empty -m Mine; pull --rebase",
        "merge theirs",
        "merge --squash theirs",
        "merge --squash theirs; commit -m Squash",
    ] {
        let workspace = unjudged(shelved, 1, "", "").in_git().published();
        workspace.scan();
        if commands.contains("pull") {
            let laptop = workspace.another_clone();
            laptop.write("tasks.md", freed);
            laptop.push("Free");
        } else {
            workspace.branch_with(|workspace| workspace.write("tasks.md", freed));
        }
        workspace.gits(commands);
        workspace.once();
        assert_eq!(workspace.started(), ["T002", "T003", "T004"], "{commands}");
    }
}

#[test]
fn what_git_takes_away_it_may_bring_back() {
    let workspace = unjudged(TO_DO, 1, "", "").in_git();
    workspace.branch_with(|workspace| workspace.write("tasks.md", "- [ ] T001 Sign HOLD\n"));
    workspace.scan();
    workspace.append("tasks.md", "- [ ] T003 Write the guide\n");
    for step in [
        "status",
        "stash",
        "switch theirs",
        "switch main",
        "stash pop",
        "commit -am Guide",
    ] {
        workspace.gits(step);
        assert!(workspace.untrusted().is_empty(), "{step}");
    }
    workspace.append("tasks.md", "- [ ] T004 Paint the fence\n");
    workspace.replace("[ ] T003", "[-] T003");
    workspace.commit("Paint");
    for step in ["status", "switch --detach HEAD~", "switch main"] {
        workspace.gits(step);
        assert!(workspace.untrusted().is_empty(), "{step}");
    }
}

#[test]
fn a_committed_hold_outlasts_going_back_in_history() {
    for removal in [
        "reset --hard HEAD~",
        "checkout HEAD~ -- tasks.md",
        "restore --source HEAD~ tasks.md",
        "revert --no-edit HEAD",
        "rebase --onto HEAD~ HEAD",
    ] {
        let workspace = unjudged("- [ ] Go\n", 1, "", "").in_git().published();
        workspace.replace("Go", "Go no-autopilot");
        workspace.commit("Hold");
        workspace.scan();
        workspace.gits(removal);
        assert_has(workspace.once(), "git took away its no-autopilot");
        assert!(workspace.started().is_empty(), "{removal}");
    }
}

#[test]
fn a_hold_that_is_put_back_and_then_removed_by_hand_is_released() {
    for is_committed in [false, true] {
        let workspace = unjudged("- [ ] T001 Ship it\n", 1, "", "").in_git();
        workspace.replace("it", "it HOLD");
        workspace.scan();
        workspace.gits("stash");
        assert_eq!(workspace.untrusted(), ["release"]);
        workspace.gits("stash pop");
        assert!(workspace.untrusted().is_empty());
        workspace.replace(" HOLD", "");
        if is_committed {
            workspace.append("tasks.md", "- [ ] T002 Later HOLD\n");
            workspace.commit("Release");
        }
        workspace.once();
        assert_eq!(workspace.started(), ["T001"]);
    }
}

#[test]
fn committing_someone_elses_removal_of_a_hold_does_not_make_it_the_persons_own() {
    for steps in [
        "switch -c mine; checkout theirs -- tasks.md; commit -m Take; switch main; merge mine",
        "switch -c mine; cherry-pick -n theirs; commit -m Take; switch main; switch mine",
        "switch -c mine; merge --squash theirs; commit -m Take; switch main; merge mine",
        "merge --squash theirs; commit -m Take",
        "checkout theirs -- tasks.md; commit -m Take",
        "switch theirs; reset --soft main; commit -m Take; switch main; merge theirs",
    ] {
        for is_watched in [false, true] {
            let tasks = "- [ ] T001 Wipe staging HOLD\n- [ ] T002 Pay SECRET #private\n";
            let judge = StandIn::new(&[]);
            let workspace = Workspace::judged(tasks, &judge).in_git();
            workspace.branch_with(|workspace| {
                workspace.replace(" HOLD", "");
                workspace.replace(" #private", "");
            });
            workspace.scan();
            for step in steps.split(';') {
                workspace.gits(step);
                if is_watched {
                    workspace.scan();
                }
            }
            assert_has(workspace.once(), "git took away its HOLD");
            assert!(workspace.started().is_empty(), "{steps} {is_watched}");
            let has_leaked = judge
                .take()
                .iter()
                .any(|asked| asked.text.contains("SECRET"));
            assert!(!has_leaked, "{steps} {is_watched}");
            workspace.trust_first();
            workspace.scan();
            assert!(
                !workspace.untrusted().contains(&"release".into()),
                "{steps}"
            );
        }
    }
}

#[test]
fn a_teammates_commit_on_main_releases_a_task() {
    for (config, pull) in [
        ("", "pull"),
        ("", "commit --allow-empty -m Mine; pull --rebase"),
        ("[git]\nsync = true\n", "status"),
    ] {
        let mini = unjudged("- [ ] T001 Ship it HOLD\n", 1, "", config)
            .in_git()
            .published();
        mini.once();
        let laptop = mini.another_clone();
        laptop.replace(" HOLD", "");
        laptop.push("Release");
        mini.gits(pull);
        mini.once();
        assert_eq!(mini.started(), ["T001"], "{pull}");
    }
}

#[test]
fn nothing_that_loses_its_private_tag_by_git_reaches_the_judge() {
    let judge = StandIn::new(&[]);
    let tasks = "- [ ] T001 One\n\n## People\n\n- [ ] Dismiss SECRET\n- [x] Pay SECRET\n\n\
                 SECRET is leaving.\n";
    let texts = [
        ("tasks.md", tasks),
        ("decision-log/a.md", "# Sell to SECRET\n\nSoon.\n"),
        ("done.md", "- Met SECRET\n"),
    ];
    let workspace = Workspace::judged("", &judge);
    for (file, text) in texts {
        workspace.write(file, text);
    }
    let workspace = workspace.in_git();
    workspace.replace("## People", "## People #private");
    workspace.write(
        "decision-log/a.md",
        "---\nprivate: true\n---\n# Sell to SECRET\n\nSoon, and cheaply.\n",
    );
    workspace.write("done.md", "- Met SECRET #private\n");
    workspace.scan();
    workspace.gits("stash");
    workspace.once();
    workspace.append("decision-log/a.md", "More.\n");
    workspace.run(&["add", "T002 Two"]);
    workspace.scan();
    assert_eq!(workspace.started(), ["T001"]);
    workspace.write("labels.json", r#"{"tasks": {}}"#);
    assert_has(workspace.error(&["eval", "."]), "autopilot trust");
    assert!(
        judge
            .take()
            .iter()
            .all(|asked| !asked.text.contains("SECRET"))
    );

    workspace.trust_first();
    workspace.scan();
    assert!(workspace.untrusted().is_empty());
    let shown: String = judge.take().into_iter().map(|asked| asked.text).collect();
    for words in ["Dismiss", "Pay", "is leaving", "Sell to", "Met"] {
        assert_has(&shown, words);
    }
}

#[test]
fn a_task_stays_held_if_git_takes_away_the_decision_but_not_if_a_person_deletes_it() {
    for removal in [
        Some("stash -u"),
        Some("stash push -u decision-log"),
        Some("add .; commit -m Decide; reset --hard HEAD~"),
        None,
    ] {
        let judge = StandIn::new(&[("Heroku slug", "We may leave Heroku", "unsure")]);
        let workspace = Workspace::judged("- [ ] T001 Shrink the Heroku slug\n", &judge).in_git();
        workspace.write("decision-log/a.md", "We may leave Heroku soon.\n");
        assert_eq!(workspace.scan(), ["T001 unsure hold"]);
        removal.map_or_else(
            || fs::remove_file(workspace.path("decision-log/a.md")).unwrap(),
            |commands| workspace.gits(commands),
        );
        workspace.once();
        assert_eq!(
            workspace.started().is_empty(),
            removal.is_some(),
            "{removal:?}"
        );
        if removal.is_some() {
            assert_has(workspace.reason("T001"), "git took away the record");
            workspace.trust_first();
            workspace.once();
        }
        assert_eq!(workspace.started(), ["T001"]);
    }
}
