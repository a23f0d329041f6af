//! What a person does in the ordinary way asks for no trust: their own branches, and new tasks that
//! resemble finished ones.

use crate::{
    dispatch::running::unjudged,
    git::trust::{CONFIG, PROBE},
    support::{Workspace, assert_has, column},
};

const NEW_TASK: &str = "- [ ] T001 Write the guide\n";
/// Leaves the branch `feature`, and gives main a commit to rebase it on.
const MAIN_MOVES_ON: &str = "switch main; commit --allow-empty -m Other";

fn add_a_task_and_a_probe(workspace: &Workspace) {
    workspace.append("tasks.md", NEW_TASK);
    workspace.append(CONFIG, PROBE);
}

#[test]
fn a_persons_own_commits_that_have_been_seen_count_after_a_switch_a_renaming_or_a_rebase() {
    for afterwards in [
        "switch main; switch feature",
        "branch -m renamed",
        &format!("{MAIN_MOVES_ON}; switch feature; rebase main"),
        &format!(
            "{MAIN_MOVES_ON}; rebase main feature; branch -m renamed; switch main; switch renamed"
        ),
        &format!("push origin feature; {MAIN_MOVES_ON}; switch feature; rebase main"),
        "commit --amend -m Reworded; switch main; switch feature",
        "switch main; merge --no-ff --no-edit feature",
    ] {
        let script =
            "[[probe]]\nname = 's'\ndescription = 'It is so'\ncommand = ['sh', 'scripts/probe']\n";
        let workspace = unjudged("# Tasks\n", 1, "", script);
        workspace.write("scripts/probe", "true\n");
        let workspace = workspace.in_git().published();
        workspace.scan();
        workspace.gits("switch -c feature");
        add_a_task_and_a_probe(&workspace);
        workspace.write("scripts/probe", "touch ../mine\n");
        workspace.commit("Plan");
        workspace.scan();
        std::fs::remove_file(workspace.path("../mine")).unwrap();
        workspace.gits(afterwards);
        assert_eq!(workspace.untrusted(), [""; 0], "{afterwards}");
        workspace.scan();
        assert!(
            workspace.has_probed() && workspace.path("../mine").exists(),
            "{afterwards}"
        );
        workspace.once();
        assert_eq!(workspace.started(), ["T001"], "{afterwards}");
    }
}

#[test]
fn a_switch_alone_runs_nothing_from_a_branch_even_if_it_was_committed_here() {
    let workspace = unjudged("# Tasks\n", 1, "", "").in_git();
    workspace.gits("switch -c proposal");
    add_a_task_and_a_probe(&workspace);
    workspace.commit("Propose");
    workspace.gits("switch main");
    workspace.scan();
    workspace.gits("switch proposal");
    workspace.scan();
    workspace.once();
    assert_eq!(workspace.untrusted(), ["config", "branch"]);
    assert!(!workspace.has_probed() && workspace.started().is_empty());
}

#[test]
fn a_fetched_branch_waits_even_after_the_person_has_worked_on_it() {
    for afterwards in [
        "status",
        "rebase main",
        "commit --allow-empty -m Mine",
        "commit --amend -m Reworded",
        "commit --allow-empty -m Mine; rebase main; branch -m renamed; switch main; switch renamed",
    ] {
        let workspace = unjudged("# Tasks\n", 1, "", "").in_git().published();
        workspace.scan();
        let contributor = workspace.another_clone();
        add_a_task_and_a_probe(&contributor);
        contributor.commit("Propose");
        contributor.gits("push origin HEAD:refs/pull/1/head");
        workspace.gits(
            "commit --allow-empty -m Other; fetch origin pull/1/head:proposed; switch proposed",
        );
        workspace.gits(afterwards);
        workspace.scan();
        workspace.once();
        assert_eq!(workspace.untrusted(), ["config", "branch"], "{afterwards}");
        assert!(
            !workspace.has_probed() && workspace.started().is_empty(),
            "{afterwards}"
        );
    }
}

#[test]
fn a_jobs_commits_wait_whether_it_made_them_in_a_worktree_or_in_the_checkout() {
    for (enter, leave) in [
        (
            "git worktree add -q -b job ../job && cd ../job",
            "cd \"$OLDPWD\" && git worktree remove --force ../job",
        ),
        ("git switch -qc job", "git switch -q main"),
    ] {
        let script = format!(
            "{enter} && cat ../probe >>{CONFIG} &&\n\
             git add config && git -c user.name=w -c user.email=w@x commit -qm Work && {leave}"
        );
        let workspace = unjudged("- [ ] T009 Work\n", 1, &script, "").in_git();
        workspace.write("../probe", PROBE);
        workspace.once();
        workspace.gits("switch job");
        workspace.scan();
        assert_eq!(workspace.untrusted(), ["config"], "{enter}");
        assert!(!workspace.has_probed(), "{enter}");
    }
}

