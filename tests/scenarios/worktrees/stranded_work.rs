//! Work that is anywhere but in the commits of its branch ticks no task, and its only copy is never
//! deleted.

use std::fs;

use crate::{
    support::{Workspace, assert_has, wait_until},
    tasks::not_work::{COMMIT, ONE, kept, merge, repository, touched},
    worktrees::{WRITE, branch, tree, worked, worktrees},
};

const NOTE: [(&str, &str); 2] = [
    ("note", "plain\n"),
    (
        ".gitignore",
        "reports/\nnode_modules/\ntarget\n*.log\n__pycache__/\ndist/\ncoverage/\n",
    ),
];

const WRITE_IN_CHECKOUT: &str = r#"echo more >"$CHECKOUT/new""#;
/// An agent's event stream names each file that it writes.
const NAME_THAT_FILE: &str = r#"printf '{"type": "assistant", "message": {"content": [{"type": "tool_use", "name": "Write",
    "input": {"file_path": "%s/new"}}]}}' "$(cd "$CHECKOUT" && pwd -P)" | tr -d '\n'; echo"#;
const ALREADY_DONE: &str =
    r#"echo '{"outcome": "already_done", "summary": "It is there."}' >"$AUTOPILOT_RESULT"; exit"#;

fn warnings(workspace: &Workspace) -> String {
    workspace.json(&["status"])["diagnostics"].to_string()
}

#[test]
fn work_in_a_stash_or_on_another_branch_is_put_to_a_person() {
    let back = "git checkout -q $AUTOPILOT_BRANCH";
    let cases = [
        ("echo more >>note; git stash -q".to_owned(), "in the stash"),
        (
            format!("{WRITE}; {COMMIT}; echo more >>note; git stash push -qm Later note"),
            "in the stash",
        ),
        (
            format!("git checkout -qb side; echo more >>note; git stash -q; {back}"),
            "in the stash",
        ),
        (
            format!("git checkout -qb side; {WRITE}; {COMMIT}; {back}"),
            "on the branch side",
        ),
        (
            format!("git checkout -q --detach; {WRITE}; {COMMIT}; {back}"),
            "-detached-",
        ),
        (
            format!("{WRITE}; {COMMIT}; git reset -q --hard main"),
            "which it took off the branch",
        ),
        (
            format!("{WRITE_IN_CHECKOUT}; {NAME_THAT_FILE}"),
            "work/new, which changed in your checkout",
        ),
    ];
    for (work, words) in cases {
        let workspace = repository(ONE, &NOTE, &work, "");
        workspace.once();
        assert_has(workspace.line("T001"), "[?]");
        assert_has(workspace.run(&["inbox", "--json"]), words);
    }
}

#[test]
fn work_that_git_was_told_to_overlook_or_that_ends_on_another_head_is_committed() {
    let starts = [
        "git update-index --skip-worktree note",
        "git update-index --assume-unchanged note",
        "git checkout -q --detach",
        "git checkout -qb side; git commit -q --allow-empty -m First",
        "echo more >>note; git stash -q; git stash pop -q",
    ];
    for start in starts {
        let workspace = repository(ONE, &NOTE, &format!("{start}; echo more >>note"), "");
        workspace.once();
        assert_eq!(touched(&workspace), ["note"], "{start}");
        merge(&workspace);
    }
}

