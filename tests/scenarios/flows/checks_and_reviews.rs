//! What a check or a review does in a worktree never becomes part of the job's work.

use crate::{
    flows::{SAY, check, default_flow, steps, subflow},
    support::{
        NO_JUDGE, Workspace,
        agent::{recorded, replay},
        assert_has, node, wait_until,
    },
    worktrees::{branch, tree, worktrees},
};

const MAKE: &str = "echo $AUTOPILOT_RUN_ID >>made";
const COMMIT: &str = "git add -A; git -c user.name=A -c user.email=a@example.com commit -qm Meddle";
const PASS: &str = r#"say '{"outcome": "done", "findings": []}'"#;

/// One task in a worktree, whose flow is the work `make` and then `others`. The worker runs `rest`
/// for other steps.
fn made_in_git(rest: &str, names: &[&str], others: &str) -> Workspace {
    let worker = node(
        3,
        &format!("{SAY}if [ $AUTOPILOT_STEP = make ]; then {MAKE}; else :; {rest}\nfi"),
    );
    let flow =
        default_flow(&[&["make"], names].concat()) + &subflow("make", &["task"], "") + others;
    let workspace = Workspace::new(
        "- [ ] T001 Build\n",
        &format!("{NO_JUDGE}{worker}worktree = true\n{flow}"),
    );
    workspace.write(".gitignore", "cache\n");
    workspace.in_git()
}

fn review(name: &str) -> String {
    subflow(name, &["make"], "returns_to = 'make'\ntimeout = '30s'")
}

fn worktree_status(workspace: &Workspace) -> String {
    workspace.git(&[
        "-C",
        tree(workspace).to_str().unwrap(),
        "status",
        "--short",
        "--branch",
    ])
}

/// The branch has these files with this in `made`, and the worktree is on it and clean.
#[track_caller]
fn assert_work(workspace: &Workspace, files: &str, made: &str) {
    let name = branch(workspace, "T001");
    assert_eq!(
        workspace.git(&["diff", "--name-only", "main", &name]),
        files
    );
    assert_eq!(workspace.git(&["show", &format!("{name}:made")]), made);
    assert!(!workspace.git(&["log", &name]).contains("Meddle"));
    assert_eq!(worktree_status(workspace), format!("## {name}\n"));
}

#[test]
fn what_a_check_edits_adds_or_commits_is_undone_and_shown_and_its_build_products_stay() {
    let script = format!(
        "echo $AUTOPILOT_ROUND >>cache; echo formatted >made; echo 1 >committed; {COMMIT}
        git checkout -qB $AUTOPILOT_BRANCH; : >.gitignore; echo litter >'낙서 장'; \
         git init -q nested; [ $AUTOPILOT_ROUND = 2 ]"
    );
    let workspace = made_in_git("", &["test"], &check("test", &script, ""));
    workspace.once();
    assert_has(workspace.line("[?] T001"), "2 commits, 1 file");
    assert_work(&workspace, "made\n", "r1\nr3\n");
    assert_eq!(
        std::fs::read_to_string(tree(&workspace).join("cache")).unwrap(),
        "1\n2\n"
    );
    assert_has(workspace.run_view(3)["outputs"].to_string(), "was undone");
    let undone = std::fs::read_to_string(
        workspace
            .state()
            .unwrap()
            .join("runs/r4/outputs/discarded.diff"),
    )
    .unwrap();
    for words in ["+formatted", "b/committed", "+litter"] {
        assert_has(&undone, words);
    }

    workspace.git(&["merge", &branch(&workspace, "T001")]);
    workspace.once();
    assert_eq!(
        std::fs::read_dir(workspace.state().unwrap().join("worktrees"))
            .unwrap()
            .count(),
        0
    );
}

#[test]
fn each_check_sees_only_the_work_and_undoes_none_that_runs_beside_it() {
    // An overlap would leave the folder there for the other to find.
    let alone = |script: &str| {
        format!("mkdir \"$HOME/busy\" || exit; {script}; sleep 0.2; rmdir \"$HOME/busy\"")
    };
    let script = alone("grep -q r1 made || exit; echo spoilt >made");
    let others =
        check("lint", &script, "") + &check("test", &script, "") + &subflow("draw", &["task"], "");
    // This holds the work `draw` until the checks are due.
    let draw = format!(
        "until git log | grep -q T001; do sleep 0.05; done; {}",
        alone("echo 1 >drawn")
    );
    let workspace = made_in_git(&draw, &["lint", "test", "draw"], &others);
    workspace.once();
    assert_eq!(
        steps(&workspace),
        ["make", "draw", "lint", "test"].map(|step| format!("{step} 1 completed"))
    );
    assert_work(&workspace, "drawn\nmade\n", "r1\n");
}