#[test]
fn a_hold_that_a_person_removes_on_their_own_branch_is_released_by_their_merge() {
    for merge in ["merge feature", "merge --no-ff --no-edit feature"] {
        for is_watched in [false, true] {
            let workspace = unjudged("- [ ] T001 Ship it HOLD\n", 1, "", "").in_git();
            workspace.scan();
            workspace.gits("switch -c feature");
            workspace.replace(" HOLD", "");
            for step in ["commit -am Release", "switch main", merge] {
                workspace.gits(step);
                if is_watched {
                    workspace.scan();
                }
            }
            workspace.once();
            assert_eq!(workspace.started(), ["T001"], "{merge} {is_watched}");
        }
    }
}

#[test]
fn a_hold_outlasts_the_merge_of_a_commit_in_which_the_person_did_not_remove_it() {
    let theirs = unjudged("- [ ] T001 Ship it HOLD\n", 1, "", "").in_git();
    theirs.branch_with(|workspace| workspace.replace(" HOLD", ""));
    theirs.scan();
    theirs.gits("merge theirs");

    // The person's commit wrote the task, and the hold came after it.
    let own = unjudged("# Tasks\n", 1, "", "").in_git();
    own.gits("switch -c feature");
    own.append("tasks.md", "- [ ] T001 Ship it\n");
    own.commit("Plan");
    own.replace("Ship it", "Ship it HOLD");
    own.scan();
    own.gits("stash; switch main; merge feature");

    for workspace in [theirs, own] {
        assert_has(workspace.once(), "git took away its HOLD");
        assert!(workspace.started().is_empty());
    }
}

#[test]
fn new_tasks_that_are_typed_in_place_of_similar_finished_ones_run() {
    let finished =
        "- [ ] 로그인 만들기\n- [ ] Translate the guide into French\n- [ ] Log warnings\n";
    let new = "- [ ] 로그인 테스트 만들기\n- [ ] Translate the guide into German\n\
               - [ ] Log warnings and errors\n";
    let workspace = unjudged(finished, 1, "", "");
    workspace.once();
    assert_eq!(workspace.started().len(), 3);
    workspace.write("tasks.md", new);
    workspace.once();
    assert_eq!(workspace.started().len(), 6);
}

#[test]
fn an_old_buffer_runs_no_task_again_that_was_reworded_before_or_after_it_ended() {
    const OLD_BUFFER: &str = "- [ ] Send the invoice\n";
    fn reword(workspace: &Workspace) {
        workspace.replace("the invoice", "the invoice to Bob");
        workspace.scan();
    }
    let histories: [fn(&Workspace); 6] = [
        |workspace| {
            workspace.once();
            reword(workspace);
        },
        |workspace| {
            workspace.scan();
            reword(workspace);
            workspace.once();
        },
        |workspace| {
            workspace.run(&["close", "tasks.md:1"]);
            reword(workspace);
        },
        |workspace| {
            workspace.write("../rewords", "");
            workspace.once();
            assert_has(workspace.read("tasks.md"), "[x] Send the invoice to Bob");
        },
        |workspace| {
            workspace.once();
            reword(workspace);
            workspace.write("tasks.md", "# Tasks\n");
            workspace.scan();
        },
        |workspace| {
            workspace.once();
            reword(workspace);
            workspace.write("done.md", workspace.read("tasks.md"));
            workspace.write("tasks.md", "# Tasks\n");
            workspace.scan();
        },
    ];
    let script = "if [ -e ../rewords ]; then\n\
                  sed 's/invoice/invoice to Bob/' tasks.md >../new && mv ../new tasks.md\nfi";
    for (index, history) in histories.iter().enumerate() {
        let workspace = unjudged(OLD_BUFFER, 1, script, "");
        history(&workspace);
        let started = workspace.started();
        workspace.write("tasks.md", OLD_BUFFER);
        workspace.once();
        assert_eq!(workspace.started(), started, "{index}");
        let items = &workspace.json(&["inbox"])["items"];
        assert_eq!(column(items, &["kind"]), ["reopened"], "{index}");
    }
}

#[test]
fn a_finished_task_that_is_open_again_is_in_the_inbox_until_it_is_kept_or_closed() {
    for (command, runs) in [("keep", 2), ("close", 1)] {
        let workspace = unjudged(NEW_TASK, 1, "", "");
        workspace.once();
        workspace.write("tasks.md", NEW_TASK);
        workspace.once();
        let items = || workspace.json(&["inbox"])["items"].clone();
        assert_eq!(column(&items(), &["id", "kind"]), ["T001 reopened"]);
        assert_eq!(items()[0]["commands"], serde_json::json!(["keep", "close"]));
        assert_has(workspace.run(&["status"]), "1 item for you");
        workspace.run(&[command, "T001"]);
        workspace.once();
        assert_eq!(items(), serde_json::json!([]), "{command}");
        assert_eq!(workspace.started().len(), runs, "{command}");
    }
}

#[test]
fn an_old_commit_puts_none_of_the_tasks_that_were_finished_since_in_the_inbox() {
    let workspace = unjudged(NEW_TASK, 1, "", "").in_git();
    workspace.once();
    workspace.gits("commit -am Tick; switch --detach HEAD~");
    assert_eq!(workspace.json(&["inbox"])["items"], serde_json::json!([]));
}