#[test]
fn the_users_own_stash_and_edits_and_a_checks_cache_hold_nothing_up() {
    let check = "[verify]\ncommand = ['sh', '-c', 'mkdir target; echo 1 >target/a.html']\n";
    let workspace = repository(ONE, &NOTE, r#"git -C "$CHECKOUT" stash -q -- note"#, check);
    workspace.write("note", "mine\n");
    workspace.write("draft", "mine\n");
    workspace.once();
    assert_has(workspace.line("T001"), "[x]");
    assert_eq!(
        (worktrees(&workspace), warnings(&workspace).as_str()),
        (0, "[]")
    );
}

#[test]
fn an_ignored_product_waits_for_approval_and_is_then_kept_and_named() {
    for path in ["reports/audit.md", "target/audit.md"] {
        let work = format!("mkdir $(dirname {path}); echo findings >{path}");
        let workspace = repository(&format!("- [ ] T001 Write {path}\n"), &NOTE, &work, "");
        workspace.once();
        workspace.once();
        assert_has(workspace.line("[?] T001"), "its work is on no branch");
        assert!(workspace.json(&["inbox"])["items"][0]["merge"].is_null());
        workspace.run(&["approve", "T001"]);
        workspace.once();
        assert_eq!(
            (worktrees(&workspace), kept(&workspace, path).as_str()),
            (0, "findings\n")
        );
        assert_has(workspace.run(&["doctor"]), "kept/T001-");
    }
}

#[test]
fn a_cache_or_an_edit_in_the_users_checkout_holds_up_no_job_that_changed_nothing() {
    let cache = "mkdir __pycache__ node_modules; echo 1 >__pycache__/a.pyc; echo 1 >node_modules/a";
    let works = [
        cache.to_owned(),
        format!("{cache}; {ALREADY_DONE}"),
        // The worker's script stands in for a person, and leaves no trace of this in its output.
        WRITE_IN_CHECKOUT.to_owned(),
        format!("{WRITE_IN_CHECKOUT}; {NAME_THAT_FILE}; {ALREADY_DONE}"),
    ];
    for work in works {
        let workspace = repository(ONE, &NOTE, &work, "");
        workspace.once();
        assert_has(workspace.line("T001"), "[x]");
        assert_eq!(
            (worktrees(&workspace), warnings(&workspace).as_str()),
            (0, "[]"),
            "{work}"
        );
    }
}

const BUILD: &str = "mkdir dist coverage; echo 1 >dist/app.js; echo 1 >coverage/index.html";

#[test]
fn build_output_beside_commits_brings_no_warning_and_goes_after_the_grace_period() {
    let workspace = repository(
        ONE,
        &NOTE,
        &format!("{WRITE}; {BUILD}"),
        "[verify]\ncommand = ['true']\n",
    );
    workspace.once();
    assert!(!workspace.line("T001").contains("not on the branch"));
    let folder = workspace
        .state()
        .unwrap()
        .join("built")
        .join(tree(&workspace).file_name().unwrap());
    merge(&workspace);
    assert_eq!(
        (worktrees(&workspace), warnings(&workspace).as_str()),
        (0, "[]")
    );
    assert!(folder.join("dist/app.js").is_file() && folder.join("coverage/index.html").is_file());

    let database =
        rusqlite::Connection::open(workspace.state().unwrap().join("autopilot.db")).unwrap();
    let backdate = "UPDATE standings SET value = json_set(value, '$.delivery.landing.since', \
                    '2001-01-01T00:00:00Z')";
    database.execute(backdate, []).unwrap();
    workspace.once();
    assert!(!folder.exists());
}

#[test]
fn build_output_is_work_if_there_are_no_commits_or_the_task_names_it() {
    let workspace = repository(ONE, &NOTE, BUILD, "");
    workspace.once();
    assert_has(
        workspace.line("[?] T001"),
        "its work is on no branch: coverage/, dist/",
    );

    for name in ["dist/", "dist/app.js"] {
        let workspace = repository(
            &format!("- [ ] T001 Make {name}\n"),
            &NOTE,
            &format!("{WRITE}; {BUILD}"),
            "",
        );
        workspace.once();
        merge(&workspace);
        assert_eq!(kept(&workspace, "dist/app.js"), "1\n", "{name}");
    }
}

#[test]
fn work_that_a_live_lock_kept_from_being_committed_is_ticked_once_a_person_commits_and_merges_it() {
    let wait = r#"touch "$HOME/working"; until [ -e "$HOME/locked" ]; do sleep 0.05; done"#;
    let workspace = repository(ONE, &[], &format!("{WRITE}; {wait}"), "");
    // Waiting for the lock takes no time.
    workspace.script(
        "../home/bin/sleep",
        r#"[ -f .git ] && [ "$1" = 1 ] && exit; exec /bin/sleep "$1""#,
    );
    let daemon = workspace.daemon();
    wait_until("the worker runs", || {
        workspace.home().join("working").exists()
    });
    let folder = tree(&workspace);
    let lock = workspace
        .path(".git/worktrees")
        .join(folder.file_name().unwrap())
        .join("index.lock");
    let _owner = fs::File::create_new(&lock).unwrap();
    workspace.write("../home/locked", "");
    workspace.wait_for_line("index.lock");
    assert_has(
        workspace.run(&["inbox", "--json"]),
        &format!("{}/index.lock", folder.file_name().unwrap().display()),
    );
    drop(daemon);
    fs::remove_file(lock).unwrap();

    workspace.git(&["commit", "--allow-empty", "-m", "Meanwhile"]);
    let steps: [&[&str]; 3] = [
        &["merge", "main"],
        &["add", "-A"],
        &["commit", "-m", "By hand"],
    ];
    for step in steps {
        workspace.git(&[&["-C", folder.to_str().unwrap()], step].concat());
        workspace.once();
        assert_has(workspace.line("T001"), "[?]");
    }
    workspace.git(&["merge", &branch(&workspace, "T001")]);
    workspace.once();
    assert_eq!(
        (workspace.line("T001").as_str(), worktrees(&workspace)),
        ("- [x] T001 A", 0)
    );
}

#[test]
fn a_cache_loses_all_but_its_documents_and_the_files_that_are_named() {
    let products = [
        "report.md",
        "a/task.bin",
        "a/summary.bin",
        "a/an output.bin",
        "bare.json",
        "site/index.html",
    ];
    let work = format!(
        r#"{WRITE}; mkdir -p target/a target/site target/debug; echo 1 >target/debug/app; echo 1 >target/debug/a.txt
        for name in '{}'; do echo 1 >"target/$name"; done
        printf '{{"outcome": "done", "summary": "See:\\n%s/target/a/summary.bin, bare.json에 and target/site/.",
            "outputs": [{{"type": "file", "path": "target/a/an output.bin"}}]}}' "$PWD" >"$AUTOPILOT_RESULT"; exit"#,
        products.join("' '")
    );
    let workspace = repository(
        "- [ ] T001 Write target/a/task.bin\n",
        &NOTE,
        &work,
        "[verify]\ncommand = ['true']\n",
    );
    workspace.once();
    let folder = workspace
        .state()
        .unwrap()
        .join("kept")
        .join(tree(&workspace).file_name().unwrap());
    merge(&workspace);
    for name in products {
        assert!(folder.join("target").join(name).is_file(), "{name}");
    }
    assert_eq!(
        (worktrees(&workspace), folder.join("target/debug").exists()),
        (0, false)
    );
}

