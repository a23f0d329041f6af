//! Worktrees in repositories as people have them, and after what people do to them by hand.

use std::fs;

use crate::{
    support::{
        UNTIL_RELEASED, Workspace,
        agent::{claude, failing_as, finishing},
        assert_has, wait_until,
    },
    worktrees::{WRITE, branch, tree, worked},
};

const ONE: &str = "- [ ] T001 A\n";

fn git_in_worktree(workspace: &Workspace, arguments: &[&str]) {
    workspace.git(&[&["-C", tree(workspace).to_str().unwrap()], arguments].concat());
}

/// A repository with the submodule `부품 함`, whose worker runs `work`.
fn with_submodule(work: &str) -> Workspace {
    let workspace = Workspace::with_claude(ONE, &finishing(work), "").in_git();
    workspace.write(
        "../home/.gitconfig",
        "[protocol \"file\"]\nallow = always\n",
    );
    workspace.git(&["clone", ".", "../part"]);
    workspace.git(&[
        "submodule",
        "add",
        workspace.path("../part").to_str().unwrap(),
        "부품 함",
    ]);
    workspace.commit("Add a part");
    workspace
}

#[test]
fn work_inside_a_submodule_is_neither_ticked_nor_removed() {
    for hook in [":", "git submodule update --init"] {
        let workspace = with_submodule("echo fixed >'부품 함/tasks.md'");
        workspace.script(".git/hooks/post-checkout", hook);
        workspace.once();
        assert_has(workspace.line("[?] T001"), "submodule 부품 함");
        assert_eq!(
            fs::read_to_string(tree(&workspace).join("부품 함/tasks.md")).unwrap(),
            "fixed\n"
        );
    }
}

#[test]
fn a_submodule_that_the_work_leaves_alone_holds_nothing_up() {
    for hook in [":", "git submodule update --init"] {
        let workspace = with_submodule(WRITE);
        workspace.script(".git/hooks/post-checkout", hook);
        workspace.once();
        assert_has(workspace.line("[?] T001"), "1 commit, 1 file");
    }
}

#[test]
fn work_in_a_folder_that_an_outer_repository_ignores_is_neither_ticked_nor_removed() {
    for (ignored, path) in [("*", "내 글"), ("work", "내 글/초안")] {
        let workspace =
            Workspace::with_claude(ONE, &finishing(WRITE), &format!("path = '{path}'\n"));
        workspace.write(&format!("{path}/draft"), "");
        workspace.write("../.gitignore", ignored);
        workspace.git(&["init", ".."]);
        workspace.git(&["add", "--force", "../.gitignore"]);
        workspace.git(&["commit", "-m", "Begin"]);
        workspace.once();
        assert_has(workspace.line("[?] T001"), "git ignores");
        assert!(
            tree(&workspace)
                .join("work")
                .join(path)
                .join("T001.txt")
                .exists()
        );
    }
}

#[test]
fn a_hook_that_fails_is_the_nodes_trouble_and_is_quoted() {
    let workspace = Workspace::with_claude(ONE, &finishing(WRITE), "").in_git();
    workspace.script(
        ".git/hooks/post-checkout",
        "echo >&2; echo 'git-lfs was not found' >&2; touch litter; exit 2",
    );
    workspace.once();
    assert_has(workspace.reason("T001"), "git-lfs was not found");
    fs::remove_file(workspace.path(".git/hooks/post-checkout")).unwrap();
    workspace.once();
    assert_has(workspace.line("[?] T001"), "1 commit, 1 file");
}

#[test]
fn a_branch_that_is_reset_to_the_main_one_has_not_been_merged_but_a_rebased_one_can_be() {
    let workspace = worked(ONE, WRITE, "");
    workspace.git(&["commit", "--allow-empty", "-m", "Later"]);
    git_in_worktree(&workspace, &["reset", "--hard", "main"]);
    workspace.once();
    assert_has(workspace.line("T001"), "[?]");
    fs::write(tree(&workspace).join("T001.txt"), "better\n").unwrap();
    git_in_worktree(&workspace, &["add", "-A"]);
    git_in_worktree(&workspace, &["commit", "-m", "Better"]);
    workspace.git(&["merge", &branch(&workspace, "T001")]);
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
}