#[test]
fn a_persons_uncommitted_edits_outlast_a_check() {
    let workspace = made_in_git(
        "",
        &["test"],
        &check("test", "rm draft; echo spoilt >made", "approve = true"),
    );
    workspace.once();
    let mine = ["made", "draft"].map(|name| tree(&workspace).join(name));
    for path in &mine {
        std::fs::write(path, "mine").unwrap();
    }
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_eq!(steps(&workspace)[1], "test 1 completed");
    assert_eq!(
        mine.map(|path| std::fs::read_to_string(path).unwrap()),
        ["mine"; 2]
    );
    assert_has(worktree_status(&workspace), "\n M made\n?? draft\n");
}

#[test]
fn a_check_that_is_killed_leaves_nothing_on_the_branch_or_for_the_next_run() {
    let script = format!("echo spoilt >made; {COMMIT}; echo 1 >litter; kill -s KILL $PPID");
    let script = format!("if mkdir \"$HOME/once\"; then {script}; fi");
    let workspace = made_in_git("", &["test"], &check("test", &script, "approve = true"));
    workspace.once();
    workspace.run(&["approve", "T001"]);
    workspace.once();
    assert_work(&workspace, "made\n", "r1\nr3\n");
}

#[test]
fn reviews_run_side_by_side_on_copies_and_one_that_changes_the_work_does_not_pass_it() {
    // `right` looks only once `left` has meddled, which it does in its first run alone.
    let rest = format!(
        r#"if [ $AUTOPILOT_STEP = left ] && mkdir "$HOME/once"; then
            echo fixed >made; {COMMIT}; touch "$HOME/left"; until [ -e "$HOME/right" ]; do sleep 0.05; done
        else
            until [ -e "$HOME/left" ]; do sleep 0.05; done; cat made >>"$HOME/seen"; touch "$HOME/right" scratch
        fi; {PASS}"#
    );
    let workspace = made_in_git(
        &rest,
        &["left", "right"],
        &(review("left") + &review("right")),
    );
    workspace.once();
    assert_has(workspace.line("[?] T001"), "1 commit, 1 file");
    assert_has(
        workspace.run_view(1)["error"]["message"].to_string(),
        "the review changed the work",
    );
    assert_eq!(workspace.read("../home/seen"), "r1\n".repeat(4));
    assert_work(&workspace, "made\n", "r1\n");
    assert_eq!(worktrees(&workspace), 1);
}

#[test]
fn the_copy_of_a_review_that_was_killed_goes_with_the_branch() {
    let rest = format!("mkdir \"$HOME/once\" && kill -s KILL $PPID; {PASS}");
    let workspace = made_in_git(&rest, &["look"], &review("look"));
    workspace.once();
    assert_eq!(worktrees(&workspace), 2);
    let _daemon = workspace.daemon();
    workspace.git(&["merge", &branch(&workspace, "T001")]);
    wait_until("the worktrees are gone", || worktrees(&workspace) == 0);
}

#[test]
fn codex_reviews_with_the_work_read_only_and_is_told_where_the_work_is() {
    let workspace = made_in_git("", &["look"], &(review("look") + "node = 'codex'\n"));
    let script = format!("{SAY}cd /; test -s \"$AUTOPILOT_WORK/made\" && {PASS}\n");
    let codex = workspace.agent(
        "codex",
        "codex",
        &(script + &replay(&recorded("codex/done"))),
    );
    workspace.append("config/autopilot.toml", &codex);
    workspace.once();
    assert_eq!(
        steps(&workspace),
        ["make 1 completed", "look 1 completed", "look 1 completed"]
    );
    assert_has(
        workspace.read("../home/arguments"),
        r#".reviews/r3/**"="read""#,
    );
    assert_has(workspace.prompt("r3"), "AUTOPILOT_WORK");
}