#[test]
fn a_merged_worktree_loses_what_can_be_made_again_and_nothing_else() {
    let work = format!("{WRITE}; mkdir reports target; echo findings >reports/a; echo 1 >target/a");
    let workspace = repository(
        ONE,
        &NOTE,
        &work,
        "[verify]\ncommand = ['sh', '-c', 'echo 1 >check.log']\n",
    );
    workspace.once();
    assert_has(workspace.line("T001"), "not on the branch: reports/");
    fs::write(tree(&workspace).join("mine.log"), "by hand").unwrap();
    let folder = workspace
        .state()
        .unwrap()
        .join("kept")
        .join(tree(&workspace).file_name().unwrap());
    merge(&workspace);
    assert_eq!(
        [kept(&workspace, "reports/a"), kept(&workspace, "mine.log")],
        ["findings\n", "by hand"]
    );
    assert_eq!(
        (worktrees(&workspace), fs::read_dir(folder).unwrap().count()),
        (0, 2)
    );
}

#[test]
fn a_merged_worktree_with_a_submodule_is_removed_unless_that_has_commits_of_its_own() {
    for has_commit in [false, true] {
        let workspace = repository(ONE, &[], WRITE, "");
        workspace.git(&["clone", ".", "../part"]);
        workspace.git(&[
            "submodule",
            "add",
            workspace.path("../part").to_str().unwrap(),
            "part",
        ]);
        workspace.commit("Add a part");
        workspace.script(".git/hooks/post-checkout", "git submodule update -q --init");
        workspace.once();
        if has_commit {
            let part = tree(&workspace).join("part");
            let commands: [&[&str]; 3] = [
                &["checkout", "-b", "mine"],
                &["commit", "--allow-empty", "-m", "Mine"],
                &["checkout", "-"],
            ];
            for command in commands {
                workspace.git(&[&["-C", part.to_str().unwrap()], command].concat());
            }
        }
        merge(&workspace);
        assert_eq!(worktrees(&workspace), usize::from(has_commit));
        assert_eq!(warnings(&workspace).contains("a submodule has"), has_commit);
    }
}

