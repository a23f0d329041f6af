//! `eval --history`, which takes the owners' later ticks as labels.

use super::code::{FILE, TASK, WORK, before_the_work, do_the_work};
use crate::support::{
    Workspace, assert_has,
    code_reader::{fresh, verdict},
    column,
    judge::StandIn,
};

/// T-1 and T-2 are ticked later, T-3 stays open and T-4 is deleted. The judge finds T-1 and T-3.
fn with_history(judge: &StandIn) -> Workspace {
    judge.code.answer_with(|task, _| {
        if task.contains("export_csv") {
            verdict("done", &[(FILE, WORK)])
        } else {
            fresh()
        }
    });
    let tasks = format!("{TASK}- [ ] T-2 Paint\n- [ ] T-3 Call `export_csv`\n- [ ] T-4 Sing\n");
    let workspace = before_the_work(&tasks, judge, "");
    do_the_work(&workspace);
    workspace.replace("[ ] T-1", "[x] T-1");
    workspace.replace("- [ ] T-2 Paint\n", "");
    workspace.write("done.md", "- [x] T-2 Paint, as a later remark says\n");
    workspace.replace("- [ ] T-4 Sing\n", "");
    workspace.commit_on("2026-01-07", "Tick");
    workspace
}

#[test]
fn an_old_list_is_gated_against_later_code_and_nothing_is_changed() {
    let judge = StandIn::new(&[]);
    let workspace = with_history(&judge);
    let score = workspace.json(&["eval", "--history"]);
    let counts = "stale stale_closed live live_closed unlabelled code_tasks".split(' ');
    let counts: Vec<_> = counts.map(|name| score[name].as_u64().unwrap()).collect();
    assert_eq!(counts, [2, 1, 1, 1, 1, 4]);
    assert!(score["code_tokens"].as_u64() > Some(0));
    assert_eq!(column(&score["closed"], &["id"]), ["T-1"]);
    assert_eq!(
        column(&score["misses"], &["id", "verdict"]),
        ["T-2 fresh", "T-3 done"]
    );

    let mut prompts = judge.code.take();
    prompts.extend(judge.take().into_iter().map(|prompt| prompt.text));
    assert!(prompts.iter().all(|text| !text.contains("later remark")));
    assert_eq!(workspace.git(&["status", "--porcelain"]), "");

    let report = workspace.run(&["eval", "--history", "--from", "HEAD~1", "--to", "HEAD"]);
    assert_has(report, "Ticked tasks closed         1 of 2 (50%)");
}

#[test]
fn what_is_private_today_is_not_shown_from_the_past() {
    let judge = StandIn::new(&[]);
    let workspace = with_history(&judge);
    workspace.replace("Call `export_csv`", "Call `export_csv` #private");
    workspace.append(FILE, "# #private\n");
    workspace.write("src/other.py", "pass\n");
    workspace.run(&["eval", "--history"]);
    let mut prompts = judge.code.take();
    prompts.extend(judge.take().into_iter().map(|prompt| prompt.text));
    assert!(!prompts.is_empty());
    for prompt in prompts {
        assert!(
            !prompt.contains("Call") && !prompt.contains(FILE),
            "{prompt}"
        );
    }
}

#[test]
fn a_history_without_ticks_and_an_unknown_commit_are_refused() {
    let judge = StandIn::new(&[]);
    let workspace = before_the_work(TASK, &judge, "");
    assert_has(workspace.error(&["eval", "--history"]), "git shows no task");
    let error = workspace.error(&["eval", "--history", "--from=--all"]);
    assert_has(error, "no commit `--all`");
}
