//! What the gate makes of the code on a project's main branch.

use super::judged;
use crate::support::{
    Workspace, assert_has,
    code_reader::{fresh, look, verdict},
    judge::StandIn,
};

pub const TASK: &str = "- [ ] T-1 Add `export_csv` to the reports\n";
pub const FILE: &str = "src/reports.py";
pub const WORK: &str = "def export_csv(rows):";
const SETTLED: &str = "[gate]\nsettle = '0s'\n";

/// A judge that gives this verdict on every task once it is shown [`WORK`].
pub fn seeing_work(found: &'static str) -> StandIn {
    let judge = StandIn::new(&[]);
    judge.code.answer_with(move |_, files| {
        if files.contains(WORK) {
            verdict(found, &[(FILE, WORK)])
        } else {
            fresh()
        }
    });
    judge
}

/// A repository with these tasks, and a file that does not have their work yet.
pub fn before_the_work(tasks: &str, judge: &StandIn, more: &str) -> Workspace {
    let workspace = judged(tasks, judge, &format!("{SETTLED}{more}"));
    workspace.write(FILE, "import csv\n");
    workspace.in_git()
}

pub fn do_the_work(workspace: &Workspace) {
    workspace.append(FILE, &format!("\n{WORK}\n    return csv.dumps(rows)\n"));
    workspace.commit_on("2026-01-06", "wip");
}

fn after_the_work(tasks: &str, judge: &StandIn) -> Workspace {
    let workspace = before_the_work(tasks, judge, "");
    do_the_work(&workspace);
    workspace
}

#[test]
fn newer_code_closes_a_task_before_its_launch_and_keep_undoes_that() {
    let judge = seeing_work("done");
    let workspace = after_the_work(TASK, &judge);
    workspace.once();
    assert!(workspace.started().is_empty());
    let line = workspace.line("[x] T-1");
    assert_has(&line, "done in src/reports.py:3 at ");
    assert!(!line.contains(WORK), "the list may be shared: {line}");
    assert_eq!(
        workspace.json(&["why", "T-1"])["evidence"][0]["quote"],
        WORK
    );

    workspace.run(&["keep", "T-1"]);
    workspace.append(FILE, "# A remark\n");
    workspace.commit("Remark");
    workspace.once();
    assert_eq!(workspace.started(), ["T-1"]);
}

#[test]
fn a_commit_that_claims_the_work_closes_the_task_only_once_the_code_agrees() {
    let judge = StandIn::new(&[("export_csv", "Finish the export to CSV", "done")]);
    judge.code.answer_with(|_, files| {
        if files.contains(WORK) {
            verdict("unsure", &[(FILE, WORK)])
        } else {
            verdict("partial", &[(FILE, "import csv, codecs")])
        }
    });
    let workspace = before_the_work(TASK, &judge, "");
    workspace.write(FILE, "import csv, codecs\n");
    workspace.commit_on("2026-01-06", "Finish the export to CSV");
    workspace.once();
    assert_eq!(workspace.scan(), ["T-1 unsure hold"]);
    assert_has(workspace.reason("T-1"), "but the code does not");

    do_the_work(&workspace);
    workspace.once();
    assert_has(workspace.line("[x] T-1"), "Finish the export to CSV");
    assert!(workspace.started().is_empty());
}

#[test]
fn a_commit_is_shown_with_its_files() {
    let judge = StandIn::new(&[]);
    after_the_work(TASK, &judge).scan();
    assert_has(&judge.take()[0].text, r"wip\nChanged: src/reports.py");
}

#[test]
fn code_that_is_older_than_the_task_only_holds_it_even_if_it_was_moved_since() {
    let judge = seeing_work("done");
    let workspace = after_the_work("# Tasks\n", &judge);
    workspace.append("tasks.md", TASK);
    workspace.commit_on("2026-01-07", "Plan");
    let indented = workspace.read(FILE).replace("def ", "class A:\n  def ");
    workspace.write(FILE, indented);
    workspace.commit_on("2026-01-08", "Indent");
    assert_eq!(workspace.scan(), ["T-1 unsure hold"]);
    assert_has(workspace.reason("T-1"), "newer than the task");
}

#[test]
fn code_from_before_a_task_was_unticked_closes_nothing() {
    let judge = seeing_work("done");
    let workspace = after_the_work(TASK, &judge);
    workspace.replace("[ ]", "[x]");
    workspace.commit_on("2026-01-07", "Tick");
    workspace.replace("[x]", "[ ]");
    workspace.commit_on("2026-01-08", "Untick");
    assert_eq!(workspace.scan(), ["T-1 unsure hold"]);
}

#[test]
fn a_false_premise_is_closed_on_the_code() {
    let judge = seeing_work("premise_false");
    let workspace = after_the_work("- [ ] T-1 `export_csv` is missing\n", &judge);
    assert_eq!(workspace.scan(), ["T-1 premise_false close"]);
}

#[test]
fn a_quote_that_is_not_in_its_file_closes_nothing() {
    let invented = (FILE, "def export_pdf(rows):");
    for (quotes, expected) in [
        (vec![invented], "T-1 unchecked hold"),
        (vec![("src/other.py", WORK)], "T-1 unchecked hold"),
        (vec![(FILE, WORK), invented], "T-1 unsure hold"),
    ] {
        let judge = StandIn::new(&[]);
        judge.code.answer_with(move |_, _| verdict("done", &quotes));
        let workspace = after_the_work(TASK, &judge);
        assert_eq!(workspace.scan(), [expected]);
        workspace.once();
        assert!(workspace.started().is_empty());
    }
}