#[test]
fn work_that_is_all_in_a_merge_commit_waits_for_its_own_merge() {
    let merge =
        "git -c user.name=A -c user.email=a@example.com merge --no-ff --no-commit $AUTOPILOT_AFTER";
    let work =
        format!("[ -z \"$AUTOPILOT_AFTER\" ] || {{ git reset --hard main; {merge}; }}; {WRITE}");
    let workspace = worked("- [ ] T001 A\n- [ ] T002 B after:T001\n", &work, "");
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_has(workspace.line("T002 B"), "[?]");
    workspace.git(&["merge", &branch(&workspace, "T001")]);
    workspace.once();
    assert_has(workspace.line("T002 B"), "[?]");
}

#[test]
fn a_task_that_changes_nothing_passes_on_the_unmerged_work_that_it_came_after() {
    let tasks = "- [ ] T001 A\n- [ ] T002 B after:T001\n- [ ] T003 C after:T002\n";
    let workspace = worked(
        tasks,
        &format!("[ $AUTOPILOT_TASK_ID = T002 ] || {WRITE}"),
        "",
    );
    workspace.git(&["commit", "--allow-empty", "-m", "Later"]);
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_has(workspace.line("T002 B"), "[x]");
    assert_has(workspace.line("[?] T003"), "1 commit, 1 file");
    assert_eq!(
        workspace.git(&["diff", "--name-only", "main", &branch(&workspace, "T003")]),
        "T001.txt\nT003.txt\n"
    );
}

#[test]
fn a_start_that_is_killed_before_it_has_the_earlier_work_is_made_again_with_it() {
    let workspace = worked(
        "- [ ] T001 A\n- [ ] T002 B after:T001\n",
        WRITE,
        "[retry]\nbackoff = '0s'\n",
    );
    let kill = "case $* in *'merge --quiet'*) mkdir \"$HOME/once\" && kill -s KILL 0 ;; esac";
    workspace.script(
        "../home/bin/git",
        &format!("{kill}; PATH=/usr/bin:/bin exec git \"$@\""),
    );
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_eq!(
        workspace.git(&["diff", "--name-only", "main", &branch(&workspace, "T002")]),
        "T001.txt\nT002.txt\n"
    );
}

#[test]
fn a_premise_that_an_earlier_attempt_made_false_does_not_drop_the_task() {
    let gone =
        r#"echo '{"outcome": "premise_false", "summary": "It works."}' >"$AUTOPILOT_RESULT""#;
    let ending = claude(serde_json::json!({}));
    let failure = failing_as("claude/unknown-after-acting");
    let script = format!("[ -e T001.txt ] || {{ {WRITE}\n{failure}}}; {gone}\n{ending}");
    let workspace = Workspace::with_claude(ONE, &script, "[retry]\nbackoff = '0s'\n").in_git();
    workspace.once();
    assert_has(workspace.line("[?] T001"), &branch(&workspace, "T001"));
}

#[test]
fn work_whose_task_was_reworded_meanwhile_still_says_how_to_merge_it() {
    let workspace = Workspace::with_claude(
        ONE,
        &finishing(&format!(
            "{WRITE}; cd \"$HOME/../work\"; {}",
            UNTIL_RELEASED
        )),
        "",
    )
    .in_git();
    let _daemon = workspace.daemon();
    workspace.wait_for_line("[~] T001");
    workspace.replace("T001 A", "T001 A and more");
    workspace.release();
    workspace.wait_for_line("its words changed");
    assert_has(workspace.line("T001"), "autopilot merge T001");
}

#[test]
fn no_worker_starts_in_a_worktree_whose_repository_was_made_anew() {
    let workspace = worked(ONE, WRITE, "");
    let old = tree(&workspace);
    fs::remove_dir_all(workspace.path(".git")).unwrap();
    let workspace = workspace.in_git();
    workspace.run(&["reject", "T001", "--reason", "More"]);
    workspace.once();
    assert_has(workspace.line("[?] T001"), "no longer a worktree");
    assert_eq!(fs::read_to_string(old.join("T001.txt")).unwrap(), "r1\n");
}

