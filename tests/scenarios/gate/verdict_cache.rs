//! What the gate remembers, and so what it does not pay for twice.

use crate::{
    gate::{DECISION, KILLS, ORPHANS, judged},
    support::{Workspace, judge::StandIn, node},
};

fn finished_tasks(count: usize) -> String {
    (1..=count)
        .map(|number| {
            format!(
                "- [x] T-260401-{number:03} Routine chore number {number}, of no \
                 interest to anything\n"
            )
        })
        .collect()
}

/// How many records and tasks each prompt since the last call has held.
fn sizes(judge: &StandIn) -> Vec<(usize, usize)> {
    judge
        .take()
        .iter()
        .map(|asked| (asked.records.len(), asked.tasks.len()))
        .collect()
}

#[test]
fn a_second_run_starts_nothing_and_calls_no_judge() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(
        &format!("{ORPHANS}{DECISION}- [ ] T009 Later not-before:2099-01-01\n"),
        &judge,
        "",
    );
    workspace.once();
    let tasks = workspace.read("tasks.md");
    assert!(!judge.take().is_empty());
    workspace.once();
    workspace.scan();
    assert_eq!(
        (
            judge.calls(),
            workspace.started().len(),
            workspace.read("tasks.md")
        ),
        (0, 1, tasks)
    );
}

#[test]
fn each_change_invalidates_only_what_depended_on_it() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(
        &format!("{ORPHANS}{DECISION}{}", finished_tasks(40)),
        &judge,
        "",
    );
    let after = |change: &dyn Fn()| {
        change();
        workspace.scan();
        sizes(&judge)
    };
    assert_eq!(after(&|| ()), [(41, 3), (1, 2)]);
    assert_eq!(
        after(&|| workspace.append("tasks.md", "- [x] T900 Bought milk\n")),
        [(1, 3)]
    );
    assert_eq!(
        after(&|| workspace.replace("Bought milk", "Bought oat milk")),
        [(1, 3)]
    );
    assert_eq!(
        after(&|| workspace.replace("the hero image", "every image")),
        [(42, 1)]
    );
    assert_eq!(
        after(&|| workspace.replace("- [ ] T-260501", "# Title\n\n- [ ] T-260501")),
        []
    );

    // The text is cut from one file, saved, and pasted into the other.
    assert_eq!(after(&|| workspace.replace(DECISION, "")), []);
    assert_eq!(workspace.scan()[0], "T-260501-01 fresh dispatch");
    assert_eq!(after(&|| workspace.write("done.md", DECISION)), []);
    assert_eq!(workspace.scan()[0], "T-260501-01 superseded close");

    assert_eq!(
        after(&|| workspace.configure(&(judge.config() + "model = 'another'\n"))),
        [(42, 3), (1, 2)]
    );
}

#[test]
fn a_record_that_was_away_during_a_sweep_is_read_when_it_returns() {
    let judge = StandIn::new(KILLS);
    let workspace = judged(DECISION, &judge, "");
    workspace.scan();
    workspace.write("tasks.md", format!("{ORPHANS}{}", finished_tasks(1)));
    assert_eq!(workspace.scan()[0], "T-260501-01 fresh dispatch");
    workspace.append("tasks.md", DECISION);
    assert_eq!(workspace.scan()[0], "T-260501-01 superseded close");
}