#[test]
fn a_worker_is_told_of_the_part_that_exists() {
    let judge = seeing_work("partial");
    let workspace = after_the_work(TASK, &judge);
    workspace.once();
    assert_has(workspace.prompt("r1"), "src/reports.py:3: def export_csv");
}

#[test]
fn the_judge_may_search_and_read_but_only_for_three_rounds() {
    let judge = StandIn::new(&[]);
    judge.code.answer_with(|task, files| {
        if task.contains("Think") {
            look(&[("list", "src", "")])
        } else if files.contains(WORK) {
            verdict("done", &[(FILE, WORK)])
        } else {
            look(&[
                ("search", "", "nothing like it|DUMPS"),
                ("read", "reports.py", ""),
            ])
        }
    });
    let workspace = after_the_work("- [ ] T-1 내보내기 추가\n- [ ] T-2 Think\n", &judge);
    assert_eq!(workspace.scan(), ["T-1 done close", "T-2 unsure hold"]);
    assert_eq!(judge.code.take().len(), 3);
}

#[test]
fn a_verdict_is_remembered_until_a_file_that_it_read_or_would_find_changes() {
    let judge = seeing_work("done");
    let workspace = before_the_work(TASK, &judge, "");
    let calls_of_a_scan = || {
        workspace.scan();
        judge.code.take().len()
    };
    assert_eq!([calls_of_a_scan(), calls_of_a_scan()], [1, 0]);

    workspace.write("src/billing.py", "import decimal\n");
    workspace.commit_on("2026-01-06", "Elsewhere");
    assert_eq!(calls_of_a_scan(), 0);

    workspace.write("src/cli.py", "export_csv(everything)\n");
    workspace.commit_on("2026-01-06", "A caller");
    assert_eq!(calls_of_a_scan(), 1);

    do_the_work(&workspace);
    assert_eq!(workspace.scan(), ["T-1 done close"]);
    workspace.git(&["revert", "--no-edit", "HEAD"]);
    workspace.once();
    assert_eq!(workspace.started(), ["T-1"]);
}

#[test]
fn only_the_main_branch_counts_and_its_upstream_does() {
    let judge = seeing_work("done");
    let workspace = before_the_work(TASK, &judge, "").published();
    workspace.git(&["switch", "-c", "side"]);
    do_the_work(&workspace);
    let verdict = || workspace.json(&["scan"])["tasks"][0]["verdict"].clone();
    assert_eq!(verdict(), "fresh");
    workspace.git(&["push", "origin", "side:main"]);
    assert_eq!(verdict(), "done");
}

#[test]
fn a_task_is_compared_with_its_own_project() {
    let judge = seeing_work("done");
    let project = before_the_work("", &judge, "");
    do_the_work(&project);
    let config = format!(
        "[[project]]\nname = 'shop'\npath = {:?}\n",
        project.path("")
    );
    let tasks = "# shop\n- [ ] T-260101-01 Add `export_csv`\n- [ ] T-260201-01 Mend `export_csv`\n";
    let workspace = judged(tasks, &judge, &config);
    assert_eq!(
        workspace.scan(),
        ["T-260101-01 done close", "T-260201-01 unsure hold"]
    );
}

#[test]
fn a_parent_is_closed_only_with_all_its_subtasks() {
    let judge = StandIn::new(&[]);
    judge.code.answer_with(|task, _| {
        if task.contains("Print") {
            fresh()
        } else {
            verdict("done", &[(FILE, WORK)])
        }
    });
    let workspace = after_the_work(&format!("{TASK}  - [ ] T-2 Print them\n"), &judge);
    assert_eq!(workspace.scan(), ["T-1 unsure hold", "T-2 fresh hold"]);
}

#[test]
fn the_daemon_reads_the_code_only_for_a_task_that_is_about_to_start() {
    let judge = StandIn::new(&[]);
    let tasks = format!("{TASK}- [ ] T-2 Archive the reports not-before:2999-01-01\n");
    let workspace = after_the_work(&tasks, &judge);
    workspace.once();
    assert_eq!(workspace.started(), ["T-1"]);
    let prompts = judge.code.take();
    assert_eq!(prompts.len(), 1);
    assert!(!prompts[0].contains("Archive"));
}

#[test]
fn a_task_is_held_if_its_code_cannot_be_read() {
    let judge = StandIn::new(&[]);
    let workspace = after_the_work(TASK, &judge);
    std::fs::create_dir(workspace.home().join("bin")).unwrap();
    let no_grep = r#"case "$*" in *" grep "*) exit 128 ;; esac; PATH=/usr/bin:/bin exec git "$@""#;
    workspace.script("../home/bin/git", no_grep);
    workspace.once();
    assert!(workspace.started().is_empty());
    assert_has(workspace.reason("T-1"), "its code could not be read");
}

#[test]
fn a_spent_budget_holds_a_task_whose_code_is_unread() {
    let judge = StandIn::new(&[]);
    let workspace = before_the_work(TASK, &judge, "daily_tokens = 5000\n");
    workspace.once();
    assert_eq!((judge.calls(), judge.code.take().len()), (1, 0));
    assert!(workspace.started().is_empty());
    assert_has(workspace.reason("T-1"), "budget");
}
