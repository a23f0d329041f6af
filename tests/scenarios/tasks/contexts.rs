//! A verdict, a keep and an approval are for a task's words and its context: its headings, parents
//! and project.

use crate::support::{UNTIL_RELEASED, Workspace, assert_has, judge::StandIn, node};

const LIST: &str = "## Staging\n- [ ] T001 The cluster\n  - [ ] T002 Its database\n    \
                    - [ ] T003 Upgrade Postgres\n";

/// Edits that put T003 in another context.
const MOVES: [(&str, &str); 4] = [
    ("## Staging", "## Production"),
    ("The cluster", "The live cluster"),
    ("Its database", "Its replica"),
    (
        "Upgrade Postgres\n",
        "Upgrade Postgres\n      project:shop\n",
    ),
];
/// Edits that say only when it is to be done, or what the file is called.
const NO_MOVES: [(&str, &str); 3] = [
    ("## Staging", "# Our plans\n## Staging"),
    ("## Staging", "## Staging\n### Today"),
    ("The cluster", "The cluster p1"),
];

/// The old and the new text of each edit, and whether it puts T003 in another context.
fn each_edit() -> impl Iterator<Item = (&'static str, &'static str, bool)> {
    let moves = MOVES.into_iter().map(|(old, new)| (old, new, true));
    moves.chain(NO_MOVES.into_iter().map(|(old, new)| (old, new, false)))
}

fn judged(tasks: &str, judge: &StandIn) -> Workspace {
    Workspace::new(tasks, &(judge.config() + &node(1, "")))
}

#[test]
fn a_task_is_judged_again_in_a_new_context_and_is_shown_all_of_it() {
    for (old, new, is_move) in each_edit() {
        let judge = StandIn::new(&[]);
        let workspace = judged(LIST, &judge);
        workspace.scan();
        assert_has(
            &judge.take()[0].text,
            "Staging > The cluster > Its database",
        );
        workspace.replace(old, new);
        workspace.scan();
        let is_judged = judge
            .take()
            .iter()
            .flat_map(|asked| &asked.tasks)
            .any(|(_, text)| text.contains("T003"));
        assert_eq!(is_judged, is_move, "{new}");
    }
}

#[test]
fn a_keep_ends_in_a_new_context() {
    for (old, new, is_move) in each_edit() {
        let judge = StandIn::new(&[("Postgres", "Postgres stays on 15", "superseded")]);
        let workspace = judged(LIST, &judge);
        workspace.write("decision-log/a.md", "Postgres stays on 15\n");
        workspace.scan();
        workspace.run(&["keep", "T003"]);
        workspace.replace(old, new);
        assert_eq!(
            workspace.scan()[2],
            if is_move {
                "T003 superseded close"
            } else {
                "T003 fresh dispatch"
            },
            "{new}"
        );
    }
}

#[test]
fn a_keep_outlasts_a_typo_that_is_mended_in_a_heading() {
    let judge = StandIn::new(&[("palettes", "Navy is final", "superseded")]);
    let workspace = judged("## Landng page\n- [ ] T001 Sketch palettes\n", &judge);
    workspace.write("decision-log/a.md", "Navy is final\n");
    workspace.once();
    workspace.run(&["keep", "T001"]);
    workspace.replace("Landng", "Landing");
    assert_eq!(workspace.scan(), ["T001 fresh dispatch"]);
}

#[test]
fn an_approval_ends_in_a_new_context() {
    for (old, new, is_move) in each_edit() {
        let judge = StandIn::new(&[("Postgres", "", "risky")]);
        let workspace = judged(LIST, &judge);
        workspace.scan();
        workspace.run(&["approve", "T003"]);
        workspace.replace(old, new);
        workspace.once();
        assert_eq!(workspace.started().is_empty(), is_move, "{new}");
    }
}