#[test]
fn a_killer_and_its_reversal_on_different_pages_leave_the_task_alive() {
    // The second reversal names only the decision, so no sweep can connect it with the task.
    let rules = [KILLS, &[("palettes", "Colours are open again", "revives")]].concat();
    let judge = StandIn::tampering(&rules, |asked, mut reply| {
        if !asked.is_sweep && asked.text.contains("Reverses 0007") {
            let at = asked
                .tasks
                .iter()
                .position(|(_, text)| text.contains("랜딩"))
                .unwrap();
            reply["tasks"][at]["verdict"] = "fresh".into();
        }
        reply.to_string()
    });
    let workspace = Workspace::new(
        &format!("{ORPHANS}{}", finished_tasks(300)),
        &(judge.config() + "context = 4096\n"),
    );
    workspace.write("decision-log/0006-a.md", "# Colour\n\nNavy is final.\n");
    workspace.write("decision-log/0007-b.md", "# 랜딩\n\n시안은 폐기\n");
    workspace.write(
        "decision-log/0008-c.md",
        "# Again\n\nDate: 2026-07-01\n\nColours are open again.\n",
    );
    workspace.write(
        "decision-log/0009-d.md",
        "# Sorry\n\nDate: 2026-07-01\n\nReverses 0007.\n",
    );
    assert_eq!(
        workspace.scan(),
        [
            "T-260501-01 fresh dispatch",
            "T-260502-01 fresh wait",
            "T-260503-01 fresh dispatch"
        ]
    );
    let sweeps: Vec<_> = judge
        .take()
        .into_iter()
        .filter(|asked| asked.is_sweep)
        .collect();
    assert_eq!(
        sweeps
            .iter()
            .map(|asked| asked.records.len())
            .sum::<usize>(),
        304
    );
    assert!(
        !sweeps
            .iter()
            .any(|asked| asked.text.contains("Navy") && asked.text.contains("open again"))
    );

    std::fs::remove_file(workspace.path("decision-log/0008-c.md")).unwrap();
    assert_eq!(workspace.scan()[0], "T-260501-01 superseded close");
}

#[test]
fn the_same_files_give_the_same_prompts_in_any_folder() {
    let prompts = || {
        let judge = StandIn::new(KILLS);
        let workspace = Workspace::new(
            &format!("{ORPHANS}{}{DECISION}", finished_tasks(300)),
            &(judge.config() + "context = 4096\nconcurrency = 4\n"),
        );
        workspace.scan();
        judge
            .take()
            .into_iter()
            .map(|asked| asked.text)
            .collect::<std::collections::BTreeSet<_>>()
    };
    assert_eq!(prompts(), prompts());
}

#[test]
fn a_task_that_is_about_to_start_is_judged_before_the_backlog() {
    let judge = StandIn::new(&[]);
    let backlog: String = (1..=200)
        .map(|number| format!("- [ ] T{number:03} Someday {number} not-before:2099-01-01\n"))
        .collect();
    let workspace = Workspace::new(
        &format!("{backlog}- [ ] T999 Now\n"),
        &format!("{}{}", node(1, ""), judge.config()),
    );
    workspace.once();
    assert!(
        judge.take()[0]
            .tasks
            .iter()
            .any(|(_, text)| text == "T999 Now")
    );
}

#[test]
fn a_stream_of_finished_jobs_starves_no_launch() {
    let judge = StandIn::new(&[]);
    let tasks: String = (1..=24)
        .map(|number| format!("- [ ] T{number:03} Job {number}\n"))
        .collect();
    let workspace = Workspace::new(&tasks, &format!("{}{}", node(4, ""), judge.config()));
    workspace.once();
    assert_eq!(workspace.started().len(), 24);
    assert!(judge.calls() <= 48, "{} calls", judge.calls());
}

#[test]
fn removing_a_reversal_brings_back_a_killer_that_the_sweep_had_passed_over() {
    let rules = [KILLS[0], ("palettes", "open again", "revives")];
    let judge = StandIn::tampering(&rules, |asked, mut reply| {
        if asked.text.contains("open again") {
            reply["tasks"][0]["against"] = serde_json::json!([]);
        }
        reply.to_string()
    });
    let workspace = judged(
        &format!("{ORPHANS}{DECISION}- [x] T-260701-01 Colours are open again\n"),
        &judge,
        "",
    );
    assert_eq!(workspace.scan()[0], "T-260501-01 fresh dispatch");
    workspace.replace("- [x] T-260701-01 Colours are open again\n", "");
    assert_eq!(workspace.scan()[0], "T-260501-01 superseded close");
    assert_eq!(sizes(&judge), [(2, 3), (1, 1), (1, 1)]);
}