#[test]
fn a_worktree_that_stays_is_named_until_it_is_gone() {
    type Ending = fn(&Workspace);
    let endings: [(Ending, &str); 3] = [
        (
            |workspace| _ = workspace.run(&["close", "T001"]),
            "T001 is closed, but",
        ),
        (
            |workspace| workspace.write("tasks.md", "- [x] T009 Other\n"),
            "its task has left the list",
        ),
        (
            |workspace| {
                fs::write(tree(workspace).join("draft"), "mine").unwrap();
                merge(workspace);
            },
            "it has uncommitted changes",
        ),
    ];
    for (end, words) in endings {
        let workspace = worked(ONE, WRITE, "");
        assert_eq!(warnings(&workspace), "[]");
        end(&workspace);
        workspace.once();
        let folder = tree(&workspace).display().to_string();
        for said in [warnings(&workspace), workspace.run(&["doctor"])] {
            assert_has(&said, words);
            assert_has(&said, &folder);
        }
        workspace.git(&["worktree", "remove", "--force", &folder]);
        workspace.git(&["branch", "-D", &branch(&workspace, "T001")]);
        workspace.once();
        assert_eq!(warnings(&workspace), "[]");
    }
}

#[test]
fn a_waiting_task_with_no_id_keeps_its_branch_when_it_is_reworded() {
    let workspace = worked("- [ ] Add a greeting\n", "echo hello >greeting", "");
    let offer = workspace.json(&["inbox"])["items"][0]["merge"].take();
    workspace.replace("Add a greeting", "Welcome visitors on the front page");
    workspace.once();
    assert_eq!(workspace.json(&["inbox"])["items"][0]["merge"], offer);
    workspace.git(
        &offer
            .as_str()
            .unwrap()
            .split(' ')
            .skip(1)
            .collect::<Vec<_>>(),
    );
    workspace.once();
    assert_eq!(
        workspace.read("tasks.md"),
        "- [x] Welcome visitors on the front page\n"
    );
}

#[test]
fn what_a_failed_attempt_left_off_the_branch_is_not_forgotten_by_the_next() {
    let back = "git checkout -q $AUTOPILOT_BRANCH";
    for first in [
        "echo more >>note; git stash -q".to_owned(),
        format!("git checkout -q --detach; {WRITE}; {COMMIT}; {back}"),
    ] {
        let work = format!(
            r#"[ $AUTOPILOT_RUN_ID != r1 ] || {{ {first}; echo '{{"type": "assistant"}}'; exit 1; }}"#
        );
        let workspace = repository(ONE, &NOTE, &work, "[retry]\nbackoff = '0s'\n");
        workspace.once();
        assert_eq!(workspace.runs(), ["T001 failed", "T001 completed"]);
        assert_has(workspace.line("[?] T001"), "it left");
    }
}