#[test]
fn an_approval_ends_under_another_label_or_in_another_file() {
    const TASK: &str = "- [ ] T001 Wipe the database\n";
    for (above, file, new_above, is_move) in [
        ("Staging:\n", "tasks.md", "Production:\n", true),
        (
            "<details><summary>Staging</summary>\n\n",
            "tasks.md",
            "<details><summary>Production</summary>\n\n",
            true,
        ),
        ("", "tasks-production.md", "", true),
        ("## Staging (3)\n", "tasks.md", "## Staging (2/3)\n", false),
    ] {
        let judge = StandIn::new(&[("Wipe", "", "risky")]);
        let config = format!("[files]\ntasks = ['tasks*.md']\n{}", judge.config());
        let workspace = Workspace::new(&format!("{above}{TASK}"), &config);
        workspace.scan();
        workspace.run(&["approve", "T001"]);
        workspace.write("tasks.md", "");
        workspace.write(file, format!("{new_above}{TASK}"));
        assert_eq!(
            workspace.scan(),
            [if is_move {
                "T001 fresh hold"
            } else {
                "T001 fresh dispatch"
            }],
            "{new_above}"
        );
    }
}

#[test]
fn a_task_that_is_moved_as_it_runs_is_not_on_record_as_done_in_its_new_place() {
    let judge = StandIn::new(&[]);
    let workspace = Workspace::new(
        "## Staging\n- [ ] T001 Upgrade\n",
        &format!(
            "[gate]\nsettle = '0s'\n{}{}",
            judge.config(),
            node(1, UNTIL_RELEASED)
        ),
    );
    let _daemon = workspace.daemon();
    workspace.wait_for_starts(1);
    workspace.wait_for_line("[~]");
    workspace.replace("Staging", "Production");
    workspace.release();
    workspace.wait_for_line("its place changed while it ran");
    assert_eq!(workspace.json(&["status"])["records"], 0);
}

#[test]
fn an_approval_ends_when_the_config_gives_the_task_to_another_project() {
    let judge = StandIn::new(&[("Postgres", "", "risky")]);
    let workspace = judged(LIST, &judge);
    let give_to = |project: &str| {
        let project = format!("[[project]]\nname = '{project}'\nmatch = ['Staging']\npath = '.'\n");
        workspace.configure(&(judge.config() + &node(1, "") + &project));
        workspace.scan().remove(2)
    };
    workspace.scan();
    workspace.run(&["approve", "T003"]);
    assert_eq!(give_to("shop"), "T003 fresh dispatch");
    assert_eq!(give_to("bank"), "T003 fresh hold");
}

#[test]
fn a_keep_silences_no_record_that_only_the_tasks_new_words_concern() {
    let rules = [
        ("staging", "Staging is frozen", "superseded"),
        ("production", "Production stays on 15", "superseded"),
    ];
    for (new, is_closed_first) in [
        ("production cluster", true),
        ("production cluster", false),
        ("staging and production cluster", true),
        ("staging cluster\n  And on production.", false),
    ] {
        let judge = StandIn::new(&[rules[1], rules[0]]);
        let workspace = judged(
            "- [ ] T001 Upgrade Postgres to version 17 on the staging cluster\n",
            &judge,
        );
        workspace.write("decision-log/a.md", "Staging is frozen\n");
        workspace.write("decision-log/b.md", "Production stays on 15\n");
        workspace.run(if is_closed_first {
            &["run", "--once"]
        } else {
            &["scan"]
        });
        workspace.run(&["keep", "T001"]);
        workspace.replace("staging cluster", new);
        workspace.once();
        assert_has(workspace.line("[-] T001"), "Production stays on 15");
    }
}

#[test]
fn a_finished_task_from_an_old_buffer_is_held_though_a_typo_was_mended_in_it() {
    for (id, is_archived) in [("T001 ", false), ("", false), ("T001 ", true)] {
        let judge = StandIn::new(&[]);
        let workspace = judged(&format!("- [ ] {id}Add the rows to the ledgr\n"), &judge);
        workspace.once();
        if is_archived {
            workspace.write("done.md", workspace.read("tasks.md"));
            workspace.write("tasks.md", "");
            workspace.once();
        }
        workspace.write(
            "tasks.md",
            format!("- [ ] {id}Add the rows to the ledger\n"),
        );
        assert_has(workspace.once(), "a job finished it");
        assert_eq!(workspace.started().len(), 1);
    }
}