#[test]
fn what_an_editor_leaves_of_a_removed_worktree_holds_up_its_own_task_only() {
    let workspace = worked(ONE, WRITE, "");
    let old = tree(&workspace);
    workspace.git(&["worktree", "remove", old.to_str().unwrap()]);
    fs::create_dir_all(old.join(".idea")).unwrap();
    workspace.run(&["reject", "T001", "--reason", "More"]);
    workspace.run(&["add", "T002 B"]);
    workspace.once();
    assert_has(workspace.line("[?] T001"), "no longer a worktree");
    assert_has(workspace.line("[?] T002"), "1 commit");
}

#[test]
fn a_remote_default_that_is_not_here_gives_way_to_main_and_not_to_the_current_branch() {
    let workspace = Workspace::with_claude(ONE, &finishing(WRITE), "path = '../clone'\n").in_git();
    workspace.git(&["branch", "-m", "develop"]);
    workspace.git(&["clone", ".", "../clone"]);
    workspace.git(&["-C", "../clone", "branch", "-m", "main"]);
    workspace.git(&["-C", "../clone", "checkout", "-b", "experiment"]);
    workspace.once();
    assert_eq!(workspace.run_view(0)["outputs"][0]["main"], "main");
}

#[test]
fn a_commit_that_a_person_adds_to_the_branch_elsewhere_outlasts_a_check() {
    let check = r#"touch litter "$HOME/work-is-checked"; until [ -e "$HOME/released" ]; do sleep 0.05; done"#;
    let verify = format!("[verify]\ncommand = ['sh', '-c', '{check}']\n");
    let workspace = Workspace::with_claude(ONE, &finishing(WRITE), &verify).in_git();
    let _daemon = workspace.daemon();
    wait_until("the check has begun", || {
        workspace.home().join("work-is-checked").exists()
    });
    let name = branch(&workspace, "T001");
    workspace.git(&["worktree", "add", "../mine", &name]);
    workspace.git(&["-C", "../mine", "commit", "--allow-empty", "-m", "Mine"]);
    workspace.git(&["worktree", "remove", "../mine"]);
    workspace.write("../home/released", "");
    workspace.wait_for_line("(1 commit");
    assert_has(workspace.git(&["log", &name]), "Mine");
}

#[test]
fn work_does_not_go_on_in_a_clone_that_the_config_no_longer_names() {
    let workspace = worked(ONE, WRITE, "");
    workspace.git(&["clone", ".", "../clone"]);
    workspace.append("config/autopilot.toml", "path = '../clone'\n");
    workspace.run(&["reject", "T001", "--reason", "More"]);
    workspace.once();
    assert_has(workspace.line("[?] T001"), "no longer a worktree");
}

#[test]
fn a_task_can_run_again_after_its_check_was_killed_and_its_branch_removed() {
    let more = "[retry]\nattempts = 1\n[verify]\n\
                command = ['sh', '-c', 'mkdir ~/once && kill -s KILL 0; true']\n";
    let workspace = worked(ONE, WRITE, more);
    workspace.git(&["branch", "-D", &branch(&workspace, "T001")]);
    workspace.run(&["dispatch", "T001"]);
    assert_has(workspace.line("[?] T001"), "2 commits, 1 file");
}

#[test]
fn a_retry_with_no_commits_gets_what_the_main_branch_has_gained() {
    let fail = r#"echo '{"outcome": "failed"}' >"$AUTOPILOT_RESULT""#;
    let work = format!(
        "{}[ -e mended ] || {fail}",
        finishing(&format!("[ ! -e mended ] || {WRITE}"))
    );
    let workspace = Workspace::with_claude(ONE, &work, "[retry]\nattempts = 1\n").in_git();
    workspace.once();
    assert_has(workspace.line("[?] T001"), "failed");
    workspace.write("mended", "");
    workspace.commit("Mend it");
    workspace.run(&["retry", "T001"]);
    assert_has(workspace.line("[?] T001"), "(1 commit, 1 file");
}
